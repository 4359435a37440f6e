# The constants of accuracy that several files rely on. Unlike those of costs.pxi, a change to one
# of these can break the promise of docs/accuracy.md.

# How far the Gaussian reaches, in bandwidths. The promise is that a y from beyond 12 changes
# nothing, however large it is. Each method stays inside that:
cdef enum:
    HALO = 6  # cells on each side whose weight enters an error bound; they reach 12 bandwidths
# Of sums over samples; a run of proxies may straddle it.
cdef double GAUSSIAN_CUTOFF = 11.5
cdef double CUTOFF_WEIGHT = 2e-29  # K(GAUSSIAN_CUTOFF)
# Of the test for separation; every list of sources reaches further.
cdef double SEPARATION_REACH = 11.0
# Of prefix sums before a block, at least. With a run of proxies and the block, that is under 12.
cdef double SEGMENT_REACH = 10.4
cdef double SEGMENT_REACH_WEIGHT = 3.3e-24  # K(SEGMENT_REACH)

# The exponential kernel falls as far within 72 bandwidths as the Gaussian does within 12. A sample
# beyond that may count by its true weight, but not within a run of proxies.
cdef double LONGEST_EXPONENTIAL_RUN = 5.0


cdef inline double like_reach(Kernel kernel, double gaussian_reach) noexcept nogil:
    """Where a kernel with no edge has the weight that the Gaussian has at this distance."""
    return 0.5 * gaussian_reach * gaussian_reach if kernel == EXPONENTIAL else gaussian_reach


cdef inline double cutoff_of(Kernel kernel) noexcept nogil:
    return like_reach(kernel, GAUSSIAN_CUTOFF)


# Terms beyond the cutoff are dropped if their equivalent weights sum to less than this, which
# they do unless the nearer samples leave the fit open.
cdef double CUTOFF_SHARE = 1e-11

cdef double SHARE_ROUNDING = 1e-11  # a share of the weight that is so near a quantile's level is it

# An estimate is refused when the sum of its squared equivalent weights is above 4. On a lattice
# it can be just 4, and the margin keeps rounding from deciding that case.
cdef double MAX_VARIANCE = 4.0 * (1 + 1e-10)

# The share of the promise that the proven bound may take.
cdef double PROOF_TOLERANCE = 6e-11

# Relative. It is looser than the promise, since a variance only sets the width of a band.
cdef double VARIANCE_TOLERANCE = 1e-9

# The bound is of first order. It holds while the errors are this small against the matrix.
cdef double FIRST_ORDER = 0.01

# The error of a sum for each unit of weight past the halo; tables.py has those of the cells.
cdef double BEYOND_HALO = 1e-28  # K(12) (12 / growth)**6

# The largest K that a sample in the cell at each offset can have.
cdef double[HALO + 1] CELL_PEAK = [1.0, 1.0, 0.136, 3.4e-4, 1.6e-8, 1.3e-14, 2e-22]

cdef double PROXY_SHARE = 0.03  # of the total weight that the rounding of proxies may misplace

# A sample this far above the scale in log-weight is interpolated, however much heavier it is.
cdef double PINNED = 200.0

# A sample this far below the scale is absent. The square of any weight is then a normal number.
cdef double ABSENT = -300.0

cdef double TINY_MASS = 1e-200, LOG_TINY_MASS = -460.0  # a density's sums hold less as a logarithm

cdef double LOWEST_EXPONENT = -699.0  # that `exponentiate` takes

cdef enum:
    SUM_BLOCK = 1024  # long sums are added up in blocks, so that rounding does not pile up

# Beyond these, the difference of two positions, the reciprocal of the bandwidth or the square of
# a distance in bandwidths overflows.
cdef double LARGEST_POSITION = 4e307, SMALLEST_BANDWIDTH = 1e-307, FURTHEST = 1.3e154
