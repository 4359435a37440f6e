# Cell moments for samples or queries in any order, when one grid of few cells covers the data.
# Nothing is sorted: each block of samples is bucketed by cell, and within a cell order does not
# matter.
#
# A grid is a table of cells (translate.pxi) that starts at the smallest x.
#
# Uses shared: tolerances, costs, paths
# Uses base: simd, positions, chebyshev
# Uses index: proxy_tree
# Uses common: job, interpolation
# Uses direct: density_sums
# Uses cells: translate, cell_polynomials, subcell_moments

cdef enum:
    BUCKET_BLOCK = 32768  # fits the second-level cache


cdef struct Buckets:
    # A block of positions in the order of their bins, with up to two more columns.
    Py_ssize_t ends[MAX_GRID_CELLS + 1]
    int slot[BUCKET_BLOCK]  # where each position of the block went
    double hi[BUCKET_BLOCK]
    double lo[BUCKET_BLOCK]
    double y[BUCKET_BLOCK]
    double w[BUCKET_BLOCK]


cdef inline Point grid_origin(const Plan* plan) noexcept nogil:
    """Far enough left of the smallest x to cover any low part that the survey did not see."""
    cdef double room = fabs(plan.survey.x_min) * DBL_EPSILON if plan.x.lo else 0.0
    return Point(plan.survey.x_min, -room)


cdef inline double grid_cells(const Plan* plan) noexcept nogil:
    cdef double room = fabs(plan.survey.x_max) * DBL_EPSILON if plan.x.lo else 0.0
    cdef double extent = between(Point(plan.survey.x_max, room), grid_origin(plan))
    return floor(extent * (0.5 / plan.bandwidth)) + 1


cdef inline PrefixTable grid_table(const Plan* plan, const double* grid) noexcept nogil:
    return PrefixTable(<double*>grid + HALO, <Py_ssize_t>grid_cells(plan) + 2 * HALO + LANES)


cdef Py_ssize_t grid_size(const Plan* plan) noexcept nogil:
    """How many doubles the plan's grid takes, or 0 if it would have too many cells."""
    cdef double cells = grid_cells(plan)
    cdef double most = min(MAX_GRID_CELLS, plan.x.size // SAMPLES_PER_GRID_CELL)
    if not 1 <= cells <= most:
        return 0
    return TABLE_ROWS * (<Py_ssize_t>cells + 2 * HALO + LANES)


cdef void place(const Buckets* buckets, const double* column, Range run, double* to) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size(run)):
        to[buckets.slot[i]] = column[run.begin + i]


cdef Axis bucket_block(
    const Plan* plan, const Axis* axis, Range run, Buckets* buckets
) noexcept nogil:
    """Order the block by bin. Positions outside the grid go to one more bin at the end."""
    cdef Point origin = grid_origin(plan)
    cdef double per_bin = 0.5 / plan.bandwidth
    cdef int number, bins = <int>grid_cells(plan)
    cdef Py_ssize_t i, count, start = 0
    cdef Axis bucketed = Axis(&buckets.hi[0], NULL, size(run))
    cdef vec position
    i = 0
    while i < size(run):
        position = offsets(axis, run.begin + i, size(run) - i, origin) * per_bin
        position = choose(at_most(splat(0), position), vmin(position, splat(bins)), splat(bins))
        store(buckets.hi + i, position)
        i += LANES
    for i in range(size(run)):
        buckets.slot[i] = <int>buckets.hi[i]
    memset(buckets.ends, 0, (bins + 1) * sizeof(Py_ssize_t))
    for i in range(size(run)):
        buckets.ends[buckets.slot[i]] += 1
    for number in range(bins + 1):
        count = buckets.ends[number]
        buckets.ends[number] = start
        start += count
    for i in range(size(run)):
        number = buckets.slot[i]
        buckets.slot[i] = buckets.ends[number]
        buckets.hi[buckets.ends[number]] = axis.hi[run.begin + i]
        buckets.ends[number] += 1
    if axis.lo:
        place(buckets, axis.lo, run, buckets.lo)
        bucketed.lo = buckets.lo
    return bucketed


cdef void add_to_cell(
    const Plan* plan, const Buckets* buckets, const Axis* x, Range run, const PrefixTable* table,
    Py_ssize_t cell,
) noexcept nogil:
    cdef vec sums[2 * CELL_TERMS]
    cdef double* column = table.rows + cell
    cdef SampleColumns columns = SampleColumns(x[0], NULL, &buckets.y[0], 1)
    cdef Frame frame = cell_frame(plan, grid_origin(plan), cell)
    cdef Py_ssize_t i
    cdef vec moments
    cdef int row, j
    if plan.w:
        columns.w = &buckets.w[0]
    if column[0] == 0:
        column[BASE_ROW * table.stride] = buckets.y[run.begin]
    frame.base = column[BASE_ROW * table.stride]
    clear(sums, 2 * CELL_TERMS)
    i = run.begin
    while i < run.end:
        add_moments(&frame, &columns, Range(i, min(i + LEAF, run.end)), CELL_TERMS, False, sums)
        i += LEAF
    row = 0
    while row < 2 * CELL_TERMS:
        moments = lane_sums(sums + row, 1)
        for j in range(LANES):
            column[(row + j) * table.stride] += lane(moments, j)
        row += LANES


cdef int scatter(const Plan* plan, Py_ssize_t begin, Py_ssize_t end, double* grid) noexcept nogil:
    """Add the samples begin .. end to a grid."""
    cdef PrefixTable table = grid_table(plan, grid)
    cdef Range run, block = Range(begin, begin)
    cdef Py_ssize_t cell, cells = <Py_ssize_t>grid_cells(plan)
    cdef Buckets* buckets
    cdef Axis x
    if subcells_apply(plan, cells, Range(begin, end)):
        count_path(&plan.control, SUBCELL_MOMENTS, end - begin)
        return scatter_in_subcells(plan, grid_origin(plan), cells, Range(begin, end), &table)
    buckets = <Buckets*>malloc(sizeof(Buckets))
    if not buckets:
        return -1
    while block.end < end:
        block = Range(block.end, min(block.end + BUCKET_BLOCK, end))
        x = bucket_block(plan, &plan.x, block, buckets)
        place(buckets, plan.y, block, buckets.y)
        if plan.w:
            place(buckets, plan.w, block, buckets.w)
        run.end = 0
        for cell in range(cells):
            run = Range(run.end, buckets.ends[cell])
            if size(run):
                add_to_cell(plan, buckets, &x, run, &table, cell)
    free(buckets)
    return 0


cdef void merge_grids(const Plan* plan, double* grid, const double* other) noexcept nogil:
    """Add the second grid to the first."""
    cdef Py_ssize_t cell, stride = grid_table(plan, grid).stride
    cdef Py_ssize_t of_w, of_y, base
    cdef int k
    for cell in range(stride):
        base = BASE_ROW * stride + cell
        if grid[cell] == 0:
            grid[base] = other[base]
        for k in range(CELL_TERMS):
            of_w, of_y = k * stride + cell, (CELL_TERMS + k) * stride + cell
            grid[of_w] += other[of_w]
            grid[of_y] += other[of_y] + other[of_w] * (other[base] - grid[base])


cdef Py_ssize_t cell_weights(const Plan* plan, const double* grid, double* weights) noexcept nogil:
    """Write the weight in each cell, and return how many there are."""
    cdef Py_ssize_t cells = <Py_ssize_t>grid_cells(plan)
    memcpy(weights, grid_table(plan, grid).rows, cells * sizeof(double))
    return cells


cdef void* grid_polynomials(const Plan* plan, const double* grid) noexcept nogil:
    """The polynomials of every cell, in a block for the caller to free; or NULL."""
    cdef PrefixTable table = grid_table(plan, grid)
    cdef Py_ssize_t i, cells = <Py_ssize_t>grid_cells(plan)
    cdef Polynomials* poly = <Polynomials*>malloc((cells // LANES + 1) * sizeof(Polynomials))
    if not poly:
        return NULL
    i = 0
    while i < cells:
        translate(plan, &table, i, poly + i // LANES)
        i += LANES
    return poly


cdef inline Cell grid_cell(const Plan* plan, const Polynomials* poly, Py_ssize_t i) noexcept nogil:
    return Cell(poly + i // LANES, i % LANES, cell_centre(plan, grid_origin(plan), i))


cdef bint look_up_each(Job* job, const Polynomials* poly, Range run) noexcept nogil:
    """One query to a vector. Returns whether all are proven."""
    cdef const Plan* plan = job.plan
    cdef double place, cells = grid_cells(plan)
    cdef Py_ssize_t i
    cdef Queue queue
    cdef Cell cell
    queue.count, queue.unproven = 0, False
    for i in range(run.begin, run.end):
        place = offset(job.at, i, grid_origin(plan)) * (0.5 * job.scale.per_bandwidth)
        if 0 <= place < cells:
            cell = grid_cell(plan, poly, <Py_ssize_t>place)
            enqueue(
                job, &queue, &cell, job.at, Range(i, i + 1), cell_base(job, &cell), job.out.values
            )
        else:
            job.out.values[i], queue.unproven = NAN, True
    drain(job, &queue)
    return not queue.unproven


cdef bint look_up_block(
    Job* job, const Polynomials* poly, Range block, Buckets* buckets
) noexcept nogil:
    """The queries of each cell together. Returns whether all are proven."""
    cdef Axis bucketed = bucket_block(job.plan, job.at, block, buckets)
    cdef Range run = Range(0, 0)
    cdef Py_ssize_t i
    cdef Queue queue
    cdef Interpolant piece
    cdef Cell cell
    queue.count, queue.unproven = 0, False
    for i in range(<Py_ssize_t>grid_cells(job.plan)):
        run = Range(run.end, buckets.ends[i])
        cell = grid_cell(job.plan, poly, i)
        piece.centre, piece.radius = cell.centre, job.scale.bandwidth
        if (
            size(run) >= CELL_PIECE_QUERIES and may_use(job, CELL_INTERPOLATION)
            and fit_cell_piece(job, &cell, &piece) > 0
        ):
            count_use(job, CELL_INTERPOLATION, size(run))
            evaluate_piece(job, &piece, &bucketed, run, buckets.y)
        else:
            enqueue(job, &queue, &cell, &bucketed, run, cell_base(job, &cell), buckets.y)
    drain(job, &queue)
    fill(buckets.y, Range(run.end, bucketed.size), NAN)
    for i in range(bucketed.size):
        job.out.values[block.begin + i] = buckets.y[buckets.slot[i]]
    return not queue.unproven and run.end == bucketed.size


cdef int look_up(
    const Plan* plan, const void* polynomials, const Request* request, Py_ssize_t begin,
    Py_ssize_t end, double* out, Py_ssize_t* missed,
) noexcept nogil:
    """Estimate at queries in any order. Those that the grid cannot prove are missed, and NaN."""
    cdef Plan line
    cdef Job job = new_job(plan_for(plan, request, &line), request, out, NULL)
    cdef Range block = Range(begin, begin)
    cdef Buckets* buckets = NULL
    cdef Py_ssize_t i
    cdef bint proven
    if end - begin > grid_cells(plan) + QUEUE_SLOTS:
        buckets = <Buckets*>malloc(sizeof(Buckets))
        if not buckets:
            return -1
    while block.end < end:
        block = Range(block.end, min(block.end + BUCKET_BLOCK, end))
        if buckets:
            proven = look_up_block(&job, <const Polynomials*>polynomials, block, buckets)
        else:
            proven = look_up_each(&job, <const Polynomials*>polynomials, block)
        if not proven:
            for i in range(block.begin, block.end):
                missed[0] += not isfinite(out[i])
        to_densities(&job, request, block)
    free(buckets)
    return 0
