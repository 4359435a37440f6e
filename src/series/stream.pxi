# A fit to the past whose rows keep coming. For the exponential kernel it holds a Summary. For the
# others it holds samples, in arrays and a tree with room to spare, so that a batch costs only its
# own length. When they fill, the samples that no later query can see go.
#
# Uses driver: chunks, prepared, requests
# Uses series: table, cuts, pieces

cdef double LARGEST_STREAMED_Y = 1e270  # y is never rescaled here, and its sums must not overflow

cdef enum:
    MOST_SPARE_ROOM = 1024  # samples; a short series has less


cdef struct Moment:
    # All that a batch may change, but for what it appends.
    Point last  # the x of the last row, present or not; or minus infinity
    Py_ssize_t size


cdef struct Past:
    Moment now, before  # the second is from before the batch of this number:
    Py_ssize_t batch
    Prepared* prepared
    double* columns  # hi, lo and y
    Py_ssize_t capacity
    Summary* summaries  # now and before; or NULL


cdef struct Stream:
    Plan plan  # with no samples
    Past* pasts  # by group, and then by column
    Py_ssize_t count, batch


cdef void discard_stream(Stream* stream) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(stream.count):
        discard(stream.pasts[i].prepared)
        free(stream.pasts[i].columns)
        free(stream.pasts[i].summaries)
    free(stream.pasts)


cdef int reserve_pasts(Stream* stream, Py_ssize_t count) noexcept nogil:
    cdef Past* pasts
    cdef Py_ssize_t i
    if count <= stream.count:
        return 0
    count = max(count, stream.count + stream.count // 2)
    pasts = <Past*>realloc(stream.pasts, count * sizeof(Past))
    if not pasts:
        return KERNSMOOTH_NO_MEMORY
    memset(pasts + stream.count, 0, (count - stream.count) * sizeof(Past))
    for i in range(stream.count, count):
        pasts[i].now.last.hi = -INFINITY
    stream.pasts, stream.count = pasts, count
    return 0


cdef int open_past(const Stream* stream, Past* past) noexcept nogil:
    """Make it ready for the current batch."""
    if stream.plan.kernel == EXPONENTIAL:
        if not past.summaries:
            past.summaries = <Summary*>calloc(2, sizeof(Summary))
        if not past.summaries:
            return KERNSMOOTH_NO_MEMORY
        past.summaries[1] = past.summaries[0]
    elif not past.prepared:
        past.prepared = new_prepared(&stream.plan, False)
        if not past.prepared:
            return KERNSMOOTH_NO_MEMORY
    past.before, past.batch = past.now, stream.batch
    return 0


cdef void retract(Stream* stream) noexcept nogil:
    """Forget the current batch. To do so twice is harmless."""
    cdef Past* past
    cdef Py_ssize_t i
    for i in range(stream.count):
        past = stream.pasts + i
        if past.batch != stream.batch or not stream.batch:
            continue
        past.now = past.before
        if past.summaries:
            past.summaries[0] = past.summaries[1]
        elif past.capacity:
            past.prepared.plan.x.size = past.now.size
            kernels.extend(&past.prepared.plan, 0)


cdef Py_ssize_t first_needed(const Plan* plan) noexcept nogil:
    """With no edge to the kernel, a query in a gap needs as many samples as determine a fit."""
    cdef Py_ssize_t first = plan.x.size - max(plan.neighbors, 1)
    cdef int _
    for _ in range(0 if traits(plan.kernel).compact else plan.degree):
        if first > 0:
            first = kernels.first_within(&plan.x, first, 0) - 1
    return kernels.first_within(&plan.x, first, full_reach_of(plan, False)) if first > 0 else 0


cdef int make_room(Past* past, Py_ssize_t count) noexcept nogil:
    """Keep the samples that are needed, in arrays for twice as many and the batch."""
    cdef Plan* plan = &past.prepared.plan
    cdef Py_ssize_t start = first_needed(plan), kept = plan.x.size - start
    cdef Py_ssize_t capacity = 2 * kept + count + min(2 * plan.x.size + 4, MOST_SPARE_ROOM)
    cdef double* columns = past.columns
    cdef Plan fresh = plan[0]
    cdef int i
    if capacity <= past.capacity <= 2 * capacity:
        capacity = past.capacity
    else:
        columns = new_doubles(3 * capacity)
    fresh.x.size = capacity
    if kernels.allocate_tree(&fresh) or not columns:
        free(fresh.tree)
        if columns != past.columns:
            free(columns)
        return KERNSMOOTH_NO_MEMORY
    if kept:
        i = 0
        while i < 3:
            memmove(
                columns + i * capacity, past.columns + i * past.capacity + start,
                kept * sizeof(double),
            )
            i += 1 if plan.x.lo else 2
    free(plan.tree)
    if columns != past.columns:
        free(past.columns)
    plan[0], past.columns, past.capacity = fresh, columns, capacity
    plan.x = Axis(columns, NULL, kept)
    if fresh.x.lo:
        plan.x.lo = columns + capacity
    plan.y = columns + 2 * capacity
    past.now.size = past.before.size = kept
    kernels.extend(plan, 0)
    return 0


cdef int append_samples(Past* past, Axis x, const double* y) noexcept nogil:
    """There is room for them."""
    cdef Plan* plan = &past.prepared.plan
    cdef Py_ssize_t old = plan.x.size
    cdef double* lows = past.columns + past.capacity
    memcpy(past.columns + old, x.hi, x.size * sizeof(double))
    memcpy(past.columns + 2 * past.capacity + old, y, x.size * sizeof(double))
    if x.lo and not plan.x.lo:
        memset(lows, 0, old * sizeof(double))
        plan.x.lo = lows
    if x.lo:
        memcpy(lows + old, x.lo, x.size * sizeof(double))
    elif plan.x.lo:
        memset(lows + old, 0, x.size * sizeof(double))
    plan.x.size = past.now.size = old + x.size
    kernels.extend(plan, old)
    if not plan.survey.ordered:
        return OUT_OF_ORDER
    if max(-plan.survey.y_min, plan.survey.y_max) > LARGEST_STREAMED_Y:
        return OUT_OF_RANGE if plan.survey.finite else KERNSMOOTH_NOT_FINITE
    return check_survey(&plan.survey)


cdef int extend_samples(Past* past, const Series* series, Share* share) noexcept nogil:
    cdef Plan* plan = &past.prepared.plan
    cdef Request request = series.table.request
    cdef Py_ssize_t old, count = series.rows.size
    cdef double* answers = room_for_answers(series, series.rows, &share.scratch)
    cdef Piece piece
    cdef int status = 0
    # After a long batch, so that old samples do not hide that it is evenly spaced.
    if plan.x.size + count > past.capacity or count > MOST_SPARE_ROOM and (
        4 * (plan.x.size - first_needed(plan)) < count
    ):
        status = make_room(past, count)
    old = plan.x.size
    status = (
        status or read_piece(series, 0, count, old, &share.scratch, &piece)
        or append_samples(past, piece.plan.x, piece.plan.y)
    )
    if status:
        return status
    request.at, request.visible, request.own = piece.rows, piece.visible, piece.plan.x.size == count
    if request.own:
        request.at = axis_from(plan.x, old, count)
    status = answer_from_samples(past.prepared, request, answers, share)
    if not status:
        write_answers(series, series.rows, answers)
    return status


cdef int extend_past(const Stream* stream, Past* past, Series* series, Share* share) noexcept nogil:
    """After a failure, the caller retracts the batch."""
    cdef Point first, last
    cdef int status = open_past(stream, past)
    if series.table.x.storage == COUNT and past.now.last.hi > -INFINITY:
        series.origin = -1 - <int64_t>past.now.last.hi
    first, last = position_at(series, 0), position_at(series, series.rows.size - 1)
    if status or not distance_between(first, past.now.last) >= 0:
        return status or OUT_OF_ORDER
    past.now.last = last
    if not past.summaries:
        return extend_samples(past, series, share)
    status = carry_through(series, past.summaries, share)
    if not status and max(-past.summaries.lowest, past.summaries.highest) > LARGEST_STREAMED_Y:
        return OUT_OF_RANGE
    return status
