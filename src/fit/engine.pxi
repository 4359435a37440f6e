# One pass over complete samples, by the engine that suits them: that for a line, or that for
# several axes.
#
# Uses shared: costs
# Uses driver: chunks, pool, prepared, requests, evaluate
# Uses space: prepared_nd, evaluate_nd
# Uses statistics: rule, answer
# Uses series: table
# Uses fit: copies, fit, images, queries

cdef enum:
    NODE_ARRAYS = 6 * (MAX_DEGREE + 1)


cdef struct Window:
    Plan plan  # with no samples. On several axes, its bandwidth scales those of the fit.
    double widest  # on a circle, that any query's bandwidth can be


cdef struct Pass:
    Samples samples
    Samples seen  # by the engine: with their images, on a circle
    const Py_ssize_t* images  # which sample each of those is; or NULL
    const Py_ssize_t* kept  # which sample of the first pass each sample is; or NULL
    Prepared* line
    PreparedND* space
    # For a blend:
    const double* cuts  # those of its jumps that have samples on both sides
    Py_ssize_t cut_count
    void* nodes[NODE_ARRAYS]  # what it gives at its nodes, by quantity and derivative; or NULL


cdef void close_pass(Pass* one) noexcept nogil:
    cdef int i
    for i in range(NODE_ARRAYS if one.cuts else 0):
        free(one.nodes[i])
    discard(one.line)
    discard_nd(one.space)
    one.line, one.space, one.cuts = NULL, NULL, NULL


cdef void add_images(
    Pass* one, const Fit* fit, const Window* window, Pool* pool, Runner* runner
) noexcept nogil:
    """The samples become a run of their images, which the kernels recognise."""
    cdef Samples own = one.samples
    cdef double lightest = 1, heaviest = 1
    cdef Images images
    if own.w:
        lightest, heaviest = column_range(own.w, own.x.size, 1)
    images = images_of(
        own.x, fit.period, reach_of_kernel(
            &window.plan, own.x, min(log(heaviest) - log(lightest), 1500.0) if lightest > 0 else 0,
            fit.period, window.widest,
        ), fit.period > 2.0 ** 52, pool,
    )
    one.images, one.seen.x = images.rows, images.x
    one.seen.y = gathered(own.y, images.rows, images.x.size, pool, runner)
    one.seen.w = values_at(own.w, images.rows, images.x.size, pool, runner)
    one.samples.x = axis_from(images.x, images.first, own.x.size)


cdef int open_line(
    Pass* one, const Fit* fit, const Window* window, Pool* pool, Runner* runner
) noexcept nogil:
    cdef Matrix y = one.seen.y
    cdef Plan* plan
    cdef const double* z = NULL
    if fit.table.z.data:
        z = <const double*>gathered(columns_of(y, 1, 1), NULL, one.seen.x.size, pool, runner).data
    if y.columns and not (y.columns == 1 and is_dense(y)):
        y = gathered(columns_of(y, 0, 1), NULL, one.seen.x.size, pool, runner)
    one.line = NULL if pool.status else new_prepared(&window.plan, False)
    if not one.line:
        return pool.status or KERNSMOOTH_NO_MEMORY
    plan = &one.line.plan
    plan.x, plan.w, plan.has_y = one.seen.x, one.seen.w, y.columns > 0
    plan.y = <const double*>y.data if y.columns else <const double*>plan.x.hi
    plan.z, plan.neighbors = z, min(plan.neighbors, plan.x.size)
    one.line.reusable = (
        fit.reusable and not is_blended(fit) and (fit.copies or plan.x.size > FEWEST_REUSED)
    )
    return prepare(one.line, runner) or check_survey(&plan.survey) or check_second(plan) or (
        0 if plan.survey.w_min > 0 else KERNSMOOTH_NOT_FINITE
    )


cdef int open_space(
    Pass* one, const Fit* fit, const Window* window, Pool* pool, Runner* runner
) noexcept nogil:
    cdef const Plan* plan = &window.plan
    cdef Samples seen = one.seen
    cdef double widths[MAX_AXES]
    cdef SamplesND* samples
    cdef int k
    if not seen.y.data:
        seen.y.data = <char*>seen.x.hi  # none is read
    elif not is_dense(seen.y):
        seen.y = gathered(seen.y, NULL, seen.x.size, pool, runner)
    one.space = NULL if pool.status else <PreparedND*>calloc(1, sizeof(PreparedND))
    if not one.space:
        return pool.status or KERNSMOOTH_NO_MEMORY
    samples = &one.space.samples
    samples.size, samples.axes, samples.columns = seen.x.size, fit.axes, seen.y.columns
    samples.kernel, samples.family, samples.degree = plan.kernel, plan.family, plan.degree
    samples.direct, samples.control = plan.direct, plan.control
    samples.neighbors = min(plan.neighbors, seen.x.size)
    for k in range(fit.axes):
        widths[k] = fit.widths[k] * plan.bandwidth
    return prepare_nd(one.space, Rows(seen.x.hi, <double*>seen.y.data, seen.w), widths, runner)


cdef int open_engine(
    Pass* one, const Fit* fit, const Window* window, Pool* pool, Runner* runner
) noexcept nogil:
    """For the samples that are `seen`. The caller closes the pass, whatever the status."""
    if fit.axes > 1:
        return open_space(one, fit, window, pool, runner)
    return open_line(one, fit, window, pool, runner)


cdef int open_pass(
    Pass* one, const Fit* fit, const Window* window, Samples samples, Pool* pool, Runner* runner
) noexcept nogil:
    """It starts as zeros. There is a sample at least."""
    one.samples = one.seen = samples
    if fit.period and not pool.status:
        add_images(one, fit, window, pool, runner)
    return pool.status or open_engine(one, fit, window, pool, runner)


cdef int refuse_remote(const Pass* one, const Queries* queries, Runner* runner) noexcept nogil:
    """If a query's squared distance from every sample overflows."""
    cdef const Axis* at = &queries.request.at
    if one.line:
        return remote_status(first_remote(one.line, at, &queries.found, runner), at.size)
    return remote_status(first_remote_nd(one.space, at.hi, at.size, runner), at.size)


cdef inline RequestND request_in_space(
    const Fit* fit, const Request* request, Runner* runner
) noexcept nogil:
    cdef RequestND asked = new_request_nd(request.at.hi, request.quantity, <Watch*>runner)
    asked.widths, asked.derivative, asked.gap = request.widths, request.derivative, request.gap
    asked.extrapolate, asked.log_factor = request.extrapolate, fit.log_height - log(request.total)
    return asked


cdef int answer_line_sums(
    Prepared* line, Request request, LineSums* sums, Runner* runner
) noexcept nogil:
    cdef double* unused = new_doubles(request.at.size)
    cdef Tally tally = Tally(0, 0, 0)
    cdef Py_ssize_t i
    cdef int status = KERNSMOOTH_NO_MEMORY
    request.sums, request.quantity = sums, VARIANCE
    if unused:
        status = evaluate(line, request, True, unused, &tally, runner)
    for i in range(0 if status else request.at.size):
        sums[i].mean_y *= line.y_unit
        sums[i].slope *= line.y_unit
    free(unused)
    return status


cdef inline bint needs_order(const Fit* fit, const Request* request) noexcept nogil:
    """Whether `ask_engine` must have sorted queries."""
    return is_blended(fit) or fit.together > 0 or is_statistic(&fit.table.plan, request) or (
        request.quantity == LINE_SUMS or has_rule(request)
    )


cdef int ask_engine(
    const Pass* one, const Fit* fit, const Request* request, bint ordered, double* out,
    Tally* tally, Runner* runner,
) noexcept nogil:
    """On a line, estimates are of the first column alone."""
    if one.space:
        if request.widths and not one.space.samples.neighbors:
            return BAD_WIDTHS
        return evaluate_nd(
            one.space, request_in_space(fit, request, runner), request.at.size, out, tally, runner
        )
    if request.quantity == LINE_SUMS:
        return answer_line_sums(one.line, request[0], <LineSums*>out, runner)
    if is_statistic(&one.line.plan, request):
        if not one.line.plan.survey.ordered:  # they were sorted, and have changed
            return KERNSMOOTH_NOT_FINITE
        return answer_statistic(one.line, request[0], out, tally, runner)
    return evaluate(one.line, request[0], ordered, out, tally, runner)


cdef int weigh_pass(
    const Pass* one, const Fit* fit, const Request* request, double* out, Tally* tally,
    Runner* runner,
) noexcept nogil:
    """Write the equivalent weights of the samples that are seen, at one query."""
    cdef RequestND asked = request_in_space(fit, request, runner)
    cdef double unused
    memset(out, 0, one.seen.x.size * sizeof(double))
    if one.line:
        return weigh_samples(one.line, request[0], out, tally, runner)
    asked.quantity = VARIANCE
    return kernels.estimate_nd(&one.space.samples, &asked, 0, 1, &unused, out, tally)
