# Weighted quantiles of short windows, a query to a lane, from the direct sums' shares.
#
# Uses shared: costs
# Uses base: simd, positions
# Uses common: job, query_lanes
# Uses direct: least_squares
# Uses special: shared_weights

cdef struct RankedWindow:
    Range window
    Py_ssize_t rows[MOST_SELECTED]  # by ascending y


cdef void move_window(RankedWindow* ranked, const double* y, Range window) noexcept nogil:
    cdef Py_ssize_t i, j, row, count = 0
    if window.begin > ranked.window.begin or window.end < ranked.window.end:
        for i in range(size(ranked.window)):
            row = ranked.rows[count] = ranked.rows[i]
            count += <size_t>(row - window.begin) < <size_t>size(window)
    else:
        count = size(ranked.window)
    row = window.begin
    while count < size(window):
        row = ranked.window.end if ranked.window.begin <= row < ranked.window.end else row
        j = count
        while j and y[ranked.rows[j - 1]] > y[row]:
            ranked.rows[j], j = ranked.rows[j - 1], j - 1
        ranked.rows[j], row, count = row, row + 1, count + 1
    ranked.window = window


cdef bint select_for_lanes(
    Job* job, const QueryLanes* lanes, RankedWindow* ranked, const double* targets, double* found
) noexcept nogil:
    """False if their window is too long. Queries that share a lane have the same targets."""
    cdef vec shares[MOST_SELECTED]
    cdef double wanted[2][LANES]
    cdef vec share, y, total = splat(0), lower = splat(-INFINITY), upper = splat(-INFINITY)
    cdef Py_ssize_t i, query, source = 0
    cdef mask counts, first = positive(splat(1))
    cdef Range window
    cdef LaneFit fit
    cdef int k
    if not weigh(job, lanes, MOST_SELECTED, &window, &fit):
        return False
    move_window(ranked, job.plan.y, window)
    for i in range(size(window)):
        shares[i] = sample_share(job, &fit, window.begin + i, &source)
    for k in range(LANES):
        query = lanes.edges[min(k, lanes.count - 1)]
        wanted[0][k], wanted[1][k] = targets[2 * query], targets[2 * query + 1]
    for i in range(size(window)):
        share, y = shares[ranked.rows[i] - window.begin], splat(job.plan.y[ranked.rows[i]])
        counts = positive(share)
        lower = choose(counts & (first | less(total, load(wanted[0]))), y, lower)
        upper = choose(counts & (first | at_most(total, load(wanted[1]))), y, upper)
        total, first = total + keep(counts, share), first & ~counts
    for k in range(lanes.count):
        for query in range(lanes.edges[k], lanes.edges[k + 1]):
            found[2 * query], found[2 * query + 1] = lane(lower, k), lane(upper, k)
    return True


cdef int select_in_windows(
    const Plan* plan, const Request* request, const double* targets, double* found
) noexcept nogil:
    """Each query has two targets. Write the least y whose share reaches the first, and the least
    whose share passes the second: minus infinity for an empty window, and NaN for a long one."""
    cdef Job job = new_job(plan, request, NULL, NULL)
    cdef Py_ssize_t end, begin = 0
    cdef bint done, cuts_ties = job.windows.cuts_ties
    cdef Range run
    cdef QueryLanes lanes
    cdef Plan earlier
    cdef RankedWindow ranked
    ranked.window = Range(0, 0)
    while begin < request.at.size and not job.failed:
        run = Range(begin, begin + 1 if cuts_ties else request.at.size)
        end, done = load_lanes(&job, run, &lanes), False
        if cuts_ties and not hide_later_rows(&job, begin, &earlier):
            fill(found, Range(2 * begin, 2 * end), -INFINITY)
            done = True
        while not (done or select_for_lanes(&job, &lanes, &ranked, targets, found)):
            if lanes.count == 1:
                fill(found, Range(2 * begin, 2 * end), NAN)
                break
            end = load_lanes(&job, Range(begin, lanes.edges[lanes.count // 2]), &lanes)
        job.plan, job.windows.cuts_ties = plan, cuts_ties
        job.failed |= begin // LONG_PASS != end // LONG_PASS and stopped(job.watch)
        begin = end
    return finish(&job)
