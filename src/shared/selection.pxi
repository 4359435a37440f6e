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
