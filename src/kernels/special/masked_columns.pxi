# Columns that miss different rows, a column to a lane. They cannot share equivalent weights, but
# they share the kernel's values.
#
# Uses shared: tolerances, costs, paths
# Uses base: simd, positions
# Uses common: job, windows, proof, short_window
# Uses special: masked_filter, shared_weights

cdef double UNEVEN_MARGIN = 1.0  # bandwidths more, since off a lattice a window may be nearly empty


cdef struct Taps:
    Range window
    Py_ssize_t nearest  # the row that is asked for
    double reach, outside  # in bandwidths; and a bound on the weight beyond that
    double terms[COLUMN_WINDOW + 8][3]  # w K(u) u**k


cdef bint lay_row_taps(Job* job, Py_ssize_t row, Taps* taps) noexcept nogil:
    """False if the window is too long."""
    cdef const Plan* plan = job.plan
    cdef Edges edges = edges_of(job, row, taps.reach * plan.bandwidth)
    cdef vec u, w
    cdef Py_ssize_t i, j
    taps.window, taps.nearest, taps.outside = Range(edges.left, edges.right), row, 0
    if size(taps.window) > COLUMN_WINDOW:
        return False
    i = edges.left
    while i < edges.right:
        u = offsets(&plan.x, i, edges.right - i, point(&plan.x, row))
        w = kernel_at(job, keep(first_lanes(edges.right - i), u))
        if plan.w:
            w *= load_some(plan.w + i, edges.right - i) * job.scale.per_weight
        u *= job.scale.per_bandwidth
        for j in range(LANES):
            taps.terms[i - edges.left + j][0] = lane(w, j)
            taps.terms[i - edges.left + j][1] = lane(w * u, j)
            taps.terms[i - edges.left + j][2] = lane(w * u * u, j)
        i += LANES
    if not traits(plan.kernel).compact:
        edges = edges_of(job, row, cutoff_of(plan.kernel) * plan.bandwidth)
        taps.outside = job.scale.heaviest_sample * (
            (edges.right - edges.left - size(taps.window)) * weight_at(job, taps.reach)
            + plan.x.size * CUTOFF_WEIGHT
        )
    return True


cdef inline vec masked_estimates(
    const Job* job, const Taps* taps, const Matrix* y, Py_ssize_t first, int degree
) noexcept nogil:
    """Of the columns from the first on. NaN if not proven."""
    cdef Py_ssize_t i, count = y.columns - first
    cdef vec values, rise, base = load_some(entry(y, taps.nearest, first), count)
    cdef mask present
    cdef Sums sums
    cdef int k
    for i in range(2, 2 * size(taps.window) + 2):
        if lanes_set(at_most(base, base)) == ALL_LANES:
            break
        k = taps.nearest + (i // 2 if i & 1 else -(i // 2)) - taps.window.begin
        if 0 <= k < size(taps.window):
            values = load_some(entry(y, taps.window.begin + k, first), count)
            base = choose(at_most(base, base), base, values)
    clear_sums(&sums, degree)
    for i in range(size(taps.window)):
        values = load_some(entry(y, taps.window.begin + i, first), count)
        present = at_most(values, values)
        rise = keep(present, values - base)
        for k in range(2 * degree + 1):
            sums.of_w[k] += keep(present, splat(taps.terms[i][k]))
            if k <= degree:
                sums.of_y[k] += taps.terms[i][k] * rise
    grow_errors(&sums, splat(taps.outside + UNDERFLOW), taps.reach, degree)
    for k in range(degree + 1):
        sums.error[k] += PLAIN_ERROR * sums.of_w[2 * k]
    rise = rise_from_sums(job, &sums, degree)
    return base + rise if job.target.adds_base else rise


cdef void estimate_masked_columns(
    const Plan* plan, const Request* request, Py_ssize_t begin, Py_ssize_t end, const Matrix* y,
    const Matrix* out, unsigned char* missed,
) noexcept nogil:
    """A mean or a line at the samples begin .. end, for adjacent columns in which NaN is a hole.
    It marks the columns that have an estimate which it cannot prove."""
    cdef Job job = new_job(plan, request, NULL, NULL)
    cdef Py_ssize_t row, first
    cdef unsigned unproven
    cdef vec estimates
    cdef Taps taps
    taps.reach = masked_reach(&job, UNEVEN_MARGIN)
    if plan.degree and not request.extrapolate:  # a row may be a hole
        job.target.max_variance = MAX_VARIANCE
    for row in range(begin, end):
        if not (powers_in_range(&job) and lay_row_taps(&job, row, &taps)):
            memset(missed, 1, y.columns)
            return
        first = 0
        while first < y.columns:
            # Rows lie far apart, so nothing else would announce the next.
            prefetch(entry(y, min(taps.window.end + 1, plan.x.size - 1), first), 0)
            prefetch(entry(out, min(row + 2, end - 1), first), 0)
            if plan.degree:
                estimates = masked_estimates(&job, &taps, y, first, 1)
            else:
                estimates = masked_estimates(&job, &taps, y, first, 0)
            store_some(entry(out, row, first), estimates, y.columns - first)
            unproven = lanes_set(first_lanes(y.columns - first)) & ~lanes_set(finite(estimates))
            while unproven:
                missed[first + lowest_bit(unproven)], unproven = 1, unproven & (unproven - 1)
            first += LANES
    count_use(&job, MASKED_COLUMNS, (end - begin) * y.columns)
