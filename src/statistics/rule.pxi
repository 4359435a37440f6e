# The rule of a request: a past without the query's own x, and windows that are too short.
#
# Uses driver: chunks, pool, prepared, requests

cdef inline bint has_rule(const Request* request) noexcept nogil:
    return request.rule.quiet


cdef inline double of_no_rows(const Request* request) noexcept nogil:
    return 0.0 if request.quantity == TOTAL and request.rule.fewest < 2 else NAN


cdef inline void count_empty(const Request* request, Py_ssize_t count, Tally* tally) noexcept nogil:
    """So many windows have no row."""
    if not (request.rule.quiet or request.quantity == TOTAL):
        tally.empty += count


cdef int open_rule(
    const Prepared* prepared, Request* request, Pool* pool, Runner* runner
) noexcept nogil:
    """For sorted samples and queries. The engine can then answer as if there were no rule."""
    cdef double* visible = doubles_from(pool, request.at.size) if request.rule.strict else NULL
    cdef double* widths = NULL
    cdef int status
    if visible:
        kernels.count_earlier(&prepared.plan, &request.at, visible)
        request.visible, request.own = visible, False
    if pool.status or request.widths or not prepared.plan.neighbors:
        return pool.status
    status = supply_widths(prepared, request, &widths, runner)
    request.widths = visible = doubles_from(pool, request.at.size)
    if visible and not status:
        memcpy(visible, widths, request.at.size * sizeof(double))
    free(widths)
    return status or pool.status


cdef void close_rule(
    const Plan* plan, const Request* request, double* out, Tally found, Tally* tally
) noexcept nogil:
    """Hide the short windows. If they were undefined, that is not told."""
    cdef Py_ssize_t excused = 0
    if request.rule.fewest > 1:
        excused = max(kernels.hide_short_windows(plan, request, out) - found.empty, 0)
    tally.singular += max(found.singular - excused, 0)
    tally.unstable += max(found.unstable - max(excused - found.singular, 0), 0)
