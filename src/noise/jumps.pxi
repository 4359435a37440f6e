# Proposes jumps. Round a detail that stands out, a step must fit better than a line or any ramp.
#
# Uses driver: pool
# Uses noise: spots, details, diagnosis

cdef double STANDING_OUT = 2.5  # deviations of a detail, from which a step is tried
# Variances of the noise, by which the step must fit better; and more, times the logarithm of the
# number of spots.
cdef double OVER_A_LINE = 12.0, FOR_PLACES = 1.7
cdef double SLOPE_COST = 4.0  # likewise, of a slope beneath the step or the ramp
cdef double MISFIT = 0.03  # of the step's own sum of squares: what a bend beside it may leave

# A ramp that is short against the range of x is as good as a step, and must fit clearly better to
# refute it. One that is long is the likelier curve, and the step must fit clearly better. The
# margin grows with the logarithm of the ramp's length, from the first to the second.
cdef double SHORT_RAMP = 0.005, LONG_RAMP = 0.03, SHORT_MARGIN = -7.0, LONG_MARGIN = 7.0
cdef double FIRST_RAMP = 1.5  # spacings on each side: the shortest, which is short at any length

cdef enum:
    JUMP_SCALES = 8  # a jump that needs longer means to show cannot be placed well anyway
    CLOSEST_JUMPS = 3  # spots
    MOST_TRIED = 8 << JUMP_SCALES


cdef struct Trial:
    # Spots round a place, about their weighted means.
    Py_ssize_t size
    double x[MOST_TRIED]
    double y[MOST_TRIED]
    double w[MOST_TRIED]
    double total, xx, xy, yy
    Family family
    double mean


cdef void open_trial(
    Trial* trial, const Spot* spots, Py_ssize_t size, double unit, Family family
) noexcept nogil:
    cdef double x = 0, y = 0
    cdef Py_ssize_t i
    trial.size, trial.total, trial.xx, trial.xy, trial.yy = size, 0, 0, 0, 0
    for i in range(size):
        trial.w[i] = unit * spots[i].rows * spots[i].precision
        trial.total += trial.w[i]
        x, y = x + trial.w[i] * (spots[i].x - spots.x), y + trial.w[i] * spots[i].y
    x, y = spots.x + x / trial.total, y / trial.total
    unit = 1 / max(family_variance(family, y), ROUNDING)
    trial.total, trial.family, trial.mean = trial.total * unit, family, y
    for i in range(size):
        trial.w[i] *= unit
        trial.x[i], trial.y[i] = spots[i].x - x, spots[i].y - y
        trial.xx += trial.w[i] * trial.x[i] * trial.x[i]
        trial.xy += trial.w[i] * trial.x[i] * trial.y[i]
        trial.yy += trial.w[i] * trial.y[i] * trial.y[i]


cdef inline double explained(
    const Trial* trial, double s, double ss, double sx, double sy
) noexcept nogil:
    """The sum of squares that a shape s takes out, from its sums. It may lie on a slope."""
    cdef double slope = trial.xy / trial.xx, own = ss - s * s / trial.total, rest = sy - slope * sx
    own += 1e-9 * ss + 1e-300
    return max(
        sy * sy / own, slope * trial.xy + rest * rest / (own - sx * sx / trial.xx) - SLOPE_COST
    )


cdef double ramp_fit(const Trial* trial, double centre, double reach) noexcept nogil:
    cdef double s = 0, ss = 0, sx = 0, sy = 0, u, term, unit = 1 / reach
    cdef Py_ssize_t i
    for i in range(trial.size):
        u = min(max((trial.x[i] - centre) * unit, -1.0), 1.0)
        u *= 3 - u * u
        term = trial.w[i] * u
        s, ss, sx, sy = s + term, ss + term * u, sx + term * trial.x[i], sy + term * trial.y[i]
    return explained(trial, s, ss, sx, sy)


cdef Py_ssize_t step_in(const Trial* trial, double least) noexcept nogil:
    """The first spot after it, or 0 if there is none."""
    cdef double s = 0, sx = 0, sy = 0, fit, best = 0, margin, centre, reach, noise
    cdef double between = trial.mean
    cdef Py_ssize_t i, first = 0, size = trial.size
    cdef int k
    cdef bint shortest = True
    for i in range(size - CLOSEST_JUMPS):
        s, sx, sy = s + trial.w[i], sx + trial.w[i] * trial.x[i], sy + trial.w[i] * trial.y[i]
        fit = explained(trial, s, s, sx, sy) if i + 1 >= CLOSEST_JUMPS else 0.0
        if fit > best:
            first, best, between = i + 1, fit, trial.mean + sy * (1 / s - 1 / (trial.total - s)) / 2
    noise = max((trial.yy - best) / (size - 3), 1.0)  # it may be louder here than round about
    # Counts vary as they do between the two levels.
    noise = max(
        noise, family_variance(trial.family, between) / family_variance(trial.family, trial.mean)
    )
    if not best > trial.xy * trial.xy / trial.xx + least * noise or (
        trial.yy - best > size + 4 * sqrt(2.0 * size) + MISFIT * best
    ):
        return 0
    centre = trial.x[first - 1] / 2 + trial.x[first] / 2
    reach = FIRST_RAMP * (trial.x[size - 1] - trial.x[0]) / size
    while 2 * reach < trial.x[size - 1] - trial.x[0]:
        margin = min(max(log(2 * reach / SHORT_RAMP) / log(LONG_RAMP / SHORT_RAMP), 0.0), 1.0)
        margin = SHORT_MARGIN + margin * (LONG_MARGIN - SHORT_MARGIN)
        margin = SHORT_MARGIN if shortest else margin
        shortest = False
        for k in range(-2, 3):
            if ramp_fit(trial, centre + k * reach / 4, reach) + margin > best:
                return 0
        reach *= 2
    return first


cdef double* propose_jumps(
    const Diagnosis* found, Family family, bint any, Pool* pool
) noexcept nogil:
    """Their places, ascending, and then infinity. The shortest means that show one place it."""
    cdef const Details* details = &found.details
    cdef Sharing sharing = found.sharing
    cdef Spots spots = found.spots
    cdef double least = (OVER_A_LINE + FOR_PLACES * log(spots.size)) * (1 + found.heaviness)
    cdef unsigned char* starts = <unsigned char*>from_pool(pool, spots.size, 1)
    cdef Trial* trial = <Trial*>from_pool(pool, 1, sizeof(Trial))
    cdef Py_ssize_t i, first, end, middle, reach, count = 0
    cdef const double* each
    cdef double* jumps
    cdef double power, unit
    cdef int scale
    if pool.status:
        return NULL
    memset(starts, 0, spots.size)
    for scale in range(min(details.scales, JUMP_SCALES) if any else 0):
        each, reach = details.each[scale], (3 << scale) + 1
        power = detail_power(sharing, ldexp(1, scale)) / detail_power(sharing, 1)
        unit = detail_power(sharing, 1) / detail_power(sharing, 2 * reach)
        for i in range(1, (spots.size >> scale) - 1):
            if each[i] * each[i] < STANDING_OUT * STANDING_OUT * power or (
                fabs(each[i]) < max(fabs(each[i - 1]), fabs(each[i + 1]))
            ):
                continue
            first = end = middle = (2 * i + 1) << scale >> 1
            while first > max(middle - reach, 0) and not starts[first]:
                first -= 1
            end += 1
            while end < min(middle + reach, spots.size) and not starts[end]:
                end += 1
            if end - first >= 2 * CLOSEST_JUMPS:
                open_trial(
                    trial, spots.each + first, end - first,
                    unit / details.noise[middle >> NOISE_BITS], family,
                )
                end = step_in(trial, least)
                starts[first + end] |= end > 0
                count += end > 0
    jumps, count = doubles_from(pool, count + 1), 0
    for i in range(spots.size if jumps else 0):
        if starts[i]:
            jumps[count], count = spots.each[i - 1].x / 2 + spots.each[i].x / 2, count + 1
    if jumps:
        jumps[count] = INFINITY
    give_back(pool, starts)
    give_back(pool, trial)
    return jumps
