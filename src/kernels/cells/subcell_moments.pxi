# The moments of a grid's cells for unsorted samples with no y. Each cell is cut into subcells so
# narrow that eight powers describe one, so a sample is a single vector addition, in any order.
#
# The powers that are left out change the weight of a sample by 5e-15 of the kernel's peak.
#
# Uses shared: costs, paths
# Uses base: simd, positions, chebyshev
# Uses common: job
# Uses cells: translate

cdef enum:
    SUBCELL_BLOCK = 256
    SUBCELL_ROUND = 262144  # samples that are added up before rounding may pile up


cdef inline bint subcells_apply(const Plan* plan, Py_ssize_t cells, Range run) noexcept nogil:
    return among(paths_for_samples(plan), SUBCELL_MOMENTS) and cells <= min(
        MAX_SUBCELL_CELLS, size(run) // (SAMPLES_PER_SUBCELL * SUBCELLS)
    )


cdef inline void add_to_subcells(
    const Plan* plan, Point origin, Range run, Py_ssize_t count, bint weighted, vec* subcells
) noexcept nogil:
    cdef double places[SUBCELL_BLOCK]
    cdef double powers[3][SUBCELL_BLOCK]  # t, t**2 and t**4
    cdef int index[SUBCELL_BLOCK]
    cdef double per_subcell = 0.5 * SUBCELLS / plan.bandwidth, scale = per_weight(plan)
    cdef double rounder = 6755399441055744.0  # adding 1.5 * 2**52 rounds to a whole number
    cdef vec numbers = lane_numbers(), position, place, t, terms
    cdef mask fourth = less(splat(3), numbers)
    cdef mask second = less(splat(1), choose(fourth, numbers - 4.0, numbers))
    cdef mask first = positive(numbers - 2.0 * (((0.5 * numbers - 0.25) + rounder) - rounder))
    cdef vec* sums
    cdef Py_ssize_t i
    i = 0
    while i < size(run):
        prefetch(plan.x.hi + run.begin + i, PREFETCH)
        position = offsets(&plan.x, run.begin + i, size(run) - i, origin) * per_subcell - 0.5
        place = (vmin(vmax(position, splat(0)), splat(count - 1.0)) + rounder) - rounder
        t = 2.0 * (position - place)
        store(places + i, place)
        store(powers[0] + i, t)
        store(powers[1] + i, t * t)
        store(powers[2] + i, (t * t) * (t * t))
        i += LANES
    for i in range(size(run)):
        index[i] = <int>places[i] * (SUBCELL_TERMS // LANES)
    for i in range(size(run)):
        terms = choose(first, splat(powers[0][i]), splat(1))
        if weighted:
            terms *= plan.w[run.begin + i] * scale
        if LANES > 2:
            terms = choose(second, terms * powers[1][i], terms)
        if LANES > 4:
            terms = choose(fourth, terms * powers[2][i], terms)
        sums = subcells + index[i]
        sums[0] += terms
        if LANES < 8:
            sums[4 // LANES] += terms * powers[2][i]
        if LANES < 4:
            terms *= powers[1][i]
            sums[1] += terms
            sums[3] += terms * powers[2][i]


cdef void add_subcells_to_cell(
    const double* powers, double* column, Py_ssize_t stride
) noexcept nogil:
    cdef double moments[CELL_TERMS]
    cdef int i, k
    memset(moments, 0, sizeof(moments))
    for i in range(SUBCELLS * SUBCELL_TERMS):
        for k in range(CELL_TERMS):
            moments[k] += powers[i] * SUBCELLS_TO_CELL[i][k]
    for k in range(CELL_TERMS):
        column[k * stride] += moments[k]


cdef int scatter_in_subcells(
    const Plan* plan, Point origin, Py_ssize_t cells, Range rest, const PrefixTable* table
) noexcept nogil:
    cdef size_t cell_size = SUBCELLS * SUBCELL_TERMS
    cdef void* room = malloc(cells * cell_size * sizeof(double) + sizeof(vec))
    cdef vec* subcells = <vec*>aligned(room)
    cdef Py_ssize_t i, end
    cdef Range run
    while room and size(rest):
        memset(subcells, 0, cells * cell_size * sizeof(double))
        end = min(rest.begin + SUBCELL_ROUND, rest.end)
        i = rest.begin
        while i < end:
            run = Range(i, min(i + SUBCELL_BLOCK, end))
            if plan.w:
                add_to_subcells(plan, origin, run, cells * SUBCELLS, True, subcells)
            else:
                add_to_subcells(plan, origin, run, cells * SUBCELLS, False, subcells)
            i += SUBCELL_BLOCK
        for i in range(cells):
            add_subcells_to_cell(<double*>subcells + i * cell_size, table.rows + i, table.stride)
        rest.begin = end
    free(room)
    return -1 if size(rest) else 0
