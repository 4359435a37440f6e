# Evenly spaced samples of equal weight, whose past has the uniform kernel and degree 0.
#
# Uses shared: costs, paths
# Uses driver: chunks

cdef struct TrailingTask:
    Chunks chunks
    const double* y
    Py_ssize_t window
    double* out  # for the first of the chunks
    Py_ssize_t failed


cdef Py_ssize_t trailing_window(
    const Plan* plan, const Request* request, double step, Py_ssize_t size
) noexcept nogil:
    """The samples in a window, if this path serves them at such a step; or 0."""
    cdef double steps = floor(plan.bandwidth / step)
    if not may_trail(plan, request) or step != floor(step) or not 0 < step * size < 1 / DBL_EPSILON:
        return 0
    steps = min(steps - (steps * step > plan.bandwidth), <double>size)
    return <Py_ssize_t>steps + 1 if steps >= FEWEST_IN_BOX else 0


cdef int trailing_chunk(void* context, Py_ssize_t index) noexcept nogil:
    cdef TrailingTask* job = <TrailingTask*>context
    cdef Py_ssize_t begin = chunk_start(job.chunks, index)
    if not kernels.trailing_means(
        job.y, job.window, begin, chunk_start(job.chunks, index + 1),
        job.out + begin - job.chunks.begin,
    ):
        atomic_add(&job.failed, 1)
    return 0


cdef int take_trailing_means(
    const Plan* plan, Py_ssize_t window, Py_ssize_t begin, Py_ssize_t end, double* out,
    Runner* runner,
) noexcept nogil:
    """As `trailing_means` in the kernels. It needs no x and no survey: it fails with NOT_FINITE."""
    cdef TrailingTask job = TrailingTask(
        Chunks(begin, end, (CHUNK // window + 1) * window), plan.y, window, out, 0
    )
    cdef int status = run(runner, trailing_chunk, &job, chunk_count(job.chunks))
    if not (status or job.failed):
        count_path(&plan.control, TRAILING_MEAN, end - begin)
    return status or (KERNSMOOTH_NOT_FINITE if job.failed else 0)
