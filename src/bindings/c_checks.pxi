# The checks of arguments that the functions of kernsmooth.h share.
#
# Uses shared: tolerances
# Uses fit: images, robust

# Past this count, the size of an array in bytes could overflow.
cdef int64_t MOST_POINTS = <int64_t>1 << (48 if sizeof(size_t) > 4 else 26)


cdef const char* status_name(int status) noexcept nogil:
    if status == KERNSMOOTH_OK:
        return "ok"
    if status == KERNSMOOTH_UNDEFINED:
        return "some estimates are undefined, and are NaN"
    if status == KERNSMOOTH_NO_MEMORY:
        return "out of memory"
    if status == KERNSMOOTH_NULL_POINTER:
        return "a pointer that is needed is NULL"
    if status == KERNSMOOTH_BAD_SIZE:
        return "n or q is out of range"
    if status == KERNSMOOTH_BAD_OPTION:
        return "an option, the derivative or the kind of plan is wrong"
    if status == KERNSMOOTH_BAD_BANDWIDTH:
        return "give either a finite bandwidth from 1e-307 on, or neighbors from 1 to n"
    if status == KERNSMOOTH_NOT_FINITE:
        return "an input is NaN or infinite"
    if status == KERNSMOOTH_BAD_WEIGHTS:
        return "a weight is negative, or all are zero"
    if status == KERNSMOOTH_OVERLAP:
        return "out overlaps an input"
    if status == KERNSMOOTH_RESCALE:
        return "a distance or a sum overflows; rescale the data or the bandwidth"
    if status == KERNSMOOTH_BACKWARD:
        return "the x of a stream decreases"
    if status == KERNSMOOTH_BAD_COUNTS:
        return "a rate is negative, or a share of successes is not from 0 to 1"
    return "unknown status"


cdef int read_options(
    const kernsmooth_options* given, kernsmooth_options* options, bint past=False
) noexcept nogil:
    """A module that was built against an earlier header has fewer fields. The others are 0."""
    cdef size_t earliest = <char*>&options.period - <char*>options
    memset(options, 0, sizeof(kernsmooth_options))
    if not given:
        return KERNSMOOTH_NULL_POINTER
    if given.size not in (sizeof(kernsmooth_options), earliest):
        return KERNSMOOTH_BAD_OPTION
    memcpy(options, given, given.size)
    options.past |= past
    if not (
        0 <= options.kernel < KERNEL_COUNT and 0 <= options.degree <= HIGHEST_DEGREE
        and 0 <= options.robust <= MOST_ROBUST_PASSES and 0 <= options.family <= <int>POISSON
        and 0 <= options.automatic <= <int>KERNSMOOTH_AUTO_DEGREE
        and 0 <= options.closed <= <int>KERNSMOOTH_NEITHER and options.ddof >= 0
        and 0 <= options.min_samples <= MOST_POINTS
        and (options.period == 0 or SMALLEST_BANDWIDTH <= options.period <= LONGEST_PERIOD)
    ):
        return KERNSMOOTH_BAD_OPTION
    # Each of these sees later samples.
    if options.past and (options.period or options.robust):
        return KERNSMOOTH_BAD_OPTION
    if not options.past and (options.closed or options.automatic and options.min_samples > 1) or (
        options.closed & <int>KERNSMOOTH_RIGHT and options.neighbors
        and options.kernel == <int>UNIFORM
    ):
        return KERNSMOOTH_BAD_OPTION
    return KERNSMOOTH_BAD_OPTION if options.family and (options.degree > 2 or options.robust) else 0


cdef int check_window(const kernsmooth_options* options, double bandwidth) noexcept nogil:
    if options.automatic:
        return KERNSMOOTH_BAD_BANDWIDTH if bandwidth != 0 or options.neighbors else 0
    if options.neighbors > 0 and bandwidth == 0:
        return 0
    if options.period and bandwidth > most_periods(<Kernel>options.kernel) * options.period:
        return KERNSMOOTH_BAD_BANDWIDTH
    if options.neighbors == 0 and SMALLEST_BANDWIDTH <= bandwidth < INFINITY:
        return 0
    return KERNSMOOTH_BAD_BANDWIDTH


cdef int check_counts(int family, const double* y, int64_t n) noexcept nogil:
    cdef double most = 1.0 if family == <int>BINOMIAL else INFINITY
    cdef int64_t i
    for i in range(n if family else 0):
        if isfinite(y[i]) and not 0 <= y[i] <= most:
            return KERNSMOOTH_BAD_COUNTS
    return 0


cdef inline bint overlap(const double* a, int64_t n, const double* b, int64_t q) noexcept nogil:
    return a and <size_t>a < <size_t>b + q * sizeof(double) and (
        <size_t>b < <size_t>a + n * sizeof(double)
    )
