# The checks of arguments that the functions of kernsmooth.h share.
#
# Uses shared: tolerances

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
    return "unknown status"


cdef int check_options(const kernsmooth_options* options) noexcept nogil:
    if options.size != sizeof(kernsmooth_options):
        return KERNSMOOTH_BAD_OPTION
    if not (0 <= options.kernel < KERNEL_COUNT and 0 <= options.degree <= HIGHEST_DEGREE):
        return KERNSMOOTH_BAD_OPTION
    if options.neighbors > 0 and options.bandwidth == 0:
        return 0
    if options.neighbors == 0 and SMALLEST_BANDWIDTH <= options.bandwidth < INFINITY:
        return 0
    return KERNSMOOTH_BAD_BANDWIDTH


cdef inline bint overlap(const double* a, int64_t n, const double* b, int64_t q) noexcept nogil:
    return a and <size_t>a < <size_t>b + q * sizeof(double) and (
        <size_t>b < <size_t>a + n * sizeof(double)
    )
