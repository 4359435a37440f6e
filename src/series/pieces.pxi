# One series of a plain fit with a fixed bandwidth, at its own rows, through the engine in pieces.
#
# Uses shared: costs, paths
# Uses driver: chunks, pool, prepared, requests, trailing_mean, evaluate
# Uses statistics: rule, answer
# Uses series: table, cuts

cdef struct Share:
    # What one thread works with.
    Scratch scratch
    Tally tally
    Runner* runner


cdef enum Memory:
    # What stands for the earlier pieces.
    HALO_ROWS, SUMMARY, DECAYED, FORECASTER


cdef union State:
    Summary summary
    Decayed decayed
    Forecaster forecaster


cdef struct Carry:
    Memory memory
    State* state  # of which only that member need exist
    Py_ssize_t count  # of the samples in it
    bint open_ended  # any kind of query may yet come


cdef inline size_t size_of_state(Memory memory) noexcept nogil:
    if memory == SUMMARY:
        return sizeof(Summary)
    return sizeof(Decayed) if memory == DECAYED else sizeof(Forecaster) if memory else 0


cdef inline Memory memory_for(const Plan* plan, const Request* request, bint plain) noexcept nogil:
    """Beyond a line, a Summary serves `plain` estimates alone: with no weights, and at samples."""
    if plan.kinds or decays(plan, request):
        return FORECASTER if plan.kinds else DECAYED
    if may_decay(plan) and request.quantity == ESTIMATE and (
        plan.degree < 2 or plain and not (request.derivative or request.rule.strict)
    ) and not among(plan.control.off, RECURSIONS):
        return SUMMARY
    return HALO_ROWS


cdef int answer_from_samples(
    Prepared* prepared, Request request, double* out, Share* share
) noexcept nogil:
    """With no `out`, it only checks the queries."""
    cdef const Axis* at = &request.at
    cdef bint carried = request.summary or request.state
    cdef Tally found = Tally(0, 0, 0)
    cdef Tally* tally = &found if has_rule(&request) else &share.tally
    cdef Pool pool = Pool(NULL, 0)
    cdef Py_ssize_t i
    cdef Survey range_of
    cdef int status
    if not (prepared.plan.x.size or out and carried):
        for i in range(at.size if out else 0):
            out[i] = of_no_rows(&request)
        count_empty(&request, at.size, &share.tally)
        return 0
    if place_among_samples(&prepared.plan, at) < 0 and not carried:
        range_of.ordered, range_of.x_min, range_of.x_max = True, at.hi[0], at.hi[at.size - 1]
        i = first_remote(prepared, at, &range_of, share.runner)
        if i < at.size:
            return remote_status(i, at.size)
    if not out:
        return 0
    status = has_rule(&request) and open_rule(prepared, &request, &pool, share.runner)
    if is_statistic(&prepared.plan, &request):
        status = status or answer_statistic(prepared, request, out, tally, share.runner)
    elif prepared.y_unit == 1 and may_box_means(&prepared.plan, &request):
        count_path(&prepared.plan.control, BOX_SUMS, at.size)
        status = status or kernels.box_moments(&prepared.plan, &request, out, tally)
    else:
        status = status or evaluate(prepared, request, True, out, tally, share.runner)
    if has_rule(&request) and not status:
        close_rule(&prepared.plan, &request, out, found, &share.tally)
    return drain(&pool, status)


cdef int prepare_piece(Prepared* prepared, Runner* runner) noexcept nogil:
    cdef Plan* plan = &prepared.plan
    cdef Py_ssize_t count = plan.x.size
    cdef int status
    plan.survey = Survey(True, True, 0, 0, INFINITY, -INFINITY, INFINITY, -INFINITY, 1, 1)
    status = prepare(prepared, runner) if count else 0
    return status or (check_survey(&plan.survey) if plan.survey.ordered else OUT_OF_ORDER)


cdef int smooth_piece(const Series* series, Cut cut, Carry* carry, Share* share) noexcept nogil:
    cdef const Table* table = series.table
    cdef Request request = table.request
    cdef RowSet rows = part_of(series.rows, cut.begin, cut.end)
    cdef Py_ssize_t skipped = cut.begin - cut.first
    cdef Prepared* prepared
    cdef double* answers
    cdef Piece piece
    cdef int status = read_piece(series, cut.first, cut.last, 0, &share.scratch, &piece)
    if status:
        return status
    if carry or not table.out or is_statistic(&table.plan, &request) or never_needs_tree(
        &piece.plan, cut.last - cut.first - rows.size
    ):
        piece.plan.control.off |= path_if(PROXY_TREE, True)
    prepared = new_prepared(&piece.plan, False)
    status = prepare_piece(prepared, share.runner) if prepared else KERNSMOOTH_NO_MEMORY
    # Turned round, a row would see the later rows at its own x.
    if not status and rows.step < 0 and piece.plan.past and has_ties(&piece.rows):
        status = OUT_OF_ORDER
    if not status and carry and (
        prepared.y_unit != 1
        or carry.memory == DECAYED and not carry.open_ended and has_slight_values(&prepared.plan)
    ):
        status = OUT_OF_RANGE
    request.at = axis_from(piece.rows, skipped, rows.size)
    request.own = piece.plan.x.size == piece.rows.size and cut.end == cut.last
    request.visible = piece.visible + skipped if piece.visible else NULL
    if carry:
        request.summary = &carry.state.summary if carry.memory == SUMMARY else NULL
        request.state = NULL if request.summary else carry.state
        request.rule.earlier, carry.count = carry.count, carry.count + piece.plan.x.size
    answers = room_for_answers(series, rows, &share.scratch) if table.out else NULL
    status = status or (
        KERNSMOOTH_NO_MEMORY if share.scratch.failed
        else answer_from_samples(prepared, request, answers, share)
    )
    if answers and not status:
        write_answers(series, rows, answers)
    discard(prepared)
    return status or (OUT_OF_RANGE if request.summary and request.summary.spoilt else 0)


cdef inline bint has_ties(const Axis* x) noexcept nogil:
    cdef Survey found
    kernels.survey_axis(x, &found)
    return not found.step_min > 0


cdef inline bint never_needs_tree(const Plan* plan, Py_ssize_t halo) noexcept nogil:
    """The prefix sums prove every plain mean, and each chunk sums its first window itself."""
    return (
        plan.kernel == UNIFORM and not (plan.degree or plan.w) and halo < CHUNK
        and plan.x.size < HALO_SHARE * 2 * CHUNK
    )


cdef int carry_through(const Series* series, Carry* carry, Share* share) noexcept nogil:
    """Answer all the rows, which come after those of the state."""
    cdef Py_ssize_t end, begin = 0, size = series.rows.size
    cdef const Table* table = series.table
    cdef int status = 0
    if carry.memory == SUMMARY:
        carry.state.summary.covaries = (
            (table.omit or carry.open_ended) and table.plan.degree and not table.request.extrapolate
        )
    while begin < size and not status:
        end = min(begin + PIECE_ROWS, size)
        if table.request.rule.strict and end < size:  # the state would hold a part of a tie
            end = first_beyond(series, end - 1, 1, 0)
        if begin and not (
            distance_between(position_at(series, begin), position_at(series, begin - 1))
            >= (DBL_MIN if series.rows.step < 0 else 0.0)
        ):
            return OUT_OF_ORDER
        status = smooth_piece(series, Cut(begin, begin, end, end), carry, share)
        if end < size:
            status = status or interruption(share.runner)
        begin = end
    return status


cdef struct PiecesTask:
    const Series* series
    Cut* cuts
    Py_ssize_t count, each  # of the pieces in all, and in a task
    Runner* runner  # for within a piece
    Tally tally
    Py_ssize_t status


cdef int pieces_task(void* context, Py_ssize_t index) noexcept nogil:
    cdef PiecesTask* job = <PiecesTask*>context
    cdef Share share = new_share(job.runner)
    cdef Py_ssize_t i
    cdef int status = 0
    for i in range(index * job.each, min((index + 1) * job.each, job.count)):
        status = status or smooth_piece(job.series, job.cuts[i], NULL, &share)
    return close_share(&share, status, &job.tally, &job.status)


cdef inline Share new_share(Runner* runner) noexcept nogil:
    cdef Share share
    memset(&share, 0, sizeof(share))
    share.runner = runner
    return share


cdef int close_share(Share* share, int status, Tally* tally, Py_ssize_t* first) noexcept nogil:
    """A runner keeps no status, so the first that is not 0 is noted here."""
    discard_scratch(&share.scratch)
    add_tally(tally, &share.tally)
    if status:
        atomic_first(first, status)
    return status


cdef int smooth_in_pieces(const Series* series, Share* share) noexcept nogil:
    """Threads take whole pieces if those are short, or else share the chunks of each."""
    cdef PiecesTask job = PiecesTask(series, NULL, 0, 1, NULL, Tally(0, 0, 0), 0)
    cdef Py_ssize_t longest = 0, begin = 0
    cdef Lone lone = lone_runner(share.runner)
    cdef int status
    job.cuts = <Cut*>malloc((series.rows.size // PIECE_ROWS + 1) * sizeof(Cut))
    if not job.cuts:
        return KERNSMOOTH_NO_MEMORY
    while begin < series.rows.size:
        job.cuts[job.count] = next_cut(series, begin)
        longest = max(longest, job.cuts[job.count].end - begin)
        begin, job.count = job.cuts[job.count].end, job.count + 1
    if longest > 2 * CHUNK or job.count == 1:
        job.each, job.runner = job.count, share.runner
    else:
        job.each, job.runner = max(CHUNK // longest, 1), &lone.runner
    status = run(share.runner, pieces_task, &job, (job.count + job.each - 1) // job.each)
    add_tally(&share.tally, &job.tally)
    free(job.cuts)
    return job.status if job.status and status != INTERRUPTED else status


cdef inline bint stays_whole(const Series* series) noexcept nogil:
    """With nothing to convert or drop, halos are a loss, unless reading is most of the work."""
    cdef const Table* table = series.table
    if table.request.rule.fewest > 1 and table.plan.kernel == EXPONENTIAL:  # it counts every row
        return True
    return series.rows.size < 2 * PIECE_ROWS or (
        is_plain(&table.x, series.rows) and is_plain(&series.y, series.rows)
        and not (table.omit or table.w.data) and table.plan.kernel not in (UNIFORM, EXPONENTIAL)
        and not is_statistic(&table.plan, &table.request)
    )


cdef inline bint is_one_clean_piece(const Table* table) noexcept nogil:
    """For a series that stays whole. Its survey then comes before any answer."""
    cdef bint several = table.numbers or table.columns > 1
    return not (several or table.omit or table.w.data or table.x.storage == COUNT)


cdef int try_trailing(const Series* series, Py_ssize_t columns, Share* share) noexcept nogil:
    """For one dense column, or adjacent ones. With no x to read, a pass that only checked y would
    take a third of the time. Returns OUT_OF_RANGE if the rows must go the usual way."""
    cdef const Table* table = series.table
    cdef Rule rule = table.request.rule
    cdef Py_ssize_t j, count, row = 0, size = series.rows.size, first = series.rows.first
    cdef Py_ssize_t window = trailing_window(&table.plan, &table.request, 1, size) - rule.strict
    cdef Py_ssize_t stride = table.out_strides[0]
    cdef Py_ssize_t needed = max(rule.fewest, <Py_ssize_t>rule.ddof + 1)
    cdef double* out
    cdef int status
    if table.x.storage != COUNT or table.w.data or not table.out or window < needed or size < 2:
        return OUT_OF_RANGE
    out = series.out + first * stride
    status = take_trailing(Trailing(
        Matrix(<char*>series.y.data + 8 * first * series.y.stride, columns, 8 * series.y.stride, 8),
        Matrix(<char*>(out + rule.strict * stride), columns, 8 * stride, 8), window,
        table.request.quantity, rule.ddof, NULL,
    ), &table.plan.control, 0, size - rule.strict, share.runner)
    if status or kernels.finite_run(
        <const double*>series.y.data + (first + size - 1) * series.y.stride, columns
    ) < columns:
        return OUT_OF_RANGE if status in (0, KERNSMOOTH_NOT_FINITE) else status
    while row < size and row + 1 - rule.strict < needed:
        count = row + 1 - rule.strict
        for j in range(columns):
            out[row * stride + j] = NAN if count else of_no_rows(&table.request)
        share.tally.singular, row = share.tally.singular + columns * (count >= rule.fewest), row + 1
    return 0


cdef int smooth_sorted(Series* series, Share* share) noexcept nogil:
    """After a failure, the tally is as it was."""
    cdef Table* table = series.table
    cdef Py_ssize_t size = series.rows.size
    cdef Tally tally = share.tally
    cdef int status = OUT_OF_RANGE
    cdef State state
    cdef Carry carry = Carry(
        memory_for(&table.plan, &table.request, not (table.w.data or table.omit)), &state, 0, False
    )
    series.origin = origin_of(series)
    if is_plain(&series.y, series.rows) and table.out_strides[0] == 1:
        status = try_trailing(series, 1, share)
    if carry.memory:
        memset(&state, 0, size_of_state(carry.memory))
        status = carry_through(series, &carry, share)
    if status == OUT_OF_RANGE and table.plan.kinds:  # it has no halo
        share.tally = tally
        status = smooth_piece(series, Cut(0, 0, size, size), NULL, share)
    elif status == OUT_OF_RANGE:
        share.tally = tally
        if not stays_whole(series):
            status = smooth_in_pieces(series, share)
        elif table.out or not is_one_clean_piece(table):
            status = smooth_piece(series, Cut(0, 0, size, size), NULL, share)
        else:
            status = 0
    if status:
        share.tally = tally
    return status


cdef int64_t origin_of(const Series* series) noexcept nogil:
    """The first of large integers, so that most series need no low parts."""
    cdef const Column* x = &series.table.x
    cdef const int64_t* values = <const int64_t*>x.data
    cdef int64_t first, last
    if not is_wide(x):
        return 0
    first = values[row_at(series.rows, 0) * x.stride]
    last = values[row_at(series.rows, series.rows.size - 1) * x.stride]
    return first if 2.0 ** 50 < fabs(<double>first) < 9e18 and <double>last - first < 9e18 else 0


cdef int sort_and_smooth(Series* series, Share* share) noexcept nogil:
    cdef Py_ssize_t* order = NULL
    cdef Py_ssize_t i
    cdef Survey found
    cdef Axis x
    cdef int status
    series.origin = 0
    x = read_positions(series, 0, series.rows.size, &share.scratch)
    if share.scratch.failed:
        return KERNSMOOTH_NO_MEMORY
    kernels.survey_axis(&x, &found)
    status = check_survey(&found) or new_order(&x, share.runner, &order)
    if not status:
        for i in range(x.size):
            order[i] = row_at(series.rows, order[i])
        series.rows = RowSet(order, 0, 1, x.size)
        status = smooth_sorted(series, share)
    free(order)
    return KERNSMOOTH_NOT_FINITE if status == OUT_OF_ORDER else status


cdef int direction_of(const Series* series) noexcept nogil:
    """1 or -1 if a few of the rows ascend or descend, and otherwise 0."""
    cdef Py_ssize_t i, last = series.rows.size - 1, looks = min(last, 2 + last // 1024, 16)
    cdef Point x, earlier = position_at(series, 0)
    cdef bint ascends = True, descends = not series.rows.listed
    for i in range(1, looks + 1):
        x = position_at(series, i * last // looks)
        ascends &= distance_between(x, earlier) >= 0
        descends &= distance_between(x, earlier) <= 0
        earlier = x
    return 1 if ascends else -1 if descends else 0


cdef int smooth_series(Series* series, Share* share) noexcept nogil:
    """One that is out of order is sorted if it is a group, or for a statistic. Any other is left
    to the caller, who has a way that needs no sort."""
    cdef RowSet rows = series.rows
    cdef int direction = direction_of(series), status = OUT_OF_ORDER
    if direction < 0:
        series.rows = RowSet(NULL, rows.first + rows.size - 1, -1, rows.size)
    if direction:
        status = smooth_sorted(series, share)
    series.rows = rows
    if status == OUT_OF_ORDER and (
        series.table.numbers or is_statistic(&series.table.plan, &series.table.request)
    ):
        status = sort_and_smooth(series, share)
        series.rows = rows
    return status
