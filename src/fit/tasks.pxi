# The one route of a call: to each group and column of a fit, as tasks for threads.
#
# Uses shared: costs, paths
# Uses driver: chunks, pool, requests
# Uses statistics: answer
# Uses series: table, pieces, columns, sweep, stream, labels
# Uses fit: copies, fit, queries, engine, curve, solve, robust

cdef struct KeptCurve:
    Curve curve
    Scratch scratch  # that it borrows from


cdef struct Call:
    const Fit* fit
    Table table  # the fit's, with the request and the place for its answers
    Queries* queries  # or NULL for the rows
    int number  # of the one pass that is to answer; or -1
    bint keeps  # it makes the curves of a kept fit, and asks nothing
    bint in_pieces  # series are tried that way first
    Stream* stream  # that the rows extend, or NULL
    const Py_ssize_t* numbers  # of the groups in the stream; or NULL for one group
    unsigned char* missed  # or NULL; as in MaskedTask
    Py_ssize_t each  # values to a task
    Runner* runner  # for within a series
    Py_ssize_t vacant  # series that have no sample


cdef Call new_call(const Fit* fit, Request request, double* out) noexcept nogil:
    """With no positions, the request is for the rows. `out` has one value for each, until the
    caller gives it other strides."""
    cdef Call call
    call.fit, call.table, call.queries, call.number = fit, fit.table, NULL, -1
    call.keeps = call.in_pieces = False
    call.stream, call.numbers, call.missed = NULL, NULL, NULL
    call.table.request, call.table.out = request, out
    call.table.out_strides[0], call.table.out_strides[1], call.table.out_strides[2] = 1, 0, 1
    return call


cdef inline Py_ssize_t group_start(const Table* table, Py_ssize_t group) noexcept nogil:
    return table.listed.starts[group] if table.numbers else group * table.rows


cdef inline Py_ssize_t queries_each(const Table* table) noexcept nogil:
    """Of a series, on average."""
    return table.request.at.size // (table.groups if table.asked.starts else 1)


cdef inline Py_ssize_t group_of(const Table* table, Py_ssize_t series) noexcept nogil:
    return series if table.columns == 1 else series // table.columns


cdef inline Py_ssize_t work_before(const Table* table, Py_ssize_t series) noexcept nogil:
    """In values. Series are numbered by group, and then by column."""
    cdef Py_ssize_t group = group_of(table, series), column = series - group * table.columns
    cdef Py_ssize_t start = group_start(table, group)
    cdef Py_ssize_t work = start * table.columns + series * (SERIES_COST + queries_each(table))
    return work + column * (group_start(table, group + 1) - start) if column else work


cdef Py_ssize_t first_series(const Table* table, Py_ssize_t work) noexcept nogil:
    cdef Py_ssize_t middle, low = 0, high = table.groups * table.columns
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if work_before(table, middle) < work else (low, middle)
    return low


cdef int open_own_queries(
    const Call* call, Py_ssize_t group, Queries* queries, const Py_ssize_t** listed, Pool* pool,
    Runner* runner,
) noexcept nogil:
    """Those that are for this group alone, and which they are."""
    cdef Listing asked = call.table.asked
    cdef Request request = call.table.request
    cdef Py_ssize_t i, first = asked.starts[group], count = asked.starts[group + 1] - first
    cdef Py_ssize_t* rows = rows_from(pool, count)
    for i in range(count if rows else 0):
        rows[i] = asked.order[first + i] if asked.order else first + i
    listed[0], request.at = rows, positions_at(request.at, call.fit.axes, rows, count, pool, runner)
    return pool.status or open_queries(queries, call.fit, &request, True, pool, runner)


cdef int ask_curve(
    Call* call, const Curve* curve, const Series* series, Py_ssize_t group, Share* share
) noexcept nogil:
    cdef const Table* table = series.table
    cdef const Request* request = &table.request
    cdef const Py_ssize_t* listed = NULL
    cdef Matrix out = Matrix(
        <char*>series.out, values_each(call.fit, request), 8 * table.out_strides[0],
        8 * table.out_strides[2] * table.columns,
    )
    cdef const Queries* queries = call.queries
    cdef Queries rows
    cdef Pool pool = Pool(NULL, 0)
    cdef int status = 0
    if table.asked.starts:
        if table.asked.starts[group] == table.asked.starts[group + 1]:
            return 0
        queries = &rows
        status = open_own_queries(call, group, &rows, &listed, &pool, share.runner)
    elif not queries:
        rows, listed = queries_at_rows(curve, request), series.rows.listed
        queries, out.data = &rows, <char*>entry(out, series.rows.first, 0) if series.out else NULL
    return drain(&pool, status or check_queries(curve, queries, share.runner) or (
        series.out != NULL
        and answer_curve(curve, queries, call.number, out, listed, &share.tally, share.runner)
    ))


cdef int make_curve(
    Call* call, Curve* curve, const Series* series, Scratch* scratch, Runner* runner
) noexcept nogil:
    """A call that only checks needs no robust pass."""
    cdef int status = open_curve(curve, call.fit, series, scratch, runner)
    cdef const Samples* samples
    if status or not curve.count:
        atomic_add(&call.vacant, 1)
        return status or (KERNSMOOTH_BAD_WEIGHTS if is_one_series(series.table) else 0)
    samples = &curve.passes.samples
    curve.total = 1.0 if samples.y.columns else total_weight(samples.w, samples.x.size)
    return run_passes(curve, runner) if call.fit.robust and (series.out or call.keeps) else 0


cdef inline bint is_one_series(const Table* table) noexcept nogil:
    return not table.numbers and table.columns == 1


cdef int answer_in_pieces(
    Call* call, Series* series, Py_ssize_t column, Share* share
) noexcept nogil:
    """OUT_OF_ORDER if it needs a curve, which also finds what may be wrong with the values."""
    cdef Py_ssize_t empty = share.tally.empty
    cdef int status
    if call.missed:
        status = answer_missed(series, call.missed + column, share)
    else:
        status = smooth_series(series, share)
    if share.tally.empty - empty == series.rows.size:
        atomic_add(&call.vacant, 1)
    return OUT_OF_ORDER if status == KERNSMOOTH_NOT_FINITE else status


cdef int answer_series(Call* call, Py_ssize_t number, Share* share) noexcept nogil:
    cdef Table* table = &call.table
    cdef Py_ssize_t group = group_of(table, number), column = number - group * table.columns
    cdef Py_ssize_t start = group_start(table, group), end = group_start(table, group + 1)
    cdef Series series = series_of(
        table, column, part_of(RowSet(table.listed.order, 0, 1, table.rows), start, end)
    )
    cdef KeptCurve* kept = <KeptCurve*>call.fit.curves
    cdef Curve curve
    cdef int status
    if start == end and not (table.request.at.hi or call.keeps):
        return 0
    # Asking after Ctrl-C takes as long as a few rows, and a short series is soon done.
    share.runner = call.runner if end - start + queries_each(table) > LONG_PASS // 8 else NULL
    if table.out:
        series.out += group * table.out_strides[1]
    if call.stream:
        number = (call.numbers[group] if call.numbers else 0) * table.columns + column
        return extend_past(call.stream, call.stream.pasts + number, &series, share)
    if call.keeps:
        return make_curve(call, &kept[number].curve, &series, &kept[number].scratch, share.runner)
    if kept:
        return ask_curve(call, &kept[number].curve, &series, group, share)
    if call.in_pieces:
        status = answer_in_pieces(call, &series, column, share)
        if status != OUT_OF_ORDER or is_one_series(table) and not table.out:
            return status
        series.origin = 0
    return close_curve(&curve, (
        make_curve(call, &curve, &series, &share.scratch, share.runner)
        or ask_curve(call, &curve, &series, group, share)
    ))


cdef int series_task(void* context, Py_ssize_t index) noexcept nogil:
    cdef Call* call = <Call*>context
    cdef Table* table = &call.table
    cdef Share share = new_share(call.runner)
    cdef Py_ssize_t i, looked = index * call.each, first = first_series(table, looked)
    cdef int status = 0
    for i in range(first, first_series(table, (index + 1) * call.each)):
        status = answer_series(call, i, &share)
        if status or work_before(table, i) - looked > LONG_PASS // 8:
            status, looked = status or interruption(call.runner), work_before(table, i)
        if status:
            break
    return close_share(&share, status, &table.tally, &table.status)


cdef int run_call(Call* call, Runner* runner) noexcept nogil:
    """Threads take whole series, unless one has over half the work. They then share each."""
    cdef Table* table = &call.table
    cdef Py_ssize_t i, longest = 0, work = work_before(table, series_count(call.fit))
    cdef Lone lone = lone_runner(runner)
    cdef int status = 0
    for i in range(table.groups):
        longest = max(longest, group_start(table, i + 1) - group_start(table, i))
    call.runner, call.each = runner, work + 1
    if series_count(call.fit) > 1 and 2 * (longest + SERIES_COST + queries_each(table)) <= work:
        call.each = CHUNK // (4 if call.in_pieces or call.stream else 16)
        call.each //= 8 if call.fit.chooses else 1
        call.runner = &lone.runner if runner else NULL
    table.tally, table.status, call.vacant = Tally(0, 0, 0), 0, 0
    if call.in_pieces and lie_side_by_side(table):
        status = answer_side_by_side(table, &call.missed, runner)
    status = status or run(runner, series_task, call, work // call.each + 1)
    free(call.missed)
    call.missed = NULL
    if table.status and status != INTERRUPTED:
        return table.status
    return status or (
        KERNSMOOTH_BAD_WEIGHTS if not table.numbers and call.vacant == table.columns else 0
    )


cdef inline bint goes_in_pieces(const Fit* fit, const Request* request) noexcept nogil:
    """Whether each answer needs only the rows near its own, and is asked for once."""
    return (request.quantity == ESTIMATE or is_statistic(&fit.table.plan, request)) and not (
        request.at.hi != NULL or fit.curves != NULL or is_blended(fit) or fit.period > 0
        or fit.robust or fit.together or fit.axes > 1
        or fit.fraction or fit.table.plan.neighbors or fit.table.plan.family or request.gap >= 0
    )


cdef inline bint sorts_queries(const Fit* fit, const Request* request) noexcept nogil:
    """Once for all the engines. One alone may have a way that needs no sort."""
    return needs_order(fit, request) or fit.robust or series_count(fit) > 1


cdef int check_first(Call* call, Runner* runner) noexcept nogil:
    """So that bad values leave `out` as it was. One curve finds them before it writes."""
    cdef double* out = call.table.out
    cdef int status = 0
    if call.in_pieces or not is_one_series(&call.table):
        call.table.out = NULL
        status = run_call(call, runner)
        call.table.out = out
    call.in_pieces &= status != OUT_OF_ORDER
    return 0 if status == OUT_OF_ORDER else status


cdef int answer_all(Call* call, Pool* pool, Runner* runner) noexcept nogil:
    """Two ways take all the series at once. Where they fail, each is answered alone."""
    cdef int status = OUT_OF_RANGE
    if call.in_pieces and may_sweep(&call.table):
        status = sweep_groups(&call.table, runner)
    elif call.in_pieces:
        status = trail_side_by_side(&call.table, runner)
    if status != OUT_OF_RANGE and status != OUT_OF_ORDER:
        return status
    return list_rows(&call.table, pool, runner) or run_call(call, runner)


cdef int answer_call(Call* call, bint guarded, Runner* runner) noexcept nogil:
    """BAD_WEIGHTS means that a table with no groups has no sample. If it is `guarded`, only a lack
    of memory or an interruption leaves `out` partly written."""
    cdef const Request* request = &call.table.request
    cdef const Fit* fit = call.fit
    cdef Pool pool = Pool(NULL, 0)
    cdef Queries queries
    cdef int status = 0
    call.in_pieces = goes_in_pieces(fit, request)
    if request.at.hi and not call.table.asked.starts:
        call.queries = &queries
        status = open_queries(&queries, fit, request, sorts_queries(fit, request), &pool, runner)
    status = status or guarded and (
        list_rows(&call.table, &pool, runner) or check_first(call, runner)
    ) or answer_all(call, &pool, runner)
    call.queries = NULL
    return drain(&pool, status)


cdef void discard_fit(Fit* fit) noexcept nogil:
    cdef KeptCurve* kept = <KeptCurve*>fit.curves
    cdef Py_ssize_t i
    for i in range(series_count(fit) if kept else 0):
        close_curve(&kept[i].curve, 0)
        discard_scratch(&kept[i].scratch)
    free(kept)
    drain(&fit.pool, 0)
    fit.curves, fit.table.listed = NULL, Listing(NULL, NULL)


cdef int keep_fit(Fit* fit, Runner* runner) noexcept nogil:
    """Make every curve now. Any number of threads may then call it, and it must stay where it is.

    The caller discards it, whatever the status.
    """
    cdef int status = list_rows(&fit.table, &fit.pool, runner)
    cdef Call call = new_call(fit, new_request(Axis(NULL, NULL, 0), ESTIMATE, 0, True), NULL)
    fit.curves, call.keeps = calloc(series_count(fit) + 1, sizeof(KeptCurve)), True
    return status or (run_call(&call, runner) if fit.curves else KERNSMOOTH_NO_MEMORY)


cdef inline Curve* first_curve(const Fit* fit) noexcept nogil:
    return &(<KeptCurve*>fit.curves).curve


cdef inline int answer_kept(
    const Fit* fit, const Request* request, double* out, Tally* tally
) noexcept nogil:
    """As `answer_call`, for queries of one kept series on this thread. For a single query, setting
    up a call would take as long as the answer."""
    cdef Pool pool = Pool(NULL, 0)
    cdef Queries queries
    return drain(&pool, (
        open_queries(&queries, fit, request, sorts_queries(fit, request), &pool, NULL)
        or check_queries(first_curve(fit), &queries, NULL)
        or answer_curve(first_curve(fit), &queries, -1, dense(out, 1), NULL, tally, NULL)
    ))


cdef int extend_stream(
    Stream* stream, Call* call, const Py_ssize_t* numbers, bint peeks, Runner* runner
) noexcept nogil:
    """With a batch, whose groups have these numbers. If it fails or only `peeks`, the stream is
    then as it was."""
    cdef Py_ssize_t i, j, highest = 0, columns = call.table.columns
    cdef Pool pool = Pool(NULL, 0)
    cdef int status
    for i in range(call.table.groups if numbers else 0):
        highest = max(highest, numbers[i])
    call.stream, call.numbers, stream.batch = stream, numbers, stream.batch + 1
    if reserve_pasts(stream, (highest + 1) * columns):
        return KERNSMOOTH_NO_MEMORY
    status = list_rows(&call.table, &pool, runner) or run_call(call, runner)
    for i in range(call.table.groups if status or peeks else 0):
        for j in range(columns):
            retract_past(stream, stream.pasts + (numbers[i] if numbers else 0) * columns + j)
    return drain(&pool, status)
