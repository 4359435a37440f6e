# Where a sorted series is cut into pieces, and the halo of rows that each needs on either side.
# It depends on the data alone. If they are not sorted after all, some piece finds that.
#
# Uses shared: tolerances, costs
# Uses series: table

# By degree, the bandwidths of a Gaussian beyond which a sample changes nothing, even where the
# nearer ones lie within 1e-17 bandwidths of each other and leave the fit almost open.
cdef double[HIGHEST_DEGREE + 1] FULL_REACH = [12.0, 17.0, 21.0, 25.0]
cdef double WEIGHTED_REACH = 60.0  # the same for any ratio of two weights


cdef struct Cut:
    Py_ssize_t first, begin, end, last  # it answers begin .. end, from the rows first .. last


cdef inline double full_reach_of(const Plan* plan, bint weighted) noexcept nogil:
    if traits(plan.kernel).compact:
        return plan.bandwidth
    return plan.bandwidth * like_reach(
        plan.kernel, WEIGHTED_REACH if weighted else FULL_REACH[plan.degree]
    )


cdef Py_ssize_t first_beyond(
    const Series* series, Py_ssize_t row, int direction, double reach
) noexcept nogil:
    """Going from this row, the first that is over `reach` from it; or -1 or the size."""
    cdef Point x = position_at(series, row)
    cdef Py_ssize_t middle, step = 1, near = 0
    cdef Py_ssize_t far = series.rows.size - row if direction > 0 else row + 1
    while near + 1 < far:
        middle = min(near + step, (near + far) >> 1)
        if direction * distance_between(position_at(series, row + direction * middle), x) <= reach:
            near, step = middle, 2 * step
        else:
            far = middle
    return row + direction * far


cdef Py_ssize_t halo_end(const Series* series, Py_ssize_t row, int direction) noexcept nogil:
    """The first row beyond the halo of this one. With no edge to the kernel, the reach counts from
    as many distinct samples as determine a fit."""
    cdef const Plan* plan = &series.table.plan
    cdef Py_ssize_t last = series.rows.size - 1
    cdef int _
    for _ in range(0 if traits(plan.kernel).compact else plan.degree + 1):
        row = first_beyond(series, row, direction, 0)
        while 0 <= row <= last and not is_present(series, row):
            row += direction
        if not 0 <= row <= last:
            return row
    return first_beyond(
        series, row, direction, full_reach_of(plan, series.table.w.data != NULL) * (1 + 1e-9)
    )


cdef Cut cut_around(const Series* series, Py_ssize_t begin, Py_ssize_t end) noexcept nogil:
    """A halo has a row at least, so that the pieces between them see every step of x."""
    cdef Cut cut = Cut(0, begin, end, end)
    if begin:
        cut.first = min(halo_end(series, begin, -1) + 1, begin - 1)
    if end < series.rows.size and not series.table.plan.past:
        cut.last = halo_end(series, end - 1, 1)
    return cut


cdef Cut next_cut(const Series* series, Py_ssize_t begin) noexcept nogil:
    cdef Py_ssize_t halos, size = series.rows.size, length = PIECE_ROWS
    # A quantile spends little on a sample, and holds much for a query.
    cdef int share = 1 if series.table.request.quantity == QUANTILE and (
        series.table.plan.kernel != UNIFORM
    ) else HALO_SHARE
    cdef Cut cut
    while True:
        cut = cut_around(series, begin, size if 2 * (size - begin) < 3 * length else begin + length)
        halos = begin - cut.first + cut.last - cut.end
        if cut.end < size and series.table.plan.past:  # the next piece's counts instead
            halos = max(halos, cut.end - cut_around(series, cut.end, cut.end).first)
        if cut.end == size or 2 * length >= share * halos:
            return cut
        length = share * halos
