# Sums over samples for a range of sorted queries: which of them share a list of sources, and how
# much care each batch gets. Every function here that returns an index answers some queries from
# the start of a run, or none, and returns the first that it left.
#
# Uses shared: costs, paths
# Uses base: simd, positions
# Uses common: job, query_lanes, windows, short_window
# Uses direct: sources, separation, finish, compact

# The logarithm of the factor by which the proxies of the first attempt may err more.
cdef double FIRST_LAXITY = 2.0


cdef struct Backoff:
    int wait, next_wait


cdef inline bint worth_trying(Backoff* backoff) noexcept nogil:
    backoff.wait -= backoff.wait > 0
    return backoff.wait == 0


cdef inline void note_outcome(Backoff* backoff, bint succeeded) noexcept nogil:
    backoff.next_wait = 0 if succeeded else min(2 * backoff.next_wait + 1, MAX_BACKOFF)
    backoff.wait = backoff.next_wait


cdef double take_like_widths(Job* job, Range* run, Py_ssize_t least, bint raw) noexcept nogil:
    """Shorten the run to queries that can share proxies, and make their widest window the scale.
    Returns that over the narrowest."""
    cdef Py_ssize_t i = run.begin + 1
    cdef double lowest = width_at(job, run.begin), highest = lowest, width
    while i < (least if raw else min(run.end, run.begin + EDGED_QUERIES)):
        width = width_at(job, i)
        if i >= least and max(highest, width) > LIKE_WIDTHS * min(lowest, width):
            break
        if not raw and max(highest, width) > 2 * min(lowest, width):
            break
        lowest, highest, i = min(lowest, width), max(highest, width), i + 1
    run.end, job.scale.bandwidth, job.scale.per_bandwidth = i, highest, 1 / highest
    return highest / lowest


cdef Py_ssize_t answer_decaying(Job* job, Range run, Py_ssize_t least, int attempt) noexcept nogil:
    """A batch anywhere on the axis; if it costs little more, one that reaches `least`."""
    cdef const Plan* plan = job.plan
    cdef Point last, first = point(job.at, run.begin)
    cdef double slack, laxity, swing, narrow, width, growth = 1
    cdef Reach ahead, behind
    cdef Grading left, right
    cdef Range window
    cdef bint few, smooth, raw = not may_use(job, PROXIES), analytic = traits(plan.kernel).analytic
    if plan.neighbors:
        growth = take_like_widths(job, &run, least, raw)
        raw |= job.scale.bandwidth == DBL_MIN
    if breaks_at_query(job) and not raw:
        run = edged_batch(job, run)
    behind = decaying_reach(job, first, attempt)
    narrow = max(BATCH_SPAN * job.scale.bandwidth, BATCH_SHARE * behind.nearest)
    width = max(narrow, offset(job.at, least - 1, first))
    while True:
        run = leading_run(job.at, run, 1, width)
        last = point(job.at, run.end - 1)
        width = min(width, between(last, first))
        ahead = decaying_reach(job, last, attempt) if width > 0 else behind
        window = joined(behind.window, ahead.window)
        few = few_positions(&plan.x, window, SHORTEST_RUN)
        if few or run.end <= least and size(window) <= SHARED_WINDOW:
            break
        if not 0 < width < INFINITY:
            break
        swing = width * job.scale.per_bandwidth * span(&plan.x, window.begin, window.end)
        if not (width > narrow or analytic and swing > PIECE_SWING * job.scale.bandwidth):
            break
        width = narrow if width > narrow else 0.5 * width
    if raw or few or run.end <= least and size(window) <= FEW_SOURCES:
        list_samples(job, window)
    else:
        laxity = FIRST_LAXITY if attempt == 0 else 0.0
        slack = 24.0 * attempt * attempt
        slack += max(log(size(window) / 100.0), 0)  # deep runs may hold most of the samples
        left = Grading(first, last, behind.anchor, slack, laxity, growth, 0)
        right = Grading(last, first, ahead.anchor, slack, laxity, growth, 0)
        job.scale.bandwidth /= growth
        job.scale.per_bandwidth *= growth
        list_condensed(job, window, &left, &right)
    if job.failed:
        return run.begin
    smooth = may_use(job, DIRECT_INTERPOLATION) and run.end > least
    return answer_batch(job, run, smooth, attempt == LAST_ATTEMPT)


cdef inline bint crowded(const Job* job, Range run) noexcept nogil:
    """Whether so many queries lie close together at the start of the run that a piece pays."""
    cdef const Axis* x = &job.plan.x
    cdef Point first = point(job.at, run.begin)
    cdef double extent
    if not may_use(job, DIRECT_INTERPOLATION) or size(run) < 2 * DIRECT_PIECE_QUERIES:
        return False
    extent = span(job.at, run.begin, run.begin + 2 * DIRECT_PIECE_QUERIES)
    if extent <= BATCH_SPAN * job.plan.bandwidth:
        return extent > 0
    # Far from the data, batches are wider. The last search may tell that there is a gap here.
    extent /= BATCH_SHARE
    return (job.near == 0 or offset(x, job.near - 1, first) < -extent) and (
        job.near == x.size or offset(x, job.near, first) > extent
    )


cdef Py_ssize_t answer_up_to_cut(Job* job, Range run, Backoff* nearby) noexcept nogil:
    """The direct sums merge ties. So they serve the queries up to the first that cuts one, from
    the samples up to its row."""
    cdef const Plan* whole = job.plan
    cdef Py_ssize_t end, last = run.begin, stop = run.begin + 1
    cdef Plan earlier
    while last + 1 < min(run.end, run.begin + EDGED_QUERIES):
        end = visible_end(job, last)
        if end < whole.x.size and offset(&whole.x, end, point(job.at, last)) <= 0:
            break
        # In a subset of the samples, tied rows may see the same ones through different windows.
        if width_at(job, last) != width_at(job, last + 1) and not span(job.at, last, last + 2):
            break
        last += 1
    if hide_later_rows(job, last, &earlier):
        stop = answer_some(job, Range(run.begin, last + 1), NULL, nearby)
    else:
        job.out.values[run.begin] = NAN
        job.out.tally.empty += 1
    job.plan, job.windows.cuts_ties = whole, True
    return stop


cdef Py_ssize_t try_short_window(
    Job* job, const QueryLanes* lanes, Range window, Backoff* backoff
) noexcept nogil:
    cdef double estimates[LANES]
    cdef int i = 0
    if not (
        may_use(job, SHORT_WINDOW) and powers_in_range(job)
        and 0 < size(window) <= LONGEST_PLAIN_WINDOW and worth_trying(backoff)
    ):
        return lanes.edges[0]
    estimate_short_window(job, &lanes.queries, window, estimates)
    if store_lanes(job, lanes, load(estimates)):
        i = LANES
    else:
        while isfinite(estimates[i]):
            i += 1
    note_outcome(backoff, lanes.edges[i] == lanes.edges[LANES])
    job.route.short_windows += lanes.edges[i] - lanes.edges[0]
    return lanes.edges[i]


cdef Py_ssize_t try_nearby_samples(
    Job* job, const QueryLanes* lanes, Range window, Backoff* backoff
) noexcept nogil:
    cdef Py_ssize_t stop = lanes.edges[0]
    if (
        may_use(job, NEARBY_SAMPLES) and job.windows.gap < radius_at(job, stop)
        and worth_trying(backoff) and few_positions(&job.plan.x, window, FEW_SOURCES)
    ):
        list_samples(job, widened(job.plan, window))
        if not job.failed:
            stop = answer_lanes(job, lanes, False)
        note_outcome(backoff, stop == lanes.edges[LANES])
        count_use(job, NEARBY_SAMPLES, stop - lanes.edges[0])
    return stop


cdef Py_ssize_t answer_some(Job* job, Range run, Backoff* plain, Backoff* nearby) noexcept nogil:
    """Try the cheapest way first. `plain` is NULL if plain sums have had their turn."""
    cdef QueryLanes lanes
    cdef Py_ssize_t stop, end = load_lanes(job, run, &lanes)
    cdef Range window
    cdef int attempt
    if may_use(job, FLAT_RUNS) and job.target.max_variance == INFINITY:
        stop = answer_flat_run(job, run)
        if stop > run.begin:
            return stop
    if not crowded(job, run):
        window = support_of(job, Range(run.begin, end))
        stop = try_short_window(job, &lanes, window, plain) if plain else run.begin
        if stop > run.begin:
            return stop
        if job.windows.cuts_ties:
            return answer_up_to_cut(job, run, nearby)
        if traits(job.plan.kernel).compact:
            return answer_compact(job, run, &lanes, window)
        stop = try_nearby_samples(job, &lanes, window, nearby)
        if stop > run.begin:
            return stop
    for attempt in range(LAST_ATTEMPT + 1):
        stop = answer_decaying(job, run, end, attempt)
        if stop > run.begin or job.hints.too_steep:  # then the next list has narrower runs
            return stop
    return run.end  # out of memory


cdef void answer_run(Job* job, Range run) noexcept nogil:
    cdef Backoff plain = Backoff(0, 0), nearby = Backoff(0, 0)
    cdef Py_ssize_t stop
    while size(run) and not job.failed:
        stop = answer_some(job, run, &plain, &nearby)
        job.hints.retries = 0 if stop > run.begin else job.hints.retries + 1
        run.begin = stop


cdef void settle_alone(Job* job, Range rest) noexcept nogil:
    """Near a separation, where Newton's method ends depends on rounding and on the furthest
    sources. So each such query gets a list of its own."""
    cdef NewtonHints shared = job.hints
    cdef Range run
    while size(rest) and not job.failed:
        run = Range(rest.begin, rest.begin + 1)
        if job.out.values[run.begin] == UNSETTLED:
            run = leading_queries(job, rest, 1)
            job.hints = NewtonHints(0, Point(0, 0), 0, 0, False, 0, True)
            answer_run(job, run)
        rest.begin = run.end
    job.hints = shared


cdef void flush(Job* job) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(job.plan.degree + 1 if job.out.terms else 0):
        fill(job.out.terms + row * job.at.size, job.route.deferred, NAN)
        fill(job.out.values, job.route.deferred, NAN)
    if not job.out.terms:
        answer_run(job, job.route.deferred)
        job.route.summed += size(job.route.deferred)
    if job.target.uses_newton:
        settle_alone(job, job.route.deferred)
    job.route.deferred.begin = job.route.deferred.end


cdef inline void defer(Job* job, Range run) noexcept nogil:
    """Leave queries to sums over samples, which do best on long runs. Runs come in order."""
    job.route.deferred_count += size(run)
    if (
        run.begin - job.route.deferred.end > (0 if job.out.terms else LANES // 2)
        or not size(job.route.deferred)
    ):
        flush(job)
        job.route.deferred.begin = run.begin
    job.route.deferred.end = run.end


cdef void defer_unproven(Job* job, Range run) noexcept nogil:
    cdef Py_ssize_t i, j
    i = run.begin
    while i < run.end:
        if lanes_set(finite(load_some(job.out.values + i, run.end - i))) != ALL_LANES:
            for j in range(i, min(i + LANES, run.end)):
                if not isfinite(job.out.values[j]):
                    defer(job, Range(j, j + 1))
        i += LANES
