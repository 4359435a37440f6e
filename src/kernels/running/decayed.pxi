# Sums, means and second moments over the exponential kernel's past, from a state of fixed size.
# Each sample adds a square to the sum of squares (West, 1979), so nothing cancels. A mean is held
# as its distance from a y near it, so an offset costs no digits.
#
# Uses shared: tolerances, paths, moments
# Uses base: simd, positions
# Uses index: proxy_tree
# Uses common: job
# Uses extras: columns
# Uses running: rows

# Where the steps of x are so slight, in bandwidths, the rounding of their factors would add up.
cdef double SLIGHT_DECAY = 1e-4
cdef double FAR_BASE = 1e3  # a y that is so many times further from the mean is no new base
cdef double DECAYED_RANGE = 1e100  # of y, and of a weight over the first, so that squares fit


cdef struct Decay:
    double factor, loss  # the second is taken off the first, if the decay is `fine`
    bint fine


cdef inline double decayed(double value, Decay decay) noexcept nogil:
    return value * decay.factor - value * decay.loss if decay.fine else value * decay.factor


cdef inline void take_decays(
    double* factors, double* losses, Py_ssize_t count, double bandwidth
) noexcept nogil:
    """The factors start as steps of x. With no losses, they are not fine."""
    cdef Py_ssize_t i = 0
    cdef vec u, factor
    cdef mask slight
    while i < count:
        u = load_some(factors + i, count - i) * (1 / bandwidth)
        factor, slight = vmax(-u, splat(LOWEST_EXPONENT)), less(u, splat(SLIGHT_DECAY))
        exponentiate(&factor, 1)
        factor = keep(less(u, splat(-LOWEST_EXPONENT)), factor)
        if losses:
            factor = choose(slight, splat(1), factor)
            store(losses + i, keep(slight, u * (1 - u * (0.5 - u * (1.0 / 6 - u * (1.0 / 24))))))
        store(factors + i, factor)
        i += LANES


cdef inline double move_centre(
    HeldMean* mean, double y, double kept, double gain, bint even
) noexcept nogil:
    """Returns how far y was from it. If the weights are `even`, any y is near enough."""
    cdef double apart = (y - mean.base) + mean.lag, lag = mean.lag - gain * apart
    if even or fabs(kept * apart) <= FAR_BASE * fabs(lag):
        mean.base, lag = y, kept * apart
    mean.lag = lag
    return apart


cdef inline double take_decayed(
    Decayed* state, Decay decay, double y, double z, double w, bint even, Quantity quantity,
    double ddof,
) noexcept nogil:
    """Returns the statistic with this sample; NaN if it is undefined."""
    cdef double before = decayed(state.mass, decay), share, kept, divisor
    if quantity == TOTAL:
        state.yy = decayed(state.yy, decay) + w * y
        return state.yy
    state.mass = before + w
    share = 1 / state.mass
    kept = before * share
    y = move_centre(&state.y, y, kept, w * share, even)
    if quantity == ESTIMATE:
        return state.y.base - state.y.lag
    state.yy = decayed(state.yy, decay) + w * kept * y * y
    if quantity != DEVIATION:
        z = move_centre(&state.z, z, kept, w * share, even)
        state.zz = decayed(state.zz, decay) + w * kept * z * z
        state.yz = decayed(state.yz, decay) + w * kept * y * z
    if quantity == CORRELATION:
        return correlation_of(state.yy, state.zz, state.yz)
    if ddof:
        state.pairs = decayed(decayed(state.pairs, decay), decay) + 2 * before * w
        state.squares = decayed(decayed(state.squares, decay), decay) + w * w
        divisor = free_weight(state.pairs, state.squares, ddof)
        share = state.mass / divisor
    return sqrt(state.yy * share) if quantity == DEVIATION else state.yz * share


cdef inline double flushed(double value) noexcept nogil:
    """A subnormal that decays may never reach 0, and slows each step."""
    return 0.0 if fabs(value) < DBL_MIN else value


cdef inline void take_run_of(
    Decayed* held, const Plan* plan, Range run, const double* factors, const double* losses,
    bint even, Quantity quantity, double ddof, double* out,
) noexcept nogil:
    cdef Decayed state = held[0]
    cdef const double* y = plan.y + run.begin
    cdef const double* z = plan.z + run.begin if plan.z else y
    cdef const double* w = plan.w + run.begin if plan.w and not even else NULL
    cdef Py_ssize_t i
    for i in range(size(run)):
        out[i] = take_decayed(
            &state, Decay(factors[i], losses[i] if losses else 0.0, losses != NULL), y[i], z[i],
            w[i] * state.per_weight if w else state.per_weight, even, quantity, ddof,
        )
    state.yy, state.zz, state.yz = flushed(state.yy), flushed(state.zz), flushed(state.yz)
    state.y.lag, state.z.lag = flushed(state.y.lag), flushed(state.z.lag)
    state.last, state.latest = point(&plan.x, run.end - 1), out[size(run) - 1]
    held[0] = state


cdef void take_run(
    Decayed* state, const Plan* plan, const Request* request, Range run, double* out
) noexcept nogil:
    cdef double factors[DECAY_BLOCK]
    cdef double losses[DECAY_BLOCK]
    cdef const double* hi = plan.x.hi + run.begin
    cdef Quantity quantity = request.quantity
    cdef double ddof = request.rule.ddof
    cdef Py_ssize_t i
    cdef double* kept = NULL
    if not state.per_weight:
        state.last, state.per_weight = point(&plan.x, run.begin), 1
        if plan.w and quantity != TOTAL:
            state.per_weight = 1 / power_of_two_near(plan.w[run.begin])
    factors[0] = offset(&plan.x, run.begin, state.last)
    for i in range(1, size(run)):
        factors[i] = hi[i] - hi[i - 1]
    for i in range(1, size(run) if plan.x.lo else 0):
        factors[i] += plan.x.lo[run.begin + i] - plan.x.lo[run.begin + i - 1]
    if offset(&plan.x, run.end - 1, state.last) < SLIGHT_DECAY * plan.bandwidth * size(run):
        kept = losses
    take_decays(factors, kept, size(run), plan.bandwidth)
    if plan.w or state.mass > EVEN_WEIGHTS * state.per_weight:
        take_run_of(state, plan, run, factors, kept, False, quantity, ddof, out)
    elif quantity == TOTAL:
        take_run_of(state, plan, run, factors, kept, True, TOTAL, 0, out)
    elif quantity == DEVIATION and not ddof:
        take_run_of(state, plan, run, factors, kept, True, DEVIATION, 0, out)
    else:
        take_run_of(state, plan, run, factors, kept, True, quantity, ddof, out)


cdef inline bint fits_decayed(const Plan* plan, const Decayed* state) noexcept nogil:
    cdef const Survey* survey = &plan.survey
    cdef double largest = max(-survey.y_min, survey.y_max)
    if plan.z:
        largest = max(largest_size(plan.z, plan.x.size), largest)
    return not plan.x.size or largest < DECAYED_RANGE and (
        1 / DECAYED_RANGE < survey.w_min * state.per_weight
        and survey.w_max * state.per_weight < DECAYED_RANGE
    )


cdef bint answer_decayed(
    const Plan* plan, const Request* request, Decayed* state, double* out, Tally* tally
) noexcept nogil:
    """A query has the statistic of the last sample that it sees. The state takes in all the
    samples. Returns False if they are out of its range."""
    cdef Job job = new_job(plan, request, out, tally)
    cdef double found[DECAY_BLOCK + 1]  # from the sample before the run
    cdef Py_ssize_t empty = 0, query = 0, seen = 0, count, q = request.at.size
    cdef bint sums = request.quantity == TOTAL, fresh = not state.per_weight
    cdef bint own = are_own_rows(&job) and q == plan.x.size
    cdef Range run = Range(0, 0)
    cdef Point before
    cdef double step
    while True:
        run = Range(run.end, min(run.end + DECAY_BLOCK, plan.x.size))
        found[0], before = state.latest, state.last
        if size(run):
            take_run(state, plan, request, run, out + run.begin if own else found + 1)
        while query < q and not own:
            seen = seen_by(&job, query, seen)
            if seen > run.end:
                break
            out[query] = found[max(seen - run.begin, 0)]
            if fresh and not seen:
                out[query], empty = 0.0 if sums else NAN, empty + (not sums)
            elif sums:
                step = between(point(job.at, query), point(&plan.x, seen - 1) if seen else before)
                out[query] *= exp(-step / plan.bandwidth) if step else 1.0
            query += 1
        if run.end == plan.x.size or not run.end % LONG_PASS and stopped(request.watch):
            break
    count = count_missing(out, q) if run.end == plan.x.size else empty
    tally.empty, tally.singular = tally.empty + empty, tally.singular + count - empty
    return fits_decayed(plan, state)
