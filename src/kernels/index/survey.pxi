# The first pass over the samples. It checks them and fills the leaves of the tree together, a
# leaf at a time, so that they are read from memory once.
#
# Uses base: simd, positions, chebyshev
# Uses index: proxy_tree

cdef struct Extremes:
    vec lowest, highest
    vec poison  # 0 while every value is finite, then NaN


cdef inline void note(Extremes* seen, vec values) noexcept nogil:
    seen.lowest = vmin(seen.lowest, values)
    seen.highest = vmax(seen.highest, values)
    seen.poison += values * 0.0


cdef inline Extremes both_sets(Extremes even, Extremes odd) noexcept nogil:
    """A loop keeps two, since one would wait on its own last result."""
    return Extremes(
        vmin(even.lowest, odd.lowest), vmax(even.highest, odd.highest), even.poison + odd.poison
    )


cdef inline void note_run(Extremes* seen, const double* values, Range run) noexcept nogil:
    cdef Extremes even = seen[0], odd = seen[0]
    cdef Py_ssize_t i = run.begin
    while i + 2 * LANES <= run.end:
        prefetch(values + i, PREFETCH)
        prefetch(values + i + LANES, PREFETCH)
        note(&even, load(values + i))
        note(&odd, load(values + i + LANES))
        i += 2 * LANES
    while i < run.end:
        note(&even, splat(values[i]))
        i += 1
    seen[0] = both_sets(even, odd)


cdef inline void note_positions(
    Extremes* seen, const Axis* x, Range run, bint ordered
) noexcept nogil:
    if ordered:
        note(seen, splat(x.hi[run.begin]))
        note(seen, splat(x.hi[run.end - 1]))
    else:
        note_run(seen, x.hi, run)


cdef inline bint all_finite(const Extremes* seen) noexcept nogil:
    return lanes_set(at_most(seen.poison, splat(0))) == ALL_LANES


cdef inline vec steps_before(const Axis* x, Py_ssize_t i) noexcept nogil:
    cdef vec step = load(x.hi + i) - load(x.hi + i - 1)
    return step + (load(x.lo + i) - load(x.lo + i - 1)) if x.lo else step


cdef inline bint ascending(const Axis* x, Range run, Extremes* steps) noexcept nogil:
    """Whether each position so far is at least the one before it, and finite."""
    cdef Extremes even = steps[0], odd = steps[0]
    cdef Py_ssize_t i = max(run.begin, 1)
    while i + 2 * LANES <= run.end:
        prefetch(x.hi + i, PREFETCH)
        prefetch(x.hi + i + LANES, PREFETCH)
        note(&even, steps_before(x, i))
        note(&odd, steps_before(x, i + LANES))
        i += 2 * LANES
    while i < run.end:
        note(&even, splat(span(x, i - 1, i + 1)))
        i += 1
    steps[0] = both_sets(even, odd)
    return all_finite(steps) and not lanes_set(less(steps.lowest, splat(0)))


cdef void survey(Plan* plan, Py_ssize_t begin, Py_ssize_t end, Survey* found) noexcept nogil:
    """Survey the samples begin .. end, where begin is the start of a leaf."""
    cdef Extremes x = Extremes(splat(INFINITY), splat(-INFINITY), splat(0))
    cdef Extremes y = x, w = x, steps = x
    cdef Range leaf = Range(begin, begin)
    found.ordered = True
    if not plan.w:
        note(&w, splat(1))
    while leaf.end < end:
        leaf = Range(leaf.end, min(leaf.end + LEAF, end))
        found.ordered = found.ordered and ascending(&plan.x, leaf, &steps)
        if found.ordered and leaf.end - leaf.begin == LEAF:
            fill_node(plan, 0, leaf.begin)
        note_positions(&x, &plan.x, leaf, found.ordered)
        if plan.has_y:
            note_run(&y, plan.y, leaf)
        if plan.w:
            note_run(&w, plan.w, leaf)
    found.finite = all_finite(&x) and all_finite(&y) and all_finite(&w)
    found.x_min, found.x_max = lowest_lane(x.lowest), highest_lane(x.highest)
    found.step_min, found.step_max = lowest_lane(steps.lowest), highest_lane(steps.highest)
    found.y_min, found.y_max = lowest_lane(y.lowest), highest_lane(y.highest)
    found.w_min, found.w_max = lowest_lane(w.lowest), highest_lane(w.highest)


cdef void survey_axis(const Axis* axis, Survey* found) noexcept nogil:
    """The part of a survey that concerns x."""
    cdef Extremes x = Extremes(splat(INFINITY), splat(-INFINITY), splat(0))
    cdef Extremes steps = x
    cdef Range leaf = Range(0, 0)
    found.ordered = True
    while leaf.end < axis.size:
        leaf = Range(leaf.end, min(leaf.end + LEAF, axis.size))
        found.ordered = found.ordered and ascending(axis, leaf, &steps)
        note_positions(&x, axis, leaf, found.ordered)
    found.finite = all_finite(&x)
    found.x_min, found.x_max = lowest_lane(x.lowest), highest_lane(x.highest)
    found.step_min, found.step_max = lowest_lane(steps.lowest), highest_lane(steps.highest)


cdef void extend(Plan* plan, Py_ssize_t old) noexcept nogil:
    """Add the samples from `old` on to the survey and the tree, which has room."""
    cdef Extremes y = Extremes(splat(INFINITY), splat(-INFINITY), splat(0))
    cdef Extremes steps = y
    cdef Range run = Range(old, plan.x.size)
    cdef Survey* found = &plan.survey
    cdef Py_ssize_t node
    cdef int level = 0
    if not old:
        found[0] = Survey(True, True, 0, 0, INFINITY, -INFINITY, INFINITY, -INFINITY, 1, 1)
    if not size(run):
        return
    found.ordered &= ascending(&plan.x, run, &steps)
    note_run(&y, plan.y, run)
    found.x_min, found.x_max = plan.x.hi[0], plan.x.hi[run.end - 1]
    found.finite &= all_finite(&y) and isfinite(found.x_min)
    found.y_min = min(found.y_min, lowest_lane(y.lowest))
    found.y_max = max(found.y_max, highest_lane(y.highest))
    found.step_min = min(found.step_min, lowest_lane(steps.lowest))
    found.step_max = max(found.step_max, highest_lane(steps.highest))
    if plan.w:
        y.lowest = splat(found.w_min if old else INFINITY)
        y.highest = splat(found.w_max if old else 0.0)
        note_run(&y, plan.w, run)
        found.w_min, found.w_max = lowest_lane(y.lowest), highest_lane(y.highest)
    while found.ordered and run.end >> level_bits(level):
        for node in range(old >> level_bits(level), run.end >> level_bits(level)):
            node_at(plan, level, node << level_bits(level)).unit = 0
            fill_node(plan, level, node << level_bits(level))
        level += 1


cdef Py_ssize_t first_within(const Axis* x, Py_ssize_t i, double reach) noexcept nogil:
    """The first position that is at most so far before position i."""
    return first_from(x, i, point(x, i), -reach * (1 + 1e-9))
