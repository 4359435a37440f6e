# A banded matrix times an array, along one axis. On the last axis a lane is a row of the matrix. On
# the others it is a column of the array. So nothing is transposed.
#
# Uses base: simd

cdef enum:
    BAND_VECTORS = BAND_ROWS >> LANE_BITS
    # The sums that stay in registers: along an inner axis, and along the last.
    HELD_ROWS = 4 + 4 * (LANES >> 3)
    HELD_VECTORS = 2 + (LANES >> 3)
    BAND_AHEAD = 48  # columns
    HELD_LINES = 12 * LANES >> 3


cdef struct Product:
    # c[r, v] = the sum over k of a[r, k] b[k, v]
    const double* a
    Py_ssize_t a_row, a_step
    const double* b
    Py_ssize_t b_step, length
    double* c
    Py_ssize_t c_row
    Py_ssize_t rows, columns  # of c that exist
    bint adds  # to what c holds


cdef inline void multiply(Product p, int rows, int vectors, bint whole) noexcept nogil:
    """Unless it is `whole`, b has only the columns that c has."""
    cdef vec sums[12][4]
    cdef vec factors[4]
    cdef vec found[24]
    cdef vec total
    cdef Py_ssize_t k, count
    cdef double* target
    cdef int r, v
    for r in range(rows):
        clear(sums[r], vectors)
    for k in range(p.length):
        for v in range(vectors):
            factors[v] = load_some(p.b + k * p.b_step + v * LANES, LANES if whole else p.columns)
        for r in range(rows):
            for v in range(vectors):
                sums[r][v] += p.a[r * p.a_row + k * p.a_step] * factors[v]
    # The loop below is too long to unroll. It reads a copy, so that the sums stay in registers.
    for r in range(rows):
        for v in range(vectors):
            found[r * vectors + v] = sums[r][v]
    for r in range(min(<Py_ssize_t>rows, p.rows)):
        for v in range(vectors):
            target, count = p.c + r * p.c_row + v * LANES, p.columns - v * LANES
            total = found[r * vectors + v]
            if count > 0:
                store_some(target, total + load_some(target, count) if p.adds else total, count)


cdef void band_across_columns(
    const BandPass* job, Py_ssize_t line, Py_ssize_t block
) noexcept nogil:
    cdef const double* source = job.source + (line * job.size + job.starts[block]) * job.inner
    cdef Py_ssize_t row, width, column = 0, first = block * BAND_ROWS
    cdef Product p
    while column < job.inner:
        width = HELD_VECTORS * LANES if column + HELD_VECTORS * LANES <= job.inner else LANES
        for row in range(max(job.lengths[block] - 2 * BAND_ROWS, 0), job.lengths[block]):
            # The last block did not read it.
            prefetch(source + row * job.inner + column, BAND_AHEAD)
        row = 0
        while row < min(job.rows - first, <Py_ssize_t>BAND_ROWS):
            p = Product(
                job.taps + block * job.width * BAND_ROWS + row, 1, BAND_ROWS, source + column,
                job.inner, job.lengths[block],
                job.target + (line * job.rows + first + row) * job.inner + column, job.inner,
                job.rows - first - row, job.inner - column, job.adds,
            )
            if width > LANES:
                multiply(p, HELD_ROWS, HELD_VECTORS, True)
            else:
                multiply(p, HELD_ROWS, 1, False)
            row += HELD_ROWS
        column += width


cdef void band_along_lines(const BandPass* job, Py_ssize_t line, Py_ssize_t end) noexcept nogil:
    cdef Py_ssize_t block, count
    cdef Product p
    while line < end:
        count = HELD_LINES if line + HELD_LINES <= end else 1
        for block in range((job.rows + BAND_ROWS - 1) // BAND_ROWS):
            p = Product(
                job.source + line * job.size + job.starts[block], job.size, 1,
                job.taps + block * job.width * BAND_ROWS, BAND_ROWS, job.lengths[block],
                job.target + line * job.rows + block * BAND_ROWS, job.rows, count,
                job.rows - block * BAND_ROWS, job.adds,
            )
            if count > 1:
                multiply(p, HELD_LINES, BAND_VECTORS, True)
            else:
                multiply(p, 1, BAND_VECTORS, True)
        line += count


cdef void apply_band(const BandPass* job, Py_ssize_t begin, Py_ssize_t end) noexcept nogil:
    """For some lines of the last axis. For another axis, count each block of each line."""
    cdef Py_ssize_t i, blocks = (job.rows + BAND_ROWS - 1) // BAND_ROWS
    if job.inner == 1:
        band_along_lines(job, begin, end)
        return
    for i in range(begin, end):
        band_across_columns(job, i // blocks, i % blocks)
