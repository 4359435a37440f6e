# The state of one call of the kernels: a range of queries, and where their estimates go.
#
# Uses shared: tolerances, paths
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
    bint too_steep  # the proxies were too wide for the last fit
    int retries  # since a query was last answered
    bint alone  # the list is for one query, and nothing is known from others


cdef struct Windows:
    # Which samples each query sees, as in Request.
    const double* widths
    const double* visible
    double gap
    bint cuts_ties  # a query may see only the first of the samples at its position
    Py_ssize_t first_sample  # if the queries are a run of the samples, where that begins; or -1


cdef struct Target:
    # What is computed at each query. It is fixed for the job.
    Quantity quantity
    int derivative
    double orders[MAX_TERMS]  # that derivative of each power of u, at u = 0
    bint adds_base  # the result moves with a shift of y, so a base is added to it
    bint uses_newton  # the estimate is by local likelihood
    bint squared  # the weights are those of a variance
    double max_variance
    double floor, ceiling  # the range that estimates cannot leave


cdef struct Output:
    double* values  # one for each query
    LineSums* sums  # or NULL
    # Or NULL. A row for each term of the equivalent weights' polynomial, as cell_variances.pxi has
    # it. Queries that are deferred then get NaN.
    double* terms
    Tally* tally


cdef struct Scale:
    double bandwidth, per_bandwidth  # the widest of the queries in hand
    double per_weight  # the fast paths multiply the weights by this power of two
    double heaviest_sample  # the largest weight after that


cdef struct Routing:
    # What the choice of a path carries from one run of queries to the next.
    uint64_t paths  # those that may serve
    Range deferred  # queries that wait for sums over samples
    Py_ssize_t deferred_count  # so far
    Py_ssize_t summed, short_windows  # the queries that those sums answered; and plain sums of them
    double piece_radius  # the widest piece of a cell that is likely to serve


cdef struct SourceList:
    # What the direct sums run over.
    Source* items
    Py_ssize_t count, capacity
    Py_ssize_t unlisted  # the samples before the first source
    OmittedWeight* omitted
    Py_ssize_t omitted_count
    # A vector for each source. A fit turns log-weights into weights, and those into equivalent
    # weights, in place.
    vec* weights
    void* scratch  # the block that holds them


cdef struct Job:
    const Plan* plan
    const Axis* at
    Windows windows
    Target target
    Output out
    Scale scale
    Routing route
    SourceList sources
    NewtonHints hints
    Summary* summary  # as in Request
    Py_ssize_t near  # a sample near the last query, where searches start
    Watch* watch
    bint failed  # an allocation did, or the caller has given up


cdef inline double per_weight(const Plan* plan) noexcept nogil:
    return 1 / power_of_two_near(plan.survey.w_max) if plan.w else 1.0


cdef inline bint may_use(const Job* job, Path path) noexcept nogil:
    return among(job.route.paths, path)


cdef inline void count_use(const Job* job, Path path, Py_ssize_t count) noexcept nogil:
    count_path(&job.plan.control, path, count)


cdef inline bint squares_weights(const Job* job) noexcept nogil:
    return job.target.quantity == VARIANCE or job.target.quantity == NOISE


cdef inline bint halted(const Job* job) noexcept nogil:
    """To ask between passes over the sources, of which one query may have millions."""
    return job.sources.count > LONG_PASS and stopped(job.watch)


cdef Job new_job(
    const Plan* plan, const Request* request, double* out, Tally* tally
) noexcept nogil:
    cdef Job job
    memset(&job, 0, sizeof(job))
    job.plan = plan
    job.at = &request.at
    job.windows.widths, job.windows.visible, job.watch = (
        request.widths, request.visible, request.watch
    )
    job.windows.cuts_ties = plan.past and request.gap < 0 and (
        request.visible != NULL or request.own and not plan.survey.step_min > 0
    )
    job.target.quantity = DENSITY if request.quantity == LOG_DENSITY else request.quantity
    job.target.derivative, job.windows.gap = request.derivative, request.gap
    job.out.values, job.out.sums, job.out.tally = out, request.sums, tally
    job.target.adds_base = job.target.quantity == ESTIMATE and not job.target.derivative
    job.target.orders[job.target.derivative] = (
        6 if job.target.derivative == 3 else max(job.target.derivative, 1)
    )
    job.target.max_variance = INFINITY if request.extrapolate or not plan.degree else MAX_VARIANCE
    job.windows.first_sample = place_among_samples(plan, job.at)
    if job.windows.first_sample >= 0 and not (plan.w or request.visible or request.gap >= 0):
        job.target.max_variance = INFINITY  # a sample's own leverage is at most 1
    job.summary = request.summary
    job.route.piece_radius = 0.6 * plan.bandwidth
    job.scale.bandwidth, job.scale.per_bandwidth = plan.bandwidth, 1 / plan.bandwidth
    job.scale.per_weight = per_weight(plan)
    job.scale.heaviest_sample = plan.survey.w_max * job.scale.per_weight
    job.target.floor, job.target.ceiling = -INFINITY, INFINITY
    if job.target.adds_base and not plan.degree:
        job.target.floor, job.target.ceiling = plan.survey.y_min, plan.survey.y_max
    job.target.uses_newton = plan.family != LEAST_SQUARES and job.target.quantity == ESTIMATE
    job.route.paths = paths_for(plan, request)
    return job


cdef inline int power_of_u(const Job* job) noexcept nogil:
    return 1 if job.target.quantity == MEAN_U else 2 if job.target.quantity == MEAN_SQUARE else 0


cdef inline vec in_own_widths(const Job* job, const QueryVector* queries, vec value) noexcept nogil:
    """A mean of a power of u, from the scale's bandwidth to that of each query."""
    cdef int _
    for _ in range(power_of_u(job) if job.windows.widths else 0):
        value *= job.scale.bandwidth * queries.per_bandwidth
    return value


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
        return at_most(splat(-job.windows.gap), gap) if job.windows.gap >= 0 else positive(gap)
    return at_most(vabs(gap), splat(job.windows.gap))


cdef inline bint excludes_some(const Job* job) noexcept nogil:
    return job.plan.past or job.windows.gap >= 0


cdef inline bint breaks_at_query(const Job* job) noexcept nogil:
    """Whether the weights on the two sides of a query follow different formulas."""
    return excludes_some(job) or traits(job.plan.kernel).kinked


cdef inline double width_at(const Job* job, Py_ssize_t query) noexcept nogil:
    return job.windows.widths[query] if job.windows.widths else job.plan.bandwidth


cdef inline Py_ssize_t visible_end(const Job* job, Py_ssize_t query) noexcept nogil:
    """Where the samples that a query may see end, if ties are cut."""
    cdef Py_ssize_t count = job.plan.x.size
    if job.windows.visible:
        return min(<Py_ssize_t>job.windows.visible[query], count)
    return max(count - (job.at.size - 1 - query), 0)


cdef inline Range leading_queries(const Job* job, Range run, Py_ssize_t count) noexcept nogil:
    """The first `count` queries of the run, and any further ones that share their answers."""
    if job.windows.cuts_ties:
        return Range(run.begin, min(run.begin + count, run.end))
    return leading_ties(job.at, run, 1, count)


cdef bint hide_later_rows(Job* job, Py_ssize_t query, Plan* room) noexcept nogil:
    """Give the job a plan that ends at the query's row. Returns whether it has a sample."""
    room[0] = job.plan[0]
    room.x.size = visible_end(job, query)
    job.plan, job.windows.cuts_ties, job.near = room, False, min(job.near, room.x.size)
    return room.x.size > 0


cdef int finish(Job* job) noexcept nogil:
    free(job.sources.items)
    free(job.sources.omitted)
    free(job.sources.scratch)
    return -1 if job.failed else 0


cdef inline void* resized(Job* job, void* block, size_t size) noexcept nogil:
    cdef void* larger = with_large_pages(realloc(block, size), size)
    job.failed |= not larger
    return larger if larger else block


cdef bint reserve(Job* job, Py_ssize_t count) noexcept nogil:
    """Make room for `count` more sources. There are never more bounds than sources + 2."""
    if job.sources.count + count > job.sources.capacity and not job.failed:
        job.sources.capacity = max(job.sources.count + count, 2 * job.sources.capacity, 64)
        job.sources.items = <Source*>resized(
            job, job.sources.items, job.sources.capacity * sizeof(Source)
        )
        job.sources.omitted = <OmittedWeight*>resized(
            job, job.sources.omitted, (job.sources.capacity + 2) * sizeof(OmittedWeight)
        )
        job.sources.scratch = resized(
            job, job.sources.scratch, (job.sources.capacity + CHAINS + 1) * sizeof(vec)
        )
        job.sources.weights = <vec*>aligned(job.sources.scratch)
        if job.failed:
            job.sources.capacity = 0
    return not job.failed


cdef inline mask stable(const Job* job, vec variance) noexcept nogil:
    return at_most(vmin(variance, splat(INFINITY)), splat(job.target.max_variance))


cdef inline vec confined(const Job* job, vec estimates) noexcept nogil:
    """Keep rounding from taking a weighted mean out of the range of y. NaN passes through."""
    return vmin(splat(job.target.ceiling), vmax(splat(job.target.floor), estimates))


cdef inline vec estimate_from(const Job* job, vec base, vec rise) noexcept nogil:
    return confined(job, base + rise) if job.target.adds_base else rise


cdef inline void fix_bandwidth(const Job* job, QueryVector* queries) noexcept nogil:
    queries.bandwidth, queries.per_bandwidth = (
        splat(job.scale.bandwidth), splat(job.scale.per_bandwidth)
    )


cdef inline vec kernel_at(const Job* job, vec offsets) noexcept nogil:
    """For a fixed bandwidth."""
    cdef Kernel kernel = job.plan.kernel
    cdef vec shape
    if traits(kernel).compact:
        return compact_kernel(
            kernel, vabs(offsets), splat(job.plan.bandwidth), splat(job.scale.per_bandwidth)
        )
    shape = vmax(log_kernel(kernel, offsets * job.scale.per_bandwidth), splat(ABSENT))
    exponentiate(&shape, 1)
    return shape


cdef inline void fill(double* out, Range run, double value) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(run.begin, run.end):
        out[i] = value
