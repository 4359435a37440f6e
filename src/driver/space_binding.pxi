# The driver in several dimensions, for Python. Callers check the values.

cdef class Points:
    """A copy of finite samples with positive weights, and the options."""

    cdef Space* space
    cdef object workers

    def __cinit__(
        self, const double[:, ::1] x not None, const double[:, ::1] y not None,
        const double[::1] w, str kernel, const double[::1] widths not None, Py_ssize_t neighbors,
        int degree, str family, bint direct, workers,
    ):
        cdef Rows given = Rows(&x[0, 0], &y[0, 0], first(w))
        cdef Threads threads = Threads(workers)
        cdef Cloud* cloud
        cdef int status
        check(0 < x.shape[0] == y.shape[0] and (w is None or w.shape[0] == x.shape[0]))
        check(0 < x.shape[1] == widths.shape[0] <= MAX_AXES and 0 <= neighbors <= x.shape[0])
        check(0 <= degree <= (2 if x.shape[1] <= MOST_CURVED_AXES else 1))
        check(family == FAMILIES[0] or y.shape[1] == 1)
        self.space, self.workers = <Space*>calloc(1, sizeof(Space)), workers
        if not self.space:
            raise MemoryError
        cloud = &self.space.cloud
        cloud.size, cloud.axes, cloud.columns = x.shape[0], x.shape[1], y.shape[1]
        cloud.kernel, cloud.family = (
            <Kernel><int>KERNELS.index(kernel), <Family><int>FAMILIES.index(family)
        )
        cloud.neighbors, cloud.degree, cloud.direct = neighbors, degree, direct
        with nogil:
            status = build_space(self.space, given, &widths[0], &threads.team.runner)
        threads.finish(status)

    def __dealloc__(self):
        discard_space(self.space)

    def tiles_pay(self, Py_ssize_t count):
        return tiles_pay(self.space, count)

    def evaluate(
        self, const double[:, ::1] at not None, const double[::1] widths, str quantity,
        bint gradient, bint extrapolate, double gap, double log_factor,
        double[:, ::1] out not None, double[:, ::1] shares=None,
    ):
        """With `shares`, write there over zeros the equivalent weights of the one query."""
        cdef const Cloud* cloud = &self.space.cloud
        cdef Threads threads = Threads(self.workers)
        cdef Probe probe = Probe(
            &at[0, 0], first(widths), <Quantity><int>QUANTITIES.index(quantity), gradient,
            extrapolate, gap, log_factor, NULL, &threads.team.runner.watch,
        )
        cdef Py_ssize_t slopes = cloud.axes if gradient else 1
        cdef Tally tally = Tally(0, 0, 0)
        cdef int status
        check(at.shape[1] == cloud.axes and 0 < at.shape[0] == out.shape[0])
        check(out.shape[1] == slopes * (cloud.columns if probe.quantity == ESTIMATE else 1))
        check((widths is None or widths.shape[0] == at.shape[0]) and gradient <= cloud.degree)
        check(probe.quantity <= LOG_DENSITY and (cloud.columns > 0 or probe.quantity != NOISE))
        if shares is not None:
            check(shares.shape[0] == 1 and shares.shape[1] == cloud.size)
            with nogil:
                status = engine.probe_cloud(cloud, &probe, 0, 1, &out[0, 0], &shares[0, 0], &tally)
        else:
            with nogil:
                status = probe_space(
                    self.space, probe, at.shape[0], &out[0, 0], &tally, &threads.team.runner
                )
        threads.finish(status)
        return tally.empty, tally.singular, tally.unstable


cdef enum:
    CHUNK_TERMS = 4194304  # of a point, a centre and an axis or a column; a few milliseconds' work
    WIDEST_VECTOR = 8


cdef struct Summing:
    Chunks chunks
    const Radial* net
    const double* points
    double* out


cdef int radial_chunk(void* context, Py_ssize_t index) noexcept nogil:
    cdef Summing* job = <Summing*>context
    cdef Py_ssize_t begin = chunk_start(job.chunks, index)
    return engine.radial_sums(
        job.net, job.points + begin * job.net.axes, chunk_start(job.chunks, index + 1) - begin,
        job.out + begin * (job.net.columns or job.net.count),
    )


def radial_sums(
    const double[:, ::1] points not None, const double[:, ::1] centres not None,
    const double[::1] widths not None, const double[:, ::1] coefficients, bint normalized,
    double[:, ::1] out not None, workers,
):
    """Write the network's value at each point; with no coefficients, its basis functions."""
    cdef Radial net = Radial(
        &centres[0, 0], &widths[0], NULL, centres.shape[0], 0, centres.shape[1], normalized
    )
    cdef Summing job = Summing(Chunks(0, points.shape[0], 0), &net, &points[0, 0], &out[0, 0])
    check(0 < net.axes == points.shape[1] <= MAX_AXES and 0 < net.count == widths.shape[0])
    if coefficients is not None:
        check(coefficients.shape[0] == net.count and coefficients.shape[1] > 0)
        net.coefficients, net.columns = &coefficients[0, 0], coefficients.shape[1]
    check(out.shape[0] == points.shape[0] and out.shape[1] == (net.columns or net.count))
    job.chunks.size = WIDEST_VECTOR * (
        1 + CHUNK_TERMS // (WIDEST_VECTOR * net.count * (net.axes + net.columns))
    )
    Threads(workers).do(radial_chunk, &job, chunk_count(job.chunks))
