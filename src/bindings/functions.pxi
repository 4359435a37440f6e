# For Python: the kernels that need no prepared samples.
#
# Uses driver: chunks, pool, sort, line
# Uses fit: images
# Uses bindings: threads, arrays

def low_parts(
    const uint64_t[::1] whole not None, const double[::1] hi not None, double[::1] lo not None
):
    """Write whole - hi, for signed or unsigned 64-bit integers and their nearest doubles."""
    cdef Py_ssize_t i
    check(whole.shape[0] == hi.shape[0] == lo.shape[0])
    with nogil:
        for i in range(whole.shape[0]):
            # hi may be 2**63 or 2**64, which no signed integer holds; its quarter always fits.
            lo[i] = <int64_t>(whole[i] - 4 * <uint64_t><int64_t>(0.25 * hi[i])) - (
                hi[i] - 4.0 * <int64_t>(0.25 * hi[i])
            )


def survey(const double[::1] hi, const double[::1] lo):
    """Whether all positions are finite, whether they ascend, and their extremes."""
    cdef Axis axis = as_axis(hi, lo)
    cdef Survey found
    with nogil:
        kernels.survey_axis(&axis, &found)
    return found.finite, found.ordered, found.x_min, found.x_max


def order(
    const double[::1] hi, const double[::1] lo, Py_ssize_t[::1] rows not None, *,
    Py_ssize_t axes, workers,
):
    """Write the rows in the order of their positions, each of which is so many values."""
    cdef Axis axis = as_axis(hi, lo)
    cdef Threads threads = Threads(workers)
    cdef int status
    check(rows.shape[0] * axes == axis.size)
    axis.size = rows.shape[0]
    with nogil:
        status = order_rows(&axis, axes, &rows[0], &threads.team.runner)
    threads.finish(status)


def wrap(const double[::1] hi, const double[::1] lo, *, double period):
    """The bytes of hi and lo, within half a period of 0."""
    cdef Axis x = as_axis(hi, lo)
    cdef Pool pool = Pool(NULL, 0)
    with nogil:
        x = wrapped(x, period, &pool)
    try:
        Threads(1).finish(pool.status)
        return copy_of_doubles(x.hi, x.size), copy_of_doubles(x.lo, x.size)
    finally:
        drain(&pool, 0)


def images(const double[::1] hi, const double[::1] lo, *, double period, double reach):
    """The bytes of hi, lo and the rows of exact Images; and their `first`."""
    cdef Pool pool = Pool(NULL, 0)
    cdef Images found = images_of(as_axis(hi, lo), period, reach, True, &pool)
    cdef Py_ssize_t n = found.x.size
    try:
        Threads(1).finish(pool.status)
        rows = copy_of(found.rows, n * sizeof(Py_ssize_t))
        return copy_of_doubles(found.x.hi, n), copy_of_doubles(found.x.lo, n), rows, found.first
    finally:
        drain(&pool, 0)


def thin_out(
    const double[::1] hi, const double[::1] lo, const double[::1] w, double[:, ::1] out not None,
    *, double width,
):
    """Write hi, lo and w to the rows of `out`, with proxies for dense runs. Returns how many."""
    cdef Axis x = as_axis(hi, lo)
    cdef const double* weights = first(w)
    cdef Py_ssize_t count
    check((w is None or w.shape[0] == x.size) and out.shape[0] == 3 and out.shape[1] == x.size)
    with nogil:
        count = kernels.thin_out(&x, weights, width, &out[0, 0], &out[1, 0], &out[2, 0])
    return count


def square_bends(
    const double[::1] x not None, const double[:, ::1] y not None, const double[::1] sizes,
    double[:, ::1] out not None, *, Py_ssize_t lag,
):
    """Write those of details.pxi to the start of a row of `out`, for each row of y."""
    cdef Py_ssize_t i, count = x.shape[0] - 2 * lag
    cdef const double* counts = first(sizes)
    check(lag >= 0 and x.shape[0] == y.shape[1] and (sizes is None or sizes.shape[0] == x.shape[0]))
    check(out.shape[0] == y.shape[0] and out.shape[1] >= count)
    with nogil:
        for i in range(y.shape[0]):
            kernels.square_bends(&x[0], &y[i, 0], counts, lag, count, &out[i, 0])


cdef struct PairTask:
    Chunks chunks
    Axis x
    const double* w
    double bandwidth
    int order
    double* totals


cdef int pairs_chunk(void* context, Py_ssize_t index) noexcept nogil:
    cdef PairTask* job = <PairTask*>context
    kernels.sum_pairs(
        &job.x, job.w, job.bandwidth, job.order, chunk_start(job.chunks, index),
        chunk_start(job.chunks, index + 1), job.totals + 2 * index,
    )
    return 0


def sum_pairs(
    const double[::1] hi, const double[::1] lo, const double[::1] w not None,
    double[:, ::1] totals not None, *, double bandwidth, int order, Py_ssize_t count,
    Py_ssize_t chunk, workers,
):
    """Write the two sums of pair_sums.pxi, for each chunk of the first `count` positions."""
    cdef PairTask job = PairTask(
        Chunks(0, count, chunk), as_axis(hi, lo), &w[0], bandwidth, order, &totals[0, 0]
    )
    check(0 <= count <= job.x.size == w.shape[0] and chunk > 0)
    check(totals.shape[0] == chunk_count(job.chunks) and totals.shape[1] == 2)
    Threads(workers).do(pairs_chunk, &job, totals.shape[0])


cdef enum:
    CHUNK_BOUNDARY_FITS = 1024  # each takes Newton's method over a quadrature, some microseconds


cdef struct BoundaryTask:
    Chunks chunks
    Kernel kernel
    const double* lower
    const double* upper
    double* means


cdef int boundary_chunk(void* context, Py_ssize_t index) noexcept nogil:
    cdef BoundaryTask* job = <BoundaryTask*>context
    cdef Py_ssize_t i
    for i in range(chunk_start(job.chunks, index), chunk_start(job.chunks, index + 1)):
        job.means[i] = kernels.log_tilted_area(job.kernel, job.lower[i], job.upper[i], job.means[i])
    return 0


def log_tilted_areas(
    const double[::1] lower not None, const double[::1] upper not None, double[::1] means not None,
    *, str kernel, workers,
):
    """Replace each mean u by the logarithm of the area of the kernel that is tilted to have it."""
    cdef BoundaryTask job = BoundaryTask(
        Chunks(0, means.shape[0], CHUNK_BOUNDARY_FITS), <Kernel><int>KERNELS.index(kernel),
        &lower[0], &upper[0], &means[0],
    )
    check(lower.shape[0] == upper.shape[0] == means.shape[0])
    Threads(workers).do(boundary_chunk, &job, chunk_count(job.chunks))


cdef enum:
    CHUNK_TERMS = 4194304  # of a point, a centre and an axis or a column; a few milliseconds' work
    WIDEST_VECTOR = 8


cdef struct RadialTask:
    Chunks chunks
    const Radial* net
    const double* points
    double* out


cdef int radial_chunk(void* context, Py_ssize_t index) noexcept nogil:
    cdef RadialTask* job = <RadialTask*>context
    cdef Py_ssize_t begin = chunk_start(job.chunks, index)
    return kernels.radial_sums(
        job.net, job.points + begin * job.net.axes, chunk_start(job.chunks, index + 1) - begin,
        job.out + begin * (job.net.columns or job.net.count),
    )


def radial_sums(
    const double[:, ::1] points not None, const double[:, ::1] centres not None,
    const double[::1] widths not None, const double[:, ::1] coefficients,
    double[:, ::1] out not None, *, bint normalized, workers,
):
    """Write the network's value at each point; with no coefficients, its basis functions."""
    cdef Radial net = Radial(
        &centres[0, 0], &widths[0], NULL, centres.shape[0], 0, centres.shape[1], normalized
    )
    cdef RadialTask job = RadialTask(Chunks(0, points.shape[0], 0), &net, &points[0, 0], &out[0, 0])
    check(0 < net.axes == points.shape[1] <= MAX_AXES and 0 < net.count == widths.shape[0])
    if coefficients is not None:
        check(coefficients.shape[0] == net.count and coefficients.shape[1] > 0)
        net.coefficients, net.columns = &coefficients[0, 0], coefficients.shape[1]
    check(out.shape[0] == points.shape[0] and out.shape[1] == (net.columns or net.count))
    job.chunks.size = WIDEST_VECTOR * (
        1 + CHUNK_TERMS // (WIDEST_VECTOR * net.count * (net.axes + net.columns))
    )
    Threads(workers).do(radial_chunk, &job, chunk_count(job.chunks))


cdef LineSums no_sums
line_fields = tuple(<dict>no_sums)  # in the order of the struct


def estimates_from_sums(
    const LineSums[::1] sums not None, double[::1] out not None, *, int degree, int derivative,
    bint extrapolate,
):
    """Write the estimate for each query's sums, and return the counts of undefined ones."""
    cdef Tally tally = Tally(0, 0, 0)
    cdef Py_ssize_t i
    check(sums.shape[0] == out.shape[0])
    with nogil:
        for i in range(out.shape[0]):
            out[i] = estimate_from_sums(&sums[i], degree, derivative, extrapolate, &tally)
    return tally.empty, tally.singular, tally.unstable
