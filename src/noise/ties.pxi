# Ties whose rows share an error.
#
# Uses noise: spots

cdef double TIE_CLIP = 4.0  # variances, to which a squared difference is cut down
cdef double CLIPPED_MEAN = 0.92  # of such a square, for normal values
cdef double ONE_FEATURE = 10.0  # what a single peak or bend adds to their sum
# More rows that count as one, where chance or the curve may be the cause.
cdef double MOST_UNSURE = 2.0
cdef double TIE_CHANCE = 2.6  # over the root of their count: 1.5 standard errors


cdef double tie_roughness(Spots spots, double within, double between, bint wary) noexcept nogil:
    """The mean square of the third differences, over the variance that these parts give them.
    Large ones are cut down, so that a few bends of the curve count for little. If it is `wary`,
    it is less what chance and one feature may add."""
    cdef Py_ssize_t i = 0, count = 0, step = spots.size // 256 | 1
    cdef double total = 0, contrast, variance, factor
    cdef const Spot* four
    cdef int j, k
    while i + 3 < spots.size:
        four, contrast, variance = spots.each + i, 0, 0
        for j in range(4):
            factor = 1
            for k in range(4):
                factor *= (four[j].x - four[k].x) / (four[3].x - four.x) if k != j else 1.0
            factor = 1 / (factor + (1e-100 if factor >= 0 else -1e-100))
            contrast += factor * (four[j].y - four.y)
            variance += factor * factor * (within / four[j].rows + between) / four[j].precision
        total += min(contrast * contrast / variance, TIE_CLIP)
        i, count = i + step, count + 1
    return (total - wary * ONE_FEATURE) / (CLIPPED_MEAN * count) - wary * TIE_CHANCE / sqrt(count)


cdef double tie_correlation(Spots spots, double within, bint wary) noexcept nogil:
    """That leaves the means of the ties no rougher than they should be."""
    cdef double low = 0, high = 1, root = 0
    cdef int _
    if tie_roughness(spots, within, 0, wary) < 1:
        return 0
    for _ in range(8):  # for its root, since a small one matters in a large tie
        root = (low + high) / 2
        if tie_roughness(spots, within, within * root * root / (1 - root * root), wary) < 1:
            high = root
        else:
            low = root
    return root * root


cdef void discount_ties(Spots spots) noexcept nogil:
    """If the means of ties are rougher than the scatter within them explains, their rows share an
    error, and count as fewer. Copies of a row are the extreme case."""
    cdef double within = 0, freedom = 0, likely, sure
    cdef Spot* spot
    cdef Py_ssize_t i
    for i in range(spots.size):
        within += spots.each[i].rows * spots.each[i].within
        freedom += spots.each[i].rows - 1
    if not freedom or spots.size < 4:
        return
    within = within / freedom + ROUNDING * ROUNDING
    likely = tie_correlation(spots, within, False)
    sure = likely and tie_correlation(spots, within, True)
    for i in range(spots.size):
        spot = spots.each + i
        spot.rows /= 1 + max((spot.rows - 1) * sure, min((spot.rows - 1) * likely, MOST_UNSURE))
