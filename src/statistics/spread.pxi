# Sums, deviations and covariances for any kernel. For a run of queries, the engine sums the
# residuals e from one trend, and their squares. The variance is the mean of e**2, less what each
# window's own fit explains. Where that cancels, a shorter run gets a trend of its own. A run of a
# bandwidth or so has one that serves, so the time is linear.
#
# Uses shared: costs, paths, moments
# Uses driver: chunks, pool, prepared, requests
# Uses statistics: subsets, deviations

cdef double LEAST_FREE_SHARE = 0.03  # the divisor that `ddof` makes; below this it has cancelled


cdef int total_from_sums(Deviations* job, const Py_ssize_t* ends, double* out) noexcept nogil:
    """Of the positive values, less that of the negative ones."""
    cdef const double* above = job.sums[<int>MEAN]
    cdef const double* below = job.sums[<int>NEGATIVE]
    cdef double width, floor = take_residuals(job, job.plan.y, Trend(Point(0, 0), 0, 0, 0))
    cdef double stray = stray_sizes(job, ends[2], ends[1], 1)
    cdef int status = sum_signs(job, job.residuals)
    cdef Py_ssize_t i
    for i in range(0 if status else job.request.at.size):
        width = job.request.widths[i] if job.request.widths else job.plan.bandwidth
        width /= PEAK[<int>job.plan.kernel]
        out[i] = (above[i] - below[i]) * width * job.unit * job.plan.survey.w_max
        if not (
            stray + (floor if job.unit != 1 or has_uneven_weights(&job.plan) else 0.0)
            <= (above[i] + below[i]) * width and fabs(out[i]) < INFINITY
        ):
            out[i] = NAN
    return status


cdef int deviation_from_sums(
    Deviations* job, const double* y, Trend trend, const Py_ssize_t* ends, double* out
) noexcept nogil:
    cdef double floor = take_residuals(job, y, trend)
    cdef int status = sum_densities(job)
    if not status:
        finish_densities(job, floor, stray_sizes(job, ends[2], ends[1], 2), out)
    return status


cdef inline double mean_residual(const Deviations* job, Py_ssize_t i) noexcept nogil:
    return (job.sums[<int>MEAN][i] - job.sums[<int>NEGATIVE][i]) / job.sums[<int>MASS][i]


cdef int covariance_from_sums(
    Deviations* job, Trend trend, const Py_ssize_t* ends, double* out, Pool* pool
) noexcept nogil:
    """Where neither deviation has cancelled, nor has their covariance, against their product."""
    cdef Py_ssize_t i, q = job.request.at.size
    cdef double* products = job.residuals
    cdef double* means = doubles_from(pool, q)
    cdef double* others = doubles_from(pool, q)
    cdef int status = pool.status or deviation_from_sums(job, job.plan.y, trend, ends, out)
    cdef double unit = job.unit, value
    for i in range(0 if status else q):
        means[i] = mean_residual(job, i)
    job.residuals, trend.y = doubles_from(pool, job.plan.x.size), trend.z
    status = status or pool.status or deviation_from_sums(job, job.plan.z, trend, ends, others)
    if status:
        return status
    for i in range(q):
        means[i] *= mean_residual(job, i)
    for i in range(job.plan.x.size):
        products[i] *= job.residuals[i]
    status = sum_signs(job, products)
    for i in range(0 if status else q):
        value = mean_residual(job, i) - means[i]
        if job.request.quantity == CORRELATION:
            value = correlation_of((out[i] / unit) ** 2, (others[i] / job.unit) ** 2, value)
        else:
            value = value * unit * job.unit + 0 * (out[i] + others[i])
        out[i] = value if fabs(value) < INFINITY else NAN
    return status


cdef int allow_for_ddof(Deviations* job, double* out) noexcept nogil:
    cdef double* squares = job.sums[<int>SQUARES]
    cdef Prepared* prepared = NULL
    cdef double free_share
    cdef Py_ssize_t i
    cdef int status = open_plan(&job.plan, job.runner, &prepared) or ask(
        prepared, job.request, VARIANCE, squares, job.runner
    )
    discard(prepared)
    for i in range(0 if status else job.request.at.size):
        free_share = 1 - job.request.rule.ddof * squares[i]
        free_share = free_share if free_share > LEAST_FREE_SHARE else NAN
        out[i] /= sqrt(free_share) if job.request.quantity == DEVIATION else free_share
    return status


cdef void widen_ties(Deviations* job, double* widths) noexcept nogil:
    """Neighbours that all tie with their query have no width, and so an infinite density. A width
    far below any step of x gives the same weights. It must not exceed that of another query."""
    cdef const Axis* x = &job.plan.x
    cdef const double* given = job.request.widths
    cdef double step, least = 1
    cdef Py_ssize_t i
    for i in range(1, x.size):
        step = x.hi[i] - x.hi[i - 1] + (x.lo[i] - x.lo[i - 1] if x.lo else 0.0)
        least = min(1e-3 * step, least) if step > 0 else least
    for i in range(job.request.at.size):
        least = min(given[i], least) if given[i] > DBL_MIN else least
    for i in range(job.request.at.size):
        widths[i] = given[i] if given[i] > DBL_MIN else max(least, DBL_MIN)
    job.request.widths = widths


cdef int spread_from_sums(
    const Plan* plan, Request request, Py_ssize_t* ends, Trend trend, double* out, Runner* runner
) noexcept nogil:
    """`ends` are from `bound_windows`. It writes NaN where it is in doubt."""
    cdef Py_ssize_t i, first = min(ends[0], ends[2]), count = max(ends[1], ends[3]) - first
    cdef Py_ssize_t q = request.at.size
    cdef Pool pool = Pool(NULL, 0)
    cdef Deviations job
    cdef int k, status
    job.plan, job.request, job.runner = plan[0], request, runner
    job.plan.x, job.plan.y = axis_from(plan.x, first, count), plan.y + first
    job.plan.z, job.request.total = plan.z + first if plan.z else NULL, 1
    if plan.w:
        job.plan.w += first
    job.residuals = doubles_from(&pool, 2 * count + (<int>SUMS + 3) * q)
    if pool.status:
        return pool.status
    job.column, job.visible = job.residuals + count, job.residuals + 2 * count
    for k in range(<int>SUMS):
        job.sums[k] = job.visible + (k + 2) * q
    for k in range(4):
        ends[k] -= first
    if request.visible:
        for i in range(q):
            job.visible[q + i] = min(max(request.visible[i] - first, 0), <double>count)
        job.request.visible = job.visible + q
    if request.widths:
        widen_ties(&job, job.visible + (<int>SUMS + 2) * q)
    if request.quantity == TOTAL:
        status = total_from_sums(&job, ends, out)
    elif request.quantity == DEVIATION:
        status = deviation_from_sums(&job, job.plan.y, trend, ends, out)
    else:
        status = covariance_from_sums(&job, trend, ends, out, &pool)
    return drain(&pool, status or request.rule.ddof != 0 and allow_for_ddof(&job, out))


cdef void bound_windows(
    const Plan* plan, const Request* request, Py_ssize_t begin, Py_ssize_t end, Py_ssize_t* ends
) noexcept nogil:
    """Write the leftmost ends of a run's windows, and then the rightmost. Only a window of many
    bandwidths that vary can move back."""
    cdef Py_ssize_t one[2]
    cdef Py_ssize_t i
    cdef int k
    kernels.find_windows(plan, request, begin, begin + 1, ends)
    kernels.find_windows(plan, request, end - 1, end, ends + 2)
    for i in range(begin, end if request.widths and not traits(plan.kernel).compact else 0):
        kernels.find_windows(plan, request, i, i + 1, one)
        for k in range(2):
            ends[k], ends[k + 2] = min(ends[k], one[k]), max(ends[k + 2], one[k])


cdef inline bint all_tied(const Request* request, Py_ssize_t begin, Py_ssize_t end) noexcept nogil:
    """Such queries have one window."""
    cdef const Axis* at = &request.at
    return at.hi[begin] == at.hi[end - 1] and (not at.lo or at.lo[begin] == at.lo[end - 1]) and (
        not request.visible or request.visible[begin] == request.visible[end - 1]
    )


cdef int spread_run(
    const Plan* plan, const Request* request, Py_ssize_t begin, Py_ssize_t end, double* out,
    Tally* tally, Runner* runner,
) noexcept nogil:
    """For one run, and then for each half of what that leaves in doubt."""
    cdef Py_ssize_t ends[4]
    cdef Py_ssize_t first, last, middle = (begin + end) // 2
    cdef Trend trend = Trend(Point(0, 0), NAN, 0, 0)
    cdef Tally unused = Tally(0, 0, 0)
    cdef int status
    if end - begin <= FEWEST_SPREAD_QUERIES or all_tied(request, begin, end):
        return kernels.spread_directly(plan, request, begin, end, out, &trend, tally)
    bound_windows(plan, request, begin, end, ends)
    status = kernels.spread_directly(plan, request, middle, middle + 1, out, &trend, &unused)
    if max(ends[1], ends[3]) <= min(ends[0], ends[2]) or ends[2] == ends[3] == 0:
        return status or kernels.spread_directly(plan, request, begin, end, out, &trend, tally)
    if isnan(trend.y):
        first = min(ends[0], plan.x.size - 1)
        trend.y, trend.z = plan.y[first], plan.z[first] if plan.z else 0.0
    status = status or spread_from_sums(
        plan, some_queries(request[0], begin, end), ends, trend, out + begin, runner
    )
    while begin < end and not status:
        first = begin + kernels.finite_run(out + begin, end - begin)
        begin = last = first
        while begin < end and begin - last < FEWEST_SPREAD_QUERIES // 4:
            last, begin = begin + 1 if isnan(out[begin]) else last, begin + 1
        if last - first <= FEWEST_SPREAD_QUERIES:
            status = kernels.spread_directly(plan, request, first, last, out, &trend, tally)
        else:
            middle = (first + last) // 2
            status = (
                spread_run(plan, request, first, middle, out, tally, runner)
                or spread_run(plan, request, middle, last, out, tally, runner)
            )
    return status
