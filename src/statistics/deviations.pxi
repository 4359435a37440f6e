# The sums over a run of queries that a deviation is made of.
#
# The error must be small against the variance, and not just against the largest square. A density
# has such a relative error. So the sums are densities, whose weights are the squares of the
# residuals e, or the sizes of the e of one sign.
#
# Uses shared: paths
# Uses driver: chunks, prepared
# Uses statistics: subsets

cdef double MOST_CANCELLED = 30.0  # the mean of e**2 over the variance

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


cdef int sum_signs(Deviations* job, const double* values) noexcept nogil:
    cdef Py_ssize_t i
    cdef int status
    for i in range(job.plan.x.size):
        job.column[i] = max(values[i], 0)
    status = sum_density(job, MEAN, POSITIVE_AT)
    for i in range(job.plan.x.size):
        job.column[i] = max(-values[i], 0)
    return status or sum_density(job, NEGATIVE, NEGATIVE_AT)


cdef int sum_densities(Deviations* job) noexcept nogil:
    cdef const double* e = job.residuals
    cdef Py_ssize_t i, count = job.plan.x.size
    cdef int status
    for i in range(count):
        job.column[i] = e[i] * e[i]
    status = sum_density(job, SQUARES, MEAN_AT)
    for i in range(count):
        job.column[i] = 1
    return status or sum_density(job, MASS, MEAN_AT) or sum_signs(job, e)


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
        # A past that is all at the query has no slope.
        if job.plan.degree and squares and (job.sums[<int>MEAN_AT][i] or not job.plan.past):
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


cdef double take_residuals(Deviations* job, const double* y, Trend trend) noexcept nogil:
    """Returns the least mean square that can be trusted."""
    cdef const Plan* plan = &job.plan
    cdef double* e = job.residuals
    cdef double per_unit, largest
    cdef Py_ssize_t i
    if trend.slope:
        for i in range(plan.x.size):
            e[i] = plan.x.hi[i] - trend.x.hi + ((plan.x.lo[i] if plan.x.lo else 0.0) - trend.x.lo)
            e[i] = fma(-trend.slope, e[i], y[i] - trend.y)
    else:
        for i in range(plan.x.size):
            e[i] = y[i] - trend.y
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
    return SLIGHT_SQUARE if largest else 0.0


cdef double stray_sizes(
    const Deviations* job, Py_ssize_t begin, Py_ssize_t end, int power
) noexcept nogil:
    """Of the Gaussian's samples but these, which are in every window; over the error allowed.
    Uneven weights widen those windows past that of the promise."""
    cdef const Plan* plan = &job.plan
    cdef double size, total = 0
    cdef Py_ssize_t i
    for i in range(plan.x.size if plan.kernel == GAUSSIAN else 0):
        if not begin <= i < end or has_uneven_weights(plan):
            size = fabs(job.residuals[i]) if power == 1 else job.residuals[i] ** 2
            total += size * (plan.w[i] / plan.survey.w_max if plan.w else 1.0)
    return total * BEYOND_WINDOW * 1e12
