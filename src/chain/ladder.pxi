# The rungs of a stretch of spots, and their misses.
#
# A level has a parabola and a line of one bandwidth, and the last has the mean. With a given
# degree, each level has that alone.
#
# Uses driver: pool
# Uses noise: details
# Uses chain: mixture

# The degrees of freedom of the Student-t loss: for normal noise, and the fewest. The reciprocal of
# their excess grows with the heaviness of the tails at this rate.
cdef double LIGHT_TAIL = 34.0, HEAVY_TAIL = 4.0, TAIL_RATE = 2.0


cdef struct Ladder:
    Scores scores
    Mixture* rungs
    Mixture* windows  # for the size of the noise
    Family family
    int degree  # or -1 for any
    # Of the whole series:
    Sharing sharing  # for rows
    double rows, heaviness
    double penalty  # as square_misses takes it
    double widest  # that a bandwidth may be
    # Of the stretch:
    int levels
    double bandwidths[MOST_LEVELS]
    bint cut[2]  # whether the series goes on beyond the first spot, and beyond the last
    Py_ssize_t first, end  # of the spots whose shares are wanted
    # For each spot:
    const Spot* spots
    Spot* working  # for counts, with the working response
    double* sides
    double* sizes  # of the misses
    double* scales  # of the noise
    double* caps
    double* means  # of the sizes, in each window
    double* links  # for counts, in the room of those
    double* cells  # room for fit_level


cdef void open_ladder(
    Ladder* ladder, Py_ssize_t size, int levels, double reach, Pool* pool
) noexcept nogil:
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
    ladder.sides, ladder.sizes = ladder.caps + size, ladder.caps + 2 * size
    ladder.scales, ladder.means = ladder.caps + 3 * size, ladder.caps + 4 * size
    ladder.links, ladder.cells = ladder.means, ladder.means + SCALE_WINDOWS * size
    ladder.scores = Scores(
        NULL, ladder.sides, 0, kinds, 0, 0, room, room + cells, room + 2 * cells, room + 3 * cells,
        reach,
    )


cdef inline int degree_of(const Ladder* ladder, int level, int kind) noexcept nogil:
    if ladder.degree >= 0:
        return ladder.degree
    return 0 if level == ladder.levels - 1 else 2 - kind


cdef inline double tail_of(const Ladder* ladder) noexcept nogil:
    return HEAVY_TAIL + 1 / (1 / (LIGHT_TAIL - HEAVY_TAIL) + TAIL_RATE * ladder.heaviness)


cdef void bar_blind_rungs(Ladder* ladder) noexcept nogil:
    """Those that would reach beyond a cut, to samples that their scores have not seen; and those
    that are too wide."""
    cdef const Scores* scores = &ladder.scores
    cdef Py_ssize_t i, last = scores.size - 1
    cdef int level, kind
    cdef double room
    for i in range(ladder.first, ladder.end):
        room, level = scores.reach * ladder.widest, ladder.levels - 1
        if ladder.cut[0] and ladder.sides[i] == ladder.sides[0]:
            room = min(room, ladder.spots[i].x - ladder.spots.x)
        if ladder.cut[1] and ladder.sides[i] == ladder.sides[last]:
            room = min(room, ladder.spots[last].x - ladder.spots[i].x)
        while level and scores.reach * ladder.bandwidths[level] > room:
            for kind in range(scores.kinds):
                scores.leverages[(i * scores.kinds + kind) * scores.levels + level] = 1e6
            level -= 1


cdef void fit_rungs(Ladder* ladder) noexcept nogil:
    """A cubic is scored as a parabola, from which it differs only where x is uneven."""
    cdef Scores* scores = &ladder.scores
    cdef Mixture* rungs = ladder.rungs
    cdef size_t size = scores.size * scores.kinds * scores.levels * sizeof(double)
    cdef int degrees[2]
    cdef int level, kind
    memset(scores.residuals, 0, size)
    memset(scores.leverages, 0, size)
    memset(rungs.totals, 0, sizeof(rungs.totals))
    for level in range(ladder.levels):
        for kind in range(scores.kinds):
            degrees[kind] = min(degree_of(ladder, level, kind), 2)
        kernels.fit_level(scores, level, ladder.bandwidths[level], degrees, ladder.cells)
    kernels.square_misses(
        scores, ladder.sharing, ladder.family, ladder.spots, ladder.penalty, ladder.rows,
        rungs.totals,
    )
    rungs.penalties, rungs.temper = scores.leverages, 1 / long_run(ladder.sharing)
    if ladder.cut[0] or ladder.cut[1] or ladder.widest < INFINITY:
        bar_blind_rungs(ladder)
