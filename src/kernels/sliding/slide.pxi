# The fast path for compact kernels.
#
# Over a short segment of queries the kernel is a polynomial in a sample's position t, with
# coefficients that depend on the query. So a window's samples enter through their sums of powers of
# t. Those are put together from suffix sums at its left edge, a core and prefix sums at its right
# edge. No sample is added and then taken off, so a huge y leaves no trace once it is out.
#
# Uses shared: tolerances, costs
# Uses base: simd, positions, solve, chebyshev
# Uses common: job, query_lanes, windows, proof, short_window, power_sums
# Uses direct: schedule
# Uses sliding: segment

# The span of a segment in bandwidths. A longer one shares its core more widely, but the terms of
# the polynomial cancel more.
cdef double LONG_SEGMENT = 0.45, SHORT_SEGMENT = 0.25


cdef inline void expand_kernel(
    Traits shape, vec at, vec stretch, double sign, vec* even, vec* odd
) noexcept nogil:
    """The kernel at a sample is the sum of (even[k] + side * odd[k]) t**k, for queries at `at`.

    The side is 1 right of the query and -1 left of it. With a sign of 1 in place of -1, and
    -|at|, this gives the sum of the sizes of the terms.
    """
    cdef vec powers[NODES]
    cdef vec term = splat(1), step = splat(sign)
    cdef vec* target
    cdef int i, k, n
    powers[0] = splat(1)
    for k in range(shape.inner * shape.outer + 1):
        even[k] = odd[k] = splat(0)
        powers[k + 1] = powers[k] * -at
    for k in range(shape.inner):
        step *= stretch
    for i in range(shape.outer + 1):
        n = i * shape.inner
        target = odd if n & 1 else even
        for k in range(n + 1):
            target[k] += (term * CHOOSE[shape.outer][i]) * (powers[n - k] * CHOOSE[n][k])
        term *= step


cdef void bound_kernel(const Job* job, Segment* segment, Range run) noexcept nogil:
    cdef const Plan* plan = job.plan
    cdef vec even[NODES]
    cdef vec odd[NODES]
    cdef double width = width_at(job, run.begin)
    cdef const Frame* frame = &segment.powers.frame
    cdef double far = frame.per_radius * max(
        fabs(offset(job.at, run.begin, frame.centre)),
        fabs(offset(job.at, run.end - 1, frame.centre)),
    )
    cdef int k
    if job.windows.widths:
        for k in range(segment.vectors):
            width = min(width, lowest_lane(segment.lanes[k].queries.bandwidth))
    segment.narrowest = width
    expand_kernel(
        traits(plan.kernel), splat(-far), splat(1 / width / frame.per_radius), 1, even, odd
    )
    memset(segment.sizes, 0, sizeof(segment.sizes))
    for k in range(segment.kernel_degree + 1):  # |t| <= 1
        segment.sizes[k & ~1] += (fabs(lane(even[k], 0)) + lane(odd[k], 0)) * MOMENT_ERROR


cdef inline void add_moments_times(
    int kernel_degree, const vec* coefficients, const vec* moments, int degree, Sums* sums
) noexcept nogil:
    cdef const vec* of_y = moments + kernel_degree + 2 * degree + 1
    cdef int j, k
    for k in range(kernel_degree + 1):
        for j in range(2 * degree + 1):
            sums.of_w[j] += coefficients[k] * moments[k + j]
        for j in range(degree + 1):
            sums.of_y[j] += coefficients[k] * of_y[k + j]


cdef inline vec slide_vector(
    const Job* job, const Segment* segment, int v, int packed, Kernel kernel, int degree
) noexcept nogil:
    cdef Traits shape = traits(kernel)
    cdef int j, k, kernel_degree = shape.inner * shape.outer
    cdef const QueryVector* queries = &segment.lanes[v].queries
    cdef const Frame* frame = &segment.powers.frame
    cdef vec error, t = lanes_between(queries.a, spread_point(frame.centre)) * frame.per_radius
    cdef vec both[MAX_MOMENTS]
    cdef vec difference[MAX_MOMENTS]
    cdef vec even[NODES]
    cdef vec odd[NODES]
    cdef vec value[MAX_TERMS]
    cdef vec asked[MAX_TERMS]
    cdef Sums sums
    look_up_moments(job, segment, v, packed, shape.kinked, both, difference)
    clear_sums(&sums, degree)
    for j in range(degree + 1):
        error = UNDERFLOW + PROXY_SHARE * segment.sizes[0] * both[0]
        for k in range(0, kernel_degree + 1, 2):
            error += segment.sizes[k] * vabs(both[k + 2 * j])
        sums.error[j] = error
    expand_kernel(shape, t, queries.per_bandwidth * (1 / frame.per_radius), -1, even, odd)
    add_moments_times(kernel_degree, even, both, degree, &sums)
    if shape.kinked:
        add_moments_times(kernel_degree, odd, difference, degree, &sums)
    sums.heaviest = vmin(sums.of_w[0], splat(segment.heaviest))
    shifted_targets(job, t, value, asked, degree)
    return in_own_widths(job, queries, answer_from(
        job, &segment.powers, proven_rise(job, &sums, value, asked, False, degree)
    ))


cdef inline bint slide_vectors(
    Job* job, const Segment* segment, int packed, Kernel kernel, int degree
) noexcept nogil:
    cdef bint proven = True
    cdef int v
    for v in range(segment.vectors):
        proven &= store_lanes(
            job, segment.lanes + v, slide_vector(job, segment, v, packed, kernel, degree)
        )
    return proven


cdef inline bint slide_line(Job* job, Segment* segment, Kernel kernel) noexcept nogil:
    """With a constant kernel, the sums stay in registers."""
    cdef int of_y = traits(kernel).inner * traits(kernel).outer + 2
    cdef int packed = (2 * of_y + LANES) >> LANE_BITS
    cdef Powers known = Powers(segment.powers.frame, 0, 0, False, of_y + 1, of_y, packed)
    cdef Plan local
    local.x, local.y, local.w, local.kernel = job.plan.x, job.plan.y, job.plan.w, kernel
    fill_tables(job, segment, &local, &known)
    return slide_vectors(job, segment, packed, kernel, 1)


cdef bint run_segment(Job* job, Segment* segment) noexcept nogil:
    """Write the estimates of the segment, and return whether all are proven."""
    cdef Kernel kernel = job.plan.kernel
    cdef int degree = job.plan.degree, packed = segment.powers.packed
    if degree == 1 and kernel == EPANECHNIKOV:
        return slide_line(job, segment, EPANECHNIKOV)
    if degree == 1 and kernel == TRICUBE:
        return slide_line(job, segment, TRICUBE)
    fill_tables(job, segment, job.plan, &segment.powers)
    if degree == 0:
        return slide_vectors(job, segment, packed, kernel, 0)
    if degree == 1:
        return slide_vectors(job, segment, packed, kernel, 1)
    if degree == 2:
        return slide_vectors(job, segment, packed, kernel, 2)
    return slide_vectors(job, segment, packed, kernel, 3)


cdef Py_ssize_t slide(Job* job, Segment* segment, Range run) noexcept nogil:
    """Answer or defer some queries from the start of the run. Returns where they end."""
    cdef const Plan* plan = job.plan
    cdef Traits shape = traits(plan.kernel)
    cdef double reach = width_at(job, run.begin), length = reach, gap = job.windows.gap
    cdef Py_ssize_t shared
    cdef Edges first, last
    cdef Range part
    segment.kernel_degree = shape.inner * shape.outer
    length *= LONG_SEGMENT if segment.kernel_degree + 2 * plan.degree < 13 else SHORT_SEGMENT
    length = max(min(length, 0.5 * (reach - gap)), 0) if gap > 0 else length
    segment.first = edges_of(job, run.begin, reach)
    shared = segment.first.right - segment.first.left
    part = leading_run(job.at, run, 1, length)
    if shared <= SLIDING_WINDOW + SLIDING_PER_DEGREE * segment.kernel_degree + (
        SLIDING_UNLIKE_LINE * LANES * (plan.degree != 1)
    ):
        part = leading_queries(job, run, PLAIN_RUN)
        defer(job, part)
        return part.end
    part.end = lay_segment(job, segment, part)
    first, last = segment.first, segment.last
    shared = max(first.middle - 1, last.left)
    if gap >= 0 and shared >= first.middle:
        shared = last.resume
    if shared < first.right and (gap < 0 or gap < reach and last.left <= first.middle and (
        plan.past or last.resume <= first.right
    )):
        frame_segment(job, segment, part, shared)
        bound_kernel(job, segment, part)
        if not run_segment(job, segment):
            defer_unproven(job, part)
    else:
        defer(job, part)
    return part.end
