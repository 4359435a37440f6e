# One side of the windows of a block of queries: the sums of powers of a run of samples, from one of
# its ends up to any place. A query's sums are then a look-up on each side, with no subtraction.
# Only a page of the run is tabulated at a time, so that the tables stay in the cache.
#
# Uses shared: costs
# Uses base: simd, positions, edges
# Uses index: proxy_tree
# Uses common: job, power_sums

cdef enum:
    PAGE = 256  # samples
    PAGE_VECTORS = PAGE >> LANE_BITS
    TABLE_ROW = PAGE + 32  # with room for a vector before the first entry, and two after the last
    PLACES = 512  # queries whose places are found at once


cdef struct Edge:
    # A query's place is the number of samples less than `shift` beyond it, or at most that.
    double shift
    bint inclusive


cdef struct Side:
    Powers powers
    int rows_of_w, rows_of_y  # the higher powers are those of `beyond` alone
    bint counted  # all weights are 1, so their sum needs no table
    bint forward  # the sums are of the samples before a place, or else of those from it on
    Edge edge
    Range run, page
    Py_ssize_t page_size  # up to PAGE
    Moments beyond  # of the samples that every place of the run has, past its far end
    Moments carried, total  # without the page, and with it
    double* table  # a row for each power of w, and then of y
    Moments* checkpoints  # going backward, what is carried into each page
    Py_ssize_t most_checkpoints
    # The place of a query is its number plus `lag` if `regular`, or else is listed.
    bint regular
    Py_ssize_t lag, listed_from
    double places[PLACES + 8]


cdef struct Lookup:
    # Where a vector of queries looks in a page's rows.
    bint consecutive
    Py_ssize_t first
    vec places  # from the start of the page


cdef inline void list_places_of(
    Axis x, Axis at, Side* side, Range queries, Py_ssize_t place
) noexcept nogil:
    cdef double shift = side.edge.shift
    cdef vec limit = splat(nextafter(shift, INFINITY) if side.edge.inclusive else shift)
    cdef Py_ssize_t count, i = queries.begin
    cdef PointLanes a
    while i < queries.end:
        count = queries.end - i
        a = PointLanes(load_some(at.hi + i, count), splat(0))
        if at.lo:
            a.lo = load_some(at.lo + i, count)
        if count < LANES:
            a = choose_points(first_lanes(count), a, spread_point(point(&at, queries.end - 1)))
        store(
            side.places + (i - queries.begin), pass_samples(&x, a, limit, False, 0, x.size, &place)
        )
        i += LANES


cdef void list_places(const Job* job, Side* side, Range queries, Py_ssize_t place) noexcept nogil:
    """From a place that is not past the first query's."""
    cdef Axis x = job.plan.x, at = job.at[0]
    x.size = max(side.run.end, place)
    if x.lo or at.lo:
        list_places_of(x, at, side, queries, place)
    else:
        x.lo, at.lo = NULL, NULL
        list_places_of(x, at, side, queries, place)


cdef inline bint ends_at_rows(const Job* job, Edge edge) noexcept nogil:
    return job.windows.cuts_ties and edge.shift == 0 and edge.inclusive


cdef Py_ssize_t place_of(Job* job, Edge edge, Py_ssize_t query, Py_ssize_t hint) noexcept nogil:
    if ends_at_rows(job, edge):
        return visible_end(job, query)
    if edge.inclusive:
        return first_after(&job.plan.x, hint, point(job.at, query), edge.shift)
    return first_from(&job.plan.x, hint, point(job.at, query), edge.shift)


cdef inline Py_ssize_t place_in(const Side* side, Py_ssize_t query) noexcept nogil:
    return query + side.lag if side.regular else <Py_ssize_t>side.places[query - side.listed_from]


cdef bint in_step(const Job* job, Edge edge) noexcept nogil:
    """Whether each query's place is one more than the last, away from the ends of the samples."""
    cdef const Survey* survey = &job.plan.survey
    if ends_at_rows(job, edge):
        return not job.windows.visible
    return job.windows.first_sample >= 0 and survey.step_min > 0 and (
        edge.shift == 0 or survey.step_min == survey.step_max == floor(survey.step_min)
        and survey.x_max - survey.x_min < 1 / DBL_EPSILON
    )


cdef void find_places(Job* job, Side* side, Range queries) noexcept nogil:
    """Regular places index the pages directly, so they are held within what is left of the run."""
    cdef Py_ssize_t found = place_of(job, side.edge, queries.begin, side.page.begin)
    cdef Py_ssize_t i, first = max(min(found, side.run.end), side.page.begin)
    cdef Py_ssize_t last = first + size(queries) - 1
    side.lag, side.listed_from = first - queries.begin, queries.begin
    side.regular = in_step(job, side.edge) and last <= side.run.end and (
        place_of(job, side.edge, queries.end - 1, last) == last
    )
    if side.regular:
        return
    if ends_at_rows(job, side.edge):
        for i in range(queries.begin, queries.end):
            side.places[i - queries.begin] = visible_end(job, i)
    else:
        list_places(job, side, queries, first)
    store(side.places + size(queries), splat(side.places[size(queries) - 1]))


cdef inline void fill_row(
    double* row, const vec* terms, const vec* factors, int vectors, bint forward, double carried
) noexcept nogil:
    """Entry i is the sum before sample i, or from it on. Stores are aligned if the table is."""
    cdef vec sums, total = splat(0)
    cdef int i, v
    for i in range(vectors):
        v = i if forward else vectors - 1 - i
        sums = terms[v] * factors[v] if factors else terms[v]
        sums = prefix_sums(sums) if forward else suffix_sums(sums)
        # What is carried is added last, so that its rounding does not pile up.
        store(row + forward + v * LANES, sums + (total + carried))
        total += splat_last(sums) if forward else splat_first(sums)
    row[0 if forward else vectors * LANES] = carried


cdef inline double* side_row(const Side* side, int k) noexcept nogil:
    return side.table + k * TABLE_ROW + (8 - side.forward)


cdef inline void fill_rows(
    Side* side, const vec* t, vec* w, const vec* rise, int vectors, bint forward
) noexcept nogil:
    cdef Py_ssize_t last = size(side.page) if forward else 0
    cdef double* row
    cdef int k, v, of_y = side.powers.of_w
    for k in range(side.rows_of_w):
        if k:
            for v in range(vectors):
                w[v] *= t[v]
        if k or not side.counted:
            row = side_row(side, k)
            fill_row(row, w, NULL, vectors, forward, side.carried.sums[k])
            side.total.sums[k] = row[last]
        if k < side.rows_of_y:
            row = side_row(side, side.rows_of_w + k)
            fill_row(row, w, rise, vectors, forward, side.carried.sums[of_y + k])
            side.total.sums[of_y + k] = row[last]
    if side.counted:
        side.total.sums[0] += size(side.page)


cdef inline void grow_evenly(
    const Plan* plan, const Powers* powers, const vec* t, vec* w, int vectors
) noexcept nogil:
    """The exponential kernel on even samples: each factor is an earlier one times a constant."""
    cdef vec factors[4]
    cdef vec growth = splat(4 * LANES * plan.survey.step_min * powers.frame.per_radius)
    cdef int j, v
    weigh_positions(EXPONENTIAL, powers, t, factors, 4)
    growth *= powers.stretch
    exponentiate(&growth, 1)
    for v in range(0, vectors, 4):
        for j in range(4):
            w[v + j] *= factors[j]
            factors[j] *= growth


cdef void fill_page(const Plan* plan, Side* side) noexcept nogil:
    cdef vec t[PAGE_VECTORS + CHAINS]
    cdef vec w[PAGE_VECTORS + CHAINS]
    cdef vec rise[PAGE_VECTORS]
    cdef vec factors[CHAINS]
    cdef Plan local = plan[0]  # copies, which no store can change
    cdef Powers powers = side.powers
    cdef Range page = side.page
    cdef bint full = size(page) > 4 * LANES
    cdef int j, v, vectors = (size(page) + LANES - 1) // LANES
    for v in range(size(page) // LANES):
        prefetch(local.y + page.begin + v * LANES, PIECE_ROWS)  # which the next survey reads
        load_terms(&local, &powers.frame, page.begin + v * LANES, LANES, t + v, w + v, rise + v)
    if size(page) % LANES:
        v = vectors - 1
        load_terms(
            &local, &powers.frame, page.begin + v * LANES, size(page) % LANES, t + v, w + v,
            rise + v,
        )
    clear(w + vectors, CHAINS)
    if local.kernel == EXPONENTIAL and local.survey.step_min == local.survey.step_max and full:
        grow_evenly(&local, &powers, t, w, vectors)
    elif not traits(local.kernel).compact:
        clear(t + vectors, CHAINS)
        for v in range(0, vectors, 4):
            weigh_positions(local.kernel, &powers, t + v, factors, 4)
            for j in range(4):
                w[v + j] *= factors[j]
    copy_moments(&powers, &side.carried, &side.total)
    if side.forward:
        fill_rows(side, t, w, rise, vectors, True)
    else:
        fill_rows(side, t, w, rise, vectors, False)


cdef void add_long_run(const Plan* plan, Side* side, Range run) noexcept nogil:
    """Add a run of any length to what lies beyond, in parts so that rounding does not pile up."""
    cdef Py_ssize_t end, step = max(size(run) // 64, 64 * LEAF)
    while size(run) > 0:
        end = min(run.begin + step, run.end)
        add_run_powers(plan, &side.powers, Range(run.begin, end), &side.beyond, &side.beyond)
        run.begin = end


cdef bint open_side(Job* job, Side* side) noexcept nogil:
    """For a side that has its powers, its run and what lies beyond. False if memory fails."""
    cdef Py_ssize_t page = side.page_size
    cdef Py_ssize_t i, begin, pages = max((size(side.run) + page - 1) // page, 1)
    side.run.end = side.run.begin + size(side.run)
    side.page = Range(side.run.begin, side.run.begin - 1)
    if side.forward:
        copy_moments(&side.powers, &side.beyond, &side.total)
        return True
    if pages > side.most_checkpoints:
        side.checkpoints = <Moments*>resized(job, side.checkpoints, 2 * pages * sizeof(Moments))
        if job.failed:
            return False
        side.most_checkpoints = 2 * pages
    copy_moments(&side.powers, &side.beyond, side.checkpoints + pages - 1)
    for i in range(pages - 1, 0, -1):
        begin = side.run.begin + i * page
        add_run_powers(
            job.plan, &side.powers, Range(begin, min(begin + page, side.run.end)),
            side.checkpoints + i, side.checkpoints + i - 1,
        )
    return True


cdef inline bint reach_place(const Plan* plan, Side* side, Py_ssize_t place) noexcept nogil:
    """Move on to a page that has this place. Returns whether that is a new one."""
    cdef Py_ssize_t i, page = side.page_size, begin = max(side.page.end, side.run.begin)
    place = min(place, side.run.end)
    if place <= side.page.end:
        return False
    if side.forward:
        copy_moments(&side.powers, &side.total, &side.carried)
        if place > begin + page:
            add_run_powers(plan, &side.powers, Range(begin, place), &side.total, &side.carried)
            begin = place
    else:
        i = max(place - side.run.begin - 1, 0) // page
        begin = side.run.begin + i * page
        copy_moments(&side.powers, side.checkpoints + i, &side.carried)
    side.page = Range(begin, min(begin + page, side.run.end))
    fill_page(plan, side)
    return True


cdef inline Py_ssize_t end_in_page(const Side* side, Range queries) noexcept nogil:
    """Where the queries end whose places the page has. The first is one."""
    cdef Py_ssize_t middle
    if side.regular:
        return min(queries.end, side.page.end + 1 - side.lag)
    while place_in(side, queries.end - 1) > side.page.end and size(queries) > 1:
        middle = (queries.begin + queries.end) >> 1
        if place_in(side, middle) > side.page.end:
            queries.end = middle
        else:
            queries.begin = middle
    return queries.end


cdef inline void find_spot(const Side* side, Py_ssize_t query, Lookup* spot) noexcept nogil:
    """Lanes past the last query of the page get a place within its rows."""
    spot.consecutive = side.regular
    if side.regular:
        spot.first = query + side.lag - side.page.begin
        spot.places = lane_numbers() + <double>spot.first
        return
    spot.places = load(side.places + (query - side.listed_from)) - <double>side.page.begin
    spot.places = vmax(vmin(spot.places, splat(<double>size(side.page))), splat(0))
    spot.first = <Py_ssize_t>lane(spot.places, 0)
    spot.consecutive = not lanes_set(
        positive(vabs(spot.places - splat_first(spot.places) - lane_numbers()))
    )


cdef inline vec entries(const Side* side, const Lookup* spot, int k) noexcept nogil:
    cdef const double* row = side_row(side, k)
    return load(row + spot.first) if spot.consecutive else look_up_lanes(row, spot.places)
