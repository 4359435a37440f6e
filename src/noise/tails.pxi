# Values that stand alone, and how heavy they show the tails of the noise to be.
#
# Uses noise: spots, details

cdef double SHOULDERS = 3.0  # a peak may stand this many times further out than its neighbours do
cdef double LONE = 2.2  # deviations, by which few normal values stand alone
# What is expected, and how many rows that is worth.
cdef double USUAL_HEAVINESS = 0.3, TAIL_ROWS = 30.0
cdef double LONE_CLIP = 25.0  # variances, that one value may add
cdef double NORMAL_EXCESS = 0.03  # about what normal noise shows


cdef inline double stands_alone(const Spot* spots, Py_ssize_t size, Py_ssize_t i) noexcept nogil:
    """How far it lies beyond both its neighbours, and further than they lead up to it."""
    cdef double sign, beyond, shoulders
    cdef double near[4]
    cdef int k
    if size < 5:
        return INFINITY
    for k in range(1, 3):  # reflected at the ends
        near[k - 1] = spots[max(i - k, k - i)].y
        near[k + 1] = spots[min(i + k, 2 * size - 2 - i - k)].y
    sign = 1.0 if 2 * spots[i].y > near[0] + near[2] else -1.0
    beyond = sign * spots[i].y - max(sign * near[0], sign * near[2])
    shoulders = min(sign * (near[0] - near[1]), sign * (near[2] - near[3]))
    return max(beyond - SHOULDERS * max(shoulders, 0.0), 0.0)


cdef inline double lone_size(Spots spots, const Details* details, Py_ssize_t i) noexcept nogil:
    """That distance, in deviations of the noise."""
    return stands_alone(spots.each, spots.size, i) / sqrt(
        variance_of(spots.each + i) * details.noise[i >> NOISE_BITS]
    )


cdef double heaviness(Spots spots, const Details* details) noexcept nogil:
    """From about 0 for normal noise, up to 1. Under heavy tails, large values also meet by
    chance."""
    cdef double total = USUAL_HEAVINESS * TAIL_ROWS, count = TAIL_ROWS, alone
    cdef Py_ssize_t i = 0, step = spots.size >> 13 | 1
    while i < spots.size:
        alone = lone_size(spots, details, i)
        total += min(max(alone * alone - LONE * LONE, 0.0), LONE_CLIP)
        i, count = i + step, count + 1
    return min(max(total / count - NORMAL_EXCESS, 0.0), 1.0)
