# The mean or the plane at each cell of a grid, from its sums. A cell is a lane. As in
# ../common/proof.pxi, the result is NaN unless a bound on the sums' errors proves the promise.
#
# Uses shared: tolerances
# Uses base: simd

cdef double GRID_ROUNDING = 3e-15  # of a sum, against the sum of the sizes of its terms


cdef void weigh_cells(
    const double* y, const double* w, Py_ssize_t count, double* weights, double* products
) noexcept nogil:
    """Both are 0 where y is NaN. `w` may be NULL."""
    cdef Py_ssize_t i
    cdef vec values, weight
    i = 0
    while i < count:
        values = load_some(y + i, count - i)
        weight = keep(finite(values), load_some(w + i, count - i) if w else splat(1))
        store_some(weights + i, weight, count - i)
        store_some(products + i, keep(finite(values), values * weight), count - i)
        i += LANES


cdef inline mask invert_in_place(vec* matrix, int terms) noexcept nogil:
    """By symmetric sweeps. Returns where every pivot is positive.

    Each diagonal entry of the inverse is then a sum of positive terms, of which one is the
    reciprocal of its pivot. So a pivot that is only rounding makes it huge, and fails the proof.
    Elimination that rounds the two triangles apart can leave it small or negative instead.
    """
    cdef mask sound = positive(splat(1))
    cdef vec column[MOST_GRID_AXES + 1]
    cdef vec pivot, times
    cdef int i, j, k
    for k in range(terms):
        sound &= positive(matrix[k * terms + k])
        pivot = reciprocal(matrix[k * terms + k])
        for i in range(terms):
            column[i] = matrix[i * terms + k]
        for i in range(terms):
            times = column[i] * pivot
            for j in range(i + 1):
                matrix[i * terms + j] -= times * column[j]
                matrix[j * terms + i] = matrix[i * terms + j]
        for i in range(terms):
            matrix[i * terms + k] = matrix[k * terms + i] = column[i] * pivot
        matrix[k * terms + k] = -pivot
    for i in range(terms * terms):
        matrix[i] = -matrix[i]
    return sound


cdef inline vec swing_of(const vec* inverse, const vec* errors, int terms) noexcept nogil:
    """The errors of the sums, against the matrix."""
    cdef vec total = splat(0)
    cdef int j
    for j in range(terms):
        total += inverse[j * terms + j] * errors[j]
    return total


cdef inline vec gain_of(const vec* solution, const vec* errors, int terms) noexcept nogil:
    cdef vec total = splat(0)
    cdef int k
    for k in range(terms):
        total += solution[k] * solution[k] * errors[k]
    return total


cdef inline mask is_proven(
    const vec* solution, const vec* errors, vec mass, vec swing, int terms
) noexcept nogil:
    return at_most(
        gain_of(solution, errors, terms) * (errors[0] + mass * swing) * (terms * (terms + 1)),
        splat(PROOF_TOLERANCE * PROOF_TOLERANCE),
    )


cdef inline void solve_cell_vector(const CellSums* job, Py_ssize_t cell, int terms) noexcept nogil:
    cdef vec matrix[(MOST_GRID_AXES + 1) * (MOST_GRID_AXES + 1)]
    cdef vec errors[MOST_GRID_AXES + 1]
    cdef const double* sums = job.sums + cell
    cdef Py_ssize_t count = job.count - cell
    cdef vec mass, value, swing
    cdef mask proven
    cdef int j, k
    for j in range(terms):
        for k in range(j + 1):
            matrix[j * terms + k] = matrix[k * terms + j] = load_some(sums, count)
            sums += job.count
        mass = matrix[0]
        errors[j] = GRID_ROUNDING * (matrix[j * terms + j] + job.cancelled[j] * mass) + job.tails[j]
    proven = invert_in_place(matrix, terms)
    swing = swing_of(matrix, errors, terms)
    proven &= less(swing, splat(FIRST_ORDER if terms > 1 else PROOF_TOLERANCE))
    if terms > 1 and not job.extrapolate:  # no weight is over 1
        proven &= at_most(matrix[0], splat(MAX_VARIANCE))
    for j in range(terms):
        if (j > 0) == job.gradient:
            value = splat(0)
            for k in range(terms):
                value += matrix[j * terms + k] * load_some(sums + k * job.count, count)
            value = choose(
                proven & is_proven(matrix + j * terms, errors, mass, swing, terms), value,
                splat(NAN),
            )
            store_some(job.out + (j - job.gradient) * job.out_row + cell, value, count)


cdef void solve_cells(const CellSums* job, Py_ssize_t begin, Py_ssize_t end) noexcept nogil:
    cdef Py_ssize_t cell
    cell = begin
    while cell < end:
        if job.terms == 1:
            solve_cell_vector(job, cell, 1)
        elif job.terms == 3:
            solve_cell_vector(job, cell, 3)
        else:
            solve_cell_vector(job, cell, job.terms)
        cell += LANES
