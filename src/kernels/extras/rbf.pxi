# Gaussian basis functions exp(-|x - c|**2 / (2 h**2)), a point to a lane.
#
# Uses shared: tolerances
# Uses base: simd

cdef inline vec log_basis(const Radial* net, const vec* x, Py_ssize_t j) noexcept nogil:
    cdef const double* centre = net.centres + j * net.axes
    cdef double scale = 1 / net.widths[j]
    cdef vec u, total = splat(0)
    cdef int k
    for k in range(net.axes):
        u = (x[k] - centre[k]) * scale
        total += u * u
    return -0.5 * total


cdef inline vec log_basis_ratio(
    const Radial* net, const vec* x, Py_ssize_t j, const vec* centre, vec scale
) noexcept nogil:
    """The logarithm of function j less that of another, as a product that cannot cancel."""
    cdef const double* own = net.centres + j * net.axes
    cdef vec apart, total = splat(0), wider = 1 / net.widths[j] - scale
    cdef int k
    for k in range(net.axes):
        apart = (x[k] - own[k]) * wider + (centre[k] - own[k]) * scale
        total += apart * (apart + 2.0 * (x[k] - centre[k]) * scale)
    return -0.5 * total


cdef void find_top(const Radial* net, const vec* x, vec* centre, vec* scale) noexcept nogil:
    """The centre and the reciprocal width of the largest function at each point."""
    cdef mask higher = positive(splat(1))
    cdef Py_ssize_t j
    cdef int k
    clear(centre, net.axes)
    scale[0] = splat(0)
    for j in range(net.count):
        if j:
            higher = positive(log_basis_ratio(net, x, j, centre, scale[0]))
        if lanes_set(higher):
            scale[0] = choose(higher, splat(1 / net.widths[j]), scale[0])
            for k in range(net.axes):
                centre[k] = choose(higher, splat(net.centres[j * net.axes + k]), centre[k])


cdef int radial_sums(
    const Radial* net, const double* points, Py_ssize_t count, double* out
) noexcept nogil:
    """Write a row for each point: of the sums with each column of coefficients, or if there are
    none, of the functions themselves."""
    cdef Py_ssize_t start, i, j, width = net.columns if net.coefficients else net.count
    cdef void* room = malloc((width + 1) * sizeof(vec))
    cdef vec* sums = <vec*>aligned(room)
    cdef double lanes[LANES]
    cdef vec x[MAX_AXES]
    cdef vec centre[MAX_AXES]
    cdef vec log_w, value, total, scale
    cdef int k
    if not room:
        return -1
    start = 0
    while start < count:
        for k in range(net.axes):
            for i in range(LANES):
                lanes[i] = points[min(start + i, count - 1) * net.axes + k]
            x[k] = load(lanes)
        if net.normalized:
            find_top(net, x, centre, &scale)
        clear(sums, width)
        total = splat(0)
        for j in range(net.count):
            if net.normalized:
                log_w = log_basis_ratio(net, x, j, centre, scale)
            else:
                log_w = log_basis(net, x, j)
            value = vmin(splat(1), vmax(splat(LOWEST_EXPONENT), log_w))
            exponentiate(&value, 1)
            value = choose(at_most(log_w, splat(LOWEST_EXPONENT)), splat(0), value)
            total += value
            if net.coefficients:
                for i in range(width):
                    sums[i] += value * net.coefficients[j * width + i]
            else:
                sums[j] = value
        for j in range(width):
            store(lanes, sums[j] / total if net.normalized else sums[j])
            for i in range(min(<Py_ssize_t>LANES, count - start)):
                out[(start + i) * width + j] = lanes[i]
        start += LANES
    free(room)
    return 0
