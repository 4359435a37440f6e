# The fast path for a single query with a wide window: plain sums with a sample to a lane, and the
# tree's proxies for whole nodes.
#
# Uses shared: tolerances
# Uses base: simd, positions, chebyshev, shapes
# Uses index: proxy_tree
# Uses common: job, query_lanes, windows, proof, short_window

# Of the sum of the terms' sizes: their rounding, and what proxies miss of a Gaussian's tail.
cdef double SINGLE_QUERY_ERROR = 2e-14


cdef inline void add_lanes(
    Kernel kernel, const QueryVector* queries, const vec* gaps, vec* w, vec* wy, int count,
    int degree, Sums* sums,
) noexcept nogil:
    cdef vec shape[4]
    cdef vec u
    cdef int j, k
    for j in range(count):
        if not traits(kernel).compact:
            shape[j] = log_kernel(kernel, gaps[j] * queries.per_bandwidth)
        else:
            shape[j] = compact_kernel(
                kernel, vabs(gaps[j]), queries.bandwidth, queries.per_bandwidth
            )
    if not traits(kernel).compact:
        exponentiate(shape, count)
    for j in range(count):
        u = gaps[j] * queries.per_bandwidth
        w[j] *= shape[j]
        wy[j] *= shape[j]
        for k in range(2 * degree + 1):
            sums.of_w[k] += w[j]
            if k <= degree:
                sums.of_y[k] += wy[j]
            if k & 1 == 0:
                sums.error[k // 2] += vabs(w[j])
            w[j] *= u
            wy[j] *= u


cdef inline void load_samples(
    const Plan* plan, const Frame* frame, Py_ssize_t i, Py_ssize_t count, vec* gap, vec* w, vec* wy
) noexcept nogil:
    gap[0] = keep(first_lanes(count), offsets(&plan.x, i, count, frame.centre))
    w[0] = load_some(plan.w + i, count) * frame.per_weight if plan.w else splat(1)
    w[0] = keep(first_lanes(count), w[0])
    wy[0] = w[0] * (load_some(plan.y + i, count) - frame.base)


cdef inline void add_single_run(
    const Plan* plan, Kernel kernel, const QueryVector* queries, const Frame* frame, Range run,
    int degree, Sums* sums,
) noexcept nogil:
    cdef Range part = Range(run.begin, run.begin)
    cdef const Proxies* node
    cdef vec gaps[4]
    cdef vec w[4]
    cdef vec wy[4]
    cdef Py_ssize_t i
    cdef int j, count
    # The nodes skip over the samples, so nothing else would announce the leaf at the end.
    for i in range(max(run.end & -LEAF, run.begin), run.end, 8):
        prefetch(plan.x.hi, i)
        prefetch(plan.y, i)
    while part.end < run.end:
        node = next_part(plan, &part, run.end)
        if node:
            i = 0
            while i < NODES:
                for j in range(2):
                    gaps[j] = node_in_frame(frame, node, i + j * LANES, False, w + j, wy + j)
                add_lanes(kernel, queries, gaps, w, wy, 2, degree, sums)
                i += 2 * LANES
            continue
        i = part.begin
        while i < part.end:
            count = 4 if i + 4 * LANES <= part.end else 1
            if count == 4:
                for j in range(4):
                    load_samples(plan, frame, i + j * LANES, LANES, gaps + j, w + j, wy + j)
                add_lanes(kernel, queries, gaps, w, wy, 4, degree, sums)
            else:
                load_samples(plan, frame, i, part.end - i, gaps, w, wy)
                add_lanes(kernel, queries, gaps, w, wy, 1, degree, sums)
            i += count * LANES


cdef inline vec single_of_degree(
    const Job* job, const QueryVector* queries, const Frame* frame, Edges edges, int degree
) noexcept nogil:
    cdef double outside = UNDERFLOW
    cdef Plan plan = job.plan[0]  # a copy, which no store can change
    cdef Range run
    cdef Sums sums
    cdef int j
    clear_sums(&sums, degree)
    clear(sums.error, degree + 1)
    if not breaks_at_query(job):
        edges.middle = edges.resume = edges.right
    for j in range(2):
        run = Range(edges.resume, edges.right) if j else Range(edges.left, edges.middle)
        if plan.kernel == GAUSSIAN:
            add_single_run(&plan, GAUSSIAN, queries, frame, run, degree, &sums)
        elif plan.kernel == EPANECHNIKOV:
            add_single_run(&plan, EPANECHNIKOV, queries, frame, run, degree, &sums)
        else:
            add_single_run(&plan, plan.kernel, queries, frame, run, degree, &sums)
    if not traits(job.plan.kernel).compact:
        outside = CUTOFF_WEIGHT * job.plan.x.size * job.scale.heaviest_sample
    for j in range(2 * degree + 1):
        sums.of_w[j] = splat(lane_total(sums.of_w[j]))
    for j in range(degree + 1):
        sums.of_y[j] = splat(lane_total(sums.of_y[j]))
        sums.error[j] = SINGLE_QUERY_ERROR * (
            lane_total(sums.error[j]) + PROXY_SHARE * sums.of_w[0]
        )
        sums.error[j] += outside
        outside *= cutoff_of(plan.kernel) * cutoff_of(plan.kernel)
    return rise_from_sums(job, &sums, degree)


cdef bint answer_single_query(Job* job, Py_ssize_t query) noexcept nogil:
    """For a mean or a line. Returns whether the answer is proven."""
    cdef const Plan* plan = job.plan
    cdef QueryLanes lanes
    cdef Edges edges
    cdef Frame frame
    cdef vec rise
    load_lanes(job, Range(query, query + 1), &lanes)
    edges = edges_of(job, query, radius_at(job, query))
    if edges.left == edges.middle and edges.resume == edges.right:
        return False
    frame = Frame(point(job.at, query), 1, job.scale.per_weight, 0)
    frame.base = plan.y[edges.middle - 1 if edges.left < edges.middle else edges.resume]
    if plan.degree == 0:
        rise = single_of_degree(job, &lanes.queries, &frame, edges, 0)
    else:
        rise = single_of_degree(job, &lanes.queries, &frame, edges, 1)
    return store_lanes(job, &lanes, estimate_from(job, splat(frame.base), rise))
