# The deviation about the exponential mean of the past, for samples of equal weight. Each sample
# adds a square to the sum of squares (West, 1979), so nothing cancels. The mean is held as its
# distance from the last y, so an offset costs no digits.
#
# Uses shared: tolerances, paths
# Uses base: simd, positions

cdef enum:
    SPREAD_BLOCK = 256


cdef struct Spread:
    double mass
    double lead  # the weighted sum of the last y less each
    double squares  # about the mean


cdef inline void take_decays(const Plan* plan, Range run, double* decays) noexcept nogil:
    """From the sample before each."""
    cdef const Axis* x = &plan.x
    cdef Py_ssize_t i, count
    cdef vec logs, decay
    i = run.begin
    while i < run.end:
        count = run.end - i
        logs = load_some(x.hi + i - 1, count) - load_some(x.hi + i, count)
        if x.lo:
            logs += load_some(x.lo + i - 1, count) - load_some(x.lo + i, count)
        logs *= 1 / plan.bandwidth
        decay = vmax(logs, splat(LOWEST_EXPONENT))
        exponentiate(&decay, 1)
        store(decays + (i - run.begin), keep(less(splat(LOWEST_EXPONENT), logs), decay))
        i += LANES


cdef inline void advance_spread(
    Spread* state, const double* y, const double* decays, Py_ssize_t count, double* out
) noexcept nogil:
    cdef double masses[SPREAD_BLOCK]
    cdef double before, lead, mass = state.mass, kept = state.lead, squares = state.squares
    cdef Py_ssize_t i
    for i in range(count):
        before, lead = mass, kept + mass * (y[i] - y[i - 1])
        mass, kept = decays[i] * before + 1, decays[i] * lead
        squares = decays[i] * squares + kept * lead / (before * mass)
        masses[i], out[i] = mass, squares
    state[0] = Spread(mass, kept, squares)
    i = 0
    while i < count:
        store(out + i, vsqrt(load(out + i) / load_some(masses + i, count - i)))
        i += LANES


cdef void running_spread(
    const Plan* plan, const Request* request, double* out, Tally* tally
) noexcept nogil:
    """A query has the deviation of the last sample that it sees."""
    cdef double decays[SPREAD_BLOCK]
    cdef double found[SPREAD_BLOCK + 1]  # from the sample before the run
    cdef const Axis* at = &request.at
    cdef Py_ssize_t count, query = 0, seen = 0, first = place_among_samples(plan, at)
    cdef bint even = plan.survey.step_min == plan.survey.step_max
    cdef Spread state = Spread(1, 0, 0)
    cdef Range run = Range(1, 1)
    if request.visible or not plan.survey.step_min > 0:
        first = -1
    found[0] = 0
    while query < at.size and not (run.end % LONG_PASS == 1 and stopped(request.watch)):
        found[0] = found[size(run)]
        run = Range(run.end, min(run.end + SPREAD_BLOCK, plan.x.size))
        if run.begin == 1 or not even:
            take_decays(plan, run, decays)
        advance_spread(&state, plan.y + run.begin, decays, size(run), found + 1)
        if first >= 0:
            count = max(min(run.end - first, at.size) - query, 0)
            memcpy(out + query, found + (1 + first + query - run.begin if count else 0), 8 * count)
            query += count
        while first < 0 and query < at.size:
            seen = <Py_ssize_t>request.visible[query] if request.visible else first_after(
                &plan.x, seen, point(at, query), 0
            )
            if seen > run.end:
                break
            out[query] = found[max(seen - run.begin, 0)] if seen else NAN
            tally.empty, query = tally.empty + (not seen), query + 1
