# A Host whose engines are Python objects. They get copies, as bytes, and return arrays.
#
# Uses driver: chunks, requests
# Uses fit: copies, fit
# Uses bindings: arrays

cdef struct PythonHost:
    Host host  # first
    void* owner  # whose start(hi, lo, y, w) gives an engine
    void* engines  # a list, by pass


cdef int relay(Runner* runner, error) noexcept:
    (<Threads>(<Team*>runner).owner).interrupt(error)
    return INTERRUPTED


cdef int start_engine(Host* host, const Samples* samples, Runner* runner) noexcept with gil:
    cdef PythonHost* own = <PythonHost*>host
    cdef Py_ssize_t n = samples.x.size
    try:
        (<list>own.engines).append((<object>own.owner).start(
            copy_of_doubles(samples.x.hi, n), copy_of_doubles(samples.x.lo, n),
            copy_of_doubles(<const double*>samples.y.data, n), copy_of_doubles(samples.w, n),
        ))
    except BaseException as error:
        return relay(runner, error)
    return 0


cdef int ask_python(
    Host* host, int number, const Request* request, bint own, Py_ssize_t weighed, double* out,
    Tally* tally, Runner* runner,
) noexcept with gil:
    cdef Py_ssize_t q = 0 if own else request.at.size
    cdef const double[::1] answers
    cdef Tally found
    try:
        engine = (<list>(<PythonHost*>host).engines)[number]
        name = QUANTITIES[<int>request.quantity]
        answers, (found.empty, found.singular, found.unstable) = engine.answer(
            None if own else copy_of_doubles(request.at.hi, q), copy_of_doubles(request.at.lo, q),
            (name, request.derivative, request.extrapolate, request.gap, request.total), weighed,
        )
        check(answers.shape[0] == (weighed or request.at.size))
    except BaseException as error:
        return relay(runner, error)
    memcpy(out, &answers[0], answers.shape[0] * sizeof(double))
    add_tally(tally, &found)
    return 0
