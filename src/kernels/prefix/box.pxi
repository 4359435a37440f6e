# The uniform kernel. All the windows of a block hold its pivot, the last sample of the first. So
# each is a suffix sum up to the pivot plus a prefix sum from it, and a huge y leaves no trace once
# it is out (van Herk, 1992, for the running maximum).
#
# Uses shared: costs, paths
# Uses base: simd, positions, chebyshev
# Uses index: proxy_tree
# Uses common: job, proof, short_window
# Uses direct: schedule
# Uses prefix: tables, block

# By degree, the span of a block over that of its first window. In a wider frame the sums cancel.
cdef double[HIGHEST_DEGREE + 1] BOX_BLOCK = [INFINITY, 2.0, 1.0, 0.5]


cdef inline bint sum_lags(
    const Job* job, Py_ssize_t row, bint lows, int degree, Sums* sums
) noexcept nogil:
    """For a vector of samples from this row on. Returns False if a window is too long for it."""
    cdef const double* hi = job.plan.x.hi + row
    cdef const double* y = job.plan.y + row
    cdef vec gaps, w, rise, base = load(y), reach = splat(-job.plan.bandwidth)
    cdef Py_ssize_t lag, start
    cdef mask inside
    clear_sums(sums, degree)
    sums.of_w[0] = splat(1)
    for start in range(1, min(row - 2, 2 * MOST_LAGS), 4):
        for lag in range(start, start + 4):
            gaps = load(hi - lag) - load(hi)
            if lows:
                gaps += load(job.plan.x.lo + (row - lag)) - load(job.plan.x.lo + row)
            inside = at_most(reach, gaps)
            w, rise = keep(inside, splat(1)), keep(inside, load(y - lag) - base)
            sums.of_w[0] += w
            sums.of_y[0] += rise
            if degree:
                gaps = keep(inside, gaps * job.scale.per_bandwidth)
                sums.of_w[1] += gaps
                sums.of_w[2] += gaps * gaps
                sums.of_y[1] += gaps * rise
        if not lanes_set(inside):
            return True
    return False


cdef inline Py_ssize_t answer_lags_of(Job* job, Range run, bint lows, int degree) noexcept nogil:
    cdef Job local = job[0]  # a copy, which no store can change
    cdef Py_ssize_t row, i = run.begin
    cdef vec rise
    cdef Sums sums
    cdef int k
    while i + LANES <= run.end:
        row = i + local.windows.first_sample
        if not sum_lags(&local, row, lows, degree, &sums):
            break
        rise = sums.of_y[0] / sums.of_w[0]
        if degree:
            for k in range(2):
                sums.error[k] = PLAIN_ERROR * sums.of_w[2 * k] + UNDERFLOW
            sums.heaviest = splat(1)
            rise = proven_at_query(&local, &sums, True, 1)
            rise = per_unit(&local, rise, local.scale.per_bandwidth)
        store(local.out.values + i, estimate_from(&local, load(local.plan.y + row), rise))
        i += LANES
    if degree:
        defer_unproven(job, Range(run.begin, i))
    count_use(job, BOX_LAGS, i - run.begin)
    return i


cdef Py_ssize_t answer_by_lags(Job* job, Range run) noexcept nogil:
    """Where each query is a sample that sees no later one, a short window needs no block. Returns
    where the queries that it answered or deferred end."""
    if job.plan.degree:
        return answer_lags_of(job, run, job.plan.x.lo != NULL, 1)
    if job.plan.x.lo:
        return answer_lags_of(job, run, True, 0)
    return answer_lags_of(job, run, False, 0)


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
    if (
        pivot - first < MOST_LAGS and may_use(job, BOX_LAGS) and job.windows.first_sample >= 0
        and in_step(job, right.edge) and powers_in_range(job)
    ):
        end = answer_by_lags(job, run)
        if end > run.begin:
            return end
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
    frame = frame_around(plan, Range(first, max(right.run.end, pivot)))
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
