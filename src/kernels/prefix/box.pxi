# The uniform kernel. All the windows of a block hold its pivot, the last sample of the first. So
# each is a suffix sum up to the pivot plus a prefix sum from it, and a huge y leaves no trace once
# it is out (van Herk, 1992, for the running maximum).
#
# Uses shared: costs
# Uses base: positions, chebyshev
# Uses index: proxy_tree
# Uses common: job
# Uses direct: schedule
# Uses prefix: tables, block

# By degree, the span of a block over that of its first window. In a wider frame the sums cancel.
cdef double[HIGHEST_DEGREE + 1] BOX_BLOCK = [INFINITY, 2.0, 1.0, 0.5]


cdef Py_ssize_t answer_box_block(Job* job, Block* block, Range run) noexcept nogil:
    """Answer or defer some queries from the start of the run. Returns where they end."""
    cdef const Plan* plan = job.plan
    cdef Side* left = block.sides
    cdef Side* right = block.sides + 1
    cdef Py_ssize_t first = place_of(job, left.edge, run.begin, job.near)
    cdef Py_ssize_t end, pivot = place_of(job, right.edge, run.begin, first)
    cdef Range part
    cdef Frame frame
    job.near = first
    if pivot - first < FEWEST_IN_BOX:
        part = leading_queries(job, run, FEWEST_IN_BOX)
        defer(job, part)
        return part.end
    end = min(run.begin + pivot - first, run.end)
    end = first_after(job.at, end, point(&plan.x, pivot - 1), plan.bandwidth)
    part = Range(run.begin, max(min(end, run.end), run.begin + 1))
    if plan.degree:
        part = leading_run(job.at, part, 1, BOX_BLOCK[plan.degree] * span(&plan.x, first, pivot))
    part = fit_runs(job, block, part)
    frame = frame_around(plan, Range(first, right.run.end))
    if frame.per_radius == 0:
        frame.per_radius = job.scale.per_bandwidth
    frame.base, frame.per_weight = plan.y[pivot - 1], job.scale.per_weight
    frame_block(job, block, frame, 0)
    add_long_run(plan, left, Range(left.run.end, pivot))
    if not answer_block(job, block, part):
        defer_unproven(job, part)
    return part.end


cdef void answer_by_boxes(Job* job, Range run) noexcept nogil:
    cdef Block* block = new_block(job, 0)
    cdef int i
    if block:
        block.sides[0].edge = Edge(-job.plan.bandwidth, False)
        block.sides[1].edge = Edge(0.0 if job.plan.past else job.plan.bandwidth, True)
        for i in range(2):
            block.sides[i].forward, block.sides[i].counted = i == 1, not job.plan.w
    while size(run) and not job.failed:
        run.begin = answer_box_block(job, block, run)
    discard_block(block)
