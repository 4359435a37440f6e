# The choice between cell moments and direct sums, region by region. Both keep the promise, so
# the rough costs below (nanoseconds on one AVX-512 core) decide nothing but the speed.
#
# Uses shared: tolerances
# Uses base: simd, positions
# Uses common: job, windows
# Uses direct: density_sums, schedule
# Uses cells: translate, sorted_cells
# Uses sliding: power_sums, slide
# Uses special: single_query

cdef double CELL_COST = 150.0
cdef double CELL_QUERY_COST = 2.0
cdef double DIRECT_QUERY_COST = 8.0
cdef double PAIR_COST = 0.7

# Samples that span less than this many bandwidths give cells no variance to work with.
cdef double TIGHT_SPAN = 0.125

cdef enum:
    FEW_PER_CELL = 16  # with no more queries than this, cells that prove little are a real loss
    SPARSE_RUN = 32  # queries that are routed at once where both they and the samples are sparse
    # A chunk is one call of the kernels, a few milliseconds of work at most.
    CHUNK_QUERIES = 131072
    CHUNK_NEWTON = 2048  # queries that each need Newton's method
    CHUNK_SAMPLES = 1048576
    CHUNK_PAIRS = 16777216


cdef Range samples_around(Job* job, Point a, double before, double after) noexcept nogil:
    """The samples from `before` bandwidths left of a to `after` bandwidths right of it."""
    cdef const Axis* x = &job.plan.x
    job.near = first_from(x, job.near, a, -before * job.plan.bandwidth)
    return Range(job.near, max(job.near, first_after(x, job.near, a, after * job.plan.bandwidth)))


cdef Py_ssize_t unfit_for_cells(Job* job, Range run) noexcept nogil:
    """How many queries from the start of the run plainly belong to the direct sums."""
    cdef const Plan* plan = job.plan
    cdef Point first = point(job.at, run.begin)
    cdef Py_ssize_t count = min(size(run), SPARSE_RUN)
    cdef double extent = span(job.at, run.begin, run.begin + count) * job.scale.per_bandwidth
    cdef double room = plan.bandwidth
    cdef Range near
    if 2 * extent > count and size(samples_around(job, first, 0, extent)) < 2 * extent:
        return count
    near = samples_around(job, first, 3, 4)
    if size(near) == 0:
        room = offset(&plan.x, near.end, first) - 3 * room if near.end < plan.x.size else INFINITY
    elif not plan.degree or span(&plan.x, near.begin, near.end) > TIGHT_SPAN * plan.bandwidth:
        return 0
    return size(leading_run(job.at, run, 1, room))


cdef Py_ssize_t route(Job* job, double* rows, Range run, Backoff* backoff) noexcept nogil:
    """Answer or defer some queries from the start of the run. Returns where they end."""
    cdef Range part = Range(run.begin, run.begin + unfit_for_cells(job, run))
    cdef Point first = point(job.at, run.begin)
    cdef Py_ssize_t deferred = job.route.deferred_count
    cdef double cells, samples, window
    if size(part) == 0:
        part = leading_run(job.at, run, 1, (2 * BLOCK_CELLS - 1) * job.plan.bandwidth)
        cells = floor(0.5 * span(job.at, part.begin, part.end) * job.scale.per_bandwidth) + 1
        if 1 <= cells <= BLOCK_CELLS:
            samples = size(samples_around(job, first, 2 * HALO, 2 * (cells + HALO)))
            window = samples * 2 * HALO / (cells + 2 * HALO)
            if (
                (cells + HALO) * CELL_COST + size(part) * CELL_QUERY_COST
                < max(size(part), LANES) * (DIRECT_QUERY_COST + window * PAIR_COST)
            ) and (size(part) > FEW_PER_CELL * cells or worth_trying(backoff)):
                run.end = answer_cell_block(job, rows, run, <Py_ssize_t>cells)
                note_outcome(backoff, 2 * (job.route.deferred_count - deferred) < size(run))
                if run.end > run.begin:
                    return run.end
    defer(job, part)
    return part.end


cdef int estimate(
    const Plan* plan, const Request* request, Py_ssize_t begin, Py_ssize_t end, double* out,
    Tally* tally,
) noexcept nogil:
    """Write the estimates at the sorted queries begin .. end to the same places in `out`."""
    cdef Plan line
    cdef Job job = new_job(plan_for(plan, request, &line), request, out, tally)
    cdef Range whole = Range(begin, end)
    cdef Backoff backoff = Backoff(0, 0)
    cdef void* room = NULL
    if end - begin == 1 and plain_applies(&job) and answer_single_query(&job, begin):
        begin = end
    elif job.route.fast and cells_apply(plan, job.windows.gap):
        room = calloc(TABLE_ROWS * BLOCK_STRIDE + LANES, sizeof(double))
        while room and begin < end and not job.failed:
            begin = route(&job, <double*>room, Range(begin, end), &backoff)
    elif job.route.fast and sliding_applies(&job):
        room = malloc(sizeof(Segment) + sizeof(vec))
        while room and begin < end and not job.failed:
            begin = slide(&job, <Segment*>aligned(room), Range(begin, end))
    else:
        defer(&job, Range(begin, end))
        begin = end
    flush(&job)
    free(room)
    job.failed |= begin < end
    to_densities(&job, request, whole)
    return finish(&job)


cdef bint small_chunk(Job* job, Range run) noexcept nogil:
    cdef const Plan* plan = job.plan
    cdef Point first = point(job.at, run.begin), last = point(job.at, run.end - 1)
    cdef double extent = between(last, first)
    cdef Range window
    job.scale.bandwidth = width_at(job, run.begin) + (extent if job.windows.widths else 0.0)
    job.scale.per_bandwidth = 1 / job.scale.bandwidth
    if plan.direct or not traits(plan.kernel).compact and plan.neighbors:
        window = support_of(job, run)
        if not traits(plan.kernel).compact:
            window = joined(window, gaussian_reach(job, first, 0).window)
            window = joined(window, gaussian_reach(job, last, 0).window)
        return size(window) <= CHUNK_PAIRS // size(run)
    if job.target.uses_newton and size(run) > CHUNK_NEWTON and not (
        interpolable(plan, job.windows.gap) and extent <= HALO * job.scale.bandwidth
    ):
        return False
    # Dense queries in cells cost little each, and a longer chunk shares its halo.
    if size(run) > CHUNK_QUERIES and (
        extent > 8 * BLOCK_CELLS * job.scale.bandwidth
        or not (job.route.fast and cells_apply(plan, job.windows.gap))
    ):
        return False
    job.near = first_from(&plan.x, job.near, first, 0)
    return (
        first_from(&plan.x, job.near, last, 0) - job.near <= CHUNK_SAMPLES
        or extent <= HALO * job.scale.bandwidth
    )


cdef Py_ssize_t chunk_end(
    const Plan* plan, const Request* request, Py_ssize_t begin
) noexcept nogil:
    """Where the chunk that starts at this query ends. It depends on the data alone."""
    cdef Job job = new_job(plan, request, NULL, NULL)
    cdef Py_ssize_t count = min(request.at.size - begin, 4 * CHUNK_QUERIES)
    while count > LANES and not small_chunk(&job, Range(begin, begin + count)):
        count = max(count // 2, LANES)
    return begin + count
