# Second differences, by which the selectors see the size of the noise.
#
# Uses base: simd

cdef void square_bends(
    const double* x, const double* y, const double* sizes, Py_ssize_t lag, Py_ssize_t count,
    double* out,
) noexcept nogil:
    """The squared distance of each point from the line through those `lag` places before and after
    it, over its variance. Each y is the mean of as many samples as `sizes` says, or of one."""
    cdef vec whole, earlier, later, middle, distance, variance
    cdef Py_ssize_t i, j, k, rest
    i = 0
    while i < count:
        j, k, rest = i + lag, i + 2 * lag, count - i
        whole = load_some(x + k, rest) - load_some(x + i, rest)
        later = (load_some(x + j, rest) - load_some(x + i, rest)) / whole
        later = choose(positive(whole), later, splat(0.5))
        earlier, middle = 1.0 - later, load_some(y + j, rest)
        distance = (load_some(y + i, rest) - middle) * earlier
        distance += (load_some(y + k, rest) - middle) * later
        variance = earlier * earlier + 1.0 + later * later
        if sizes:
            variance = reciprocal(load_some(sizes + j, rest))
            variance += earlier * earlier / load_some(sizes + i, rest)
            variance += later * later / load_some(sizes + k, rest)
        store_some(out + i, distance * distance / variance, rest)
        i += LANES
