# The sums of powers of any run of samples in a frame. The paths that share a window's samples
# between queries build on them.
#
# Uses shared: tolerances
# Uses base: simd, positions, chebyshev
# Uses index: proxy_tree
# Uses common: job, proof

cdef enum:
    POWERS_AHEAD = 2048  # samples; what the next run will read
    POWER_VECTORS = 4  # whose powers are formed together
    MAX_MOMENTS = 56  # of both kinds, in whole vectors

cdef double MOMENT_ERROR = 1e-15  # of a sum of powers, against the sum of their sizes


cdef struct Moments:
    double sums[MAX_MOMENTS]  # of w t**k, then of w t**k (y - base)


cdef struct Powers:
    Frame frame
    # A Gaussian weighs each sample by exp(-u**2 / 2) too, and the exponential kernel by exp(u),
    # where u = stretch * t + lead is in bandwidths.
    double stretch, lead
    bint squares  # of the weights take their place, and the sums of y mean nothing
    int of_w, of_y, packed  # how many moments of each kind, and vectors in all


cdef inline Powers new_powers(const Job* job, Frame frame, int kernel_degree) noexcept nogil:
    """Those that a fit needs, if the kernel is a polynomial of this degree in t."""
    cdef int of_y = kernel_degree + job.plan.degree + 1, of_w = of_y + job.plan.degree
    return Powers(
        frame, job.scale.per_bandwidth / frame.per_radius, 0, False, of_w, of_y,
        (of_w + of_y + LANES - 1) // LANES,
    )


cdef inline void clear_moments(const Powers* powers, Moments* moments) noexcept nogil:
    cdef int i
    for i in range(powers.packed):
        store(moments.sums + i * LANES, splat(0))


cdef inline void copy_moments(
    const Powers* powers, const Moments* source, Moments* target
) noexcept nogil:
    cdef int i
    for i in range(powers.packed):
        store(target.sums + i * LANES, load(source.sums + i * LANES))


cdef inline void weigh_positions(
    Kernel kernel, const Powers* powers, const vec* t, vec* factors, int count
) noexcept nogil:
    """For up to CHAINS vectors, and a kernel with no edge."""
    cdef vec u
    cdef int j
    for j in range(count):
        u = t[j] * powers.stretch + powers.lead
        factors[j] = u if kernel == EXPONENTIAL else -0.5 * u * u
    exponentiate(factors, count)


cdef inline void load_terms(
    const Plan* plan, const Frame* frame, Py_ssize_t i, Py_ssize_t count, vec* t, vec* w, vec* rise
) noexcept nogil:
    """Of up to LANES samples. The other lanes have no weight."""
    t[0] = offsets(&plan.x, i, count, frame.centre) * frame.per_radius
    w[0] = load_some(plan.w + i, count) * frame.per_weight if plan.w else splat(1)
    rise[0] = load_some(plan.y + i, count) - frame.base
    if count < LANES:
        t[0], w[0] = keep(first_lanes(count), t[0]), keep(first_lanes(count), w[0])


cdef inline void add_powers(
    const Plan* plan, const Powers* powers, const vec* t, vec* w, const vec* wy, int count,
    bint fresh, vec* sums,
) noexcept nogil:
    """Add the terms of `count` vectors to the sums, or if `fresh` set them."""
    cdef vec power[POWER_VECTORS]
    cdef vec of_w, of_y
    cdef int j, k, of_w_count = powers.of_w, of_y_count = powers.of_y
    for j in range(count):
        power[j] = splat(1)
    if not traits(plan.kernel).compact:
        weigh_positions(plan.kernel, powers, t, power, count)
        if powers.squares:
            for j in range(count):
                power[j] *= power[j]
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
    const Plan* plan, const Powers* powers, Range run, int count, bint fresh, vec* sums
) noexcept nogil:
    """Add the first `count` vectors of the run, or as much of them as it has."""
    cdef vec t[POWER_VECTORS]
    cdef vec w[POWER_VECTORS]
    cdef vec wy[POWER_VECTORS]
    cdef Py_ssize_t i
    cdef int j
    for j in range(count):
        i = run.begin + j * LANES
        t[j] = w[j] = wy[j] = splat(0)
        if i < run.end:
            prefetch(plan.x.hi + i, POWERS_AHEAD)
            prefetch(plan.y + i, POWERS_AHEAD)
            if plan.w:
                prefetch(plan.w + i, POWERS_AHEAD)
            load_terms(plan, &powers.frame, i, run.end - i, t + j, w + j, wy + j)
            wy[j] *= w[j]
            if powers.squares:
                w[j] *= w[j]
    add_powers(plan, powers, t, w, wy, count, fresh, sums)


cdef void add_node_powers(
    const Plan* plan, const Powers* powers, const Proxies* node, vec* sums
) noexcept nogil:
    cdef vec t[2]
    cdef vec w[2]
    cdef vec wy[2]
    cdef int i, j
    i = 0
    while i < NODES:
        for j in range(2):
            t[j] = node_in_frame(&powers.frame, node, i + j * LANES, powers.squares, w + j, wy + j)
            w[j] = wy[j] if powers.squares else w[j]
        add_powers(plan, powers, t, w, wy, 2, False, sums)
        i += 2 * LANES


cdef inline void add_lane_sums(
    const Powers* powers, const vec* sums, const Moments* before, Moments* after
) noexcept nogil:
    cdef int i
    i = 0
    while i < powers.packed * LANES:
        store(after.sums + i, load(before.sums + i) + lane_sums(sums + i, 1))
        i += LANES


cdef inline void add_powers_of_run(
    const Plan* whole, const Plan* plan, const Powers* powers, Range run, const Moments* before,
    Moments* after,
) noexcept nogil:
    """after = before + the moments of the run. `plan` need have only the samples and the kernel."""
    cdef vec sums[MAX_MOMENTS]
    cdef Range part = Range(run.begin, run.begin)
    cdef const Proxies* node
    cdef Py_ssize_t i
    clear(sums + (powers.packed - 1) * LANES, LANES)
    if 0 < size(run) <= LANES:
        add_sample_powers(plan, powers, run, 1, True, sums)
        part.end = run.end
    elif 0 < size(run) <= 2 * LANES:
        add_sample_powers(plan, powers, run, 2, True, sums)
        part.end = run.end
    else:
        clear(sums, powers.of_w + powers.of_y)
    while part.end < run.end:
        node = next_part(whole, &part, run.end)
        if node:
            add_node_powers(whole, powers, node, sums)
        else:
            i = part.begin
            while i < part.end:
                add_sample_powers(plan, powers, Range(i, part.end), POWER_VECTORS, False, sums)
                i += POWER_VECTORS * LANES
    add_lane_sums(powers, sums, before, after)


cdef void add_run_powers(
    const Plan* plan, const Powers* powers, Range run, const Moments* before, Moments* after
) noexcept nogil:
    add_powers_of_run(plan, plan, powers, run, before, after)


cdef inline void shifted_targets(
    const Job* job, vec query_t, vec* value, vec* asked, int degree
) noexcept nogil:
    """The powers of t at the queries, and their derivatives of the order asked."""
    cdef int j, order = job.target.derivative
    for j in range(degree + 1):
        value[j] = value[j - 1] * query_t if j else splat(1)
        asked[j] = value[j]
    if order > 0:
        for j in range(degree + 1):
            asked[j] = splat(0)
            if j >= order:
                asked[j] = value[j - order] * (CHOOSE[j][order] * job.target.orders[order])


cdef inline vec answer_from(const Job* job, const Powers* powers, vec rise) noexcept nogil:
    """From what `proven_rise` gives for sums in this frame."""
    cdef double stretch = fabs(powers.stretch)
    if job.target.quantity == ESTIMATE:
        rise = per_unit(job, rise, powers.frame.per_radius)
        return estimate_from(job, splat(powers.frame.base), rise)
    if job.target.quantity == LEVERAGE:
        return rise * (powers.frame.per_weight / job.scale.per_weight)
    if job.target.quantity == DENSITY:
        rise *= job.scale.per_weight / powers.frame.per_weight
        return choose(less(splat(TINY_MASS), rise), rise, splat(NAN))
    return rise * (stretch if job.target.quantity == MEAN_U else stretch * stretch)
