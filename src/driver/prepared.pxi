# Prepared samples: their survey, and what is made from them when it is first needed. Threads may
# share them. Whichever finishes such a thing first publishes it, and the others drop theirs.
#
# Uses shared: costs
# Uses driver: chunks, sort

# Sums of y beyond this range would overflow or lose digits, so y is scaled by the power of two.
cdef double LARGE_Y = 2.0 ** 900, SMALL_Y = 2.0 ** -900, Y_SCALE = 2.0 ** 124


cdef struct CellGrid:
    # One grid of cells over all the samples.
    void* polynomials
    Py_ssize_t cells
    double* weights  # of each cell; they follow this struct in its block


cdef struct Prepared:
    Plan plan
    bint reusable  # many calls will come, so preparing for small ones pays
    double y_unit  # of the plan's y
    double* owned[5]  # copies of the columns, and of y in that unit
    Py_ssize_t* rows  # where the samples came from, if they are a copy
    void* sorted_copy  # a Prepared with these samples in order
    void* grid  # a CellGrid
    void* sparse_part  # a Prepared of just the samples that the grid's sparse cells need


cdef void discard_grid(CellGrid* grid) noexcept nogil:
    if grid:
        free(grid.polynomials)
        free(grid)


cdef void discard(Prepared* prepared) noexcept nogil:
    cdef int i
    if prepared:
        for i in range(5):
            free(prepared.owned[i])
        discard(<Prepared*>prepared.sorted_copy)
        free(prepared.plan.tree)
        free(prepared.plan.runs)
        free(prepared.rows)
        discard(<Prepared*>prepared.sparse_part)
        discard_grid(<CellGrid*>prepared.grid)
        free(prepared)


cdef Plan new_plan(
    Axis x, const double* y, const double* w, int kernel, double bandwidth, Py_ssize_t neighbors,
    bint past, int degree, bint direct,
) noexcept nogil:
    cdef Plan plan
    memset(&plan, 0, sizeof(plan))
    plan.x = x
    plan.y = y if y else x.hi
    plan.has_y = y != NULL
    plan.w = w
    plan.kernel, plan.bandwidth, plan.neighbors = <Kernel>kernel, bandwidth, neighbors
    plan.past, plan.degree, plan.direct = past, degree, direct
    return plan


cdef Prepared* new_prepared(const Plan* plan, bint reusable) noexcept nogil:
    """One that borrows the plan's samples, and has yet to be surveyed; or NULL."""
    cdef Prepared* prepared = <Prepared*>calloc(1, sizeof(Prepared))
    if prepared:
        prepared.plan, prepared.reusable, prepared.y_unit = plan[0], reusable, 1
        prepared.plan.tree, prepared.plan.runs = NULL, NULL
    return prepared


cdef struct SurveyTask:
    Chunks chunks
    Plan* plan
    Survey* parts


cdef int survey_chunk(void* context, Py_ssize_t index) noexcept nogil:
    cdef SurveyTask* job = <SurveyTask*>context
    kernels.survey(
        job.plan, chunk_start(job.chunks, index), chunk_start(job.chunks, index + 1),
        job.parts + index,
    )
    return 0


cdef void add_survey(Survey* whole, const Survey* part) noexcept nogil:
    whole.finite &= part.finite
    whole.ordered &= part.ordered
    whole.x_min, whole.x_max = min(whole.x_min, part.x_min), max(whole.x_max, part.x_max)
    whole.y_min, whole.y_max = min(whole.y_min, part.y_min), max(whole.y_max, part.y_max)
    whole.w_min, whole.w_max = min(whole.w_min, part.w_min), max(whole.w_max, part.w_max)
    whole.step_min = min(whole.step_min, part.step_min)
    whole.step_max = max(whole.step_max, part.step_max)


cdef int survey_plan(Plan* plan, Runner* runner) noexcept nogil:
    cdef SurveyTask job
    cdef Py_ssize_t i
    cdef int status = KERNSMOOTH_NO_MEMORY
    job.chunks, job.plan = Chunks(0, plan.x.size, CHUNK), plan
    job.parts = <Survey*>malloc(chunk_count(job.chunks) * sizeof(Survey))
    free(plan.tree)
    if kernels.allocate_tree(plan) == 0 and job.parts:
        status = run(runner, survey_chunk, &job, chunk_count(job.chunks))
    if not status:
        plan.survey = job.parts[0]
        for i in range(1, chunk_count(job.chunks)):
            add_survey(&plan.survey, job.parts + i)
        if plan.survey.ordered:
            kernels.fill_upper_levels(plan)
    if not status and plan.family and plan.survey.ordered:
        plan.runs = <Py_ssize_t*>new_array(plan.x.size * sizeof(Py_ssize_t))
        if plan.runs:
            kernels.mark_runs(plan)
        status = 0 if plan.runs else KERNSMOOTH_NO_MEMORY
    free(job.parts)
    return status


cdef int prepare(Prepared* prepared, Runner* runner) noexcept nogil:
    """Survey the samples. They are of use only if that finds them finite, with positive weights."""
    cdef Plan* plan = &prepared.plan
    cdef int status = survey_plan(plan, runner)
    cdef double largest = max(-plan.survey.y_min, plan.survey.y_max)
    cdef Py_ssize_t i
    if status or not plan.has_y or plan.family or not plan.survey.finite:
        return status
    if largest == 0 or SMALL_Y < largest < LARGE_Y:
        return status
    prepared.y_unit = Y_SCALE if largest > 1 else 1 / Y_SCALE
    status = take(&plan.y, prepared.owned + 4, NULL, plan.x.size, runner)
    if status:
        return status
    for i in range(plan.x.size):
        prepared.owned[4][i] /= prepared.y_unit
    return survey_plan(plan, runner)


cdef int copy_rows(
    const Plan* plan, Py_ssize_t* rows, Py_ssize_t count, Runner* runner, Prepared** result
) noexcept nogil:
    """A copy of these rows, or of all, yet to be surveyed. It owns `rows`.

    The caller discards it, whatever the status.
    """
    cdef Prepared* copy = new_prepared(plan, False)
    cdef int status
    result[0] = copy
    if not copy:
        free(rows)
        return KERNSMOOTH_NO_MEMORY
    copy.rows, copy.plan.x.size = rows, count
    status = (
        take(&copy.plan.x.hi, copy.owned, rows, count, runner)
        or take(&copy.plan.x.lo, copy.owned + 1, rows, count, runner)
        or take(&copy.plan.w, copy.owned + 3, rows, count, runner)
    )
    if not plan.has_y:
        copy.plan.y = copy.plan.x.hi
        return status
    return status or take(&copy.plan.y, copy.owned + 2, rows, count, runner)


cdef int new_order(const Axis* axis, Runner* runner, Py_ssize_t** order) noexcept nogil:
    cdef int status = KERNSMOOTH_NO_MEMORY
    order[0] = <Py_ssize_t*>new_array(axis.size * sizeof(Py_ssize_t))
    if order[0]:
        status = order_rows(axis, 1, order[0], runner)
    if status:
        free(order[0])
        order[0] = NULL
    return status


cdef int in_order(Prepared* prepared, Runner* runner, Prepared** result) noexcept nogil:
    """The samples themselves if they ascend, or else their sorted copy. That is out of order only
    if they changed meanwhile."""
    cdef Py_ssize_t* order
    cdef Prepared* sorted_copy = NULL
    cdef int status
    if prepared.plan.survey.ordered:
        result[0] = prepared
        return 0
    if not published(&prepared.sorted_copy):
        status = (
            new_order(&prepared.plan.x, runner, &order)
            or copy_rows(&prepared.plan, order, prepared.plan.x.size, runner, &sorted_copy)
            or survey_plan(&sorted_copy.plan, runner)
            or (0 if sorted_copy.plan.survey.ordered else KERNSMOOTH_NOT_FINITE)
        )
        if status or not publish(&prepared.sorted_copy, sorted_copy):
            discard(sorted_copy)
        if status:
            return status
    result[0] = <Prepared*>published(&prepared.sorted_copy)
    return 0
