# What the statistics of a run of rows share: which rows a query sees.
#
# Uses shared: tolerances, paths
# Uses base: positions
# Uses common: job

# Of sums about a y of the window: their mean square over the variance, and a square that may have
# underflowed.
cdef double MOST_CANCELLED_IN_BOX = 3000.0, LEAST_BOX_SQUARE = 1e-200


cdef inline bint are_own_rows(const Job* job) noexcept nogil:
    """Whether the queries are the last samples, and each sees those up to itself."""
    if job.windows.cuts_ties:
        return not job.windows.visible
    return job.plan.past and job.plan.survey.step_min > 0 and job.windows.first_sample >= 0 and (
        job.windows.first_sample + job.at.size == job.plan.x.size
    )


cdef inline Py_ssize_t seen_by(const Job* job, Py_ssize_t query, Py_ssize_t least) noexcept nogil:
    """The samples in a query's past, which are at least so many."""
    if job.windows.cuts_ties:
        return max(visible_end(job, query), least)
    return advance_past(&job.plan.x, least, point(job.at, query), 0)


cdef void count_earlier(const Plan* plan, const Axis* at, double* counts) noexcept nogil:
    """For each sorted query, the samples that lie strictly before it."""
    cdef Py_ssize_t i, first = place_among_samples(plan, at), count = 0
    cdef const Axis* x = &plan.x
    for i in range(at.size):
        if first >= 0 and i:
            count = first + i if offset(at, i, point(at, i - 1)) else count
        else:
            count = advance(x, Range(count, x.size), point(at, i), 0, 0)
        counts[i] = count


cdef Py_ssize_t hide_short_windows(
    const Plan* plan, const Request* request, double* out
) noexcept nogil:
    """Write NaN where the window has fewer rows than the rule asks for. That of the exponential
    kernel has no end. Returns how many were NaN already."""
    cdef Job job = new_job(plan, request, NULL, NULL)
    cdef Traits kernel = traits(plan.kernel)
    cdef bint endless = plan.kernel == EXPONENTIAL, closed = kernel.closed or not kernel.compact
    cdef Py_ssize_t i, first, end = 0, undefined = 0
    cdef double reach
    cdef Point a
    for i in range(request.at.size):
        a, reach = point(job.at, i), width_at(&job, i) * (1.0 if kernel.compact else 2.0 * HALO)
        if plan.past:
            end = seen_by(&job, i, end)
        else:
            end = plan.x.size if endless else locate(&plan.x, end, a, reach, closed)
        first = end - request.rule.fewest
        if first + request.rule.earlier < 0 if endless else (
            first < 0 or precedes(&plan.x, first, a, -reach, not closed)
        ):
            undefined, out[i] = undefined + (out[i] != out[i]), NAN
    return undefined


cdef Py_ssize_t count_missing(const double* values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, missing = 0
    for i in range(count):
        missing += values[i] != values[i]
    return missing
