# Local likelihood in several dimensions: Newton's method in the eliminated basis of
# least_squares.pxi, with the steps of ../base/glm.pxi.
#
# If a plane separates the window, the steps never settle, and carry every sample's mean to its y.
# A query that lies as deep on one side as the samples do then has that side's limit.
#
# Uses shared: tolerances
# Uses base: simd, glm
# Uses nd: window_search, least_squares

cdef struct NewtonState:
    Family family
    const double* y
    double start  # the link of the weighted mean
    vec* weights
    double gradient[MAX_BASIS]
    double margin[2]  # the least size of the link, among the samples at the lower and upper limit


cdef void take_score(
    WindowND* window, LocalSystem* plane, NewtonState* state, const double* beta
) noexcept nogil:
    """Set the gradient, and weigh the basis for the information matrix."""
    cdef Py_ssize_t v, length = plane.length
    cdef vec* residuals = window.weights
    cdef vec link, y, odds, gain, loss, variance, sizes = splat(0)
    cdef vec lower = splat(INFINITY), upper = lower
    cdef mask live
    cdef int k
    for v in range(length):
        link, y = splat(state.start), listed(window, state.y, v)
        for k in range(plane.rank):
            link += beta[k] * plane.basis[k * length + v]
        take_odds(state.family, &link, &odds, 1)
        variance = responses(state.family, link, odds, y, 1.0 - y, splat(1), &gain, &loss)
        residuals[v] = state.weights[v] * (gain - loss)
        sizes += state.weights[v] * (gain + loss)
        live = positive(state.weights[v]) & less(splat(SATURATED / 2), vabs(link))
        lower = choose(
            live & less(link, splat(0)) & at_most(y, splat(0)), vmin(lower, -link), lower
        )
        upper = choose(live & positive(link) & at_most(splat(1), y), vmin(upper, link), upper)
        for k in range(plane.rank):
            plane.weighted[k * length + v] = (
                state.weights[v] * variance * plane.basis[k * length + v]
            )
    for k in range(plane.rank):
        state.gradient[k] = lane_total(inner_product(residuals, plane.basis + k * length, length))
    if fabs(state.gradient[0]) < SCORE_ROUNDING * lane_total(sizes):
        state.gradient[0] = 0
    state.margin[0], state.margin[1] = lowest_lane(lower), lowest_lane(upper)


cdef inline double along(const LocalSystem* plane, const double* a, const double* b) noexcept nogil:
    cdef double total = 0
    cdef int k
    for k in range(plane.rank):
        total += a[k] * b[k]
    return total


cdef double limit_at(const NewtonState* state, double link) noexcept nogil:
    if link <= -max(SATURATED, 0.99 * state.margin[0]):
        return -LIMIT
    if state.family == BINOMIAL and link >= max(SATURATED, 0.99 * state.margin[1]):
        return LIMIT
    return NAN


cdef double maximize_likelihood(
    WindowND* window, LocalSystem* plane, const double* y, double* beta
) noexcept nogil:
    """The link at the query, +-LIMIT, or NaN. If it is neither, beta has the coefficients."""
    cdef double step[MAX_BASIS]
    cdef double trial[MAX_BASIS]
    cdef double link, moved, largest, height, rate, promise = 0, length = 0
    cdef vec successes = splat(0), failures = splat(0)
    cdef NewtonState state
    cdef Py_ssize_t v
    cdef int k, _, still = 0
    state.family, state.y, state.weights = window.samples.family, y, window.log_weights
    weigh_listed(
        window, window.top,
        max(window.top - plane.faintest, 0) + 0.5 * SEPARATION_REACH * SEPARATION_REACH,
        state.weights
    )
    for v in range(plane.length):
        successes += state.weights[v] * listed(window, y, v)
        failures += state.weights[v] * (1.0 - listed(window, y, v) * (state.family == BINOMIAL))
    link = state.start = log(lane_total(successes)) - log(lane_total(failures))
    memset(beta, 0, plane.rank * sizeof(double))
    memset(step, 0, sizeof(step))
    if not isfinite(link):
        return -LIMIT if link < 0 else LIMIT
    for _ in range(NEWTON_STEPS):
        if given_up(plane):
            return NAN
        for k in range(plane.rank):
            trial[k] = beta[k] + length * step[k]
        take_score(window, plane, &state, trial)
        rate = along(plane, state.gradient, step)
        if not rate >= -OVERSHOOT * promise:
            length *= lane(shortening(splat(promise), splat(rate)), 0)
            continue
        memcpy(beta, trial, plane.rank * sizeof(double))
        link = state.start + along(plane, beta, plane.targets[0])
        if not factor_plane(plane, True) > 1e-14:
            break
        solve_plane(plane, state.gradient, step)
        moved, largest, height = along(plane, step, plane.targets[0]), 0, 0
        for k in range(plane.rank):
            largest, height = max(largest, fabs(step[k])), max(height, fabs(beta[k]))
        if moved * link > 0 and fabs(link - state.start) > SATURATED and (
            isfinite(limit_at(&state, link))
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
        promise = along(plane, state.gradient, step)
    return limit_at(&state, link)
