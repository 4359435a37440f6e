# The moments of a grid's cells for unsorted samples with no y. Each cell is cut into slivers so
# narrow that eight powers describe one, so a sample is a single vector addition, in any order.
#
# The powers that are left out change the weight of a sample by 5e-15 of the kernel's peak.
#
# Uses base: simd, positions, chebyshev
# Uses common: job
# Uses cells: translate

cdef enum:
    MAX_SLIVER_CELLS = 1024  # whose slivers fit the second-level cache
    SAMPLES_PER_SLIVER = 4  # with fewer, turning slivers into cells costs more than it saves
    SLIVER_BLOCK = 256
    SLIVER_ROUND = 262144  # samples that are added up before rounding may pile up


cdef inline bint slivers_apply(const Plan* plan, Py_ssize_t cells, Range run) noexcept nogil:
    return plan.bare and cells <= min(MAX_SLIVER_CELLS, size(run) // (SAMPLES_PER_SLIVER * SLIVERS))


cdef inline void add_to_slivers(
    const Plan* plan, Point origin, Range run, Py_ssize_t count, bint weighted, vec* slivers
) noexcept nogil:
    cdef double places[SLIVER_BLOCK]
    cdef double powers[3][SLIVER_BLOCK]  # t, t**2 and t**4
    cdef int index[SLIVER_BLOCK]
    cdef double per_sliver = 0.5 * SLIVERS / plan.bandwidth, scale = per_weight(plan)
    cdef double rounder = 6755399441055744.0  # adding 1.5 * 2**52 rounds to a whole number
    cdef vec numbers = lane_numbers(), position, place, t, terms
    cdef mask fourth = less(splat(3), numbers)
    cdef mask second = less(splat(1), choose(fourth, numbers - 4.0, numbers))
    cdef mask first = positive(numbers - 2.0 * (((0.5 * numbers - 0.25) + rounder) - rounder))
    cdef vec* sums
    cdef Py_ssize_t i
    for i from 0 <= i < size(run) by LANES:
        prefetch(plan.x.hi + run.begin + i, PREFETCH)
        position = offsets(&plan.x, run.begin + i, size(run) - i, origin) * per_sliver - 0.5
        place = (vmin(vmax(position, splat(0)), splat(count - 1.0)) + rounder) - rounder
        t = 2.0 * (position - place)
        store(places + i, place)
        store(powers[0] + i, t)
        store(powers[1] + i, t * t)
        store(powers[2] + i, (t * t) * (t * t))
    for i in range(size(run)):
        index[i] = <int>places[i] * (SLIVER_TERMS // LANES)
    for i in range(size(run)):
        terms = choose(first, splat(powers[0][i]), splat(1))
        if weighted:
            terms *= plan.w[run.begin + i] * scale
        if LANES > 2:
            terms = choose(second, terms * powers[1][i], terms)
        if LANES > 4:
            terms = choose(fourth, terms * powers[2][i], terms)
        sums = slivers + index[i]
        sums[0] += terms
        if LANES < 8:
            sums[4 // LANES] += terms * powers[2][i]
        if LANES < 4:
            terms *= powers[1][i]
            sums[1] += terms
            sums[3] += terms * powers[2][i]


cdef void add_slivers_to_cell(
    const double* powers, double* column, Py_ssize_t stride
) noexcept nogil:
    cdef double moments[CELL_TERMS]
    cdef int i, k
    memset(moments, 0, sizeof(moments))
    for i in range(SLIVERS * SLIVER_TERMS):
        for k in range(CELL_TERMS):
            moments[k] += powers[i] * SLIVERS_TO_CELL[i][k]
    for k in range(CELL_TERMS):
        column[k * stride] += moments[k]


cdef int scatter_in_slivers(
    const Plan* plan, Point origin, Py_ssize_t cells, Range rest, const Table* table
) noexcept nogil:
    cdef size_t cell_size = SLIVERS * SLIVER_TERMS
    cdef void* room = malloc(cells * cell_size * sizeof(double) + sizeof(vec))
    cdef vec* slivers = <vec*>aligned(room)
    cdef Py_ssize_t i, end
    cdef Range run
    while room and size(rest):
        memset(slivers, 0, cells * cell_size * sizeof(double))
        end = min(rest.begin + SLIVER_ROUND, rest.end)
        for i from rest.begin <= i < end by SLIVER_BLOCK:
            run = Range(i, min(i + SLIVER_BLOCK, end))
            if plan.w:
                add_to_slivers(plan, origin, run, cells * SLIVERS, True, slivers)
            else:
                add_to_slivers(plan, origin, run, cells * SLIVERS, False, slivers)
        for i in range(cells):
            add_slivers_to_cell(<double*>slivers + i * cell_size, table.rows + i, table.stride)
        rest.begin = end
    free(room)
    return -1 if size(rest) else 0
