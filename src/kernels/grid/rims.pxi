# The Gaussian mean or plane at the cells of a field on two axes that plain sums leave in doubt:
# those in a hole, and those on a plateau. There are still two passes, first along the rows and then
# across them. But each sum is scaled by its heaviest term, and takes x and y from there. So it
# keeps its digits at any distance from the rim of a hole, and reads no more than that rim.
#
# Uses shared: tolerances
# Uses base: simd, positions
# Uses grid: cell_planes

cdef double[2] RIM_DEPTHS = [32.5, 38.0]  # of the sums below their heaviest term, by degree
cdef double RIM_STEPS = 2.0  # that a plane reaches further, since deep in a hole they weigh little
cdef double DEEPEST_RIM = 150.0  # the squares of two such weights do not underflow
cdef double FARTHEST_RIM = 2e4  # a log-weight whose rounding nears the promise
cdef double RIM_ROUNDING = 8e-15  # as GRID_ROUNDING, for sums that have been shifted
# Below this log-weight a window has grown. Above it, a y beyond the window must not show.
cdef double GROWN_WINDOW = -30.0, BEYOND_WINDOW = -72.0


cdef struct Heaviest:
    vec log_w, x, y


cdef struct RowSums:
    # Along one row, for a lane of columns. u and y are from the heaviest cell, which weighs 1.
    Heaviest top
    vec of_w[3]  # times 1, u and u u
    vec of_squares[3]  # the same for w w
    vec of_y[2]
    vec slack  # a bound on what the last of `of_w` leaves out


cdef struct Strip:
    const RimPass* job
    Py_ssize_t column  # the first, among all
    vec at
    RowSums* rows
    Py_ssize_t* columns  # for each row, that of the strip whose sums it holds
    Py_ssize_t* cursors  # and its first present cell at or after that


cdef inline vec floor_below(const RimPass* job, vec top, int axis) noexcept nogil:
    cdef double crowd = job.log_crowds[1] + (axis == 0) * job.log_crowds[0]
    cdef vec reach = vsqrt(2.0 * (RIM_DEPTHS[job.degree] + crowd - top))
    reach += job.degree * RIM_STEPS * job.steps[axis]
    return vmax(-0.5 * reach * reach, top - DEEPEST_RIM)


cdef inline (double, double) reach_of(vec at, vec floor, double per_width) noexcept nogil:
    cdef vec reach = vsqrt(-2.0 * floor) * (1 / per_width)
    return lowest_lane(at - reach), highest_lane(at + reach)


cdef inline vec exponentiated(vec v) noexcept nogil:
    exponentiate(&v, 1)
    return v


cdef inline bint none_heavier(vec u, vec top) noexcept nogil:
    """Beyond the distance u, which is negative until a search has passed the lane's query."""
    return lanes_set(at_most(u * vabs(u) * -0.5, top)) == ALL_LANES


cdef void sum_row(Strip* strip, Py_ssize_t row) noexcept nogil:
    cdef const RimPass* job = strip.job
    cdef const double* x = job.x[1] - row * job.sizes[1]  # so that a cell's number finds it
    cdef Py_ssize_t i, cell, begin = job.starts[row], end = job.starts[row + 1]
    cdef Py_ssize_t first = max(strip.cursors[row], begin), last
    cdef double per_width = job.per_width[1], lowest, highest
    cdef RowSums sums
    cdef vec u, log_w, floor, rise, w
    cdef vec weights[4]
    cdef mask counts[4]
    cdef mask heavier
    cdef int side, j
    while first < end and job.present[first] < row * job.sizes[1] + strip.column:
        first += 1
    strip.cursors[row], strip.columns[row], last = first, strip.column, first
    memset(&sums, 0, sizeof(sums))
    sums.top.log_w = splat(-2 * FARTHEST_RIM)
    for side in range(-1, 2, 2):
        i = first - (side < 0)
        while begin <= i < end:
            cell, i = job.present[i], i + side
            u = (x[cell] - strip.at) * (per_width * side)
            log_w = -0.5 * u * u + (job.log_weights[cell] if job.log_weights else 0.0)
            heavier = less(sums.top.log_w, log_w)
            sums.top = Heaviest(
                vmax(log_w, sums.top.log_w), choose(heavier, splat(x[cell]), sums.top.x),
                choose(heavier, splat(job.values[cell]), sums.top.y),
            )
            if none_heavier(u, sums.top.log_w):
                break
    floor = floor_below(job, sums.top.log_w, 1)
    lowest, highest = reach_of(strip.at, floor, per_width)
    while first > begin and x[job.present[first - 1]] >= lowest:
        first -= 1
    while last < end and x[job.present[last]] <= highest:
        last += 1
    sums.slack = exponentiated(floor - sums.top.log_w) * (floor * (-8.0 * (last - first + 2)))
    for i in range(first, last, 4):
        for j in range(4):
            cell = job.present[min(i + j, last - 1)]
            u = (x[cell] - strip.at) * per_width
            log_w = -0.5 * u * u + (job.log_weights[cell] if job.log_weights else 0.0)
            counts[j] = less(floor, log_w if i + j < last else floor)
            weights[j] = keep(counts[j], log_w - sums.top.log_w)
        exponentiate(weights, 4)
        for j in range(4):
            cell, w = job.present[min(i + j, last - 1)], keep(counts[j], weights[j])
            rise, u = job.values[cell] - sums.top.y, (x[cell] - sums.top.x) * per_width
            sums.of_w[0] += w
            sums.of_y[0] += w * rise
            if job.degree:
                u = keep(counts[j], u)
                log_w = w * u
                sums.of_w[1] += log_w
                sums.of_w[2] += log_w * u
                sums.of_y[1] += log_w * rise
                sums.of_squares[0] += w * w
                sums.of_squares[1] += w * log_w
                sums.of_squares[2] += log_w * log_w
    strip.rows[row] = sums


cdef inline const RowSums* row_at(Strip* strip, Py_ssize_t row) noexcept nogil:
    if strip.columns[row] != strip.column:
        sum_row(strip, row)
    return strip.rows + row


cdef inline double pick(const vec* lanes, int column) noexcept nogil:
    """One lane, straight from memory."""
    return (<const double*>lanes)[column]


cdef struct RimSums:
    # Of a lane of queries in one column. The terms are 1, v across the rows, and u along them.
    Heaviest top
    vec across  # the position of the heaviest row
    vec of_w[6]  # the lower triangle
    vec of_squares[6]
    vec of_y[3]
    vec slack, scatter  # the last is at most the sum of w y y


cdef inline void add_moments_of_row(
    vec* sums, const vec* own, int column, vec w, vec v, vec u
) noexcept nogil:
    """The row's own are shifted by u."""
    cdef vec mass = w * pick(own, column), first = w * pick(own + 1, column)
    cdef vec shifted = first + u * mass
    sums[0] += mass
    sums[1] += mass * v
    sums[2] += mass * v * v
    sums[3] += shifted
    sums[4] += shifted * v
    sums[5] += w * pick(own + 2, column) + u * (first + shifted)


cdef inline void add_rows(
    Strip* strip, RimSums* sums, int column, const Py_ssize_t* rows, vec* logs, vec floor
) noexcept nogil:
    cdef const RimPass* job = strip.job
    cdef const RowSums* own
    cdef vec w, u, v, rise, total
    cdef mask counts[4]
    cdef int j
    for j in range(4):
        counts[j] = less(floor, logs[j])
        logs[j] = keep(counts[j], logs[j] - sums.top.log_w)
    exponentiate(logs, 4)
    for j in range(4):
        own, w = row_at(strip, rows[j]), keep(counts[j], logs[j])
        rise = pick(&own.top.y, column) - sums.top.y
        total = w * (pick(own.of_y, column) + rise * pick(own.of_w, column))
        sums.of_y[0] += total
        sums.scatter += w * rise * rise
        if not job.degree:
            sums.of_w[0] += w * pick(own.of_w, column)
            continue
        u = keep(counts[j], (pick(&own.top.x, column) - sums.top.x) * job.per_width[1])
        v = keep(counts[j], (job.x[0][rows[j]] - sums.across) * job.per_width[0])
        sums.of_y[1] += total * v
        sums.of_y[2] += total * u + w * (
            pick(own.of_y + 1, column) + rise * pick(own.of_w + 1, column)
        )
        sums.slack += w * pick(&own.slack, column)
        add_moments_of_row(sums.of_w, own.of_w, column, w, v, u)
        add_moments_of_row(sums.of_squares, own.of_squares, column, w * w, v, u)


cdef vec sum_across(
    Strip* strip, RimSums* sums, int column, Py_ssize_t start, vec at
) noexcept nogil:
    """From the row `start`. Returns the least log-weight that counts."""
    cdef const RimPass* job = strip.job
    cdef const RowSums* own
    cdef vec v, log_w, floor, best = splat(start), top = splat(-FARTHEST_RIM)
    cdef vec logs[4]
    cdef Py_ssize_t rows[4]
    cdef Py_ssize_t row
    cdef double lowest, highest
    cdef int side, j, count = 0
    for side in range(-1, 2, 2):
        row = start - (side < 0)
        while 0 <= row < job.sizes[0]:
            v = (job.x[0][row] - at) * (job.per_width[0] * side)
            if none_heavier(v, top):
                break
            log_w = pick(&row_at(strip, row).top.log_w, column) - 0.5 * v * v
            best, top = choose(less(top, log_w), splat(row), best), vmax(log_w, top)
            row += side
    memset(sums, 0, sizeof(RimSums))
    for j in range(LANES):
        row = <Py_ssize_t>lane(best, j)
        own = row_at(strip, row)
        (<double*>&sums.across)[j] = job.x[0][row]
        (<double*>&sums.top.x)[j] = pick(&own.top.x, column)
        (<double*>&sums.top.y)[j] = pick(&own.top.y, column)
    sums.top.log_w, floor = top, floor_below(job, top, 0)
    lowest, highest = reach_of(at, floor, job.per_width[0])
    for side in range(-1, 2, 2):
        row = start - (side < 0)
        while 0 <= row < job.sizes[0] and lowest <= job.x[0][row] <= highest:
            v, rows[count] = (job.x[0][row] - at) * job.per_width[0], row
            logs[count] = pick(&row_at(strip, row).top.log_w, column) - 0.5 * v * v
            count += lanes_set(less(floor, logs[count])) != 0
            if count == 4:
                add_rows(strip, sums, column, rows, logs, floor)
                count = 0
            row += side
    for j in range(count, 4):
        rows[j], logs[j] = start, floor
    add_rows(strip, sums, column, rows, logs, floor)
    return floor


cdef inline vec quadratic(const vec* lower, const vec* c) noexcept nogil:
    return c[0] * (c[0] * lower[0] + 2.0 * (c[1] * lower[1] + c[2] * lower[3])) + c[1] * (
        c[1] * lower[2] + 2.0 * c[2] * lower[4]
    ) + c[2] * c[2] * lower[5]


cdef mask solve_rim(
    const RimPass* job, const RimSums* sums, vec floor, const vec* query, vec* found
) noexcept nogil:
    """Writes the value or the two slopes, which are NaN unless they are proven. Returns where the
    plane is proven to extrapolate."""
    cdef vec matrix[9]
    cdef vec errors[3]
    cdef vec c[3]
    cdef vec mass = sums.of_w[0], top = sums.top.log_w, swing, gain, variance, doubt, tail
    cdef mask proven = less(splat(-FARTHEST_RIM), top), wild = less(top, top)
    cdef double crowd = 8 * exp(job.log_crowds[0] + job.log_crowds[1])
    cdef int j, k
    doubt = exponentiated(vmin(BEYOND_WINDOW - top, splat(0))) * (crowd * job.span * 1e11)
    proven &= less(top, splat(GROWN_WINDOW)) | at_most(doubt * doubt * mass, sums.scatter) | (
        at_most(sums.scatter + vabs(sums.of_y[0]), splat(0))
    )
    tail = exponentiated(floor - top) * crowd * vsqrt(-2.0 * floor)
    if not job.degree:
        proven &= less(tail, PROOF_TOLERANCE * mass)
        found[0] = choose(proven, sums.top.y + sums.of_y[0] / mass, splat(NAN))
        return wild
    for j in range(3):
        for k in range(j + 1):
            matrix[3 * j + k] = matrix[3 * k + j] = sums.of_w[j * (j + 1) // 2 + k]
        errors[j] = RIM_ROUNDING * matrix[4 * j] + (tail * floor * -8.0 if j else tail)
    errors[2] += sums.slack
    proven &= invert_in_place(matrix, 3)
    swing = swing_of(matrix, errors, 3)
    proven &= less(swing, splat(FIRST_ORDER))
    for j in range(3):
        c[j] = matrix[3 * j] + matrix[3 * j + 1] * query[1] + matrix[3 * j + 2] * query[2]
    if not job.extrapolate:
        variance, gain = quadratic(sums.of_squares, c), 9.0 * swing * gain_of(c, errors, 3)
        doubt = gain + 2.0 * vsqrt(gain * vabs(variance)) + 3 * RIM_ROUNDING * (
            c[0] * c[0] * sums.of_squares[0] + c[1] * c[1] * sums.of_squares[2]
            + c[2] * c[2] * sums.of_squares[5]
        )
        wild = proven & less(splat(MAX_VARIANCE), variance - doubt)
        proven &= at_most(variance + doubt, splat(MAX_VARIANCE))
    for j in range(1 + job.gradient):
        if job.gradient:
            c[0], c[1], c[2] = matrix[3 * j + 3], matrix[3 * j + 4], matrix[3 * j + 5]
        found[j] = c[0] * sums.of_y[0] + c[1] * sums.of_y[1] + c[2] * sums.of_y[2]
        found[j] = choose(
            proven & is_proven(c, errors, mass, swing, 3),
            found[j] * job.per_width[j] if job.gradient else sums.top.y + found[j], splat(NAN),
        )
    return wild


cdef void answer_rim(Strip* strip, int column, const Py_ssize_t* rows, int count) noexcept nogil:
    """The rows are numbered among the queries."""
    cdef const RimPass* job = strip.job
    cdef RimSums sums
    cdef vec at, floor
    cdef vec query[3]
    cdef vec found[2]
    cdef unsigned wild
    cdef Py_ssize_t cell
    cdef int j, k
    for j in range(LANES):
        (<double*>&at)[j] = job.x[0][job.own[0].begin + rows[min(j, count - 1)]]
    floor = sum_across(strip, &sums, column, job.own[0].begin + rows[0], at)
    query[1] = (at - sums.across) * job.per_width[0]
    query[2] = (lane(strip.at, column) - sums.top.x) * job.per_width[1]
    wild = lanes_set(solve_rim(job, &sums, floor, query, found))
    for j in range(count):
        cell = rows[j] * size(job.own[1]) + strip.column - job.own[1].begin + column
        job.extrapolated[cell] = wild >> j & 1
        for k in range(1 + job.gradient):
            job.out[k * job.out_row + cell] = lane(found[k], j)


cdef int settle_rims(const RimPass* job, Py_ssize_t begin, Py_ssize_t end) noexcept nogil:
    """For the NaN in these columns of the queries. Returns 0, or -1 on failure."""
    cdef void* room = calloc(job.sizes[0] + 1, sizeof(RowSums) + 2 * sizeof(Py_ssize_t))
    cdef Py_ssize_t rows[LANES]
    cdef Py_ssize_t row, width = size(job.own[1])
    cdef const double* out
    cdef Strip strip
    cdef int column, count
    if not room:
        return -1
    strip.job, strip.rows = job, <RowSums*>aligned(room)
    strip.columns = <Py_ssize_t*>(strip.rows + job.sizes[0])
    strip.cursors = strip.columns + job.sizes[0]
    for row in range(job.sizes[0]):
        strip.columns[row] = -1
    while begin < end and not stopped(job.watch):
        strip.column = job.own[1].begin + begin
        for column in range(LANES):
            (<double*>&strip.at)[column] = job.x[1][min(strip.column + column, job.own[1].end - 1)]
        for column in range(min(end - begin, <Py_ssize_t>LANES)):
            count, out = 0, job.out + begin + column
            for row in range(size(job.own[0])):
                rows[count] = row
                count += not isfinite(out[0] + out[job.gradient * job.out_row])
                out += width
                if count == LANES or count and row in (rows[0] + 2 * LANES, size(job.own[0]) - 1):
                    answer_rim(&strip, column, rows, count)
                    count = 0
        begin += LANES
    free(room)
    return 0 if begin >= end else -1
