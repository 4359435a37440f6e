# The causal default. Its rungs are exponential means and lines, whose time constants are multiples
# of the usual step of x so far. Each is scored by its error one row ahead.
#
# A deviation mixes exponential means of the squares of the blend's errors, in the same way. A
# quantile takes the distribution of those errors over that deviation. Its rungs see no wild value.
#
# Uses base: simd, positions
# Uses common: job
# Uses running: rows, shares

cdef double STEP_BLOCK = 64.0  # rows whose steps are averaged, so that bursts do not set the ladder
cdef double STEP_MEMORY = 1024.0  # rows, of the geometric mean of those averages
cdef double LONGEST_LEAP = 1e6  # usual steps
# A line's variance of x gains this many squared steps over its rows, which damps a short one.
cdef double LINE_RIDGE = 20.0, SLOPE_RIDGE = 1e-3
cdef double LINE_REACH = 2.0  # times the mean age of its rows, for which it is extended
# Each step ahead, an estimate may pass an end of the range so far by a multiple of the amounts by
# which rows have lately passed it. An end that a row has met without passing it is a bound.
cdef double RECORD_ROOM = 3.0, RECORD_FADING = 0.7

# The loss is Student's with 23 degrees of freedom, tempered since the rungs' errors are alike.
cdef double MISS_WEIGHT = 0.7 / 24, SIZE_WEIGHT = 1.0 / 21
cdef double WARMING_ROWS = 5.0  # over which it comes into force
cdef double SCALE_MEMORY = 128.0, LARGEST_SURPRISE = 64.0  # rows; and a square that enters it
cdef double FADING = 0.25  # of the last error; a large one that is less is its echo, and stays out
cdef double RATIO_RANGE = 1e60  # of an error over that scale, and of a weight over the first

# The second kind of variance reverts to that of a longer memory, so many levels up.
cdef double REVERSION = 0.4
cdef enum:
    LONGER_LEVELS = 5
    KNOT_LEVEL = 13  # whose memory the distribution of the errors has
cdef double WINSORISED = 3.0  # deviations
cdef double[ERROR_KNOTS] KNOTS
KNOTS[:] = [sinh((k - (ERROR_KNOTS - 1) / 2.0) / 4) / 4 for k in range(ERROR_KNOTS)]


cdef struct Asked:
    Quantity quantity
    int kinds
    double ridge


cdef void start_forecaster(
    Forecaster* state, Point x, double y, double w, int kinds
) noexcept nogil:
    cdef int k
    state.rows, state.last, state.usual_weight, state.first_weight = 1, x, 1, w
    state.base = state.lowest = state.highest = y
    start_shares(&state.shares, kinds)
    start_shares(&state.variance_shares, MEANS | LINES)
    for k in range(CAUSAL_LEVELS):
        state.mass[k] = 1
    for k in range(ERROR_KNOTS):
        state.below[k] = 1 / (1 + exp(-1.7 * KNOTS[k]))


cdef inline double take_step(Forecaster* state, double step) noexcept nogil:
    """Returns it in usual steps, once they have taken it in. Blocks double up to STEP_BLOCK."""
    cdef double mean, ratio
    cdef int k
    state.block_rows, state.block_span = state.block_rows + 1, state.block_span + step
    if state.block_span and state.block_rows >= min(state.rows / 2, STEP_BLOCK) or step and (
        not state.step
    ):
        mean = max(state.block_span / state.block_rows, DBL_MIN)
        ratio = min(max((state.step or mean) / mean, 1 / RATIO_RANGE), RATIO_RANGE)
        ratio = pow(ratio, min(state.block_rows / min(state.rows, STEP_MEMORY), 1.0))
        state.step, state.block_rows, state.block_span = (state.step or mean) / ratio, 0, 0
        ratio = min(ratio, LONGEST_LEAP)
        for k in range(CAUSAL_LEVELS):
            state.lag[k], state.spread[k] = state.lag[k] * ratio, state.spread[k] * ratio * ratio
            state.cross[k], state.slope[k] = state.cross[k] * ratio, state.slope[k] / ratio
    return in_steps(state, step)


cdef inline double in_steps(const Forecaster* state, double step) noexcept nogil:
    return min(step / state.step, LONGEST_LEAP) if step > 0 and state.step else 0.0


cdef inline double forecasts_of(const Forecaster* state, double t, Levels* each) noexcept nogil:
    """So many usual steps ahead, from the base. Returns that of the blend."""
    cdef vec lever, total = splat(0)
    cdef int v, k
    for v in range(LEVEL_VECTORS):
        k = v * LANES
        lever = load(state.lag + k)
        lever += vmin(splat(t), 1 + LINE_REACH * lever)
        each[0].each[v] = load(state.mean + k)
        each[1].each[v] = each[0].each[v] + load(state.slope + k) * lever
        total += share_of(&state.shares, 0, v) * each[0].each[v]
        total += share_of(&state.shares, 1, v) * each[1].each[v]
    return lane_total(total)


cdef inline double variances_of(const Forecaster* state, Levels* each) noexcept nogil:
    """Over the square of the scale. Returns that of the blend."""
    cdef vec total = splat(0)
    cdef int v
    for v in range(LEVEL_VECTORS):
        each[0].each[v] = load(state.variance + v * LANES)
        each[1].each[v] = each[0].each[v] * (1 - REVERSION) + REVERSION * load(
            state.variance + v * LANES + LONGER_LEVELS
        )
        total += share_of(&state.variance_shares, 0, v) * each[0].each[v]
        total += share_of(&state.variance_shares, 1, v) * each[1].each[v]
    return lane_total(total)


cdef inline void score_means(Levels* each, double y, double per_miss, int kinds) noexcept nogil:
    """Turn the forecasts into likelihoods, over the largest."""
    cdef vec miss, least = splat(INFINITY)
    cdef double nearest
    cdef int kind, v
    for kind in range(2):
        for v in range(LEVEL_VECTORS):
            miss = vabs(y - each[kind].each[v])
            each[kind].each[v] = miss if kinds >> kind & 1 else splat(DBL_MAX)
            least = vmin(least, each[kind].each[v])
    nearest = lowest_lane(least)
    if nearest * per_miss > 1e20:
        per_miss = 1e20 / nearest
    least = splat(1 + (nearest * per_miss) ** 2)
    for kind in range(2):
        for v in range(LEVEL_VECTORS):
            miss = vmin(each[kind].each[v] * per_miss, splat(RATIO_RANGE))
            miss = least / (1 + miss * miss) if kinds >> kind & 1 else splat(0)
            miss = keep(less(splat(1e-20), miss), miss)
            miss *= miss * miss
            miss *= miss
            each[kind].each[v] = miss * miss


cdef inline void score_variances(Levels* each, double square) noexcept nogil:
    """The same, for the square of an error. It is tempered by half."""
    cdef vec per, one, most = splat(0)
    cdef int kind, v
    for kind in range(2):
        for v in range(LEVEL_VECTORS):
            per = reciprocal(each[kind].each[v] + (1e-20 * square + 1e-200))
            one = reciprocal(1 + per * (square * SIZE_WEIGHT))
            one *= one * one
            each[kind].each[v] = one * one * vsqrt(vsqrt(per))
            most = vmax(most, each[kind].each[v])
    most = splat(1 / highest_lane(most))
    for kind in range(2):
        for v in range(LEVEL_VECTORS):
            each[kind].each[v] *= most


cdef inline vec without_subnormals(vec v) noexcept nogil:
    return keep(less(splat(1e-300), vabs(v)), v)


cdef inline void move_rungs(
    Forecaster* state, double t, double rise, double w, double ridge, Levels* falls, Levels* gains
) noexcept nogil:
    """A rung's weight falls as exp(-u) does, but less steeply over a long gap. The new sample lies
    so far above the base, and becomes it."""
    cdef vec u, before, per, kept, gain, apart, spread, cross
    cdef int v, k
    for v in range(LEVEL_VECTORS):
        k = v * LANES
        u = t * load(RATES + k)
        kept = reciprocal(1 + u * (1 + 0.5 * u))
        falls.each[v], before = 1 - kept, load(state.mass + k) * kept
        per = reciprocal(before + w)
        kept, gain = before * per, per * w
        u, apart = load(state.lag + k) + t, rise - load(state.mean + k)
        spread = kept * (load(state.spread + k) + gain * u * u)
        cross = without_subnormals(kept * (load(state.cross + k) + gain * u * apart))
        store(state.mass + k, before + w)
        store(state.lag + k, without_subnormals(u * kept))
        store(state.mean + k, without_subnormals(-apart * kept))
        store(state.spread + k, without_subnormals(spread))
        store(state.cross + k, cross)
        store(state.slope + k, cross / (spread + per * (ridge * state.usual_weight)))
        gains.each[v] = gain


cdef inline double take_scale(Forecaster* state, double size) noexcept nogil:
    """Of the weighted errors. Returns the one that scores this row, which its own error is in."""
    cdef double old = state.scale, share = 1 / min(state.rows, SCALE_MEMORY), square
    if not old:
        state.scale = max(size * sqrt(share), 1e-300) if size else 0.0
        return state.scale or 1.0
    square = min(size / old, RATIO_RANGE) ** 2
    if square < LARGEST_SURPRISE or size > FADING * state.last_error:
        state.scale = max(old * sqrt(1 + share * (min(square, LARGEST_SURPRISE) - 1)), 1e-300)
    state.last_error = size
    return old * sqrt(1 + share * (square - 1))


cdef inline void take_square(
    Forecaster* state, double error, double shrunk, const Levels* falls, const Levels* gains,
    Levels* each,
) noexcept nogil:
    """The variances were these, and their unit has since grown by the reciprocal of `shrunk`."""
    cdef double square = min(fabs(error) / state.scale, RATIO_RANGE) ** 2 if error else 0.0
    cdef vec old
    cdef int v
    if shrunk:
        score_variances(each, square / shrunk)
        pass_on(&state.variance_shares, falls, each)
    for v in range(LEVEL_VECTORS):
        old = vmin(load(state.variance + v * LANES) * shrunk, splat(RATIO_RANGE * RATIO_RANGE))
        old = old + gains.each[v] * (square - old) if state.rows > 1 else splat(square)
        store(state.variance + v * LANES, without_subnormals(old))
    for v in range(CAUSAL_LEVELS, CAUSAL_LEVELS + LONGER_LEVELS):
        state.variance[v] = state.variance[CAUSAL_LEVELS - 1]


cdef inline void take_ratio(Forecaster* state, double ratio, double gain) noexcept nogil:
    cdef vec old
    cdef int v
    for v in range(ERROR_KNOTS >> LANE_BITS):
        old = load(state.below + v * LANES)
        old += gain * (keep(at_most(splat(ratio), load(KNOTS + v * LANES)), splat(1)) - old)
        store(state.below + v * LANES, without_subnormals(old))


cdef inline void take_record(double* end, double* passed, double y, double excess) noexcept nogil:
    if excess >= 0:
        end[0], passed[0] = y, max(excess, RECORD_FADING * passed[0]) if excess else 0.0


cdef void take_row(Forecaster* state, Point x, double y, double w, Asked asked) noexcept nogil:
    cdef Levels means[2]
    cdef Levels variances[2]
    cdef Levels falls, gains
    cdef double t = take_step(state, between(x, state.last)), old_scale = state.scale
    cdef double ahead = forecasts_of(state, t, means), rise = y - state.base, error = rise - ahead
    cdef double deviation = 0, ratio = 0, root = 1, per_miss
    state.last = x
    take_record(&state.lowest, &state.last_fall, y, state.lowest - y)
    take_record(&state.highest, &state.last_rise, y, y - state.highest)
    w = min(max(w / state.first_weight, 1 / RATIO_RANGE), RATIO_RANGE)
    if w != state.usual_weight:
        state.usual_weight += (w - state.usual_weight) / min(state.rows + 1, SCALE_MEMORY)
        root = sqrt(w / state.usual_weight)
    if asked.quantity != ESTIMATE:
        deviation = sqrt(variances_of(state, variances)) * old_scale
    if asked.quantity == QUANTILE and deviation:
        ratio = error / deviation
        if fabs(ratio) > WINSORISED:
            error = (WINSORISED if ratio > 0 else -WINSORISED) * deviation
            y = state.base + (ahead + error)
            rise = y - state.base
    per_miss = root / take_scale(state, fabs(error) * root)
    per_miss *= sqrt(MISS_WEIGHT * state.rows / (state.rows + WARMING_ROWS))
    score_means(means, rise, per_miss, asked.kinds)
    move_rungs(state, t, rise, w, asked.ridge, &falls, &gains)
    pass_on(&state.shares, &falls, means)
    if asked.quantity != ESTIMATE:
        take_square(
            state, error, min(old_scale / state.scale, RATIO_RANGE) ** 2 if old_scale else 0.0,
            &falls, &gains, variances,
        )
    if asked.quantity == QUANTILE and deviation:
        take_ratio(state, ratio, (<double*>&gains)[<int>KNOT_LEVEL])
    state.base, state.rows = y, state.rows + 1


cdef inline double error_quantile(const Forecaster* state, double level) noexcept nogil:
    cdef const double* below = &state.below[0]
    cdef int v, k = 0
    for v in range(ERROR_KNOTS >> LANE_BITS):
        k += count_set(less(load(below + v * LANES), splat(level)))
    if k == 0 or k == ERROR_KNOTS:
        return KNOTS[max(k - 1, 0)]
    level = (level - below[k - 1]) / (below[k] - below[k - 1])
    return KNOTS[k - 1] + (KNOTS[k] - KNOTS[k - 1]) * level


cdef double read_forecast(
    const Forecaster* state, const Request* request, int kinds, Point a
) noexcept nogil:
    """NaN if it is undefined."""
    cdef Levels unused[2]
    cdef vec total = splat(0)
    cdef double value = 0, t = in_steps(state, between(a, state.last)), room
    cdef int v
    if request.derivative:
        for v in range(LEVEL_VECTORS):
            total += share_of(&state.shares, 1, v) * load(state.slope + v * LANES)
        value = lane_total(total) / state.step
        return value if fabs(value) < INFINITY else NAN
    if request.quantity != ESTIMATE:
        value = sqrt(variances_of(state, unused)) * state.scale
    if request.quantity == DEVIATION:
        return value if state.rows > request.rule.ddof else NAN
    if request.quantity == QUANTILE:
        value *= error_quantile(state, request.level)
    value += forecasts_of(state, t, unused)
    value += state.base
    if state.lowest <= value <= state.highest:
        return value
    room = 0.0 if kinds == MEANS and request.quantity == ESTIMATE else RECORD_ROOM * max(t, 1.0)
    if value < state.lowest:
        return max(value, state.lowest - room * min(state.last_fall, DBL_MAX), -DBL_MAX)
    return min(value, state.highest + room * min(state.last_rise, DBL_MAX), DBL_MAX)


cdef void answer_forecasts(
    const Plan* plan, const Request* request, Forecaster* state, double* out, Tally* tally
) noexcept nogil:
    """The state takes in all the samples."""
    cdef Job job = new_job(plan, request, out, tally)
    cdef Asked asked = Asked(request.quantity, plan.kinds, LINE_RIDGE)
    cdef Py_ssize_t i, seen, taken = 0, q = request.at.size
    cdef bint own = are_own_rows(&job)
    cdef double w
    if request.derivative:
        asked.kinds, asked.ridge = LINES, SLOPE_RIDGE
    for i in range(q + 1):
        seen = plan.x.size
        if i < q:
            seen = seen - q + i + 1 if own else seen_by(&job, i, taken)
        while taken < seen:
            w = plan.w[taken] if plan.w else 1.0
            if state.rows:
                take_row(state, point(&plan.x, taken), plan.y[taken], w, asked)
            else:
                start_forecaster(state, point(&plan.x, taken), plan.y[taken], w, asked.kinds)
            taken += 1
            if not taken % LONG_PASS and stopped(request.watch):
                return
        if i < q:
            out[i] = NAN
            if state.rows:
                out[i] = read_forecast(state, request, asked.kinds, point(job.at, i))
            count_undefined(tally, state.rows > 0, out[i] == out[i], True, 1)
