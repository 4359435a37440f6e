# The samples that count at one query in several dimensions, found through the tree of boxes.
# A lane is a sample. A weight is exp(log_w) * shape: log_w holds the sample's own weight and
# a kernel with no edge, which may be far out of range, and the shape a compact kernel.
#
# Uses shared: tolerances, paths
# Uses base: simd, positions, shapes

cdef enum:
    LEAF_VECTORS = BOX_LEAF >> LANE_BITS

cdef double DROPPED = 26.0  # all that is left out is this far below the heaviest, in log-weight
cdef double REMOTE = -200.0  # a log-weight from which differences of squared distances lose digits
# Of the top log-weight over that of the first leaf, for running sums to hold.
cdef double MOST_RISE = 15.0
cdef double LEAST_WIDTH = 1e-160  # of neighbours that all tie with the query


cdef struct WindowND:
    const SamplesND* samples
    double a[MAX_AXES]  # a copy of the query, which the caller may change
    bint apart  # samples at the query itself are left out
    double width, per_width  # of the neighbours, in the samples' unit of distance; or 1
    double depth
    double top, offset  # the highest log-weight; the true ones are higher by the offset
    double missed  # the highest log-weight that a box which was left out may hold
    Py_ssize_t heaviest  # a sample with the top log-weight
    Py_ssize_t count  # of the leaves that are listed
    Py_ssize_t* leaves
    vec* log_weights
    vec* shapes
    vec* weights
    # A sum of weights, and of those times y, needs no list. It is added up leaf by leaf.
    uint64_t paths  # those that may serve
    bint running
    bint fused  # they are running, with a Gaussian of fixed width and no sample left out
    const double* y  # or NULL
    double scale, base  # the top log-weight and the y there, when the first leaf was added
    vec mass, rise
    double per_binary_width[MAX_AXES]  # a weight is 2**-u**2 in this unit


cdef inline Py_ssize_t vector_count(const WindowND* window) noexcept nogil:
    return window.count * LEAF_VECTORS


cdef inline vec listed(const WindowND* window, const double* column, Py_ssize_t v) noexcept nogil:
    """The values of the samples in the v-th vector of the list."""
    return load(column + window.leaves[v // LEAF_VECTORS] * BOX_LEAF + v % LEAF_VECTORS * LANES)


cdef inline const double* box_of(const SamplesND* samples, Py_ssize_t node) noexcept nogil:
    return samples.boxes + node * (2 * samples.axes + 1)


cdef inline double box_distance(
    const SamplesND* samples, Py_ssize_t node, const double* a, int power
) noexcept nogil:
    """In bandwidths: the sum over the axes of this power of the distance to a box, or for a power
    of 0 the largest."""
    cdef const double* box = box_of(samples, node)
    cdef double gap, total = 0
    cdef int k
    for k in range(samples.axes):
        gap = max(max(box[2 * k] - a[k], a[k] - box[2 * k + 1]), 0.0) * samples.per_width[k]
        total = total + gap * gap if power == 2 else total + gap if power else max(total, gap)
    return total


cdef inline double box_log_weight(const WindowND* window, Py_ssize_t node) noexcept nogil:
    """A bound on the log-weights in a box."""
    cdef const SamplesND* samples = window.samples
    cdef double distance, heaviest = box_of(samples, node)[2 * samples.axes]
    if samples.kernel == GAUSSIAN or samples.neighbors:
        distance = box_distance(samples, node, window.a, 2)
    else:
        distance = box_distance(samples, node, window.a, samples.kernel == EXPONENTIAL)
    if traits(samples.kernel).compact:
        return -distance if distance <= 1.000001 * window.width * window.width else -INFINITY
    distance = (distance * window.per_width) * window.per_width
    if samples.kernel == GAUSSIAN:
        return heaviest - 0.5 * distance
    return heaviest - (sqrt(distance) if samples.neighbors else distance)


cdef inline void squared_distances(
    const SamplesND* samples, const double* a, Py_ssize_t leaf, vec* squares
) noexcept nogil:
    cdef const double* column = samples.x + leaf * BOX_LEAF
    cdef vec u
    cdef int j, k
    clear(squares, LEAF_VECTORS)
    for k in range(samples.axes):
        for j in range(LEAF_VECTORS):
            u = (load(column + j * LANES) - a[k]) * samples.per_width[k]
            squares[j] += u * u
        column += samples.stride


cdef void shape_leaf(const WindowND* window, Py_ssize_t leaf, vec* shapes) noexcept nogil:
    """A product of compact kernels; with neighbours, one kernel of the distance."""
    cdef const SamplesND* samples = window.samples
    cdef const double* column = samples.x + leaf * BOX_LEAF
    cdef int j, k
    if samples.neighbors:
        squared_distances(samples, window.a, leaf, shapes)
        for j in range(LEAF_VECTORS):
            shapes[j] = compact_kernel(
                samples.kernel, vsqrt(shapes[j]), splat(window.width), splat(window.per_width)
            )
        return
    for j in range(LEAF_VECTORS):
        shapes[j] = splat(1)
    for k in range(samples.axes):
        for j in range(LEAF_VECTORS):
            shapes[j] *= compact_kernel(
                samples.kernel, vabs(load(column + j * LANES) - window.a[k]),
                splat(samples.width[k]), splat(samples.per_width[k]),
            )
        column += samples.stride


cdef void exponential_leaf(const WindowND* window, Py_ssize_t leaf, vec* logs) noexcept nogil:
    """The same for the logarithm of the exponential kernel."""
    cdef const SamplesND* samples = window.samples
    cdef const double* column = samples.x + leaf * BOX_LEAF
    cdef int j, k
    if samples.neighbors:
        squared_distances(samples, window.a, leaf, logs)
        for j in range(LEAF_VECTORS):
            logs[j] = vsqrt((logs[j] * window.per_width) * window.per_width) * -1.0
        return
    clear(logs, LEAF_VECTORS)
    for k in range(samples.axes):
        for j in range(LEAF_VECTORS):
            logs[j] -= vabs(load(column + j * LANES) - window.a[k]) * samples.per_width[k]
        column += samples.stride


cdef mask at_query(const WindowND* window, Py_ssize_t i) noexcept nogil:
    cdef mask tied = positive(splat(1))
    cdef int k
    for k in range(window.samples.axes):
        tied &= at_most(
            vabs(load(window.samples.x + k * window.samples.stride + i) - window.a[k]), splat(0)
        )
    return tied


cdef inline double cutoff(const WindowND* window) noexcept nogil:
    if traits(window.samples.kernel).compact:
        return -INFINITY
    return window.top - window.depth - 1e-14 * fabs(window.top)  # the last is for its rounding


cdef inline void weigh_four(
    const WindowND* window, const vec* log_weights, const vec* shapes, double scale, double floor,
    vec* weights
) noexcept nogil:
    cdef vec relative[4]
    cdef int j
    for j in range(4):
        relative[j] = log_weights[j] - scale
        weights[j] = vmin(relative[j], splat(PINNED))
    exponentiate(weights, 4)
    for j in range(4):
        if traits(window.samples.kernel).polynomial:
            weights[j] *= shapes[j]
        weights[j] = keep(less(splat(max(floor, LOWEST_EXPONENT)), relative[j]), weights[j])


cdef inline void add_leaf(
    WindowND* window, Py_ssize_t leaf, const vec* log_weights, const vec* shapes
) noexcept nogil:
    cdef vec weights[4]
    cdef vec mass = splat(0), rise = splat(0)
    cdef int v, j
    if window.scale == -INFINITY:
        window.scale, window.base = window.top, window.y[window.heaviest] if window.y else 0.0
    for v in range(0, LEAF_VECTORS, 4):
        weigh_four(
            window, log_weights + v, shapes + v, window.scale, cutoff(window) - window.scale,
            weights,
        )
        for j in range(4):
            mass += weights[j]
            if window.y:
                rise += weights[j] * (
                    load(window.y + leaf * BOX_LEAF + (v + j) * LANES) - window.base
                )
    window.mass += mass
    window.rise += rise


cdef void take_any_leaf(WindowND* window, Py_ssize_t leaf) noexcept nogil:
    cdef const SamplesND* samples = window.samples
    cdef vec log_weights[LEAF_VECTORS]
    cdef vec shapes[LEAF_VECTORS]
    cdef vec highest = splat(-INFINITY)
    cdef int j
    if samples.kernel == GAUSSIAN:
        squared_distances(samples, window.a, leaf, log_weights)
        for j in range(LEAF_VECTORS):
            log_weights[j] = (log_weights[j] * window.per_width) * (-0.5 * window.per_width)
    elif samples.kernel == EXPONENTIAL:
        exponential_leaf(window, leaf, log_weights)
    else:
        shape_leaf(window, leaf, shapes)
        for j in range(LEAF_VECTORS):
            log_weights[j] = choose(positive(shapes[j]), splat(0), splat(-INFINITY))
    if samples.weighted or (leaf + 1) * BOX_LEAF > samples.size:
        for j in range(LEAF_VECTORS):
            log_weights[j] += load(samples.log_weights + leaf * BOX_LEAF + j * LANES)
    if window.apart:
        for j in range(LEAF_VECTORS):
            log_weights[j] = choose(
                at_query(window, leaf * BOX_LEAF + j * LANES), splat(-INFINITY), log_weights[j]
            )
    for j in range(LEAF_VECTORS):
        highest = vmax(log_weights[j], highest)
    if lanes_set(less(splat(window.top), highest)):
        window.top = highest_lane(highest)
        for j in range(LEAF_VECTORS):
            if lanes_set(at_most(splat(window.top), log_weights[j])):
                window.heaviest = leaf * BOX_LEAF + j * LANES
                window.heaviest += first_set(at_most(splat(window.top), log_weights[j]))
    if not lanes_set(less(splat(-INFINITY), highest)):
        return
    if window.running:
        add_leaf(window, leaf, log_weights, shapes)
        return
    for j in range(LEAF_VECTORS):
        window.log_weights[vector_count(window) + j] = log_weights[j]
        if traits(samples.kernel).polynomial:
            window.shapes[vector_count(window) + j] = shapes[j]
    window.leaves[window.count] = leaf
    window.count += 1


cdef void add_gaussian_leaf(WindowND* window, Py_ssize_t leaf) noexcept nogil:
    """Once the scale is set, a leaf goes from positions to sums without leaving the
    registers. Where a log-weight is out of range, the sums are masked here or refused later."""
    cdef const SamplesND* samples = window.samples
    cdef double floor = M_LOG2E * max(cutoff(window) - window.scale, LOWEST_EXPONENT), per_width
    cdef vec u, mass = splat(0), rise = splat(0), highest = splat(-INFINITY)
    cdef vec weights[4]
    cdef mask counts[4]
    cdef Py_ssize_t i
    cdef int j, k
    i = leaf * BOX_LEAF
    while i < (leaf + 1) * BOX_LEAF:
        for j in range(4):  # log-weights are to the base 2 here
            weights[j] = splat(-M_LOG2E * window.scale)
            if samples.weighted:
                weights[j] += M_LOG2E * load(samples.log_weights + i + j * LANES)
        for k in range(samples.axes):
            per_width = window.per_binary_width[k]
            for j in range(4):
                u = (load(samples.x + k * samples.stride + i + j * LANES) - window.a[k]) * per_width
                weights[j] -= u * u
        for j in range(4):
            highest, counts[j] = vmax(weights[j], highest), less(splat(floor), weights[j])
        raise_two(weights, 4)
        for j in range(4):
            weights[j] = keep(counts[j], weights[j])
        mass += (weights[0] + weights[1]) + (weights[2] + weights[3])
        if window.y:
            for j in range(4):
                weights[j] *= load(window.y + i + j * LANES) - window.base
            rise += (weights[0] + weights[1]) + (weights[2] + weights[3])
        i += 4 * LANES
    window.mass += mass
    window.rise += rise
    if lanes_set(less(splat(M_LOG2E * (window.top - window.scale)), highest)):
        window.top = window.scale + highest_lane(highest) / M_LOG2E


cdef inline void take_leaf(WindowND* window, Py_ssize_t leaf) noexcept nogil:
    if window.fused and window.scale > REMOTE and (leaf + 1) * BOX_LEAF <= window.samples.size:
        add_gaussian_leaf(window, leaf)
    else:
        take_any_leaf(window, leaf)


cdef void visit(WindowND* window, Py_ssize_t node, Range leaves, double log_w) noexcept nogil:
    """The more promising half goes first, so that its top prunes the other."""
    cdef Range left = Range(leaves.begin, (leaves.begin + leaves.end) >> 1)
    cdef Py_ssize_t other = node + 2 * size(left)
    cdef double first, second
    if not log_w > cutoff(window):
        window.missed = max(window.missed, log_w)
    elif size(leaves) == 1:
        take_leaf(window, leaves.begin)
    elif size(leaves) <= 8 and log_w < window.top and (
        -INFINITY < cutoff(window) < log_w - 0.5 * window.depth
    ):
        for other in range(leaves.begin, leaves.end):  # their boxes would all pass
            take_leaf(window, other)
    else:
        first, second = box_log_weight(window, node + 1), box_log_weight(window, other)
        if first >= second:
            visit(window, node + 1, left, first)
        visit(window, other, Range(left.end, leaves.end), second)
        if not first >= second:
            visit(window, node + 1, left, first)


cdef void rebase_on_heaviest(WindowND* window) noexcept nogil:
    """Take the log-weights of a product kernel again, so that they do not cancel far away."""
    cdef const SamplesND* samples = window.samples
    cdef const double* column
    cdef double centre, scale, top = -INFINITY
    cdef vec log_w, beyond
    cdef Py_ssize_t v
    cdef int k
    window.offset = window.top - samples.log_weights[window.heaviest]
    for v in range(vector_count(window)):
        log_w = listed(window, samples.log_weights, v)
        for k in range(samples.axes):
            column, scale = samples.x + k * samples.stride, samples.per_width[k] * window.per_width
            centre = column[window.heaviest]
            beyond = listed(window, column, v) - centre
            log_w += log_kernel_ratio(
                samples.kernel, beyond * scale, (beyond + 2 * (centre - window.a[k])) * scale
            )
        window.log_weights[v] = choose(
            less(splat(-INFINITY), window.log_weights[v]), log_w, splat(-INFINITY)
        )
        top = max(top, highest_lane(window.log_weights[v]))
    window.top = top
    window.missed -= window.offset


cdef void gather(WindowND* window) noexcept nogil:
    cdef Kernel kernel = window.samples.kernel
    cdef bint product = kernel == GAUSSIAN or kernel == EXPONENTIAL and not window.samples.neighbors
    window.count, window.offset = 0, 0
    window.top = window.missed = -INFINITY
    visit(window, 0, Range(0, window.samples.stride // BOX_LEAF), INFINITY)
    if product and -INFINITY < window.top < REMOTE:
        rebase_on_heaviest(window)


cdef double weigh_listed(
    const WindowND* window, double scale, double depth, vec* weights
) noexcept nogil:
    """Write the weights over exp(scale), with 0 for those below the depth, and return their sum."""
    cdef vec four[4]
    cdef vec block, total = splat(0)
    cdef Py_ssize_t start, v
    cdef int j
    start = 0
    while start < vector_count(window):
        block = splat(0)
        for v in range(start, min(start + SUM_BLOCK, vector_count(window)), 4):
            weigh_four(window, window.log_weights + v, window.shapes + v, scale, -depth, four)
            for j in range(4):
                weights[v + j] = four[j]
                block += four[j]
        total += block
        start += SUM_BLOCK
    return lane_total(total)


cdef bint take_running_sums(WindowND* window, const double* y) noexcept nogil:
    """Returns whether the sums hold. If not, the samples must be gathered."""
    window.running, window.y, window.mass, window.rise = True, y, splat(0), splat(0)
    window.fused = among(window.paths, FUSED_GAUSSIAN)
    count_path(&window.samples.control, FUSED_GAUSSIAN, window.fused)
    window.top = window.missed = window.scale = -INFINITY
    visit(window, 0, Range(0, window.samples.stride // BOX_LEAF), INFINITY)
    window.running = window.fused = False
    return REMOTE < window.top < window.scale + MOST_RISE
