# For Python: the passes over a grid, and the solve at its cells.
#
# Uses shared: costs
# Uses driver: chunks
# Uses bindings: threads, arrays

cdef struct BandTask:
    Chunks chunks
    BandPass band


cdef int band_chunk(void* context, Py_ssize_t index) noexcept nogil:
    cdef BandTask* job = <BandTask*>context
    kernels.apply_band(
        &job.band, chunk_start(job.chunks, index), chunk_start(job.chunks, index + 1)
    )
    return 0


def apply_band(
    const double[:, :, ::1] taps not None, const Py_ssize_t[::1] starts not None,
    const Py_ssize_t[::1] lengths not None, const double[:, :, ::1] source not None,
    double[:, :, ::1] target not None, *, bint adds, workers,
):
    """Multiply along the middle axis. The arrays are those of a BandPass."""
    cdef Py_ssize_t block, each, blocks = taps.shape[0]
    cdef Py_ssize_t lines = source.shape[0], inner = source.shape[2]
    cdef BandTask job
    check(blocks == starts.shape[0] == lengths.shape[0] and taps.shape[2] == BAND_ROWS)
    check(blocks == (target.shape[1] + BAND_ROWS - 1) // BAND_ROWS and blocks and lines and inner)
    check(target.shape[0] == lines and target.shape[2] == inner and taps.shape[1] > 0)
    for block in range(blocks):
        check(0 <= lengths[block] <= taps.shape[1])
        check(0 <= starts[block] <= source.shape[1] - lengths[block])
    job.band = BandPass(
        &taps[0, 0, 0], &starts[0], &lengths[0], taps.shape[1], &source[0, 0, 0], &target[0, 0, 0],
        source.shape[1], target.shape[1], inner, adds,
    )
    each = max(CHUNK_TAPS // (taps.shape[1] * BAND_ROWS * (blocks if inner == 1 else inner)), 1)
    job.chunks = Chunks(0, lines * blocks, each)
    if inner == 1:
        job.chunks = Chunks(0, lines, (each + 11) // 12 * 12)  # whole sets of the lines held
    Threads(workers).do(band_chunk, &job, chunk_count(job.chunks))


def weigh_cells(const double[::1] y not None, const double[::1] w, double[:, ::1] out not None):
    """Write the weights and their products with y to the two rows of `out`."""
    cdef const double* given = first(w)
    check(out.shape[0] == 2 and out.shape[1] == y.shape[0] > 0)
    check(w is None or w.shape[0] == y.shape[0])
    with nogil:
        kernels.weigh_cells(&y[0], given, y.shape[0], &out[0, 0], &out[1, 0])


def solve_cells(
    const double[:, ::1] sums not None, const double[::1] tails not None,
    const double[::1] cancelled not None, double[:, :] out not None, *, bint gradient,
    bint extrapolate,
):
    """The arrays are those of CellSums."""
    cdef int terms = tails.shape[0]
    cdef CellSums job
    check(gradient < terms == cancelled.shape[0] <= MOST_GRID_AXES + 1)
    check(sums.shape[0] == terms * (terms + 3) // 2 and sums.shape[1] == out.shape[1] > 0)
    check(out.shape[0] == (terms - 1 if gradient else 1))
    check(out.strides[1] == sizeof(double) or out.shape[1] == 1)
    job = CellSums(
        &sums[0, 0], sums.shape[1], terms, &tails[0], &cancelled[0], gradient, extrapolate,
        &out[0, 0], out.strides[0] // <Py_ssize_t>sizeof(double),
    )
    with nogil:
        kernels.solve_cells(&job, 0, job.count)


cdef enum:
    RIM_CHUNKS = 16  # each finds its place in the rows anew


cdef struct RimTask:
    Chunks chunks
    RimPass field


cdef int rim_chunk(void* context, Py_ssize_t index) noexcept nogil:
    cdef RimTask* job = <RimTask*>context
    return kernels.settle_rims(
        &job.field, chunk_start(job.chunks, index), chunk_start(job.chunks, index + 1)
    )


def settle_rims(
    const double[:, ::1] values not None, const double[:, ::1] log_weights,
    const Py_ssize_t[::1] present not None, const Py_ssize_t[::1] starts not None, double span,
    sides, double[:, :, ::1] out not None, char[:, ::1] extrapolated not None, options,
):
    """The arrays are those of a RimPass. `sides` has its other parts for each axis."""
    cdef const double[::1] x
    cdef RimTask job
    cdef RimPass* field = &job.field
    cdef Threads threads = Threads(options.workers)
    cdef int k
    check(starts.shape[0] == values.shape[0] + 1 and present.shape[0] > 0)
    check(out.shape[0] == 1 + options.derivative and options.derivative <= options.degree <= 1)
    for k in range(2):
        x, own, field.per_width[k], field.steps[k], field.log_crowds[k] = sides[k]
        field.x[k], field.sizes[k], field.own[k] = &x[0], x.shape[0], Range(own.start, own.stop)
        check(0 <= own.start < own.stop <= x.shape[0] == values.shape[k])
        check(own.stop - own.start == out.shape[1 + k] == extrapolated.shape[k])
        check(log_weights is None or log_weights.shape[k] == values.shape[k])
    field.values, field.present, field.starts = &values[0, 0], &present[0], &starts[0]
    field.log_weights = NULL
    if log_weights is not None:
        field.log_weights = &log_weights[0, 0]
    field.degree, field.gradient = options.degree, options.derivative
    field.span, field.extrapolate = span, options.extrapolate
    field.out, field.out_row = &out[0, 0, 0], out.shape[1] * out.shape[2]
    field.extrapolated, field.watch = &extrapolated[0, 0], <Watch*>&threads.team.runner
    job.chunks = Chunks(0, out.shape[2], 8 * (1 + out.shape[2] // (8 * RIM_CHUNKS)))
    threads.do(rim_chunk, &job, chunk_count(job.chunks))
