# The functions of kernsmooth.h for one dimension. They check their arguments and call the driver,
# with no runner.
#
# Uses shared: paths
# Uses driver: chunks, prepared, requests, cell_grid, evaluate, line
# Uses bindings: c_checks

cdef struct Handle:
    Prepared* prepared
    bint extrapolate
    double total  # of the weights, over the largest
    bint own  # as in Request, if the queries are the rows
    double* visible
    Py_ssize_t rows  # that a plan was given
    double* given_x  # their x, unless that is the plan's own


cdef int drop_absent(const Plan* plan, Prepared** result) noexcept nogil:
    cdef Py_ssize_t* rows = <Py_ssize_t*>new_array(plan.x.size * sizeof(Py_ssize_t))
    cdef Py_ssize_t i, kept = 0
    if not rows:
        return KERNSMOOTH_NO_MEMORY
    for i in range(plan.x.size):
        rows[kept] = i
        kept += plan.w[i] > 0
    return (
        copy_rows(plan, rows, max(kept, 1), NULL, result) or prepare(result[0], NULL)
        or check_survey(&result[0].plan.survey)
    )


cdef int open_samples(
    const kernsmooth_options* options, int64_t n, const double* x, const double* y,
    const double* weights, bint copy, Prepared** result,
) noexcept nogil:
    """Check and prepare the samples, with no y for a density. The caller discards them, whatever
    the status."""
    cdef Survey survey
    cdef Plan plan
    cdef int status
    if not (options and x):
        return KERNSMOOTH_NULL_POINTER
    status = check_options(options) or (0 if 0 < n <= MOST_POINTS else KERNSMOOTH_BAD_SIZE)
    if status or options.past and not y:
        return status or KERNSMOOTH_BAD_OPTION
    plan = new_plan(
        Axis(x, NULL, n), y, weights, options.kernel, options.bandwidth, min(options.neighbors, n),
        options.past != 0, options.degree if y else 0, False,
    )
    if copy:
        status = copy_rows(&plan, NULL, n, NULL, result) or prepare(result[0], NULL)
    else:
        result[0] = new_prepared(&plan, False)
        status = prepare(result[0], NULL) if result[0] else KERNSMOOTH_NO_MEMORY
    status = status or check_survey(&result[0].plan.survey)
    if status:
        return status
    survey = result[0].plan.survey
    if survey.w_min < 0 or survey.w_max == 0:
        return KERNSMOOTH_BAD_WEIGHTS
    if survey.w_min == 0:
        discard(result[0])
        result[0] = NULL
        status = drop_absent(&plan, result)
    if not status and options.neighbors > result[0].plan.x.size:
        result[0].plan.neighbors = result[0].plan.x.size
        status = 0 if options.past else KERNSMOOTH_BAD_BANDWIDTH  # a short past counts whole
    return status


cdef int check_queries(Prepared* prepared, const Axis* at, Survey* found) noexcept nogil:
    kernels.survey_axis(at, found)
    return check_survey(found) or remote_status(first_remote(prepared, at, found, NULL), at.size)


cdef double total_weight(const Plan* plan) noexcept nogil:
    """The sum of the weights over the largest, in blocks so that rounding does not pile up."""
    cdef double block, total = 0
    cdef Py_ssize_t i, start
    if not plan.w:
        return plan.x.size
    for start from 0 <= start < plan.x.size by 4096:
        block = 0
        for i in range(start, min(start + 4096, plan.x.size)):
            block += plan.w[i] / plan.survey.w_max
        total += block
    return total


cdef inline Quantity density_or_log(int logarithm) noexcept nogil:
    return LOG_DENSITY if logarithm else DENSITY


cdef int answer(
    const Handle* handle, int64_t q, const double* at, Quantity quantity, int derivative,
    double* out,
) noexcept nogil:
    cdef Request request = new_request(Axis(at, NULL, q), quantity, derivative, handle.extrapolate)
    cdef Prepared* prepared = handle.prepared
    cdef Tally tally = Tally(0, 0, 0)
    cdef Survey found
    cdef int status = 0
    request.total = handle.total
    if not at:
        at = <const double*>handle.given_x if handle.given_x else <const double*>prepared.plan.x.hi
        request.at.hi, request.own, request.visible = at, handle.own, handle.visible
        if q and q != handle.rows:
            return KERNSMOOTH_BAD_SIZE
    if not 0 <= derivative <= prepared.plan.degree or prepared.plan.has_y != (quantity == ESTIMATE):
        return KERNSMOOTH_BAD_OPTION
    if not 0 < q <= MOST_POINTS:
        return KERNSMOOTH_BAD_SIZE if q else KERNSMOOTH_OK
    if not out:
        return KERNSMOOTH_NULL_POINTER
    if overlap(at, q, out, q):
        return KERNSMOOTH_OVERLAP
    found.ordered = prepared.plan.survey.ordered
    if not at_samples(&prepared.plan, &request):
        status = check_queries(prepared, &request.at, &found)
    status = status or evaluate(prepared, request, found.ordered, out, &tally, NULL)
    return status or (KERNSMOOTH_UNDEFINED if undefined_count(&tally) else KERNSMOOTH_OK)


cdef int count_visible(Axis x, const double* weights, double** visible) noexcept nogil:
    """For each row, the rows with weight up to it in the order of x. The caller frees them."""
    cdef Py_ssize_t* order
    cdef Py_ssize_t i, count = 0
    cdef int status = new_order(&x, NULL, &order)
    visible[0] = new_doubles(x.size)
    status = status or (0 if visible[0] else KERNSMOOTH_NO_MEMORY)
    if not status:
        for i in range(x.size):
            count += not weights or weights[order[i]] > 0
            visible[0][order[i]] = count
    free(order)
    return status


cdef int note_rows(
    Handle* handle, const double* x, const double* weights, bint kept
) noexcept nogil:
    """For queries that are the rows. They are `kept` if the samples are all of them, in their
    order."""
    handle.own = kept and handle.prepared.plan.past
    if kept:
        return 0
    return take(&x, &handle.given_x, NULL, handle.rows, NULL) or handle.prepared.plan.past and (
        count_visible(Axis(x, NULL, handle.rows), weights, &handle.visible)
    )


cdef int answer_once(
    const kernsmooth_options* options, int64_t n, const double* x, const double* y,
    const double* weights, int64_t q, const double* at, Quantity quantity, int derivative,
    double* out,
) noexcept nogil:
    cdef Handle handle = Handle(NULL, False, 1, False, NULL, n, NULL)
    cdef int status = open_samples(options, n, x, y, weights, False, &handle.prepared)
    if not status and (q < 0 or q > MOST_POINTS or q and not at and q != n):
        status = KERNSMOOTH_BAD_SIZE
    if not status and q and (
        overlap(x, n, out, q) or overlap(y, n, out, q) or overlap(weights, n, out, q)
    ):
        status = KERNSMOOTH_OVERLAP
    if not status and not at:
        status = note_rows(&handle, x, weights, not handle.prepared.rows)
    if not status:
        handle.extrapolate = options.extrapolate
        handle.total = 1.0 if y else total_weight(&handle.prepared.plan)
        status = answer(&handle, q, at, quantity, derivative, out)
    discard(handle.prepared)
    free(handle.visible)
    free(handle.given_x)
    return status


cdef int smooth(
    const kernsmooth_options* options, int64_t n, const double* x, const double* y,
    const double* weights, int64_t q, const double* at, int derivative, double* out,
) noexcept nogil:
    if not y:
        return KERNSMOOTH_NULL_POINTER
    return answer_once(options, n, x, y, weights, q, at, ESTIMATE, derivative, out)


cdef int density(
    const kernsmooth_options* options, int64_t n, const double* x, const double* weights,
    int64_t q, const double* at, int logarithm, double* out,
) noexcept nogil:
    return answer_once(options, n, x, NULL, weights, q, at, density_or_log(logarithm), 0, out)


cdef int make_plan(
    const kernsmooth_options* options, int64_t n, const double* x, const double* y,
    const double* weights, kernsmooth_plan** plan,
) noexcept nogil:
    cdef Handle* handle
    cdef Prepared* sorted_copy
    cdef Request request = new_request(Axis(NULL, NULL, 0), ESTIMATE, 0, False)
    cdef int status
    if not plan:
        return KERNSMOOTH_NULL_POINTER
    plan[0] = NULL
    handle = <Handle*>calloc(1, sizeof(Handle))
    if not handle:
        return KERNSMOOTH_NO_MEMORY
    status = (
        open_samples(options, n, x, y, weights, True, &handle.prepared)
        or in_order(handle.prepared, NULL, &sorted_copy)
    )
    if not status:
        handle.rows = n
        status = note_rows(
            handle, x, weights, sorted_copy == handle.prepared and not sorted_copy.rows
        )
    if not status:
        if sorted_copy != handle.prepared:
            sorted_copy.y_unit, handle.prepared.sorted_copy = handle.prepared.y_unit, NULL
            discard(handle.prepared)
        handle.prepared, handle.extrapolate, sorted_copy.reusable = (
            sorted_copy, options.extrapolate, True
        )
        handle.total = 1.0 if y else total_weight(&sorted_copy.plan)
        if grid_serves(&sorted_copy.plan, &request):
            status = build_grid(sorted_copy, NULL)
    if status:
        plan_free(<kernsmooth_plan*>handle)
    else:
        plan[0] = <kernsmooth_plan*>handle
    return status


cdef int plan_create(
    const kernsmooth_options* options, int64_t n, const double* x, const double* y,
    const double* weights, kernsmooth_plan** plan,
) noexcept nogil:
    return make_plan(options if y else NULL, n, x, y, weights, plan)


cdef int density_plan_create(
    const kernsmooth_options* options, int64_t n, const double* x, const double* weights,
    kernsmooth_plan** plan,
) noexcept nogil:
    return make_plan(options, n, x, NULL, weights, plan)


cdef int plan_evaluate(
    const kernsmooth_plan* plan, int64_t q, const double* at, int derivative, double* out
) noexcept nogil:
    if not plan:
        return KERNSMOOTH_NULL_POINTER
    return answer(<Handle*>plan, q, at, ESTIMATE, derivative, out)


cdef int density_plan_evaluate(
    const kernsmooth_plan* plan, int64_t q, const double* at, int logarithm, double* out
) noexcept nogil:
    if not plan:
        return KERNSMOOTH_NULL_POINTER
    return answer(<Handle*>plan, q, at, density_or_log(logarithm), 0, out)


cdef void plan_free(kernsmooth_plan* plan) noexcept nogil:
    if plan:
        discard((<Handle*>plan).prepared)
        free((<Handle*>plan).visible)
        free((<Handle*>plan).given_x)
        free(plan)


cdef int local_sums(const kernsmooth_plan* plan, double a, kernsmooth_sums* sums) noexcept nogil:
    cdef Request request = new_request(Axis(&a, NULL, 1), ESTIMATE, 0, True)
    cdef double* widths = NULL
    cdef Prepared* prepared
    cdef Survey found
    cdef int status
    if not (plan and sums):
        return KERNSMOOTH_NULL_POINTER
    prepared = (<Handle*>plan).prepared
    if not prepared.plan.has_y:
        return KERNSMOOTH_BAD_OPTION
    status = (
        check_queries(prepared, &request.at, &found)
        or supply_widths(prepared, &request, &widths, NULL)
        or kernels.local_sums(&prepared.plan, &request, sums)
    )
    free(widths)
    if status:
        return status
    if not sums.log_weight > -INFINITY:
        sums.mean_u = sums.mean_y = sums.var_u = sums.cov_uy = NAN
        return KERNSMOOTH_UNDEFINED
    sums.mean_y *= prepared.y_unit
    sums.cov_uy *= prepared.y_unit
    return KERNSMOOTH_OK


cdef int solve_line(const kernsmooth_sums* sums, double* value, double* slope) noexcept nogil:
    cdef double rise
    if not (sums and value and slope):
        return KERNSMOOTH_NULL_POINTER
    rise = sums.cov_uy / sums.var_u if sums.var_u > 0 else NAN
    value[0] = line_height(sums.mean_u, sums.mean_y, rise)
    slope[0] = rise / sums.bandwidth
    return KERNSMOOTH_OK if isfinite(value[0]) and isfinite(slope[0]) else KERNSMOOTH_UNDEFINED
