# The line with the least weighted check loss. Such a line passes through two samples. So it is
# turned about a sample to the best slope, which meets another, until no turn about any sample on it
# lowers the loss (Wesolowsky, 1981). Each query starts from the line of the one before. Where lines
# tie, it starts again from its own heaviest sample, so that no other query sways the result.
#
# Uses shared: selection
# Uses base: simd, positions
# Uses common: job
# Uses special: weighed_window

cdef enum:
    MOST_TURNS = 1000  # a few are usual

cdef double ON_LINE = 1e-15  # a residual against the terms of its difference
cdef double LEAST_DESCENT = 1e-13  # of the loss, against the sum of the sizes of its slopes
cdef double LEAST_ASCENT = 1e-11  # likewise; a turn that costs less is a tie
cdef double SLIGHT_WEIGHT = 1e-22  # against the heaviest; 1e9 such samples give no descent


cdef struct Frozen:
    # Samples whose residuals have known signs: the sum of w times the slope of the check loss.
    Point origin
    double pull, moment  # the second is times x from the origin
    double mass, lever  # bounds on the sum of w, and on x, for the rounding


cdef double weighted_select(
    double* values, double* w, Py_ssize_t count, double target
) noexcept nogil:
    """The least value at which the weights sum to the target. It overwrites both arrays, which have
    a vector to spare. All the weights are positive."""
    cdef uint64_t random = count
    cdef vec v, weights, under, equal
    cdef double pivot, below
    cdef Py_ssize_t j, kept
    cdef mask chosen
    while True:
        store(w + count, splat(0))
        random = next_random(random)
        pivot = values[(random >> 33) * count >> 31]
        under = equal = splat(0)
        j = 0
        while j < count:
            v, weights = load_some(values + j, count - j), load(w + j)
            under += keep(less(v, splat(pivot)), weights)
            equal += keep(at_most(v, splat(pivot)) & at_most(splat(pivot), v), weights)
            j += LANES
        below, kept = lane_total(under), 0
        if below < target <= below + lane_total(equal):
            return pivot
        j = 0
        while j < count:
            v, weights = load_some(values + j, count - j), load(w + j)
            chosen = less(v, splat(pivot)) if target <= below else less(splat(pivot), v)
            chosen &= positive(weights)
            store(values + kept, packed(chosen, v))
            store(w + kept, packed(chosen, weights))
            kept += count_set(chosen)
            j += LANES
        if not kept:
            return pivot
        count, target = kept, target if target <= below else target - below - lane_total(equal)


cdef double best_slope(Weighed* found, double level, double moment) noexcept nogil:
    """Of the lines through the centre: a weighted quantile of the slopes to the other samples. NaN
    if they all have its x."""
    cdef vec x, w, target = splat(0)
    cdef Py_ssize_t j, count = 0
    cdef mask apart
    j = 0
    while j < size(found.window):
        x = load(found.spare[0] + j)
        w = load(found.w + j) * vabs(x)
        apart = positive(w)
        target += w * choose(positive(x), splat(level), splat(1 - level))
        store(found.spare[2] + count, packed(apart, load(found.spare[1] + j) / x))
        store(found.spare[3] + count, packed(apart, w))
        count += count_set(apart)
        j += LANES
    moment += lane_total(target)
    return weighted_select(found.spare[2], found.spare[3], count, moment) if count else NAN


cdef Py_ssize_t steepest_turn(
    Weighed* found, Frozen frozen, double level, double slope, bint* tied
) noexcept nogil:
    """The place of the sample on the line about which a turn lowers the loss most, or -1. It notes
    whether some turn does not raise it. The frozen sums are from the centre."""
    cdef const double* x = found.spare[0]
    cdef double* places = found.spare[2]
    # The sum of w times the distance, of later ones on the line.
    cdef double* ahead = found.spare[3]
    cdef vec w, rise, rest, pull = splat(0), moment = splat(0), mass = splat(0), sizes = splat(0)
    cdef double net, turning, weight, bulk, behind = 0, passed = 0, gain, best = 0
    cdef Py_ssize_t j, k, count = 0, chosen = -1
    cdef mask on
    j = 0
    while j < size(found.window):
        w, rise = load(found.w + j), slope * load(x + j)
        rest = load(found.spare[1] + j) - rise
        on = at_most(vabs(rest), ON_LINE * vabs(rise)) & positive(w)
        if lanes_set(on):
            store(places + count, packed(on, lane_numbers() + <double>j))
            count, w = count + count_set(on), keep(~on, w)
        mass, sizes = mass + w, sizes + w * vabs(load(x + j))
        w *= choose(positive(rest), splat(level), splat(level - 1))
        pull, moment = pull + w, moment + w * load(x + j)
        j += LANES
    for k in range(count - 1, -1, -1):
        j = <Py_ssize_t>places[k]
        behind += passed * (x[<Py_ssize_t>places[k + 1]] - x[j]) if passed else 0.0
        ahead[k], passed = behind, passed + found.w[j]
    net, turning = lane_total(pull) + frozen.pull, lane_total(moment) + frozen.moment
    weight, bulk = lane_total(mass) + frozen.mass, lane_total(sizes) + frozen.mass * frozen.lever
    behind = passed = 0
    for k in range(count):
        j = <Py_ssize_t>places[k]
        behind += passed * (x[j] - x[<Py_ssize_t>places[k - 1]]) if k else 0.0
        passed += found.w[j]
        gain = turning - x[j] * net  # of the samples off the line, as the slope rises
        gain = max(
            gain - (1 - level) * ahead[k] - level * behind,
            -gain - level * ahead[k] - (1 - level) * behind,
        )
        tied[0] |= gain >= -LEAST_ASCENT * (bulk + fabs(x[j]) * weight)
        # About the centre's x, the slope is the best already.
        if x[j] and gain > best and gain > LEAST_DESCENT * (bulk + fabs(x[j]) * weight):
            chosen, best = j, gain
    return chosen


cdef double choose_at_query(
    const Plan* plan, Weighed* found, double level, double slope, double distance
) noexcept nogil:
    """The best y of the samples that are at the query, and on the line to rounding. They may differ
    widely if the centre's y is huge, or if the slope is open and so NaN."""
    cdef const double* x = found.spare[0]
    cdef double rest, target = 0
    cdef Py_ssize_t j, count = 0
    for j in range(size(found.window)):
        rest = found.spare[1][j] - slope * x[j]
        if fabs(rest) > ON_LINE * fabs(slope * x[j]):
            target += found.w[j] * x[j] / distance * (level if rest > 0 else level - 1)
        elif x[j] == distance and found.w[j] > 0:
            found.spare[2][count] = plan.y[found.window.begin + j]
            found.spare[3][count] = found.w[j]
            target, count = target + level * found.w[j], count + 1
    return weighted_select(found.spare[2], found.spare[3], count, target) if count else NAN


cdef double height_at(
    const Plan* plan, Weighed* found, Py_ssize_t centre, double level, double slope, Point a
) noexcept nogil:
    """From the sample on the line that is nearest to the query, since the centre's y may be
    huge."""
    cdef Py_ssize_t k, j, at_query = 0
    cdef const double* x = found.spare[0]
    cdef double distance = -offset(&plan.x, centre, a), y = plan.y[centre], nearest = distance
    cdef vec rise
    cdef unsigned on
    if not distance:
        return y if slope == slope else choose_at_query(plan, found, level, slope, 0)
    k = 0
    while k < size(found.window):
        rise = slope * load(x + k)
        on = lanes_set(
            at_most(vabs(load(found.spare[1] + k) - rise), ON_LINE * vabs(rise))
            & positive(load(found.w + k))
        )
        while on:
            j, on = k + lowest_bit(on), on & (on - 1)
            at_query += x[j] == distance
            if fabs(distance - x[j]) < fabs(nearest):
                y, nearest = plan.y[found.window.begin + j], distance - x[j]
        k += LANES
    if at_query > 1:
        return choose_at_query(plan, found, level, slope, distance)
    return y + slope * nearest if nearest else y


cdef void drop_slight_samples(const Plan* plan, Weighed* found, Point a) noexcept nogil:
    """If the samples at the query outweigh all others, those can set the slope but not the height.
    They then get no weight, so that not even a tie among lines depends on them."""
    cdef Range window = found.window, own = Range(found.heaviest, found.heaviest + 1)
    cdef double slight = SLIGHT_WEIGHT * found.w[own.begin - window.begin]
    cdef Py_ssize_t i
    if offset(&plan.x, own.begin, a):
        return
    own = Range(
        start_of_ties(&plan.x, own.begin, window.begin), end_of_ties(&plan.x, own.begin, window.end)
    )
    for i in range(own.end, window.end):
        if found.w[i - window.begin] > slight:
            return
    for i in range(own.begin - 1, window.begin - 1, -1):
        if found.w[i - window.begin] > slight:
            return
    fill(found.w, Range(0, own.begin - window.begin), 0)
    fill(found.w, Range(own.end - window.begin, size(window)), 0)


cdef bint descend(
    Job* job, const Plan* plan, Weighed* found, const Frozen* frozen, double level, int turns,
    Py_ssize_t* centre, double* slope,
) noexcept nogil:
    """From a sample with weight to the best line. Returns whether another may be as good.

    Rounding, or input that changes, may lead it round a cycle. Brent's method notices that.
    """
    cdef Py_ssize_t turn, following = centre[0], marked = following
    cdef Frozen own = frozen[0]
    cdef bint tied = False
    cdef double shift
    cdef int step
    for step in range(turns):
        centre[0], tied = following, False
        centre_window(plan, found, centre[0])
        if frozen.mass:
            shift = offset(&plan.x, centre[0], frozen.origin)
            own.moment, own.lever = frozen.moment - shift * frozen.pull, frozen.lever + fabs(shift)
        slope[0] = best_slope(found, level, own.moment)
        turn = steepest_turn(found, own, level, slope[0], &tied) if isfinite(slope[0]) else -1
        job.failed |= size(found.window) > LONG_PASS and stopped(job.watch)
        following = found.window.begin + turn
        if turn < 0 or following == marked or job.failed:
            break
        marked = marked if step & (step + 1) else following
    return tied
