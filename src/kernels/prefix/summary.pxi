# The careful recursion of the exponential kernel: least squares, updated by one sample at a time.
#
# Moving the query scales all the weights of its past alike, so a fixed number of sums stands for
# it. Plain sums of powers would cancel after a gap, where the weights differ by any factor. So a
# Summary holds the factors R' D R of the normal equations, and adds a sample by rotations with no
# square roots (Gentleman, 1973). Each row of R defines an orthogonal polynomial, and the
# coefficients are those of y in them. A change of origin alters R alone.
#
# Uses shared: tolerances
# Uses base: positions
# Uses common: job

cdef double WIDE_RANGE = 1e60  # of the size of a Wide
cdef double ANCHOR_REACH = 40.0  # bandwidths; new weights grow so far before the old ones shrink
cdef double LONGEST_FALL = 1e5  # bandwidths; no ratio of weights or distances makes up for so many

# The cubes of steps in t stay in range between these. t is in bandwidths, unless one of those is
# over FINEST_UNIT times the first step.
cdef double LONGEST_STEP = 1e40, SHORTEST_STEP = 1e-40, FINEST_UNIT = 1e10


cdef struct Rotations:
    # What the newest row was at each pivot, and the shares of the old row and the new.
    double entries[HIGHEST_DEGREE + 1]
    double kept[HIGHEST_DEGREE + 1]
    double gains[HIGHEST_DEGREE + 1]


cdef inline Wide wide(double size, double exponent) noexcept nogil:
    cdef int more = 0
    if not 1 / WIDE_RANGE < fabs(size) < WIDE_RANGE:
        size = frexp(size, &more)
    return Wide(size, exponent + more)


cdef inline double narrowed(double size, double exponent) noexcept nogil:
    return ldexp(size, <int>min(max(-4000, exponent), 4000)) if exponent else size


cdef inline Wide wide_times(Wide value, double factor) noexcept nogil:
    cdef Wide other = wide(factor, value.exponent)
    return wide(value.size * other.size, other.exponent)


cdef inline Wide wide_exp(double u) noexcept nogil:
    cdef double twos = floor(u * M_LOG2E) if fabs(u) > 2 * ANCHOR_REACH else 0.0
    return Wide(exp(u - twos * log(2.0)), twos)


cdef inline Wide wide_product(Wide a, Wide b) noexcept nogil:
    return wide(a.size * b.size, a.exponent + b.exponent)


cdef inline Wide wide_sum(Wide a, Wide b, double* of_a, double* of_b) noexcept nogil:
    """With the share of each. b is not 0."""
    cdef double top = max(a.exponent, b.exponent) if a.size else b.exponent
    cdef double first = narrowed(a.size, a.exponent - top)
    cdef double second = narrowed(b.size, b.exponent - top)
    of_a[0], of_b[0] = first / (first + second), second / (first + second)
    return wide(first + second, top)


cdef inline void move_mean(
    double* base, double* rise, double y_base, double y_rise, double kept, double gain
) noexcept nogil:
    """The mean is measured from its heavier part, and keeps what its base has no room for."""
    cdef double apart = (y_base - base[0]) + (y_rise - rise[0])
    cdef Point mean = Point(base[0], 0) if gain < 0.5 else Point(y_base, 0)
    mean = moved(mean, rise[0] + gain * apart if gain < 0.5 else y_rise - kept * apart)
    base[0], rise[0] = mean.hi, mean.lo


cdef inline void shift_row(double* row, double step, int degree) noexcept nogil:
    """From values at the powers of t to those at the powers of t + step."""
    cdef int i, j
    for i in range(degree):
        for j in range(degree, i, -1):
            row[j] += step * row[j - 1]


cdef inline double rotate(
    const Rotations* turns, double* column, Py_ssize_t stride, double entry, int first, int degree
) noexcept nogil:
    """Apply the rotations to a column and its entry in the new row. Returns the rest of that."""
    cdef double old
    cdef int k
    for k in range(first, degree + 1):
        old = column[k * stride]
        column[k * stride] = turns.kept[k] * old + turns.gains[k] * entry
        entry -= turns.entries[k] * old
    return entry


cdef void update_covariance(Summary* summary, const Rotations* turns, int degree) noexcept nogil:
    cdef double fresh[HIGHEST_DEGREE + 1]
    cdef int j, k
    memset(fresh, 0, sizeof(fresh))
    rotate(turns, fresh, 1, 1, 0, degree)
    for k in range(degree + 1):
        rotate(turns, summary.covariance[k], 1, 0, 0, degree)
    for k in range(degree + 1):
        rotate(turns, &summary.covariance[0][k], HIGHEST_DEGREE + 1, 0, 0, degree)
        for j in range(degree + 1):
            summary.covariance[j][k] += summary.tie_variance * fresh[j] * fresh[k]


cdef inline void settle_of_degree(Summary* summary, bint covaries, int degree) noexcept nogil:
    cdef Wide old, weight = summary.tie_weight
    cdef double entry, share, left = 1
    cdef double rest = (summary.tie_base - summary.base) + (
        summary.tie_rise - summary.coefficients[0]
    )
    cdef Rotations turns
    cdef int j, k
    for k in range(degree + 1):
        turns.entries[k], turns.kept[k], turns.gains[k] = k == 0, 1, 0
    for k in range(degree + 1):
        entry, old = turns.entries[k], summary.pivots[k]
        if not (weight.size and entry):
            continue
        summary.pivots[k] = wide_sum(
            old, wide_times(wide_times(weight, entry), entry), turns.kept + k, &share
        )
        turns.gains[k], left = share / entry, left * turns.kept[k]
        weight = wide_product(
            weight,
            wide(old.size / summary.pivots[k].size, old.exponent - summary.pivots[k].exponent),
        )
        summary.rows[k][k] = 1
        for j in range(k + 1, degree + 1):
            share = turns.entries[j]
            turns.entries[j] -= entry * summary.rows[k][j]
            summary.rows[k][j] = turns.kept[k] * summary.rows[k][j] + turns.gains[k] * share
    move_mean(
        &summary.base, summary.coefficients, summary.tie_base, summary.tie_rise, turns.kept[0],
        turns.gains[0],
    )
    rest = rotate(&turns, summary.coefficients, 1, rest, 1, degree)
    # The residual of the new row, with no cancellation (McWhirter, 1983).
    summary.height_base, summary.height = summary.tie_base, summary.tie_rise - left * rest
    if left > 0.5:
        summary.height_base, summary.height = summary.base, fitted_rise(summary, 0, 0, NULL, degree)
    if covaries:
        update_covariance(summary, &turns, degree)
    summary.tie_weight = Wide(0, 0)


cdef void settle_ties(Summary* summary, bint covaries, int degree) noexcept nogil:
    """Add the samples that wait at the last position."""
    if not summary.tie_weight.size:
        return
    if degree == 0:
        settle_of_degree(summary, False, 0)
    elif degree == 1:
        settle_of_degree(summary, covaries, 1)
    else:
        settle_of_degree(summary, covaries, degree)


cdef inline double fitted_rise(
    const Summary* summary, double t, int order, double* variance, int degree
) noexcept nogil:
    """A coefficient of the fit in powers of the distance from t, less any base."""
    cdef double terms[HIGHEST_DEGREE + 1]
    cdef double total = 0
    cdef int j, k
    for k in range(degree + 1):
        terms[k] = k == order
    if t:
        shift_row(terms, t, degree)
    for k in range(degree + 1):
        if not summary.pivots[k].size:
            terms[k] = 0
        for j in range(k + 1, degree + 1):
            terms[j] -= terms[k] * summary.rows[k][j]
        total += terms[k] * summary.coefficients[k]
    if variance:
        variance[0] = 0
        for k in range(degree + 1):
            for j in range(degree + 1):
                variance[0] += terms[j] * summary.covariance[j][k] * terms[k]
    return total


cdef inline double step_in_t(Summary* summary, const Job* job, double distance) noexcept nogil:
    cdef double t
    if not summary.per_t:
        summary.per_t = 1 / max(min(job.plan.bandwidth, FINEST_UNIT * distance), DBL_MIN)
    t = min(max(distance * summary.per_t, SHORTEST_STEP), LONGEST_STEP)
    if t != distance * summary.per_t and job.plan.degree:
        summary.spoilt = 1
    return t


cdef void take_sample(
    Summary* summary, const Job* job, Py_ssize_t i, bint covaries
) noexcept nogil:
    """The samples come in order, from either end."""
    cdef const Plan* plan = job.plan
    cdef Point x = point(&plan.x, i)
    cdef double kept, gain, u, distance = fabs(between(x, summary.last))
    cdef Wide weight
    cdef int k
    if not summary.samples:
        summary.samples, summary.anchor = 1, x
    elif distance:
        settle_ties(summary, covaries, plan.degree)
        u = step_in_t(summary, job, distance)
        for k in range(plan.degree):
            shift_row(summary.rows[k], -u, plan.degree)
    u = fabs(between(x, summary.anchor)) * job.scale.per_bandwidth
    if u > ANCHOR_REACH:
        weight, summary.anchor, u = wide_exp(-min(u, LONGEST_FALL)), x, 0
        for k in range(plan.degree + 1):
            summary.pivots[k] = wide_product(summary.pivots[k], weight)
        summary.tie_weight = wide_product(summary.tie_weight, weight)
    weight, summary.last = Wide(exp(u) if u else 1.0, 0), x
    if plan.w:
        weight = wide_times(weight, plan.w[i])
    if summary.tie_weight.size:
        summary.tie_weight = wide_sum(summary.tie_weight, weight, &kept, &gain)
        move_mean(&summary.tie_base, &summary.tie_rise, plan.y[i], 0, kept, gain)
        summary.tie_variance = kept * kept * summary.tie_variance + gain * gain
    else:
        summary.tie_weight, summary.tie_variance = weight, 1
        summary.tie_base, summary.tie_rise = plan.y[i], 0


cdef double careful_estimate(Summary* summary, Job* job, Point a) noexcept nogil:
    """From a settled summary, at or after its last sample. It counts one that is undefined."""
    cdef int _, degree = job.plan.degree, order = job.target.derivative
    cdef double distance = between(a, summary.last), variance = 0, t = 0, value
    cdef bint determined = summary.pivots[degree].size > 0 or not (distance or order)
    if count_undefined(job.out.tally, summary.samples > 0, determined, True, 1):
        return NAN
    if distance and degree:
        t = step_in_t(summary, job, distance)
    if job.target.max_variance < INFINITY:
        fitted_rise(summary, t, 0, &variance, degree)
        if count_undefined(job.out.tally, True, True, variance <= MAX_VARIANCE, 1):
            return NAN
    if order:
        value = fitted_rise(summary, t, order, NULL, degree) * job.target.orders[order]
        for _ in range(order):
            value *= summary.per_t
    elif t:
        value = summary.base + fitted_rise(summary, t, 0, NULL, degree)
    else:
        value = summary.height_base + summary.height
    if not isfinite(value):
        summary.spoilt = 1
    return min(max(value, job.target.floor), job.target.ceiling)
