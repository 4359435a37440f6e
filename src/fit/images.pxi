# An axis that wraps round. The engine sees one period, with images of the samples on each side.
#
# Uses shared: tolerances
# Uses driver: pool

# A wrapped Gaussian this many periods wide is flat to 3e-15, and so is any wider one.
cdef double FLAT_GAUSSIAN = 1.3

cdef double LONGEST_PERIOD = 1e300  # its images are then still finite

cdef enum:
    MOST_BINS = 4096  # of the histogram that bounds the gaps


cdef inline double most_periods(Kernel kernel) noexcept nogil:
    """That a bandwidth may span. Only the Gaussian gets flat, and each period costs two copies."""
    return INFINITY if kernel == GAUSSIAN else 16.0 if traits(kernel).compact else 2.0


cdef inline Point moved(Point x, double step) noexcept nogil:
    """Exactly, by Knuth's two-sum."""
    cdef double total = x.hi + step, taken = total - x.hi
    cdef double rest = (x.hi - (total - taken)) + (step - taken) + x.lo, hi = total + rest
    return Point(hi, rest - (hi - total))


cdef Axis wrapped(Axis x, double period, Pool* pool) noexcept nogil:
    """The positions within half a period of 0. No digit is lost."""
    cdef double* hi = doubles_from(pool, x.size)
    cdef double* lo = doubles_from(pool, x.size) if x.lo else NULL
    cdef bint any_low = False
    cdef Py_ssize_t i
    cdef Point rest
    for i in range(0 if pool.status else x.size):
        rest = Point(x.hi[i] if fabs(x.hi[i]) < period else fmod(x.hi[i], period), 0)
        if lo:
            rest = moved(rest, x.lo[i])
            rest = moved(rest, -period * floor(rest.hi / period + 0.5))
            hi[i], lo[i], any_low = rest.hi, rest.lo, any_low | (rest.lo != 0)
        else:
            hi[i] = rest.hi - period * ((2 * rest.hi >= period) - (2 * rest.hi < -period))
    lo = lo if any_low else NULL
    return Axis(hi, lo, x.size)


cdef double reach_of(Axis x, double period, Py_ssize_t count, bint distinct) noexcept nogil:
    """A distance within which any query has this many samples or images, on each side."""
    cdef Py_ssize_t held[MOST_BINS]
    cdef Py_ssize_t i, bins = min(x.size, <Py_ssize_t>MOST_BINS)
    cdef Py_ssize_t within = 0, ahead = 0, last = 0, furthest = 0
    cdef double place, per_unit = bins / period
    memset(held, 0, bins * sizeof(Py_ssize_t))
    for i in range(x.size):
        place = x.hi[i] * per_unit + 0.5 * bins
        held[<Py_ssize_t>min(place, bins - 1.0) if place > 0 else 0] += 1
    for i in range(bins if distinct else 0):
        held[i] = min(held[i], 1)
    for i in range(bins):  # `within` counts the bins after this one, up to `last`
        while within < count:
            last, ahead = last + 1 if last + 1 < bins else 0, ahead + 1
            within += held[last]
        furthest = max(furthest, ahead)
        within, ahead = within - held[i + 1 if i + 1 < bins else 0], ahead - 1
    return (furthest + 2) * period / bins


cdef double reach_of_kernel(
    const Plan* plan, Axis x, double log_range, double period, double bandwidth
) noexcept nogil:
    """With no edge, it falls far enough beyond as many distinct samples as determine a fit."""
    cdef double gap, reach
    if traits(plan.kernel).compact:
        return bandwidth
    gap = reach_of(x, period, plan.degree + 1, True)
    reach = bandwidth * like_reach(plan.kernel, sqrt(2 * (45 + log(x.size) + log_range)))
    return hypot(gap, reach) if traits(plan.kernel).analytic else gap + reach


cdef struct Images:
    Axis x  # a period at a time, so sorted positions stay sorted
    const Py_ssize_t* rows  # that each copies
    Py_ssize_t first  # of the positions themselves


cdef Images images_of(Axis x, double period, double reach, bint exact, Pool* pool) noexcept nogil:
    """Wrapped positions, and their images within reach of the period. Unless they are to be
    `exact`, plain doubles stay plain and are rounded."""
    cdef double shift, limit = (period / 2 + reach) * (1 + 1e-12)
    cdef Py_ssize_t i, turn, first = 0, count = 0, most = <Py_ssize_t>ceil(limit / period - 0.5)
    cdef double* hi
    cdef double* lo
    cdef Py_ssize_t* rows
    cdef Point image
    for turn in range(-most, most + 1):
        shift, first = turn * period, first if turn else count
        for i in range(x.size):
            count += not fabs(x.hi[i] + shift) > limit
    hi, rows = doubles_from(pool, count), rows_from(pool, count)
    lo = doubles_from(pool, count) if exact or x.lo else NULL
    count = 0
    for turn in range(-most, -most if pool.status else most + 1):
        shift = turn * period
        for i in range(x.size):
            hi[count], rows[count] = x.hi[i] + shift, i
            if fabs(hi[count]) > limit:
                continue
            if lo:
                image = moved(Point(x.hi[i], x.lo[i] if x.lo else 0.0), shift)
                hi[count], lo[count] = image.hi, image.lo
            count += 1
    if lo and not (pool.status or kernels.largest_size(lo, count)):
        give_back(pool, lo)
        lo = NULL
    return Images(Axis(hi, lo, count), rows, first)
