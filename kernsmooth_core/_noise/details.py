"""Second differences of a sorted series, and quick order statistics."""

from typing import Literal

import numpy as np

from .. import _core
from .._data.arrays import Floats, Rows, as_floats
from .._data.coordinates import Coordinates

MOST_ROWS = 2**15  # that a statistic is taken over; it is then good to 2%
QUIETEST = 0.1  # of the mean detail: the least local one, so that a flat stretch stays flat


def bends(x: Floats, y: Floats, lag: int = 1, sizes: Floats | None = None) -> Floats:
    """Along the last axis, the squared distance of each point from the line through those `lag`
    places before and after it.

    It has the noise's variance if that is independent. Each y may be the mean of as many samples
    as `sizes` says.
    """
    rows, out = as_floats(y).reshape(-1, x.size), np.empty(y.shape)
    counts = None if sizes is None else as_floats(sizes)
    _core.square_bends(as_floats(x).ravel(), rows, counts, out.reshape(rows.shape), lag=lag)
    return out[..., : max(x.shape[-1] - 2 * lag, 0)]


def second_differences(x: Coordinates, y: Floats, sizes: Floats | None, rows: Rows) -> Floats:
    """The `bends` at these rows."""
    if not len(rows):
        return y[rows]
    each = np.concatenate([rows - 1, rows, rows + 1])
    offsets = x.take(each).minus(x.take(np.tile(rows - 1, 3)))
    return bends(offsets, y.take(each, 0).T, len(rows), None if sizes is None else sizes[each]).T


def spread_rows(count: int, margin: int) -> Rows:
    """Rows from all over the series, in short runs so that no cycle is sampled at one phase."""
    if count <= 2 * MOST_ROWS:
        return np.arange(margin, count - margin)
    starts = np.linspace(margin, count - margin - 64, MOST_ROWS // 64).astype(np.intp)
    return np.add.outer(starts, np.arange(64)).ravel()


def quantile(values: Floats, share: float) -> Floats:
    """Along the last axis, of values with no NaN. NumPy's own takes several times as long."""
    ranked, last = np.sort(values), values.shape[-1] - 1
    below, part = divmod(share * last, 1)
    lower, upper = ranked[..., int(below)], ranked[..., min(int(below) + 1, last)]
    between: Floats = lower + part * (upper - lower) if part else lower
    return between


def running_quantile(
    values: Floats, window: int, share: float = 0.5, ends: Literal["edge", "symmetric"] = "edge"
) -> Floats:
    """Along the last axis, for an odd window. SciPy is quick only in one dimension. Its own padding
    is wrong for a row much shorter than the window, and in 1.15.2 corrupts the heap."""
    from scipy.ndimage import rank_filter

    half, rank = window // 2, int(share * window)
    rows = np.pad(values.reshape(-1, values.shape[-1]), ((0, 0), (half, half)), ends)
    return np.reshape([rank_filter(row, rank, window)[half:-half] for row in rows], values.shape)
