# For the queries of one cell that its tile cannot prove: near a corner, beside a column with few
# values, or under a bandwidth wider than the data. The sums are taken at Chebyshev nodes of the
# queries' own box, straight from the samples, and interpolated. Nothing is differentiated, and x
# and y are taken from within the box, so the errors are a thousand times smaller than a tile's.
#
# Uses shared: tolerances
# Uses base: simd
# Uses nd: plane_proof, cells_2d

cdef enum:
    NODE_ROW = TILE_BLOCK >> LANE_BITS  # vectors of samples at one node
    NODE_ROWS = CELL_TERMS * NODE_ROW

cdef double BOX_ERROR = 4e-15  # of an interpolated sum, against the envelope of its terms
cdef double NARROW_BOX = 0.1  # the radius in bandwidths, up to which ten nodes are as good
cdef double FAINT_SHARE = 1e-14  # of the weight, which changes no value if it only sets a slope


cdef struct BoxSide:
    double centre, radius  # the second is in bandwidths
    int count
    double nodes[TILE_ROW]  # from -1 to 1
    double weights[TILE_ROW]  # of the barycentric formula
    vec error, apart  # the sums of the envelope times u u, and where u is not 0
    vec lowest, highest  # of u


cdef struct QueryBox:
    BoxSide sides[2]
    vec error, heaviest, lowest, highest
    double base
    int parts  # of PlaneSums that are needed
    vec kernels[2][NODE_ROWS]  # along each axis, for a block of samples
    vec weighted[NODE_ROWS]
    vec factors[9][NODE_ROW]
    vec sums[9][TILE]
    double tiles[9][TILE]


cdef void lay_side(
    BoxSide* side, double lowest, double highest, double per_width, int step
) noexcept nogil:
    """The number of nodes is a multiple of the step."""
    cdef int i
    side.centre = lowest + 0.5 * (highest - lowest)
    side.radius = max(highest - side.centre, side.centre - lowest) * per_width
    side.count = CELL_TERMS if side.radius > NARROW_BOX else 10 if side.radius else 1
    side.count = (side.count + step - 1) // step * step
    for i in range(TILE_ROW):
        side.nodes[i] = cos(M_PI * (i + 0.5) / side.count)
        side.weights[i] = sin(M_PI * (i + 0.5) / side.count) * (1 - 2 * (i & 1)) * (i < side.count)
    side.error = side.apart = side.lowest = side.highest = splat(0)


cdef inline vec weigh_at_nodes(const BoxSide* side, vec u, vec* kernels) noexcept nogil:
    """Returns the envelope of the interpolation's error, which falls as the kernel's root does."""
    cdef vec logs[4]
    cdef vec highest = splat(0)
    cdef int i, j
    for i in range(0, side.count, 4):
        for j in range(4):
            logs[j] = u - side.radius * side.nodes[i + j]
            logs[j] *= -0.5 * logs[j]
        exponentiate(logs, 4)
        for j in range(4):
            kernels[(i + j) * NODE_ROW], highest = logs[j], vmax(highest, logs[j])
    return vsqrt(highest) if side.radius else highest


cdef void add_to_box(
    const SamplesND* samples, QueryBox* box, Py_ssize_t begin, Py_ssize_t end
) noexcept nogil:
    """Up to TILE_BLOCK samples."""
    cdef vec u[2]
    cdef vec w, y, envelope
    cdef BoxSide* side
    cdef Py_ssize_t i
    cdef int k, node, v, vectors = 0
    cdef mask live
    i = begin
    while i < end:
        live, w = first_lanes(end - i), load_some(samples.log_weights + i, end - i)
        exponentiate(&w, 1)
        envelope = w = keep(live, w)
        for k in range(2):
            u[k] = load_some(samples.x + k * samples.stride + i, end - i) - box.sides[k].centre
            u[k] = keep(live, u[k] * samples.per_width[k])
            envelope *= weigh_at_nodes(box.sides + k, u[k], box.kernels[k] + vectors)
        box.error, box.heaviest = box.error + envelope, vmax(box.heaviest, envelope)
        for k in range(2):
            side = box.sides + k
            side.error += envelope * u[k] * u[k]
            side.apart += keep(positive(vabs(u[k])), envelope)
            side.lowest, side.highest = vmin(side.lowest, u[k]), vmax(side.highest, u[k])
        y = splat(box.base)
        if samples.columns:
            y = choose(live, load_some(samples.y + i, end - i), y)
        box.lowest, box.highest = vmin(box.lowest, y), vmax(box.highest, y)
        # In the order of need: the mass, its product with y, and the rest of a plane's sums.
        box.factors[0][vectors], box.factors[1][vectors] = w, w * (y - box.base)
        for k in range(2):
            box.factors[2 + k][vectors] = w * u[k]
            box.factors[4 + 2 * k][vectors] = w * u[k] * u[k]
            box.factors[7 + k][vectors] = box.factors[1][vectors] * u[k]
        box.factors[5][vectors] = w * u[0] * u[1]
        vectors += 1
        i += LANES
    for k in range(box.parts):
        for node in range(box.sides[0].count):
            for v in range(vectors):
                box.weighted[node * NODE_ROW + v] = (
                    box.kernels[0][node * NODE_ROW + v] * box.factors[k][v]
                )
        add_products(
            box.weighted, box.kernels[1], vectors, box.sides[0].count, box.sides[1].count,
            box.sums[k],
        )


cdef bint fill_box(
    const SamplesND* samples, QueryBox* box, Py_ssize_t cell, Watch* watch
) noexcept nogil:
    """False if there are no samples, or the caller has given up."""
    cdef Py_ssize_t j = cell // samples.cells[1], k = cell % samples.cells[1]
    cdef Py_ssize_t row, column, i, taken = 0
    cdef const Py_ssize_t* run = samples.runs + 2 * cell
    cdef int part
    if run[0] == run[1]:
        return False
    box.base = samples.y[run[0]] if samples.columns else 0.0
    box.error = box.heaviest = splat(0)
    box.lowest = box.highest = splat(box.base)
    clear(box.sums[0], box.parts * TILE)
    for row in range(max(j - TILE_REACH, 0), min(j + TILE_REACH + 1, samples.cells[0])):
        for column in range(max(k - TILE_REACH, 0), min(k + TILE_REACH + 1, samples.cells[1])):
            run = samples.runs + 2 * (row * samples.cells[1] + column)
            i = run[0]
            while i < run[1]:
                add_to_box(samples, box, i, min(i + TILE_BLOCK, run[1]))
                taken += 1
                if taken % 64 == 0 and stopped(watch):
                    return False
                i += TILE_BLOCK
    for part in range(box.parts):
        i = 0
        while i < TILE:
            store(box.tiles[part] + i, lane_sums(box.sums[part] + i, 1))
            i += LANES
    return True


cdef inline void node_shares(const BoxSide* side, double u, double* shares) noexcept nogil:
    cdef vec gap, total = splat(0)
    cdef int i
    i = 0
    while i < TILE_ROW:
        gap = (u / side.radius if side.radius else 0.0) - load(side.nodes + i)
        store(shares + i, load(side.weights + i) / choose(positive(vabs(gap)), gap, splat(1e-100)))
        total += load(shares + i)
        i += LANES
    total = splat(1 / lane_total(total))
    i = 0
    while i < TILE_ROW:
        store(shares + i, load(shares + i) * total)
        i += LANES


cdef void interpolate_box(const QueryBox* box, PlaneSums* sums) noexcept nogil:
    cdef double shares[2][TILE_ROW]
    cdef double found[9]
    cdef vec rows[ROW_VECTORS]
    cdef vec total
    cdef int k, node, v
    memset(found, 0, sizeof(found))
    for k in range(2):
        node_shares(box.sides + k, sums.query[1 + k], shares[k])
    for k in range(box.parts):
        clear(rows, ROW_VECTORS)
        for node in range(box.sides[0].count):
            for v in range(ROW_VECTORS):
                rows[v] += shares[0][node] * load(box.tiles[k] + node * TILE_ROW + v * LANES)
        total = splat(0)
        for v in range(ROW_VECTORS):
            total += rows[v] * load(shares[1] + v * LANES)
        found[k] = lane_total(total)
    sums.of_w[0], sums.of_y[0], sums.of_y[1], sums.of_y[2] = found[0], found[1], found[7], found[8]
    memcpy(sums.of_w + 1, found + 2, 5 * sizeof(double))


cdef bint look_up_box(
    const SamplesND* samples, const RequestND* request, const QueryBox* box, const double* a,
    double* out,
) noexcept nogil:
    cdef double tail = CELL_PEAK[TILE_REACH + 1] * samples.size
    cdef const BoxSide* side
    cdef PlaneSums sums
    cdef int k
    sums.query[0], sums.steepest[0] = 1, 1
    sums.errors[0] = sqrt(BOX_ERROR * lane_total(box.error) + tail)
    sums.base, sums.heaviest = box.base, highest_lane(box.heaviest)
    sums.lowest, sums.highest = lowest_lane(box.lowest), highest_lane(box.highest)
    for k in range(2):
        side = box.sides + k
        sums.query[1 + k] = (a[k] - side.centre) * samples.per_width[k]
        sums.steepest[1 + k] = max(2 / (highest_lane(side.highest) - lowest_lane(side.lowest)), 1)
        sums.errors[1 + k] = sqrt(BOX_ERROR * lane_total(side.error) + tail * min(
            samples.extent[k] * samples.per_width[k] + side.radius, 2.0 * HALO
        ) ** 2)
    interpolate_box(box, &sums)
    for k in range(0 if request.derivative else 2):
        side = box.sides + k
        if not side.radius and lane_total(side.apart) < FAINT_SHARE * sums.of_w[0]:
            # All the weight is level with the query, so the slope along this axis does not count.
            sums.of_w[1 + k] = sums.of_w[4] = sums.of_y[1 + k] = sums.errors[1 + k] = 0
            sums.of_w[3 + 2 * k] = sums.of_w[0]
    return prove_sums(samples, request, &sums, out)


cdef QueryBox* new_box(
    const SamplesND* samples, const RequestND* request, Py_ssize_t begin, Py_ssize_t end, void* room
) noexcept nogil:
    """For listed queries of one cell. NULL if it cannot serve."""
    cdef QueryBox* box = <QueryBox*>aligned(room)
    cdef Py_ssize_t i, cell = cell_at(samples, request.at + 2 * request.listed[begin])
    cdef double lowest, highest
    cdef int k
    if cell < 0 or bounds_of(samples, request.tiles)[cell].error == INFINITY:
        return NULL
    for k in range(2):
        lowest = highest = request.at[2 * request.listed[begin] + k]
        for i in range(begin, end):
            lowest = min(lowest, request.at[2 * request.listed[i] + k])
            highest = max(highest, request.at[2 * request.listed[i] + k])
        lay_side(box.sides + k, lowest, highest, samples.per_width[k], 5 if k else 4)
    box.parts = (9 if fits_plane(samples, request) else 2 if request.quantity == ESTIMATE else 1)
    return box if fill_box(samples, box, cell, request.watch) else NULL
