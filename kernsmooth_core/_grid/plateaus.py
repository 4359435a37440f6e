"""Where a field is too flat for plain sums.

Their rounding is against the size of y, and the promise is against its spread in the window. So
the spread must be shown to be large enough, or to be 0.
"""

import math
from functools import reduce
from typing import Any

import numpy as np

from .._data.arrays import Flags, Floats, Rows
from .._spec.kernel import TRAITS
from .._spec.options import Options
from .bands import FULL_DEPTH, WINDOW, GridLine

LEAST_SPREAD = 1e-4, 5e-4  # against the size of y, for a mean and a plane
BLOCKS = 4  # to the distance that the sums reach


def _blocks(line: GridLine, width: float) -> tuple[Floats, Rows, Rows]:
    """The number of each block with cells, where it starts, and the block of each cell."""
    numbers = line.x.minus(line.x.take(np.array([0]))) / max(width, 2.0**-50 * line.extent)
    return np.unique(np.floor(numbers), return_index=True, return_inverse=True)


def _varies(lowest: Floats, highest: Floats, options: Options) -> Flags:
    """True for zeros too, and false for holes."""
    return highest - lowest >= LEAST_SPREAD[options.degree] * np.maximum(highest, -lowest)


def plainly_varies(lines: list[GridLine], values: Floats, options: Options) -> bool:
    """By a few cells of each block, all of whose cells are in each other's windows."""
    picks = []
    for line in lines:
        window = line.bandwidth * TRAITS[options.kernel].reach(WINDOW)
        count = math.ceil(min(line.extent / window, 2.0**50) * 1.000001) or 1
        starts = _blocks(line, 1.0000001 * line.extent / count or 1)[1]
        ends = np.append(starts[1:], len(line.x.hi)) - 1
        picks.append(np.array([starts, (starts + ends) // 2, ends]).ravel())
    lowest = highest = values[np.ix_(np.arange(len(values)), *picks)]
    for axis in range(1, values.ndim):
        lowest = reduce(np.fmin, np.split(lowest, 3, axis))
        highest = reduce(np.fmax, np.split(highest, 3, axis))
    return bool(_varies(lowest, highest, options).all())


def _over_neighbours(extreme: Any, values: Floats, numbers: list[Floats], reach: int) -> Floats:
    for axis, own in enumerate(numbers, 1):
        places, found = np.arange(len(own)), values.copy()
        for shift in range(-reach, reach + 1):
            others = np.clip(places + shift, 0, len(own) - 1)
            near = np.where(np.abs(own[others] - own) <= reach, others, places)
            extreme(found, values.take(near, axis), out=found)
        values = found
    return values


def settle_plateaus(lines: list[GridLine], values: Floats, options: Options, out: Floats) -> Floats:
    """Write the exact result where all that the sums reach is constant; NaN where it nearly is.

    Returns the level of each block of the second kind, and NaN for the others.
    """
    traits = TRAITS[options.kernel]
    reach = traits.reach(math.sqrt(2 * FULL_DEPTH))
    blocks = [_blocks(line, 1.000001 * reach * line.bandwidth / BLOCKS) for line in lines]
    numbers, outer, inner = [each[0] for each in blocks], [], []
    for extreme in (np.fmin, np.fmax):
        found = values
        for axis in range(len(lines), 0, -1):
            found = extreme.reduceat(found, blocks[axis - 1][1], axis)
        outer.append(_over_neighbours(extreme, found, numbers, BLOCKS))
        inner.append(
            _over_neighbours(extreme, found, numbers, BLOCKS - 1) if traits.compact else outer[-1]
        )
    constant = outer[0] == outer[1]
    changed = constant | ~_varies(inner[0], inner[1], options)
    levels = np.where(changed & ~constant, inner[0], np.nan).reshape(len(values), -1)
    changed &= outer[0] == outer[0]  # sums that reach no value are NaN already
    if not changed.any():
        return levels
    exact = np.where(constant, 0 if options.derivative else outer[0], np.nan)
    for axis, (line, each) in enumerate(zip(lines, blocks, strict=True), 1):
        changed, exact = (array.take(each[2][line.own], axis) for array in (changed, exact))
    np.copyto(out, exact, where=changed & ~np.isnan(out))
    return levels
