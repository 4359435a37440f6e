# The distance from a query to its k-th nearest sample, through the tree of boxes.
#
# Uses shared: selection
# Uses base: simd, positions
# Uses nd: window_search

cdef struct Nearest:
    # Squared distances, among which are the k least so far.
    double* squares
    Py_ssize_t count
    double bound


cdef void keep_least(Nearest* found, Py_ssize_t k) noexcept nogil:
    select_rank(found.squares, found.count, k - 1)
    found.count, found.bound = k, found.squares[k - 1]


cdef void search_nearest(
    const SamplesND* samples, const double* a, Py_ssize_t node, Range leaves, Nearest* found
) noexcept nogil:
    cdef Range left = Range(leaves.begin, (leaves.begin + leaves.end) >> 1)
    cdef Py_ssize_t i, other = node + 2 * size(left), k = samples.neighbors
    cdef vec squares[LEAF_VECTORS]
    cdef double first, second
    if size(leaves) == 1:
        squared_distances(samples, a, leaves.begin, squares)
        for i in range(min(<Py_ssize_t>BOX_LEAF, samples.size - leaves.begin * BOX_LEAF)):
            found.squares[found.count] = (<double*>squares)[i]
            found.count += found.squares[found.count] < found.bound
        if found.count >= (k if found.bound == INFINITY else 2 * k):
            keep_least(found, k)
        return
    first, second = box_distance(samples, node + 1, a, 2), box_distance(samples, other, a, 2)
    if first <= second and first < found.bound:
        search_nearest(samples, a, node + 1, left, found)
    if second < found.bound:
        search_nearest(samples, a, other, Range(left.end, leaves.end), found)
    if second < first < found.bound:
        search_nearest(samples, a, node + 1, left, found)


cdef double neighbor_width(const WindowND* window) noexcept nogil:
    """The distance to the k-th nearest sample, in units of `width`. It overwrites log_weights."""
    cdef Nearest found = Nearest(<double*>window.log_weights, 0, INFINITY)
    search_nearest(window.samples, window.a, 0, Range(0, window.samples.stride // BOX_LEAF), &found)
    if found.count >= window.samples.neighbors:
        keep_least(&found, window.samples.neighbors)
    return max(sqrt(found.bound), LEAST_WIDTH)
