# Rows that share one error: readings that repeat, and ties with a common effect.
#
# Uses noise: spots

cdef double SAME_Y = 0.01  # of the root mean square step: a smaller one is jitter

cdef enum:
    LONGEST_FILL = 8  # rows. A value that usually lasts longer is a level of the curve.
    FEWEST_LEVELS = 3  # of a rounding that flickers
    CLIMBED_LEVELS = 8  # and of one that does not


cdef bint is_rounded(Spots spots, double still) noexcept nogil:
    """A rounded curve moves one level at a time. It flickers as it passes from one to the next, or
    climbs through many in a row. Real steps and pulses do neither."""
    cdef Py_ssize_t i, moves = 0, usual = 0, brief = 0, onward = 0, since = 0
    cdef double move, last = 0, level = 0, lowest = 0, highest = 0
    for i in range(1, spots.size):
        move, since = spots.each[i].y - spots.each[i - 1].y, since + 1
        if fabs(move) <= still:
            continue
        if 0.8 * fabs(last) < fabs(move) < 1.25 * fabs(last):
            usual, level = usual + 1, level + (1 if move > 0 else -1)
        if since > LONGEST_FILL // 2:
            lowest, highest = min(lowest, level), max(highest, level)
        brief, onward = brief + (since <= LONGEST_FILL // 2), onward + (move * last > 0)
        moves, last, since = moves + 1, move, 0
    if usual + 1 < 0.9 * moves or 3 * moves > spots.size:
        return False
    if 2 * brief > moves:
        return highest - lowest + 1 >= FEWEST_LEVELS
    return highest - lowest + 1 >= CLIMBED_LEVELS and onward > 0.6 * moves


cdef inline Spot as_one(const Spot* run, Py_ssize_t count) noexcept nogil:
    """Spots that count as one of them does."""
    cdef Spot whole = joined(run, count, False)
    whole.rows /= count
    return whole


cdef Py_ssize_t join_repeats(Spots spots) noexcept nogil:
    """Copied, filled-forward and coarsely rounded readings each count once. Returns how many spots
    are left. Values that agree by chance, or on a level, also agree further apart."""
    cdef Spot* each = spots.each
    cdef Py_ssize_t i, first = 0, count = 0, near = 0, far = 0
    cdef double still = 0
    for i in range(1, spots.size):
        still += (each[i].y - each[i - 1].y) * (each[i].y - each[i - 1].y)
    still = SAME_Y * sqrt(still / spots.size)
    for i in range(LONGEST_FILL, spots.size):
        near += fabs(each[i].y - each[i - 1].y) <= still
        far += fabs(each[i].y - each[i - LONGEST_FILL].y) <= still
    if near < 0.03 * spots.size + LONGEST_FILL or 3 * far > near and not is_rounded(spots, still):
        return spots.size
    for i in range(1, spots.size + 1):
        if i == spots.size or fabs(each[i].y - each[first].y) > still:
            each[count], first, count = as_one(each + first, i - first), i, count + 1
    return count


cdef double TIE_CHANCE = 1.5  # standard errors
cdef double TIE_CLIP = 4.0, TIE_EXCUSED = 10.0


cdef double tie_roughness(Spots spots, double within, double between) noexcept nogil:
    """The mean square of the third differences, over the variance that these parts give them.
    Large ones are cut down, so that a few bends of the curve count for little."""
    cdef Py_ssize_t i = 0, count = 0, step = spots.size // 256 | 1
    cdef double total = 0, contrast, variance, factor
    cdef const Spot* four
    cdef int j, k
    while i + 3 < spots.size:
        four, contrast, variance = spots.each + i, 0, 0
        for j in range(4):
            factor = 1
            for k in range(4):
                factor *= (four[j].x - four[k].x) / (four[3].x - four.x) if k != j else 1.0
            factor = 1 / (factor + (1e-100 if factor >= 0 else -1e-100))
            contrast += factor * (four[j].y - four.y)
            variance += factor * factor * (within / four[j].rows + between) / four[j].precision
        total += min(contrast * contrast / variance, TIE_CLIP)
        i, count = i + step, count + 1
    return (total - TIE_EXCUSED) / (0.92 * count) - TIE_CHANCE * sqrt(3.0 / count)


cdef void discount_ties(Spots spots) noexcept nogil:
    """If the means of ties are rougher than the scatter within them explains, their rows share an
    error, and count as fewer. Copies of a row are the extreme case."""
    cdef double within = 0, freedom = 0, low = 0, high = 1, shared = 0
    cdef Spot* spot
    cdef Py_ssize_t i
    cdef int _
    for i in range(spots.size):
        within += spots.each[i].rows * spots.each[i].within
        freedom += spots.each[i].rows - 1
    if not freedom or spots.size < 4:
        return
    within = within / freedom + ROUNDING * ROUNDING
    if tie_roughness(spots, within, 0) < 1:
        return
    for _ in range(8):  # for the root of the share, since a small one matters in a large tie
        shared = (low + high) / 2
        if tie_roughness(spots, within, within * shared * shared / (1 - shared * shared)) < 1:
            high = shared
        else:
            low = shared
    for i in range(spots.size):
        spot = spots.each + i
        spot.rows /= 1 + (spot.rows - 1) * shared * shared
