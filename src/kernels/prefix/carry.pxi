# Between a Summary and plain sums of powers, so that vectors can take whole runs of samples where
# those sums do not cancel.
#
# Uses shared: costs, paths
# Uses base: positions, chebyshev
# Uses common: job, short_window, power_sums
# Uses prefix: summary

# By degree, how many deviations of the summary's positions a block may reach beyond their mean.
cdef double[HIGHEST_DEGREE + 1] BLOCK_REACH = [12.0, 11.0, 5.0, 3.5]

cdef double LEAST_PIVOT_SHARE = 1e-3  # of its sum of powers; a smaller pivot has lost too much

# A block measures y from the mean so far. If the weight grows by at most this factor, the rounding
# of a huge mean stays far below what it truly adds.
cdef double MOST_GROWTH = 1e7


cdef struct Prospect:
    # How far from a summary's last sample a block may reach, and the mean distance of its weight.
    double reach, lag, deviation


cdef Prospect prospect_of(const Summary* summary, const Job* job) noexcept nogil:
    """For a settled summary. The reach is negative if no block can follow."""
    cdef int degree = job.plan.degree
    cdef double h = job.plan.bandwidth, lag, deviation
    cdef const Wide* pivots = &summary.pivots[0]
    if not (pivots[degree].size and may_use(job, RECURSION_BLOCKS)):
        return Prospect(-1, 0, 0)
    if not degree:
        return Prospect(BLOCK_REACH[0] * h, 0, 0)
    deviation = narrowed(pivots[1].size / pivots[0].size, pivots[1].exponent - pivots[0].exponent)
    deviation, lag = min(sqrt(deviation) / summary.per_t, h), -summary.rows[0][1] / summary.per_t
    return Prospect(BLOCK_REACH[degree] * deviation - lag, lag, deviation)


cdef inline Frame frame_ahead(
    const Summary* summary, const Job* job, Prospect prospect, double length, int direction
) noexcept nogil:
    """For a block of this length. It is centred between the mean positions before and after."""
    cdef double middle = 0.5 * (max(length - prospect.deviation, 0.5 * length) - prospect.lag)
    return Frame(
        moved(summary.last, direction * middle),
        1 / prospect.deviation if job.plan.degree else job.scale.per_bandwidth,
        job.scale.per_weight, summary.base,
    )


cdef inline Wide weight_ratio(
    const Summary* summary, const Job* job, const Powers* powers
) noexcept nogil:
    """Of a sample's weight in the sums of powers over that in the summary."""
    cdef double u = between(summary.anchor, powers.frame.centre) * job.scale.per_bandwidth
    u = max(u if powers.stretch > 0 else -u, -LONGEST_FALL)
    return wide_times(wide_exp(u), powers.frame.per_weight)


cdef inline void write_moments_of(
    const Summary* summary, const Job* job, const Powers* powers, Moments* moments,
    Moments* squares, int degree,
) noexcept nogil:
    cdef double rows[HIGHEST_DEGREE + 1][HIGHEST_DEGREE + 1]
    cdef double weighted[HIGHEST_DEGREE + 1][HIGHEST_DEGREE + 1]
    cdef double step = between(summary.last, powers.frame.centre) * powers.frame.per_radius
    cdef double scale, weight, rise, ratio = 0
    cdef Wide factor = weight_ratio(summary, job, powers)
    cdef int i, j, k
    if summary.per_t:
        ratio = powers.frame.per_radius / summary.per_t * (1 if powers.stretch > 0 else -1)
    for k in range(degree + 1):
        weight = narrowed(
            summary.pivots[k].size * factor.size, summary.pivots[k].exponent + factor.exponent
        )
        scale = 1.0 if weight else 0.0
        for j in range(degree + 1):
            rows[k][j], scale = summary.rows[k][j] * scale, scale * ratio
        shift_row(rows[k], step if weight else 0.0, degree)
        rise = summary.coefficients[k] + (0.0 if k else summary.base - powers.frame.base)
        for j in range(degree + 1):
            weighted[k][j] = weight * rows[k][j]
            moments.sums[2 * degree + 1 + j] += weighted[k][j] * rise
        for j in range(2 * degree + 1):
            moments.sums[j] += weighted[k][j // 2] * rows[k][j - j // 2]
    if squares:
        for j in range(2 * degree + 1):
            for i in range(degree + 1):
                for k in range(degree + 1):
                    squares.sums[j] += (
                        weighted[i][j // 2] * summary.covariance[i][k] * weighted[k][j - j // 2]
                    )


cdef void write_moments(
    const Summary* summary, const Job* job, const Powers* powers, Moments* moments, Moments* squares
) noexcept nogil:
    """Of a settled summary; and unless `squares` is NULL, those of its squared weights."""
    clear_moments(powers, moments)
    if squares:
        clear_moments(powers, squares)
    if not summary.samples:
        return
    if job.plan.degree == 0:
        write_moments_of(summary, job, powers, moments, NULL, 0)
    elif job.plan.degree == 1:
        write_moments_of(summary, job, powers, moments, squares, 1)
    else:
        write_moments_of(summary, job, powers, moments, squares, job.plan.degree)


cdef inline void to_coefficients(
    const double* rows, const double* factors, double* column, Py_ssize_t stride, int degree
) noexcept nogil:
    """From sums against the powers of t."""
    cdef int j, k
    for k in range(degree + 1):
        for j in range(k + 1, degree + 1):
            column[j * stride] -= rows[k * (HIGHEST_DEGREE + 1) + j] * column[k * stride]
        column[k * stride] *= factors[k]


cdef inline bint read_moments_of(
    Summary* summary, const Job* job, const Powers* powers, const Moments* moments,
    const Moments* squares, Point last, int degree,
) noexcept nogil:
    cdef double rows[HIGHEST_DEGREE + 1][HIGHEST_DEGREE + 1]
    cdef double pivots[HIGHEST_DEGREE + 1]
    cdef double factors[HIGHEST_DEGREE + 1]
    cdef double sign = 1.0 if powers.stretch > 0 else -1.0
    cdef double ratio = summary.per_t / powers.frame.per_radius * sign, scale = 1, other
    cdef double step = between(powers.frame.centre, last) * summary.per_t * sign
    cdef int i, j, k
    cdef Wide factor
    cdef Point mean
    for k in range(degree + 1):
        for j in range(k, degree + 1):
            rows[k][j] = moments.sums[k + j]
            for i in range(k):
                rows[k][j] -= pivots[i] * rows[i][k] * rows[i][j]
        pivots[k] = rows[k][k]
        if not LEAST_PIVOT_SHARE * moments.sums[2 * k] + UNDERFLOW < pivots[k] < INFINITY:
            return False
        for j in range(k, degree + 1):
            rows[k][j] /= pivots[k]
    summary.last = summary.anchor = last
    factor = weight_ratio(summary, job, powers)
    for k in range(degree + 1):
        summary.pivots[k] = wide_times(
            wide(pivots[k] / factor.size, -factor.exponent), scale * scale
        )
        factors[k], other, scale = 1 / (pivots[k] * scale), 1, scale * ratio
        for j in range(k, degree + 1):
            summary.rows[k][j], other = rows[k][j] * other, other * ratio
        shift_row(summary.rows[k], step, degree)
        summary.coefficients[k] = moments.sums[2 * degree + 1 + k]
    to_coefficients(rows[0], factors, summary.coefficients, 1, degree)
    mean = moved(Point(powers.frame.base, 0), summary.coefficients[0])
    summary.base, summary.coefficients[0] = mean.hi, mean.lo
    summary.height_base, summary.height = mean.hi, fitted_rise(summary, 0, 0, NULL, degree)
    if squares:
        for k in range(degree + 1):
            for j in range(degree + 1):
                summary.covariance[k][j] = squares.sums[k + j]
            to_coefficients(rows[0], factors, summary.covariance[k], 1, degree)
        for k in range(degree + 1):
            to_coefficients(rows[0], factors, &summary.covariance[0][k], HIGHEST_DEGREE + 1, degree)
    return True


cdef bint read_moments(
    Summary* summary, const Job* job, const Powers* powers, const Moments* moments,
    const Moments* squares, Point last,
) noexcept nogil:
    """Replace the summary, and return True; unless the sums have cancelled."""
    if job.plan.degree == 0:
        return read_moments_of(summary, job, powers, moments, NULL, last, 0)
    if job.plan.degree == 1:
        return read_moments_of(summary, job, powers, moments, squares, last, 1)
    return read_moments_of(summary, job, powers, moments, squares, last, job.plan.degree)


cdef bint advance_summary(
    Summary* summary, const Job* job, Powers powers, Range run, const Moments* before,
    const Moments* after, Moments* squares,
) noexcept nogil:
    """Past the run, given the sums before and after it, and any of the squares before it. Returns
    whether that was safe; if not, nothing has changed."""
    if not after.sums[0] <= MOST_GROWTH * before.sums[0]:
        return False
    if not size(run):
        return True
    if squares:
        powers.squares = True
        add_run_powers(job.plan, &powers, run, squares, squares)
    return read_moments(
        summary, job, &powers, after, squares,
        point(&job.plan.x, run.end - 1 if powers.stretch > 0 else run.begin),
    )


cdef inline void look_up_from_work(Job* job, Py_ssize_t before, Py_ssize_t after) noexcept nogil:
    if before // LONG_PASS != after // LONG_PASS and stopped(job.watch):
        job.failed = True


cdef void absorb(
    Summary* summary, Job* job, Range rest, int direction, bint covaries
) noexcept nogil:
    """Take in these samples, from the left if the direction is 1. It leaves them settled."""
    cdef const Axis* x = &job.plan.x
    cdef Moments before, after, squares
    cdef Moments* kept_squares = &squares if covaries else NULL
    cdef Py_ssize_t i, near
    cdef Prospect prospect
    cdef Powers powers
    cdef Range run
    cdef bint done
    while size(rest) > 0 and not job.failed:
        near, done = rest.begin if direction > 0 else rest.end - 1, False
        if not summary.tie_weight.size or offset(x, near, summary.last):
            settle_ties(summary, covaries, job.plan.degree)
        run = leading_ties(x, rest, direction, 1)
        prospect = prospect_of(summary, job)
        prospect.reach -= fabs(offset(x, near, summary.last))
        if size(rest) >= FEWEST_IN_BLOCK and prospect.reach >= 0 and not summary.tie_weight.size:
            run = leading_run(x, rest, direction, prospect.reach)
        run = within(run, Range(near - MOST_IN_BLOCK, near + MOST_IN_BLOCK))
        if size(run) >= FEWEST_IN_BLOCK and prospect.reach >= 0 and not summary.tie_weight.size:
            i = run.end - 1 if direction > 0 else run.begin
            powers = new_powers(
                job,
                frame_ahead(summary, job, prospect, fabs(offset(x, i, summary.last)), direction), 0,
            )
            powers.stretch *= direction
            write_moments(summary, job, &powers, &before, kept_squares)
            add_run_powers(job.plan, &powers, run, &before, &after)
            done = advance_summary(summary, job, powers, run, &before, &after, kept_squares)
        for i in range(0 if done else size(run)):
            take_sample(summary, job, near + direction * i, covaries)
        look_up_from_work(job, run.begin, run.end)
        rest = Range(run.end, rest.end) if direction > 0 else Range(rest.begin, run.begin)
    settle_ties(summary, covaries, job.plan.degree)
