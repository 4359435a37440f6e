# The fast path for short windows: plain sums in one pass over the samples, a query to a lane.
#
# Uses shared: tolerances
# Uses base: simd, positions, shapes
# Uses common: job, proof

cdef enum:
    LONGEST_PLAIN_WINDOW = 256  # samples; it also bounds the rounding of the sums

# The rounding of the weights and of their sum, with room: 256 roundings add up to about 1e-15.
cdef double PLAIN_ERROR = 5e-15
cdef double UNDERFLOW = 1e-100  # against the heaviest sample; lighter sums may have lost digits


cdef inline bint powers_in_range(const Job* job) noexcept nogil:
    """Against a bandwidth that dwarfs the data, powers of u would underflow."""
    return job.plan.survey.x_max - job.plan.survey.x_min > 1e-30 * job.scale.bandwidth


cdef inline vec nearest_y(
    const Plan* plan, PointLanes a, Py_ssize_t i, Py_ssize_t end
) noexcept nogil:
    """The y of the sample nearest to each query, searching from one that is left of them all."""
    cdef vec gap, best = splat(INFINITY), y = splat(0)
    cdef mask nearer
    while i < end:
        gap = lanes_between(spread_point(point(&plan.x, i)), a)
        nearer = at_most(gap, splat(0) if plan.past else best)
        if not lanes_set(nearer):
            break
        best = choose(nearer, vabs(gap), best)
        y = choose(nearer, splat(plan.y[i]), y)
        i += 1
    return y


cdef inline vec last_visible_y(const Plan* plan, const QueryVector* queries) noexcept nogil:
    cdef double y[LANES]
    cdef int i
    for i in range(LANES):
        y[i] = plan.y[max(<Py_ssize_t>lane(queries.visible, i), 1) - 1]
    return load(y)


cdef struct Plain:
    # What the sums of one vector of queries need to know.
    QueryVector queries
    vec base
    double per_t
    double per_weight
    double gap
    bint cuts_ties


cdef inline void add_plain(
    const Plan* plan, const Plain* plain, Range run, int count, bint whole, Kernel kernel,
    int degree, Sums* sums,
) noexcept nogil:
    """Add the first `count` samples of the run, at most CHAINS; all it has if it is not `whole`."""
    cdef const QueryVector* queries = &plain.queries
    cdef vec gap[CHAINS]
    cdef vec weight[CHAINS]
    cdef Py_ssize_t i[CHAINS]
    cdef bint compact = traits(kernel).compact
    cdef vec rise, t
    cdef int j, k
    for j in range(count):
        i[j] = run.begin + j if whole else min(run.begin + j, run.end - 1)
        gap[j] = lanes_between(spread_point(point(&plan.x, i[j])), queries.a)
        if not compact:
            weight[j] = log_kernel(kernel, gap[j] * queries.per_bandwidth)
        else:
            weight[j] = compact_kernel(
                kernel, vabs(gap[j]), queries.bandwidth, queries.per_bandwidth
            )
    if not compact:
        exponentiate(weight, count)
    for j in range(count):
        if not compact:
            weight[j] = keep(less(vabs(gap[j]), cutoff_of(kernel) * queries.bandwidth), weight[j])
        if plan.past:
            weight[j] = keep(
                less(splat(<double>i[j]), queries.visible) if plain.cuts_ties
                else at_most(gap[j], splat(0)),
                weight[j],
            )
        if plain.gap >= 0:
            weight[j] = keep(less(splat(plain.gap), vabs(gap[j])), weight[j])
        if j and not whole:
            weight[j] = keep(less(splat(j), splat(<double>size(run))), weight[j])
        if plan.w:
            weight[j] *= plan.w[i[j]] * plain.per_weight
        sums.heaviest = vmax(sums.heaviest, weight[j])
        rise = plan.y[i[j]] - plain.base
        t = gap[j] * plain.per_t
        for k in range(2 * degree + 1):
            sums.of_w[k] += weight[j]
            if k <= degree:
                sums.of_y[k] += weight[j] * rise
            weight[j] *= t


cdef inline void add_plain_kernel(
    const Plan* plan, const Plain* plain, Range run, Kernel kernel, int degree, Sums* sums
) noexcept nogil:
    cdef int count = CHAINS if kernel == GAUSSIAN else 4
    while size(run) >= count:
        add_plain(plan, plain, run, count, True, kernel, degree, sums)
        run.begin += count
    while size(run) > 0:
        add_plain(plan, plain, run, 3, False, kernel, degree, sums)
        run.begin += 3


cdef inline void add_plain_run(
    const Plan* plan, const Plain* plain, Range run, Kernel kernel, int degree, Sums* sums
) noexcept nogil:
    # The commonest kernels get loops of their own.
    if kernel == GAUSSIAN:
        add_plain_kernel(plan, plain, run, GAUSSIAN, degree, sums)
    elif kernel == TRICUBE:
        add_plain_kernel(plan, plain, run, TRICUBE, degree, sums)
    elif kernel == EPANECHNIKOV:
        add_plain_kernel(plan, plain, run, EPANECHNIKOV, degree, sums)
    else:
        add_plain_kernel(plan, plain, run, kernel, degree, sums)


cdef inline void clear_sums(Sums* sums, int degree) noexcept nogil:
    clear(sums.of_w, 2 * degree + 1)
    clear(sums.of_y, degree + 1)
    sums.heaviest = splat(0)


cdef inline vec plain_of_degree(
    const Job* job, const Plain* plain, Range window, int degree
) noexcept nogil:
    cdef double outside = UNDERFLOW
    cdef Sums sums
    cdef int j
    clear_sums(&sums, degree)
    add_plain_run(job.plan, plain, window, job.plan.kernel, degree, &sums)
    if not traits(job.plan.kernel).compact:
        outside = CUTOFF_WEIGHT * job.plan.x.size * job.scale.heaviest_sample
    grow_errors(&sums, splat(outside), cutoff_of(job.plan.kernel), degree)
    for j in range(degree + 1):
        sums.error[j] += PLAIN_ERROR * sums.of_w[2 * j]
    return proven_at_query(job, &sums, True, degree)


cdef void estimate_short_window(
    const Job* job, const QueryVector* queries, Range window, double* out
) noexcept nogil:
    """Write an estimate for each lane, or NaN. The window is that of all the queries."""
    cdef const Plan* plan = job.plan
    cdef Point first = Point(lane(queries.a.hi, 0), lane(queries.a.lo, 0))
    cdef Py_ssize_t left = advance(&plan.x, window, first, 0, 0)
    cdef Plain plain
    cdef vec rise
    plain.queries, plain.gap, plain.cuts_ties = queries[0], job.windows.gap, job.windows.cuts_ties
    if job.windows.cuts_ties:
        plain.base = last_visible_y(plan, queries)
    else:
        plain.base = nearest_y(plan, queries.a, max(left - 1, window.begin), window.end)
    plain.per_t, plain.per_weight = job.scale.per_bandwidth, job.scale.per_weight
    if plan.degree == 0:
        rise = plain_of_degree(job, &plain, window, 0)
    elif plan.degree == 1:
        rise = plain_of_degree(job, &plain, window, 1)
    elif plan.degree == 2:
        rise = plain_of_degree(job, &plain, window, 2)
    else:
        rise = plain_of_degree(job, &plain, window, 3)
    rise = in_own_widths(job, queries, rise)
    store(out, estimate_from(job, plain.base, per_unit(job, rise, plain.per_t)))
