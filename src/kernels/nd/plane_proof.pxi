# The mean or the plane at one query on two axes, from sums whose errors are bounded.
#
# Uses shared: tolerances

# Of a leverage. Selectors only sum them, and a sample's own is promised to no more.
cdef double LEVERAGE_TOLERANCE = 1e-9


cdef struct PlaneSums:
    double of_w[6]  # times 1, u, v, u u, u v and v v
    double of_y[3]  # of y - base, times 1, u and v
    double query[3]  # 1, u and v there
    # The sum of terms j and k errs by errors[j] errors[k]; with y, by that times its distance from
    # the base.
    double errors[3]
    # At most the sum of the sizes of the weights of the value, and of each slope.
    double steepest[3]
    double heaviest  # at least the largest weight
    double base, lowest, highest  # of y, within the window


cdef inline bint invert_plane(const PlaneSums* sums, double[3][3] inverse) noexcept nogil:
    cdef const double* s = &sums.of_w[0]
    cdef double whole
    cdef int j, k
    inverse[0][0] = s[3] * s[5] - s[4] * s[4]
    inverse[1][1] = s[0] * s[5] - s[2] * s[2]
    inverse[2][2] = s[0] * s[3] - s[1] * s[1]
    inverse[0][1] = inverse[1][0] = s[2] * s[4] - s[1] * s[5]
    inverse[0][2] = inverse[2][0] = s[1] * s[4] - s[2] * s[3]
    inverse[1][2] = inverse[2][1] = s[1] * s[2] - s[0] * s[4]
    whole = s[0] * inverse[0][0] + s[1] * inverse[0][1] + s[2] * inverse[0][2]
    if not (s[0] > 0 and inverse[0][0] > 0 and inverse[1][1] > 0 and inverse[2][2] > 0):
        return False
    if not whole > max(1e-4 * s[0] * s[3] * s[5], 1e-290):
        return False
    whole = 1 / whole
    for j in range(3):
        for k in range(3):
            inverse[j][k] *= whole
    return True


cdef inline double dot_three(const double* a, const double* b) noexcept nogil:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


cdef inline double error_along(const PlaneSums* sums, const double* terms) noexcept nogil:
    cdef const double* errors = &sums.errors[0]
    return fabs(terms[0]) * errors[0] + fabs(terms[1]) * errors[1] + fabs(terms[2]) * errors[2]


cdef bint prove_plane(
    const SamplesND* samples, const RequestND* request, const PlaneSums* sums, double* out
) noexcept nogil:
    """For the target c, the estimate errs by c'(dT - dS beta), to first order."""
    cdef double inverse[3][3]
    cdef double asked[3]
    cdef double beta[3]
    cdef double doubt, swing = 0
    cdef int j
    if not invert_plane(sums, inverse):
        return False
    for j in range(3):
        swing += inverse[j][j] * sums.errors[j] * sums.errors[j]
        asked[j], beta[j] = dot_three(inverse[j], sums.query), dot_three(inverse[j], sums.of_y)
    out[0] = dot_three(asked, sums.query)
    if not (
        swing < FIRST_ORDER and (request.extrapolate or sums.heaviest * out[0] <= MAX_VARIANCE)
    ):
        return False
    if request.quantity == LEVERAGE:
        return error_along(sums, asked) ** 2 <= LEVERAGE_TOLERANCE * out[0]
    doubt = sums.errors[0] * max(sums.highest - sums.base, sums.base - sums.lowest)
    doubt += error_along(sums, beta)
    for j in range(request.derivative, 1 + 2 * request.derivative):
        out[j - request.derivative] = (
            beta[j] * samples.per_width[j - 1] if j else sums.base + dot_three(beta, sums.query)
        )
        if sums.lowest == sums.highest:
            out[j - request.derivative] = 0.0 if j else sums.lowest
        elif not error_along(sums, &inverse[j][0] if j else &asked[0]) * doubt <= (
            PROOF_TOLERANCE * (sums.highest - sums.lowest) * sums.steepest[j]
        ) or not isfinite(out[j - request.derivative]):
            return False
    return True


cdef inline bint fits_plane(const SamplesND* samples, const RequestND* request) noexcept nogil:
    return samples.degree and request.quantity < DENSITY


cdef inline bint prove_sums(
    const SamplesND* samples, const RequestND* request, const PlaneSums* sums, double* out
) noexcept nogil:
    """A density is left as the sum of the weights."""
    cdef double mass = sums.of_w[0], doubt = 2 * sums.errors[0] * sums.errors[0]
    if fits_plane(samples, request):
        return prove_plane(samples, request, sums, out)
    out[0] = 1 / mass if request.quantity == LEVERAGE else mass
    if request.quantity == ESTIMATE:
        out[0] = min(max(sums.base + sums.of_y[0] / mass, sums.lowest), sums.highest)
        if sums.lowest != sums.highest:
            doubt *= max(
                max(sums.highest - sums.base, sums.base - sums.lowest)
                / (sums.highest - sums.lowest), 1
            )
        doubt = doubt if isfinite(sums.of_y[0]) else INFINITY
    return doubt < PROOF_TOLERANCE * mass
