# Evenly spaced samples: away from the ends, every query has the same equivalent weights.
#
# Uses base: simd, positions, chebyshev
# Uses common: job

cdef enum:
    FILTER_VECTORS = 4  # of outputs that are formed together


cdef double jitter(const Axis* axis, double step) noexcept nogil:
    """How far any position is from the even grid that starts at the first."""
    cdef Point first = point(axis, 0)
    cdef vec worst = splat(0), gap
    cdef Py_ssize_t i
    i = 0
    while i < axis.size:
        gap = offsets(axis, i, axis.size - i, first) - (lane_numbers() + <double>i) * step
        worst = vmax(worst, keep(first_lanes(axis.size - i), vabs(gap)))
        i += LANES
    return highest_lane(worst)


cdef inline void filter_vectors(
    const Job* job, const Filter* weights, Py_ssize_t i, int vectors, Py_ssize_t count
) noexcept nogil:
    cdef const double* y = job.plan.y + i
    cdef vec base[FILTER_VECTORS]
    cdef vec rise[FILTER_VECTORS]
    cdef vec held[FILTER_VECTORS]
    cdef Py_ssize_t k, phase
    cdef int j
    for j in range(vectors):
        prefetch(y + j * LANES, PREFETCH)
        base[j], rise[j] = load_some(y + j * LANES, count), splat(0)
    y -= weights.before
    # Taps that are a vector apart read the same vectors, so each step needs just one more.
    for phase in range(min(<Py_ssize_t>LANES, weights.count)):
        for j in range(1, vectors):
            held[j] = load_some(y + phase + (j - 1) * LANES, count)
        k = phase
        while k < weights.count:
            for j in range(vectors - 1):
                held[j] = held[j + 1]
            held[vectors - 1] = load_some(y + k + (vectors - 1) * LANES, count)
            for j in range(vectors):
                rise[j] += weights.taps[k] * (held[j] - base[j])
            k += LANES
    for j in range(vectors):
        store_some(job.out.values + i + j * LANES, estimate_from(job, base[j], rise[j]), count)


cdef void filter_once(const Job* job, const Filter* weights, Range run) noexcept nogil:
    cdef Job local = job[0]
    cdef Py_ssize_t i = run.begin
    while i + FILTER_VECTORS * LANES <= run.end:
        filter_vectors(&local, weights, i, FILTER_VECTORS, LANES)
        i += FILTER_VECTORS * LANES
    while i < run.end:
        filter_vectors(&local, weights, i, 1, run.end - i)
        i += LANES


cdef inline vec coarse_values(
    const Filter* weights, const double* y, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    """The weighted means round LANES grid points from `first` on, but none past `last`."""
    cdef const double* starts[LANES]
    cdef double bases[LANES]
    cdef vec sums[LANES]
    cdef Py_ssize_t k = 0
    cdef vec taps
    cdef int j
    for j in range(LANES):
        starts[j] = y + min(first + j, last) * weights.stride - weights.before
        bases[j], sums[j] = starts[j][weights.before], splat(0)
    while k + LANES <= weights.count:
        prefetch(starts[LANES - 1] + weights.count + k, 0)
        taps = load(weights.taps + k)
        for j in range(LANES):
            sums[j] += taps * (load(starts[j] + k) - bases[j])
        k += LANES
    if k < weights.count:
        taps = load_some(weights.taps + k, weights.count - k)
        for j in range(LANES):
            sums[j] += taps * (load_some(starts[j] + k, weights.count - k) - bases[j])
    return load(bases) + lane_sums(sums, 1)


cdef inline void refine(
    const Job* job, const double* taps, Py_ssize_t stride, const double* coarse, Py_ssize_t count,
    Range run,
) noexcept nogil:
    """The first outputs of the run, from `count` grid points. The first of each meet at `taps`."""
    cdef double base = coarse[count // 2]
    cdef vec rise[FILTER_VECTORS]
    cdef Py_ssize_t i
    cdef vec value
    cdef int j
    clear(rise, FILTER_VECTORS)
    for i in range(count):
        value = splat(coarse[i]) - base
        for j in range(FILTER_VECTORS):
            rise[j] += load(taps + (j * LANES - i * stride)) * value
    for j in range(FILTER_VECTORS):
        i = run.begin + j * LANES
        if i < run.end:
            store_some(job.out.values + i, confined(job, base + rise[j]), run.end - i)


cdef void filter_twice(Job* job, const Filter* weights, Range run) noexcept nogil:
    """A Gaussian is the convolution of two narrower ones, and the first leaves a signal so smooth
    that a coarse grid holds it. Symmetric taps take the samples to that grid, and back."""
    cdef Py_ssize_t radius = weights.before, stride = weights.stride
    cdef Py_ssize_t block = FILTER_VECTORS * LANES
    cdef Py_ssize_t first = (run.begin - radius + stride - 1) // stride
    cdef Py_ssize_t i, last = (run.end - 1 + radius) // stride
    cdef double* coarse = <double*>malloc((last - first + LANES) * sizeof(double))
    # The zeros round the taps cut each output of a block off at its own radius.
    cdef double* padded = <double*>calloc(weights.count + 2 * block, sizeof(double))
    cdef Range points = Range(0, 0)
    cdef Py_ssize_t reach, ready = 0
    cdef const double* middle
    job.failed = not coarse or not padded
    if not job.failed:
        for i in range(weights.count):
            padded[block + i] = weights.taps[i] * stride
    while size(run) > 0 and not job.failed:
        while (first + points.begin) * stride < run.begin - radius:
            points.begin += 1
        reach = min(run.begin + block, run.end) + radius
        while (first + points.end) * stride < reach:
            points.end += 1
        while ready < min(points.end + 2 * LANES, last + 1 - first):
            store(coarse + ready, coarse_values(weights, job.plan.y, first + ready, last))
            ready += LANES
        middle = padded + block + radius + (run.begin - (first + points.begin) * stride)
        refine(job, middle, stride, coarse + points.begin, size(points), run)
        run.begin += block
    free(coarse)
    free(padded)


cdef int apply_filter(
    const Plan* plan, const Request* request, const Filter* weights, Py_ssize_t begin,
    Py_ssize_t end, double* out,
) noexcept nogil:
    """Estimate at the queries begin .. end. They are samples, on which all their taps fall."""
    cdef Job job = new_job(plan, request, out, NULL)
    cdef Py_ssize_t first = job.windows.first_sample
    job.out.values, begin, end = out - first, begin + first, end + first
    if weights.stride > 1:
        filter_twice(&job, weights, Range(begin, end))
    else:
        filter_once(&job, weights, Range(begin, end))
    return finish(&job)
