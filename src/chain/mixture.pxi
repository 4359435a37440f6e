# From a table of losses to shares: a hidden Markov chain over its columns.
#
# A level is left at a pace times its rate, mostly for a nearby level. The paces are mixed by their
# likelihood. One of them is 0, which keeps one column throughout.
#
# Uses driver: pool

cdef double SLOW_PACE = 0.1, QUICK_PACE = 0.8  # moves for each width of the level
cdef double MOVE_POWER = 2.2  # of the ratio of two levels, by which the chance of a move falls
cdef double MOST_PENALTY = 25.0  # nats
cdef double NEGLIGIBLE_ODDS = 0.02  # against the likeliest pace

cdef enum:
    MOST_PACES = 2  # besides 0


cdef struct Mixture:
    Chain chain  # which points to the rest
    double* steps
    double* losses
    double* shares
    double* held[MOST_PACES]
    double rates[MOST_LEVELS]
    double prior[2 * MOST_LEVELS]
    # The part of the losses that is a penalty, before it is tempered; or NULL. With its sums.
    const double* penalties
    double totals[2 * MOST_LEVELS]
    double temper
    double* moves


cdef Mixture* new_mixture(Py_ssize_t size, int kinds, int levels, Pool* pool) noexcept nogil:
    """With room for so many rows and padded levels."""
    cdef Py_ssize_t cells = size * kinds * levels
    cdef Mixture* own = <Mixture*>from_pool(pool, 1, sizeof(Mixture))
    cdef double* room = doubles_from(pool, (3 + MOST_PACES) * cells + size + 2 * levels * levels)
    cdef int k
    if pool.status:
        return NULL
    own.losses, own.shares, own.chain.likelihoods = room, room + cells, room + 2 * cells
    for k in range(MOST_PACES):
        own.held[k] = room + (3 + k) * cells
    own.moves = room + (3 + MOST_PACES) * cells
    own.chain.steps = own.steps = own.moves + 2 * levels * levels
    own.penalties = NULL
    own.chain.kinds, own.chain.rates, own.chain.prior = kinds, own.rates, own.prior
    return own


cdef inline int padded(int levels) noexcept nogil:
    return (levels + kernels.lanes - 1) // kernels.lanes * kernels.lanes


cdef void set_levels(Mixture* own, int count, double ratio) noexcept nogil:
    """In this ratio, with an even prior. The caller sets their rates."""
    cdef int j, k, levels = padded(count)
    cdef double* returns = own.moves + levels * levels
    cdef double falls[MOST_LEVELS]
    cdef double total, fall = pow(ratio, -MOVE_POWER)
    own.chain.levels, own.chain.moves, own.chain.returns = levels, own.moves, returns
    memset(own.moves, 0, 2 * levels * levels * sizeof(double))
    memset(own.rates, 0, sizeof(own.rates))
    memset(own.prior, 0, sizeof(own.prior))
    for j in range(count):
        falls[j] = falls[j - 1] * fall if j else 1.0
    for j in range(count):
        total = 0
        for k in range(count):
            total += own.chain.kinds * falls[max(j - k, k - j)]
        for k in range(count):
            own.moves[j * levels + k] = falls[max(j - k, k - j)] / total
            returns[k * levels + j] = own.moves[j * levels + k]
        for k in range(own.chain.kinds):
            own.prior[k * levels + j] = 1


cdef inline double relief(double penalty) noexcept nogil:
    """A penalty guards each of many choices along x. The choice of a pace, or of one column for
    all, is made once, and needs only so much of it."""
    return penalty - penalty / hypot(1, penalty / MOST_PENALTY)


cdef void find_shares(Mixture* own, int count) noexcept nogil:
    """With so many paces besides 0."""
    cdef double[MOST_PACES] paces = [SLOW_PACE, QUICK_PACE]
    cdef const Chain* chain = &own.chain
    cdef int k, width = chain.kinds * chain.levels
    cdef double still[2 * MOST_LEVELS]
    cdef double odds[MOST_PACES + 1]
    cdef double best = -INFINITY, total = 0
    cdef Py_ssize_t i
    kernels.take_likelihoods(chain, own.losses, still)
    for k in range(width):
        still[k] += relief(own.totals[k] * own.temper) if own.penalties else 0.0
        best = max(best, still[k] if own.prior[k] else best)
    for k in range(width):
        still[k] = own.prior[k] * exp(max(min(still[k] - best, 0.0), -100.0))
        total += still[k]
    best += log(total)
    odds[count] = best
    for k in range(count):
        odds[k] = kernels.pass_forward(chain, paces[k], own.held[k])
        if own.penalties:
            odds[k] += relief(
                kernels.expected_total(chain, own.held[k], own.penalties) * own.temper
            )
        best = max(best, odds[k])
    for k in range(width):
        still[k] /= total
    total = 0
    for k in range(count + 1):
        odds[k] = max(exp(odds[k] - best) - NEGLIGIBLE_ODDS, 0.0)
        total += odds[k]
    for k in range(width):
        still[k] *= odds[count] / total
    for i in range(chain.size):
        memcpy(own.shares + i * width, still, width * sizeof(double))
    for k in range(count):
        if odds[k]:
            kernels.pass_backward(chain, paces[k], own.held[k], odds[k] / total, own.shares)
