# From the direct fits over the current list of sources to the estimates at queries.
#
# Uses shared: tolerances, costs, paths
# Uses base: simd, positions
# Uses common: job, query_lanes, windows, interpolation
# Uses direct: least_squares, density_sums, likelihood, mergeable_sums

# To refuse a fit that extrapolates clearly, far less will do.
cdef double ROUGH_TRUNCATION = 1e-6
cdef double CLEARLY = 1.1

# A sample with this equivalent weight is part of a remote query's window.
cdef double SUBSTANTIAL = 1e-8

# The span of a piece times the span of its sources, in squared bandwidths. It bounds how far
# the ratio of two weights moves between nodes, so that no feature can hide between them.
cdef double PIECE_SWING = 48.0

cdef double LINK_SPREAD = 10.0  # takes the place of the spread of y, for a link

cdef double UNSETTLED = DBL_MAX  # in place of a link, for a query that is to be fitted alone
cdef double SMOOTH_TAIL = 1e-4  # a logarithmic singularity leaves at least 1e-2


cdef inline void sum_directly(Job* job, const QueryVector* queries, LaneFit* fit) noexcept nogil:
    fit.abrupt, fit.delicate = False, first_lanes(0)
    if job.target.quantity >= DENSITY:
        weigh_directly(job, queries, fit)
    elif job.target.uses_newton:
        fit_likelihood(job, queries, fit)
    else:
        fit_directly(job, queries, fit)


cdef inline mask complete(const Job* job, const LaneFit* fit) noexcept nogil:
    return at_most(fit.truncation_bound, splat(TRUNCATION_TOLERANCE)) | (
        at_most(fit.truncation_bound, splat(ROUGH_TRUNCATION))
        & less(splat(CLEARLY * job.target.max_variance), fit.variance)
    )


cdef inline bint defined(Job* job, const LaneFit* fit, int i, Py_ssize_t count) noexcept nogil:
    """Whether lane i has an estimate. If not, it counts that many undefined ones."""
    cdef bint occupied = lanes_set(fit.occupied) >> i & 1
    cdef bint determined = lanes_set(fit.determined) >> i & 1
    cdef bint steady = lanes_set(stable(job, fit.variance)) >> i & 1
    return not count_undefined(job.out.tally, occupied, determined, steady, count)


cdef bint is_refitted(Job* job, Py_ssize_t query) noexcept nogil:
    """Whether a delicate fit is to be done again alone. In a long window of like weights it is
    only steep, and other queries do not sway it."""
    cdef Kernel kernel = job.plan.kernel
    cdef double reach = 1.0 if traits(kernel).compact else cutoff_of(GAUSSIAN)
    cdef Edges edges = edges_of(job, query, reach * width_at(job, query))
    return not job.hints.alone and (
        edges.right - edges.left <= REFITTED_WINDOW or has_uneven_weights(job.plan)
    )


cdef Py_ssize_t answer_lanes(Job* job, const QueryLanes* lanes, bint insist) noexcept nogil:
    """Answer the queries up to the first that may need more sources, and return where that is."""
    cdef double estimates[LANES]
    cdef Range run
    cdef LaneFit fit
    cdef int i
    sum_directly(job, &lanes.queries, &fit)
    store(estimates, estimate_from(job, fit.base, fit.rise))
    if job.out.sums:
        store_line_sums(job, lanes)
    for i in range(lanes.count):
        run = lane_run(lanes, i)
        if lanes_set(fit.delicate) >> i & 1 and is_refitted(job, run.begin):
            fill(job.out.values, run, UNSETTLED)
            continue
        if not (insist and not job.hints.too_steep or lanes_set(complete(job, &fit)) >> i & 1):
            return run.begin
        fill(job.out.values, run, estimates[i] if defined(job, &fit, i, size(run)) else NAN)
    return lanes.edges[lanes.count]


cdef double known_spread(
    const Job* job, const Interpolant* piece, const LaneFit* fit
) noexcept nogil:
    """At most the spread of y in the window of any query of the piece, from the last fit."""
    cdef double near = GAUSSIAN_CUTOFF * job.plan.bandwidth - piece.radius
    cdef double distance, rise, nearest = INFINITY, of_near = 0
    cdef vec of_heavy = splat(0)
    cdef const Source* source
    cdef Py_ssize_t i
    for i in range(job.sources.count):
        source = job.sources.items + i
        distance = fabs(between(source.x, piece.centre))
        nearest = min(nearest, distance)
        rise = max(fabs(source.base - lane(fit.base, 0)), source.spread)
        of_near = max(of_near, rise if distance < near else 0.0)
        of_heavy = vmax(
            of_heavy, keep(less(splat(SUBSTANTIAL), vabs(job.sources.weights[i])), splat(rise))
        )
    # At a sample, even heavy samples beyond the cutoff may count for nothing.
    if nearest > piece.radius + job.plan.bandwidth:
        return max(of_near, lowest_lane(of_heavy))
    return of_near


cdef void variance_range(double* variances, double* lowest, double* highest) noexcept nogil:
    """Bound the variance over a piece by its values at the nodes, which this overwrites."""
    cdef double series[NODES]
    cdef double tail = series_tail(variances, series), low = INFINITY, high = 0
    cdef int i
    for i in range(NODES):
        low, high = min(low, variances[i]), max(high, variances[i])
        variances[i] = log(variances[i])
    # The nodes stop 0.5% short of the ends, and may step over an extreme. Beside a tight cluster
    # the variance dips by any factor between two nodes, but then its logarithm is not smooth.
    highest[0] = high + 10 * tail + 0.1 * (high - low)
    lowest[0] = low * pow(low / high, 0.05) if series_tail(variances, series) < SMOOTH_TAIL else 0.0


cdef inline bint narrow_enough(const Job* job, const Interpolant* piece) noexcept nogil:
    cdef double extent = between(job.sources.items[job.sources.count - 1].x, job.sources.items[0].x)
    cdef double swing = (
        (2 * piece.radius * job.scale.per_bandwidth) * (extent * job.scale.per_bandwidth)
    )
    # So few sources are interpolated, whatever their weights.
    return swing <= PIECE_SWING or job.sources.count <= job.plan.degree + 1


cdef bint answer_by_piece(Job* job, Range run, Interpolant* piece) noexcept nogil:
    """Answer the queries from fits at Chebyshev nodes, if those show that this is safe."""
    cdef double values[NODES]
    cdef double variances[NODES]
    cdef double lowest, highest, spread = INFINITY
    cdef QueryVector nodes
    cdef bint rough = False
    cdef vec base
    cdef LaneFit fit
    cdef int i
    fix_bandwidth(job, &nodes)
    nodes.a.hi = splat(piece.centre.hi)
    i = 0
    while i < NODES:
        nodes.a.lo = piece.centre.lo + piece.radius * load(NODE + i)
        sum_directly(job, &nodes, &fit)
        if fit.abrupt or lanes_set(fit.determined & complete(job, &fit)) != ALL_LANES:
            return False
        rough |= highest_lane(fit.truncation_bound) > TRUNCATION_TOLERANCE
        base = fit.base if job.target.adds_base else splat(0)
        if i == 0:
            piece.base = lane(base, 0)
        store(values + i, (base - piece.base) + fit.rise)
        store(variances + i, fit.variance)
        if job.target.uses_newton:
            spread = LINK_SPREAD * lowest_lane(fit.unit)
        elif job.target.quantity == ESTIMATE and (i == 0 or i + LANES == NODES):
            spread = min(spread, known_spread(job, piece, &fit) * lowest_lane(fit.unit))
        i += LANES
    variance_range(variances, &lowest, &highest)
    if lowest > job.target.max_variance:
        fill(job.out.values, run, NAN)
        job.out.tally.unstable += size(run)
        return True
    if job.target.adds_base:
        # The promise widens with sum(|l|), which is at least the root of the variance.
        spread *= sqrt(max(lowest, 1))
    if rough or not highest <= job.target.max_variance or not fit_piece(job, piece, values, spread):
        return False
    evaluate_piece(job, piece, job.at, run, job.out.values)
    return True


cdef Py_ssize_t answer_batch(Job* job, Range run, bint smooth, bint insist) noexcept nogil:
    """Answer queries up to the first that may need more sources, and return where that is."""
    cdef QueryLanes lanes
    cdef Interpolant piece
    cdef Py_ssize_t stop, end = load_lanes(job, run, &lanes)
    if smooth and end < run.end and size(run) >= DIRECT_PIECE_QUERIES:
        span_piece(&piece, job.at, run)
        if narrow_enough(job, &piece) and answer_by_piece(job, run, &piece):
            count_use(job, DIRECT_INTERPOLATION, size(run))
            return run.end
        if job.hints.too_steep:
            return run.begin
        end = halfway(job.at, run, piece.centre)
        stop = answer_batch(job, Range(run.begin, end), smooth, insist)
        return stop if stop < end else answer_batch(job, Range(end, run.end), smooth, insist)
    while True:
        stop = answer_lanes(job, &lanes, insist)
        if stop < end or end == run.end:
            return stop
        end = load_lanes(job, Range(end, run.end), &lanes)
