# A Blend: the fits that a default curve mixes, and their shares along x.
#
# Uses shared: tolerances, selection
# Uses noise: spots

cdef double SURE = 0.02  # a share this near to 0 or 1 is taken for it, which spares most fits


cdef struct Knot:
    double place
    double held  # the share of this rung and all narrower ones; it is linear between knots


cdef struct Rung:
    double bandwidth
    int degree
    Knot* knots  # ascending
    Py_ssize_t size, room


cdef enum Boundary:
    REFLECTED, LINEAR_KERNEL, LOG_LINEAR


cdef struct Support:
    # Of a density. Its samples hold any mirror images.
    double rows  # the effective number of them; 0 for a curve
    double lower, upper  # offsets, or infinite
    Boundary boundary


cdef struct Blend:
    # Places are offsets from the origin. No fit sees across a jump.
    Point origin
    double* jumps  # ascending
    Py_ssize_t jump_count
    Rung* rungs  # from the narrowest; the last holds all the rest
    int count
    # For counts, or with no knots. These hold a link, from which each fit is one step of Fisher
    # scoring. Without it, a fit is the local likelihood's, and their means are mixed.
    Rung pilot
    double gap  # over which the noise was found to be correlated; or 0
    bint any_degree  # was open to its rungs
    bint guarded  # it doubts weights that their rows belie, and keeps within the range of y
    Support support


cdef inline double in_range(double bandwidth) noexcept nogil:
    return min(max(bandwidth, SMALLEST_BANDWIDTH), DBL_MAX)


cdef void discard_blend(Blend* blend) noexcept nogil:
    cdef int k
    for k in range(blend.count):
        free(blend.rungs[k].knots)
    free(blend.pilot.knots)
    free(blend.rungs)
    free(blend.jumps)
    memset(blend, 0, sizeof(Blend))


cdef inline int add_knot(Rung* rung, double place, double held) noexcept nogil:
    """Of a run of equal ones, only the ends are kept."""
    cdef Knot* knots = rung.knots
    if rung.size > 1 and knots[rung.size - 1].held == held == knots[rung.size - 2].held:
        knots[rung.size - 1].place = place
        return 0
    if rung.size == rung.room:
        knots = <Knot*>realloc(knots, (2 * rung.room + 64) * sizeof(Knot))
        if not knots:
            return KERNSMOOTH_NO_MEMORY
        rung.knots, rung.room = knots, 2 * rung.room + 64
    knots[rung.size] = Knot(place, held)
    rung.size += 1
    return 0


cdef int add_shares(Blend* blend, double place, double* shares) noexcept nogil:
    """One for each rung, up to a factor. It overwrites them. Small ones fade to 0."""
    cdef double total = 0, least = 0, unit, held
    cdef int k, status = 0
    for k in range(blend.count):
        least += 2 * SURE * shares[k]
    for k in range(blend.count):
        total += max(min(shares[k], 2 * shares[k] - least), 0.0) + 1e-250 * shares[k]
        shares[k] = total
    unit = 1 / total
    for k in range(blend.count):
        held = shares[k] * unit if shares[k] < total else 1.0
        status |= add_knot(blend.rungs + k, place, held if held > 1e-100 else 0.0)
    return status


cdef bint same_knots(const Rung* rung, const Rung* other) noexcept nogil:
    if not other:
        return rung.size <= 2 and not (rung.knots.held or rung.knots[rung.size - 1].held)
    return rung.size == other.size and not memcmp(rung.knots, other.knots, rung.size * sizeof(Knot))


cdef void drop_idle_rungs(Blend* blend) noexcept nogil:
    """Those that have no share anywhere."""
    cdef int k, count = 0
    for k in range(blend.count):
        if same_knots(blend.rungs + k, blend.rungs + count - 1 if count else NULL):
            free(blend.rungs[k].knots)
        else:
            blend.rungs[count], count = blend.rungs[k], count + 1
    blend.count = count


cdef inline Py_ssize_t knot_before(const Rung* rung, double place) noexcept nogil:
    """The last that lies before the place, or the first."""
    cdef Py_ssize_t middle, low = 0, high = rung.size
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if rung.knots[middle].place < place else (low, middle)
    return low


cdef inline double held_at(const Rung* rung, Py_ssize_t* knot, double place) noexcept nogil:
    """It moves on from that knot."""
    cdef const Knot* before
    while knot[0] + 1 < rung.size and rung.knots[knot[0] + 1].place < place:
        knot[0] += 1
    before = rung.knots + knot[0]
    if knot[0] + 1 == rung.size or before.held == before[1].held or not place > before.place:
        return before.held
    return before.held + (before[1].held - before.held) * (
        (place - before.place) / (before[1].place - before.place)
    )


cdef double bandwidth_near(const Blend* blend, double place) noexcept nogil:
    """The geometric mean of those of the rungs, by their shares."""
    cdef double taken = 0, held, total = 0
    cdef Py_ssize_t knot
    cdef int k
    for k in range(blend.count):
        knot = knot_before(blend.rungs + k, place)
        held = held_at(blend.rungs + k, &knot, place)
        if held > taken:
            total, taken = total + (held - taken) * log(blend.rungs[k].bandwidth), held
    return exp(total)


cdef double usual_bandwidth(const Blend* blend, const Axis* x) noexcept nogil:
    """The median over some of these sorted positions."""
    cdef double widths[101]
    cdef Py_ssize_t i, count = min(x.size, 101)
    for i in range(count):
        widths[i] = bandwidth_near(
            blend, offset_of(x, (2 * i + 1) * x.size // (2 * count), blend.origin)
        )
    return in_range(median_of(widths, count))
