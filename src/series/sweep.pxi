# Groups whose rows are mixed, in one pass and with no sort. Each group keeps the state of the
# exponential kernel's past. If its rows are not in order of x, the call goes the usual way.
#
# Uses shared: costs, paths
# Uses driver: chunks
# Uses series: table, pieces

cdef inline bint may_sweep(const Table* table) noexcept nogil:
    """Long runs of one group are quicker a group at a time."""
    cdef Py_ssize_t i, looks = min(table.rows - 1, 64), changes = 0
    for i in range(looks if table.numbers else 0):
        changes += table.numbers[i * (table.rows - 1) // looks] != table.numbers[
            i * (table.rows - 1) // looks + 1
        ]
    return (
        table.numbers != NULL and table.out != NULL and table.x.storage != COUNT
        and (changes > 0 or table.rows < SHORT_GROUP * table.groups) and table.plan.degree == 0
        and (table.request.quantity == ESTIMATE or is_moment(table.request.quantity))
        and may_decay(&table.plan) and not among(table.plan.control.off, GROUP_SWEEP)
    )


cdef int sweep_column(Series* series, Entity* entities, Share* share) noexcept nogil:
    cdef const Table* table = series.table
    cdef Scratch* scratch = &share.scratch
    cdef Plan plan = table.plan
    cdef Py_ssize_t end, begin = 0
    cdef double* answers
    cdef RowSet rows
    while begin < table.rows:
        end = min(begin + DECAY_BLOCK, table.rows)
        rows = part_of(series.rows, begin, end)
        read_rows_of(series, begin, end, scratch, &plan)
        answers = room_for_answers(series, rows, scratch)
        if scratch.failed or not begin % LONG_PASS and interruption(share.runner):
            return KERNSMOOTH_NO_MEMORY if scratch.failed else INTERRUPTED
        if not kernels.sweep_rows(
            &plan, &table.request, table.omit, table.numbers + begin, entities, table.groups,
            answers, &share.tally,
        ):
            return OUT_OF_ORDER
        write_answers(series, rows, answers)
        begin = end
    return 0


cdef int sweep_groups(Table* table, Runner* runner) noexcept nogil:
    """OUT_OF_ORDER if it cannot."""
    cdef Entity* entities = <Entity*>new_array(table.groups * sizeof(Entity))
    cdef Share share = new_share(runner)
    cdef int status = 0 if entities else KERNSMOOTH_NO_MEMORY
    cdef Py_ssize_t column
    cdef Series series
    for column in range(table.columns if entities else 0):
        memset(entities, 0, table.groups * sizeof(Entity))
        series = series_of(table, column, RowSet(NULL, 0, 1, table.rows))
        series.origin = origin_of(&series)
        status = sweep_column(&series, entities, &share)
        if status:
            break
    if not status:
        count_path(&table.plan.control, GROUP_SWEEP, table.rows * table.columns)
    table.tally = share.tally
    discard_scratch(&share.scratch)
    free(entities)
    return status
