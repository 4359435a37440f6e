# Work in chunks. The driver cuts them, by the data alone, and a runner decides who does them:
# Python's gives them to threads, and with none they run here, in order.
#
# Uses shared: costs

cdef enum:
    # Statuses that the C interface never meets.
    INTERRUPTED = -100
    BAD_WIDTHS = -101
    OUT_OF_ORDER = -102  # x falls, or is not finite
    OUT_OF_RANGE = -103  # of a state that stands for the past


ctypedef int (*Task)(void* context, Py_ssize_t index) noexcept nogil


cdef struct Runner:
    Watch watch  # first
    # Or NULL, for one thread.
    int (*run)(Runner* runner, Task task, void* context, Py_ssize_t count) noexcept nogil


cdef inline int interruption(Runner* runner) noexcept nogil:
    """The status, for a long stretch of work to ask between its passes."""
    return INTERRUPTED if stopped(<Watch*>runner) else 0


cdef int run(Runner* runner, Task task, void* context, Py_ssize_t count) noexcept nogil:
    """Do each task. Returns 0, or the status of one that failed."""
    cdef Py_ssize_t index
    cdef int status
    if runner and runner.run and count > 1:
        return runner.run(runner, task, context, count)
    for index in range(count):
        status = interruption(runner) or task(context, index)
        if status:
            return status
    return 0


cdef struct Lone:
    # For the work within a task: it has one thread, but still stops when the whole call does.
    Runner runner  # first
    Runner* whole


cdef bint lone_stopped(Watch* watch) noexcept nogil:
    return stopped(<Watch*>(<Lone*>watch).whole)


cdef inline Lone lone_runner(Runner* whole) noexcept nogil:
    return Lone(Runner(Watch(lone_stopped), NULL), whole)


cdef struct Chunks:
    Py_ssize_t begin, end, size


cdef inline Py_ssize_t chunk_count(Chunks chunks) noexcept nogil:
    return (chunks.end - chunks.begin + chunks.size - 1) // chunks.size


cdef inline Py_ssize_t chunk_start(Chunks chunks, Py_ssize_t index) noexcept nogil:
    return min(chunks.begin + index * chunks.size, chunks.end)


cdef inline double* new_doubles(Py_ssize_t count) noexcept nogil:
    return <double*>new_array(count * sizeof(double))


cdef struct MoveTask:
    Chunks chunks
    const Py_ssize_t* rows
    const double* source
    double* target
    bint gather


cdef int move_chunk(void* context, Py_ssize_t index) noexcept nogil:
    cdef MoveTask job = (<MoveTask*>context)[0]
    cdef Py_ssize_t i, begin = chunk_start(job.chunks, index)
    cdef Py_ssize_t end = chunk_start(job.chunks, index + 1)
    if not job.rows:
        memcpy(job.target + begin, job.source + begin, (end - begin) * sizeof(double))
    elif job.gather:
        for i in range(begin, end):
            job.target[i] = job.source[job.rows[i]]
    else:
        for i in range(begin, end):
            job.target[job.rows[i]] = job.source[i]
    return 0


cdef int move(
    const double* source, double* target, const Py_ssize_t* rows, Py_ssize_t count, bint gather,
    Runner* runner,
) noexcept nogil:
    """target = source[rows] if `gather`, or else target[rows] = source. No rows means all."""
    cdef MoveTask job
    job.chunks = Chunks(0, count, CHUNK)
    job.rows = rows
    job.source = source
    job.target = target
    job.gather = gather
    return run(runner, move_chunk, &job, chunk_count(job.chunks))


cdef int take(
    const double** column, double** copy, const Py_ssize_t* rows, Py_ssize_t count, Runner* runner
) noexcept nogil:
    """Point the column, unless it is NULL, at a copy of these rows. The caller frees the copy."""
    cdef const double* source = column[0]
    if not source:
        return 0
    copy[0] = new_doubles(count)
    column[0] = copy[0]
    return move(source, copy[0], rows, count, True, runner) if copy[0] else KERNSMOOTH_NO_MEMORY
