# The logit and log links, and the control of Newton's steps, for local likelihood in any dimension.
#
# Uses base: simd

cdef enum:
    NEWTON_STEPS = 200  # about 6 are usual

# A link that is this far from that of the window's mean at the query, and still moving away, has
# the limit for its mean to rounding.
cdef double SATURATED = 40.0

cdef double LIMIT = 800.0  # stands for an infinite link; its mean rounds to the limit

cdef double LAST_STEP = 1e-6  # in the link; what is left after it is its square
cdef double SCORE_ROUNDING = 4e-15  # of the sum of its terms' sizes
cdef double STEEPEST_LINK = 300.0  # beyond which a mean no longer changes

# A step is too long if the likelihood falls at its end by this share of how it rose at its start.
cdef double OVERSHOOT = 0.2


cdef inline void take_odds(Family family, const vec* links, vec* odds, int count) noexcept nogil:
    """The rates; or the odds of the less likely outcomes, which do not overflow."""
    cdef int j
    for j in range(count):
        odds[j] = vmax(vmin(links[j], splat(STEEPEST_LINK)), splat(-STEEPEST_LINK))
        odds[j] = odds[j] if family == POISSON else -vabs(odds[j])
    exponentiate(odds, count)


cdef inline vec responses(
    Family family, vec link, vec odds, vec successes, vec failures, vec trials, vec* gain, vec* loss
) noexcept nogil:
    """The variance of one trial. The residual is gain - loss, and neither of those cancels."""
    cdef vec small, large
    if family == POISSON:
        gain[0], loss[0] = successes, trials * odds
        return odds
    large = reciprocal(1.0 + odds)
    small = odds * large
    gain[0] = successes * choose(positive(link), small, large)
    loss[0] = failures * choose(positive(link), large, small)
    return small * large


cdef inline vec variance_at(Family family, vec link) noexcept nogil:
    cdef vec odds, gain, loss
    take_odds(family, &link, &odds, 1)
    return responses(family, link, odds, link, link, link, &gain, &loss)


cdef inline vec shortening(vec promise, vec rate) noexcept nogil:
    """To where the secant of the likelihood's slope is 0, within limits."""
    return vmin(vmax(promise / (promise - rate), splat(0.1)), splat(0.7))


cdef inline vec next_length(vec last, vec promise, vec rate, vec step, vec height) noexcept nogil:
    """Of a Newton step of this size. It doubles while steps fall short, as they do towards a mean
    near 0, and the coefficients may at most double."""
    cdef vec length = choose(less(0.25 * promise, rate), vmax(2.0 * last, splat(1)), splat(1))
    return vmin(length, (30.0 + height) / step)
