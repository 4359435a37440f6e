# Hoare's selection, of doubles or of rows by their keys; and random numbers for pivots.

cdef struct Keyed:
    uint64_t key
    Py_ssize_t row


ctypedef fused Item:
    double
    Keyed


cdef inline uint64_t next_random(uint64_t last) noexcept nogil:
    """Knuth's generator. Its high bits are the random ones."""
    return last * 6364136223846793005ULL + 1442695040888963407ULL


cdef inline bint comes_before(Item a, Item b) noexcept nogil:
    if Item is double:
        return a < b
    else:
        return a.key < b.key


cdef void select_rank(Item* items, Py_ssize_t count, Py_ssize_t rank) noexcept nogil:
    """Put the item of this rank, counted from 0, in its place, with none larger before it."""
    cdef Py_ssize_t i, j, low = 0, high = count - 1
    cdef Item pivot, held
    while low < high:
        pivot = items[(low + high) >> 1]
        i, j = low, high
        while i <= j:
            while comes_before(items[i], pivot):
                i += 1
            while comes_before(pivot, items[j]):
                j -= 1
            if i <= j:
                held = items[i]
                items[i] = items[j]
                items[j] = held
                i, j = i + 1, j - 1
        low, high = (i if rank > j else low), (j if rank < i else high)


cdef inline Py_ssize_t put_first(
    double* values, Py_ssize_t count, double pivot, bint equal
) noexcept nogil:
    """Those that are less than the pivot, or also equal. Returns how many."""
    cdef Py_ssize_t i, first = 0
    cdef double value
    for i in range(count):
        value = values[i]
        values[i], values[first] = values[first], value
        first += not value > pivot if equal else value < pivot
    return first


cdef inline double median_of(double* values, Py_ssize_t count) noexcept nogil:
    """It reorders them. With no branch on the values, it is quicker than `select_rank` for many."""
    cdef Py_ssize_t i, less, begin = 0, end = count, rank = count // 2
    cdef uint64_t random = 0
    cdef double a, b, pivot
    while True:
        random = next_random(random)
        a, b = values[begin], values[end - 1]
        pivot = values[begin + <Py_ssize_t>((random >> 11) * 2.0 ** -53 * (end - begin))]
        pivot = max(min(a, b), min(max(a, b), pivot))
        less = begin + put_first(values + begin, end - begin, pivot, False)
        if less > rank:
            end = less
        elif less > begin:
            begin = less
        else:
            begin += put_first(values + begin, end - begin, pivot, True)
            if begin > rank:
                break
    a = pivot if count & 1 else values[0]
    for i in range(0 if count & 1 else rank):
        a = max(a, values[i])
    return a / 2 + pivot / 2
