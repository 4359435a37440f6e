# Makes the tiles of a grid on two axes, and answers queries from them.
#
# Uses shared: costs, paths, selection
# Uses driver: chunks, sort, requests
# Uses space: prepared_nd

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


cdef Py_ssize_t list_runs(Keyed* items, Py_ssize_t count, Py_ssize_t fewest) noexcept nogil:
    """Write both ends of each long run of a key, after the sorted items. Returns their number."""
    cdef Py_ssize_t* edges = <Py_ssize_t*>(items + count)
    cdef Py_ssize_t i, begin = 0, groups = 0
    for i in range(count):
        if i + 1 == count or items[i + 1].key != items[i].key:
            edges[2 * groups], edges[2 * groups + 1] = begin, i + 1
            groups, begin = groups + (i + 1 - begin >= fewest), i + 1
    return groups


cdef int answer_in_boxes(QueryTaskND job, Py_ssize_t count, Runner* runner) noexcept nogil:
    """Group the queries that were missed by cell, and try each group that is large enough."""
    cdef Keyed* items = <Keyed*>new_array(count * (2 * sizeof(Keyed) + sizeof(Py_ssize_t)))
    cdef Py_ssize_t* listed = <Py_ssize_t*>(items + 2 * count)
    cdef Py_ssize_t i
    cdef int status
    if not items:
        return KERNSMOOTH_NO_MEMORY
    list_missed(job.request.missed, job.chunks.end, listed)
    for i in range(count):
        items[i] = Keyed(1 + cell_at(job.samples, job.request.at + 2 * listed[i]), listed[i])
    status = sort_keys(items, items + count, count, runner)
    for i in range(0 if status else count):
        listed[i] = items[i].row
    job.request.listed, job.edges = listed, <Py_ssize_t*>(items + count)
    status = status or run(
        runner, estimate_chunk_nd, &job, list_runs(items, count, FEWEST_BOXED)
    )
    free(items)
    return status


cdef int answer_by_tiles(PreparedND* prepared, QueryTaskND job, Runner* runner) noexcept nogil:
    """It marks the queries that it missed, in the request."""
    cdef int status = build_tiles(prepared, runner)
    cdef Py_ssize_t left
    job.samples, job.request.tiles = &prepared.samples, <const double*>published(&prepared.tiles)
    job.chunks.size = 8 * MOST_QUERIES_ND
    status = status or run(runner, estimate_chunk_nd, &job, chunk_count(job.chunks))
    left = 0 if status else list_missed(job.request.missed, job.chunks.end, NULL)
    if left >= FEWEST_BOXED and among(paths_for_nd(job.samples, &job.request), QUERY_BOXES):
        status = answer_in_boxes(job, left, runner)
    return status
