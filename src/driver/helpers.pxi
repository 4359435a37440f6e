# For Python: the kernels that need no smoother.

def thin_out(
    const double[::1] hi, const double[::1] lo, const double[::1] w, double width,
    double[:, ::1] out not None,
):
    """Write hi, lo and w to the rows of `out`, with proxies for dense runs. Returns how many."""
    cdef Axis x = as_axis(hi, lo)
    cdef const double* weights = first(w)
    cdef Py_ssize_t count
    check((w is None or w.shape[0] == x.size) and out.shape[0] == 3 and out.shape[1] == x.size)
    with nogil:
        count = engine.thin_out(&x, weights, width, &out[0, 0], &out[1, 0], &out[2, 0])
    return count


def sum_pairs(
    const double[::1] hi, const double[::1] lo, const double[::1] w not None, double bandwidth,
    int order, Py_ssize_t begin, Py_ssize_t end,
):
    """The two sums of pairs.pxi."""
    cdef Axis x = as_axis(hi, lo)
    cdef double totals[2]
    check(w.shape[0] == x.size and 0 <= begin <= end <= x.size)
    with nogil:
        engine.sum_pairs(&x, &w[0], bandwidth, order, begin, end, totals)
    return totals[0], totals[1]


def log_tilted_areas(
    str kernel, const double[::1] lower not None, const double[::1] upper not None,
    double[::1] means not None,
):
    """Replace each mean u by the logarithm of the area of the kernel that is tilted to have it."""
    cdef Kernel shape = <Kernel><int>KERNELS.index(kernel)
    cdef Py_ssize_t i
    check(lower.shape[0] == upper.shape[0] == means.shape[0])
    with nogil:
        for i in range(means.shape[0]):
            means[i] = engine.log_tilted_area(shape, lower[i], upper[i], means[i])
