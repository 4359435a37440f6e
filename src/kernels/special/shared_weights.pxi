# Explicit equivalent weights, from the direct sums: for one query, or to share between columns.
#
# Uses shared: costs, paths
# Uses base: simd, positions
# Uses common: job, query_lanes, windows
# Uses direct: sources, least_squares, mergeable_sums, finish

cdef enum:
    COLUMN_GROUP = 4  # columns whose sums are formed together


cdef bint weigh(
    Job* job, const QueryLanes* lanes, Py_ssize_t most, Range* window, LaneFit* fit
) noexcept nogil:
    """Fit the lanes on samples alone, unless their window holds more than `most`."""
    cdef Range run = Range(lanes.edges[0], lanes.edges[LANES])
    cdef bint compact = traits(job.plan.kernel).compact
    cdef int attempt
    window[0] = support_of(job, run)
    if not compact:
        window[0] = widened(job.plan, window[0])
    for attempt in range(LAST_ATTEMPT + 2):
        if size(window[0]) > most:
            return False
        list_samples(job, window[0])
        if job.failed:
            return False
        fit_directly(job, &lanes.queries, fit)
        if compact or attempt > LAST_ATTEMPT or lanes_set(complete(job, fit)) == ALL_LANES:
            break
        window[0] = joined(window[0], decaying_reach(job, point(job.at, run.begin), attempt).window)
        window[0] = joined(
            window[0], decaying_reach(job, point(job.at, run.end - 1), attempt).window
        )
    return True


cdef inline vec sample_share(
    const Job* job, const LaneFit* fit, Py_ssize_t i, Py_ssize_t* source
) noexcept nogil:
    """The equivalent weight of sample i. `source` follows the samples through the list."""
    cdef const Plan* plan = job.plan
    cdef double log_w
    if (
        source[0] + 1 < job.sources.count
        and offset(&plan.x, i, job.sources.items[source[0]].x) != 0
    ):
        source[0] += 1
    # Tied samples split their source's share by weight.
    log_w = (log(plan.w[i]) if plan.w else 0.0) - job.sources.items[source[0]].log_w
    return job.sources.weights[source[0]] * fit.unit * (exp(log_w) if log_w else 1.0)


cdef int equivalent_weights(
    const Plan* plan, const Request* request, Py_ssize_t query, double* out, Tally* tally
) noexcept nogil:
    """Write the weights of the samples in the query's window to their places in `out`."""
    cdef Job job = new_job(plan, request, NULL, tally)
    cdef Py_ssize_t i, source = 0
    cdef Range window
    cdef QueryLanes lanes
    cdef Plan earlier
    cdef LaneFit fit
    if job.windows.cuts_ties and not hide_later_rows(&job, query, &earlier):
        tally.empty += 1
        return 0
    load_lanes(&job, Range(query, query + 1), &lanes)
    if weigh(&job, &lanes, plan.x.size, &window, &fit) and defined(&job, &fit, 0, 1):
        for i in range(window.begin, window.end):
            out[i] = lane(sample_share(&job, &fit, i, &source), 0)
    return finish(&job)


cdef inline double* entry(const Matrix* matrix, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    return <double*>(matrix.data + row * matrix.row_stride + column * matrix.column_stride)


cdef struct Shares:
    vec of_sample[COLUMN_WINDOW]
    Range window
    Py_ssize_t heaviest[LANES]  # the sample whose y is each lane's base
    vec undefined  # NaN in the lanes that are, and 0 in the others


cdef inline mask apply_shares(
    const Job* job, const QueryLanes* lanes, const Shares* shares, const Matrix* y,
    const Matrix* out, Py_ssize_t first, int count,
) noexcept nogil:
    """Write `count` columns. Returns the lanes where all went well."""
    cdef double values[LANES]
    cdef vec base[COLUMN_GROUP]
    cdef vec rise[COLUMN_GROUP]
    cdef vec lowest[COLUMN_GROUP]
    cdef vec highest[COLUMN_GROUP]
    cdef mask good = positive(splat(1))
    cdef bint mean = job.plan.degree == 0
    cdef Py_ssize_t i, row
    cdef vec value
    cdef int j
    for j in range(count):
        for i in range(LANES):
            values[i] = entry(y, shares.heaviest[i], first + j)[0]
        lowest[j] = highest[j] = base[j] = load(values)
        rise[j] = splat(0)
    for i in range(size(shares.window)):
        for j in range(count):
            value = splat(entry(y, shares.window.begin + i, first + j)[0])
            rise[j] += shares.of_sample[i] * (value - base[j])
            if mean:
                lowest[j], highest[j] = vmin(lowest[j], value), vmax(highest[j], value)
    for j in range(count):
        value = base[j] + rise[j] if job.target.adds_base else rise[j]
        good &= finite(value)
        if mean:
            value = vmin(highest[j], vmax(lowest[j], value))
        store(values, value + shares.undefined)
        if lanes.edges[LANES] - lanes.edges[0] == lanes.count == LANES:
            for i in range(LANES):
                entry(out, lanes.edges[0] + i, first + j)[0] = values[i]
        else:
            for i in range(lanes.count):
                for row in range(lanes.edges[i], lanes.edges[i + 1]):
                    entry(out, row, first + j)[0] = values[i]
    return good


cdef bint answer_columns(
    Job* job, const QueryLanes* lanes, const Matrix* y, const Matrix* out
) noexcept nogil:
    cdef Py_ssize_t i, alone, longest, source = 0
    cdef vec heaviest = splat(-1), place = splat(0)
    cdef mask good = positive(splat(1)), sound
    cdef Shares shares
    cdef LaneFit fit
    if not may_use(job, SHARED_WEIGHTS) or job.windows.cuts_ties:
        return False
    alone = COLUMN_CELLS_COST if may_use(job, SORTED_CELLS) else COLUMN_FIT_COST
    longest = min(alone * y.columns // (WEIGHTS_COST + y.columns), COLUMN_WINDOW)
    if not weigh(job, lanes, longest, &shares.window, &fit):
        return False
    sound = fit.determined & stable(job, fit.variance)
    shares.undefined = choose(sound, splat(0), splat(NAN))
    for i in range(size(shares.window)):
        shares.of_sample[i] = keep(sound, sample_share(job, &fit, shares.window.begin + i, &source))
        place = choose(less(heaviest, vabs(shares.of_sample[i])), splat(<double>i), place)
        heaviest = vmax(vabs(shares.of_sample[i]), heaviest)
    for i in range(LANES):
        shares.heaviest[i] = min(shares.window.begin + <int>lane(place, i), job.plan.x.size - 1)
    i = 0
    while i + COLUMN_GROUP <= y.columns:
        good &= apply_shares(job, lanes, &shares, y, out, i, COLUMN_GROUP)
        i += COLUMN_GROUP
    while i < y.columns:
        good &= apply_shares(job, lanes, &shares, y, out, i, 1)
        i += 1
    if lanes_set(good) != ALL_LANES:
        return False
    for i in range(lanes.count):
        defined(job, &fit, i, size(lane_run(lanes, i)) * y.columns)
    count_use(job, SHARED_WEIGHTS, (lanes.edges[LANES] - lanes.edges[0]) * y.columns)
    return True


cdef int estimate_columns(
    const Plan* plan, const Request* request, Py_ssize_t begin, Py_ssize_t end, const Matrix* y,
    const Matrix* out, unsigned char* missed, Tally* tally,
) noexcept nogil:
    """Estimate every column at sorted queries. Those with long windows are marked as missed."""
    cdef Job job = new_job(plan, request, NULL, tally)
    cdef Py_ssize_t stop
    cdef QueryLanes lanes
    while begin < end and not job.failed:
        stop = load_lanes(&job, Range(begin, end), &lanes)
        memset(missed + begin, not answer_columns(&job, &lanes, y, out), stop - begin)
        begin = stop
    return finish(&job)


cdef int local_sums(const Plan* plan, const Request* request, kernsmooth_sums* sums) noexcept nogil:
    cdef Plan line = plan[0]
    cdef Centred found
    cdef Range window
    cdef QueryLanes lanes
    cdef Job job
    cdef LaneFit fit
    line.degree = 1
    job = new_job(&line, request, NULL, NULL)
    load_lanes(&job, Range(0, 1), &lanes)
    if weigh(&job, &lanes, plan.x.size, &window, &fit):
        centre_sums(&job, &lanes.queries, &found)
        sums[0] = kernsmooth_sums(
            lane(lanes.queries.bandwidth, 0), log(lane(found.weight, 0)) + lane(found.log_w, 0),
            lane(found.pivot + found.shift, 0), lane(found.mean_y, 0), lane(found.var_u, 0),
            lane(found.cov_uy, 0),
        )
    return finish(&job)
