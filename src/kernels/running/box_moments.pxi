# Sums and second moments under the uniform kernel. As in prefix/box.pxi, a window is a suffix sum
# up to a pivot plus a prefix sum from it. So a huge value leaves no trace, and whole numbers have
# exact sums. The values are taken from those of the pivot, which the window holds.
#
# Uses shared: tolerances, moments
# Uses base: positions
# Uses common: job
# Uses prefix: tables
# Uses running: rows

cdef enum:
    BOX_TERMS = 7


cdef struct BoxSums:
    double y, yy, z, zz, yz, w, ww


cdef struct Box:
    # The suffix sums are of the samples from `first` on, and the prefix sums of those up to `end`.
    Py_ssize_t first, pivot, end, capacity
    double y, z  # the bases
    double* suffixes
    BoxSums blocks, part  # of the prefix: whole blocks apart, so that rounding does not pile up


cdef struct BoxKind:
    Quantity quantity
    bint weighted
    int terms  # of BoxSums that are used


cdef inline void add_to_sums(
    BoxSums* sums, const Plan* plan, const Box* box, Py_ssize_t i, double unit, BoxKind kind
) noexcept nogil:
    cdef double z, y = plan.y[i] - box.y, w = plan.w[i] * unit if kind.weighted else 1.0
    sums.y += w * y
    if kind.terms > 1:
        sums.yy += w * y * y
    if kind.terms > 2 and plan.z:
        z = plan.z[i] - box.z
        sums.z, sums.zz, sums.yz = sums.z + w * z, sums.zz + w * z * z, sums.yz + w * y * z
    if kind.terms > 5:
        sums.w, sums.ww = sums.w + w, sums.ww + w * w


cdef inline void merge_box(
    double* out, const BoxSums* a, const double* b, int terms
) noexcept nogil:
    cdef int k
    for k in range(terms):
        out[k] = (<const double*>a)[k] + b[k]


cdef inline void close_block(BoxSums* blocks, BoxSums* part, int terms) noexcept nogil:
    merge_box(<double*>blocks, blocks, <double*>part, terms)
    part[0] = BoxSums(0, 0, 0, 0, 0, 0, 0)


cdef inline bint move_pivot(
    Job* job, Box* box, const Plan* plan, Range window, double unit, BoxKind kind
) noexcept nogil:
    """To the last sample of the window. False if memory fails."""
    cdef BoxSums part = BoxSums(0, 0, 0, 0, 0, 0, 0), blocks = part
    cdef Py_ssize_t i
    if size(window) > box.capacity:
        box.capacity = 2 * size(window) + 16
        box.suffixes = <double*>resized(job, box.suffixes, 8 * box.capacity * kind.terms)
        if job.failed:
            return False
    box.first, box.pivot, box.end = window.begin, window.end - 1, window.end
    box.blocks = box.part = part
    if kind.quantity != TOTAL:
        box.y, box.z = plan.y[box.pivot], plan.z[box.pivot] if plan.z else 0.0
    for i in range(box.pivot, box.first - 1, -1):
        add_to_sums(&part, plan, box, i, unit, kind)
        merge_box(box.suffixes + (i - box.first) * kind.terms, &blocks, <double*>&part, kind.terms)
        if not i % SUM_BLOCK:
            close_block(&blocks, &part, kind.terms)
    return True


cdef inline double box_variance(double total, double squares, double share) noexcept nogil:
    """Times the weight. NaN if it has cancelled, or left the range of doubles."""
    cdef double spread = squares - total * total * share
    cdef bint small = squares < LEAST_BOX_SQUARE and total != 0
    return spread if MOST_CANCELLED_IN_BOX * spread >= squares and not small else NAN


cdef inline double finish_box(
    const BoxSums* sums, double count, double ddof, BoxKind kind
) noexcept nogil:
    """NaN if it is undefined, and infinite if it is in doubt."""
    cdef double mass = sums.w if kind.weighted else count, share = 1 / mass, yy, zz = 0, yz = 0
    cdef double free = mass - ddof * (sums.ww * share if kind.weighted else 1.0)
    if kind.quantity == TOTAL:
        return sums.y if fabs(sums.y) < INFINITY else INFINITY
    yy = box_variance(sums.y, sums.yy, share)
    if kind.quantity != DEVIATION:
        zz, yz = box_variance(sums.z, sums.zz, share), sums.yz - sums.y * sums.z * share
    if not yy + zz < INFINITY or kind.weighted and not (
        mass > 1e-100 and (count == 1 or MOST_CANCELLED_IN_BOX * fabs(free) > mass)
    ):
        return INFINITY
    if kind.quantity == CORRELATION:
        return correlation_of(yy, zz, yz)
    if ddof:
        share = 1 / free if free > 0 and count > ddof else NAN
    return sqrt(yy * share) if kind.quantity == DEVIATION else yz * share


cdef inline void answer_windows_of(
    Job* job, Box* held, Range run, const double* firsts, const double* ends, double ddof,
    BoxKind kind,
) noexcept nogil:
    cdef double unit = 1.0 if kind.quantity == TOTAL else job.scale.per_weight
    cdef double* out = job.out.values + run.begin
    cdef double most = job.plan.x.size
    cdef Plan plan = job.plan[0]
    cdef Box box = held[0]
    cdef Range window
    cdef BoxSums sums
    cdef Py_ssize_t i
    for i in range(size(run)):
        window = Range(<Py_ssize_t>firsts[i], <Py_ssize_t>min(ends[i], most))
        if window.end <= window.begin:
            out[i] = 0.0 if kind.quantity == TOTAL else NAN
            job.out.tally.empty += kind.quantity != TOTAL
            continue
        if not box.first <= window.begin <= box.pivot and (
            not move_pivot(job, &box, &plan, window, unit, kind)
        ):
            break
        while box.end < window.end:
            add_to_sums(&box.part, &plan, &box, box.end, unit, kind)
            box.end += 1
            if not box.end % SUM_BLOCK:
                close_block(&box.blocks, &box.part, kind.terms)
        sums = box.part
        merge_box(<double*>&sums, &sums, <double*>&box.blocks, kind.terms)
        merge_box(
            <double*>&sums, &sums, box.suffixes + (window.begin - box.first) * kind.terms,
            kind.terms,
        )
        if kind.quantity == ESTIMATE:
            out[i] = box.y + sums.y / (window.end - window.begin)
        else:
            out[i] = finish_box(&sums, window.end - window.begin, ddof, kind)
    held[0] = box


cdef void answer_windows(
    Job* job, Box* box, Range run, const double* firsts, const double* ends, const Request* request
) noexcept nogil:
    cdef Quantity quantity = request.quantity
    cdef double ddof = request.rule.ddof
    if job.plan.w:
        answer_windows_of(job, box, run, firsts, ends, ddof, BoxKind(quantity, True, BOX_TERMS))
    elif quantity == ESTIMATE:
        answer_windows_of(job, box, run, firsts, ends, 0, BoxKind(ESTIMATE, False, 1))
    elif quantity == TOTAL:
        answer_windows_of(job, box, run, firsts, ends, 0, BoxKind(TOTAL, False, 1))
    elif quantity == DEVIATION:
        answer_windows_of(job, box, run, firsts, ends, ddof, BoxKind(DEVIATION, False, 2))
    else:
        answer_windows_of(job, box, run, firsts, ends, ddof, BoxKind(quantity, False, 5))


cdef int box_moments(
    const Plan* plan, const Request* request, double* out, Tally* tally
) noexcept nogil:
    """For sorted samples and queries. An answer that is in doubt is infinite. A mean has no
    weights."""
    cdef Tally found = Tally(0, 0, 0)
    cdef Job job = new_job(plan, request, out, &found)
    cdef Range run = Range(0, 0)
    cdef Side sides[2]
    cdef Py_ssize_t i, place
    cdef Side* side
    cdef Box box
    cdef int k
    memset(&box, 0, sizeof(box))
    box.pivot, sides[0].edge = -1, Edge(-plan.bandwidth, False)
    sides[1].edge = Edge(0.0 if plan.past else plan.bandwidth, True)
    while run.end < request.at.size and not job.failed:
        run = Range(run.end, min(run.end + PLACES, request.at.size))
        for k in range(2):
            side = sides + k
            side.run = side.page = Range(0, plan.x.size)
            find_places(&job, side, run)
            place = run.begin + side.lag
            for i in range(size(run) if side.regular else 0):
                side.places[i] = <double>place + <int>i
        answer_windows(&job, &box, run, sides[0].places, sides[1].places, request)
        job.failed |= not run.end % LONG_PASS and stopped(job.watch)
    tally.empty += found.empty
    if request.quantity == CORRELATION or request.rule.ddof:
        tally.singular += 0 if job.failed else count_missing(out, request.at.size) - found.empty
    free(box.suffixes)
    return finish(&job)
