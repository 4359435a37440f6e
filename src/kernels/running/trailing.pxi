# The mean, sum or deviation of each row and those just before it, when every window holds as many.
# It is the method of prefix/box.pxi with no tables: a block's suffix sums wait in the output for
# its prefix sums.
#
# Uses shared: tolerances
# Uses base: simd, chebyshev
# Uses running: rows

cdef enum:
    MOST_TRAILING_LAGS = 12  # rows of a window that are simply added up


cdef struct Pair:
    vec sums, squares


cdef inline Pair pair_of(vec values, vec base, Quantity quantity) noexcept nogil:
    if quantity != TOTAL:
        values -= base
    return Pair(values, values * values)


cdef inline Pair plus(Pair a, Pair b) noexcept nogil:
    return Pair(a.sums + b.sums, a.squares + b.squares)


cdef inline vec trailing_value(
    Pair pair, vec base, vec count, double ddof, Quantity quantity
) noexcept nogil:
    """NaN if it is in doubt. With too few rows for `ddof`, it means nothing."""
    cdef vec spread, share = reciprocal(count)
    if quantity != DEVIATION:
        return pair.sums if quantity == TOTAL else base + pair.sums * share
    spread = pair.squares - pair.sums * pair.sums * share
    return choose(
        at_most(pair.squares, spread * MOST_CANCELLED_IN_BOX) & (
            less(splat(LEAST_BOX_SQUARE), pair.squares) | at_most(vabs(pair.sums), splat(0))
        ), vsqrt(spread * reciprocal(vmax(count - ddof, splat(1)))), splat(NAN),
    )


cdef inline Pair load_pair(
    const double* sums, const double* squares, Py_ssize_t count, Quantity quantity
) noexcept nogil:
    cdef vec first = load(sums) if count >= LANES else load_some(sums, count)
    return Pair(first, load(squares) if quantity == DEVIATION else first)


cdef inline void store_pair(
    double* sums, double* squares, Pair pair, Py_ssize_t count, Quantity quantity
) noexcept nogil:
    """The squares have a vector to spare."""
    if count >= LANES:
        store(sums, pair.sums)
    else:
        store_some(sums, pair.sums, count)
    if quantity == DEVIATION:
        store(squares, pair.squares)


cdef inline vec store_values(double* out, vec values, Py_ssize_t count) noexcept nogil:
    """Returns NaN in some lane if one is not finite, and else 0."""
    if count >= LANES:
        store(out, values)
        return values * 0.0
    store_some(out, values, count)
    return keep(first_lanes(count), values) * 0.0


cdef inline void sum_suffixes(
    const Trailing* job, const double* y, vec base, Py_ssize_t count, double* out, Quantity quantity
) noexcept nogil:
    """out[i] is the sum from i to the end of the window, for the first `count`."""
    cdef Pair sums, total, carried = Pair(splat(0), splat(0))
    cdef Py_ssize_t i, length = job.window, start = (length - 1) & -SUM_BLOCK
    cdef double* squares = job.room
    cdef vec values
    while start >= 0:
        total, i = Pair(splat(0), splat(0)), (min(start + SUM_BLOCK, length) - 1) & -LANES
        while i >= start:
            values = load(y + i) if i + LANES <= length else choose(
                first_lanes(length - i), load_some(y + i, length - i), base
            )
            sums = pair_of(values, base, quantity)
            sums = Pair(suffix_sums(sums.sums), suffix_sums(sums.squares))
            if i < count:
                store_pair(
                    out + i, squares + i, plus(sums, plus(total, carried)), count - i, quantity
                )
            total = plus(total, Pair(splat_first(sums.sums), splat_first(sums.squares)))
            i -= LANES
        carried, start = plus(carried, total), start - SUM_BLOCK


cdef inline vec add_prefixes(
    const Trailing* job, const double* y, vec base, Py_ssize_t count, bint first, double* out,
    Quantity quantity,
) noexcept nogil:
    """The rows after the first of a block, whose suffixes hold that one. In the `first` block,
    nothing comes before. Returns as `store_values` does."""
    cdef Pair sums, found, total, carried = Pair(splat(0), splat(0))
    cdef vec values, poison = splat(0), rows = splat(job.window)
    cdef double* squares = job.room
    cdef double ddof = job.ddof
    cdef Py_ssize_t i, start = 0
    while start < count:
        total, i = Pair(splat(0), splat(0)), start
        while i < min(start + SUM_BLOCK, count):
            prefetch(y + i, PREFETCH)
            values = load(y + i) if count - i >= LANES else load_some(y + i, count - i)
            if quantity == TOTAL and not (i or first):
                values = keep(positive(lane_numbers()), values)
            sums = pair_of(values, base, quantity)
            sums = Pair(prefix_sums(sums.sums), prefix_sums(sums.squares))
            found = plus(sums, plus(total, carried))
            total = plus(total, Pair(splat_last(sums.sums), splat_last(sums.squares)))
            if first:
                rows = lane_numbers() + (i + 1.0)
            else:
                found = plus(found, load_pair(out + i, squares + i, count - i, quantity))
            values = trailing_value(found, base, rows, ddof, quantity)
            poison, i = poison + store_values(out + i, values, count - i), i + LANES
        carried, start = plus(carried, total), start + SUM_BLOCK
    return poison


cdef inline vec add_lags(
    const Trailing* job, const double* y, Py_ssize_t count, double* out, Quantity quantity
) noexcept nogil:
    """For whole runs of four vectors, each row from itself."""
    cdef vec poison = splat(0), rows = splat(job.window)
    cdef Py_ssize_t lag, i = 0, window = job.window
    cdef double ddof = job.ddof
    cdef Pair sums[4]
    cdef vec bases[4]
    cdef int k
    while i < count:
        for k in range(4):
            bases[k] = load(y + i + k * LANES)
            sums[k] = pair_of(bases[k], bases[k], quantity)
        for lag in range(1, window):
            for k in range(4):
                sums[k] = plus(sums[k], pair_of(load(y + i + k * LANES - lag), bases[k], quantity))
        for k in range(4):
            poison += store_values(
                out + i + k * LANES, trailing_value(sums[k], bases[k], rows, ddof, quantity), LANES
            )
        i += 4 * LANES
    return poison


cdef inline vec trail_rows(
    const Trailing* job, Py_ssize_t begin, Py_ssize_t end, Quantity quantity
) noexcept nogil:
    cdef const double* y = <const double*>job.y.data
    cdef double* out = <double*>job.out.data
    cdef vec base, poison = splat(0)
    cdef Py_ssize_t count
    while begin < end:
        count = (end - begin) & -(4 * LANES)
        if begin and count and job.window <= MOST_TRAILING_LAGS:
            poison += add_lags(job, y + begin, count, out, quantity)
        else:
            count = min(job.window, end - begin)
            base = splat(0.0 if quantity == TOTAL else y[begin])
            if begin:
                sum_suffixes(job, y + begin - job.window + 1, base, count, out, quantity)
                poison += add_prefixes(job, y + begin, base, count, False, out, quantity)
            else:
                poison += add_prefixes(job, y, base, count, True, out, quantity)
        begin, out = begin + count, out + count
    return poison


cdef inline vec trail_columns(
    const Trailing* job, Py_ssize_t begin, Py_ssize_t end, Quantity quantity
) noexcept nogil:
    """The same for adjacent columns, with one to a lane. Two rows of the room hold their sums."""
    cdef Trailing own = job[0]
    cdef Py_ssize_t i, j, row, count, width = own.y.columns, padded = (width + 7) & -8
    cdef double* sums = own.room
    cdef double* squares = sums + padded
    cdef const double* bases
    cdef const double* y
    cdef double* kept
    cdef double* out
    cdef vec base, rows, poison = splat(0)
    cdef Pair pair
    row = begin
    while row < end:
        count, bases = min(own.window, end - row), row_of_matrix(own.y, row)
        memset(sums, 0, 16 * padded)
        for i in range(own.window - 2 if row else -1, -1, -1):
            y, kept = row_of_matrix(own.y, row - own.window + 1 + i), squares + (i + 1) * padded
            out, j = row_of_matrix(own.out, row - begin + min(i, count - 1)), 0
            while j < width:
                base = load_some(bases + j, width - j)
                pair = pair_of(load_some(y + j, width - j), base, quantity)
                pair = plus(pair, load_pair(sums + j, squares + j, LANES, quantity))
                store_pair(sums + j, squares + j, pair, LANES, quantity)
                store_pair(out + j, kept + j, pair, width - j, quantity)
                j += LANES
        memset(sums, 0, 16 * padded)
        for i in range(count):
            y, kept = row_of_matrix(own.y, row + i), squares + (i + 1) * padded
            out, j = row_of_matrix(own.out, row - begin + i), 0
            rows = splat(own.window if row else i + 1)
            while j < width:
                base = load_some(bases + j, width - j)
                pair = pair_of(load_some(y + j, width - j), base, quantity)
                pair = plus(pair, load_pair(sums + j, squares + j, LANES, quantity))
                store_pair(sums + j, squares + j, pair, LANES, quantity)
                if row and i < own.window - 1:
                    pair = plus(pair, load_pair(out + j, kept + j, width - j, quantity))
                poison += store_values(
                    out + j, trailing_value(pair, base, rows, own.ddof, quantity), width - j
                )
                j += LANES
        row += count
    return poison


cdef inline double* row_of_matrix(Matrix matrix, Py_ssize_t row) noexcept nogil:
    return <double*>(matrix.data + row * matrix.row_stride)


cdef inline vec trail_of(
    const Trailing* job, Py_ssize_t begin, Py_ssize_t end, Quantity quantity
) noexcept nogil:
    if job.y.columns > 1:
        return trail_columns(job, begin, end, quantity)
    return trail_rows(job, begin, end, quantity)


cdef bint trail(const Trailing* job, Py_ssize_t begin, Py_ssize_t end) noexcept nogil:
    """Write those of the rows begin .. end from the start of `out`. Returns whether all are
    finite, as they are if their y are and none is in doubt. `begin` is 0, or has a whole window."""
    cdef vec poison
    if job.quantity == ESTIMATE:
        poison = trail_of(job, begin, end, ESTIMATE)
    elif job.quantity == TOTAL:
        poison = trail_of(job, begin, end, TOTAL)
    else:
        poison = trail_of(job, begin, end, DEVIATION)
    return lanes_set(at_most(poison, splat(0))) == ALL_LANES
