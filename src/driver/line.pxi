# The local line from its centred sums, for callers that hold or merge those themselves.
#
# Uses shared: tolerances

cdef inline double line_height(double mean_u, double mean_y, double slope) noexcept nogil:
    """With all the weight at the query, the slope is open but the height is not."""
    return mean_y if mean_u == 0 else mean_y - mean_u * slope


cdef double estimate_from_sums(
    const LineSums* sums, int degree, int derivative, bint extrapolate, Tally* tally
) noexcept nogil:
    """A mean, a line's height or its slope in u. NaN if undefined, or if the query is missing."""
    cdef double mean_u = sums.pivot + sums.lean * exp(sums.log_variance) if degree else 0.0
    cdef double variance = sums.mean_variance - mean_u * (
        2 * sums.covariance - mean_u * sums.slope_variance
    )
    cdef bint determined = sums.log_variance != -INFINITY or mean_u == 0 and not derivative
    cdef bint stable = extrapolate or not degree or variance <= MAX_VARIANCE or isnan(sums.mean_y)
    if count_undefined(tally, sums.log_weight != -INFINITY, determined, stable, 1):
        return NAN
    return sums.slope if derivative else line_height(mean_u, sums.mean_y, sums.slope)
