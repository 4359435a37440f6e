# Sorted queries into the lanes of a vector, and their estimates back out.
#
# Uses base: simd, positions
# Uses common: job

cdef struct QueryLanes:
    # Up to LANES distinct queries. Lane i answers the tied queries edges[i] .. edges[i + 1].
    QueryVector queries
    Py_ssize_t edges[LANES + 1]
    int count


cdef Py_ssize_t load_lanes(Job* job, Range run, QueryLanes* lanes) noexcept nogil:
    """Take the first distinct queries of the run, and return where they end."""
    cdef const Axis* at = job.at
    cdef QueryVector* queries = &lanes.queries
    cdef double hi[LANES]
    cdef double lo[LANES]
    cdef double widths[LANES]
    cdef double visible[LANES]
    cdef Py_ssize_t query = run.begin
    cdef int i
    if size(run) > LANES and (
        job.windows.cuts_ties
        or not lanes_set(at_most(load(at.hi + query + 1), load(at.hi + query)))
    ):
        queries.a.hi = load(at.hi + query)
        queries.a.lo = load(at.lo + query) if at.lo else splat(0)
        queries.bandwidth = load(job.windows.widths + query) if job.windows.widths else splat(0)
        lanes.count = LANES
        for i in range(LANES + 1):
            lanes.edges[i] = query + i
    else:
        lanes.edges[0] = query
        lanes.count = 0
        for i in range(LANES):
            if size(run):
                query = run.begin
                run.begin = query + 1 if job.windows.cuts_ties else end_of_ties(at, query, run.end)
                lanes.count += 1
            hi[i], lo[i], widths[i] = at.hi[query], point(at, query).lo, width_at(job, query)
            lanes.edges[i + 1] = run.begin
        queries.a.hi, queries.a.lo, queries.bandwidth = load(hi), load(lo), load(widths)
    if job.windows.cuts_ties:
        for i in range(LANES):
            visible[i] = visible_end(job, lanes.edges[min(i, lanes.count - 1)])
        queries.visible = load(visible)
    if job.windows.widths:
        queries.per_bandwidth = reciprocal(queries.bandwidth)
        job.scale.bandwidth = highest_lane(queries.bandwidth)
        job.scale.per_bandwidth = 1 / job.scale.bandwidth
    else:
        fix_bandwidth(job, queries)
    return lanes.edges[LANES]


cdef inline Range lane_run(const QueryLanes* lanes, int i) noexcept nogil:
    return Range(lanes.edges[i], lanes.edges[i + 1])


cdef inline bint store_lanes(Job* job, const QueryLanes* lanes, vec estimates) noexcept nogil:
    """Write each lane's estimate for its queries, and return whether all are finite."""
    cdef int i
    if lanes.edges[LANES] - lanes.edges[0] == lanes.count == LANES:
        store(job.out.values + lanes.edges[0], estimates)
    else:
        for i in range(lanes.count):
            fill(job.out.values, lane_run(lanes, i), lane(estimates, i))
    return lanes_set(finite(estimates)) == ALL_LANES
