# The distance from each query to its k-th nearest sample.
#
# Uses base: simd, positions
# Uses common: job

cdef inline bint moves_on(const Axis* x, Py_ssize_t k, Py_ssize_t first, Point a) noexcept nogil:
    """Whether the sample after the k from `first` on is nearer to the query than that one."""
    return offset(x, first + k, a) < -offset(x, first, a)


cdef inline Py_ssize_t nearest_run(
    const Axis* x, Py_ssize_t k, Py_ssize_t first, Point a
) noexcept nogil:
    """The first of the k nearest samples, which is not before `first`."""
    cdef Py_ssize_t middle, step = LANES, last = x.size - k
    cdef int count
    if first + LANES <= last:
        count = count_set(less(offsets(x, first + k, LANES, a), -offsets(x, first, LANES, a)))
        first += count
        if count < LANES:
            return first
    while first + step < last and moves_on(x, k, first + step, a):
        first += step
        step *= 2
    last = min(first + step, last)
    while first < last:
        middle = (first + last) >> 1
        if moves_on(x, k, middle, a):
            first = middle + 1
        else:
            last = middle
    return first


cdef void measure_widths(
    const Plan* plan, const Request* request, Py_ssize_t begin, Py_ssize_t end, double* widths
) noexcept nogil:
    """For sorted samples and queries. A past with fewer than k samples counts whole."""
    cdef Job job = new_job(plan, request, NULL, NULL)
    cdef const Axis* x = &plan.x
    cdef Py_ssize_t i, edge = 0, k = max(plan.neighbors, 1)
    cdef double width
    cdef Point a
    for i in range(begin, end):
        a = point(job.at, i)
        if plan.past:
            edge = visible_end(&job, i) if job.windows.cuts_ties else advance_past(x, edge, a, 0)
            width = -offset(x, max(edge - k, 0), a)
        else:
            edge = nearest_run(x, k, edge, a)
            width = max(-offset(x, edge, a), offset(x, edge + k - 1, a))
        # Where k samples tie with the query, the least bandwidth gives just them full weight.
        widths[i] = max(width, DBL_MIN)
