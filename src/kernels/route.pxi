# Where a chunk of sorted queries enters the kernels, and goes to one of the paths that paths.pxi
# allows. Also where the chunks end.
#
# Uses shared: tolerances, costs, paths
# Uses base: simd, positions
# Uses common: job, windows, short_window
# Uses direct: density_sums, schedule
# Uses cells: sorted_cells, cell_blocks, cell_variances
# Uses sliding: segment, slide
# Uses prefix: box, cut_gaussian, exponential
# Uses special: single_query, masked_filter

cdef void answer_by_sliding(Job* job, Range run) noexcept nogil:
    cdef void* room = malloc(sizeof(Segment) + sizeof(vec))
    job.failed |= not room
    while size(run) and not job.failed:
        run.begin = slide(job, <Segment*>aligned(room), run)
    free(room)


cdef Path route(Job* job, Range run) noexcept nogil:
    """Give the queries to the first path that may serve. It defers those that it cannot answer."""
    if size(run) == 1 and may_use(job, SINGLE_QUERY) and powers_in_range(job) and (
        answer_single_query(job, run.begin)
    ):
        return SINGLE_QUERY
    if may_use(job, SORTED_CELLS):
        answer_by_cells(job, run)
        return SORTED_CELLS
    if may_use(job, CELL_VARIANCES):
        answer_variances(job, run)
        return CELL_VARIANCES
    if may_use(job, CUT_GAUSSIAN) and powers_in_range(job):
        answer_cut_gaussian(job, run)
        return CUT_GAUSSIAN
    if may_use(job, RECURSIONS):
        answer_by_recursions(job, run)
        return RECURSIONS
    if may_use(job, BOX_SUMS):
        answer_by_boxes(job, run)
        return BOX_SUMS
    if may_use(job, SLIDING_SUMS):
        answer_by_sliding(job, run)
        return SLIDING_SUMS
    defer(job, run)
    return DIRECT_SUMS


cdef int estimate(
    const Plan* plan, const Request* request, Py_ssize_t begin, Py_ssize_t end, double* out,
    Tally* tally,
) noexcept nogil:
    """Write the estimates at the sorted queries begin .. end to the same places in `out`."""
    cdef Plan line
    cdef Job job = new_job(plan_for(plan, request, &line), request, out, tally)
    cdef Py_ssize_t summed, middle = begin
    cdef Path path
    if may_use(&job, MASKED_FILTER):
        middle = answer_on_lattice(&job, Range(begin, end))
        flush(&job)
    summed = job.route.summed
    count_use(&job, MASKED_FILTER, middle - begin - summed)
    if middle < end:
        path = route(&job, Range(middle, end))
        flush(&job)
        count_use(&job, path, end - middle - (job.route.summed - summed))
    count_use(&job, SHORT_WINDOW, job.route.short_windows)
    count_use(&job, DIRECT_SUMS, job.route.summed - job.route.short_windows)
    to_densities(&job, request, Range(begin, end))
    return finish(&job)


cdef bint small_chunk(Job* job, Range run) noexcept nogil:
    cdef const Plan* plan = job.plan
    cdef Point first = point(job.at, run.begin), last = point(job.at, run.end - 1)
    cdef double extent = between(last, first)
    cdef Range window
    job.scale.bandwidth = width_at(job, run.begin) + (extent if job.windows.widths else 0.0)
    job.scale.per_bandwidth = 1 / job.scale.bandwidth
    if not may_use(job, PROXIES):
        window = support_of(job, run)
        if not traits(plan.kernel).compact:
            window = joined(window, decaying_reach(job, first, 0).window)
            window = joined(window, decaying_reach(job, last, 0).window)
        return size(window) <= CHUNK_PAIRS // size(run)
    if job.target.uses_newton and size(run) > CHUNK_NEWTON and not (
        may_use(job, DIRECT_INTERPOLATION) and extent <= HALO * job.scale.bandwidth
    ):
        return False
    # Dense queries in cells cost little each, and a longer chunk shares its halo.
    if size(run) > CHUNK_QUERIES and (
        extent > 8 * BLOCK_CELLS * job.scale.bandwidth
        or not may_use(job, SORTED_CELLS)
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
    if may_use(&job, RECURSIONS):  # they carry their sums from one end to the other
        return request.at.size
    while count > LANES and not small_chunk(&job, Range(begin, begin + count)):
        count = max(count // 2, LANES)
    return begin + count
