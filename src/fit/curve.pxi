# A Curve: one series of a fit, held whole. It leaves out the absent rows, and settles the window.
#
# Uses shared: tolerances, paths
# Uses driver: chunks, pool, requests
# Uses space: prepared_nd
# Uses statistics: answer
# Uses series: table, pieces
# Uses chain: climb, blend
# Uses fit: copies, fit, images, queries, engine, blended

cdef struct Curve:
    const Fit* fit
    Window window
    Queries rows  # the x of every row
    const Py_ssize_t* origins  # the row of each sample; or NULL if they are the rows
    bint complete  # every row that has an x is a sample
    double total  # of the weights over the largest, for a density
    Pass* passes
    int count  # of those; 0 if there is no sample
    Blend blend  # with no rungs, unless the fit is blended
    bint linked  # that blend is of the links of counts
    double lowest, highest  # of those links: they keep within the range of the counts
    Pool pool


cdef int close_curve(Curve* curve, int status) noexcept nogil:
    cdef int i
    for i in range(curve.count):
        close_pass(curve.passes + i)
    if curve.fit and curve.fit.chooses:
        discard_blend(&curve.blend)
    return drain(&curve.pool, status)


cdef inline Py_ssize_t row_of(const Curve* curve, const Pass* one, Py_ssize_t i) noexcept nogil:
    """That a sample of this pass came from."""
    i = one.kept[i] if one.kept else i
    return curve.origins[i] if curve.origins else i


cdef Matrix read_matrix(Matrix whole, RowSet rows, Pool* pool, Runner* runner) noexcept nogil:
    if rows.listed:
        return gathered(whole, rows.listed, rows.size, pool, runner)
    whole.data = <char*>entry(whole, rows.first, 0)
    return whole


cdef Samples read_rows(
    Curve* curve, const Series* series, Scratch* scratch, Runner* runner
) noexcept nogil:
    cdef const Table* table = series.table
    cdef const Fit* fit = curve.fit
    cdef RowSet rows = series.rows
    cdef Matrix points = dense(<const double*>table.x.data, fit.axes)
    cdef Matrix y = dense(<const double*>table.y.data, fit.together)
    cdef Samples given
    y.row_stride, y.column_stride = 8 * table.y.stride, table.column_stride
    if fit.axes > 1:
        points = read_matrix(points, rows, &curve.pool, runner)
        given.x = Axis(<const double*>points.data, NULL, rows.size)
    else:
        given.x = read_positions(series, 0, rows.size, scratch)
    if fit.together:
        given.y = read_matrix(y, rows, &curve.pool, runner)
    else:
        given.y = dense(read_values(&series.y, rows, scratch, READ_Y), table.y.data != NULL)
    if table.z.data:  # it goes with y, as a second column
        given.y.columns, given.y.column_stride = 2, (
            <size_t>read_values(&series.z, rows, scratch, READ_Z) - <size_t>given.y.data
        )
    given.w = read_values(&table.w, rows, scratch, READ_W)
    if scratch.failed:
        curve.pool.status = KERNSMOOTH_NO_MEMORY
    return given


cdef const double* count_present(Curve* curve, Samples given, Runner* runner) noexcept nogil:
    """For each row, how many up to it have a y and a weight. NULL if all have, or one is bad."""
    cdef Pool* pool = &curve.pool
    cdef double* unused[4]
    cdef double* counts
    cdef Plan rows
    rows.x, rows.w = Axis(NULL, NULL, given.x.size), given.w
    rows.y = <const double*>given.y.data if given.y.columns else given.w
    if curve.fit.together:
        rows.y = <const double*>gathered(
            columns_of(given.y, 0, 1), NULL, rows.x.size, pool, runner
        ).data
    if pool.status or not rows.y or not kernels.any_absent(&rows):
        return NULL
    counts = doubles_from(pool, rows.x.size)
    unused[0] = unused[1] = unused[2] = unused[3] = doubles_from(pool, rows.x.size)
    if not pool.status and kernels.drop_absent_rows(
        &rows, curve.fit.table.omit, unused, counts, 0
    ) < 0:
        pool.status = KERNSMOOTH_NOT_FINITE
    give_back(pool, unused[0])
    return NULL if pool.status else counts


cdef Samples present_samples(Curve* curve, Samples given, Runner* runner) noexcept nogil:
    """In the order of the curve's rows, which it tells how many each can see."""
    cdef const double* counts = count_present(curve, given, runner)
    cdef Request* rows = &curve.rows.request
    cdef Pool* pool = &curve.pool
    cdef Py_ssize_t i, row, count = 0
    cdef Py_ssize_t* places
    cdef double* visible = NULL
    given.x, curve.origins, curve.complete = rows.at, curve.rows.rows, not counts
    if counts:
        places = rows_from(pool, rows.at.size)
        if curve.window.plan.past and not curve.rows.found.step_min > 0:
            rows.visible = visible = doubles_from(pool, rows.at.size)
        for i in range(0 if pool.status else rows.at.size):
            row, places[count] = curve.origins[i] if curve.origins else i, i
            count += counts[row] > (counts[row - 1] if row else 0.0)
            if visible:
                visible[i] = count
        give_back(pool, counts)
        given.x = positions_at(rows.at, curve.fit.axes, places, count, pool, runner)
        for i in range(count if curve.origins else 0):
            places[i] = curve.origins[places[i]]
        curve.origins = places
    if curve.origins or curve.fit.copies:
        given.y = gathered(given.y, curve.origins, given.x.size, pool, runner)
        given.w = values_at(given.w, curve.origins, given.x.size, pool, runner)
    return given


cdef void fit_window(Window* window, const Fit* fit, Axis x) noexcept nogil:
    """To the circle, if there is one."""
    cdef Plan* plan = &window.plan
    if fit.period and plan.kernel == GAUSSIAN and not is_blended(fit):
        plan.bandwidth = min(plan.bandwidth, FLAT_GAUSSIAN * fit.period)
    window.widest = plan.bandwidth
    if fit.period and plan.neighbors:
        window.widest = reach_of(x, fit.period, plan.neighbors, False)


cdef int open_blend(Curve* curve, Samples* samples, Runner* runner) noexcept nogil:
    """The window becomes wide enough for every rung. Counts become their working response."""
    cdef Plan* plan = &curve.window.plan
    cdef const Blend* blend = &curve.blend
    cdef int k, status = settle_blend(&curve.blend, curve.fit, samples[0], runner)
    cdef double lowest, highest
    plan.bandwidth = SMALLEST_BANDWIDTH
    for k in range(blend.count):
        plan.bandwidth = max(plan.bandwidth, blend.rungs[k].bandwidth)
        plan.degree = max(plan.degree, blend.rungs[k].degree)
    if status or not (plan.family and blend.pilot.size):
        return status
    samples.w = samples.w if samples.w else ones(samples.x.size, &curve.pool)
    if samples.w:
        lowest, highest = column_range(<const double*>samples.y.data, samples.x.size, 1)
        curve.lowest, curve.highest = link_of(plan.family, lowest), link_of(plan.family, highest)
        take_pilot(blend, plan.family, samples[0])
        curve.linked, plan.family = True, LEAST_SQUARES
    return curve.pool.status


cdef int add_to_passes(Curve* curve, Samples samples, Runner* runner) noexcept nogil:
    cdef Pass* one = curve.passes + curve.count
    cdef int status = open_pass(one, curve.fit, &curve.window, samples, &curve.pool, runner)
    curve.count += 1
    if curve.blend.count and not status:
        list_cuts(one, &curve.blend, &curve.pool)
    return status or curve.pool.status


cdef int open_first_pass(Curve* curve, Samples samples, Runner* runner) noexcept nogil:
    cdef const Fit* fit = curve.fit
    cdef Py_ssize_t n = samples.x.size, k = fit.table.plan.neighbors
    cdef int status
    if curve.pool.status or not n:
        return curve.pool.status
    if fit.fraction:
        k = max(<Py_ssize_t>(fit.fraction * n + 1e-7), k)
    # A short past counts whole, so there a short series is no error.
    if not fit.lenient and (fit.fraction and k < 1 or k > n and not fit.table.plan.past):
        return KERNSMOOTH_BAD_BANDWIDTH
    curve.window.plan.neighbors = min(k, n)
    status = is_blended(fit) and open_blend(curve, &samples, runner)
    if status:
        return status
    fit_window(&curve.window, fit, samples.x)
    return add_to_passes(curve, samples, runner)


cdef double total_weight(const double* w, Py_ssize_t count) noexcept nogil:
    """Over the largest, in blocks so that rounding does not pile up."""
    cdef double block = 0, total = 0, heaviest
    cdef Py_ssize_t i
    if not w:
        return count
    heaviest = kernels.largest_size(w, count)
    for i in range(count):
        block += w[i] / heaviest
        if i & 4095 == 4095:
            total, block = total + block, 0
    return total + block


cdef inline bint may_stay_unsorted(const Fit* fit, const Request* request) noexcept nogil:
    """Whether the grid of cells may spare the sort."""
    cdef const Plan* plan = &fit.table.plan
    return plan.kernel == GAUSSIAN and not (
        plan.past or plan.neighbors or plan.family or fit.fraction or fit.robust or fit.copies
        or fit.table.numbers or needs_order(fit, request)
    )


cdef int open_curve(
    Curve* curve, const Fit* fit, const Series* series, Scratch* scratch, Runner* runner
) noexcept nogil:
    """With its first pass. It borrows from the scratch. The caller closes it in any case."""
    cdef const Request* asked = &series.table.request
    cdef bint sorts = not may_stay_unsorted(fit, asked)
    cdef Pool* pool = &curve.pool
    cdef Samples given
    cdef Request rows
    cdef int status
    memset(curve, 0, sizeof(Curve))
    curve.fit, curve.window.plan = fit, fit.table.plan
    curve.window.plan.control.off |= path_if(PROXY_TREE, is_statistic(&fit.table.plan, asked))
    curve.passes = <Pass*>from_pool(pool, fit.robust + 1, sizeof(Pass))
    given = read_rows(curve, series, scratch, runner)
    if pool.status:
        return pool.status
    memset(curve.passes, 0, (fit.robust + 1) * sizeof(Pass))
    rows = new_request(given.x, ESTIMATE, 0, True)
    # Clean rows need no pass but the engine's own survey.
    if given.x.size and fit.axes == 1 and not (fit.period or fit.copies) and (
        not sorts or direction_of(series) > 0
    ):
        status = open_first_pass(curve, given, runner)
        if not status and (curve.passes.line.plan.survey.ordered or not sorts):
            curve.rows = Queries(rows, curve.passes.line.plan.survey, NULL, given.x.size)
            curve.complete = True
            return 0
        close_pass(curve.passes)
        curve.count = 0
        if status == INTERRUPTED or status == KERNSMOOTH_NO_MEMORY:
            return status
    status = open_queries(&curve.rows, fit, &rows, sorts, pool, runner)
    if fit.copies and not status and curve.rows.request.at.hi == given.x.hi:
        curve.rows.request.at = positions_at(given.x, fit.axes, NULL, given.x.size, pool, runner)
    return status or open_first_pass(curve, present_samples(curve, given, runner), runner)


cdef Queries own_queries(const Curve* curve, const Request* request) noexcept nogil:
    """The samples of the first pass, as queries."""
    cdef Queries own = curve.rows
    own.request, own.rows = request[0], curve.origins
    own.request.at, own.request.own = curve.passes.samples.x, curve.window.plan.past
    return own


cdef Queries queries_at_rows(const Curve* curve, const Request* request) noexcept nogil:
    cdef Queries rows = curve.rows
    if curve.complete and curve.count:
        return own_queries(curve, request)
    rows.request = request[0]
    rows.request.at, rows.request.visible = curve.rows.request.at, curve.rows.request.visible
    return rows
