"""Points that cover where a density has its mass, and spend nothing on the gaps."""

import numpy as np

from .._data.arrays import Floats
from .._data.coordinates import Coordinates, joined
from .parzen import LAST_GAUSSIAN, Distribution, Parzen

GRID_REACH = 6  # bandwidths of a Gaussian beyond the outermost samples; 1e-9 of its area is left
POINTS_PER_CLUSTER = 8  # of a grid, at least, on average
TAIL_STEP = 0.25  # bandwidths; the lower tail falls by at most exp(20) over it


def _with_bounds(x: Coordinates, bounds: Coordinates) -> Coordinates:
    ends = [
        bounds.take(np.flatnonzero(np.isfinite(bounds.hi) & side)) for side in np.eye(2, dtype=bool)
    ]
    return joined([ends[0], x, ends[1]])


def _clusters(x: Coordinates, least_gap: float) -> tuple[Coordinates, Floats]:
    """Where each run of sorted positions with no wider gap starts, and its length."""
    breaks = np.flatnonzero(x.gaps() > least_gap)
    starts = x.take(np.r_[0, breaks + 1])
    return starts, x.take(np.r_[breaks, len(x.hi) - 1]).minus(starts)


def _laid(starts: Coordinates, steps: Floats, counts: Floats) -> Coordinates:
    cluster = np.repeat(np.arange(len(counts)), counts.astype(np.intp))
    place = np.arange(len(cluster)) - (np.cumsum(counts) - counts)[cluster]
    return starts.take(cluster).plus(place * steps[cluster])


def knots(
    parzen: Parzen, bounds: Coordinates, step: float, x: Coordinates, tail: bool = True
) -> Coordinates:
    """Sorted points within the bounds, at most a step apart wherever these samples give mass."""
    reach, x = parzen.reach, _with_bounds(x, bounds)
    starts, lengths = _clusters(x, 2 * reach)
    counts = np.ceil((lengths + 2 * reach) / step)
    parts = [_laid(starts.plus(-reach), (lengths + 2 * reach) / counts, counts + 1)]
    if tail and not parzen.traits.compact:  # small values of the cdf keep their digits
        first = parzen.positions.take(np.array([0]))
        steps = parzen.traits.reach(np.arange(0, LAST_GAUSSIAN + 1, TAIL_STEP))
        parts.append(first.plus(-parzen.bandwidth * steps))
    return _with_bounds(joined(parts).within(bounds), bounds).sorted().distinct()


def _stretched(x: Coordinates, ends: Coordinates, step: float, size: int) -> Coordinates:
    """Points that are even in the bulk of the samples, and geometric in the tails."""
    quartiles = x.take(np.array([1, 2, 3]) * len(x.hi) // 4)
    middle, scale = quartiles.take(np.array([1])), max(quartiles.gaps().sum(), step)
    first, last = np.arcsinh(ends.minus(middle) / scale)
    angles = np.linspace(float(first), float(last), size)
    return middle.plus(scale * np.sinh(angles)).replaced(np.array([0, size - 1]), ends)


def grid(distribution: Distribution, size: int) -> Coordinates:
    """Even points; if those would not resolve the kernel, ones with gaps, or stretched ones."""
    parzen, bounds = distribution.parzen, distribution.bounds
    x = _with_bounds(parzen.positions, bounds)
    resolve_bandwidth = np.flatnonzero(
        np.spacing(np.abs(x.hi)) < parzen.bandwidth / 4
    )  # by doubles
    x = x.take(resolve_bandwidth) if len(resolve_bandwidth) > len(x.hi) / 2 else x
    span = float(x.take(np.array([0, -1])).gaps()[0])
    # Just outside a compact kernel the density is 0. Neighbours have no reach of their own.
    reach = 1.001 * parzen.reach or 0.1 * span or 1.0
    margin = parzen.traits.reach(GRID_REACH) * parzen.bandwidth
    margin = reach if parzen.traits.compact or not parzen.reach else margin
    least_gap, step = (
        np.inf,
        parzen.bandwidth / (1 if parzen.traits.analytic else 4),
    )  # that resolves it
    if 0 < step < 2 * span / size:
        widest = np.sort(x.gaps())[::-1][max(size // POINTS_PER_CLUSTER - 1, 0) :]
        least_gap = widest.max(initial=2 * reach)
    starts, lengths = _clusters(x, least_gap)
    before, after = np.full((2, len(lengths)), reach)
    before[0], after[-1] = np.where(np.isfinite(bounds.hi), 0, margin)
    lengths += before + after
    if 0 < step < lengths.sum() / size / 1.5 and size > 2:
        ends = x.take(np.array([0, -1])).plus(np.array([-before[0], after[-1]]))
        return _stretched(parzen.positions, ends, step, size)
    shares = np.cumsum(lengths) / lengths.sum() * (size - 2 * len(lengths))
    counts = 2 + np.diff(np.round(shares), prepend=0)
    return _laid(starts.plus(-before), lengths / (counts - 1), counts).clipped(bounds)
