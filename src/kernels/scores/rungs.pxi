# The residuals and leverages of local polynomials at one bandwidth, to score them by.
#
# Spots are gathered in cells, and all in a cell share one polynomial: that of least squares with
# the kernel at the cell's centre. So a level costs the same at any bandwidth. The kernel is the
# Gaussian.
#
# Uses base: simd

cdef double CELL_SPAN = 0.5857  # bandwidths; no simple fraction, so no lattice of x meets an edge
cdef double PIVOT_RIDGE = 1e-11  # of its moment, so that rounding alone gives a term no weight

cdef enum:
    # The columns of the cells. The moments are about the centre, in bandwidths.
    CENTRE, SIDE, LAST_SPOT, MOMENTS
    PRODUCTS = MOMENTS + 5
    # Of the polynomials that are orthogonal under the kernel. Their coefficients follow.
    SHAPES = PRODUCTS + 3


cdef Py_ssize_t gather_cells(
    const Scores* scores, double bandwidth, double* cells, Py_ssize_t stride
) noexcept nogil:
    cdef const Spot* spots = scores.spots
    cdef Py_ssize_t i, k, first = 0, end, count = 0
    cdef double total, lean, centre, u, term, unit = 1 / bandwidth
    cdef double sums[8]
    while first < scores.size:
        end, total, lean = first + 1, spots[first].w, 0
        while end < scores.size and scores.sides[end] == scores.sides[first] and (
            spots[end].x - spots[first].x < CELL_SPAN * bandwidth
        ):
            lean += spots[end].w * (spots[end].x - spots[first].x)
            total, end = total + spots[end].w, end + 1
        centre = spots[first].x + lean / total
        for k in range(8):
            sums[k] = 0
        for i in range(first, end):
            u, term = (spots[i].x - centre) * unit, spots[i].w
            for k in range(5):
                sums[k] += term
                if k < 3:
                    sums[5 + k] += term * spots[i].y
                term *= u
        cells[CENTRE * stride + count], cells[SIDE * stride + count] = centre, scores.sides[first]
        cells[LAST_SPOT * stride + count] = end
        for k in range(8):
            cells[(MOMENTS + k) * stride + count] = sums[k]
        first, count = end, count + 1
    for k in range(SHAPES):
        for i in range(LEVEL_PAD):
            cells[k * stride + count + i] = cells[k * stride - 1 - i] = -1.0 if k == SIDE else 0.0
    return count


cdef inline void add_shifted(
    vec* sums, const double* moments, Py_ssize_t stride, int count, vec shift, vec weight
) noexcept nogil:
    """By Pascal's triangle."""
    cdef vec moved[5]
    cdef int j, k
    for k in range(count):
        moved[k] = load(moments + k * stride)
    for j in range(1, count):
        for k in range(count - 1, j - 1, -1):
            moved[k] += shift * moved[k - 1]
    for k in range(count):
        sums[k] += weight * moved[k]


cdef inline void sum_near_cells(
    const double* cell, Py_ssize_t stride, double unit, double reach, mask real, int step,
    vec* sums,
) noexcept nogil:
    """On one side of each of a vector of cells; on the right, with the cell itself."""
    cdef vec centre = load(cell), side = load(cell + SIDE * stride), u, weight
    cell += min(step, 0)
    while True:
        u = (load(cell) - centre) * unit
        real &= less(vabs(u), splat(reach))
        real &= at_most(vabs(load(cell + SIDE * stride) - side), splat(0))
        if not lanes_set(real):
            return
        u = keep(real, u)
        weight = u * u * (-M_LOG2E / 2)
        raise_two(&weight, 1)
        weight = keep(real, weight)
        add_shifted(sums, cell + MOMENTS * stride, stride, 5, u, weight)
        add_shifted(sums + 5, cell + PRODUCTS * stride, stride, 3, u, weight)
        cell += step


cdef void solve_level(
    double* cells, Py_ssize_t stride, Py_ssize_t count, double unit, double reach
) noexcept nogil:
    """The polynomials are 1, u - mean, and u**2 - spread - lean (u - mean)."""
    cdef vec sums[8]
    cdef vec found[9]
    cdef vec mean, spread, lean, skew, slope
    cdef Py_ssize_t i = 0
    cdef int k
    while i < count:
        clear(sums, 8)
        sum_near_cells(cells + i, stride, unit, reach, first_lanes(count - i), 1, sums)
        sum_near_cells(cells + i, stride, unit, reach, first_lanes(count - i), -1, sums)
        found[3] = reciprocal(sums[0] + 1e-100)
        mean, spread = sums[1] * found[3], sums[2] * found[3]
        found[4] = reciprocal(sums[2] * (1 + PIVOT_RIDGE) - sums[1] * mean + 1e-100)
        skew, slope = sums[3] - sums[2] * mean, sums[6] - sums[5] * mean
        lean = skew * found[4]
        found[5] = reciprocal(sums[4] * (1 + PIVOT_RIDGE) - sums[2] * spread - skew * lean + 1e-100)
        found[0], found[1], found[2] = mean, spread, lean
        found[6], found[7] = sums[5] * found[3], slope * found[4]
        found[8] = (sums[7] - sums[5] * spread - slope * lean) * found[5]
        for k in range(9):
            store(cells + (SHAPES + k) * stride + i, found[k])
        i += LANES


cdef void fit_level(
    const Scores* scores, int level, double bandwidth, const int* degrees, double* room
) noexcept nogil:
    """With a degree up to 2 for each kind. `room` has LEVEL_COLUMNS of the spots and two pads.

    A fit that is narrower than a run has the degrees of freedom that evenly spaced rows give it.
    """
    cdef Py_ssize_t stride = scores.size + 2 * LEVEL_PAD, place, cell, i = 0
    cdef double* cells = room + LEVEL_PAD
    cdef Py_ssize_t count = gather_cells(scores, bandwidth, cells, stride)
    cdef double unit = 1 / bandwidth, u, line, bend, drift
    cdef double residuals[3]
    cdef double leverages[3]
    cdef double found[9]
    cdef const Spot* spot
    cdef int k
    solve_level(cells, stride, count, unit, scores.reach)
    for cell in range(count):
        for k in range(9):
            found[k] = cells[(SHAPES + k) * stride + cell]
        drift = found[7] * found[3] / found[4]  # of the mean, as the kernel moves
        while i < cells[LAST_SPOT * stride + cell]:
            spot = scores.spots + i
            u = (spot.x - cells[cell]) * unit
            line = u - found[0]
            bend = u * u - found[1] - found[2] * line
            residuals[0], leverages[0] = spot.y - found[6], found[3]
            residuals[1] = residuals[0] - found[7] * line
            residuals[2] = residuals[1] - found[8] * bend
            residuals[0] -= drift * u
            leverages[1] = leverages[0] + found[4] * line * line
            leverages[2] = leverages[1] + found[5] * bend * bend
            for k in range(scores.kinds):
                place = (i * scores.kinds + k) * scores.levels + level
                scores.residuals[place] = residuals[degrees[k]]
                scores.leverages[place] = max(
                    min(leverages[degrees[k]] * spot.w, 1.0),
                    min(spot.span * unit * (0.6 if degrees[k] == 2 else 0.4), spot.rows),
                )
            i += 1
