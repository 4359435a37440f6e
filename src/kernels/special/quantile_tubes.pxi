# Quantile lines at many queries. Those of a short run stay within a tube round one line, so the
# samples outside it keep their signs (Portnoy and Koenker, 1997). Such samples are frozen into two
# sums, which are smooth in the query and so are interpolated. Shorter runs have thinner tubes, down
# to a few samples. A line that leaves its tube, or that might tie, is found in the one round it.
#
# Uses shared: tolerances, paths
# Uses base: simd, positions
# Uses common: job, interpolation
# Uses special: weighed_window, quantile_line

cdef enum:
    NODE_VECTORS = NODES >> LANE_BITS
    TUBE_QUERIES = 24  # that repay a tube
    TUBE_SAMPLES = 64  # that a tube keeps, besides those between its lines
    TUBE_PROBES = 128  # residuals that set its width for that
    TUBE_TURNS = 30

cdef double TUBE_MARGIN = 1.5  # times the distance of the lines at the ends from the middle one
cdef double TUBE_REACH = 10.5  # bandwidths of a Gaussian
cdef double BEYOND_TUBES = 1e-11  # what a weight from further off counts, over LEAST_ASCENT


cdef struct Line:
    Py_ssize_t sample  # that it passes through
    double slope


cdef struct Tube:
    const Tube* outer  # NULL for all the samples
    Plan plan  # those that are not frozen
    const double* rows  # their numbers among all
    Point centre  # of its queries
    double radius, lever  # of those; and the distance over which the tube's width doubles
    Line middle
    double heights, slopes  # by which a line may differ from that
    double pulls[NODES]  # Chebyshev series in the query, of the sums of a Frozen
    double moments[NODES]
    double mass


cdef struct LineSearch:
    Job job
    Weighed found
    double level
    Line line  # the last
    bint extrapolate
    Tally* tally


cdef inline vec chebyshev_at(const double* series, vec t) noexcept nogil:
    cdef vec later = splat(0), last = splat(0)
    cdef int k
    for k in range(NODES - 1, 0, -1):
        later, last = 2.0 * t * later + (series[k] - last), later
    return t * later + (series[0] - last)


cdef inline double rise_over(const Plan* plan, Line line, Line other, Point a) noexcept nogil:
    return (plan.y[line.sample] - plan.y[other.sample]) + (
        other.slope * offset(&plan.x, other.sample, a)
        - line.slope * offset(&plan.x, line.sample, a)
    )


cdef Py_ssize_t weigh_tube(LineSearch* search, const Tube* tube, Py_ssize_t query) noexcept nogil:
    """Against the largest weight of all. Returns the sample nearest to the last line, or -1."""
    cdef const Plan* plan = &tube.plan
    cdef const Plan* whole = search.job.plan
    cdef Weighed* found = &search.found
    cdef Point a = point(search.job.at, query), origin = point(&whole.x, search.line.sample)
    cdef Py_ssize_t i = 0, count = plan.x.size
    cdef double seen = visible_end(&search.job, query) if search.job.windows.cuts_ties else INFINITY
    cdef vec distance, w, miss, least = splat(INFINITY), place = splat(-1)
    if not reserve_window(&search.job, found, Range(0, count)):
        return -1
    while i < count:
        distance = offsets(&plan.x, i, count - i, a)
        w = keep(first_lanes(count - i), kernel_at(&search.job, distance))
        if plan.past:
            w = keep(at_most(distance, splat(0)) & less(load(tube.rows + i), splat(seen)), w)
        if plan.w:
            w *= load_some(plan.w + i, count - i) * (1 / plan.survey.w_max)
        store(found.w + i, w)
        miss = load_some(plan.y + i, count - i) - whole.y[search.line.sample]
        miss = vabs(miss - search.line.slope * offsets(&plan.x, i, count - i, origin))
        miss = choose(positive(w), miss, splat(INFINITY))
        place = choose(less(miss, least), lane_numbers() + <double>i, place)
        least = vmin(miss, least)
        i += LANES
    for i in range(LANES):
        if lane(least, i) == lowest_lane(least):
            return <Py_ssize_t>lane(place, i)
    return -1


cdef bint solve_in_tube(
    LineSearch* search, const Tube* tube, Py_ssize_t query, double* height
) noexcept nogil:
    """Whether the tube proves its line."""
    cdef Point a = point(search.job.at, query)
    cdef vec t = splat(between(a, tube.centre) / tube.radius if tube.radius else 0.0)
    cdef Frozen frozen = Frozen(
        tube.centre, lane(chebyshev_at(tube.pulls, t), 0), lane(chebyshev_at(tube.moments, t), 0),
        tube.mass, 2 * tube.lever,
    )
    cdef Py_ssize_t centre = weigh_tube(search, tube, query)
    cdef const Tube* each = tube
    cdef Line line
    if centre < 0 or descend(
        &search.job, &tube.plan, &search.found, &frozen, search.level, TUBE_TURNS, &centre,
        &line.slope,
    ):
        return False
    line.sample = <Py_ssize_t>tube.rows[centre]
    while each.outer:
        if not (
            fabs(rise_over(search.job.plan, line, each.middle, each.centre)) <= each.heights
            and fabs(line.slope - each.middle.slope) <= each.slopes
        ):
            return False
        each = each.outer
    height[0] = height_at(&tube.plan, &search.found, centre, search.level, line.slope, a)
    search.line = line
    return isfinite(height[0])


cdef const Tube* solve_line(
    LineSearch* search, const Tube* tube, Py_ssize_t query, double* height
) noexcept nogil:
    """Returns the thinnest tube that served, or NULL if no sample has weight."""
    cdef Weighed* found = &search.found
    cdef Line* line = &search.line
    cdef const Plan* plan = search.job.plan
    cdef Frozen none = Frozen(Point(0, 0), 0, 0, 0, 0)
    while tube.outer:
        if solve_in_tube(search, tube, query, height):
            return tube
        tube = tube.outer
    if not weigh_window(&search.job, query, True, found) or search.job.failed:
        return NULL
    drop_slight_samples(plan, found, point(search.job.at, query))
    if not (
        found.window.begin <= line.sample < found.window.end
        and found.w[line.sample - found.window.begin]
    ) or descend(
        &search.job, plan, found, &none, search.level, MOST_TURNS, &line.sample, &line.slope
    ):
        line.sample = found.heaviest
        descend(
            &search.job, plan, found, &none, search.level, MOST_TURNS, &line.sample, &line.slope
        )
    height[0] = height_at(
        plan, found, line.sample, search.level, line.slope, point(search.job.at, query)
    )
    return tube


cdef inline double miss_of(
    const Plan* whole, const Tube* tube, const Plan* plan, Py_ssize_t i, double* rounding
) noexcept nogil:
    """The residual from the tube's middle line."""
    cdef double rise = tube.middle.slope * offset(&plan.x, i, point(&whole.x, tube.middle.sample))
    rounding[0] = 1e-13 * fabs(rise)
    return (plan.y[i] - whole.y[tube.middle.sample]) - rise


cdef void widen_tube(const Plan* whole, Tube* tube, Range some) noexcept nogil:
    """So that it holds a few samples, where the lines at its queries are all but the same."""
    cdef double sizes[TUBE_PROBES + 2 * LANES]
    cdef double ones[TUBE_PROBES + 2 * LANES]
    cdef const Plan* plan = &tube.outer.plan
    cdef Py_ssize_t i, k
    cdef double width
    for k in range(TUBE_PROBES):
        i, ones[k] = some.begin + k * size(some) // TUBE_PROBES, 1
        sizes[k] = fabs(miss_of(whole, tube, plan, i, &width))
        sizes[k] /= 1 + fabs(offset(&plan.x, i, tube.centre)) / tube.lever
        sizes[k] = sizes[k] if sizes[k] < INFINITY else DBL_MAX
    width = weighted_select(
        sizes, ones, TUBE_PROBES, <double>(1 + TUBE_PROBES * TUBE_SAMPLES // size(some))
    )
    tube.heights += width
    tube.slopes += width / tube.lever


cdef void* freeze_samples(LineSearch* search, Tube* tube, Range some) noexcept nogil:
    """Of these samples of the outer tube. Returns the room of those that are left, or NULL."""
    cdef const Tube* outer = tube.outer
    cdef const Plan* plan = &outer.plan
    cdef Py_ssize_t i, count = 0, room = size(some) + LANES
    cdef double* kept = <double*>resized(&search.job, NULL, 5 * room * sizeof(double))
    cdef bint compact = traits(plan.kernel).compact, breaks = plan.past or plan.kernel != GAUSSIAN
    cdef double x, miss, rounding, weight, radius = tube.radius + 1e-9 * plan.bandwidth
    cdef vec sums[3][NODE_VECTORS]
    cdef vec w
    cdef int v
    if not kept:
        return NULL
    for v in range(NODE_VECTORS):
        x = between(tube.centre, outer.centre) if outer.outer else 0.0
        w = (x + tube.radius * load(NODE + v * LANES)) * (1 / outer.radius if outer.radius else 0.0)
        sums[0][v], sums[2][v] = chebyshev_at(outer.pulls, w), splat(outer.mass)
        sums[1][v] = chebyshev_at(outer.moments, w) - x * sums[0][v]
    for i in range(some.begin, some.end):
        x = offset(&plan.x, i, tube.centre)
        miss = miss_of(search.job.plan, tube, plan, i, &rounding)
        if (compact and fabs(x) > plan.bandwidth + radius) or (plan.past and x > radius):
            continue
        if (
            not fabs(miss) > 1.000001 * (tube.heights + tube.slopes * fabs(x)) + rounding
            or (breaks and fabs(x) <= radius) or (compact and fabs(x) >= plan.bandwidth - radius)
        ):
            kept[count], kept[room + count] = plan.x.hi[i], plan.x.lo[i] if plan.x.lo else 0.0
            kept[2 * room + count], kept[3 * room + count] = plan.y[i], plan.w[i] if plan.w else 1.0
            kept[4 * room + count] = outer.rows[i] if outer.outer else <double>i
            count += 1
            continue
        weight = plan.w[i] / plan.survey.w_max if plan.w else 1.0
        for v in range(NODE_VECTORS):
            w = kernel_at(&search.job, x - tube.radius * load(NODE + v * LANES)) * weight
            sums[2][v] += w
            w *= search.level - (miss < 0)
            sums[0][v] += w
            sums[1][v] += w * x
    store(kept + 4 * room + count, splat(0))
    series_tail(<double*>sums[0], tube.pulls)
    series_tail(<double*>sums[1], tube.moments)
    tube.plan, tube.rows, tube.mass = plan[0], kept + 4 * room, 0
    tube.plan.x = Axis(kept, NULL, count)
    if plan.x.lo:
        tube.plan.x.lo = kept + room
    tube.plan.y, tube.plan.w = kept + 2 * room, kept + 3 * room if plan.w else NULL
    for v in range(NODE_VECTORS):
        tube.mass = max(tube.mass, highest_lane(sums[2][v]))
    return kept


cdef void* make_tube(LineSearch* search, const Tube* outer, Range run, Tube* tube) noexcept nogil:
    """Round the lines at the ends and the middle of the run. NULL if it would not help."""
    cdef const Plan* whole = search.job.plan
    cdef const Axis* x
    cdef const Tube* served
    cdef double height, reach = whole.bandwidth
    cdef Line lines[3]
    cdef Range some
    cdef int k
    tube.radius = 0.5 * span(search.job.at, run.begin, run.end)
    tube.centre = moved(point(search.job.at, run.begin), tube.radius)
    tube.heights, tube.slopes = 0, 0
    reach *= 1.000001 if traits(whole.kernel).compact else like_reach(whole.kernel, TUBE_REACH)
    for k in range(4):  # `outer` may grow with each line
        x = &outer.plan.x
        some.begin = first_from(x, 0, tube.centre, -reach - tube.radius)
        some.end = first_after(x, some.begin, tube.centre, reach + tube.radius)
        if size(some) < 3 * TUBE_SAMPLES:
            return NULL
        if k < 3:
            served = solve_line(search, outer, run.begin + k * (size(run) - 1) // 2, &height)
            if not (served and isfinite(search.line.slope)):
                return NULL
            outer, lines[k] = served, search.line
    tube.outer, tube.middle = outer, lines[1]
    tube.lever = outer.lever or min(whole.bandwidth, 0.5 * span(x, some.begin, some.end))
    for k in range(0, 3, 2):
        tube.slopes = max(tube.slopes, TUBE_MARGIN * fabs(lines[k].slope - lines[1].slope))
        tube.heights = max(
            tube.heights, TUBE_MARGIN * fabs(rise_over(whole, lines[k], lines[1], tube.centre))
        )
    if not tube.lever > 0:
        return NULL
    widen_tube(whole, tube, some)
    return freeze_samples(search, tube, some)


cdef void answer_each(LineSearch* search, const Tube* tube, Range run) noexcept nogil:
    """Unless they may extrapolate, it passes over the queries that are NaN already."""
    cdef Job* job = &search.job
    cdef double* out = job.out.values
    cdef const Tube* served = NULL
    cdef Py_ssize_t i
    for i in range(run.begin, run.end):
        if job.failed or not (search.extrapolate or out[i] == out[i]):
            continue
        if served and repeats_query(job, i):
            out[i] = out[i - 1]
        else:
            served = solve_line(search, tube, i, out + i)
        if count_undefined(search.tally, served != NULL, isfinite(out[i]), True, 1):
            out[i] = NAN
        count_use(job, QUANTILE_TUBES, served != NULL and served.outer != NULL)
    job.failed |= stopped(job.watch)


cdef void answer_lines(LineSearch* search, const Tube* outer, Range run) noexcept nogil:
    cdef Job* job = &search.job
    cdef void* room = NULL
    cdef Py_ssize_t i, parts = 4
    cdef double extent = span(job.at, run.begin, run.end) if size(run) >= TUBE_QUERIES else 0.0
    cdef Tube tube
    if size(run) < TUBE_QUERIES or not extent + job.windows.cuts_ties > 0:
        answer_each(search, outer, run)
        return
    if extent <= job.plan.bandwidth:
        room = make_tube(search, outer, run, &tube)
    elif extent < 2.5 * job.plan.bandwidth:  # halves or thirds: quarters may be too short
        parts = 2 + (extent > 1.7 * job.plan.bandwidth)
    for i in range(0 if job.failed else parts):
        answer_lines(search, <const Tube*>&tube if room else outer, Range(
            run.begin + i * size(run) // parts, run.begin + (i + 1) * size(run) // parts
        ))
    free(room)


cdef int fit_quantile_lines(
    const Plan* plan, const Request* request, Py_ssize_t begin, Py_ssize_t end, double* out,
    Tally* tally,
) noexcept nogil:
    cdef LineSearch search
    cdef Tube whole
    memset(&whole, 0, sizeof(whole))
    whole.plan, whole.mass = plan[0], BEYOND_TUBES * plan.x.size
    search.job, search.level = new_job(plan, request, out, tally), request.level
    search.extrapolate, search.tally = request.extrapolate, tally
    search.found.w, search.found.capacity, search.line = NULL, 0, Line(-1, NAN)
    if request.widths or request.gap >= 0 or among(plan.control.off, QUANTILE_TUBES):
        answer_each(&search, &whole, Range(begin, end))
    else:
        answer_lines(&search, &whole, Range(begin, end))
    free(search.found.w)
    return finish(&search.job)
