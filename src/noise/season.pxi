# What returns with the season: noise that is correlated with that a season before, or a pattern.
#
# The finest details leave the curve out and keep such a correlation. That of noise is one spot
# sharp, and dies away over the seasons. That of a pattern lasts.
#
# Uses shared: selection
# Uses driver: pool
# Uses noise: spots, details

cdef double ECHO_CLIP = 2.5  # deviations, so that a few outliers make no season and hide none
cdef double ECHO_CHANCE = 5.5  # over the root of the count of pairs: 4 standard errors
cdef double LEAST_ECHO = 0.2  # the details of independent noise have 1/6 at lag 2
cdef double LASTING = 0.7  # of the correlation, that is left after many seasons
cdef double SLOWEST_DECAY = 0.95  # for each season

cdef enum:
    FEWEST_SEASONS = 8
    MANY_SEASONS = 24  # after which the slowest decay has left 0.3
    LONGEST_SEASON = 1 << 14  # places; a year has 8,760 hours
    ECHO_PAIRS = 1024


cdef struct Season:
    Py_ssize_t lag  # in places of the grid; 0 if there is none
    double step  # of the grid; or 0 if the places are the ranks
    double filled  # the share of those that have a spot
    double first, decay  # the correlation over one season, and the factor for each further one
    bint lasts


cdef struct Echoes:
    double* values  # by place
    double* present
    Py_ssize_t size
    double power
    double doubt  # by which uneven details widen the chance of a correlation


cdef inline Season no_season() noexcept nogil:
    return Season(0, 0, 1, 0, 0, False)


cdef double grid_step(Spots spots) noexcept nogil:
    """If x lies on a grid, perhaps with some places empty; or else 0. Months differ by a tenth."""
    cdef double steps[255]
    cdef Py_ssize_t i, on = 0, count = min(spots.size - 1, 255)
    cdef double step, places
    for i in range(count):
        steps[i] = spots.each[i + 1].x - spots.each[i].x
    step = median_of(steps, count)
    for i in range(count):
        places = steps[i] / step
        on += 0.5 < places < 16 and fabs(places - floor(places + 0.5)) < 0.15
    return step if on >= 0.95 * count else 0.0


cdef double echo(const Echoes* echoes, Py_ssize_t lag, double* pairs) noexcept nogil:
    """The correlation at this lag. With no `pairs`, it is quick and takes no place for empty."""
    cdef Py_ssize_t count = min(echoes.size - lag, ECHO_PAIRS * (8 if pairs else 1))
    cdef double total = kernels.sum_products(echoes.values, echoes.values + lag, count)
    if pairs:
        pairs[0] = max(kernels.sum_products(echoes.present, echoes.present + lag, count), 1.0)
    return total / (echoes.power * (pairs[0] if pairs else count))


cdef Season season_of(const Echoes* echoes) noexcept nogil:
    cdef Season season = no_season()
    cdef Py_ssize_t lag, best = 0, start
    cdef Py_ssize_t longest = min(echoes.size // FEWEST_SEASONS, LONGEST_SEASON)
    cdef double found, pairs, highest, first, far = 0
    highest = LASTING * max(echo(echoes, 2, NULL), 0.0)  # noise that alternates is no season
    for lag in range(3, longest + 1):  # the shortest, of those that are about as high
        found = echo(echoes, lag, NULL)
        if found * LASTING > highest:
            best, highest = lag, found
    first = echo(echoes, best, &pairs)
    if not (best and first > max(LEAST_ECHO, ECHO_CHANCE * echoes.doubt / sqrt(pairs))):
        return season
    # A period that is no whole number of places comes back at other lags than its own.
    start = min(echoes.size // 3 // best, MANY_SEASONS) * best
    for lag in range(start, start + min(4 * best, start, 64)):
        found = echo(echoes, lag, &pairs)
        far = max(far, found - (lag > start) / sqrt(pairs))
    season.first, season.lasts = first, far > LASTING * first
    season.decay = min(max(echo(echoes, 2 * best, &pairs) / first, 0.0), SLOWEST_DECAY)
    found = max(echo(echoes, best - 1, &pairs), echo(echoes, best + 1, &pairs))
    season.lag = best if season.lasts or found < -0.25 * first else 0
    return season


cdef Season find_season(Spots spots, const Details* details, Pool* pool) noexcept nogil:
    cdef Py_ssize_t i, place = 0, room = min(4 * spots.size, FEWEST_SEASONS * LONGEST_SEASON)
    cdef Season season = no_season()
    cdef double step, places, square, fourths = 0, count = 0
    cdef Echoes echoes
    echoes.values = doubles_from(pool, 2 * room)
    if pool.status or spots.size < 3 * FEWEST_SEASONS:
        return season
    echoes.present, echoes.power, step = echoes.values + room, 1e-100, grid_step(spots)
    for i in range(1, spots.size - 1):
        places = (spots.each[i].x - spots.each[i - 1].x) / step - 0.5 if step else 0.0
        while places >= 1 and place < room:
            echoes.values[place] = echoes.present[place] = 0
            place, places = place + 1, places - 1
        if place == room:
            break
        echoes.values[place] = min(max(details.each[0][i], -ECHO_CLIP), ECHO_CLIP)
        square = echoes.values[place] * echoes.values[place]
        echoes.power, fourths = echoes.power + square, fourths + square * square
        echoes.present[place], place, count = 1, place + 1, count + 1
    echoes.doubt = sqrt(max(fourths * count / (3 * echoes.power * echoes.power), 1.0))
    echoes.size, echoes.power = place, echoes.power / max(count, 1.0)
    season = season_of(&echoes)
    season.step, season.filled = step, count / place
    give_back(pool, echoes.values)
    return season
