# A segment: a short run of queries in vectors, and the samples that their edges pass. slide.pxi
# turns their sums of powers into estimates.
#
# Uses base: simd, positions, chebyshev
# Uses index: proxy_tree
# Uses common: job, query_lanes, windows, power_sums

cdef enum:
    SEGMENT_VECTORS = 256
    SEGMENT_FRINGE = 768  # samples that the edges may pass in one vector


cdef struct Segment:
    Moments left[SEGMENT_VECTORS]  # from the end of a vector's left fringe to the first query
    Moments middle[SEGMENT_VECTORS]  # the vector's middle fringe
    Moments right[SEGMENT_VECTORS]  # from the end of that to the first query's right edge
    QueryLanes lanes[SEGMENT_VECTORS]
    Edges edges[SEGMENT_VECTORS + 1]
    int vectors
    Powers powers
    int kernel_degree
    double heaviest, narrowest  # of the weights, and of the bandwidths
    double sizes[NODES]  # bounds on the coefficients, moved onto the even powers


cdef Py_ssize_t lay_segment(Job* job, Segment* segment, Range run) noexcept nogil:
    """Cut the start of the run into vectors and find their edges. Returns where they end."""
    cdef bint broken = breaks_at_query(job)
    cdef QueryLanes* lanes
    cdef Edges closing
    segment.vectors = 0
    while size(run) and segment.vectors < SEGMENT_VECTORS:
        lanes = segment.lanes + segment.vectors
        load_lanes(job, run, lanes)
        # A fringe runs on to the next vector's first query, so that the fringes tile the axis.
        closing = edges_from(
            job, segment.edges[segment.vectors], min(lanes.edges[LANES], run.end - 1), broken
        )
        if samples_passed(segment.edges[segment.vectors], closing) > SEGMENT_FRINGE:
            if segment.vectors:
                break
            run = leading_queries(job, run, 1)
            load_lanes(job, run, lanes)
            closing = segment.edges[0]
        segment.vectors += 1
        segment.edges[segment.vectors] = closing
        run.begin = lanes.edges[LANES]
    return run.begin


cdef void frame_segment(
    const Job* job, Segment* segment, Range run, Py_ssize_t shared
) noexcept nogil:
    """Choose the frame, with a sample that all the windows share for its base."""
    cdef const Plan* plan = job.plan
    cdef Range hull = Range(segment.edges[0].left, segment.edges[segment.vectors].right)
    cdef double unit = weight_unit(plan, hull)
    cdef Frame frame = frame_around(plan, hull)
    if frame.per_radius == 0:
        frame.per_radius = 1 / width_at(job, run.begin)
    frame.base, frame.per_weight = plan.y[shared], 1 / unit
    segment.heaviest = min(plan.survey.w_max / unit, 2.0)
    segment.powers = new_powers(job, frame, segment.kernel_degree)
