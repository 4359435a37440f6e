"""The driver, which Python and the C interface share, over the kernels for this processor."""

import os
import threading
from contextvars import ContextVar
from importlib import import_module

from kernsmooth_core._runtime.threads import default_workers

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytearray cimport PyByteArray_FromStringAndSize
from cpython.exc cimport PyErr_CheckSignals
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from libc.float cimport DBL_EPSILON, DBL_MAX, DBL_MIN
from libc.math cimport (
    INFINITY, NAN, ceil, erf, exp, fabs, floor, fma, fmod, hypot, ilogb, isfinite, isnan, ldexp,
    log, nextafter, pow, rint, sqrt,
)
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport calloc, free, malloc, realloc
from libc.string cimport memchr, memcmp, memcpy, memmove, memset

from interface cimport *
from kernsmooth_core.capi cimport *

cdef extern from "cpu.h":
    int widest_isa()
    const char* KERNSMOOTH_COMPILER
    const char* KERNSMOOTH_VERSION

cdef extern from "tables.h":
    const double* FROM_GAUSSIAN
    const double* PEAK

cdef extern from "atomic.h" nogil:
    void* published(void** slot)
    bint publish(void** slot, void* value)
    Py_ssize_t atomic_read(Py_ssize_t* total)
    void atomic_first(Py_ssize_t* slot, Py_ssize_t value)

cdef extern from "arrays.h" nogil:
    void* new_array(size_t size)

KERNEL_TRAITS = {KERNEL_NAMES[i].decode(): traits(<Kernel>i) for i in range(KERNEL_COUNT)}
KERNELS = tuple(KERNEL_TRAITS)
KERNEL_RATIOS = {KERNELS[i]: FROM_GAUSSIAN[i] for i in range(KERNEL_COUNT)}
BOUNDARIES = ("reflect", "linear", "likelihood")
CLOSED = ("both", "right", "left", "neither")  # as in kernsmooth.h
FAMILIES = ("gaussian", "binomial", "poisson")
QUANTITIES = (
    "estimate", "leverage", "variance", "noise", "width", "quantile", "total", "deviation",
    "covariance", "correlation", "density", "log_density", "mean_u", "mean_square", "cumulative",
    "line_sums", "spread",
)
compiler = KERNSMOOTH_COMPILER.decode()
__version__ = KERNSMOOTH_VERSION.decode()

_ISAS = ("baseline", "avx2", "avx512")
_cap = os.environ.get("KERNSMOOTH_ISA") or _ISAS[2]
if _cap not in _ISAS:
    raise ValueError(f"KERNSMOOTH_ISA is {_cap!r}. It must be one of {', '.join(_ISAS)}.")
available_isas = _ISAS[:widest_isa() + 1]
isa = _ISAS[min(widest_isa(), _ISAS.index(_cap))]

cdef const KernelTable* kernels = <const KernelTable*>PyCapsule_GetPointer(
    import_module(f"kernsmooth_core._kernels_{isa}").kernel_table, "kernsmooth_core.kernel_table"
)

include "shared/tolerances.pxi"
include "shared/costs.pxi"
include "shared/paths.pxi"
include "shared/selection.pxi"
include "shared/moments.pxi"

include "driver/chunks.pxi"
include "driver/pool.pxi"
include "driver/sort.pxi"
include "driver/prepared.pxi"
include "driver/requests.pxi"
include "driver/even_filter.pxi"
include "driver/trailing_mean.pxi"
include "driver/in_order.pxi"
include "driver/cell_grid.pxi"
include "driver/evaluate.pxi"
include "driver/line.pxi"
include "space/order_nd.pxi"
include "space/prepared_nd.pxi"
include "space/tiles_nd.pxi"
include "space/patches_nd.pxi"
include "space/evaluate_nd.pxi"

include "statistics/subsets.pxi"
include "statistics/quantile_tree.pxi"
include "statistics/running_quantile.pxi"
include "statistics/deviations.pxi"
include "statistics/spread.pxi"
include "statistics/rule.pxi"
include "statistics/answer.pxi"

include "series/table.pxi"
include "series/cuts.pxi"
include "series/pieces.pxi"
include "series/columns.pxi"
include "series/sweep.pxi"
include "series/stream.pxi"
include "series/labels.pxi"

include "noise/spots.pxi"
include "noise/repeats.pxi"
include "noise/ties.pxi"
include "noise/details.pxi"
include "noise/tails.pxi"
include "noise/season.pxi"
include "noise/sharing.pxi"
include "noise/diagnosis.pxi"
include "noise/pooling.pxi"
include "noise/jumps.pxi"
include "noise/doubts.pxi"

include "chain/mixture.pxi"
include "chain/ladder.pxi"
include "chain/scale.pxi"
include "chain/climb.pxi"
include "chain/selection.pxi"
include "chain/blend.pxi"
include "chain/choose.pxi"

include "density/rungs.pxi"
include "density/values.pxi"
include "density/mesh.pxi"
include "density/census.pxi"
include "density/choose.pxi"

include "fit/copies.pxi"
include "fit/fit.pxi"
include "fit/images.pxi"
include "fit/queries.pxi"
include "fit/engine.pxi"
include "fit/together.pxi"
include "fit/link.pxi"
include "fit/blended.pxi"
include "fit/curve.pxi"
include "fit/nodes.pxi"
include "fit/between.pxi"
include "fit/solve.pxi"
include "fit/robust.pxi"
include "fit/tasks.pxi"

include "bindings/c_checks.pxi"
include "bindings/c_fit.pxi"
include "bindings/c_plan.pxi"
include "bindings/c_series.pxi"
include "bindings/c_statistics.pxi"
include "bindings/c_table.pxi"
include "bindings/threads.pxi"
include "bindings/arrays.pxi"
include "bindings/path_record.pxi"
include "bindings/python_series.pxi"
include "bindings/python_stream.pxi"
include "bindings/python_chain.pxi"
include "bindings/python_fit.pxi"
include "bindings/python_grid.pxi"
include "bindings/functions.pxi"

band_rows, most_grid_axes = BAND_ROWS, MOST_GRID_AXES
lanes = kernels.lanes
limits = LARGEST_POSITION, SMALLEST_BANDWIDTH
full_reach, weighted_reach = FULL_REACH, WEIGHTED_REACH
largest_streamed_y, cutoff_weight = LARGEST_STREAMED_Y, CUTOFF_WEIGHT
flat_gaussian, longest_period = FLAT_GAUSSIAN, LONGEST_PERIOD
widest_in_periods = {name: most_periods(KERNELS.index(name)) for name in KERNELS}
most_robust_passes = MOST_ROBUST_PASSES
highest_degree, most_axes, most_curved_axes = HIGHEST_DEGREE, MAX_AXES, MOST_CURVED_AXES
