# The fits that a default density blends: one for each Gaussian bandwidth of a ladder.
#
# A rung is the local log-quadratic likelihood estimate. It has the closed form
# f exp(-m**2 / (2 v)) / sqrt(v), from the Parzen value f and the weighted mean m and variance v of
# u. It is positive, and exact for normal and exponential shapes.
#
# Uses driver: chunks, prepared, evaluate
# Uses chain: blend

cdef double NORMAL_PEAK = 0.3989422804014327
# Beside a tight cluster the fit falls as fast as a normal tail. So many rows' worth of the Parzen
# value are kept in it: new samples are then not impossible, and the area hardly changes.
cdef double KEPT_ROWS = 0.05
cdef double PRIOR_ROWS = 2.0  # of variance 1, which keep the fit of a few rows from collapsing
cdef double LEAST_LEAN = 0.05  # of the mean u from a bound, or samples on it would make a spike


cdef inline double linear_factor(double lower, double upper, double mean) noexcept nogil:
    """Of the linear boundary kernel, between these ends."""
    cdef double low = NORMAL_PEAK * exp(-lower * lower / 2)
    cdef double high = NORMAL_PEAK * exp(-upper * upper / 2)
    cdef double area = (erf(upper / sqrt(2)) - erf(lower / sqrt(2))) / 2, first = low - high
    cdef double second = area + lower * low - upper * high
    return max((second - first * mean) / (area * second - first * first), 0.0)


cdef inline double fitted_variance(double rows, double mean, double square) noexcept nogil:
    return (rows * max(square - mean * mean, 0.0) + PRIOR_ROWS) / (rows + PRIOR_ROWS)


cdef inline double rung_factor(
    const Support* support, double place, double bandwidth, double rows, double mean, double square
) noexcept nogil:
    """Over the Parzen value, for a window with so many rows and these means of u and u**2."""
    cdef double lower, upper, variance, inset, kept = KEPT_ROWS / (rows + 1)
    if support.boundary == REFLECTED:
        variance = fitted_variance(rows, mean, square)
        return kept + exp(-mean * mean / (2 * variance)) / sqrt(variance)
    lower = max((support.lower - place) / bandwidth, -40.0)
    upper = min((support.upper - place) / bandwidth, 40.0)
    if support.boundary == LINEAR_KERNEL:
        return kept + linear_factor(lower, upper, mean)
    inset = LEAST_LEAN * min(upper - lower, 1.0)
    mean = min(max(mean, lower + inset), upper - inset)
    return kept + exp(-kernels.log_tilted_area(GAUSSIAN, lower, upper, mean))


cdef int ask_density(
    Prepared* engine, const Support* support, Request request, double* out, Runner* runner
) noexcept nogil:
    """One rung at sorted places. Its VARIANCE is the root of the reciprocal of the bandwidth at
    which a plain fit varies as much: samples may fill only a part of its window."""
    cdef Py_ssize_t i, size = request.at.size
    cdef double* means = new_doubles(2 * size)
    cdef double* squares = means + size
    cdef double rows, bandwidth = engine.plan.bandwidth
    cdef Quantity asked = request.quantity
    cdef Tally unused = Tally(0, 0, 0)
    cdef int status = 0 if means else KERNSMOOTH_NO_MEMORY
    request.quantity = DENSITY
    status = status or evaluate(engine, request, True, out, &unused, runner)
    request.quantity = MEAN_U
    status = status or evaluate(engine, request, True, means, &unused, runner)
    request.quantity = MEAN_SQUARE
    status = status or evaluate(engine, request, True, squares, &unused, runner)
    for i in range(0 if status else size):
        rows = out[i] * bandwidth * (support.rows / NORMAL_PEAK)
        if asked == DENSITY:
            out[i] *= rung_factor(support, request.at.hi[i], bandwidth, rows, means[i], squares[i])
        elif support.boundary == REFLECTED:
            out[i] = 1 / sqrt(bandwidth * sqrt(min(fitted_variance(rows, means[i], squares[i]), 1)))
        else:
            out[i] = 1 / sqrt(bandwidth)
    free(means)
    return status
