# Plain sums over arrays, for the diagnosis of the noise.
#
# Uses base: simd

cdef inline double sum_products(const double* a, const double* b, Py_ssize_t count) noexcept nogil:
    cdef vec total = splat(0)
    cdef Py_ssize_t i = 0
    while i < count:
        total += load_some(a + i, count - i) * load_some(b + i, count - i)
        i += LANES
    return lane_total(total)


cdef double clipped_power(const double* values, Py_ssize_t count, double most) noexcept nogil:
    """The sum of the squares, each cut down to `most`."""
    cdef vec total = splat(0), value
    cdef Py_ssize_t i = 0
    while i < count:
        value = load_some(values + i, count - i)
        total += vmin(value * value, splat(most))
        i += LANES
    return lane_total(total)
