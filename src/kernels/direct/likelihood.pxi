# Local likelihood over the list of sources, by Newton's method with one query to a lane.
#
# w holds the trials or the exposure too, and y is the share of successes or the rate. The score is
# linear in y and smooth in x, so proxies serve it, if the link changes little along each run.
# The result is on the scale of the link.
#
# Uses shared: paths
# Uses base: simd, positions, solve, glm
# Uses common: job
# Uses direct: least_squares, separation

cdef enum:
    SCORE_BLOCK = 32  # sources
    USUAL_STEPS = 20  # of Newton's method; a fit that needs more is delicate
    MOST_RETRIES = 24  # of a list, before its runs are narrowed everywhere

cdef double LEAST_INFORMATION = 1e-14  # the last pivot over the first; less is near their rounding
cdef double SETTLED = 1e-9  # how far a mean may be uncertain, against that of the window

# Proxies err by ((change + KERNEL_RATE) / PROXY_RATE)**NODES where the link changes by so much over
# half their run. It is fitted to the logistic function times the kernel.
cdef double KERNEL_RATE = 1.3, PROXY_RATE = 9.0


cdef inline vec source_link(
    const Basis* basis, const Source* source, const vec* beta, vec* terms, int degree
) noexcept nogil:
    expand(basis, spread_point(source.x), terms, degree)
    return dot(beta, terms, degree)


cdef inline void take_score_of(
    const Job* job, const Basis* basis, const vec* beta, vec* gradient, Normal* system, int degree
) noexcept nogil:
    cdef vec terms[MAX_TERMS]
    cdef vec links[SCORE_BLOCK]
    cdef vec odds[SCORE_BLOCK]
    cdef vec gain, loss, variance, weight, successes, sizes = splat(0)
    cdef const Source* source
    cdef Py_ssize_t start, i, count
    cdef int j, k
    clear(gradient, degree + 1)
    for j in range(degree + 1):
        clear(system.matrix[j], j + 1)
    # Short loops over a block keep more of these long chains in flight than one loop would.
    start = 0
    while start < job.sources.count:
        count = min(job.sources.count - start, <Py_ssize_t>SCORE_BLOCK)
        for i in range((count + 3) & -4):
            source = job.sources.items + start + min(i, count - 1)
            links[i] = source_link(basis, source, beta, terms, degree)
        for i in range(0, count, 4):
            take_odds(job.plan.family, links + i, odds + i, 4)
        for i in range(count):
            source, weight = job.sources.items + start + i, job.sources.weights[start + i]
            expand(basis, spread_point(source.x), terms, degree)
            successes = splat(source.base * source.w + source.wy)
            variance = responses(
                job.plan.family, links[i], odds[i], successes,
                splat((1 - source.base) * source.w - source.wy), splat(source.w), &gain, &loss,
            ) * (weight * source.w)
            sizes += weight * vabs(loss)
            gain = weight * (gain - loss)
            for j in range(degree + 1):
                gradient[j] += gain * terms[j]
                for k in range(j + 1):
                    system.matrix[j][k] += variance * terms[j] * terms[k]
        start += SCORE_BLOCK
    gradient[0] = keep(less(SCORE_ROUNDING * sizes, vabs(gradient[0])), gradient[0])


cdef vec constant_link(const Job* job) noexcept nogil:
    cdef vec successes = splat(0), failures = splat(0)
    cdef const Source* source
    cdef double links[LANES]
    cdef Py_ssize_t i
    for i in range(job.sources.count):
        source = job.sources.items + i
        successes += job.sources.weights[i] * (source.base * source.w + source.wy)
        failures += job.sources.weights[i] * (
            (1 - source.base) * source.w - source.wy if job.plan.family == BINOMIAL else source.w
        )
    for i in range(LANES):
        links[i] = log(max(lane(successes, i), 1e-300)) - log(max(lane(failures, i), 1e-300))
    return vmax(vmin(load(links), splat(STEEPEST_LINK)), splat(-STEEPEST_LINK))


cdef inline mask settled(Family family, vec link, vec start, vec shift) noexcept nogil:
    """Near a limit, rounding can keep the link from converging when the mean has."""
    cdef vec depth = vmax(link - start, link)
    if family == BINOMIAL:
        depth = vmin(depth, vmax(start - link, -link))
    depth = vmin(vmax(depth, splat(-STEEPEST_LINK)), splat(0))
    exponentiate(&depth, 1)
    shift = keep(less(splat(1e-13), depth), vabs(shift))  # deeper, it is mostly rounding
    return less(shift, splat(2)) & less(depth * vmax(shift, splat(0.2)), splat(SETTLED))


cdef inline mask newton_lanes(
    const Job* job, const Basis* basis, const vec* at_query, mask active, vec* beta,
    Normal* system, vec* limits, mask* slow, int degree,
) noexcept nogil:
    """Returns the lanes that do not converge. Those that saturate get a limit in place of 0."""
    cdef vec trial[MAX_TERMS]
    cdef vec step[MAX_TERMS]
    cdef vec fresh[MAX_TERMS]
    cdef vec gradient[MAX_TERMS]
    cdef vec start, link, shift, rate, largest, height, promise = splat(0), length = splat(0)
    # In a delicate fit the link may go any distance and come back, so only the last step counts.
    cdef bint patient = job.hints.alone or has_uneven_weights(job.plan)
    cdef vec saturated
    cdef mask sound, done, falls
    cdef int j, taken
    clear(step, degree + 1)
    clear(beta, degree + 1)
    memset(system, 0, sizeof(Normal))
    limits[0], start = splat(0), constant_link(job)
    beta[0] = start
    for taken in range(NEWTON_STEPS):
        if taken == USUAL_STEPS:
            slow[0] = active
        if not lanes_set(active) or halted(job):
            break
        for j in range(degree + 1):
            trial[j] = beta[j] + keep(active, length * step[j])
        take_score_of(job, basis, trial, gradient, system, degree)
        rate, largest, height = dot(gradient, step, degree), splat(0), splat(0)
        factor(system, degree)
        for j in range(degree + 1):
            fresh[j] = gradient[j]
        sound = active & solve(system, fresh, degree) & at_most(-OVERSHOOT * promise, rate)
        for j in range(degree + 1):
            sound &= positive(system.inverse[j]) & finite(fresh[j])
            largest, height = vmax(vabs(fresh[j]), largest), vmax(vabs(trial[j]), height)
        link, shift = dot(trial, at_query, degree), dot(fresh, at_query, degree)
        done = sound & at_most(largest, 10 * LAST_STEP * (1.0 + height))
        done &= at_most(vabs(shift), splat(LAST_STEP))
        saturated = splat(INFINITY if patient and taken + 1 < NEWTON_STEPS else SATURATED)
        falls = sound & ~done & less(shift, splat(0))
        falls &= less(vmax(link - start, link), -saturated)
        limits[0] = choose(falls, splat(-LIMIT), limits[0])
        if job.plan.family == BINOMIAL:
            falls = sound & ~done & less(saturated, vmin(link - start, link)) & positive(shift)
            limits[0] = choose(falls, splat(LIMIT), limits[0])
        for j in range(degree + 1):
            beta[j] = choose(sound, trial[j] + keep(done, fresh[j]), beta[j])
            step[j] = choose(sound, fresh[j], step[j])
        length = choose(
            sound, next_length(length, promise, rate, largest, height),
            length * shortening(promise, rate),
        )
        promise = choose(sound, dot(gradient, fresh, degree), promise)
        active &= ~done & at_most(vabs(limits[0]), splat(0))
    if job.target.derivative:
        return active
    link, shift = dot(beta, at_query, degree), dot(step, at_query, degree)
    return active & ~settled(job.plan.family, link, start, shift)


cdef inline vec steepness_error(
    Job* job, const Basis* basis, const vec* beta, const Normal* system, mask used, mask failed,
    int degree,
) noexcept nogil:
    """The error in the link from runs of proxies that are too wide. It updates the hints."""
    cdef NewtonHints* hints = &job.hints
    cdef vec terms[MAX_TERMS]
    cdef vec link, change, share, total = splat(0), steepest = splat(0)
    cdef const Source* source
    cdef mask matters
    cdef Source beside
    cdef Py_ssize_t i
    cdef int _
    hints.before, hints.after = INFINITY, -INFINITY
    for i in range(0, job.sources.count, 3):  # a third of the sources tell as much
        source = job.sources.items + i
        link = source_link(basis, source, beta, terms, degree)
        share = variance_at(job.plan.family, link) * job.sources.weights[i]
        matters = used & less(1e-13 * vabs(system.matrix[0][0]), share)
        if lanes_set(matters):
            hints.before = min(hints.before, between(source.x, hints.origin) - source.radius)
            hints.after = max(hints.after, between(source.x, hints.origin) + source.radius)
        if source.radius == 0:
            continue
        share = vabs(share * (3 * source.w) * leverage(system, terms, degree))
        beside.x = moved(source.x, source.radius)
        change = vabs(source_link(basis, &beside, beta, terms, degree) - link)
        beside.x = moved(source.x, -source.radius)
        change = vmax(change, vabs(source_link(basis, &beside, beta, terms, degree) - link))
        steepest = vmax(
            steepest, keep(used & ~failed & less(splat(1e-6), share), change * (1 / source.radius))
        )
        change = vmin((change + KERNEL_RATE) * (1 / PROXY_RATE), splat(10))
        for _ in range(4):
            change *= change
        # Proxies that are too wide may also be why Newton's method fails.
        total += choose(failed, keep(matters, splat(INFINITY)), share * change)
    hints.steepness = highest_lane(steepest)
    return keep(used, total)


cdef inline vec likelihood_truncation(
    const Job* job, const Centre* centre, vec scale, const Basis* basis, const vec* beta,
    const Normal* system, int degree,
) noexcept nogil:
    """The share of the omitted weight. Near a separation the list holds little information, and
    a fitted rate may grow as fast as the Gaussian falls."""
    cdef vec terms[MAX_TERMS]
    cdef vec log_w, link, weight, total = splat(0)
    cdef Source source
    cdef Py_ssize_t i
    for i in range(job.sources.omitted_count):
        source.x = job.sources.omitted[i].x
        log_w = job.sources.omitted[i].log_w + log_relative(centre, source.x) - scale
        link = source_link(basis, &source, beta, terms, degree)
        if job.plan.family == POISSON:
            log_w += vmax(link, splat(0))
        relative_weights(&log_w, &weight, 1)
        total += keep(positive(weight), weight * vabs(leverage(system, terms, degree)))
    return total


cdef inline mask is_delicate(
    const Job* job, const Centre* centre, vec scale, const Basis* basis, const vec* beta,
    const Normal* system, int degree,
) noexcept nogil:
    """Whether a fit rests on next to no information, or on samples that only another query needs.
    A rate may grow faster than the kernel falls, and the furthest samples then hold it down."""
    cdef mask delicate = less(system.inverse[0], LEAST_INFORMATION * system.inverse[degree])
    cdef vec terms[MAX_TERMS]
    cdef const Source* source
    cdef vec log_w
    cdef bint unbounded = job.plan.family == POISSON and not traits(job.plan.kernel).compact
    cdef int end
    for end in range(2 if unbounded and job.sources.count else 0):
        source = job.sources.items + end * (job.sources.count - 1)
        log_w = source.log_w + log_relative(centre, source.x) - scale
        delicate |= less(log_w, splat(-SATURATED)) & less(
            splat(log(TRUNCATION_TOLERANCE)),
            log_w + source_link(basis, source, beta, terms, degree) - beta[0],
        )
    return delicate


cdef inline void likelihood_of_degree(
    Job* job, const QueryVector* queries, LaneFit* fit, int degree
) noexcept nogil:
    cdef vec at_query[MAX_TERMS]
    cdef vec asked[MAX_TERMS]
    cdef vec beta[MAX_TERMS]
    cdef double links[LANES]
    cdef double open[LANES]
    cdef Centre centre = find_centre(job, queries)
    cdef vec error, link, limits, scale = take_logarithms(job, queries, &centre, degree)
    cdef mask active, failed
    cdef Basis basis
    cdef Normal system
    cdef Point a
    cdef bint flat
    cdef int i
    if halted(job):
        return
    take_weights(job, queries, scale)
    start_basis(job, queries, scale, &basis)
    for i in range(1, degree):
        pick_pivot(job, &basis, i)
    for i in range(LANES):
        a, links[i] = Point(lane(queries.a.hi, i), lane(queries.a.lo, i)), 0
        open[i] = not separated(job, a, lane(queries.bandwidth, i), links + i, &flat)
        fit.abrupt |= not (open[i] or flat)
    active = positive(load(open)) & fit.determined & stable(job, fit.variance)
    differentiate(&basis, queries.a, 0, at_query, degree)
    differentiate(&basis, queries.a, job.target.derivative, asked, degree)
    failed = newton_lanes(
        job, &basis, at_query, active, beta, &system, &limits, &fit.delicate, degree
    )
    if halted(job):
        return
    fit.delicate |= active & is_delicate(job, &centre, scale, &basis, beta, &system, degree)
    fit.delicate |= positive(vabs(limits))
    fit.truncation_bound += keep(
        active, likelihood_truncation(job, &centre, scale, &basis, beta, &system, degree)
    )
    active &= at_most(vabs(limits), splat(0))
    fit.abrupt |= lanes_set(positive(vabs(limits))) != 0
    link, fit.base = dot(beta, at_query, degree), splat(0)
    fit.rise = choose(
        active, dot(beta, asked, degree) * fit.unit, limits * <double>(not job.target.derivative)
    )
    fit.rise = choose(positive(load(open)), fit.rise, load(links))
    fit.determined &= ~failed & finite(fit.rise)
    job.hints.origin = a
    error = steepness_error(job, &basis, beta, &system, active, failed, degree)
    if job.plan.family == BINOMIAL:  # on the scale of the response
        error *= choose(failed, splat(1), variance_at(BINOMIAL, link))
    job.hints.too_steep = highest_lane(0.1 * error) > TRUNCATION_TOLERANCE
    fit.truncation_bound += 0.1 * error


cdef void update_hints(NewtonHints* found, const NewtonHints* known, double least) noexcept nogil:
    """Until a list is fine enough, the limit on its runs tightens. It does so whatever is NaN, so
    the retries end, at worst with no proxies."""
    cdef double shift = between(known.origin, found.origin)
    if found.too_steep:
        found.steepness = max(
            DBL_MIN, least, 2 * known.steepness, min(found.steepness, 8 * known.steepness)
        )
    elif known.retries:
        found.steepness = known.steepness
    else:
        found.steepness = max(min(found.steepness, known.steepness), 0.9 * known.steepness)
    if known.retries > MOST_RETRIES:
        found.before, found.after = -INFINITY, INFINITY
    elif not found.before <= found.after or known.retries and not found.too_steep:
        found.before, found.after = known.before + shift, known.after + shift


cdef void fit_likelihood(Job* job, const QueryVector* queries, LaneFit* fit) noexcept nogil:
    """The least-squares fit says whether the design determines an estimate, and a stable one."""
    cdef Job local = job[0]
    cdef QueryVector held = queries[0]
    fit_directly(job, queries, fit)
    if job.failed:
        return
    if job.plan.degree == 1:
        likelihood_of_degree(&local, &held, fit, 1)
    elif job.plan.degree == 2:
        likelihood_of_degree(&local, &held, fit, 2)
    else:
        likelihood_of_degree(&local, &held, fit, 3)
    job.failed = halted(job)
    update_hints(&local.hints, &job.hints, 2 * job.scale.per_bandwidth)
    job.hints = local.hints
