# A block of queries, whose kernel is a function of the query times one of the sample, or a short
# series of such products. Each query multiplies the prefix sums of its two sides by its own
# factors.
#
# Uses shared: tolerances, costs
# Uses base: simd, positions, solve, chebyshev
# Uses common: job, proof, short_window, power_sums
# Uses prefix: tables

cdef enum:
    # exp(a t) to this degree, times exp(-t**2 / 2), errs by 2e-16 of its peak for |a| <= 1/2.
    GAUSSIAN_DEGREE = 20
    MOST_FULL_ROWS = 8  # powers of w; with more, only half a page fits the first-level cache

cdef double[GAUSSIAN_DEGREE + 2] SERIES_STEPS  # from a term of exp to the next but one
SERIES_STEPS[:] = [1 / ((k + 1.0) * (k + 2.0)) for k in range(GAUSSIAN_DEGREE + 2)]


cdef struct Block:
    Side sides[2]  # the left and the right
    int count  # of the sides that are used
    int kernel_degree
    double sizes[GAUSSIAN_DEGREE + 1]  # each even power's share in the error of a sum
    double outside  # a bound on the weight that is left out
    double errors[HIGHEST_DEGREE + 1]  # of a Gaussian's sums, in the current pages
    double heaviest  # of the samples' weights
    bint scaled  # if not, the weights of each query may be off by a common factor


cdef Block* new_block(Job* job, int kernel_degree) noexcept nogil:
    """Or NULL. `discard_block` frees it."""
    cdef size_t row = (2 * kernel_degree + 3 * job.plan.degree + 2) * TABLE_ROW
    cdef int i, count = 1 if job.plan.past and job.plan.kernel != UNIFORM else 2
    cdef Block* block = <Block*>malloc(sizeof(Block) + (count * row + 8) * sizeof(double))
    job.failed |= not block
    if not block:
        return NULL
    block.count, block.kernel_degree, block.outside = count, kernel_degree, 0
    block.heaviest = job.scale.heaviest_sample
    block.scaled = job.target.quantity != ESTIMATE or job.target.max_variance < INFINITY
    for i in range(count):
        block.sides[i].table = <double*>aligned(block + 1) + i * row
        block.sides[i].checkpoints, block.sides[i].most_checkpoints = NULL, 0
        block.sides[i].forward, block.sides[i].counted = i == 0, False
        block.sides[i].edge = Edge(0, True)
    if job.windows.gap >= 0:
        block.sides[0].edge = Edge(-job.windows.gap, False)
        block.sides[1].edge = Edge(job.windows.gap, True)
    return block


cdef void discard_block(Block* block) noexcept nogil:
    cdef int i
    if block:
        for i in range(block.count):
            free(block.sides[i].checkpoints)
        free(block)


cdef inline void frame_block(
    const Job* job, Block* block, Frame frame, int near_degree
) noexcept nogil:
    """Within the runs, the kernel is a series of the near degree. Nothing lies beyond them yet."""
    cdef Side* side
    cdef int i
    for i in range(block.count):
        side = block.sides + i
        side.powers = new_powers(job, frame, block.kernel_degree)
        side.rows_of_y = near_degree + job.plan.degree + 1
        side.rows_of_w = side.rows_of_y + job.plan.degree
        side.page_size = PAGE if side.rows_of_w < MOST_FULL_ROWS else PAGE // 2
        clear_moments(&side.powers, &side.beyond)


cdef Range fit_runs(Job* job, Block* block, Range queries) noexcept nogil:
    """Set the run of each side. If they pass too many samples, it is for the first query alone."""
    cdef Side* side
    cdef int i
    cdef bint sparse = False
    for i in range(block.count):
        side = block.sides + i
        side.run.begin = job.near = place_of(job, side.edge, queries.begin, job.near)
        side.run.end = place_of(
            job, side.edge, queries.end - 1, min(job.near + size(queries) - 1, job.plan.x.size)
        )
        sparse |= size(side.run) > SAMPLES_PER_PREFIX * size(queries) + PAGE
    if sparse:
        queries = leading_queries(job, queries, 1)
        for i in range(block.count):
            block.sides[i].run.end = block.sides[i].run.begin
    return queries


cdef void bound_errors(const Job* job, Block* block) noexcept nogil:
    cdef double growth = GAUSSIAN_CUTOFF + 1, outside = block.outside
    cdef int i, j, k
    for j in range(job.plan.degree + 1):
        block.errors[j], outside = outside + UNDERFLOW, outside * growth * growth
        for i in range(block.count):
            block.errors[j] += PROXY_SHARE * block.sizes[0] * block.sides[i].total.sums[0]
            for k in range(0, block.kernel_degree + 1, 2):
                block.errors[j] += block.sizes[k] * fabs(block.sides[i].total.sums[k + 2 * j])


cdef inline void add_side_sums(
    const Side* side, Py_ssize_t query, Kernel kernel, vec factor, bint fresh, int degree,
    Sums* sums,
) noexcept nogil:
    """For a kernel of one term."""
    cdef Lookup spot
    cdef vec term
    cdef int k
    find_spot(side, query, &spot)
    for k in range(2 * degree + 1):
        if kernel == UNIFORM and not k and side.counted:
            term = spot.places if side.forward else <double>size(side.page) - spot.places
            term += side.carried.sums[0]
        else:
            term = entries(side, &spot, k)
        sums.of_w[k] = term if fresh else sums.of_w[k] + factor * term
    for k in range(degree + 1):
        term = entries(side, &spot, 2 * degree + 1 + k)
        sums.of_y[k] = term if fresh else sums.of_y[k] + factor * term


cdef inline void add_series(
    const Side* side, const Lookup* spot, const vec* series, bint of_y, int count, vec* sums
) noexcept nogil:
    """Sum j gains series[k] times the power k + j. There are zeros round the series."""
    cdef const double* beyond = side.carried.sums + of_y * side.powers.of_w
    cdef int j, k, rows = side.rows_of_y if of_y else side.rows_of_w
    cdef vec term
    for k in range(rows):
        term = entries(side, spot, of_y * side.rows_of_w + k)
        for j in range(count):
            sums[j] += series[k - j] * term
    for k in range(rows, side.powers.of_y if of_y else side.powers.of_w):
        for j in range(count):
            sums[j] += series[k - j] * beyond[k]


cdef inline vec gaussian_sums(
    const Block* block, Py_ssize_t query, vec t, vec* series, int degree, Sums* sums
) noexcept nogil:
    """Returns the logarithm of the factor that the true weights have over these."""
    cdef const Powers* powers = &block.sides[0].powers
    cdef vec a = t + powers.lead, square = a * a, even = splat(1), odd = a
    cdef Lookup spot
    cdef int i, k
    for k in range(0, block.kernel_degree + 1, 2):
        series[k], series[k + 1] = even, odd
        even *= square * SERIES_STEPS[k]
        odd *= square * SERIES_STEPS[k + 1]
    series[block.kernel_degree + 1] = splat(0)
    clear_sums(sums, degree)
    for i in range(block.count):
        find_spot(block.sides + i, query, &spot)
        add_series(block.sides + i, &spot, series, False, 2 * degree + 1, sums.of_w)
        add_series(block.sides + i, &spot, series, True, degree + 1, sums.of_y)
    for k in range(degree + 1):
        sums.error[k] = splat(block.errors[k])
    return a * (powers.lead - 0.5 * a)


cdef inline vec block_sums(
    const Block* block, Py_ssize_t query, vec t, Kernel kernel, int degree, Sums* sums
) noexcept nogil:
    """The same for the other kernels."""
    cdef const Powers* powers = &block.sides[0].powers
    cdef vec u = t * powers.stretch, factor = 2.0 * u if kernel == EXPONENTIAL else splat(1)
    cdef int k
    add_side_sums(block.sides, query, kernel, factor, True, degree, sums)
    if block.count > 1:
        if kernel == EXPONENTIAL:
            exponentiate(&factor, 1)
        add_side_sums(block.sides + 1, query, kernel, factor, False, degree, sums)
    for k in range(degree + 1):
        sums.error[k] = PLAIN_ERROR * (sums.of_w[2 * k] + PROXY_SHARE * sums.of_w[0]) + UNDERFLOW
    return -u


cdef inline bint answer_vectors(
    const Job* job, const Block* block, Range queries, Kernel kernel, int degree
) noexcept nogil:
    cdef Job local = job[0]  # a copy, which no store can change
    cdef const Powers* powers = &block.sides[0].powers
    cdef vec series[GAUSSIAN_DEGREE + 4 * HIGHEST_DEGREE + 2]
    cdef vec value[MAX_TERMS]
    cdef vec asked[MAX_TERMS]
    cdef vec t = splat(0), factor, rise
    cdef bint mean = degree == 0 and not block.scaled
    cdef unsigned unproven = 0
    cdef Py_ssize_t i, count
    cdef Sums sums
    cdef int k
    if kernel == GAUSSIAN:
        clear(series, 2 * degree)
        clear(series + block.kernel_degree + 2 * degree + 1, 2 * degree)
    i = queries.begin
    while i < queries.end:
        count = queries.end - i
        if not mean or kernel == GAUSSIAN or kernel == EXPONENTIAL and block.count > 1:
            t = offsets(local.at, i, count, powers.frame.centre) * powers.frame.per_radius
            t = keep(first_lanes(count), t) if count < LANES else t
        if kernel == GAUSSIAN:
            factor = gaussian_sums(block, i, t, series + 2 * degree, degree, &sums)
        else:
            factor = block_sums(block, i, t, kernel, degree, &sums)
        if mean:
            rise = confined(&local, powers.frame.base + proven_mean(&sums))
        else:
            if kernel != UNIFORM and block.scaled:
                exponentiate(&factor, 1)
                for k in range(2 * degree + 1):
                    sums.of_w[k] *= factor
                for k in range(degree + 1):
                    sums.of_y[k] *= factor
                    sums.error[k] *= factor
            sums.heaviest = vmin(sums.of_w[0], splat(block.heaviest))
            shifted_targets(&local, t, value, asked, degree)
            rise = proven_rise(&local, &sums, value, asked, False, degree)
            rise = answer_from(&local, powers, rise)
        if count >= LANES:
            store(local.out.values + i, rise)
            unproven |= ALL_LANES ^ lanes_set(finite(rise))
        else:
            store_some(local.out.values + i, rise, count)
            unproven |= lanes_set(first_lanes(count)) & ~lanes_set(finite(rise))
        i += LANES
    return not unproven


cdef inline bint answer_of_kernel(
    const Job* job, const Block* block, Range queries, Kernel kernel
) noexcept nogil:
    if job.plan.degree == 0:
        return answer_vectors(job, block, queries, kernel, 0)
    if job.plan.degree == 1:
        return answer_vectors(job, block, queries, kernel, 1)
    if job.plan.degree == 2:
        return answer_vectors(job, block, queries, kernel, 2)
    return answer_vectors(job, block, queries, kernel, 3)


cdef bint answer_in_pages(const Job* job, const Block* block, Range queries) noexcept nogil:
    if job.plan.kernel == GAUSSIAN:
        return answer_of_kernel(job, block, queries, GAUSSIAN)
    if job.plan.kernel == EXPONENTIAL:
        return answer_of_kernel(job, block, queries, EXPONENTIAL)
    return answer_of_kernel(job, block, queries, UNIFORM)


cdef bint answer_block(Job* job, Block* block, Range queries) noexcept nogil:
    """Write an answer or NaN for each query, and return whether all are proven."""
    cdef Range part, listed = Range(queries.begin, queries.begin)
    cdef bint moved_on, proven = True
    cdef int i
    for i in range(block.count):
        if not open_side(job, block.sides + i):
            return True
    while listed.end < queries.end:
        listed = Range(listed.end, min(listed.end + PLACES, queries.end))
        for i in range(block.count):
            find_places(job, block.sides + i, listed)
        part = Range(listed.begin, listed.begin)
        while part.end < listed.end:
            part, moved_on = Range(part.end, listed.end), False
            for i in range(block.count):
                moved_on |= reach_place(
                    job.plan, block.sides + i, place_in(block.sides + i, part.begin)
                )
                part.end = end_in_page(block.sides + i, part)
            if moved_on and job.plan.kernel == GAUSSIAN:
                bound_errors(job, block)
            proven &= answer_in_pages(job, block, part)
    return proven
