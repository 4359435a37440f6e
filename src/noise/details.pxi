# The details of a series: how far the mean of 1, 2, 4 or more spots lies from the line through the
# means beside it. Each is over its deviation under independent noise of the local size.
#
# Uses shared: selection
# Uses driver: chunks, pool
# Uses noise: spots

cdef enum:
    NOISE_BITS = 5  # the size of the noise is taken over three blocks of 2**this spots
    FEWEST_MEANS = 5
    MOST_SCALES = 60

cdef double QUIETEST = 0.02  # of the mean size of the noise, so that a flat stretch stays flat
cdef double LOUDEST = 1e4  # times their median, that that mean may be
# Of counts, which say as much of their dispersion as the family does.
cdef double FEW_DETAILS = 24.0
cdef double MEAN_SIZE = 0.7979  # of a standard normal value


cdef struct Details:
    int scales
    Py_ssize_t size  # of the spots; a scale has size >> scale details, of which the two ends are 0
    double* each[MOST_SCALES]
    Py_ssize_t blanks[MOST_SCALES]
    # The variance of a row of precision 1, for each block; for counts, the dispersion.
    double* noise


cdef struct Mean:
    double x, y, precision, variance


cdef inline double family_variance(Family family, double mean) noexcept nogil:
    return mean * (1 - mean) if family == BINOMIAL else mean if family == POISSON else 1.0


cdef inline double detail_at(const Mean* mean, Family family, Py_ssize_t* blanks) noexcept nogil:
    """That of counts is given their total, and is blank if they are all 0 or all 1."""
    cdef const Mean* before = mean - 1
    cdef double right = (mean.x - before.x) / (mean[1].x - before.x), left = 1 - right
    cdef double variance = (
        mean.variance + left * left * before.variance + right * right * mean[1].variance
    )
    if family:
        variance *= family_variance(family, (
            before.precision * before.y + mean.precision * mean.y + mean[1].precision * mean[1].y
        ) / (before.precision + mean.precision + mean[1].precision))
    if not variance > 1e-200:
        blanks[0] += 1
        return 0
    return (mean.y - before.y - right * (mean[1].y - before.y)) / sqrt(variance)


cdef inline Mean mean_of_two(Mean first, Mean second) noexcept nogil:
    cdef double total = first.precision + second.precision, share = second.precision / total
    return Mean(
        first.x + share * (second.x - first.x), first.y + share * (second.y - first.y), total,
        (1 - share) * (1 - share) * first.variance + share * share * second.variance,
    )


cdef inline Mean mean_at(const Spot* spot, double noise) noexcept nogil:
    cdef double precision = spot.rows * spot.precision
    return Mean(spot.x, spot.y, precision, noise / precision)


cdef struct Sizes:
    # Sums over the finest details of a block that are not blank.
    double count, plain, squares


cdef inline Sizes both(Sizes one, Sizes other, double weight) noexcept nogil:
    return Sizes(
        one.count + weight * other.count, one.plain + weight * other.plain,
        one.squares + weight * other.squares,
    )


cdef inline double variance_in(Sizes sizes, Family family) noexcept nogil:
    """By the mean size, which a feature lifts little. That overstates the variance of small
    counts."""
    cdef double size = sizes.plain / (sizes.count * MEAN_SIZE) + ROUNDING
    return min(
        size * size, sizes.squares / sizes.count + ROUNDING * ROUNDING if family else INFINITY
    )


cdef void take_finest(
    Details* details, Spots spots, Family family, double nominal, Sizes* sizes
) noexcept nogil:
    """With the size of the noise. That of counts is drawn to their `nominal` dispersion, as far as
    they are few. `sizes` is room for each block."""
    cdef Py_ssize_t i, block, blanks, blocks = (spots.size >> NOISE_BITS) + 1
    cdef double* finest = details.each[0]
    cdef Sizes near, whole = Sizes(1e-9, 0, 0)
    cdef double unit, trust
    cdef Mean three[3]
    finest[0] = finest[spots.size - 1] = 0
    three[1], three[2] = mean_at(spots.each, 1), mean_at(spots.each + (spots.size > 1), 1)
    for block in range(blocks):
        near, blanks = Sizes(0, 0, 0), 0
        for i in range(max(block << NOISE_BITS, 1), min((block + 1) << NOISE_BITS, spots.size - 1)):
            three[0], three[1], three[2] = three[1], three[2], mean_at(spots.each + i + 1, 1)
            finest[i] = detail_at(three + 1, family, &blanks)
            near = both(near, Sizes(1, fabs(finest[i]), finest[i] * finest[i]), 1)
        near.count -= blanks
        details.blanks[0] += blanks
        sizes[block], whole = near, both(whole, near, 1)
    if not family:  # a wild value must not lift the floor of every block
        for block in range(blocks):
            details.noise[block] = sizes[block].plain
        unit = median_of(details.noise, blocks) * LOUDEST
        whole.plain = min(whole.plain, unit * blocks or INFINITY)
    trust = whole.count / (whole.count + FEW_DETAILS)
    for block in range(blocks):
        near = both(sizes[block], sizes[max(block - 1, 0)], block > 0)
        near = both(near, sizes[min(block + 1, blocks - 1)], block + 1 < blocks)
        near = both(
            near, whole, (FEW_DETAILS if family else QUIETEST * near.count + 1e-3) / whole.count
        )
        details.noise[block] = variance_in(near, family)
        if family:
            details.noise[block] = nominal * pow(max(details.noise[block] / nominal, 1e-3), trust)
        unit = 1 / sqrt(details.noise[block])
        for i in range(block << NOISE_BITS, min((block + 1) << NOISE_BITS, spots.size)):
            finest[i] *= unit


cdef void take_binary(Details* details, Spots spots, double dispersion) noexcept nogil:
    """Single outcomes have no dispersion but their own. Three show two thirds of their variance."""
    cdef Py_ssize_t i
    cdef double unit = 1
    for i in range(spots.size):
        if not i & ((1 << NOISE_BITS) - 1):
            unit = sqrt(details.noise[i >> NOISE_BITS] / (1.5 * dispersion))
            details.noise[i >> NOISE_BITS] = dispersion
        details.each[0][i] *= unit


cdef Details open_details(
    Spots spots, Family family, double nominal, Pool* pool, Runner* runner
) noexcept nogil:
    cdef Py_ssize_t i, count = spots.size >> 1
    cdef Mean* means = <Mean*>from_pool(pool, count + 1, sizeof(Mean))
    cdef double* room = doubles_from(pool, 2 * spots.size)
    cdef double noise, weights = 0, squares = 0, rows = 0
    cdef bint binary = family == BINOMIAL
    cdef Details details
    memset(&details, 0, sizeof(details))
    details.noise = doubles_from(pool, (spots.size >> NOISE_BITS) + 1)
    details.scales, details.size, details.each[0] = 1, spots.size, room
    pool.status = pool.status or interruption(runner)
    if pool.status:
        return details
    take_finest(&details, spots, family, nominal, <Sizes*>means)
    for i in range(spots.size if binary else 0):
        squares += spots.each[i].w * spots.each[i].precision
        weights, rows = weights + spots.each[i].w, rows + spots.each[i].rows
        binary &= spots.each[i].rows > 1 or spots.each[i].y == 0 or spots.each[i].y == 1
    if binary and rows < 2 * spots.size:
        take_binary(&details, spots, squares / weights)
    for i in range(count):
        noise = details.noise[2 * i >> NOISE_BITS]
        means[i] = mean_of_two(
            mean_at(spots.each + 2 * i, noise), mean_at(spots.each + 2 * i + 1, noise)
        )
    while count >= FEWEST_MEANS and not interruption(runner):
        room += spots.size >> (details.scales - 1)
        details.each[details.scales], room[0], room[count - 1] = room, 0, 0
        for i in range(1, count - 1):
            room[i] = detail_at(means + i, family, details.blanks + details.scales)
        details.scales, count = details.scales + 1, count >> 1
        for i in range(count):
            means[i] = mean_of_two(means[2 * i], means[2 * i + 1])
    give_back(pool, means)
    return details


cdef inline double mean_variance(double reach, double size) noexcept nogil:
    """Of so many terms of an autoregression, times their number."""
    cdef double memory = (reach - 1) / (reach + 1)
    return reach - (reach * reach - 1) / 2 * (1 - pow(memory, floor(size + 0.5))) / size


cdef double detail_power(Sharing sharing, double size) noexcept nogil:
    """Of the details of means of so many spots, over the variance of the noise."""
    cdef double power = (
        15 * mean_variance(sharing.reach, size) - 12 * mean_variance(sharing.reach, 2 * size)
        + 3 * mean_variance(sharing.reach, 3 * size)
    ) / 6
    return 1 + sharing.share * (power - 1)


cdef inline double long_run(Sharing sharing) noexcept nogil:
    """How many rows count as one, in a long mean."""
    return 1 + sharing.share * (sharing.reach - 1)
