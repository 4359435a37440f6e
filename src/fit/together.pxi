# Columns that share their weights. Where that does not pay, each gets an engine of its own.
#
# Uses shared: costs
# Uses driver: chunks, pool, requests
# Uses space: tiles_nd
# Uses fit: copies, fit, queries, engine

cdef enum:
    COLUMN_BLOCK = 8  # that are copied out of a matrix together: a cache line's worth


cdef struct SharedTask:
    Chunks chunks
    const Plan* plan
    const Request* request
    Matrix y, out
    unsigned char* missed
    Tally* tally


cdef int shared_chunk(void* context, Py_ssize_t index) noexcept nogil:
    cdef SharedTask* job = <SharedTask*>context
    cdef Tally tally = Tally(0, 0, 0)
    cdef int status = kernels.estimate_columns(
        job.plan, job.request, chunk_start(job.chunks, index), chunk_start(job.chunks, index + 1),
        &job.y, &job.out, job.missed, &tally,
    )
    add_tally(job.tally, &tally)
    return status


cdef int answer_apart(
    const Pass* whole, const Fit* fit, const Window* window, const Queries* queries, Matrix out,
    Tally* tally, Runner* runner,
) noexcept nogil:
    """`out` has a row for each of the queries that were given."""
    cdef Py_ssize_t n = whole.seen.x.size, q = queries.request.at.size, columns = fit.together
    cdef Py_ssize_t j, block, first, count, slope, slopes = out.columns // columns
    cdef Pool pool = Pool(NULL, 0)
    cdef double* y = doubles_from(&pool, n * min(columns, <Py_ssize_t>COLUMN_BLOCK))
    cdef double* answers = doubles_from(&pool, q * slopes * min(columns, <Py_ssize_t>COLUMN_BLOCK))
    cdef int status = pool.status
    cdef Pass one
    memset(&one, 0, sizeof(one))
    one.seen = whole.seen
    for block in range((columns + COLUMN_BLOCK - 1) // COLUMN_BLOCK):
        first = block * COLUMN_BLOCK
        count = min(columns - first, <Py_ssize_t>COLUMN_BLOCK)
        status = status or move_rows(
            columns_of(whole.seen.y, first, count), Matrix(<char*>y, count, 8, 8 * n), NULL, n,
            True, runner,
        )
        for j in range(count):
            one.seen.y = dense(y + j * n, 1) if y else one.seen.y
            status = status or open_engine(&one, fit, window, &pool, runner) or ask_engine(
                &one, fit, &queries.request, True, answers + j * q * slopes, tally, runner
            )
            close_pass(&one)
        for slope in range(slopes):
            status = status or move_rows(
                Matrix(<char*>(answers + slope), count, 8 * slopes, 8 * q * slopes),
                columns_of(out, slope * columns + first, count), queries.rows, q, False, runner,
            )
    return drain(&pool, status)


cdef int answer_in_space(
    const Pass* one, const Fit* fit, const Window* window, const Queries* queries, Matrix out,
    Tally* tally, Runner* runner,
) noexcept nogil:
    cdef const Request* request = &queries.request
    cdef Tally each = Tally(0, 0, 0)
    cdef Py_ssize_t _
    cdef int status
    if request.gap < 0 and tiles_pay(one.space, request.at.size):  # a tile holds one column
        return answer_apart(one, fit, window, queries, out, tally, runner)
    status = ask_engine(one, fit, request, False, <double*>out.data, &each, runner)
    for _ in range(fit.together):
        add_tally(tally, &each)
    return status


cdef int answer_together(
    const Pass* one, const Fit* fit, const Window* window, Queries queries, Matrix out,
    Tally* tally, Runner* runner,
) noexcept nogil:
    """The estimates at sorted and measured queries. On a line, `out` may have any strides."""
    cdef Py_ssize_t i, left = 0, q = queries.request.at.size
    cdef Pool pool = Pool(NULL, 0)
    cdef Py_ssize_t* rows
    cdef SharedTask job
    cdef int status
    queries.rows = NULL
    if one.space:
        return answer_in_space(one, fit, window, &queries, out, tally, runner)
    if not one.line.plan.survey.ordered:  # as rounded images may be
        return answer_apart(one, fit, window, &queries, out, tally, runner)
    job = SharedTask(
        Chunks(0, q, max(min(CHUNK_VALUES // fit.together, CHUNK_SHARED_QUERIES), 64)),
        &one.line.plan, &queries.request, one.seen.y, out, <unsigned char*>from_pool(&pool, q, 1),
        tally,
    )
    status = (
        pool.status or check_widths(job.plan, job.request)
        or run(runner, shared_chunk, &job, chunk_count(job.chunks))
    )
    for i in range(0 if status else q):
        left += job.missed[i]
    if 0 < left < q:
        rows, left = rows_from(&pool, left), 0
        for i in range(q if rows else 0):
            rows[left] = i
            left += job.missed[i]
        keep_queries(&queries, 1, rows, left, &pool, runner)
    if left and not pool.status:
        status = answer_apart(one, fit, window, &queries, out, tally, runner)
    return drain(&pool, status)
