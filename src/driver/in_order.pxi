# Sorts the samples and the queries if they need it, and hands them to the kernels in chunks.
#
# Uses shared: costs, paths
# Uses driver: chunks, prepared, requests, even_filter, trailing_mean

cdef enum:
    CHUNKS_AT_ONCE = 1024


cdef int filter_chunk(void* context, Py_ssize_t index) noexcept nogil:
    cdef QueryTask* job = <QueryTask*>context
    return kernels.apply_filter(
        &job.prepared.plan, &job.request, job.weights, chunk_start(job.chunks, index),
        chunk_start(job.chunks, index + 1), job.out,
    )


cdef int estimate_chunk(void* context, Py_ssize_t index) noexcept nogil:
    cdef QueryTask* job = <QueryTask*>context
    cdef Tally tally = Tally(0, 0, 0)
    cdef int status = kernels.estimate(
        &job.prepared.plan, &job.request, job.edges[index], job.edges[index + 1], job.out, &tally
    )
    add_tally(job.tally, &tally)
    return status


cdef int estimate_range(
    QueryTask* job, Py_ssize_t begin, Py_ssize_t end, Runner* runner
) noexcept nogil:
    cdef Py_ssize_t edges[CHUNKS_AT_ONCE + 1]
    cdef Py_ssize_t count
    cdef int status = 0
    job.edges = edges
    while begin < end and not status:
        edges[0], count = begin, 0
        while begin < end and count < CHUNKS_AT_ONCE:
            begin = min(kernels.chunk_end(&job.prepared.plan, &job.request, begin), end)
            count += 1
            edges[count] = begin
        status = run(runner, estimate_chunk, job, count)
    return status


cdef int evaluate_in_order(
    const Prepared* prepared, Request request, double* out, Tally* tally, Runner* runner
) noexcept nogil:
    """For sorted samples and sorted queries."""
    cdef QueryTask job = query_task(prepared, request, out, tally)
    cdef const Survey* survey = &prepared.plan.survey
    cdef Py_ssize_t first, begin, end, window = 0, q = request.at.size
    cdef double* widths = NULL
    cdef int status
    cdef Even even
    job.request.watch = <Watch*>runner
    if request.quantity == WIDTH:
        return run(runner, measure_chunk, &job, chunk_count(job.chunks))
    first = place_among_samples(&prepared.plan, &request.at)
    if first >= 0 and survey.step_min == survey.step_max:
        window = trailing_window(&prepared.plan, &request, survey.step_min, prepared.plan.x.size)
    if window and (first == 0 or first >= window - 1) and q >= window // HALO_SHARE:
        return take_trailing(Trailing(
            Matrix(<char*>prepared.plan.y, 1, 8, 8), Matrix(<char*>out, 1, 8, 8), window, ESTIMATE,
            0, NULL,
        ), &prepared.plan.control, first, first + q, runner)
    even.room, even.margin = NULL, 0
    status = find_filter(&prepared.plan, &request, &even)
    status = status or supply_widths(prepared, &job.request, &widths, runner)
    begin, end = max(even.margin - first, 0), min(prepared.plan.x.size - even.margin - first, q)
    if even.margin and begin < end:
        count_path(&prepared.plan.control, even.path, end - begin)
        job.chunks, job.weights = Chunks(begin, end, CHUNK), &even.weights
        status = (
            status or run(runner, filter_chunk, &job, chunk_count(job.chunks))
            or estimate_range(&job, 0, begin, NULL) or estimate_range(&job, end, q, NULL)
        )
    else:
        status = status or estimate_range(&job, 0, q, runner)
    free(even.room)
    free(widths)
    return status


cdef int evaluate_rows(
    Prepared* prepared, Request request, const Py_ssize_t* rows, Py_ssize_t count, bint ordered,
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
        request.at = prepared.plan.x
    status = (
        status or evaluate_by_sorting(prepared, request, ordered, copies[3], tally, runner)
        or move(copies[3], out, rows, count, False, runner)
    )
    for i in range(5):
        free(copies[i])
    return status


cdef int evaluate_by_sorting(
    Prepared* prepared, Request request, bint ordered, double* out, Tally* tally, Runner* runner
) noexcept nogil:
    cdef Py_ssize_t* order = NULL
    cdef Py_ssize_t q = request.at.size
    cdef Prepared* sorted_copy
    cdef int status = in_order(prepared, runner, &sorted_copy)
    if status or ordered:
        return status or evaluate_in_order(sorted_copy, request, out, tally, runner)
    if sorted_copy != prepared and at_samples(&prepared.plan, &request):
        request.at = Axis(NULL, NULL, q)  # the copy has them in order already
        return evaluate_rows(sorted_copy, request, sorted_copy.rows, q, True, out, tally, runner)
    status = (
        new_order(&request.at, runner, &order)
        or evaluate_rows(sorted_copy, request, order, q, True, out, tally, runner)
    )
    free(order)
    return status
