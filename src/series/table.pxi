# Series as users hold them: columns of any type and stride, with groups and holes. They reach the
# engine a piece at a time, as doubles that stay in the cache.
#
# Uses driver: chunks, prepared, requests

cdef enum Slot:
    # The arrays of a piece: as read, without the absent rows, and others.
    READ_HI, READ_LO, READ_Y, READ_Z, READ_W
    KEPT_HI, KEPT_LO, KEPT_Y, KEPT_Z, KEPT_W
    VISIBLE, ANSWERS, UNUSED_LOWS, SLOTS


cdef struct Listing:
    # Group i has the rows order[starts[i] : starts[i + 1]]. With no order, those are the rows.
    const Py_ssize_t* order
    const Py_ssize_t* starts


cdef struct Table:
    Plan plan  # with no samples
    Request request
    Column x, x_lo, y, z, w  # any may have no data. z is NaN where y is.
    Py_ssize_t rows, columns, column_stride, z_stride  # of y, and of z; the strides are in bytes
    bint omit  # a NaN in y or w leaves its row out
    const Py_ssize_t* numbers  # of each row's group, or out of range for none; NULL for one group
    Py_ssize_t groups
    Listing listed  # those rows, once they are needed
    Listing asked  # if it has starts, the queries of each group, which answers no others
    double* out  # or NULL, to check the values and no more
    Py_ssize_t out_strides[3]  # in doubles: by row or query, by group and by column
    Tally tally
    Py_ssize_t status  # of the first task to fail


cdef struct Series:
    # One column of one group.
    Table* table
    Column y, z
    RowSet rows
    int64_t origin  # that a 64-bit x or a count is taken from
    double* out


cdef struct Scratch:
    double* arrays[<int>SLOTS]
    Py_ssize_t sizes[<int>SLOTS]
    bint failed


cdef struct Piece:
    Axis rows  # the positions of all, present or not
    Plan plan  # with those that are present
    const double* visible  # for a past with absent rows, as in Request


cdef Plan plan_for_rows(
    int kernel, double bandwidth, Py_ssize_t neighbors, bint past, int degree
) noexcept nogil:
    cdef Plan plan = new_plan(
        Axis(NULL, NULL, 0), NULL, NULL, kernel, bandwidth, neighbors, past, degree, False
    )
    plan.has_y = True
    return plan


cdef inline Series series_of(Table* table, Py_ssize_t column, RowSet rows) noexcept nogil:
    cdef Series series = Series(table, table.y, table.z, rows, 0, table.out)
    if column:
        series.y.data += column * table.column_stride
    if column and table.z.data:
        series.z.data += column * table.z_stride
    if table.out:
        series.out += column * table.out_strides[2]
    return series


cdef double* room_for(Scratch* scratch, Slot slot, Py_ssize_t count) noexcept nogil:
    """With some to spare, for whole vectors and for the next piece."""
    if count + 8 > scratch.sizes[<int>slot]:
        free(scratch.arrays[<int>slot])
        scratch.sizes[<int>slot] = count + count // 8 + 64
        scratch.arrays[<int>slot] = new_doubles(scratch.sizes[<int>slot])
    if not scratch.arrays[<int>slot]:
        scratch.failed, scratch.sizes[<int>slot] = True, 0
    return scratch.arrays[<int>slot]


cdef void discard_scratch(Scratch* scratch) noexcept nogil:
    cdef int i
    for i in range(<int>SLOTS):
        free(scratch.arrays[i])


cdef inline RowSet part_of(RowSet rows, Py_ssize_t begin, Py_ssize_t end) noexcept nogil:
    if rows.listed:
        return RowSet(rows.listed + begin, 0, 1, end - begin)
    return RowSet(NULL, rows.first + begin * rows.step, rows.step, end - begin)


cdef inline Py_ssize_t row_at(RowSet rows, Py_ssize_t i) noexcept nogil:
    return rows.listed[i] if rows.listed else rows.first + i * rows.step


cdef inline bint is_plain(const Column* column, RowSet rows) noexcept nogil:
    """Whether the kernels can read these rows where they lie."""
    return not column.data and column.storage != COUNT or (
        column.storage == FLOAT64 and not rows.listed and column.stride * rows.step == 1
    )


cdef inline bint is_wide(const Column* column) noexcept nogil:
    return column.storage == INT64 or column.storage == TIMES


cdef const double* read_values(
    const Column* column, RowSet rows, Scratch* scratch, Slot slot
) noexcept nogil:
    """NULL if the column has no data, or memory fails."""
    cdef double* values
    cdef double* lows = NULL
    if is_plain(column, rows):
        return <const double*>column.data + rows.first * column.stride if column.data else NULL
    values = room_for(scratch, slot, rows.size)
    if is_wide(column):
        lows = room_for(scratch, UNUSED_LOWS, rows.size)
    if not scratch.failed:
        kernels.read_column(column, rows, 0, values, lows)
    return values


cdef Axis read_positions(
    const Series* series, Py_ssize_t begin, Py_ssize_t end, Scratch* scratch
) noexcept nogil:
    cdef const Column* x = &series.table.x
    cdef RowSet rows = part_of(series.rows, begin, end)
    cdef double* lo = NULL
    cdef double* hi
    if not (is_wide(x) or x.storage == COUNT):
        return Axis(
            read_values(x, rows, scratch, READ_HI),
            read_values(&series.table.x_lo, rows, scratch, READ_LO), rows.size,
        )
    hi = room_for(scratch, READ_HI, rows.size)
    if is_wide(x):
        lo = room_for(scratch, READ_LO, rows.size)
    if scratch.failed or not kernels.read_column(
        x, rows, series.origin - (0 if is_wide(x) else begin), hi, lo
    ):
        lo = NULL
    return Axis(hi, lo, rows.size)


cdef Point position_at(const Series* series, Py_ssize_t i) noexcept nogil:
    cdef const Table* table = series.table
    cdef RowSet row = part_of(series.rows, i, i + 1)
    cdef Point x = Point(i - series.origin, 0)
    if table.x.storage != COUNT:
        kernels.read_column(&table.x, row, series.origin, &x.hi, &x.lo)
    if table.x_lo.data:
        kernels.read_column(&table.x_lo, row, 0, &x.lo, NULL)
    return x


cdef inline double distance_between(Point later, Point earlier) noexcept nogil:
    return (later.hi - earlier.hi) + (later.lo - earlier.lo)


cdef bint is_present(const Series* series, Py_ssize_t i) noexcept nogil:
    cdef RowSet row = part_of(series.rows, i, i + 1)
    cdef double unused, y, w = 1
    kernels.read_column(&series.y, row, 0, &y, &unused)
    if series.table.w.data:
        kernels.read_column(&series.table.w, row, 0, &w, &unused)
    return w > 0 and not isnan(y)


cdef inline void read_rows_of(
    const Series* series, Py_ssize_t begin, Py_ssize_t end, Scratch* scratch, Plan* plan
) noexcept nogil:
    """They become the plan's samples, present or not."""
    cdef RowSet rows = part_of(series.rows, begin, end)
    plan.x = read_positions(series, begin, end, scratch)
    plan.y = read_values(&series.y, rows, scratch, READ_Y)
    plan.z = read_values(&series.z, rows, scratch, READ_Z)
    plan.w = read_values(&series.table.w, rows, scratch, READ_W)


cdef inline int check_second(const Plan* plan) noexcept nogil:
    if plan.z and kernels.finite_run(plan.z, plan.x.size) < plan.x.size:
        return KERNSMOOTH_NOT_FINITE
    return 0


cdef int read_piece(
    const Series* series, Py_ssize_t begin, Py_ssize_t end, Py_ssize_t earlier, Scratch* scratch,
    Piece* piece,
) noexcept nogil:
    """`earlier` samples will come before it. The samples are yet to be surveyed, but if any row is
    absent, the positions of all have been."""
    cdef const Table* table = series.table
    cdef RowSet rows = part_of(series.rows, begin, end)
    cdef Plan* plan = &piece.plan
    cdef double* visible = NULL
    cdef double* copies[4]
    cdef Survey found
    cdef Plan second
    plan[0], piece.visible = table.plan, NULL
    read_rows_of(series, begin, end, scratch, plan)
    piece.rows = plan.x
    if scratch.failed or not (table.omit or plan.w) or not kernels.any_absent(plan):
        return KERNSMOOTH_NO_MEMORY if scratch.failed else check_second(plan)
    kernels.survey_axis(&piece.rows, &found)
    if not found.ordered or check_survey(&found):
        return KERNSMOOTH_RESCALE if found.ordered and found.finite else OUT_OF_ORDER
    copies[0] = room_for(scratch, KEPT_HI, rows.size)
    copies[1] = room_for(scratch, KEPT_LO, rows.size) if plan.x.lo else NULL
    copies[2] = room_for(scratch, KEPT_Y, rows.size)
    copies[3] = room_for(scratch, KEPT_W, rows.size) if plan.w else NULL
    if plan.past and (earlier or not found.step_min > 0 or plan.kernel in (UNIFORM, EXPONENTIAL)):
        piece.visible = visible = room_for(scratch, VISIBLE, rows.size)
    second = plan[0]
    second.y, plan.z = plan.z, room_for(scratch, KEPT_Z, rows.size) if plan.z else NULL
    if scratch.failed:
        return KERNSMOOTH_NO_MEMORY
    plan.x.size = kernels.drop_absent_rows(plan, table.omit, copies, visible, earlier)
    plan.x.hi, plan.x.lo, plan.y, plan.w = copies[0], copies[1], copies[2], copies[3]
    copies[2] = <double*>plan.z
    if plan.z and kernels.drop_absent_rows(&second, table.omit, copies, NULL, 0) != plan.x.size:
        return KERNSMOOTH_NOT_FINITE
    return KERNSMOOTH_NOT_FINITE if plan.x.size < 0 else 0


cdef double* room_for_answers(const Series* series, RowSet rows, Scratch* scratch) noexcept nogil:
    cdef Py_ssize_t stride = series.table.out_strides[0]
    if not rows.listed and stride * rows.step == 1:
        return series.out + rows.first * stride
    if not rows.listed and stride * rows.step == -1:  # they are then turned round in place
        return series.out + rows.first * stride - (rows.size - 1)
    return room_for(scratch, ANSWERS, rows.size)


cdef void write_answers(const Series* series, RowSet rows, const double* answers) noexcept nogil:
    cdef Py_ssize_t i, stride = series.table.out_strides[0]
    cdef double* out = series.out + rows.first * stride
    if rows.listed:
        for i in range(rows.size):
            out[rows.listed[i] * stride] = answers[i]
    elif stride * rows.step == -1:
        out -= rows.size - 1
        for i in range(rows.size // 2):
            out[i], out[rows.size - 1 - i] = out[rows.size - 1 - i], out[i]
    elif answers != out:
        for i in range(rows.size):
            out[i * stride * rows.step] = answers[i]
