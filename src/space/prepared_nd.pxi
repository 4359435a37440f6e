# Samples in several dimensions: an ordered copy, under a tree of boxes.
#
# Uses shared: tolerances, costs, paths, selection
# Uses driver: chunks, sort
# Uses space: order_nd

cdef extern from * nogil:
    void prefetch_line "__builtin_prefetch"(const void* address)

cdef enum:
    ROWS_AHEAD = 32

cdef double EVEN_TILES = 1e-100  # the least ratio of two weights


cdef struct PreparedND:
    SamplesND samples
    void* tiles
    bint is_patch  # its weights stay on the scale of the whole


cdef void discard_nd(PreparedND* prepared) noexcept nogil:
    if prepared:
        free(prepared.samples.x)
        free(prepared.samples.rows)
        free(prepared.samples.runs)
        free(prepared.tiles)
        free(prepared)


cdef void fill_boxes(
    SamplesND* samples, Py_ssize_t node, Py_ssize_t begin, Py_ssize_t end
) noexcept nogil:
    """A box is the two ends on each axis, then its highest log-weight. Nodes are in preorder."""
    cdef Py_ssize_t i, middle = (begin + end) >> 1, size = 2 * samples.axes + 1
    cdef double* box = samples.boxes + node * size
    cdef const double* other = box + 2 * (middle - begin) * size
    cdef const double* column
    cdef double lowest, highest
    cdef int k
    if end - begin > 1:
        fill_boxes(samples, node + 1, begin, middle)
        fill_boxes(samples, node + 2 * (middle - begin), middle, end)
        for k in range(size):
            box[k] = max(box[size + k], other[k]) if k & 1 or k == size - 1 else min(
                box[size + k], other[k]
            )
        return
    for k in range(samples.axes + 1):  # the log-weights follow the axes
        column = samples.x + k * samples.stride + begin * BOX_LEAF
        lowest = highest = column[0]
        for i in range(BOX_LEAF):
            lowest, highest = min(lowest, column[i]), max(highest, column[i])
        box[2 * k] = lowest
        box[min(2 * k + 1, size - 1)] = highest


cdef struct Rows:
    # Finite samples, row by row, with positive weights.
    const double* x
    const double* y
    const double* w


cdef struct CopyTask:
    Chunks chunks
    const SamplesND* samples
    Rows given
    double top  # the logarithm of the largest weight


cdef int copy_in_order(void* context, Py_ssize_t index) noexcept nogil:
    """The last leaf is filled up with weightless copies of the last sample."""
    cdef CopyTask job = (<CopyTask*>context)[0]
    cdef const SamplesND* samples = job.samples
    cdef Py_ssize_t i, row, stride = samples.stride
    cdef int k
    for i in range(chunk_start(job.chunks, index), chunk_start(job.chunks, index + 1)):
        row = samples.rows[min(i + ROWS_AHEAD, samples.size - 1)]
        prefetch_line(job.given.x + row * samples.axes)
        prefetch_line(job.given.y + row * samples.columns)
        row = samples.rows[min(i, samples.size - 1)]
        for k in range(samples.axes):
            samples.x[k * stride + i] = job.given.x[row * samples.axes + k]
        for k in range(samples.columns):
            samples.y[k * stride + i] = job.given.y[row * samples.columns + k]
        samples.log_weights[i] = (
            -INFINITY if i >= samples.size
            else log(job.given.w[row]) - job.top if job.given.w else 0.0
        )
    return 0


cdef inline bint is_sound(const SamplesND* samples) noexcept nogil:
    """Whether the copy is still as the caller found its input."""
    return kernels.largest_size(samples.x, samples.axes * samples.stride) <= LARGEST_POSITION and (
        kernels.finite_run(samples.log_weights, samples.size) == samples.size
    )


cdef int prepare_nd(
    PreparedND* prepared, Rows given, const double* widths, Runner* runner
) noexcept nogil:
    """The options and sizes are set. The caller discards `prepared`, whatever the status."""
    cdef SamplesND* samples = &prepared.samples
    cdef double lowest[MAX_AXES]
    cdef double highest[MAX_AXES]
    cdef double unit, longest = 0, lightest = 1, heaviest = 1
    cdef Py_ssize_t i, leaves = (samples.size + BOX_LEAF - 1) // BOX_LEAF
    cdef int k, status, axes = samples.axes
    cdef CopyTask job
    samples.stride, samples.weighted = leaves * BOX_LEAF, given.w != NULL
    for k in range(axes):
        if interruption(runner):
            return INTERRUPTED
        lowest[k], highest[k] = column_range(given.x + k, samples.size, axes)
        samples.extent[k] = highest[k] - lowest[k]
        longest = max(longest, samples.extent[k])
    if given.w:
        lightest, heaviest = column_range(given.w, samples.size, 1)
        heaviest = 1.0 if prepared.is_patch else heaviest
    unit = ldexp(1, ilogb(max(longest, 1e-300))) if longest else 1.0  # keeps squares in range
    for k in range(axes):
        samples.width[k] = unit if samples.neighbors else widths[k]
        samples.per_width[k] = 1 / samples.width[k]
    samples.rows = <Py_ssize_t*>new_array(samples.size * sizeof(Py_ssize_t))
    samples.x = new_doubles(
        (axes + 1 + samples.columns) * samples.stride + 2 * leaves * (2 * axes + 1)
    )
    if not (samples.rows and samples.x):
        return KERNSMOOTH_NO_MEMORY
    samples.log_weights = samples.x + axes * samples.stride
    samples.y = samples.log_weights + samples.stride
    samples.boxes = samples.y + samples.columns * samples.stride
    if (
        among(paths_for_samples_nd(samples), CELLS_2D) and lightest > EVEN_TILES * heaviest
        and (lay_grid(samples, lowest, highest, 1) or lay_grid_on_bulk(samples, given.x))
    ):
        status = order_by_cells(samples, given.x, runner)
    else:
        for i in range(samples.size):
            samples.rows[i] = i
        status = order_by_splits(samples, given.x, 0, runner)
    job = CopyTask(
        Chunks(0, samples.stride, 1 + CHUNK // (axes + samples.columns)), samples, given,
        log(heaviest)
    )
    status = status or run(runner, copy_in_order, &job, chunk_count(job.chunks))
    if not (status or is_sound(samples)):
        status = KERNSMOOTH_NOT_FINITE
    if not status:
        fill_boxes(samples, 0, 0, leaves)
        samples.base = middle_value(samples.y, samples.size) if samples.columns else 0.0
    return status


cdef (double, double) column_range(const double* values, Py_ssize_t count, int step) noexcept nogil:
    cdef double lowest = values[0], highest = lowest
    cdef Py_ssize_t i
    for i in range(count):
        lowest, highest = min(lowest, values[i * step]), max(highest, values[i * step])
    return lowest, highest


cdef double middle_value(const double* values, Py_ssize_t count) noexcept nogil:
    """The median of a few."""
    cdef Keyed items[33]
    cdef int i
    for i in range(33):
        items[i] = Keyed(sort_key(values[count * i // 33]), count * i // 33)
    select_rank(&items[0], 33, 16)
    return values[items[16].row]
