# Tables, groups and streams, for Python.
#
# Uses driver: requests
# Uses series: table, stream, labels
# Uses fit: fit, tasks
# Uses bindings: threads, arrays, path_record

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
        self, x, lo, y, weights, const Py_ssize_t[::1] order, const Py_ssize_t[::1] starts,
        bint omit,
    ):
        cdef Table* table = &self.table
        cdef Py_ssize_t step
        self.held = x, lo, y, weights, order, starts
        table.rows, table.groups, table.omit = len(x if y is None else y), 1, omit
        table.columns = y.shape[1] if y is not None and y.ndim > 1 else 1
        table.y = as_column(y, table.rows, &table.column_stride)
        table.x, table.x_lo = as_column(x, table.rows, &step), as_column(lo, table.rows, NULL)
        table.w, self.axes = as_column(weights, table.rows, NULL), 1
        check(table.rows > 0 and table.columns > 0 and (lo is None or table.x.storage == FLOAT64))
        if x is None:
            table.x.storage = COUNT
        elif x.ndim > 1:
            self.axes = x.shape[1]
            check(table.x.storage == FLOAT64 and x.flags.c_contiguous and 1 < self.axes <= MAX_AXES)
        if starts is not None:
            table.starts, table.groups = &starts[0], starts.shape[0] - 1
            check(table.groups >= 0)
            check(starts[table.groups] <= (table.rows if order is None else order.shape[0]))
        if order is not None:
            table.order = &order[0]


cdef int aim(Call* call, double[:, :, :] out) except -1:
    """The axes are those of the rows or queries, of the groups, and of the slopes by column."""
    cdef Table* table = &call.table
    cdef bint at = table.request.at.hi != NULL
    cdef int k
    check(out is not None and out.shape[0] == (table.request.at.size if at else table.rows))
    check(out.shape[1] == (table.groups if at else 1))
    check(out.shape[2] == table.columns * values_each(call.fit, &table.request))
    table.out = &out[0, 0, 0]
    for k in range(3):
        table.out_strides[k] = out.strides[k] // 8 if k != 1 or at else 0


cdef object outcome(Threads threads, int status, Tally tally):
    """The counts of empty, singular and unstable estimates; or one of TROUBLES."""
    if status in TROUBLES and threads.error is None:
        return TROUBLES[status]
    threads.finish(status)
    return tally.empty, tally.singular, tally.unstable


cdef class Pasts:
    """The series of a stream, by number. The caller keeps threads from sharing it."""

    cdef Stream stream
    cdef object workers
    cdef PathRecord record

    def __cinit__(self, *, str kernel, double bandwidth, Py_ssize_t neighbors, int degree, workers):
        check(0 <= degree <= HIGHEST_DEGREE and neighbors >= 0)
        self.stream.plan = plan_for_rows(KERNELS.index(kernel), bandwidth, neighbors, True, degree)
        self.record, self.workers = attach_record(&self.stream.plan.control), workers

    def __dealloc__(self):
        discard_stream(&self.stream)

    def begin(self):
        """Make all the rows so far final. It comes before each batch."""
        self.stream.batch += 1

    def retract(self):
        """Forget the batch that is not yet final."""
        retract(&self.stream)

    def append(
        self, BoundTable batch not None, const Py_ssize_t[::1] numbers, double[:, :, :] out
    ):
        """Write the estimates at the rows, whose groups have these distinct numbers. Returns the
        outcome. After a failure, the caller retracts the batch."""
        cdef Fit fit = new_fit(batch.table, self.stream.plan)
        cdef Call call = new_call(&fit, new_request(Axis(NULL, NULL, 0), ESTIMATE, 0, False), NULL)
        cdef const Py_ssize_t* groups = NULL
        cdef Threads threads = Threads(self.workers)
        cdef int status
        check(batch.table.groups == (1 if numbers is None else numbers.shape[0]))
        check(batch.axes == 1 and fit.table.plan.has_y)
        aim(&call, out)
        if numbers is not None:
            groups = &numbers[0]
        with nogil:
            status = extend_stream(&self.stream, &call, groups, &threads.team.runner)
        return outcome(threads, status, call.table.tally)

    cdef Past* numbered(self, Py_ssize_t number) except NULL:
        check(number >= 0)
        if reserve_pasts(&self.stream, number + 1):
            raise MemoryError
        return self.stream.pasts + number

    def state(self, Py_ssize_t number):
        """As the bytes of doubles: hi and lo of the last x; then the Summary, or else the hi, lo
        and y of the samples that a later query may see."""
        cdef Past* past = self.numbered(number)
        cdef Py_ssize_t begin, end = past.now.size
        parts = [(<char*>&past.now.last)[:sizeof(Point)]]
        if past.summaries and past.summaries.samples:
            parts.append((<char*>past.summaries)[:sizeof(Summary)])
        elif end:
            begin = first_needed(&past.prepared.plan)
            for i in range(3):
                values = (<char*>(past.columns + <int>i * past.capacity))[8 * begin : 8 * end]
                parts.append(values if past.prepared.plan.x.lo or i != 1 else bytes(len(values)))
        return b"".join(parts)

    def restore(self, Py_ssize_t number, const double[::1] state not None):
        cdef Past* past = self.numbered(number)
        cdef Py_ssize_t i, count = (state.shape[0] - 2) // 3
        cdef Axis x = Axis(NULL, NULL, count)
        check(state.shape[0] >= 2 and not past.now.size)
        if open_past(&self.stream, past) or count and past.prepared and make_room(past, count):
            raise MemoryError
        past.now.last = Point(state[0], state[1])
        if count and past.summaries:
            check(8 * (state.shape[0] - 2) == sizeof(Summary))
            memcpy(past.summaries, &state[2], sizeof(Summary))
        elif count:
            x.hi = &state[2]
            for i in range(count):
                x.lo = x.hi + count if x.hi[count + i] else x.lo
            check(not append_samples(past, x, x.hi + 2 * count))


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
            status = list_groups(
                &numbers[0], size, groups, &starts[0], &order[0], &threads.team.runner
            )
    threads.finish(status)
    return in_runs
