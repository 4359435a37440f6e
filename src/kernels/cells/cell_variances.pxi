# The variance of a Gaussian fit, by cells. An equivalent weight is w K times a polynomial c in u,
# so the variance is c'Qc, where Q holds the sums of w w K K times powers of u. The square of a
# Gaussian is a narrower one. So one run of the cells finds each c, and a second finds Q.
#
# Uses shared: paths
# Uses base: positions
# Uses common: job, interpolation
# Uses direct: schedule
# Uses cells: cell_blocks

cdef double VARIANCE_PIECE = 1.0  # bandwidths
cdef enum:
    VARIANCE_QUERIES = 2 * NODES  # fewer in a piece are not worth interpolating


cdef void prove_variances(const Job* job, const Axis* at, double* out, double* room) noexcept nogil:
    """Write each, or NaN. The room has a row for each term of the polynomial."""
    cdef Plan narrower = job.plan[0]
    cdef Job part
    cdef int second
    narrower.bandwidth *= sqrt(0.5)
    for second in range(2):
        part = job[0]
        part.at, part.out.values, part.out.terms, part.near = at, out, room, 0
        part.target.squared = second
        if part.target.squared:
            part.plan = &narrower
            part.scale.bandwidth = narrower.bandwidth
            part.scale.per_bandwidth = 1 / narrower.bandwidth
        part.route.paths, part.route.deferred = path_if(SORTED_CELLS, True), Range(0, 0)
        answer_by_cells(&part, Range(0, at.size))
        flush(&part)
        if part.failed:
            fill(out, Range(0, at.size), NAN)
            return


cdef inline Range next_piece(const Job* job, Range rest, Interpolant* piece) noexcept nogil:
    """Queries that one piece may serve. If they are too few, its radius is 0."""
    rest = leading_run(job.at, rest, 1, VARIANCE_PIECE * job.plan.bandwidth)
    span_piece(piece, job.at, rest)
    piece.base, piece.radius = 0, piece.radius if size(rest) >= VARIANCE_QUERIES else 0.0
    return rest


cdef void answer_variances(Job* job, Range run) noexcept nogil:
    cdef Py_ssize_t i, count = 0, total = size(run)
    cdef double* room = <double*>resized(job, NULL, (4 + job.plan.degree) * total * sizeof(double))
    cdef double* values = room + 2 * total
    cdef Range part = Range(run.begin, run.begin)
    cdef Axis nodes
    cdef Interpolant piece
    cdef Point node
    while room and part.end < run.end:
        part = next_piece(job, Range(part.end, run.end), &piece)
        for i in range(NODES if piece.radius else size(part)):
            node = moved(piece.centre, piece.radius * NODE[i]) if piece.radius else point(
                job.at, part.begin + i
            )
            room[count], room[total + count], count = node.hi, node.lo, count + 1
    if not room:
        return
    nodes, part = Axis(room, room + total, count), Range(run.begin, run.begin)
    prove_variances(job, &nodes, values, values + total)
    while part.end < run.end:
        part = next_piece(job, Range(part.end, run.end), &piece)
        if not piece.radius:
            memcpy(job.out.values + part.begin, values, size(part) * sizeof(double))
        elif fit_piece(job, &piece, values, 0):
            evaluate_piece(job, &piece, job.at, part, job.out.values)
        else:
            fill(job.out.values, part, NAN)
        values += NODES if piece.radius else size(part)
    free(room)
    defer_unproven(job, run)
