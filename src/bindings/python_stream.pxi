# Streams, for Python.
#
# Uses driver: requests
# Uses series: table, pieces, stream
# Uses fit: fit, tasks
# Uses bindings: c_fit, threads, arrays, path_record, python_series

cdef class Pasts:
    """The series of a stream, by number. The caller keeps threads from sharing it.

    With no bandwidth and no neighbours it is the default, and a negative degree is free.
    """

    cdef Stream stream
    cdef object workers
    cdef PathRecord record
    cdef bint omit

    def __cinit__(
        self, *, str kernel, double bandwidth, Py_ssize_t neighbors, int degree, str quantity,
        int derivative, rule, bint omit, workers,
    ):
        cdef Plan plan = plan_for_rows(KERNELS.index(kernel), bandwidth, neighbors, True, degree)
        cdef Request request = new_request(
            Axis(NULL, NULL, 0), <Quantity><int>QUANTITIES.index(quantity), derivative, False
        )
        request.rule = read_rule(rule, &plan)
        if not (bandwidth or neighbors):
            make_causal(&plan, degree)
        check(0 <= derivative <= plan.degree <= HIGHEST_DEGREE and neighbors >= 0)
        check(request.quantity == ESTIMATE or request.quantity in (TOTAL, DEVIATION) and degree < 2)
        self.record, self.workers, self.omit = attach_record(&plan.control), workers, omit
        open_stream(&self.stream, plan, request)

    def __dealloc__(self):
        discard_stream(&self.stream)

    @property
    def takes_weights(self):
        return self.stream.memory != SUMMARY or self.stream.plan.degree < 2

    def begin(self):
        """Make all the rows so far final. It comes before each batch."""
        self.stream.batch += 1

    def retract(self):
        """Forget the batch that is not yet final."""
        retract(&self.stream)

    def append(
        self, BoundTable batch not None, const Py_ssize_t[::1] numbers, double[:, :, :] out,
        bint peeks,
    ):
        """Write the estimates at the rows, whose groups have these distinct numbers. Returns the
        outcome. If it fails or `peeks`, nothing changes."""
        cdef Fit fit = new_fit(batch.table, self.stream.plan)
        cdef Call call = new_call(&fit, self.stream.request, NULL)
        cdef const Py_ssize_t* groups = NULL
        cdef Threads threads = Threads(self.workers)
        cdef int status
        check(batch.table.groups == (1 if numbers is None else numbers.shape[0]))
        check(batch.axes == 1 and fit.table.plan.has_y and not batch.table.z.data)
        aim(&call, out, False)
        if numbers is not None:
            groups = &numbers[0]
        with nogil:
            status = extend_stream(&self.stream, &call, groups, peeks, &threads.team.runner)
        return outcome(threads, status, call.table.tally)

    def step(self, Py_ssize_t number, double hi, double lo, double y, bint counted, bint peeks):
        """`append` for one row, with the least overhead. None if anything is amiss."""
        cdef Fit fit = new_fit(table_of(1, &hi, &y, NULL), self.stream.plan)
        cdef double value
        cdef Call call
        check(number >= 0)
        fit.table.omit = self.omit or peeks
        if lo:
            fit.table.x_lo = Column(<char*>&lo, 1, FLOAT64)
        if counted:
            fit.table.x = Column(NULL, 1, COUNT)
        call = new_call(&fit, self.stream.request, &value)
        return None if extend_stream(&self.stream, &call, &number, peeks, NULL) else value

    cdef Past* numbered(self, Py_ssize_t number) except NULL:
        check(number >= 0)
        if reserve_pasts(&self.stream, number + 1):
            raise MemoryError
        return self.stream.pasts + number

    def state(self, Py_ssize_t number):
        """Two runs of doubles, as bytes. The first has hi and lo of the last x; then the state, or
        else the hi, lo and y of the samples that a later query may see. The second has the last
        answer, the count of samples, and any weights of those."""
        cdef Past* past = self.numbered(number)
        cdef Py_ssize_t begin, end = past.now.size
        cdef double[2] more = [past.now.answer, past.now.count]
        parts, weights = [(<char*>&past.now.last)[:sizeof(Point)]], b""
        if past.states:
            parts.append(past.states[:size_of_state(self.stream.memory)])
        elif end:
            begin = first_needed(&past.prepared.plan)
            for i in range(3):
                values = (<char*>(past.columns + <int>i * past.capacity))[8 * begin : 8 * end]
                parts.append(values if past.prepared.plan.x.lo or i != 1 else bytes(len(values)))
            if past.prepared.plan.w:
                weights = (<char*>past.prepared.plan.w)[8 * begin : 8 * end]
        return b"".join(parts), (<char*>more)[:sizeof(more)] + weights

    def restore(
        self, Py_ssize_t number, const double[::1] state not None, const double[::1] more not None
    ):
        cdef Past* past = self.numbered(number)
        cdef Py_ssize_t i, count = (state.shape[0] - 2) // 3
        cdef Axis x = Axis(NULL, NULL, count)
        check(state.shape[0] >= 2 and more.shape[0] in (2, 2 + count) and not past.now.size)
        check(0 <= more[1] < 2.0 ** 62)
        if open_past(&self.stream, past) or count and past.prepared and make_room(past, count):
            raise MemoryError
        past.now.last, past.now.answer = Point(state[0], state[1]), more[0]
        past.now.count = <Py_ssize_t>more[1]
        if count and past.states:
            check(8 * <size_t>(state.shape[0] - 2) == size_of_state(self.stream.memory))
            memcpy(past.states, &state[2], size_of_state(self.stream.memory))
        elif count:
            x.hi = &state[2]
            for i in range(count):
                x.lo = x.hi + count if x.hi[count + i] else x.lo
            check(not append_samples(
                past, x, x.hi + 2 * count, &more[2] if more.shape[0] > 2 else NULL
            ))
