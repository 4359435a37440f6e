# What every path of the driver needs to work on a request: its tasks, tallies and bandwidths.
#
# Uses shared: tolerances, costs, paths
# Uses driver: chunks, prepared

cdef double WIDTH_ROUNDING = 1e-12  # relative; a measured width has a few roundings of 1e-16


cdef struct QueryTask:
    Chunks chunks
    const Prepared* prepared
    Request request
    const Filter* weights
    const Py_ssize_t* edges
    double* out
    Tally* tally
    Py_ssize_t missed


cdef inline Request new_request(
    Axis at, Quantity quantity, int derivative, bint extrapolate
) noexcept nogil:
    return Request(
        at, NULL, False, NULL, quantity, derivative, extrapolate, -1, 1, NULL, NULL, NULL, 0.5,
        Rule(False, False, 1, 0, 0), NULL,
    )


cdef inline Rule new_rule(int closed, Py_ssize_t fewest, double ddof) noexcept nogil:
    return Rule(closed or fewest > 1, closed >= <int>KERNSMOOTH_LEFT, fewest, 0, ddof)


cdef inline void close_window(Plan* plan, int closed) noexcept nogil:
    """Only the uniform kernel has any weight at its far edge."""
    if plan.kernel == UNIFORM and closed in (<int>KERNSMOOTH_RIGHT, <int>KERNSMOOTH_NEITHER):
        plan.bandwidth = nextafter(plan.bandwidth, 0)


cdef inline void make_causal(Plan* plan, int degree) noexcept nogil:
    """The default of the past, with rungs of degree 0, of degree 1, or else of both. No query is
    too far from its samples."""
    cdef int kinds = MEANS if degree == 0 else LINES if degree == 1 else MEANS | LINES
    plan.kinds, plan.kernel, plan.bandwidth, plan.past = kinds, EXPONENTIAL, DBL_MAX, True
    plan.degree, plan.family, plan.direct = 1, LEAST_SQUARES, False


cdef inline Axis axis_from(Axis x, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    x.hi, x.size = x.hi + first, count
    if x.lo:
        x.lo += first
    return x


cdef inline QueryTask query_task(
    const Prepared* prepared, Request request, double* out, Tally* tally
) noexcept nogil:
    cdef QueryTask job
    job.chunks = Chunks(0, request.at.size, CHUNK)
    job.prepared = prepared
    job.weights = NULL
    job.edges = NULL
    job.request, job.out, job.tally, job.missed = request, out, tally, 0
    return job


cdef inline bint may_be_remote(Kernel kernel, Py_ssize_t neighbors) noexcept nogil:
    """Whether a query can be so far off that its squared distance in bandwidths overflows."""
    return not (traits(kernel).compact or neighbors)


cdef int check_survey(const Survey* survey) noexcept nogil:
    if not survey.finite:
        return KERNSMOOTH_NOT_FINITE
    return KERNSMOOTH_RESCALE if max(-survey.x_min, survey.x_max) > LARGEST_POSITION else 0


cdef inline int remote_status(Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    """From the first of so many queries that is remote, or a negative status."""
    return first if first < 0 else KERNSMOOTH_RESCALE if first < count else 0


cdef inline Py_ssize_t undefined_count(const Tally* tally) noexcept nogil:
    return tally.empty + tally.singular + tally.unstable


cdef inline void add_tally(Tally* whole, const Tally* part) noexcept nogil:
    atomic_add(&whole.empty, part.empty)
    atomic_add(&whole.singular, part.singular)
    atomic_add(&whole.unstable, part.unstable)


cdef int check_widths(const Plan* plan, const Request* request) noexcept nogil:
    """The kernels find the window of each sorted query by moving on from the last one's. So neither
    end may move back: a width changes by no more than the query moves. The past has one end."""
    cdef const double* widths = request.widths
    cdef const Axis* at = &request.at
    cdef double step, change, size
    cdef Py_ssize_t i
    cdef bint sound
    if not widths:
        return 0
    sound = plan.neighbors > 0 and 0 < widths[0] < INFINITY
    for i in range(1, at.size):
        step = at.hi[i] - at.hi[i - 1] + (at.lo[i] - at.lo[i - 1] if at.lo else 0.0)
        change = widths[i] - widths[i - 1] if plan.past else fabs(widths[i] - widths[i - 1])
        size = step + widths[i - 1] + (fabs(at.lo[i]) if at.lo else 0.0)
        sound &= (widths[i] > 0) & (change <= step + WIDTH_ROUNDING * size)
    return 0 if sound else BAD_WIDTHS


cdef int measure_chunk(void* context, Py_ssize_t index) noexcept nogil:
    cdef QueryTask* job = <QueryTask*>context
    kernels.measure_widths(
        &job.prepared.plan, &job.request, chunk_start(job.chunks, index),
        chunk_start(job.chunks, index + 1), job.out,
    )
    return 0


cdef int supply_widths(
    const Prepared* prepared, Request* request, double** widths, Runner* runner
) noexcept nogil:
    """Measure the windows of sorted queries, or check those given. The caller frees them."""
    cdef QueryTask job
    if not prepared.plan.neighbors or request.widths:
        return check_widths(&prepared.plan, request)
    widths[0] = new_doubles(request.at.size)
    request.widths = widths[0]
    job = query_task(prepared, request[0], widths[0], NULL)
    if not widths[0]:
        return KERNSMOOTH_NO_MEMORY
    return run(runner, measure_chunk, &job, chunk_count(job.chunks))


cdef int weigh_samples(
    Prepared* prepared, Request request, double* out, Tally* tally, Runner* runner
) noexcept nogil:
    """Write the equivalent weights of one query over zeros, if it has an estimate."""
    cdef Py_ssize_t n = prepared.plan.x.size
    cdef double* widths = NULL
    cdef double* weights = out
    cdef Prepared* sorted_copy
    cdef int status = in_order(prepared, runner, &sorted_copy)
    request.watch = <Watch*>runner
    status = status or supply_widths(sorted_copy, &request, &widths, NULL)
    if not status and sorted_copy != prepared:
        weights = <double*>calloc(n, sizeof(double))
        status = 0 if weights else KERNSMOOTH_NO_MEMORY
    status = status or kernels.equivalent_weights(&sorted_copy.plan, &request, 0, weights, tally)
    if weights != out:
        status = status or move(weights, out, sorted_copy.rows, n, False, runner)
        free(weights)
    free(widths)
    return status
