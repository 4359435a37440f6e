# The Gaussian's fast path. The axis is cut into cells two bandwidths wide. Constant matrices
# turn the moments of the cells round a cell into two polynomials on it, the sums of w K and of
# w K (y - base). Their derivatives give the sums times powers of u, since the n-th derivative of
# K is K times a Hermite polynomial.
#
# The error is absolute: a multiple of the weight in the nearby cells. Each estimate is checked
# against that bound, and is NaN here if the bound does not prove the promise.
#
# Uses shared: tolerances
# Uses base: simd, positions, chebyshev
# Uses common: job

cdef enum:
    MAX_REACH = 5  # cells on each side that an expansion reads; they stay within 12 bandwidths
    MAX_POWERS = 30  # of an expansion

# The rows of a table of cells, after the moments of w and those of w (y - base).
cdef enum:
    BASE_ROW = 2 * CELL_TERMS
    TABLE_ROWS = BASE_ROW + 1


cdef struct PrefixTable:
    # Row r of cell c is rows[r * stride + c]. There are HALO cells before cell 0.
    double* rows
    Py_ssize_t stride


cdef struct Polynomials:
    # The polynomials of LANES neighbouring cells, and what is needed to check them.
    double of_w[MAX_POWERS][LANES]
    double of_y[MAX_POWERS][LANES]
    double base[LANES]
    double error[LANES]
    double heaviest[LANES]  # at least the largest w K
    double spread[LANES]  # at most the spread of y in the window


cdef inline Point cell_centre(const Plan* plan, Point origin, Py_ssize_t cell) noexcept nogil:
    """origin + (2 cell + 1) bandwidths. The product is taken in two parts, each of them exact."""
    cdef double high = plan.bandwidth
    cdef uint64_t bits
    memcpy(&bits, &high, sizeof(bits))
    bits = bits >> 26 << 26
    memcpy(&high, &bits, sizeof(bits))
    origin = moved(origin, (2 * cell + 1) * high)
    origin.lo += (2 * cell + 1) * (plan.bandwidth - high)
    return origin


cdef inline Frame cell_frame(const Plan* plan, Point origin, Py_ssize_t cell) noexcept nogil:
    return Frame(cell_centre(plan, origin, cell), 1 / plan.bandwidth, per_weight(plan), 0)


cdef inline vec table_row(const PrefixTable* table, int row, Py_ssize_t cell) noexcept nogil:
    return load(table.rows + row * table.stride + cell)


cdef inline void bound_polynomials(
    const Plan* plan, const PrefixTable* table, Py_ssize_t cell, const double* errors,
    Polynomials* poly,
) noexcept nogil:
    cdef double heaviest_sample = plan.survey.w_max * per_weight(plan)
    cdef vec error = splat(BEYOND_HALO * plan.x.size * heaviest_sample)
    cdef vec weight, here, heaviest = splat(0), base = splat(0)
    cdef vec lowest = splat(INFINITY), highest = splat(-INFINITY)
    cdef mask occupied
    cdef int distance, side
    for distance in range(HALO, -1, -1):
        for side in range(-1, 2 if distance else 0, 2):
            weight = table_row(table, 0, cell + side * distance)
            error += weight * errors[distance]
            heaviest = vmax(heaviest, weight * CELL_PEAK[distance])
            if distance < MAX_REACH:
                occupied = positive(weight)
                here = table_row(table, BASE_ROW, cell + side * distance)
                base = choose(occupied, here, base)
                lowest = choose(occupied, vmin(lowest, here), lowest)
                highest = choose(occupied, vmax(highest, here), highest)
    store(poly.base, base)
    store(poly.error, error)
    store(poly.heaviest, vmin(heaviest, splat(heaviest_sample)))
    store(poly.spread, highest - lowest)


cdef void translate(
    const Plan* plan, const PrefixTable* table, Py_ssize_t cell, Polynomials* poly
) noexcept nogil:
    """The polynomials of LANES cells from this one on."""
    cdef const Expansion* expansion = &LONG_EXPANSION if plan.degree > 1 else &SHORT_EXPANSION
    cdef const Translation* entry = expansion.entries
    # Mirroring the offset flips the sign of entry j, k when j + k is odd. So rows of even and of
    # odd powers each need only the sum or the difference of the two cells.
    cdef vec inputs[2][(MAX_REACH + 1) * CELL_TERMS][2]
    cdef vec of_w[BLOCK_ROWS]
    cdef vec of_y[BLOCK_ROWS]
    cdef vec left, right, left_y, right_y, left_shift, right_shift
    cdef int distance, k, j, block, slot, row
    bound_polynomials(plan, table, cell, expansion.errors, poly)
    for distance in range(expansion.reach + 1):
        left_shift = table_row(table, BASE_ROW, cell - distance) - load(poly.base)
        right_shift = table_row(table, BASE_ROW, cell + distance) - load(poly.base)
        for k in range(0, CELL_TERMS, 2):
            for j in range(2):
                left = table_row(table, k + j, cell - distance)
                right = table_row(table, k + j, cell + distance)
                row = CELL_TERMS + k + j
                left_y = table_row(table, row, cell - distance) + left * left_shift
                right_y = table_row(table, row, cell + distance) + right * right_shift
                slot = distance * CELL_TERMS + k + j
                inputs[j][slot][0], inputs[j][slot][1] = right + left, right_y + left_y
                inputs[1 - j][slot][0], inputs[1 - j][slot][1] = right - left, right_y - left_y
    for block in range(expansion.terms // BLOCK_ROWS):
        clear(of_w, BLOCK_ROWS)
        clear(of_y, BLOCK_ROWS)
        while entry < expansion.entries + expansion.ends[block]:
            for j in range(BLOCK_ROWS):
                of_w[j] += entry.rows[j] * inputs[block & 1][entry.input][0]
                of_y[j] += entry.rows[j] * inputs[block & 1][entry.input][1]
            entry += 1
        for j in range(BLOCK_ROWS):
            row = (block >> 1) * 2 * BLOCK_ROWS + 2 * j + (block & 1)
            store(poly.of_w[row], of_w[j])
            store(poly.of_y[row], of_y[j])
