# The cell grid: Gaussian cells over all the samples, which answer queries in any order. The few
# that it cannot prove are answered from a sort of just the samples near them.
#
# Uses shared: costs, paths
# Uses driver: chunks, prepared, requests, in_order

cdef double SPARSE_SHARE = 0.05  # of the weight of a cell up to SPARSE_REACH away

cdef enum:
    MARGIN_CELLS = 7  # samples so far beyond those that determine a fit are exp(-98) times lighter
    SPARSE_REACH = 2
    # Shuffled samples are added up in at most this many grids, or in chunks of this many.
    GRIDS = 8
    GRID_CHUNK = 16777216


cdef inline bint grid_serves(const Plan* plan, const Request* request) noexcept nogil:
    return among(paths_for(plan, request), CELL_GRID) and kernels.grid_size(plan) > 0


cdef struct ScatterTask:
    Chunks chunks
    const Plan* plan
    double* grids


cdef int scatter_chunk(void* context, Py_ssize_t index) noexcept nogil:
    cdef ScatterTask* job = <ScatterTask*>context
    return kernels.scatter(
        job.plan, chunk_start(job.chunks, index), chunk_start(job.chunks, index + 1),
        job.grids + index * kernels.grid_size(job.plan),
    )


cdef int build_grid(Prepared* prepared, Runner* runner) noexcept nogil:
    """Make sure that the grid exists. One must suit the plan."""
    cdef Py_ssize_t i, n = prepared.plan.x.size, size
    cdef int status = KERNSMOOTH_NO_MEMORY
    cdef ScatterTask job
    cdef CellGrid* grid = NULL
    if published(&prepared.grid):
        return 0
    job.plan, size = &prepared.plan, kernels.grid_size(&prepared.plan)
    job.chunks = Chunks(0, n, min(max(<Py_ssize_t>CHUNK, (n + GRIDS - 1) // GRIDS), GRID_CHUNK))
    job.grids = <double*>calloc(chunk_count(job.chunks) * size, sizeof(double))
    if job.grids:
        status = run(runner, scatter_chunk, &job, chunk_count(job.chunks))
    if not status:
        for i in range(1, chunk_count(job.chunks)):
            kernels.merge_grids(job.plan, job.grids, job.grids + i * size)
        grid = <CellGrid*>malloc(sizeof(CellGrid) + size * sizeof(double))
    if grid:
        grid.polynomials, grid.weights = (
            kernels.grid_polynomials(job.plan, job.grids), <double*>(grid + 1)
        )
        grid.cells = kernels.cell_weights(job.plan, job.grids, grid.weights)
    if not (grid and grid.polynomials):
        status = status or KERNSMOOTH_NO_MEMORY
    if status or not publish(&prepared.grid, grid):
        discard_grid(grid)
    free(job.grids)
    return status


cdef inline const CellGrid* grid_of(const Prepared* prepared) noexcept nogil:
    return <const CellGrid*>published(<void**>&prepared.grid)


cdef int look_up_chunk(void* context, Py_ssize_t index) noexcept nogil:
    cdef QueryTask* job = <QueryTask*>context
    cdef Py_ssize_t missed = 0
    cdef int status = kernels.look_up(
        &job.prepared.plan, grid_of(job.prepared).polynomials, &job.request,
        chunk_start(job.chunks, index), chunk_start(job.chunks, index + 1), job.out, &missed,
    )
    if missed:
        atomic_add(&job.missed, missed)
    return status


cdef inline Py_ssize_t cell_of(const Plan* plan, double x, Py_ssize_t cells) noexcept nogil:
    cdef double place = (x - plan.survey.x_min) * (0.5 / plan.bandwidth)
    return <Py_ssize_t>min(place, cells - 1.0) if place > 0 else 0


cdef void spread_need(
    const double* held, char* needed, Py_ssize_t cells, int count, int step
) noexcept nogil:
    """From each cell marked 1, mark the way past `count` occupied cells and a margin with 2."""
    cdef Py_ssize_t i, cell
    cdef int left = 0
    for i in range(cells):
        cell = i if step > 0 else cells - 1 - i
        if needed[cell] == 1:
            left = count + MARGIN_CELLS
        elif left:
            needed[cell] = 2
            left -= held[cell] != 0 or left <= MARGIN_CELLS


cdef int samples_near(
    const Prepared* prepared, char* needed, Runner* runner, Prepared** part
) noexcept nogil:
    """Just the samples that the cells marked 1 need, which spares sorting all."""
    cdef const Plan* plan = &prepared.plan
    cdef const CellGrid* grid = grid_of(prepared)
    cdef const double* x = plan.x.hi
    cdef Py_ssize_t* rows = <Py_ssize_t*>malloc(plan.x.size * sizeof(Py_ssize_t))  # little is used
    cdef Py_ssize_t i, outside, kept = 0, start = 0
    cdef double middle = 0, radius = 0
    if not rows:
        return KERNSMOOTH_NO_MEMORY
    # Samples in distinct cells are distinct, so this many determine the fit on either side.
    spread_need(grid.weights, needed, grid.cells, plan.degree + 2, 1)
    spread_need(grid.weights, needed, grid.cells, plan.degree + 2, -1)
    # Most samples lie in the longest stretch that is not needed, and one comparison shows that.
    for i in range(grid.cells):
        start = i + 1 if needed[i] else start
        if (i - start) * plan.bandwidth > radius:
            radius = (i - start) * plan.bandwidth
            middle = plan.survey.x_min + (i + start + 1) * plan.bandwidth
    outside = kernels.rows_outside(x, plan.x.size, middle, radius, rows)
    for i in range(outside):
        rows[kept] = rows[i]
        kept += needed[cell_of(plan, x[rows[i]], grid.cells)] != 0
    return copy_rows(plan, rows, max(kept, 1), runner, part) or survey_plan(&part[0].plan, runner)


cdef bint sparse(const CellGrid* grid, Py_ssize_t cell) noexcept nogil:
    """Whether the cell is at an end, or so much lighter than one nearby that proofs may fail."""
    cdef Py_ssize_t i
    if cell < SPARSE_REACH or cell >= grid.cells - SPARSE_REACH:
        return True
    for i in range(cell - SPARSE_REACH, cell + SPARSE_REACH + 1):
        if not grid.weights[cell] > SPARSE_SHARE * grid.weights[i]:
            return True
    return False


cdef int subset_for(
    Prepared* prepared, const Axis* at, const Py_ssize_t* queries, Py_ssize_t count,
    Runner* runner, Prepared** part,
) noexcept nogil:
    """Fewer samples that serve these queries, if there are. The caller discards them, unless
    `prepared` is reusable. That keeps those of all its sparse cells, so no call depends on another.
    """
    cdef const CellGrid* grid = grid_of(prepared)
    cdef char* needed = <char*>calloc(grid.cells, 1)
    cdef Py_ssize_t i
    cdef bint served = True
    cdef int status = 0
    if not needed:
        return KERNSMOOTH_NO_MEMORY
    for i in range(count):
        needed[cell_of(&prepared.plan, at.hi[queries[i]], grid.cells)] = 1
    if not prepared.reusable:
        status = samples_near(prepared, needed, runner, part)
    else:
        for i in range(grid.cells):
            served &= not needed[i] or sparse(grid, i)
        if served and not published(&prepared.sparse_part):
            for i in range(grid.cells):
                needed[i] = sparse(grid, i)
            status = samples_near(prepared, needed, runner, part)
            if status or not publish(&prepared.sparse_part, part[0]):
                discard(part[0])
        part[0] = <Prepared*>published(&prepared.sparse_part) if served else NULL
    free(needed)
    return status


cdef int evaluate_on_grid(
    Prepared* prepared, Request request, bint ordered, double* out, Tally* tally, Runner* runner
) noexcept nogil:
    cdef const Survey* survey = &prepared.plan.survey
    cdef QueryTask job = query_task(prepared, request, out, tally)
    cdef Prepared* part = NULL
    cdef Py_ssize_t* rows
    cdef Py_ssize_t i, count = 0
    cdef int status = (
        build_grid(prepared, runner) or run(runner, look_up_chunk, &job, chunk_count(job.chunks))
    )
    count_path(&prepared.plan.control, CELL_GRID, request.at.size - job.missed)
    if status or not job.missed:
        return status
    rows = <Py_ssize_t*>new_array(job.missed * sizeof(Py_ssize_t))
    if not rows:
        return KERNSMOOTH_NO_MEMORY
    for i in range(request.at.size):
        if count < job.missed and not isfinite(out[i]):
            rows[count] = i
            count += 1
    if (
        among(paths_for(&prepared.plan, &request), PARTIAL_SORT)
        and max(-survey.x_min, survey.x_max) * 4 * DBL_EPSILON < prepared.plan.bandwidth
    ):
        status = subset_for(prepared, &request.at, rows, count, runner, &part)
    if part:
        count_path(&prepared.plan.control, PARTIAL_SORT, count)
    if count and not status:
        request.total *= survey.w_max / part.plan.survey.w_max if part else 1.0
        status = evaluate_rows(
            part if part else prepared, request, rows, count, ordered, out, tally, runner
        )
    if not prepared.reusable:
        discard(part)
    free(rows)
    return status
