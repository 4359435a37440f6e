# From Python's arrays to the driver's pointers. Callers check the values, and the bindings check
# only what memory safety needs.

cdef int check(bint holds) except -1:
    if not holds:
        raise ValueError("The arrays given to the compiled core do not match in size.")


cdef const double* first(const double[::1] array) noexcept:
    if array is None:
        return NULL
    return &array[0]


cdef Axis as_axis(const double[::1] hi, const double[::1] lo) except *:
    check(hi is not None and hi.shape[0] > 0 and (lo is None or lo.shape[0] == hi.shape[0]))
    return Axis(&hi[0], first(lo), hi.shape[0])


cdef object copy_of(const void* values, Py_ssize_t size):
    """So many bytes, or None."""
    return PyByteArray_FromStringAndSize(<char*>values, size) if values else None


cdef object copy_of_doubles(const double* values, Py_ssize_t count):
    return copy_of(values, count * sizeof(double))
