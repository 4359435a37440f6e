# A fit to the past whose samples keep coming. Its arrays and its tree have room to spare, so
# a batch costs only its own length. When they fill, the samples that no later query can see go.
#
# Uses shared: tolerances
# Uses driver: chunks, prepared, requests, even_filter, in_order
# Uses bindings: c_checks, threads, arrays, path_record

# By degree, the bandwidths of a Gaussian beyond which a sample changes nothing, even where the
# nearer ones lie within 1e-17 bandwidths of each other and leave the fit almost open.
cdef double[HIGHEST_DEGREE + 1] FULL_REACH = [12.0, 17.0, 21.0, 25.0]

cdef double LARGEST_STREAMED_Y = 1e270  # y is never rescaled here, and its sums must not overflow

cdef enum:
    SPARE_ROOM = 1024  # samples


cdef class Past:
    """The recent samples of one series. The caller keeps threads from sharing it."""

    cdef Prepared* prepared
    cdef double* columns  # hi, lo and y
    cdef Py_ssize_t capacity, before  # the samples that fit; those held before the last batch
    cdef object workers
    cdef PathRecord record

    def __cinit__(self, *, str kernel, double bandwidth, Py_ssize_t neighbors, int degree, workers):
        cdef Plan plan = new_plan(
            Axis(NULL, NULL, 0), NULL, NULL, KERNELS.index(kernel), bandwidth, neighbors, True,
            degree, False,
        )
        check(0 <= degree <= HIGHEST_DEGREE and neighbors >= 0)
        plan.has_y, self.record = True, attach_record(&plan.control)
        self.prepared, self.workers = new_prepared(&plan, False), workers
        if not self.prepared:
            raise MemoryError

    def __dealloc__(self):
        discard(self.prepared)
        free(self.columns)

    cdef Py_ssize_t first_needed(self) noexcept nogil:
        cdef const Plan* plan = &self.prepared.plan
        cdef double reach = plan.bandwidth
        if not traits(plan.kernel).compact:
            reach *= like_reach(plan.kernel, FULL_REACH[plan.degree])
        if plan.x.size <= plan.neighbors:
            return 0
        return kernels.first_within(&plan.x, plan.x.size - max(plan.neighbors, 1), reach)

    cdef int make_room(self, Py_ssize_t count, Py_ssize_t start) noexcept nogil:
        """Keep the samples from `start` on, in arrays for twice as many and the batch."""
        cdef Plan* plan = &self.prepared.plan
        cdef Py_ssize_t kept = plan.x.size - start, capacity = 2 * kept + count + SPARE_ROOM
        cdef double* columns = self.columns
        cdef Plan fresh = plan[0]
        cdef int i
        if capacity <= self.capacity <= 2 * capacity:
            capacity = self.capacity
        else:
            columns = new_doubles(3 * capacity)
        fresh.x.size = capacity
        if kernels.allocate_tree(&fresh) or not columns:
            free(fresh.tree)
            if columns != self.columns:
                free(columns)
            return KERNSMOOTH_NO_MEMORY
        if kept:
            for i from 0 <= i < 3 by (1 if plan.x.lo else 2):
                memmove(
                    columns + i * capacity, self.columns + i * self.capacity + start,
                    kept * sizeof(double),
                )
        free(plan.tree)
        if columns != self.columns:
            free(self.columns)
        plan[0], self.columns, self.capacity = fresh, columns, capacity
        plan.x = Axis(columns, NULL, kept)
        plan.y = columns + 2 * capacity
        if fresh.x.lo:
            plan.x.lo = columns + capacity
        kernels.extend(plan, 0)
        return 0

    cdef int take_in(
        self, Axis x, const double* y, double* out, Tally* tally, Runner* runner
    ) noexcept nogil:
        cdef Plan* plan = &self.prepared.plan
        cdef Py_ssize_t start = self.first_needed() if x.size > SPARE_ROOM else 0
        # A batch that is long against the window is cheapest as a series of its own.
        cdef bint whole = x.size > SPARE_ROOM and 4 * (plan.x.size - start) < x.size
        cdef double* lows
        cdef Py_ssize_t old
        cdef Request request
        cdef Axis at
        cdef int status = 0
        if whole or plan.x.size + x.size > self.capacity:
            status = self.make_room(x.size, self.first_needed())
        if status:
            return status
        old = self.before = plan.x.size
        lows = self.columns + self.capacity
        memcpy(self.columns + old, x.hi, x.size * sizeof(double))
        memcpy(self.columns + 2 * self.capacity + old, y, x.size * sizeof(double))
        if x.lo and not plan.x.lo:
            memset(lows, 0, old * sizeof(double))
            plan.x.lo = lows
        if x.lo:
            memcpy(lows + old, x.lo, x.size * sizeof(double))
        elif plan.x.lo:
            memset(lows + old, 0, x.size * sizeof(double))
        plan.x.size += x.size
        kernels.extend(plan, old)
        if check_survey(&plan.survey) or not plan.survey.ordered or (
            max(-plan.survey.y_min, plan.survey.y_max) > LARGEST_STREAMED_Y
        ):
            return KERNSMOOTH_NOT_FINITE
        if not out:
            return 0
        at = Axis(self.columns + old, NULL, x.size)
        if plan.x.lo:
            at.lo = lows + old
        if whole and even_step(plan, 0):
            return self.answer_all(old, out, runner)
        request = new_request(at, ESTIMATE, 0, False)
        request.own = True
        return evaluate_in_order(self.prepared, request, out, tally, runner)

    cdef int answer_all(self, Py_ssize_t old, double* out, Runner* runner) noexcept nogil:
        """At the earlier samples too, since a filter serves only whole series."""
        cdef Axis x = self.prepared.plan.x
        cdef double* estimates = new_doubles(x.size)
        cdef Tally tally = Tally(0, 0, 0)
        cdef int status = KERNSMOOTH_NO_MEMORY
        if estimates:
            status = evaluate_in_order(
                self.prepared, new_request(x, ESTIMATE, 0, False), estimates, &tally, runner
            )
        if not status:
            memcpy(out, estimates + old, (x.size - old) * sizeof(double))
        free(estimates)
        return status

    def append(
        self, const double[::1] hi, const double[::1] lo, const double[::1] y not None,
        double[::1] out,
    ):
        """Write the estimates at the new samples, unless `out` is None. Returns whether they are
        finite, in range and in order. After a failure, the caller retracts them."""
        cdef Axis x = as_axis(hi, lo)
        cdef Threads threads = Threads(self.workers)
        cdef double* estimates = <double*>first(out)
        cdef Tally tally = Tally(0, 0, 0)
        cdef int status
        check(y.shape[0] == x.size and (out is None or out.shape[0] == x.size))
        with nogil:
            status = self.take_in(x, &y[0], estimates, &tally, &threads.team.runner)
        if status == KERNSMOOTH_NOT_FINITE:
            return False
        threads.finish(status)
        return True

    def keep(self):
        """Make all the samples so far final. It comes before each batch."""
        self.before = self.prepared.plan.x.size

    def retract(self):
        """Forget the batch that is not yet final, if there is one."""
        if self.capacity:
            self.prepared.plan.x.size = self.before
            kernels.extend(&self.prepared.plan, 0)

    def recent(self):
        """hi, lo and y of the samples that a later query may see, as bytes."""
        cdef Py_ssize_t begin = self.first_needed(), end = self.prepared.plan.x.size
        cdef bint lows = self.prepared.plan.x.lo != NULL
        return [
            (<char*>(self.columns + i * self.capacity))[8 * begin : 8 * end]
            if end and (lows or i != 1) else bytes(8 * (end - begin))
            for i in range(3)
        ]
