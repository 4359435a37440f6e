# Positions on an axis. Only differences of positions are ever rounded, so an offset such as the
# epoch of a timestamp costs no digits.
#
# Positions are read where the caller holds them, and may change at any moment. So a search gives
# an index within the axis whatever it reads, but two searches need not agree. See "Input that
# changes" in docs/architecture.md.
#
# Uses base: simd

cdef struct PointLanes:
    vec hi, lo


cdef inline Py_ssize_t size(Range run) noexcept nogil:
    """A run that ends before it begins is empty."""
    return max(run.end - run.begin, 0)


cdef inline Range joined(Range a, Range b) noexcept nogil:
    return Range(min(a.begin, b.begin), max(a.end, b.end))


cdef inline Range within(Range run, Range limits) noexcept nogil:
    return Range(
        max(limits.begin, min(run.begin, limits.end)), max(limits.begin, min(run.end, limits.end))
    )


cdef inline Point point(const Axis* axis, Py_ssize_t i) noexcept nogil:
    cdef Point p
    p.hi = axis.hi[i]
    p.lo = axis.lo[i] if axis.lo else 0.0
    return p


cdef inline PointLanes spread_point(Point p) noexcept nogil:
    cdef PointLanes points
    points.hi = splat(p.hi)
    points.lo = splat(p.lo)
    return points


cdef inline PointLanes choose_points(mask m, PointLanes a, PointLanes b) noexcept nogil:
    a.hi = choose(m, a.hi, b.hi)
    a.lo = choose(m, a.lo, b.lo)
    return a


cdef inline Point moved(Point p, double step) noexcept nogil:
    """p + step, with the rounding error of the sum kept in the low part (Knuth's two-sum)."""
    cdef double total = p.hi + step
    cdef double taken = total - p.hi
    p.lo += (p.hi - (total - taken)) + (step - taken)
    p.hi = total
    return p


cdef inline double between(Point p, Point origin) noexcept nogil:
    return (p.hi - origin.hi) + (p.lo - origin.lo)


cdef inline vec lanes_between(PointLanes p, PointLanes origin) noexcept nogil:
    return (p.hi - origin.hi) + (p.lo - origin.lo)


cdef inline double offset(const Axis* axis, Py_ssize_t i, Point origin) noexcept nogil:
    return between(point(axis, i), origin)


cdef inline double span(const Axis* axis, Py_ssize_t begin, Py_ssize_t end) noexcept nogil:
    return offset(axis, end - 1, point(axis, begin))


cdef inline vec offsets(
    const Axis* axis, Py_ssize_t i, Py_ssize_t count, Point origin
) noexcept nogil:
    """The offsets of up to LANES positions from i on. Lanes past `count` hold nothing of use."""
    cdef vec high = load_some(axis.hi + i, count) - origin.hi
    if axis.lo:
        return high + (load_some(axis.lo + i, count) - origin.lo)
    return high - origin.lo


cdef inline bint precedes(
    const Axis* axis, Py_ssize_t i, Point origin, double limit, bint inclusive
) noexcept nogil:
    cdef double distance = offset(axis, i, origin)
    return distance <= limit if inclusive else distance < limit


cdef inline Py_ssize_t locate(
    const Axis* axis, Py_ssize_t hint, Point origin, double limit, bint inclusive
) noexcept nogil:
    """How many sorted positions have an offset below `limit`, or equal to it if `inclusive`.

    It gallops from `hint`, so the cost is the logarithm of the hint's error.
    """
    cdef Py_ssize_t low, high, middle, step = 1
    if hint < axis.size and precedes(axis, hint, origin, limit, inclusive):
        low = hint + 1
        while low + step <= axis.size and precedes(axis, low + step - 1, origin, limit, inclusive):
            low += step
            step *= 2
        high = min(low + step - 1, axis.size)
    else:
        high = hint
        while high >= step and not precedes(axis, high - step, origin, limit, inclusive):
            high -= step
            step *= 2
        low = max(high - step + 1, 0)
    while low < high:
        middle = (low + high) >> 1
        if precedes(axis, middle, origin, limit, inclusive):
            low = middle + 1
        else:
            high = middle
    return low


cdef Py_ssize_t first_from(
    const Axis* axis, Py_ssize_t hint, Point origin, double limit
) noexcept nogil:
    """The first position at origin + limit or after it."""
    return locate(axis, hint, origin, limit, False)


cdef Py_ssize_t first_after(
    const Axis* axis, Py_ssize_t hint, Point origin, double limit
) noexcept nogil:
    """The first position after origin + limit."""
    return locate(axis, hint, origin, limit, True)


cdef inline Py_ssize_t count_on(
    const Axis* axis, Range rest, Point origin, double limit, bint inclusive, Py_ssize_t guess
) noexcept nogil:
    """`locate` within `rest`, about `guess` positions in. Counting a few takes no branches."""
    cdef Py_ssize_t count = 0, i = rest.begin
    cdef vec gaps
    cdef int j
    if 32 <= guess < 512 and i + guess + 128 <= rest.end:  # skip to the last stride before it
        count = max(guess - 80, 0)
        if not count or precedes(axis, i + count - 1, origin, limit, inclusive):
            i, count, guess = i + count, 0, 0
            for j in range(1, 6):
                count += precedes(axis, i + 32 * j - 1, origin, limit, inclusive)
            i += 32 * count
        count = 0
    if guess < 32 and i + 32 <= rest.end:
        for j in range(32 // LANES):
            gaps = offsets(axis, i + j * LANES, LANES, origin)
            if inclusive:
                count += count_set(at_most(gaps, splat(limit)))
            else:
                count += count_set(less(gaps, splat(limit)))
        if count < 32:
            return i + count
    i = min(i + max(count, guess), rest.end)
    i = first_after(axis, i, origin, limit) if inclusive else first_from(axis, i, origin, limit)
    for j in range(-80, 88 if guess >= 512 else -80, 8):  # where the next such search will look
        prefetch(axis.hi + i, guess + j)
    return max(rest.begin, min(i, rest.end))


cdef inline Py_ssize_t advance(
    const Axis* axis, Range rest, Point origin, double limit, Py_ssize_t guess
) noexcept nogil:
    return count_on(axis, rest, origin, limit, False, guess)


cdef inline Py_ssize_t advance_past(
    const Axis* axis, Py_ssize_t i, Point origin, double limit
) noexcept nogil:
    return count_on(axis, Range(i, axis.size), origin, limit, True, 0)


cdef inline Py_ssize_t end_of_ties(const Axis* axis, Py_ssize_t i, Py_ssize_t end) noexcept nogil:
    cdef Point here = point(axis, i)
    if i + 1 == end or offset(axis, i + 1, here) != 0:
        return i + 1
    return max(i + 1, min(first_after(axis, i + 1, here, 0), end))


cdef inline Py_ssize_t start_of_ties(
    const Axis* axis, Py_ssize_t i, Py_ssize_t begin
) noexcept nogil:
    cdef Point here = point(axis, i)
    if i == begin or offset(axis, i - 1, here) != 0:
        return i
    return min(i, max(first_from(axis, i - 1, here, 0), begin))


cdef inline Range leading_run(const Axis* x, Range rest, int step, double width) noexcept nogil:
    """The positions within `width` of the first of `rest`, or of its last if step < 0."""
    cdef Py_ssize_t i = rest.begin if step > 0 else rest.end - 1
    if step > 0:
        return Range(i, max(i + 1, min(first_after(x, i, point(x, i), width), rest.end)))
    return Range(min(i, max(first_from(x, i, point(x, i), -width), rest.begin)), i + 1)


cdef inline Range leading_ties(
    const Axis* x, Range rest, int step, Py_ssize_t count
) noexcept nogil:
    """The first `count` positions of `rest`, or the last if step < 0, and their ties."""
    count = min(count, size(rest))
    if step > 0:
        return Range(rest.begin, end_of_ties(x, rest.begin + count - 1, rest.end))
    return Range(start_of_ties(x, rest.end - count, rest.begin), rest.end)


cdef inline bint few_positions(const Axis* x, Range run, Py_ssize_t most) noexcept nogil:
    """Whether the run has at most so many distinct positions. It may miss a few scattered ties."""
    cdef Py_ssize_t end
    while size(run) > most > 0:
        end = end_of_ties(x, run.begin, run.end)
        if end == run.begin + 1:
            return False
        run.begin, most = end, most - 1
    return size(run) <= most
