# A Fit: a table, a window and a period. Every entry point, from Python and from C, makes one.
#
# Uses driver: pool
# Uses series: table
# Uses chain: blend

cdef struct Fit:
    Table table  # its plan has the window, and no call changes it
    double period  # or 0
    int robust  # passes after the first
    int axes
    const double* widths  # on several axes, the bandwidth of each
    double log_height  # there, of the kernel whose area is 1
    double fraction  # if not 0, the share of a series' samples that are its neighbours; the
    #                  plan's count is then the least
    bint lenient  # a series with too few samples for its neighbours uses all that it has
    Py_ssize_t together  # columns of doubles that miss the same rows, and so share their weights.
    #                      The table counts them as one. Or 0.
    bint copies  # it may not borrow the table's arrays
    bint reusable  # many small calls will come
    # The window may be a blend, of which each series has its own. The fit then `copies`.
    const Blend* blend  # that is given for one series; or NULL
    bint chooses  # or each series chooses one
    bint any_degree  # for that choice
    int target  # the derivative that it is for
    Pool pool  # of a kept fit
    void* curves  # one for each series if it is kept, or else NULL


cdef Fit new_fit(Table table, Plan plan) noexcept nogil:
    cdef Fit fit
    memset(&fit, 0, sizeof(fit))
    fit.table, fit.axes = table, 1
    fit.table.plan = plan
    fit.table.plan.has_y = table.y.data != NULL
    return fit


cdef inline bint is_blended(const Fit* fit) noexcept nogil:
    return fit.chooses or fit.blend != NULL


cdef inline Py_ssize_t series_count(const Fit* fit) noexcept nogil:
    return fit.table.groups * fit.table.columns


cdef inline Py_ssize_t values_each(const Fit* fit, const Request* request) noexcept nogil:
    """How many one series gives for a query: by slope, and then by column."""
    cdef Py_ssize_t slopes = fit.axes if request.derivative else 1
    if request.quantity == LINE_SUMS:
        return sizeof(LineSums) // sizeof(double)
    return slopes * (fit.together if fit.together and request.quantity == ESTIMATE else 1)
