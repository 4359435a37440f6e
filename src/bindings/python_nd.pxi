# The driver in several dimensions, for Python. Callers check the values.
#
# Uses driver: chunks, prepared_nd, evaluate_nd
# Uses bindings: threads, arrays, path_record

cdef class SmootherND:
    """A copy of finite samples with positive weights, and the options."""

    cdef PreparedND* prepared
    cdef object workers
    cdef PathRecord record

    def __cinit__(
        self, const double[:, ::1] x not None, const double[:, ::1] y not None,
        const double[::1] w, *, str kernel, const double[::1] widths not None, Py_ssize_t neighbors,
        int degree, str family, bint direct, workers,
    ):
        cdef Rows given = Rows(&x[0, 0], &y[0, 0], first(w))
        cdef Threads threads = Threads(workers)
        cdef SamplesND* samples
        cdef int status
        check(0 < x.shape[0] == y.shape[0] and (w is None or w.shape[0] == x.shape[0]))
        check(0 < x.shape[1] == widths.shape[0] <= MAX_AXES and 0 <= neighbors <= x.shape[0])
        check(0 <= degree <= (2 if x.shape[1] <= MOST_CURVED_AXES else 1))
        check(family == FAMILIES[0] or y.shape[1] == 1)
        self.prepared, self.workers = <PreparedND*>calloc(1, sizeof(PreparedND)), workers
        if not self.prepared:
            raise MemoryError
        samples = &self.prepared.samples
        samples.size, samples.axes, samples.columns = x.shape[0], x.shape[1], y.shape[1]
        samples.kernel, samples.family = (
            <Kernel><int>KERNELS.index(kernel), <Family><int>FAMILIES.index(family)
        )
        samples.neighbors, samples.degree, samples.direct = neighbors, degree, direct
        self.record = attach_record(&samples.control)
        with nogil:
            status = prepare_nd(self.prepared, given, &widths[0], &threads.team.runner)
        threads.finish(status)

    def __dealloc__(self):
        discard_nd(self.prepared)

    def tiles_pay(self, Py_ssize_t count):
        return tiles_pay(self.prepared, count)

    def first_remote(self, const double[:, ::1] at not None):
        """The first query with no finite squared distance, or None."""
        cdef Threads threads = Threads(self.workers)
        cdef Py_ssize_t query
        check(at.shape[0] > 0 and at.shape[1] == self.prepared.samples.axes)
        with nogil:
            query = first_remote_nd(self.prepared, &at[0, 0], at.shape[0], &threads.team.runner)
        threads.finish(query)
        return query if query < at.shape[0] else None

    def evaluate(
        self, const double[:, ::1] at not None, double[:, ::1] out not None, *,
        const double[::1] widths, str quantity, bint gradient, bint extrapolate, double gap,
        double log_factor, double[:, ::1] shares=None,
    ):
        """With `shares`, write there over zeros the equivalent weights of the one query."""
        cdef const SamplesND* samples = &self.prepared.samples
        cdef Threads threads = Threads(self.workers)
        cdef RequestND request = RequestND(
            &at[0, 0], first(widths), <Quantity><int>QUANTITIES.index(quantity), gradient,
            extrapolate, gap, log_factor, NULL, NULL, NULL, &threads.team.runner.watch,
        )
        cdef Py_ssize_t slopes = samples.axes if gradient else 1
        cdef Tally tally = Tally(0, 0, 0)
        cdef int status
        check(at.shape[1] == samples.axes and 0 < at.shape[0] == out.shape[0])
        check(out.shape[1] == slopes * (samples.columns if request.quantity == ESTIMATE else 1))
        check((widths is None or widths.shape[0] == at.shape[0]) and gradient <= samples.degree)
        check(
            request.quantity <= LOG_DENSITY and (samples.columns > 0 or request.quantity != NOISE)
        )
        if widths is not None and not samples.neighbors:
            threads.finish(BAD_WIDTHS)
        if shares is not None:
            check(shares.shape[0] == 1 and shares.shape[1] == samples.size)
            with nogil:
                status = kernels.estimate_nd(
                    samples, &request, 0, 1, &out[0, 0], &shares[0, 0], &tally
                )
        else:
            with nogil:
                status = evaluate_nd(
                    self.prepared, request, at.shape[0], &out[0, 0], &tally, &threads.team.runner
                )
        threads.finish(status)
        return tally.empty, tally.singular, tally.unstable
