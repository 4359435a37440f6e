# The functions of kernsmooth.h for plans, which are kept fits.
#
# Uses driver: pool, prepared, requests, cell_grid, line
# Uses fit: fit, queries, curve, between, solve, tasks
# Uses bindings: c_fit

cdef int make_plan(
    const kernsmooth_options* options, int64_t n, const double* x, const double* y,
    const double* weights, kernsmooth_plan** plan,
) noexcept nogil:
    cdef Request request = new_request(Axis(NULL, NULL, 0), ESTIMATE, 0, False)
    cdef const Curve* curve
    cdef Prepared* line
    cdef const double* values
    cdef Opened* own
    cdef int status
    if not plan:
        return KERNSMOOTH_NULL_POINTER
    plan[0] = NULL
    own = <Opened*>calloc(1, sizeof(Opened))
    if not own:
        return KERNSMOOTH_NO_MEMORY
    status = open_fit(own, options, n, x, y, weights)
    own.fit.copies = own.fit.reusable = True
    status = status or status_in_c(&own.fit, keep_fit(&own.fit, NULL))
    if not status:  # so that no later call takes long
        curve = first_curve(&own.fit)
        line = curve.passes[curve.count - 1].line
        if curve.blend.count:
            status = node_values(curve, curve.count - 1, &request, &values, NULL)
        elif grid_serves(&line.plan, &request):
            status = build_grid(line, NULL)
    if status:
        plan_free(<kernsmooth_plan*>own)
    else:
        plan[0] = <kernsmooth_plan*>own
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
    return answer_from_c(<Opened*>plan, q, at, ESTIMATE, derivative, 0.5, out)


cdef int density_plan_evaluate(
    const kernsmooth_plan* plan, int64_t q, const double* at, int logarithm, double* out
) noexcept nogil:
    return answer_from_c(<Opened*>plan, q, at, density_or_log(logarithm), 0, 0.5, out)


cdef void plan_free(kernsmooth_plan* plan) noexcept nogil:
    if plan:
        discard_fit(&(<Opened*>plan).fit)
        free(plan)


cdef int local_sums(const kernsmooth_plan* plan, double a, kernsmooth_sums* sums) noexcept nogil:
    cdef Request request = new_request(Axis(&a, NULL, 1), ESTIMATE, 0, True)
    cdef const Fit* fit = <const Fit*>plan
    cdef Pool pool = Pool(NULL, 0)
    cdef const Curve* curve
    cdef Prepared* line
    cdef Prepared* sorted_copy
    cdef Queries query
    cdef int status
    if not (plan and sums):
        return KERNSMOOTH_NULL_POINTER
    if not fit.table.plan.has_y or fit.table.plan.family or fit.chooses or (
        fit.table.plan.kinds or (<const Opened*>plan).rule.quiet
    ):
        return KERNSMOOTH_BAD_OPTION
    curve = first_curve(fit)
    line = curve.passes[curve.count - 1].line
    status = drain(&pool, (
        open_queries(&query, fit, &request, False, &pool, NULL)
        or check_queries(curve, &query, NULL) or measure(curve, &query, &pool, NULL)
        or in_order(line, NULL, &sorted_copy)
        or kernels.local_sums(&sorted_copy.plan, &query.request, sums)
    ))
    if status:
        return status
    if not sums.log_weight > -INFINITY:
        sums.mean_u = sums.mean_y = sums.var_u = sums.cov_uy = NAN
        return KERNSMOOTH_UNDEFINED
    sums.mean_y *= line.y_unit
    sums.cov_uy *= line.y_unit
    return KERNSMOOTH_OK


cdef int solve_line(const kernsmooth_sums* sums, double* value, double* slope) noexcept nogil:
    cdef double rise
    if not (sums and value and slope):
        return KERNSMOOTH_NULL_POINTER
    rise = sums.cov_uy / sums.var_u if sums.var_u > 0 else NAN
    value[0] = line_height(sums.mean_u, sums.mean_y, rise)
    slope[0] = rise / sums.bandwidth
    return KERNSMOOTH_OK if isfinite(value[0]) and isfinite(slope[0]) else KERNSMOOTH_UNDEFINED
