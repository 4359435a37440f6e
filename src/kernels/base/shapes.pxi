# The polynomial kernels of kernel_shapes.py, each scaled to 1 at u = 0.
#
# Uses base: simd

cdef inline mask supported(Kernel kernel, vec distance, vec bandwidth) noexcept nogil:
    return at_most(distance, bandwidth) if traits(kernel).closed else less(distance, bandwidth)


cdef inline vec shape_at(Kernel kernel, vec u, vec room) noexcept nogil:
    """(1 - u**inner)**outer for u in 0 .. 1, where `room` is 1 - u."""
    cdef int _, inner = traits(kernel).inner, outer = traits(kernel).outer
    cdef vec series
    if outer == 0:
        return splat(1)
    if inner > 1:  # 1 - u**inner is (1 - u) (1 + u + ... + u**(inner - 1)), which does not cancel
        series = 1.0 + u
        for _ in range(2, inner):
            series = 1.0 + u * series
        room *= series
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
