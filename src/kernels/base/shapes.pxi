# The kernels of kernel_shapes.py, each scaled to 1 at u = 0.
#
# Uses base: simd

cdef inline vec log_kernel(Kernel kernel, vec u) noexcept nogil:
    """Of one with no edge."""
    return -vabs(u) if kernel == EXPONENTIAL else -0.5 * u * u


cdef inline vec log_kernel_ratio(Kernel kernel, vec apart, vec across) noexcept nogil:
    """log K(u) - log K(v), from u - v and u + v. It does not cancel far from the query."""
    cdef vec product = (apart * -0.5) * across, size = vmin(vabs(apart), vabs(across))
    if kernel == EXPONENTIAL:
        # As with the Gaussian, a sample whose squared distance overflows has no weight.
        return choose(finite(product), choose(positive(product), size, -size), product)
    return product


cdef inline double fall_within(Kernel kernel, double u, double depth) noexcept nogil:
    """How many bandwidths beyond u the log-weight is lower by so much."""
    return depth if kernel == EXPONENTIAL else 2 * depth / (sqrt(u * u + 2 * depth) + u)


cdef inline mask supported(Kernel kernel, vec distance, vec bandwidth) noexcept nogil:
    return at_most(distance, bandwidth) if traits(kernel).closed else less(distance, bandwidth)


cdef inline vec geometric_series(vec u, int terms) noexcept nogil:
    """1 + u + u**2 ..., to three terms or more."""
    cdef vec total = 1.0 + u * (1.0 + u)
    cdef int _
    for _ in range(3, terms):
        total = 1.0 + u * total
    return total


cdef inline vec shape_at(Kernel kernel, vec u, vec room) noexcept nogil:
    """(1 - u**inner)**outer for u in 0 .. 1, where `room` is 1 - u."""
    cdef int inner = traits(kernel).inner, outer = traits(kernel).outer
    if outer == 0:
        return splat(1)
    if inner > 1:  # 1 - u**inner is (1 - u) times a geometric series, and that does not cancel
        room *= geometric_series(u, inner) if inner > 2 else 1.0 + u
    # kernel_shapes.py refuses a higher power.
    return room if outer == 1 else room * room if outer == 2 else room * room * room


cdef inline vec compact_kernel(
    Kernel kernel, vec distance, vec bandwidth, vec per_bandwidth
) noexcept nogil:
    if traits(kernel).outer == 0:
        return keep(at_most(distance, bandwidth), splat(1))
    # 1 - u is taken before any rounding, so that it is right relative to its size at the edge too.
    return shape_at(
        kernel, vmin(distance, bandwidth) * per_bandwidth,
        vmax(bandwidth - distance, splat(0)) * per_bandwidth,
    )
