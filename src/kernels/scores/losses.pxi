# The loss of each rung at each spot, in nats; and that of each window for the noise's size.
#
# Uses base: simd

# A miss is the residual over the share of a row's error that the fit leaves free. Below this share
# the miss is an extrapolation, and says nothing of the fit.
cdef double LEAST_FREE = 0.12
# Such a fit is charged this share of the squared miss of the narrowest one that leaves TRUSTED
# free, and these nats. So it is taken only where that miss is far beyond the noise.
cdef double FOLLOWING = 0.3, TRUSTED = 0.2, INTERPOLATION = 0.8

# A degree of freedom is charged by the logarithm of the number of places where it could be spent,
# up to this. One that decides a long stretch of x from a sparse row is charged more: so many times
# the logarithm of the distance between the row's neighbours, over so many mean gaps.
cdef double MOST_PLACES = 5.0, SPARSE = 7.0, SPARSE_GAPS = 16.0

cdef double LARGEST_LINK = 30.0
cdef double LEANING = 0.1  # rows' worth of the mean size, so that a local one is never 0

cdef enum:
    MOST_VECTORS = MOST_LEVELS // LANES


cdef inline vec deviance(Family family, double y, double least, vec link) noexcept nogil:
    cdef vec mean = vmin(vmax(link, splat(-LARGEST_LINK)), splat(LARGEST_LINK))
    link = mean
    exponentiate(&mean, 1)
    if family == BINOMIAL:
        mean = rough_log(mean + 1.0)
    return vmax((mean - link * y - least) * 2.0, splat(0))


cdef inline double least_deviance(Family family, double y) noexcept nogil:
    """What `deviance` takes off, so that it is 0 at the count's own link."""
    return -y * log(y + 1e-300) + (y if family == POISSON else (y - 1) * log(1 - y + 1e-300))


cdef inline double sparseness(const Scores* scores, Py_ssize_t i, double rows) noexcept nogil:
    cdef const Spot* spots = scores.spots
    cdef double gaps = spots[min(i + 1, scores.size - 1)].x - spots[max(i - 1, 0)].x
    gaps *= rows / (spots[i].rows * SPARSE_GAPS)
    return SPARSE * log(gaps) if gaps > 1 else 0.0


cdef void square_misses(
    const Scores* scores, Sharing sharing, Family family, const Spot* counts, double penalty,
    double rows, double* totals,
) noexcept nogil:
    """The mean square over a spot's rows, each left out with all that shares its error. The
    leverages become penalties. Those for degrees of freedom are also added to `totals`.

    For a family, the spots hold the working response of the `counts`, and deviances are taken. The
    whole series has so many `rows`.
    """
    cdef Py_ssize_t i, k, width = scores.kinds * scores.levels
    cdef const Spot* spot
    cdef double least = 0, nearest, sparse
    cdef vec doubts[2 * MOST_VECTORS]
    cdef double frees[2 * MOST_LEVELS]
    cdef vec taken, gain, miss, cost
    cdef int j
    for i in range(scores.size):
        spot, sparse = (counts if family else scores.spots) + i, sparseness(scores, i, rows)
        if family:
            least = least_deviance(family, spot.y)
        for j in range(width // LANES):
            k = i * width + j * LANES
            taken = load(scores.leverages + k) * (1 / spot.rows)
            cost = vmin(rough_log(taken * rows + 1.5), splat(MOST_PLACES)) + sparse
            if sharing.share:
                gain = splat(sharing.reach) / (taken * (sharing.reach - 1) + 1.0)
                taken += taken * (gain - 1.0) * sharing.share
            gain = reciprocal(vmax(1.0 - taken, splat(LEAST_FREE)))
            miss = load(scores.residuals + k) * gain
            if family:
                miss = deviance(family, spot.y, least, scores.spots[i].y - miss)
            else:
                miss *= miss
            store(scores.squares + k, miss * spot.precision + gain * gain * spot.within)
            store(frees + j * LANES, 1.0 - taken)
            doubts[j] = vmax(1.0 - (1.0 - taken) * (1.0 - taken) * gain * gain, splat(0))
            cost *= taken * (spot.rows * penalty)
            store(totals + j * LANES, load(totals + j * LANES) + cost)
            store(scores.leverages + k, cost + doubts[j] * INTERPOLATION)
        j = width - scores.levels
        while frees[j] < TRUSTED and j + 1 < width - scores.levels + scores.used:
            j += 1
        nearest = FOLLOWING * scores.squares[i * width + j]
        for j in range(width // LANES):
            k = i * width + j * LANES
            store(scores.squares + k, load(scores.squares + k) + doubts[j] * nearest)


cdef inline vec student_loss(vec square, double tail) noexcept nogil:
    """For a square over its variance."""
    return rough_log(square * (1 / (tail - 1)) + 1.0) * ((tail + 1) / 2)


cdef void score_rungs(
    const Scores* scores, const double* scales, const double* caps, double tail, double temper,
    double* losses,
) noexcept nogil:
    """A square is charged up to its spot's cap beyond the squared residual."""
    cdef Py_ssize_t i, k, width = scores.kinds * scores.levels
    cdef double unit, rows
    cdef vec square
    for i in range(scores.size):
        k, unit, rows = i * width, 1 / (scales[i] * scales[i]), scores.spots[i].rows
        while k < (i + 1) * width:
            square = load(scores.residuals + k)
            square = square * square * scores.spots[i].precision + caps[i]
            square = vmin(square, load(scores.squares + k))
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
            store(
                losses + place, (student_loss(kept * kept, tail) + rough_log(scale)) * spots[i].rows
            )
            kept = window / (window + spots[i].rows)
            total = (total + spots[i].rows * sizes[i]) * kept
            weight = (weight + spots[i].rows) * kept
        k += LANES
