# Sums and second moments, a window at a time and from centred values.
#
# Uses shared: moments
# Uses base: simd, positions
# Uses common: job
# Uses special: weighed_window

cdef inline double take_row_of(
    const Weighed* found, const double* values, double base, double* row
) noexcept nogil:
    """Less the base, and 0 where there is no weight. Returns the unit that it is in."""
    cdef Py_ssize_t j = 0, count = size(found.window)
    while j < count:
        store(row + j, keep(
            positive(load(found.w + j)),
            load_some(values + found.window.begin + j, count - j) - base,
        ))
        j += LANES
    return rescale_row(found, row)


cdef double mass_for(Weighed* found, double mass, double ddof) noexcept nogil:
    """What divides a sum of squares. The heaviest is set apart, so that nothing cancels."""
    cdef double* heaviest = found.w + (found.heaviest - found.window.begin)
    cdef double rest, squares, own = heaviest[0]
    if not ddof:
        return mass
    heaviest[0] = 0
    rest, squares = weighted_sum(found, NULL, NULL), weighted_sum(found, found.w, NULL)
    heaviest[0] = own
    return free_weight(
        2 * own * rest + max(rest * rest - squares, 0), squares + own * own, ddof
    ) / mass


cdef double moment_of(
    const Plan* plan, const Request* request, Weighed* found, Trend* trend
) noexcept nogil:
    cdef double* x = found.spare[0]
    cdef double* y = found.spare[1]
    cdef double mass = weighted_sum(found, NULL, NULL), unit, mean, squares = 0
    cdef double unit_x = 1, mean_x = 0, slope = 0
    if request.quantity == TOTAL:
        unit = take_row_of(found, plan.y, 0, y)
        return weighted_sum(found, y, NULL) * exp(found.log_kernel) * unit * found.unit
    centre_window(plan, found, found.heaviest)
    unit = rescale_row(found, y)
    mean = weighted_sum(found, y, NULL) / mass
    take_off(found, y, NULL, mean)
    if plan.degree or plan.z:  # x stands for the second series
        unit_x = take_row_of(
            found, plan.z, plan.z[found.heaviest], x
        ) if plan.z else rescale_row(found, x)
        mean_x = weighted_sum(found, x, NULL) / mass
        take_off(found, x, NULL, mean_x)
        squares = weighted_sum(found, x, x)
    if plan.degree:
        slope = weighted_sum(found, x, y) / squares if squares else 0.0
        take_off(found, y, x, slope)
    trend[0] = Trend(
        point(&plan.x, found.heaviest), plan.y[found.heaviest] + (mean - slope * mean_x) * unit,
        slope * unit / unit_x, plan.z[found.heaviest] + mean_x * unit_x if plan.z else 0.0,
    )
    if request.quantity == CORRELATION:
        return correlation_of(weighted_sum(found, y, y), squares, weighted_sum(found, x, y))
    mass = mass_for(found, mass, request.rule.ddof)
    if request.quantity == COVARIANCE:
        return weighted_sum(found, x, y) / mass * unit * unit_x
    return sqrt(weighted_sum(found, y, y) / mass) * unit


cdef int spread_directly(
    const Plan* plan, const Request* request, Py_ssize_t begin, Py_ssize_t end, double* out,
    Trend* trend, Tally* tally,
) noexcept nogil:
    """The statistic at these queries. `trend` takes the last one's fit."""
    cdef Job job = new_job(plan, request, out, tally)
    cdef bint sums = request.quantity == TOTAL, filled = False
    cdef Weighed found
    cdef Py_ssize_t i
    found.w, found.capacity = NULL, 0
    for i in range(begin, end):
        if i > begin and repeats_query(&job, i):
            out[i] = out[i - 1]
        else:
            filled, out[i] = weigh_window(&job, i, False, &found), 0.0
            if filled and not job.failed:
                out[i] = moment_of(plan, request, &found, trend)
        if count_undefined(tally, filled or sums, isfinite(out[i]), True, 1):
            out[i] = NAN
        if job.failed:
            break
    free(found.w)
    return finish(&job)
