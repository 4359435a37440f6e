# The samples that count at one query in several dimensions, found through the tree of boxes.
# A lane is a sample. A weight is exp(level) * shape: the level holds the sample's own weight and
# a Gaussian, which may be far out of range, and the shape a compact kernel.
#
# Uses shared: tolerances
# Uses base: simd, positions, shapes

cdef enum:
    LEAF_VECTORS = BOX_LEAF >> LANE_BITS

cdef double DROPPED = 26.0  # all that is left out is this far below the heaviest, in log-weight
cdef double REMOTE = -200.0  # a level from which differences of squared distances lose digits
# Of the top level over that of the first leaf, for folded sums to hold.
cdef double MOST_RISE = 15.0
cdef double LEAST_WIDTH = 1e-160  # of neighbours that all tie with the query


cdef struct Near:
    const Cloud* cloud
    const double* a
    bint apart  # samples at the query itself are left out
    double width, per_width  # of the neighbours, in the cloud's unit; or 1
    double depth
    double top, offset  # the highest level; the true levels are higher by the offset
    double missed  # the highest level that a box which was left out may hold
    Py_ssize_t heaviest  # a sample with the top level
    Py_ssize_t count  # of the leaves that are listed
    Py_ssize_t* leaves
    vec* levels
    vec* shapes
    vec* weights
    # A sum of weights, and of those times y, needs no list. It is folded in leaf by leaf.
    bint folding
    bint usual  # it is folded, with a Gaussian of fixed width and no sample left out
    const double* y  # or NULL
    double scale, base  # the top level and the y there, when the first leaf was folded
    vec mass, rise
    double per_binary_width[MAX_AXES]  # a weight is 2**-u**2 in this unit


cdef inline Py_ssize_t vector_count(const Near* near) noexcept nogil:
    return near.count * LEAF_VECTORS


cdef inline vec listed(const Near* near, const double* column, Py_ssize_t v) noexcept nogil:
    """The values of the samples in the v-th vector of the list."""
    return load(column + near.leaves[v // LEAF_VECTORS] * BOX_LEAF + v % LEAF_VECTORS * LANES)


cdef inline const double* box_of(const Cloud* cloud, Py_ssize_t node) noexcept nogil:
    return cloud.boxes + node * (2 * cloud.axes + 1)


cdef inline double box_distance(
    const Cloud* cloud, Py_ssize_t node, const double* a, bint squares
) noexcept nogil:
    """In bandwidths: the squared distance to a box, or else the largest along an axis."""
    cdef const double* box = box_of(cloud, node)
    cdef double gap, total = 0
    cdef int k
    for k in range(cloud.axes):
        gap = max(max(box[2 * k] - a[k], a[k] - box[2 * k + 1]), 0.0) * cloud.per_width[k]
        total = total + gap * gap if squares else max(total, gap)
    return total


cdef inline double box_level(const Near* near, Py_ssize_t node) noexcept nogil:
    """A bound on the levels in a box."""
    cdef const Cloud* cloud = near.cloud
    cdef bint round = cloud.kernel == GAUSSIAN or cloud.neighbors
    cdef double distance = box_distance(cloud, node, near.a, round)
    if cloud.kernel == GAUSSIAN:
        distance = (distance * near.per_width) * near.per_width
        return box_of(cloud, node)[2 * cloud.axes] - 0.5 * distance
    return -distance if distance <= 1.000001 * near.width * near.width else -INFINITY


cdef inline void squared_distances(
    const Cloud* cloud, const double* a, Py_ssize_t leaf, vec* squares
) noexcept nogil:
    cdef const double* column = cloud.x + leaf * BOX_LEAF
    cdef vec u
    cdef int j, k
    clear(squares, LEAF_VECTORS)
    for k in range(cloud.axes):
        for j in range(LEAF_VECTORS):
            u = (load(column + j * LANES) - a[k]) * cloud.per_width[k]
            squares[j] += u * u
        column += cloud.stride


cdef void shape_leaf(const Near* near, Py_ssize_t leaf, vec* shapes) noexcept nogil:
    """A product of compact kernels; with neighbours, one kernel of the distance."""
    cdef const Cloud* cloud = near.cloud
    cdef const double* column = cloud.x + leaf * BOX_LEAF
    cdef int j, k
    if cloud.neighbors:
        squared_distances(cloud, near.a, leaf, shapes)
    for j in range(LEAF_VECTORS):
        shapes[j] = splat(1) if not cloud.neighbors else compact_kernel(
            cloud.kernel, vsqrt(shapes[j]), splat(near.width), splat(near.per_width)
        )
    for k in range(0 if cloud.neighbors else cloud.axes):
        for j in range(LEAF_VECTORS):
            shapes[j] *= compact_kernel(
                cloud.kernel, vabs(load(column + j * LANES) - near.a[k]), splat(cloud.width[k]),
                splat(cloud.per_width[k]),
            )
        column += cloud.stride


cdef mask at_query(const Near* near, Py_ssize_t i) noexcept nogil:
    cdef mask tied = positive(splat(1))
    cdef int k
    for k in range(near.cloud.axes):
        tied &= at_most(vabs(load(near.cloud.x + k * near.cloud.stride + i) - near.a[k]), splat(0))
    return tied


cdef inline double cutoff(const Near* near) noexcept nogil:
    if near.cloud.kernel != GAUSSIAN:
        return -INFINITY
    return near.top - near.depth - 1e-14 * fabs(near.top)  # the last is for its rounding


cdef inline void weigh_four(
    const Near* near, const vec* levels, const vec* shapes, double scale, double floor, vec* weights
) noexcept nogil:
    cdef vec relative[4]
    cdef int j
    for j in range(4):
        relative[j] = levels[j] - scale
        weights[j] = vmin(relative[j], splat(PINNED))
    exponentiate(weights, 4)
    for j in range(4):
        if near.cloud.kernel != GAUSSIAN:
            weights[j] *= shapes[j]
        weights[j] = keep(less(splat(max(floor, LOWEST_EXPONENT)), relative[j]), weights[j])


cdef inline void fold_leaf(
    Near* near, Py_ssize_t leaf, const vec* levels, const vec* shapes
) noexcept nogil:
    cdef vec weights[4]
    cdef vec mass = splat(0), rise = splat(0)
    cdef int v, j
    if near.scale == -INFINITY:
        near.scale, near.base = near.top, near.y[near.heaviest] if near.y else 0.0
    for v in range(0, LEAF_VECTORS, 4):
        weigh_four(near, levels + v, shapes + v, near.scale, cutoff(near) - near.scale, weights)
        for j in range(4):
            mass += weights[j]
            if near.y:
                rise += weights[j] * (load(near.y + leaf * BOX_LEAF + (v + j) * LANES) - near.base)
    near.mass += mass
    near.rise += rise


cdef void take_any_leaf(Near* near, Py_ssize_t leaf) noexcept nogil:
    cdef const Cloud* cloud = near.cloud
    cdef vec levels[LEAF_VECTORS]
    cdef vec shapes[LEAF_VECTORS]
    cdef vec highest = splat(-INFINITY)
    cdef int j
    if cloud.kernel == GAUSSIAN:
        squared_distances(cloud, near.a, leaf, levels)
        for j in range(LEAF_VECTORS):
            levels[j] = (levels[j] * near.per_width) * (-0.5 * near.per_width)
    else:
        shape_leaf(near, leaf, shapes)
        for j in range(LEAF_VECTORS):
            levels[j] = choose(positive(shapes[j]), splat(0), splat(-INFINITY))
    if cloud.weighted or (leaf + 1) * BOX_LEAF > cloud.size:
        for j in range(LEAF_VECTORS):
            levels[j] += load(cloud.levels + leaf * BOX_LEAF + j * LANES)
    if near.apart:
        for j in range(LEAF_VECTORS):
            levels[j] = choose(
                at_query(near, leaf * BOX_LEAF + j * LANES), splat(-INFINITY), levels[j]
            )
    for j in range(LEAF_VECTORS):
        highest = vmax(levels[j], highest)
    if lanes_set(less(splat(near.top), highest)):
        near.top = highest_lane(highest)
        for j in range(LEAF_VECTORS):
            if lanes_set(at_most(splat(near.top), levels[j])):
                near.heaviest = leaf * BOX_LEAF + j * LANES
                near.heaviest += first_set(at_most(splat(near.top), levels[j]))
    if not lanes_set(less(splat(-INFINITY), highest)):
        return
    if near.folding:
        fold_leaf(near, leaf, levels, shapes)
        return
    for j in range(LEAF_VECTORS):
        near.levels[vector_count(near) + j] = levels[j]
        if cloud.kernel != GAUSSIAN:
            near.shapes[vector_count(near) + j] = shapes[j]
    near.leaves[near.count] = leaf
    near.count += 1


cdef void fold_gaussian(Near* near, Py_ssize_t leaf) noexcept nogil:
    """Once the scale is set, the usual leaf goes from positions to sums without leaving the
    registers. Where a level is out of range, the sums are masked here or refused by `fold`."""
    cdef const Cloud* cloud = near.cloud
    cdef double floor = M_LOG2E * max(cutoff(near) - near.scale, LOWEST_EXPONENT), per_width
    cdef vec u, mass = splat(0), rise = splat(0), highest = splat(-INFINITY)
    cdef vec weights[4]
    cdef mask counts[4]
    cdef Py_ssize_t i
    cdef int j, k
    for i from leaf * BOX_LEAF <= i < (leaf + 1) * BOX_LEAF by 4 * LANES:
        for j in range(4):  # levels are to the base 2 here
            weights[j] = splat(-M_LOG2E * near.scale)
            if cloud.weighted:
                weights[j] += M_LOG2E * load(cloud.levels + i + j * LANES)
        for k in range(cloud.axes):
            per_width = near.per_binary_width[k]
            for j in range(4):
                u = (load(cloud.x + k * cloud.stride + i + j * LANES) - near.a[k]) * per_width
                weights[j] -= u * u
        for j in range(4):
            highest, counts[j] = vmax(weights[j], highest), less(splat(floor), weights[j])
        raise_two(weights, 4)
        for j in range(4):
            weights[j] = keep(counts[j], weights[j])
        mass += (weights[0] + weights[1]) + (weights[2] + weights[3])
        if near.y:
            for j in range(4):
                weights[j] *= load(near.y + i + j * LANES) - near.base
            rise += (weights[0] + weights[1]) + (weights[2] + weights[3])
    near.mass += mass
    near.rise += rise
    if lanes_set(less(splat(M_LOG2E * (near.top - near.scale)), highest)):
        near.top = near.scale + highest_lane(highest) / M_LOG2E


cdef inline void take_leaf(Near* near, Py_ssize_t leaf) noexcept nogil:
    if near.usual and near.scale > REMOTE and (leaf + 1) * BOX_LEAF <= near.cloud.size:
        fold_gaussian(near, leaf)
    else:
        take_any_leaf(near, leaf)


cdef void visit(Near* near, Py_ssize_t node, Range leaves, double level) noexcept nogil:
    """The more promising half goes first, so that its top prunes the other."""
    cdef Range left = Range(leaves.begin, (leaves.begin + leaves.end) >> 1)
    cdef Py_ssize_t other = node + 2 * size(left)
    cdef double first, second
    if not level > cutoff(near):
        near.missed = max(near.missed, level)
    elif size(leaves) == 1:
        take_leaf(near, leaves.begin)
    elif size(leaves) <= 8 and level < near.top and (
        -INFINITY < cutoff(near) < level - 0.5 * near.depth
    ):
        for other in range(leaves.begin, leaves.end):  # their boxes would all pass
            take_leaf(near, other)
    else:
        first, second = box_level(near, node + 1), box_level(near, other)
        if first >= second:
            visit(near, node + 1, left, first)
        visit(near, other, Range(left.end, leaves.end), second)
        if not first >= second:
            visit(near, node + 1, left, first)


cdef void level_from_heaviest(Near* near) noexcept nogil:
    """Take the Gaussian's levels again, as products that do not cancel far from the data."""
    cdef const Cloud* cloud = near.cloud
    cdef const double* column
    cdef double centre, scale, top = -INFINITY
    cdef vec level, beyond
    cdef Py_ssize_t v
    cdef int k
    near.offset = near.top - cloud.levels[near.heaviest]
    for v in range(vector_count(near)):
        level = listed(near, cloud.levels, v)
        for k in range(cloud.axes):
            column, scale = cloud.x + k * cloud.stride, cloud.per_width[k] * near.per_width
            centre = column[near.heaviest]
            beyond = listed(near, column, v) - centre
            level -= (beyond * (0.5 * scale)) * ((beyond + 2 * (centre - near.a[k])) * scale)
        near.levels[v] = choose(less(splat(-INFINITY), near.levels[v]), level, splat(-INFINITY))
        top = max(top, highest_lane(near.levels[v]))
    near.top = top
    near.missed -= near.offset


cdef void gather(Near* near) noexcept nogil:
    near.count, near.offset = 0, 0
    near.top = near.missed = -INFINITY
    visit(near, 0, Range(0, near.cloud.stride // BOX_LEAF), INFINITY)
    if near.cloud.kernel == GAUSSIAN and -INFINITY < near.top < REMOTE:
        level_from_heaviest(near)


cdef double weigh_listed(const Near* near, double scale, double depth, vec* weights) noexcept nogil:
    """Write the weights over exp(scale), with 0 for those below the depth, and return their sum."""
    cdef vec four[4]
    cdef vec block, total = splat(0)
    cdef Py_ssize_t start, v
    cdef int j
    for start from 0 <= start < vector_count(near) by SUM_BLOCK:
        block = splat(0)
        for v from start <= v < min(start + SUM_BLOCK, vector_count(near)) by 4:
            weigh_four(near, near.levels + v, near.shapes + v, scale, -depth, four)
            for j in range(4):
                weights[v + j] = four[j]
                block += four[j]
        total += block
    return lane_total(total)


cdef bint fold(Near* near, const double* y) noexcept nogil:
    """Returns whether the sums hold. If not, the samples must be gathered."""
    near.folding, near.y, near.mass, near.rise = True, y, splat(0), splat(0)
    near.usual = near.cloud.kernel == GAUSSIAN and not (near.cloud.neighbors or near.apart)
    near.top = near.missed = near.scale = -INFINITY
    visit(near, 0, Range(0, near.cloud.stride // BOX_LEAF), INFINITY)
    near.folding = near.usual = False
    return REMOTE < near.top < near.scale + MOST_RISE
