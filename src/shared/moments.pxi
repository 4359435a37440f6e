# The last steps of a deviation and of a correlation.

cdef double FREE_ROUNDING = 1e-13  # of the terms of a divisor, within which it is taken for 0


cdef inline double free_weight(double pairs, double squares, double ddof) noexcept nogil:
    """sum(w)**2 - ddof * sum(w**2), from the sum over distinct pairs; NaN unless it is positive."""
    cdef double free = pairs + (1 - ddof) * squares
    return free if free > FREE_ROUNDING * pairs else NAN


cdef inline double correlation_of(double yy, double zz, double yz) noexcept nogil:
    cdef double ratio = yz / (sqrt(yy) * sqrt(zz))
    return min(max(ratio, -1.0), 1.0) if yy > 0 and zz > 0 else NAN
