# A segment: a short run of queries in vectors, the samples that their edges pass, and the sums of
# powers of any run of samples in its frame. slide.pxi turns those into estimates.
#
# Uses base: simd, positions, chebyshev
# Uses index: proxy_tree
# Uses common: job, query_lanes, windows

cdef enum:
    SEGMENT_VECTORS = 256
    SEGMENT_AHEAD = 2048  # samples; what the next segment will read
    POWER_VECTORS = 4  # whose powers are formed together
    SEGMENT_FRINGE = 768  # samples that the edges may pass in one vector
    # exp(a t) to this degree, times exp(-t**2 / 2), errs by 2e-16 of its peak for |a| <= 1/2.
    GAUSSIAN_DEGREE = 20
    MAX_MOMENTS = 56  # of both kinds, in whole vectors


cdef struct Moments:
    double sums[MAX_MOMENTS]  # of w t**k, then of w t**k (y - base)


cdef struct Segment:
    Moments left[SEGMENT_VECTORS]  # from the end of a vector's left fringe to the first query
    Moments middle[SEGMENT_VECTORS]  # the vector's middle fringe
    Moments right[SEGMENT_VECTORS]  # from the end of that to the first query's right edge
    QueryLanes lanes[SEGMENT_VECTORS]
    Edges edges[SEGMENT_VECTORS + 1]
    int vectors
    Frame frame
    double stretch  # one unit of t, in bandwidths; for a Gaussian
    int kernel_degree, of_w, of_y, packed  # how many moments of each kind, and vectors in all
    double heaviest, narrowest  # of the weights, and of the bandwidths
    double sizes[GAUSSIAN_DEGREE + 1]  # bounds on the coefficients, moved onto the even powers


cdef inline void add_powers(
    const Plan* plan, const Segment* segment, const vec* t, vec* w, const vec* wy, int count,
    bint fresh, vec* sums,
) noexcept nogil:
    """Add the terms of `count` vectors to the sums, or if `fresh` set them."""
    cdef vec power[POWER_VECTORS]
    cdef vec of_w, of_y
    cdef int j, k, of_w_count = segment.of_w, of_y_count = segment.of_y
    for j in range(count):
        power[j] = splat(1)
    if plan.kernel == GAUSSIAN:
        for j in range(count):
            power[j] = t[j] * t[j] * (-0.5 * segment.stretch * segment.stretch)
        exponentiate(power, count)
    for k in range(of_y_count):
        of_w, of_y = w[0] * power[0], wy[0] * power[0]
        for j in range(1, count):
            of_w += w[j] * power[j]
            of_y += wy[j] * power[j]
        for j in range(count):
            power[j] *= t[j]
        sums[k] = of_w if fresh else sums[k] + of_w
        sums[of_w_count + k] = of_y if fresh else sums[of_w_count + k] + of_y
    for k in range(of_y_count, of_w_count):
        of_w = splat(0) if fresh else sums[k]
        for j in range(count):
            of_w += w[j] * power[j]
            power[j] *= t[j]
        sums[k] = of_w


cdef inline void add_sample_powers(
    const Plan* plan, const Segment* segment, Range run, int count, bint fresh, vec* sums
) noexcept nogil:
    """Add the first `count` vectors of the run, or as much of them as it has."""
    cdef const Frame* frame = &segment.frame
    cdef vec t[POWER_VECTORS]
    cdef vec w[POWER_VECTORS]
    cdef vec wy[POWER_VECTORS]
    cdef Py_ssize_t i, rest
    cdef mask live
    cdef int j
    for j in range(count):
        i = min(run.begin + j * LANES, run.end - 1)
        rest = run.end - i
        live = first_lanes(size(run) - j * LANES)
        prefetch(plan.x.hi + i, SEGMENT_AHEAD)
        prefetch(plan.y + i, SEGMENT_AHEAD)
        t[j] = keep(live, offsets(&plan.x, i, rest, frame.centre) * frame.per_radius)
        w[j] = splat(1)
        if plan.w:
            prefetch(plan.w + i, SEGMENT_AHEAD)
            w[j] = load_some(plan.w + i, rest) * frame.per_weight
        w[j] = keep(live, w[j])
        wy[j] = w[j] * (load_some(plan.y + i, rest) - frame.base)
    add_powers(plan, segment, t, w, wy, count, fresh, sums)


cdef void add_run_powers(
    const Plan* plan, const Segment* segment, Range run, const Moments* before, Moments* after
) noexcept nogil:
    """after = before + the moments of the run."""
    cdef const Frame* frame = &segment.frame
    cdef vec sums[MAX_MOMENTS]
    cdef Range part = Range(run.begin, run.begin)
    cdef const Proxies* node
    cdef vec t, w, wy
    cdef Py_ssize_t i
    clear(sums + (segment.packed - 1) * LANES, LANES)
    if 0 < size(run) <= LANES:
        add_sample_powers(plan, segment, run, 1, True, sums)
        part.end = run.end
    elif 0 < size(run) <= 2 * LANES:
        add_sample_powers(plan, segment, run, 2, True, sums)
        part.end = run.end
    else:
        clear(sums, segment.of_w + segment.of_y)
    while part.end < run.end:
        node = next_part(plan, &part, run.end)
        if node:
            for i from 0 <= i < NODES by LANES:
                t = node_in_frame(frame, node, i, False, &w, &wy)
                add_powers(plan, segment, &t, &w, &wy, 1, False, sums)
        else:
            for i from part.begin <= i < part.end by POWER_VECTORS * LANES:
                add_sample_powers(plan, segment, Range(i, part.end), POWER_VECTORS, False, sums)
    for i from 0 <= i < segment.packed * LANES by LANES:
        store(after.sums + i, load(before.sums + i) + lane_sums(sums + i, 1))


cdef inline void combine(
    const Segment* segment, const Moments* a, double sign, const Moments* b, Moments* result
) noexcept nogil:
    cdef int i
    for i from 0 <= i < segment.packed * LANES by LANES:
        store(result.sums + i, load(a.sums + i) + sign * load(b.sums + i))


cdef Py_ssize_t lay_segment(Job* job, Segment* segment, Range run) noexcept nogil:
    """Cut the start of the run into vectors and find their edges. Returns where they end."""
    cdef bint broken = breaks_at_query(job)
    cdef QueryLanes* lanes
    cdef Edges closing
    segment.vectors = 0
    while size(run) and segment.vectors < SEGMENT_VECTORS:
        lanes = segment.lanes + segment.vectors
        load_lanes(job, run, lanes)
        # A fringe runs on to the next vector's first query, so that the fringes tile the axis.
        closing = edges_from(
            job, segment.edges[segment.vectors], min(lanes.edges[LANES], run.end - 1), broken
        )
        if samples_passed(segment.edges[segment.vectors], closing) > SEGMENT_FRINGE:
            if segment.vectors:
                break
            run = leading_queries(job, run, 1)
            load_lanes(job, run, lanes)
            closing = segment.edges[0]
        segment.vectors += 1
        segment.edges[segment.vectors] = closing
        run.begin = lanes.edges[LANES]
    return run.begin


cdef void frame_segment(
    const Job* job, Segment* segment, Range run, Py_ssize_t shared
) noexcept nogil:
    """Choose the frame, with a sample that all the windows share for its base."""
    cdef const Plan* plan = job.plan
    cdef Range hull = Range(segment.edges[0].left, segment.edges[segment.vectors].right)
    cdef double radius, unit = weight_unit(plan, hull)
    segment.frame = frame_around(plan, hull)
    if plan.kernel == GAUSSIAN:
        radius = 0.5 * span(job.at, run.begin, run.end)
        segment.frame.centre = moved(point(job.at, run.begin), radius)
        radius = max(radius, -offset(&plan.x, hull.begin, segment.frame.centre))
        radius = min(
            max(radius, offset(&plan.x, hull.end - 1, segment.frame.centre)), plan.bandwidth
        )
        segment.frame.per_radius = 1 / radius if radius >= DBL_MIN else 0.0
    if segment.frame.per_radius == 0:
        segment.frame.per_radius = 1 / width_at(job, run.begin)
    segment.stretch = job.scale.per_bandwidth / segment.frame.per_radius
    segment.frame.base, segment.frame.per_weight = plan.y[shared], 1 / unit
    segment.heaviest = min(plan.survey.w_max / unit, 2.0)
    segment.of_w = segment.kernel_degree + 2 * plan.degree + 1
    segment.of_y = segment.kernel_degree + plan.degree + 1
    segment.packed = (segment.of_w + segment.of_y + LANES - 1) // LANES
