# A segment: a short run of queries in vectors, and tables of the sums of powers of the samples that
# their edges pass. slide.pxi turns those into estimates.
#
# Uses base: simd, positions, edges, chebyshev
# Uses index: proxy_tree
# Uses common: job, query_lanes, windows, power_sums

cdef enum:
    SEGMENT_VECTORS = 1024 >> LANE_BITS
    SEGMENT_SAMPLES = 1024  # that an edge may pass
    EDGES = 4  # in the order of Edges


cdef struct Segment:
    # For each edge, a row of moments for each sample that it passes. The first and the third sum
    # from there to the last query's edge, and the others from the first query's up to there.
    vec tables[EDGES][(SEGMENT_SAMPLES + 2 * LANES) * MAX_MOMENTS >> LANE_BITS]
    vec places[SEGMENT_VECTORS][EDGES]  # of each query in those
    QueryLanes lanes[SEGMENT_VECTORS]
    Moments cores[2]  # of the samples in every window, left and right of any break
    Edges first, last
    int vectors
    Powers powers
    int kernel_degree
    double heaviest, narrowest  # of the weights, and of the bandwidths
    double sizes[NODES]  # bounds on the coefficients, moved onto the even powers


cdef inline void pass_edges(
    const Job* job, const QueryVector* queries, Edges first, Edges* last, vec* places
) noexcept nogil:
    cdef const Axis* x = &job.plan.x
    cdef bint closed = traits(job.plan.kernel).closed
    cdef double gap = max(job.windows.gap, 0.0)
    cdef PointLanes a = queries.a
    cdef Py_ssize_t most = SEGMENT_SAMPLES
    places[0] = pass_samples(x, a, -queries.bandwidth, not closed, first.left, most, &last.left)
    if job.windows.cuts_ties and job.windows.gap < 0:
        last.middle = max(<Py_ssize_t>lane(queries.visible, LANES - 1), last.middle)
        places[1] = vmax(vmin(queries.visible, splat(last.middle)) - <double>first.middle, splat(0))
    elif breaks_at_query(job):
        places[1] = pass_samples(
            x, a, splat(-gap), job.windows.gap < 0, first.middle, most, &last.middle
        )
    if job.plan.past:
        last.right = last.resume = last.middle
        return
    if job.windows.gap >= 0:
        places[2] = pass_samples(x, a, splat(gap), True, first.resume, most, &last.resume)
    places[3] = pass_samples(x, a, queries.bandwidth, closed, first.right, most, &last.right)


cdef Py_ssize_t lay_segment(Job* job, Segment* segment, Range run) noexcept nogil:
    """Cut the start of the run into vectors and find their edges. Returns where they end."""
    cdef Edges first = segment.first, last = first
    cdef QueryLanes* lanes
    segment.vectors, segment.last = 0, first
    while size(run) and segment.vectors < SEGMENT_VECTORS:
        lanes = segment.lanes + segment.vectors
        load_lanes(job, run, lanes)
        pass_edges(job, &lanes.queries, first, &last, segment.places[segment.vectors])
        if max(
            last.left - first.left, last.middle - first.middle, last.resume - first.resume,
            last.right - first.right,
        ) > SEGMENT_SAMPLES:
            if segment.vectors:
                break
            run, last = leading_queries(job, run, 1), first
            load_lanes(job, run, lanes)
            clear(segment.places[0], EDGES)
        segment.vectors, segment.last = segment.vectors + 1, last
        run.begin = lanes.edges[LANES]
    return run.begin


cdef inline void tabulate_run(
    const Plan* plan, const Powers* powers, Range run, bint backwards, vec* table
) noexcept nogil:
    cdef vec sums[MAX_MOMENTS]
    cdef vec totals[MAX_MOMENTS >> LANE_BITS]
    cdef vec rows[LANES]
    cdef Py_ssize_t block, start, blocks = (size(run) + LANES - 1) >> LANE_BITS
    cdef int p, i, row, packed = powers.packed
    clear(totals, packed)
    clear(table + (size(run) * packed if backwards else 0), packed)
    for block in range(blocks):
        start = (blocks - 1 - block if backwards else block) * LANES
        clear(sums + (packed - 1) * LANES, LANES)
        add_sample_powers(plan, powers, Range(run.begin + start, run.end), 1, True, sums)
        for p in range(packed):
            for i in range(LANES):
                rows[i] = sums[p * LANES + i]
            transpose(rows)
            for i in range(LANES):
                row = LANES - 1 - i if backwards else i
                totals[p] += rows[row]
                table[(start + row + (not backwards)) * packed + p] = totals[p]


cdef inline void fill_tables(
    const Job* job, Segment* segment, const Plan* plan, const Powers* powers
) noexcept nogil:
    """`plan` need have only the samples and the kernel."""
    cdef Edges first = segment.first, last = segment.last
    cdef bint broken = breaks_at_query(job), gapped = job.windows.gap >= 0
    cdef Range runs[EDGES]
    cdef Moments nothing
    cdef int k
    runs[0], runs[1] = Range(first.left, last.left), Range(first.middle, last.middle)
    runs[2], runs[3] = Range(first.resume, last.resume), Range(first.right, last.right)
    for k in range(2 if job.plan.past else 4):
        if k & 1 and (broken or k > 1):
            tabulate_run(plan, powers, runs[k], False, segment.tables[k])
        elif k == 0 or k == 2 and gapped:
            tabulate_run(plan, powers, runs[k], True, segment.tables[k])
    memset(&nothing, 0, sizeof(nothing))
    runs[0] = Range(last.left, first.middle if broken else first.right)
    runs[1] = Range(last.resume if gapped else first.middle, first.right)
    for k in range(1 + (broken and not job.plan.past)):
        add_powers_of_run(job.plan, plan, powers, runs[k], &nothing, segment.cores + k)


cdef inline void look_up_moments(
    const Job* job, const Segment* segment, int v, int packed, bint kinked, vec* both,
    vec* difference,
) noexcept nogil:
    """Of the windows of a vector: right plus left of its queries, and if `kinked` right less left.
    Only samples that are in every window are ever subtracted."""
    cdef bint past = job.plan.past, gapped = job.windows.gap >= 0
    cdef bint broken = kinked or past or gapped
    cdef const vec* rows[EDGES][LANES]
    cdef vec sums[LANES]
    cdef vec sides[LANES]
    cdef vec left, right, middle
    cdef int k, p, i
    for k in range(EDGES):
        for i in range(LANES):
            rows[k][i] = segment.tables[k]
            if k == 0 or (broken if k == 1 else not past and (gapped or k == 3)):
                rows[k][i] += packed * <Py_ssize_t>lane(segment.places[v][k], i)
    for p in range(packed):
        for i in range(LANES):
            left = rows[0][i][p] + load(segment.cores[0].sums + p * LANES)
            right = splat(0) if past else rows[3][i][p]
            if broken:
                middle = rows[1][i][p]
                left += middle
                if not past:
                    right += load(segment.cores[1].sums + p * LANES) + (
                        rows[2][i][p] if gapped else -middle
                    )
            sums[i], sides[i] = right + left, right - left
        transpose(sums)
        for i in range(LANES):
            both[p * LANES + i] = sums[i]
        if kinked:
            transpose(sides)
            for i in range(LANES):
                difference[p * LANES + i] = sides[i]


cdef void frame_segment(
    const Job* job, Segment* segment, Range run, Py_ssize_t shared
) noexcept nogil:
    """Choose the frame, with a sample that all the windows share for its base."""
    cdef const Plan* plan = job.plan
    cdef Range hull = Range(segment.first.left, segment.last.right)
    cdef double unit = weight_unit(plan, hull)
    cdef Frame frame = frame_around(plan, hull)
    if frame.per_radius == 0:
        frame.per_radius = 1 / width_at(job, run.begin)
    frame.base, frame.per_weight = plan.y[shared], 1 / unit
    segment.heaviest = min(plan.survey.w_max / unit, 2.0)
    segment.powers = new_powers(job, frame, segment.kernel_degree)
