# Where a request for a quantile or a deviation comes in.
#
# Uses shared: paths
# Uses driver: chunks, prepared, requests, evaluate
# Uses statistics: quantile_tree, running_quantile, spread

cdef enum:
    CHUNK_LINES = 64  # queries that each start from the line of the one before


cdef int lines_chunk(void* context, Py_ssize_t index) noexcept nogil:
    cdef QueryTask* job = <QueryTask*>context
    cdef Tally tally = Tally(0, 0, 0)
    cdef int status = kernels.fit_quantile_lines(
        &job.prepared.plan, &job.request, chunk_start(job.chunks, index),
        chunk_start(job.chunks, index + 1), job.out, &tally,
    )
    add_tally(job.tally, &tally)
    return status


cdef int find_lines(
    Prepared* prepared, Request request, double* out, Tally* tally, Runner* runner
) noexcept nogil:
    """A quantile's line extrapolates where the least-squares line does."""
    cdef QueryTask job = query_task(prepared, request, out, tally)
    cdef int status = 0
    if not request.extrapolate:
        request.quantity = ESTIMATE
        status = evaluate(prepared, request, True, out, tally, runner)
    job.chunks.size = CHUNK_LINES
    return status or run(runner, lines_chunk, &job, chunk_count(job.chunks))


cdef inline bint is_statistic(Quantity quantity) noexcept nogil:
    return quantity == QUANTILE or quantity == DEVIATION


cdef int answer_statistic(
    Prepared* prepared, Request request, double* out, Tally* tally, Runner* runner
) noexcept nogil:
    """For sorted samples and queries, and a degree of 0 or 1."""
    cdef Plan plan = prepared.plan
    cdef Py_ssize_t i, q = request.at.size
    cdef double* widths = NULL
    cdef double* visible = NULL
    cdef int status = supply_widths(prepared, &request, &widths, runner)
    # Subsets of the samples need to be told which of them each row sees.
    if plan.past and request.own and not (request.visible or plan.survey.step_min > 0):
        request.visible = visible = new_doubles(q)
        status = status or (0 if visible else KERNSMOOTH_NO_MEMORY)
        for i in range(0 if status else q):
            visible[i] = plan.x.size - q + i + 1
    request.own, request.watch = False, <Watch*>runner
    plan.control.off &= ~path_if(PROXY_TREE, True)
    if status:
        pass
    elif request.quantity == DEVIATION and may_run_spread(&plan):
        count_path(&plan.control, RUNNING_SPREAD, q)
        kernels.running_spread(&plan, &request, out, tally)
        status = interruption(runner) if plan.x.size > LONG_PASS else 0
    elif request.quantity == DEVIATION:
        status = spread_run(&plan, &request, 0, q, out, tally, runner)
    elif plan.degree:
        status = find_lines(prepared, request, out, tally, runner)
    elif plan.kernel == UNIFORM and plan.survey.w_min == plan.survey.w_max and (
        not among(plan.control.off, RUNNING_QUANTILE)
    ):
        count_path(&plan.control, RUNNING_QUANTILE, q)
        status = run_quantiles(&plan, &request, out, tally, runner)
    else:
        status = find_quantiles(&plan, request, out, tally, runner)
    for i in range(q if prepared.y_unit != 1 and not status else 0):
        out[i] *= prepared.y_unit
    free(widths)
    free(visible)
    return status
