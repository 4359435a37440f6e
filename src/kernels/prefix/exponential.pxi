# The exponential kernel. A summary stands for all the samples on one side of a block, so each is
# read a few times, whatever the bandwidth. Estimates of the past need nothing else: where a block
# proves nothing, careful steps answer. Other requests leave such queries to the direct sums.
#
# Uses shared: tolerances, costs, paths
# Uses base: positions, chebyshev
# Uses common: job, short_window, power_sums
# Uses direct: schedule
# Uses prefix: tables, block, summary, carry

# By degree, the span of a block of other requests, in bandwidths.
cdef double[HIGHEST_DEGREE + 1] BLOCK_SPAN = [12.0, 8.0, 4.0, 2.0]

cdef enum:
    DEFERRED_AT_ONCE = 2048  # queries, which are few enough to keep Ctrl-C prompt


cdef struct Sweep:
    Summary* summary
    Py_ssize_t taken  # the samples that it holds
    bint covaries


cdef void answer_carefully(Job* job, Sweep* sweep, Edge edge, Range queries) noexcept nogil:
    cdef const Axis* x = &job.plan.x
    cdef Summary* summary = sweep.summary
    cdef Summary settled
    cdef Summary* source
    cdef Py_ssize_t i, end
    cdef Range earlier
    for i in range(queries.begin, queries.end):
        end = place_of(job, edge, i, sweep.taken)
        if end > sweep.taken + FEWEST_IN_BLOCK:
            earlier = Range(sweep.taken, start_of_ties(x, end - 1, sweep.taken))
            if size(earlier):
                absorb(summary, job, earlier, 1, sweep.covaries)
            sweep.taken = earlier.end
        while sweep.taken < end and not job.failed:
            take_sample(summary, job, sweep.taken, sweep.covaries)
            look_up_from_work(job, sweep.taken, sweep.taken + 1)
            sweep.taken += 1
        # Beyond a line, only this much of the fit is safe in any design.
        if job.plan.degree > 1 and not job.summary and (
            job.plan.w or job.target.derivative or offset(job.at, i, summary.last)
        ):
            defer_slowly(job, Range(i, i + 1))
            continue
        source = summary
        if summary.tie_weight.size and (end == x.size or offset(x, end, summary.last) == 0):
            settled, source = summary[0], &settled  # more may come at the same position
        settle_ties(source, sweep.covaries, job.plan.degree)
        job.out.values[i] = careful_estimate(source, job, point(job.at, i))
        summary.spoilt, summary.per_t = source.spoilt, source.per_t


cdef Range try_past_block(Job* job, Block* block, Sweep* sweep, Range run) noexcept nogil:
    """Answer some queries from the start of the run. Returns those that need care instead."""
    cdef Side* side = block.sides
    cdef Summary* summary = sweep.summary
    cdef Range part = Range(run.begin, run.begin + 1)
    cdef Summary settled
    cdef Prospect prospect
    cdef Moments squares
    cdef Moments* kept_squares = &squares if sweep.covaries else NULL
    cdef double length
    if size(run) < FEWEST_IN_BLOCK:
        return run
    length = offset(job.at, run.begin + FEWEST_IN_BLOCK - 1, summary.last)
    if not summary.samples or length > BLOCK_REACH[0] * job.plan.bandwidth:
        return part
    if summary.tie_weight.size:
        settled, summary = summary[0], &settled
        settle_ties(summary, sweep.covaries, job.plan.degree)
    prospect = prospect_of(summary, job)
    if not length <= prospect.reach:
        return part
    part.end = min(first_after(job.at, run.begin, summary.last, prospect.reach), run.end)
    part.end = min(max(part.end, run.begin + 1), run.begin + MOST_IN_BLOCK)
    length = offset(job.at, part.end - 1, summary.last)
    side.run.begin = sweep.taken
    side.run.end = place_of(
        job, side.edge, part.end - 1, min(sweep.taken + size(part), job.plan.x.size)
    )
    if size(side.run) > SAMPLES_PER_PREFIX * size(part):
        return part
    frame_block(job, block, frame_ahead(summary, job, prospect, length, 1), 0)
    write_moments(summary, job, &side.powers, &side.beyond, kept_squares)
    if not answer_block(job, block, part) or not advance_summary(
        summary, job, side.powers, side.run, &side.beyond, &side.total, kept_squares
    ):
        return part
    if summary != sweep.summary:
        sweep.summary[0] = settled
    sweep.taken = side.run.end
    count_use(job, RECURSION_BLOCKS, size(part))
    return Range(part.end, part.end)


cdef void answer_past(Job* job, Block* block, Range run, Summary* summary) noexcept nogil:
    cdef const Survey* survey = &job.plan.survey
    cdef Sweep sweep = Sweep(summary, 0, job.target.max_variance < INFINITY or summary.covaries)
    cdef Tally tally = job.out.tally[0]
    cdef Routing routing = job.route
    cdef Py_ssize_t begin
    cdef Range part = Range(run.begin, run.begin)
    if not summary.samples:
        summary.lowest, summary.highest = INFINITY, -INFINITY
    if job.plan.x.size:
        summary.lowest = min(summary.lowest, survey.y_min)
        summary.highest = max(summary.highest, survey.y_max)
        summary.heaviest = max(summary.heaviest, survey.w_max)
    block.heaviest = summary.heaviest * job.scale.per_weight
    if job.target.floor > -INFINITY:
        job.target.floor, job.target.ceiling = summary.lowest, summary.highest
    while part.end < run.end and not job.failed:
        begin = part.end
        part = try_past_block(job, block, &sweep, Range(begin, run.end))
        look_up_from_work(job, begin, part.end)
        answer_carefully(job, &sweep, block.sides[0].edge, part)
    while job.summary and sweep.taken < job.plan.x.size and not job.failed:  # that no query saw
        take_sample(summary, job, sweep.taken, sweep.covaries)
        look_up_from_work(job, sweep.taken, sweep.taken + 1)
        sweep.taken += 1
    if summary.spoilt and not job.summary:
        flush(job)
        job.out.tally[0], job.route = tally, routing
        defer_slowly(job, run)


cdef void defer_slowly(Job* job, Range run) noexcept nogil:
    """One chunk has all the queries, so it must look for Ctrl-C itself."""
    cdef Range part = Range(run.begin, run.begin)
    while part.end < run.end and not job.failed:
        part = Range(part.end, min(part.end + DEFERRED_AT_ONCE, run.end))
        defer(job, part)
        if size(job.route.deferred) >= DEFERRED_AT_ONCE:
            flush(job)
            job.failed |= stopped(job.watch)


cdef struct Planned:
    # A block, and the sums of the samples beyond its right side.
    Range queries
    bint direct
    double beyond[3 * HIGHEST_DEGREE + 2]


cdef void frame_queries(Job* job, Block* block, Range queries, double unit) noexcept nogil:
    """For a block that is not `direct`. Its base is the y of the nearest sample that it may see."""
    cdef const Plan* plan = job.plan
    cdef double middle = 0.5 * span(job.at, queries.begin, queries.end)
    cdef Point first = point(job.at, queries.begin)
    cdef Py_ssize_t i, nearest
    cdef Frame frame
    for i in range(block.count):
        block.sides[i].run.begin = job.near = place_of(
            job, block.sides[i].edge, queries.begin, job.near
        )
        block.sides[i].run.end = place_of(job, block.sides[i].edge, queries.end - 1, job.near)
    nearest = block.sides[0].run.begin - 1
    if plan.past:
        middle -= max(job.windows.gap, 0) + unit
    elif block.sides[1].run.end < plan.x.size and (
        nearest < 0
        or offset(&plan.x, block.sides[1].run.end, first) < -offset(&plan.x, nearest, first)
    ):
        nearest = block.sides[1].run.end
    frame = Frame(moved(first, middle), 1 / unit, job.scale.per_weight, NAN)
    if nearest >= 0 and fabs(offset(&plan.x, nearest, first)) < ANCHOR_REACH * plan.bandwidth:
        frame.base = plan.y[nearest]
    frame_block(job, block, frame, 0)
    if block.count > 1:
        block.sides[1].powers.stretch *= -1


cdef Planned* plan_blocks(
    Job* job, Block* block, Range run, double unit, Py_ssize_t* count
) noexcept nogil:
    """From the last to the first. The caller frees them."""
    cdef Side* right = block.sides + 1
    cdef Py_ssize_t capacity = 0, taken = job.plan.x.size
    cdef Planned* blocks = NULL
    cdef Planned* last
    cdef Summary summary
    cdef Range part
    memset(&summary, 0, sizeof(summary))
    while size(run) and not job.failed:
        if count[0] == capacity:
            capacity = 2 * capacity + 16
            blocks = <Planned*>resized(job, blocks, capacity * sizeof(Planned))
            if job.failed:
                break
        last, count[0] = blocks + count[0], count[0] + 1
        part = Range(max(run.end - MOST_IN_BLOCK, run.begin), run.end)
        last.queries = leading_run(job.at, part, -1, BLOCK_SPAN[job.plan.degree] * unit)
        last.direct = size(last.queries) < FEWEST_IN_BLOCK
        if last.direct:
            frame_queries(job, block, last.queries, unit)
            last.direct = not crowded_past(job, block.sides[0].run.end)
        if last.direct:
            last.queries.begin = max(run.end - PLAIN_RUN, run.begin)
        elif block.count > 1:
            frame_queries(job, block, last.queries, unit)
            absorb(&summary, job, Range(right.run.end, taken), -1, False)
            taken = right.run.end
            write_moments(&summary, job, &right.powers, &right.beyond, NULL)
            memcpy(last.beyond, right.beyond.sums, (3 * job.plan.degree + 2) * sizeof(double))
            last.direct = summary.spoilt > 0
        run.end = last.queries.begin
    return blocks


cdef inline bint crowded_past(const Job* job, Py_ssize_t end) noexcept nogil:
    """Whether the window before this place has too many samples for plain sums."""
    cdef double reach = cutoff_of(EXPONENTIAL) * job.plan.bandwidth
    return end > LONGEST_PLAIN_WINDOW and (
        span(&job.plan.x, end - LONGEST_PLAIN_WINDOW, end) < reach
    )


cdef void answer_both_ways(Job* job, Block* block, Range run, Summary* summary) noexcept nogil:
    cdef const Survey* survey = &job.plan.survey
    cdef double unit = min(job.plan.bandwidth, 0.25 * (survey.x_max - survey.x_min))
    cdef Side* left = block.sides
    cdef Py_ssize_t i, count = 0, taken = 0
    cdef Planned* blocks
    cdef Range part
    if not unit > SMALLEST_PREFIXED or not job.plan.degree:
        unit = job.plan.bandwidth
    blocks = plan_blocks(job, block, run, unit, &count)
    while count and not job.failed:
        count -= 1
        part = blocks[count].queries
        if not blocks[count].direct:
            frame_queries(job, block, part, unit)
            absorb(summary, job, Range(taken, left.run.begin), 1, False)
            taken = left.run.begin
        if blocks[count].direct or summary.spoilt or not isfinite(left.powers.frame.base):
            defer_slowly(job, part)
            continue
        write_moments(summary, job, &left.powers, &left.beyond, NULL)
        if block.count > 1:
            memcpy(
                block.sides[1].beyond.sums, blocks[count].beyond,
                (3 * job.plan.degree + 2) * sizeof(double),
            )
        if not answer_block(job, block, part):
            for i in range(part.begin, part.end):
                if not isfinite(job.out.values[i]):
                    defer_slowly(job, Range(i, i + 1))
        look_up_from_work(job, part.begin, part.end)
    free(blocks)


cdef void answer_by_recursions(Job* job, Range run) noexcept nogil:
    cdef Block* block = new_block(job, 0)
    cdef Summary summary
    memset(&summary, 0, sizeof(summary))
    if not block:
        return
    if job.plan.past and job.target.quantity == ESTIMATE and job.windows.gap < 0:
        answer_past(job, block, run, job.summary if job.summary else &summary)
    else:
        answer_both_ways(job, block, run, &summary)
    discard_block(block)
