# A series made ready for scoring: its spots, its noise, its ladder and its stretches.
#
# Uses driver: chunks, pool
# Uses noise: spots, details, season, sharing, diagnosis, pooling, jumps
# Uses chain: ladder

cdef double NARROWEST = 0.333  # of the least spacing; a line then all but interpolates
cdef double RATIO = 1.5  # of neighbouring bandwidths; at 2 a blend's squared error is 2% larger
cdef double FLAT = 40.0  # times the range of x: the bandwidth of the mean
cdef double SHORTEST_REACH = 4.2137, LONGEST_REACH = 12.5  # bandwidths; no fit sees further
cdef double WIDEST_TURN = 0.35  # of a period; the mean there keeps a tenth of the longest wave

cdef enum:
    # The spots that are scored at once, which bounds the memory; and those that are seen beside
    # them.
    STRETCH = 2048
    STRETCH_MARGIN = 192
    LOWER_LEVELS = 30


cdef struct Selection:
    Units units
    Spots spots  # on a circle, with half a turn more at each end
    Py_ssize_t first, end  # of the spots themselves
    bint circle
    double* jumps  # that are proposed, and then infinity
    double narrowest, ratio, upper_ratio
    double gap  # over which the noise is correlated, in the unit of x; or 0
    int levels
    Ladder ladder
    Pool pool


cdef double least_spacing(Spots spots) noexcept nogil:
    """Over a few spots in a row."""
    cdef Py_ssize_t i, lag = min(max(spots.size // 4, 1), 8)
    cdef double least = lag
    for i in range(lag, spots.size):
        least = min(least, spots.each[i].x - spots.each[i - lag].x)
    return max(least / lag, 1e-280)


cdef void unroll(Selection* own) noexcept nogil:
    cdef Py_ssize_t i, size = own.spots.size, margin = (size + 1) // 2
    cdef Spot* each = <Spot*>from_pool(&own.pool, size + 2 * margin, sizeof(Spot))
    for i in range(size + 2 * margin if each else 0):
        each[i] = own.spots.each[(i + size - margin) % size]
        each[i].x += (i + size - margin) // size - 1
    own.spots, own.first, own.end = Spots(each, size + 2 * margin), margin, margin + size


cdef void standardise_counts(Spots spots, const Details* details, Sharing sharing) noexcept nogil:
    """Their precisions take in the dispersion, so that a deviance has the mean 1."""
    cdef double finest = detail_power(sharing, 1), variance
    cdef Spot* spot
    cdef Py_ssize_t i
    for i in range(spots.size):
        spot, variance = spots.each + i, details.noise[i >> NOISE_BITS] / finest
        spot.precision /= variance
        spot.within = 1 - 1 / spot.rows


cdef int treat_pattern(
    Selection* own, Diagnosis* found, Family family, Runner* runner
) noexcept nogil:
    """A short one is followed throughout if neighbours predict it, and is otherwise averaged
    out."""
    cdef double place = found.season.filled * found.spacing
    cdef Py_ssize_t i
    own.ladder.widest = INFINITY
    if reach_of_sharing(found.sharing):  # leaving out so many rows would hide a cycle
        own.ladder.widest = 0.75 * cycle_length(&found.details, found.sharing) * found.spacing
    if not found.patterned:
        return 0
    if is_predictable(&found.details, found.season.lag * found.season.filled):
        own.ladder.widest = found.season.lag * place / 4
        for i in range((found.spots.size >> NOISE_BITS) + 1 if family else 0):
            found.details.noise[i] *= max(1 - found.season.first, 1 - SLOWEST_DECAY)
        return 0
    found.spots.size = join_periods(found.spots, (found.season.lag - 0.5) * place)
    return find_sharing(found, family, False, &own.pool, runner)


cdef void set_ladder(Selection* own) noexcept nogil:
    """From under the least spacing up to the range, and then the mean."""
    cdef double narrowest = min(NARROWEST * least_spacing(own.spots), WIDEST_TURN / 4)
    cdef double logs = log((WIDEST_TURN / 2 if own.circle else 1.0) / narrowest)
    own.narrowest, own.ratio = narrowest, max(RATIO, exp(logs / (MOST_LEVELS - 3)))
    # The offset keeps a lattice of x off the edge between two counts.
    own.levels = min(<int>ceil(logs / log(own.ratio) + 0.1234) + 2, MOST_LEVELS)
    own.upper_ratio = own.ratio
    if own.ratio > 2:  # a far stray must not coarsen the levels of the bulk
        own.upper_ratio = exp((logs - LOWER_LEVELS * log(2)) / (MOST_LEVELS - 3 - LOWER_LEVELS))
        own.ratio = 2


cdef double scored_reach(const Plan* plan, const Diagnosis* found) noexcept nogil:
    """In bandwidths: as far as the largest value can be felt through the least noise."""
    cdef double span = (plan.survey.y_max / 2 - plan.survey.y_min / 2) / found.units.y_unit
    cdef double least = INFINITY
    cdef Py_ssize_t i
    for i in range((found.details.size >> NOISE_BITS) + 1):
        least = min(least, found.details.noise[i])
    return max(min(sqrt(log(max(100 * span * span / least, 1.0))), LONGEST_REACH), SHORTEST_REACH)


cdef int open_selection(
    Selection* own, const Plan* plan, double period, int degree, bint jumps, Runner* runner
) noexcept nogil:
    """The degree is -1 for any. The caller sets the ladder's penalty, and drains the pool."""
    cdef Ladder* ladder = &own.ladder
    cdef Family family = plan.family
    cdef Pool* pool = &own.pool
    cdef Diagnosis found
    cdef Sharing sharing
    cdef double each
    cdef int status
    pool[0], own.circle = Pool(NULL, 0), period > 0
    status = diagnose(&found, plan, period, pool, runner)
    status = status or treat_pattern(own, &found, family, runner)
    if status:
        return status
    own.units, own.spots, sharing = found.units, found.spots, found.sharing
    own.gap = reach_of_sharing(sharing) * found.spacing * fabs(own.units.unit)
    jumps &= not (own.circle or found.patterned)
    own.jumps = propose_jumps(&found, family, jumps, pool)
    if pool.status or interruption(runner):
        return pool.status or INTERRUPTED
    ladder.family, ladder.degree, ladder.rows = family, degree, independent_rows(own.spots)
    if ladder.rows <= 2:  # nothing speaks against the line through them
        ladder.widest = FLAT / 2
    each = ladder.rows / own.spots.size
    ladder.sharing = Sharing(sharing.share / each, 1 + (sharing.reach - 1) * each)
    ladder.heaviness = found.heaviness
    if family:
        standardise_counts(own.spots, &found.details, sharing)
    own.spots.size = pool_spots(&found, family, own.jumps, pool)
    own.first, own.end = 0, own.spots.size
    set_ladder(own)
    if own.circle:
        unroll(own)
    open_ladder(
        ladder, min(own.spots.size, STRETCH + 2 * STRETCH_MARGIN), own.levels,
        scored_reach(plan, &found), pool,
    )
    return pool.status or interruption(runner)


cdef inline double bandwidth_at(const Selection* own, int level) noexcept nogil:
    """The last is as good as flat."""
    if level == own.levels - 1:
        return WIDEST_TURN if own.circle else FLAT
    return min(
        own.narrowest * pow(own.ratio, min(level, LOWER_LEVELS))
        * pow(own.upper_ratio, max(level - LOWER_LEVELS, 0)),
        WIDEST_TURN / RATIO if own.circle else FLAT,
    )


cdef struct Stretch:
    Spots spots
    Py_ssize_t first, end  # of its own spots among those; the others are its margins
    int lowest  # its first level


cdef inline Py_ssize_t stretch_count(const Selection* own) noexcept nogil:
    return (own.end - own.first - 1) // STRETCH + 1


cdef Stretch open_stretch(Selection* own, Py_ssize_t index, bint whole) noexcept nogil:
    """Unless it needs the `whole` ladder, a part of a series leaves out the levels that are too
    narrow for its spots or wider than itself, and bars those that would see beyond its margins."""
    cdef Py_ssize_t count = stretch_count(own), size = own.end - own.first
    cdef Py_ssize_t first = own.first + index * size // count
    cdef Py_ssize_t end = own.first + (index + 1) * size // count
    cdef Py_ssize_t start = max(first - STRETCH_MARGIN, 0)
    cdef Spots spots = Spots(
        own.spots.each + start, min(end + STRETCH_MARGIN, own.spots.size) - start
    )
    cdef double least = NARROWEST * least_spacing(spots)
    cdef double span = spots.each[spots.size - 1].x - spots.each.x
    cdef int k, lowest = 0, top = own.levels - 1
    cdef bint part = count > 1 and not whole
    cdef Ladder* ladder = &own.ladder
    while part and lowest + 2 < top and bandwidth_at(own, lowest + 1) < least:
        lowest += 1
    while part and lowest + 2 < top and bandwidth_at(own, top - 1) > span / 2:
        top -= 1
    ladder.levels, ladder.first, ladder.end = top + 1 - lowest, first - start, end - start
    ladder.cut[0] = part and (start > 0 or own.circle)
    ladder.cut[1] = part and (start + spots.size < own.spots.size or own.circle)
    for k in range(lowest, top + 1):
        ladder.bandwidths[k - lowest] = bandwidth_at(own, k if k < top else own.levels - 1)
    return Stretch(spots, first - start, end - start, lowest)
