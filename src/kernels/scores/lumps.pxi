# The Gaussian sums of a density at one bandwidth, to score it by. Each lump of samples is taken
# for a normal distribution, which errs by its skewness alone.
#
# Uses base: simd

cdef void sum_lumps(
    const Lump* lumps, Py_ssize_t count, const double* places, Py_ssize_t size, double reach,
    double* sums,
) noexcept nogil:
    """Of w K(u) / K(0) times 1, u and u**2, in three rows. All is sorted, and in bandwidths."""
    cdef Py_ssize_t k, i = 0, first = 0
    cdef vec totals[3]
    cdef vec at, u, weight
    cdef double last, shrunk
    cdef mask near
    while i < size:
        at, last = load_some(places + i, size - i), places[min(i + LANES, size) - 1]
        while first < count and lumps[first].x < places[i] - reach:
            first += 1
        clear(totals, 3)
        for k in range(first, count):
            if lumps[k].x > last + reach:
                break
            u, shrunk = lumps[k].x - at, 1 / (1 + lumps[k].variance)
            near = less(vabs(u), splat(reach))
            u = keep(near, u)
            weight = u * u * (shrunk * -M_LOG2E / 2)
            raise_two(&weight, 1)
            weight, u = keep(near, weight) * (lumps[k].w * sqrt(shrunk)), u * shrunk
            totals[0] += weight
            totals[1] += weight * u
            totals[2] += weight * (u * u + (1 - shrunk))
        for k in range(3):
            store_some(sums + k * size + i, totals[k], size - i)
        i += LANES
