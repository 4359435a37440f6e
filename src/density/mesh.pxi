# The bins along which a density's chain runs. Each is as wide as the narrowest bandwidth that is
# tried there. They are laid outwards from the median, so that mirroring the data mirrors them.
#
# Uses driver: pool
# Uses density: values

# Of the length that holds the root of the number of draws. A feature with fewer draws than that
# leaves holds less mass than the estimate's own error.
cdef double FLOOR_SHARE = 0.1637
# A cluster of fewer draws counts if it is far tighter than its surroundings: so many draws are so
# many times as dense.
cdef double FEW_DRAWS = 8.0, TIGHT = 3.0
cdef double STEP_FLOOR = 0.7071  # of the step of rounded values, whose ripple is then 0.1%
cdef double FLOOR_SLOPE = 0.1413  # at which the floor may rise with the distance
cdef double FINEST_FLOOR = 1e-12  # of a position, so that doubles resolve it
cdef double WHOLE_GAP = 2.47  # bins; a shorter gap between two values is cut only in its middle


cdef struct Bin:
    double place, width, floor
    double centre, w, variance  # of its samples; with none, the centre is the place
    double own  # the mean of theirs, by weight


cdef struct Mesh:
    Bin* each
    Py_ssize_t size
    double lower, upper


cdef void lower_floors(Values values, double draws, double share, int step) noexcept nogil:
    """To a share of the length from each value that holds so many draws, in this direction."""
    cdef Value* near = values.each if step > 0 else values.each + values.size - 1
    cdef const Value* last = values.each + values.size - 1 if step > 0 else values.each
    cdef const Value* far = near
    cdef double held = near.w / near.own
    while near != last:
        while (held < draws or far == near) and far != last:
            far += step
            held += far.w / far.own
        if held < draws:
            return
        near.floor = min(near.floor, share * fabs(far.x - near.x))
        held, near = held - near.w / near.own, near + step


cdef void set_floors(Values values) noexcept nogil:
    """The values span 1."""
    cdef Value* each = values.each
    cdef Py_ssize_t i, last = values.size - 1
    cdef double gap, draws = 0
    cdef int step
    for i in range(values.size):
        draws += each[i].w / each[i].own
    draws = 1.003 * sqrt(draws) + 1
    for step in range(-1, 2, 2):
        lower_floors(values, draws, FLOOR_SHARE, step)
        lower_floors(values, FEW_DRAWS - 0.007, FLOOR_SHARE * TIGHT * draws / FEW_DRAWS, step)
    for i in range(values.size):
        gap = min(
            each[i].x - each[i - 1].x if i else 1.0, each[i + 1].x - each[i].x if i < last else 1.0
        )
        each[i].floor = max(
            max(min(each[i].floor, 1.0), STEP_FLOOR * gap), FINEST_FLOOR * fabs(each[i].x) + 1e-30
        )
    for i in range(last):
        gap = FLOOR_SLOPE * (each[i + 1].x - each[i].x)
        each[i + 1].floor = min(each[i + 1].floor, each[i].floor + gap)
    for i in range(last, 0, -1):
        gap = FLOOR_SLOPE * (each[i].x - each[i - 1].x)
        each[i - 1].floor = min(each[i - 1].floor, each[i].floor + gap)


cdef struct Walk:
    # Outwards from 0. Positions are distances along it.
    Values values
    int step
    Py_ssize_t next  # the first value that is not yet passed, which may lie beyond the last


cdef inline bint holds(const Walk* walk, Py_ssize_t i) noexcept nogil:
    return 0 <= i < walk.values.size


cdef inline double distance_of(const Walk* walk, Py_ssize_t i) noexcept nogil:
    """Just beyond each end, the last gap repeats."""
    cdef const Value* each = walk.values.each
    if holds(walk, i):
        return walk.step * each[i].x
    return walk.step * (2 * each[0].x - each[1].x if i < 0 else 2 * each[i - 1].x - each[i - 2].x)


cdef inline double pass_to(Walk* walk, double distance) noexcept nogil:
    """Returns the floor there."""
    cdef double rise, floor = INFINITY
    cdef Py_ssize_t i
    cdef int k
    while holds(walk, walk.next) and distance_of(walk, walk.next) <= distance:
        walk.next += walk.step
    for k in range(2):
        i = walk.next - k * walk.step
        if holds(walk, i):
            rise = FLOOR_SLOPE * fabs(distance_of(walk, i) - distance)
            floor = min(floor, walk.values.each[i].floor + rise)
    return floor


cdef double edge_after(Walk walk, double edge, double width, double end) noexcept nogil:
    cdef double before, after
    pass_to(&walk, edge + width)
    before, after = distance_of(&walk, walk.next - walk.step), distance_of(&walk, walk.next)
    if after - before < WHOLE_GAP * width and before / 2 + after / 2 > edge + width / 3:
        width = before / 2 + after / 2 - edge
    return edge + width if edge + 1.4 * width < end else end


cdef Py_ssize_t lay_edges(Values values, int step, double end, double* edges) noexcept nogil:
    """Up to this distance, in this direction. With no `edges`, it only counts them."""
    cdef Walk walk = Walk(values, step, 0 if step > 0 else values.size - 1)
    cdef double edge = 0, floor = pass_to(&walk, 0)
    cdef bint central = holds(&walk, walk.next - step) and not distance_of(&walk, walk.next - step)
    cdef Py_ssize_t count = 0
    if not (central and end > 0) and (step > 0 or central):
        count = 1
        if edges:
            edges[0] = 0
    while edge < end:
        edge = edge_after(walk, edge, floor if count or not central else 0.6 * floor, end)
        floor = pass_to(&walk, edge)
        if edges:
            edges[step * count] = step * edge
        count += 1
    return count


cdef Mesh open_mesh(Values values, double lower, double upper, Pool* pool) noexcept nogil:
    """Between these ends. The median is at 0."""
    cdef Py_ssize_t i, k = 0, left = lay_edges(values, -1, -lower, NULL)
    cdef Py_ssize_t size = left + lay_edges(values, 1, upper, NULL) - 1
    cdef double* edges = doubles_from(pool, size + 2)
    cdef Mesh mesh = Mesh(<Bin*>from_pool(pool, size, sizeof(Bin)), size, lower, upper)
    cdef Walk walk = Walk(values, 1, 0)
    cdef const Value* value
    cdef double offset
    cdef Bin* one
    if pool.status:
        return mesh
    lay_edges(values, -1, -lower, edges + left - 1)
    lay_edges(values, 1, upper, edges + left)
    for i in range(size):
        one = mesh.each + i
        one[0] = Bin(edges[i] / 2 + edges[i + 1] / 2, edges[i + 1] - edges[i], 0, 0, 0, 0, 0)
        one.floor = pass_to(&walk, one.place)
        while k < values.size and (values.each[k].x < edges[i + 1] or i + 1 == size):
            value, offset, k = values.each + k, values.each[k].x - one.place, k + 1
            one.w, one.own = one.w + value.w, one.own + value.w * value.own
            one.centre += value.w * offset
            one.variance += value.w * offset * offset
        if one.w:
            one.centre, one.own = one.centre / one.w, one.own / one.w
            one.variance = max(one.variance / one.w - one.centre * one.centre, 0.0)
        one.centre += one.place
    return mesh
