# Samples and queries on a lattice, with holes or weights. Each query has equivalent weights of its
# own, but the kernel's values are shared. So the samples are spread over the lattice, with no
# weight in the holes, and the sums of powers are filters of w and of w y.
#
# Uses shared: tolerances, costs
# Uses base: simd, positions, chebyshev, shapes
# Uses common: job, proof, short_window
# Uses direct: schedule

cdef enum:
    LATTICE_PAGE = 1024  # points that are answered at once
    LATTICE_ROOM = LATTICE_PAGE + 2 * MOST_MASKED_TAPS + 32

cdef double OFF_LATTICE = 1e-12  # of the step or the bandwidth, whichever is less

# The bandwidths of a Gaussian that the taps reach, and how many more for each degree.
cdef double MASKED_REACH = 7.3, MASKED_REACH_PER_DEGREE = 0.6


cdef struct Lattice:
    Point origin  # the first query of the page
    double step, per_step
    Py_ssize_t reach  # in steps; so many points come before the origin
    double jitter  # in steps: how far a position is off the lattice, at most
    bint skips  # the last positions that were found do not take each point in turn
    double outside  # a bound on the weight beyond the reach
    double taps[MOST_MASKED_TAPS + 1][2 * HIGHEST_DEGREE + 1]  # K(u) u**k, for u of 0 or more
    double w[LATTICE_ROOM]
    double y[LATTICE_ROOM]  # NaN in the holes
    double bases[LATTICE_ROOM]  # a y from each point's window, or NaN
    double answers[LATTICE_ROOM]
    double places[LATTICE_ROOM]  # of the samples, and then of the queries


cdef inline double masked_reach(const Job* job, double margin) noexcept nogil:
    """In bandwidths. The margin is in those of a Gaussian."""
    cdef Kernel kernel = job.plan.kernel
    if traits(kernel).compact:
        return 1
    return like_reach(kernel, MASKED_REACH + MASKED_REACH_PER_DEGREE * job.plan.degree + margin)


cdef inline double weight_at(const Job* job, double u) noexcept nogil:
    return exp(lane(log_kernel(job.plan.kernel, splat(u)), 0))


cdef void lay_taps(const Job* job, Lattice* lattice) noexcept nogil:
    cdef Kernel kernel = job.plan.kernel
    cdef double u, step = lattice.step * job.scale.per_bandwidth
    cdef vec shape
    cdef Py_ssize_t i, j
    cdef int k
    i = 0
    while i <= lattice.reach:
        shape = kernel_at(job, (lane_numbers() + <double>i) * lattice.step)
        for j in range(i, min(i + LANES, lattice.reach + 1)):
            u, lattice.taps[j][0] = j * step, lane(shape, j - i)
            for k in range(2 * job.plan.degree):
                lattice.taps[j][k + 1] = lattice.taps[j][k] * u
        i += LANES
    lattice.outside = 0
    if not traits(kernel).compact:
        lattice.outside = 2 * weight_at(job, masked_reach(job, 0)) * (1 + 1 / step)
        lattice.outside *= job.scale.heaviest_sample


cdef bint find_on_lattice(
    Lattice* lattice, const Axis* x, Range run, Range points
) noexcept nogil:
    """Write the steps from the origin to each position. Returns whether all are whole, and among
    the points."""
    cdef vec exact, whole, worst = splat(0), astray = splat(0)
    cdef vec first = splat(<double>points.begin), end = splat(<double>points.end)
    cdef mask live, outside = first_lanes(0)
    cdef Py_ssize_t i
    i = run.begin
    while i < run.end:
        exact = offsets(x, i, run.end - i, lattice.origin)
        whole = (exact * lattice.per_step + ROUNDER) - ROUNDER
        live = first_lanes(run.end - i)
        outside |= live & ~(at_most(first, whole) & less(whole, end))
        worst = vmax(worst, keep(live, vabs(exact - whole * lattice.step)))
        astray += keep(live, vabs(whole - (lane_numbers() + <double>(i - run.begin))))
        store(lattice.places + (i - run.begin), whole)
        i += LANES
    lattice.skips = lanes_set(positive(astray)) != 0
    if lanes_set(positive(worst)):
        lattice.jitter = max(lattice.jitter, highest_lane(worst) * lattice.per_step)
    return lattice.jitter <= OFF_LATTICE and not lanes_set(outside)


cdef void spread_samples(
    const Job* job, Lattice* lattice, Range run, Py_ssize_t points
) noexcept nogil:
    """Each step copies a vector. The next overwrites whatever part of it lay past a hole."""
    cdef const Plan* plan = job.plan
    cdef Py_ssize_t j, place, i = run.begin, filled = 0, last = -LATTICE_ROOM
    cdef vec y, places
    cdef mask unbroken
    points += 2 * lattice.reach + LANES
    while True:
        place = <Py_ssize_t>lattice.places[i - run.begin] + lattice.reach if i < run.end else points
        j = filled
        while j < place:
            store(lattice.y + j, splat(NAN))
            places = 2.0 * (lane_numbers() + <double>(j - last))
            y = splat(plan.y[i - 1] if i > run.begin else NAN)
            store(lattice.bases + j, choose(less(places, splat(lattice.reach)), y, splat(NAN)))
            j += LANES
        if i == run.end:
            return
        places, y = load(lattice.places + (i - run.begin)), load_some(plan.y + i, run.end - i)
        unbroken = at_most(places - splat_first(places), lane_numbers()) & first_lanes(run.end - i)
        store(lattice.y + place, y)
        store(lattice.bases + place, y)
        if plan.w:
            store(lattice.w + place, load_some(plan.w + i, run.end - i) * job.scale.per_weight)
        if lanes_set(unbroken) == ALL_LANES:  # a branch, so that the next step need not wait
            i, filled = i + LANES, place + LANES
            prefetch(plan.y + i, PREFETCH)
        else:
            i, filled = i + count_set(unbroken), place + count_set(unbroken)
        last = filled - 1


cdef inline vec rise_at(
    const Lattice* lattice, Py_ssize_t i, vec base, bint weighted, vec* w
) noexcept nogil:
    """w (y - base), and w. With equal weights, one load gives both."""
    cdef vec y = load(lattice.y + i)
    cdef mask present = at_most(y, y)
    w[0] = keep(present, load(lattice.w + i) if weighted else splat(1))
    return keep(present, y - base) * w[0] if weighted else keep(present, y - base)


cdef inline void filter_points(
    const Job* job, Lattice* lattice, Py_ssize_t points, bint past, bint weighted, int degree
) noexcept nogil:
    cdef Job local = job[0]  # a copy, which no store can change
    cdef Py_ssize_t i, j, reach = lattice.reach
    # Off the lattice, each power of u and the kernel move by about so much of their size.
    cdef double moved_by = 4 * lattice.jitter * lattice.step * job.scale.per_bandwidth
    cdef double growth = masked_reach(job, 0) + lattice.step * job.scale.per_bandwidth
    cdef vec w[2]  # the sum over a pair of points, and the difference
    cdef vec wy[2]
    cdef vec base, before, after, rise
    cdef Sums sums
    cdef int k
    i = reach
    while i < reach + points:
        clear_sums(&sums, degree)
        base = load(lattice.bases + i)
        rise_at(lattice, i, base, weighted, sums.of_w)
        for j in range(1, reach + 1):
            rise = rise_at(lattice, i - j, base, weighted, &before)
            w[0], w[1], wy[0], wy[1] = before, -before, rise, -rise
            if not past:
                rise = rise_at(lattice, i + j, base, weighted, &after)
                w[0], w[1] = after + before, after - before
                wy[0], wy[1] = rise + wy[0], rise + wy[1]
            for k in range(2 * degree + 1):
                sums.of_w[k] += lattice.taps[j][k] * w[k & 1]
                if k <= degree:
                    sums.of_y[k] += lattice.taps[j][k] * wy[k & 1]
        grow_errors(&sums, splat(lattice.outside + UNDERFLOW), growth, degree)
        for k in range(degree + 1):
            sums.error[k] += (PLAIN_ERROR + moved_by) * sums.of_w[2 * k] + moved_by * sums.of_w[0]
        rise = estimate_from(&local, base, rise_from_sums(&local, &sums, degree))
        store(lattice.answers + (i - reach), rise + 0.0 * base)
        i += LANES


cdef inline void filter_side(
    const Job* job, Lattice* lattice, Py_ssize_t points, int degree
) noexcept nogil:
    if job.plan.past:
        filter_points(job, lattice, points, True, job.plan.w != NULL, degree)
    elif job.plan.w:
        filter_points(job, lattice, points, False, True, degree)
    else:
        filter_points(job, lattice, points, False, False, degree)


cdef Py_ssize_t answer_lattice_page(Job* job, Lattice* lattice, Range run) noexcept nogil:
    """Answer or defer some queries from the start of the run, or none if they are off the lattice
    or too thin on it. Returns where they end."""
    cdef const Plan* plan = job.plan
    cdef double steps, step = lattice.step, reach = (lattice.reach + 0.5) * step
    cdef Py_ssize_t i, points
    cdef Range near
    run = Range(run.begin, min(run.end, run.begin + LATTICE_PAGE))
    run = leading_run(job.at, run, 1, (LATTICE_PAGE - 1) * step)
    lattice.origin, lattice.jitter = point(job.at, run.begin), 0
    steps = span(job.at, run.begin, run.end) * lattice.per_step + 0.5
    if not 0 <= steps < min(THINNEST_LATTICE * size(run), <Py_ssize_t>LATTICE_PAGE):
        return run.begin
    points = <Py_ssize_t>steps + 1
    near.begin = job.near = first_from(&plan.x, job.near, lattice.origin, -reach)
    near.end = first_after(
        &plan.x, min(near.begin + points, plan.x.size), point(job.at, run.end - 1),
        0.5 * step if plan.past else reach,
    )
    near.end = max(near.end, near.begin)
    if size(near) > points + 2 * lattice.reach or not find_on_lattice(
        lattice, &plan.x, near, Range(-lattice.reach, points + lattice.reach)
    ):
        return run.begin
    spread_samples(job, lattice, near, points)
    # At an edge of the weights, no rounding of a position may decide who is in.
    if not find_on_lattice(lattice, job.at, run, Range(0, points)) or lattice.jitter and (
        plan.past or traits(plan.kernel).compact
    ):
        return run.begin
    if plan.degree == 0:
        filter_side(job, lattice, points, 0)
    elif plan.degree == 1:
        filter_side(job, lattice, points, 1)
    else:
        filter_side(job, lattice, points, 2)
    if not lattice.skips:
        memcpy(job.out.values + run.begin, lattice.answers, size(run) * sizeof(double))
    else:
        for i in range(size(run)):
            job.out.values[run.begin + i] = lattice.answers[<Py_ssize_t>lattice.places[i]]
    defer_unproven(job, run)
    return run.end


cdef Py_ssize_t answer_on_lattice(Job* job, Range run) noexcept nogil:
    """Answer or defer the queries from the start of the run that it can. Returns where they end."""
    cdef const Plan* plan = job.plan
    cdef double step = plan.survey.step_min, reach = masked_reach(job, 0) * plan.bandwidth / step
    cdef double extent = span(&plan.x, 0, plan.x.size)
    cdef bint slow_otherwise = plan.kernel != UNIFORM and plan.kernel != EXPONENTIAL
    cdef Py_ssize_t end = run.begin
    cdef Lattice* lattice
    if not (
        2 <= reach < (MOST_MASKED_TAPS if slow_otherwise else MOST_BOX_TAPS) and step <= extent
        and size(run) >= FEWEST_ON_LATTICE and not job.windows.visible
    ):
        return run.begin
    lattice = <Lattice*>malloc(sizeof(Lattice))
    job.failed |= not lattice
    if lattice:
        lattice.step = step if step == floor(step) else extent / floor(extent / step + 0.5)
        lattice.per_step, lattice.reach = 1 / lattice.step, <Py_ssize_t>(reach + 1e-9)
        lay_taps(job, lattice)
    while size(run) and not job.failed:
        end = answer_lattice_page(job, lattice, run)
        if end == run.begin:
            break
        run.begin = end
    free(lattice)
    return end
