# The driver in one dimension, for Python.
#
# Uses shared: tolerances, costs
# Uses driver: chunks, prepared, requests, evaluate
# Uses bindings: threads, arrays, path_record

cdef struct ColumnsTask:
    Chunks chunks
    const Plan* plan
    const Request* request
    Matrix y, out
    unsigned char* missed
    Tally tally


cdef int columns_chunk(void* context, Py_ssize_t index) noexcept nogil:
    cdef ColumnsTask* job = <ColumnsTask*>context
    cdef Tally tally = Tally(0, 0, 0)
    cdef int status = kernels.estimate_columns(
        job.plan, job.request, chunk_start(job.chunks, index), chunk_start(job.chunks, index + 1),
        &job.y, &job.out, job.missed, &tally,
    )
    add_tally(&job.tally, &tally)
    return status


cdef class BoundRequest:
    """A Request, with the arrays that it points to."""

    cdef const double[::1] hi, lo, widths, visible
    cdef Request request

    def __cinit__(
        self, const double[::1] hi, const double[::1] lo, *, const double[::1] widths, bint own,
        const double[::1] visible, str quantity, int derivative, bint extrapolate, double gap,
        double total,
    ):
        self.request.at = as_axis(hi, lo)
        check(0 <= derivative <= MAX_DEGREE and (widths is None or widths.shape[0] == hi.shape[0]))
        check(visible is None or visible.shape[0] == hi.shape[0])
        self.hi, self.lo, self.widths, self.visible = hi, lo, widths, visible
        self.request.widths, self.request.visible = first(widths), first(visible)
        self.request.own = own
        self.request.quantity = <Quantity><int>QUANTITIES.index(quantity)
        self.request.derivative = derivative
        self.request.extrapolate, self.request.gap, self.request.total = extrapolate, gap, total


cdef class Smoother:
    """Surveyed samples and options. Answers are the counts of empty, singular and unstable fits."""

    cdef const double[::1] hi, lo, y, w
    cdef Prepared* prepared
    cdef object workers
    cdef PathRecord record

    def __cinit__(
        self, const double[::1] hi, const double[::1] lo, const double[::1] y,
        const double[::1] w, *, str kernel, double bandwidth, Py_ssize_t neighbors, bint past,
        int degree, str family, bint direct, bint reusable, workers,
    ):
        cdef Axis x = as_axis(hi, lo)
        cdef Threads threads = Threads(workers)
        cdef Plan plan
        cdef int status
        check((y is None or y.shape[0] == x.size) and (w is None or w.shape[0] == x.size))
        check(0 <= degree <= MAX_DEGREE and neighbors >= 0)
        self.hi, self.lo, self.y, self.w, self.workers = hi, lo, y, w, workers
        plan = new_plan(
            x, first(y), first(w), KERNELS.index(kernel), bandwidth, min(neighbors, x.size), past,
            degree, direct,
        )
        plan.family = <Family><int>FAMILIES.index(family)
        check(not plan.family or y is not None and 0 < degree <= HIGHEST_DEGREE)
        self.record = attach_record(&plan.control)
        self.prepared = new_prepared(&plan, reusable)
        if not self.prepared:
            raise MemoryError
        with nogil:
            status = prepare(self.prepared, &threads.team.runner)
        threads.finish(status)

    def __dealloc__(self):
        discard(self.prepared)

    @property
    def survey(self):
        return self.prepared.plan.survey

    def first_remote(
        self, const double[::1] hi, const double[::1] lo, *, bint ordered, double lowest,
        double highest,
    ):
        """The first query with no finite squared distance, or None."""
        cdef Axis at = as_axis(hi, lo)
        cdef Threads threads = Threads(self.workers)
        cdef Py_ssize_t query
        cdef Survey found
        found.ordered, found.x_min, found.x_max = ordered, lowest, highest
        with nogil:
            query = first_remote(self.prepared, &at, &found, &threads.team.runner)
        threads.finish(query)
        return query if query < at.size else None

    def evaluate(self, BoundRequest bound not None, double[::1] out not None, *, bint ordered):
        cdef Threads threads = Threads(self.workers)
        cdef Tally tally = Tally(0, 0, 0)
        cdef int status
        check(out.shape[0] == bound.request.at.size)
        with nogil:
            status = evaluate(
                self.prepared, bound.request, ordered, &out[0], &tally, &threads.team.runner
            )
        threads.finish(status)
        return tally.empty, tally.singular, tally.unstable

    def estimate_at(self, double a, int derivative, bint extrapolate):
        """One estimate, with the least overhead. NaN if it is undefined, or anything is amiss."""
        cdef const Survey* survey = &self.prepared.plan.survey
        cdef Request request = new_request(Axis(&a, NULL, 1), ESTIMATE, derivative, extrapolate)
        cdef Tally tally = Tally(0, 0, 0)
        cdef double value = NAN
        check(0 <= derivative <= self.prepared.plan.degree)
        # Anything that may take long is left to `evaluate`, which looks for signals.
        if not survey.x_min <= a <= survey.x_max or self.prepared.plan.direct or not (
            survey.ordered or self.prepared.plan.x.size < CHUNK or published(&self.prepared.grid)
            or published(&self.prepared.sorted_copy)
        ) or not survey.x_max - survey.x_min < FURTHEST * self.prepared.plan.bandwidth:
            return NAN
        with nogil:
            if evaluate(self.prepared, request, True, &value, &tally, NULL):
                value = NAN
        return value

    def line_sums(self, BoundRequest bound not None, LineSums[::1] sums not None):
        """Write the centred sums of a local line, for sorted queries."""
        cdef Request request = bound.request
        cdef Threads threads = Threads(self.workers)
        cdef Tally tally = Tally(0, 0, 0)
        cdef double* unused
        cdef Py_ssize_t i
        cdef int status = KERNSMOOTH_NO_MEMORY
        check(sums.shape[0] == request.at.size)
        request.sums, request.quantity, unused = &sums[0], VARIANCE, new_doubles(sums.shape[0])
        with nogil:
            if unused:
                status = evaluate(
                    self.prepared, request, True, unused, &tally, &threads.team.runner
                )
            free(unused)
            for i in range(sums.shape[0]):
                sums[i].mean_y *= self.prepared.y_unit
                sums[i].slope *= self.prepared.y_unit
        threads.finish(status)

    def equivalent_weights(self, BoundRequest bound not None, double[::1] out not None):
        """Write the weights of one query over zeros, if it has an estimate."""
        cdef Threads threads = Threads(self.workers)
        cdef Tally tally = Tally(0, 0, 0)
        cdef int status
        check(bound.request.at.size == 1 and out.shape[0] == self.prepared.plan.x.size)
        with nogil:
            status = weigh_samples(
                self.prepared, bound.request, &out[0], &tally, &threads.team.runner
            )
        threads.finish(status)
        return tally.empty, tally.singular, tally.unstable

    def estimate_columns(
        self, BoundRequest bound not None, const double[:, :] y not None, double[:, :] out not None,
        unsigned char[::1] missed not None, *, Py_ssize_t chunk,
    ):
        """Estimate each column of y at sorted queries, and mark those that it leaves."""
        cdef Threads threads = Threads(self.workers)
        cdef ColumnsTask job
        check(chunk > 0 and missed.shape[0] == out.shape[0] == bound.request.at.size)
        check(y.shape[0] == self.prepared.plan.x.size and 0 < y.shape[1] == out.shape[1])
        job.chunks, job.tally = Chunks(0, out.shape[0], chunk), Tally(0, 0, 0)
        job.plan, job.request, job.missed = &self.prepared.plan, &bound.request, &missed[0]
        job.y = as_matrix(y)
        job.out = as_matrix(out)
        threads.finish(check_widths(job.plan, job.request))
        threads.do(columns_chunk, &job, chunk_count(job.chunks))
        return job.tally.empty, job.tally.singular, job.tally.unstable
