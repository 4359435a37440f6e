# Adjacent columns that the kernels take side by side: with holes and short windows, or trailing.
#
# Uses shared: paths
# Uses driver: chunks, prepared, requests
# Uses statistics: rule
# Uses series: table, cuts, pieces

cdef enum:
    COLUMNS_AT_ONCE = 128  # whose windows fit the cache together
    MASKED_ROWS = 256  # that are done again if one of their estimates is not proven
    FEWEST_MASKED_COLUMNS = 6


cdef struct MaskedTask:
    const Table* table
    const Plan* plan
    Request request
    Py_ssize_t bands  # of columns
    unsigned char* missed  # a row of flags for each range of rows


cdef int masked_task(void* context, Py_ssize_t index) noexcept nogil:
    cdef MaskedTask* job = <MaskedTask*>context
    cdef const Table* table = job.table
    cdef Py_ssize_t first = index % job.bands * COLUMNS_AT_ONCE, part = index // job.bands
    cdef Py_ssize_t count = min(table.columns - first, <Py_ssize_t>COLUMNS_AT_ONCE)
    cdef Matrix y = Matrix(<char*>table.y.data + 8 * first, count, 8 * table.y.stride, 8)
    cdef Matrix out = Matrix(<char*>(table.out + first), count, 8 * table.out_strides[0], 8)
    kernels.estimate_masked_columns(
        job.plan, &job.request, part * MASKED_ROWS, min((part + 1) * MASKED_ROWS, table.rows), &y,
        &out, job.missed + part * table.columns + first,
    )
    return 0


cdef inline bint are_adjacent(const Table* table) noexcept nogil:
    return (
        table.y.storage == FLOAT64 and table.column_stride == 8 and table.out
        and table.out_strides[2] == 1 and not table.numbers
    )


cdef inline bint lie_side_by_side(const Table* table) noexcept nogil:
    cdef const Plan* plan = &table.plan
    return (
        table.omit and table.columns >= FEWEST_MASKED_COLUMNS and are_adjacent(table)
        and not has_rule(&table.request) and table.request.quantity == ESTIMATE
        and plan.kernel != UNIFORM and plan.kernel != EXPONENTIAL and plan.degree < 2
        and not (plan.direct or among(plan.control.off, MASKED_COLUMNS))
    )


cdef int answer_side_by_side(Table* table, unsigned char** missed, Runner* runner) noexcept nogil:
    """If it can, answer most ranges of rows and flag the others. The caller frees the flags."""
    cdef Series series = series_of(table, 0, RowSet(NULL, 0, 1, table.rows))
    cdef MaskedTask job = MaskedTask(table, NULL, table.request, 0, NULL)
    cdef Py_ssize_t parts = (table.rows + MASKED_ROWS - 1) // MASKED_ROWS
    cdef Share share = new_share(runner)
    cdef Plan plan = table.plan
    cdef int status
    plan.x = read_positions(&series, 0, table.rows, &share.scratch)
    plan.w = read_values(&table.w, series.rows, &share.scratch, READ_W)
    plan.y, plan.has_y, plan.tree = plan.x.hi, False, NULL
    plan.control.off |= path_if(PROXY_TREE, True)
    status = KERNSMOOTH_NO_MEMORY if share.scratch.failed else survey_plan(&plan, runner)
    if not (status or check_survey(&plan.survey)) and plan.survey.ordered and plan.survey.w_min > 0:
        missed[0] = job.missed = <unsigned char*>calloc(parts * table.columns, 1)
        job.plan, job.bands = &plan, (table.columns + COLUMNS_AT_ONCE - 1) // COLUMNS_AT_ONCE
        job.request.at, job.request.own = plan.x, True
        status = KERNSMOOTH_NO_MEMORY
        if job.missed:
            status = run(runner, masked_task, &job, job.bands * parts)
    free(plan.tree)
    discard_scratch(&share.scratch)
    return status


cdef int answer_missed(Series* series, const unsigned char* missed, Share* share) noexcept nogil:
    """`missed` is the column's first flag."""
    cdef Py_ssize_t stride = series.table.columns, size = series.rows.size, begin, end = 0
    cdef int status = 0
    while end < size and not status:
        begin = end
        while end < size and missed[end // MASKED_ROWS * stride]:
            end = min(end + MASKED_ROWS, size)
        if end - begin == size:
            return smooth_sorted(series, share)
        if end > begin:
            status = smooth_piece(series, cut_around(series, begin, end), NULL, share)
        end += MASKED_ROWS
    return status


cdef int trail_side_by_side(Table* table, Runner* runner) noexcept nogil:
    """OUT_OF_RANGE if they must go a column at a time."""
    cdef Series series = series_of(table, 0, RowSet(NULL, 0, 1, table.rows))
    cdef Share share = new_share(runner)
    cdef int status = OUT_OF_RANGE
    # In longer windows, the rounding of its plain sums would pile up.
    if are_adjacent(table) and table.columns > 1 and table.plan.bandwidth < 4 * LONG_PASS:
        status = try_trailing(&series, table.columns, &share)
    table.tally = share.tally
    return status
