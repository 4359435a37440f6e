# The local polynomial over the listed samples, in several dimensions.
#
# Plain normal equations serve if their pivots show that they lose few digits. Otherwise the basis
# is first eliminated with complete pivoting (Peters and Wilkinson), as in one dimension: each
# function is then 0 at the pivot samples before it, and has the weight of its own pivot for a
# scale. That bears any ratio of weights, and finds the directions that the samples leave open.
#
# Uses shared: tolerances, paths
# Uses base: simd
# Uses nd: window_search

cdef double LEAST_PIVOT = 1e-3  # of its diagonal entry, and of the heaviest weight
cdef double SLOPE_DEPTH = 12.0  # more than a mean needs: for such a pivot, and the square of u

# Samples that are collinear up to the rounding of their coordinates count as collinear, but that
# rounding is never taken for more than this share of their extent.
cdef double MOST_ROUNDING = 1e-6

cdef enum:
    GRAM_BLOCK = 32  # vectors of each function that stay in the first-level cache


cdef struct LocalSystem:
    int terms, rank
    int full_rank  # of all the samples, once that is known
    bint normal  # the last fit was by normal equations
    int asked  # targets: the value, then any slopes
    double unit[MAX_AXES]  # the basis is of (x - the heaviest sample) times this
    double targets[MAX_AXES + 1][MAX_BASIS]  # what each function gives for each target
    double matrix[MAX_BASIS][MAX_BASIS]  # the sums of function j times weighted function k
    double scales[MAX_BASIS]  # the log-weight that the weights of each function are relative to
    double faintest  # the least logarithm of a pivot's weight times its square
    vec* basis  # a row for each function
    vec* weighted
    vec* sums  # terms**2 of them
    void* room
    Py_ssize_t length, capacity  # of a row
    Watch* watch


cdef inline bint given_up(const LocalSystem* plane) noexcept nogil:
    """To ask between passes. One query can take minutes, if it has many samples and terms."""
    return plane.length * LANES * plane.terms > LONG_PASS and stopped(plane.watch)


cdef inline int basis_size(int axes, int degree) noexcept nogil:
    return 1 if degree == 0 else 1 + axes if degree == 1 else (axes + 1) * (axes + 2) // 2


cdef bint make_room(LocalSystem* plane, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t terms = plane.terms
    plane.length = length
    if length > plane.capacity:
        free(plane.room)
        plane.capacity = 2 * length
        plane.room = malloc((2 * plane.capacity * terms + terms * terms + 1) * sizeof(vec))
        if not plane.room:
            plane.capacity = 0
            return False
    plane.sums = <vec*>aligned(plane.room)
    plane.basis = plane.sums + terms * terms
    plane.weighted = plane.basis + terms * length
    return True


cdef void lay_basis(const WindowND* window, LocalSystem* plane) noexcept nogil:
    cdef const SamplesND* samples = window.samples
    cdef Py_ssize_t v, length = plane.length
    cdef vec* basis = plane.basis
    cdef const double* column
    cdef double centre, unit
    cdef int j, k, target, term = 1 + samples.axes
    for target in range(plane.asked):
        memset(plane.targets[target], 0, plane.terms * sizeof(double))
    plane.targets[0][0], plane.rank = 1, plane.terms
    for v in range(length):
        basis[v] = splat(1)
    for k in range(samples.axes):
        if given_up(plane):
            return
        column, unit = samples.x + k * samples.stride, samples.per_width[k] * window.per_width
        if samples.extent[k] >= DBL_MIN:  # so that squares neither underflow nor overflow
            unit = min(max(unit, 1 / samples.extent[k]), 1e30 / samples.extent[k])
        centre, plane.unit[k] = column[window.heaviest], unit
        for v in range(length):
            basis[(1 + k) * length + v] = keep(
                less(splat(-INFINITY), window.log_weights[v]),
                (listed(window, column, v) - centre) * unit
            )
        plane.targets[0][1 + k] = (window.a[k] - centre) * unit
        if plane.asked > 1:
            plane.targets[1 + k][1 + k] = 1
    if samples.degree < 2:
        return
    for j in range(1, 1 + samples.axes):
        for k in range(1, j + 1):
            for v in range(length):
                basis[term * length + v] = basis[j * length + v] * basis[k * length + v]
            for target in range(plane.asked):
                plane.targets[target][term] = (0.5 if target == 0 else 1.0) * (
                    plane.targets[target][j] * plane.targets[0][k]
                    + plane.targets[target][k] * plane.targets[0][j]
                )
            term += 1


cdef inline void weigh_function(LocalSystem* plane, int k, const vec* weights) noexcept nogil:
    cdef const vec* basis = plane.basis + k * plane.length
    cdef vec* weighted = plane.weighted + k * plane.length
    cdef Py_ssize_t v
    for v in range(plane.length):
        weighted[v] = weights[v] * basis[v]


cdef inline vec inner_product(const vec* a, const vec* b, Py_ssize_t count) noexcept nogil:
    cdef vec totals[4]
    cdef Py_ssize_t v
    cdef int j
    clear(totals, 4)
    for v in range(0, count, 4):
        for j in range(4):
            totals[j] += a[v + j] * b[v + j]
    return (totals[0] + totals[1]) + (totals[2] + totals[3])


cdef double factor_plane(LocalSystem* plane, bint symmetric) noexcept nogil:
    """Form the matrix and its LU factors. Returns the least pivot over its diagonal entry."""
    cdef double diagonal[MAX_BASIS]
    cdef double least = 1
    cdef Py_ssize_t start, length = plane.length
    cdef int i, j, k, rank = plane.rank
    clear(plane.sums, rank * rank)
    start = 0
    while start < length:
        if start % (LONG_PASS // LANES) == GRAM_BLOCK and given_up(plane):
            return 0
        for j in range(rank):
            for k in range(j + 1 if symmetric else rank):
                plane.sums[j * rank + k] += inner_product(
                    plane.basis + j * length + start, plane.weighted + k * length + start,
                    min(<Py_ssize_t>GRAM_BLOCK, length - start),
                )
        start += GRAM_BLOCK
    for j in range(rank):
        for k in range(j + 1 if symmetric else rank):
            plane.matrix[j][k] = lane_total(plane.sums[j * rank + k])
            if symmetric:
                plane.matrix[k][j] = plane.matrix[j][k]
        diagonal[j] = plane.matrix[j][j]
    for k in range(rank):
        if not plane.matrix[k][k] > 0:
            return 0
        least = min(least, plane.matrix[k][k] / diagonal[k])
        for j in range(k + 1, rank):
            plane.matrix[j][k] /= plane.matrix[k][k]
            for i in range(k + 1, rank):
                plane.matrix[j][i] -= plane.matrix[j][k] * plane.matrix[k][i]
    return least


cdef void solve_plane(
    const LocalSystem* plane, const double* target, double* result
) noexcept nogil:
    cdef int j, k
    for j in range(plane.rank):
        result[j] = target[j]
        for k in range(j):
            result[j] -= plane.matrix[j][k] * result[k]
    for j in range(plane.rank - 1, -1, -1):
        for k in range(j + 1, plane.rank):
            result[j] -= plane.matrix[j][k] * result[k]
        result[j] /= plane.matrix[j][j]


cdef bint fit_normal_equations(WindowND* window, LocalSystem* plane) noexcept nogil:
    cdef int k
    weigh_listed(window, window.top, window.top - cutoff(window), window.weights)
    for k in range(plane.terms):
        if given_up(plane):
            return False
        weigh_function(plane, k, window.weights)
        plane.scales[k] = window.top
    if not factor_plane(plane, True) >= LEAST_PIVOT:
        return False
    if not traits(window.samples.kernel).compact or window.samples.weighted:
        for k in range(plane.terms):
            if not plane.matrix[k][k] >= LEAST_PIVOT:
                return False
    return True


cdef double largest_entry(const vec* row, Py_ssize_t length) noexcept nogil:
    cdef vec largest = splat(0)
    cdef Py_ssize_t v
    for v in range(length):
        largest = vmax(largest, vabs(row[v]))
    return highest_lane(largest)


cdef void gauge_rounding(
    const WindowND* window, const LocalSystem* plane, double* noise
) noexcept nogil:
    """How far the values of each function may be off."""
    cdef const SamplesND* samples = window.samples
    cdef double extent, widest = 0, coarsest = 0
    cdef int k
    noise[0] = 0
    for k in range(1, plane.terms):
        extent = largest_entry(plane.basis + k * plane.length, plane.length)
        if k <= samples.axes:
            noise[k] = (
                fabs(samples.x[(k - 1) * samples.stride + window.heaviest]) * plane.unit[k - 1]
            )
            noise[k] = min(4 * DBL_EPSILON * noise[k], MOST_ROUNDING * extent)
            widest, coarsest = max(widest, extent), max(coarsest, noise[k])
        else:
            noise[k] = min(2 * widest * coarsest, MOST_ROUNDING * extent)
        noise[k] += 16 * DBL_EPSILON * extent


cdef bint pick_entry(
    WindowND* window, LocalSystem* plane, int step, int* function, Py_ssize_t* sample
) noexcept nogil:
    """The entry of the remaining functions whose square times its weight is the largest."""
    cdef Py_ssize_t v, length = plane.length
    cdef vec largest, score, log_w = splat(-INFINITY)
    cdef double best = 0
    cdef int i, k
    for v in range(length):
        largest = splat(0)
        for k in range(step, plane.terms):
            largest = vmax(largest, vabs(plane.basis[k * length + v]))
        log_w = vmax(log_w, choose(positive(largest), window.log_weights[v], log_w))
    plane.scales[step] = highest_lane(log_w)
    if plane.scales[step] == -INFINITY:
        return False
    weigh_listed(window, plane.scales[step], INFINITY, window.weights)
    for k in range(step, plane.terms if step else 1):
        for v in range(length):
            score = plane.basis[k * length + v]
            score *= score * window.weights[v]
            if not lanes_set(less(splat(best), score)):
                continue
            for i in range(LANES):
                if lane(score, i) > best:
                    best, function[0], sample[0] = lane(score, i), k, v * LANES + i
    plane.faintest = min(plane.faintest, plane.scales[step] + log(best))
    return best > 0


cdef void swap_functions(LocalSystem* plane, int j, int k, double* noise) noexcept nogil:
    cdef Py_ssize_t v, length = plane.length
    cdef vec* basis = plane.basis
    cdef double* target
    for v in range(length):
        basis[j * length + v], basis[k * length + v] = basis[k * length + v], basis[j * length + v]
    for v in range(plane.asked):
        target = plane.targets[v]
        target[j], target[k] = target[k], target[j]
    noise[j], noise[k] = noise[k], noise[j]


cdef void eliminate_basis(WindowND* window, LocalSystem* plane) noexcept nogil:
    """Entries that are within their rounding of 0 become 0. The rank is where none is left."""
    cdef Py_ssize_t v, sample = 0, length = plane.length
    cdef vec* growth = plane.weighted + (plane.terms - 1) * length  # until that row is needed
    cdef double noise[MAX_BASIS]
    cdef double grown[MAX_AXES + 1]
    cdef double* target
    cdef double pivot, factor
    cdef vec* row
    cdef vec* other
    cdef int step, k, function = 0
    gauge_rounding(window, plane, noise)
    clear(growth, length)
    memset(grown, 0, sizeof(grown))
    plane.faintest = INFINITY
    for step in range(plane.terms):
        if given_up(plane) or not pick_entry(window, plane, step, &function, &sample):
            plane.rank = step
            return
        swap_functions(plane, step, function, noise)
        row = plane.basis + step * length
        pivot = (<double*>row)[sample]
        for v in range(length):
            row[v] /= splat(pivot)
            growth[v] += vabs(row[v])
        for v in range(plane.asked):
            plane.targets[v][step] /= pivot
            grown[v] += fabs(plane.targets[v][step])
        for k in range(step + 1, plane.terms):
            other = plane.basis + k * length
            factor = (<double*>other)[sample]
            noise[k] += fabs(factor / pivot) * noise[step]
            for v in range(length):
                other[v] -= factor * row[v]
                other[v] = keep(less(growth[v] * noise[k], vabs(other[v])), other[v])
            for v in range(plane.asked):
                target = plane.targets[v]
                target[k] -= factor * target[step]
                target[k] = target[k] if fabs(target[k]) > grown[v] * noise[k] else 0.0
        weigh_function(plane, step, window.weights)


cdef inline bint determined(const LocalSystem* plane, int target) noexcept nogil:
    cdef int k
    for k in range(plane.rank, plane.terms):
        if plane.targets[target][k] != 0:
            return False
    return True


cdef bint deep_enough(WindowND* window, LocalSystem* plane) noexcept nogil:
    """Whether the samples that are left out change nothing. If not, deepen the next list."""
    cdef double needed = window.top - plane.faintest + DROPPED + log(window.samples.size) + 6
    cdef int target
    if window.missed == -INFINITY:
        plane.full_rank = (
            plane.rank if not traits(window.samples.kernel).compact and not window.apart else 0
        )
        return True
    if plane.rank != plane.full_rank:
        for target in range(plane.asked):
            if not determined(plane, target):
                needed = max(needed, 2 * (window.top - window.missed))
    if not window.top - window.missed < needed:
        return True
    window.depth = max(needed, 1.1 * window.depth)
    return False


cdef int fit_plane(WindowND* window, LocalSystem* plane) noexcept nogil:
    """Returns 0, or -1 on failure. There is a fit if any leaf is listed."""
    plane.normal = among(window.paths, NORMAL_EQUATIONS)
    while window.count:
        if not make_room(plane, vector_count(window)):
            return -1
        lay_basis(window, plane)
        if (
            given_up(plane) or plane.normal and fit_normal_equations(window, plane)
            or given_up(plane)
        ):
            break
        plane.normal = False
        eliminate_basis(window, plane)
        if given_up(plane):
            break
        if window.depth == INFINITY or deep_enough(window, plane):
            factor_plane(plane, False)
            break
        gather(window)
    return -1 if given_up(plane) else 0


cdef double plane_leverage(const WindowND* window, const LocalSystem* plane) noexcept nogil:
    """The equivalent weight of a sample at the query, with the largest weight."""
    cdef double solution[MAX_BASIS]
    cdef double total = 0
    cdef int k
    solve_plane(plane, plane.targets[0], solution)
    for k in range(plane.rank):
        total += solution[k] * plane.targets[0][k] * exp(min(-plane.scales[k] - window.offset, 700))
    return total


cdef double take_equivalent_weights(
    WindowND* window, const LocalSystem* plane, int target
) noexcept nogil:
    """Write the equivalent weights of a target over the weights; return their sum of squares."""
    cdef vec slight = splat(CUTOFF_SHARE / (plane.length * LANES))
    cdef vec inside = splat(-0.5 * GAUSSIAN_CUTOFF * GAUSSIAN_CUTOFF - window.offset)
    cdef double solution[MAX_BASIS]
    cdef vec share, total = splat(0)
    cdef Py_ssize_t v
    cdef int k
    solve_plane(plane, plane.targets[target], solution)
    for v in range(plane.length):
        share = splat(0)
        for k in range(plane.rank):
            share += solution[k] * plane.weighted[k * plane.length + v]
        window.weights[v] = keep(
            less(inside, window.log_weights[v]) | less(slight, vabs(share)), share
        )
        total += share * share
    return lane_total(total)
