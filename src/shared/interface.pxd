# What the driver (_core.pyx) and each build of the kernels (kernels.pyx) agree on.

from libc.stdint cimport int64_t, uint64_t

from kernsmooth_core.capi cimport kernsmooth_sums

cdef extern from "tables.h":
    enum: NODES

    # kernel_shapes.py defines the kernels. Only those with code of their own are named here.
    ctypedef enum Kernel:
        GAUSSIAN "KERNEL_GAUSSIAN"
        EPANECHNIKOV "KERNEL_EPANECHNIKOV"
        TRICUBE "KERNEL_TRICUBE"
        UNIFORM "KERNEL_UNIFORM"
        EXPONENTIAL "KERNEL_EXPONENTIAL"
    enum: KERNEL_COUNT

    ctypedef struct Traits:
        bint compact  # it is 0 beyond one bandwidth, so a window omits no weight
        bint polynomial  # on its support it is (1 - |u|**inner)**outer. Any other is
        #                  exp(-|u|**inner / inner).
        bint analytic  # everywhere, so estimates can be interpolated
        bint closed  # it does not vanish at the edge of its support, and the edge counts
        bint kinked  # it follows a different formula on each side of 0
        int inner, outer

    Traits traits(Kernel kernel) noexcept nogil
    const char** KERNEL_NAMES

cdef enum:
    HIGHEST_DEGREE = 3  # that users may ask for, and that the fast paths serve
    MAX_DEGREE = 4  # an interval needs one more
    MAX_LEVELS = 20  # of the tree; its top node would span 2**66 samples
    MAX_AXES = 64
    MOST_CURVED_AXES = 5  # for degree 2
    MAX_BASIS = MAX_AXES + 1
    BOX_LEAF = 64  # samples
    LONG_PASS = 16384  # samples, over which a pass takes far longer than asking a Watch


cdef enum Family:
    LEAST_SQUARES
    BINOMIAL
    POISSON


cdef enum Quantity:
    ESTIMATE
    LEVERAGE  # inv(S)[0, 0] for weights relative to the largest: a sample's own share, over its w
    VARIANCE  # the sum of the squared equivalent weights
    NOISE  # of those times each sample's variance, where y is that variance times w
    WIDTH  # the distance to the k-th nearest sample, or to the nearest
    QUANTILE, TOTAL, DEVIATION, COVARIANCE, CORRELATION  # which statistics/ makes
    # The rest are of the weights alone.
    DENSITY
    LOG_DENSITY
    MEAN_U  # of u = (x - a) / bandwidth, with the weights w K(u); 0 in an empty window
    MEAN_SQUARE  # of u**2
    CUMULATIVE  # the weight that the kernels put left of the query; y is the running sum of w
    LINE_SUMS  # a LineSums for each query, which fit/ makes from the variance
    SPREAD  # the deviation of a blend's fits about it


cdef struct Range:
    Py_ssize_t begin, end


cdef struct Watch:
    # Long loops ask it whether the caller has given up, as on Ctrl-C. That is final. They then
    # fail as they do without memory, and what they wrote means nothing. Asking takes about 30 ns.
    bint (*stopped)(Watch* watch) noexcept nogil


cdef inline bint stopped(Watch* watch) noexcept nogil:
    return watch != NULL and watch.stopped(watch)


cdef struct PathControl:
    # For tests and benchmarks, by the numbers of paths.pxi. It is all 0 in ordinary use.
    uint64_t off  # a bit for each path that is switched off
    Py_ssize_t* counts  # or NULL


cdef struct Point:
    double hi, lo


cdef struct Axis:
    # Position i is hi[i] + lo[i]. The second part holds the digits of a 64-bit integer that a
    # double has no room for, and is NULL where there are none.
    const double* hi
    const double* lo
    Py_ssize_t size


cdef struct Survey:
    # What one pass over the samples finds. The ranges mean nothing unless all is finite.
    bint finite
    bint ordered
    double x_min, x_max
    double step_min, step_max  # between neighbours in x, if ordered
    double y_min, y_max
    double w_min, w_max


cdef struct Proxies:
    # A run of samples, as signed weights at the Chebyshev nodes of its span. Any polynomial of
    # degree below NODES has the same weighted sums over the proxies as over the samples.
    Point first
    double radius  # half the span
    double base  # the first y
    double unit  # the weights are in this unit, a power of two; 0 if there are no proxies
    double w[NODES]
    double wy[NODES]  # of w * (y - base)
    double ww[NODES]  # of w * w


cdef struct Plan:
    Axis x
    const double* y
    bint has_y  # if not, x stands in for it
    const double* z  # a second series, for a covariance; or NULL
    const double* w  # positive; NULL for equal weights
    Kernel kernel
    double bandwidth
    Py_ssize_t neighbors  # if not 0, each query brings its own bandwidth, for about so many samples
    bint past
    int kinds  # if not 0, it is the causal default, and these are its rungs
    int degree
    bint direct
    PathControl control
    Family family  # it changes the estimates alone, which are then on the scale of its link
    Py_ssize_t* runs  # for a family, of separation.pxi
    Survey survey
    Proxies* tree
    Py_ssize_t level_start[MAX_LEVELS]


cdef struct Tally:
    # Undefined estimates, by cause.
    Py_ssize_t empty
    Py_ssize_t singular
    Py_ssize_t unstable


cdef inline bint count_undefined(
    Tally* tally, bint occupied, bint determined, bint stable, Py_ssize_t count
) noexcept nogil:
    """Count so many estimates under the first cause that applies. Returns whether one does."""
    if not occupied:
        tally.empty += count
    elif not determined:
        tally.singular += count
    elif not stable:
        tally.unstable += count
    return not (occupied and determined and stable)


cdef struct LineSums:
    # Of a local line at one query, in a form that merges with those of other samples. They are
    # weighted means, with u in bandwidths from the query.
    double log_weight
    double pivot  # the u of the heaviest sample
    double lean  # the mean u less that, over the variance: both may underflow
    double mean_y
    double log_variance  # of u
    double slope
    # The variance of mean_y, its covariance with the slope, and the slope's, for unit noise.
    double mean_variance, covariance, slope_variance


cdef struct Wide:
    # size * 2**exponent, for weights that may differ by more than doubles can.
    double size, exponent


cdef struct Summary:
    # All the samples up to a position, as the exponential kernel needs them: prefix/summary.pxi.
    # It starts as zeros. Pickles of streams hold these doubles in this order.
    double samples  # 1 once it has any
    Point last, anchor  # t is 0 at the first, and the kernel is 1 at the second
    double per_t  # 0 until two positions differ
    Wide pivots[HIGHEST_DEGREE + 1]
    double rows[HIGHEST_DEGREE + 1][HIGHEST_DEGREE + 1]
    double base
    double coefficients[HIGHEST_DEGREE + 1]
    double covariance[HIGHEST_DEGREE + 1][HIGHEST_DEGREE + 1]  # of those, if it is kept
    double height_base, height  # their sum is the fit at `last`
    # The samples at `last` that are yet to be added, as one.
    Wide tie_weight
    double tie_base, tie_rise, tie_variance
    double lowest, highest, heaviest  # of y and of the weights
    double covaries  # 1 if the covariance is to be kept even where no query needs it yet
    double spoilt  # 1 once a gap or an estimate was out of range


cdef enum:
    MEANS = 1
    LINES = 2
    CAUSAL_LEVELS = 16
    ERROR_KNOTS = 64
    DECAY_BLOCK = 256  # rows whose decays are taken at once


cdef struct HeldMean:
    double base, lag  # a mean is their difference


cdef struct Decayed:
    # All the samples up to a position, for running/decayed.pxi. It starts as zeros. Pickles of
    # streams hold these doubles in this order, and so for a Forecaster.
    Point last
    double per_weight  # 0 until it has a sample
    double mass, latest  # the total weight; the statistic at `last`
    HeldMean y, z
    double yy, zz, yz  # sums about the means. The first is the whole of a TOTAL.
    double squares, pairs  # of the weights


cdef struct Entity:
    # One group, whose `last` is that of its last row, present or not.
    Py_ssize_t count
    bint absent  # rows have come since its last sample, over which its weights fell to this share:
    double waited
    Decayed state
    double earlier  # the statistic of the samples before `last`, of which there are:
    Py_ssize_t earlier_count


cdef struct RungShares:
    double each[2][2][CAUSAL_LEVELS]  # by pace, kind and level


cdef struct Forecaster:
    # The state of the causal default: running/forecast.pxi. It starts as zeros.
    double rows
    Point last
    double step, block_rows, block_span  # the usual step of x, and those yet to be taken in
    double base, lowest, highest  # the last y, and their range
    double last_fall, last_rise  # by how much rows have lately passed its ends
    double first_weight, usual_weight, scale, last_error
    # By level, with x in usual steps back from the last, and y from the base.
    double mass[CAUSAL_LEVELS]
    double lag[CAUSAL_LEVELS]
    double mean[CAUSAL_LEVELS]
    double spread[CAUSAL_LEVELS]
    double cross[CAUSAL_LEVELS]
    double slope[CAUSAL_LEVELS]
    RungShares shares, variance_shares
    double variance[CAUSAL_LEVELS + 8]  # the last is repeated
    double below[ERROR_KNOTS]  # the distribution function of the standardised errors


cdef struct Rule:
    bint quiet  # there is a rule, so an empty window is not told
    bint strict  # the past leaves out the samples at the query's own x
    Py_ssize_t fewest  # rows that a window needs
    Py_ssize_t earlier  # samples that came before those of the plan
    double ddof


cdef struct Request:
    Axis at
    # A bandwidth for each query, or NULL. Only a plan with neighbours takes them, and they must
    # vary as distances to neighbours do. check_widths, in the driver, refuses any others.
    const double* widths
    # A query sees all the samples at its own position. With `past`, a row sees no later row:
    bint own  # the queries are the last samples, one each
    const double* visible  # or for each query, how many of the sorted samples come up to its row
    Quantity quantity
    int derivative
    bint extrapolate
    double gap  # samples this near to the query are left out; negative for none
    double total  # for a density, the sum of the weights over the largest
    LineSums* sums  # if not NULL, takes those of each of the sorted queries
    # Or NULL. For estimates of the exponential kernel's past, it stands for earlier samples, and
    # takes in those of the plan. The plan may then have none.
    Summary* summary
    void* state  # likewise, a Decayed or a Forecaster; or NULL
    double level  # of a quantile
    Rule rule
    Watch* watch  # or NULL


cdef struct Trend:
    # A line through (x, y), and the level of a second series.
    Point x
    double y, slope, z


cdef struct Matrix:
    char* data
    Py_ssize_t columns
    Py_ssize_t row_stride, column_stride  # in bytes


cdef struct Trailing:
    # One dense column, or adjacent ones, whose windows each hold so many rows.
    Matrix y, out
    Py_ssize_t window
    Quantity quantity
    double ddof
    double* room


cdef enum Storage:
    FLOAT64, FLOAT32, INT64, INT32, INT16, INT8, UINT32, UINT16, UINT8
    TIMES  # as INT64, but the least is missing
    COUNT  # 0, 1, 2 and on, with no data


cdef struct Column:
    const char* data
    Py_ssize_t stride  # in values
    Storage storage


cdef struct RowSet:
    const Py_ssize_t* listed  # or NULL for those from `first` on, in steps of 1 or -1
    Py_ssize_t first, step, size


cdef struct Filter:
    # The weights of the samples from `before` places back.
    const double* taps
    Py_ssize_t count, before
    Py_ssize_t stride  # if above 1, apply the taps twice, through every stride-th place


cdef struct SamplesND:
    # Samples in several dimensions. Each column is `stride` long, in whole leaves.
    Py_ssize_t size, stride, neighbors
    int axes, columns, degree
    Kernel kernel
    Family family
    bint direct, weighted
    PathControl control
    double width[MAX_AXES]  # the bandwidths; with neighbours, one unit of distance
    double per_width[MAX_AXES]
    double extent[MAX_AXES]
    double* x
    double* log_weights  # the logarithms of the weights, less the largest
    double* y
    double* boxes
    Py_ssize_t* rows  # where each sample came from
    # A grid of cells two bandwidths wide, if `runs` is not NULL.
    Py_ssize_t* runs  # where the samples of each cell begin and end
    Py_ssize_t cells[2]
    double origin[2]
    double crowding  # the mean number of samples in a sample's cell
    bint spilled  # some samples lie outside it
    double base  # a typical y


cdef inline Py_ssize_t cell_at(const SamplesND* samples, const double* a) noexcept nogil:
    """Or -1 off the grid."""
    cdef double s = (a[0] - samples.origin[0]) * samples.per_width[0]
    cdef double t = (a[1] - samples.origin[1]) * samples.per_width[1]
    if not (0 <= s < 2 * samples.cells[0] and 0 <= t < 2 * samples.cells[1]):
        return -1
    return <Py_ssize_t>(0.5 * s) * samples.cells[1] + <Py_ssize_t>(0.5 * t)


cdef struct RequestND:
    # A Request in several dimensions. For NOISE, y is each sample's variance.
    const double* at  # row by row
    const double* widths
    Quantity quantity
    int derivative  # 1 for the gradient
    bint extrapolate
    double gap  # if not negative, the samples at the query are left out
    double log_factor  # from the sum of the weights to a density
    const double* tiles
    const Py_ssize_t* listed  # or NULL; the queries that a range stands for
    char* missed  # or NULL; then only tiles or a box are tried, and it says which queries are left
    Watch* watch  # or NULL


cdef enum:
    BAND_ROWS = 8
    MOST_GRID_AXES = 5


cdef struct BandPass:
    # A banded matrix, in blocks of BAND_ROWS rows that share a run of columns, and what it
    # multiplies.
    const double* taps  # by block, column and row
    const Py_ssize_t* starts
    const Py_ssize_t* lengths
    Py_ssize_t width  # the columns that each block has room for
    const double* source  # lines of `size` by `inner` values
    double* target  # lines of `rows` by `inner`
    Py_ssize_t size, rows, inner
    bint adds  # to what the target holds


cdef struct CellSums:
    # A row for each sum: the lower triangle of the normal equations, and then their right side.
    const double* sums
    Py_ssize_t count  # of the cells
    int terms
    const double* tails  # for each term, a bound on what its sum of squares leaves out
    const double* cancelled  # and the share of the mass that was subtracted in that sum
    bint gradient, extrapolate
    double* out  # a row for the estimate, or for each slope
    Py_ssize_t out_row


cdef struct RimPass:
    # A field on two axes, with any images. Weights are at most 1.
    const double* values
    const double* log_weights  # or NULL
    const Py_ssize_t* present  # the cells with values, in order
    const Py_ssize_t* starts  # where each row begins among them, and the last ends
    double span  # at least the range of the values
    const double* x[2]
    Py_ssize_t sizes[2]
    Range own[2]  # the queries
    double per_width[2]
    double steps[2]  # the usual one, in bandwidths
    double log_crowds[2]  # of the most cells in a bandwidth
    int degree
    bint gradient, extrapolate
    double* out  # as in CellSums
    Py_ssize_t out_row
    char* extrapolated
    Watch* watch


cdef struct Radial:
    # A network of Gaussian basis functions.
    const double* centres
    const double* widths
    const double* coefficients  # a row for each function; or NULL
    Py_ssize_t count, columns
    int axes
    bint normalized


cdef enum:
    MOST_LEVELS = 48  # of a ladder; a multiple of any number of lanes
    SCALE_WINDOWS = 8  # likewise
    LEVEL_PAD = 16  # cells, at each end of each of the columns that a level is fitted in
    LEVEL_COLUMNS = 20


cdef struct Spot:
    # One row, a tie or a run of rows, as the default's selector sees it. With noise of the local
    # size s, its y has the variance s**2 / (rows * precision).
    double x, y, w  # the weighted means, and the total weight
    double rows  # how many independent errors it holds
    double precision  # of each
    double within  # their mean square about y, times that precision
    double span  # of the x that it stands for


cdef struct Sharing:
    # Noise of which a share is an autoregression. The correlations of that part sum to `reach`.
    double share, reach


cdef struct Scores:
    # Tables with a row for each spot, and a column for each kind of fit and each level.
    const Spot* spots
    const double* sides  # for each, the number of jumps before it
    Py_ssize_t size
    int kinds, used, levels  # the levels that are used are padded to whole vectors
    double* residuals
    double* leverages  # which become penalties
    double* squares  # of the misses with a row left out
    double* charged  # those squares, as far as leaving out is fair
    double reach  # of the kernel, in bandwidths


cdef struct Lump:
    # Some samples of a density: their weighted mean, their weight and their variance.
    double x, w, variance


cdef struct Chain:
    # A hidden Markov chain over the columns of such a table.
    Py_ssize_t size
    int kinds, levels
    const double* steps  # from the row before
    const double* rates  # for each level, at which it is left; 0 in the padding
    const double* moves  # to each kind of each level: a row for the level that is left
    const double* returns  # its transpose
    const double* prior
    const double* likelihoods


cdef struct KernelTable:
    int lanes
    # Each function works on the samples or queries begin .. end. Those that return int give 0,
    # or -1 when they cannot get memory.
    int allocate_tree(Plan* plan) noexcept nogil
    void survey(Plan* plan, Py_ssize_t begin, Py_ssize_t end, Survey* found) noexcept nogil
    void survey_axis(const Axis* axis, Survey* found) noexcept nogil
    double jitter(const Axis* axis, double step) noexcept nogil
    void fill_upper_levels(Plan* plan) noexcept nogil
    void measure_widths(
        const Plan* plan, const Request* request, Py_ssize_t begin, Py_ssize_t end, double* widths
    ) noexcept nogil
    Py_ssize_t chunk_end(const Plan* plan, const Request* request, Py_ssize_t begin) noexcept nogil
    int estimate(
        const Plan* plan, const Request* request, Py_ssize_t begin, Py_ssize_t end, double* out,
        Tally* tally,
    ) noexcept nogil
    int estimate_columns(
        const Plan* plan, const Request* request, Py_ssize_t begin, Py_ssize_t end,
        const Matrix* y, const Matrix* out, unsigned char* missed, Tally* tally,
    ) noexcept nogil
    void estimate_masked_columns(
        const Plan* plan, const Request* request, Py_ssize_t begin, Py_ssize_t end,
        const Matrix* y, const Matrix* out, unsigned char* missed,
    ) noexcept nogil
    int equivalent_weights(
        const Plan* plan, const Request* request, Py_ssize_t query, double* out, Tally* tally
    ) noexcept nogil
    int apply_filter(
        const Plan* plan, const Request* request, const Filter* weights, Py_ssize_t begin,
        Py_ssize_t end, double* out,
    ) noexcept nogil
    bint trail(const Trailing* job, Py_ssize_t begin, Py_ssize_t end) noexcept nogil
    Py_ssize_t grid_size(const Plan* plan) noexcept nogil
    int scatter(const Plan* plan, Py_ssize_t begin, Py_ssize_t end, double* grid) noexcept nogil
    void merge_grids(const Plan* plan, double* grid, const double* other) noexcept nogil
    void* grid_polynomials(const Plan* plan, const double* grid) noexcept nogil
    int local_sums(const Plan* plan, const Request* request, kernsmooth_sums* sums) noexcept nogil
    int look_up(
        const Plan* plan, const void* polynomials, const Request* request, Py_ssize_t begin,
        Py_ssize_t end, double* out, Py_ssize_t* missed,
    ) noexcept nogil
    Py_ssize_t cell_weights(const Plan* plan, const double* grid, double* weights) noexcept nogil
    Py_ssize_t thin_out(
        const Axis* x, const double* w, double width, double* hi, double* lo, double* weights
    ) noexcept nogil
    void sum_pairs(
        const Axis* x, const double* w, double bandwidth, int order, Py_ssize_t begin,
        Py_ssize_t end, double* totals,
    ) noexcept nogil
    void square_bends(
        const double* x, const double* y, const double* sizes, Py_ssize_t lag, Py_ssize_t count,
        double* out,
    ) noexcept nogil
    double log_tilted_area(Kernel kernel, double lower, double upper, double mean) noexcept nogil
    void mark_runs(Plan* plan) noexcept nogil
    int estimate_nd(
        const SamplesND* samples, const RequestND* request, Py_ssize_t begin, Py_ssize_t end,
        double* out, double* shares, Tally* tally,
    ) noexcept nogil
    Py_ssize_t tiles_size(const SamplesND* samples) noexcept nogil
    int tile_line(
        const SamplesND* samples, double* tiles, int axis, Py_ssize_t line, Watch* watch
    ) noexcept nogil
    int bound_tiles(const SamplesND* samples, double* tiles) noexcept nogil
    int radial_sums(
        const Radial* net, const double* points, Py_ssize_t count, double* out
    ) noexcept nogil
    bint read_column(
        const Column* column, RowSet rows, int64_t origin, double* hi, double* lo
    ) noexcept nogil
    void find_windows(
        const Plan* plan, const Request* request, Py_ssize_t begin, Py_ssize_t end, Py_ssize_t* ends
    ) noexcept nogil
    int select_in_windows(
        const Plan* plan, const Request* request, const double* targets, double* found
    ) noexcept nogil
    int fit_quantile_lines(
        const Plan* plan, const Request* request, Py_ssize_t begin, Py_ssize_t end, double* out,
        Tally* tally,
    ) noexcept nogil
    int spread_directly(
        const Plan* plan, const Request* request, Py_ssize_t begin, Py_ssize_t end, double* out,
        Trend* trend, Tally* tally,
    ) noexcept nogil
    void count_earlier(const Plan* plan, const Axis* at, double* counts) noexcept nogil
    Py_ssize_t hide_short_windows(
        const Plan* plan, const Request* request, double* out
    ) noexcept nogil
    bint answer_decayed(
        const Plan* plan, const Request* request, Decayed* state, double* out, Tally* tally
    ) noexcept nogil
    bint sweep_rows(
        const Plan* rows, const Request* request, bint omit, const Py_ssize_t* numbers,
        Entity* entities, Py_ssize_t groups, double* out, Tally* tally,
    ) noexcept nogil
    int box_moments(
        const Plan* plan, const Request* request, double* out, Tally* tally
    ) noexcept nogil
    void answer_forecasts(
        const Plan* plan, const Request* request, Forecaster* state, double* out, Tally* tally
    ) noexcept nogil
    void apply_band(const BandPass* job, Py_ssize_t begin, Py_ssize_t end) noexcept nogil
    void weigh_cells(
        const double* y, const double* w, Py_ssize_t count, double* weights, double* products
    ) noexcept nogil
    void solve_cells(const CellSums* job, Py_ssize_t begin, Py_ssize_t end) noexcept nogil
    int settle_rims(const RimPass* job, Py_ssize_t begin, Py_ssize_t end) noexcept nogil
    double largest_size(const double* values, Py_ssize_t count) noexcept nogil
    Py_ssize_t finite_run(const double* values, Py_ssize_t count) noexcept nogil
    Py_ssize_t rows_outside(
        const double* values, Py_ssize_t count, double middle, double radius, Py_ssize_t* rows
    ) noexcept nogil
    bint any_absent(const Plan* rows) noexcept nogil
    Py_ssize_t drop_absent_rows(
        const Plan* rows, bint omit, double** copies, double* visible, double earlier
    ) noexcept nogil
    void extend(Plan* plan, Py_ssize_t old) noexcept nogil
    Py_ssize_t first_within(const Axis* x, Py_ssize_t i, double reach) noexcept nogil
    void fit_level(
        const Scores* scores, int level, double bandwidth, const int* degrees, double* room
    ) noexcept nogil
    void square_misses(
        const Scores* scores, Sharing sharing, Family family, const Spot* counts,
        double penalty, double rows, double* totals,
    ) noexcept nogil
    void score_rungs(
        const Scores* scores, const double* scales, const double* caps, double tail, double temper,
        double* losses,
    ) noexcept nogil
    void score_scales(
        const Spot* spots, Py_ssize_t size, const double* sizes, const double* windows, double tail,
        double* scales, double* losses,
    ) noexcept nogil
    void sum_lumps(
        const Lump* lumps, Py_ssize_t count, const double* places, Py_ssize_t size, double reach,
        double* sums,
    ) noexcept nogil
    void take_likelihoods(const Chain* chain, const double* losses, double* totals) noexcept nogil
    double pass_forward(const Chain* chain, double pace, double* held) noexcept nogil
    void pass_backward(
        const Chain* chain, double pace, const double* held, double weight, double* shares
    ) noexcept nogil
    void smooth_shares(const Chain* chain, double pace, double* shares) noexcept nogil
    void mix_rows(
        const Chain* chain, const double* shares, const double* table, double* out
    ) noexcept nogil
    double expected_total(
        const Chain* chain, const double* held, const double* table
    ) noexcept nogil
    double sum_products(const double* a, const double* b, Py_ssize_t count) noexcept nogil
    double clipped_power(const double* values, Py_ssize_t count, double most) noexcept nogil
