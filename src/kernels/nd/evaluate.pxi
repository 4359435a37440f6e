# From the listed samples and their plane to the answers at a range of queries.
#
# Uses shared: tolerances, paths
# Uses base: simd, glm
# Uses nd: window_search, knn, least_squares, likelihood, cells_2d, query_box

cdef enum:
    MANY_VALUES = 1048576  # values, from which one query may take a millisecond


cdef struct JobND:
    WindowND window
    LocalSystem plane
    const RequestND* request
    Tally* tally
    const QueryBox* box  # or NULL
    Path path  # that answered the last query
    double* shares  # if not NULL, takes the equivalent weights of one query


cdef inline int answers_each(const SamplesND* samples, const RequestND* request) noexcept nogil:
    """For each query: a value, or a slope for each axis; and of an estimate, for each column."""
    cdef int slopes = samples.axes if request.derivative else 1
    return slopes * (samples.columns if request.quantity == ESTIMATE else 1)


cdef double sum_against(
    const WindowND* window, const double* y, double base, bint squares
) noexcept nogil:
    cdef vec block, weight, total = splat(0)
    cdef Py_ssize_t i, j
    for i in range(window.count):
        block = splat(0)
        for j in range(LEAF_VECTORS):
            weight = window.weights[i * LEAF_VECTORS + j]
            weight = weight * weight if squares else weight
            block += weight * (
                load(y + window.leaves[i] * BOX_LEAF + j * LANES) - base if y else splat(1)
            )
        total += block
    return lane_total(total)


cdef void answer_target(JobND* job, int slot, double unit, double* out) noexcept nogil:
    """Answer for one target, whose equivalent weights are the listed weights times `unit`."""
    cdef const WindowND* window = &job.window
    cdef const SamplesND* samples = window.samples
    cdef const RequestND* request = job.request
    cdef double base, rise
    cdef int column
    cdef const double* y
    cdef Py_ssize_t i, sample
    if job.shares:
        for i in range(window.count * BOX_LEAF):
            sample = window.leaves[i // BOX_LEAF] * BOX_LEAF + i % BOX_LEAF
            if sample < samples.size:
                job.shares[samples.rows[sample]] = (<double*>window.weights)[i] * unit
    if request.quantity != ESTIMATE:
        y = samples.y if request.quantity == NOISE else NULL
        out[slot] = sum_against(window, y, 0, True) * unit * unit
        return
    for column in range(samples.columns):
        y = samples.y + column * samples.stride
        base = y[window.heaviest]
        rise = sum_against(window, y, base, False) * unit
        out[slot * samples.columns + column] = rise if request.derivative else base + rise


cdef inline double density_from(const JobND* job, double log_w, double mass) noexcept nogil:
    cdef const WindowND* window = &job.window
    log_w += job.request.log_factor
    if window.samples.neighbors:
        if window.width == LEAST_WIDTH:
            return INFINITY
        log_w += window.samples.axes * log(window.per_width * window.samples.per_width[0])
    if job.request.quantity == LOG_DENSITY or fabs(log_w) > 700:
        log_w += log(mass)
        return log_w if job.request.quantity == LOG_DENSITY else exp(log_w)
    return mass * exp(log_w)


cdef void answer_likelihood(JobND* job, double* out) noexcept nogil:
    cdef LocalSystem* plane = &job.plane
    cdef double beta[MAX_BASIS]
    cdef double link = maximize_likelihood(&job.window, plane, job.window.samples.y, beta)
    cdef int k
    out[0] = link
    for k in range(1, plane.asked):
        out[k - 1] = along(plane, beta, plane.targets[k]) * plane.unit[k - 1]
        if fabs(link) == LIMIT:
            out[k - 1] = 0
        elif not (isfinite(link) and determined(plane, k)):
            out[k - 1] = NAN


cdef int answer_mean(JobND* job, double* out) noexcept nogil:
    """What needs no plane. Returns 1 if it has counted the query as undefined."""
    cdef WindowND* window = &job.window
    cdef const SamplesND* samples = window.samples
    cdef Quantity quantity = job.request.quantity
    cdef const double* y = samples.y if quantity == ESTIMATE else NULL
    cdef double mass, log_w, depth = INFINITY
    if among(window.paths, RUNNING_SUMS) and take_running_sums(window, y):
        job.path = RUNNING_SUMS
        mass, log_w = lane_total(window.mass), window.scale
        out[0] = window.base + lane_total(window.rise) / mass
    else:
        gather(window)
        if not window.count:
            out[0] = -INFINITY if quantity == LOG_DENSITY else 0.0
            job.tally.empty += quantity < DENSITY
            return quantity < DENSITY
        if not traits(samples.kernel).compact:
            depth = min(window.depth, 0.5 * GAUSSIAN_CUTOFF * GAUSSIAN_CUTOFF)
        mass, log_w = (
            weigh_listed(window, window.top, depth, window.weights), window.top + window.offset
        )
        if quantity != LEVERAGE and quantity < DENSITY:
            answer_target(job, 0, 1 / mass, out)
    if quantity >= DENSITY:
        out[0] = density_from(job, log_w, mass)
    elif quantity == LEVERAGE:
        out[0] = exp(min(-log_w, 700)) / mass
    return 0


cdef int answer_from_window(JobND* job, double* out) noexcept nogil:
    """Returns 0, -1 on failure, or 1 if it has counted the query as undefined."""
    cdef WindowND* window = &job.window
    cdef LocalSystem* plane = &job.plane
    cdef const SamplesND* samples = window.samples
    cdef const RequestND* request = job.request
    cdef bint uses_newton = samples.family != LEAST_SQUARES and request.quantity == ESTIMATE
    cdef bint solved, stable
    cdef int k
    window.depth = DROPPED + log(samples.size) + (SLOPE_DEPTH if samples.degree else 0.0)
    window.depth = (
        INFINITY if samples.direct else 0.5 * SEPARATION_REACH * SEPARATION_REACH if uses_newton
        else window.depth
    )
    if request.quantity >= DENSITY or not samples.degree:
        return answer_mean(job, out)
    gather(window)
    if fit_plane(window, plane):
        return -1
    if plane.normal and window.count:
        job.path = NORMAL_EQUATIONS
    solved = window.count > 0 and determined(plane, 0)
    stable = solved and (
        take_equivalent_weights(window, plane, 0) <= MAX_VARIANCE or request.extrapolate
    )
    if count_undefined(job.tally, window.count > 0, solved, stable, 1):
        return 1
    if uses_newton:
        answer_likelihood(job, out)
    elif request.quantity == LEVERAGE:
        out[0] = plane_leverage(window, plane)
    elif not request.derivative:
        answer_target(job, 0, 1, out)
    if not uses_newton:
        for k in range(1, plane.asked):
            if given_up(plane):
                break
            take_equivalent_weights(window, plane, k)
            answer_target(job, k - 1, plane.unit[k - 1] if determined(plane, k) else NAN, out)
    return -1 if given_up(plane) else 0


cdef void start_job(JobND* job, const SamplesND* samples, Py_ssize_t vectors) noexcept nogil:
    """The job has its request, and is followed by room for lists of so many vectors."""
    cdef WindowND* window = &job.window
    cdef int k
    job.plane.terms = basis_size(samples.axes, samples.degree)
    job.plane.asked = 1 + samples.axes * (job.request.derivative > 0)
    job.plane.room, job.plane.capacity, job.plane.full_rank = NULL, 0, 0
    job.plane.length, job.plane.watch = 0, job.request.watch
    window.samples, window.apart = samples, job.request.gap >= 0
    window.paths = paths_for_nd(samples, job.request)
    window.width = window.per_width = 1
    window.running = window.fused = False
    window.log_weights = <vec*>(job + 1)
    window.shapes, window.weights = window.log_weights + vectors, window.log_weights + 2 * vectors
    window.leaves = <Py_ssize_t*>(window.log_weights + 3 * vectors)
    for k in range(samples.axes):
        window.per_binary_width[k] = samples.per_width[k] * sqrt(0.5 * M_LOG2E)


cdef int answer_query(JobND* job, Py_ssize_t query, double* out) noexcept nogil:
    """Returns 0, or -1 on failure."""
    cdef WindowND* window = &job.window
    cdef const SamplesND* samples = window.samples
    cdef const RequestND* request = job.request
    cdef bint sound = True, vast = samples.size * (samples.axes + samples.columns) > MANY_VALUES
    cdef int k, status
    for k in range(samples.axes):
        window.a[k] = request.at[query * samples.axes + k]
        window.a[k] = window.a[k] if isfinite(window.a[k]) else 0.0  # it was finite when checked
    if samples.neighbors:
        window.width = request.widths[query] if request.widths else neighbor_width(window)
        window.per_width = 1 / window.width
    if request.quantity == WIDTH:
        out[0] = window.width
        return -1 if vast and stopped(request.watch) else 0
    if request.missed:
        request.missed[query] = not (
            look_up_box(samples, request, job.box, window.a, out) if job.box
            else look_up_tile(samples, request, window.a, out)
        )
        if not request.missed[query]:
            out[0] = density_from(job, 0, out[0]) if request.quantity >= DENSITY else out[0]
            count_path(&samples.control, CELLS_2D, 1)
        return 0
    job.path = DIRECT_SUMS_ND
    status = answer_from_window(job, out)
    count_path(&samples.control, job.path, 1)
    if status < 0 or vast and stopped(request.watch):
        return -1
    if request.quantity < DENSITY:
        for k in range(answers_each(samples, request)):
            if status or not isfinite(out[k]):
                out[k], sound = NAN, False
    job.tally.singular += not (status or sound)
    return 0


cdef int estimate_nd(
    const SamplesND* samples, const RequestND* request, Py_ssize_t begin, Py_ssize_t end,
    double* out, double* shares, Tally* tally,
) noexcept nogil:
    """Write the answers at the queries begin .. end. The tally counts queries."""
    cdef Py_ssize_t vectors = 0 if request.missed else samples.stride // LANES + LEAF_VECTORS
    cdef void* room = malloc(
        sizeof(JobND) + (3 * vectors + 1) * sizeof(vec) + vectors * sizeof(Py_ssize_t)
    )
    cdef JobND* job = <JobND*>aligned(room)
    cdef void* box_room = NULL
    cdef Py_ssize_t query
    cdef int status = 0
    if not room:
        return -1
    job.box = NULL
    if request.missed and request.listed:
        box_room = malloc(sizeof(QueryBox) + sizeof(vec))
        job.box = new_box(samples, request, begin, end, box_room) if box_room else NULL
        count_path(&samples.control, QUERY_BOXES, end - begin)
        if not job.box:
            status, end = -1 if not box_room or stopped(request.watch) else 0, begin
    job.request, job.tally, job.shares = request, tally, shares
    start_job(job, samples, vectors)
    while begin < end and not status:
        query = request.listed[begin] if request.listed else begin
        status = answer_query(job, query, out + query * answers_each(samples, request))
        begin += 1
    free(box_room)
    free(job.plane.room)
    free(room)
    return status
