# The order of positions: a stable radix sort from the top digit. C's qsort is ten times slower,
# and NumPy's needs the GIL and cannot be interrupted.
#
# Uses shared: costs, selection
# Uses driver: chunks

cdef enum:
    DIGIT_BITS = 11
    FEW_KEYS = 24  # that insertion sorts sooner
    TOP_TASKS = 64


cdef inline uint64_t sort_key(double value) noexcept nogil:
    """An integer that is ordered as the value is."""
    cdef uint64_t bits
    value += 0.0  # -0 ties with 0
    memcpy(&bits, &value, sizeof(bits))
    return ~bits if bits >> 63 else bits | <uint64_t>1 << 63


cdef Py_ssize_t bucket_keys(
    const Keyed* items, Keyed* bucketed, Py_ssize_t count, Py_ssize_t* ends, Runner* runner
) noexcept nogil:
    """Order by the leading digit in which keys differ. Returns how many bins; 0 if all tie,
    or a negative status."""
    cdef uint64_t lowest = items[0].key, highest = items[0].key
    cdef Py_ssize_t i, held, start = 0, bins = min(count, 1 << DIGIT_BITS)
    cdef int shift = 0
    for i in range(count):
        lowest, highest = min(lowest, items[i].key), max(highest, items[i].key)
    if lowest == highest:
        return 0
    while (highest - lowest) >> shift >= <uint64_t>bins:
        shift += 1
    bins = ((highest - lowest) >> shift) + 1
    memset(ends, 0, bins * sizeof(Py_ssize_t))
    for i in range(count):
        ends[(items[i].key - lowest) >> shift] += 1
    for i in range(bins):
        held, ends[i] = ends[i], start
        start += held
    start = 0
    while start < count:
        if count > LONG_PASS and interruption(runner):
            return INTERRUPTED
        for i in range(start, min(start + CHUNK, count)):
            held = (items[i].key - lowest) >> shift
            bucketed[ends[held]] = items[i]
            ends[held] += 1
        start += CHUNK
    return bins


cdef inline void insert_keys(const Keyed* items, Keyed* result, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef Keyed item
    for i in range(count):
        item, j = items[i], i
        while j and result[j - 1].key > item.key:
            result[j] = result[j - 1]
            j -= 1
        result[j] = item


cdef int sort_keys(Keyed* items, Keyed* spare, Py_ssize_t count, Runner* runner) noexcept nogil:
    cdef Py_ssize_t* ends
    cdef Py_ssize_t i, bins, begin = 0
    cdef int status = 0
    if count > FEW_KEYS:
        # On the heap, since the recursion may be 16 deep on a small stack.
        ends = <Py_ssize_t*>malloc(min(count, 1 << DIGIT_BITS) * sizeof(Py_ssize_t))
        if not ends:
            return KERNSMOOTH_NO_MEMORY
        bins = bucket_keys(items, spare, count, ends, runner)
        status = min(bins, 0)
        for i in range(bins):
            if ends[i] - begin > FEW_KEYS and not status:
                status = sort_keys(spare + begin, items + begin, ends[i] - begin, runner)
            if count > CHUNK and not status:
                status = interruption(runner)
            begin = ends[i]
        free(ends)
        if bins and not status:
            insert_keys(spare, items, count)
        return status
    insert_keys(items, items, count)
    return 0


cdef struct SortTask:
    const Axis* axis
    Py_ssize_t axes  # values to a position; ties in one are ordered by the next
    Runner* runner
    Keyed* items
    Keyed* spare
    Py_ssize_t* order
    Py_ssize_t bins
    Py_ssize_t ends[1 << DIGIT_BITS]


cdef int sort_run(
    const SortTask* job, Py_ssize_t begin, Py_ssize_t end, Py_ssize_t depth
) noexcept nogil:
    """Order rows that tie in their first `depth` keys. A value's high part is one, and then any low
    part. The items hold the very first already."""
    cdef Keyed* items = job.items
    cdef Py_ssize_t i, tied = begin, parts = 2 if job.axis.lo else 1
    cdef const double* values = (job.axis.lo if depth % parts else job.axis.hi) + depth // parts
    cdef int status
    if depth:
        for i in range(begin, end):
            items[i].key = sort_key(values[items[i].row * job.axes])
    status = sort_keys(items + begin, job.spare + begin, end - begin, job.runner)
    if depth + 1 == parts * job.axes:
        return status
    for i in range(begin + 1, end + 1):
        if not status and (i == end or items[i].key != items[tied].key):
            if i - tied > 1:
                status = sort_run(job, tied, i, depth + 1)
            if i // LONG_PASS > tied // LONG_PASS:
                status = status or interruption(job.runner)
            tied = i
    return status


cdef int sort_bins(void* context, Py_ssize_t index) noexcept nogil:
    cdef const SortTask* job = <SortTask*>context
    cdef Py_ssize_t i, j, begin
    cdef int status
    i = index
    while i < job.bins:
        begin = job.ends[i - 1] if i else 0
        status = sort_run(job, begin, job.ends[i], 0)
        if status:
            return status
        for j in range(begin, job.ends[i]):
            job.order[j] = job.items[j].row
        i += TOP_TASKS if job.axis.size > CHUNK else 1
    return 0


cdef int order_rows(
    const Axis* axis, Py_ssize_t axes, Py_ssize_t* order, Runner* runner
) noexcept nogil:
    """Write the rows in the order of their positions, each of which is so many values."""
    cdef Keyed* room = <Keyed*>new_array(2 * axis.size * sizeof(Keyed))
    cdef const double* values = axis.hi
    cdef SortTask job
    cdef Py_ssize_t i, start
    cdef int status
    if not room:
        return KERNSMOOTH_NO_MEMORY
    start = 0
    while start < axis.size:
        if start and interruption(runner):
            free(room)
            return INTERRUPTED
        for i in range(start, min(start + CHUNK, axis.size)):
            room[i] = Keyed(sort_key(values[i * axes]), i)
        start += CHUNK
    job.axis, job.axes, job.runner = axis, axes, runner
    job.order = order
    job.items, job.spare = room + axis.size, room
    job.bins = bucket_keys(room, job.items, axis.size, job.ends, runner)
    if not job.bins:
        job.items, job.spare = job.spare, job.items
        job.bins, job.ends[0] = 1, axis.size
    status = min(job.bins, 0) or run(runner, sort_bins, &job, TOP_TASKS if axis.size > CHUNK else 1)
    free(room)
    return status
