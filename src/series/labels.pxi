# From labels to groups of rows, in linear time. NumPy's `unique` sorts, and takes 20 times as long
# as the smoothing.
#
# Uses shared: costs, selection
# Uses driver: chunks, pool
# Uses series: table

cdef uint64_t GOLDEN = 0x9E3779B97F4A7C15ULL  # 2**64 over the golden ratio, for Knuth's hashing


cdef struct Numbering:
    # Labels are strings of `width` bytes. Each gets a number, in the order in which they come.
    const char* labels
    Py_ssize_t width, count
    Py_ssize_t* firsts  # the first row of each; it has room for all the rows
    Keyed* slots  # a hash, and a number plus 1; or 0 if the slot is free
    int bits


cdef inline uint64_t hash_of(const char* label, Py_ssize_t width) noexcept nogil:
    """Up to 8 bytes, it is one to one."""
    cdef uint64_t word, total = 0
    cdef Py_ssize_t i
    for i in range(0, width, 8):
        word = 0
        if i + 8 <= width:
            memcpy(&word, label + i, 8)
        else:
            memcpy(&word, label + i, width - i)
        total = (total ^ word) * GOLDEN
        total = (total ^ total >> 32) * GOLDEN
    return total


cdef int widen(Numbering* known) noexcept nogil:
    cdef Keyed* slots = <Keyed*>calloc(<size_t>4 << known.bits, sizeof(Keyed))
    cdef size_t i, place, last = (<size_t>4 << known.bits) - 1
    if not slots:
        return KERNSMOOTH_NO_MEMORY
    for i in range(<size_t>1 << known.bits if known.slots else 0):
        if known.slots[i].row:
            place = known.slots[i].key >> (62 - known.bits)
            while slots[place].row:
                place = (place + 1) & last
            slots[place] = known.slots[i]
    free(known.slots)
    known.slots, known.bits = slots, known.bits + 2
    return 0


cdef inline int number_rows(
    Numbering* known, Py_ssize_t width, Py_ssize_t begin, Py_ssize_t end, Py_ssize_t* numbers
) noexcept nogil:
    cdef const char* label
    cdef Keyed* slot
    cdef Py_ssize_t i
    cdef size_t place
    cdef uint64_t key
    for i in range(begin, end):
        label = known.labels + i * width
        if width > 8 and i and not memcmp(label, label - width, width):
            numbers[i] = numbers[i - 1]
            continue
        key = hash_of(label, width)
        place = key >> (64 - known.bits)
        slot = known.slots + place
        while slot.row and (slot.key != key or width > 8 and memcmp(
            label, known.labels + known.firsts[slot.row - 1] * width, width
        )):
            place = (place + 1) & ((<size_t>1 << known.bits) - 1)
            slot = known.slots + place
        numbers[i] = slot.row - 1 if slot.row else known.count
        if not slot.row:
            known.firsts[known.count] = i
            known.count += 1
            slot[0] = Keyed(key, known.count)
            if 3 * known.count > <Py_ssize_t>1 << known.bits and widen(known):
                return KERNSMOOTH_NO_MEMORY
    return 0


cdef Py_ssize_t number_labels(
    const char* labels, Py_ssize_t width, Py_ssize_t size, Py_ssize_t* numbers, Py_ssize_t* firsts,
    Runner* runner,
) noexcept nogil:
    """Write the number of each row's label, and the first row of each. Returns how many there are,
    or a negative status."""
    cdef Numbering known = Numbering(labels, width, 0, firsts, NULL, 4)
    cdef Py_ssize_t end, begin = 0
    cdef int status = widen(&known)
    while begin < size and not status:
        end = min(begin + CHUNK, size)
        if width == 8:  # the commonest widths get loops of their own
            status = number_rows(&known, 8, begin, end, numbers)
        elif width == 4:
            status = number_rows(&known, 4, begin, end, numbers)
        else:
            status = number_rows(&known, width, begin, end, numbers)
        status, begin = status or interruption(runner), end
    free(known.slots)
    return status if status else known.count


cdef bint count_groups(
    const Py_ssize_t* numbers, Py_ssize_t size, Py_ssize_t groups, Py_ssize_t* starts
) noexcept nogil:
    """Write where each group starts, and the last ends. A row whose number is out of range is in
    none. Returns whether the rows are in that order already."""
    cdef Py_ssize_t begin, i = 0
    cdef bint ordered = True
    memset(starts, 0, (groups + 1) * sizeof(Py_ssize_t))
    while i < size:
        begin, i = i, i + 1
        while i < size and numbers[i] == numbers[begin]:
            i += 1
        ordered &= 0 <= numbers[begin] < groups and (i == size or numbers[i] > numbers[begin])
        if 0 <= numbers[begin] < groups:
            starts[numbers[begin] + 1] += i - begin
    for i in range(groups):
        starts[i + 1] += starts[i]
    return ordered


cdef int fill_order(
    const Py_ssize_t* numbers, Py_ssize_t size, Py_ssize_t groups, Py_ssize_t* starts,
    Py_ssize_t* order, Runner* runner,
) noexcept nogil:
    """Write the rows of each group in turn, given their starts."""
    cdef Py_ssize_t i, begin
    begin = 0
    while begin < size:
        if interruption(runner):
            return INTERRUPTED
        for i in range(begin, min(begin + CHUNK, size)):
            if 0 <= numbers[i] < groups:
                order[starts[numbers[i]]] = i
                starts[numbers[i]] += 1
        begin += CHUNK
    memmove(starts + 1, starts, groups * sizeof(Py_ssize_t))
    starts[0] = 0
    return 0


cdef int list_groups(
    const Py_ssize_t* numbers, Py_ssize_t size, Py_ssize_t groups, Listing* listed, Pool* pool,
    Runner* runner,
) noexcept nogil:
    cdef Py_ssize_t* starts = rows_from(pool, groups + 1)
    cdef Py_ssize_t* order
    listed[0] = Listing(NULL, starts)
    if pool.status or count_groups(numbers, size, groups, starts):
        return pool.status
    listed.order = order = rows_from(pool, size)
    return pool.status or fill_order(numbers, size, groups, starts, order, runner)


cdef inline int list_rows(Table* table, Pool* pool, Runner* runner) noexcept nogil:
    if table.listed.starts or not table.numbers:
        return 0
    return list_groups(table.numbers, table.rows, table.groups, &table.listed, pool, runner)
