# Blends, and the other findings of the default's selector, for Python.
#
# Uses driver: chunks, pool
# Uses series: table
# Uses noise: diagnosis, doubts
# Uses chain: mixture, blend, choose
# Uses density: choose
# Uses fit: copies, blended
# Uses bindings: threads, arrays

cdef Support as_support(given) except *:
    rows, lower, upper, boundary = given
    check(rows >= 0)
    return Support(rows, lower, upper, <Boundary><int>BOUNDARIES.index(boundary))


cdef class BoundBlend:
    """It borrows the arrays of a Blend of _engine/blend.py."""

    cdef Blend blend
    cdef list held

    def __cinit__(self, given):
        cdef const double[::1] jumps = given.jumps
        cdef const double[:, ::1] knots
        cdef Blend* blend = &self.blend
        cdef Py_ssize_t i
        cdef Rung* rung
        self.held, blend.guarded, blend.any_degree = [jumps], given.guarded, given.any_degree
        blend.origin.hi, blend.origin.lo = given.origin
        blend.support = as_support(given.support)
        check(not (blend.support.rows and (blend.guarded or jumps.shape[0])))
        blend.jumps, blend.jump_count = <double*>first(jumps), jumps.shape[0]
        for i in range(1, blend.jump_count):
            check(jumps[i - 1] <= jumps[i])
        knots = given.pilot
        check(knots.shape[1] == 2)
        blend.pilot.knots, blend.pilot.size = <Knot*>&knots[0, 0], knots.shape[0]
        self.held.append(knots)
        rungs = tuple(given.rungs)
        blend.rungs = <Rung*>calloc(len(rungs) + 1, sizeof(Rung))
        if not blend.rungs:
            raise MemoryError
        check(len(rungs) > 0)
        for one in rungs:
            rung, knots = blend.rungs + blend.count, one.knots
            rung.bandwidth, rung.degree, rung.size = one.bandwidth, one.degree, knots.shape[0]
            check(rung.size > 0 and knots.shape[1] == 2 and 0 <= rung.degree <= MAX_DEGREE)
            check(rung.bandwidth == in_range(rung.bandwidth))
            rung.knots, blend.count = <Knot*>&knots[0, 0], blend.count + 1
            self.held.append(knots)

    def __dealloc__(self):
        free(self.blend.rungs)


cdef tuple described(const Blend* blend):
    """The origin, the jumps, each rung's bandwidth, degree and knots, and the pilot, as bytes."""
    cdef const Rung* rung
    cdef int k
    rungs = []
    for k in range(blend.count):
        rung = blend.rungs + k
        rungs.append((rung.bandwidth, rung.degree, copy_of(rung.knots, rung.size * sizeof(Knot))))
    pilot = copy_of(blend.pilot.knots, blend.pilot.size * sizeof(Knot)) or bytearray()
    jumps = copy_of_doubles(blend.jumps, blend.jump_count) or bytearray()
    return (blend.origin.hi, blend.origin.lo), jumps, rungs, pilot


cdef Samples as_samples(
    const double[::1] hi, const double[::1] lo, const double[::1] y, const double[::1] w
) except *:
    cdef Axis x = as_axis(hi, lo)
    check(y is not None and y.shape[0] == x.size and (w is None or w.shape[0] == x.size))
    return Samples(x, dense(&y[0], 1), first(w))


cdef Plan plan_to_score(options) except *:
    cdef Plan plan = plan_for_rows(GAUSSIAN, 1, 0, False, options.degree)
    plan.family = <Family><int>FAMILIES.index(options.family)
    return plan


def single_scores(hi, lo, y, w, options, double period):
    """The bytes of Gaussian bandwidths and of their scores, for a private copy of sorted
    samples."""
    cdef Samples samples = as_samples(hi, lo, y, w)
    cdef Plan plan = plan_to_score(options)
    cdef Threads threads = Threads(options.workers)
    cdef Runner* runner = &threads.team.runner
    cdef Pool pool = Pool(NULL, 0)
    cdef double bandwidths[MOST_LEVELS]
    cdef double scores[MOST_LEVELS]
    cdef double gap = 0
    cdef bint robust = options.robust
    cdef int status, count = 0
    with nogil:
        if robust:
            samples = without_outliers(samples, &pool, runner)
        status = drain(&pool, (
            pool.status or survey_samples(&plan, samples, runner)
            or score_bandwidths(&plan, period, bandwidths, scores, &count, &gap, runner)
        ))
    threads.finish(status)
    return copy_of_doubles(bandwidths, count), copy_of_doubles(scores, count), gap


def density_blend(const double[::1] x not None, const double[::1] w, support, double period):
    """For sorted offsets from their median, which span 1: the blend as `described`, its usual
    bandwidth, the effective number of rows, and the bytes of knots at the nodes."""
    cdef Threads threads = Threads(1)
    cdef Rung nodes = Rung(0, 0, NULL, 0, 0)
    cdef Axis axis = as_axis(x, None)
    cdef const double* weights = first(w)
    cdef Blend blend
    cdef int status
    memset(&blend, 0, sizeof(blend))
    blend.support = as_support(support)
    check(w is None or w.shape[0] == axis.size)
    check(blend.support.lower <= x[0] <= 0 <= x[axis.size - 1] <= blend.support.upper)
    check(0.5 < x[axis.size - 1] - x[0] <= min(period or 2, 2))
    try:
        with nogil:
            status = choose_density(axis, weights, period, &blend, &nodes, &threads.team.runner)
        threads.finish(status)
        places = copy_of(nodes.knots, nodes.size * sizeof(Knot))
        return described(&blend), usual_bandwidth(&blend, &axis), blend.support.rows, places
    finally:
        free(nodes.knots)
        discard_blend(&blend)


def inliers(hi, lo, y):
    """For sorted samples: the bytes of the rows that a robust fit chooses its blend on."""
    cdef Samples samples = as_samples(hi, lo, y, None)
    cdef Threads threads = Threads(1)
    cdef Pool pool = Pool(NULL, 0)
    cdef Py_ssize_t* kept = rows_from(&pool, samples.x.size)
    cdef Py_ssize_t count
    with nogil:
        count = list_inliers(
            samples.x, <const double*>samples.y.data, kept, &pool, &threads.team.runner
        )
    try:
        threads.finish(pool.status)
        return copy_of(kept, count * sizeof(Py_ssize_t))
    finally:
        drain(&pool, 0)


def diagnose_noise(hi, lo, y, w, options):
    """For the same, as the fields of Findings in _noise/correlation.py."""
    cdef Samples samples = as_samples(hi, lo, y, w)
    cdef Plan plan = plan_for_rows(GAUSSIAN, 1, 0, False, 1)
    cdef Threads threads = Threads(options.workers)
    cdef Runner* runner = &threads.team.runner
    cdef Pool pool = Pool(NULL, 0)
    cdef Diagnosis own
    cdef double rows = 0
    cdef int status
    with nogil:
        status = survey_samples(&plan, samples, runner) or diagnose(&own, &plan, 0, &pool, runner)
        rows = 0.0 if status else independent_rows(own.spots)
        status = drain(&pool, status)
    threads.finish(status)
    season = (
        own.season.lag * (not own.season.lasts), own.season.step * fabs(own.units.unit),
        own.season.filled, own.season.first, own.season.decay,
    )
    return (
        samples.x.size / rows, own.distinct / <double>own.spots.size, reach_of_sharing(own.sharing),
        reach_of_sharing(own.near), own.rounding * own.units.y_unit, season,
    )


def chain_shares(
    const double[:, :, ::1] losses not None, const double[::1] steps not None, double ratio,
    double[:, :, ::1] out not None,
):
    """For the tests. The axes are rows, kinds and levels, whose widths start from 1."""
    cdef Py_ssize_t i, j, k, size = losses.shape[0]
    cdef int kinds = losses.shape[1], count = losses.shape[2], levels = padded(count)
    cdef Pool pool = Pool(NULL, 0)
    cdef Mixture* own
    check(0 < kinds <= 2 and 0 < count <= MOST_LEVELS and size == steps.shape[0] > 0)
    check(out.shape[0] == size and out.shape[1] == kinds and out.shape[2] == count)
    own = new_mixture(size, kinds, levels, &pool)
    if not own:
        drain(&pool, 0)
        raise MemoryError
    set_levels(own, count, ratio)
    own.chain.size = size
    for k in range(count):
        own.rates[k] = pow(ratio, -k)
    for i in range(size):
        own.steps[i] = steps[i]
        for k in range(kinds * levels):
            own.losses[i * kinds * levels + k] = losses[i, k // levels, min(k % levels, count - 1)]
    find_shares(own, MOST_PACES)
    for i in range(size):
        for j in range(kinds):
            for k in range(count):
                out[i, j, k] = own.shares[(i * kinds + j) * levels + k]
    drain(&pool, 0)
