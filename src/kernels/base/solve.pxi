# The local normal equations G c = b, one system to a lane, by the factors G = L D L'.
# A pivot that is not positive marks a direction that the samples do not determine.
#
# Uses base: simd

cdef enum:
    MAX_TERMS = MAX_DEGREE + 1


cdef struct Normal:
    vec matrix[MAX_TERMS][MAX_TERMS]  # the lower triangle of G, then of L
    vec inverse[MAX_TERMS]  # of D, or 0 for an undetermined direction


cdef inline void factor(Normal* system, int degree) noexcept nogil:
    cdef vec row[MAX_TERMS]
    cdef vec pivot
    cdef int i, j, k
    for i in range(degree + 1):
        pivot = system.matrix[i][i]
        for j in range(i):
            row[j] = system.matrix[i][j]
            for k in range(j):
                row[j] -= row[k] * system.matrix[j][k]
            system.matrix[i][j] = row[j] * system.inverse[j]
            pivot -= row[j] * system.matrix[i][j]
        system.inverse[i] = keep(positive(pivot), reciprocal(pivot))


cdef inline void eliminate(const Normal* system, vec* b, int degree) noexcept nogil:
    cdef int i, j
    for i in range(degree + 1):
        for j in range(i):
            b[i] -= system.matrix[i][j] * b[j]


cdef inline mask solve(const Normal* system, vec* b, int degree) noexcept nogil:
    """Overwrite b with c. Returns the lanes where b lies in the determined directions."""
    cdef mask determined = positive(splat(1))
    cdef int i, j
    eliminate(system, b, degree)
    for i in range(degree, -1, -1):
        determined &= positive(system.inverse[i]) | at_most(vabs(b[i]), splat(0))
        b[i] *= system.inverse[i]
        for j in range(i + 1, degree + 1):
            b[i] -= system.matrix[j][i] * b[j]
    return determined


cdef inline vec leverage(const Normal* system, vec* b, int degree) noexcept nogil:
    """b' inv(G) b. It overwrites b."""
    cdef vec total = splat(0)
    cdef int i
    eliminate(system, b, degree)
    for i in range(degree + 1):
        total += b[i] * system.inverse[i] * b[i]
    return total


cdef inline vec dot(const vec* a, const vec* b, int degree) noexcept nogil:
    cdef vec total = a[0] * b[0]
    cdef int i
    for i in range(1, degree + 1):
        total += a[i] * b[i]
    return total


cdef inline void unit_vector(vec* b, int index, int degree) noexcept nogil:
    cdef int i
    for i in range(degree + 1):
        b[i] = splat(i == index)
