# Vector arithmetic. Cython takes `vec` for a number, and the C compiler applies each operator
# to all its lanes. A double mixes with a vec in sums and products, but not in quotients.

cdef extern from "simd.h" nogil:
    ctypedef long double vec
    ctypedef unsigned long long mask
    enum: LANES
    enum: LANE_BITS
    enum: ALL_LANES
    enum: CHAINS
    const double ROUNDER
    vec splat(double x)
    vec load(const double* source)
    vec load_some(const double* source, Py_ssize_t count)
    void store(double* target, vec v)
    void store_some(double* target, vec v, Py_ssize_t count)
    void prefetch(const double* source, Py_ssize_t ahead)
    double lane(vec v, int i)
    vec lane_numbers()
    vec vabs(vec v)
    vec vsqrt(vec v)
    vec vmin(vec a, vec b)
    vec vmax(vec a, vec b)
    vec times_two_to(vec v, vec rounded)
    vec exponent_of(vec v)
    vec mantissa_of(vec v)
    vec pair_sums(vec a, vec b)
    void transpose(vec* rows)
    vec prefix_sums(vec v)
    vec suffix_sums(vec v)
    vec lanes_before(vec earlier, vec v)
    vec lanes_after(vec v, vec later)
    vec splat_first(vec v)
    vec splat_last(vec v)
    vec look_up_lanes(const double* row, vec places)
    mask less(vec a, vec b)
    mask at_most(vec a, vec b)
    vec choose(mask m, vec a, vec b)
    vec in_turn(vec v)
    vec keep(mask m, vec v)
    unsigned lanes_set(mask m)
    int count_set(mask m)
    int first_set(mask m)
    int lowest_bit(unsigned bits)
    vec packed(mask m, vec v)


cdef inline mask first_lanes(Py_ssize_t count) noexcept nogil:
    return less(lane_numbers(), splat(<double>count))


cdef inline mask positive(vec v) noexcept nogil:
    return less(splat(0), v)


cdef inline mask finite(vec v) noexcept nogil:
    return less(vabs(v), splat(INFINITY))


cdef inline vec reciprocal(vec v) noexcept nogil:
    return splat(1) / v


cdef inline void clear(vec* sums, int count) noexcept nogil:
    cdef int k
    for k in range(count):
        sums[k] = splat(0)


cdef inline vec four_sums(const vec* vectors, Py_ssize_t stride) noexcept nogil:
    return pair_sums(
        pair_sums(vectors[0], vectors[stride]), pair_sums(vectors[2 * stride], vectors[3 * stride])
    )


cdef inline vec lane_sums(const vec* vectors, Py_ssize_t stride) noexcept nogil:
    """Lane i of the result is the sum of the lanes of vectors[i * stride]."""
    if LANES == 2:
        return pair_sums(vectors[0], vectors[stride])
    if LANES == 4:
        return four_sums(vectors, stride)
    return pair_sums(four_sums(vectors, stride), four_sums(vectors + 4 * stride, stride))


cdef inline void* aligned(void* block) noexcept nogil:
    """The first address in a block that suits a vec. Allocate sizeof(vec) more for it."""
    return <char*>block + (-<size_t>block & (sizeof(vec) - 1))


cdef inline double lane_total(vec v) noexcept nogil:
    cdef double total = 0
    cdef int i
    for i in range(LANES):
        total += lane(v, i)
    return total


cdef inline double lowest_lane(vec v) noexcept nogil:
    cdef double lowest = lane(v, 0)
    cdef int i
    for i in range(1, LANES):
        lowest = min(lowest, lane(v, i))
    return lowest


cdef inline double highest_lane(vec v) noexcept nogil:
    return -lowest_lane(-v)


cdef inline void finish_powers(
    vec* r, const vec* rounded, int count, const double* series, int terms
) noexcept nogil:
    cdef vec total[CHAINS]
    cdef int j, k
    for j in range(count):
        total[j] = splat(series[terms - 1])
    for k in range(terms - 2, -1, -1):
        for j in range(count):
            total[j] = in_turn(total[j] * r[j] + series[k])
    for j in range(count):
        r[j] = times_two_to(total[j], rounded[j])


cdef inline void exponentiate(vec* x, int count) noexcept nogil:
    """exp, to 3 ulp, of up to CHAINS vectors with |x| < 700: 2**n * exp(r), |r| <= log(2) / 2."""
    # log(2) in two parts; the first has 32 bits, so its product with n is exact.
    cdef double log2_hi = 0.6931471803691238, log2_lo = 1.9082149292705877e-10
    cdef vec rounded[CHAINS]
    cdef int j
    for j in range(count):
        rounded[j] = in_turn(x[j] * M_LOG2E + ROUNDER)
    for j in range(count):
        x[j] = (x[j] - (rounded[j] - ROUNDER) * log2_hi) - (rounded[j] - ROUNDER) * log2_lo
    finish_powers(x, rounded, count, EXP_SERIES, EXP_TERMS)


cdef inline vec rough_log(vec v) noexcept nogil:
    """Of positive normal values, to 1e-10. That serves a loss."""
    cdef vec scaled = v * M_SQRT2, part = mantissa_of(scaled)
    cdef vec u = (part - M_SQRT2) / (part + M_SQRT2), square = u * u, total = splat(2.0 / 11)
    cdef int k
    for k in range(9, 0, -2):
        total = total * square + 2.0 / k
    return exponent_of(scaled) * M_LN2 + total * u


cdef inline void raise_two(vec* x, int count) noexcept nogil:
    """2**x for |x| < 1000, to 1.2e-12. That serves a sum of weights, but no system of equations."""
    cdef vec rounded[CHAINS]
    cdef int j
    for j in range(count):
        rounded[j] = x[j] + ROUNDER
        x[j] -= rounded[j] - ROUNDER
    finish_powers(x, rounded, count, EXP2_SERIES, EXP2_TERMS)
