# The loss of each rung at each spot, in nats; and that of each window for the noise's size.
#
# Uses base: simd

# A miss is the residual over the share of a row's error that the fit leaves free. Below this share
# the miss is an extrapolation, and says nothing of the fit. The fit pays for interpolating instead.
cdef double LEAST_FREE = 0.12, INTERPOLATION = 1.0, FOLLOWING = 0.3, TRUSTED = 0.2

cdef enum:
    MOST_VECTORS = MOST_LEVELS // LANES

cdef double SPARSE = 7.0, SPARSE_FROM = 16.0
cdef double MOST_PLACES = 5.0
cdef double LARGEST_LINK = 30.0
cdef double LEANING = 0.1  # rows' worth of the mean size, so that a local one is never 0


cdef inline vec deviance(Family family, double y, double least, vec link) noexcept nogil:
    cdef vec mean = vmin(vmax(link, splat(-LARGEST_LINK)), splat(LARGEST_LINK))
    link = mean
    exponentiate(&mean, 1)
    if family == BINOMIAL:
        mean = rough_log(mean + 1.0)
    return vmax((mean - link * y - least) * 2.0, splat(0))


cdef void square_misses(
    const Scores* scores, Sharing sharing, Family family, const Spot* counts,
    double penalty, double rows, double* totals,
) noexcept nogil:
    """The mean square over a spot's rows, each left out with all that shares its error.

    For a family, the spots hold the working response of the `counts`, and deviances are taken.
    """
    cdef Py_ssize_t i, k, width = scores.kinds * scores.levels
    cdef const Spot* spot
    cdef double y = 0, least = 0, nearest, sparse
    cdef vec squares[2 * MOST_VECTORS]
    cdef vec doubts[2 * MOST_VECTORS]
    cdef vec taken, gain, miss, square, cost
    cdef double frees[2 * MOST_LEVELS]
    cdef int j
    for i in range(scores.size):
        spot = (counts if family else scores.spots) + i
        sparse = (scores.spots[min(i + 1, scores.size - 1)].x - scores.spots[max(i - 1, 0)].x) * rows / spot.rows
        sparse = SPARSE * log(sparse / SPARSE_FROM) if sparse > SPARSE_FROM else 0.0
        if family:
            y = spot.y
            least = -y * log(y + 1e-300) + (y if family == POISSON else (y - 1) * log(1 - y + 1e-300))
        for j in range(width // LANES):
            k = i * width + j * LANES
            taken = load(scores.leverages + k) * (1 / spot.rows)
            cost = vmin(rough_log(taken * rows + 1.5), splat(MOST_PLACES))
            if sharing.share:
                taken += (taken * sharing.reach / (taken * (sharing.reach - 1) + 1.0) - taken) * (
                    sharing.share
                )
            gain = reciprocal(vmax(1.0 - taken, splat(LEAST_FREE)))
            miss = load(scores.residuals + k) * gain
            square = deviance(family, y, least, scores.spots[i].y - miss) if family else miss * miss
            squares[j] = square * spot.precision + gain * gain * spot.within
            doubts[j] = 1.0 - (1.0 - taken) * (1.0 - taken) * gain * gain
            store(frees + j * LANES, 1.0 - taken)
            store(scores.squares + k, squares[j])
            cost += sparse
            cost *= taken * (spot.rows * penalty)
            store(totals + j * LANES, load(totals + j * LANES) + cost)
            store(scores.leverages + k, cost + doubts[j] * INTERPOLATION)
        j = width - scores.levels
        while frees[j] < TRUSTED and j + 1 < width - scores.levels + scores.used:
            j += 1
        nearest = FOLLOWING * scores.squares[i * width + j]
        for j in range(width // LANES):
            k = i * width + j * LANES
            store(scores.squares + k, vmax(squares[j] + doubts[j] * nearest, splat(0)))


cdef inline vec student_loss(vec square, double tail) noexcept nogil:
    """For a square over its variance."""
    return rough_log(square * (1 / (tail - 1)) + 1.0) * ((tail + 1) / 2)


cdef void score_rungs(
    const Scores* scores, const double* scales, const double* caps, double tail, double temper,
    double* losses,
) noexcept nogil:
    cdef Py_ssize_t i, k, width = scores.kinds * scores.levels
    cdef double unit, rows
    cdef vec square
    for i in range(scores.size):
        k, unit, rows = i * width, 1 / (scales[i] * scales[i]), scores.spots[i].rows
        while k < (i + 1) * width:
            square = load(scores.residuals + k)
            square = vmin(square * square * scores.spots[i].precision + caps[i], load(scores.squares + k))
            store(scores.charged + k, square)
            store(losses + k, (
                student_loss(square * unit, tail) * rows
                + load(scores.leverages + k)
            ) * temper)
            k += LANES


cdef void score_scales(
    const Spot* spots, Py_ssize_t size, const double* sizes, const double* windows, double tail,
    double* scales, double* losses,
) noexcept nogil:
    """For each window, in rows: the exponentially weighted mean of the sizes at the other spots."""
    cdef Py_ssize_t i, place
    cdef double mean = 0, rows = 0
    cdef vec window, total, weight, kept, scale
    cdef int k = 0
    for i in range(size):
        mean, rows = mean + spots[i].rows * sizes[i], rows + spots[i].rows
    mean /= rows
    while k < SCALE_WINDOWS:
        window, total, weight = load(windows + k), splat(LEANING * mean), splat(LEANING)
        for i in range(size):
            place = i * SCALE_WINDOWS + k
            store(scales + place, total)
            store(losses + place, weight)
            kept = window / (window + spots[i].rows)
            total = (total + spots[i].rows * sizes[i]) * kept
            weight = (weight + spots[i].rows) * kept
        total, weight = splat(LEANING * mean), splat(LEANING)
        for i in range(size - 1, -1, -1):
            place = i * SCALE_WINDOWS + k
            scale = (load(scales + place) + total) / (load(losses + place) + weight)
            store(scales + place, scale)
            kept = splat(sizes[i]) / scale
            store(losses + place, (student_loss(kept * kept, tail) + rough_log(scale)) * spots[i].rows)
            kept = window / (window + spots[i].rows)
            total = (total + spots[i].rows * sizes[i]) * kept
            weight = (weight + spots[i].rows) * kept
        k += LANES
