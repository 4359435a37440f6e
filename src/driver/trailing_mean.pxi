# Evenly spaced samples of equal weight, whose past has the uniform kernel and degree 0.
#
# Uses shared: costs, paths
# Uses driver: chunks

cdef enum:
    TRAILING_AREA = 32768  # values in a window of a band of columns, which fit the cache


cdef struct TrailingTask:
    Chunks chunks, bands
    Trailing whole  # whose `out` is for the first of the chunks
    Py_ssize_t failed


cdef Py_ssize_t trailing_window(
    const Plan* plan, const Request* request, double step, Py_ssize_t size
) noexcept nogil:
    """The samples in a window, if this path serves them at such a step; or 0."""
    cdef double steps = floor(plan.bandwidth / step)
    if not may_trail(plan, request) or step != floor(step) or not 0 < step * size < 1 / DBL_EPSILON:
        return 0
    return <Py_ssize_t>min(steps - (steps * step > plan.bandwidth), <double>size) + 1


cdef int trailing_chunk(void* context, Py_ssize_t index) noexcept nogil:
    cdef TrailingTask* job = <TrailingTask*>context
    cdef Py_ssize_t part = index // chunk_count(job.bands), band = index % chunk_count(job.bands)
    cdef Py_ssize_t begin = chunk_start(job.chunks, part), first = chunk_start(job.bands, band)
    cdef Trailing own = job.whole
    own.y.data += 8 * first
    own.y.columns = max(chunk_start(job.bands, band + 1) - first, 1)
    own.out.data += 8 * first + (begin - job.chunks.begin) * own.out.row_stride
    own.room = new_doubles(
        ((own.window if own.quantity == DEVIATION else 0) + 2)
        * (own.y.columns + 8 if own.y.columns > 1 else 1) + 8
    )
    if not own.room:
        return KERNSMOOTH_NO_MEMORY
    if atomic_read(&job.failed) or not kernels.trail(
        &own, begin, chunk_start(job.chunks, part + 1)
    ):
        atomic_add(&job.failed, 1)
    free(own.room)
    return 0


cdef int take_trailing(
    Trailing whole, const PathControl* control, Py_ssize_t begin, Py_ssize_t end, Runner* runner
) noexcept nogil:
    """As `trail` in the kernels. It needs no x and no survey: it fails with NOT_FINITE."""
    cdef Py_ssize_t columns = whole.y.columns
    cdef Py_ssize_t band = min(max(TRAILING_AREA // whole.window, 64), columns)
    cdef TrailingTask job
    cdef int status
    while band < columns and columns % band == 1:  # the kernel takes one column for a dense one
        band += 1
    job = TrailingTask(
        Chunks(begin, end, (CHUNK // band // whole.window + 1) * whole.window),
        Chunks(0, columns, band), whole, 0,
    )
    status = run(runner, trailing_chunk, &job, chunk_count(job.chunks) * chunk_count(job.bands))
    if not (status or job.failed):
        count_path(control, TRAILING_MEAN, (end - begin) * columns)
    return status or (KERNSMOOTH_NOT_FINITE if job.failed else 0)
