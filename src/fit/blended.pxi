# Settles the blend of a series, before its first pass is opened.
#
# Uses shared: paths
# Uses driver: chunks, pool, prepared, requests
# Uses noise: spots, doubts
# Uses chain: climb, blend, choose
# Uses fit: copies, fit, engine

cdef int survey_samples(Plan* plan, Samples samples, Runner* runner) noexcept nogil:
    """They become the plan's. They must be complete and sorted."""
    cdef int status
    plan.x, plan.y, plan.w = samples.x, <const double*>samples.y.data, samples.w
    plan.tree, plan.runs, plan.has_y = NULL, NULL, True
    plan.control.off |= path_if(PROXY_TREE, True)
    status = survey_plan(plan, runner) or check_survey(&plan.survey)
    free(plan.tree)
    free(plan.runs)
    return status or (0 if plan.survey.ordered and plan.survey.w_min > 0 else KERNSMOOTH_NOT_FINITE)


cdef Samples without_outliers(Samples samples, Pool* pool, Runner* runner) noexcept nogil:
    cdef Py_ssize_t* kept = rows_from(pool, samples.x.size)
    cdef Py_ssize_t count = list_inliers(
        samples.x, <const double*>samples.y.data, kept, pool, runner
    )
    if not count:
        return samples
    return Samples(
        positions_at(samples.x, 1, kept, count, pool, runner),
        gathered(samples.y, kept, count, pool, runner),
        values_at(samples.w, kept, count, pool, runner),
    )


cdef void take_pilot(const Blend* blend, Family family, Samples samples) noexcept nogil:
    """The counts become its working response."""
    cdef double* y = <double*>samples.y.data
    cdef double* w = <double*>samples.w
    cdef double heaviest = kernels.largest_size(w, samples.x.size)
    cdef Py_ssize_t i, knot = 0
    cdef double link
    for i in range(samples.x.size):
        link = held_at(&blend.pilot, &knot, offset_of(&samples.x, i, blend.origin))
        w[i] /= heaviest
        take_working(family, link, y + i, w + i)
        w[i] = max(w[i], 1e-300)


cdef int settle_blend(Blend* blend, const Fit* fit, Samples samples, Runner* runner) noexcept nogil:
    """Take the fit's, or choose one. The samples are copies, and their weights may be tempered."""
    cdef Pool pool = Pool(NULL, 0)
    cdef Plan plan = fit.table.plan
    cdef double ratio = FROM_GAUSSIAN[<int>plan.kernel]
    cdef int k, degree = -1 if fit.any_degree else plan.degree
    cdef int status = survey_samples(&plan, samples, runner) if plan.has_y else 0
    if fit.blend:
        blend[0] = fit.blend[0]
    if samples.w and not (status or plan.family) and (fit.chooses or blend.guarded):
        temper_weights(samples.x, plan.y, <double*>samples.w, &pool, runner)
    if status or fit.blend:
        return drain(&pool, status)
    if fit.robust:
        samples = without_outliers(samples, &pool, runner)
    status = pool.status or (
        (samples.w != NULL or fit.robust) and survey_samples(&plan, samples, runner)
    ) or choose_blend(&plan, fit.period, degree, fit.target, blend, runner)
    for k in range(blend.count):
        blend.rungs[k].bandwidth = in_range(blend.rungs[k].bandwidth * ratio)
    return drain(&pool, status)


cdef void list_cuts(Pass* one, const Blend* blend, Pool* pool) noexcept nogil:
    """A stretch between jumps that has no sample, as after a robust pass, joins the one before it,
    or else the first that has some."""
    cdef double* cuts = doubles_from(pool, blend.jump_count)
    cdef const Axis* x = &one.seen.x
    cdef Py_ssize_t i, row = 0
    one.cuts, one.cut_count = cuts, 0
    for i in range(blend.jump_count if cuts else 0):
        while row < x.size and offset_of(x, row, blend.origin) <= blend.jumps[i]:
            row += 1
        if 0 < row < x.size and (
            i + 1 == blend.jump_count or offset_of(x, row, blend.origin) <= blend.jumps[i + 1]
        ):
            cuts[one.cut_count] = blend.jumps[i]
            one.cut_count += 1
