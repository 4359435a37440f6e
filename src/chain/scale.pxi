# The size of the noise along a stretch, from the misses of a fit.
#
# Uses shared: selection
# Uses noise: spots, details, tails
# Uses chain: mixture, ladder

# A miss may be charged as noise up to this many deviations, and under the heaviest tails so many
# more. It may also be charged for this multiple of the distance by which its row stands alone.
cdef double USUAL_MISS = 1.0, HEAVY_MISS = 14.0, LONE_MISS = 2.0

cdef double FEWEST_ROWS = 10.0, WINDOW_RATIO = 3.0  # of the windows that the size is averaged over
cdef double WILD = 12.0  # times the size round it, to which a miss is cut down in that average
cdef double LEAST_SCALE = 0.02  # of the mean size, so that a jitter changes no flat stretch

cdef enum:
    WILD_TURNS = 40  # each takes digits off the effect of a wild value, until none is left


cdef inline double cap_at(const Ladder* ladder, Py_ssize_t i, double scale) noexcept nogil:
    """On what leaving a row out adds to its squared residual.

    A sharp feature cannot be predicted from its neighbours, yet they bear it out. So leaving out
    may charge only for noise, and for as much of the row as stands alone.
    """
    cdef const Spot* spot = ladder.spots + i
    cdef double alone = LONE_MISS * stands_alone(ladder.spots, ladder.scores.size, i)
    scale *= USUAL_MISS + HEAVY_MISS * ladder.heaviness
    return spot.within + spot.precision * alone * alone + scale * scale


cdef void smooth_sizes(Ladder* ladder) noexcept nogil:
    """Into the scales. The window is chosen by a chain, as a bandwidth is."""
    cdef Mixture* own = ladder.windows
    cdef Py_ssize_t i, size = ladder.scores.size
    cdef double windows[SCALE_WINDOWS]
    cdef double temper = 1 / long_run(ladder.sharing)
    cdef int k
    set_levels(own, SCALE_WINDOWS, WINDOW_RATIO)
    own.chain.size = size
    for k in range(SCALE_WINDOWS):
        windows[k] = windows[k - 1] * WINDOW_RATIO if k else FEWEST_ROWS / temper
        own.rates[k] = 1 / windows[k]
    for i in range(size):
        own.steps[i] = ladder.spots[i].rows if i else 0.0
    kernels.score_scales(
        ladder.spots, size, ladder.sizes, windows, tail_of(ladder), ladder.means, own.losses
    )
    for i in range(size * SCALE_WINDOWS):
        own.losses[i] *= temper
    find_shares(own, 1)
    kernels.mix_rows(&own.chain, own.shares, ladder.means, ladder.scales)


cdef void measure_noise(Ladder* ladder, bint first) noexcept nogil:
    """From the squared misses in `sizes`, without features and with wild values cut down. Unless it
    is the `first` time, it starts from the scales that it has."""
    cdef Py_ssize_t i, size = ladder.scores.size
    cdef double* sizes = ladder.sizes
    cdef double usual = 0, least = 0
    cdef bint wild
    cdef int turn
    if first:
        memcpy(ladder.scales, sizes, size * sizeof(double))
        usual = sqrt(median_of(ladder.scales, size)) / 0.6745
    for i in range(size):
        sizes[i] = min(sizes[i], cap_at(ladder, i, usual if first else ladder.scales[i]))
        sizes[i] = sqrt(sizes[i]) / (1 - (1 - MEAN_SIZE) / ladder.spots[i].rows) + ROUNDING
    for turn in range(WILD_TURNS):
        wild = not turn
        for i in range(size if turn or not first else 0):
            wild |= sizes[i] > 2 * WILD * ladder.scales[i]
            sizes[i] = min(sizes[i], WILD * ladder.scales[i])
        if not wild:
            break
        smooth_sizes(ladder)
    for i in range(size):
        least += sizes[i] * (LEAST_SCALE / size)
    for i in range(size):
        ladder.scales[i] += least
