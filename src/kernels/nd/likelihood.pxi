# Local likelihood in several dimensions: Newton's method in the eliminated basis of planes.pxi,
# with the steps of ../kernels/likelihood.pxi.
#
# If a plane separates the window, the steps never settle, and carry every sample's mean to its y.
# A query that lies as deep on one side as the samples do then has that side's limit.
#
# Uses shared: tolerances
# Uses base: simd, glm
# Uses nd: window_search, least_squares

cdef struct Climb:
    Family family
    const double* y
    double start  # the link of the weighted mean
    vec* weights
    double gradient[MAX_BASIS]
    double margin[2]  # the least size of the link, among the samples at the lower and upper limit


cdef void take_score(Near* near, Plane* plane, Climb* climb, const double* beta) noexcept nogil:
    """Set the gradient, and weigh the basis for the information matrix."""
    cdef Py_ssize_t v, length = plane.length
    cdef vec* residuals = near.weights
    cdef vec link, y, odds, gain, loss, variance, sizes = splat(0)
    cdef vec lower = splat(INFINITY), upper = lower
    cdef mask live
    cdef int k
    for v in range(length):
        link, y = splat(climb.start), listed(near, climb.y, v)
        for k in range(plane.rank):
            link += beta[k] * plane.basis[k * length + v]
        take_odds(climb.family, &link, &odds, 1)
        variance = responses(climb.family, link, odds, y, 1.0 - y, splat(1), &gain, &loss)
        residuals[v] = climb.weights[v] * (gain - loss)
        sizes += climb.weights[v] * (gain + loss)
        live = positive(climb.weights[v]) & less(splat(SATURATED / 2), vabs(link))
        lower = choose(
            live & less(link, splat(0)) & at_most(y, splat(0)), vmin(lower, -link), lower
        )
        upper = choose(live & positive(link) & at_most(splat(1), y), vmin(upper, link), upper)
        for k in range(plane.rank):
            plane.weighted[k * length + v] = (
                climb.weights[v] * variance * plane.basis[k * length + v]
            )
    for k in range(plane.rank):
        climb.gradient[k] = lane_total(inner_product(residuals, plane.basis + k * length, length))
    if fabs(climb.gradient[0]) < SCORE_ROUNDING * lane_total(sizes):
        climb.gradient[0] = 0
    climb.margin[0], climb.margin[1] = lowest_lane(lower), lowest_lane(upper)


cdef inline double along(const Plane* plane, const double* a, const double* b) noexcept nogil:
    cdef double total = 0
    cdef int k
    for k in range(plane.rank):
        total += a[k] * b[k]
    return total


cdef double limit_at(const Climb* climb, double link) noexcept nogil:
    if link <= -max(SATURATED, 0.99 * climb.margin[0]):
        return -LIMIT
    if climb.family == BINOMIAL and link >= max(SATURATED, 0.99 * climb.margin[1]):
        return LIMIT
    return NAN


cdef double climb_plane(Near* near, Plane* plane, const double* y, double* beta) noexcept nogil:
    """The link at the query, +-LIMIT, or NaN. If it is neither, beta has the coefficients."""
    cdef double step[MAX_BASIS]
    cdef double trial[MAX_BASIS]
    cdef double link, moved, largest, height, rate, promise = 0, length = 0
    cdef vec successes = splat(0), failures = splat(0)
    cdef Climb climb
    cdef Py_ssize_t v
    cdef int k, _, still = 0
    climb.family, climb.y, climb.weights = near.cloud.family, y, near.levels
    weigh_listed(
        near, near.top, max(near.top - plane.faintest, 0) + 0.5 * WINDOW * WINDOW, climb.weights
    )
    for v in range(plane.length):
        successes += climb.weights[v] * listed(near, y, v)
        failures += climb.weights[v] * (1.0 - listed(near, y, v) * (climb.family == BINOMIAL))
    link = climb.start = log(lane_total(successes)) - log(lane_total(failures))
    memset(beta, 0, plane.rank * sizeof(double))
    memset(step, 0, sizeof(step))
    if not isfinite(link):
        return -LIMIT if link < 0 else LIMIT
    for _ in range(NEWTON_STEPS):
        if given_up(plane):
            return NAN
        for k in range(plane.rank):
            trial[k] = beta[k] + length * step[k]
        take_score(near, plane, &climb, trial)
        rate = along(plane, climb.gradient, step)
        if not rate >= -OVERSHOOT * promise:
            length *= lane(shortening(splat(promise), splat(rate)), 0)
            continue
        memcpy(beta, trial, plane.rank * sizeof(double))
        link = climb.start + along(plane, beta, plane.targets[0])
        if not factor_plane(plane, True) > 1e-14:
            break
        solve_plane(plane, climb.gradient, step)
        moved, largest, height = along(plane, step, plane.targets[0]), 0, 0
        for k in range(plane.rank):
            largest, height = max(largest, fabs(step[k])), max(height, fabs(beta[k]))
        if moved * link > 0 and fabs(link - climb.start) > SATURATED and (
            isfinite(limit_at(&climb, link))
        ):
            break
        # On the edge of a separation, the query settles although the plane does not.
        still = still + 1 if fabs(moved) < 1e-11 else 0
        if fabs(moved) <= LAST_STEP and largest <= 10 * LAST_STEP * (1 + height) or still > 4:
            for k in range(plane.rank):
                beta[k] = beta[k] + step[k] if still <= 4 else NAN
            return link + moved
        length = lane(next_length(
            splat(length), splat(promise), splat(rate), splat(largest), splat(height)
        ), 0)
        promise = along(plane, climb.gradient, step)
    return limit_at(&climb, link)
