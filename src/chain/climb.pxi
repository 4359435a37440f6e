# From the rungs of a stretch to their shares, for least squares and for counts.
#
# Uses noise: spots, details
# Uses chain: mixture, ladder, scale

# Times the spread of y; no wild value counts for more in a first choice.
cdef double FAR_MISS = 10.0
cdef double LARGEST_STEP = 3.0  # of a link, in one round of scoring

cdef enum:
    SCORING_ROUNDS = 4


cdef void share_out(Ladder* ladder, bint last) noexcept nogil:
    """Before the last round, one pace is enough."""
    cdef Py_ssize_t i
    for i in range(ladder.scores.size):
        ladder.caps[i] = INFINITY if ladder.family else cap_at(ladder, i, ladder.scales[i])
    kernels.score_rungs(
        &ladder.scores, ladder.scales, ladder.caps, tail_of(ladder), ladder.rungs.temper,
        ladder.rungs.losses,
    )
    find_shares(ladder.rungs, MOST_PACES if last else 1)


cdef inline void blend_rows(const Ladder* ladder, const double* table, double* out) noexcept nogil:
    kernels.mix_rows(&ladder.rungs.chain, ladder.rungs.shares, table, out)


cdef int best_column(const Ladder* ladder) noexcept nogil:
    """By the mean size of its misses, with its penalties in that size."""
    cdef const Scores* scores = &ladder.scores
    cdef int k, best = ladder.levels - 1, width = scores.kinds * scores.levels
    cdef double sizes[2 * MOST_LEVELS]
    cdef double penalties[2 * MOST_LEVELS]
    cdef double rows = 0, least = INFINITY
    cdef Py_ssize_t i
    memset(sizes, 0, sizeof(sizes))
    memset(penalties, 0, sizeof(penalties))
    for i in range(scores.size):
        rows += ladder.spots[i].rows
        for k in range(width):
            sizes[k] += ladder.spots[i].rows * min(sqrt(scores.squares[i * width + k]), FAR_MISS)
            penalties[k] += scores.leverages[i * width + k]
    for k in range(width):
        sizes[k] *= 1 + penalties[k] / rows
        if ladder.rungs.prior[k] and sizes[k] < least:
            best, least = k, sizes[k]
    return best


cdef void climb_squares(Ladder* ladder, bint measured) noexcept nogil:
    """The size of the noise comes first from the best single rung, and then from the blend."""
    cdef const Scores* scores = &ladder.scores
    cdef Py_ssize_t i, column
    ladder.scores.spots = ladder.spots
    fit_rungs(ladder)
    if not measured:
        column = best_column(ladder)
        for i in range(scores.size):
            ladder.sizes[i] = scores.squares[i * scores.kinds * scores.levels + column]
        measure_noise(ladder, True)
        share_out(ladder, False)
        blend_rows(ladder, scores.charged, ladder.sizes)
        measure_noise(ladder, False)
    share_out(ladder, True)


cdef inline double link_of(Family family, double mean) noexcept nogil:
    """It is finite, and its mean rounds to 0 or 1 where that is the mean."""
    return log(max(mean, 1e-320)) - (log(max(1 - mean, 1e-320)) if family == BINOMIAL else 0.0)


cdef inline void take_working(Family family, double link, double* y, double* w) noexcept nogil:
    """A count and its weight become the working response about this link, and the weight of that.

    Where the family's variance all but vanishes it is held up, which only shortens the step.
    """
    cdef double mean = exp(min(link, 30.0 if family == BINOMIAL else 700.0)), variance
    if family == BINOMIAL:
        mean /= 1 + mean
    variance = max(family_variance(family, mean), max(1e-6 * fabs(y[0] - mean), DBL_MIN))
    y[0], w[0] = link + (y[0] - mean) / variance, w[0] * variance


cdef void start_scoring(Ladder* ladder) noexcept nogil:
    """Each spot starts between its own count and the mean, as its precision allows."""
    cdef double mean = joined(ladder.spots, ladder.scores.size, False).y, trust, own
    cdef const Spot* spot
    cdef Py_ssize_t i
    mean = min(max(mean, ROUNDING), 1 - ROUNDING)
    for i in range(ladder.scores.size):
        spot = ladder.spots + i
        trust = spot.rows * spot.precision * family_variance(ladder.family, mean)
        own = mean + (spot.y - mean) * min(trust / (trust + 1), 0.999)
        ladder.links[i] = link_of(ladder.family, own)
        ladder.scales[i] = 1


cdef void climb_counts(Ladder* ladder) noexcept nogil:
    """By Fisher scoring: the rungs are fitted to the working response of the last round's blend."""
    cdef Spot* working = ladder.working
    cdef double* links = ladder.links
    cdef Py_ssize_t i
    cdef double step
    cdef int turn
    start_scoring(ladder)
    ladder.scores.spots = working
    for turn in range(SCORING_ROUNDS):
        for i in range(ladder.scores.size):
            working[i] = ladder.spots[i]
            take_working(ladder.family, links[i], &working[i].y, &working[i].w)
            working[i].w = max(working[i].w, ROUNDING)
        fit_rungs(ladder)
        share_out(ladder, turn == SCORING_ROUNDS - 1)
        blend_rows(ladder, ladder.scores.residuals, ladder.sizes)
        for i in range(ladder.scores.size):
            step = working[i].y - ladder.sizes[i] - links[i]
            links[i] += max(min(step, LARGEST_STEP), -LARGEST_STEP) if step == step else 0.0


cdef void climb(Ladder* ladder, Spots spots, const double* jumps, bint measured) noexcept nogil:
    """For the bandwidths that the caller has set. With `measured`, the noise's size is known.

    The jumps end with infinity. The chain starts afresh at each.
    """
    cdef Mixture* own = ladder.rungs
    cdef double side = 0
    cdef Py_ssize_t i
    set_levels(own, ladder.levels, ladder.bandwidths[1] / ladder.bandwidths[0])
    ladder.spots, ladder.scores.size, own.chain.size = spots.each, spots.size, spots.size
    ladder.scores.used, ladder.scores.levels = ladder.levels, own.chain.levels
    for i in range(ladder.levels):
        own.rates[i] = 1 / min(ladder.bandwidths[i], 1.0)
    for i in range(spots.size):
        own.steps[i] = spots.each[i].x - spots.each[i - 1].x if i else 0.0
        while jumps[0] < spots.each[i].x:
            jumps, side, own.steps[i] = jumps + 1, side + 1, 1e6 if i else 0.0
        ladder.sides[i] = side
    if ladder.family:
        climb_counts(ladder)
    else:
        climb_squares(ladder, measured)
