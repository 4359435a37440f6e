# Chebyshev moments of a run of samples: the sums of w T_k(t) and of w (y - base) T_k(t), where t
# is the position in a frame that runs from -1 to 1. They are kept lane by lane until the end.
#
# Uses base: simd, positions

cdef enum:
    PREFETCH = 768  # samples ahead, so that memory is read while the arithmetic runs


cdef struct Frame:
    Point centre
    double per_radius  # t is the offset from the centre times this
    double per_weight  # weights are multiplied by this power of two
    double base


cdef struct SampleColumns:
    Axis x
    const double* w  # or NULL
    const double* y
    double y_scale  # y is multiplied by this power of two before the base is taken off


cdef inline void add_vectors(
    const Frame* frame, const SampleColumns* columns, Py_ssize_t i, Py_ssize_t count, int vectors,
    int parity, int terms, vec* of_w, vec* of_y,
) noexcept nogil:
    """Add one or two vectors of samples, each of `count` samples or LANES if that is less."""
    cdef vec rise[2]
    cdef vec step[2]
    cdef vec term[2]
    cdef vec previous[2]
    cdef vec t, following
    cdef mask live = first_lanes(count)
    cdef int j, k
    for j in range(vectors):
        if parity:
            prefetch(columns.y + i, PREFETCH)
        else:
            prefetch(columns.x.hi + i, PREFETCH)
        t = keep(live, offsets(&columns.x, i, count, frame.centre) * frame.per_radius)
        rise[j] = load_some(columns.y + i, count) * columns.y_scale - frame.base
        term[j] = keep(live, splat(1))
        if columns.w:
            term[j] = load_some(columns.w + i, count) * frame.per_weight
        # T(k + 2) = 2 T(2) T(k) - T(k - 2) is linear, so the weight rides along for nothing.
        step[j] = 4.0 * t * t - 2.0
        if parity:
            term[j] *= t
            previous[j] = term[j]
        else:
            previous[j] = 0.5 * step[j] * term[j]
        i += LANES
    for k in range(terms // 2):
        for j in range(vectors):
            of_w[k] += term[j]
            of_y[k] += term[j] * rise[j]
            following = step[j] * term[j] - previous[j]
            previous[j] = term[j]
            term[j] = following


cdef inline void add_alternate_moments(
    const Frame* frame, const SampleColumns* columns, Range run, int parity, int terms, bint fresh,
    vec* sums,
) noexcept nogil:
    """The moments of one parity; all of them at once would not fit in the registers."""
    cdef vec of_w[CELL_TERMS >> 1]
    cdef vec of_y[CELL_TERMS >> 1]
    cdef Py_ssize_t i = run.begin
    cdef int k
    clear(of_w, terms // 2)
    clear(of_y, terms // 2)
    while i + 2 * LANES <= run.end:
        add_vectors(frame, columns, i, LANES, 2, parity, terms, of_w, of_y)
        i += 2 * LANES
    while i < run.end:
        add_vectors(frame, columns, i, run.end - i, 1, parity, terms, of_w, of_y)
        i += LANES
    for k in range(terms // 2):
        if not fresh:
            of_w[k] += sums[2 * k + parity]
            of_y[k] += sums[terms + 2 * k + parity]
        sums[2 * k + parity] = of_w[k]
        sums[terms + 2 * k + parity] = of_y[k]


cdef inline void add_moments(
    const Frame* frame, const SampleColumns* columns, Range run, int terms, bint fresh, vec* sums
) noexcept nogil:
    """Add the moments of w to sums[:terms] and those of y after them, or if `fresh` set them."""
    add_alternate_moments(frame, columns, run, 0, terms, fresh, sums)
    add_alternate_moments(frame, columns, run, 1, terms, fresh, sums)


cdef inline void transform(
    const double* matrix, const double* values, double* result
) noexcept nogil:
    """result = values @ matrix, for one of the NODES x NODES tables."""
    cdef vec sums[NODES]
    cdef int i, j
    clear(sums, NODES // LANES)
    for i in range(NODES):
        for j in range(NODES // LANES):
            sums[j] += values[i] * load(matrix + i * NODES + j * LANES)
    for j in range(NODES // LANES):
        store(result + j * LANES, sums[j])


cdef void moments_to_nodes(const vec* sums, double* weights) noexcept nogil:
    """The weights at the Chebyshev nodes that have these NODES moments."""
    cdef double moments[NODES]
    cdef int j
    for j in range(NODES // LANES):
        store(moments + j * LANES, lane_sums(sums + j * LANES, 1))
    transform(MOMENTS_TO_NODES[0], moments, weights)
