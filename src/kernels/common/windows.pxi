# Which samples a query needs. If the kernel has no edge, its window is a guess. A bound on the
# weight that it omits then confirms or refutes it.
#
# Uses shared: tolerances
# Uses base: positions, shapes
# Uses common: job

# The first guess reaches this far down in log-weight from the lightest sample that the degree
# needs: enough for 1e9 samples just outside.
cdef double DEPTH = 64.0

# Attempts at a window are numbered, and each doubles the depth.
cdef enum:
    LAST_ATTEMPT = 6  # passes any ratio of two doubles


cdef struct Reach:
    Range window
    double nearest  # the distance to the nearest sample
    double anchor  # and to the furthest of those that the degree needs


cdef inline Range excluded_run(Job* job, Point a) noexcept nogil:
    """The samples in the query's gap. Without one, the empty run just after the query."""
    cdef const Axis* x = &job.plan.x
    if job.windows.gap < 0:
        job.near = first_after(x, job.near, a, 0)
        return Range(job.near, job.near)
    job.near = first_from(x, job.near, a, -job.windows.gap)
    return Range(job.near, max(job.near, first_after(x, job.near, a, job.windows.gap)))


cdef Reach decaying_reach(Job* job, Point a, int attempt) noexcept nogil:
    cdef const Axis* x = &job.plan.x
    cdef Py_ssize_t last = 0
    cdef bint ahead
    cdef double left, right, u, further, depth = ldexp(DEPTH, attempt)
    cdef Reach reach
    cdef Range found
    cdef int j
    found = excluded_run(job, a)
    if job.plan.past:
        found.end = found.begin
    if found.begin == 0 and (job.plan.past or found.end == x.size):
        return Reach(Range(0, 0), 0, 0)
    reach.nearest = INFINITY
    for j in range(job.plan.degree + 1):
        left = -offset(x, found.begin - 1, a) if found.begin > 0 else INFINITY
        ahead = found.end < x.size and not job.plan.past
        right = offset(x, found.end, a) if ahead else INFINITY
        reach.nearest = min(reach.nearest, left, right)
        if found.begin > 0 and not right < left:
            found.begin = last = start_of_ties(x, found.begin - 1, 0)
        elif ahead:
            last = found.end
            found.end = end_of_ties(x, last, x.size)
    reach.anchor = fabs(offset(x, last, a))
    u = reach.anchor * job.scale.per_bandwidth
    further = job.scale.bandwidth * fall_within(job.plan.kernel, u, depth)
    # On the anchor's side, measure from the anchor: far away, anchor + further would round.
    if last < job.near:
        reach.window.begin = first_from(x, found.begin, point(x, last), -further)
        reach.window.end = first_after(x, found.end, a, reach.anchor + further)
    else:
        reach.window.begin = first_from(x, found.begin, a, -reach.anchor - further)
        reach.window.end = first_after(x, found.end, point(x, last), further)
    reach.window = joined(reach.window, found)
    if job.plan.past:
        reach.window.end = found.end
    return reach


cdef inline double radius_at(const Job* job, Py_ssize_t query) noexcept nogil:
    if traits(job.plan.kernel).compact:
        return width_at(job, query)
    return cutoff_of(job.plan.kernel) * job.scale.bandwidth


cdef Range support_of(Job* job, Range run) noexcept nogil:
    """The samples in the support of these queries, or short of the cutoff."""
    cdef const Axis* x = &job.plan.x
    cdef Point first = point(job.at, run.begin)
    cdef double radius = radius_at(job, run.begin)
    if job.near > 0 and offset(x, job.near - 1, first) >= -radius:
        job.near = first_from(x, job.near, first, -radius)
    else:
        job.near = advance(x, Range(job.near, x.size), first, -radius, 0)
    if job.windows.cuts_ties:
        return Range(job.near, max(visible_end(job, run.end - 1), job.near))
    radius = 0.0 if job.plan.past else radius_at(job, run.end - 1)
    return Range(job.near, advance_past(x, job.near, point(job.at, run.end - 1), radius))


cdef Range widened(const Plan* plan, Range window) noexcept nogil:
    """With enough distinct positions on each side to determine a fit in a gap."""
    cdef int _
    for _ in range(plan.degree + 1):
        if window.begin > 0:
            window.begin = start_of_ties(&plan.x, window.begin - 1, 0)
        if window.end < plan.x.size and not plan.past:
            window.end = end_of_ties(&plan.x, window.end, plan.x.size)
    return window


cdef struct Edges:
    # One query gives weight to the samples left .. middle and resume .. right. Between them is
    # its gap, if it has one.
    Py_ssize_t left, middle, resume, right


cdef inline Edges edges_from(
    const Job* job, Edges earlier, Py_ssize_t query, bint middle
) noexcept nogil:
    """The edges of a query, from those of an earlier one. Those not needed stay as they were."""
    cdef const Plan* plan = job.plan
    cdef const Axis* x = &plan.x
    cdef bint closed = traits(plan.kernel).closed
    cdef Point a = point(job.at, query)
    cdef double width = width_at(job, query)
    if traits(plan.kernel).compact:
        earlier.left = count_on(x, Range(earlier.left, x.size), a, -width, not closed, 0)
    if job.windows.gap >= 0:
        earlier.middle = advance(x, Range(earlier.middle, x.size), a, -job.windows.gap, 0)
        earlier.resume = advance_past(x, earlier.resume, a, job.windows.gap)
    elif job.windows.cuts_ties:
        earlier.middle = max(visible_end(job, query), earlier.middle)
    elif middle:
        earlier.middle = earlier.resume = advance_past(x, earlier.middle, a, 0)
    if plan.past:
        earlier.right = earlier.resume = earlier.middle
    elif traits(plan.kernel).compact:
        earlier.right = count_on(x, Range(earlier.right, x.size), a, width, closed, 0)
    return earlier


cdef Edges edges_around(Job* job, Point a, double reach) noexcept nogil:
    cdef const Axis* x = &job.plan.x
    cdef bint closed = traits(job.plan.kernel).closed
    cdef Range gap = excluded_run(job, a)
    cdef Edges edges = Edges(0, gap.begin, gap.begin, gap.begin)
    edges.left = min(locate(x, gap.begin, a, -reach, not closed), gap.begin)
    if not job.plan.past:
        edges.resume, edges.right = gap.end, max(locate(x, gap.end, a, reach, closed), gap.end)
    return edges


cdef inline Edges edges_of(Job* job, Py_ssize_t query, double reach) noexcept nogil:
    cdef Edges edges = edges_around(job, point(job.at, query), reach)
    if job.windows.cuts_ties:
        edges.middle = edges.resume = edges.right = max(visible_end(job, query), edges.left)
    return edges


cdef inline Py_ssize_t samples_passed(Edges first, Edges last) noexcept nogil:
    return (
        (last.left - first.left) + (last.middle - first.middle) + (last.right - first.right)
        + max(last.resume - max(first.resume, last.middle), 0)
    )
