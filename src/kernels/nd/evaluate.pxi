# From the listed samples and their plane to the answers at a range of queries.
#
# Uses shared: tolerances
# Uses base: simd, glm
# Uses nd: window_search, knn, least_squares, likelihood, cells_2d

cdef enum:
    VAST_CLOUD = 1048576  # values, from which one query may take a millisecond


cdef struct Probing:
    Near near  # first
    Plane plane
    const Probe* probe
    Tally* tally
    double* shares  # if not NULL, takes the equivalent weights of one query


cdef inline int answers_each(const Cloud* cloud, const Probe* probe) noexcept nogil:
    """For each query: a value, or a slope for each axis; and of an estimate, for each column."""
    cdef int slopes = cloud.axes if probe.derivative else 1
    return slopes * (cloud.columns if probe.quantity == ESTIMATE else 1)


cdef double sum_against(
    const Near* near, const double* y, double base, bint squares
) noexcept nogil:
    cdef vec block, weight, total = splat(0)
    cdef Py_ssize_t i, j
    for i in range(near.count):
        block = splat(0)
        for j in range(LEAF_VECTORS):
            weight = near.weights[i * LEAF_VECTORS + j]
            weight = weight * weight if squares else weight
            block += weight * (
                load(y + near.leaves[i] * BOX_LEAF + j * LANES) - base if y else splat(1)
            )
        total += block
    return lane_total(total)


cdef void answer_target(Probing* job, int slot, double unit, double* out) noexcept nogil:
    """Answer for one target, whose equivalent weights are the listed weights times `unit`."""
    cdef const Near* near = &job.near
    cdef const Cloud* cloud = near.cloud
    cdef const Probe* probe = job.probe
    cdef double base, rise
    cdef int column
    cdef const double* y
    cdef Py_ssize_t i, sample
    for i in range(near.count * BOX_LEAF if job.shares else 0):
        sample = near.leaves[i // BOX_LEAF] * BOX_LEAF + i % BOX_LEAF
        if sample < cloud.size:
            job.shares[cloud.rows[sample]] = (<double*>near.weights)[i] * unit
    if probe.quantity != ESTIMATE:
        y = cloud.y if probe.quantity == NOISE else NULL
        out[slot] = sum_against(near, y, 0, True) * unit * unit
        return
    for column in range(cloud.columns):
        y = cloud.y + column * cloud.stride
        base = y[near.heaviest]
        rise = sum_against(near, y, base, False) * unit
        out[slot * cloud.columns + column] = rise if probe.derivative else base + rise


cdef inline double density_from(const Probing* job, double level, double mass) noexcept nogil:
    cdef const Near* near = &job.near
    level += job.probe.log_factor
    if near.cloud.neighbors:
        if near.width == LEAST_WIDTH:
            return INFINITY
        level += near.cloud.axes * log(near.per_width * near.cloud.per_width[0])
    if job.probe.quantity == LOG_DENSITY or fabs(level) > 700:
        level += log(mass)
        return level if job.probe.quantity == LOG_DENSITY else exp(level)
    return mass * exp(level)


cdef void answer_likelihood(Probing* job, double* out) noexcept nogil:
    cdef Plane* plane = &job.plane
    cdef double beta[MAX_BASIS]
    cdef double link = climb_plane(&job.near, plane, job.near.cloud.y, beta)
    cdef int k
    out[0] = link
    for k in range(1, plane.asked):
        out[k - 1] = along(plane, beta, plane.targets[k]) * plane.unit[k - 1]
        if fabs(link) == LIMIT:
            out[k - 1] = 0
        elif not (isfinite(link) and determined(plane, k)):
            out[k - 1] = NAN


cdef int answer_mean(Probing* job, double* out) noexcept nogil:
    """What needs no plane. Returns 1 if it has counted the query as undefined."""
    cdef Near* near = &job.near
    cdef const Cloud* cloud = near.cloud
    cdef Quantity quantity = job.probe.quantity
    cdef bint single = quantity == ESTIMATE and cloud.columns == 1
    cdef double mass, level, depth = INFINITY
    if (single or quantity == LEVERAGE or quantity >= DENSITY) and not cloud.direct and (
        fold(near, cloud.y if single else NULL)
    ):
        mass, level = lane_total(near.mass), near.scale
        out[0] = near.base + lane_total(near.rise) / mass
    else:
        gather(near)
        if not near.count:
            out[0] = -INFINITY if quantity == LOG_DENSITY else 0.0
            job.tally.empty += quantity < DENSITY
            return quantity < DENSITY
        if cloud.kernel == GAUSSIAN:
            depth = min(near.depth, 0.5 * OUTSKIRTS * OUTSKIRTS)
        mass, level = weigh_listed(near, near.top, depth, near.weights), near.top + near.offset
        if quantity != LEVERAGE and quantity < DENSITY:
            answer_target(job, 0, 1 / mass, out)
    if quantity >= DENSITY:
        out[0] = density_from(job, level, mass)
    elif quantity == LEVERAGE:
        out[0] = exp(min(-level, 700)) / mass
    return 0


cdef int answer_near(Probing* job, double* out) noexcept nogil:
    """Returns 0, -1 on failure, or 1 if it has counted the query as undefined."""
    cdef Near* near = &job.near
    cdef Plane* plane = &job.plane
    cdef const Cloud* cloud = near.cloud
    cdef const Probe* probe = job.probe
    cdef bint climbs = cloud.family != LEAST_SQUARES and probe.quantity == ESTIMATE
    cdef int k
    near.depth = DROPPED + log(cloud.size) + (SLOPE_DEPTH if cloud.degree else 0.0)
    near.depth = INFINITY if cloud.direct else 0.5 * WINDOW * WINDOW if climbs else near.depth
    if probe.quantity >= DENSITY or not cloud.degree:
        return answer_mean(job, out)
    gather(near)
    if fit_plane(near, plane, not climbs):
        return -1
    if not (near.count and determined(plane, 0)):
        job.tally.empty += not near.count
        job.tally.singular += near.count > 0
        return 1
    if not share_out(near, plane, 0) <= MAX_VARIANCE and not probe.extrapolate:
        job.tally.unstable += 1
        return 1
    if climbs:
        answer_likelihood(job, out)
    elif probe.quantity == LEVERAGE:
        out[0] = plane_leverage(near, plane)
    elif not probe.derivative:
        answer_target(job, 0, 1, out)
    for k in range(1, 1 if climbs else plane.asked):
        if given_up(plane):
            break
        share_out(near, plane, k)
        answer_target(job, k - 1, plane.unit[k - 1] if determined(plane, k) else NAN, out)
    return -1 if given_up(plane) else 0


cdef int probe_cloud(
    const Cloud* cloud, const Probe* probe, Py_ssize_t begin, Py_ssize_t end, double* out,
    double* shares, Tally* tally,
) noexcept nogil:
    """Write the answers at the queries begin .. end. The tally counts queries."""
    cdef Py_ssize_t i, k, vectors = cloud.stride // LANES + LEAF_VECTORS
    cdef void* room = malloc(
        sizeof(Probing) + (3 * vectors + 1) * sizeof(vec) + vectors * sizeof(Py_ssize_t)
    )
    cdef Probing* job = <Probing*>aligned(room)
    cdef int status = 0 if room else -1, each = answers_each(cloud, probe)
    cdef Near* near = <Near*>job
    cdef double* answers
    cdef bint sound, vast = cloud.size * (cloud.axes + cloud.columns) > VAST_CLOUD
    if not status:
        job.probe, job.tally, job.shares = probe, tally, shares
        job.plane.terms = basis_size(cloud.axes, cloud.degree)
        job.plane.asked = 1 + cloud.axes * (probe.derivative > 0)
        job.plane.room, job.plane.capacity, job.plane.full_rank = NULL, 0, 0
        job.plane.length, job.plane.watch = 0, probe.watch
        near.cloud, near.apart, near.width, near.per_width = cloud, probe.gap >= 0, 1, 1
        near.levels, near.folding, near.usual = <vec*>(job + 1), False, False
        near.shapes, near.weights = near.levels + vectors, near.levels + 2 * vectors
        near.leaves = <Py_ssize_t*>(near.levels + 3 * vectors)
        for k in range(cloud.axes):
            near.per_binary_width[k] = cloud.per_width[k] * sqrt(0.5 * M_LOG2E)
        for i in range(begin, end):
            near.a, answers = probe.at + i * cloud.axes, out + i * each
            if cloud.neighbors:
                near.width = probe.widths[i] if probe.widths else neighbor_width(near)
                near.per_width = 1 / near.width
            if probe.quantity == WIDTH:
                answers[0] = near.width
                status = -1 if vast and stopped(probe.watch) else 0
            elif probe.tiles and look_up_tile(cloud, probe, near.a, answers):
                if probe.quantity >= DENSITY:
                    answers[0] = density_from(job, 0, answers[0])
            else:
                status, sound = answer_near(job, answers), True
                status = -1 if stopped(probe.watch if vast or probe.tiles else NULL) else status
                for k in range(each if probe.quantity < DENSITY else 0):
                    if status or not isfinite(answers[k]):
                        answers[k], sound = NAN, False
                tally.singular += not (status or sound)
            if status < 0:
                break
        free(job.plane.room)
    free(room)
    return min(status, 0)
