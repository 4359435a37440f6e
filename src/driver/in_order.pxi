# Sorts the samples and the queries if they need it, and hands them to the kernels in chunks.
#
# Uses driver: chunks, prepared, requests, even_filter

cdef enum:
    CHUNKS_AT_ONCE = 1024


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
