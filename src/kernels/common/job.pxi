# The state of one call of the kernels: a range of queries, and where their estimates go.
#
# Uses shared: tolerances
# Uses base: simd, positions, solve, shapes
# Uses index: proxy_tree

cdef struct Source:
    # A sample, a group of tied samples or a proxy. Its weight is w * exp(log_w), which keeps
    # any ratio of weights in range.
    Point x
    double log_w
    double base
    double w, wy, ww  # as in Proxies, with y taken from `base`
    double spread  # at most that of the y that it stands for
    double radius  # of a proxy's run, or 0


cdef struct OmittedWeight:
    # A bound on the weight that the sources leave out or misplace near x.
    Point x
    double log_w


cdef struct QueryVector:
    # One to a lane, in ascending order.
    PointLanes a
    vec bandwidth, per_bandwidth
    vec visible  # if ties are cut, the number of samples that each may see


cdef struct NewtonHints:
    # What the last likelihood fits found, to guide the next.
    double steepness  # about the largest slope of the link, which limits runs of proxies
    Point origin
    double before, after  # from the origin: the stretch that mattered, where that limit holds
    int retries  # since a query was last answered
    bint warm_start  # the line with this link and slope at the origin is a good start
    double link, slope


cdef struct Job:
    const Plan* plan
    const Axis* at
    double* out
    double* sums
    Tally* tally
    const double* widths
    const double* visible
    bint cuts_ties  # a query may see only the first of the samples at its position
    Quantity quantity
    int derivative
    double gap
    bint adds_base  # the result moves with a shift of y, so a base is added to it
    double orders[MAX_TERMS]  # that derivative of each power of u, at u = 0
    double max_variance
    double piece_radius  # the widest piece of a cell that is likely to serve
    double bandwidth, per_bandwidth  # with `widths`, the widest of the current queries
    double per_weight, heaviest_sample  # the fast paths scale the weights; the largest after that
    double floor, ceiling  # the range that estimates cannot leave
    bint fast  # the paths that end in a proof may be used
    bint extrapolating  # the last direct fit was refused for that
    bint uses_newton  # the estimate is by local likelihood
    NewtonHints hints
    bint too_steep  # the proxies were too wide for the last fit
    bint failed  # an allocation did, or the caller has given up
    Watch* watch
    Py_ssize_t near  # a sample near the last query, where searches start
    Range deferred  # queries that wait for direct sums
    Py_ssize_t deferred_count  # so far
    # The lists of the direct sums.
    Py_ssize_t unlisted  # the samples before the first source
    Source* sources
    OmittedWeight* omitted
    vec* weights  # within `scratch`
    void* scratch
    Py_ssize_t source_count, omitted_count, capacity


cdef inline double per_weight(const Plan* plan) noexcept nogil:
    return 1 / power_of_two_near(plan.survey.w_max) if plan.w else 1.0


cdef inline bint squares_weights(const Job* job) noexcept nogil:
    return job.quantity == VARIANCE or job.quantity == NOISE


cdef inline bint halted(const Job* job) noexcept nogil:
    """To ask between passes over the sources, of which one query may have millions."""
    return job.source_count > LONG_PASS and stopped(job.watch)


cdef Job new_job(
    const Plan* plan, const Request* request, double* out, Tally* tally
) noexcept nogil:
    cdef Job job
    memset(&job, 0, sizeof(job))
    job.plan = plan
    job.at = &request.at
    job.widths, job.visible, job.watch = request.widths, request.visible, request.watch
    job.cuts_ties = plan.past and request.gap < 0 and (
        request.visible != NULL or request.own and not plan.survey.step_min > 0
    )
    job.quantity = DENSITY if request.quantity == LOG_DENSITY else request.quantity
    job.derivative, job.gap = request.derivative, request.gap
    job.out, job.sums, job.tally = out, request.sums, tally
    job.adds_base = job.quantity == ESTIMATE and not job.derivative
    job.orders[job.derivative] = 6 if job.derivative == 3 else max(job.derivative, 1)
    job.max_variance = INFINITY if request.extrapolate or not plan.degree else MAX_VARIANCE
    job.piece_radius = 0.6 * plan.bandwidth
    job.bandwidth, job.per_bandwidth = plan.bandwidth, 1 / plan.bandwidth
    job.per_weight = per_weight(plan)
    job.heaviest_sample = plan.survey.w_max * job.per_weight
    job.floor, job.ceiling = -INFINITY, INFINITY
    if job.adds_base and not plan.degree:
        job.floor, job.ceiling = plan.survey.y_min, plan.survey.y_max
    job.uses_newton = plan.family != LEAST_SQUARES and job.quantity == ESTIMATE
    job.fast = not (
        plan.direct or job.uses_newton or plan.degree > HIGHEST_DEGREE or squares_weights(&job)
        or job.quantity == CUMULATIVE or job.sums != NULL
    )
    return job


cdef inline int power_of_u(const Job* job) noexcept nogil:
    return 1 if job.quantity == MEAN_U else 2 if job.quantity == MEAN_SQUARE else 0


cdef inline const Plan* plan_for(
    const Plan* plan, const Request* request, Plan* room
) noexcept nogil:
    """Means of u come from the sums of a local line."""
    if request.quantity != MEAN_U and request.quantity != MEAN_SQUARE:
        return plan
    room[0] = plan[0]
    room.degree = 1
    return room


cdef inline mask excluded(const Job* job, vec gap) noexcept nogil:
    """Which queries must not see a sample that is this far to their right."""
    if job.plan.past:
        return at_most(splat(-job.gap), gap) if job.gap >= 0 else positive(gap)
    return at_most(vabs(gap), splat(job.gap))


cdef inline bint excludes_some(const Job* job) noexcept nogil:
    return job.plan.past or job.gap >= 0


cdef inline bint breaks_at_query(const Job* job) noexcept nogil:
    """Whether the weights on the two sides of a query follow different formulas."""
    return excludes_some(job) or shape_of(job.plan.kernel).inner & 1


cdef inline double width_at(const Job* job, Py_ssize_t query) noexcept nogil:
    return job.widths[query] if job.widths else job.plan.bandwidth


cdef inline Py_ssize_t visible_end(const Job* job, Py_ssize_t query) noexcept nogil:
    """Where the samples that a query may see end, if ties are cut."""
    cdef Py_ssize_t count = job.plan.x.size
    if job.visible:
        return min(<Py_ssize_t>job.visible[query], count)
    return max(count - (job.at.size - 1 - query), 0)


cdef inline Range leading_queries(const Job* job, Range run, Py_ssize_t count) noexcept nogil:
    """The first `count` queries of the run, and any further ones that share their answers."""
    if job.cuts_ties:
        return Range(run.begin, min(run.begin + count, run.end))
    return leading_ties(job.at, run, 1, count)


cdef bint hide_later_rows(Job* job, Py_ssize_t query, Plan* room) noexcept nogil:
    """Give the job a plan that ends at the query's row. Returns whether it has a sample."""
    room[0] = job.plan[0]
    room.x.size = visible_end(job, query)
    job.plan, job.cuts_ties, job.near = room, False, min(job.near, room.x.size)
    return room.x.size > 0


cdef int finish(Job* job) noexcept nogil:
    free(job.sources)
    free(job.omitted)
    free(job.scratch)
    return -1 if job.failed else 0


cdef inline void* resized(Job* job, void* block, size_t size) noexcept nogil:
    cdef void* larger = with_large_pages(realloc(block, size), size)
    job.failed |= not larger
    return larger if larger else block


cdef bint reserve(Job* job, Py_ssize_t count) noexcept nogil:
    """Make room for `count` more sources. There are never more bounds than sources + 2."""
    if job.source_count + count > job.capacity and not job.failed:
        job.capacity = max(job.source_count + count, 2 * job.capacity, 64)
        job.sources = <Source*>resized(job, job.sources, job.capacity * sizeof(Source))
        job.omitted = <OmittedWeight*>resized(
            job, job.omitted, (job.capacity + 2) * sizeof(OmittedWeight)
        )
        job.scratch = resized(job, job.scratch, (job.capacity + CHAINS + 1) * sizeof(vec))
        job.weights = <vec*>aligned(job.scratch)
        if job.failed:
            job.capacity = 0
    return not job.failed


cdef inline mask stable(const Job* job, vec variance) noexcept nogil:
    return at_most(vmin(variance, splat(INFINITY)), splat(job.max_variance))


cdef inline vec confined(const Job* job, vec estimates) noexcept nogil:
    """Keep rounding from taking a weighted mean out of the range of y. NaN passes through."""
    return vmin(splat(job.ceiling), vmax(splat(job.floor), estimates))


cdef inline vec estimate_from(const Job* job, vec base, vec rise) noexcept nogil:
    return confined(job, base + rise) if job.adds_base else rise


cdef inline void fix_bandwidth(const Job* job, QueryVector* queries) noexcept nogil:
    queries.bandwidth, queries.per_bandwidth = splat(job.bandwidth), splat(job.per_bandwidth)


cdef inline void fill(double* out, Range run, double value) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(run.begin, run.end):
        out[i] = value
