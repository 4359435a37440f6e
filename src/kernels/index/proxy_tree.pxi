# A tree of proxies over the sorted samples, so that the moments of any narrow run cost
# O(log n), however many samples it holds. A node has proxies only if it is narrow itself.
#
# Uses shared: paths
# Uses base: simd, positions, chebyshev

cdef enum:
    LEAF_BITS = 9  # 512 samples to a leaf keep the tree under one byte a sample
    LEAF = 512
    FAN_BITS = 3  # 8 children to a node

# A node spans at most this many bandwidths. Over so short a span the proxies reproduce the
# Gaussian times u**6 to rounding.
cdef double NODE_SPAN = 0.4


cdef inline int level_bits(int level) noexcept nogil:
    return LEAF_BITS + FAN_BITS * level


cdef inline Proxies* node_at(const Plan* plan, int level, Py_ssize_t i) noexcept nogil:
    return plan.tree + plan.level_start[level] + (i >> level_bits(level))


cdef int allocate_tree(Plan* plan) noexcept nogil:
    """Allocate the tree, with no proxies in it yet."""
    cdef Py_ssize_t count = 0
    cdef int level
    for level in range(MAX_LEVELS):
        plan.level_start[level] = count
        count += (plan.x.size >> LEAF_BITS) >> (FAN_BITS * level)
    plan.tree = <Proxies*>calloc(count + 1, sizeof(Proxies))
    return 0 if plan.tree else -1


cdef inline const Proxies* next_part(const Plan* plan, Range* part, Py_ssize_t end) noexcept nogil:
    """Move `part` on to the largest node that fits, or return NULL for up to a leaf of samples."""
    cdef const Proxies* node = NULL
    cdef Py_ssize_t size = LEAF, i = part.end
    cdef int level = 0
    part.begin = i
    part.end = min((i | (LEAF - 1)) + 1, end)
    while i & (size - 1) == 0 and i + size <= end and node_at(plan, level, i).unit > 0:
        node = node_at(plan, level, i)
        part.end = i + size
        size <<= FAN_BITS
        level += 1
    return node


cdef inline Frame frame_around(const Plan* plan, Range run) noexcept nogil:
    cdef Frame frame
    cdef double radius = 0.5 * span(&plan.x, run.begin, run.end)
    frame.centre = moved(point(&plan.x, run.begin), radius)
    frame.per_radius = 1 / radius if radius >= DBL_MIN else 0.0
    frame.base = plan.y[run.begin]
    frame.per_weight = 1
    return frame


cdef inline double power_of_two_near(double value) noexcept nogil:
    """A power of two of about this size whose reciprocal is finite too."""
    return ldexp(1, ilogb(min(max(value, 1e-300), 1e300)))


cdef double weight_unit(const Plan* plan, Range run) noexcept nogil:
    """A power of two near the largest weight in the run."""
    cdef Range part = Range(run.begin, run.begin)
    cdef const Proxies* node
    cdef vec largest = splat(0)
    cdef Py_ssize_t i
    if not plan.w:
        return 1
    while part.end < run.end:
        node = next_part(plan, &part, run.end)
        if node:
            largest = vmax(largest, splat(node.unit))
        else:
            i = part.begin
            while i < part.end:
                largest = vmax(largest, load_some(plan.w + i, part.end - i))
                i += LANES
    return power_of_two_near(highest_lane(largest))


cdef inline vec node_in_frame(
    const Frame* frame, const Proxies* node, Py_ssize_t i, bint squares, vec* w, vec* second
) noexcept nogil:
    """The t of the proxies from i on, with their w, and their w (y - base) or w w."""
    cdef double middle = between(node.first, frame.centre) + node.radius
    cdef double scale = node.unit * frame.per_weight
    w[0] = load(node.w + i) * scale
    if squares:
        second[0] = load(node.ww + i) * (scale * scale)
    else:
        second[0] = load(node.wy + i) * scale + w[0] * (node.base - frame.base)
    return (middle + node.radius * load(NODE + i)) * frame.per_radius


cdef inline void add_node_moments(
    const Frame* frame, const Proxies* node, bint squares, int terms, vec* sums
) noexcept nogil:
    cdef vec t, w, second, term, previous, following
    cdef int i, k
    i = 0
    while i < NODES:
        t = node_in_frame(frame, node, i, squares, &w, &second)
        term = splat(1)
        previous = t
        for k in range(terms):
            sums[k] += w * term
            sums[terms + k] += second * term
            following = 2.0 * t * term - previous
            previous = term
            term = following
        i += LANES


cdef inline void take_moments(
    const Plan* plan, const Frame* frame, Range run, bint squares, int terms, vec* sums
) noexcept nogil:
    """Set the moments of a run. With `squares` and a base of 0, w takes the place of y."""
    cdef SampleColumns columns = SampleColumns(plan.x, plan.w, plan.y, 1)
    cdef Range part = Range(run.begin, run.begin)
    cdef const Proxies* node
    cdef int i
    if squares:
        columns.y, columns.y_scale = plan.w, frame.per_weight
    if size(run) < LEAF:
        add_moments(frame, &columns, run, terms, True, sums)
        return
    clear(sums, 2 * terms)
    # The nodes skip over the samples, so nothing else would announce the leaf at the end.
    if run.end & (LEAF - 1):
        for i in range(0, LEAF, 8):
            prefetch(plan.x.hi, (run.end & -LEAF) + i)
            prefetch(plan.y, (run.end & -LEAF) + i)
    while part.end < run.end:
        node = next_part(plan, &part, run.end)
        if node:
            add_node_moments(frame, node, squares, terms, sums)
        else:
            add_moments(frame, &columns, part, terms, False, sums)


cdef void condense(const Plan* plan, Range run, Proxies* proxies) noexcept nogil:
    """Replace a run of samples by proxies at the Chebyshev nodes of its span."""
    cdef vec sums[2 * NODES]
    cdef Frame frame = frame_around(plan, run)
    cdef double unit = weight_unit(plan, run)
    frame.per_weight = 1 / unit
    take_moments(plan, &frame, run, False, NODES, sums)
    moments_to_nodes(sums, proxies.w)
    moments_to_nodes(sums + NODES, proxies.wy)
    if plan.w:
        frame.base = 0
        take_moments(plan, &frame, run, True, NODES, sums)
        moments_to_nodes(sums + NODES, proxies.ww)
    else:
        memcpy(proxies.ww, proxies.w, sizeof(proxies.w))
    proxies.first, proxies.base = point(&plan.x, run.begin), plan.y[run.begin]
    proxies.radius = 0.5 * span(&plan.x, run.begin, run.end)
    proxies.unit = unit


cdef inline void fill_node(Plan* plan, int level, Py_ssize_t i) noexcept nogil:
    """Give proxies to the node that starts at sample i, if it is narrow enough to be of use."""
    cdef Range run = Range(i, i + (<Py_ssize_t>1 << level_bits(level)))
    cdef double width = span(&plan.x, run.begin, run.end)
    cdef bint useful = width <= NODE_SPAN * plan.bandwidth
    if plan.neighbors:
        useful = 4 * size(run) <= plan.neighbors
    useful &= among(paths_for_samples(plan), PROXY_TREE)
    count_path(&plan.control, PROXY_TREE, useful * size(run))
    if width == 0 or useful:
        condense(plan, run, node_at(plan, level, i))


cdef void fill_upper_levels(Plan* plan) noexcept nogil:
    """Fill the levels above the leaves."""
    cdef Py_ssize_t node
    cdef int level = 1
    while plan.x.size >> level_bits(level):
        for node in range(plan.x.size >> level_bits(level)):
            fill_node(plan, level, node << level_bits(level))
        level += 1
