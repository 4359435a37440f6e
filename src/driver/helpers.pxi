# For Python: the kernels that need no smoother.

def thin_out(
    const double[::1] hi, const double[::1] lo, const double[::1] w, double width,
    double[:, ::1] out not None,
):
    """Write hi, lo and w to the rows of `out`, with proxies for dense runs. Returns how many."""
    cdef Axis x = as_axis(hi, lo)
    cdef const double* weights = first(w)
    cdef Py_ssize_t count
    check((w is None or w.shape[0] == x.size) and out.shape[0] == 3 and out.shape[1] == x.size)
    with nogil:
        count = engine.thin_out(&x, weights, width, &out[0, 0], &out[1, 0], &out[2, 0])
    return count


cdef struct Pairing:
    Chunks chunks
    Axis x
    const double* w
    double bandwidth
    int order
    double* totals


cdef int pairs_chunk(void* context, Py_ssize_t index) noexcept nogil:
    cdef Pairing* job = <Pairing*>context
    engine.sum_pairs(
        &job.x, job.w, job.bandwidth, job.order, chunk_start(job.chunks, index),
        chunk_start(job.chunks, index + 1), job.totals + 2 * index,
    )
    return 0


def sum_pairs(
    const double[::1] hi, const double[::1] lo, const double[::1] w not None, double bandwidth,
    int order, Py_ssize_t count, Py_ssize_t chunk, double[:, ::1] totals not None, workers,
):
    """Write the two sums of pairs.pxi, for each chunk of the first `count` positions."""
    cdef Pairing job = Pairing(
        Chunks(0, count, chunk), as_axis(hi, lo), &w[0], bandwidth, order, &totals[0, 0]
    )
    check(0 <= count <= job.x.size == w.shape[0] and chunk > 0)
    check(totals.shape[0] == chunk_count(job.chunks) and totals.shape[1] == 2)
    Threads(workers).do(pairs_chunk, &job, totals.shape[0])


cdef enum:
    CHUNK_TILTS = 1024  # each takes Newton's method over a quadrature, some microseconds


cdef struct Tilting:
    Chunks chunks
    Kernel kernel
    const double* lower
    const double* upper
    double* means


cdef int tilt_chunk(void* context, Py_ssize_t index) noexcept nogil:
    cdef Tilting* job = <Tilting*>context
    cdef Py_ssize_t i
    for i in range(chunk_start(job.chunks, index), chunk_start(job.chunks, index + 1)):
        job.means[i] = engine.log_tilted_area(job.kernel, job.lower[i], job.upper[i], job.means[i])
    return 0


def log_tilted_areas(
    str kernel, const double[::1] lower not None, const double[::1] upper not None,
    double[::1] means not None, workers,
):
    """Replace each mean u by the logarithm of the area of the kernel that is tilted to have it."""
    cdef Tilting job = Tilting(
        Chunks(0, means.shape[0], CHUNK_TILTS), <Kernel><int>KERNELS.index(kernel), &lower[0],
        &upper[0], &means[0],
    )
    check(lower.shape[0] == upper.shape[0] == means.shape[0])
    Threads(workers).do(tilt_chunk, &job, chunk_count(job.chunks))
