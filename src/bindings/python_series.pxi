# Tables and groups, for Python.
#
# Uses driver: chunks, requests
# Uses series: table, labels
# Uses fit: fit, tasks
# Uses bindings: threads, arrays

# By NumPy's kind and size.
STORAGES = {
    "f8": FLOAT64, "f4": FLOAT32, "i8": INT64, "i4": INT32, "i2": INT16, "i1": INT8, "u4": UINT32,
    "u2": UINT16, "u1": UINT8, "b1": UINT8, "M8": TIMES, "m8": TIMES,
}

# What is wrong with the values, by status.
TROUBLES = {
    OUT_OF_ORDER: "order", OUT_OF_RANGE: "range", KERNSMOOTH_NOT_FINITE: "values",
    KERNSMOOTH_RESCALE: "distance", KERNSMOOTH_BAD_WEIGHTS: "vacant",
    KERNSMOOTH_BAD_BANDWIDTH: "neighbors",
}


cdef Column as_column(array, Py_ssize_t size, Py_ssize_t* column_stride) except *:
    """Of an aligned array in native order, or of None. The caller keeps it alive."""
    cdef Py_buffer view
    cdef Column column = Column(NULL, 1, FLOAT64)
    if array is None:
        return column
    column.storage = STORAGES[f"{array.dtype.kind}{array.itemsize}"]
    check(array.dtype.isnative and array.flags.aligned and len(array) == size)
    check(array.ndim == 1 or array.ndim == 2 and column_stride != NULL)
    PyObject_GetBuffer(array.view("i8") if column.storage == TIMES else array, &view, PyBUF_STRIDES)
    column.data, column.stride = <const char*>view.buf, view.strides[0] // view.itemsize
    if view.ndim == 2:
        column_stride[0] = view.strides[1]
    PyBuffer_Release(&view)
    return column


cdef class BoundTable:
    """A Table, with the arrays that it points to. With no x, each series counts its rows.

    An x of several axes is contiguous doubles. A density has no y.
    """

    cdef Table table
    cdef int axes
    cdef object held

    def __cinit__(
        self, x, lo, y, z, weights, const Py_ssize_t[::1] numbers, Py_ssize_t groups, bint omit
    ):
        cdef Table* table = &self.table
        cdef Py_ssize_t step
        self.held = x, lo, y, z, weights, numbers
        table.rows, table.groups, table.omit = len(x if y is None else y), 1, omit
        table.columns = y.shape[1] if y is not None and y.ndim > 1 else 1
        table.y = as_column(y, table.rows, &table.column_stride)
        table.x, table.x_lo = as_column(x, table.rows, &step), as_column(lo, table.rows, NULL)
        table.z = as_column(z, table.rows, &table.z_stride)
        check(z is None or z.shape == y.shape)
        table.w, self.axes = as_column(weights, table.rows, NULL), 1
        check(table.rows > 0 and table.columns > 0 and (lo is None or table.x.storage == FLOAT64))
        if x is None:
            table.x.storage = COUNT
        elif x.ndim > 1:
            self.axes = x.shape[1]
            check(table.x.storage == FLOAT64 and x.flags.c_contiguous and 1 < self.axes <= MAX_AXES)
        if numbers is not None:
            check(numbers.shape[0] == table.rows and groups >= 0)
            table.numbers, table.groups = &numbers[0], groups


cdef Rule read_rule(rule, Plan* plan) except *:
    """That of _spec/rule.py. It may shorten the window."""
    cdef int closed = CLOSED.index(rule.closed)
    check(0 < rule.min_samples < 2**62 and rule.ddof >= 0 and (plan.past or not closed))
    close_window(plan, closed)
    return new_rule(closed, rule.min_samples, rule.ddof)


cdef int aim(Call* call, double[:, :, :] out, bint apart) except -1:
    """The axes are those of the rows or queries, of any groups that are `apart`, and of the slopes
    by column."""
    cdef Table* table = &call.table
    cdef bint at = table.request.at.hi != NULL
    cdef int k
    apart &= at
    check(out is not None and out.shape[0] == (table.request.at.size if at else table.rows))
    check(out.shape[1] == (table.groups if apart else 1))
    check(out.shape[2] == table.columns * values_each(call.fit, &table.request))
    table.out = &out[0, 0, 0]
    for k in range(3):
        table.out_strides[k] = out.strides[k] // 8 if k != 1 or apart else 0


cdef object outcome(Threads threads, int status, Tally tally):
    """The counts of empty, singular and unstable estimates; or one of TROUBLES."""
    if status in TROUBLES and threads.error is None:
        return TROUBLES[status]
    threads.finish(status)
    return tally.empty, tally.singular, tally.unstable


def number_bytes(
    const unsigned char[:, ::1] labels not None, Py_ssize_t[::1] numbers not None,
    Py_ssize_t[::1] firsts not None,
):
    """Number the distinct rows as they come, and write the first of each. Returns how many."""
    cdef Threads threads = Threads(1)
    cdef Py_ssize_t count
    check(labels.shape[0] == numbers.shape[0] == firsts.shape[0] and labels.shape[1] > 0)
    with nogil:
        count = number_labels(
            <const char*>&labels[0, 0], labels.shape[1], labels.shape[0], &numbers[0], &firsts[0],
            &threads.team.runner,
        )
    threads.finish(count)
    return count


def sort_groups(
    const Py_ssize_t[::1] numbers not None, Py_ssize_t[::1] starts not None,
    Py_ssize_t[::1] order not None,
):
    """Write where each group starts, and unless the rows are in runs already, their order. Returns
    whether they are."""
    cdef Py_ssize_t size = numbers.shape[0], groups = starts.shape[0] - 1
    cdef Threads threads = Threads(1)
    cdef bint in_runs
    cdef int status = 0
    check(order.shape[0] == size and groups >= 0)
    with nogil:
        in_runs = count_groups(&numbers[0], size, groups, &starts[0])
        if not in_runs:
            status = fill_order(
                &numbers[0], size, groups, &starts[0], &order[0], &threads.team.runner
            )
    threads.finish(status)
    return in_runs
