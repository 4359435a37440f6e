# The default density's selector, from sorted samples to a blend.
#
# Uses driver: chunks, pool
# Uses chain: mixture, blend
# Uses density: values, mesh, census

cdef double DENSITY_RATIO = 2.0  # of neighbouring bandwidths, at most; a finer ladder gains nothing
# A rung is left at this rate for each of its bandwidths, and the shares are smoothed at this pace.
cdef double DENSITY_RATE = 2.0, DENSITY_PACE = 1.5
cdef double FREE_REACH = 2.0  # local bandwidths beyond the samples, within which shares may change


cdef double lay_rungs(Mesh mesh, double widest, Blend* blend) noexcept nogil:
    """From just over the least floor. Returns their ratio."""
    cdef double least = widest, logs
    cdef Py_ssize_t i
    for i in range(mesh.size):
        least = min(least, 1.001 * mesh.each[i].floor)
    logs = log(widest / least)
    blend.count = min(<int>ceil(logs / log(DENSITY_RATIO) + 0.1234) + 1, MOST_LEVELS)
    logs /= blend.count - 1
    for i in range(blend.count):
        blend.rungs[i] = Rung(least * exp(i * logs), 2, NULL, 0, 0)
    return exp(logs)


cdef double* share_rungs(
    const Census* census, const Blend* blend, double ratio, Pool* pool
) noexcept nogil:
    """Returns a padded row for each bin. The chain runs towards the longer tail, so that mirroring
    changes nothing; on a circle, from half a turn before to half a turn after."""
    cdef Py_ssize_t i, j, size = census.mesh.size, margin = size // 2 if census.period else 0
    cdef int k, stride = padded(blend.count)
    cdef Mixture* own = new_mixture(size + 2 * margin, 1, stride, pool)
    cdef double* table = doubles_from(pool, size * stride)
    cdef const Bin* each = census.mesh.each
    cdef double lean = 0, last = 0
    if pool.status:
        return NULL
    set_levels(own, blend.count, ratio)
    own.chain.size = size + 2 * margin
    for k in range(blend.count):
        own.rates[k] = DENSITY_RATE / blend.rungs[k].bandwidth
        score_level(census, blend.rungs[k].bandwidth, table + k, stride)
    temper_losses(census, blend.rungs, blend.count, table, stride)
    for i in range(size):
        lean += each[i].w * each[i].centre
    for i in range(own.chain.size):
        j = (i + size - margin) % size
        j = j if lean > 0 else size - 1 - j
        own.steps[i], last = (each[j].width + last) / 2 if i else 0.0, each[j].width
        memcpy(own.losses + i * stride, table + j * stride, stride * sizeof(double))
    find_shares(own, MOST_PACES)
    kernels.smooth_shares(&own.chain, DENSITY_PACE, own.shares)
    for i in range(size):
        j = i if lean > 0 else size - 1 - i
        memcpy(table + j * stride, own.shares + (margin + i) * stride, stride * sizeof(double))
    return table


cdef Py_ssize_t last_free_bin(
    const Census* census, const Blend* blend, const double* shares, int step
) noexcept nogil:
    """In this direction. Beyond it the shares stay as they are, or ever wider fits would carry
    mass far from the samples."""
    cdef const Bin* each = census.mesh.each
    cdef Py_ssize_t end = census.mesh.size - 1 if step > 0 else 0, i = end
    cdef double total = 0, rate = 0, outermost
    cdef int k
    while not each[i].w:
        i -= step
    for k in range(blend.count):
        total += shares[i * padded(blend.count) + k]
        rate += shares[i * padded(blend.count) + k] / blend.rungs[k].bandwidth
    outermost = each[i].centre
    while i != end and fabs(each[i].place - outermost) * rate < FREE_REACH * total:
        i += step
    return end if census.period else i


cdef int list_nodes(Mesh mesh, bint ends, Rung* nodes) noexcept nogil:
    """The middles of the bins, and perhaps the two ends, as the places of numbered knots."""
    cdef Py_ssize_t i
    cdef int status = ends and add_knot(nodes, mesh.lower, -1)
    for i in range(mesh.size):
        status |= add_knot(nodes, mesh.each[i].place, i)
    return status or ends and add_knot(nodes, mesh.upper, -1)


cdef int choose_density(
    Axis x, const double* w, double period, Blend* blend, Rung* nodes, Runner* runner
) noexcept nogil:
    """For sorted offsets from their median, which span 1. The blend has only its support, whose
    rows this finds. The places of the `nodes` resolve the density."""
    cdef Pool pool = Pool(NULL, 0)
    cdef Values values = read_distinct(x.hi, w, x.size, &pool)
    cdef double* shares = NULL
    cdef double widest
    cdef Census census
    cdef Py_ssize_t i, first, last
    cdef int status = pool.status or interruption(runner)
    blend.rungs = <Rung*>calloc(MOST_LEVELS, sizeof(Rung))
    if status or not blend.rungs:
        return drain(&pool, status or KERNSMOOTH_NO_MEMORY)
    census = take_census(values, blend.support, period, &widest, &pool)
    if not pool.status:
        shares = share_rungs(&census, blend, lay_rungs(census.mesh, widest, blend), &pool)
    if not shares:
        return drain(&pool, 0)
    first = last_free_bin(&census, blend, shares, -1)
    last = last_free_bin(&census, blend, shares, 1)
    for i in range(first, last + 1):
        status |= add_shares(blend, census.mesh.each[i].place, shares + i * padded(blend.count))
    drop_idle_rungs(blend)
    blend.support.rows = values.rows
    return drain(&pool, status or list_nodes(census.mesh, not period, nodes))
