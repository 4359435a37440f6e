# Direct sums: the weighted least-squares fit over the list of sources, one query to a lane.
#
# Weights can differ by thousands of orders of magnitude, and the fit may still need the light
# ones: a line far from the data passes through the two nearest samples. So
#   - weights are formed from their logarithms, relative to the lightest that the degree needs;
#   - the basis is Newton's, on the samples that pivoted elimination would pick (for degree 1:
#     centred on the heaviest). A basis function is exactly 0 at the pivots before it, so their
#     weight cannot drown the rest. This is the method of Peters and Wilkinson.
#
# Uses shared: tolerances
# Uses base: simd, positions, solve, shapes
# Uses common: job

# The share of the fit that the list may miss: a tenth of the promise.
cdef double TRUNCATION_TOLERANCE = 1e-11


cdef struct LaneFit:
    vec base, rise  # the value is their sum, and a derivative is the rise
    vec variance  # the sum of the squared equivalent weights of the value
    vec unit  # of the estimate, in those of y
    mask occupied, determined
    mask delicate  # its likelihood is too flat to trust a list that other queries have shaped
    bint abrupt  # it may jump between these queries
    vec truncation_bound  # a bound on the share of the fit that the list of sources misses


cdef struct Basis:
    PointLanes pivots[MAX_TERMS]
    vec scale


cdef struct Centre:
    # The source nearest to each query.
    PointLanes nearest
    vec nearest_y  # the base of the sums, since it is in the window if any y is
    vec twice_gap  # 2 (nearest - a)
    vec per_bandwidth
    Kernel kernel


cdef inline Centre find_centre(const Job* job, const QueryVector* queries) noexcept nogil:
    cdef Centre centre
    cdef PointLanes x, a = queries.a
    cdef vec gap, best = splat(INFINITY)
    cdef mask nearer, open
    cdef Point leftmost = Point(lane(a.hi, 0), lane(a.lo, 0))
    cdef Py_ssize_t i = 0
    centre.nearest, centre.per_bandwidth = a, queries.per_bandwidth
    centre.nearest_y, centre.kernel = splat(0), job.plan.kernel
    while (
        i + 1 < job.sources.count
        and between(job.sources.items[i + 1].x, leftmost) < -max(job.windows.gap, 0)
    ):
        i += 1
    while i < job.sources.count:
        x = spread_point(job.sources.items[i].x)
        gap = lanes_between(x, a)
        # Far away all distances round alike, but on the left the later source is the nearer.
        open = at_most(gap, splat(0))
        if not job.plan.past:
            open |= less(gap, best)
        nearer = open & ~excluded(job, gap)
        best = choose(nearer, vabs(gap), best)
        centre.nearest = choose_points(nearer, x, centre.nearest)
        centre.nearest_y = choose(nearer, splat(job.sources.items[i].base), centre.nearest_y)
        if not lanes_set(open):
            break
        i += 1
    centre.twice_gap = 2.0 * lanes_between(centre.nearest, a)
    return centre


cdef inline vec log_relative(const Centre* centre, Point x) noexcept nogil:
    """log K(x - a) - log K(nearest - a), for a kernel with no edge."""
    cdef vec beyond = lanes_between(spread_point(x), centre.nearest)
    cdef vec scale = centre.per_bandwidth
    return log_kernel_ratio(centre.kernel, beyond * scale, (beyond + centre.twice_gap) * scale)


cdef inline vec log_nearest(const Centre* centre) noexcept nogil:
    """What the log-weights leave out: log K(nearest - a), or 0 for a compact kernel."""
    if traits(centre.kernel).compact:
        return splat(0)
    return log_kernel(centre.kernel, 0.5 * centre.twice_gap * centre.per_bandwidth)


cdef inline vec take_logarithms(
    const Job* job, const QueryVector* queries, const Centre* centre, int degree
) noexcept nogil:
    """Store each source's log-weight, and return the lightest of the degree + 1 heaviest."""
    cdef Kernel kernel = job.plan.kernel
    cdef vec heaviest[MAX_TERMS]
    cdef vec gap, log_w, lighter
    cdef Py_ssize_t i, start
    cdef int j
    for j in range(degree + 1):
        heaviest[j] = splat(-INFINITY)
    start = 0
    while start < job.sources.count:
        if start and halted(job):
            break
        for i in range(start, min(start + LONG_PASS, job.sources.count)):
            log_w = splat(job.sources.items[i].log_w)
            gap = lanes_between(spread_point(job.sources.items[i].x), queries.a)
            if not traits(kernel).compact:
                log_w += log_relative(centre, job.sources.items[i].x)
            else:
                log_w = choose(
                    supported(kernel, vabs(gap), queries.bandwidth), log_w, splat(-INFINITY)
                )
            if excludes_some(job):
                log_w = choose(excluded(job, gap), splat(-INFINITY), log_w)
            job.sources.weights[i] = log_w
            for j in range(degree + 1):
                lighter = vmin(heaviest[j], log_w)
                heaviest[j] = vmax(heaviest[j], log_w)
                log_w = lighter
        start += LONG_PASS
    log_w = splat(0)
    for j in range(degree + 1):
        log_w = choose(less(splat(-INFINITY), heaviest[j]), heaviest[j], log_w)
    return log_w


cdef inline void relative_weights(const vec* log_weights, vec* weights, int count) noexcept nogil:
    cdef int j
    for j in range(count):
        weights[j] = vmin(log_weights[j], splat(PINNED))
    exponentiate(weights, count)
    for j in range(count):
        weights[j] = keep(less(splat(ABSENT), log_weights[j]), weights[j])


cdef inline void take_weights(const Job* job, const QueryVector* queries, vec scale) noexcept nogil:
    """Turn the log-weights into weights."""
    cdef Kernel kernel = job.plan.kernel
    cdef vec distance
    cdef vec log_weights[CHAINS]
    cdef Py_ssize_t i
    cdef int j
    clear(job.sources.weights + job.sources.count, CHAINS)  # the list has room for this overrun
    i = 0
    while i < job.sources.count:
        for j in range(CHAINS):
            log_weights[j] = job.sources.weights[i + j] - scale
        relative_weights(log_weights, job.sources.weights + i, CHAINS)
        i += CHAINS
    if traits(kernel).polynomial:
        for i in range(job.sources.count):
            distance = vabs(lanes_between(spread_point(job.sources.items[i].x), queries.a))
            job.sources.weights[i] *= compact_kernel(
                kernel, distance, queries.bandwidth, queries.per_bandwidth
            )


cdef inline void start_basis(
    const Job* job, const QueryVector* queries, vec scale, Basis* basis
) noexcept nogil:
    """Take the heaviest source for the first pivot."""
    cdef vec heaviest = splat(0), reach
    cdef const Source* source
    cdef PointLanes pivot = queries.a
    cdef double extent = 0
    cdef mask heavier
    cdef Py_ssize_t i
    for i in range(job.sources.count):
        source = job.sources.items + i
        heavier = less(heaviest, job.sources.weights[i])
        heaviest = vmax(heaviest, job.sources.weights[i])
        pivot = choose_points(heavier, spread_point(source.x), pivot)
    basis.pivots[0] = pivot
    # Any unit that is not below the span of the sources with weight, nor absurdly above it.
    if job.sources.count:
        extent = between(job.sources.items[job.sources.count - 1].x, job.sources.items[0].x)
    reach = splat(2)
    if not traits(job.plan.kernel).compact:
        reach = vabs(scale) if job.plan.kernel == EXPONENTIAL else vsqrt(2.0 * vabs(scale))
        reach += 2.0 * cutoff_of(job.plan.kernel)
    basis.scale = reciprocal(vmin(reach * queries.bandwidth, splat(max(extent, DBL_MIN))))
    if not extent > 0:
        basis.scale = queries.per_bandwidth


cdef inline void expand(const Basis* basis, PointLanes x, vec* terms, int degree) noexcept nogil:
    cdef int j
    terms[0] = splat(1)
    for j in range(degree):
        # The limit keeps a product finite at a source that has no weight in this lane.
        terms[j + 1] = terms[j] * vmax(
            vmin(lanes_between(x, basis.pivots[j]) * basis.scale, splat(1e30)), splat(-1e30)
        )


cdef inline void pick_pivot(const Job* job, Basis* basis, int index) noexcept nogil:
    cdef vec terms[MAX_TERMS]
    cdef vec score, best = splat(0)
    cdef PointLanes x, pivot = basis.pivots[0]
    cdef Py_ssize_t i
    for i in range(job.sources.count):
        x = spread_point(job.sources.items[i].x)
        expand(basis, x, terms, index)
        score = job.sources.weights[i] * terms[index] * terms[index]
        pivot = choose_points(less(best, score), x, pivot)
        best = vmax(best, score)
    basis.pivots[index] = pivot


cdef inline void form_normal(
    const Job* job, const Basis* basis, Normal* system, int degree
) noexcept nogil:
    cdef vec terms[MAX_TERMS]
    cdef Normal block
    cdef vec weight
    cdef Py_ssize_t i, start
    cdef int j, k
    for j in range(degree + 1):
        clear(system.matrix[j], j + 1)
    start = 0
    while start < job.sources.count:
        for j in range(degree + 1):
            clear(block.matrix[j], j + 1)
        for i in range(start, min(start + SUM_BLOCK, job.sources.count)):
            expand(basis, spread_point(job.sources.items[i].x), terms, degree)
            weight = job.sources.weights[i] * job.sources.items[i].w
            for j in range(degree + 1):
                for k in range(j + 1):
                    block.matrix[j][k] += weight * terms[j] * terms[k]
        for j in range(degree + 1):
            for k in range(j + 1):
                system.matrix[j][k] += block.matrix[j][k]
        start += SUM_BLOCK


cdef inline void differentiate(
    const Basis* basis, PointLanes a, int derivative, vec* terms, int degree
) noexcept nogil:
    """A derivative of each basis function at the query, per unit of the basis's scale."""
    cdef vec lower[MAX_TERMS]
    cdef int order, j
    clear(terms, degree + 1)
    for order in range(derivative + 1):
        for j in range(degree + 1):
            lower[j] = terms[j] * <double>order
        terms[0] = splat(order == 0)
        for j in range(degree):
            terms[j + 1] = terms[j] * (lanes_between(a, basis.pivots[j]) * basis.scale) + lower[j]


cdef inline void apply_weights(
    const Job* job, const QueryVector* queries, const Basis* basis, const vec* of_value,
    const vec* of_estimate, LaneFit* fit, int degree,
) noexcept nogil:
    """Sum the equivalent weights against y, given their coefficients in the basis.

    They take the place of the weights, in the unit of the fit.
    """
    cdef vec terms[MAX_TERMS]
    cdef vec cutoff = cutoff_of(job.plan.kernel) * queries.bandwidth
    cdef vec slight = splat(CUTOFF_SHARE / job.sources.count)
    cdef vec share, block, total = splat(0), variance = splat(0)
    cdef const Source* source
    cdef PointLanes x
    cdef mask inside
    cdef Py_ssize_t i, start
    start = 0
    while start < job.sources.count:
        block = splat(0)
        for i in range(start, min(start + SUM_BLOCK, job.sources.count)):
            source = job.sources.items + i
            x = spread_point(source.x)
            expand(basis, x, terms, degree)
            share = job.sources.weights[i] * dot(of_value, terms, degree)
            variance += share * share * source.ww
            if job.target.derivative:
                share = job.sources.weights[i] * dot(of_estimate, terms, degree)
            inside = less(vabs(lanes_between(x, queries.a)), cutoff) | less(slight, vabs(share))
            job.sources.weights[i] = share = keep(inside, share)
            block += share * ((source.base - fit.base) * source.w + source.wy)
        total += block
        start += SUM_BLOCK
    fit.rise, fit.variance = total, variance


cdef vec sum_of_squares(const Job* job) noexcept nogil:
    """Of the equivalent weights, each times its sample's variance if that is asked for."""
    cdef vec total = splat(0)
    cdef const Source* source
    cdef double factor
    cdef Py_ssize_t i
    for i in range(job.sources.count):
        source = job.sources.items + i
        factor = source.ww
        if job.target.quantity == NOISE:
            factor = source.base * source.w + source.wy
            factor *= exp(min(-source.log_w, 700)) if source.log_w else 1.0
        total += job.sources.weights[i] * job.sources.weights[i] * factor
    return total


cdef inline vec truncation_bound(
    const Job* job, const Centre* centre, vec scale, const Basis* basis, const Normal* system,
    int degree,
) noexcept nogil:
    """A bound on the share of the fit that the omitted weight would take."""
    cdef vec terms[MAX_TERMS]
    cdef vec log_w, weight, total = splat(0)
    cdef const OmittedWeight* bound
    cdef Py_ssize_t i
    for i in range(job.sources.omitted_count):
        bound = job.sources.omitted + i
        log_w = bound.log_w + log_relative(centre, bound.x) - scale
        relative_weights(&log_w, &weight, 1)
        expand(basis, spread_point(bound.x), terms, degree)
        total += keep(positive(weight), weight * (1.0 + leverage(system, terms, degree)))
    return total


cdef void unscale_leverage(
    const Job* job, const QueryVector* queries, vec scale, LaneFit* fit
) noexcept nogil:
    """Take the leverage in `rise` from the scale of the direct sums to that of the largest w.

    The samples at a query have a share of at most 1. If they are pinned, it is just that, and the
    sums overstate it by as much as they understate their weight.
    """
    cdef Centre centre = find_centre(job, queries)
    cdef vec gap, own = splat(-INFINITY)  # the log-weight of those samples
    cdef const Source* source
    cdef Py_ssize_t j
    cdef double leverages[LANES]
    cdef int i
    for j in range(job.sources.count if job.windows.gap < 0 else 0):
        source = job.sources.items + j
        if not source.radius:
            gap = vabs(lanes_between(spread_point(source.x), queries.a))
            own = choose(positive(gap), own, splat(source.log_w))
    scale += log_nearest(&centre)
    for i in range(LANES):
        leverages[i] = min(-lane(own, i), log(lane(fit.rise, i)) - lane(scale, i))
        leverages[i] = exp(min(leverages[i] + log(job.plan.survey.w_max), 700))
    fit.rise = load(leverages)


cdef inline void fit_of_degree(
    const Job* job, const QueryVector* queries, LaneFit* fit, int degree
) noexcept nogil:
    cdef vec of_value[MAX_TERMS]
    cdef vec of_estimate[MAX_TERMS]
    cdef Centre centre = find_centre(job, queries)
    cdef vec scale = take_logarithms(job, queries, &centre, degree)
    cdef Basis basis
    cdef Normal system
    cdef int j
    if halted(job):
        return
    take_weights(job, queries, scale)
    fit.base = centre.nearest_y
    start_basis(job, queries, scale, &basis)
    for j in range(1, degree):
        pick_pivot(job, &basis, j)
    if halted(job):
        return
    form_normal(job, &basis, &system, degree)
    factor(&system, degree)
    differentiate(&basis, queries.a, 0, of_value, degree)
    differentiate(&basis, queries.a, job.target.derivative, of_estimate, degree)
    fit.occupied = positive(system.inverse[0])
    fit.determined = solve(&system, of_value, degree) & solve(&system, of_estimate, degree)
    if halted(job):
        return
    apply_weights(job, queries, &basis, of_value, of_estimate, fit, degree)
    fit.unit = splat(1)
    for j in range(job.target.derivative):
        fit.rise *= basis.scale
        fit.unit *= basis.scale
    if squares_weights(job):
        fit.rise = sum_of_squares(job) * fit.unit * fit.unit
    elif job.target.quantity == LEVERAGE:
        differentiate(&basis, queries.a, 0, of_value, degree)
        fit.rise = leverage(&system, of_value, degree)
        unscale_leverage(job, queries, scale, fit)
    fit.determined &= fit.occupied & finite(estimate_from(job, fit.base, fit.rise))
    fit.truncation_bound = truncation_bound(job, &centre, scale, &basis, &system, degree)


cdef void fit_directly(Job* job, const QueryVector* queries, LaneFit* fit) noexcept nogil:
    # Local copies tell the compiler that storing a weight changes nothing else.
    cdef Job local = job[0]
    cdef QueryVector held = queries[0]
    if job.plan.degree == 0:
        fit_of_degree(&local, &held, fit, 0)
    elif job.plan.degree == 1:
        fit_of_degree(&local, &held, fit, 1)
    elif job.plan.degree == 2:
        fit_of_degree(&local, &held, fit, 2)
    elif job.plan.degree == 3:
        fit_of_degree(&local, &held, fit, 3)
    else:
        fit_of_degree(&local, &held, fit, 4)
    if halted(job):
        job.failed = True
        memset(fit, 0, sizeof(LaneFit))
