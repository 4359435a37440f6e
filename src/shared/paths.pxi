# The decision table: which paths may serve a request. Each query takes the first of them, from
# the top, that pays on its data (costs.pxi) and can keep the promise there.
#
#   one dimension                                        chosen in
#     |- many columns, short windows   SHARED_WEIGHTS    special/shared_weights.pxi
#     |    with holes of their own     MASKED_COLUMNS    series/columns.pxi
#     |- unsorted, or a reused fit     CELL_GRID         driver/evaluate.pxi
#     v  sort
#     |- even samples, at themselves   TRAILING_MEAN     driver/trailing_mean.pxi
#     |                                TWO_STAGE_FILTER  driver/even_filter.pxi
#     |                                EVEN_FILTER
#     v  chunks of sorted queries
#     |- a chunk of one query          SINGLE_QUERY      kernels/route.pxi
#     |- short windows on a lattice    MASKED_FILTER
#     |- a Gaussian on both sides      SORTED_CELLS
#     |    its variance                CELL_VARIANCES
#     |- a Gaussian, past or with gap  CUT_GAUSSIAN
#     |- the exponential kernel        RECURSIONS
#     |- the uniform kernel            BOX_SUMS
#     |- any compact kernel            SLIDING_SUMS
#     v  what is left or unproven
#     |- up to 256 samples             SHORT_WINDOW      direct/schedule.pxi
#     `- anything                      DIRECT_SUMS
#
#   several dimensions
#     |- a Gaussian on two axes        CELLS_2D          space/evaluate_nd.pxi
#     |- a mean or a density           RUNNING_SUMS      nd/evaluate.pxi
#     |- a well-conditioned fit        NORMAL_EQUATIONS  nd/least_squares.pxi
#     `- anything                      DIRECT_SUMS_ND
#
# Uses shared: costs

cdef extern from "atomic.h" nogil:
    Py_ssize_t atomic_add(Py_ssize_t* total, Py_ssize_t amount)

cdef enum Path:
    # Exactly one of these answers each query, and counts it.
    SHARED_WEIGHTS
    CELL_GRID
    TRAILING_MEAN
    TWO_STAGE_FILTER
    EVEN_FILTER
    SINGLE_QUERY
    MASKED_FILTER
    SORTED_CELLS
    CELL_VARIANCES
    CUT_GAUSSIAN
    RECURSIONS
    BOX_SUMS
    SLIDING_SUMS
    SHORT_WINDOW
    DIRECT_SUMS
    CELLS_2D
    RUNNING_SUMS
    NORMAL_EQUATIONS
    DIRECT_SUMS_ND
    # Shortcuts within those. Each counts the queries or samples that it was used for.
    PROXY_TREE  # moments of long runs of samples, from nodes
    SUBCELL_MOMENTS  # the grid's moments, without bucketing the samples
    PARTIAL_SORT  # of just the samples near the queries that the grid left
    CELL_INTERPOLATION  # between estimates at Chebyshev nodes
    RECURSION_BLOCKS  # vectors of samples, where the recursions need no care
    MASKED_COLUMNS  # what it cannot prove is done again, a column at a time
    RUNNING_QUANTILE  # of the uniform kernel, by ranks
    QUANTILE_TUBES  # lines at many queries, from the samples near them alone
    DECAYED_MOMENTS  # sums and second moments of the exponential kernel's past, by a recursion
    GROUP_SWEEP  # the same and the mean, for groups whose rows are mixed
    BOX_MOMENTS  # those of the uniform kernel, by suffix and prefix sums
    BOX_LAGS  # short windows of the past, as sums over shifted vectors
    PROXIES  # in place of dense runs, in the direct sums
    DIRECT_INTERPOLATION
    FLAT_RUNS  # a likelihood's limit, within a long run of zeros or of successes
    NEARBY_SAMPLES  # a sparse Gaussian window, tried before a search for the reach
    QUERY_BOXES  # for the queries of a cell that its tile leaves
    PATCHES  # grids of their own, for the crowded parts of samples that one cannot cover
    FUSED_GAUSSIAN  # running sums that stay in registers
    PATH_COUNT

# Samples some cells beyond those that determine a fit are exp(-98) times lighter (MARGIN_CELLS), so
# they change nothing if the weights differ by no more than this factor.
cdef double EVEN_WEIGHTS = 1e8

cdef double WIDEST_CELLS = 1e300  # of the bandwidth; the centres of wider cells may overflow
cdef double SMALLEST_PREFIXED = 1e-290  # of the bandwidth; a frame's unit may be far smaller
cdef double WIDEST_GAP = 8.0  # bandwidths, for prefix sums, which must reach well beyond it


cdef inline uint64_t path_if(Path path, bint applies) noexcept nogil:
    return <uint64_t>(applies != 0) << <int>path


cdef inline bint among(uint64_t paths, Path path) noexcept nogil:
    return paths >> <int>path & 1


cdef inline void count_path(const PathControl* control, Path path, Py_ssize_t count) noexcept nogil:
    if control.counts:
        atomic_add(control.counts + <int>path, count)


cdef inline bint at_samples(const Plan* plan, const Request* request) noexcept nogil:
    cdef const Axis* at = &request.at
    return at.hi == plan.x.hi and at.lo == plan.x.lo and at.size == plan.x.size


cdef inline Py_ssize_t place_among_samples(const Plan* plan, const Axis* at) noexcept nogil:
    """If the queries are a run of the samples themselves, where that begins; or else -1."""
    cdef size_t first = (<size_t>at.hi - <size_t>plan.x.hi) // sizeof(double)
    if at.size > plan.x.size or first > <size_t>(plan.x.size - at.size):
        return -1
    return <Py_ssize_t>first if at.lo == (plan.x.lo + first if plan.x.lo else NULL) else -1


cdef inline bint has_uneven_weights(const Plan* plan) noexcept nogil:
    """Whether a sample may count from beyond the usual window."""
    return plan.survey.w_max > EVEN_WEIGHTS * plan.survey.w_min


cdef inline bint is_gaussian_mean(const Plan* plan, int derivative) noexcept nogil:
    """With samples on both sides alike, a local line has the weights of a mean."""
    cdef bint symmetric = not plan.past and not plan.neighbors
    return plan.kernel == GAUSSIAN and symmetric and plan.degree < 2 and not derivative


cdef inline bint may_trail(const Plan* plan, const Request* request) noexcept nogil:
    return (
        plan.kernel == UNIFORM and plan.past and request.gap < 0
        and request.quantity in (ESTIMATE, TOTAL, DEVIATION)
        and not (plan.degree or plan.w or plan.neighbors or plan.direct or request.visible)
        and not among(plan.control.off, TRAILING_MEAN)
    )


cdef inline bint is_moment(Quantity quantity) noexcept nogil:
    return TOTAL <= quantity <= CORRELATION


cdef inline bint may_decay(const Plan* plan) noexcept nogil:
    """Whether a state of fixed size can stand for the past."""
    return (
        plan.kernel == EXPONENTIAL and plan.past and not (plan.neighbors or plan.direct)
        and SMALLEST_PREFIXED < plan.bandwidth < WIDEST_CELLS
    )


cdef inline bint may_box(const Plan* plan) noexcept nogil:
    return plan.kernel == UNIFORM and not (
        plan.degree or plan.neighbors or among(plan.control.off, BOX_MOMENTS)
    )


cdef inline bint may_box_means(const Plan* plan, const Request* request) noexcept nogil:
    """Where the blocks of BOX_SUMS would not pay. Plain means are never in doubt."""
    return (
        request.quantity == ESTIMATE and (request.rule.strict or plan.x.size <= MOST_BOXED_MEANS)
        and may_box(plan) and not (plan.w or plan.direct or among(plan.control.off, BOX_SUMS))
    )


cdef inline uint64_t paths_for_samples(const Plan* plan) noexcept nogil:
    """What is prepared before any request."""
    return ~plan.control.off & (
        path_if(PROXY_TREE, not plan.direct)
        | path_if(SUBCELL_MOMENTS, not plan.has_y)
    )


cdef inline uint64_t paths_for(const Plan* plan, const Request* request) noexcept nogil:
    cdef Traits kernel = traits(plan.kernel)
    cdef const Survey* survey = &plan.survey
    cdef Quantity quantity = request.quantity
    cdef bint newton = plan.family != LEAST_SQUARES and quantity == ESTIMATE
    # Sums of powers of u give the answer, and common/proof.pxi can check it.
    cdef bint provable = not (
        plan.direct or newton or plan.degree > HIGHEST_DEGREE or request.sums != NULL
        or quantity in (VARIANCE, NOISE, WIDTH, CUMULATIVE)
    )
    cdef bint excludes = plan.past or request.gap >= 0  # some samples near the query
    # The answer is an analytic function of the query.
    cdef bint smooth = kernel.analytic and not (excludes or plan.neighbors)
    cdef bint fixed = not (plan.neighbors or request.widths)
    cdef bint fixed_gaussian = plan.kernel == GAUSSIAN and fixed
    cdef bint prefixes = (
        provable and fixed and SMALLEST_PREFIXED < plan.bandwidth < WIDEST_CELLS
        and request.gap <= WIDEST_GAP * plan.bandwidth
    )
    cdef bint dense = request.at.size > plan.x.size // SAMPLES_PER_RECURSION
    if request.summary:
        return path_if(RECURSIONS, True) | ~plan.control.off & path_if(RECURSION_BLOCKS, True)
    cdef bint cells = provable and fixed_gaussian and not excludes and plan.bandwidth < WIDEST_CELLS
    cdef bint variances = (
        quantity in (VARIANCE, NOISE) and plan.degree <= HIGHEST_DEGREE and not plan.direct
        and SMALLEST_PREFIXED < plan.bandwidth < WIDEST_CELLS and request.sums == NULL
        and (quantity == VARIANCE or 0 <= survey.y_min <= survey.y_max < 1e6 * survey.w_max)
    )
    cdef bint filters = (
        provable and quantity == ESTIMATE and request.gap < 0 and request.widths == NULL
        and place_among_samples(plan, &request.at) >= 0 and request.at.size > FEWEST_SAMPLES
        and request.visible == NULL
    )
    return ~plan.control.off & (
        path_if(SHARED_WEIGHTS, True)
        | path_if(CELL_GRID, cells and quantity != LEVERAGE and plan.family == LEAST_SQUARES)
        | path_if(TWO_STAGE_FILTER, filters and is_gaussian_mean(plan, request.derivative))
        | path_if(EVEN_FILTER, filters)
        | path_if(SINGLE_QUERY, provable and plan.degree < 2 and (fixed or kernel.compact))
        | path_if(MASKED_FILTER, prefixes and request.gap < 0 and plan.degree < 3)
        | path_if(SORTED_CELLS, cells)
        | path_if(CELL_VARIANCES, variances and fixed_gaussian and smooth and request.extrapolate)
        | path_if(CUT_GAUSSIAN, prefixes and fixed_gaussian and excludes)
        | path_if(RECURSIONS, prefixes and plan.kernel == EXPONENTIAL and dense)
        | path_if(BOX_SUMS, prefixes and plan.kernel == UNIFORM and request.gap < 0)
        | path_if(SLIDING_SUMS, provable and kernel.polynomial)
        | path_if(SHORT_WINDOW, provable)
        | path_if(PARTIAL_SORT, not (survey.ordered or has_uneven_weights(plan)))
        | path_if(CELL_INTERPOLATION, cells)
        | path_if(RECURSION_BLOCKS, True)
        | path_if(BOX_LAGS, quantity == ESTIMATE and plan.past and not plan.w and plan.degree < 2)
        | path_if(PROXIES, not plan.direct)
        | path_if(DIRECT_INTERPOLATION, smooth and not plan.direct and request.sums == NULL)
        | path_if(FLAT_RUNS, newton and fixed and not (
            kernel.compact or plan.past or plan.direct or request.derivative or request.gap > 0
        ))
        | path_if(NEARBY_SAMPLES, not kernel.compact)
    )


cdef inline uint64_t paths_for_samples_nd(const SamplesND* samples) noexcept nogil:
    """Cells need the samples in their order."""
    cdef bint fixed_gaussian = samples.kernel == GAUSSIAN and not samples.neighbors
    return ~samples.control.off & path_if(
        CELLS_2D, fixed_gaussian and samples.axes == 2 and not samples.direct
    )


cdef inline uint64_t paths_for_nd(
    const SamplesND* samples, const RequestND* request
) noexcept nogil:
    cdef Quantity quantity = request.quantity
    cdef bint newton = samples.family != LEAST_SQUARES and quantity == ESTIMATE
    cdef bint of_weights = quantity == LEVERAGE or quantity >= DENSITY
    cdef bint mean = samples.degree == 0 or quantity >= DENSITY
    cdef bint cells = (
        among(paths_for_samples_nd(samples), CELLS_2D) and request.gap < 0
        and samples.columns < 2 and samples.degree < 2
    )
    cdef bint running = (
        mean and not samples.direct
        and (of_weights or quantity == ESTIMATE and samples.columns == 1)
    )
    cdef bint fixed_gaussian = samples.kernel == GAUSSIAN and not samples.neighbors
    return ~samples.control.off & (
        path_if(CELLS_2D, cells and (of_weights or quantity == ESTIMATE and not newton))
        | path_if(QUERY_BOXES, True)
        | path_if(RUNNING_SUMS, running)
        | path_if(NORMAL_EQUATIONS, not (mean or newton))
        | path_if(FUSED_GAUSSIAN, running and fixed_gaussian and request.gap < 0)
    )
