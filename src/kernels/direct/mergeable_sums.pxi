# The centred sums of a local line, from the stages of the direct sums.
#
# Uses shared: tolerances
# Uses base: simd, positions, solve
# Uses common: job, query_lanes
# Uses direct: least_squares

cdef struct Centred:
    # Weighted means, with u in bandwidths from the query.
    vec weight, log_w  # the total weight is weight * exp(log_w)
    vec pivot, shift  # the u of the heaviest sample, and the mean u less that
    vec mean_y, var_u, cov_uy
    vec excess  # the logarithm of the factor by which the last two and the shift are too large
    vec squares[3]  # the sums of products of the equivalent weights of the mean and the slope


cdef void centre_sums(const Job* job, const QueryVector* queries, Centred* sums) noexcept nogil:
    cdef Centre centre = find_centre(job, queries)
    cdef vec top = take_logarithms(job, queries, &centre, 0)
    cdef vec scale = take_logarithms(job, queries, &centre, 1)
    cdef vec weight, of_mean, of_slope, per_t
    cdef vec terms[2]
    cdef vec of_y[2]
    cdef const Source* source
    cdef Normal system
    cdef Basis basis
    cdef Py_ssize_t i
    take_weights(job, queries, scale)
    start_basis(job, queries, scale, &basis)
    form_normal(job, &basis, &system, 1)
    sums.weight, per_t = system.matrix[0][0], queries.per_bandwidth / basis.scale
    factor(&system, 1)
    clear(of_y, 2)
    clear(sums.squares, 3)
    for i in range(job.sources.count):
        source = job.sources.items + i
        expand(&basis, spread_point(source.x), terms, 1)
        weight = job.sources.weights[i] * ((source.base - centre.nearest_y) * source.w + source.wy)
        weight = keep(less(1e-29 * vmin(sums.weight, splat(1)), job.sources.weights[i]), weight)
        of_y[0] += weight
        of_y[1] += weight * terms[1]
        of_mean = job.sources.weights[i] * system.inverse[0]
        of_slope = (
            job.sources.weights[i] * (terms[1] - system.matrix[1][0]) * system.inverse[1] / per_t
        )
        sums.squares[0] += of_mean * of_mean * source.ww
        sums.squares[1] += of_mean * of_slope * source.ww
        sums.squares[2] += of_slope * of_slope * source.ww
    eliminate(&system, of_y, 1)
    sums.excess = vmax(top - scale - PINNED, splat(0))
    sums.log_w = scale + sums.excess + log_nearest(&centre)
    sums.pivot = lanes_between(basis.pivots[0], queries.a) * queries.per_bandwidth
    sums.shift = system.matrix[1][0] * per_t
    sums.mean_y = centre.nearest_y + of_y[0] * system.inverse[0]
    weight = per_t * system.inverse[0]
    sums.var_u = keep(positive(system.inverse[1]), per_t / system.inverse[1]) * weight
    sums.cov_uy = of_y[1] * weight


cdef void store_line_sums(const Job* job, const QueryLanes* lanes) noexcept nogil:
    cdef Centred sums
    cdef LineSums line
    cdef double variance
    cdef Py_ssize_t query
    cdef int i
    centre_sums(job, &lanes.queries, &sums)
    for i in range(lanes.count):
        variance = lane(sums.var_u, i)
        line.log_weight = log(lane(sums.weight, i)) + lane(sums.log_w, i)
        line.pivot, line.mean_y = lane(sums.pivot, i), lane(sums.mean_y, i)
        line.lean = lane(sums.shift, i) / variance if variance else 0.0
        line.log_variance = log(variance) - lane(sums.excess, i)
        line.slope = lane(sums.cov_uy, i) / variance if variance else 0.0
        line.mean_variance, line.covariance = lane(sums.squares[0], i), lane(sums.squares[1], i)
        line.slope_variance = lane(sums.squares[2], i)
        for query in range(lanes.edges[i], lanes.edges[i + 1]):
            job.out.sums[query] = line
