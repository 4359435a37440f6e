"""A second try at the cells of a field on two axes that plain sums leave in doubt."""

import math

import numpy as np

from .. import _core
from .._data.arrays import Flags, Floats
from .._spec.options import Options
from .bands import GridLine


def settle_rims(
    lines: list[GridLine], values: Floats, weights: Floats | None, options: Options, out: Floats
) -> Flags:
    """Replace what NaN it can, for one field and the Gaussian. Returns the cells whose planes
    extrapolate."""
    extrapolated, present = np.zeros(out.shape[1:], bool), np.flatnonzero(values == values)
    if not len(present):
        return extrapolated
    sides = []
    for line in lines:
        x, h = (
            np.ascontiguousarray(line.x.hi if line.x.lo is None else line.x.from_middle()),
            line.bandwidth,
        )
        steps = np.diff(np.unique(x))
        step = float(np.median(steps)) / h if len(steps) else 0.0
        sides.append((x, line.own, 1 / h, step, math.log(line.crowd)))
    with np.errstate(divide="ignore"):
        logs = None if weights is None else np.log(weights, order="C")
    starts = present.searchsorted(np.arange(len(values) + 1) * values.shape[1])
    span = float(np.fmax.reduce(values, None) - np.fmin.reduce(values, None))
    given = np.ascontiguousarray(values), logs, present, starts, span
    held = np.ascontiguousarray(out)
    _core.settle_rims(*given, sides, held, extrapolated.view(np.int8), options)
    if held is not out:
        out[...] = held
    return extrapolated
