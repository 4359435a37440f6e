# Evenly spaced samples: whether they are, and the filter that serves all but their ends.
#
# Uses shared: tolerances, costs, paths
# Uses driver: chunks, prepared, requests

cdef double DROPPED_SHARE = 1e-12  # of the taps' total size, at each end
cdef double KEPT_REACH = 7.5  # about how many bandwidths of a Gaussian's taps that leaves

# Samples that are off the grid by this many bandwidths move a Gaussian mean by at most 0.8 times
# as much of the spread of y. Other fits get a tenth of that.
cdef double JITTER = 1e-10

# Two Gaussian filters of sigma / sqrt(2), cut off at this many sigma (where they are 2e-13), and
# joined by a grid with this step in sigma (which errs by 8e-14), make one of sigma.
cdef double STAGE_REACH = 5.4, STAGE_STEP = 0.4


cdef struct Even:
    Path path
    Filter weights
    double* room  # that holds the taps
    Py_ssize_t margin  # samples at each end that the filter does not serve; 0 for no filter


cdef double even_step(const Plan* plan, int derivative) noexcept nogil:
    """The step of sorted samples of equal weight if it is even enough for the promise, or 0."""
    cdef Py_ssize_t last = plan.x.size - 1
    cdef double allowed, step = plan.survey.step_max
    if last < FEWEST_SAMPLES or plan.survey.w_min != plan.survey.w_max:
        return 0
    if plan.survey.step_min == step:
        return step
    if plan.survey.step_min < 0.999 * step or traits(plan.kernel).closed:
        return 0
    step = plan.x.hi[last] - plan.x.hi[0] + (plan.x.lo[last] - plan.x.lo[0] if plan.x.lo else 0.0)
    step /= last
    allowed = 0.1 * JITTER * (step if plan.neighbors else min(step, plan.bandwidth))
    if is_gaussian_mean(plan, derivative) and plan.bandwidth >= step:
        allowed = JITTER * plan.bandwidth
    return step if kernels.jitter(&plan.x, step) <= allowed else 0.0


cdef int two_stage_filter(double sigma, Even* even) noexcept nogil:
    cdef Py_ssize_t i, radius = <Py_ssize_t>(STAGE_REACH * sigma)
    cdef double total = 0
    even.room = new_doubles(2 * radius + 1)
    if not even.room:
        return KERNSMOOTH_NO_MEMORY
    for i in range(2 * radius + 1):
        even.room[i] = exp(-((i - radius) / sigma) * ((i - radius) / sigma))
        total += even.room[i]
    for i in range(2 * radius + 1):
        even.room[i] /= total
    even.weights = Filter(even.room, 2 * radius + 1, radius, <Py_ssize_t>(STAGE_STEP * sigma))
    even.margin = 2 * radius
    return 0


cdef Py_ssize_t slight_taps(const double* taps, Py_ssize_t count, int step) noexcept nogil:
    """How many taps from this end, short of the middle, are too small to matter."""
    cdef double rest = 0
    cdef Py_ssize_t i
    for i in range(count):
        rest += DROPPED_SHARE * fabs(taps[i * step])
    for i in range(count // 2):
        rest -= fabs(taps[i * step])
        if rest < 0:
            return i
    return count // 2


cdef int one_stage_filter(
    const Plan* plan, Request request, double step, Py_ssize_t margin, Even* even
) noexcept nogil:
    """The equivalent weights in the middle of a short even grid, if they are defined."""
    cdef Py_ssize_t i, first, count = 2 * margin + 1
    cdef Prepared* small = new_prepared(plan, False)
    cdef int status = KERNSMOOTH_NO_MEMORY
    cdef Tally tally = Tally(0, 0, 0)
    cdef double* taps = <double*>calloc(2 * count, sizeof(double))
    cdef double* x = taps + count
    even.room = taps
    if small and taps:
        for i in range(count):
            x[i] = (i - margin) * step
        small.plan.x = Axis(x, NULL, count)
        small.plan.y, small.plan.w = x, NULL
        request.at = Axis(x + margin, NULL, 1)
        status = prepare(small, NULL) or weigh_samples(small, request, taps, &tally, NULL)
    discard(small)
    if not status and not undefined_count(&tally):
        first = slight_taps(taps, count, 1)
        count -= first + slight_taps(taps + count - 1, count, -1)
        even.weights = Filter(taps + first, count, margin - first, 1)
        even.margin = margin
    return status


cdef int find_filter(const Plan* plan, const Request* request, Even* even) noexcept nogil:
    """Leaves the margin at 0 if no filter serves. The caller frees even.room."""
    cdef uint64_t paths = paths_for(plan, request)
    cdef bint compact = traits(plan.kernel).compact
    cdef double step, width, reach, taps, most
    if not (among(paths, TWO_STAGE_FILTER) or among(paths, EVEN_FILTER)):
        return 0
    step = even_step(plan, request.derivative)
    width = plan.neighbors if plan.neighbors else plan.bandwidth / step
    reach = width if compact else like_reach(plan.kernel, 2 * HALO) * width
    if not step > 0 or not 0 <= reach <= plan.x.size // 4:
        return 0
    if among(paths, TWO_STAGE_FILTER) and LEAST_STAGED <= width <= MOST_STAGED:
        even.path = TWO_STAGE_FILTER
        return two_stage_filter(width, even)
    taps = 2 * width * (1 if compact else like_reach(plan.kernel, KEPT_REACH))
    most = MOST_BOX_TAPS if among(paths, BOX_SUMS) or among(paths, RECURSIONS) else MOST_TAPS
    if not among(paths, EVEN_FILTER) or taps > most * (1 + plan.past):
        return 0
    even.path = EVEN_FILTER
    return one_stage_filter(plan, request[0], step, <Py_ssize_t>ceil(reach) + plan.degree + 1, even)
