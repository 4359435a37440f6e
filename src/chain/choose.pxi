# The default's selector, from sorted samples to a blend or to the scores of single bandwidths.
#
# Uses driver: chunks, pool
# Uses noise: spots, details
# Uses chain: ladder, climb, selection, blend

cdef double JUMP_COST = 0.3  # nats, times the logarithm of the number of places for it
cdef double SMOOTHING_PACE = 3.5  # the shares are smoothed over a bandwidth divided by this

# Nats for each degree of freedom, beyond what leaving out costs, times the logarithm of the number
# of places for it: for normal noise; more under the heaviest tails; and more for a derivative.
cdef double PENALTY = 0.1, HEAVY_PENALTY = 0.5, SLOPE_PENALTY = 0.15


cdef inline double for_derivative(int derivative, int degree) noexcept nogil:
    """No sample shows a derivative. So its bandwidth is a parabola's for the curve, whose bias is
    of about the same order, times this."""
    return 0.7 if derivative == 1 and 0 <= degree < 3 else 1.0


cdef double* keep_jumps(Selection* own, Spots spots, double* jumps) noexcept nogil:
    """Climb with those of the proposals that pay for themselves. Returns those, and infinity."""
    cdef Ladder* ladder = &own.ladder
    cdef Py_ssize_t i, k = 0, count = 0
    cdef double* kept
    cdef double* losses
    cdef double gain = 0, none = INFINITY
    while jumps[count] < spots.each[spots.size - 1].x:
        count += 1
    climb(ladder, spots, jumps, False)
    kept = doubles_from(&own.pool, count + 1)
    losses = doubles_from(&own.pool, spots.size * (count > 0))
    if own.pool.status or not count:
        return jumps
    blend_rows(ladder, ladder.rungs.losses, losses)
    climb(ladder, spots, &none, True)
    blend_rows(ladder, ladder.rungs.losses, ladder.sizes)
    count = 0
    for i in range(spots.size):
        gain += ladder.sizes[i] - losses[i]
        if i + 1 == spots.size or spots.each[i + 1].x > jumps[k] / 2 + jumps[k + 1] / 2 and (
            jumps[k + 1] < spots.each[spots.size - 1].x
        ):
            kept[count] = jumps[k]
            count, k, gain = count + (gain > JUMP_COST * log(own.spots.size)), k + 1, 0
    kept[count] = INFINITY
    give_back(&own.pool, losses)
    if count:
        climb(ladder, spots, kept, True)
    return kept


cdef int note_shares(
    const Selection* own, Stretch stretch, Py_ssize_t i, double place, Blend* blend
) noexcept nogil:
    """Those of this spot, at this place."""
    cdef const Chain* chain = &own.ladder.rungs.chain
    cdef const double* row = own.ladder.rungs.shares + i * chain.kinds * chain.levels
    cdef double shares[2 * MOST_LEVELS]
    cdef int level, kind, top = own.ladder.levels - 1
    memset(shares, 0, blend.count * sizeof(double))
    for kind in range(chain.kinds):
        shares[blend.count - 1] += row[kind * chain.levels + top]
        for level in range(top):
            shares[(stretch.lowest + level) * chain.kinds + kind] = row[kind * chain.levels + level]
    return add_shares(blend, place, shares) or own.ladder.family and add_knot(
        &blend.pilot, place, own.ladder.links[i] + log(own.units.y_unit)
    )


cdef int blend_stretch(Selection* own, Stretch stretch, Blend* blend) noexcept nogil:
    cdef const Spot* each = stretch.spots.each
    cdef const double* jumps
    cdef Py_ssize_t i
    cdef int status = 0
    while own.jumps[0] < each.x:
        own.jumps += 1
    jumps = keep_jumps(own, stretch.spots, own.jumps)
    kernels.smooth_shares(&own.ladder.rungs.chain, SMOOTHING_PACE, own.ladder.rungs.shares)
    for i in range(stretch.end):
        while jumps[0] < each[i].x:
            if i >= stretch.first:
                blend.jumps[blend.jump_count] = jumps[0]
                blend.jump_count += 1
                status |= note_shares(own, stretch, i - 1, jumps[0], blend)
                status |= note_shares(own, stretch, i, jumps[0], blend)
            jumps += 1
        if i >= stretch.first:
            status |= note_shares(own, stretch, i, each[i].x, blend)
    return status or own.pool.status


cdef int in_units_of_x(Rung* rung, const Units* units, bint circle) noexcept nogil:
    """On a circle, its knots repeat a turn earlier and later, to cover the samples wherever they
    are cut."""
    cdef Rung own = rung[0]
    cdef const Knot* knot
    cdef Py_ssize_t i
    cdef int turn, status = 0
    rung[0] = Rung(in_range(own.bandwidth * fabs(units.unit)), own.degree, NULL, 0, 0)
    for turn in range(-circle, circle + 1):
        for i in range(own.size):
            knot = own.knots + (i if units.unit > 0 else own.size - 1 - i)
            status |= add_knot(
                rung, units.start + knot.place * units.unit + turn * fabs(units.unit), knot.held
            )
    free(own.knots)
    return status


cdef int finish_blend(Blend* blend, const Units* units, bint circle) noexcept nogil:
    cdef Py_ssize_t i, size = blend.jump_count
    cdef int k, status = in_units_of_x(&blend.pilot, units, circle)
    drop_idle_rungs(blend)
    blend.origin = units.origin
    for i in range(size):
        blend.jumps[i] = units.start + blend.jumps[i] * units.unit
    for i in range(size // 2 if units.unit < 0 else 0):
        blend.jumps[i], blend.jumps[size - 1 - i] = blend.jumps[size - 1 - i], blend.jumps[i]
    for k in range(blend.count):
        status |= in_units_of_x(blend.rungs + k, units, circle)
    return status


cdef int choose_blend(
    const Plan* plan, double period, int degree, int derivative, Blend* blend, Runner* runner
) noexcept nogil:
    """With Gaussian bandwidths. The blend starts as zeros, and the caller discards it."""
    cdef Selection own
    cdef int k, kinds, scored = 2 if derivative and degree > 0 else degree
    cdef int status = open_selection(&own, plan, period, scored, True, runner)
    cdef Py_ssize_t i, jumps = 0, count
    if status:
        return drain(&own.pool, status)
    count = stretch_count(&own)
    while own.jumps[jumps] < INFINITY:
        jumps += 1
    kinds = own.ladder.scores.kinds
    blend.jumps, blend.guarded, blend.gap = new_doubles(jumps), True, own.gap
    blend.any_degree = degree < 0
    blend.rungs = <Rung*>calloc(own.levels * kinds, sizeof(Rung))
    if not (blend.jumps and blend.rungs):
        return drain(&own.pool, KERNSMOOTH_NO_MEMORY)
    blend.count, own.ladder.levels = (own.levels - 1) * kinds + 1, own.levels
    for k in range(blend.count):
        blend.rungs[k] = Rung(
            bandwidth_at(&own, k // kinds) * for_derivative(derivative, degree),
            degree_of(&own.ladder, k // kinds, k % kinds) if degree < 0 else degree, NULL, 0, 0,
        )
    own.ladder.penalty = (
        PENALTY + HEAVY_PENALTY * own.ladder.heaviness + SLOPE_PENALTY * (derivative > 0)
    )
    for i in range(count):
        status = status or blend_stretch(&own, open_stretch(&own, i, False), blend)
        status = status or interruption(runner)
    return drain(&own.pool, status or finish_blend(blend, &own.units, own.circle))


cdef int score_bandwidths(
    const Plan* plan, double period, double* bandwidths, double* scores, int* count, double* gap,
    Runner* runner,
) noexcept nogil:
    """For up to MOST_LEVELS Gaussian bandwidths, at the plan's degree: the weighted mean of the
    squares that the chain is charged, with their penalties. """
    cdef Selection own
    cdef Ladder* ladder = &own.ladder
    cdef int k, status = open_selection(&own, plan, period, plan.degree, False, runner)
    cdef Py_ssize_t i, index, place, stretches = 0 if status else stretch_count(&own)
    cdef double none = INFINITY, total = 0, unit
    cdef const Spot* spot
    cdef Stretch stretch
    memset(scores, 0, MOST_LEVELS * sizeof(double))
    # One choice for all of x needs no penalty, but for the doubt in how far errors are shared.
    ladder.penalty = 0.0 if status else PENALTY * (1 - 1 / long_run(ladder.sharing))
    for index in range(stretches):
        stretch = open_stretch(&own, index, True)
        climb(ladder, stretch.spots, &none, False)
        for i in range(stretch.first, stretch.end):
            spot, place = stretch.spots.each + i, i * ladder.scores.levels
            unit, total = 2 * ladder.scales[i] * ladder.scales[i] / spot.rows, total + spot.w
            for k in range(ladder.levels):
                scores[k] += spot.w / spot.precision * (
                    ladder.scores.charged[place + k] + unit * ladder.scores.leverages[place + k]
                )
        status = interruption(runner)
        if status:
            break
    count[0], gap[0] = 0 if status else own.levels, 0.0 if status else own.gap
    for k in range(count[0]):
        bandwidths[k] = in_range(bandwidth_at(&own, k) * fabs(own.units.unit))
        scores[k] *= own.units.y_unit / total * (1.0 if plan.family else own.units.y_unit)
    return drain(&own.pool, status)
