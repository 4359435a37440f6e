# Tiles for samples on two axes that one grid cannot cover, such as far clusters or a heavy tail.
# The queries are grouped by squares. A square with many gets a grid of its own, over a copy of the
# samples within its reach.
#
# Uses shared: costs, paths, selection
# Uses driver: chunks, pool, sort
# Uses space: prepared_nd, tiles_nd

cdef double PATCH_SIDE = 64.0, PATCH_REACH = 13.0  # bandwidths


cdef struct PatchTask:
    QueryTaskND whole
    const Keyed* queries  # by square
    const Py_ssize_t* edges  # the two ends of each square's
    char* missed
    Runner* runner


cdef struct Patch:
    double lowest[2]
    double highest[2]
    Py_ssize_t count
    double* x  # it may be NULL, to count the samples
    double* y
    double* w


cdef void take_patch(
    const SamplesND* samples, Py_ssize_t node, Py_ssize_t begin, Py_ssize_t end, Patch* patch
) noexcept nogil:
    """From these leaves of the tree of boxes."""
    cdef const double* box = samples.boxes + 5 * node
    cdef Py_ssize_t i, middle = (begin + end) >> 1
    cdef double s, t
    cdef int k
    for k in range(2):
        if box[2 * k] > patch.highest[k] or box[2 * k + 1] < patch.lowest[k]:
            return
    if end - begin > 1:
        take_patch(samples, node + 1, begin, middle, patch)
        take_patch(samples, node + 2 * (middle - begin), middle, end, patch)
        return
    for i in range(begin * BOX_LEAF, min(end * BOX_LEAF, samples.size)):
        s, t = samples.x[i], samples.x[samples.stride + i]
        if patch.lowest[0] <= s <= patch.highest[0] and patch.lowest[1] <= t <= patch.highest[1]:
            if patch.x:
                patch.x[2 * patch.count], patch.x[2 * patch.count + 1] = s, t
                patch.y[patch.count] = samples.y[i] if samples.columns else 0.0
                patch.w[patch.count] = exp(samples.log_weights[i]) if samples.weighted else 1.0
            patch.count += 1


cdef int open_patch(
    const SamplesND* whole, const double* at, Py_ssize_t count, PreparedND* part, Pool* pool,
    Runner* runner,
) noexcept nogil:
    """It gets no grid if there are too few samples."""
    cdef SamplesND* samples = &part.samples
    cdef Patch patch
    cdef int k
    for k in range(2):
        patch.lowest[k], patch.highest[k] = column_range(at + k, count, 2)
        patch.lowest[k] -= PATCH_REACH * whole.width[k]
        patch.highest[k] += PATCH_REACH * whole.width[k]
    patch.count, patch.x = 0, NULL
    take_patch(whole, 0, 0, whole.stride // BOX_LEAF, &patch)
    if patch.count < FEWEST_PATCHED:
        return 0
    patch.x = doubles_from(pool, 4 * patch.count)
    if pool.status:
        return pool.status
    patch.y, patch.w, patch.count = patch.x + 2 * patch.count, patch.x + 3 * patch.count, 0
    take_patch(whole, 0, 0, whole.stride // BOX_LEAF, &patch)
    samples.size, samples.axes, samples.columns = patch.count, 2, whole.columns
    samples.kernel, samples.family, samples.degree = whole.kernel, whole.family, whole.degree
    samples.control, part.is_patch = whole.control, True
    if not whole.weighted:
        patch.w = NULL
    return prepare_nd(part, Rows(patch.x, patch.y, patch.w), whole.width, runner)


cdef int answer_patch(void* context, Py_ssize_t index) noexcept nogil:
    cdef PatchTask* job = <PatchTask*>context
    cdef const Keyed* queries = job.queries + job.edges[2 * index]
    cdef Py_ssize_t i, count = job.edges[2 * index + 1] - job.edges[2 * index]
    cdef int k, status, each = 1 + (job.whole.request.derivative > 0)
    cdef Pool pool = Pool(NULL, 0)
    cdef Lone lone = lone_runner(job.runner)
    cdef double* at = doubles_from(&pool, 5 * count)
    cdef PreparedND* part = <PreparedND*>calloc(1, sizeof(PreparedND))
    cdef QueryTaskND own = job.whole
    if pool.status or not part:
        free(part)
        return drain(&pool, KERNSMOOTH_NO_MEMORY)
    for i in range(2 * count):
        at[i] = own.request.at[2 * queries[i >> 1].row + (i & 1)]
    status = open_patch(own.samples, at, count, part, &pool, &lone.runner)
    if not status and tiles_pay(part, count):
        own.request.at, own.out, own.chunks.end = at, at + 2 * count, count
        own.request.missed = <char*>(at + 4 * count)
        status = answer_by_tiles(part, own, &lone.runner)
        count_path(&own.samples.control, PATCHES, count)
        for i in range(0 if status else count):
            job.missed[queries[i].row] = own.request.missed[i]
            for k in range(0 if own.request.missed[i] else each):
                job.whole.out[queries[i].row * each + k] = own.out[i * each + k]
    discard_nd(part)
    return drain(&pool, status)


cdef inline uint64_t square_of(const SamplesND* samples, const double* a) noexcept nogil:
    """Each is centred as if on a middle sample, and the far ones merge."""
    cdef uint64_t key = 0
    cdef double place
    cdef int k
    for k in range(2):
        place = (a[k] - samples.x[k * samples.stride + samples.size // 2]) * samples.per_width[k]
        place = place / PATCH_SIDE + 0.5 + 2.0**30
        key = key << 32 | (<uint64_t>place if 0 < place < 2.0**31 else 0)
    return key


cdef int answer_by_patches(QueryTaskND whole, Runner* runner) noexcept nogil:
    """For the queries that are marked as missed. It unmarks those that it answers."""
    cdef Py_ssize_t i, groups, count = list_missed(whole.request.missed, whole.chunks.end, NULL)
    cdef Keyed* items = <Keyed*>new_array(2 * count * sizeof(Keyed))
    cdef PatchTask job = PatchTask(
        whole, items, <Py_ssize_t*>(items + count), whole.request.missed, runner
    )
    cdef int status
    if not items:
        return KERNSMOOTH_NO_MEMORY
    count = 0
    for i in range(whole.chunks.end):
        if job.missed[i]:
            items[count] = Keyed(square_of(whole.samples, whole.request.at + 2 * i), i)
            count += 1
    status = sort_keys(items, items + count, count, runner)
    groups = 0 if status else list_runs(items, count, FEWEST_PATCHED)
    status = status or run(runner, answer_patch, &job, groups)
    free(items)
    return status
