# The line with the least weighted check loss. Such a line passes through two samples. So it is
# turned about a sample to the best slope, which meets another, until no turn about any sample on it
# lowers the loss (Wesolowsky, 1981). Each query starts from the line of the one before.
#
# Uses shared: selection
# Uses base: simd, positions
# Uses common: job
# Uses special: weighed_window

cdef enum:
    MOST_TURNS = 1000  # a few are usual; the limit is against a cycle that rounding might cause

cdef double ON_LINE = 1e-15  # a residual against the terms of its difference
cdef double LEAST_DESCENT = 1e-13  # of the loss, against the sum of the sizes of its slopes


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
        for j from 0 <= j < count by LANES:
            v, weights = load_some(values + j, count - j), load(w + j)
            under += keep(less(v, splat(pivot)), weights)
            equal += keep(at_most(v, splat(pivot)) & at_most(splat(pivot), v), weights)
        below, kept = lane_total(under), 0
        if below < target <= below + lane_total(equal):
            return pivot
        for j from 0 <= j < count by LANES:
            v, weights = load_some(values + j, count - j), load(w + j)
            chosen = less(v, splat(pivot)) if target <= below else less(splat(pivot), v)
            chosen &= positive(weights)
            store(values + kept, packed(chosen, v))
            store(w + kept, packed(chosen, weights))
            kept += count_set(chosen)
        if not kept:
            return pivot
        count, target = kept, target if target <= below else target - below - lane_total(equal)


cdef double best_slope(Weighed* found, double level) noexcept nogil:
    """Of the lines through the centre: a weighted quantile of the slopes to the other samples. NaN
    if they all have its x."""
    cdef vec x, w, target = splat(0)
    cdef Py_ssize_t j, count = 0
    cdef mask apart
    for j from 0 <= j < size(found.window) by LANES:
        x = load(found.spare[0] + j)
        w = load(found.w + j) * vabs(x)
        apart = positive(w)
        target += w * choose(positive(x), splat(level), splat(1 - level))
        store(found.spare[2] + count, packed(apart, load(found.spare[1] + j) / x))
        store(found.spare[3] + count, packed(apart, w))
        count += count_set(apart)
    return (
        weighted_select(found.spare[2], found.spare[3], count, lane_total(target)) if count else NAN
    )


cdef Py_ssize_t steepest_turn(Weighed* found, double level, double slope) noexcept nogil:
    """The place of the sample on the line about which a turn lowers the loss most, or -1."""
    cdef const double* x = found.spare[0]
    cdef double* places = found.spare[2]
    # The sum of w times the distance, of later ones on the line.
    cdef double* ahead = found.spare[3]
    cdef vec w, rise, rest, pull = splat(0), moment = splat(0), mass = splat(0), sizes = splat(0)
    cdef double net, turning, weight, bulk, behind = 0, passed = 0, gain, best = 0
    cdef Py_ssize_t j, k, count = 0, chosen = -1
    cdef mask on
    for j from 0 <= j < size(found.window) by LANES:
        w, rise = load(found.w + j), slope * load(x + j)
        rest = load(found.spare[1] + j) - rise
        on = at_most(vabs(rest), ON_LINE * vabs(rise)) & positive(w)
        if lanes_set(on):
            store(places + count, packed(on, lane_numbers() + <double>j))
            count, w = count + count_set(on), keep(~on, w)
        mass, sizes = mass + w, sizes + w * vabs(load(x + j))
        w *= choose(positive(rest), splat(level), splat(level - 1))
        pull, moment = pull + w, moment + w * load(x + j)
    for k in range(count - 1, -1, -1):
        j = <Py_ssize_t>places[k]
        behind += passed * (x[<Py_ssize_t>places[k + 1]] - x[j]) if passed else 0.0
        ahead[k], passed = behind, passed + found.w[j]
    net, turning, weight, bulk = (
        lane_total(pull), lane_total(moment), lane_total(mass), lane_total(sizes)
    )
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
        # About the centre's x, the slope is the best already.
        if x[j] and gain > best and gain > LEAST_DESCENT * (bulk + fabs(x[j]) * weight):
            chosen, best = j, gain
    return chosen


cdef double tied_quantile(Weighed* found, double level) noexcept nogil:
    """Of y less the centre's."""
    cdef Py_ssize_t j, count = 0
    cdef double total = weighted_sum(found, NULL, NULL)
    for j in range(size(found.window)):
        found.spare[2][count], found.spare[3][count] = found.spare[1][j], found.w[j]
        count += found.w[j] > 0
    return weighted_select(found.spare[2], found.spare[3], count, level * total)


cdef double height_at(
    const Plan* plan, const Weighed* found, Py_ssize_t centre, double slope, double distance
) noexcept nogil:
    """From the sample on the line that is nearest to the query, since the centre's y may be
    huge."""
    cdef Py_ssize_t k, j
    cdef const double* x = found.spare[0]
    cdef double y = plan.y[centre], nearest = distance
    cdef vec rise
    cdef unsigned on
    for k from 0 <= k < size(found.window) by LANES:
        rise = slope * load(x + k)
        on = lanes_set(
            at_most(vabs(load(found.spare[1] + k) - rise), ON_LINE * vabs(rise))
            & positive(load(found.w + k))
        )
        while on:
            j, on = k + lowest_bit(on), on & (on - 1)
            if fabs(distance - x[j]) < fabs(nearest):
                y, nearest = plan.y[found.window.begin + j], distance - x[j]
    return y + slope * nearest


cdef int fit_quantile_lines(
    const Plan* plan, const Request* request, Py_ssize_t begin, Py_ssize_t end, double* out,
    Tally* tally,
) noexcept nogil:
    cdef Job job = new_job(plan, request, out, tally)
    cdef Py_ssize_t i, turn, centre = -1
    cdef double slope = NAN, distance
    cdef Weighed found
    cdef int _
    found.w, found.capacity = NULL, 0
    for i in range(begin, end):
        out[i] = NAN
        if not weigh_window(&job, i, True, &found) or job.failed:
            tally.empty += 1
            if job.failed:
                break
            continue
        if not (
            found.window.begin <= centre < found.window.end and found.w[centre - found.window.begin]
        ):
            centre = found.heaviest
        for _ in range(MOST_TURNS):
            centre_window(plan, &found, centre)
            slope = best_slope(&found, request.level)
            turn = steepest_turn(&found, request.level, slope) if isfinite(slope) else -1
            job.failed |= size(found.window) > LONG_PASS and stopped(job.watch)
            if turn < 0 or job.failed:
                break
            centre = found.window.begin + turn
        distance = -offset(&plan.x, centre, point(job.at, i))
        if slope == slope:
            out[i] = height_at(plan, &found, centre, slope, distance)
        elif not distance:
            out[i] = plan.y[centre] + tied_quantile(&found, request.level)
        if not isfinite(out[i]):
            out[i] = NAN
            tally.singular += 1
    free(found.w)
    return finish(&job)
