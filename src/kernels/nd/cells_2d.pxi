# The fast path of the Gaussian in two dimensions: ../cells/translate.pxi on each axis in turn.
# A tile is a square of cells' moments, or of the coefficients of their polynomials.
#
# y is taken from one base for all cells, so the proof asks how far it is from there.
#
# Uses shared: tolerances
# Uses base: simd
# Uses nd: plane_proof

cdef enum:
    ROW_VECTORS = (CELL_TERMS + LANES - 1) >> LANE_BITS
    TILE_ROW = ROW_VECTORS * LANES
    TILE = CELL_TERMS * TILE_ROW
    TILE_REACH = 5  # cells; one more than on a line, for a tail that lies beside a dense middle
    TILE_BLOCK = 128  # samples whose polynomials are held at once
    TILE_ROWS = 2 + 2 * (LANES >> 3)  # of the sums that stay in registers, by 5 columns

cdef double TILE_ROUNDING = 2.0  # times the errors of one axis, for the second pass


cdef struct TileBounds:
    double error, heaviest
    double lowest, highest  # of y within the reach


cdef inline Py_ssize_t cell_count(const SamplesND* samples) noexcept nogil:
    return samples.cells[0] * samples.cells[1]


cdef inline int tile_sets(const SamplesND* samples) noexcept nogil:
    return 1 + samples.columns


cdef Py_ssize_t tiles_size(const SamplesND* samples) noexcept nogil:
    """In doubles: for each cell a tile of w, one of w y if there is a y, and then its bounds."""
    return cell_count(samples) * (tile_sets(samples) * TILE + sizeof(TileBounds) // sizeof(double))


cdef inline TileBounds* bounds_of(const SamplesND* samples, const double* tiles) noexcept nogil:
    return <TileBounds*>(tiles + cell_count(samples) * tile_sets(samples) * TILE)


cdef inline void chebyshev_rows(vec t, vec first, vec* rows) noexcept nogil:
    cdef vec term = first, previous = first * t
    cdef int k
    for k in range(CELL_TERMS):
        rows[k * (TILE_BLOCK // LANES)] = term
        term, previous = 2.0 * t * term - previous, term


cdef void add_products(
    const vec* a, const vec* b, int count, int rows, int columns, vec* sums
) noexcept nogil:
    cdef vec held[TILE_ROWS][5]
    cdef int row, column, j, k, v, stride = TILE_BLOCK // LANES
    row = 0
    while row < rows:
        for column in range(0, columns, 5):
            for j in range(TILE_ROWS):
                clear(held[j], 5)
            for v in range(count):
                for j in range(TILE_ROWS):
                    for k in range(5):
                        held[j][k] += a[(row + j) * stride + v] * b[(column + k) * stride + v]
            for j in range(TILE_ROWS):
                for k in range(5):
                    sums[(row + j) * TILE_ROW + column + k] += held[j][k]
        row += TILE_ROWS


cdef void take_tile(
    const SamplesND* samples, Py_ssize_t cell, const double* y, vec* room, double* tile
) noexcept nogil:
    """The moments of w, or of w (y - base)."""
    cdef Py_ssize_t i, start, count, end = samples.runs[2 * cell + 1]
    cdef vec* rows = room + TILE
    cdef vec* columns = rows + CELL_TERMS * TILE_BLOCK // LANES
    cdef double across = 2 * (cell // samples.cells[1]) + 1.0
    cdef double down = 2 * (cell % samples.cells[1]) + 1.0
    cdef vec weight, t
    cdef mask live
    cdef int v
    clear(room, TILE)
    start = samples.runs[2 * cell]
    while start < end:
        v = 0
        i = start
        while i < min(start + TILE_BLOCK, end):
            count = end - i
            live, weight = first_lanes(count), load_some(samples.log_weights + i, count)
            if samples.weighted:
                exponentiate(&weight, 1)
            weight = keep(live, weight if samples.weighted else splat(1))
            if y:
                weight *= keep(live, load_some(y + i, count) - samples.base)
            t = (
                (load_some(samples.x + i, count) - samples.origin[0]) * samples.per_width[0]
                - across
            )
            chebyshev_rows(keep(live, t), weight, rows + v)
            t = load_some(samples.x + samples.stride + i, count) - samples.origin[1]
            chebyshev_rows(keep(live, t * samples.per_width[1] - down), splat(1), columns + v)
            v += 1
            i += LANES
        add_products(rows, columns, v, CELL_TERMS, CELL_TERMS, room)
        start += TILE_BLOCK
    i = 0
    while i < TILE:
        store(tile + i, lane_sums(room + i, 1))
        i += LANES


cdef inline void add_product(
    const double* left, int left_row, int left_step, const double* right, int right_row,
    double* result,
) noexcept nogil:
    """result[j] += the sum over k of left[j, k] right[k], for rows of TILE_ROW values."""
    cdef vec sums[TILE_ROWS][ROW_VECTORS]
    cdef int row, j, k, v
    row = 0
    while row < CELL_TERMS:
        for j in range(TILE_ROWS):
            clear(sums[j], ROW_VECTORS)
        for k in range(CELL_TERMS - 1, -1, -1):
            for j in range(TILE_ROWS):
                for v in range(ROW_VECTORS):
                    sums[j][v] += left[(row + j) * left_row + k * left_step] * load(
                        right + k * right_row + v * LANES
                    )
        for j in range(TILE_ROWS):
            for v in range(ROW_VECTORS):
                k = (row + j) * TILE_ROW + v * LANES
                store(result + k, load(result + k) + sums[j][v])
        row += TILE_ROWS


cdef int tile_line(
    const SamplesND* samples, double* tiles, int axis, Py_ssize_t line, Watch* watch
) noexcept nogil:
    """Translate one line of cells along an axis. Axis 1 comes first, and takes the moments."""
    cdef Py_ssize_t i, cell, source, count = samples.cells[axis], sets = tile_sets(samples)
    cdef Py_ssize_t step = 1 if axis else samples.cells[1], first = line * (count if axis else 1)
    cdef Py_ssize_t work = TILE + 2 * CELL_TERMS * TILE_BLOCK // LANES + 1
    cdef void* room = malloc(work * sizeof(vec) + count * TILE * sizeof(double))
    cdef double* held = <double*>(<vec*>aligned(room) + work - 1)
    cdef double* tile
    cdef int part, offset, reach = TILE_REACH
    if not room:
        return -1
    for part in range(sets):
        for i in range(count):
            cell = first + i * step
            if samples.runs[2 * cell + 1] - samples.runs[2 * cell] > LONG_PASS and stopped(watch):
                free(room)
                return -1
            tile = tiles + (cell * sets + part) * TILE
            if not axis:
                memcpy(held + i * TILE, tile, TILE * sizeof(double))
            elif samples.runs[2 * cell] < samples.runs[2 * cell + 1]:
                take_tile(
                    samples, cell, samples.y if part else NULL, <vec*>aligned(room), held + i * TILE
                )
            else:
                memset(held + i * TILE, 0, TILE * sizeof(double))
            if axis and not part:
                bounds_of(samples, tiles)[cell].heaviest = held[i * TILE]
        for i in range(count):
            tile = tiles + ((first + i * step) * sets + part) * TILE
            memset(tile, 0, TILE * sizeof(double))
            for offset in range(2 * reach, -1, -1):  # the small terms first
                source = i + (offset + 1) // 2 * (1 if offset & 1 else -1)
                if not 0 <= source < count or largest_in(held + source * TILE) == 0:
                    continue
                if axis:
                    add_product(
                        held + source * TILE, TILE_ROW, 1, TILE_STEPS[source - i + reach], STEP_ROW,
                        tile,
                    )
                else:
                    add_product(
                        TILE_STEPS[source - i + reach], 1, STEP_ROW, held + source * TILE, TILE_ROW,
                        tile,
                    )
    free(room)
    return 0


cdef inline double largest_in(const double* tile) noexcept nogil:
    cdef vec largest = splat(0)
    cdef int i
    i = 0
    while i < TILE:
        largest = vmax(largest, vabs(load(tile + i)))
        i += LANES
    return highest_lane(largest)


cdef int bound_tiles(const SamplesND* samples, double* tiles) noexcept nogil:
    """From each cell's own weight, in `heaviest`, to the bounds over its neighbours."""
    cdef TileBounds* bounds = bounds_of(samples, tiles)
    cdef TileBounds* own = <TileBounds*>malloc(cell_count(samples) * sizeof(TileBounds))
    cdef double errors[HALO + 1]
    cdef Py_ssize_t i, cell, j, k, rows = samples.cells[0], columns = samples.cells[1]
    cdef const TileBounds* other
    cdef TileBounds found
    cdef int far, wide
    if not own:
        return -1
    for far in range(HALO + 1):  # the last that is reached errs by less than the one before
        errors[far] = SHORT_EXPANSION.errors[far - (far == TILE_REACH)]
    for cell in range(cell_count(samples)):
        own[cell] = TileBounds(0, bounds[cell].heaviest, INFINITY, -INFINITY)
        if samples.columns:
            for i in range(samples.runs[2 * cell], samples.runs[2 * cell + 1]):
                own[cell].lowest = min(own[cell].lowest, samples.y[i])
                own[cell].highest = max(own[cell].highest, samples.y[i])
    for cell in range(cell_count(samples)):
        j, k = cell // columns, cell % columns
        found = TileBounds(BEYOND_HALO * samples.size, 0, INFINITY, -INFINITY)
        if samples.spilled and not (HALO < j < rows - HALO - 1 and HALO < k < columns - HALO - 1):
            found.error = INFINITY
        for i in range(max(j - HALO, 0), min(j + HALO + 1, rows)):
            far = max(i - j, j - i)
            for wide in range(-min(<Py_ssize_t>HALO, k), min(HALO + 1, columns - k)):
                other = own + i * columns + k + wide
                found.error += TILE_ROUNDING * other.heaviest * (
                    errors[far] * CELL_PEAK[abs(wide)] + CELL_PEAK[far] * errors[abs(wide)]
                )
                found.heaviest = max(
                    found.heaviest, min(other.heaviest, 1) * CELL_PEAK[far] * CELL_PEAK[abs(wide)]
                )
                if max(far, abs(wide)) <= TILE_REACH:
                    found.lowest = min(found.lowest, other.lowest)
                    found.highest = max(found.highest, other.highest)
        bounds[cell] = found
    free(own)
    return 0


cdef inline void tile_sums(
    const double* tile, double s, double t, int order, double* sums
) noexcept nogil:
    """The sums times 1, u, v, u u, u v and v v, up to an order, from the polynomial's slopes."""
    cdef vec across[ROW_VECTORS][3]
    cdef double powers[3][TILE_ROW]
    cdef vec totals[6]
    cdef int j, k, v
    powers[0][0], powers[1][0], powers[2][0] = 1, 0, 0
    for k in range(1, TILE_ROW):
        powers[0][k] = powers[0][k >> 1] * powers[0][(k + 1) >> 1] if k > 1 else t
        for j in range(order):
            powers[j + 1][k] = k * powers[j][k - 1]
    clear(totals, 6)
    for v in range(ROW_VECTORS):
        clear(across[v], 3)
    for k in range(CELL_TERMS - 1, -1, -1):
        for v in range(ROW_VECTORS):
            for j in range(order, 0, -1):
                across[v][j] = across[v][j] * s + across[v][j - 1]
            across[v][0] = across[v][0] * s + load(tile + k * TILE_ROW + v * LANES)
    for v in range(ROW_VECTORS):
        for j in range(order + 1):
            for k in range(j + 1):
                totals[j * (j + 1) // 2 + k] += across[v][j - k] * load(powers[k] + v * LANES)
    for j in range((order + 1) * (order + 2) // 2):
        sums[j] = lane_total(totals[j])
    if order == 2:
        sums[3], sums[5] = 2 * sums[3] + sums[0], sums[5] + sums[0]


cdef inline bint look_up_tile(
    const SamplesND* samples, const RequestND* request, const double* a, double* out
) noexcept nogil:
    """Answer one query if its tile proves it."""
    cdef Py_ssize_t cell = cell_at(samples, a)
    cdef double s = (a[0] - samples.origin[0]) * samples.per_width[0]
    cdef double t = (a[1] - samples.origin[1]) * samples.per_width[1]
    cdef const TileBounds* bounds
    cdef const double* tile
    cdef PlaneSums sums
    cdef int j
    if cell < 0:
        return False
    s, t = s - (2 * <Py_ssize_t>(0.5 * s) + 1), t - (2 * <Py_ssize_t>(0.5 * t) + 1)
    bounds = bounds_of(samples, request.tiles) + cell
    tile = request.tiles + cell * tile_sets(samples) * TILE
    for j in range(3):
        sums.of_y[j], sums.query[j], sums.steepest[j] = 0, j == 0, 1
        sums.errors[j] = sums.errors[0] * SHORT_EXPANSION.growth if j else sqrt(bounds.error)
    sums.base, sums.lowest, sums.highest = samples.base, bounds.lowest, bounds.highest
    sums.heaviest = bounds.heaviest
    if fits_plane(samples, request):
        tile_sums(tile, s, t, 2, sums.of_w)
        if request.quantity == ESTIMATE:
            tile_sums(tile + TILE, s, t, 1, sums.of_y)
    else:
        tile_sums(tile, s, t, 0, sums.of_w)
        if request.quantity == ESTIMATE:
            tile_sums(tile + TILE, s, t, 0, sums.of_y)
    return prove_sums(samples, request, &sums, out)
