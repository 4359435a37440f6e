# The kernels' shapes, each scaled to 1 at u = 0.
#
# Uses base: simd

cdef struct Shape:
    # A compact kernel is (1 - |u|**inner)**outer.
    int inner, outer


cdef inline Shape shape_of(Kernel kernel) noexcept nogil:
    cdef Shape shape = Shape(2, 1)
    if kernel == TRICUBE or kernel == TRIANGULAR:
        shape.inner = shape.outer = 3 if kernel == TRICUBE else 1
    elif kernel != EPANECHNIKOV:
        shape.outer = 2 if kernel == BIWEIGHT else 3 if kernel == TRIWEIGHT else 0
    return shape


cdef inline mask supported(Kernel kernel, vec distance, vec bandwidth) noexcept nogil:
    return at_most(distance, bandwidth) if kernel == UNIFORM else less(distance, bandwidth)


cdef inline vec shape_at(Kernel kernel, vec u, vec room) noexcept nogil:
    """A compact kernel at u in 0 .. 1, where `room` is 1 - u."""
    if kernel == UNIFORM:
        return splat(1)
    if kernel == TRIANGULAR:
        return room
    room *= 1.0 + u * (1.0 + u) if kernel == TRICUBE else 1.0 + u
    if kernel == EPANECHNIKOV:
        return room
    return room * room if kernel == BIWEIGHT else room * room * room


cdef inline vec compact_kernel(
    Kernel kernel, vec distance, vec bandwidth, vec per_bandwidth
) noexcept nogil:
    if kernel == UNIFORM:
        return keep(at_most(distance, bandwidth), splat(1))
    # 1 - u is taken before any rounding, so that it is right relative to its size at the edge too.
    return shape_at(
        kernel, vmin(distance, bandwidth) * per_bandwidth,
        vmax(bandwidth - distance, splat(0)) * per_bandwidth,
    )
