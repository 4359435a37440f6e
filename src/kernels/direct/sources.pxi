# The list of sources that the direct sums run over: the samples of a window, with ties merged
# and, unless the method is "direct", dense runs replaced by proxies.
#
# Proxies must be right relative to their own contribution, since in a gap that is all there is.
# Along a run of radius r at distance u (in bandwidths) the Gaussian varies as exp(r u t), for t in
# -1 .. 1. That rate r u is what limits the width of the run. For the exponential kernel it is r.
#
# Uses shared: tolerances, costs, paths
# Uses base: simd, positions, solve, chebyshev, shapes
# Uses index: proxy_tree
# Uses common: job, windows

# By degree, the rate at which NODES proxies err by 1e-14 on the kernel times t**(2 degree).
cdef double[MAX_TERMS] SAFE_RATE = [1.7, 1.25, 0.85, 0.5, 0.22]

# Added to u**2 in the rate; it stands for the Gaussian's own curvature, |He_14(0)|**(1/7).
cdef double CURVATURE = 6.0

# Proxies are exact up to rounding against the run's mass, which drowns the variance of a run
# whose weight sits at too few places. This is the least pivot of its Chebyshev Gram matrix.
cdef double LEAST_BALANCE = 0.01

# A compact kernel vanishes at its edge. A run covers at most this share of the way there, so that
# the kernel falls by no more than 64 times along it.
cdef double EDGE_SHARE = 0.75

cdef double SAFE_CHANGE = 0.5  # of the link of a likelihood fit, over half a run


cdef struct Grading:
    # How the runs on one side of a batch of queries may widen as their weight falls.
    Point closest, furthest  # the queries at the two ends of the batch
    double anchor  # the distance from `closest` to the sample that sets its scale
    double slack  # the fall in log-weight at which widening starts
    double laxity  # the logarithm of the factor by which all errors may be larger
    double growth  # of the widest bandwidth in the batch, over that of the scale
    double widest  # for a compact kernel, the widest run; its support ends at `furthest`


cdef inline void add_omitted(Job* job, Point x, double log_w) noexcept nogil:
    job.sources.omitted[job.sources.omitted_count] = OmittedWeight(x, log_w)
    job.sources.omitted_count += 1


cdef inline void add_sample(Job* job, Py_ssize_t i) noexcept nogil:
    cdef const Plan* plan = job.plan
    job.sources.items[job.sources.count] = Source(
        point(&plan.x, i), log(plan.w[i]) if plan.w else 0.0, plan.y[i], 1, 0, 1, 0, 0
    )
    job.sources.count += 1


cdef inline double total(const double* weights) noexcept nogil:
    cdef double mass = 0
    cdef int k
    for k in range(NODES):
        mass += weights[k]
    return mass


cdef inline double some_spread(const Plan* plan, Range run, double mean_rise) noexcept nogil:
    return max(fabs(mean_rise), fabs(plan.y[run.end - 1] - plan.y[run.begin]))


cdef void add_ties(Job* job, Range run) noexcept nogil:
    cdef const Plan* plan = job.plan
    cdef vec sums[4]
    cdef Frame frame
    cdef double weight, w = 0, wy = 0, ww = 0, unit = weight_unit(plan, run)
    cdef double base = plan.y[run.begin]
    cdef Py_ssize_t i
    if run.end - run.begin <= FEW_TIES:
        for i in range(run.begin, run.end):
            weight = plan.w[i] / unit if plan.w else 1.0
            w += weight
            wy += weight * (plan.y[i] - base)
            ww += weight * weight
    else:
        frame = frame_around(plan, run)
        frame.per_weight = 1 / unit
        take_moments(plan, &frame, run, False, 2, sums)
        w, wy = lane_total(sums[0]), lane_total(sums[2])
        ww = w
        if plan.w:
            frame.base = 0
            take_moments(plan, &frame, run, True, 2, sums)
            ww = lane_total(sums[2])
    job.sources.items[job.sources.count] = Source(
        point(&plan.x, run.begin), log(w) + (log(unit) if plan.w else 0.0), base,
        1, wy / w, ww / (w * w), some_spread(plan, run, wy / w), 0,
    )
    job.sources.count += 1


cdef bint balanced(const Proxies* proxies, double mass, int degree) noexcept nogil:
    cdef double series[NODES]
    cdef double moment[NODES]
    cdef Normal gram
    cdef int i, j
    transform(NODES_TO_SERIES[0], proxies.w, series)
    for i in range(NODES):
        moment[i] = series[i] * (0.5 if i else 1.0) * NODES / mass
    for i in range(degree + 1):
        for j in range(i + 1):
            gram.matrix[i][j] = splat(0.5 * (moment[i + j] + moment[i - j]))
    factor(&gram, degree)
    for i in range(degree + 1):
        if not 0 < lane(gram.inverse[i], 0) * LEAST_BALANCE <= 1:
            return False
    return True


cdef bint add_proxies(Job* job, Range run, int step) noexcept nogil:
    """Add proxies for the run, in the direction of `step`, unless it is out of balance."""
    cdef const Plan* plan = job.plan
    cdef Proxies proxies
    cdef double mass, log_w, per_mass, spread
    cdef int i, k
    condense(plan, run, &proxies)
    mass = total(proxies.w)
    if proxies.radius < DBL_MIN or not balanced(&proxies, mass, plan.degree):
        return False
    log_w = log(mass) + (log(proxies.unit) if plan.w else 0.0)
    per_mass = 1 / mass
    spread = some_spread(plan, run, total(proxies.wy) * per_mass)
    for i in range(NODES):
        k = i if step > 0 else NODES - 1 - i
        job.sources.items[job.sources.count + i] = Source(
            moved(proxies.first, proxies.radius * (1 + NODE[k])), log_w, proxies.base,
            proxies.w[k] * per_mass, proxies.wy[k] * per_mass,
            proxies.ww[k] * per_mass * per_mass, spread, proxies.radius,
        )
    job.sources.count += NODES
    count_use(job, PROXIES, size(run))
    return True


cdef inline double rate_per_width(const Job* job, const Grading* grading, Point x) noexcept nogil:
    cdef double u = job.scale.per_bandwidth * max(
        fabs(between(x, grading.furthest)), fabs(between(x, grading.closest))
    )
    if job.plan.kernel == EXPONENTIAL:
        return 0.5 * job.scale.per_bandwidth
    return 0.5 * sqrt(u * u + CURVATURE) * job.scale.per_bandwidth


cdef double widest_run(const Job* job, const Grading* grading, Point x, int step) noexcept nogil:
    """How wide a run may be that starts at x and leads away from the queries."""
    cdef int degree = job.plan.degree
    cdef double h = job.scale.bandwidth, per_widest = job.scale.per_bandwidth / grading.growth
    cdef double u = max(step * between(x, grading.closest), 0) * per_widest
    cdef double anchor = grading.anchor * per_widest
    cdef vec ratio = log_kernel_ratio(job.plan.kernel, splat(u - anchor), splat(u + anchor))
    cdef double fall = max(-lane(ratio, 0) - grading.slack, 0) + grading.laxity
    # The error grows as rate**(NODES - 2 degree), so it stays constant as the weight falls.
    cdef double rate = SAFE_RATE[degree] * exp(min(fall, 50) / (NODES + 2 - 2 * degree))
    cdef double width
    if squares_weights(job):
        rate *= 0.5  # the square of the kernel has twice the rate
    width = rate / rate_per_width(job, grading, x)
    if job.plan.kernel == EXPONENTIAL:
        return min(width, LONGEST_EXPONENTIAL_RUN * h)
    width = rate / rate_per_width(job, grading, moved(x, step * min(width, h)))
    if anchor > HALO or squares_weights(job):  # the window reaches further, or y does not count
        return width
    # No run may lie both within a query's cutoff and beyond its window.
    return min(width, max(
        2 * HALO * h - step * between(x, grading.furthest), (2 * HALO - GAUSSIAN_CUTOFF) * h
    ))


cdef void bound_proxy_error(Job* job, const Grading* grading, Range run) noexcept nogil:
    """Bound the error of the last proxies, if their run is too steep to be safe in itself."""
    cdef int degree = job.plan.degree
    cdef Point first = point(&job.plan.x, run.begin), last = point(&job.plan.x, run.end - 1)
    cdef double excess = between(last, first) / SAFE_RATE[degree] * max(
        rate_per_width(job, grading, first), rate_per_width(job, grading, last)
    )
    cdef double log_w = job.sources.items[job.sources.count - 1].log_w
    if excess > 1.05:
        log_w += log(1e-14) + (NODES - 2 * degree) * log(excess)
        add_omitted(job, first, log_w)
        add_omitted(job, last, log_w)


cdef void add_samples(Job* job, Range run) noexcept nogil:
    """Add every sample of the run, from left to right."""
    cdef Range ties = Range(run.begin, run.begin)
    while ties.end < run.end and (job.sources.count < job.sources.capacity or reserve(job, 1)):
        ties = Range(ties.end, end_of_ties(&job.plan.x, ties.end, run.end))
        if ties.end - ties.begin == 1:
            add_sample(job, ties.begin)
        else:
            add_ties(job, ties)
        if not job.sources.count & (LONG_PASS - 1) and halted(job):
            job.failed, job.sources.capacity = True, 0


cdef void reverse_sources(Job* job, Py_ssize_t first) noexcept nogil:
    cdef Py_ssize_t last = job.sources.count - 1
    cdef Source held
    while first < last:
        held = job.sources.items[first]
        job.sources.items[first] = job.sources.items[last]
        job.sources.items[last] = held
        first += 1
        last -= 1


cdef inline double widest_for_link(const NewtonHints* hints, Point x) noexcept nogil:
    """How wide a run of proxies may be. Where the variance of y dies away, they widen."""
    cdef double place = between(x, hints.origin)
    return max(
        2 * SAFE_CHANGE / hints.steepness, 0.3 * max(
            hints.before - place, place - hints.after
        )
    )


cdef void add_side(Job* job, const Grading* grading, Range rest, int step) noexcept nogil:
    """Add the samples on one side of the queries, walking away from them."""
    cdef const Axis* x = &job.plan.x
    cdef Py_ssize_t first
    cdef Range run
    cdef Point start
    cdef double width
    while size(rest) and reserve(job, NODES):
        width = 0
        if size(rest) >= SHORTEST_RUN:
            start = point(x, rest.begin if step > 0 else rest.end - 1)
            if not traits(job.plan.kernel).compact:
                width = widest_run(job, grading, start, step)
            elif traits(job.plan.kernel).closed:
                width = INFINITY
            else:
                width = min(EDGE_SHARE * fabs(between(grading.furthest, start)), grading.widest)
        if width and job.hints.steepness:
            width = min(width, widest_for_link(&job.hints, start))
        while True:
            run = leading_run(x, rest, step, width)
            width = min(width, span(x, run.begin, run.end))
            if size(run) < SHORTEST_RUN or not 0 < width < INFINITY:
                run = leading_ties(x, rest, step, SHORTEST_RUN // 2)
                first = job.sources.count
                add_samples(job, run)
                if step < 0:
                    reverse_sources(job, first)
                break
            if add_proxies(job, run, step):
                if not traits(job.plan.kernel).compact:
                    bound_proxy_error(job, grading, run)
                break
            width *= 0.5
        rest = Range(run.end, rest.end) if step > 0 else Range(rest.begin, run.begin)


cdef void bound_outside(Job* job, Range window) noexcept nogil:
    """Bound, on each side, the weight of all the samples that the window leaves out."""
    cdef const Plan* plan = job.plan
    cdef double log_w = (ilogb(<double>plan.x.size) + 2.0 + ilogb(plan.survey.w_max)) * log(2.0)
    if window.begin > 0:
        add_omitted(job, point(&plan.x, window.begin - 1), log_w)
    if window.end < plan.x.size and not plan.past:
        add_omitted(job, point(&plan.x, window.end), log_w)


cdef inline void start_list(Job* job, Py_ssize_t first) noexcept nogil:
    job.sources.count, job.sources.omitted_count, job.sources.unlisted = 0, 0, first
    job.hints.too_steep = False


cdef void list_samples(Job* job, Range window) noexcept nogil:
    start_list(job, window.begin)
    if reserve(job, 1):
        add_samples(job, window)
        if not traits(job.plan.kernel).compact:
            bound_outside(job, window)


cdef void add_left_side(Job* job, const Grading* grading, Range run) noexcept nogil:
    cdef Py_ssize_t first = job.sources.count
    add_side(job, grading, run, -1)
    reverse_sources(job, first)


cdef void list_condensed(
    Job* job, Range window, const Grading* left, const Grading* right
) noexcept nogil:
    """The list of a window with no edge."""
    cdef Range first = within(excluded_run(job, left.closest), window)
    cdef Range last = (
        within(excluded_run(job, right.closest), window) if breaks_at_query(job) else first
    )
    start_list(job, window.begin)
    add_left_side(job, left, Range(window.begin, first.begin))
    add_samples(job, Range(first.begin, last.begin))
    if not job.plan.past:
        add_samples(job, Range(max(last.begin, first.end), last.end))
        add_side(job, right, Range(max(last.end, first.end), window.end), 1)
    if reserve(job, 1):
        bound_outside(job, window)
