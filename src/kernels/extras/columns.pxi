# From the columns that users hold to doubles with no absent rows, a piece at a time.
#
# Uses base: simd, chebyshev
# Uses index: survey

cdef double TWO_TO_32 = 4294967296.0

ctypedef fused Stored:
    double
    float
    int32_t
    int16_t
    int8_t
    uint32_t
    uint16_t
    uint8_t


cdef inline void copy_values(
    const Stored* data, Py_ssize_t stride, RowSet rows, double* out
) noexcept nogil:
    """Loops with a constant stride become vector code."""
    cdef Py_ssize_t i
    if rows.listed:
        for i in range(rows.size):
            out[i] = data[rows.listed[i] * stride]
        return
    data, stride = data + rows.first * stride, stride * rows.step
    if stride == 1:
        for i in range(rows.size):
            out[i] = data[i]
    elif stride == -1:
        for i in range(rows.size):
            out[i] = data[-i]
    else:
        for i in range(rows.size):
            out[i] = data[i * stride]


cdef inline double near_double(uint64_t whole) noexcept nogil:
    """An integer under 2**51 in size. AVX2 has no instruction for this."""
    cdef double value = ROUNDER
    cdef uint64_t bits
    memcpy(&bits, &value, sizeof(bits))
    bits += whole
    memcpy(&value, &bits, sizeof(bits))
    return value - ROUNDER


cdef inline uint64_t copy_near(
    const uint64_t* data, Py_ssize_t stride, const Py_ssize_t* listed, Py_ssize_t count,
    uint64_t origin, double* out,
) noexcept nogil:
    """Returns 0 if all the offsets were small enough."""
    cdef uint64_t whole, beyond = 0
    cdef Py_ssize_t i
    for i in range(count):
        whole = data[(listed[i] if listed else i) * stride] - origin
        beyond |= whole + (<uint64_t>1 << 51)
        out[i] = near_double(whole)
    return beyond >> 52


cdef inline bint copy_far(
    const uint64_t* data, Py_ssize_t stride, const Py_ssize_t* listed, Py_ssize_t count,
    uint64_t origin, uint64_t absent, double* hi, double* lo,
) noexcept nogil:
    """Returns whether any low part is not 0."""
    cdef uint64_t value, whole, bits, some = 0
    cdef double high, low, total
    cdef Py_ssize_t i
    for i in range(count):
        value = data[(listed[i] if listed else i) * stride]
        whole = (value - origin) ^ <uint64_t>1 << 63
        high = (near_double(whole >> 32) - 0.5 * TWO_TO_32) * TWO_TO_32
        low = near_double(whole & <uint64_t>0xffffffffU)
        total = high + low
        low -= total - high
        hi[i], lo[i] = NAN if value == absent != 0 else total, low
        memcpy(&bits, &low, sizeof(bits))
        some |= bits
    return some != 0


cdef bint read_wholes(
    const Column* column, RowSet rows, int64_t origin, double* hi, double* lo
) noexcept nogil:
    cdef const uint64_t* data = <const uint64_t*>column.data
    cdef uint64_t absent = <uint64_t>(column.storage == TIMES) << 63
    cdef Py_ssize_t stride = column.stride
    if not rows.listed:
        data, stride = data + rows.first * stride, stride * rows.step
    if stride == 1 and not rows.listed:
        return copy_near(data, 1, NULL, rows.size, origin, hi) and copy_far(
            data, 1, NULL, rows.size, origin, absent, hi, lo
        )
    return copy_near(data, stride, rows.listed, rows.size, origin, hi) and copy_far(
        data, stride, rows.listed, rows.size, origin, absent, hi, lo
    )


cdef bint read_column(
    const Column* column, RowSet rows, int64_t origin, double* hi, double* lo
) noexcept nogil:
    """Write these rows as doubles. Those of 64-bit integers are less the origin, as is a count.
    Returns whether they have low parts too."""
    cdef Py_ssize_t i, stride = column.stride, count = rows.size
    cdef vec counts
    if column.storage == INT64 or column.storage == TIMES:
        return read_wholes(column, rows, origin, hi, lo)
    if column.storage == COUNT:
        i, counts = 0, lane_numbers() - <double>origin
        while i < count:
            store_some(hi + i, counts, count - i)
            i, counts = i + LANES, counts + <double>LANES
    elif column.storage == FLOAT64:
        copy_values(<const double*>column.data, stride, rows, hi)
    elif column.storage == FLOAT32:
        copy_values(<const float*>column.data, stride, rows, hi)
    elif column.storage == INT32:
        copy_values(<const int32_t*>column.data, stride, rows, hi)
    elif column.storage == INT16:
        copy_values(<const int16_t*>column.data, stride, rows, hi)
    elif column.storage == INT8:
        copy_values(<const int8_t*>column.data, stride, rows, hi)
    elif column.storage == UINT32:
        copy_values(<const uint32_t*>column.data, stride, rows, hi)
    elif column.storage == UINT16:
        copy_values(<const uint16_t*>column.data, stride, rows, hi)
    else:
        copy_values(<const uint8_t*>column.data, stride, rows, hi)
    return False


cdef inline mask present_lanes(const Plan* rows, Py_ssize_t i, Py_ssize_t count) noexcept nogil:
    cdef mask present = finite(load_some(rows.y + i, count)) & first_lanes(count)
    if rows.w:
        present &= positive(load_some(rows.w + i, count)) & finite(load_some(rows.w + i, count))
    return present


cdef bint any_absent(const Plan* rows) noexcept nogil:
    """Whether a y is not finite, or a weight not positive."""
    cdef Py_ssize_t i
    i = 0
    while i < rows.x.size:
        prefetch(rows.y + i, PREFETCH)
        if lanes_set(present_lanes(rows, i, rows.x.size - i) ^ first_lanes(rows.x.size - i)):
            return True
        i += LANES
    return False


cdef inline Py_ssize_t drop_rows(
    Plan rows, bint plain, bint omit, double** copies, double* visible, double earlier
) noexcept nogil:
    cdef const double* sources[4]
    cdef Py_ssize_t i, j, count, kept = 0
    cdef double* targets[4]
    cdef double y, w
    cdef mask present
    cdef unsigned left
    cdef int k
    if plain:
        rows.x.lo, rows.w = NULL, NULL
    sources[0], sources[1], sources[2], sources[3] = rows.x.hi, rows.x.lo, rows.y, rows.w
    for k in range(4):
        targets[k] = copies[k]
    i = -LANES
    while i + LANES < rows.x.size:
        i += LANES
        count = rows.x.size - i
        prefetch(rows.y + i, PREFETCH)
        if count >= LANES:
            present = present_lanes(&rows, i, LANES)
        else:
            present = present_lanes(&rows, i, count)
        if visible:
            store(visible + i, prefix_sums(keep(present, splat(1))) + (earlier + kept))
        if lanes_set(present) == ALL_LANES:
            for k in range(4):
                if sources[k]:
                    store(targets[k] + kept, load(sources[k] + i))
            kept += LANES
            continue
        for k in range(4):
            if sources[k]:
                store(targets[k] + kept, packed(present, load_some(sources[k] + i, count)))
        kept += count_set(present)
        left = lanes_set(present ^ first_lanes(count))
        while left:
            j, left = i + lowest_bit(left), left & (left - 1)
            y, w = rows.y[j], rows.w[j] if rows.w else 1.0
            if fabs(y) == INFINITY or w == INFINITY or w < 0 or not (omit or y == y and w == w):
                return -1
    return kept


cdef Py_ssize_t drop_absent_rows(
    const Plan* rows, bint omit, double** copies, double* visible, double earlier
) noexcept nogil:
    """Copy hi, lo, y and w where they have weight, to arrays with a vector to spare. Any `visible`
    takes the count up to each row, from `earlier` on. Returns how many; or -1 for an infinity, a
    negative weight, or a NaN that is not to be omitted."""
    if rows.x.lo or rows.w or visible:
        return drop_rows(rows[0], False, omit, copies, visible, earlier)
    return drop_rows(rows[0], True, omit, copies, NULL, 0)


cdef double largest_size(const double* values, Py_ssize_t count) noexcept nogil:
    """NaN if any is not finite."""
    cdef Extremes seen = Extremes(splat(0), splat(0), splat(0))
    note_run(&seen, values, Range(0, count))
    return max(highest_lane(seen.highest), -lowest_lane(seen.lowest)) if all_finite(&seen) else NAN


cdef Py_ssize_t finite_run(const double* values, Py_ssize_t count) noexcept nogil:
    """How many come before the first that is not finite."""
    cdef Py_ssize_t i
    cdef mask bad
    i = 0
    while i < count:
        bad = ~finite(load_some(values + i, count - i))
        if lanes_set(bad):
            return i + first_set(bad)
        i += LANES
    return count


cdef Py_ssize_t rows_outside(
    const double* values, Py_ssize_t count, double middle, double radius, Py_ssize_t* rows
) noexcept nogil:
    """List those that are not within the radius, which should be few. Returns how many."""
    cdef Py_ssize_t i = 0, found = 0
    cdef unsigned outside
    while i < count:
        prefetch(values + i, PREFETCH)
        outside = ALL_LANES ^ lanes_set(
            less(vabs(load_some(values + i, count - i) - middle), splat(radius))
        )
        while outside and i + lowest_bit(outside) < count:
            rows[found], found = i + lowest_bit(outside), found + 1
            outside &= outside - 1
        i += LANES
    return found
