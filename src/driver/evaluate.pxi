# Brings queries to the kernels: through the cell grid if that spares a sort, or else in order.
#
# Uses shared: tolerances, costs
# Uses driver: chunks, prepared, requests, in_order, cell_grid

cdef int evaluate(
    Prepared* prepared, Request request, bint ordered, double* out, Tally* tally, Runner* runner
) noexcept nogil:
    """Answer finite queries, at least one, from complete samples."""
    cdef const Plan* plan = &prepared.plan
    cdef bint few = request.at.size < plan.x.size // SORTING_SHARE
    cdef bint on_grid = not plan.survey.ordered or not (ordered or few) or few and prepared.reusable
    cdef Py_ssize_t i
    cdef int status
    if on_grid and grid_serves(plan, &request):
        status = evaluate_on_grid(prepared, request, ordered, out, tally, runner)
    else:
        status = evaluate_by_sorting(prepared, request, ordered, out, tally, runner)
    if prepared.y_unit != 1 and request.quantity == ESTIMATE and not status:
        for i in range(request.at.size):
            out[i] *= prepared.y_unit
    return status


cdef Py_ssize_t first_remote(
    Prepared* prepared, const Axis* at, const Survey* found, Runner* runner
) noexcept nogil:
    """The first query with no finite squared distance, at.size if none, or a negative status."""
    cdef const Survey* survey = &prepared.plan.survey
    cdef double limit = FURTHEST * prepared.plan.bandwidth
    cdef double extent = max(found.x_max, survey.x_max) - min(found.x_min, survey.x_min)
    cdef double* distances
    cdef Py_ssize_t first = 0
    cdef Request request
    cdef int status
    # The margin is for the low parts of positions, which the surveys do not see.
    if not may_be_remote(prepared.plan.kernel, prepared.plan.neighbors) or extent + 1e4 <= limit:
        return at.size
    request = new_request(at[0], WIDTH, 0, True)
    distances = new_doubles(at.size)
    if not distances:
        return KERNSMOOTH_NO_MEMORY
    status = evaluate(prepared, request, found.ordered, distances, NULL, runner)
    while not status and first < at.size and distances[first] <= limit:
        first += 1
    free(distances)
    return status if status else first
