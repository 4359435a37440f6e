# Cell moments for sorted samples and queries, a block of cells at a time, so that the table
# stays in the cache. What a cell cannot prove is deferred to the direct sums.
#
# Uses shared: tolerances, costs, paths
# Uses base: simd, positions, chebyshev
# Uses index: proxy_tree
# Uses common: job, interpolation
# Uses direct: schedule
# Uses cells: translate, cell_polynomials

cdef enum:
    BLOCK_CELLS = 128
    BLOCK_STRIDE = BLOCK_CELLS + 2 * HALO + 12  # whole vectors, and not a multiple of 32


cdef void tabulate(
    Job* job, const PrefixTable* table, Point origin, Py_ssize_t cells
) noexcept nogil:
    """Fill the table for `cells` cells from the origin on, and for their halo."""
    cdef const Plan* plan = job.plan
    cdef const Axis* x = &plan.x
    cdef vec sums[LANES][2 * CELL_TERMS]
    cdef Frame frame = cell_frame(plan, origin, -HALO)
    cdef Py_ssize_t group, start
    cdef Range run, rest
    cdef int i, row
    # For a variance, the moments that would be of y take the place of those of the weights.
    cdef bint noise = job.target.squared and job.target.quantity == NOISE
    cdef bint squares = job.target.squared and plan.w != NULL and not noise
    run.begin = run.end = first_from(x, job.near, frame.centre, -plan.bandwidth)
    group = -HALO
    while group < cells + HALO:
        start = run.end
        for i in range(LANES):
            frame.centre = cell_centre(plan, origin, group + i)
            rest = Range(run.end, x.size if group + i < cells + HALO else run.end)
            run = Range(run.end, advance(x, rest, frame.centre, plan.bandwidth, size(run)))
            frame.base = plan.y[run.begin] if run.begin < run.end else 0.0
            frame.base = 0.0 if job.target.squared else frame.base
            table.rows[BASE_ROW * table.stride + group + i] = frame.base
            take_moments(plan, &frame, run, squares, CELL_TERMS, sums[i])
            for row in range(CELL_TERMS if squares or noise else 0):
                sums[i][row] = sums[i][CELL_TERMS + row] * (frame.per_weight if noise else 1.0)
        for row in range(2 * CELL_TERMS):
            store(
                table.rows + row * table.stride + group,
                lane_sums(&sums[0][row], 2 * CELL_TERMS) if run.end > start else splat(0),
            )
        group += LANES
    job.near = run.end


cdef void answer_in_cell(
    Job* job, Queue* queue, const Cell* cell, const Axis* at, Range run, double* out
) noexcept nogil:
    """Answer or enqueue the sorted queries of one cell."""
    cdef Interpolant piece
    cdef Py_ssize_t middle
    cdef double radius
    cdef int outcome = 0
    if size(run) < CELL_PIECE_QUERIES or not may_use(job, CELL_INTERPOLATION):
        enqueue(job, queue, cell, at, run, cell_base(job, cell), out)
        return
    span_piece(&piece, at, run)
    if piece.radius <= job.route.piece_radius:
        outcome = fit_cell_piece(job, cell, &piece)
        if outcome >= 0:
            radius = 1.01 * job.route.piece_radius if outcome else 0.9 * piece.radius
            job.route.piece_radius = max(min(radius, job.plan.bandwidth), 0.1 * job.plan.bandwidth)
    if outcome > 0:
        count_use(job, CELL_INTERPOLATION, size(run))
        evaluate_piece(job, &piece, at, run, out)
    elif outcome < 0 or not piece.radius > 0:
        fill(out, run, NAN)
        queue.unproven = True
    else:
        middle = halfway(at, run, piece.centre)
        answer_in_cell(job, queue, cell, at, Range(run.begin, middle), out)
        answer_in_cell(job, queue, cell, at, Range(middle, run.end), out)


cdef void settle(Job* job, Queue* queue, Range run) noexcept nogil:
    """Drain the queue, and defer the queries of the run whose estimates are not proven."""
    drain(job, queue)
    if queue.unproven:
        defer_unproven(job, run)
    queue.unproven = False


cdef Py_ssize_t answer_cell_block(
    Job* job, double* rows, Range run, Py_ssize_t cells
) noexcept nogil:
    """Answer the queries in `cells` cells from the first query on. Returns where they end."""
    cdef const Plan* plan = job.plan
    cdef PrefixTable table = PrefixTable(<double*>aligned(rows) + HALO, BLOCK_STRIDE)
    cdef Point origin = point(job.at, run.begin)
    cdef Range part = Range(run.begin, run.begin)
    cdef Py_ssize_t i, settled = run.begin, translated = -LANES
    cdef Polynomials poly
    cdef Queue queue
    cdef Cell cell
    cell.poly, queue.count, queue.unproven = &poly, 0, False
    tabulate(job, &table, origin, cells)
    for i in range(cells):
        cell.centre = cell_centre(plan, origin, i)
        run.begin = part.end
        part = Range(run.begin, advance(job.at, run, cell.centre, plan.bandwidth, size(part)))
        if size(part):
            if i >= translated + LANES:
                settle(job, &queue, Range(settled, part.begin))
                settled, translated = part.begin, i
                translate(plan, &table, i, &poly)
            cell.lane = i - translated
            answer_in_cell(job, &queue, &cell, job.at, part, job.out.values)
    settle(job, &queue, Range(settled, part.end))
    return part.end
