# Weighted quantiles in O((n + q) log n), for any kernel. The samples are split at a middle y. The
# local mean of "is in the lower half" says which half each query's quantile lies in, and each half
# is split again with its queries, until their windows are short.
#
# Uses shared: tolerances, costs, selection
# Uses driver: chunks, prepared
# Uses statistics: subsets

cdef enum:
    PIVOT_SAMPLES = 31
    # Where a share is the level to rounding, the answer is the mean of two values, which may have
    # to be sought apart.
    LOWER = 1
    UPPER = 2


cdef struct Sought:
    Py_ssize_t query
    double rest  # the level, less the share of all lower samples
    double mass  # the share of these samples
    double visible
    int ends  # LOWER, UPPER or both


cdef struct Search:
    Request request
    double rounding  # of a share
    double* out
    Tally* tally
    Runner* runner


cdef inline double share_rounding(double level) noexcept nogil:
    return SHARE_ROUNDING * min(1, 100 * min(level, 1 - level))


cdef inline double midpoint(double lower, double upper) noexcept nogil:
    return 0.5 * (lower + upper) if fabs(lower + upper) < INFINITY else 0.5 * lower + 0.5 * upper


cdef inline void report_found(
    Search* search, const Sought* sought, double lower, double upper
) noexcept nogil:
    """The lower end is reported first."""
    cdef double* out = search.out + sought.query
    if sought.ends == LOWER:
        out[0] = lower
    else:
        out[0] = midpoint(out[0] if sought.ends == UPPER else lower, upper)


cdef inline void report_empty(Search* search, const Sought* sought, double lowest) noexcept nogil:
    """Below the top, only rounding can lead a query to samples with no weight."""
    if sought.mass == 1:
        search.out[sought.query] = NAN
        search.tally.empty += 1
    else:
        report_found(search, sought, lowest, lowest)


cdef Request request_for(
    const Search* search, const Sought* sought, Py_ssize_t count, double* room
) noexcept nogil:
    """The room has four values for each."""
    cdef Request request = search.request
    cdef const double* sources[3]
    cdef Py_ssize_t i
    cdef int k
    sources[0], sources[1], sources[2] = request.at.hi, request.at.lo, request.widths
    for k in range(3):
        if sources[k]:
            for i in range(count):
                room[k * count + i] = sources[k][sought[i].query]
            sources[k] = room + k * count
    request.at, request.widths, request.own = Axis(sources[0], sources[1], count), sources[2], False
    if request.visible:
        for i in range(count):
            room[3 * count + i] = sought[i].visible
        request.visible = room + 3 * count
    return request


cdef bint has_short_windows(const Plan* plan, const Request* request) noexcept nogil:
    """By a few of them."""
    cdef Py_ssize_t ends[2]
    cdef Py_ssize_t i, query, total = 0
    for i in range(3 if plan.x.size > 2 * MOST_SELECTED // 3 else 0):
        query = (2 * i + 1) * request.at.size // 6
        kernels.find_windows(plan, request, query, query + 1, ends)
        total += ends[1] - ends[0]
    return total <= 2 * MOST_SELECTED


cdef Py_ssize_t select_directly(
    Search* search, const Plan* plan, const Request* request, Sought* sought, double* room
) noexcept nogil:
    """Returns how many are left, which it moves to the front; or a negative status."""
    cdef Py_ssize_t i, left = 0, count = request.at.size
    cdef double* found = room + 2 * count
    for i in range(count):
        room[2 * i] = (sought[i].rest - search.rounding) / sought[i].mass
        room[2 * i + 1] = (sought[i].rest + search.rounding) / sought[i].mass
    if kernels.select_in_windows(plan, request, room, found):
        return KERNSMOOTH_NO_MEMORY
    for i in range(count):
        if isnan(found[2 * i]):
            sought[left], left = sought[i], left + 1
        elif found[2 * i] == -INFINITY:
            report_empty(search, sought + i, plan.y[0])
        else:
            report_found(search, sought + i, found[2 * i], found[2 * i + 1])
    return left


cdef Py_ssize_t mark_lower_half(const Plan* plan, double* marks) noexcept nogil:
    """Returns how many there are in it: none only if all y are equal."""
    cdef double drawn[PIVOT_SAMPLES]
    cdef uint64_t random = plan.x.size
    cdef Py_ssize_t i, count = 0
    cdef const double* y = plan.y
    cdef double pivot
    cdef int lower
    for i in range(PIVOT_SAMPLES):
        random = next_random(random)
        drawn[i] = plan.y[(random >> 11) % <uint64_t>plan.x.size]
    select_rank(<double*>drawn, PIVOT_SAMPLES, PIVOT_SAMPLES // 2)
    pivot = drawn[PIVOT_SAMPLES // 2]
    for i in range(plan.x.size):
        lower = y[i] < pivot
        marks[i], count = lower, count + lower
    for i in range(0 if count else plan.x.size):
        lower = y[i] <= pivot
        marks[i], count = lower, count + lower
    return count % plan.x.size


cdef int search_half(
    Search* search, const Plan* plan, const double* marks, bint lower, const Sought* sought,
    const double* shares, Py_ssize_t count,
) noexcept nogil:
    cdef Sought* chosen = <Sought*>new_array((count + 1) * sizeof(Sought))
    cdef double* y = NULL
    cdef double under, rounding = search.rounding, taken = not lower, sign = 1 - 2 * taken
    cdef double kept_as[2]  # by the mark
    cdef Py_ssize_t i, kept = 0
    cdef Plan marked = plan[0]
    cdef Subset half
    cdef Sought one
    cdef int flipped = 0 if lower else LOWER | UPPER, status = 0 if chosen else KERNSMOOTH_NO_MEMORY
    kept_as[lower], kept_as[not lower] = 1, NAN
    # Which half is as good as random, so there are no branches.
    for i in range(count if chosen else 0):
        one = sought[i]
        under = shares[i] * one.mass
        one.ends &= flipped ^ (
            <int>(one.rest - rounding <= under) + 2 * <int>(one.rest + rounding < under)
        )
        one.rest -= taken * under
        one.mass = (taken * one.mass + sign * under) * (1 - DBL_EPSILON / 2)
        chosen[kept] = one
        kept += <int>(one.ends != 0) & <int>(under == under)
    half.room, status = NULL, status or interruption(search.runner)
    if kept and not status:
        marked.y = y = new_doubles(plan.x.size)
        for i in range(plan.x.size if y else 0):
            y[i] = plan.y[i] * kept_as[<int>marks[i]]
        status = take_subset(&marked, search.request.visible != NULL, &half) if y else -1
        free(y)
        if not (status or half.plan.x.size):  # y has changed since it was marked
            status = KERNSMOOTH_NOT_FINITE
        for i in range(kept if search.request.visible and not status else 0):
            chosen[i].visible = visible_in(&half, chosen[i].visible)
        status = status or search_samples(search, half.plan, chosen, kept)
    free(half.room)
    free(chosen)
    return status


cdef int search_samples(Search* search, Plan plan, Sought* sought, Py_ssize_t count) noexcept nogil:
    cdef double* room = new_doubles(8 * count + plan.x.size)
    cdef double* marks = room + 8 * count
    cdef double* shares = room + 4 * count
    cdef const double* y = plan.y
    cdef Prepared* prepared = NULL
    cdef Py_ssize_t i, lower
    cdef Request request
    cdef int status = interruption(search.runner)
    if status or not room:
        free(room)
        return status or KERNSMOOTH_NO_MEMORY
    request, lower, plan.y = (
        request_for(search, sought, count, room), mark_lower_half(&plan, marks), marks
    )
    status = open_plan(&plan, search.runner, &prepared)
    plan.y = y
    if not status and lower and has_short_windows(&prepared.plan, &request):
        plan.survey, plan.tree = prepared.plan.survey, prepared.plan.tree
        count = select_directly(search, &plan, &request, sought, shares)
        status, request = min(count, 0), request_for(search, sought, max(count, 0), room)
    if count > 0 and not status:
        status = ask(prepared, request, ESTIMATE, shares, search.runner)
    discard(prepared)
    for i in range(0 if status else count):
        if isnan(shares[i]):
            report_empty(search, sought + i, y[0])
        elif not lower:
            report_found(search, sought + i, y[0], y[0])
    if lower and count > 0:
        status = (
            status or search_half(search, &plan, marks, True, sought, shares, count)
            or search_half(search, &plan, marks, False, sought, shares, count)
        )
    free(room)
    return status


cdef int find_quantiles(
    const Plan* plan, Request request, double* out, Tally* tally, Runner* runner
) noexcept nogil:
    cdef Search search = Search(request, share_rounding(request.level), out, tally, runner)
    cdef Sought* sought = <Sought*>new_array(request.at.size * sizeof(Sought))
    cdef Py_ssize_t i
    cdef int status
    if not sought:
        return KERNSMOOTH_NO_MEMORY
    for i in range(request.at.size):
        sought[i] = Sought(
            i, request.level, 1, request.visible[i] if request.visible else 0.0, LOWER | UPPER
        )
    status = search_samples(&search, plan[0], sought, request.at.size)
    free(sought)
    return status
