# The functions of kernsmooth.h for groups and streams.
#
# Uses driver: chunks, requests
# Uses series: table, stream, groups, labels
# Uses bindings: c_checks

cdef enum:
    MOST_STREAM_GROUPS = 268435456  # a stream has room for every number up to the highest


cdef struct Grouping:
    Py_ssize_t* numbers
    Py_ssize_t* firsts
    Py_ssize_t* starts
    Py_ssize_t* order


cdef Table table_of(
    int64_t n, const double* x, const double* y, const double* weights, double* out
) noexcept nogil:
    cdef Table table
    memset(&table, 0, sizeof(table))
    table.x, table.y = Column(<const char*>x, 1, FLOAT64), Column(<const char*>y, 1, FLOAT64)
    table.w, table.out, table.out_strides[0] = Column(<const char*>weights, 1, FLOAT64), out, 1
    table.rows, table.columns, table.groups = n, 1, 1
    return table


cdef int open_table(
    Table* table, Grouping* grouping, int64_t n, const double* x, const double* y,
    const double* weights, const int64_t* groups, double* out,
) noexcept nogil:
    """The caller frees the grouping's numbers, whatever the status."""
    cdef Py_ssize_t count
    table[0], grouping.numbers = table_of(n, x, y, weights, out), NULL
    if not (x and y and out):
        return KERNSMOOTH_NULL_POINTER
    if not 0 < n <= MOST_POINTS:
        return KERNSMOOTH_BAD_SIZE
    if (
        overlap(x, n, out, n) or overlap(y, n, out, n) or overlap(weights, n, out, n)
        or overlap(<const double*>groups, n, out, n)
    ):
        return KERNSMOOTH_OVERLAP
    if not groups:
        return 0
    grouping.numbers = <Py_ssize_t*>new_array((4 * n + 1) * sizeof(Py_ssize_t))
    if not grouping.numbers:
        return KERNSMOOTH_NO_MEMORY
    grouping.firsts, grouping.order = grouping.numbers + n, grouping.numbers + 2 * n
    grouping.starts = grouping.numbers + 3 * n
    count = number_labels(<const char*>groups, 8, n, grouping.numbers, grouping.firsts, NULL)
    if count < 0:
        return count
    table.starts, table.groups = grouping.starts, count
    if count_groups(grouping.numbers, n, count, grouping.starts):
        return 0
    table.order = grouping.order
    return list_groups(grouping.numbers, n, count, grouping.starts, grouping.order, NULL)


cdef inline Plan plan_of(const kernsmooth_options* options) noexcept nogil:
    return plan_for_rows(
        options.kernel, options.bandwidth, options.neighbors, options.past != 0, options.degree
    )


cdef int smooth_groups(
    const kernsmooth_options* options, int64_t n, const double* x, const double* y,
    const double* weights, const int64_t* groups, int derivative, double* out,
) noexcept nogil:
    cdef Grouping grouping
    cdef Table table
    cdef Py_ssize_t i
    cdef int status
    if not (options and groups):
        return KERNSMOOTH_NULL_POINTER
    status = (
        open_table(&table, &grouping, n, x, y, weights, groups, out) or check_options(options)
        or (0 if 0 <= derivative <= options.degree else KERNSMOOTH_BAD_OPTION)
    )
    for i in range(n if weights and not status else 0):
        status = KERNSMOOTH_BAD_WEIGHTS if weights[i] < 0 else status
    if not status:
        table.plan = plan_of(options)
        table.request = new_request(Axis(NULL, NULL, 0), ESTIMATE, derivative, options.extrapolate)
        status = check_and_answer(&table, NULL)
    free(grouping.numbers)
    return status or (KERNSMOOTH_UNDEFINED if undefined_count(&table.tally) else KERNSMOOTH_OK)


cdef int stream_create(
    const kernsmooth_options* options, kernsmooth_stream** result
) noexcept nogil:
    cdef Stream* stream
    cdef int status
    if not (options and result):
        return KERNSMOOTH_NULL_POINTER
    result[0], status = NULL, check_options(options)
    if status or options.neighbors and not traits(<Kernel>options.kernel).compact:
        return status or KERNSMOOTH_BAD_OPTION
    stream = <Stream*>calloc(1, sizeof(Stream))
    if not stream:
        return KERNSMOOTH_NO_MEMORY
    stream.plan = plan_of(options)
    stream.plan.past, result[0] = True, <kernsmooth_stream*>stream
    return KERNSMOOTH_OK


cdef int stream_update(
    kernsmooth_stream* handle, int64_t n, const double* x, const double* y, const int64_t* groups,
    double* out,
) noexcept nogil:
    cdef Stream* stream = <Stream*>handle
    cdef Grouping grouping
    cdef Table table
    cdef Py_ssize_t i
    cdef int64_t number
    cdef int status
    if not (stream and n):
        return KERNSMOOTH_OK if stream else KERNSMOOTH_NULL_POINTER
    status = open_table(&table, &grouping, n, x, y, NULL, groups, out)
    for i in range(table.groups if groups and not status else 0):
        number = groups[grouping.firsts[i]]
        grouping.firsts[i] = number
        if not 0 <= number < MOST_STREAM_GROUPS:
            status = KERNSMOOTH_BAD_SIZE
    table.out = NULL if status else new_doubles(n)  # a batch may be refused at its last row
    if table.out:
        stream.batch += 1
        status = extend_stream(stream, &table, grouping.firsts if groups else NULL, NULL)
        if status:
            retract(stream)
        else:
            memcpy(out, table.out, n * sizeof(double))
    else:
        status = status or KERNSMOOTH_NO_MEMORY
    if status == OUT_OF_ORDER:
        status = KERNSMOOTH_BACKWARD
        for i in range(n):
            status = status if isfinite(x[i]) else KERNSMOOTH_NOT_FINITE
    free(table.out)
    free(grouping.numbers)
    return KERNSMOOTH_RESCALE if status == OUT_OF_RANGE else status


cdef void stream_free(kernsmooth_stream* stream) noexcept nogil:
    if stream:
        discard_stream(<Stream*>stream)
        free(stream)
