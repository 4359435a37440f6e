# The functions of kernsmooth.h for the statistics of a window.
#
# Uses driver: pool
# Uses series: labels
# Uses fit: fit
# Uses bindings: c_checks, c_fit, c_series

cdef double ONE = 1.0


cdef int group_with_queries(
    Fit* fit, const int64_t* groups, int64_t q, const int64_t* at_groups, Py_ssize_t** asked,
    Pool* pool,
) noexcept nogil:
    """Labels are numbered as they come, so those that only a query has are out of range."""
    cdef Py_ssize_t i, count = 0, n = fit.table.rows
    cdef int64_t* labels = <int64_t*>from_pool(pool, n + q, 8)
    cdef Py_ssize_t* numbers = rows_from(pool, n + q)
    cdef Py_ssize_t* firsts = rows_from(pool, n + q)
    if pool.status:
        return pool.status
    memcpy(labels, groups, 8 * n)
    memcpy(labels + n, at_groups, 8 * q)
    if number_labels(<const char*>labels, 8, n + q, numbers, firsts, NULL) < 0:
        return KERNSMOOTH_NO_MEMORY
    for i in range(n):
        count = max(count, numbers[i] + 1)
    asked[0] = numbers + n
    return set_groups(fit, numbers, count) or list_groups(
        numbers + n, q, count, &fit.table.asked, pool, NULL
    )


cdef int open_statistic(
    Opened* own, const kernsmooth_options* given, Quantity quantity, int64_t n, const double* x,
    const double* y, const double* z, const double* weights,
) noexcept nogil:
    cdef kernsmooth_options options
    cdef bint paired = quantity > DEVIATION
    cdef int status = read_options(
        given if (y or quantity == TOTAL) and (z or not paired) else NULL, &options
    )
    if paired or quantity == TOTAL:
        options.degree, status = 0, status or (KERNSMOOTH_BAD_OPTION if options.automatic else 0)
    if status or quantity != ESTIMATE and (
        options.degree > 1 or options.robust or options.family
        or options.automatic and not options.past
    ):
        return status or KERNSMOOTH_BAD_OPTION
    options.size = sizeof(options)
    status = open_fit(own, &options, n, x, y if y else &ONE, weights)
    own.fit.table.y.stride = y != NULL
    own.fit.table.z = Column(<const char*>(z if paired else NULL), 1, FLOAT64)
    if paired and not status and kernels.finite_run(z, n) < n:
        return KERNSMOOTH_NOT_FINITE
    return status


cdef int statistic(
    const kernsmooth_options* options, int kind, double level, int64_t n, const double* x,
    const double* y, const double* z, const double* weights, const int64_t* groups, int64_t q,
    const double* at, const int64_t* at_groups, double* out,
) noexcept nogil:
    cdef Pool pool = Pool(NULL, 0)
    cdef Py_ssize_t* asked = NULL
    cdef Py_ssize_t* firsts
    cdef Quantity quantity
    cdef Py_ssize_t i
    cdef Opened own
    cdef int status
    if not 0 <= kind <= <int>KERNSMOOTH_CORRELATION:
        return KERNSMOOTH_BAD_OPTION
    quantity = <Quantity>(<int>QUANTILE + kind - <int>KERNSMOOTH_QUANTILE) if kind else ESTIMATE
    status = open_statistic(&own, options, quantity, n, x, y, z, weights)
    if status or quantity == QUANTILE and not 0 < level < 1:
        return status or KERNSMOOTH_BAD_OPTION
    if not 0 < q <= MOST_POINTS:
        return KERNSMOOTH_BAD_SIZE if q else KERNSMOOTH_OK
    if (at_groups != NULL) != (groups != NULL and at != NULL):
        return KERNSMOOTH_NULL_POINTER
    if overlap(<const double*>groups, n, out, q) or overlap(<const double*>at_groups, q, out, q):
        return KERNSMOOTH_OVERLAP
    if at_groups:
        status = group_with_queries(&own.fit, groups, q, at_groups, &asked, &pool)
    elif groups:
        status = group_by_labels(&own.fit, groups, &firsts, NULL, &pool)
    status = status or answer_from_c(&own, q, at, quantity, 0, level, out)
    for i in range(q if asked and status >= 0 else 0):
        if asked[i] >= own.fit.table.groups:
            out[i], status = NAN, KERNSMOOTH_UNDEFINED
    return drain(&pool, status)


cdef int quantile(
    const kernsmooth_options* options, int64_t n, const double* x, const double* y,
    const double* weights, int64_t q, const double* at, double level, double* out,
) noexcept nogil:
    return statistic(
        options, KERNSMOOTH_QUANTILE, level, n, x, y, NULL, weights, NULL, q, at, NULL, out
    )


cdef int deviation(
    const kernsmooth_options* options, int64_t n, const double* x, const double* y,
    const double* weights, int64_t q, const double* at, double* out,
) noexcept nogil:
    return statistic(
        options, KERNSMOOTH_DEVIATION, 0.5, n, x, y, NULL, weights, NULL, q, at, NULL, out
    )
