# Where queries are dense, the estimate is computed at NODES Chebyshev nodes and interpolated.
# A Gaussian estimate is analytic, so the decay of its Chebyshev series shows the error.
#
# Uses shared: tolerances
# Uses base: simd, positions, chebyshev
# Uses common: job

# The last terms of the series must be this small against the spread of y. The error is that of
# the terms after them, which are smaller still.
cdef double PIECE_TOLERANCE = 1e-11

# A double zero within a piece makes the values at its nodes differ by over 100 times.
cdef double VALUE_RATIO = 20.0

cdef enum:
    TAIL_TERMS = 2  # one of each parity


cdef struct Interpolant:
    Point centre
    double radius
    double base  # the estimate is base + the polynomial
    int terms
    double powers[NODES]


cdef inline void span_piece(Interpolant* piece, const Axis* at, Range run) noexcept nogil:
    piece.radius = 0.5 * span(at, run.begin, run.end)
    piece.centre = moved(point(at, run.begin), piece.radius)


cdef inline double series_tail(const double* values, double* series) noexcept nogil:
    """Turn values at the nodes into a Chebyshev series, and return the size of its last terms."""
    cdef double tail = 0
    cdef int k
    transform(NODES_TO_SERIES[0], values, series)
    for k in range(NODES - TAIL_TERMS, NODES):
        tail += fabs(series[k])
    return tail


cdef inline double least_value(const double* values) noexcept nogil:
    """About the least of a positive function over the piece, or 0 if it may dip between nodes."""
    cdef double low = INFINITY, high = 0
    cdef int i
    for i in range(NODES):
        low, high = min(low, values[i]), max(high, values[i])
    return low if high <= VALUE_RATIO * low else 0.0


cdef bint fit_piece(
    const Job* job, Interpolant* piece, const double* values, double spread
) noexcept nogil:
    """Interpolate the values at the nodes. Returns whether that keeps the promise."""
    cdef double series[NODES]
    cdef double scale = spread if job.target.quantity == ESTIMATE else least_value(values)
    if job.target.quantity == MEAN_U:
        scale = max(fabs(values[0]), fabs(values[NODES - 1]))
    cdef double allowed = (VARIANCE_TOLERANCE if squares_weights(job) else PIECE_TOLERANCE) * scale
    cdef double dropped = 0
    cdef double tail = series_tail(values, series)
    if not tail + DBL_EPSILON * (fabs(series[0]) + fabs(series[1])) <= allowed < INFINITY:
        return False
    piece.terms = NODES
    while piece.terms > 1 and dropped + fabs(series[piece.terms - 1]) <= 0.01 * allowed:
        piece.terms -= 1
        dropped += fabs(series[piece.terms])
        series[piece.terms] = 0
    transform(SERIES_TO_POWERS[0], series, piece.powers)
    return True


cdef void evaluate_piece(
    const Job* job, const Interpolant* piece, const Axis* at, Range run, double* out
) noexcept nogil:
    cdef double per_radius = 1 / piece.radius if piece.radius >= DBL_MIN else 0.0
    cdef Point centre = piece.centre
    cdef Axis axis = at[0]
    cdef vec t[8]
    cdef vec value[8]
    cdef Py_ssize_t i = run.begin
    cdef int j, k
    # Eight independent chains hide the latency of Horner's rule.
    while i + 8 * LANES <= run.end:
        for j in range(8):
            prefetch(axis.hi + i + j * LANES, PREFETCH)
            t[j] = offsets(&axis, i + j * LANES, LANES, centre) * per_radius
            value[j] = splat(piece.powers[piece.terms - 1])
        for k in range(piece.terms - 2, -1, -1):
            for j in range(8):
                value[j] = value[j] * t[j] + piece.powers[k]
        for j in range(8):
            store(out + i + j * LANES, confined(job, piece.base + value[j]))
        i += 8 * LANES
    while i < run.end:
        t[0] = offsets(&axis, i, run.end - i, centre) * per_radius
        value[0] = splat(0)
        for k in range(piece.terms - 1, -1, -1):
            value[0] = value[0] * t[0] + piece.powers[k]
        store_some(out + i, confined(job, piece.base + value[0]), run.end - i)
        i += LANES


cdef inline Py_ssize_t halfway(const Axis* at, Range run, Point centre) noexcept nogil:
    """Where to split a run of many sorted queries: at the centre, if that halves it roughly."""
    cdef Py_ssize_t least = size(run) // 4
    return max(run.begin + least, min(first_from(at, run.begin, centre, 0), run.end - least))
