# What every path of the driver needs to work on a request: its tasks, tallies and bandwidths.
#
# Uses shared: costs, paths
# Uses driver: chunks, prepared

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
    return Request(at, NULL, False, NULL, quantity, derivative, extrapolate, -1, 1, NULL, NULL)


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


cdef inline Py_ssize_t undefined_count(const Tally* tally) noexcept nogil:
    return tally.empty + tally.singular + tally.unstable


cdef inline void add_tally(Tally* whole, const Tally* part) noexcept nogil:
    atomic_add(&whole.empty, part.empty)
    atomic_add(&whole.singular, part.singular)
    atomic_add(&whole.unstable, part.unstable)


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
    """Measure the windows of sorted queries, if they need that. The caller frees the widths."""
    cdef QueryTask job
    if not prepared.plan.neighbors or request.widths:
        return 0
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
