# Brings queries in several dimensions to the kernels: first to any tiles that repay their making.
#
# Uses shared: tolerances, costs, paths
# Uses driver: chunks, requests
# Uses space: prepared_nd, tiles_nd, patches_nd

cdef inline RequestND new_request_nd(
    const double* at, Quantity quantity, Watch* watch
) noexcept nogil:
    cdef RequestND request
    memset(&request, 0, sizeof(request))
    request.at, request.quantity, request.gap, request.watch = at, quantity, -1, watch
    return request


cdef Py_ssize_t try_tiles(
    PreparedND* prepared, QueryTaskND job, Py_ssize_t** listed, Runner* runner
) noexcept nogil:
    """Returns how many queries are left, or a negative status. The caller frees their list."""
    cdef const SamplesND* samples = job.samples
    cdef Py_ssize_t left = 0, count = job.chunks.end
    cdef bint whole = tiles_pay(prepared, count)
    cdef bint patched = (samples.spilled or not samples.runs) and (
        min(count, samples.size) >= FEWEST_PATCHED and not among(samples.control.off, PATCHES)
    )
    cdef int status = 0
    if not (whole or patched):
        return count
    job.request.missed = <char*>new_array(count)
    if not job.request.missed:
        return KERNSMOOTH_NO_MEMORY
    memset(job.request.missed, True, count)
    status = whole and answer_by_tiles(prepared, job, runner)
    status = status or patched and answer_by_patches(job, runner)
    if not status:
        left = list_missed(job.request.missed, count, NULL)
        listed[0] = <Py_ssize_t*>new_array(left * sizeof(Py_ssize_t))
        status = 0 if listed[0] else KERNSMOOTH_NO_MEMORY
        list_missed(job.request.missed, count, listed[0])
    free(job.request.missed)
    return status if status else left


cdef int evaluate_nd(
    PreparedND* prepared, RequestND request, Py_ssize_t count, double* out, Tally* tally,
    Runner* runner
) noexcept nogil:
    cdef const SamplesND* samples = &prepared.samples
    cdef Py_ssize_t size = CHUNK_PAIRS // (samples.size * (1 + samples.degree * samples.axes))
    cdef Py_ssize_t* listed = NULL
    cdef int status = 0
    size = min(max(size, <Py_ssize_t>FEWEST_QUERIES_ND), <Py_ssize_t>MOST_QUERIES_ND)
    cdef QueryTaskND job = QueryTaskND(Chunks(0, count, size), samples, request, out, tally, NULL)
    if among(paths_for_nd(samples, &request), CELLS_2D):
        count = try_tiles(prepared, job, &listed, runner)
        status, job.chunks.end, job.request.listed = min(count, 0), count, listed
    status = status or run(runner, estimate_chunk_nd, &job, chunk_count(job.chunks))
    free(listed)
    return status


cdef Py_ssize_t first_remote_nd(
    PreparedND* prepared, const double* at, Py_ssize_t count, Runner* runner
) noexcept nogil:
    """The first query with no finite squared distance, `count` if none, or a negative status."""
    cdef const SamplesND* samples = &prepared.samples
    cdef RequestND request = new_request_nd(at, LOG_DENSITY, <Watch*>runner)
    cdef Tally tally = Tally(0, 0, 0)
    cdef double lowest, highest, extent = 0
    cdef double* logs
    cdef Py_ssize_t first = 0
    cdef int k, status
    if not count or not may_be_remote(samples.kernel, samples.neighbors):
        return count
    for k in range(samples.axes):  # the first box holds all the samples
        lowest, highest = column_range(at + k, count, samples.axes)
        lowest, highest = min(lowest, samples.boxes[2 * k]), max(highest, samples.boxes[2 * k + 1])
        extent += (highest - lowest) * samples.per_width[k]
    if extent <= FURTHEST:
        return count
    logs = new_doubles(count)
    if not logs:
        return KERNSMOOTH_NO_MEMORY
    status = evaluate_nd(prepared, request, count, logs, &tally, runner)
    while not status and first < count and isfinite(logs[first]):
        first += 1
    free(logs)
    return status if status else first
