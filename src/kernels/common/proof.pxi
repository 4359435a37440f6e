# The solve of the fast paths. They form plain sums of powers of u, which are cheap but can
# cancel, so each estimate comes with a proof that it keeps the promise, or is NaN.
#
# Uses shared: tolerances
# Uses base: simd, solve
# Uses common: job

# The ratio of the sixth moment to the fourth, in squared bandwidths, for the exponential kernel.
cdef double TAIL_MOMENTS = 30.0


cdef struct Sums:
    # Over the samples, with t a position in any frame.
    vec of_w[2 * HIGHEST_DEGREE + 1]  # of w K t**j
    vec of_y[HIGHEST_DEGREE + 1]  # of w K t**j (y - base)
    vec heaviest  # at least the largest w K
    # The sum of w K t**(j + k) errs by at most sqrt(error[j] * error[k]), and the one with y by
    # that times the spread of y.
    vec error[HIGHEST_DEGREE + 1]


cdef inline void grow_errors(Sums* sums, vec error, double growth, int degree) noexcept nogil:
    """For sums of which the j-th errs by error * growth**j."""
    cdef int j
    for j in range(degree + 1):
        sums.error[j] = error
        error *= growth * growth


cdef inline void centre_targets(const Job* job, vec* value, vec* asked, int degree) noexcept nogil:
    """The powers of t at a query that is at t = 0, and their derivatives of the order asked."""
    cdef int j
    for j in range(degree + 1):
        value[j], asked[j] = splat(j == 0), splat(job.target.orders[j])


cdef inline vec proven_mean(const Sums* sums) noexcept nogil:
    """Less the base. NaN if not proven."""
    cdef mask proven = less(sums.error[0], 0.5 * PROOF_TOLERANCE * sums.of_w[0])
    return choose(proven, sums.of_y[0] / sums.of_w[0], splat(NAN))


cdef inline vec proven_mass(
    const Job* job, const Sums* sums, const vec* value, int degree
) noexcept nogil:
    """The sum of the weights, or the mean of a power of t less the query's. NaN if not proven."""
    cdef double tolerance = 0.5 * PROOF_TOLERANCE  # subcells may add as much again
    cdef mask proven = less(sums.error[0], tolerance * sums.of_w[0])
    cdef vec first, second
    if job.target.quantity == DENSITY or not degree:
        return choose(proven, sums.of_w[0], splat(NAN))
    first = sums.of_w[1] - value[1] * sums.of_w[0]
    second = sums.of_w[2] - value[1] * (sums.of_w[1] + first)
    proven &= less(sums.error[1] + value[1] * value[1] * sums.error[0], tolerance * second)
    return choose(
        proven, (first if job.target.quantity == MEAN_U else second) / sums.of_w[0], splat(NAN)
    )


cdef inline mask within_bounds(
    const Sums* sums, vec gain, vec swing, int degree
) noexcept nogil:
    return less(swing, splat(FIRST_ORDER)) & at_most(
        gain * (sums.error[0] + sums.of_w[0] * swing),
        splat(PROOF_TOLERANCE * PROOF_TOLERANCE / ((degree + 1) * (degree + 2))),
    )


cdef inline vec proven_line(const Job* job, const Sums* sums, vec t) noexcept nogil:
    """`proven_rise` for the height of a line at t. By Cramer's rule it waits on one division."""
    cdef vec mass = sums.of_w[0], first = sums.of_w[1], second = sums.of_w[2]
    cdef vec determinant = mass * second - first * first, inverse = reciprocal(determinant)
    cdef vec level = (second - t * first) * inverse, slope = (t * mass - first) * inverse
    cdef mask proven = positive(vmin(determinant, mass)) & within_bounds(
        sums, level * level * sums.error[0] + slope * slope * sums.error[1],
        (second * sums.error[0] + mass * sums.error[1]) * inverse, 1,
    )
    proven &= stable(job, sums.heaviest * (level + t * slope)) & positive(inverse)
    return choose(proven, level * sums.of_y[0] + slope * sums.of_y[1], splat(NAN))


cdef inline vec proven_rise(
    const Job* job, const Sums* sums, vec* value, vec* asked, bint exact, int degree
) noexcept nogil:
    """The estimate less the base, or its derivative in t, or the leverage. NaN if not proven.

    With `exact`, sums that are exactly 0 show that all the weight is at the query.
    """
    cdef vec b[MAX_TERMS]
    cdef vec gain = splat(0), swing = splat(0), own
    cdef mask proven = positive(sums.of_w[0])
    cdef Normal system
    cdef int j, k
    if degree < 2 and job.target.quantity >= DENSITY:
        return proven_mass(job, sums, value, degree)
    if degree == 0 and job.target.adds_base:
        return proven_mean(sums)
    if degree == 1 and job.target.adds_base and not exact:
        return proven_line(job, sums, value[1])
    for j in range(degree + 1):
        for k in range(j + 1):
            system.matrix[j][k] = sums.of_w[j + k]
    factor(&system, degree)
    proven &= solve(&system, asked, degree)
    own = leverage(&system, value, degree)
    if degree:
        proven &= stable(job, sums.heaviest * own)  # sum(l**2) is at most this
    # With c now in `asked`, the estimate errs by c'(dT - dS beta), and coefficient j of the fit
    # is at most the spread of y times sqrt(S0 inv(S)[j, j]).
    for j in range(degree + 1):
        unit_vector(b, j, degree)
        if exact:
            proven &= positive(system.inverse[j]) | at_most(sums.of_w[2 * j], splat(0))
        else:
            proven &= positive(system.inverse[j])
        gain += asked[j] * sums.error[j] * asked[j]
        swing += leverage(&system, b, degree) * sums.error[j]
    if job.target.quantity == LEVERAGE:
        proven &= less(swing, splat(FIRST_ORDER))
        proven &= at_most(gain, own * (PROOF_TOLERANCE / (degree + 1)))
        return choose(proven, own * job.scale.heaviest_sample, splat(NAN))
    if degree and job.plan.kernel == EXPONENTIAL:
        # A derivative that rests on distant samples is small, and so is the error that it may have.
        for j in range(job.target.derivative):
            gain *= sums.of_w[2 * degree] / (TAIL_MOMENTS * sums.of_w[2 * degree - 2])
    proven &= within_bounds(sums, gain, swing, degree)
    return choose(proven, dot(asked, sums.of_y, degree), splat(NAN))


cdef inline vec proven_at_query(
    const Job* job, const Sums* sums, bint exact, int degree
) noexcept nogil:
    """As `proven_rise`, for sums whose t is 0 at the query."""
    cdef vec value[MAX_TERMS]
    cdef vec asked[MAX_TERMS]
    centre_targets(job, value, asked, degree)
    return proven_rise(job, sums, value, asked, exact, degree)


cdef inline vec rise_from_sums(const Job* job, Sums* sums, int degree) noexcept nogil:
    """Per unit of x, for sums whose t is u, and which have all but their heaviest."""
    sums.heaviest = vmin(sums.of_w[0], splat(job.scale.heaviest_sample))
    return per_unit(job, proven_at_query(job, sums, False, degree), job.scale.per_bandwidth)


cdef inline vec per_unit(const Job* job, vec value, double per_t) noexcept nogil:
    """From a derivative in t to one per unit of x."""
    cdef int _
    for _ in range(job.target.derivative):
        value *= per_t
    return value
