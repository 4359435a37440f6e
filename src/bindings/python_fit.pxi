# The Fit, for Python.
#
# Uses shared: tolerances, costs
# Uses driver: chunks, pool, prepared, requests
# Uses statistics: answer
# Uses series: table, labels
# Uses chain: blend
# Uses fit: copies, fit, images, queries, engine, curve, solve, robust, tasks
# Uses bindings: threads, arrays, path_record, python_series, python_chain

cdef class BoundFit:
    """A Fit, with all that it points to. A method that may meet bad values returns an outcome.

    With a fraction, `neighbors` is the least count. The options, and any space, are those of
    _engine/fit.py. `blend` is None, or a Blend or a Default of _engine/blend.py. A Default
    of the past is the causal one.
    """

    cdef Fit fit
    cdef Rule rule
    cdef object held, workers

    def __cinit__(
        self, BoundTable table not None, options, double bandwidth, Py_ssize_t neighbors,
        double fraction, double period, bint lenient, bint together, space, blend, rule,
    ):
        cdef int degree = options.degree, robust = options.robust
        cdef bint past = options.side == "past"
        cdef Plan plan = plan_for_rows(
            KERNELS.index(options.kernel), bandwidth, neighbors, past, degree
        )
        cdef const double[::1] widths = space and space.widths
        cdef Fit* fit = &self.fit
        cdef BoundBlend given = BoundBlend(blend) if hasattr(blend, "rungs") else None
        plan.family = <Family><int>FAMILIES.index(options.family) if degree else LEAST_SQUARES
        plan.direct = options.method == "direct"
        self.rule = new_rule(0, 1, 0) if rule is None else read_rule(rule, &plan)
        if past and blend is not None and given is None:
            make_causal(&plan, 0 if options.counts else -1 if blend.any_degree else degree)
            blend = None
        check(not self.rule.quiet or table.axes == 1 and not together and blend is None)
        check(not table.table.z.data or table.axes == 1 and not (together or robust or degree))
        check(not table.table.z.data or blend is None)
        self.held = table, space, given, attach_record(&plan.control)
        self.fit, self.workers = new_fit(table.table, plan), options.workers
        fit.axes, fit.widths = table.axes, first(widths)
        fit.log_height = space.log_height if space else 0
        fit.fraction, fit.lenient, fit.period, fit.robust = fraction, lenient, period, robust
        check(0 <= degree <= MAX_DEGREE and neighbors >= 0 and 0 <= fraction <= 1)
        check(0 <= robust <= MOST_ROBUST_PASSES and 0 <= period <= LONGEST_PERIOD)
        check(not period or bandwidth <= most_periods(plan.kernel) * period or blend is not None)
        check(not plan.family or 0 < degree <= HIGHEST_DEGREE)
        check(not (plan.family or robust) or fit.table.plan.has_y and not together)
        if fit.axes > 1:
            check(widths is not None and widths.shape[0] == fit.axes)
            check(not (period or past or blend is not None))
            check(degree <= (2 if fit.axes <= MOST_CURVED_AXES else 1))
        if together:
            check(fit.table.y.storage == FLOAT64 and fit.table.columns > 1)
            fit.together, fit.table.columns = fit.table.columns, 1
        if blend is not None:
            check(fit.table.plan.has_y != (given is not None and given.blend.support.rows > 0))
            check(not (together or past or neighbors or fraction))
            fit.table.plan.family = <Family><int>FAMILIES.index(options.family)
            fit.copies, fit.chooses, fit.target = True, given is None, options.derivative
        if given is not None:
            fit.blend = &given.blend
            check(not (period and fit.blend.jump_count))
            for k in range(fit.blend.count):
                check(not period or fit.blend.rungs[k].bandwidth <= 16 * period)
                check(not fit.table.plan.family or fit.blend.rungs[k].degree <= HIGHEST_DEGREE)
        elif blend is not None:
            fit.any_degree = blend.any_degree

    def __dealloc__(self):
        discard_fit(&self.fit)

    def keep(self, *, bint reusable):
        cdef Threads threads = Threads(self.workers)
        cdef int status
        check(self.fit.curves == NULL and not self.rule.quiet and self.fit.table.plan.kinds == 0)
        self.fit.reusable = reusable
        with nogil:
            status = keep_fit(&self.fit, &threads.team.runner)
            if status:
                discard_fit(&self.fit)
        return outcome(threads, status, Tally(0, 0, 0))

    cdef Request request_of(self, tuple queries, asked) except *:
        """The caller keeps the arrays alive."""
        cdef const double[::1] hi, lo, widths, visible
        cdef Request request = new_request(Axis(NULL, NULL, 0), ESTIMATE, 0, True)
        cdef const Plan* plan = &self.fit.table.plan
        name, request.derivative, request.extrapolate, request.gap, request.total, level = asked
        request.quantity, request.level = <Quantity><int>QUANTITIES.index(name), level
        check(0 <= request.derivative <= MAX_DEGREE and 0 < request.level < 1)
        request.rule = self.rule
        check((self.fit.table.z.data != NULL) == (request.quantity in (COVARIANCE, CORRELATION)))
        check(not self.rule.quiet or request.quantity == ESTIMATE or is_statistic(plan, &request))
        check(not plan.kinds or request.quantity in (ESTIMATE, QUANTILE, DEVIATION))
        check(request.quantity != TOTAL or not plan.degree)
        if is_statistic(plan, &request):
            check(plan.has_y and plan.degree < 2 and self.fit.axes == 1)
            check(not (self.fit.curves or self.fit.together or self.fit.robust or plan.family))
        if is_blended(&self.fit) and not plan.has_y:
            check(request.quantity in (DENSITY, VARIANCE, WIDTH) and not request.derivative)
        elif is_blended(&self.fit):
            check(request.quantity <= WIDTH or request.quantity == SPREAD)
            check(request.derivative <= HIGHEST_DEGREE and request.gap < 0)
        else:
            check(request.quantity != SPREAD)
        if self.fit.axes > 1:
            check(request.quantity <= LOG_DENSITY and request.derivative <= min(plan.degree, 1))
            check(plan.has_y or request.quantity != ESTIMATE and request.quantity != NOISE)
        if queries is not None:
            hi, lo, widths, visible = queries
            request.at = as_axis(hi, lo)
            request.at.size //= self.fit.axes
            check(request.at.size * self.fit.axes == hi.shape[0])
            check(widths is None or widths.shape[0] == request.at.size)
            check(visible is None or visible.shape[0] == request.at.size)
            request.widths, request.visible = first(widths), first(visible)
        return request

    def answer(
        self, tuple queries, asked, double[:, :, :] out, int number=-1, bint guarded=False,
        const Py_ssize_t[::1] groups=None,
    ):
        """At the queries (hi, lo, widths, visible), or else at the rows. With no `out`, it only
        checks them. With a `number`, that pass alone answers. With `groups`, each query is for
        the one of that number."""
        cdef Call call = new_call(&self.fit, self.request_of(queries, asked), NULL)
        cdef Threads threads = Threads(self.workers)
        cdef Pool pool = Pool(NULL, 0)
        cdef int status = 0
        if number >= 0:
            self.numbered(number)
        call.number = number
        if groups is not None:
            check(call.table.numbers != NULL and 0 < groups.shape[0] == call.table.request.at.size)
        if out is not None:
            aim(&call, out, groups is None)
        with nogil:
            if groups is not None:
                status = list_groups(
                    &groups[0], groups.shape[0], call.table.groups, &call.table.asked, &pool,
                    &threads.team.runner,
                )
            status = drain(&pool, status or answer_call(&call, guarded, &threads.team.runner))
        return outcome(threads, status, call.table.tally)

    cdef Curve* curve(self) except NULL:
        """Of a kept fit to one series."""
        check(self.fit.curves != NULL and is_one_series(&self.fit.table))
        return first_curve(&self.fit)

    cdef const Pass* numbered(self, int number) except NULL:
        check(0 <= number < self.curve().count)
        return self.curve().passes + number

    def estimate_at(self, double a, int derivative, bint extrapolate):
        """One estimate, with the least overhead. NaN if it is undefined, or anything is amiss."""
        cdef const Curve* curve = self.curve()
        cdef Prepared* line = curve.passes.line
        cdef const Survey* survey
        cdef double value = NAN
        cdef Request request = new_request(Axis(&a, NULL, 1), ESTIMATE, derivative, extrapolate)
        cdef Tally unused = Tally(0, 0, 0)
        # Anything that may take long is left to `answer`, which looks for signals.
        if curve.blend.count:
            if published(curve.passes[curve.count - 1].nodes) and not derivative:
                with nogil:
                    if answer_kept(&self.fit, &request, &value, &unused):
                        value = NAN
            return value
        if not line or line.plan.direct or line.plan.family or needs_order(&self.fit, &request):
            return NAN
        check(0 <= derivative <= line.plan.degree)
        survey = &line.plan.survey
        if not (self.fit.period or survey.x_min <= a <= survey.x_max) or not (
            survey.ordered or line.plan.x.size < CHUNK or published(&line.grid)
            or published(&line.sorted_copy)
        ) or not survey.x_max - survey.x_min < FURTHEST * line.plan.bandwidth:
            return NAN
        with nogil:
            if answer_kept(&self.fit, &request, &value, &unused):
                value = NAN
        return value

    def weigh(self, tuple query not None, asked, double[::1] out not None):
        """Write the weight of each row in the estimate at one query that is not missing."""
        cdef Request request = self.request_of(query, asked)
        cdef Threads threads = Threads(self.workers)
        cdef Runner* runner = &threads.team.runner
        cdef const Curve* curve = self.curve()
        cdef Pool pool = Pool(NULL, 0)
        cdef Tally tally = Tally(0, 0, 0)
        cdef Queries queries
        cdef int status
        check(request.at.size == 1 and out.shape[0] == self.fit.table.rows)
        check(self.fit.axes == 1 or not request.derivative)
        with nogil:
            status = drain(&pool, (
                open_queries(&queries, &self.fit, &request, False, &pool, runner)
                or (0 if queries.request.at.size else KERNSMOOTH_NOT_FINITE)
                or check_queries(curve, &queries, runner)
                or weigh_rows(curve, queries, &out[0], &tally, runner)
            ))
        return outcome(threads, status, tally)

    @property
    def shape(self):
        """Its count of samples and of passes, its bandwidth and its count of neighbours."""
        cdef const Curve* curve = self.curve()
        cdef const Plan* plan = &curve.window.plan
        return curve.passes.samples.x.size, curve.count, plan.bandwidth, plan.neighbors

    def blend(self):
        """That which it has chosen, as `described`; its usual bandwidth; and its gap."""
        cdef const Curve* curve = self.curve()
        cdef const Blend* blend = &curve.blend
        check(self.fit.chooses and curve.count > 0)
        return described(blend), usual_bandwidth(blend, &curve.passes.samples.x), blend.gap

    def weights(self, int number, double[::1] out not None):
        """Write over zeros those of the rows in this pass."""
        cdef const Pass* one = self.numbered(number)
        cdef const Curve* curve = self.curve()
        cdef Py_ssize_t i
        check(out.shape[0] == self.fit.table.rows)
        for i in range(one.samples.x.size):
            out[row_of(curve, one, i)] = one.samples.w[i] if one.samples.w else 1.0

    def visible(self, double[::1] out not None):
        """For a past with ties, write how many samples each row sees. Returns whether it is one."""
        cdef const Queries* rows = &self.curve().rows
        cdef Py_ssize_t i
        check(out.shape[0] == self.fit.table.rows)
        if not self.fit.table.plan.past or rows.found.step_min > 0:
            return False
        for i in range(rows.request.at.size):
            out[rows.rows[i] if rows.rows else i] = (
                rows.request.visible[i] if rows.request.visible else i + 1
            )
        return True

    def seen(self):
        """The bytes of hi, lo and w of the samples on a line, with any images."""
        cdef Samples seen = self.numbered(0).seen
        cdef Py_ssize_t n = seen.x.size
        hi, lo = copy_of_doubles(seen.x.hi, n), copy_of_doubles(seen.x.lo, n)
        return hi, lo, copy_of_doubles(seen.w, n)

    def usual_size(self, const double[::1] sizes not None):
        """Of absolute residuals, one for each row, by the rule of the robust passes."""
        cdef Threads threads = Threads(self.workers)
        cdef Runner* runner = &threads.team.runner
        cdef const Curve* curve = self.curve()
        cdef Pool pool = Pool(NULL, 0)
        cdef const double* own
        cdef double usual = 0
        cdef int status
        check(sizes.shape[0] == self.fit.table.rows and curve.passes.samples.y.columns == 1)
        with nogil:
            own = values_at(&sizes[0], curve.origins, curve.passes.samples.x.size, &pool, runner)
            status = drain(&pool, pool.status or usual_size(curve, own, &usual, runner))
        threads.finish(status)
        return usual


def bisquare(double[::1] sizes not None, double usual):
    """Replace absolute residuals by their weights in a robust pass."""
    with nogil:
        weigh_by_bisquare(&sizes[0], sizes.shape[0], usual)
