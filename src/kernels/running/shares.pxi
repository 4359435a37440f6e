# The forward pass of the causal default: the shares of two kinds of rungs at each level.
#
# The rung is a hidden Markov chain, as in scores/passes.pxi. It is left at a slow or a quick pace
# for each of its own time constants, mostly for a neighbour. The pace itself seldom changes.
#
# Uses base: simd

cdef enum:
    LEVEL_VECTORS = CAUSAL_LEVELS >> LANE_BITS

# The time constants, in usual steps of x. Few series are long enough to tell the last ones apart.
cdef double[CAUSAL_LEVELS] MEMORIES = [
    0.2, 0.5, 1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 3072, 12288, 98304
]
cdef double[CAUSAL_LEVELS] RATES
RATES[:] = [1 / MEMORIES[k] for k in range(CAUSAL_LEVELS)]
cdef double[2] PACES = [0.003, 0.4]
cdef double[2] RESTARTS = [1e-5, 2e-3]  # at each pace, the chance that a row may have any rung
cdef double PACE_CHANGE = 5e-5
cdef double KIND_CHANGE = 0.02  # of the moves
cdef double[2] KIND_PRIORS = [2.0 / 3 / CAUSAL_LEVELS, 1.0 / 3 / CAUSAL_LEVELS]


cdef struct Levels:
    vec each[LEVEL_VECTORS]


cdef void start_shares(RungShares* shares, int kinds) noexcept nogil:
    """`kinds` has a bit for each that is used."""
    cdef double level = (kinds & 1) * KIND_PRIORS[0] + (kinds >> 1) * KIND_PRIORS[1]
    cdef double whole = 2 * CAUSAL_LEVELS * level
    cdef int pace, kind, k
    for pace in range(2):
        for kind in range(2):
            for k in range(CAUSAL_LEVELS):
                shares.each[pace][kind][k] = (kinds >> kind & 1) * KIND_PRIORS[kind] / whole


cdef inline vec share_of(const RungShares* shares, int kind, int v) noexcept nogil:
    return load(shares.each[0][kind] + v * LANES) + load(shares.each[1][kind] + v * LANES)


cdef inline void pass_on(
    RungShares* shares, const Levels* falls, const Levels* likely
) noexcept nogil:
    """One step of the chain, in which each level has lost so much of its weight; and one row, which
    is so likely under each kind."""
    cdef vec moved[2][2][LEVEL_VECTORS]
    cdef vec held[2][2][LEVEL_VECTORS]
    cdef vec total, leaving, one
    cdef vec others[2]
    cdef double restarts[2]
    cdef int pace, kind, v
    cdef vec* row
    for pace in range(2):
        total = splat(0)
        for kind in range(2):
            for v in range(LEVEL_VECTORS):
                one = load(shares.each[pace][kind] + v * LANES)
                leaving = one * falls.each[v] * PACES[pace]
                total, held[pace][kind][v] = total + one, one - leaving
                moved[pace][kind][v] = leaving
        restarts[pace] = RESTARTS[pace] * lane_total(total)
    total = splat(0)
    for kind in range(2):
        for v in range(LEVEL_VECTORS):
            for pace in range(2):
                row = moved[pace][kind]
                one = lanes_before(row[v - 1] if v else splat_first(row[0]), row[v]) + lanes_after(
                    row[v], row[v + 1] if v + 1 < LEVEL_VECTORS else splat_last(row[v])
                )
                others[pace] = (
                    held[pace][kind][v] + one * ((1 - KIND_CHANGE) / 2)
                    + moved[pace][1 - kind][v] * KIND_CHANGE
                ) * (1 - RESTARTS[pace]) + restarts[pace] * KIND_PRIORS[kind]
            leaving = (others[0] - others[1]) * PACE_CHANGE
            held[0][kind][v] = (others[0] - leaving) * likely[kind].each[v]
            held[1][kind][v] = (others[1] + leaving) * likely[kind].each[v]
            total += held[0][kind][v] + held[1][kind][v]
    total = splat(1 / lane_total(total))
    for pace in range(2):
        for kind in range(2):
            for v in range(LEVEL_VECTORS):
                store(shares.each[pace][kind] + v * LANES, held[pace][kind][v] * total)
