# A blend at its nodes: the shares times exact fits. Those of a curve are the samples of its first
# pass, and those of a density are the queries.
#
# A rung that has no answer at a node hands its share to the next wider one.
#
# Uses driver: chunks, pool, prepared, requests, evaluate
# Uses noise: spots
# Uses chain: blend
# Uses density: rungs
# Uses fit: copies, engine, link, curve

cdef double GLOBAL_LINE = 0.3  # of the range of x, as a Gaussian bandwidth
cdef double LEAST_SHARE = 1e-13

cdef enum:
    NODE_BLOCK = 256  # nodes, that are passed over together where a rung has no share
    JOINED_RUNS = 32  # nodes between two runs of a rung, for which a second call would cost more
    # Of the widest rung, for any node that it leaves: at its own degree, and in all.
    NEAR_WIDENINGS = 3
    WIDENINGS = 7


cdef struct Section:
    # What lies between two jumps.
    Py_ssize_t first, end  # of the nodes
    Py_ssize_t first_seen, end_seen  # of the samples


cdef struct Mixing:
    const Curve* curve
    Pass* one
    const Axis* nodes
    Request request
    Prepared* line  # of the samples of the side
    const double* centre  # for a spread, the blend itself
    double unit  # and its size, so that no square overflows
    double* out
    double* taken  # the share that each node has had
    double* shares
    double* values
    Runner* runner


cdef inline Py_ssize_t count_up_to(const Axis* x, Point origin, double place) noexcept nogil:
    cdef Py_ssize_t middle, low = 0, high = x.size
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if offset_of(x, middle, origin) <= place else (low, middle)
    return low


cdef inline Py_ssize_t side_of(const Pass* one, double place) noexcept nogil:
    cdef Py_ssize_t middle, low = 0, high = one.cut_count
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if one.cuts[middle] < place else (low, middle)
    return low


cdef Section side_at(
    const Curve* curve, const Pass* one, const Axis* nodes, Py_ssize_t index
) noexcept nogil:
    cdef Point origin = curve.blend.origin
    cdef Section side = Section(0, nodes.size, 0, one.seen.x.size)
    if index:
        side.first = count_up_to(nodes, origin, one.cuts[index - 1])
        side.first_seen = count_up_to(&one.seen.x, origin, one.cuts[index - 1])
    if index < one.cut_count:
        side.end = count_up_to(nodes, origin, one.cuts[index])
        side.end_seen = count_up_to(&one.seen.x, origin, one.cuts[index])
    return side


cdef int open_side(Mixing* job, Section side) noexcept nogil:
    """With no jump, the engine of the pass serves. The caller closes it, whatever the status."""
    cdef Plan plan = job.one.line.plan
    job.line = job.one.line
    if not job.one.cut_count:
        return 0
    plan.x = axis_from(plan.x, side.first_seen, side.end_seen - side.first_seen)
    plan.y += side.first_seen
    if plan.w:
        plan.w += side.first_seen
    job.line = new_prepared(&plan, False)
    if not job.line:
        return KERNSMOOTH_NO_MEMORY
    job.line.y_unit = job.one.line.y_unit
    return survey_plan(&job.line.plan, job.runner)


cdef inline int close_side(Mixing* job, int status) noexcept nogil:
    if job.line != job.one.line:
        discard(job.line)
    return status


cdef Prepared engine_of(const Mixing* job, const Rung* rung) noexcept nogil:
    """It borrows from the side's.

    A rung that suits the curve may flatten its slope, as a line does at an inflection. So a blend
    that chose its degrees takes derivatives from cubics, but for its lines that are as good as
    global. Otherwise a line is raised only to the degree that the derivative needs.
    """
    cdef const Blend* blend = &job.curve.blend
    cdef const Survey* survey = &job.line.plan.survey
    cdef double span = (survey.x_max - survey.x_min) * FROM_GAUSSIAN[<int>job.line.plan.kernel]
    cdef Prepared engine
    memset(&engine, 0, sizeof(engine))
    engine.plan, engine.y_unit = job.line.plan, job.line.y_unit
    engine.plan.bandwidth, engine.plan.degree = rung.bandwidth, rung.degree
    if job.request.derivative and blend.any_degree and (
        rung.degree == 2 or rung.degree and rung.bandwidth < GLOBAL_LINE * span
    ):
        engine.plan.degree = 3
    elif rung.degree:
        engine.plan.degree = max(rung.degree, job.request.derivative)
    else:
        engine.plan.family, engine.plan.runs = LEAST_SQUARES, NULL
    return engine


cdef int ask_rung(Mixing* job, const Rung* rung, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
    """Write its `values` at these nodes, on the scale on which they are mixed."""
    cdef Prepared engine = engine_of(job, rung)
    cdef Request request = job.request
    cdef double* values = job.values + first
    cdef Tally unused = Tally(0, 0, 0)
    cdef Py_ssize_t i, count = end - first
    cdef Pass one
    cdef int status
    request.at = axis_from(job.nodes[0], first, count)
    request.quantity = ESTIMATE if job.centre else request.quantity
    one.line, one.space = &engine, NULL
    if job.curve.blend.support.rows and request.quantity != WIDTH:
        engine.plan.degree = 0
        return ask_density(&engine, &job.curve.blend.support, request, values, job.runner)
    if request.quantity == WIDTH or request.derivative > engine.plan.degree:
        for i in range(count):
            values[i] = log(rung.bandwidth) if request.quantity == WIDTH else 0.0
        status = 0
    elif engine.plan.family and request.quantity == ESTIMATE:
        status = answer_means(
            Links(ask_likelihood, &one, job.curve.fit, True), request, dense(values, 1), &unused,
            job.runner,
        )
    else:
        status = evaluate(&engine, request, True, values, &unused, job.runner)
    for i in range(count if job.centre else 0):
        values[i] = ((values[i] / 2 - job.centre[first + i] / 2) / job.unit) ** 2
    for i in range(count if request.quantity == VARIANCE or request.quantity == NOISE else 0):
        values[i] = sqrt(fabs(values[i]))  # as if the fits had a correlation of 1
    return status


cdef int add_run(Mixing* job, const Rung* rung, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
    cdef int status = ask_rung(job, rung, first, end)
    cdef double* out = job.out
    cdef double* taken = job.taken
    cdef double share, value
    cdef bint sound
    cdef Py_ssize_t i
    for i in range(first, first if status else end):
        value = job.values[i]
        sound = fabs(value) < INFINITY
        share, value = (job.shares[i], value) if sound else (0.0, 0.0)
        out[i], taken[i] = out[i] + share * value, taken[i] + share
    return status or (end - first > LONG_PASS // 8 and interruption(job.runner))


cdef inline bint all_taken(const double* taken, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(first, end):
        if taken[i] < 1 - LEAST_SHARE:
            return False
    return True


cdef int add_rung(Mixing* job, const Rung* rung, Section side) noexcept nogil:
    cdef const Axis* nodes = job.nodes
    cdef Point origin = job.curve.blend.origin
    cdef Py_ssize_t i, end, block = side.first, first = -1, last = 0
    cdef Py_ssize_t knot = knot_before(rung, offset_of(nodes, block, origin))
    cdef double share
    cdef int status = 0
    while block < side.end and not status:
        end = min(block + NODE_BLOCK, side.end)
        if not held_at(rung, &knot, offset_of(nodes, block, origin)) and (
            knot + 1 == rung.size or not rung.knots[knot + 1].held
            and offset_of(nodes, end - 1, origin) <= rung.knots[knot + 1].place
        ) or all_taken(job.taken, block, end):
            status, first, block = first >= 0 and add_run(job, rung, first, last + 1), -1, end
        for i in range(block, end):
            share = held_at(rung, &knot, offset_of(nodes, i, origin)) - job.taken[i]
            job.shares[i] = share if share > LEAST_SHARE else 0.0
            if share > LEAST_SHARE:
                if first >= 0 and i - last > JOINED_RUNS:
                    status, first = status or add_run(job, rung, first, last + 1), -1
                first, last = first if first >= 0 else i, i
        block = end
    return status or first >= 0 and add_run(job, rung, first, last + 1)


cdef inline Rung rung_at(const Mixing* job, int index, Knot* whole) noexcept nogil:
    """Beyond the blend's own come wider ones; and then far wider means, or fits of the least degree
    that has the derivative."""
    cdef const Blend* blend = &job.curve.blend
    cdef int beyond = index - blend.count + 1
    cdef Rung widest
    if beyond <= 0:
        return blend.rungs[index]
    whole[0] = Knot(0, 1)
    widest = blend.rungs[blend.count - 1]
    if beyond <= NEAR_WIDENINGS:
        return Rung(in_range(widest.bandwidth * pow(1.5, beyond)), widest.degree, whole, 1, 1)
    beyond -= NEAR_WIDENINGS - 1
    return Rung(
        in_range(ldexp(widest.bandwidth, beyond * beyond * beyond)), job.request.derivative, whole,
        1, 1,
    )


cdef int mix_side(Mixing* job, Section side) noexcept nogil:
    cdef int k, status = open_side(job, side)
    cdef Knot whole
    cdef Rung rung
    for k in range(job.curve.blend.count + WIDENINGS):
        if status or all_taken(job.taken, side.first, side.end):
            break
        rung = rung_at(job, k, &whole)
        status = add_rung(job, &rung, side)
    return close_side(job, status)


cdef Mixing new_mixing(
    const Curve* curve, int number, const Request* request, double* out, Pool* pool, Runner* runner
) noexcept nogil:
    """A light or absent row leaves a narrow fit free to swing. A guarded blend then goes wider."""
    cdef const Axis* nodes = &request.at if curve.blend.support.rows else &curve.passes.samples.x
    cdef Py_ssize_t n = nodes.size
    cdef Pass* one = curve.passes + number
    cdef bint wary = (
        curve.blend.guarded and one.seen.w != NULL and not (request.derivative or curve.linked)
    )
    cdef Request asked = new_request(request.at, request.quantity, request.derivative, not wary)
    cdef double* taken = doubles_from(pool, n)
    asked.total = request.total
    if taken:
        memset(taken, 0, n * sizeof(double))
    return Mixing(
        curve, one, nodes, asked, NULL, NULL, 1, out, taken, doubles_from(pool, n),
        doubles_from(pool, n), runner,
    )


cdef int mix_nodes(
    const Curve* curve, int number, const Request* request, const double* centre, double* out,
    Runner* runner,
) noexcept nogil:
    cdef Pool pool = Pool(NULL, 0)
    cdef Mixing job = new_mixing(curve, number, request, out, &pool, runner)
    cdef Py_ssize_t i, n = job.nodes.size
    cdef const Prepared* line = job.one.line
    cdef double lowest = -INFINITY, highest = INFINITY
    cdef int status = pool.status
    job.centre = centre
    if centre:
        job.unit = kernels.largest_size(centre, n)
        job.unit = job.unit if DBL_MIN < job.unit < INFINITY else 1.0
    memset(out, 0, n * sizeof(double))
    for i in range(job.one.cut_count + 1):
        status = status or mix_side(&job, side_at(curve, job.one, job.nodes, i)) or (
            i & 255 == 255 and interruption(runner)
        )
    if curve.blend.guarded and request.quantity == ESTIMATE and not request.derivative:
        lowest, highest = line.plan.survey.y_min * line.y_unit, line.plan.survey.y_max * line.y_unit
        if curve.linked:
            lowest, highest = curve.lowest, curve.highest
    for i in range(0 if status else n):
        out[i] = 2 * job.unit * sqrt(out[i]) if centre else out[i]
        out[i] = min(max(out[i], lowest), highest) if job.taken[i] > 0.5 else NAN
    return drain(&pool, status)


cdef bint held_in_range(
    const Pass* one, Section side, const double* weights, double factor, double* out
) noexcept nogil:
    cdef const Plan* plan = &one.line.plan
    cdef double low = plan.survey.y_min, high = plan.survey.y_max, rise = 0
    cdef Py_ssize_t i
    for i in range(side.first_seen, side.end_seen):
        rise += weights[i - side.first_seen] * ((plan.y[i] - low) / (high - low))
    for i in range(plan.x.size if fabs(rise - 0.5) > 0.5 + LEAST_SHARE else 0):
        if plan.y[i] == (high if rise > 0 else low):
            out[i] += factor
            return True
    return False


cdef int weigh_node(
    const Curve* curve, int number, const Request* request, Py_ssize_t node, double factor,
    double* out, Runner* runner,
) noexcept nogil:
    """Add the equivalent weights of the samples that are seen, times the factor. Where the blend
    was held within the range of y, the sample at that end has all the weight."""
    cdef Pool pool = Pool(NULL, 0)
    cdef Mixing job = new_mixing(curve, number, request, NULL, &pool, runner)
    cdef double place = offset_of(&curve.passes.samples.x, node, curve.blend.origin)
    cdef Section side = side_at(curve, job.one, job.nodes, side_of(job.one, place))
    cdef Py_ssize_t i, knot, count = side.end_seen - side.first_seen
    cdef double* weights = doubles_from(&pool, 2 * count)
    cdef double taken = 0, share
    cdef Prepared engine
    cdef Tally tally
    cdef Knot whole
    cdef Rung rung
    cdef int k, status
    if pool.status:
        return drain(&pool, 0)
    status = open_side(&job, side)
    job.request.at = axis_from(curve.passes.samples.x, node, 1)
    memset(weights, 0, count * sizeof(double))
    for k in range(curve.blend.count + WIDENINGS):
        rung, tally = rung_at(&job, k, &whole), Tally(0, 0, 0)
        knot = knot_before(&rung, place)
        share = held_at(&rung, &knot, place) - taken
        if status or not share > LEAST_SHARE:
            continue
        engine = engine_of(&job, &rung)
        memset(weights + count, 0, count * sizeof(double))
        if request.derivative <= engine.plan.degree:
            status = weigh_samples(&engine, job.request, weights + count, &tally, runner)
        for i in range(0 if undefined_count(&tally) else count):
            weights[i] += share * weights[count + i]
        taken += 0.0 if undefined_count(&tally) else share
    if request.derivative or not (
        curve.blend.guarded and held_in_range(job.one, side, weights, factor, out)
    ):
        for i in range(count):
            out[side.first_seen + i] += factor * weights[i]
    return drain(&pool, close_side(&job, status))
