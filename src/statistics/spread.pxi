# The deviation about a window's own mean or line. For a run of queries, the engine sums the
# residuals e from one trend, and their squares. The variance is the mean of e**2, less what each
# window's own fit explains. Where that cancels, a shorter run gets a trend of its own. A run of a
# bandwidth or so has one that serves, so the time is linear.
#
# The error must be small against the variance, and not just against the largest e**2. A density has
# such a relative error. So the sums are densities, whose weights are e**2, or the sizes of the e of
# one sign. With the uniform kernel, plain means are as good, and quicker.
#
# Uses shared: costs, paths
# Uses driver: chunks, prepared, requests
# Uses statistics: subsets

cdef double MOST_CANCELLED = 30.0  # the mean of e**2 over the variance, for densities
cdef double MOST_CANCELLED_IN_MEANS = 3000.0

cdef double BEYOND_WINDOW = 6e-32  # the Gaussian at 12 bandwidths
cdef double SLIGHT_SQUARE = 1e-200  # against the largest; less may have underflowed


cdef enum Sum:
    MASS, SQUARES, MEAN, NEGATIVE, MEAN_AT, SQUARE_AT, POSITIVE_AT, NEGATIVE_AT, SUMS


cdef struct Deviations:
    Plan plan  # of the samples in the run's windows
    Request request  # of the run, for those
    double* residuals  # in `unit`
    double* column  # spare, for each sample
    double* sums[<int>SUMS]  # for each query
    double* visible
    double unit
    Runner* runner


cdef inline bint means_serve(const Plan* plan) noexcept nogil:
    """Their rounding is against one of a few equal shares."""
    return plan.kernel == UNIFORM and plan.x.size < 8 * CHUNK and not (
        plan.degree or plan.neighbors or plan.w
    )


cdef int sum_means(Deviations* job) noexcept nogil:
    cdef Prepared* prepared = NULL
    cdef Plan plan = job.plan
    cdef Py_ssize_t i
    cdef int k, status = 0
    for i in range(plan.x.size):
        job.column[i] = job.residuals[i] * job.residuals[i]
    for k in range(2):
        plan.y = job.column if k else job.residuals
        status = status or open_plan(&plan, job.runner, &prepared) or ask(
            prepared, job.request, ESTIMATE, job.sums[<int>(SQUARES if k else MEAN)], job.runner
        )
        discard(prepared)
        prepared = NULL
    return status


cdef int sum_density(Deviations* job, Sum total, Sum mean_u) noexcept nogil:
    """Write the kernel's sum of the column, times the weights; and for a line, the mean u by
    those."""
    cdef Request request = job.request
    cdef Prepared* prepared = NULL
    cdef Plan plan = job.plan
    cdef double* sums = job.sums[<int>total]
    cdef Subset subset
    cdef Py_ssize_t i
    cdef int status
    for i in range(plan.x.size if plan.w else 0):
        job.column[i] *= plan.w[i] / plan.survey.w_max
    plan.y, plan.w = job.residuals, job.column
    status = take_subset(&plan, request.visible != NULL, &subset)
    if status or not subset.plan.x.size:
        memset(sums, 0, request.at.size * sizeof(double))
        memset(job.sums[<int>mean_u], 0, request.at.size * sizeof(double))
        free(subset.room)
        return status
    if request.visible:
        for i in range(request.at.size):
            job.visible[i] = visible_in(&subset, request.visible[i])
        request.visible = job.visible
    subset.plan.y, subset.plan.has_y = subset.plan.x.hi, False
    if total == MASS and not job.plan.w:
        subset.plan.w = NULL
    status = (
        open_plan(&subset.plan, job.runner, &prepared)
        or ask(prepared, request, DENSITY, sums, job.runner)
    )
    for i in range(0 if status else request.at.size):
        sums[i] = sums[i] * prepared.plan.survey.w_max if sums[i] == sums[i] else 0.0
    if plan.degree and total != SQUARES:
        status = status or ask(prepared, request, MEAN_U, job.sums[<int>mean_u], job.runner)
    if plan.degree and total == MASS:
        status = status or ask(prepared, request, MEAN_SQUARE, job.sums[<int>SQUARE_AT], job.runner)
    discard(prepared)
    free(subset.room)
    return status


cdef int sum_densities(Deviations* job) noexcept nogil:
    cdef const double* e = job.residuals
    cdef Py_ssize_t i, count = job.plan.x.size
    cdef int status
    for i in range(count):
        job.column[i] = e[i] * e[i]
    status = sum_density(job, SQUARES, MEAN_AT)
    for i in range(count):
        job.column[i] = 1
    status = status or sum_density(job, MASS, MEAN_AT)
    for i in range(count):
        job.column[i] = max(e[i], 0)
    status = status or sum_density(job, MEAN, POSITIVE_AT)
    for i in range(count):
        job.column[i] = max(-e[i], 0)
    return status or sum_density(job, NEGATIVE, NEGATIVE_AT)


cdef void finish_from_means(const Deviations* job, double floor, double* out) noexcept nogil:
    cdef const double* means = job.sums[<int>MEAN]
    cdef const double* squares = job.sums[<int>SQUARES]
    cdef double variance, unit = job.unit
    cdef Py_ssize_t i
    for i in range(job.request.at.size):
        variance = squares[i] - means[i] * means[i]
        variance = variance if MOST_CANCELLED_IN_MEANS * variance >= squares[i] + floor else NAN
        out[i] = sqrt(fabs(variance)) * unit


cdef void finish_densities(
    const Deviations* job, double floor, double stray, double* out
) noexcept nogil:
    """`stray` bounds the sum of squares from beyond a query's window."""
    cdef double mass, squares, above, below, mean, variance, spread_u, covariance, doubt, width
    cdef Py_ssize_t i
    for i in range(job.request.at.size):
        mass = job.sums[<int>MASS][i]
        above, below = job.sums[<int>MEAN][i] / mass, job.sums[<int>NEGATIVE][i] / mass
        doubt = squares = job.sums[<int>SQUARES][i] / mass
        mean = above - below
        variance = squares - mean * mean
        if job.plan.degree and squares:
            spread_u = job.sums[<int>SQUARE_AT][i] - job.sums[<int>MEAN_AT][i] ** 2
            covariance = (
                (above * job.sums[<int>POSITIVE_AT][i] if above else 0.0)
                - (below * job.sums[<int>NEGATIVE_AT][i] if below else 0.0)
                - mean * job.sums[<int>MEAN_AT][i]
            )
            covariance *= covariance / spread_u if spread_u > 0 else NAN
            variance -= covariance
            doubt += (covariance + 1e-4 * squares) * job.sums[<int>SQUARE_AT][i] / spread_u
        width = job.request.widths[i] if job.request.widths else job.plan.bandwidth
        doubt += floor + stray / (mass * width)
        out[i] = NAN
        if MOST_CANCELLED * variance >= doubt and 1e-50 < mass * width < INFINITY:
            out[i] = sqrt(variance) * job.unit


cdef double take_residuals(Deviations* job, Trend trend) noexcept nogil:
    """Returns the least mean square that can be trusted."""
    cdef const Plan* plan = &job.plan
    cdef double* e = job.residuals
    cdef double per_unit, largest
    cdef Py_ssize_t i
    if trend.slope:
        for i in range(plan.x.size):
            e[i] = plan.x.hi[i] - trend.x.hi + ((plan.x.lo[i] if plan.x.lo else 0.0) - trend.x.lo)
            e[i] = fma(-trend.slope, e[i], plan.y[i] - trend.y)
    else:
        for i in range(plan.x.size):
            e[i] = plan.y[i] - trend.y
    largest = kernels.largest_size(e, plan.x.size)
    job.unit = 1
    if not largest < INFINITY:
        memset(e, 0, plan.x.size * sizeof(double))
        return INFINITY
    if not 1e-20 < largest < 1e20:
        job.unit = ldexp(1, ilogb(max(largest, 1e-300)))
        per_unit = 1 / job.unit
        for i in range(plan.x.size):
            e[i] *= per_unit
    return SLIGHT_SQUARE if largest > 1e20 or not means_serve(plan) and largest else 0.0


cdef double stray_squares(const Deviations* job, Py_ssize_t begin, Py_ssize_t end) noexcept nogil:
    """Of the Gaussian's samples but these, which are in every window; over the error allowed.
    Uneven weights widen those windows past that of the promise."""
    cdef const Plan* plan = &job.plan
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(plan.x.size if plan.kernel == GAUSSIAN else 0):
        if not begin <= i < end or has_uneven_weights(plan):
            total += job.residuals[i] ** 2 * (plan.w[i] / plan.survey.w_max if plan.w else 1.0)
    return total * BEYOND_WINDOW * 1e12


cdef int spread_from_sums(
    const Plan* plan, Request request, const Py_ssize_t* ends, Trend trend, double* out,
    Runner* runner,
) noexcept nogil:
    """`ends` are from `bound_windows`. It writes NaN where it is in doubt."""
    cdef Py_ssize_t i, first = min(ends[0], ends[2]), count = max(ends[1], ends[3]) - first
    cdef Py_ssize_t q = request.at.size
    cdef Deviations job
    cdef double floor
    cdef int k, status, sums
    job.plan, job.request, job.runner = plan[0], request, runner
    job.plan.x, job.plan.y = axis_from(plan.x, first, count), plan.y + first
    if plan.w:
        job.plan.w += first
    sums = <int>NEGATIVE if means_serve(&job.plan) else <int>SUMS
    job.residuals = new_doubles(2 * count + (sums + 2) * q)
    if not job.residuals:
        return KERNSMOOTH_NO_MEMORY
    job.column, job.visible = job.residuals + count, job.residuals + 2 * count
    for k in range(sums):
        job.sums[k] = job.visible + (k + 2) * q
    if request.visible:
        for i in range(q):
            job.visible[q + i] = min(max(request.visible[i] - first, 0), <double>count)
        job.request.visible = job.visible + q
    floor = take_residuals(&job, trend)
    if sums < <int>SUMS:
        status = sum_means(&job)
        if not status:
            finish_from_means(&job, floor, out)
    else:
        status = sum_densities(&job)
        if not status:
            finish_densities(
                &job, floor, stray_squares(&job, ends[2] - first, ends[1] - first), out
            )
    free(job.residuals)
    return status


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


cdef int spread_run(
    const Plan* plan, const Request* request, Py_ssize_t begin, Py_ssize_t end, double* out,
    Tally* tally, Runner* runner,
) noexcept nogil:
    """For one run, and then for each half of what that leaves in doubt."""
    cdef Py_ssize_t ends[4]
    cdef Py_ssize_t first, last, middle = (begin + end) // 2
    cdef Trend trend = Trend(Point(0, 0), NAN, 0)
    cdef Tally unused = Tally(0, 0, 0)
    cdef int status
    if end - begin <= FEWEST_SPREAD_QUERIES:
        return kernels.spread_directly(plan, request, begin, end, out, &trend, tally)
    bound_windows(plan, request, begin, end, ends)
    status = kernels.spread_directly(plan, request, middle, middle + 1, out, &trend, &unused)
    if max(ends[1], ends[3]) <= min(ends[0], ends[2]) or ends[2] == ends[3] == 0:
        return status or kernels.spread_directly(plan, request, begin, end, out, &trend, tally)
    if isnan(trend.y):
        trend.y = plan.y[min(ends[0], plan.x.size - 1)]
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
