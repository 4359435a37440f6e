# A curve's answers, from its passes.
#
# Uses driver: chunks, pool, prepared, requests
# Uses statistics: rule
# Uses fit: copies, fit, queries, engine, together, link, curve, nodes, between

cdef int measure(const Curve* curve, Queries* queries, Pool* pool, Runner* runner) noexcept nogil:
    """Neighbours are counted among the samples of the first pass."""
    cdef Request request = queries.request
    cdef Tally unused = Tally(0, 0, 0)
    cdef double* widths
    if request.widths or not curve.window.plan.neighbors:
        return 0
    request.quantity, request.derivative = WIDTH, 0
    queries.request.widths = widths = doubles_from(pool, request.at.size)
    return pool.status or ask_engine(
        curve.passes, curve.fit, &request, queries.found.ordered, widths, &unused, runner
    )


cdef inline int ask_pass(
    const Curve* curve, int number, const Queries* queries, Matrix out, Tally* tally, Runner* runner
) noexcept nogil:
    if curve.blend.support.rows:
        return mix_nodes(curve, number, &queries.request, NULL, <double*>out.data, runner)
    if curve.blend.count:
        return answer_blend(curve, number, &queries.request, <double*>out.data, tally, runner)
    return ask_engine(
        curve.passes + number, curve.fit, &queries.request, queries.found.ordered,
        <double*>out.data, tally, runner,
    )


cdef inline bint is_undefined(Matrix answers, Py_ssize_t row) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(answers.columns):
        if isnan(entry(answers, row, j)[0]):
            return True
    return False


cdef int fall_back(
    const Curve* curve, int number, Queries queries, Matrix out, Tally* tally, Runner* runner
) noexcept nogil:
    """Ask this pass for the answers that are undefined."""
    cdef Pool pool = Pool(NULL, 0)
    cdef Py_ssize_t* rows = rows_from(&pool, queries.request.at.size)
    cdef Py_ssize_t i, count = 0
    cdef Matrix answers
    for i in range(queries.request.at.size if rows else 0):
        rows[count] = i
        count += is_undefined(out, i)
    queries.rows = NULL
    keep_queries(&queries, curve.fit.axes, rows, count, &pool, runner)
    answers = dense(doubles_from(&pool, count * out.columns), out.columns)
    return drain(&pool, pool.status or count and (
        ask_pass(curve, number, &queries, answers, tally, runner)
        or move_rows(answers, out, rows, count, False, runner)
    ))


cdef int solve_by_passes(
    const Curve* curve, Queries queries, Matrix out, Tally* tally, Pool* pool, Runner* runner
) noexcept nogil:
    """Where a pass has too few samples left, the one before it stands. Whether a fit extrapolates
    is a matter of where the samples are, which the first pass knows."""
    cdef const Samples* first = &curve.passes.samples
    cdef bint safe = queries.request.extrapolate or (
        queries.request.at.hi == first.x.hi and not first.w
    ) or not (curve.window.plan.degree or curve.blend.count)
    cdef Py_ssize_t i, q = queries.request.at.size
    cdef int number = curve.count - 1, status
    cdef Tally found = Tally(0, 0, 0)
    cdef Matrix plain
    queries.request.extrapolate = True
    status = ask_pass(curve, number, &queries, out, &found, runner)
    while number and undefined_count(&found) and not status:
        number, found = number - 1, Tally(0, 0, 0)
        status = fall_back(curve, number, queries, out, &found, runner)
    if not (safe or status):
        queries.request.extrapolate, found = False, Tally(0, 0, 0)
        plain = dense(doubles_from(pool, q * out.columns), out.columns)
        status = pool.status or ask_pass(curve, 0, &queries, plain, &found, runner)
        for i in range(q if undefined_count(&found) and not status else 0):
            if is_undefined(plain, i):
                make_undefined(out, i)
    add_tally(tally, &found)
    return status


cdef inline bint takes_any_strides(const Fit* fit, const Request* request) noexcept nogil:
    return fit.together and fit.axes == 1 and request.quantity == ESTIMATE


cdef inline int solve(
    const Curve* curve, Queries queries, int number, Matrix out, Tally* tally, Runner* runner
) noexcept nogil:
    """By the pass of this number alone, unless it is negative. `out` has a row for each query that
    is present, and is dense unless it `takes_any_strides`."""
    cdef Request* request = &queries.request
    cdef const Fit* fit = curve.fit
    cdef bint of_y = request.quantity == ESTIMATE
    cdef bint likelihood = of_y and curve.window.plan.family and not curve.blend.count
    cdef Pool pool = Pool(NULL, 0)
    cdef Links links
    cdef int status = 0
    request.total = request.total or curve.total
    if request.quantity == WIDTH:
        number = 0
    elif curve.count > 1 or likelihood and request.derivative or of_y and fit.together:
        status = measure(curve, &queries, &pool, runner)
    if status:
        pass
    elif likelihood:
        links = Links(ask_likelihood, curve.passes, fit, queries.found.ordered)
        status = answer_means(links, request[0], out, tally, runner)
    elif curve.linked and of_y:
        links = Links(ask_blended_links, curve, fit, True)
        status = answer_means(links, request[0], out, tally, runner)
    elif of_y and fit.together:
        status = answer_together(curve.passes, fit, &curve.window, queries, out, tally, runner)
    elif curve.count == 1 or number >= 0:
        status = ask_pass(curve, max(number, 0), &queries, out, tally, runner)
    else:
        status = solve_by_passes(curve, queries, out, tally, &pool, runner)
    return drain(&pool, status)


cdef int solve_by_rule(
    const Curve* curve, Queries queries, int number, Matrix out, Tally* tally, Runner* runner
) noexcept nogil:
    cdef const Prepared* line = curve.passes.line
    cdef Tally found = Tally(0, 0, 0)
    cdef Pool pool = Pool(NULL, 0)
    cdef int status = open_rule(line, &queries.request, &pool, runner) or solve(
        curve, queries, number, out, &found, runner
    )
    if not status:
        close_rule(&line.plan, &queries.request, <double*>out.data, found, tally)
    return drain(&pool, status)


cdef inline int solve_any(
    const Curve* curve, const Queries* queries, int number, Matrix out, Tally* tally, Runner* runner
) noexcept nogil:
    if has_rule(&queries.request):
        return solve_by_rule(curve, queries[0], number, out, tally, runner)
    return solve(curve, queries[0], number, out, tally, runner)


cdef inline int check_queries(
    const Curve* curve, const Queries* queries, Runner* runner
) noexcept nogil:
    cdef const Axis* at = &queries.request.at
    if curve.blend.count or not (curve.count and at.size) or (
        at.hi == curve.passes.samples.x.hi and at.size == curve.passes.samples.x.size
    ):
        return 0
    return refuse_remote(curve.passes, queries, runner)


cdef int answer_curve(
    const Curve* curve, const Queries* queries, int number, Matrix out, const Py_ssize_t* listed,
    Tally* tally, Runner* runner,
) noexcept nogil:
    """`out` has a row for each query that was given, or else those are its `listed` rows."""
    cdef Py_ssize_t i, row, q = queries.request.at.size
    cdef const Py_ssize_t* rows = queries.rows if queries.rows else listed
    cdef Pool pool = Pool(NULL, 0)
    cdef Matrix answers = out
    cdef Py_ssize_t* both
    for i in range(queries.given if q < queries.given or not curve.count else 0):
        make_undefined(out, listed[i] if listed else i)
    if not (q and curve.count):
        for i in range(q if queries.request.quantity == TOTAL else 0):
            row = queries.rows[i] if queries.rows else i
            entry(out, listed[row] if listed else row, 0)[0] = of_no_rows(&queries.request)
        count_empty(&queries.request, q * (curve.fit.together or 1), tally)
        return 0
    if not rows and (is_dense(out) or takes_any_strides(curve.fit, &queries.request)):
        return solve_any(curve, queries, number, out, tally, runner)
    if queries.rows and listed:
        rows = both = rows_from(&pool, q)
        for i in range(q if both else 0):
            both[i] = listed[queries.rows[i]]
    answers = dense(doubles_from(&pool, q * out.columns), out.columns)
    return drain(&pool, (
        pool.status or solve_any(curve, queries, number, answers, tally, runner)
        or move_rows(answers, out, rows, q, False, runner)
    ))


cdef inline int weigh_in_pass(
    const Curve* curve, int number, const Request* request, double* out, Tally* tally,
    Runner* runner,
) noexcept nogil:
    if curve.blend.count:
        return weigh_blend(curve, number, request, out, tally, runner)
    return weigh_pass(curve.passes + number, curve.fit, request, out, tally, runner)


cdef int weigh_rows(
    const Curve* curve, Queries query, double* out, Tally* tally, Runner* runner
) noexcept nogil:
    """Write the weight of each row in the estimate at one query, by the rule of the passes."""
    cdef bint extrapolate = query.request.extrapolate
    cdef Py_ssize_t i, most = 0
    cdef Pool pool = Pool(NULL, 0)
    cdef const Pass* one = curve.passes
    cdef int number, status = measure(curve, &query, &pool, runner)
    cdef double* weights
    for number in range(curve.count):
        most = max(most, curve.passes[number].seen.x.size)
    weights = doubles_from(&pool, most)
    status = status or pool.status
    if not (status or extrapolate) and curve.count > 1:
        status = weigh_in_pass(curve, 0, &query.request, weights, tally, runner)
    query.request.extrapolate |= curve.count > 1
    for number in reversed(range(0 if status or undefined_count(tally) else curve.count)):
        one, tally[0] = curve.passes + number, Tally(0, 0, 0)
        status = weigh_in_pass(curve, number, &query.request, weights, tally, runner)
        if status or not undefined_count(tally):
            break
    for i in range(curve.rows.given):
        out[i] = NAN if undefined_count(tally) else 0.0
    for i in range(0 if status else one.seen.x.size):
        out[row_of(curve, one, one.images[i] if one.images else i)] += weights[i]
    return drain(&pool, status)
