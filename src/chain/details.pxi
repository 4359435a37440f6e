# The details of a series: how far the mean of 1, 2, 4 or more spots lies from the line through the
# means beside it. Each is over its deviation under independent noise of the local size.
#
# Uses driver: pool
# Uses chain: spots

cdef enum:
    NOISE_BITS = 5  # the size of the noise is taken over three blocks of 2**this spots
    FEWEST_MEANS = 5
    MOST_SCALES = 60

cdef double QUIETEST = 0.02  # of the mean size of the noise, so that a flat stretch stays flat
cdef double MEAN_SIZE = 0.7979  # of a standard normal value


cdef struct Details:
    int scales
    Py_ssize_t size  # of the spots; a scale has size >> scale details, of which the two ends are 0
    double* each[MOST_SCALES]
    double* noise  # the variance of a row of precision 1, for each block; for counts, the dispersion


cdef struct Mean:
    double x, y, precision, variance


cdef inline double family_variance(Family family, double mean) noexcept nogil:
    return mean * (1 - mean) if family == BINOMIAL else mean if family == POISSON else 1.0


cdef inline double detail_at(const Mean* mean, Family family) noexcept nogil:
    """That of counts is given their total."""
    cdef double right = (mean.x - (mean - 1).x) / (mean[1].x - (mean - 1).x), left = 1 - right
    cdef double variance = (
        mean.variance + left * left * (mean - 1).variance + right * right * mean[1].variance
    )
    if family:
        variance *= family_variance(family, (
            (mean - 1).precision * (mean - 1).y + mean.precision * mean.y + mean[1].precision * mean[1].y
        ) / ((mean - 1).precision + mean.precision + mean[1].precision))
    if not variance > 1e-200:
        return 0
    return (mean.y - (mean - 1).y - right * (mean[1].y - (mean - 1).y)) / sqrt(variance)


cdef inline Mean mean_of_two(Mean first, Mean second) noexcept nogil:
    cdef double total = first.precision + second.precision, share = second.precision / total
    return Mean(
        first.x + share * (second.x - first.x), first.y + share * (second.y - first.y), total,
        (1 - share) * (1 - share) * first.variance + share * share * second.variance,
    )


cdef inline Mean mean_at(const Spot* spot, double noise) noexcept nogil:
    return Mean(spot.x, spot.y, spot.rows * spot.precision, noise * variance_of(spot))


cdef void take_finest(Details* details, Spots spots, Family family, double* counts) noexcept nogil:
    """With the size of the noise. `counts` is room for a number for each block."""
    cdef Py_ssize_t i, block, blocks = (spots.size >> NOISE_BITS) + 1
    cdef double* finest = details.each[0]
    cdef double* noise = details.noise
    cdef double mean = 0, total = 0, before = 0, counted = 0, size, count
    cdef Mean three[3]
    memset(noise, 0, blocks * sizeof(double))
    memset(counts, 0, blocks * sizeof(double))
    finest[0] = finest[spots.size - 1] = 0
    three[1], three[2] = mean_at(spots.each, 1), mean_at(spots.each + (spots.size > 1), 1)
    for i in range(1, spots.size - 1):
        three[0], three[1], three[2] = three[1], three[2], mean_at(spots.each + i + 1, 1)
        finest[i] = detail_at(three + 1, family)
        noise[i >> NOISE_BITS] += fabs(finest[i])
        counts[i >> NOISE_BITS] += not family or family_variance(
            family, (three[0].y + three[1].y + three[2].y) / 3
        ) > 0
    for block in range(blocks):
        mean, total = mean + noise[block], total + counts[block]
    mean = mean / max(total, 1.0) + ROUNDING
    for block in range(blocks):
        size, count = before + noise[block], counted + counts[block]
        before, counted = noise[block], counts[block]
        if block + 1 < blocks:
            size, count = size + noise[block + 1], count + counts[block + 1]
        # Counts say nothing where they are all the same, and there lean on the mean.
        total = QUIETEST * count + (16.0 if family else 1e-3)
        size = (size + total * mean) / (count + total) / MEAN_SIZE
        noise[block] = size * size
        for i in range(block << NOISE_BITS, min((block + 1) << NOISE_BITS, spots.size)):
            finest[i] *= 1 / size


cdef Details open_details(Spots spots, Family family, Pool* pool) noexcept nogil:
    cdef Py_ssize_t i, count = spots.size >> 1
    cdef Mean* means = <Mean*>from_pool(pool, count + 1, sizeof(Mean))
    cdef double* room = doubles_from(pool, 2 * spots.size)
    cdef Details details
    cdef double noise
    details.noise = doubles_from(pool, (spots.size >> NOISE_BITS) + 1)
    details.scales, details.size, details.each[0] = 1, spots.size, room
    if pool.status:
        return details
    take_finest(&details, spots, family, <double*>means)
    for i in range(count):
        noise = details.noise[2 * i >> NOISE_BITS]
        means[i] = mean_of_two(mean_at(spots.each + 2 * i, noise), mean_at(spots.each + 2 * i + 1, noise))
    while count >= FEWEST_MEANS:
        room += spots.size >> (details.scales - 1)
        details.each[details.scales], room[0], room[count - 1] = room, 0, 0
        for i in range(1, count - 1):
            room[i] = detail_at(means + i, family)
        details.scales, count = details.scales + 1, count >> 1
        for i in range(count):
            means[i] = mean_of_two(means[2 * i], means[2 * i + 1])
    give_back(pool, means)
    return details


cdef inline double mean_variance(double reach, double size) noexcept nogil:
    """Of so many terms of an autoregression, times their number."""
    cdef double memory = (reach - 1) / (reach + 1)
    if reach < 1:  # a pattern, which the finest details alone show
        return 1 / size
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
