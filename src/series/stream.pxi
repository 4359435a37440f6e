# A fit to the past whose rows keep coming. For the exponential kernel and the default, it holds a
# state of fixed size. Otherwise it holds samples, in arrays and a tree with room to spare, so that
# a batch costs only its own length. When they fill, the samples that no later query can see go.
#
# Uses driver: chunks, prepared, requests
# Uses series: table, cuts, pieces

cdef double LARGEST_STREAMED_Y = 1e270  # y is never rescaled here, and its sums must not overflow

cdef enum:
    MOST_SPARE_ROOM = 1024  # samples; a short series has less


cdef struct Moment:
    # All that a batch may change, but for what it appends.
    Point last  # the x of the last row, present or not; or minus infinity
    double answer  # at that row. If the rule is strict, its ties have the same.
    Py_ssize_t size, count  # of the samples that are held, and of all


cdef struct Past:
    Moment now, before  # the second is from before the batch of this number:
    Py_ssize_t batch
    Prepared* prepared
    double* columns  # hi, lo, y and w
    Py_ssize_t capacity
    char* states  # now and before; or NULL


cdef struct Stream:
    Plan plan  # with no samples
    Request request
    Memory memory
    Past* pasts  # by group, and then by column
    Py_ssize_t count, batch


cdef void open_stream(Stream* stream, Plan plan, Request request) noexcept nogil:
    """It starts as zeros."""
    stream.plan, stream.request, stream.plan.past = plan, request, True
    plan.bandwidth, plan.past, plan.control.off = 1, True, 0  # so that its pickles always fit
    stream.memory = memory_for(&plan, &request, True)


cdef void discard_stream(Stream* stream) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(stream.count):
        discard(stream.pasts[i].prepared)
        free(stream.pasts[i].columns)
        free(stream.pasts[i].states)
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
    cdef size_t size = size_of_state(stream.memory)
    if size:
        if not past.states:
            past.states = <char*>calloc(2, size)
        if not past.states:
            return KERNSMOOTH_NO_MEMORY
        memcpy(past.states + size, past.states, size)
    elif not past.prepared:
        past.prepared = new_prepared(&stream.plan, False)
        if not past.prepared:
            return KERNSMOOTH_NO_MEMORY
    past.before, past.batch = past.now, stream.batch
    return 0


cdef void retract_past(const Stream* stream, Past* past) noexcept nogil:
    """Forget the current batch. To do so twice is harmless."""
    cdef size_t size = size_of_state(stream.memory)
    if past.batch != stream.batch or not stream.batch:
        return
    past.now = past.before
    if past.states:
        memcpy(past.states, past.states + size, size)
    elif past.capacity and past.prepared.plan.x.size != past.now.size:
        past.prepared.plan.x.size = past.now.size
        kernels.extend(&past.prepared.plan, 0)


cdef void retract(Stream* stream) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(stream.count):
        retract_past(stream, stream.pasts + i)


cdef Py_ssize_t first_needed(const Plan* plan) noexcept nogil:
    """With no edge to the kernel, a query in a gap needs as many samples as determine a fit."""
    cdef Py_ssize_t first = plan.x.size - max(plan.neighbors, 1)
    cdef int _
    for _ in range(0 if traits(plan.kernel).compact else plan.degree):
        if first > 0:
            first = kernels.first_within(&plan.x, first, 0) - 1
    return kernels.first_within(
        &plan.x, first, full_reach_of(plan, plan.w != NULL)
    ) if first > 0 else 0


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
        columns = new_doubles(4 * capacity)
    fresh.x.size = capacity
    if kernels.allocate_tree(&fresh) or not columns:
        free(fresh.tree)
        if columns != past.columns:
            free(columns)
        return KERNSMOOTH_NO_MEMORY
    for i in range(4 if kept else 0):
        if i % 2 == 0 or (plan.x.lo if i == 1 else plan.w):
            memmove(
                columns + i * capacity, past.columns + i * past.capacity + start,
                kept * sizeof(double),
            )
    free(plan.tree)
    if columns != past.columns:
        free(past.columns)
    plan[0], past.columns, past.capacity = fresh, columns, capacity
    plan.x = Axis(columns, NULL, kept)
    if fresh.x.lo:
        plan.x.lo = columns + capacity
    plan.y, plan.w = columns + 2 * capacity, columns + 3 * capacity if fresh.w else NULL
    past.now.size = past.before.size = kept
    kernels.extend(plan, 0)
    return 0


cdef int append_samples(Past* past, Axis x, const double* y, const double* w) noexcept nogil:
    """There is room for them."""
    cdef Plan* plan = &past.prepared.plan
    cdef Py_ssize_t i, old = plan.x.size, first = old if plan.w or not w else 0
    cdef double* lows = past.columns + past.capacity
    cdef double* weights = past.columns + 3 * past.capacity
    memcpy(past.columns + old, x.hi, x.size * sizeof(double))
    memcpy(past.columns + 2 * past.capacity + old, y, x.size * sizeof(double))
    if x.lo and not plan.x.lo:
        memset(lows, 0, old * sizeof(double))
        plan.x.lo = lows
    if x.lo:
        memcpy(lows + old, x.lo, x.size * sizeof(double))
    elif plan.x.lo:
        memset(lows + old, 0, x.size * sizeof(double))
    for i in range(first, old + x.size if w or plan.w else 0):
        plan.w, weights[i] = weights, w[i - old] if w and i >= old else 1.0
    plan.x.size = past.now.size = old + x.size
    kernels.extend(plan, first)
    if not (0 < plan.survey.w_min and plan.survey.w_max < INFINITY):
        return KERNSMOOTH_NOT_FINITE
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
        or append_samples(past, piece.plan.x, piece.plan.y, piece.plan.w)
    )
    if status:
        return status
    request.at, request.visible, request.own = piece.rows, piece.visible, piece.plan.x.size == count
    request.rule.earlier, past.now.count = past.now.count - old, past.now.count + piece.plan.x.size
    if request.own:
        request.at = axis_from(plan.x, old, count)
    status = answer_from_samples(past.prepared, request, answers, share)
    if not status:
        write_answers(series, series.rows, answers)
    return status


cdef int extend_state(
    const Stream* stream, Past* past, const Series* series, Share* share
) noexcept nogil:
    cdef State* state = <State*>past.states
    cdef Carry carry = Carry(stream.memory, state, past.now.count, True)
    cdef int status = carry_through(series, &carry, share)
    past.now.count = carry.count
    if not status and carry.memory == SUMMARY and (
        max(-state.summary.lowest, state.summary.highest) > LARGEST_STREAMED_Y
    ):
        return OUT_OF_RANGE
    return status


cdef int extend_past(const Stream* stream, Past* past, Series* series, Share* share) noexcept nogil:
    """After a failure, the caller retracts the batch."""
    cdef Py_ssize_t i = 0, size = series.rows.size, stride = series.table.out_strides[0]
    cdef int status = open_past(stream, past)
    cdef Point first
    if series.table.x.storage == COUNT and past.now.last.hi > -INFINITY:
        series.origin = -1 - <int64_t>past.now.last.hi
    first = position_at(series, 0)
    if status or not distance_between(first, past.now.last) >= 0:
        return status or OUT_OF_ORDER
    past.now.last = position_at(series, size - 1) if size > 1 else first
    if past.states:
        status = extend_state(stream, past, series, share)
    else:
        status = extend_samples(past, series, share)
    if stream.request.rule.strict and not status:
        while i < size and not distance_between(position_at(series, i), past.before.last):
            series.out[row_at(series.rows, i) * stride], i = past.before.answer, i + 1
        past.now.answer = series.out[row_at(series.rows, size - 1) * stride]
    return status
