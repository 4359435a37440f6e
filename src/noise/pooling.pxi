# Joins spots where nothing happens, so that a long smooth series is scored as a short one.
#
# Uses driver: pool
# Uses noise: spots, details, tails, sharing, diagnosis

cdef double FEWEST_RUNS = 128  # that a series is pooled into
cdef double LOUD = 4.5  # deviations, from which one detail is a feature; more among very many
cdef double HEAVY_LOUD = 4.0  # the share by which that grows under the heaviest tails
cdef double MODEL_SLACK = 3.0  # times the modelled power, that correlated noise may have
cdef double LOUD_POWER = 2.2  # times the noise's, from which about 32 in a row are
cdef double WIDEST_RUN = 4.0  # times the usual length of a run, so that sparse spots stay apart

cdef enum:
    LOUD_MARGIN = 4  # details round a loud one that keep its resolution
    LOUD_BLOCK = 16


cdef void limit_runs(
    unsigned char* limits, Py_ssize_t size, int scale, Py_ssize_t first, Py_ssize_t end
) noexcept nogil:
    """Round these details, to half their length."""
    cdef unsigned char most = max(scale - 1, 0)
    cdef Py_ssize_t i
    for i in range(max(first - LOUD_MARGIN, 0) << scale, min((end + LOUD_MARGIN) << scale, size)):
        limits[i] = min(limits[i], most)


cdef void mark_loud(
    const Details* details, int scale, double power, double loud, const double* lone,
    unsigned char* limits,
) noexcept nogil:
    """A detail is excused what the largest lone value in each of its three means gives it."""
    cdef const double* each = details.each[scale]
    cdef Py_ssize_t i, block, first, end, count = details.size >> scale
    cdef double total, before = 0, most = loud * loud * power, unit = sqrt(ldexp(1 / 1.5, -scale))
    cdef double size
    for block in range((count + LOUD_BLOCK - 1) // LOUD_BLOCK):
        first, end = block * LOUD_BLOCK, min((block + 1) * LOUD_BLOCK, count)
        total = kernels.sum_products(each + first, each + first, end - first)
        if total > min(LOUD_BLOCK * LOUD_POWER * power, most):
            total = 0
            for i in range(max(first, 1), min(end, count - 1)):
                size = max(fabs(each[i]) - unit * (lone[i] + (lone[i - 1] + lone[i + 1]) / 2), 0.0)
                total += size * size
                if size * size > most:
                    limit_runs(limits, details.size, scale, i, i + 1)
        if total + before > 2 * LOUD_BLOCK * LOUD_POWER * power + most:
            limit_runs(limits, details.size, scale, first - LOUD_BLOCK, end)
        before = total


cdef inline double lifted(const Details* details, Py_ssize_t i) noexcept nogil:
    """The size of the noise at a spot, over that in blocks too far for its value to lift."""
    cdef Py_ssize_t block = i >> NOISE_BITS, last = details.size >> NOISE_BITS
    cdef const double* noise = details.noise
    return sqrt(noise[block] / min(noise[max(block - 3, 0)], noise[min(block + 3, last)]))


cdef void limit_all(
    const Diagnosis* found, Family family, int top, double* lone, unsigned char* limits
) noexcept nogil:
    """To runs of 2**top where nothing is loud. `lone` is room for a number for each spot.

    A lone value is no feature, unless it is wild enough to bend a fit to such runs.
    """
    cdef const Details* details = &found.details
    cdef double finest = detail_power(found.sharing, 1), wild = LOUD * sqrt(ldexp(1, top))
    cdef double power, loud
    cdef Py_ssize_t i
    cdef int scale
    memset(limits, top, details.size)
    for i in range(details.size):
        lone[i] = 0
        if fabs(details.each[0][i]) > LONE and not family:
            lone[i] = lone_size(found.spots, details, i)
            lone[i] = lone[i] if lone[i] * lifted(details, i) < wild else 0.0
    for scale in range(min(top + 1, details.scales)):
        power = detail_power(found.sharing, ldexp(1, scale)) / finest
        if reach_of_sharing(found.sharing):  # the model is only near the truth
            power = min(max(power_of(details, scale).bulk, power), MODEL_SLACK * power)
        loud = max(LOUD, sqrt(2 * log(details.size >> scale)) + 0.5)
        loud *= 1 + HEAVY_LOUD * found.heaviness / sqrt(ldexp(1, scale))
        mark_loud(details, scale, power, loud, lone, limits)
        for i in range(details.size >> (scale + 1)):
            lone[i] = max(lone[2 * i], lone[2 * i + 1])


cdef Py_ssize_t pool_spots(
    const Diagnosis* found, Family family, const double* jumps, Pool* pool
) noexcept nogil:
    """No run spans one of the jumps, which end with infinity. Returns how many spots are left.

    The scatter within a run is taken from the finest details, which leave out its slope.
    """
    cdef const Details* details = &found.details
    cdef Sharing sharing = found.sharing
    cdef Spots spots = found.spots
    cdef int scale, top = ilogb(max(spots.size / FEWEST_RUNS, 1.0))
    cdef unsigned char* limits = <unsigned char*>from_pool(pool, spots.size, 1)
    cdef double* lone = doubles_from(pool, spots.size)
    cdef double finest = detail_power(sharing, 1), scatter
    cdef double widest = WIDEST_RUN * ldexp(found.spacing, top)
    cdef double kept[MOST_SCALES]
    cdef Py_ssize_t i, end, first = 0, count = 0
    cdef Spot* each = spots.each
    cdef Spot whole
    if pool.status or not top:
        return spots.size
    limit_all(found, family, top, lone, limits)
    give_back(pool, lone)
    for scale in range(top + 1):
        kept[scale] = 1 + sharing.share * (mean_variance(sharing.reach, ldexp(1, scale)) - 1)
    while first < spots.size:
        end, scale = first + 1, limits[first]
        while jumps[0] < each[first].x:
            jumps += 1
        while end < spots.size and each[end].x < min(each[first].x + widest, jumps[0]):
            scale = min(scale, limits[end])
            if (end - first) >> scale:
                break
            end += 1
        whole, scatter = joined(each + first, end - first, False), 0
        for i in range(first, end if end - first > 1 else first):
            scatter += details.each[0][i] * details.each[0][i] * details.noise[i >> NOISE_BITS]
        scatter *= max(1 - kept[ilogb(end - first)] / (end - first), 0.0) / finest
        whole.within = 1 - 1 / whole.rows if family else whole.within + scatter / whole.rows
        each[count], first, count = whole, end, count + 1
    give_back(pool, limits)
    return count
