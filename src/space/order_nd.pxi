# An order of samples in several dimensions that keeps neighbours together: that of a k-d tree, or
# of a grid of cells where tiles may serve.
#
# Uses shared: costs, selection
# Uses driver: chunks, sort

cdef enum:
    TILE_MARGIN = 16  # cells round the bulk of the samples, if a grid cannot hold them all
    RANGE_SAMPLE = 4096


cdef inline Py_ssize_t first_half(Py_ssize_t count) noexcept nogil:
    return (count + BOX_LEAF - 1) // BOX_LEAF // 2 * BOX_LEAF


cdef void split_rows(
    const SamplesND* samples, const double* x, Keyed* items, Py_ssize_t count, bint deep
) noexcept nogil:
    """Halve the leaves along the axis on which some of the samples spread most, in bandwidths."""
    cdef Py_ssize_t i, half = first_half(count)
    cdef double spread, widest = -1
    cdef int k, axis = 0, axes = samples.axes
    if count <= BOX_LEAF:
        return
    for k in range(axes):
        spread = 0
        i = 0
        while i < count // 2:
            spread += fabs(x[items[i].row * axes + k] - x[items[i + count // 2].row * axes + k])
            i += count // 32
        if spread * samples.per_width[k] > widest:
            widest, axis = spread * samples.per_width[k], k
    for i in range(count):
        items[i].key = sort_key(x[items[i].row * axes + axis])
    select_rank(items, count, half)
    if deep:
        split_rows(samples, x, items, half, True)
        split_rows(samples, x, items + half, count - half, True)


cdef struct SplitTask:
    const SamplesND* samples
    const double* x
    Keyed* items
    Py_ssize_t count
    int depth


cdef int split_node(void* context, Py_ssize_t index) noexcept nogil:
    """The bits of the index lead from the root to the node. The last depth goes to the leaves."""
    cdef SplitTask job = (<SplitTask*>context)[0]
    cdef bint last = job.count >> job.depth <= CHUNK // 4
    cdef Py_ssize_t half
    cdef int bit
    for bit in range(job.depth):
        half = first_half(job.count)
        job.items += half if index >> bit & 1 else 0
        job.count = job.count - half if index >> bit & 1 else half
    split_rows(job.samples, job.x, job.items, job.count, last)
    return 0


cdef int order_by_splits(
    const SamplesND* samples, const double* x, Py_ssize_t begin, Runner* runner
) noexcept nogil:
    """Order the rows from `begin` on."""
    cdef Py_ssize_t i, count = samples.size - begin
    cdef SplitTask job = SplitTask(samples, x, NULL, count, 0)
    cdef int status
    job.items = <Keyed*>new_array((count + 1) * sizeof(Keyed))
    if not job.items:
        return KERNSMOOTH_NO_MEMORY
    for i in range(count):
        job.items[i].row = samples.rows[begin + i]
    status = run(runner, split_node, &job, 1)
    while not status and count >> job.depth > CHUNK // 4:
        job.depth += 1
        status = run(runner, split_node, &job, <Py_ssize_t>1 << job.depth)
    for i in range(count):
        samples.rows[begin + i] = job.items[i].row
    free(job.items)
    return status


cdef bint lay_grid(
    SamplesND* samples, const double* lowest, const double* highest, int margin
) noexcept nogil:
    cdef double cells[2]
    cdef int k
    for k in range(2):
        samples.origin[k] = lowest[k] - 2 * margin * samples.width[k]
        cells[k] = (
            floor((highest[k] - samples.origin[k]) * (0.5 * samples.per_width[k])) + 1 + margin
        )
    if not cells[0] > 0 or not 0 < cells[0] * cells[1] <= min(
        max(samples.size // SAMPLES_PER_TILE, min(samples.size, <Py_ssize_t>SPARE_TILES)),
        MOST_TILES
    ):
        return False
    samples.cells[0], samples.cells[1] = <Py_ssize_t>cells[0], <Py_ssize_t>cells[1]
    return max(cells[0], cells[1]) <= 2048  # a position on it is rounded against its length


cdef bint lay_grid_on_bulk(SamplesND* samples, const double* x) noexcept nogil:
    """Over all but the outermost of a sample of the samples."""
    cdef Keyed items[RANGE_SAMPLE]
    cdef double ends[2][2]
    cdef Py_ssize_t i, rank, count = min(samples.size, <Py_ssize_t>RANGE_SAMPLE)
    cdef int k, side
    for k in range(2):
        for i in range(count):
            items[i].row = i * (samples.size // count)
            items[i].key = sort_key(x[2 * items[i].row + k])
        for side in range(2):
            rank = count - 1 - count // 500 if side else count // 500
            select_rank(&items[0], count, rank)
            ends[side][k] = x[2 * items[rank].row + k]
    return lay_grid(samples, ends[0], ends[1], TILE_MARGIN)


cdef Py_ssize_t place_cells(
    SamplesND* samples, Py_ssize_t top, Py_ssize_t bottom, Py_ssize_t left, Py_ssize_t right,
    Py_ssize_t start,
) noexcept nogil:
    """Turn the counts of a block of cells into empty runs, halving it. Returns where they end."""
    cdef Py_ssize_t* run = samples.runs + 2 * (top * samples.cells[1] + left)
    cdef Py_ssize_t count = run[1]
    if bottom - top > right - left:
        start = place_cells(samples, top, (top + bottom) // 2, left, right, start)
        return place_cells(samples, (top + bottom) // 2, bottom, left, right, start)
    if right - left > 1:
        start = place_cells(samples, top, bottom, left, (left + right) // 2, start)
        return place_cells(samples, top, bottom, (left + right) // 2, right, start)
    run[0] = run[1] = start
    return start + count


cdef int order_by_cells(SamplesND* samples, const double* x, Runner* runner) noexcept nogil:
    """Samples that spill over the grid come last."""
    cdef Py_ssize_t i, start, inside, cells = samples.cells[0] * samples.cells[1]
    cdef int* places = <int*>new_array(samples.size * sizeof(int))
    cdef Py_ssize_t* runs = <Py_ssize_t*>calloc(2 * cells + 2, sizeof(Py_ssize_t))
    cdef double s, t
    cdef int status = 0
    samples.runs = runs
    if not (places and runs):
        free(places)
        return KERNSMOOTH_NO_MEMORY
    for i in range(samples.size):
        s = (x[2 * i] - samples.origin[0]) * (0.5 * samples.per_width[0])
        t = (x[2 * i + 1] - samples.origin[1]) * (0.5 * samples.per_width[1])
        places[i] = cells
        if 0 <= s < samples.cells[0] and 0 <= t < samples.cells[1]:
            places[i] = <int>s * samples.cells[1] + <int>t
        runs[2 * places[i] + 1] += 1
    for i in range(cells):
        samples.crowding += <double>runs[2 * i + 1] * runs[2 * i + 1] / samples.size
    inside = runs[2 * cells + 1] = place_cells(samples, 0, samples.cells[0], 0, samples.cells[1], 0)
    start = 0
    while start < samples.size:
        status = interruption(runner)
        if status:
            break
        for i in range(start, min(start + CHUNK, samples.size)):
            samples.rows[runs[2 * places[i] + 1]] = i
            runs[2 * places[i] + 1] += 1
        start += CHUNK
    free(places)
    samples.spilled = inside < samples.size
    return status or order_by_splits(samples, x, inside, runner)
