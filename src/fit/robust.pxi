# Cleveland's passes, whose bisquare weights take the influence of outliers away.
#
# Uses shared: tolerances, selection
# Uses driver: chunks, pool, sort, requests
# Uses chain: blend
# Uses fit: copies, queries, engine, curve, solve

cdef enum:
    MOST_ROBUST_PASSES = 100  # two or three are usual

cdef double CUTOFF = 6.0  # median absolute residuals, beyond which a sample has no weight

# Against the mean absolute residual, one this small is rounding. The value is that of R's lowess.
cdef double NEGLIGIBLE = 1e-7

# Normal noise has one residual in 186 under a hundredth of the median. Ten times as many are a sign
# of stretches with no noise.
cdef double TINY = 0.01, TINY_SHARE = 0.05

# A Gaussian this many times narrower than the bandwidth ends about a bandwidth away: a mean with it
# moves by less than UNMOVED for what lies further. That is ten times the engine's error.
cdef double NARROWING = 5.0, UNMOVED = 1e-9


cdef double next_uniform(uint64_t* state) noexcept nogil:
    """O'Neill's PCG64, whose state is a high and a low word. The labels decide a few borderline
    samples, so they are those of NumPy's generator with the seed 0, which anyone can repeat."""
    cdef uint64_t high = 0x2360ED051FC65DA4ULL, low = 0x4385DF649FCCF645ULL, half = 0xFFFFFFFFULL
    cdef uint64_t a = state[1] >> 32, b = state[1] & half, product = state[1] * low
    cdef uint64_t middle = a * (low & half) + (b * (low & half) >> 32), bits
    cdef uint64_t carry = a * (low >> 32) + (middle >> 32)
    carry += (b * (low >> 32) + (middle & half)) >> 32
    state[0] = state[0] * low + state[1] * high + carry + 0x418DDADB3AF71A82ULL
    state[1] = product + 0x588133BC447873A9ULL
    state[0] += state[1] < product
    bits = state[0] ^ state[1]
    bits = bits >> (state[0] >> 58) | bits << (-(state[0] >> 58) & 63)
    return (bits >> 11) * 2.0 ** -53


cdef double rounding_of(const double* sizes, Py_ssize_t count) noexcept nogil:
    """No sum overflows."""
    cdef double total = 0, share = 1.0 / count
    cdef Py_ssize_t i
    for i in range(count):
        total += sizes[i] * share
    return NEGLIGIBLE * total


cdef int mark_flat(
    const Curve* curve, const Py_ssize_t* values, Py_ssize_t distinct, unsigned char* flat,
    Pool* pool, Runner* runner,
) noexcept nogil:
    """For each sample of the last pass, whether y is constant within a bandwidth of it.

    It is where a local mean of random labels for the values is the sample's own label, so that
    their sizes play no part. `values` numbers those of the first pass.
    """
    cdef const Pass* last = curve.passes + curve.count - 1
    cdef Py_ssize_t i, n = last.samples.x.size
    cdef Py_ssize_t* counts = rows_from(pool, distinct)
    cdef double* drawn = doubles_from(pool, distinct)
    cdef double* labels = doubles_from(pool, n)
    cdef double* means = doubles_from(pool, n)
    cdef Window window = curve.window
    cdef Tally unused = Tally(0, 0, 0)
    cdef uint64_t[2] random = [0x1AA1B5345996452DULL, 0x09585EB7A69561E3ULL]
    cdef Request request
    cdef Pass one
    cdef int status
    if pool.status:
        return pool.status
    memset(counts, 0, distinct * sizeof(Py_ssize_t))
    for i in range(n):
        counts[values[last.kept[i] if last.kept else i]] += 1
    for i in range(distinct):
        drawn[i] = next_uniform(random) if counts[i] else 0.0
    for i in range(n):
        labels[i] = drawn[values[last.kept[i] if last.kept else i]]
        flat[i] = counts[values[last.kept[i] if last.kept else i]] > 1
    if not memchr(flat, 1, n):
        return 0
    window.plan.degree, window.plan.control = 0, curve.fit.table.plan.control
    if curve.blend.count:
        window.plan.bandwidth = usual_bandwidth(&curve.blend, &curve.passes.samples.x)
    if window.plan.neighbors:
        window.plan.kernel, window.plan.neighbors = TRICUBE, min(window.plan.neighbors, n)
    elif not traits(window.plan.kernel).compact:
        window.plan.bandwidth /= like_reach(window.plan.kernel, NARROWING)
    fit_window(&window, curve.fit, last.samples.x)
    memset(&one, 0, sizeof(one))
    status = open_pass(
        &one, curve.fit, &window, Samples(last.samples.x, dense(labels, 1), NULL), pool, runner
    )
    request = new_request(one.samples.x, ESTIMATE, 0, True)
    status = status or ask_engine(
        &one, curve.fit, &request, curve.rows.found.ordered, means, &unused, runner
    )
    close_pass(&one)
    for i in range(0 if status else n):
        flat[i] &= fabs(means[i] - labels[i]) < UNMOVED
    return status


cdef Py_ssize_t number_values(
    const double* y, Py_ssize_t count, Py_ssize_t* values, Pool* pool, Runner* runner
) noexcept nogil:
    """Number them in ascending order. Returns how many are distinct."""
    cdef Py_ssize_t* order = rows_from(pool, count)
    cdef Axis axis = Axis(y, NULL, count)
    cdef Py_ssize_t i, distinct = 0
    pool.status = pool.status or order_rows(&axis, 1, order, runner)
    for i in range(0 if pool.status else count):
        distinct += not i or y[order[i]] != y[order[i - 1]]
        values[order[i]] = distinct - 1
    return distinct


cdef double size_where_noisy(
    const Curve* curve, const double* sizes, double median, bint exact, Pool* pool, Runner* runner
) noexcept nogil:
    """Samples that are fitted exactly say nothing of the noise at the others. Counted in, they
    would bring the median down until every other sample was an outlier."""
    cdef const Pass* last = curve.passes + curve.count - 1
    cdef Py_ssize_t i, row, count = 0, n = curve.passes.samples.x.size
    cdef Py_ssize_t* values = rows_from(pool, n)
    cdef Py_ssize_t distinct = number_values(
        <const double*>curve.passes.samples.y.data, n, values, pool, runner
    )
    cdef unsigned char* flat = <unsigned char*>from_pool(pool, n, 1)
    cdef unsigned char* levels = <unsigned char*>from_pool(pool, distinct, 1)
    cdef double* noisy = doubles_from(pool, n)
    cdef double rounding, usual
    pool.status = pool.status or mark_flat(curve, values, distinct, flat, pool, runner)
    if pool.status:
        return 0
    memset(levels, 0, distinct)
    for i in range(last.samples.x.size):
        row = last.kept[i] if last.kept else i
        noisy[count] = sizes[row]
        count += not flat[i]
        levels[values[row]] |= flat[i]
    rounding = rounding_of(noisy, count) if count else 0.0
    if count and CUTOFF * median_of(noisy, count) <= rounding:
        row, count = count, 0
        for i in range(row):
            noisy[count] = noisy[i]
            count += noisy[i] > rounding
    if not count:
        return 0
    usual = max(median, median_of(noisy, count))
    # Exact steps have no outliers, if every value of y is one of their levels.
    exact &= kernels.largest_size(sizes, n) < CUTOFF * usual
    return 0.0 if exact and not memchr(levels, 0, distinct) else usual


cdef int usual_size(
    const Curve* curve, const double* sizes, double* usual, Runner* runner
) noexcept nogil:
    """Of the samples' absolute residuals: their median where there is noise, or 0 if there is
    nothing to reject."""
    cdef Py_ssize_t i, tiny = 0, n = curve.passes.samples.x.size
    cdef Pool pool = Pool(NULL, 0)
    cdef double* copy = <double*>values_at(sizes, NULL, n, &pool, runner)
    cdef double median
    cdef bint exact
    if pool.status:
        return drain(&pool, 0)
    usual[0] = median = median_of(copy, n)
    give_back(&pool, copy)
    exact = CUTOFF * median <= rounding_of(sizes, n)
    for i in range(n):
        tiny += sizes[i] < TINY * median
    if exact or not tiny < TINY_SHARE * n:
        usual[0] = size_where_noisy(curve, sizes, median, exact, &pool, runner)
    return drain(&pool, interruption(runner))


cdef void weigh_by_bisquare(double* sizes, Py_ssize_t count, double usual) noexcept nogil:
    """The weights take the place of the sizes."""
    cdef double share, cutoff = min(CUTOFF * usual, DBL_MAX)
    cdef Py_ssize_t i
    for i in range(count):
        share = min(sizes[i], cutoff) / cutoff
        sizes[i] = (1 - share * share) * (1 - share * share)


cdef int add_pass(Curve* curve, double* weights, Runner* runner) noexcept nogil:
    """Of the samples that keep some weight, if any do."""
    cdef Samples samples = curve.passes.samples
    cdef Pass* one = curve.passes + curve.count
    cdef Py_ssize_t i, count = 0, n = samples.x.size
    cdef Pool* pool = &curve.pool
    cdef Py_ssize_t* kept = rows_from(pool, n)
    for i in range(n if kept else 0):
        weights[count], kept[count] = weights[i] * (samples.w[i] if samples.w else 1.0), i
        count += weights[count] > 0
    if not count:
        return pool.status
    if count < n:
        samples.x = positions_at(samples.x, curve.fit.axes, kept, count, pool, runner)
        samples.y, one.kept = gathered(samples.y, kept, count, pool, runner), kept
    samples.w = weights
    return add_to_passes(curve, samples, runner)


cdef int run_passes(Curve* curve, Runner* runner) noexcept nogil:
    """After the first."""
    cdef Request request = new_request(Axis(NULL, NULL, 0), ESTIMATE, 0, True)
    cdef const double* y = <const double*>curve.passes.samples.y.data
    cdef Py_ssize_t i, n = curve.passes.samples.x.size
    cdef Queries own = own_queries(curve, &request)
    cdef Tally unused = Tally(0, 0, 0)
    cdef int _, status = measure(curve, &own, &curve.pool, runner)
    cdef double* sizes
    cdef double usual
    for _ in range(curve.fit.robust):
        sizes = doubles_from(&curve.pool, n)
        status = status or curve.pool.status or solve(
            curve, own, -1, dense(sizes, 1), &unused, runner
        )
        for i in range(0 if status else n):  # halves, since y may be close to overflowing
            sizes[i] = fabs(0.5 * y[i] - 0.5 * sizes[i])
        status = status or usual_size(curve, sizes, &usual, runner)
        if status or not usual > 0:
            break
        weigh_by_bisquare(sizes, n, usual)
        status = add_pass(curve, sizes, runner)
    give_back(&curve.pool, own.request.widths)
    return status
