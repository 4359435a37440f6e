# Where a request for a quantile, a sum, a second moment or the causal default comes in.
#
# Uses shared: paths
# Uses driver: chunks, pool, prepared, requests, evaluate
# Uses statistics: quantile_tree, running_quantile, spread

cdef enum:
    CHUNK_LINES = 64  # queries at least, that each start from the line of the one before
    MOST_LINE_CHUNKS = 16  # each freezes the samples of its windows anew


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
    job.chunks.size = max(request.at.size // MOST_LINE_CHUNKS + 1, <Py_ssize_t>CHUNK_LINES)
    return status or run(runner, lines_chunk, &job, chunk_count(job.chunks))


cdef inline bint is_statistic(const Plan* plan, const Request* request) noexcept nogil:
    return request.quantity == QUANTILE or is_moment(request.quantity) or plan.kinds > 0


cdef inline bint decays(const Plan* plan, const Request* request) noexcept nogil:
    return is_moment(request.quantity) and may_decay(plan) and not (
        plan.degree or among(plan.control.off, DECAYED_MOMENTS)
    )


cdef int answer_recursion(
    const Plan* plan, const Request* request, double* out, Tally* tally
) noexcept nogil:
    """From the request's state, or from the start. OUT_OF_RANGE leaves the tally as it was."""
    cdef Tally found = Tally(0, 0, 0)
    cdef void* state = request.state
    cdef Forecaster forecaster
    cdef Decayed decayed
    if not state:
        state = memset(&forecaster, 0, sizeof(Forecaster)) if plan.kinds else memset(
            &decayed, 0, sizeof(Decayed)
        )
    if plan.kinds:
        kernels.answer_forecasts(plan, request, <Forecaster*>state, out, &found)
    elif kernels.answer_decayed(plan, request, <Decayed*>state, out, &found):
        count_path(&plan.control, DECAYED_MOMENTS, request.at.size)
    else:
        return OUT_OF_RANGE
    add_tally(tally, &found)
    return INTERRUPTED if plan.x.size >= LONG_PASS and stopped(request.watch) else 0


cdef inline bint has_slight_values(const Plan* plan) noexcept nogil:
    """Whose squares may underflow."""
    return 0 < plan.survey.y_max - plan.survey.y_min < 1e-100 or plan.z != NULL and (
        0 < kernels.largest_size(plan.z, plan.x.size) < 1e-80
    )


cdef int list_visible(const Plan* plan, Request* request, Pool* pool) noexcept nogil:
    """Subsets of the samples need to be told which of them each row sees."""
    cdef Py_ssize_t i, q = request.at.size
    cdef double* visible
    if plan.past and request.own and not (request.visible or plan.survey.step_min > 0):
        request.visible = visible = doubles_from(pool, q)
        for i in range(q if visible else 0):
            visible[i] = plan.x.size - q + i + 1
    request.own = False
    return pool.status


cdef int find_moments(
    const Plan* plan, Request request, double* out, Tally* tally, Pool* pool, Runner* runner
) noexcept nogil:
    """The general way answers what the sums of a box leave in doubt."""
    cdef Py_ssize_t first, begin = 0, q = request.at.size
    cdef int status = 0
    if not may_box(plan):
        return list_visible(plan, &request, pool) or spread_run(
            plan, &request, 0, q, out, tally, runner
        )
    count_path(&plan.control, BOX_MOMENTS, q)
    status = kernels.box_moments(plan, &request, out, tally)
    while not status:
        first = begin = begin + kernels.finite_run(out + begin, q - begin)
        while begin < q and out[begin] == INFINITY:
            begin += 1
        if first == q:
            break
        status = first < begin and (
            list_visible(plan, &request, pool)
            or spread_run(plan, &request, first, begin, out, tally, runner)
        )
        begin += first == begin
    return status


cdef int answer_statistic(
    Prepared* prepared, Request request, double* out, Tally* tally, Runner* runner
) noexcept nogil:
    """For sorted samples and queries, and a degree of 0 or 1."""
    cdef Plan plan = prepared.plan
    cdef Py_ssize_t i, q = request.at.size
    cdef Pool pool = Pool(NULL, 0)
    cdef double* widths = NULL
    cdef int status = supply_widths(prepared, &request, &widths, runner) or OUT_OF_RANGE
    request.watch = <Watch*>runner
    plan.control.off &= ~path_if(PROXY_TREE, True)
    if status == OUT_OF_RANGE and (
        request.state != NULL or plan.kinds > 0
        or decays(&plan, &request) and not has_slight_values(&plan)
    ):
        status = answer_recursion(&plan, &request, out, tally)
    if status != OUT_OF_RANGE or request.state:
        pass
    elif is_moment(request.quantity):
        status = find_moments(&plan, request, out, tally, &pool, runner)
    elif list_visible(&plan, &request, &pool):
        pass
    elif plan.degree:
        status = find_lines(prepared, request, out, tally, runner)
    elif plan.kernel == UNIFORM and plan.survey.w_min == plan.survey.w_max and (
        not among(plan.control.off, RUNNING_QUANTILE)
    ):
        count_path(&plan.control, RUNNING_QUANTILE, q)
        status = run_quantiles(&plan, &request, out, tally, runner)
    else:
        status = find_quantiles(&plan, request, out, tally, runner)
    for i in range(0 if status or prepared.y_unit == 1 or request.quantity == CORRELATION else q):
        out[i] *= prepared.y_unit
        if fabs(out[i]) == INFINITY:
            out[i], tally.singular = NAN, tally.singular + 1
    free(widths)
    return drain(&pool, status)
