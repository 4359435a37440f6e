"""The kernels: one table of nogil functions on raw pointers, built once for each instruction set.

docs/architecture.md describes how the files below fit together.
"""

from cpython.pycapsule cimport PyCapsule_New
from libc.float cimport DBL_EPSILON, DBL_MAX, DBL_MIN
from libc.math cimport (
    INFINITY, M_LN2, M_LOG2E, M_PI, M_SQRT2, NAN, cos, exp, expm1, fabs, floor, frexp, ilogb,
    isfinite, ldexp, log, nextafter, pow, sin, sinh, sqrt,
)
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, malloc, realloc
from libc.string cimport memcpy, memset

from interface cimport *
from kernsmooth_core.capi cimport kernsmooth_sums

cdef extern from "arrays.h" nogil:
    void* with_large_pages(void* block, size_t size)

cdef extern from "tables.h":
    enum: CELL_TERMS
    enum: BLOCK_ROWS
    enum: STEP_ROW
    enum: SUBCELLS
    enum: SUBCELL_TERMS
    enum: EDGE_TERMS
    enum: EXP_TERMS
    enum: EXP2_TERMS
    enum: MILLS_TERMS
    enum: LEGENDRE_NODES

    ctypedef struct Translation:
        int input
        double rows[BLOCK_ROWS]

    ctypedef struct Expansion:
        int terms, reach
        int ends[6]
        double growth
        double errors[7]
        const Translation* entries

    const Expansion SHORT_EXPANSION, LONG_EXPANSION
    const double* NODE
    const double CHOOSE[NODES][NODES]
    const double MOMENTS_TO_NODES[NODES][NODES]
    const double NODES_TO_SERIES[NODES][NODES]
    const double SERIES_TO_POWERS[NODES][NODES]
    const double SUBCELLS_TO_CELL[SUBCELLS * SUBCELL_TERMS][CELL_TERMS]
    const double TILE_STEPS[11][CELL_TERMS * STEP_ROW]
    const double* PEAK
    const double EDGE_MASS[][EDGE_TERMS]
    const double* EXP_SERIES
    const double* EXP2_SERIES
    const double* MILLS
    const double MILLS_SHIFT
    const double LEGENDRE[2][LEGENDRE_NODES]

include "shared/tolerances.pxi"
include "shared/costs.pxi"
include "shared/paths.pxi"
include "shared/selection.pxi"
include "shared/moments.pxi"

include "kernels/base/simd.pxi"
include "kernels/base/positions.pxi"
include "kernels/base/edges.pxi"
include "kernels/base/solve.pxi"
include "kernels/base/chebyshev.pxi"
include "kernels/base/shapes.pxi"
include "kernels/base/glm.pxi"

include "kernels/index/proxy_tree.pxi"
include "kernels/index/survey.pxi"

include "kernels/common/job.pxi"
include "kernels/common/query_lanes.pxi"
include "kernels/common/windows.pxi"
include "kernels/common/knn.pxi"
include "kernels/common/proof.pxi"
include "kernels/common/short_window.pxi"
include "kernels/common/interpolation.pxi"
include "kernels/common/power_sums.pxi"

include "kernels/direct/sources.pxi"
include "kernels/direct/least_squares.pxi"
include "kernels/direct/density_sums.pxi"
include "kernels/direct/separation.pxi"
include "kernels/direct/likelihood.pxi"
include "kernels/direct/mergeable_sums.pxi"
include "kernels/direct/finish.pxi"
include "kernels/direct/compact.pxi"
include "kernels/direct/schedule.pxi"

include "kernels/cells/translate.pxi"
include "kernels/cells/cell_polynomials.pxi"
include "kernels/cells/sorted_cells.pxi"
include "kernels/cells/cell_blocks.pxi"
include "kernels/cells/cell_variances.pxi"
include "kernels/cells/subcell_moments.pxi"
include "kernels/cells/cell_grid.pxi"

include "kernels/sliding/segment.pxi"
include "kernels/sliding/slide.pxi"

include "kernels/prefix/tables.pxi"
include "kernels/prefix/block.pxi"
include "kernels/prefix/box.pxi"
include "kernels/prefix/cut_gaussian.pxi"
include "kernels/prefix/summary.pxi"
include "kernels/prefix/carry.pxi"
include "kernels/prefix/exponential.pxi"

include "kernels/special/single_query.pxi"
include "kernels/special/even_filter.pxi"
include "kernels/special/masked_filter.pxi"
include "kernels/special/shared_weights.pxi"
include "kernels/special/masked_columns.pxi"
include "kernels/special/weighed_window.pxi"
include "kernels/special/direct_moments.pxi"
include "kernels/special/quantile_line.pxi"
include "kernels/special/quantile_tubes.pxi"
include "kernels/special/quantile_lanes.pxi"

include "kernels/route.pxi"

include "kernels/nd/window_search.pxi"
include "kernels/nd/knn.pxi"
include "kernels/nd/least_squares.pxi"
include "kernels/nd/likelihood.pxi"
include "kernels/nd/plane_proof.pxi"
include "kernels/nd/cells_2d.pxi"
include "kernels/nd/query_box.pxi"
include "kernels/nd/evaluate.pxi"

include "kernels/grid/band.pxi"
include "kernels/grid/cell_planes.pxi"
include "kernels/grid/rims.pxi"

include "kernels/scores/sums.pxi"
include "kernels/scores/rungs.pxi"
include "kernels/scores/losses.pxi"
include "kernels/scores/passes.pxi"
include "kernels/scores/lumps.pxi"

include "kernels/extras/pair_sums.pxi"
include "kernels/extras/loglinear_boundary.pxi"
include "kernels/extras/rbf.pxi"
include "kernels/extras/details.pxi"
include "kernels/extras/columns.pxi"

include "kernels/running/rows.pxi"
include "kernels/running/trailing.pxi"
include "kernels/running/box_moments.pxi"
include "kernels/running/decayed.pxi"
include "kernels/running/entities.pxi"
include "kernels/running/shares.pxi"
include "kernels/running/forecast.pxi"

cdef KernelTable table
table.lanes = LANES
table.allocate_tree = allocate_tree
table.survey = survey
table.survey_axis = survey_axis
table.jitter = jitter
table.measure_widths = measure_widths
table.estimate_columns = estimate_columns
table.estimate_masked_columns = estimate_masked_columns
table.equivalent_weights = equivalent_weights
table.apply_filter = apply_filter
table.fill_upper_levels = fill_upper_levels
table.chunk_end = chunk_end
table.estimate = estimate
table.grid_size = grid_size
table.scatter = scatter
table.merge_grids = merge_grids
table.grid_polynomials = grid_polynomials
table.local_sums = local_sums
table.look_up = look_up
table.cell_weights = cell_weights
table.thin_out = thin_out
table.mark_runs = mark_runs
table.estimate_nd = estimate_nd
table.tiles_size = tiles_size
table.tile_line = tile_line
table.bound_tiles = bound_tiles
table.radial_sums = radial_sums
table.read_column = read_column
table.find_windows = find_windows
table.select_in_windows = select_in_windows
table.fit_quantile_lines = fit_quantile_lines
table.spread_directly = spread_directly
table.count_earlier = count_earlier
table.hide_short_windows = hide_short_windows
table.answer_decayed = answer_decayed
table.sweep_rows = sweep_rows
table.box_moments = box_moments
table.answer_forecasts = answer_forecasts
table.apply_band = apply_band
table.weigh_cells = weigh_cells
table.solve_cells = solve_cells
table.settle_rims = settle_rims
table.largest_size = largest_size
table.finite_run = finite_run
table.rows_outside = rows_outside
table.any_absent = any_absent
table.drop_absent_rows = drop_absent_rows
table.trail = trail
table.extend = extend
table.first_within = first_within
table.sum_pairs = sum_pairs
table.square_bends = square_bends
table.log_tilted_area = log_tilted_area
table.fit_level = fit_level
table.sum_lumps = sum_lumps
table.square_misses = square_misses
table.score_rungs = score_rungs
table.score_scales = score_scales
table.take_likelihoods = take_likelihoods
table.pass_forward = pass_forward
table.pass_backward = pass_backward
table.smooth_shares = smooth_shares
table.mix_rows = mix_rows
table.expected_total = expected_total
table.sum_products = sum_products
table.clipped_power = clipped_power

kernel_table = PyCapsule_New(&table, "kernsmooth_core.kernel_table", NULL)
