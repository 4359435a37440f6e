# All the columns and groups of a table, as tasks for threads.
#
# Uses shared: costs
# Uses driver: chunks, requests
# Uses series: table, pieces, columns, stream

cdef struct TableTask:
    Table* table
    Stream* stream  # or NULL
    const Py_ssize_t* numbers  # of the groups in the stream; or NULL for one group
    Py_ssize_t each  # values to a task
    Runner* runner  # for within a series
    unsigned char* missed  # or NULL; as in MaskedTask


cdef inline Py_ssize_t group_start(const Table* table, Py_ssize_t group) noexcept nogil:
    return table.starts[group] if table.starts else group * table.rows


cdef inline Py_ssize_t group_of(const Table* table, Py_ssize_t series) noexcept nogil:
    return series if table.columns == 1 else series // table.columns


cdef inline Py_ssize_t work_before(const Table* table, Py_ssize_t series) noexcept nogil:
    """In values. Series are numbered by group, and then by column."""
    cdef Py_ssize_t group = group_of(table, series), column = series - group * table.columns
    cdef Py_ssize_t start = group_start(table, group)
    cdef Py_ssize_t work = start * table.columns + series * (SERIES_COST + table.request.at.size)
    return work + column * (group_start(table, group + 1) - start) if column else work


cdef Py_ssize_t first_series(const Table* table, Py_ssize_t work) noexcept nogil:
    cdef Py_ssize_t middle, low = 0, high = table.groups * table.columns
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if work_before(table, middle) < work else (low, middle)
    return low


cdef int answer_series(const TableTask* job, Py_ssize_t number, Share* share) noexcept nogil:
    cdef Table* table = job.table
    cdef Py_ssize_t group = group_of(table, number), column = number - group * table.columns
    cdef Py_ssize_t start = group_start(table, group), end = group_start(table, group + 1)
    cdef Series series = Series(
        table, table.y, part_of(RowSet(table.order, 0, 1, table.rows), start, end), 0, NULL
    )
    if start == end:
        return 0
    # Asking after Ctrl-C takes as long as a few rows, and a short series is soon done.
    share.runner = job.runner if end - start + table.request.at.size > LONG_PASS // 8 else NULL
    series.y.data += column * table.column_stride
    if table.out:
        series.out = table.out + group * table.out_strides[1] + column * table.out_strides[2]
    if job.missed:
        return answer_missed(&series, job.missed + column, share)
    if not job.stream:
        return smooth_series(&series, share)
    number = (job.numbers[group] if job.numbers else 0) * table.columns + column
    return extend_past(job.stream, job.stream.pasts + number, &series, share)


cdef int table_task(void* context, Py_ssize_t index) noexcept nogil:
    cdef TableTask* job = <TableTask*>context
    cdef Table* table = job.table
    cdef Share share = new_share(job.runner)
    cdef Py_ssize_t i, looked = index * job.each, first = first_series(table, looked)
    cdef int status = 0
    for i in range(first, first_series(table, (index + 1) * job.each)):
        status = answer_series(job, i, &share)
        if status or work_before(table, i) - looked > LONG_PASS // 8:
            status, looked = status or interruption(job.runner), work_before(table, i)
        if status:
            break
    return close_share(&share, status, &table.tally, &table.status)


cdef int answer_table(
    Table* table, Stream* stream, const Py_ssize_t* numbers, Runner* runner
) noexcept nogil:
    """Threads take whole series, unless one has over half the work. They then share its pieces."""
    cdef TableTask job = TableTask(table, stream, numbers, CHUNK // 4, runner, NULL)
    cdef Py_ssize_t i, longest = 0, work = work_before(table, table.groups * table.columns)
    cdef Lone lone = lone_runner(runner)
    cdef int status = 0
    for i in range(table.groups):
        longest = max(longest, group_start(table, i + 1) - group_start(table, i))
    if 2 * longest > work:
        job.each = work + 1
    elif runner:
        job.runner = &lone.runner
    table.tally, table.status = Tally(0, 0, 0), 0
    if not stream and lie_side_by_side(table):
        status = answer_side_by_side(table, &job.missed, runner)
    status = status or run(runner, table_task, &job, work // job.each + 1)
    free(job.missed)
    return table.status if table.status and status != INTERRUPTED else status


cdef int check_and_answer(Table* table, Runner* runner) noexcept nogil:
    """So that bad values, or a series with no samples, leave `out` as it was."""
    cdef double* out = table.out
    cdef int status
    table.out = NULL
    status = answer_table(table, NULL, NULL, runner)
    table.out = out
    if not (status or table.starts) and table.tally.empty == table.rows * table.columns:
        return KERNSMOOTH_NOT_FINITE
    return status or answer_table(table, NULL, NULL, runner)


cdef int extend_stream(
    Stream* stream, Table* table, const Py_ssize_t* numbers, Runner* runner
) noexcept nogil:
    """With a batch, whose groups have these numbers. After a failure, the caller retracts it."""
    cdef Py_ssize_t i, highest = 0
    for i in range(table.groups if numbers else 0):
        highest = max(highest, numbers[i])
    table.plan, table.request = stream.plan, new_request(Axis(NULL, NULL, 0), ESTIMATE, 0, False)
    return reserve_pasts(stream, (highest + 1) * table.columns) or answer_table(
        table, stream, numbers, runner
    )
