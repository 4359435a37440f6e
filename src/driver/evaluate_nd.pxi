# Brings queries in several dimensions to the kernels, through tiles if those repay their making.
#
# Uses driver: chunks, requests, prepared_nd

# Rough costs in nanoseconds, which decide nothing but the speed.
cdef double TILE_COST = 6000.0, TILED_SAMPLE_COST = 10.0, LISTED_SAMPLE_COST = 0.7

cdef enum:
    CELLS_IN_WINDOW = 80
    PROBE_PAIRS = 16777216  # to a chunk, if every sample counted
    FEWEST_PROBES = 16
    MOST_PROBES = 2048


cdef struct Tiling:
    const Cloud* cloud
    double* tiles
    int axis
    Watch* watch


cdef int tile_chunk(void* context, Py_ssize_t index) noexcept nogil:
    cdef Tiling* job = <Tiling*>context
    return engine.tile_line(job.cloud, job.tiles, job.axis, index, job.watch)


cdef int draw_tiles(Space* space, Runner* runner) noexcept nogil:
    cdef Tiling job = Tiling(&space.cloud, NULL, 1, <Watch*>runner)
    cdef int status
    if published(&space.tiles):
        return 0
    job.tiles = new_doubles(engine.tiles_size(job.cloud))
    status = (
        run(runner, tile_chunk, &job, job.cloud.cells[0]) if job.tiles else KERNSMOOTH_NO_MEMORY
    )
    job.axis = 0
    status = (
        status or run(runner, tile_chunk, &job, job.cloud.cells[1])
        or engine.bound_tiles(job.cloud, job.tiles)
    )
    if status or not publish(&space.tiles, job.tiles):
        free(job.tiles)
    return status


cdef bint tiles_pay(const Space* space, Py_ssize_t count) noexcept nogil:
    cdef const Cloud* cloud = &space.cloud
    cdef double window = min(CELLS_IN_WINDOW * cloud.crowding, <double>cloud.size)
    return cloud.runs and count * window * LISTED_SAMPLE_COST > (
        TILE_COST * cloud.cells[0] * cloud.cells[1] + TILED_SAMPLE_COST * cloud.size
    )


cdef struct Probings:
    Chunks chunks
    const Cloud* cloud
    Probe probe
    double* out
    Tally* tally


cdef int probe_chunk(void* context, Py_ssize_t index) noexcept nogil:
    cdef Probings* job = <Probings*>context
    cdef Tally tally = Tally(0, 0, 0)
    cdef int status = engine.probe_cloud(
        job.cloud, &job.probe, chunk_start(job.chunks, index), chunk_start(job.chunks, index + 1),
        job.out, NULL, &tally,
    )
    add_tally(job.tally, &tally)
    return status


cdef int probe_space(
    Space* space, Probe probe, Py_ssize_t count, double* out, Tally* tally, Runner* runner
) noexcept nogil:
    cdef const Cloud* cloud = &space.cloud
    cdef Py_ssize_t size = PROBE_PAIRS // (cloud.size * (1 + cloud.degree * cloud.axes))
    cdef Probings job
    cdef int status = 0
    cdef bint plain = probe.quantity == ESTIMATE and cloud.family == LEAST_SQUARES
    if (plain or probe.quantity == LEVERAGE or probe.quantity >= DENSITY) and probe.gap < 0 and (
        cloud.columns < 2 and cloud.degree < 2 and tiles_pay(space, count)
    ):
        status, size = draw_tiles(space, runner), MOST_PROBES
        probe.tiles = <const double*>published(&space.tiles)
    job.chunks = Chunks(
        0, count, min(max(size, <Py_ssize_t>FEWEST_PROBES), <Py_ssize_t>MOST_PROBES)
    )
    job.cloud, job.probe, job.out, job.tally = cloud, probe, out, tally
    return status or run(runner, probe_chunk, &job, chunk_count(job.chunks))
