# One query's window with each sample's own weight, for what is no sum over y: a quantile's line, or
# a statistic that sums would lose to cancellation.
#
# Uses shared: tolerances, paths
# Uses base: simd, positions, shapes
# Uses index: proxy_tree
# Uses common: job, windows

cdef struct Weighed:
    Range window
    Py_ssize_t heaviest  # a sample
    double unit, log_kernel  # of the weights, unless they are pinned
    double* w  # by place in the window; it and the spare rows are padded to whole vectors
    double* spare[4]
    Py_ssize_t capacity


cdef Range window_of(Job* job, Py_ssize_t query, Reach* reach) noexcept nogil:
    """All that may count. The window of `reach` is that of the promise, for samples of like
    weight."""
    cdef Kernel kernel = job.plan.kernel
    cdef const Plan* whole = job.plan
    cdef double width = width_at(job, query)
    cdef bint cuts_ties = job.windows.cuts_ties
    cdef Edges edges = edges_of(
        job, query, width * (1 if traits(kernel).compact else like_reach(kernel, 2 * HALO))
    )
    cdef Range wide = Range(0, 0)
    cdef Plan earlier
    cdef int attempt = 0
    reach[0] = Reach(Range(edges.left, edges.right), 0, 0)
    if traits(kernel).compact:
        return reach.window
    job.scale.bandwidth, job.scale.per_bandwidth = width, 1 / width
    if not cuts_ties or hide_later_rows(job, query, &earlier):
        reach[0] = decaying_reach(job, point(job.at, query), 0)
        while attempt < LAST_ATTEMPT and has_uneven_weights(whole) and (
            ldexp(DEPTH, attempt) < DEPTH + log(whole.survey.w_max) - log(whole.survey.w_min)
        ):
            attempt += 1
        if attempt:
            wide = decaying_reach(job, point(job.at, query), attempt).window
    job.plan, job.windows.cuts_ties = whole, cuts_ties
    if not size(reach.window):
        return Range(0, 0)
    reach.window = joined(reach.window, Range(edges.left, edges.right))
    return joined(reach.window, wide) if attempt else reach.window


cdef void find_windows(
    const Plan* plan, const Request* request, Py_ssize_t begin, Py_ssize_t end, Py_ssize_t* ends
) noexcept nogil:
    """Write where the window of each of these sorted queries begins, and where it ends."""
    cdef Job job = new_job(plan, request, NULL, NULL)
    cdef Edges edges = edges_of(&job, begin, width_at(&job, begin))
    cdef Range window
    cdef Reach reach
    cdef Py_ssize_t i
    for i in range(begin, end):
        if traits(plan.kernel).compact:
            edges = edges_from(&job, edges, i, plan.past)
            window = Range(edges.left, max(edges.left, edges.right))
        else:
            window = window_of(&job, i, &reach)
        ends[2 * (i - begin)], ends[2 * (i - begin) + 1] = window.begin, window.end


cdef Point nearest_sample(Job* job, Point a, Range window) noexcept nogil:
    cdef const Axis* x = &job.plan.x
    cdef Py_ssize_t i = min(max(first_after(x, job.near, a, 0), window.begin + 1), window.end) - 1
    return point(x, i + (i + 1 < window.end and offset(x, i + 1, a) < -offset(x, i, a)))


cdef void drop_outskirts(const Plan* plan, Weighed* found, Range inner) noexcept nogil:
    """Beyond the inner window, leave weight only to samples that take a share of the fit."""
    cdef Range window = found.window
    cdef Point heaviest = point(&plan.x, found.heaviest)
    cdef double needed = 0  # the largest weight; for a line, at another x than the heaviest
    cdef Py_ssize_t i
    for i in range(window.begin, window.end):
        if not plan.degree or offset(&plan.x, i, heaviest):
            needed = max(needed, found.w[i - window.begin])
    needed *= CUTOFF_SHARE / size(window)
    for i in range(window.begin, window.end):
        if not inner.begin <= i < inner.end and found.w[i - window.begin] < needed:
            found.w[i - window.begin] = 0


cdef bint reserve_window(Job* job, Weighed* found, Range window) noexcept nogil:
    """False if it is empty, or on failure."""
    cdef int k
    found.window = window
    if size(window) + 2 * LANES > found.capacity:
        found.capacity = size(window) + size(window) // 2 + 64
        found.w = <double*>resized(job, found.w, 5 * found.capacity * sizeof(double))
        for k in range(4):
            found.spare[k] = found.w + (k + 1) * found.capacity
    return size(window) > 0 and not job.failed


cdef inline bint repeats_query(const Job* job, Py_ssize_t query) noexcept nogil:
    """Whether it has the window of the one before."""
    return not span(job.at, query - 1, query + 1) and (
        width_at(job, query) == width_at(job, query - 1)
    ) and (not job.windows.cuts_ties or visible_end(job, query) == visible_end(job, query - 1))


cdef bint weigh_window(Job* job, Py_ssize_t query, bint pins, Weighed* found) noexcept nogil:
    """False if no sample has weight. With `pins`, the nearest are made no heavier than a line
    needs, so that those which set its slope stay in range."""
    cdef const Plan* plan = job.plan
    cdef Reach reach
    cdef Range window = window_of(job, query, &reach)
    cdef Point nearest, a = point(job.at, query)
    cdef double width = width_at(job, query), per_width = 1 / width, twice, shift = 0, unit
    cdef vec w, logs, top = splat(0), place = splat(0)
    cdef Py_ssize_t i, count
    if not reserve_window(job, found, window):
        return False
    nearest, unit = nearest_sample(job, a, window), 1 / weight_unit(plan, window)
    twice, found.unit, found.log_kernel = 2 * between(nearest, a), 1 / unit, 0
    if not traits(plan.kernel).compact:
        found.log_kernel = lane(log_kernel(plan.kernel, splat(0.5 * twice * per_width)), 0)
    if pins and not traits(plan.kernel).compact:
        logs = splat((reach.anchor - reach.nearest) * per_width)
        w = splat((reach.anchor + reach.nearest) * per_width)
        shift = lane(log_kernel_ratio(plan.kernel, logs, w), 0)
        shift = shift if shift > -INFINITY else 0.0
    i = window.begin
    while i < window.end:
        count = window.end - i
        if traits(plan.kernel).compact:
            w = vabs(offsets(&plan.x, i, count, a))
            w = compact_kernel(plan.kernel, w, splat(width), splat(per_width))
        else:
            w = offsets(&plan.x, i, count, nearest)
            logs = log_kernel_ratio(plan.kernel, w * per_width, (w + twice) * per_width) - shift
            w = vmax(vmin(logs, splat(PINNED)), splat(LOWEST_EXPONENT))
            exponentiate(&w, 1)
            w = keep(less(splat(LOWEST_EXPONENT), logs), w)
        if plan.w:
            w *= load_some(plan.w + i, count) * unit
        w = keep(first_lanes(count) & positive(w), w)
        store(found.w + (i - window.begin), w)
        place, top = choose(less(top, w), lane_numbers() + <double>i, place), vmax(top, w)
        i += LANES
    found.heaviest = <Py_ssize_t>lane(place, first_set(at_most(splat(highest_lane(top)), top)))
    if size(window) > size(reach.window):
        drop_outskirts(plan, found, reach.window)
    if size(window) > LONG_PASS // 16 and stopped(job.watch):
        job.failed = True
    return highest_lane(top) > 0


cdef inline void centre_window(const Plan* plan, Weighed* found, Py_ssize_t centre) noexcept nogil:
    """Write x and y less those of a sample to the first two spare rows; 0 where there is no
    weight."""
    cdef Point origin = point(&plan.x, centre)
    cdef Py_ssize_t i, j
    cdef mask counts
    j = 0
    while j < size(found.window):
        i, counts = found.window.begin + j, positive(load(found.w + j))
        store(found.spare[0] + j, keep(counts, offsets(&plan.x, i, found.window.end - i, origin)))
        store(
            found.spare[1] + j,
            keep(counts, load_some(plan.y + i, found.window.end - i) - plan.y[centre]),
        )
        j += LANES


cdef double weighted_sum(const Weighed* found, const double* a, const double* b) noexcept nogil:
    """Of a times b, of a, or of 1."""
    cdef vec term, block, total = splat(0)
    cdef Py_ssize_t j, start
    start = 0
    while start < size(found.window):
        block = splat(0)
        j = start
        while j < min(start + SUM_BLOCK, size(found.window)):
            term = load(found.w + j) * load(a + j) if a else load(found.w + j)
            block += term * load(b + j) if b else term
            j += LANES
        total += block
        start += SUM_BLOCK
    return lane_total(total)


cdef double rescale_row(const Weighed* found, double* row) noexcept nogil:
    """So that its squares stay in range. Returns the unit that it is then in."""
    cdef vec largest = splat(0)
    cdef Py_ssize_t j
    cdef double unit
    j = 0
    while j < size(found.window):
        largest = vmax(largest, vabs(load(row + j)))
        j += LANES
    unit = power_of_two_near(highest_lane(largest))
    j = 0
    while j < size(found.window):
        store(row + j, load(row + j) * (1 / unit))
        j += LANES
    return unit


cdef void take_off(
    const Weighed* found, double* row, const double* other, double times
) noexcept nogil:
    cdef Py_ssize_t j
    j = 0
    while j < size(found.window):
        store(row + j, load(row + j) - (times * load(other + j) if other else splat(times)))
        j += LANES
