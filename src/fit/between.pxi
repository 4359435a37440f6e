# A blend at any query, from its values at the nodes. No fit is asked about a gap.
#
# Between two nodes it is the shape-preserving cubic of Fritsch and Butland, and so a convex mix of
# their two values. It is level between a node and a jump. Beyond the samples, it goes on along the
# chord of its last half bandwidth.
#
# Uses shared: costs
# Uses driver: chunks, requests
# Uses noise: spots
# Uses chain: blend
# Uses fit: engine, link, curve, nodes

cdef double NEAR_TIE = 1.0 / 64  # of a gap: nodes closer than this show no slope but rounding


cdef struct Nodes:
    # On a circle, they go on round it: node -1 is the last, a period earlier.
    const Axis* x
    Point origin
    const double* values
    double period


cdef struct Chord:
    # An answer is (1 - share) times the value of one node, plus share times that of another.
    Py_ssize_t near, far
    double start, length  # the place of the near one, and the distance on to the other
    double slopes[2]  # of the share at the two, over that of the chord
    double low, high  # it serves the places above the first, up to the second
    double reach  # from the near one, beyond which an estimate is undefined


cdef inline Py_ssize_t turned(const Nodes* nodes, Py_ssize_t i) noexcept nogil:
    return i + nodes.x.size if i < 0 else i - nodes.x.size if i >= nodes.x.size else i


cdef inline double place_of(const Nodes* nodes, Py_ssize_t i) noexcept nogil:
    return offset_of(nodes.x, turned(nodes, i), nodes.origin) + nodes.period * (
        (i >= nodes.x.size) - (i < 0)
    )


cdef Py_ssize_t node_beyond(
    const Nodes* nodes, Py_ssize_t node, Py_ssize_t limit, double distance
) noexcept nogil:
    """The first on the way to `limit` that is over this far off, or else that one."""
    cdef Py_ssize_t middle, low = node, step = 1 if limit > node else -1, high = node + step
    cdef double start = place_of(nodes, node)
    while (limit - high) * step > 0 and not fabs(place_of(nodes, high) - start) > distance:
        low, high = high, high + (high - node)
    high = high if (limit - high) * step > 0 else limit
    while (high - low) * step > 1:
        middle = (low + high) >> 1
        if fabs(place_of(nodes, middle) - start) > distance:
            high = middle
        else:
            low = middle
    return high


cdef double end_slope(
    const Nodes* nodes, Py_ssize_t node, Py_ssize_t other, Py_ssize_t limit
) noexcept nogil:
    """At this end of a gap, over that of its chord. It is NaN if no node lies beyond."""
    cdef double gap = fabs(place_of(nodes, other) - place_of(nodes, node))
    cdef Py_ssize_t outer = node_beyond(nodes, node, limit, NEAR_TIE * gap)
    cdef double step = fabs(place_of(nodes, outer) - place_of(nodes, node)) / gap
    cdef double own = nodes.values[turned(nodes, node)] / 2
    cdef double ratio = (own - nodes.values[turned(nodes, outer)] / 2) / (
        step * (nodes.values[turned(nodes, other)] / 2 - own)
    )
    if not step > NEAR_TIE * NEAR_TIE:
        return NAN
    return 3 * (1 + step) / ((2 + step) / ratio + 1 + 2 * step) if ratio > 0 else 0.0


cdef Chord chord_beyond(
    const Curve* curve, const Nodes* nodes, Py_ssize_t node, Py_ssize_t limit, bint level
) noexcept nogil:
    cdef double start = place_of(nodes, node), span = fabs(place_of(nodes, limit) - start)
    cdef double reach = min(bandwidth_near(&curve.blend, start), span / 2)
    cdef Py_ssize_t far = node_beyond(nodes, node, limit, reach / 2)
    cdef double length = place_of(nodes, far) - start
    cdef Chord chord = Chord(node, far, start, length, [1, 1], 0, 0, max(reach, fabs(length)))
    if level or not length:
        chord.far, chord.length = node, INFINITY
    return chord


cdef Chord chord_at(
    const Curve* curve, const Pass* one, const Nodes* nodes, double place, bint level
) noexcept nogil:
    """With `level`, it does not slope beyond the samples."""
    cdef Py_ssize_t index = side_of(one, place), n = nodes.x.size
    cdef Section side = side_at(curve, one, nodes.x, index)
    cdef Py_ssize_t passed = count_up_to(nodes.x, nodes.origin, place)
    cdef Py_ssize_t after = min(max(passed, side.first), side.end)
    cdef Chord chord = Chord(after - 1, after, 0, INFINITY, [1, 1], -INFINITY, INFINITY, INFINITY)
    if nodes.period:
        side.first, side.end = -n, 2 * n
    if after == side.first:
        chord.near = after
        if not index:
            chord = chord_beyond(curve, nodes, after, side.end - 1, level)
        chord.low, chord.high = one.cuts[index - 1] if index else -INFINITY, place_of(nodes, after)
    elif after == side.end:
        chord.far = after - 1
        if index == one.cut_count:
            chord = chord_beyond(curve, nodes, after - 1, side.first, level)
        chord.low = place_of(nodes, after - 1)
        chord.high = one.cuts[index] if index < one.cut_count else INFINITY
    else:
        chord.low = chord.start = place_of(nodes, after - 1)
        chord.high = place_of(nodes, after)
        chord.length = chord.high - chord.low
        chord.slopes[0] = end_slope(nodes, after - 1, after, side.first)
        chord.slopes[1] = end_slope(nodes, after, after - 1, side.end - 1)
        if isnan(chord.slopes[0]):  # as for a natural spline
            chord.slopes[0] = 1.0 if isnan(chord.slopes[1]) else (3 - chord.slopes[1]) / 2
        if isnan(chord.slopes[1]):
            chord.slopes[1] = (3 - chord.slopes[0]) / 2
    chord.near, chord.far = turned(nodes, chord.near), turned(nodes, chord.far)
    return chord


cdef inline double share_of_far(const Chord* chord, double place) noexcept nogil:
    cdef double t = (place - chord.start) / chord.length
    if t <= 0:
        return t
    return t + t * (1 - t) * ((chord.slopes[0] - 1) * (1 - t) - (chord.slopes[1] - 1) * t)


cdef int node_values(
    const Curve* curve, int number, const Request* request, const double** values, Runner* runner
) noexcept nogil:
    """They are made when first needed, and kept. Threads may race to do so."""
    cdef int row = min(<int>request.quantity, <int>WIDTH + 1)
    cdef void** slot = curve.passes[number].nodes + row * (MAX_DEGREE + 1) + request.derivative
    cdef Request estimates = request[0]
    cdef const double* centre = NULL
    cdef double* made
    cdef int status = 0
    if not published(slot):
        estimates.quantity, made = ESTIMATE, new_doubles(curve.passes.samples.x.size)
        if request.quantity == SPREAD:
            status = node_values(curve, number, &estimates, &centre, runner)
        status = status or (0 if made else KERNSMOOTH_NO_MEMORY)
        status = status or mix_nodes(curve, number, request, centre, made, runner)
        if status or not publish(slot, made):
            free(made)
    values[0] = <const double*>published(slot)
    return status


cdef int answer_blend(
    const Curve* curve, int number, const Request* request, double* out, Tally* tally,
    Runner* runner,
) noexcept nogil:
    """At sorted queries. A variance is that of fits with a correlation of 1, so a little large."""
    cdef Nodes nodes = Nodes(&curve.passes.samples.x, curve.blend.origin, NULL, curve.fit.period)
    cdef bint own = request.at.hi == nodes.x.hi and request.at.size == nodes.x.size
    cdef bint squared = request.quantity == VARIANCE or request.quantity == NOISE
    cdef bint level = request.derivative or not (request.quantity == ESTIMATE or squared)
    cdef Family family = curve.window.plan.family
    cdef Tally found = Tally(0, 0, 0)
    cdef double place, share, near, far
    cdef Chord chord = Chord(0, 0, 0, 1, [1, 1], NAN, NAN, 0)
    cdef Py_ssize_t i
    cdef int status = node_values(curve, number, request, &nodes.values, runner)
    if status:
        return status
    for i in range(request.at.size):
        if own:
            out[i] = nodes.values[i]
        else:
            place = offset_of(&request.at, i, nodes.origin)
            if not chord.low < place < chord.high:
                chord = chord_at(curve, curve.passes + number, &nodes, place, level)
            share = share_of_far(&chord, place)
            near, far = nodes.values[chord.near], nodes.values[chord.far]
            out[i] = near if not share else near + 2 * share * (far / 2 - near / 2)
            if share < 0 and squared:
                out[i] = near - share * (near + far)
            elif share < 0 and family:
                out[i] = min(max(out[i], 0.0), 1.0 if family == BINOMIAL else INFINITY)
            if not request.extrapolate and fabs(place - chord.start) > chord.reach:
                out[i], found.unstable = NAN, found.unstable + 1
                continue
            if not i & (CHUNK - 1) and i and interruption(runner):
                return INTERRUPTED
        if squared or request.quantity == WIDTH:
            out[i] = out[i] * out[i] if squared else exp(out[i])
        if not fabs(out[i]) < INFINITY:
            out[i], found.singular = NAN, found.singular + 1
    add_tally(tally, &found)
    return 0


cdef int ask_blended_links(
    const Links* links, const Request* request, double* out, Tally* tally, Runner* runner
) noexcept nogil:
    return answer_blend(<const Curve*>links.source, 0, request, out, tally, runner)


cdef int weigh_blend(
    const Curve* curve, int number, const Request* request, double* out, Tally* tally,
    Runner* runner,
) noexcept nogil:
    """As `weigh_pass`."""
    cdef Nodes nodes = Nodes(&curve.passes.samples.x, curve.blend.origin, NULL, curve.fit.period)
    cdef double share, place = offset_of(&request.at, 0, nodes.origin)
    cdef const Pass* one = curve.passes + number
    cdef Chord chord
    cdef int status = answer_blend(curve, number, request, &share, tally, runner) or (
        node_values(curve, number, request, &nodes.values, runner)
    )
    memset(out, 0, one.seen.x.size * sizeof(double))
    if status or undefined_count(tally):
        return status
    chord = chord_at(curve, one, &nodes, place, request.derivative)
    share = share_of_far(&chord, place)
    return weigh_node(curve, number, request, chord.near, 1 - share, out, runner) or (
        share != 0 and weigh_node(curve, number, request, chord.far, share, out, runner)
    )
