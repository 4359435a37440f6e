# Memory that is freed together.
#

cdef struct Pool:
    # It starts as zeros. After a failure it gives only NULL, so a run of steps needs one check.
    void** last  # each block begins with a pointer to the one before
    int status


cdef void* from_pool(Pool* pool, Py_ssize_t count, size_t size) noexcept nogil:
    """With room to spare for a whole vector."""
    cdef void** block = NULL if pool.status else <void**>new_array(16 + count * size + 64)
    if not block:
        pool.status = pool.status or KERNSMOOTH_NO_MEMORY
        return NULL
    block[0], pool.last = pool.last, block
    return <char*>block + 16


cdef inline double* doubles_from(Pool* pool, Py_ssize_t count) noexcept nogil:
    return <double*>from_pool(pool, count, sizeof(double))


cdef inline Py_ssize_t* rows_from(Pool* pool, Py_ssize_t count) noexcept nogil:
    return <Py_ssize_t*>from_pool(pool, count, sizeof(Py_ssize_t))


cdef void give_back(Pool* pool, const void* array) noexcept nogil:
    """Free it early, if it is the pool's."""
    cdef void** link = <void**>&pool.last
    cdef void** block
    while link[0]:
        block = <void**>link[0]
        if <char*>block + 16 == <const char*>array:
            link[0] = block[0]
            free(block)
            return
        link = block


cdef int drain(Pool* pool, int status) noexcept nogil:
    """Free it all. Returns the pool's own failure, or else the status."""
    while pool.last:
        give_back(pool, <char*>pool.last + 16)
    return pool.status or status


cdef double* ones(Py_ssize_t count, Pool* pool) noexcept nogil:
    cdef double* values = doubles_from(pool, count)
    cdef Py_ssize_t i
    for i in range(count if values else 0):
        values[i] = 1
    return values
