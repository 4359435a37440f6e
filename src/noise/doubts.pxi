# Rows that lie far from the median of those round them. A weight that claims such a row is precise
# is not believed, and a robust fit chooses its blend without them.
#
# Uses shared: selection
# Uses driver: pool

cdef double BELIED = 4.0  # times the root mean square of those distances
cdef double OUTLYING = 6.0  # times their median, as in the robust passes

cdef enum:
    NEIGHBOURHOOD = 5  # rows on each side, and all that tie with those


cdef struct Around:
    Py_ssize_t first, end  # of the rows round a tie
    Py_ssize_t tie, after  # of the tie itself


cdef inline bint tied(const Axis* x, Py_ssize_t i) noexcept nogil:
    """With the row before."""
    return x.hi[i] == x.hi[i - 1] and (x.lo == NULL or x.lo[i] == x.lo[i - 1])


cdef inline Py_ssize_t end_of_tie(const Axis* x, Py_ssize_t i) noexcept nogil:
    i += 1
    while i < x.size and tied(x, i):
        i += 1
    return i


cdef inline bint next_tie(Around* rows, const Axis* x) noexcept nogil:
    """It starts as zeros. A large tie needs no neighbours, and the order within one plays no part."""
    if rows.after == x.size:
        return False
    rows.tie, rows.after = rows.after, end_of_tie(x, rows.after)
    rows.first, rows.end = rows.tie, rows.after
    if rows.end - rows.first <= 2 * NEIGHBOURHOOD:
        rows.first = max(rows.tie - NEIGHBOURHOOD, 0)
        rows.end = end_of_tie(x, min(rows.after + NEIGHBOURHOOD, x.size) - 1)
        while rows.first and tied(x, rows.first):
            rows.first -= 1
    return True


cdef inline double middle_of(const double* values, Around rows, double* room) noexcept nogil:
    memcpy(room, values + rows.first, (rows.end - rows.first) * sizeof(double))
    return median_of(room, rows.end - rows.first)


cdef void temper_weights(Axis x, const double* y, double* w, Pool* pool) noexcept nogil:
    """The weight of a row that lies far out falls to the usual one round it."""
    cdef double* room = doubles_from(pool, x.size)
    cdef double* given = doubles_from(pool, x.size)
    cdef double spread = 0, largest = 0, middle, usual, doubt, step
    cdef Around rows = Around(0, 0, 0, 0)
    cdef Py_ssize_t i
    if pool.status:
        return
    memcpy(given, w, x.size * sizeof(double))
    while next_tie(&rows, &x):
        middle = middle_of(y, rows, room)
        for i in range(rows.tie, rows.after):
            w[i] = fabs(y[i] / 2 - middle / 2)
            largest = max(largest, w[i])
    for i in range(x.size if largest else 0):
        spread += (w[i] / largest) * (w[i] / largest)
    step, rows = BELIED * sqrt(spread / x.size), Around(0, 0, 0, 0)
    while next_tie(&rows, &x):
        usual = 0
        for i in range(rows.tie, rows.after):
            doubt, w[i] = 2 * w[i] / largest / step - 1 if largest else 0.0, given[i]
            if doubt > 0:  # from half of BELIED on, and wholly from there
                usual = usual or middle_of(given, rows, room)
                if w[i] > usual:
                    w[i] = exp(log(w[i]) + min(doubt * doubt * doubt, 1.0) * (log(usual) - log(w[i])))
    give_back(pool, given)
    give_back(pool, room)


cdef Py_ssize_t list_inliers(Axis x, const double* y, Py_ssize_t* kept, Pool* pool) noexcept nogil:
    """By Hampel's filter, with a scale of at least the usual one. Returns how many."""
    cdef double* room = doubles_from(pool, 3 * x.size)
    cdef double* distances = room + x.size if room else NULL
    cdef double* scales = room + 2 * x.size if room else NULL
    cdef Around rows = Around(0, 0, 0, 0)
    cdef Py_ssize_t i, count = 0
    cdef double middle, scale
    if pool.status:
        return 0
    while next_tie(&rows, &x):
        middle = middle_of(y, rows, room)
        for i in range(rows.first, rows.end):
            distances[i] = fabs(y[i] / 2 - middle / 2) if i >= rows.tie else distances[i]
            room[i - rows.first] = fabs(y[i] / 2 - middle / 2)
        scale = median_of(room, rows.end - rows.first)
        for i in range(rows.tie, rows.after):
            scales[i] = scale
    scale = middle_of(scales, Around(0, x.size, 0, 0), room)
    for i in range(x.size):
        kept[count] = i
        count += not distances[i] > OUTLYING * max(scales[i], scale)
    give_back(pool, room)
    return count
