# The functions of kernsmooth.h that make a fit and ask it once. They run with no runner.
#
# Uses driver: requests
# Uses series: table
# Uses fit: fit, tasks
# Uses bindings: c_checks

cdef struct Opened:
    Fit fit  # first
    bint extrapolate
    Rule rule


cdef Table table_of(
    int64_t n, const double* x, const double* y, const double* weights
) noexcept nogil:
    cdef Table table
    memset(&table, 0, sizeof(table))
    table.x, table.y = Column(<const char*>x, 1, FLOAT64), Column(<const char*>y, 1, FLOAT64)
    table.w = Column(<const char*>weights, 1, FLOAT64)
    table.rows, table.columns, table.groups = n, 1, 1
    return table


cdef inline Plan plan_of(const kernsmooth_options* options) noexcept nogil:
    cdef Plan plan = plan_for_rows(
        options.kernel, options.bandwidth, options.neighbors, options.past != 0, options.degree
    )
    plan.family = <Family>options.family if options.degree else LEAST_SQUARES
    close_window(&plan, options.closed)
    if options.automatic and options.past:
        make_causal(&plan, 0 if options.family else (
            -1 if options.automatic == <int>KERNSMOOTH_AUTO else options.degree
        ))
    return plan


cdef inline Rule rule_of(const kernsmooth_options* options) noexcept nogil:
    return new_rule(options.closed, max(options.min_samples, 1), options.ddof)


cdef int open_fit(
    Opened* own, const kernsmooth_options* given, int64_t n, const double* x, const double* y,
    const double* weights,
) noexcept nogil:
    """With no y for a density."""
    cdef kernsmooth_options options
    cdef int status = read_options(given if x else NULL, &options)
    status = status or check_window(&options, options.bandwidth)
    if status or not 0 < n <= MOST_POINTS:
        return status or KERNSMOOTH_BAD_SIZE
    own.rule = rule_of(&options)
    if not y and (
        options.past or options.robust or options.family or options.automatic or own.rule.quiet
    ):
        return KERNSMOOTH_BAD_OPTION
    options.degree = options.degree if y else 0
    own.fit = new_fit(table_of(n, x, y, weights), plan_of(&options))
    own.extrapolate = options.extrapolate
    own.fit.period, own.fit.robust = options.period, options.robust
    if options.automatic and not options.past:
        own.fit.chooses = own.fit.copies = True
        own.fit.any_degree = options.automatic == <int>KERNSMOOTH_AUTO
        own.fit.table.plan.family = <Family>options.family
        own.fit.table.plan.degree = 2 if own.fit.any_degree else options.degree
    return check_counts(options.family, y, n)


cdef inline bint overlaps_rows(const Fit* fit, const double* out, int64_t count) noexcept nogil:
    cdef const Table* table = &fit.table
    return (
        overlap(<const double*>table.x.data, table.rows * fit.axes, out, count)
        or overlap(<const double*>table.y.data, table.rows * table.y.stride, out, count)
        or overlap(<const double*>table.z.data, table.rows, out, count)
        or overlap(<const double*>table.w.data, table.rows, out, count)
    )


cdef int status_in_c(const Fit* fit, int status) noexcept nogil:
    """To the engine, a negative weight is one more bad value."""
    cdef const double* weights = <const double*>fit.table.w.data
    cdef Py_ssize_t i
    for i in range(fit.table.rows if weights and status == KERNSMOOTH_NOT_FINITE else 0):
        if -INFINITY < weights[i] < 0:
            return KERNSMOOTH_BAD_WEIGHTS
    return status


cdef int answer_from_c(
    Opened* own, int64_t q, const double* at, Quantity quantity, int derivative, double level,
    double* out,
) noexcept nogil:
    cdef const Fit* fit = <const Fit*>own
    cdef bint of_y = quantity != DENSITY and quantity != LOG_DENSITY
    cdef Request request = new_request(Axis(at, NULL, q if at else 0), quantity, derivative, False)
    cdef Py_ssize_t each
    cdef bint apart
    cdef Call call
    cdef int status
    if not own:
        return KERNSMOOTH_NULL_POINTER
    if not 0 <= derivative <= fit.table.plan.degree or fit.table.plan.has_y != of_y:
        return KERNSMOOTH_BAD_OPTION
    if not 0 < q <= MOST_POINTS or not at and q != fit.table.rows:
        return KERNSMOOTH_BAD_SIZE if q else KERNSMOOTH_OK
    if not out:
        return KERNSMOOTH_NULL_POINTER
    request.extrapolate, request.level, request.total = own.extrapolate, level, 0
    request.rule = own.rule
    if quantity != DEVIATION and quantity != COVARIANCE:
        request.rule.ddof = 0
    if not fit.curves:
        own.fit.target = derivative
    apart = at != NULL and not fit.table.asked.starts
    each = values_each(fit, &request) * (fit.table.groups if apart else 1)
    if overlap(at, q * fit.axes, out, q * each) or not fit.curves and (
        overlaps_rows(fit, out, q * each)
    ):
        return KERNSMOOTH_OVERLAP
    if at and fit.curves:
        call.table.tally = Tally(0, 0, 0)
        status = answer_kept(fit, &request, out, &call.table.tally)
    else:
        call = new_call(fit, request, out)
        call.table.out_strides[0], call.table.out_strides[1] = each, apart
        status = answer_call(&call, True, NULL)
    if status:
        return status if fit.curves else status_in_c(fit, status)
    return KERNSMOOTH_UNDEFINED if undefined_count(&call.table.tally) else KERNSMOOTH_OK


cdef int smooth(
    const kernsmooth_options* options, int64_t n, const double* x, const double* y,
    const double* weights, int64_t q, const double* at, int derivative, double* out,
) noexcept nogil:
    cdef Opened own
    return open_fit(&own, options if y else NULL, n, x, y, weights) or answer_from_c(
        &own, q, at, ESTIMATE, derivative, 0.5, out
    )


cdef inline Quantity density_or_log(int logarithm) noexcept nogil:
    return LOG_DENSITY if logarithm else DENSITY


cdef int density(
    const kernsmooth_options* options, int64_t n, const double* x, const double* weights,
    int64_t q, const double* at, int logarithm, double* out,
) noexcept nogil:
    cdef Opened own
    return open_fit(&own, options, n, x, NULL, weights) or answer_from_c(
        &own, q, at, density_or_log(logarithm), 0, 0.5, out
    )


cdef int smooth_nd(
    const kernsmooth_options* given, int64_t n, int32_t d, const double* bandwidths,
    const double* x, const double* y, const double* weights, int64_t q, const double* at,
    int derivative, double* out,
) noexcept nogil:
    cdef kernsmooth_options options
    cdef double widths[MAX_AXES]
    cdef Opened own
    cdef int k, status = read_options(given if y else NULL, &options)
    if status or not 0 < d <= MAX_AXES:
        return status or KERNSMOOTH_BAD_SIZE
    if options.past or options.period or options.degree > 1 or options.automatic or (
        options.min_samples > 1
    ):
        return KERNSMOOTH_BAD_OPTION
    for k in range(d):
        widths[k] = bandwidths[k] if bandwidths else options.bandwidth
        status = status or check_window(&options, widths[k])
    options.size, options.bandwidth = sizeof(options), widths[0]
    status = status or open_fit(&own, &options, n, x, y, weights)
    if d > 1:
        own.fit.axes, own.fit.widths, own.fit.table.plan.bandwidth = d, widths, 1
    return status or answer_from_c(&own, q, at, ESTIMATE, derivative, 0.5, out)
