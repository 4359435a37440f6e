# Quantiles where all the samples of a window weigh alike. A few windows' worth are ranked at once.
# The window is then a set of bits, and the quantile a cursor that moves a step for each that
# changes.
#
# Uses shared: selection
# Uses driver: chunks, sort
# Uses statistics: quantile_tree

cdef extern from * nogil:
    int trailing_zeros "__builtin_ctzll"(unsigned long long bits)
    int leading_zeros "__builtin_clzll"(unsigned long long bits)

cdef enum:
    RANKED_WINDOWS = 6  # the samples that are ranked at once, in windows
    FEWEST_RANKED = 512
    WINDOWS_AT_ONCE = 1024
    BIT_LEVELS = 8  # enough for 2**48 samples


cdef struct Ranks:
    Py_ssize_t first, count, capacity  # of the samples
    Keyed* sorted
    Py_ssize_t* of_sample
    double* values  # by rank
    # Bit i of a level says whether word i of the level below has any.
    uint64_t* bits[BIT_LEVELS]
    Py_ssize_t begin, end  # the samples whose bits are set
    Py_ssize_t cursor, below  # a rank, and the bits that are set below it


cdef inline void set_bit(Ranks* ranks, size_t place) noexcept nogil:
    cdef uint64_t old = 0
    cdef int level = 0
    while not old and level < BIT_LEVELS:
        old = ranks.bits[level][place >> 6]
        ranks.bits[level][place >> 6] = old | <uint64_t>1 << (place & 63)
        level, place = level + 1, place >> 6


cdef inline void clear_bit(Ranks* ranks, size_t place) noexcept nogil:
    cdef uint64_t left = 0
    cdef int level = 0
    while not left and level < BIT_LEVELS:
        left = ranks.bits[level][place >> 6] & ~(<uint64_t>1 << (place & 63))
        ranks.bits[level][place >> 6] = left
        level, place = level + 1, place >> 6


cdef inline size_t next_bit(const Ranks* ranks, size_t place) noexcept nogil:
    """The first from this place on. There is one."""
    cdef int level = 0
    while not ranks.bits[level][place >> 6] >> (place & 63):
        level, place = level + 1, (place >> 6) + 1
    place += trailing_zeros(ranks.bits[level][place >> 6] >> (place & 63))
    while level:
        level -= 1
        place = (place << 6) + trailing_zeros(ranks.bits[level][place])
    return place


cdef inline size_t last_bit(const Ranks* ranks, size_t place) noexcept nogil:
    """The last up to this place. There is one."""
    cdef int level = 0
    while not ranks.bits[level][place >> 6] << (63 - (place & 63)):
        level, place = level + 1, (place >> 6) - 1
    place -= leading_zeros(ranks.bits[level][place >> 6] << (63 - (place & 63)))
    while level:
        level -= 1
        place = (place << 6) + 63 - leading_zeros(ranks.bits[level][place])
    return place


cdef int sort_values(Ranks* ranks, const double* y, Runner* runner) noexcept nogil:
    """Even bins over the bulk of the values leave about one in each. The leading bits of a double
    would crowd them."""
    cdef Py_ssize_t i, place, begin = 0, count = ranks.count, bins = 2 * count
    cdef Keyed* spare = ranks.sorted + count
    cdef Py_ssize_t* ends = <Py_ssize_t*>spare
    cdef double drawn[PIVOT_SAMPLES]
    cdef double lowest, scale
    cdef int status = 0
    for i in range(PIVOT_SAMPLES):
        drawn[i] = y[(2 * i + 1) * count // (2 * PIVOT_SAMPLES)]
    select_rank(<double*>drawn, PIVOT_SAMPLES, 1)
    lowest = drawn[1]
    select_rank(<double*>drawn, PIVOT_SAMPLES, PIVOT_SAMPLES - 2)
    scale = 0.6 * bins / max(drawn[PIVOT_SAMPLES - 2] - lowest, 1e-280)
    memset(ends, 0, bins * sizeof(Py_ssize_t))
    for i in range(count):
        place = <Py_ssize_t>min(max(0, (y[i] - lowest) * scale + 0.2 * bins), bins - 1.0)
        ranks.of_sample[i], ends[place] = place, ends[place] + 1
    for i in range(bins):
        ends[i], begin = begin, begin + ends[i]
    for i in range(count):
        place = ends[ranks.of_sample[i]]
        ranks.sorted[place], ends[ranks.of_sample[i]] = Keyed(sort_key(y[i]), i), place + 1
    begin = 0
    while begin + FEW_KEYS < count and not status:
        place, i = ranks.of_sample[ranks.sorted[begin].row], begin + FEW_KEYS // 2
        if ranks.of_sample[ranks.sorted[i].row] == place:
            while begin and ranks.of_sample[ranks.sorted[begin - 1].row] == place:
                begin -= 1
            while i < count and ranks.of_sample[ranks.sorted[i].row] == place:
                i += 1
            status = sort_keys(ranks.sorted + begin, spare, i - begin, runner)
        begin = i
    if not status:
        insert_keys(ranks.sorted, ranks.sorted, count)
    return status


cdef int rank_samples(
    Ranks* ranks, const double* y, Py_ssize_t first, Py_ssize_t count, Runner* runner
) noexcept nogil:
    cdef Py_ssize_t i, words = count // 32 + 3 * BIT_LEVELS
    cdef int level, status
    if count > ranks.capacity:
        free(ranks.sorted)
        ranks.sorted, ranks.capacity = <Keyed*>new_array(48 * count + 8 * words), count
        if not ranks.sorted:
            return KERNSMOOTH_NO_MEMORY
    ranks.of_sample = <Py_ssize_t*>(ranks.sorted + 2 * count)
    ranks.values = <double*>(ranks.sorted + 2 * count) + count
    ranks.bits[0] = <uint64_t*>(ranks.sorted + 3 * count)
    memset(ranks.bits[0], 0, 8 * words)
    for level in range(1, BIT_LEVELS):
        ranks.bits[level] = ranks.bits[level - 1] + (count >> 6 * level) + 2
    ranks.first, ranks.count, ranks.begin, ranks.end = first, count, first, first
    ranks.cursor = ranks.below = 0
    # The sort reads each value twice, and would be quadratic if the two differed.
    memcpy(ranks.values, y + first, count * sizeof(double))
    if kernels.finite_run(ranks.values, count) < count:
        return KERNSMOOTH_NOT_FINITE
    status = sort_values(ranks, ranks.values, runner)
    for i in range(0 if status else count):
        ranks.of_sample[ranks.sorted[i].row], ranks.values[i] = i, y[first + ranks.sorted[i].row]
    return status or interruption(runner)


cdef inline double window_quantile(
    Ranks* ranks, Py_ssize_t begin, Py_ssize_t end, double level, double rounding
) noexcept nogil:
    """For a window within the ranked samples, which is not empty and has not moved back."""
    cdef Py_ssize_t i, rank, cursor = ranks.cursor, below = ranks.below, count = end - begin
    cdef Py_ssize_t lower = <Py_ssize_t>((level - rounding) * count)
    for i in range(max(ranks.end, begin), end):
        rank = ranks.of_sample[i - ranks.first]
        set_bit(ranks, rank)
        below += rank < cursor
    for i in range(ranks.begin, min(begin, ranks.end)):
        rank = ranks.of_sample[i - ranks.first]
        clear_bit(ranks, rank)
        below -= rank < cursor
    while below > lower:
        cursor, below = last_bit(ranks, cursor - 1), below - 1
    cursor = next_bit(ranks, cursor)
    while below < lower:
        cursor, below = next_bit(ranks, cursor + 1), below + 1
    ranks.begin, ranks.end, ranks.cursor, ranks.below = begin, end, cursor, below
    if (level + rounding) * count < lower + 1 or lower + 1 == count:
        return ranks.values[cursor]
    return midpoint(ranks.values[cursor], ranks.values[next_bit(ranks, cursor + 1)])


cdef int run_quantiles(
    const Plan* plan, const Request* request, double* out, Tally* tally, Runner* runner
) noexcept nogil:
    cdef Py_ssize_t ends[2 * WINDOWS_AT_ONCE]
    cdef Py_ssize_t i, begin, end, count, start, size = request.at.size
    cdef double rounding = share_rounding(request.level)
    cdef int status = 0
    cdef Ranks ranks
    memset(&ranks, 0, sizeof(ranks))
    start = -WINDOWS_AT_ONCE
    while start + WINDOWS_AT_ONCE < size:
        start += WINDOWS_AT_ONCE
        kernels.find_windows(plan, request, start, min(start + WINDOWS_AT_ONCE, size), ends)
        for i in range(min(size - start, <Py_ssize_t>WINDOWS_AT_ONCE)):
            begin, end = ends[2 * i], ends[2 * i + 1]
            if begin == end:
                out[start + i] = NAN
                tally.empty += 1
                continue
            if end > ranks.first + ranks.count or begin < ranks.begin or end < ranks.end:
                count = min(max(RANKED_WINDOWS * (end - begin), FEWEST_RANKED), plan.x.size - begin)
                status = rank_samples(&ranks, plan.y, begin, count, runner)
                if status:
                    break
            out[start + i] = window_quantile(&ranks, begin, end, request.level, rounding)
        if status:
            break
    free(ranks.sorted)
    return status
