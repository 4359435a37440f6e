# Samples in several dimensions: an ordered copy, under a tree of boxes.
#
# Uses driver: chunks, sort, order_nd

cdef double EVEN_TILES = 1e-100  # the least ratio of two weights


cdef struct Space:
    Cloud cloud
    void* tiles


cdef void discard_space(Space* space) noexcept nogil:
    if space:
        free(space.cloud.x)
        free(space.cloud.rows)
        free(space.cloud.runs)
        free(space.tiles)
        free(space)


cdef void fill_boxes(
    Cloud* cloud, Py_ssize_t node, Py_ssize_t begin, Py_ssize_t end
) noexcept nogil:
    """A box is the two ends on each axis, then its highest level. Nodes are in preorder."""
    cdef Py_ssize_t i, middle = (begin + end) >> 1, size = 2 * cloud.axes + 1
    cdef double* box = cloud.boxes + node * size
    cdef const double* other = box + 2 * (middle - begin) * size
    cdef const double* column
    cdef double lowest, highest
    cdef int k
    if end - begin > 1:
        fill_boxes(cloud, node + 1, begin, middle)
        fill_boxes(cloud, node + 2 * (middle - begin), middle, end)
        for k in range(size):
            box[k] = max(box[size + k], other[k]) if k & 1 or k == size - 1 else min(
                box[size + k], other[k]
            )
        return
    for k in range(cloud.axes + 1):  # the levels follow the axes
        column = cloud.x + k * cloud.stride + begin * BOX_LEAF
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


cdef struct Copying:
    Chunks chunks
    const Cloud* cloud
    Rows given
    double top  # the logarithm of the largest weight


cdef int copy_in_order(void* context, Py_ssize_t index) noexcept nogil:
    """The last leaf is filled up with weightless copies of the last sample."""
    cdef Copying job = (<Copying*>context)[0]
    cdef const Cloud* cloud = job.cloud
    cdef Py_ssize_t i, row, stride = cloud.stride
    cdef int k
    for i in range(chunk_start(job.chunks, index), chunk_start(job.chunks, index + 1)):
        row = cloud.rows[min(i, cloud.size - 1)]
        for k in range(cloud.axes):
            cloud.x[k * stride + i] = job.given.x[row * cloud.axes + k]
        for k in range(cloud.columns):
            cloud.y[k * stride + i] = job.given.y[row * cloud.columns + k]
        cloud.levels[i] = (
            -INFINITY if i >= cloud.size
            else log(job.given.w[row]) - job.top if job.given.w else 0.0
        )
    return 0


cdef int build_space(Space* space, Rows given, const double* widths, Runner* runner) noexcept nogil:
    """The cloud has its options and sizes. The caller discards the space, whatever the status."""
    cdef Cloud* cloud = &space.cloud
    cdef double lowest[MAX_AXES]
    cdef double highest[MAX_AXES]
    cdef double unit, longest = 0, lightest = 1, heaviest = 1
    cdef Py_ssize_t i, leaves = (cloud.size + BOX_LEAF - 1) // BOX_LEAF
    cdef int k, status, axes = cloud.axes
    cdef Copying job
    cloud.stride, cloud.weighted = leaves * BOX_LEAF, given.w != NULL
    for k in range(axes):
        if interruption(runner):
            return INTERRUPTED
        lowest[k], highest[k] = column_range(given.x + k, cloud.size, axes)
        cloud.extent[k] = highest[k] - lowest[k]
        longest = max(longest, cloud.extent[k])
    if given.w:
        lightest, heaviest = column_range(given.w, cloud.size, 1)
    unit = ldexp(1, ilogb(max(longest, 1e-300))) if longest else 1.0  # keeps squares in range
    for k in range(axes):
        cloud.width[k] = unit if cloud.neighbors else widths[k]
        cloud.per_width[k] = 1 / cloud.width[k]
    cloud.rows = <Py_ssize_t*>new_array(cloud.size * sizeof(Py_ssize_t))
    cloud.x = new_doubles((axes + 1 + cloud.columns) * cloud.stride + 2 * leaves * (2 * axes + 1))
    if not (cloud.rows and cloud.x):
        return KERNSMOOTH_NO_MEMORY
    cloud.levels = cloud.x + axes * cloud.stride
    cloud.y = cloud.levels + cloud.stride
    cloud.boxes = cloud.y + cloud.columns * cloud.stride
    if (
        axes == 2 and cloud.kernel == GAUSSIAN and not (cloud.neighbors or cloud.direct)
        and lightest > EVEN_TILES * heaviest
        and (lay_grid(cloud, lowest, highest, 1) or lay_grid_on_bulk(cloud, given.x))
    ):
        status = order_by_cells(cloud, given.x, runner)
    else:
        for i in range(cloud.size):
            cloud.rows[i] = i
        status = order_by_splits(cloud, given.x, 0, runner)
    job = Copying(
        Chunks(0, cloud.stride, 1 + CHUNK // (axes + cloud.columns)), cloud, given, log(heaviest)
    )
    status = status or run(runner, copy_in_order, &job, chunk_count(job.chunks))
    if not status:
        fill_boxes(cloud, 0, 0, leaves)
        cloud.base = middle_value(cloud.y, cloud.size) if cloud.columns else 0.0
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
    select_rows(items, 33, 16)
    return values[items[16].row]
