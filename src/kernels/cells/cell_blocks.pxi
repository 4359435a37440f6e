# Which sorted queries go to a block of cells, and which are left to sums over samples.
#
# Uses shared: tolerances, costs
# Uses base: simd, positions
# Uses common: job
# Uses direct: schedule
# Uses cells: translate, sorted_cells

cdef Range samples_around(Job* job, Point a, double before, double after) noexcept nogil:
    """The samples from `before` bandwidths left of a to `after` bandwidths right of it."""
    cdef const Axis* x = &job.plan.x
    job.near = first_from(x, job.near, a, -before * job.plan.bandwidth)
    return Range(job.near, max(job.near, first_after(x, job.near, a, after * job.plan.bandwidth)))


cdef Py_ssize_t unfit_for_cells(Job* job, Range run) noexcept nogil:
    """How many queries from the start of the run plainly belong to the direct sums."""
    cdef const Plan* plan = job.plan
    cdef Point first = point(job.at, run.begin)
    cdef Py_ssize_t count = min(size(run), SPARSE_RUN)
    cdef double extent = span(job.at, run.begin, run.begin + count) * job.scale.per_bandwidth
    cdef double room = plan.bandwidth
    cdef Range near
    if 2 * extent > count and size(samples_around(job, first, 0, extent)) < 2 * extent:
        return count
    near = samples_around(job, first, 3, 4)
    if size(near) == 0:
        room = offset(&plan.x, near.end, first) - 3 * room if near.end < plan.x.size else INFINITY
    elif not plan.degree or span(&plan.x, near.begin, near.end) > TIGHT_SPAN * plan.bandwidth:
        return 0
    return size(leading_run(job.at, run, 1, room))


cdef Py_ssize_t try_cells(Job* job, double* rows, Range run, Backoff* backoff) noexcept nogil:
    """Answer or defer some queries from the start of the run. Returns where they end."""
    cdef Range part = Range(run.begin, run.begin + unfit_for_cells(job, run))
    cdef Point first = point(job.at, run.begin)
    cdef Py_ssize_t deferred = job.route.deferred_count
    cdef double cells, samples, window
    if size(part) == 0:
        part = leading_run(job.at, run, 1, (2 * BLOCK_CELLS - 1) * job.plan.bandwidth)
        cells = floor(0.5 * span(job.at, part.begin, part.end) * job.scale.per_bandwidth) + 1
        if 1 <= cells <= BLOCK_CELLS:
            samples = size(samples_around(job, first, 2 * HALO, 2 * (cells + HALO)))
            window = samples * 2 * HALO / (cells + 2 * HALO)
            if (
                (cells + HALO) * CELL_COST + size(part) * CELL_QUERY_COST
                < max(size(part), LANES) * (DIRECT_QUERY_COST + window * PAIR_COST)
            ) and (size(part) > FEW_PER_CELL * cells or worth_trying(backoff)):
                run.end = answer_cell_block(job, rows, run, <Py_ssize_t>cells)
                note_outcome(backoff, 2 * (job.route.deferred_count - deferred) < size(run))
                if run.end > run.begin:
                    return run.end
    defer(job, part)
    return part.end


cdef void answer_by_cells(Job* job, Range run) noexcept nogil:
    cdef double* rows = <double*>calloc(TABLE_ROWS * BLOCK_STRIDE + LANES, sizeof(double))
    cdef Backoff backoff = Backoff(0, 0)
    job.failed |= not rows
    while size(run) and not job.failed:
        run.begin = try_cells(job, rows, run, &backoff)
    free(rows)
