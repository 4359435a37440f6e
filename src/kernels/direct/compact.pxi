# Direct sums where the weights have edges: the ends of a compact kernel, and the query itself if
# the kernel has a kink there or only the past counts. Samples that an edge passes within a batch
# of queries are listed one by one, and the rest are condensed.
#
# Uses shared: costs, paths
# Uses base: simd, positions
# Uses common: job, query_lanes, windows
# Uses direct: sources, finish

# The square of a kernel may be past the degree that proxies are exact for. Over this many
# bandwidths, what they miss of the variance is rounding.
cdef double SQUARED_SPAN = 0.125


cdef Range edged_batch(Job* job, Range run) noexcept nogil:
    """As many queries from the start of the run as are worth one list."""
    cdef Edges first = edges_of(job, run.begin, width_at(job, run.begin))
    cdef Py_ssize_t passed, count = min(size(run), EDGED_QUERIES)
    while count > 1:
        passed = samples_passed(first, edges_from(job, first, run.begin + count - 1, True))
        if passed <= (EDGED_SAMPLES if count > LANES else EDGED_VECTOR_SAMPLES):
            break
        count //= 2
    return leading_ties(job.at, run, 1, count)


cdef void list_compact(Job* job, Range run) noexcept nogil:
    cdef const Plan* plan = job.plan
    cdef const Axis* x = &plan.x
    cdef Point first = point(job.at, run.begin), last = point(job.at, run.end - 1)
    cdef double first_width = width_at(job, run.begin), last_width = width_at(job, run.end - 1)
    cdef Edges start = edges_of(job, run.begin, first_width)
    cdef Edges stop = edges_from(job, start, run.end - 1, True)
    cdef Traits shape = traits(plan.kernel)
    cdef Grading grading
    # The samples strictly inside the support of every query, on each side.
    cdef Range left = Range(first_after(x, stop.left, last, -last_width), start.middle)
    cdef Range right = Range(stop.resume, first_from(x, start.right, first, first_width))
    left.begin = max(start.left, min(left.begin, left.end))
    right.end = min(max(right.end, right.begin), stop.right)
    grading.widest = INFINITY
    if 2 * (shape.inner * shape.outer + plan.degree) >= NODES:
        grading.widest = SQUARED_SPAN * min(first_width, last_width)
    start_list(job, start.left)
    if not reserve(job, 1):
        return
    add_samples(job, Range(start.left, left.begin))
    grading.furthest = moved(last, -last_width)
    add_left_side(job, &grading, left)
    add_samples(job, Range(left.end, stop.middle))
    add_samples(job, Range(max(stop.middle, start.resume), right.begin))
    grading.furthest = moved(first, first_width)
    if right.begin < right.end:
        add_side(job, &grading, right, 1)
    add_samples(job, Range(max(right.begin, right.end), stop.right))


cdef Py_ssize_t answer_compact(Job* job, Range run, QueryLanes* lanes, Range window) noexcept nogil:
    """Answer the lanes, whose window this is, or another batch from the start of the run."""
    cdef Py_ssize_t end
    if size(window) > SHARED_WINDOW and may_use(job, PROXIES):
        run = edged_batch(job, run)
        list_compact(job, run)
        return run.end if job.failed else answer_batch(job, run, False, True)
    # Queries far apart would each pay for the windows of all.
    while lanes.count > 1 and size(window) > SHARED_WINDOW:
        if size(window) <= 4 * size(support_of(job, lane_run(lanes, 0))):
            break
        end = load_lanes(job, Range(run.begin, lanes.edges[lanes.count // 2]), lanes)
        window = support_of(job, Range(run.begin, end))
    list_samples(job, window)
    return run.end if job.failed else answer_lanes(job, lanes, True)
