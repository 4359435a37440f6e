# Chebyshev moments of a run of samples: the sums of w T_k(t) and of w (y - base) T_k(t), where t
# is the position in a frame that runs from -1 to 1. They are kept lane by lane until the end.
#
# Uses base: simd, positions

cdef enum:
    PREFETCH = 768  # samples ahead, so that memory is read while the arithmetic runs
    MOMENT_BLOCK = 32  # vectors
    # All the moments would not fit in the registers, so a pass takes every second or fourth.
    MOMENT_PASSES = 4 - 2 * (LANES >> 3)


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


cdef struct Seeds:
    # What the recurrence T(k + p) = 2 T(p) T(k) - T(k - p) starts from, for p passes. It is linear,
    # so the weight rides along for nothing.
    vec terms[MOMENT_PASSES + 1]  # w T(k)
    vec step  # 2 T(p)
    vec rise


cdef inline void seed_vector(
    const Frame* frame, const SampleColumns* columns, Py_ssize_t i, Py_ssize_t count, Seeds* seeds
) noexcept nogil:
    """For `count` samples, or LANES if that is less."""
    cdef mask live = first_lanes(count)
    cdef vec t = keep(live, offsets(&columns.x, i, count, frame.centre) * frame.per_radius)
    cdef vec term = keep(live, splat(1)), previous
    cdef int k
    prefetch(columns.x.hi + i, PREFETCH)
    prefetch(columns.y + i, PREFETCH)
    if columns.w:
        term = load_some(columns.w + i, count) * frame.per_weight
    previous = term * t
    seeds.terms[0], seeds.terms[1], term, previous = term, previous, previous, term
    for k in range(2, MOMENT_PASSES + 1):
        term, previous = (t + t) * term - previous, term
        seeds.terms[k] = term
    term = (t + t) * (t + t) - 2.0
    seeds.step = term * term - 2.0 if MOMENT_PASSES == 4 else term
    seeds.rise = load_some(columns.y + i, count) * columns.y_scale - frame.base


cdef inline void add_vectors(
    const Seeds* seeds, int count, int first, int terms, bint fresh, vec* sums
) noexcept nogil:
    """One pass, from the moment `first` on."""
    cdef vec of_w[CELL_TERMS >> 1]
    cdef vec of_y[CELL_TERMS >> 1]
    cdef vec term, previous
    cdef int v, k, each = (terms + MOMENT_PASSES - 1) // MOMENT_PASSES
    clear(of_w, each)
    clear(of_y, each)
    for v in range(count):
        term, previous = seeds[v].terms[first], seeds[v].terms[MOMENT_PASSES - first]
        for k in range(each):
            of_w[k] += term
            of_y[k] += term * seeds[v].rise
            term, previous = seeds[v].step * term - previous, term
    for k in range(each):
        v = first + k * MOMENT_PASSES
        sums[v] = of_w[k] if fresh else sums[v] + of_w[k]
        sums[terms + v] = of_y[k] if fresh else sums[terms + v] + of_y[k]


cdef inline void add_moments(
    const Frame* frame, const SampleColumns* columns, Range run, int terms, bint fresh, vec* sums
) noexcept nogil:
    """Add the moments of w to sums[:terms] and those of y after them, or if `fresh` set them.
    `terms` is 2 or a multiple of 4."""
    cdef Seeds seeds[MOMENT_BLOCK]
    cdef int first, count
    while fresh or size(run) > 0:
        count = 0
        while count < MOMENT_BLOCK and size(run) >= LANES:
            seed_vector(frame, columns, run.begin, LANES, seeds + count)
            run.begin, count = run.begin + LANES, count + 1
        if count < MOMENT_BLOCK and size(run) > 0:
            seed_vector(frame, columns, run.begin, size(run), seeds + count)
            run.begin, count = run.end, count + 1
        for first in range(min(<int>MOMENT_PASSES, terms)):
            add_vectors(seeds, count, first, terms, fresh, sums)
        fresh = False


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
