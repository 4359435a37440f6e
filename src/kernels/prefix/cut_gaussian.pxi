# The Gaussian of the past, or with a gap at the query. With u and a in bandwidths from the middle
# of a block, its weight is exp(-u**2 / 2) exp(a u) exp(-a**2 / 2), and the middle factor is a
# series in u. Samples that the block's edge passes have a small u, and need only its first terms.
#
# Uses shared: tolerances, costs
# Uses base: simd, positions, chebyshev
# Uses index: proxy_tree
# Uses common: job, power_sums
# Uses direct: schedule
# Uses prefix: tables, block

cdef enum:
    RING = 64  # runs; the two sides of a block reach over fewer

cdef double GAUSSIAN_BLOCK = 1.0  # the span of a block, in bandwidths, at most
cdef double SERIES_ERROR = 3e-16

# The mean distance of a past's weight. Powers of the distance from there cancel far less.
cdef double HALF_NORMAL_MEAN = 0.8


cdef struct Runs:
    # Consecutive narrow runs of samples, with proxies for the longer ones, for blocks to share.
    Py_ssize_t first, end  # run i is in place i % RING
    Range samples[RING]
    Proxies proxies[RING]


cdef void cover(const Plan* plan, Runs* runs, Py_ssize_t begin, Py_ssize_t end) noexcept nogil:
    """Forget the runs that start before `begin`, and add those that are complete by `end`."""
    cdef Py_ssize_t start = runs.samples[(runs.end - 1) % RING].end if runs.end else 0
    cdef Range run
    while runs.first < runs.end and runs.samples[runs.first % RING].begin < begin:
        runs.first += 1
    start = max(start, begin)
    while start < end and runs.end - runs.first < RING:
        run = leading_run(&plan.x, Range(start, plan.x.size), 1, NODE_SPAN * plan.bandwidth)
        if run.end > end:
            return
        runs.samples[runs.end % RING], start = run, run.end
        if size(run) >= FEWEST_IN_RUN:
            condense(plan, run, runs.proxies + runs.end % RING)
        runs.end += 1


cdef void add_runs(const Plan* plan, const Runs* runs, Side* side, Range rest) noexcept nogil:
    """Add these samples to what lies beyond the side, by proxies where there are any."""
    cdef const Powers* powers = &side.powers
    cdef vec sums[MAX_MOMENTS]
    cdef Py_ssize_t i
    cdef Range run
    clear(sums, powers.packed * LANES)
    for i in range(runs.first, runs.end):
        run = runs.samples[i % RING]
        if size(run) >= FEWEST_IN_RUN and rest.begin <= run.begin and run.end <= rest.end:
            add_long_run(plan, side, Range(rest.begin, run.begin))
            add_node_powers(plan, powers, runs.proxies + i % RING, sums)
            rest.begin = run.end
    add_long_run(plan, side, rest)
    add_lane_sums(powers, sums, &side.beyond, &side.beyond)


cdef void choose_series(const Job* job, Block* block, double a) noexcept nogil:
    """The degree that the far samples need, for queries within `a` of the middle; and errors."""
    cdef double term = 1, moment = 1, ratio
    cdef int k = 0
    memset(block.sizes, 0, sizeof(block.sizes))
    while True:
        block.sizes[k] += term * MOMENT_ERROR * 1.2
        # The rest of the series. It matters when all the weight is many bandwidths back.
        ratio = a * GAUSSIAN_CUTOFF / (k + 1)
        if k == GAUSSIAN_DEGREE or ratio < 0.5 and term * moment * ratio < SERIES_ERROR:
            break
        term *= a / (k + 1)
        block.sizes[k] += 0.6 * term * MOMENT_ERROR  # 2 |t| <= 1 + t**2
        block.sizes[k + 2] += 0.6 * term * MOMENT_ERROR
        term *= a / (k + 2)
        moment *= k + job.plan.degree + 1
        k += 2
    block.kernel_degree = k
    block.sizes[k] += 1.2 * term * ratio / (1 - ratio)


cdef inline int near_degree(double product, int most) noexcept nogil:
    """That of the series of exp, up to this argument."""
    cdef double term = product
    cdef int k = 0
    while term > SERIES_ERROR and k < most:
        k += 1
        term *= product / (k + 1)
    return k


cdef Py_ssize_t answer_gaussian_block(
    Job* job, Block* block, Runs* runs, Range run
) noexcept nogil:
    """Answer or defer some queries from the start of the run. Returns where they end."""
    cdef const Plan* plan = job.plan
    cdef const Axis* x = &plan.x
    cdef Side* left = block.sides
    cdef Side* right = block.sides + 1
    cdef Point first = point(job.at, run.begin)
    cdef double h = plan.bandwidth, gap = max(job.windows.gap, 0), reach = SEGMENT_REACH * h
    cdef double radius, lag = 0, extent = INFINITY
    cdef Range part, hull
    cdef Frame frame
    hull.end = job.near = place_of(job, left.edge, run.begin, job.near)
    hull.begin = min(first_from(x, hull.end, first, -reach), hull.end)
    if plan.past and size(hull):  # a frame must not dwarf the samples so far
        extent = -offset(x, hull.begin, first)
    if (
        not size(hull)
        or (size(hull) if plan.past else first_after(x, hull.end, first, reach) - hull.begin)
        < FEWEST_IN_GAUSSIAN
    ):
        part = leading_queries(job, run, PLAIN_RUN)
        defer(job, part)
        return part.end
    part = Range(run.begin, min(run.begin + MOST_IN_BLOCK, run.end))
    part = leading_run(job.at, part, 1, min(GAUSSIAN_BLOCK * h, extent / 2))
    part = fit_runs(job, block, part)
    radius = 0.5 * span(job.at, part.begin, part.end)
    if plan.past and plan.degree > 1:
        lag = min(max(HALF_NORMAL_MEAN * h, gap), extent / 2)
    frame = Frame(moved(first, radius - lag), 1 / h, job.scale.per_weight, plan.y[hull.end - 1])
    choose_series(job, block, radius / h)
    frame_block(
        job, block, frame, near_degree((radius + gap + lag) / h * (radius / h), block.kernel_degree)
    )
    left.powers.lead = -lag / h
    if not plan.past:
        hull.end = max(first_after(x, hull.end, point(job.at, part.end - 1), reach), right.run.end)
    if size(hull) > RING * FEWEST_IN_RUN // 4 and size(run) > 3 * size(part):
        # A run of proxies may reach further than the window need.
        cover(plan, runs, first_from(x, hull.begin, first, -reach - NODE_SPAN * h), hull.end)
        if runs.first < runs.end:
            hull.begin = min(hull.begin, runs.samples[runs.first % RING].begin)
    add_runs(plan, runs, left, Range(hull.begin, left.run.begin))
    block.outside = hull.begin
    if not plan.past:
        add_runs(plan, runs, right, Range(right.run.end, hull.end))
        block.outside += x.size - hull.end
    block.outside *= 2 * SEGMENT_REACH_WEIGHT * job.scale.heaviest_sample
    if not answer_block(job, block, part):
        defer_unproven(job, part)
    return part.end


cdef void answer_cut_gaussian(Job* job, Range run) noexcept nogil:
    cdef Block* block = new_block(job, GAUSSIAN_DEGREE)
    cdef Runs* runs = <Runs*>malloc(sizeof(Runs))
    job.failed |= not runs
    if runs:
        runs.first = runs.end = 0
    while size(run) and not job.failed:
        run.begin = answer_gaussian_block(job, block, runs, run)
    discard_block(block)
    free(runs)
