# Rows of many groups as they come, each for the state of its own in running/decayed.pxi.
#
# Uses shared: tolerances
# Uses base: positions
# Uses running: decayed

cdef inline bint sweep_rows_of(
    Plan rows, bint omit, const Py_ssize_t* numbers,
    Entity* entities, Py_ssize_t groups, Quantity quantity, Rule rule, double* out, Tally* tally,
) noexcept nogil:
    cdef double factors[DECAY_BLOCK]
    cdef double losses[DECAY_BLOCK]
    cdef Entity* owners[DECAY_BLOCK]
    cdef bint moved_on[DECAY_BLOCK]
    cdef bint fine = quantity == TOTAL  # the others are ratios, in which the rounding cancels
    cdef bint sound = True, counted = rule.strict or rule.fewest > 1
    cdef Py_ssize_t i, known
    cdef double w, value
    cdef Entity* one
    cdef Decay decay
    cdef Point x
    for i in range(rows.x.size):
        if <size_t>numbers[i] >= <size_t>groups:
            return False
        x, one = point(&rows.x, i), entities + numbers[i]
        owners[i], factors[i] = one, between(x, one.state.last) if one.state.per_weight else 0.0
        one.state.last, one.state.per_weight, moved_on[i] = x, 1, factors[i] > 0
        sound &= (factors[i] >= 0) & (fabs(x.hi) <= LARGEST_POSITION)
    take_decays(factors, <double*>losses if fine else NULL, rows.x.size, rows.bandwidth)
    for i in range(rows.x.size):
        one, w = owners[i], rows.w[i] if rows.w else 1.0
        decay = Decay(factors[i], losses[i] if fine else 0.0, fine)
        if rule.strict and moved_on[i]:
            one.earlier_count, one.earlier = one.count, one.state.latest
            one.earlier = decayed(one.earlier, decay) if quantity == TOTAL else one.earlier
        if fabs(rows.y[i]) < DECAYED_RANGE and 1 / DECAYED_RANGE < w < DECAYED_RANGE:
            value = rows.z[i] if quantity > DEVIATION and rows.z else 0.0
            sound &= fabs(value) < DECAYED_RANGE
            if one.absent:
                decay, one.absent = Decay(decayed(one.waited, decay), 0, fine), False
            value = take_decayed(
                &one.state, decay, rows.y[i], value, w, not rows.w, quantity, rule.ddof
            )
            one.state.latest, one.count = value, one.count + 1
        else:
            sound &= is_absent(rows.y[i], w, omit)
            one.waited, one.absent = decayed(one.waited if one.absent else 1.0, decay), True
            if quantity == TOTAL:
                one.state.latest = decayed(one.state.latest, decay)
            value = one.state.latest
        known = one.earlier_count if rule.strict else one.count
        out[i] = one.earlier if rule.strict else value
        if counted and known < rule.fewest or not known:
            out[i] = 0.0 if quantity == TOTAL and rule.fewest < 2 else NAN
            tally.empty += not (rule.quiet or quantity == TOTAL)
        elif quantity != ESTIMATE:
            tally.singular += out[i] != out[i]
    return sound


cdef inline bint is_absent(double y, double w, bint omits) noexcept nogil:
    """And not merely bad, or out of range."""
    if fabs(y) == INFINITY or w == INFINITY or w < 0:
        return False
    return omits if y != y or w != w else w == 0


cdef bint sweep_rows(
    const Plan* rows, const Request* request, bint omit, const Py_ssize_t* numbers,
    Entity* entities, Py_ssize_t groups, double* out, Tally* tally,
) noexcept nogil:
    """Up to DECAY_BLOCK rows as they come, each for the state of its group. Returns False if one
    goes back in x, is in no group, is bad or is out of range."""
    cdef Quantity quantity = request.quantity
    cdef Rule rule = request.rule
    cdef Plan plain = rows[0]
    if quantity == ESTIMATE and not (rule.quiet or rows.w):
        plain.w, rule = NULL, Rule(False, False, 1, 0, 0)
        return sweep_rows_of(plain, omit, numbers, entities, groups, ESTIMATE, rule, out, tally)
    return sweep_rows_of(plain, omit, numbers, entities, groups, quantity, rule, out, tally)
