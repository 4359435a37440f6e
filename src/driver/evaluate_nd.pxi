# Brings queries in several dimensions to the kernels, through tiles if those repay their making.
#
# Uses shared: tolerances, costs, paths
# Uses driver: chunks, requests, prepared_nd

cdef inline RequestND new_request_nd(
    const double* at, Quantity quantity, Watch* watch
) noexcept nogil:
    cdef RequestND request
    memset(&request, 0, sizeof(request))
    request.at, request.quantity, request.gap, request.watch = at, quantity, -1, watch
    return request


cdef struct TileTask:
    const SamplesND* samples
    double* tiles
    int axis
    Watch* watch


cdef int tile_chunk(void* context, Py_ssize_t index) noexcept nogil:
    cdef TileTask* job = <TileTask*>context
    return kernels.tile_line(job.samples, job.tiles, job.axis, index, job.watch)


cdef int build_tiles(PreparedND* prepared, Runner* runner) noexcept nogil:
    cdef TileTask job = TileTask(&prepared.samples, NULL, 1, <Watch*>runner)
    cdef int status
    if published(&prepared.tiles):
        return 0
    job.tiles = new_doubles(kernels.tiles_size(job.samples))
    status = (
        run(runner, tile_chunk, &job, job.samples.cells[0]) if job.tiles else KERNSMOOTH_NO_MEMORY
    )
    job.axis = 0
    status = (
        status or run(runner, tile_chunk, &job, job.samples.cells[1])
        or kernels.bound_tiles(job.samples, job.tiles)
    )
    if status or not publish(&prepared.tiles, job.tiles):
        free(job.tiles)
    return status


cdef bint tiles_pay(const PreparedND* prepared, Py_ssize_t count) noexcept nogil:
    cdef const SamplesND* samples = &prepared.samples
    cdef double window = min(CELLS_IN_WINDOW * samples.crowding, <double>samples.size)
    return samples.runs and count * window * LISTED_SAMPLE_COST > (
        TILE_COST * samples.cells[0] * samples.cells[1] + TILED_SAMPLE_COST * samples.size
    )


cdef struct QueryTaskND:
    Chunks chunks
    const SamplesND* samples
    RequestND request
    double* out
    Tally* tally


cdef int estimate_chunk_nd(void* context, Py_ssize_t index) noexcept nogil:
    cdef QueryTaskND* job = <QueryTaskND*>context
    cdef Tally tally = Tally(0, 0, 0)
    cdef int status = kernels.estimate_nd(
        job.samples, &job.request, chunk_start(job.chunks, index),
        chunk_start(job.chunks, index + 1), job.out, NULL, &tally,
    )
    add_tally(job.tally, &tally)
    return status


cdef int evaluate_nd(
    PreparedND* prepared, RequestND request, Py_ssize_t count, double* out, Tally* tally,
    Runner* runner
) noexcept nogil:
    cdef const SamplesND* samples = &prepared.samples
    cdef Py_ssize_t size = CHUNK_PAIRS // (samples.size * (1 + samples.degree * samples.axes))
    cdef QueryTaskND job
    cdef int status = 0
    if among(paths_for_nd(samples, &request), CELLS_2D) and tiles_pay(prepared, count):
        status, size = build_tiles(prepared, runner), MOST_QUERIES_ND
        request.tiles = <const double*>published(&prepared.tiles)
    job.chunks = Chunks(
        0, count, min(max(size, <Py_ssize_t>FEWEST_QUERIES_ND), <Py_ssize_t>MOST_QUERIES_ND)
    )
    job.samples, job.request, job.out, job.tally = samples, request, out, tally
    return status or run(runner, estimate_chunk_nd, &job, chunk_count(job.chunks))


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
