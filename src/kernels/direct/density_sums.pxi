# Direct sums of the weights alone, over the list of sources: what a density needs.
#
# Within a call, a mass below TINY_MASS is held as its logarithm, so its sign tells which it is.
#
# Uses shared: tolerances
# Uses base: simd, positions, shapes
# Uses common: job
# Uses direct: least_squares

cdef inline vec sum_of_powers(const Job* job, const QueryVector* queries, int power) noexcept nogil:
    cdef vec term, block, total = splat(0)
    cdef Py_ssize_t i, start
    cdef int _
    start = 0
    while start < job.sources.count:
        block = splat(0)
        for i in range(start, min(start + SUM_BLOCK, job.sources.count)):
            term = job.sources.weights[i] * job.sources.items[i].w
            for _ in range(power):
                term *= keep(
                    positive(job.sources.weights[i]),
                    lanes_between(spread_point(job.sources.items[i].x), queries.a)
                    * queries.per_bandwidth,
                )
            block += term
        total += block
        start += SUM_BLOCK
    return total


cdef inline vec held_mass(vec log_w, vec mass) noexcept nogil:
    """mass * exp(log_w), or the logarithm of that."""
    cdef double held[LANES]
    cdef vec factor = vmax(log_w, splat(LOWEST_EXPONENT))
    cdef int i
    exponentiate(&factor, 1)
    store(held, keep(positive(mass), mass * factor))
    for i in range(LANES):
        if lane(mass, i) > 0 and (held[i] < TINY_MASS or lane(log_w, i) < LOG_TINY_MASS):
            held[i] = lane(log_w, i) + log(lane(mass, i))
    return load(held)


cdef inline void weigh_sources(
    const Job* job, const QueryVector* queries, LaneFit* fit
) noexcept nogil:
    cdef Centre centre = find_centre(job, queries)
    cdef vec scale = take_logarithms(job, queries, &centre, 0)
    cdef vec log_w, weight, mass
    cdef Py_ssize_t i
    take_weights(job, queries, scale)
    mass = sum_of_powers(job, queries, 0)
    for i in range(job.sources.omitted_count):
        log_w = (
            job.sources.omitted[i].log_w + log_relative(&centre, job.sources.omitted[i].x) - scale
        )
        relative_weights(&log_w, &weight, 1)
        fit.truncation_bound += keep(positive(weight), weight / vabs(mass))
    if job.target.quantity == DENSITY:
        scale += log_nearest(&centre)
        fit.rise = held_mass(scale + log(job.scale.per_weight) if job.plan.w else scale, mass)
    else:
        fit.rise = keep(positive(mass), sum_of_powers(job, queries, power_of_u(job)) / mass)


cdef inline void tail_masses(
    Kernel kernel, const QueryVector* queries, vec* distances, int count
) noexcept nogil:
    """Replace each distance by the share of the kernel's area that lies beyond it."""
    cdef vec t[CHAINS]
    cdef vec u[CHAINS]
    cdef vec series[CHAINS]
    cdef int j, k
    if traits(kernel).polynomial:
        for j in range(count):
            t[j] = vmax(queries.bandwidth - distances[j], splat(0)) * queries.per_bandwidth
            distances[j] = splat(0)
        for k in range(EDGE_TERMS - 1, -1, -1):
            for j in range(count):
                distances[j] = (distances[j] + EDGE_MASS[<int>kernel][k]) * t[j]
        return
    for j in range(count):
        u[j] = vmin(distances[j] * queries.per_bandwidth, splat(like_reach(kernel, 40)))
        distances[j] = vmax(log_kernel(kernel, u[j]), splat(LOWEST_EXPONENT))
    exponentiate(distances, count)
    for j in range(count):
        distances[j] = keep(less(splat(LOWEST_EXPONENT), log_kernel(kernel, u[j])), distances[j])
        series[j] = splat(0)
    if kernel == EXPONENTIAL:
        for j in range(count):
            distances[j] *= 0.5
        return
    for j in range(count):
        t[j] = reciprocal(u[j] + MILLS_SHIFT)
        distances[j] *= t[j]
        t[j] *= u[j] - MILLS_SHIFT
    for k in range(MILLS_TERMS - 1, -1, -1):
        for j in range(count):
            series[j] = series[j] * t[j] + MILLS[k]
    for j in range(count):
        distances[j] *= series[j]


cdef inline void accumulate_sources(
    const Job* job, const QueryVector* queries, LaneFit* fit
) noexcept nogil:
    """The weight that the kernels put left of each query. y is the running sum of the weights."""
    cdef vec gaps[4]
    cdef vec tails[4]
    cdef vec block, log_w, total = splat(0)
    cdef const Source* source
    cdef double weight
    cdef Py_ssize_t i, start, last = job.sources.count - 1
    cdef int j
    start = 0
    while start < job.sources.count:
        block = splat(0)
        for i in range(start, min(start + SUM_BLOCK, job.sources.count), 4):
            for j in range(4):
                gaps[j] = lanes_between(
                    spread_point(job.sources.items[min(i + j, last)].x), queries.a
                )
                tails[j] = vabs(gaps[j])
            tail_masses(job.plan.kernel, queries, tails, 4)
            for j in range(min(4, job.sources.count - i)):
                source = job.sources.items + i + j
                weight = source.w * exp(source.log_w) if source.log_w else source.w
                block += weight * choose(positive(gaps[j]), tails[j], 1.0 - tails[j])
        total += block
        start += SUM_BLOCK
    fit.rise = total + (job.plan.y[job.sources.unlisted - 1] if job.sources.unlisted else 0.0)
    for i in range(job.sources.omitted_count):
        log_w = (
            lanes_between(spread_point(job.sources.omitted[i].x), queries.a) * queries.per_bandwidth
        )
        log_w = job.sources.omitted[i].log_w + log_kernel(job.plan.kernel, log_w)
        block = vmax(log_w, splat(LOWEST_EXPONENT))
        exponentiate(&block, 1)
        fit.truncation_bound += keep(less(splat(LOWEST_EXPONENT), log_w), block / vabs(fit.rise))


cdef void weigh_directly(const Job* job, const QueryVector* queries, LaneFit* fit) noexcept nogil:
    """The counterpart of `fit_directly` for the quantities of a density, which always exist."""
    cdef Job local = job[0]
    cdef QueryVector held = queries[0]
    fit.base = fit.truncation_bound = splat(0)
    fit.variance = fit.unit = splat(1)
    fit.occupied = fit.determined = positive(splat(1))
    if job.target.quantity == CUMULATIVE:
        accumulate_sources(&local, &held, fit)
    else:
        weigh_sources(&local, &held, fit)


cdef void to_densities(const Job* job, const Request* request, Range run) noexcept nogil:
    """Turn the masses of these queries into what was asked."""
    cdef double share = PEAK[<int>job.plan.kernel] / (request.total * job.scale.heaviest_sample)
    cdef double mass, width, factor = share / job.plan.bandwidth
    cdef Py_ssize_t i
    if job.target.quantity != DENSITY:
        return
    for i in range(run.begin, run.end):
        mass, width = job.out.values[i], width_at(job, i)
        if width == DBL_MIN:  # all the neighbours tie with the query
            job.out.values[i] = INFINITY
        elif mass < 0:
            mass += log(share) - log(width)
            job.out.values[i] = exp(mass) if request.quantity == DENSITY else mass
        elif request.quantity == LOG_DENSITY:
            job.out.values[i] = log(mass * share) - log(width)
        else:
            job.out.values[i] = (
                mass * factor if 1e-290 < factor < INFINITY else mass * share / width
            )
