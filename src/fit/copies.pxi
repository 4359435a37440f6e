# Copies of rows, in a pool.
#
# Uses shared: costs
# Uses driver: chunks, pool

cdef struct Samples:
    Axis x  # in several dimensions, `hi` has a row of values for each position
    Matrix y  # with no columns for a density
    const double* w


cdef inline Matrix dense(const double* values, Py_ssize_t columns) noexcept nogil:
    return Matrix(<char*>values, columns, 8 * columns, 8)


cdef inline bint is_dense(Matrix matrix) noexcept nogil:
    return matrix.row_stride == 8 * matrix.columns and (
        matrix.columns == 1 or matrix.column_stride == 8
    )


cdef inline double* entry(Matrix matrix, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    return <double*>(matrix.data + row * matrix.row_stride + column * matrix.column_stride)


cdef inline Matrix columns_of(Matrix matrix, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    matrix.data, matrix.columns = <char*>entry(matrix, 0, first), count
    return matrix


cdef inline void make_undefined(Matrix matrix, Py_ssize_t row) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(matrix.columns):
        entry(matrix, row, j)[0] = NAN


cdef int move_rows(
    Matrix source, Matrix target, const Py_ssize_t* rows, Py_ssize_t count, bint gather,
    Runner* runner,
) noexcept nogil:
    """As `move`, for matrices."""
    cdef Py_ssize_t i, j, row, values = 0
    if source.columns == 1 and is_dense(source) and is_dense(target):
        return move(entry(source, 0, 0), entry(target, 0, 0), rows, count, gather, runner)
    for i in range(count):
        row = rows[i] if rows else i
        for j in range(source.columns):
            entry(target, i if gather else row, j)[0] = entry(source, row if gather else i, j)[0]
        values += source.columns
        if values > CHUNK:
            if interruption(runner):
                return INTERRUPTED
            values = 0
    return 0


cdef Matrix gathered(
    Matrix source, const Py_ssize_t* rows, Py_ssize_t count, Pool* pool, Runner* runner
) noexcept nogil:
    """A dense copy of these rows, or with none of the first so many."""
    cdef Matrix copy = dense(NULL, source.columns)
    if source.data:
        copy.data = <char*>doubles_from(pool, count * source.columns)
        pool.status = pool.status or move_rows(source, copy, rows, count, True, runner)
    return copy


cdef inline const double* values_at(
    const double* values, const Py_ssize_t* rows, Py_ssize_t count, Pool* pool, Runner* runner
) noexcept nogil:
    return <const double*>gathered(dense(values, 1), rows, count, pool, runner).data


cdef inline Axis positions_at(
    Axis x, int axes, const Py_ssize_t* rows, Py_ssize_t count, Pool* pool, Runner* runner
) noexcept nogil:
    x.hi = <const double*>gathered(dense(x.hi, axes), rows, count, pool, runner).data
    return Axis(x.hi, values_at(x.lo, rows, count, pool, runner), count)
