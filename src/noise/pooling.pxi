# Joins spots where nothing happens, so that a long smooth series is scored as a short one.
#
# Uses driver: pool
# Uses noise: spots, details

cdef double FEWEST_RUNS = 128  # that a series is pooled into
cdef double LOUD = 4.5  # deviations, from which one detail is a feature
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
    const Details* details, int scale, double power, unsigned char* limits
) noexcept nogil:
    cdef const double* each = details.each[scale]
    cdef Py_ssize_t i, block, first, end, count = details.size >> scale
    cdef double total, before = 0, most = LOUD * LOUD * power
    for block in range((count + LOUD_BLOCK - 1) // LOUD_BLOCK):
        first, end = block * LOUD_BLOCK, min((block + 1) * LOUD_BLOCK, count)
        total = kernels.sum_products(each + first, each + first, end - first)
        if total + before > 2 * LOUD_BLOCK * LOUD_POWER * power + most:
            limit_runs(limits, details.size, scale, first - LOUD_BLOCK, end)
        for i in range(first, end if total > most else first):
            if each[i] * each[i] > most:
                limit_runs(limits, details.size, scale, i, i + 1)
        before = total


cdef Py_ssize_t pool_spots(
    Spots spots, const Details* details, Sharing sharing, Family family, const double* jumps,
    Pool* pool,
) noexcept nogil:
    """No run spans one of the jumps, which end with infinity. Returns how many spots are left.

    The scatter within a run is taken from the finest details, which leave out its slope.
    """
    cdef int scale, top = ilogb(max(spots.size / FEWEST_RUNS, 1.0))
    cdef unsigned char* limits = <unsigned char*>from_pool(pool, spots.size, 1)
    cdef double finest = detail_power(sharing, 1), widest, scatter
    cdef double kept[MOST_SCALES]
    cdef Py_ssize_t i, end, first = 0, count = 0
    cdef Spot* each = spots.each
    cdef Spot whole
    if not (top and limits):
        return spots.size
    memset(limits, top, spots.size)
    for scale in range(min(top + 1, details.scales)):
        mark_loud(details, scale, detail_power(sharing, ldexp(1, scale)) / finest, limits)
        kept[scale] = 1 + sharing.share * (mean_variance(sharing.reach, ldexp(1, scale)) - 1)
    widest = WIDEST_RUN * ldexp(usual_step(spots), top)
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
