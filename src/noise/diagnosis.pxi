# All that sorted samples show of their noise, before any curve is fitted to them.
#
# Uses driver: chunks, pool
# Uses noise: spots, repeats, ties, details, tails, season, sharing

cdef double SHORT_PATTERN = 16.0  # spots; a longer one is a curve like any other
cdef double TELLING = 1.3  # rows that count as one, from which a correlation is reported


cdef struct Diagnosis:
    Units units
    Spots spots  # in which repeats are joined, and ties discounted
    Details details
    Py_ssize_t distinct  # x
    double rounding  # the step of a coarse one, in those units; or 0
    Sharing sharing, near  # all that the spots share; and that apart from a season
    Season season
    bint patterned  # that season is a short pattern, which lasts
    double heaviness  # of the tails
    double spacing  # of the spots


cdef bint is_predictable(const Details* details, double period) noexcept nogil:
    """Whether a pattern lies nearer to the line through its neighbours than to its mean."""
    cdef double variance = 0, finest = 0
    cdef Power power
    cdef int scale
    for scale in range(min(ilogb(period) + 2, details.scales)):
        power = power_of(details, scale)
        finest = finest or power.bulk * power.whole
        variance += ldexp(power.bulk * power.whole, -scale - 1)
    return 1.5 * finest < variance


cdef Py_ssize_t join_periods(Spots spots, double length) noexcept nogil:
    """A pattern cancels in each. The last is left out, since it is not whole."""
    cdef Py_ssize_t i, first = 0, count = 0
    cdef Spot* each = spots.each
    for i in range(spots.size):
        if each[i].x - each[first].x > length:
            each[count], first, count = as_one(each + first, i - first), i, count + 1
    return max(count, 1)


cdef int find_sharing(
    Diagnosis* own, Family family, bint seasonal, Pool* pool, Runner* runner
) noexcept nogil:
    """Of its spots as they stand."""
    cdef Season* season = &own.season
    cdef double period, factor, reach
    own.details = open_details(own.spots, family, own.units.dispersion, pool, runner)
    if pool.status or interruption(runner):
        return pool.status or INTERRUPTED
    season[0] = find_season(own.spots, &own.details, pool) if seasonal else no_season()
    period, own.spacing = season.lag * season.filled, usual_step(own.spots)
    own.heaviness = 0.0 if family else heaviness(own.spots, &own.details)
    own.patterned = season.lasts and 1 <= period < SHORT_PATTERN
    if season.lag and not season.lasts:
        own.near = near_sharing(&own.details, min(ilogb(period), own.details.scales))
        factor = long_run(own.near) * (1 + 2 * season.filled * season.first / (1 - season.decay))
        reach = max(period * (1 + season.decay) / (1 - season.decay), factor)
        own.sharing = Sharing((factor - 1) / (reach - 1), reach)
    else:
        own.near = near_sharing(&own.details, 0 if own.patterned else own.details.scales)
        own.sharing = own.near
    return pool.status


cdef int diagnose(
    Diagnosis* own, const Plan* plan, double period, Pool* pool, Runner* runner
) noexcept nogil:
    """From a surveyed plan. The family of counts says how their ties and repeats vary."""
    own.spots = open_spots(plan, period, &own.units, pool, runner)
    if pool.status or interruption(runner):
        return pool.status or INTERRUPTED
    own.distinct, own.rounding = own.spots.size, 0
    if not plan.family:
        own.spots.size = join_repeats(own.spots, &own.rounding)
        discount_ties(own.spots)
    return find_sharing(own, plan.family, True, pool, runner) or interruption(runner)


cdef inline double reach_of_sharing(Sharing sharing) noexcept nogil:
    """In spots; or 0 if it is too slight to matter."""
    return sharing.reach if long_run(sharing) > TELLING else 0.0


cdef double independent_rows(Spots spots) noexcept nogil:
    cdef double rows = 0
    cdef Py_ssize_t i
    for i in range(spots.size):
        rows += spots.each[i].rows
    return rows
