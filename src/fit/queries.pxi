# Positions as they were given, made fit for an engine: present, checked, wrapped and maybe sorted.
# The queries of a call come this way, and so do the rows of a series.
#
# Uses driver: chunks, pool, sort, requests
# Uses fit: copies, fit, images

cdef struct Queries:
    Request request
    Survey found  # of its positions
    const Py_ssize_t* rows  # which of those given each is; or NULL if they are those
    Py_ssize_t given


cdef void survey_queries(Queries* queries, int axes) noexcept nogil:
    cdef Axis values = queries.request.at
    values.size *= axes
    if values.size:
        kernels.survey_axis(&values, &queries.found)
    else:
        queries.found = Survey(True, True, 0, 0, INFINITY, -INFINITY, 0, 0, 1, 1)
    queries.found.ordered &= axes == 1


cdef void keep_queries(
    Queries* queries, int axes, Py_ssize_t* rows, Py_ssize_t count, Pool* pool, Runner* runner
) noexcept nogil:
    """Only these, in this order. It takes over `rows`. Their survey stands for them still."""
    cdef Request* request = &queries.request
    cdef double* visible
    cdef Py_ssize_t i
    request.at = positions_at(request.at, axes, rows, count, pool, runner)
    request.widths = values_at(request.widths, rows, count, pool, runner)
    request.visible = values_at(request.visible, rows, count, pool, runner)
    if request.own and not queries.found.step_min > 0:
        request.visible = visible = doubles_from(pool, count)
        for i in range(count if visible else 0):
            visible[i] = rows[i] + 1
    for i in range(count if queries.rows and not pool.status else 0):
        rows[i] = queries.rows[rows[i]]
    queries.rows, request.own = rows, False


cdef int drop_missing(Queries* queries, const Fit* fit, Pool* pool, Runner* runner) noexcept nogil:
    cdef const Axis* at = &queries.request.at
    cdef Py_ssize_t* rows = rows_from(pool, at.size)
    cdef Py_ssize_t i, k, count = 0
    cdef bint missing
    for i in range(at.size if rows else 0):
        missing = False
        for k in range(i * fit.axes, (i + 1) * fit.axes):
            if not isfinite(at.hi[k]) and not (fit.table.omit and isnan(at.hi[k])):
                return KERNSMOOTH_NOT_FINITE
            missing |= isnan(at.hi[k])
        rows[count] = i
        count += not missing
    keep_queries(queries, fit.axes, rows, count, pool, runner)
    return pool.status


cdef int open_queries(
    Queries* queries, const Fit* fit, const Request* request, bint sorts, Pool* pool, Runner* runner
) noexcept nogil:
    cdef Axis* at = &queries.request.at
    cdef Py_ssize_t* order
    cdef Axis unsorted
    cdef int status = 0
    queries.request, queries.rows, queries.given = request[0], NULL, request.at.size
    survey_queries(queries, fit.axes)
    if not queries.found.finite:
        status = drop_missing(queries, fit, pool, runner) or resurvey(queries, fit.axes, pool)
    status = status or check_survey(&queries.found)
    if fit.period and not status:
        at[0] = wrapped(at[0], fit.period, pool)
        status = resurvey(queries, 1, pool) or interruption(runner)
    if status or queries.found.ordered or not sorts or fit.axes > 1:
        return status
    order, unsorted = rows_from(pool, at.size), at[0]
    pool.status = pool.status or order_rows(at, 1, order, runner)
    keep_queries(queries, 1, order, at.size, pool, runner)
    give_back(pool, unsorted.hi)
    return resurvey(queries, 1, pool) or (0 if queries.found.ordered else KERNSMOOTH_NOT_FINITE)


cdef inline int resurvey(Queries* queries, int axes, const Pool* pool) noexcept nogil:
    """Of a copy, which differs from what was checked if the input has changed."""
    if pool.status:
        return pool.status
    survey_queries(queries, axes)
    return check_survey(&queries.found)
