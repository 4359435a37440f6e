# The fast path for compact kernels.
#
# Over a short segment of queries the kernel is a polynomial in a sample's position t, with
# coefficients that depend on the query. So the samples that all the queries of a vector share
# enter through their sums of powers of t, and only the few that an edge passes are added one by
# one. A window is put together from suffix sums at its left edge, a core and prefix sums at its
# right edge. Nothing is ever subtracted, so a huge y leaves no trace once it is out.
#
# Uses shared: tolerances, costs, paths
# Uses base: simd, positions, solve, chebyshev
# Uses common: job, query_lanes, windows, proof, short_window, power_sums
# Uses direct: schedule
# Uses sliding: segment

# The span of a segment in bandwidths. A longer one shares its core more widely, but the terms of
# the polynomial cancel more.
cdef double LONG_SEGMENT = 0.45, SHORT_SEGMENT = 0.25

# By degree, the share of the weight that the proof can usually spare for neglected fringes.
cdef double[HIGHEST_DEGREE + 1] NEGLECTED_SHARE = [4e-12, 1e-12, 3e-14, 0]


cdef struct Shared:
    # The samples that all the queries of a vector have in their windows.
    Moments both, difference  # right + left and right - left of the queries
    double neglected  # if not 0, the fringes are not to be added, and this bounds the error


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
    int kernel_degree, const vec* coefficients, const Moments* moments, int degree, Sums* sums
) noexcept nogil:
    cdef const double* of_y = moments.sums + kernel_degree + 2 * degree + 1
    cdef int j, k
    for k in range(kernel_degree + 1):
        for j in range(2 * degree + 1):
            sums.of_w[j] += coefficients[k] * moments.sums[k + j]
        for j in range(degree + 1):
            sums.of_y[j] += coefficients[k] * of_y[k + j]


cdef inline double fringe_weight(const Job* job, const Segment* segment, int v) noexcept nogil:
    """A bound on the error if a vector's outer fringes are left out, and its middle one is taken
    for left of all its queries. The kernel must vanish at its edge as a cube."""
    cdef const Edges* edges = segment.edges + v
    cdef const Axis* x = &job.plan.x
    cdef Py_ssize_t first = segment.lanes[v].edges[0], last = segment.lanes[v].edges[LANES] - 1
    cdef Point a = point(job.at, first), z = point(job.at, last)
    cdef double deepest = 0, depth = between(z, a)
    if edges[0].left < edges[1].left:
        deepest = offset(x, edges[1].left - 1, a) + width_at(job, first)
    if edges[0].right < edges[1].right:
        deepest = max(deepest, width_at(job, last) - offset(x, edges[0].right, z))
    if edges[0].middle < edges[1].middle:
        depth = max(depth, offset(x, edges[1].middle - 1, a))
    # K is at most (3 (1 - u))**3, and its two sides differ by at most 8 |u|**3.
    depth = max(3 * deepest, 2 * depth) / segment.narrowest
    return depth * depth * depth * samples_passed(edges[0], edges[1]) * segment.heaviest


cdef inline vec slide_of_degree(
    const Job* job, const Segment* segment, int v, const Shared* shared, Kernel kernel, int degree
) noexcept nogil:
    cdef Traits shape = traits(kernel)
    cdef int kernel_degree = shape.inner * shape.outer
    cdef const Moments* both = &shared.both
    cdef const Plan* plan = job.plan
    cdef const Edges* edges = segment.edges + v
    cdef vec even[NODES]
    cdef vec odd[NODES]
    cdef vec value[MAX_TERMS]
    cdef vec asked[MAX_TERMS]
    cdef const Frame* frame = &segment.powers.frame
    cdef Range fringes[4]
    cdef double error
    cdef Plain plain
    cdef Sums sums
    cdef int j, k
    plain.queries, plain.gap, plain.cuts_ties = (
        segment.lanes[v].queries, job.windows.gap, job.windows.cuts_ties
    )
    plain.base, plain.per_weight = splat(frame.base), frame.per_weight
    plain.per_t = frame.per_radius
    plain.query_t = lanes_between(plain.queries.a, spread_point(frame.centre)) * plain.per_t
    clear_sums(&sums, degree)
    fringes[0] = Range(edges[0].left, edges[1].left)
    fringes[1] = Range(edges[0].middle, edges[1].middle)
    fringes[2] = Range(edges[0].right, edges[1].right)
    fringes[3] = Range(max(edges[0].resume, edges[1].middle), edges[1].resume)
    if not shared.neglected:
        for j in range(2 if plan.past else 3 if job.windows.gap < 0 else 4):
            if size(fringes[j]) > 0:
                add_plain_run(plan, &plain, fringes[j], kernel, degree, &sums)
    grow_errors(&sums, splat(shared.neglected), 1, degree)
    for j in range(degree + 1):
        error = UNDERFLOW + PROXY_SHARE * segment.sizes[0] * both.sums[0]
        for k in range(0, kernel_degree + 1, 2):
            error += segment.sizes[k] * fabs(both.sums[k + 2 * j])
        sums.error[j] += error + PLAIN_ERROR * (sums.of_w[2 * j] + PROXY_SHARE * sums.of_w[0])
    expand_kernel(
        shape, plain.query_t, plain.queries.per_bandwidth * (1 / plain.per_t), -1, even, odd
    )
    add_moments_times(kernel_degree, even, both, degree, &sums)
    if shape.kinked:
        add_moments_times(kernel_degree, odd, &shared.difference, degree, &sums)
    sums.heaviest = vmin(sums.of_w[0], splat(segment.heaviest))
    shifted_targets(job, plain.query_t, value, asked, degree)
    return proven_rise(job, &sums, value, asked, False, degree)


cdef vec slide_vector(
    const Job* job, const Segment* segment, int v, const Shared* shared
) noexcept nogil:
    cdef vec rise
    cdef Kernel kernel = job.plan.kernel
    # The commonest lines get loops of their own.
    if job.plan.degree == 1 and kernel == EPANECHNIKOV:
        rise = slide_of_degree(job, segment, v, shared, EPANECHNIKOV, 1)
    elif job.plan.degree == 1 and kernel == TRICUBE:
        rise = slide_of_degree(job, segment, v, shared, TRICUBE, 1)
    elif job.plan.degree == 0:
        rise = slide_of_degree(job, segment, v, shared, kernel, 0)
    elif job.plan.degree == 1:
        rise = slide_of_degree(job, segment, v, shared, kernel, 1)
    elif job.plan.degree == 2:
        rise = slide_of_degree(job, segment, v, shared, kernel, 2)
    else:
        rise = slide_of_degree(job, segment, v, shared, kernel, 3)
    return in_own_widths(job, &segment.lanes[v].queries, answer_from(job, &segment.powers, rise))


cdef bint run_segment(Job* job, Segment* segment) noexcept nogil:
    """Write the estimates of the segment, and return whether all are proven."""
    cdef const Plan* plan = job.plan
    cdef const Edges* edges = segment.edges
    cdef int v, last = segment.vectors - 1
    cdef bint broken = breaks_at_query(job), proven = True
    cdef const Powers* powers = &segment.powers
    cdef Moments nothing, behind, ahead, left, right
    cdef double negligible
    cdef Shared shared
    cdef bint wide = may_use(job, LIGHT_FRINGES) and edges[0].right - edges[0].left > WIDE_WINDOW
    memset(&nothing, 0, sizeof(nothing))
    behind = ahead = right = nothing
    # Without a break at the query, `left` holds the whole core and `right` nothing.
    add_run_powers(
        plan, powers, Range(edges[last + 1].left, edges[0].middle if broken else edges[0].right),
        &nothing, segment.left + last,
    )
    for v in range(last, 0, -1):
        add_run_powers(
            plan, powers, Range(edges[v].left, edges[v + 1].left), segment.left + v,
            segment.left + v - 1
        )
    if broken:
        for v in range(last + 1):
            add_run_powers(
                plan, powers, Range(edges[v].middle, edges[v + 1].middle), &nothing,
                segment.middle + v
            )
    if broken and not plan.past:
        add_run_powers(
            plan, powers, Range(edges[last + 1].resume, edges[0].right), &nothing,
            segment.right + last
        )
        for v in range(last, 0, -1):
            if job.windows.gap < 0:
                combine(powers, segment.right + v, 1, segment.middle + v, segment.right + v - 1)
            else:
                add_run_powers(
                    plan, powers, Range(edges[v].resume, edges[v + 1].resume), segment.right + v,
                    segment.right + v - 1,
                )
    negligible = NEGLECTED_SHARE[plan.degree] * segment.left[last].sums[0]
    for v in range(last + 1):
        shared.neglected = fringe_weight(job, segment, v) if wide else 0.0
        if shared.neglected > negligible:
            shared.neglected = 0
        if shared.neglected:
            count_use(job, LIGHT_FRINGES, segment.lanes[v].count)
        if broken:
            combine(powers, segment.left + v, 1, &behind, &left)
            combine(powers, &behind, 1, segment.middle + v, &behind)
            if shared.neglected:
                combine(powers, segment.left + v, 1, &behind, &left)
            if not plan.past:
                combine(powers, segment.right + v, 1, &ahead, &right)
            combine(powers, &right, 1, &left, &shared.both)
            combine(powers, &right, -1, &left, &shared.difference)
        else:
            combine(powers, segment.left + v, 1, &ahead, &shared.both)
        if v < last and not plan.past:
            add_run_powers(plan, powers, Range(edges[v].right, edges[v + 1].right), &ahead, &ahead)
        proven &= store_lanes(job, segment.lanes + v, slide_vector(job, segment, v, &shared))
    return proven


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
    segment.edges[0] = edges_of(job, run.begin, reach)
    shared = segment.edges[0].right - segment.edges[0].left
    part = leading_run(job.at, run, 1, length)
    if shared <= SLIDING_WINDOW:
        part = leading_queries(job, run, PLAIN_RUN)
        defer(job, part)
        return part.end
    part.end = lay_segment(job, segment, part)
    first, last = segment.edges[0], segment.edges[segment.vectors]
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
