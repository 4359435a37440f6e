# Quantiles and deviations come from the engine's sums over some of the samples, with other y or
# weights. This makes such a subset.
#
# Uses driver: chunks, prepared, requests, evaluate

cdef struct Subset:
    Plan plan
    double* room  # that holds its columns
    double* counts  # of its samples up to each of the whole, if ties are cut


cdef int take_subset(const Plan* whole, bint counts, Subset* subset) noexcept nogil:
    """Of the samples whose y is not NaN, and whose weight is not 0. The caller frees the room."""
    cdef Py_ssize_t stride = whole.x.size + 8
    cdef Plan* plan = &subset.plan
    cdef double* copies[4]
    cdef int k, used = 0
    subset.room = new_doubles(stride * (2 + (whole.x.lo != NULL) + (whole.w != NULL) + counts))
    if not subset.room:
        return KERNSMOOTH_NO_MEMORY
    for k in range(4):
        copies[k] = NULL
        if k % 2 == 0 or (whole.x.lo if k == 1 else whole.w):
            copies[k], used = subset.room + used * stride, used + 1
    plan[0], subset.counts = whole[0], NULL
    if counts:
        subset.counts = subset.room + used * stride
    plan.x.size = kernels.drop_absent_rows(whole, True, copies, subset.counts, 0)
    plan.x.hi, plan.x.lo, plan.y, plan.w = copies[0], copies[1], copies[2], copies[3]
    return KERNSMOOTH_NOT_FINITE if plan.x.size < 0 else 0


cdef inline double visible_in(const Subset* subset, double visible) noexcept nogil:
    return subset.counts[<Py_ssize_t>visible - 1] if visible > 0 else 0.0


cdef int open_plan(const Plan* plan, Runner* runner, Prepared** result) noexcept nogil:
    """For a mean or a density of these samples. The caller discards it, whatever the status."""
    result[0] = new_prepared(plan, False)
    if not result[0]:
        return KERNSMOOTH_NO_MEMORY
    result[0].plan.degree, result[0].plan.neighbors = 0, min(plan.neighbors, plan.x.size)
    return prepare(result[0], runner)


cdef int ask(
    Prepared* prepared, Request request, Quantity quantity, double* out, Runner* runner
) noexcept nogil:
    cdef Tally tally = Tally(0, 0, 0)
    request.quantity, request.extrapolate, request.watch = quantity, True, NULL
    return evaluate(prepared, request, True, out, &tally, runner)


cdef inline Request some_queries(Request request, Py_ssize_t begin, Py_ssize_t end) noexcept nogil:
    request.at, request.own = axis_from(request.at, begin, end - begin), False
    if request.widths:
        request.widths += begin
    if request.visible:
        request.visible += begin
    return request
