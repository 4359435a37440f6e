# Readings that repeat, and so share one error: copies, values filled forward, and coarse rounding.
#
# Uses noise: spots

cdef double SAME_Y = 0.01  # of the root mean square step: a smaller one is jitter

cdef double FEWEST_REPEATS = 0.03  # of the spots; fewer sway no choice

cdef enum:
    LONGEST_FILL = 8  # rows. A value that usually lasts longer is a level of the curve.
    FEWEST_LEVELS = 3  # of a rounding that flickers
    CLIMBED_LEVELS = 8  # and of one that does not


cdef double rounding_step(Spots spots, double still) noexcept nogil:
    """Or 0. A rounded curve moves one level at a time. It flickers as it passes from one to the
    next, or climbs through many in a row. Real steps and pulses do neither."""
    cdef Py_ssize_t i, moves = 0, usual = 0, brief = 0, onward = 0, since = 0
    cdef double move, step = 0, last = 0, level = 0, lowest = 0, highest = 0, y = NAN
    for i in range(spots.size):
        if spots.each[i].within > still * still:  # a tie that is itself a flicker
            brief += 1
            continue
        move, y, since = spots.each[i].y - y, spots.each[i].y, since + 1
        if not fabs(move) > still:
            continue
        if 0.8 * fabs(last) < fabs(move) < 1.25 * fabs(last):
            step, usual, level = fabs(move), usual + 1, level + (1 if move > 0 else -1)
        if since > LONGEST_FILL // 2:
            lowest, highest = min(lowest, level), max(highest, level)
        brief, onward = brief + (since <= LONGEST_FILL // 2), onward + (move * last > 0)
        moves, last, since = moves + 1, move, 0
    if usual + 1 < 0.9 * moves or 3 * moves > spots.size:
        return 0
    if 2 * brief > moves:
        return step * (highest - lowest + 1 >= FEWEST_LEVELS)
    return step * (highest - lowest + 1 >= CLIMBED_LEVELS and onward > 0.6 * moves)


cdef inline Spot as_one(const Spot* run, Py_ssize_t count) noexcept nogil:
    """Spots that count as one of them does."""
    cdef Spot whole = joined(run, count, False)
    whole.rows /= count
    return whole


cdef Py_ssize_t join_repeats(Spots spots, double* rounding) noexcept nogil:
    """Copied, filled-forward and coarsely rounded readings each count once. Returns how many spots
    are left. Values that agree by chance, or on a level, also agree further apart."""
    cdef Spot* each = spots.each
    cdef Py_ssize_t i, first = 0, count = 0, near = 0, far = 0
    cdef double still = 0, step
    for i in range(1, spots.size):
        still += (each[i].y - each[i - 1].y) * (each[i].y - each[i - 1].y)
    still = SAME_Y * sqrt(still / spots.size)
    for i in range(LONGEST_FILL, spots.size):
        near += fabs(each[i].y - each[i - 1].y) <= still
        far += fabs(each[i].y - each[i - LONGEST_FILL].y) <= still
    if near < FEWEST_REPEATS * spots.size + LONGEST_FILL:
        return spots.size
    rounding[0] = step = rounding_step(spots, still)
    if 3 * far > near and not step:
        return spots.size
    for i in range(1, spots.size + 1):
        if i == spots.size or fabs(each[i].y - each[first].y) > still:
            each[count], first, count = as_one(each + first, i - first), i, count + 1
    for i in range(count if step else 0):  # a run shows its level to within half a step
        each[i].within += each[i].precision * step * step / 48
    return count
