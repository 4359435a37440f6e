# Rows that lie far from the median of those round them. A weight that claims such a row is precise
# is not believed, and a robust fit chooses its blend without them.
#
# Uses shared: costs, selection
# Uses driver: chunks, pool

cdef double BELIED = 4.0  # times the root mean square of those distances
cdef double OUTLYING = 6.0  # times their median, as in the robust passes

cdef enum:
    # Rows on each side, for weights and for a robust fit. All that tie with them count too.
    NEAREST_ROWS = 2
    NEAR_ROWS = 5
    NEAR_SPAN = 2 * NEAR_ROWS + 1


cdef struct Around:
    const Axis* x
    Py_ssize_t reach
    Runner* runner
    Pool* pool  # which takes the status of an interruption
    Py_ssize_t tie, after  # the rows of one tie
    Py_ssize_t first, end  # and those round it


cdef inline Around before_ties(
    const Axis* x, Py_ssize_t reach, Pool* pool, Runner* runner
) noexcept nogil:
    return Around(x, reach, runner, pool, 0, 0, 0, 0)


cdef inline bint tied(const Axis* x, Py_ssize_t i) noexcept nogil:
    """With the row before."""
    return x.hi[i] == x.hi[i - 1] and (x.lo == NULL or x.lo[i] == x.lo[i - 1])


cdef inline Py_ssize_t end_of_tie(const Axis* x, Py_ssize_t i) noexcept nogil:
    i += 1
    while i < x.size and tied(x, i):
        i += 1
    return i


cdef inline bint next_tie(Around* rows) noexcept nogil:
    """A large tie needs no neighbours. The order within one plays no part."""
    cdef const Axis* x = rows.x
    if rows.tie // CHUNK < rows.after // CHUNK:
        rows.pool.status = rows.pool.status or interruption(rows.runner)
    if rows.after == x.size or rows.pool.status:
        return False
    rows.tie, rows.after = rows.after, end_of_tie(x, rows.after)
    rows.first, rows.end = rows.tie, rows.after
    if rows.end - rows.first <= 2 * rows.reach:
        rows.first = max(rows.tie - rows.reach, 0)
        rows.end = end_of_tie(x, min(rows.after + rows.reach, x.size) - 1)
        while rows.first and tied(x, rows.first):
            rows.first -= 1
    return True


cdef inline double middle_of(const double* values, Py_ssize_t count, double* room) noexcept nogil:
    """Of five, the least and the greatest of the outer four cannot be the median."""
    cdef double one, other
    if count != 5:
        memcpy(room, values, count * sizeof(double))
        return median_of(room, count)
    one = max(min(values[0], values[1]), min(values[3], values[4]))
    other = min(max(values[0], values[1]), max(values[3], values[4]))
    return max(min(values[2], max(one, other)), min(one, other))


cdef void temper_weights(
    Axis x, const double* y, double* w, Pool* pool, Runner* runner
) noexcept nogil:
    """The weight of a row falls to the usual one round it, as its distance grows from half of
    BELIED to the whole."""
    cdef double* room = doubles_from(pool, x.size)
    cdef double* given = doubles_from(pool, x.size)
    cdef double spread = 0, largest = DBL_MIN, middle, usual, doubt
    cdef Around rows = before_ties(&x, NEAREST_ROWS, pool, runner)
    cdef Py_ssize_t i
    while next_tie(&rows):
        middle = middle_of(y + rows.first, rows.end - rows.first, room)
        for i in range(rows.tie, rows.after):
            given[i], w[i] = w[i], fabs(y[i] / 2 - middle / 2)
            largest = max(largest, w[i])
    for i in range(0 if pool.status else x.size):
        w[i] /= largest
        spread += w[i] * w[i]
    spread, rows = BELIED * sqrt(spread / x.size), before_ties(&x, NEAREST_ROWS, pool, runner)
    while next_tie(&rows):
        usual = 0
        for i in range(rows.tie, rows.after):
            doubt, w[i] = min(2 * w[i] / spread - 1, 1.0) if spread else 0.0, given[i]
            if doubt > 0:
                usual = usual or middle_of(given + rows.first, rows.end - rows.first, room)
            if doubt > 0 and w[i] > usual:
                w[i] = exp(log(w[i]) + doubt * doubt * doubt * (log(usual) - log(w[i])))
    give_back(pool, given)
    give_back(pool, room)


cdef inline void exchange(double* ranked, double old, double new) noexcept nogil:
    """Among NEAR_SPAN ascending values, with no branch."""
    cdef double here, before = -INFINITY
    cdef int i
    for i in range(NEAR_SPAN - 1):
        here = max(ranked[i], -INFINITY if ranked[i] < old else ranked[i + 1])
        ranked[i], before = max(before, min(here, new)), here
    ranked[NEAR_SPAN - 1] = max(before, new)


cdef Py_ssize_t list_inliers(
    Axis x, const double* y, Py_ssize_t* kept, Pool* pool, Runner* runner
) noexcept nogil:
    """By Hampel's filter, with a scale of at least the usual one. Returns how many."""
    cdef double* room = doubles_from(pool, x.size)
    cdef double* distances = doubles_from(pool, x.size)
    cdef double* scales = doubles_from(pool, x.size)
    cdef Around rows = before_ties(&x, NEAR_ROWS, pool, runner)
    cdef Py_ssize_t i, count = 0, end = 0  # of the rows that are ranked
    cdef double ranked[NEAR_SPAN]
    cdef double middle, scale
    while next_tie(&rows):
        if rows.end - rows.first == NEAR_SPAN:
            if end and end == rows.end - 1:
                exchange(ranked, y[rows.first - 1], y[end])
            else:
                for i in range(NEAR_SPAN):
                    ranked[i] = INFINITY
                for i in range(rows.first, rows.end):
                    exchange(ranked, INFINITY, y[i])
            end, middle, scale = rows.end, ranked[NEAR_ROWS], INFINITY
            for i in range(NEAR_ROWS + 1):
                scale = min(
                    scale, max(middle / 2 - ranked[i] / 2, ranked[i + NEAR_ROWS] / 2 - middle / 2)
                )
        else:
            middle = middle_of(y + rows.first, rows.end - rows.first, room)
            for i in range(rows.first, rows.end):
                room[i - rows.first] = fabs(y[i] / 2 - middle / 2)
            scale = median_of(room, rows.end - rows.first)
        for i in range(rows.tie, rows.after):
            distances[i], scales[i] = fabs(y[i] / 2 - middle / 2), scale
    if pool.status:
        return 0
    scale = middle_of(scales, x.size, room)
    for i in range(x.size):
        kept[count] = i
        count += not distances[i] > OUTLYING * max(scales[i], scale)
    return count
