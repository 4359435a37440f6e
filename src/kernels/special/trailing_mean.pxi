# The mean of each sample and those just before it, when every window holds as many. It is the
# method of prefix/box.pxi with no tables: a block's suffix sums wait in the output for its prefix
# sums.
#
# Uses shared: tolerances
# Uses base: simd, chebyshev

cdef inline void sum_suffixes(
    const double* y, double base, Py_ssize_t count, Py_ssize_t length, double* out
) noexcept nogil:
    """out[i] is the sum of y - base from i up to the length, for the first `count`."""
    cdef vec sums, total, carried = splat(0)
    cdef Py_ssize_t i, start
    start = (length - 1) & -SUM_BLOCK
    while start >= 0:
        total, i = splat(0), (min(start + SUM_BLOCK, length) - 1) & -LANES
        while i >= start:
            sums = load_some(y + i, length - i) - base
            sums = suffix_sums(keep(first_lanes(length - i), sums) if i + LANES > length else sums)
            if i + LANES <= count:
                store(out + i, sums + (total + carried))
            elif i < count:
                store_some(out + i, sums + (total + carried), count - i)
            total, i = total + splat_first(sums), i - LANES
        carried += total
        start -= SUM_BLOCK


cdef inline vec finish_means(
    const double* y, Py_ssize_t count, Py_ssize_t window, double* out
) noexcept nogil:
    """The base is the first y. With a window of 0, nothing comes before. Returns NaN in some lane
    if a mean is not finite, and else 0."""
    cdef vec sums, means, total, carried = splat(0), poison = splat(0)
    cdef double base = y[0], share = 1.0 / max(window, 1)
    cdef Py_ssize_t i, start, rest
    start = 0
    while start < count:
        total = splat(0)
        i = start
        while i < min(start + SUM_BLOCK, count):
            rest = count - i
            prefetch(y + i, PREFETCH)
            sums = prefix_sums((load(y + i) if rest >= LANES else load_some(y + i, rest)) - base)
            means, total = sums + (total + carried), total + splat_last(sums)
            if not window:
                means = base + means / (lane_numbers() + (i + 1.0))
            else:
                means += load(out + i) if rest >= LANES else load_some(out + i, rest)
                means = base + means * share
            if rest >= LANES:
                store(out + i, means)
            else:
                store_some(out + i, means, rest)
                means = keep(first_lanes(rest), means)
            poison += means * 0.0
            i += LANES
        carried += total
        start += SUM_BLOCK
    return poison


cdef bint trailing_means(
    const double* y, Py_ssize_t window, Py_ssize_t begin, Py_ssize_t end, double* out
) noexcept nogil:
    """Write those of the samples begin .. end from the start of `out`. Returns whether all are
    finite, as they are if their y are and no sum overflows. `begin` is 0, or has a whole window."""
    cdef vec poison = splat(0)
    cdef Py_ssize_t count
    while begin < end:
        count = min(window, end - begin)
        if begin:
            sum_suffixes(y + begin - window + 1, y[begin], count, window, out)
            poison += finish_means(y + begin, count, window, out)
        else:
            poison += finish_means(y, count, 0, out)
        begin, out = begin + count, out + count
    return lanes_set(at_most(poison, splat(0))) == ALL_LANES
