# For tests and benchmarks: counts the work of each path of paths.pxi, and switches paths off.
#
# Uses shared: paths

PATHS = {
    "shared_weights": SHARED_WEIGHTS,
    "cell_grid": CELL_GRID,
    "trailing_mean": TRAILING_MEAN,
    "two_stage_filter": TWO_STAGE_FILTER,
    "even_filter": EVEN_FILTER,
    "single_query": SINGLE_QUERY,
    "masked_filter": MASKED_FILTER,
    "sorted_cells": SORTED_CELLS,
    "cell_variances": CELL_VARIANCES,
    "cut_gaussian": CUT_GAUSSIAN,
    "recursions": RECURSIONS,
    "box_sums": BOX_SUMS,
    "sliding_sums": SLIDING_SUMS,
    "short_window": SHORT_WINDOW,
    "direct_sums": DIRECT_SUMS,
    "cells_2d": CELLS_2D,
    "running_sums": RUNNING_SUMS,
    "normal_equations": NORMAL_EQUATIONS,
    "direct_sums_nd": DIRECT_SUMS_ND,
}
SHORTCUTS = {
    "proxy_tree": PROXY_TREE,
    "subcell_moments": SUBCELL_MOMENTS,
    "partial_sort": PARTIAL_SORT,
    "cell_interpolation": CELL_INTERPOLATION,
    "recursion_blocks": RECURSION_BLOCKS,
    "masked_columns": MASKED_COLUMNS,
    "running_quantile": RUNNING_QUANTILE,
    "quantile_tubes": QUANTILE_TUBES,
    "decayed_moments": DECAYED_MOMENTS,
    "group_sweep": GROUP_SWEEP,
    "box_moments": BOX_MOMENTS,
    "box_lags": BOX_LAGS,
    "proxies": PROXIES,
    "direct_interpolation": DIRECT_INTERPOLATION,
    "flat_runs": FLAT_RUNS,
    "nearby_samples": NEARBY_SAMPLES,
    "query_boxes": QUERY_BOXES,
    "patches": PATCHES,
    "fused_gaussian": FUSED_GAUSSIAN,
}

cdef object current_record = ContextVar("current_record", default=None)


cdef class PathRecord:
    """Samples that are prepared within `with PathRecord():` report to it for as long as they live.

    It is a context variable, so threads that already run never see it. Nor does the C interface.
    """

    cdef Py_ssize_t totals[<int>PATH_COUNT]
    cdef uint64_t off
    cdef object token

    def __cinit__(self, *, off=()):
        for name in off:
            self.off |= path_if((PATHS | SHORTCUTS)[name], True)
        if among(self.off, DIRECT_SUMS) or among(self.off, DIRECT_SUMS_ND):
            raise ValueError("The direct sums cannot be off: they answer what no other path does.")

    def __enter__(self):
        self.token = current_record.set(self)
        return self

    def __exit__(self, *error):
        current_record.reset(self.token)

    @property
    def counts(self):
        return {name: self.totals[path] for name, path in (PATHS | SHORTCUTS).items()}


cdef PathRecord attach_record(PathControl* control):
    """Returns the current record or None. The caller keeps it alive as long as the control."""
    cdef PathRecord record = current_record.get()
    if record is not None:
        control[0] = PathControl(record.off, &record.totals[0])
    return record
