# The distinct values of a sample, and how many of each one's rows are copies of one draw.
#
# Rounding gives ties on a lattice, whose counts vary as Poisson ones do: each of those rows tells
# something. Heaping, resampling and rejected steps give ties at irregular places or with irregular
# counts, and such a tie tells no more than one row.
#
# Uses driver: pool

# The share of a tie that is one draw, over the mean squared contrast of neighbouring gaps. That is
# 1/3 at random places, and 0 on a lattice.
cdef double UNEVEN_GAPS = 4.0
cdef double CONTRAST_MEMORY = 10.0  # values on each side, over which those are averaged
cdef double CHANCE_EXCESS = 3.0  # deviations, by which a count may top both its neighbours


cdef struct Value:
    double x
    double w  # in rows: the sum is Kish's effective number
    double count  # of its rows
    double own  # the part of w that is left out together
    double floor  # the narrowest bandwidth that is tried here


cdef struct Values:
    Value* each
    Py_ssize_t size
    double rows  # the sum of w


cdef void smooth_both_ways(
    double* values, Py_ssize_t size, double memory, double* room
) noexcept nogil:
    """Each becomes the sum of all, with weights that fall exponentially from 1."""
    cdef double total = 0, kept = memory / (memory + 1)
    cdef Py_ssize_t i
    for i in range(size):
        room[i], total = total, (total + values[i]) * kept
    total = 0
    for i in range(size - 1, -1, -1):
        values[i], total = values[i] + total + room[i], (total + values[i]) * kept


cdef inline double lean_of(const Value* value) noexcept nogil:
    """The contrast of the gaps on its two sides, squared."""
    cdef double before = value.x - (value - 1).x, after = value[1].x - value.x
    return ((after - before) / (after + before)) ** 2


cdef inline double dispersion_of(const Value* value) noexcept nogil:
    """The squared fourth difference of the logarithms of five counts, over its variance by chance.
    A normal shape adds nothing to it."""
    cdef double[5] terms = [1, -4, 6, -4, 1]
    cdef double difference = 0, variance = 0
    cdef int k
    for k in range(5):
        difference += terms[k] * log(value[k - 2].count)
        variance += terms[k] * terms[k] / value[k - 2].count
    return difference * difference / variance


cdef double* local_means(
    Values values, double (*measure)(const Value*) noexcept nogil, int reach, Pool* pool
) noexcept nogil:
    """Of a measure that needs so many neighbours on each side."""
    cdef Py_ssize_t i, size = values.size
    cdef double* sums = doubles_from(pool, 3 * size)
    cdef double* counts = sums + size
    if not sums:
        return NULL
    for i in range(size):
        counts[i] = reach <= i < size - reach
        sums[i] = measure(values.each + i) if counts[i] else 0.0
    smooth_both_ways(sums, size, CONTRAST_MEMORY, counts + size)
    smooth_both_ways(counts, size, CONTRAST_MEMORY, counts + size)
    for i in range(size):
        sums[i] /= counts[i] or 1
    return sums


cdef void find_copies(Values values, Pool* pool) noexcept nogil:
    """`own` starts as the weight of one row."""
    cdef const double* leans = local_means(values, lean_of, 1, pool)
    cdef const double* dispersions = local_means(values, dispersion_of, 2, pool)
    cdef Value* each = values.each
    cdef Py_ssize_t i, last = values.size - 1
    cdef double beside, copies
    for i in range(0 if pool.status else values.size):
        beside = max(each[i - 1].count if i else 0.0, each[i + 1].count if i < last else 0.0)
        copies = each[i].count - beside - CHANCE_EXCESS * sqrt(each[i].count + beside)
        copies = max(copies, UNEVEN_GAPS * leans[i] * each[i].count)
        copies = max(copies, max(dispersions[i], 1.0))
        each[i].own = min(each[i].own * copies, each[i].w)
    give_back(pool, leans)
    give_back(pool, dispersions)


cdef Values read_distinct(
    const double* x, const double* w, Py_ssize_t size, Pool* pool
) noexcept nogil:
    """From sorted positions."""
    cdef Values values = Values(<Value*>from_pool(pool, size, sizeof(Value)), 0, 0)
    cdef double weight = 1, squares = 0, heaviest = kernels.largest_size(w, size) if w else 1.0
    cdef Value* value = NULL
    cdef Py_ssize_t i
    for i in range(size if values.each else 0):
        if not value or x[i] > value.x:
            value, values.size = values.each + values.size, values.size + 1
            value[0] = Value(x[i], 0, 0, 0, INFINITY)
        if w:
            weight = max(w[i] / heaviest, 1e-100)
        value.w, value.count, value.own = value.w + weight, value.count + 1, value.own + weight ** 2
        values.rows, squares = values.rows + weight, squares + weight * weight
    weight = values.rows / squares
    for i in range(values.size):
        value = values.each + i
        value.w, value.own = value.w * weight, value.own / value.w * weight
    values.rows *= weight
    if values.size < size:
        find_copies(values, pool)
    return values
