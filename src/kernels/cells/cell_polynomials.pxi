# From the polynomials of a cell to the estimates at its queries: one by one, or by a piece.
#
# Uses shared: tolerances
# Uses base: simd, positions, solve
# Uses common: job, proof, interpolation
# Uses cells: translate

cdef enum:
    QUEUE_SLOTS = 16


cdef inline void horner(vec* taylor, vec t, double coefficient, int order) noexcept nogil:
    """One step of Horner's rule for a polynomial and its derivatives, each over its factorial."""
    cdef int j
    for j in range(order, 0, -1):
        taylor[j] = taylor[j] * t + taylor[j - 1]
    taylor[0] = taylor[0] * t + coefficient


cdef inline void hermite_to_powers(vec* sums, int order) noexcept nogil:
    """From the sums of K He_n(u) / n! to those of K u**n."""
    cdef double factorial = 1, share
    cdef int n, m
    for n in range(2, order + 1):
        factorial *= n
    for n in range(order, 1, -1):
        share = factorial
        sums[n] *= share
        for m in range(1, n // 2 + 1):
            share /= 2 * m
            sums[n] += share * sums[n - 2 * m]
        factorial /= n


cdef struct Cell:
    const Polynomials* poly
    int lane
    Point centre


cdef struct Slot:
    # Up to LANES queries of one cell, on their way through `drain`.
    vec t
    Sums sums
    const Polynomials* poly
    int lane
    double base
    double* out
    Py_ssize_t count


cdef struct Queue:
    # One vector alone would wait on its own results, in Horner's rule and again in the solve.
    Slot slots[QUEUE_SLOTS + 1]
    int count
    bint unproven  # some estimate that was drained is


cdef inline void sum_slots(Slot* slots, int degree) noexcept nogil:
    """Evaluate the polynomials and their derivatives for two slots."""
    cdef vec of_w[2][2 * HIGHEST_DEGREE + 1]
    cdef vec of_y[2][MAX_TERMS]
    cdef int i, j
    for i in range(2):
        clear(of_w[i], 2 * degree + 1)
        clear(of_y[i], degree + 1)
    for j in range(MAX_POWERS - 1 if degree > 1 else CELL_TERMS - 1, -1, -1):
        for i in range(2):
            horner(of_w[i], slots[i].t, slots[i].poly.of_w[j][slots[i].lane], 2 * degree)
            horner(of_y[i], slots[i].t, slots[i].poly.of_y[j][slots[i].lane], degree)
    for i in range(2):
        hermite_to_powers(of_w[i], 2 * degree)
        hermite_to_powers(of_y[i], degree)
        for j in range(2 * degree + 1):
            slots[i].sums.of_w[j] = of_w[i][j]
        for j in range(degree + 1):
            slots[i].sums.of_y[j] = of_y[i][j]


cdef inline vec step_of_variance(
    const Job* job, const Slot* slot, vec* c, int degree
) noexcept nogil:
    """One of the two in cell_variances.pxi. NaN if not proven."""
    cdef double* terms = job.out.terms + (slot.out - job.out.values)
    cdef const Sums* sums = &slot.sums
    cdef vec total = splat(0), doubt = splat(0)
    cdef mask proven = positive(sums.of_w[0])
    cdef double unit = 1
    cdef Normal system
    cdef int j, k
    if not job.target.squared:
        for j in range(degree + 1):
            for k in range(j + 1):
                system.matrix[j][k] = sums.of_w[j + k]
        factor(&system, degree)
        proven &= solve(&system, c, degree)
        for j in range(degree + 1):
            proven &= positive(system.inverse[j])
            doubt += sums.error[j] * system.inverse[j]
        proven &= less(doubt, splat(VARIANCE_TOLERANCE))
        for j in range(degree + 1):
            total = choose(proven, per_unit(job, c[j] * unit, job.scale.per_bandwidth), splat(NAN))
            store_some(terms + j * job.at.size, total, slot.count)
            unit *= sqrt(0.5)  # for u in the narrower bandwidth
        return total
    for j in range(degree + 1):
        c[j] = load_some(terms + j * job.at.size, slot.count)
        doubt += c[j] * c[j] * sums.error[j]
        for k in range(j + 1):
            total += c[j] * c[k] * (sums.of_w[j + k] * (1 + (k < j)))
    return choose(less(doubt, total * VARIANCE_TOLERANCE), total, splat(NAN))


cdef inline void drain_of_degree(const Job* job, Queue* queue, int degree) noexcept nogil:
    cdef double growth = LONG_EXPANSION.growth if degree > 1 else SHORT_EXPANSION.growth
    cdef vec of_value[MAX_TERMS]
    cdef vec asked[MAX_TERMS]
    cdef Slot* slot
    cdef vec value
    cdef int i
    if queue.count & 1:
        slot = queue.slots + queue.count - 1
        queue.slots[queue.count].t = slot.t
        queue.slots[queue.count].poly, queue.slots[queue.count].lane = slot.poly, slot.lane
    for i in range(0, queue.count, 2):
        sum_slots(queue.slots + i, degree)
    for i in range(queue.count):
        slot = queue.slots + i
        slot.sums.heaviest = splat(slot.poly.heaviest[slot.lane])
        grow_errors(&slot.sums, splat(slot.poly.error[slot.lane]), growth, degree)
        centre_targets(job, of_value, asked, degree)
        if job.out.terms:
            value = step_of_variance(job, slot, asked, degree)
        else:
            value = proven_rise(job, &slot.sums, of_value, asked, False, degree)
            value = slot.base + per_unit(job, value, job.scale.per_bandwidth)
        queue.unproven |= lanes_set(first_lanes(slot.count) & ~finite(value)) != 0
        store_some(slot.out, confined(job, value), slot.count)
    queue.count = 0


cdef void drain(const Job* job, Queue* queue) noexcept nogil:
    """Write the estimates of the queued queries; those that are not proven are not finite."""
    cdef Job copy = job[0]
    if copy.plan.degree == 0:
        drain_of_degree(&copy, queue, 0)
    elif copy.plan.degree == 1:
        drain_of_degree(&copy, queue, 1)
    elif copy.plan.degree == 2:
        drain_of_degree(&copy, queue, 2)
    else:
        drain_of_degree(&copy, queue, 3)


cdef inline void enqueue(
    const Job* job, Queue* queue, const Cell* cell, const Axis* at, Range run, double base,
    double* out,
) noexcept nogil:
    cdef Slot* slot
    cdef Py_ssize_t i
    i = run.begin
    while i < run.end:
        if queue.count == QUEUE_SLOTS:
            drain(job, queue)
        slot = queue.slots + queue.count
        slot.count = run.end - i
        slot.t = keep(
            first_lanes(slot.count),
            offsets(at, i, slot.count, cell.centre) * job.scale.per_bandwidth
        )
        slot.poly, slot.lane, slot.base, slot.out = cell.poly, cell.lane, base, out + i
        queue.count += 1
        i += LANES


cdef inline double cell_base(const Job* job, const Cell* cell) noexcept nogil:
    return cell.poly.base[cell.lane] if job.target.adds_base else 0.0


cdef int fit_cell_piece(const Job* job, const Cell* cell, Interpolant* piece) noexcept nogil:
    """Returns 1 if the piece serves, 0 if a narrower one may, and -1 if no node is proven."""
    cdef double high[NODES]
    cdef double low[NODES]
    cdef double values[NODES]
    cdef Axis nodes = Axis(&high[0], &low[0], NODES)
    cdef vec spread = per_unit(job, splat(cell.poly.spread[cell.lane]), job.scale.per_bandwidth)
    cdef unsigned proven = 0
    cdef Job unconfined = job[0]
    cdef Queue queue
    cdef int i
    unconfined.target.floor, unconfined.target.ceiling = -INFINITY, INFINITY
    i = 0
    while i < NODES:
        store(high + i, splat(piece.centre.hi))
        store(low + i, piece.centre.lo + piece.radius * load(NODE + i))
        i += LANES
    queue.count = 0
    enqueue(&unconfined, &queue, cell, &nodes, Range(0, NODES), 0, values)
    drain(&unconfined, &queue)
    i = 0
    while i < NODES:
        proven |= lanes_set(finite(load(values + i)))
        spread = vmax(vabs(load(values + i)), spread)
        i += LANES
    piece.base = cell_base(job, cell)
    return fit_piece(job, piece, values, highest_lane(spread)) if proven else -1
