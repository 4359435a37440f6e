# The edges of the windows of a vector of sorted queries. They move on by counting the samples that
# they pass, since a search would branch.
#
# Uses base: simd, positions

cdef enum:
    EDGE_STEP = 2 * LANES  # samples that are counted at once


cdef inline mask is_passed(vec gap, vec limit, bint inclusive) noexcept nogil:
    return at_most(gap, limit) if inclusive else less(gap, limit)


cdef inline vec pass_samples(
    const Axis* x, PointLanes a, vec limit, bint inclusive, Py_ssize_t first, Py_ssize_t most,
    Py_ssize_t* place,
) noexcept nogil:
    """Move an edge on to that of the last lane, or over `most` samples past `first`. Returns how
    many samples lie between `first` and each lane's."""
    cdef vec gap, counts, total = splat(place[0] - first)
    cdef Py_ssize_t i, step = EDGE_STEP
    cdef int j
    while step == EDGE_STEP and place[0] - first <= most:
        counts, i, step = splat(0), place[0], 0
        if i + EDGE_STEP <= x.size:
            for j in range(2):  # the next step waits on this alone
                gap = load(x.hi + i + j * LANES) - splat_last(a.hi)
                gap += (load(x.lo + i + j * LANES) if x.lo else splat(0)) - splat_last(a.lo)
                step += count_set(is_passed(gap, splat_last(limit), inclusive))
        if i + EDGE_STEP <= x.size and not x.lo:
            for j in range(EDGE_STEP):
                counts += keep(is_passed((x.hi[i + j] - a.hi) - a.lo, limit, inclusive), splat(1))
        else:
            for j in range(min(x.size - i, <Py_ssize_t>EDGE_STEP)):
                gap = lanes_between(spread_point(point(x, i + j)), a)
                counts += keep(is_passed(gap, limit, inclusive), splat(1))
            step = step if i + EDGE_STEP <= x.size else <Py_ssize_t>lane(counts, LANES - 1)
        total += counts
        place[0] += step
    return vmin(total, splat(place[0] - first))
