# The rungs of a stretch of spots, their losses, and their shares.
#
# A level has a parabola and a line of one bandwidth, and the last has the mean. With a given
# degree, each level has that alone.
#
# Uses shared: selection
# Uses driver: pool
# Uses chain: spots, details, tails, mixture

cdef double TAIL = 30.0  # the degrees of freedom of the Student-t loss
cdef double COUNT_TAIL = 50.0  # for deviances, which have the family's own tails
cdef double PENALTY = 0.3  # nats for each degree of freedom, beyond what leaving out costs
cdef double SLOW_PACE = 0.1, QUICK_PACE = 0.5  # moves for each bandwidth
cdef double SIMPLE_ODDS = 1.0  # of the global line, and of the mean, against another rung
cdef double SMOOTHING_PACE = 2.5  # the shares are smoothed over a bandwidth divided by this
cdef double NARROWEST_SCALE = 10.0, SCALE_RATIO = 3.0  # rows, and the ratio of the windows
cdef double SCALE_PACE = 0.1
cdef double WILD = 12.0  # times the local size of the misses, to which one is cut down in that size
cdef double LARGEST_STEP = 3.0  # of a link, in one round of scoring
cdef double SEEN = 4.0  # bandwidths, that a rung must have been scored over
cdef double TEMPER = 1, ALONE = 2.0, USUAL_MISS = 1.5, USUAL_SIZE = 1.5
cdef double HEAVY_USUAL = 8.0, HEAVY_TAIL = 2.0, HEAVY_PENALTY = 1.5
cdef double MOST_PLACES = 4.5, PEN_POWER = 1
cdef double ROUNDS = 2, COUNT_ROUNDS = 4


cdef struct Ladder:
    Scores scores
    Mixture* rungs
    Mixture* windows  # for the size of the noise
    Family family
    Sharing sharing  # for rows
    int degree  # or -1 for any
    int levels
    double penalty, heaviness
    double widest  # that a bandwidth may be
    bint cut[2]  # whether the series goes on beyond the first spot, and beyond the last
    Py_ssize_t first, end  # of the spots whose shares are wanted
    double bandwidths[MOST_LEVELS]
    const Spot* spots
    Spot* working  # for counts, with the working response
    double* sides
    double* sizes  # of the misses
    double* scales
    double* caps
    double* means  # of the sizes in each window
    double* links  # for counts, in the room of those
    double* cells


cdef void open_ladder(Ladder* ladder, Py_ssize_t size, int levels, Pool* pool) noexcept nogil:
    """With room for so many spots and levels. The caller has set its options."""
    cdef int kinds = 2 if ladder.degree < 0 else 1
    cdef Py_ssize_t cells = size * kinds * padded(levels)
    cdef double* room = doubles_from(
        pool, 4 * cells + (4 + SCALE_WINDOWS) * size + LEVEL_COLUMNS * (size + 2 * LEVEL_PAD)
    )
    ladder.rungs = new_mixture(size, kinds, padded(levels), pool)
    ladder.windows = new_mixture(size, 1, SCALE_WINDOWS, pool)
    ladder.working = <Spot*>from_pool(pool, size if ladder.family else 0, sizeof(Spot))
    if pool.status:
        return
    ladder.caps = room + 4 * cells
    ladder.sides = ladder.caps + size
    ladder.sizes, ladder.scales = ladder.sides + size, ladder.sides + 2 * size
    ladder.links = ladder.means = ladder.scales + size
    ladder.cells = ladder.means + SCALE_WINDOWS * size
    ladder.scores = Scores(NULL, ladder.sides, 0, kinds, 0, 0, room, room + cells, room + 2 * cells, room + 3 * cells)


cdef inline int degree_of(const Ladder* ladder, int level, int kind) noexcept nogil:
    if ladder.degree >= 0:
        return ladder.degree
    return 0 if level == ladder.levels - 1 else 2 - kind


cdef void bar_blind_rungs(Ladder* ladder) noexcept nogil:
    """Those that would reach beyond a cut, to samples that their scores have not seen; and those
    that are too wide."""
    cdef const Scores* scores = &ladder.scores
    cdef Py_ssize_t i, last = scores.size - 1
    cdef int level, kind
    cdef double room
    for i in range(ladder.first, ladder.end):
        room, level = SEEN * ladder.widest, ladder.levels - 1
        if ladder.cut[0] and ladder.sides[i] == ladder.sides[0]:
            room = min(room, ladder.spots[i].x - ladder.spots.x)
        if ladder.cut[1] and ladder.sides[i] == ladder.sides[last]:
            room = min(room, ladder.spots[last].x - ladder.spots[i].x)
        while level and SEEN * ladder.bandwidths[level] > room:
            for kind in range(scores.kinds):
                scores.leverages[(i * scores.kinds + kind) * scores.levels + level] = 1e6
            level -= 1


cdef void fit_rungs(Ladder* ladder) noexcept nogil:
    """A cubic is scored as a parabola, from which it differs only where x is uneven."""
    cdef Scores* scores = &ladder.scores
    cdef size_t size = scores.size * scores.kinds * scores.levels * sizeof(double)
    cdef int degrees[2]
    cdef int level, kind
    cdef double penalties[MOST_LEVELS]
    memset(penalties, 0, sizeof(penalties))
    memset(scores.residuals, 0, size)
    memset(scores.leverages, 0, size)
    for level in range(ladder.levels):
        for kind in range(scores.kinds):
            degrees[kind] = min(degree_of(ladder, level, kind), 2)
        penalties[level] = (ladder.penalty + HEAVY_PENALTY * ladder.heaviness) * pow(min(max(-log(ladder.bandwidths[level]), 0.5), MOST_PLACES) / 3, PEN_POWER)
        kernels.fit_level(scores, level, ladder.bandwidths[level], degrees, ladder.cells)
    kernels.square_misses(scores, ladder.sharing, ladder.family, ladder.spots, penalties)
    if ladder.cut[0] or ladder.cut[1] or ladder.widest < INFINITY:
        bar_blind_rungs(ladder)


cdef int best_column(const Ladder* ladder) noexcept nogil:
    """By the mean size of its misses, among those that do not interpolate."""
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
            sizes[k] += ladder.spots[i].rows * sqrt(scores.squares[i * width + k])
            penalties[k] += scores.leverages[i * width + k]
    for k in range(width):
        if ladder.rungs.prior[k] and sizes[k] * (1 + penalties[k] / rows) < least:
            best, least = k, sizes[k] * (1 + penalties[k] / rows)
    return best


cdef inline double cap_at(const Ladder* ladder, Py_ssize_t i, double usual) noexcept nogil:
    """On what leaving a row out adds to its squared residual.

    A sharp feature cannot be predicted from its neighbours, yet they bear it out. So leaving out may
    charge for noise, and for as much of the row as stands alone: beyond both its neighbours, and
    further than they lead up to it.
    """
    cdef const Spot* spot = ladder.spots + i
    cdef double alone = ALONE * stands_alone(ladder.spots, ladder.scores.size, i)
    usual *= 1 + HEAVY_USUAL * ladder.heaviness
    return spot.within + spot.precision * alone * alone + usual * usual


cdef inline double tail_of(const Ladder* ladder) noexcept nogil:
    return COUNT_TAIL if ladder.family else 4 + 1 / (1 / TAIL + HEAVY_TAIL * ladder.heaviness)


cdef void smooth_sizes(Ladder* ladder) noexcept nogil:
    """Into the scales. The window is chosen by a chain, as a bandwidth is."""
    cdef Mixture* own = ladder.windows
    cdef Py_ssize_t i, size = ladder.scores.size
    cdef double windows[SCALE_WINDOWS]
    cdef double temper = 1 / long_run(ladder.sharing)
    cdef int k
    set_levels(own, SCALE_WINDOWS, log(SCALE_RATIO) / log(2))
    own.chain.size = size
    for k in range(SCALE_WINDOWS):
        windows[k] = windows[k - 1] * SCALE_RATIO if k else NARROWEST_SCALE / temper
        own.rates[k] = 1 / windows[k]
    for i in range(size):
        own.steps[i] = ladder.spots[i].rows if i else 0.0
    kernels.score_scales(ladder.spots, size, ladder.sizes, windows, tail_of(ladder), ladder.means, own.losses)
    for i in range(size * SCALE_WINDOWS):
        own.losses[i] *= temper
    find_shares(own, &SCALE_PACE, SCALE_PACE > 0)
    kernels.mix_rows(&own.chain, own.shares, ladder.means, ladder.scales)


cdef void measure_noise(Ladder* ladder, bint first) noexcept nogil:
    """From the squared misses in `sizes`, without features and with wild values cut down."""
    cdef Py_ssize_t i, size = ladder.scores.size
    cdef double* sizes = ladder.sizes
    cdef double usual = 0
    cdef bint wild = False
    if first:
        memcpy(ladder.scales, sizes, size * sizeof(double))
        usual = sqrt(median_of(ladder.scales, size)) / 0.6745
    for i in range(size):
        sizes[i] = min(sizes[i], cap_at(ladder, i, USUAL_SIZE * (usual if first else ladder.scales[i])))
        sizes[i] = sqrt(sizes[i]) / (1 - (1 - MEAN_SIZE) / ladder.spots[i].rows) + ROUNDING
    if first:
        smooth_sizes(ladder)
    for i in range(size):
        wild |= sizes[i] > WILD * ladder.scales[i]
        sizes[i] = min(sizes[i], WILD * ladder.scales[i])
    if wild or not first:
        smooth_sizes(ladder)


cdef inline void take_working(Family family, double link, double* y, double* w) noexcept nogil:
    """A count and its weight become the working response about this link, and the weight of that.

    Where the family's variance all but vanishes it is held up, which only shortens the step.
    """
    cdef double mean = exp(min(link, 30.0) if family == BINOMIAL else link), variance
    if family == BINOMIAL:
        mean /= 1 + mean
    variance = max(family_variance(family, mean), 1e-6 * max(fabs(y[0] - mean), 1e-200))
    y[0], w[0] = link + (y[0] - mean) / variance, w[0] * variance


cdef void start_scoring(Ladder* ladder, double* links) noexcept nogil:
    """Each spot starts between its own count and the mean, as its precision allows."""
    cdef double mean = joined(ladder.spots, ladder.scores.size, False).y, trust, own
    cdef const Spot* spot
    cdef Py_ssize_t i
    mean = min(max(mean, ROUNDING), 1 - ROUNDING)
    for i in range(ladder.scores.size):
        spot = ladder.spots + i
        trust = spot.rows * spot.precision * family_variance(ladder.family, mean)
        own = mean + (spot.y - mean) * min(trust / (trust + 1), 0.999)
        links[i] = log(own / (1 - own) if ladder.family == BINOMIAL else own)


cdef void share_out(Ladder* ladder, bint last) noexcept nogil:
    """Before the last round, one pace is enough."""
    cdef double[2] paces = [SLOW_PACE, QUICK_PACE]
    cdef Py_ssize_t i
    for i in range(ladder.scores.size):
        ladder.caps[i] = INFINITY if ladder.family else cap_at(ladder, i, USUAL_MISS * ladder.scales[i])
    kernels.score_rungs(
        &ladder.scores, ladder.scales, ladder.caps, tail_of(ladder),
        TEMPER / long_run(ladder.sharing), ladder.rungs.losses,
    )
    find_shares(ladder.rungs, paces, 1 + last)


cdef void climb_counts(Ladder* ladder) noexcept nogil:
    """By Fisher scoring: the rungs are fitted to the working response of the last round's blend."""
    cdef double* links = ladder.links
    cdef Spot* working
    cdef Py_ssize_t i
    cdef int turn
    start_scoring(ladder, links)
    ladder.scores.spots = ladder.working
    for turn in range(<int>COUNT_ROUNDS):
        for i in range(ladder.scores.size):
            working = ladder.working + i
            working[0] = ladder.spots[i]
            take_working(ladder.family, links[i], &working.y, &working.w)
            working.w = max(working.w, ROUNDING)
            ladder.scales[i] = 1
        fit_rungs(ladder)
        share_out(ladder, turn == COUNT_ROUNDS - 1)
        kernels.mix_rows(&ladder.rungs.chain, ladder.rungs.shares, ladder.scores.residuals, ladder.sizes)
        for i in range(ladder.scores.size):
            links[i] += min(max(ladder.working[i].y - ladder.sizes[i] - links[i], -LARGEST_STEP), LARGEST_STEP)


cdef void climb_squares(Ladder* ladder, bint measured) noexcept nogil:
    """The size of the noise comes first from the best single rung, and then from the blend."""
    cdef const Scores* scores = &ladder.scores
    cdef Py_ssize_t i, column
    cdef int turn
    ladder.scores.spots = ladder.spots
    fit_rungs(ladder)
    if measured:
        share_out(ladder, True)
        return
    column = best_column(ladder)
    for i in range(scores.size):
        ladder.sizes[i] = scores.squares[i * scores.kinds * scores.levels + column]
    for turn in range(<int>ROUNDS):
        if turn:
            kernels.mix_rows(&ladder.rungs.chain, ladder.rungs.shares, scores.charged, ladder.sizes)
        measure_noise(ladder, not turn)
        share_out(ladder, turn == ROUNDS - 1)


cdef void climb(Ladder* ladder, Spots spots, const double* jumps, bint measured) noexcept nogil:
    """For the bandwidths that the caller has set. With `measured`, the noise's size is known."""
    cdef Mixture* own = ladder.rungs
    cdef int k, top = ladder.levels - 1
    cdef double side = 0
    cdef Py_ssize_t i
    set_levels(own, ladder.levels, log(ladder.bandwidths[1] / ladder.bandwidths[0]) / log(2))
    ladder.spots, ladder.scores.size, ladder.scores.levels = spots.each, spots.size, own.chain.levels
    own.chain.size, ladder.scores.used = spots.size, ladder.levels
    for k in range(ladder.levels):
        own.rates[k] = 1 / min(ladder.bandwidths[k], 1.0)
    k = (own.chain.kinds - 1) * own.chain.levels
    own.prior[k + top] = SIMPLE_ODDS
    own.prior[k + top - 1] = SIMPLE_ODDS if k else 1.0
    for i in range(spots.size):
        own.steps[i] = spots.each[i].x - spots.each[i - 1].x if i else 0.0
        while jumps[0] < spots.each[i].x:
            jumps, side, own.steps[i] = jumps + 1, side + 1, 1e6 if i else 0.0
        ladder.sides[i] = side
    if ladder.family:
        climb_counts(ladder)
    else:
        climb_squares(ladder, measured)
