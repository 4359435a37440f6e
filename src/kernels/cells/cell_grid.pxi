# Cell moments for samples or queries in any order, when one grid of few cells covers the data.
# Nothing is sorted: a block at a time is dealt into its cells, where order does not matter.
#
# A grid is a table of cells (cells.pxi) that starts at the smallest x.
#
# Uses shared: tolerances
# Uses base: simd, positions, chebyshev
# Uses index: proxy_tree
# Uses common: job, interpolation
# Uses direct: density_sums
# Uses cells: translate, cell_polynomials, subcell_moments

cdef enum:
    MAX_GRID_CELLS = 4096  # beyond this, a block leaves too few samples in each cell
    SAMPLES_PER_GRID_CELL = 16  # with fewer, sorting is as quick
    DEAL_BLOCK = 32768  # fits the second-level cache


cdef struct Deal:
    # A block of positions in the order of their bins, with up to two more columns.
    Py_ssize_t ends[MAX_GRID_CELLS + 1]
    int slot[DEAL_BLOCK]  # where each position of the block went
    double hi[DEAL_BLOCK]
    double lo[DEAL_BLOCK]
    double y[DEAL_BLOCK]
    double w[DEAL_BLOCK]


cdef inline Point grid_origin(const Plan* plan) noexcept nogil:
    """Far enough left of the smallest x to cover any low part that the survey did not see."""
    cdef double room = fabs(plan.survey.x_min) * DBL_EPSILON if plan.x.lo else 0.0
    return Point(plan.survey.x_min, -room)


cdef inline double grid_cells(const Plan* plan) noexcept nogil:
    cdef double room = fabs(plan.survey.x_max) * DBL_EPSILON if plan.x.lo else 0.0
    cdef double extent = between(Point(plan.survey.x_max, room), grid_origin(plan))
    return floor(extent * (0.5 / plan.bandwidth)) + 1


cdef inline Table grid_table(const Plan* plan, const double* grid) noexcept nogil:
    return Table(<double*>grid + HALO, <Py_ssize_t>grid_cells(plan) + 2 * HALO + LANES)


cdef Py_ssize_t grid_size(const Plan* plan) noexcept nogil:
    """How many doubles the plan's grid takes, or 0 if a grid does not suit it."""
    cdef double cells = grid_cells(plan)
    cdef double most = min(MAX_GRID_CELLS, plan.x.size // SAMPLES_PER_GRID_CELL)
    if not (cells_apply(plan, -1) and cells <= most) or plan.degree > HIGHEST_DEGREE or plan.family:
        return 0
    return TABLE_ROWS * (<Py_ssize_t>cells + 2 * HALO + LANES)


cdef void place(const Deal* deal, const double* column, Range run, double* to) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size(run)):
        to[deal.slot[i]] = column[run.begin + i]


cdef Axis deal_block(
    const Plan* plan, const Axis* axis, Range run, Deal* deal
) noexcept nogil:
    """Order the block by bin. Positions outside the grid go to one more bin at the end."""
    cdef Point origin = grid_origin(plan)
    cdef double per_bin = 0.5 / plan.bandwidth
    cdef int number, bins = <int>grid_cells(plan)
    cdef Py_ssize_t i, count, start = 0
    cdef Axis dealt = Axis(&deal.hi[0], NULL, size(run))
    cdef vec position
    for i from 0 <= i < size(run) by LANES:
        position = offsets(axis, run.begin + i, size(run) - i, origin) * per_bin
        position = choose(at_most(splat(0), position), vmin(position, splat(bins)), splat(bins))
        store(deal.hi + i, position)
    for i in range(size(run)):
        deal.slot[i] = <int>deal.hi[i]
    memset(deal.ends, 0, (bins + 1) * sizeof(Py_ssize_t))
    for i in range(size(run)):
        deal.ends[deal.slot[i]] += 1
    for number in range(bins + 1):
        count = deal.ends[number]
        deal.ends[number] = start
        start += count
    for i in range(size(run)):
        number = deal.slot[i]
        deal.slot[i] = deal.ends[number]
        deal.hi[deal.ends[number]] = axis.hi[run.begin + i]
        deal.ends[number] += 1
    if axis.lo:
        place(deal, axis.lo, run, deal.lo)
        dealt.lo = deal.lo
    return dealt


cdef void add_to_cell(
    const Plan* plan, const Deal* deal, const Axis* x, Range run, const Table* table,
    Py_ssize_t cell,
) noexcept nogil:
    cdef vec sums[2 * CELL_TERMS]
    cdef double* column = table.rows + cell
    cdef Columns columns = Columns(x[0], NULL, &deal.y[0], 1)
    cdef Frame frame = cell_frame(plan, grid_origin(plan), cell)
    cdef Py_ssize_t i
    cdef vec moments
    cdef int row, j
    if plan.w:
        columns.w = &deal.w[0]
    if column[0] == 0:
        column[BASE_ROW * table.stride] = deal.y[run.begin]
    frame.base = column[BASE_ROW * table.stride]
    clear(sums, 2 * CELL_TERMS)
    for i from run.begin <= i < run.end by LEAF:
        add_moments(&frame, &columns, Range(i, min(i + LEAF, run.end)), CELL_TERMS, False, sums)
    for row from 0 <= row < 2 * CELL_TERMS by LANES:
        moments = lane_sums(sums + row, 1)
        for j in range(LANES):
            column[(row + j) * table.stride] += lane(moments, j)


cdef int scatter(const Plan* plan, Py_ssize_t begin, Py_ssize_t end, double* grid) noexcept nogil:
    """Add the samples begin .. end to a grid."""
    cdef Table table = grid_table(plan, grid)
    cdef Range run, block = Range(begin, begin)
    cdef Py_ssize_t cell, cells = <Py_ssize_t>grid_cells(plan)
    cdef Deal* deal
    cdef Axis x
    if slivers_apply(plan, cells, Range(begin, end)):
        return scatter_in_slivers(plan, grid_origin(plan), cells, Range(begin, end), &table)
    deal = <Deal*>malloc(sizeof(Deal))
    if not deal:
        return -1
    while block.end < end:
        block = Range(block.end, min(block.end + DEAL_BLOCK, end))
        x = deal_block(plan, &plan.x, block, deal)
        place(deal, plan.y, block, deal.y)
        if plan.w:
            place(deal, plan.w, block, deal.w)
        run.end = 0
        for cell in range(cells):
            run = Range(run.end, deal.ends[cell])
            if size(run):
                add_to_cell(plan, deal, &x, run, &table, cell)
    free(deal)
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


cdef void* chart(const Plan* plan, const double* grid) noexcept nogil:
    """The polynomials of every cell, in a block for the caller to free; or NULL."""
    cdef Table table = grid_table(plan, grid)
    cdef Py_ssize_t i, cells = <Py_ssize_t>grid_cells(plan)
    cdef Locals* local = <Locals*>malloc((cells // LANES + 1) * sizeof(Locals))
    for i from 0 <= i < (cells if local else 0) by LANES:
        translate(plan, &table, i, local + i // LANES)
    return local


cdef inline Cell charted_cell(const Plan* plan, const Locals* local, Py_ssize_t i) noexcept nogil:
    return Cell(local + i // LANES, i % LANES, cell_centre(plan, grid_origin(plan), i))


cdef bint look_up_each(Job* job, const Locals* local, Range run) noexcept nogil:
    """One query to a vector. Returns whether all are proven."""
    cdef const Plan* plan = job.plan
    cdef double place, cells = grid_cells(plan)
    cdef Py_ssize_t i
    cdef Queue queue
    cdef Cell cell
    queue.count, queue.unproven = 0, False
    for i in range(run.begin, run.end):
        place = offset(job.at, i, grid_origin(plan)) * (0.5 * job.per_bandwidth)
        if 0 <= place < cells:
            cell = charted_cell(plan, local, <Py_ssize_t>place)
            enqueue(job, &queue, &cell, job.at, Range(i, i + 1), cell_base(job, &cell), job.out)
        else:
            job.out[i], queue.unproven = NAN, True
    drain(job, &queue)
    return not queue.unproven


cdef bint look_up_block(Job* job, const Locals* local, Range block, Deal* deal) noexcept nogil:
    """The queries of each cell together. Returns whether all are proven."""
    cdef Axis dealt = deal_block(job.plan, job.at, block, deal)
    cdef Range run = Range(0, 0)
    cdef Py_ssize_t i
    cdef Queue queue
    cdef Piece piece
    cdef Cell cell
    queue.count, queue.unproven = 0, False
    for i in range(<Py_ssize_t>grid_cells(job.plan)):
        run = Range(run.end, deal.ends[i])
        cell = charted_cell(job.plan, local, i)
        piece.centre, piece.radius = cell.centre, job.bandwidth
        if size(run) >= CELL_PIECE_QUERIES and fit_cell_piece(job, &cell, &piece) > 0:
            evaluate_piece(job, &piece, &dealt, run, deal.y)
        else:
            enqueue(job, &queue, &cell, &dealt, run, cell_base(job, &cell), deal.y)
    drain(job, &queue)
    fill(deal.y, Range(run.end, dealt.size), NAN)
    for i in range(dealt.size):
        job.out[block.begin + i] = deal.y[deal.slot[i]]
    return not queue.unproven and run.end == dealt.size


cdef int look_up(
    const Plan* plan, const void* chart, const Request* request, Py_ssize_t begin, Py_ssize_t end,
    double* out, Py_ssize_t* missed,
) noexcept nogil:
    """Estimate at queries in any order. Those that the chart cannot prove are missed, and NaN."""
    cdef Plan line
    cdef Job job = new_job(plan_for(plan, request, &line), request, out, NULL)
    cdef Range block = Range(begin, begin)
    cdef Deal* deal = NULL
    cdef Py_ssize_t i
    cdef bint proven
    if end - begin > grid_cells(plan) + QUEUE_SLOTS:
        deal = <Deal*>malloc(sizeof(Deal))
        if not deal:
            return -1
    while block.end < end:
        block = Range(block.end, min(block.end + DEAL_BLOCK, end))
        if deal:
            proven = look_up_block(&job, <const Locals*>chart, block, deal)
        else:
            proven = look_up_each(&job, <const Locals*>chart, block)
        for i in range(block.begin, 0 if proven else block.end):
            missed[0] += not isfinite(out[i])
        to_densities(&job, request, block)
    free(deal)
    return 0
