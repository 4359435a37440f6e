# The function of kernsmooth.h for several dimensions.
#
# Uses shared: tolerances
# Uses driver: chunks, requests, prepared_nd, evaluate_nd
# Uses bindings: c_checks

cdef int check_values(const double* values, int64_t count, double largest) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        if not fabs(values[i]) <= largest:
            return KERNSMOOTH_RESCALE if isfinite(values[i]) else KERNSMOOTH_NOT_FINITE
    return 0


cdef int check_bandwidths(
    const kernsmooth_options* options, int axes, const double* given, double* widths
) noexcept nogil:
    cdef kernsmooth_options one
    cdef int k, status = 0
    if options.size != sizeof(kernsmooth_options) or options.past or options.degree > 1:
        return KERNSMOOTH_BAD_OPTION
    one = options[0]
    for k in range(axes):
        widths[k] = one.bandwidth = given[k] if given else options.bandwidth
        status = status or check_options(&one)
    return status


cdef int open_samples_nd(PreparedND* prepared, Rows given, const double* widths) noexcept nogil:
    """Prepare the rows with a positive weight."""
    cdef SamplesND* samples = &prepared.samples
    cdef Py_ssize_t i, kept = 0, n = samples.size, axes = samples.axes
    cdef double* room = NULL
    cdef int status
    if given.w:
        room = new_doubles(n * (axes + 2))
        if not room:
            return KERNSMOOTH_NO_MEMORY
        for i in range(n):
            memcpy(room + 2 * n + kept * axes, given.x + i * axes, axes * sizeof(double))
            room[kept], room[n + kept] = given.y[i], given.w[i]
            kept += room[n + kept] > 0
        given, samples.size = Rows(room + 2 * n, room, room + n), kept
    status = (
        KERNSMOOTH_BAD_WEIGHTS if not samples.size
        else KERNSMOOTH_BAD_BANDWIDTH if samples.neighbors > samples.size
        else prepare_nd(prepared, given, widths, NULL)
    )
    free(room)
    return status


cdef int smooth_nd(
    const kernsmooth_options* options, int64_t n, int32_t d, const double* bandwidths,
    const double* x, const double* y, const double* weights, int64_t q, const double* at,
    int derivative, double* out,
) noexcept nogil:
    cdef RequestND request = new_request_nd(at if at else x, ESTIMATE, NULL)
    cdef double widths[MAX_AXES]
    cdef Tally tally = Tally(0, 0, 0)
    cdef PreparedND* prepared
    cdef int64_t written
    cdef int status
    if not (options and x and y and (out or not q)):
        return KERNSMOOTH_NULL_POINTER
    if not (
        0 < n <= MOST_POINTS and 0 <= q <= MOST_POINTS and 0 < d <= MAX_AXES and (at or q in (0, n))
    ):
        return KERNSMOOTH_BAD_SIZE
    request.derivative, written = derivative, q * (d if derivative else 1)
    status = (
        check_bandwidths(options, d, bandwidths, widths)
        or (0 if 0 <= derivative <= options.degree else KERNSMOOTH_BAD_OPTION)
        or check_values(x, n * d, LARGEST_POSITION) or check_values(y, n, DBL_MAX)
        or check_values(request.at, q * d, LARGEST_POSITION)
        or check_values(weights, n if weights else 0, DBL_MAX)
    )
    if status:
        return status
    if weights and column_range(weights, n, 1)[0] < 0:
        return KERNSMOOTH_BAD_WEIGHTS
    if q and (
        overlap(x, n * d, out, written) or overlap(request.at, q * d, out, written)
        or overlap(y, n, out, written) or overlap(weights, n, out, written)
    ):
        return KERNSMOOTH_OVERLAP
    prepared = <PreparedND*>calloc(1, sizeof(PreparedND))
    if not prepared:
        return KERNSMOOTH_NO_MEMORY
    prepared.samples.size, prepared.samples.axes, prepared.samples.columns = n, d, 1
    prepared.samples.kernel, prepared.samples.degree = <Kernel>options.kernel, options.degree
    prepared.samples.neighbors, request.extrapolate = options.neighbors, options.extrapolate
    status = (
        open_samples_nd(prepared, Rows(x, y, weights), widths)
        or remote_status(first_remote_nd(prepared, request.at, q, NULL), q)
        or evaluate_nd(prepared, request, q, out, &tally, NULL)
    )
    discard_nd(prepared)
    return status or (KERNSMOOTH_UNDEFINED if undefined_count(&tally) else KERNSMOOTH_OK)
