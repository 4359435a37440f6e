# Whether a window's likelihood has no maximum, and the limit that the estimate then has.
#
# Each distinct x has a sign: -1 if all its y are 0, 1 if all are successes, and else 0. There is no
# maximum if a polynomial of the fit's degree has those signs, for the likelihood rises along it
# without end. So count the roots that it needs.
#
# Uses shared: tolerances, paths
# Uses base: simd, positions, chebyshev, shapes, glm
# Uses index: proxy_tree
# Uses common: job, windows

cdef inline int sign_of(Family family, double y) noexcept nogil:
    return -1 if y == 0 else 1 if y == 1 and family == BINOMIAL else 0


cdef void mark_runs(Plan* plan) noexcept nogil:
    """For each sample: where its run of one sign ends. If its tie has the sign 0 up to it, the
    negative of where the tie ends."""
    cdef Py_ssize_t i, begin, mixed, end = plan.x.size, run_end = end
    cdef int sign, later = 0
    while end > 0:
        begin = start_of_ties(&plan.x, end - 1, 0)
        sign = sign_of(plan.family, plan.y[begin])
        mixed = begin
        while sign and mixed < end and sign_of(plan.family, plan.y[mixed]) == sign:
            mixed += 1
        sign = sign if mixed == end else 0
        run_end = run_end if sign and sign == later else end
        for i in range(begin, end):
            plan.runs[i] = run_end if i < mixed else -end
        end, later = begin, sign


cdef struct Signs:
    # So far, from the left.
    int roots, zeros  # those needed, and how many of them since the last sign that is not 0
    int last  # that sign
    int before, after  # the signs of the nearest x on each side of the query; 2 for none
    Range here  # the samples at the query


cdef void follow_signs(const Plan* plan, Range run, Point a, Signs* signs) noexcept nogil:
    cdef Py_ssize_t end
    cdef int sign
    while size(run) > 0 and signs.roots <= plan.degree:
        end = max(min(max(plan.runs[run.begin], -plan.runs[run.begin]), run.end), run.begin + 1)
        sign = sign_of(plan.family, plan.y[run.begin]) if plan.runs[end - 1] > 0 else 0
        if sign == 0 or signs.last != 0 and (sign != signs.last) != (signs.zeros & 1 == 1):
            signs.roots += 1
        signs.zeros, signs.last = 0 if sign else signs.zeros + 1, sign or signs.last
        if offset(&plan.x, run.begin, a) <= 0:
            signs.before = sign
        if offset(&plan.x, end - 1, a) >= 0 and signs.after == 2:
            signs.after = sign
        if not sign and offset(&plan.x, run.begin, a) == 0:
            signs.here = Range(run.begin, end)
        run.begin = end


cdef double link_of_ties(const Plan* plan, Range run) noexcept nogil:
    cdef Frame frame = frame_around(plan, run)
    cdef double successes, failures
    cdef vec sums[4]
    frame.per_weight, frame.base = 1 / weight_unit(plan, run), 0
    take_moments(plan, &frame, run, False, 2, sums)
    failures, successes = lane_total(sums[0]), lane_total(sums[2])
    if plan.family == BINOMIAL:
        frame.base = 1
        take_moments(plan, &frame, run, False, 2, sums)
        failures = -lane_total(sums[2])
    return log(max(successes, DBL_MIN)) - log(max(failures, DBL_MIN))


cdef Py_ssize_t answer_flat_run(Job* job, Range run) noexcept nogil:
    """Give their limit to the first queries of the run, if they lie inside one run of a sign and
    their windows together have no maximum. Returns where they end."""
    cdef const Plan* plan = job.plan
    cdef Point a = point(job.at, run.begin)
    cdef Py_ssize_t before = first_from(&plan.x, job.near, a, 0) - 1
    cdef Py_ssize_t end = plan.runs[before] if before >= 0 else 0
    cdef int sign = sign_of(plan.family, plan.y[before]) if end > before + 1 > 0 else 0
    cdef Range window, last
    cdef Signs signs
    if not sign:
        return run.begin
    run.end = min(first_from(job.at, run.begin, point(&plan.x, end - 1), 0), run.end)
    window = decaying_reach(job, a, 0).window
    while size(run) > LANES and not few_positions(&plan.x, window, plan.degree + 1):
        signs = Signs(0, 0, 0, 2, 2, Range(0, 0))
        last = decaying_reach(job, point(job.at, run.end - 1), 0).window
        follow_signs(plan, joined(window, last), a, &signs)
        if signs.roots <= plan.degree:
            fill(job.out.values, run, sign * LIMIT)
            count_use(job, FLAT_RUNS, size(run))
            return run.end
        run.end -= (size(run) + 1) // 2
    return run.begin


cdef bint separated(Job* job, Point a, double bandwidth, double* link, bint* flat) noexcept nogil:
    """If so, it sets the limit of the link or NaN, and whether all the window has one sign."""
    cdef const Plan* plan = job.plan
    cdef Signs signs = Signs(0, 0, 0, 2, 2, Range(0, 0))
    cdef Edges edges
    cdef Reach reach
    if not traits(plan.kernel).compact:
        # From the samples that the degree needs, however far they are.
        job.scale.bandwidth, job.scale.per_bandwidth = bandwidth, 1 / bandwidth
        reach = decaying_reach(job, a, 0)
        bandwidth *= fall_within(
            plan.kernel, reach.anchor / bandwidth, 0.5 * SEPARATION_REACH * SEPARATION_REACH
        )
        bandwidth = reach.anchor + max(bandwidth, 1e-15 * reach.anchor)
    edges = edges_around(job, a, bandwidth)
    follow_signs(plan, Range(edges.left, edges.middle), a, &signs)
    follow_signs(plan, Range(edges.resume, edges.right), a, &signs)
    flat[0] = signs.roots == 0
    if signs.roots > plan.degree:
        return False
    if size(signs.here):
        link[0] = NAN if job.target.derivative else link_of_ties(plan, signs.here)
    elif signs.before == signs.after or signs.before == 2 or signs.after == 2:
        link[0] = LIMIT * min(signs.before, signs.after)
        link[0] = NAN if fabs(link[0]) != LIMIT else 0.0 if job.target.derivative else link[0]
    else:
        link[0] = NAN
    return True
