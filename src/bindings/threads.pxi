# The runner for Python: threads that last for one batch of tasks. A lasting pool would hang a
# forked child.
#
# The helpers are native threads that never enter Python. Starting them, working beside them and
# waiting for them is one stretch of C, which no exception can leave. Signal handlers run only where
# the calling thread asks its watch. If one raises, every thread gives up, and the exception is
# held until the driver has unwound.
#
# Uses shared: paths
# Uses driver: chunks

cdef extern from "pythread.h" nogil:
    ctypedef void* PyThread_type_lock
    unsigned long PyThread_start_new_thread(void (*work)(void*) noexcept nogil, void* argument)
    unsigned long PyThread_get_thread_ident()
    PyThread_type_lock PyThread_allocate_lock()
    void PyThread_free_lock(PyThread_type_lock lock)
    int PyThread_acquire_lock_timed(PyThread_type_lock lock, long long microseconds, int signals)
    void PyThread_release_lock(PyThread_type_lock lock)

cdef extern from "<time.h>" nogil:
    enum: TIME_UTC
    struct timespec:
        long long tv_sec, tv_nsec
    int timespec_get(timespec* now, int base)

cdef enum:
    # Microseconds between two looks for signals. A look needs the GIL, for which a busy thread
    # makes it wait 5,000.
    SIGNAL_PERIOD = 20000


CHANGED = "The input changed while it was being read."


cdef struct Team:
    Runner runner  # first
    void* owner
    unsigned long listener  # the thread that looks for signals, or 0
    long long last_look  # in microseconds; 0 before the first
    Py_ssize_t interrupted


cdef struct Batch:
    Team* team
    Task task
    void* context
    Py_ssize_t count, taken, failed
    Py_ssize_t working  # threads; if a helper is the last to leave, it releases the lock
    PyThread_type_lock finished


cdef class Threads:
    """A runner for one call, on so many threads; None for the default."""

    cdef Team team
    cdef object workers, error

    def __cinit__(self, workers):
        self.team.runner.watch.stopped, self.team.runner.run = team_stopped, run_on_threads
        self.team.owner, self.team.listener = <void*>self, PyThread_get_thread_ident()
        self.workers = workers

    cdef void interrupt(self, error) noexcept:
        self.error = error
        atomic_add(&self.team.interrupted, 1)

    cdef void look_for_signals(self) noexcept:
        try:
            PyErr_CheckSignals()
        except BaseException as error:
            self.interrupt(error)

    cdef int share(self, Batch* batch) except -1:
        cdef Py_ssize_t _, helpers = min(self.workers or default_workers(), <object>batch.count) - 1
        cdef bint waiting
        process = os.getpid()
        # Only the main thread gets signals. Another must leave the GIL alone while it has helpers:
        # at exit, Python ends a daemon thread that asks for it, and they use that thread's stack.
        if threading.get_ident() != threading.main_thread().ident:
            self.team.listener = 0
        batch.finished = PyThread_allocate_lock()
        if not batch.finished:
            raise MemoryError
        PyThread_acquire_lock_timed(batch.finished, 0, False)
        for _ in range(helpers):
            atomic_add(&batch.working, 1)
            if PyThread_start_new_thread(help_out, batch) == <unsigned long>-1:
                atomic_add(&batch.working, -1)  # the threads that exist do the work
                break
        with nogil:
            take_tasks(batch)
            waiting = atomic_add(&batch.working, -1) > 1
            while waiting and not PyThread_acquire_lock_timed(batch.finished, SIGNAL_PERIOD, False):
                team_stopped(&self.team.runner.watch)
                if self.team.listener:
                    with gil:
                        waiting = not self.deserted(process)
        PyThread_free_lock(batch.finished)

    cdef bint deserted(self, process) noexcept:
        """Whether this is the child of a fork in a signal handler, and so has no helpers."""
        if os.getpid() == process:
            return False
        if self.error is None:
            self.interrupt(RuntimeError("A call cannot go on after a signal handler has forked."))
        return True

    cdef int finish(self, Py_ssize_t status) except -1:
        if self.error is not None:
            error, self.error = self.error, None
            raise error
        if status == BAD_WIDTHS:
            raise ValueError(
                "widths need a window of neighbours, must be positive, and may change by no more "
                "than the distance between their queries. Use one fit for each fixed bandwidth."
            )
        if status == KERNSMOOTH_NOT_FINITE:  # the caller had checked the values
            raise ValueError(CHANGED)
        if status < 0:
            raise MemoryError

    cdef int do(self, Task task, void* context, Py_ssize_t count) except -1:
        cdef int status
        with nogil:
            status = run(&self.team.runner, task, context, count)
        return self.finish(status)


cdef inline long long microseconds() noexcept nogil:
    cdef timespec clock
    timespec_get(&clock, TIME_UTC)
    return 1000000 * <long long>clock.tv_sec + clock.tv_nsec // 1000


cdef bint team_stopped(Watch* watch) noexcept nogil:
    cdef Team* team = <Team*>watch
    cdef long long now
    if team.listener == PyThread_get_thread_ident() and not atomic_read(&team.interrupted):
        now = microseconds()
        if not team.last_look <= now < team.last_look + SIGNAL_PERIOD:
            if team.last_look:
                with gil:
                    (<Threads>team.owner).look_for_signals()
            team.last_look = microseconds()
    return atomic_read(&team.interrupted) > 0


cdef void take_tasks(Batch* batch) noexcept nogil:
    cdef Py_ssize_t index
    while not (team_stopped(&batch.team.runner.watch) or atomic_read(&batch.failed)):
        index = atomic_add(&batch.taken, 1)
        if index >= batch.count:
            return
        if batch.task(batch.context, index):
            atomic_add(&batch.failed, 1)


cdef void help_out(void* argument) noexcept nogil:
    cdef Batch* batch = <Batch*>argument
    take_tasks(batch)
    if atomic_add(&batch.working, -1) == 1:
        PyThread_release_lock(batch.finished)


cdef int run_on_threads(
    Runner* runner, Task task, void* context, Py_ssize_t count
) noexcept nogil:
    cdef Batch batch = Batch(<Team*>runner, task, context, count, 0, 0, 1, NULL)
    with gil:
        hand_over(<Threads>batch.team.owner, &batch)
    if atomic_read(&batch.team.interrupted):
        return INTERRUPTED
    return KERNSMOOTH_NO_MEMORY if batch.failed else 0


cdef void hand_over(Threads threads, Batch* batch) noexcept:
    try:
        threads.share(batch)
    except BaseException as error:  # no helper had started
        threads.interrupt(error)
