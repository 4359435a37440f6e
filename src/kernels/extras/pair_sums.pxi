# Sums over all pairs of sorted samples, of a Gaussian and its derivatives: what the bandwidth of
# a density is chosen by. Dense runs are first replaced by proxies, so that each position has a
# bounded number of others in reach.
#
# Uses base: simd, positions, chebyshev
# Uses index: proxy_tree

cdef double PAIR_REACH = 8.0  # bandwidths; the Gaussian is 1e-14 there
cdef double REACH_PER_ORDER = 0.3  # further for each derivative, whose polynomial grows


cdef Py_ssize_t thin_out(
    const Axis* x, const double* w, double width, double* hi, double* lo, double* weights
) noexcept nogil:
    """Copy the positions and weights, with proxies for dense runs no wider than `width`.

    Returns how many it wrote, which is at most as many as it was given.
    """
    cdef SampleColumns columns = SampleColumns(x[0], w, x.hi, 0)
    cdef Range run = Range(0, 0)
    cdef vec sums[2 * NODES]
    cdef Py_ssize_t i, count = 0
    cdef double radius
    cdef Frame frame
    cdef Point first
    while run.end < x.size:
        first = point(x, run.end)
        if run.end + NODES < x.size and offset(x, run.end + NODES, first) <= width:
            run = leading_run(x, Range(run.end, x.size), 1, width)
        else:
            run = Range(run.end, run.end + 1)
        if size(run) <= NODES:
            for i in range(run.begin, run.end):
                hi[count], lo[count] = x.hi[i], point(x, i).lo
                weights[count] = w[i] if w else 1.0
                count += 1
            continue
        radius = 0.5 * span(x, run.begin, run.end)
        frame = Frame(moved(first, radius), 1 / radius if radius >= DBL_MIN else 0.0, 1, 0)
        clear(sums, 2 * NODES)
        i = run.begin
        while i < run.end:
            add_moments(&frame, &columns, Range(i, min(i + 4 * LEAF, run.end)), NODES, False, sums)
            i += 4 * LEAF
        moments_to_nodes(sums, weights + count)
        for i in range(NODES):
            hi[count + i], lo[count + i] = first.hi, first.lo + radius * (1 + NODE[i])
        count += NODES
    return count


cdef inline void add_pairs(
    const Axis* x, const double* w, Py_ssize_t i, Range run, double per_bandwidth, int order,
    int count, vec* sums,
) noexcept nogil:
    """Add the pairs of position i with the first `count` vectors of the run."""
    cdef vec square[CHAINS]
    cdef vec weight[CHAINS]
    cdef vec term[CHAINS]
    cdef vec lower[CHAINS]
    cdef vec following
    cdef Py_ssize_t first
    cdef int j, k
    for j in range(count):
        first = min(run.begin + j * LANES, run.end - 1)
        square[j] = offsets(x, first, run.end - first, point(x, i)) * per_bandwidth
        square[j] = keep(first_lanes(run.end - first), square[j] * square[j])
        weight[j] = keep(first_lanes(size(run) - j * LANES), load_some(w + first, run.end - first))
        term[j], lower[j] = -0.5 * square[j], splat(0)
    exponentiate(term, count)
    for j in range(count):
        sums[1] += weight[j] * term[j] * term[j]
    for k in range(0, order, 2):  # Hermite's recurrence, two orders at a time
        for j in range(count):
            following = (square[j] - (2 * k + 1.0)) * term[j] - (k * (k - 1.0)) * lower[j]
            lower[j], term[j] = term[j], following
    for j in range(count):
        sums[0] += weight[j] * term[j]


cdef void sum_pairs(
    const Axis* x, const double* w, double bandwidth, int order, Py_ssize_t begin, Py_ssize_t end,
    double* totals,
) noexcept nogil:
    """Two sums of w[i] w[j] over the pairs i < j with i in begin .. end.

    With K the Gaussian of peak 1, the first is of its derivative of an even order, and the
    second is of its square.
    """
    cdef double reach = (PAIR_REACH + REACH_PER_ORDER * order) * bandwidth
    cdef Range run = Range(begin, begin)
    cdef vec sums[2]
    cdef vec total[2]
    cdef Py_ssize_t i
    clear(total, 2)
    for i in range(begin, end):
        run = Range(i + 1, advance_past(x, max(run.end, i + 1), point(x, i), reach))
        clear(sums, 2)
        while size(run) > 2 * LANES:
            add_pairs(x, w, i, run, 1 / bandwidth, order, 4, sums)
            run.begin += 4 * LANES
        while size(run) > 0:
            add_pairs(x, w, i, run, 1 / bandwidth, order, 1, sums)
            run.begin += LANES
        total[0] += w[i] * sums[0]
        total[1] += w[i] * sums[1]
    totals[0], totals[1] = lane_total(total[0]), lane_total(total[1])
