# The functions of kernsmooth.h for quantiles and deviations.
#
# Uses driver: chunks, prepared, requests
# Uses series: table, groups
# Uses bindings: c_checks, c_1d, c_series

cdef int answer_at(Table* table, int64_t q, const double* at) noexcept nogil:
    """For queries in any order."""
    cdef Axis given = Axis(at, NULL, q)
    cdef Py_ssize_t* order = NULL
    cdef double* out = table.out
    cdef double* copy = NULL
    cdef Survey found
    cdef int status
    kernels.survey_axis(&given, &found)
    table.request.at, table.out = given, new_doubles(q)
    status = (
        check_survey(&found) or (0 if table.out else KERNSMOOTH_NO_MEMORY)
        or new_order(&given, NULL, &order) or take(&table.request.at.hi, &copy, order, q, NULL)
        or answer_table(table, NULL, NULL, NULL) or move(table.out, out, order, q, False, NULL)
    )
    free(table.out)
    free(order)
    free(copy)
    return status


cdef int local_statistic(
    const kernsmooth_options* options, int64_t n, const double* x, const double* y,
    const double* weights, int64_t q, const double* at, Quantity quantity, double level,
    double* out,
) noexcept nogil:
    cdef Py_ssize_t starts[2]
    cdef Prepared* prepared = NULL
    cdef Table table
    cdef int status = open_samples(options if y else NULL, n, x, y, weights, False, &prepared)
    discard(prepared)  # it was for the checks
    if status or options.degree > 1 or not 0 < level < 1:
        return status or KERNSMOOTH_BAD_OPTION
    if not 0 < q <= MOST_POINTS or not at and q != n:
        return KERNSMOOTH_BAD_SIZE if q else KERNSMOOTH_OK
    if not out:
        return KERNSMOOTH_NULL_POINTER
    if (
        overlap(x, n, out, q) or overlap(y, n, out, q) or overlap(weights, n, out, q)
        or overlap(at, q, out, q)
    ):
        return KERNSMOOTH_OVERLAP
    table, starts[0], starts[1] = table_of(n, x, y, weights, out), 0, n
    table.starts, table.plan = starts, plan_of(options)
    table.request = new_request(Axis(NULL, NULL, 0), quantity, 0, options.extrapolate)
    table.request.level = level
    status = answer_at(&table, q, at) if at else answer_table(&table, NULL, NULL, NULL)
    return status or (KERNSMOOTH_UNDEFINED if undefined_count(&table.tally) else KERNSMOOTH_OK)


cdef int quantile(
    const kernsmooth_options* options, int64_t n, const double* x, const double* y,
    const double* weights, int64_t q, const double* at, double level, double* out,
) noexcept nogil:
    return local_statistic(options, n, x, y, weights, q, at, QUANTILE, level, out)


cdef int deviation(
    const kernsmooth_options* options, int64_t n, const double* x, const double* y,
    const double* weights, int64_t q, const double* at, double* out,
) noexcept nogil:
    return local_statistic(options, n, x, y, weights, q, at, DEVIATION, 0.5, out)
