"""The kernels: one table of nogil functions on raw pointers, built once for each instruction set.

docs/architecture.md describes how the files below fit together.
"""

from cpython.pycapsule cimport PyCapsule_New
from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.math cimport (
    INFINITY, M_LOG2E, NAN, exp, fabs, floor, hypot, ilogb, isfinite, ldexp, log, pow, sqrt,
)
from libc.stdint cimport uint64_t
from libc.stdlib cimport calloc, free, malloc, realloc
from libc.string cimport memcpy, memset

from engine cimport *
from kernsmooth_core.capi cimport kernsmooth_sums

cdef extern from "arrays.h" nogil:
    void* with_large_pages(void* block, size_t size)

cdef extern from "tables.h":
    enum: CELL_TERMS
    enum: BLOCK_ROWS
    enum: STEP_ROW
    enum: SLIVERS
    enum: SLIVER_TERMS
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
    const double SLIVERS_TO_CELL[SLIVERS * SLIVER_TERMS][CELL_TERMS]
    const double TILE_STEPS[9][CELL_TERMS * STEP_ROW]
    const double* PEAK
    const double EDGE_MASS[7][EDGE_TERMS]
    const double* EXP_SERIES
    const double* EXP2_SERIES
    const double* MILLS
    const double MILLS_SHIFT
    const double LEGENDRE[2][LEGENDRE_NODES]

include "kernels/lanes.pxi"
include "kernels/axis.pxi"
include "kernels/solve.pxi"
include "kernels/moments.pxi"
include "kernels/tree.pxi"
include "kernels/survey.pxi"
include "kernels/shapes.pxi"
include "kernels/job.pxi"
include "kernels/proof.pxi"
include "kernels/plain.pxi"
include "kernels/pieces.pxi"
include "kernels/windows.pxi"
include "kernels/sources.pxi"
include "kernels/direct.pxi"
include "kernels/mass.pxi"
include "kernels/answers.pxi"
include "kernels/edges.pxi"
include "kernels/separation.pxi"
include "kernels/likelihood.pxi"
include "kernels/batches.pxi"
include "kernels/cells.pxi"
include "kernels/locals.pxi"
include "kernels/strips.pxi"
include "kernels/tracks.pxi"
include "kernels/slide.pxi"
include "kernels/alone.pxi"
include "kernels/route.pxi"
include "kernels/slivers.pxi"
include "kernels/shuffled.pxi"
include "kernels/columns.pxi"
include "kernels/sums.pxi"
include "kernels/filters.pxi"
include "kernels/neighbors.pxi"
include "kernels/pairs.pxi"
include "kernels/tilt.pxi"
include "space/near.pxi"
include "space/nearest.pxi"
include "space/planes.pxi"
include "space/climb.pxi"
include "space/tiles.pxi"
include "space/probe.pxi"
include "space/radial.pxi"

cdef Engine table
table.plant = plant
table.survey = survey
table.survey_axis = survey_axis
table.jitter = jitter
table.measure_widths = measure_widths
table.estimate_columns = estimate_columns
table.equivalent_weights = equivalent_weights
table.apply_filter = apply_filter
table.crown = crown
table.chunk_end = chunk_end
table.estimate = estimate
table.grid_size = grid_size
table.scatter = scatter
table.merge_grids = merge_grids
table.chart = chart
table.local_sums = local_sums
table.look_up = look_up
table.cell_weights = cell_weights
table.thin_out = thin_out
table.mark_runs = mark_runs
table.probe_cloud = probe_cloud
table.tiles_size = tiles_size
table.tile_line = tile_line
table.bound_tiles = bound_tiles
table.radial_sums = radial_sums
table.extend = extend
table.first_within = first_within
table.sum_pairs = sum_pairs
table.log_tilted_area = log_tilted_area

engine = PyCapsule_New(&table, "kernsmooth_core.engine", NULL)
