# The functions of kernsmooth.h for groups and streams.
#
# Uses driver: chunks, pool, requests
# Uses series: stream, labels
# Uses fit: fit, tasks
# Uses bindings: c_checks, c_fit

cdef enum:
    MOST_STREAM_GROUPS = 268435456  # a stream has room for every number up to the highest


cdef inline int set_groups(Fit* fit, const Py_ssize_t* numbers, Py_ssize_t count) noexcept nogil:
    fit.table.numbers, fit.table.groups, fit.lenient = numbers, count, True
    return 0


cdef int group_by_labels(
    Fit* fit, const int64_t* labels, Py_ssize_t** firsts, const double* out, Pool* pool
) noexcept nogil:
    """It tells the first row of each group."""
    cdef Py_ssize_t count, n = fit.table.rows
    cdef Py_ssize_t* numbers = rows_from(pool, n)
    firsts[0] = rows_from(pool, n)
    if pool.status or overlap(<const double*>labels, n, out, n):
        return pool.status or KERNSMOOTH_OVERLAP
    count = number_labels(<const char*>labels, 8, n, numbers, firsts[0], NULL)
    return count if count < 0 else set_groups(fit, numbers, count)


cdef int smooth_groups(
    const kernsmooth_options* options, int64_t n, const double* x, const double* y,
    const double* weights, const int64_t* groups, int derivative, double* out,
) noexcept nogil:
    cdef Pool pool = Pool(NULL, 0)
    cdef Py_ssize_t* firsts
    cdef Opened own
    return drain(&pool, (
        open_fit(&own, options if y and groups else NULL, n, x, y, weights)
        or group_by_labels(&own.fit, groups, &firsts, out, &pool)
        or answer_from_c(&own, n, NULL, ESTIMATE, derivative, 0.5, out)
    ))


cdef int smooth_groups_at(
    const kernsmooth_options* options, int64_t n, const double* x, const double* y,
    const double* weights, const int64_t* groups, int64_t count, int64_t q, const double* at,
    int derivative, double* out,
) noexcept nogil:
    cdef Pool pool = Pool(NULL, 0)
    cdef Py_ssize_t* numbers
    cdef int64_t i, number
    cdef Opened own
    cdef int status = open_fit(&own, options if y and groups and at else NULL, n, x, y, weights)
    if status or not (0 < count <= MOST_POINTS and 0 <= q <= MOST_POINTS // count):
        return status or KERNSMOOTH_BAD_SIZE
    if q and overlap(<const double*>groups, n, out, q * count):
        return KERNSMOOTH_OVERLAP
    numbers = rows_from(&pool, n)
    for i in range(n if numbers else 0):
        number = groups[i]
        numbers[i] = number
        status = status if 0 <= number < count else KERNSMOOTH_BAD_SIZE
    return drain(&pool, (
        pool.status or status or set_groups(&own.fit, numbers, count)
        or answer_from_c(&own, q, at, ESTIMATE, derivative, 0.5, out)
    ))


cdef int stream_create(const kernsmooth_options* given, kernsmooth_stream** result) noexcept nogil:
    cdef kernsmooth_options options
    cdef Request request = new_request(Axis(NULL, NULL, 0), ESTIMATE, 0, False)
    cdef Stream* stream
    cdef int status
    if not result:
        return KERNSMOOTH_NULL_POINTER
    result[0] = NULL
    status = read_options(given, &options, True) or check_window(&options, options.bandwidth)
    if status or options.family or (
        options.neighbors and not traits(<Kernel>options.kernel).compact
    ):
        return status or KERNSMOOTH_BAD_OPTION
    stream = <Stream*>calloc(1, sizeof(Stream))
    if not stream:
        return KERNSMOOTH_NO_MEMORY
    request.rule, result[0] = rule_of(&options), <kernsmooth_stream*>stream
    request.rule.ddof = 0
    open_stream(stream, plan_of(&options), request)
    return KERNSMOOTH_OK


cdef int stream_update(
    kernsmooth_stream* handle, int64_t n, const double* x, const double* y, const int64_t* groups,
    double* out,
) noexcept nogil:
    cdef Stream* stream = <Stream*>handle
    cdef Pool pool = Pool(NULL, 0)
    cdef Py_ssize_t* numbers = NULL
    cdef Py_ssize_t i
    cdef int64_t number
    cdef Call call
    cdef Fit fit
    cdef int status = 0
    if not (stream and n):
        return KERNSMOOTH_OK if stream else KERNSMOOTH_NULL_POINTER
    if not (x and y and out):
        return KERNSMOOTH_NULL_POINTER
    if not 0 < n <= MOST_POINTS:
        return KERNSMOOTH_BAD_SIZE
    fit = new_fit(table_of(n, x, y, NULL), stream.plan)
    if overlaps_rows(&fit, out, n):
        return KERNSMOOTH_OVERLAP
    if groups:
        status = group_by_labels(&fit, groups, &numbers, out, &pool)
    for i in range(fit.table.groups if groups and not status else 0):
        number = groups[numbers[i]]
        numbers[i] = number
        status = status if 0 <= number < MOST_STREAM_GROUPS else KERNSMOOTH_BAD_SIZE
    call = new_call(&fit, stream.request, NULL)
    call.table.out = doubles_from(&pool, n)  # a batch may be refused at its last row
    if not (status or pool.status):
        status = extend_stream(stream, &call, numbers, False, NULL)
        if not status:
            memcpy(out, call.table.out, n * sizeof(double))
    if status == OUT_OF_ORDER:
        status = KERNSMOOTH_BACKWARD if kernels.finite_run(x, n) == n else KERNSMOOTH_NOT_FINITE
    return drain(&pool, KERNSMOOTH_RESCALE if status == OUT_OF_RANGE else status)


cdef void stream_free(kernsmooth_stream* stream) noexcept nogil:
    if stream:
        discard_stream(<Stream*>stream)
        free(stream)
