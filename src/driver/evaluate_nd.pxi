# Brings queries in several dimensions to the kernels, through tiles if those repay their making.
#
# Uses shared: tolerances, costs, paths, selection
# Uses driver: chunks, sort, requests, prepared_nd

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
    window *= PLANE_COST if samples.degree else 1.0
    return samples.runs and count * window * LISTED_SAMPLE_COST > (
        TILE_COST * samples.cells[0] * samples.cells[1] + TILED_SAMPLE_COST * samples.size
    )


cdef struct QueryTaskND:
    Chunks chunks
    const SamplesND* samples
    RequestND request
    double* out
    Tally* tally
    const Py_ssize_t* edges  # or NULL; the two ends of each chunk


cdef int estimate_chunk_nd(void* context, Py_ssize_t index) noexcept nogil:
    cdef QueryTaskND* job = <QueryTaskND*>context
    cdef Tally tally = Tally(0, 0, 0)
    cdef int status = kernels.estimate_nd(
        job.samples, &job.request,
        job.edges[2 * index] if job.edges else chunk_start(job.chunks, index),
        job.edges[2 * index + 1] if job.edges else chunk_start(job.chunks, index + 1),
        job.out, NULL, &tally,
    )
    add_tally(job.tally, &tally)
    return status


cdef Py_ssize_t list_missed(
    const char* missed, Py_ssize_t count, Py_ssize_t* listed
) noexcept nogil:
    """The list may be NULL."""
    cdef Py_ssize_t i, found = 0
    for i in range(count):
        if missed[i] and listed:
            listed[found] = i
        found += missed[i]
    return found


cdef int answer_in_boxes(
    QueryTaskND job, Py_ssize_t* listed, Py_ssize_t count, Runner* runner
) noexcept nogil:
    """Group the listed queries by cell, and try each group that is large enough."""
    cdef Keyed* items = <Keyed*>new_array(2 * count * sizeof(Keyed))
    cdef Py_ssize_t* edges = <Py_ssize_t*>(items + count)
    cdef Py_ssize_t i, begin = 0, groups = 0
    cdef int status
    if not items:
        return KERNSMOOTH_NO_MEMORY
    for i in range(count):
        items[i] = Keyed(1 + cell_at(job.samples, job.request.at + 2 * listed[i]), listed[i])
    status = sort_keys(items, items + count, count, runner)
    for i in range(0 if status else count):
        listed[i] = items[i].row
        if i + 1 == count or items[i + 1].key != items[i].key:
            edges[2 * groups], edges[2 * groups + 1] = begin, i + 1
            groups, begin = groups + (i + 1 - begin >= FEWEST_BOXED), i + 1
    job.request.listed, job.edges = listed, edges
    status = status or run(runner, estimate_chunk_nd, &job, groups)
    free(items)
    return status


cdef Py_ssize_t answer_by_tiles(
    QueryTaskND job, Py_ssize_t** listed, Runner* runner
) noexcept nogil:
    """Returns how many queries are left, or a negative status. The caller frees their list."""
    cdef Py_ssize_t left = 0, count = job.chunks.end
    cdef char* missed = <char*>new_array(count)
    cdef int status = 0 if missed else KERNSMOOTH_NO_MEMORY
    job.request.missed, job.chunks.size = missed, 8 * MOST_QUERIES_ND
    status = status or run(runner, estimate_chunk_nd, &job, chunk_count(job.chunks))
    if not status:
        left = list_missed(missed, count, NULL)
        listed[0] = <Py_ssize_t*>new_array(left * sizeof(Py_ssize_t))
        status = 0 if listed[0] else KERNSMOOTH_NO_MEMORY
    if left and not status:
        list_missed(missed, count, listed[0])
        if left >= FEWEST_BOXED and among(paths_for_nd(job.samples, &job.request), QUERY_BOXES):
            status = answer_in_boxes(job, listed[0], left, runner)
            left = list_missed(missed, count, listed[0])
    free(missed)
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
    if among(paths_for_nd(samples, &request), CELLS_2D) and tiles_pay(prepared, count):
        status = build_tiles(prepared, runner)
        job.request.tiles = <const double*>published(&prepared.tiles)
        count = status if status else answer_by_tiles(job, &listed, runner)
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
