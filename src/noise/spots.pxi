# Sorted samples as spots, in units that shifting, rescaling and reversing them does not change.
#
# Uses shared: costs, selection
# Uses driver: chunks, pool

cdef double LIGHTEST = 1e-8  # of the heaviest weight; the scores' normal equations bear no less
cdef double ROUNDING = 1e-12  # of the spread of y, or of a period: a smaller difference is none


cdef enum:
    SAMPLED_ROWS = 2048


cdef struct Spots:
    Spot* each
    Py_ssize_t size


cdef struct Units:
    # A spot at t lies at origin + start + t * unit. The unit is negative if they are reversed.
    Point origin
    double start, unit
    double y_origin, y_unit  # likewise for y
    double dispersion  # that the family gives counts in these units


cdef inline double offset_of(const Axis* x, Py_ssize_t i, Point origin) noexcept nogil:
    return x.hi[i] - origin.hi + ((x.lo[i] if x.lo else 0.0) - origin.lo)


cdef inline double variance_of(const Spot* spot) noexcept nogil:
    return 1 / (spot.rows * spot.precision)


cdef inline Spot joined(const Spot* run, Py_ssize_t count, bint scattered) noexcept nogil:
    """With independent errors. If they are `scattered`, their own spread adds to that within."""
    cdef Spot whole = Spot(0, 0, 0, 0, 0, 0, 0)
    cdef double variance = 0, unit, miss
    cdef Py_ssize_t i
    if count == 1:
        return run[0]
    for i in range(count):
        whole.w, whole.rows = whole.w + run[i].w, whole.rows + run[i].rows
        whole.x += run[i].w * (run[i].x - run.x)
        whole.y += run[i].w * (run[i].y - run.y)
        whole.within += run[i].rows * run[i].within
        variance += run[i].w * run[i].w * variance_of(run + i)
    unit = 1 / whole.w
    whole.x, whole.y = run.x + whole.x * unit, run.y + whole.y * unit
    for i in range(count if scattered else 0):
        miss = run[i].y - whole.y
        whole.within += run[i].rows * run[i].precision * miss * miss
    whole.precision = whole.w * whole.w / (variance * whole.rows)
    whole.within /= whole.rows
    whole.span = (run[count - 1].x - run.x) * count / (count - 1)
    return whole


cdef Py_ssize_t read_spots(
    const Plan* plan, const Units* units, double period, bint precisions, Spot* spots,
    Runner* runner,
) noexcept nogil:
    """One for each distinct x. The weights may be `precisions`. Counts keep their y.

    An interruption cuts them short, and the caller then finds it too.
    """
    cdef double x_unit = 1 / units.unit, y_unit = 2 / units.y_unit, base = units.y_origin / 2, w = 1
    cdef Py_ssize_t i, count = 0, tied = 0
    cdef Spot spot
    for i in range(plan.x.size):
        if plan.w:
            w = max(plan.w[i] / plan.survey.w_max, LIGHTEST)
        spot = Spot(
            offset_of(&plan.x, i, units.origin) * x_unit, (plan.y[i] / 2 - base) * y_unit, w, 1,
            w if precisions else 1.0, 0, 0,
        )
        if tied and spot.x > spots[count].x + (ROUNDING if period else 0.0):
            if tied > 1:
                spots[count] = joined(spots + count, tied, True)
            count, tied = count + 1, 0
        spots[count + tied] = spot
        tied += 1
        if i % CHUNK == CHUNK - 1 and interruption(runner):
            break
    spots[count] = joined(spots + count, tied, True)
    return count + 1


cdef inline double bend_at(const Spot* spot, double* variance) noexcept nogil:
    """How far it lies from the line through its two neighbours."""
    cdef double right = (spot.x - (spot - 1).x) / (spot[1].x - (spot - 1).x), left = 1 - right
    variance[0] = left * left * variance_of(spot - 1) + right * right * variance_of(spot + 1)
    variance[0] += variance_of(spot)
    return spot.y - (spot - 1).y - right * (spot[1].y - (spot - 1).y)


cdef double usual_step(Spots spots) noexcept nogil:
    """The median over some stretches, or the mean if that is less."""
    cdef double steps[31]
    cdef Py_ssize_t i, count = min(spots.size - 1, 31), length = (spots.size - 1) // max(count, 1)
    for i in range(count):
        steps[i] = (spots.each[(i + 1) * length].x - spots.each[i * length].x) / length
    return min(median_of(steps, count), 1.0 / (spots.size - 1)) if count else 1.0


cdef double implausibility(Spots spots) noexcept nogil:
    """Of their variances: the Laplace loss of some bends, at the best common scale."""
    cdef Py_ssize_t i = 1, count = 0, step = spots.size // 1024 | 1
    cdef double sizes = ROUNDING, logs = 0, variance, bend
    while i + 1 < spots.size:
        bend = bend_at(spots.each + i, &variance)
        sizes, logs = sizes + fabs(bend) / sqrt(variance), logs + log(variance) / 2
        i, count = i + step, count + 1
    return log(sizes) + logs / max(count, 1)


cdef void reverse_spots(Spot* spots, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count // 2):
        spots[i], spots[count - 1 - i] = spots[count - 1 - i], spots[i]


cdef void cut_circle(Spots spots, Units* units) noexcept nogil:
    """At the widest gap, or of equal ones where y is nearest its mean. The period is 1."""
    cdef Spot* each = spots.each
    cdef Py_ssize_t i, last, first = 0
    cdef double score, best = -1, mean = joined(each, spots.size, False).y, start
    for i in range(spots.size):
        last = i - 1 if i else spots.size - 1
        score = (each[i].x - each[last].x + (i == 0)) * (
            1 + 1e-3 / (1 + fabs(each[i].y - mean) + fabs(each[last].y - mean))
        )
        if score > best:
            first, best = i, score
    start = each[first].x
    for i in range(spots.size):
        each[i].x = each[i].x - start + (i < first)
    reverse_spots(each, first)
    reverse_spots(each + first, spots.size - first)
    reverse_spots(each, spots.size)
    units.start = start * units.unit


cdef void orient(Spots spots, Units* units) noexcept nogil:
    """So that x and the spread of y lean to the right. Runs and cells are then cut from the same
    end, whichever way the data came."""
    cdef Spot* each = spots.each
    cdef double middle = each.x / 2 + each[spots.size - 1].x / 2, lean = 0, sizes = 0, total = 0
    cdef double mean = 0, centre = (spots.size - 1) / 2.0, size
    cdef Py_ssize_t i
    for i in range(spots.size):
        mean, lean = mean + each[i].y, lean + (each[i].x - middle)
    mean /= spots.size
    for i in range(spots.size):
        size = fabs(each[i].y - mean)
        sizes, total = sizes + (i - centre) * size, total + size
    if lean + sizes / (total + ROUNDING) < 0:
        reverse_spots(each, spots.size)
        units.unit = -units.unit
        for i in range(spots.size):
            each[i].x = -each[i].x


cdef void set_y_units(Units* units, const Plan* plan) noexcept nogil:
    """By the median of some rows, and the distance from it that all but a hundredth stay within.
    So no wild value sets them. Counts keep their 0."""
    cdef double some[SAMPLED_ROWS]
    cdef double span = max(plan.survey.y_max / 2 - plan.survey.y_min / 2, 4 * DBL_MIN)
    cdef Py_ssize_t i, count = min(plan.x.size, SAMPLED_ROWS)
    cdef Py_ssize_t rank = max(count - 2 - count // 100, 0)
    if plan.family:
        units.y_origin = 0
        units.y_unit = 1.0 if plan.family == BINOMIAL else max(plan.survey.y_max, span)
        return
    for i in range(count):
        some[i] = plan.y[(2 * i + 1) * plan.x.size // (2 * count)]
    units.y_origin = median_of(some, count)
    for i in range(count):
        some[i] = fabs(some[i] / 2 - units.y_origin / 2)
    select_rank(&some[0], count, rank)
    units.y_unit = max(some[rank] or span, max(1e-60 * span, 4 * DBL_MIN))


cdef Spots open_spots(
    const Plan* plan, double period, Units* units, Pool* pool, Runner* runner
) noexcept nogil:
    """From a surveyed plan. Its samples span 1, or the period does."""
    cdef const Axis* x = &plan.x
    cdef Py_ssize_t middle = x.size // 2
    cdef Spots spots = Spots(<Spot*>from_pool(pool, x.size, sizeof(Spot)), 0)
    cdef double plain
    units.origin, units.start = Point(x.hi[middle], x.lo[middle] if x.lo else 0.0), 0
    units.unit = period or offset_of(x, x.size - 1, units.origin) - offset_of(x, 0, units.origin)
    units.unit = units.unit if units.unit > DBL_MIN else 1.0
    set_y_units(units, plan)
    units.dispersion = min(
        max(1 / (units.y_unit * (plan.survey.w_max if plan.w else 1.0)), 1e-20), 1e20
    )
    if pool.status:
        return spots
    spots.size = read_spots(plan, units, period, plan.family, spots.each, runner)
    if plan.w and not plan.family:
        plain = implausibility(spots)
        spots.size = read_spots(plan, units, period, True, spots.each, runner)
        if plain < implausibility(spots):
            spots.size = read_spots(plan, units, period, False, spots.each, runner)
    if period:
        cut_circle(spots, units)
    orient(spots, units)
    return spots
