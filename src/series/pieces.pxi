# One series of a plain fit with a fixed bandwidth, at its own rows, through the engine in pieces.
#
# Uses shared: costs, paths
# Uses driver: chunks, prepared, requests, trailing_mean, evaluate
# Uses statistics: answer
# Uses series: table, cuts

cdef struct Share:
    # What one thread works with.
    Scratch scratch
    Tally tally
    Runner* runner


cdef inline bint carries(const Table* table) noexcept nogil:
    """Whether a Summary may stand for the earlier pieces, so that none needs a halo."""
    cdef const Plan* plan = &table.plan
    cdef bint safe = plan.degree < 2 or not (table.w.data or table.omit or table.request.derivative)
    return (
        plan.kernel == EXPONENTIAL and plan.past and safe and not plan.direct
        and SMALLEST_PREFIXED < plan.bandwidth < WIDEST_CELLS
        and table.request.quantity == ESTIMATE and not among(plan.control.off, RECURSIONS)
    )


cdef int answer_from_samples(
    Prepared* prepared, Request request, double* out, Share* share
) noexcept nogil:
    """With no `out`, it only checks the queries."""
    cdef const Axis* at = &request.at
    cdef Py_ssize_t i
    cdef Survey found
    if not (prepared.plan.x.size or out and request.summary):
        for i in range(at.size if out else 0):
            out[i] = NAN
        share.tally.empty += at.size
        return 0
    if place_among_samples(&prepared.plan, at) < 0 and not request.summary:
        found.ordered, found.x_min, found.x_max = True, at.hi[0], at.hi[at.size - 1]
        i = first_remote(prepared, at, &found, share.runner)
        if i < at.size:
            return remote_status(i, at.size)
    if not out:
        return 0
    if is_statistic(request.quantity):
        return answer_statistic(prepared, request, out, &share.tally, share.runner)
    return evaluate(prepared, request, True, out, &share.tally, share.runner)


cdef int prepare_piece(Prepared* prepared, Runner* runner) noexcept nogil:
    cdef Plan* plan = &prepared.plan
    cdef Py_ssize_t count = plan.x.size
    cdef int status
    plan.survey = Survey(True, True, 0, 0, INFINITY, -INFINITY, INFINITY, -INFINITY, 1, 1)
    status = prepare(prepared, runner) if count else 0
    return status or (check_survey(&plan.survey) if plan.survey.ordered else OUT_OF_ORDER)


cdef int smooth_piece(const Series* series, Cut cut, Summary* summary, Share* share) noexcept nogil:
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
    if summary or not table.out or is_statistic(request.quantity) or never_needs_tree(
        &piece.plan, cut.last - cut.first - rows.size
    ):
        piece.plan.control.off |= path_if(PROXY_TREE, True)
    prepared = new_prepared(&piece.plan, False)
    status = prepare_piece(prepared, share.runner) if prepared else KERNSMOOTH_NO_MEMORY
    # Turned round, a row would see the later rows at its own x.
    if not status and rows.step < 0 and piece.plan.past and has_ties(&piece.rows):
        status = OUT_OF_ORDER
    if not status and summary and prepared.y_unit != 1:
        status = OUT_OF_RANGE
    request.at = axis_from(piece.rows, skipped, rows.size)
    request.own = piece.plan.x.size == piece.rows.size and cut.end == cut.last
    request.visible = piece.visible + skipped if piece.visible else NULL
    request.summary = summary
    answers = room_for_answers(series, rows, &share.scratch) if table.out else NULL
    status = status or (
        KERNSMOOTH_NO_MEMORY if share.scratch.failed
        else answer_from_samples(prepared, request, answers, share)
    )
    if answers and not status:
        write_answers(series, rows, answers)
    discard(prepared)
    return status or (OUT_OF_RANGE if summary and summary.spoilt else 0)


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


cdef int carry_through(const Series* series, Summary* summary, Share* share) noexcept nogil:
    """Answer all the rows, which come after those of the summary."""
    cdef Py_ssize_t end, begin = 0, size = series.rows.size
    cdef const Table* table = series.table
    cdef int status = 0
    summary.covaries = table.omit and table.plan.degree and not table.request.extrapolate
    while begin < size and not status:
        end = min(begin + PIECE_ROWS, size)
        if begin and not (
            distance_between(position_at(series, begin), position_at(series, begin - 1))
            >= (DBL_MIN if series.rows.step < 0 else 0.0)
        ):
            return OUT_OF_ORDER
        status = smooth_piece(series, Cut(begin, begin, end, end), summary, share)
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
    return series.rows.size < 2 * PIECE_ROWS or (
        is_plain(&table.x, series.rows) and is_plain(&series.y, series.rows)
        and not (table.omit or table.w.data) and table.plan.kernel not in (UNIFORM, EXPONENTIAL)
        and not is_statistic(table.request.quantity)
    )


cdef inline bint is_one_clean_piece(const Table* table) noexcept nogil:
    """For a series that stays whole. Its survey then comes before any answer."""
    cdef bint several = table.starts or table.columns > 1
    return not (several or table.omit or table.w.data or table.x.storage == COUNT)


cdef int try_trailing_means(const Series* series, Share* share) noexcept nogil:
    """With no x to read, a pass that only checked y would take a third of the time. Returns
    OUT_OF_RANGE if the rows must go the usual way."""
    cdef const Table* table = series.table
    cdef Py_ssize_t window = trailing_window(&table.plan, &table.request, 1, series.rows.size)
    cdef Plan plan = table.plan
    cdef int status
    if not window or table.w.data or table.out_strides[0] != 1:
        return OUT_OF_RANGE
    plan.y = read_values(&series.y, series.rows, NULL, READ_Y)
    status = take_trailing_means(
        &plan, window, 0, series.rows.size, series.out + series.rows.first, share.runner
    )
    return OUT_OF_RANGE if status == KERNSMOOTH_NOT_FINITE else status


cdef int smooth_sorted(Series* series, Share* share) noexcept nogil:
    """After a failure, the tally is as it was."""
    cdef Table* table = series.table
    cdef Py_ssize_t size = series.rows.size
    cdef Tally tally = share.tally
    cdef int status = OUT_OF_RANGE
    cdef Summary summary
    series.origin = origin_of(series)
    if table.x.storage == COUNT and is_plain(&series.y, series.rows) and table.out:
        status = try_trailing_means(series, share)
    if carries(table):
        memset(&summary, 0, sizeof(summary))
        status = carry_through(series, &summary, share)
    if status == OUT_OF_RANGE:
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
        series.table.starts or is_statistic(series.table.request.quantity)
    ):
        status = sort_and_smooth(series, share)
        series.rows = rows
    return status
