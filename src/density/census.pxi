# The loss of each rung of a density in each bin: the negative Poisson log-likelihood of the bin,
# with each draw's copies left out.
#
# Uses driver: pool
# Uses chain: blend
# Uses density: rungs, values, mesh

cdef double LUMP_SPAN = 0.7137  # bandwidths
cdef double WIDEST_RUNG = 0.2  # of the range of the samples, unless the floor is higher everywhere
cdef double MESH_REACH = 8.0  # of those beyond the samples, where no mass is left
# Rows to a floor. A draw that no rung foresees has this density, so it cannot force a wide one.
cdef double UNFORESEEN = 0.001
# Nats for each degree of freedom, beyond what leaving out costs, times the logarithm of the number
# of windows that the samples would fill: among many windows, some fit well by chance.
cdef double WINDOW_PENALTY = 0.2
# The loss is divided by this power of the number of copies of a draw, as a mean over so many bins
# on each side. Leaving them out has already charged for the rest.
cdef double COPIES_POWER = 0.6, COPIES_MEMORY = 4.0
cdef double BARRED = 1e4  # nats, beyond those of any rung that is tried


cdef struct Census:
    # All is in a unit in which the samples span 1.
    Mesh mesh
    Support support
    double period  # or 0
    double reach  # in bandwidths, within which the samples can be felt
    int turns  # of images on each side
    # Room:
    Lump* lumps
    double* places
    double* sums


cdef inline bint is_mirror(const Census* census, int side) noexcept nogil:
    cdef double end = census.support.upper if side > 0 else census.support.lower
    return census.support.boundary == REFLECTED and fabs(end) < INFINITY


cdef inline double image_of(const Census* census, double x, int turn) noexcept nogil:
    """Round the circle, or in the bounds."""
    cdef double lower = census.support.lower, upper = census.support.upper
    cdef int pairs = abs(turn) // 2 * (1 if turn > 0 else -1)
    if census.period:
        return x + turn * census.period
    if turn & 1:
        x = 2 * (upper if turn > 0 else lower) - x
    return x + 2 * pairs * (upper - lower) if pairs else x


cdef Py_ssize_t gather_lumps(const Census* census, double bandwidth, Lump* lumps) noexcept nogil:
    """With their variances in squared bandwidths."""
    cdef double cell, last = NAN, unit = 1 / bandwidth, step, share
    cdef Py_ssize_t i, count = 0
    cdef const Bin* one
    cdef Lump* lump = NULL
    for i in range(census.mesh.size):
        one = census.mesh.each + i
        if not one.w:
            continue
        cell = rint(one.centre * unit / LUMP_SPAN)
        if cell != last:
            lump, count, last = lumps + count, count + 1, cell
            lump[0] = Lump(one.centre, 0, 0)
        lump.w += one.w
        step, share = one.centre - lump.x, one.w / lump.w
        lump.x += share * step
        lump.variance += share * (
            (one.variance + (1 - share) * step * step) * unit * unit - lump.variance
        )
    return count


cdef Py_ssize_t lumps_in_reach(const Census* census, double bandwidth) noexcept nogil:
    """With their images, in bandwidths. Returns how many."""
    cdef const Bin* each = census.mesh.each
    cdef Lump* own = census.lumps + (2 * census.turns + 1) * census.mesh.size
    cdef Py_ssize_t i, count = 0, size = gather_lumps(census, bandwidth, own)
    cdef double reach = census.reach * bandwidth
    cdef Lump lump
    cdef int turn
    for turn in range(-census.turns, census.turns + 1):
        if turn and not (census.period or is_mirror(census, turn)):
            continue
        for i in range(size):
            lump = own[size - 1 - i if turn & 1 and not census.period else i]
            lump.x = image_of(census, lump.x, turn)
            if each.centre - reach < lump.x < each[census.mesh.size - 1].centre + reach:
                lump.x /= bandwidth
                census.lumps[count], count = lump, count + 1
    return count


cdef inline double height_of(
    const Census* census, const Bin* one, double bandwidth, const double* sums
) noexcept nogil:
    """In rows for each unit of x."""
    if not sums[0] > 1e-30:
        return 0
    return sums[0] * NORMAL_PEAK / bandwidth * rung_factor(
        &census.support, one.centre, bandwidth, sums[0], sums[1] / sums[0], sums[2] / sums[0],
    )


cdef double bin_loss(
    const Census* census, const Bin* one, double bandwidth, double* sums
) noexcept nogil:
    """It takes a draw and its images out of the sums."""
    cdef double loss = height_of(census, one, bandwidth, sums) * one.width, whole = sums[0], own, u
    cdef double spread = one.variance / (bandwidth * bandwidth)
    cdef int turn
    if not one.w:
        return loss
    for turn in range(-census.turns, census.turns + 1):
        u = (image_of(census, one.centre, turn) - one.centre) / bandwidth
        if fabs(u) < census.reach and (not turn or census.period or is_mirror(census, turn)):
            own = one.own / sqrt(1 + spread) * (exp(-u * u / 2) if turn else 1.0)
            sums[0], sums[1], sums[2] = sums[0] - own, sums[1] - own * u, sums[2] - own * u * u
    own = height_of(census, one, bandwidth, sums) if sums[0] > 1e-9 * whole else 0.0
    return loss + one.w * (
        WINDOW_PENALTY * one.own / whole * log(1 + census.support.rows / whole)
        - log(own * one.floor + UNFORESEEN * one.own)
    )


cdef void score_level(
    const Census* census, double bandwidth, double* losses, int stride
) noexcept nogil:
    """In the bins where it is tried."""
    cdef Py_ssize_t i, k = 0, size = 0, count = lumps_in_reach(census, bandwidth)
    cdef const Bin* each = census.mesh.each
    cdef double sums[3]
    cdef int j
    for i in range(census.mesh.size):
        census.places[size] = each[i].centre / bandwidth
        size += each[i].floor <= bandwidth
    kernels.sum_lumps(census.lumps, count, census.places, size, census.reach, census.sums)
    for i in range(census.mesh.size):
        if each[i].floor <= bandwidth:
            for j in range(3):
                sums[j] = census.sums[j * size + k]
            losses[i * stride], k = bin_loss(census, each + i, bandwidth, sums), k + 1


cdef void temper_losses(
    const Census* census, const Rung* rungs, int count, double* losses, int stride
) noexcept nogil:
    """By the number of copies of a draw round each bin. Rungs that were not tried are barred."""
    cdef Py_ssize_t i, size = census.mesh.size
    cdef const Bin* each = census.mesh.each
    cdef double* copies = census.sums
    cdef double* rows = copies + size
    cdef double temper, worst
    cdef int k
    for i in range(size):
        copies[i], rows[i] = each[i].w * each[i].own + 1e-100, each[i].w + 1e-100
    smooth_both_ways(copies, size, COPIES_MEMORY, census.places)
    smooth_both_ways(rows, size, COPIES_MEMORY, census.places)
    for i in range(size):
        temper, worst = pow(rows[i] / copies[i], COPIES_POWER), -INFINITY
        for k in range(stride - 1, -1, -1):
            if k < count and each[i].floor <= rungs[k].bandwidth:
                losses[i * stride + k] *= temper
                worst = max(worst, losses[i * stride + k])
            else:
                losses[i * stride + k] = worst + BARRED if k < count else 0.0


cdef Census take_census(
    Values values, Support support, double period, double* widest, Pool* pool
) noexcept nogil:
    cdef double first = values.each.x, last = values.each[values.size - 1].x, least = 1
    cdef double length = period or support.upper - support.lower, lower, upper
    cdef Census census
    cdef Py_ssize_t i
    set_floors(values)
    for i in range(values.size):
        least = min(least, values.each[i].floor)
    widest[0] = min(max(WIDEST_RUNG, 1.5 * least), length)
    lower = max(first - MESH_REACH * widest[0], support.lower)
    upper = min(last + MESH_REACH * widest[0], support.upper)
    if period:
        lower, upper = (first + last - period) / 2, (first + last + period) / 2
    census.mesh, census.support = open_mesh(values, lower, upper, pool), support
    census.support.rows = values.rows
    census.period, census.reach = period, sqrt(2 * log(1e4 * values.rows))
    census.turns = <int>ceil(census.reach * widest[0] / length) if length < INFINITY else 1
    census.turns *= period > 0 or is_mirror(&census, -1) or is_mirror(&census, 1)
    census.lumps = <Lump*>from_pool(pool, (2 * census.turns + 2) * census.mesh.size, sizeof(Lump))
    census.places = doubles_from(pool, census.mesh.size + 1)
    census.sums = doubles_from(pool, 3 * census.mesh.size)
    for i in range(0 if pool.status else census.mesh.size):
        census.mesh.each[i].floor = min(census.mesh.each[i].floor, widest[0] / 1.01)
    return census
