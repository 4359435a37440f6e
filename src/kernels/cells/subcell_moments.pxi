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
    cdef double ts[SUBCELL_BLOCK]
    cdef double places[SUBCELL_BLOCK]
    cdef int index[SUBCELL_BLOCK]
    cdef double per_subcell = 0.5 * SUBCELLS / plan.bandwidth, scale = per_weight(plan)
    cdef Axis x = plan.x
    cdef const double* w = plan.w
    cdef vec rows[SUBCELL_TERMS]
    cdef vec position, place, t
    cdef Py_ssize_t i = 0
    cdef int j, k
    while i < size(run):
        prefetch(x.hi + run.begin + i, PREFETCH)
        position = offsets(&x, run.begin + i, size(run) - i, origin) * per_subcell - 0.5
        place = (vmin(vmax(position, splat(0)), splat(count - 1.0)) + ROUNDER) - ROUNDER
        store(places + i, place)
        store(ts + i, keep(first_lanes(size(run) - i), 2.0 * (position - place)))
        i += LANES
    for j in range(i):
        index[j] = <int>places[j] * (SUBCELL_TERMS // LANES)
    i = 0
    while i < size(run):
        t = load(ts + i)
        if weighted:
            rows[0] = load_some(w + run.begin + i, size(run) - i) * scale
        else:
            rows[0] = keep(first_lanes(size(run) - i), splat(1))
        rows[1] = rows[0] * t
        for k in range(2, SUBCELL_TERMS):
            rows[k] = rows[k - 2] * (t * t)
        for k in range(SUBCELL_TERMS // LANES):
            transpose(rows + k * LANES)
        for j in range(LANES):
            for k in range(SUBCELL_TERMS // LANES):
                subcells[index[i + j] + k] += rows[k * LANES + j]
        i += LANES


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
    cdef char* room = <char*>malloc(cells * cell_size * sizeof(double) + 64)
    cdef vec* subcells = <vec*>(room + (-<size_t>room & 63))  # each fills a line of the cache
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
