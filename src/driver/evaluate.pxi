# Brings queries to the kernels: through the chart if that spares a sort, or else in order.

# Beyond these, the difference of two positions, the reciprocal of the bandwidth or the square of
# a distance in bandwidths overflows.
cdef double LARGEST_POSITION = 4e307, SMALLEST_BANDWIDTH = 1e-307, FURTHEST = 1.3e154

cdef enum:
    CHUNKS_AT_ONCE = 1024
    SORTING_SHARE = 8  # a pass over the samples costs as much as sorting 1 / 8 as many queries


cdef struct Asking:
    Chunks chunks
    const Smoother* smoother
    Request request
    const Filter* weights
    const Py_ssize_t* edges
    double* out
    Tally* tally
    Py_ssize_t missed


cdef inline Request new_request(
    Axis at, Quantity quantity, int derivative, bint extrapolate
) noexcept nogil:
    return Request(at, NULL, False, NULL, quantity, derivative, extrapolate, -1, 1, NULL, NULL)


cdef inline Asking asking(
    const Smoother* smoother, Request request, double* out, Tally* tally
) noexcept nogil:
    cdef Asking job
    job.chunks = Chunks(0, request.at.size, CHUNK)
    job.smoother = smoother
    job.weights = NULL
    job.edges = NULL
    job.request, job.out, job.tally, job.missed = request, out, tally, 0
    return job


cdef inline Py_ssize_t undefined_count(const Tally* tally) noexcept nogil:
    return tally.empty + tally.singular + tally.unstable


cdef inline void add_tally(Tally* whole, const Tally* part) noexcept nogil:
    atomic_add(&whole.empty, part.empty)
    atomic_add(&whole.singular, part.singular)
    atomic_add(&whole.unstable, part.unstable)


cdef int measure_chunk(void* context, Py_ssize_t index) noexcept nogil:
    cdef Asking* job = <Asking*>context
    engine.measure_widths(
        &job.smoother.plan, &job.request, chunk_start(job.chunks, index),
        chunk_start(job.chunks, index + 1), job.out,
    )
    return 0


cdef int filter_chunk(void* context, Py_ssize_t index) noexcept nogil:
    cdef Asking* job = <Asking*>context
    return engine.apply_filter(
        &job.smoother.plan, &job.request, job.weights, chunk_start(job.chunks, index),
        chunk_start(job.chunks, index + 1), job.out,
    )


cdef int estimate_chunk(void* context, Py_ssize_t index) noexcept nogil:
    cdef Asking* job = <Asking*>context
    cdef Tally tally = Tally(0, 0, 0)
    cdef int status = engine.estimate(
        &job.smoother.plan, &job.request, job.edges[index], job.edges[index + 1], job.out, &tally
    )
    add_tally(job.tally, &tally)
    return status


cdef int estimate_range(
    Asking* job, Py_ssize_t begin, Py_ssize_t end, Runner* runner
) noexcept nogil:
    cdef Py_ssize_t edges[CHUNKS_AT_ONCE + 1]
    cdef Py_ssize_t count
    cdef int status = 0
    job.edges = edges
    while begin < end and not status:
        edges[0], count = begin, 0
        while begin < end and count < CHUNKS_AT_ONCE:
            begin = min(engine.chunk_end(&job.smoother.plan, &job.request, begin), end)
            count += 1
            edges[count] = begin
        status = run(runner, estimate_chunk, job, count)
    return status


cdef int supply_widths(
    const Smoother* smoother, Request* request, double** widths, Runner* runner
) noexcept nogil:
    """Measure the windows of sorted queries, if they need that. The caller frees the widths."""
    cdef Asking job
    if not smoother.plan.neighbors or request.widths:
        return 0
    widths[0] = new_doubles(request.at.size)
    request.widths = widths[0]
    job = asking(smoother, request[0], widths[0], NULL)
    if not widths[0]:
        return KERNSMOOTH_NO_MEMORY
    return run(runner, measure_chunk, &job, chunk_count(job.chunks))


cdef int ask_in_order(
    const Smoother* smoother, Request request, double* out, Tally* tally, Runner* runner
) noexcept nogil:
    """For sorted samples and sorted queries."""
    cdef Asking job = asking(smoother, request, out, tally)
    cdef Py_ssize_t q = request.at.size
    cdef double* widths = NULL
    cdef int status = 0
    cdef Even even
    job.request.watch = <Watch*>runner
    if request.quantity == WIDTH:
        return run(runner, measure_chunk, &job, chunk_count(job.chunks))
    even.room, even.margin = NULL, 0
    if (
        request.quantity == ESTIMATE and request.gap < 0 and at_samples(smoother, &request)
        and smoother.plan.degree <= HIGHEST_DEGREE and not (request.widths or smoother.plan.family)
    ):
        status = find_filter(&smoother.plan, &request, &even)
    status = status or supply_widths(smoother, &job.request, &widths, runner)
    if even.margin:
        job.chunks, job.weights = Chunks(even.margin, q - even.margin, CHUNK), &even.weights
        status = (
            status or run(runner, filter_chunk, &job, chunk_count(job.chunks))
            or estimate_range(&job, 0, even.margin, NULL)
            or estimate_range(&job, q - even.margin, q, NULL)
        )
    else:
        status = status or estimate_range(&job, 0, q, runner)
    free(even.room)
    free(widths)
    return status


cdef inline bint at_samples(const Smoother* smoother, const Request* request) noexcept nogil:
    cdef const Axis* x = &smoother.plan.x
    return request.at.hi == x.hi and request.at.lo == x.lo and request.at.size == x.size


cdef int ask_rows(
    Smoother* smoother, Request request, const Py_ssize_t* rows, Py_ssize_t count, bint ordered,
    double* out, Tally* tally, Runner* runner,
) noexcept nogil:
    """Answer these rows of the queries. With no positions, those rows are the samples."""
    cdef double* copies[5]
    cdef bint own = not request.at.hi
    cdef int i, status
    copies[0] = copies[1] = copies[2] = copies[4] = NULL
    copies[3] = new_doubles(count)
    request.at.size = count
    status = (
        (0 if copies[3] else KERNSMOOTH_NO_MEMORY)
        or take(&request.at.hi, copies, rows, count, runner)
        or take(&request.at.lo, copies + 1, rows, count, runner)
        or take(&request.widths, copies + 2, rows, count, runner)
        or take(&request.visible, copies + 4, rows, count, runner)
    )
    if own:
        request.at = smoother.plan.x
    status = (
        status or ask_by_sorting(smoother, request, ordered, copies[3], tally, runner)
        or move(copies[3], out, rows, count, False, runner)
    )
    for i in range(5):
        free(copies[i])
    return status


cdef int ask_by_sorting(
    Smoother* smoother, Request request, bint ordered, double* out, Tally* tally, Runner* runner
) noexcept nogil:
    cdef Py_ssize_t* order = NULL
    cdef Py_ssize_t q = request.at.size
    cdef Smoother* twin
    cdef int status = in_order(smoother, runner, &twin)
    if status or ordered:
        return status or ask_in_order(twin, request, out, tally, runner)
    if twin != smoother and at_samples(smoother, &request):
        request.at = Axis(NULL, NULL, q)  # the twin has them in order already
        return ask_rows(twin, request, twin.rows, q, True, out, tally, runner)
    status = (
        new_order(&request.at, runner, &order)
        or ask_rows(twin, request, order, q, True, out, tally, runner)
    )
    free(order)
    return status


cdef int evaluate(
    Smoother* smoother, Request request, bint ordered, double* out, Tally* tally, Runner* runner
) noexcept nogil:
    """Answer finite queries, at least one, from complete samples."""
    cdef const Plan* plan = &smoother.plan
    cdef bint few = request.at.size < plan.x.size // SORTING_SHARE
    cdef bint charted = not plan.survey.ordered or not (ordered or few) or few and smoother.reusable
    cdef Py_ssize_t i
    cdef int status
    charted &= request.quantity == ESTIMATE or DENSITY <= request.quantity < CUMULATIVE
    if charted and request.gap < 0 and engine.grid_size(plan):
        status = ask_chart(smoother, request, ordered, out, tally, runner)
    else:
        status = ask_by_sorting(smoother, request, ordered, out, tally, runner)
    if smoother.y_unit != 1 and request.quantity == ESTIMATE and not status:
        for i in range(request.at.size):
            out[i] *= smoother.y_unit
    return status


cdef int weigh_samples(
    Smoother* smoother, Request request, double* out, Tally* tally, Runner* runner
) noexcept nogil:
    """Write the equivalent weights of one query over zeros, if it has an estimate."""
    cdef Py_ssize_t n = smoother.plan.x.size
    cdef double* widths = NULL
    cdef double* weights = out
    cdef Smoother* twin
    cdef int status = in_order(smoother, runner, &twin)
    request.watch = <Watch*>runner
    status = status or supply_widths(twin, &request, &widths, NULL)
    if not status and twin != smoother:
        weights = <double*>calloc(n, sizeof(double))
        status = 0 if weights else KERNSMOOTH_NO_MEMORY
    status = status or engine.equivalent_weights(&twin.plan, &request, 0, weights, tally)
    if weights != out:
        status = status or move(weights, out, twin.rows, n, False, runner)
        free(weights)
    free(widths)
    return status


cdef Py_ssize_t first_remote(
    Smoother* smoother, const Axis* at, const Survey* found, Runner* runner
) noexcept nogil:
    """The first query with no finite squared distance, at.size if none, or a negative status."""
    cdef const Survey* survey = &smoother.plan.survey
    cdef double limit = FURTHEST * smoother.plan.bandwidth
    cdef double extent = max(found.x_max, survey.x_max) - min(found.x_min, survey.x_min)
    cdef double* distances
    cdef Py_ssize_t first = 0
    cdef Request request
    cdef int status
    # The margin is for the low parts of positions, which the surveys do not see.
    if smoother.plan.kernel != GAUSSIAN or smoother.plan.neighbors or extent + 1e4 <= limit:
        return at.size
    request = new_request(at[0], WIDTH, 0, True)
    distances = new_doubles(at.size)
    if not distances:
        return KERNSMOOTH_NO_MEMORY
    status = evaluate(smoother, request, found.ordered, distances, NULL, runner)
    while not status and first < at.size and distances[first] <= limit:
        first += 1
    free(distances)
    return status if status else first
