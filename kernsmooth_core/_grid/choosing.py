"""The bandwidths of fields, by Mallows's criterion on all their cells."""

import math

import numpy as np

from .._bandwidth.axes import AxisSearch
from .._data.arrays import Flags, Floats
from .._spec.kernel import from_gaussian
from .._spec.options import Options
from .fields import GridAxis, Ranges, estimate

NARROWEST = 0.25  # usual steps, as a Gaussian; the neighbours then have next to no weight
WIDEST = 4.0  # times the range
FIRST = 2.0  # usual steps, where the search starts
PROBED_CELLS = 2**14  # at least, of the random signs that give the leverage
BLOCK, FLATTEST = 4, 0.05  # the side of the blocks that show the noise, and the share of them used
FEWEST_TERMS = 2000  # of those blocks, for a variance within 3%; there may be as few as a tenth


def _blocks(values: Floats, side: int) -> Floats:
    """Those with no hole."""
    sides = [min(side, size) for size in values.shape[1:]]
    windows = np.lib.stride_tricks.sliding_window_view(values, (1, *sides))
    blocks = windows[(slice(None), *(slice(None, None, each) for each in sides))].reshape(
        -1, *sides
    )
    return blocks[~np.isnan(blocks.reshape(len(blocks), -1)).any(axis=1)]


def noise_variance(values: Floats) -> float | None:
    """From the high frequencies of the blocks with the least at low ones, which white noise makes
    independent (Ponomarenko et al., 2007). None if holes leave too few blocks."""
    from scipy.fft import dctn

    for side in range(BLOCK, 1, -1):
        blocks = _blocks(values, side)
        orders = np.indices(blocks.shape[1:]).sum(axis=0)
        high = orders > orders.max() / 2
        if (terms := len(blocks) * int(high.sum())) >= FEWEST_TERMS / 10:
            squares = dctn(blocks, axes=range(1, blocks.ndim), norm="ortho") ** 2
            low = squares[:, (orders > 0) & ~high].sum(axis=1)
            # A constant block is a mask or is saturated, and has no noise to show.
            if len(varied := np.flatnonzero(low > 1e-24)) < len(low) / 2:
                varied = np.arange(len(low))
            count = math.ceil(len(varied) * max(FLATTEST, min(FEWEST_TERMS / terms, 0.5)))
            return float(squares[varied[np.argsort(low[varied])[:count]]][:, high].mean())
    return None


def _share_beside(holes: Flags) -> float:
    """Of the cells that are present or beside one that is, those of the second kind."""
    from scipy.ndimage import binary_dilation

    near = binary_dilation(~holes, np.ones((1, *[3] * (holes.ndim - 1)), bool))
    return 1 - int(np.count_nonzero(~holes)) / int(np.count_nonzero(near))


def _limits(axis: GridAxis, kernel: str) -> tuple[float, float]:
    """The bandwidth that matches the usual step, and the widest."""
    x, ratio = np.unique(axis.x.from_middle()), from_gaussian(kernel)
    step = float(np.median(np.diff(x))) * ratio if len(x) > 1 else 1.0
    widest = axis.period / 2 if axis.period else WIDEST * float(np.ptp(x)) * ratio
    step = min(step, widest) if axis.period else step
    return step, max(widest, NARROWEST * step)


def choose_widths(
    axes: list[GridAxis], values: Floats, weights: Floats | None, ranges: Ranges, options: Options
) -> list[GridAxis]:
    """One for each axis, that all these fields share.

    The squared error is estimated at the cells that are present. For the holes beside them, it is
    that of leaving a cell out. The mean leverage comes from smoothing random signs (Girard, 1989).
    """

    def with_widths(widths: Floats) -> list[GridAxis]:
        return [axis._replace(bandwidth=float(h)) for axis, h in zip(axes, widths, strict=True)]

    steps, widest = np.transpose([_limits(axis, options.kernel) for axis in axes])
    halves = ranges.highest / 2 - ranges.lowest / 2
    centre, unit = (each.reshape(-1, *[1] * len(axes)) for each in (ranges.lowest + halves, halves))
    y, holes = (values - centre) / np.where(unit > 0, unit, 1), np.isnan(values)
    if holes.all():
        return with_widths(steps)
    ordered = y[np.ix_(np.arange(len(y)), *(axis.x.order(1) for axis in axes))]
    noise, beside = noise_variance(ordered), _share_beside(holes) if ranges.holes else 0.0
    probed = np.resize(
        np.flatnonzero(~holes.reshape(len(y), -1).all(axis=1)), -(-PROBED_CELLS // y[0].size)
    )
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (len(probed), *y.shape[1:]))
    stack = np.concatenate([y, signs + 0 * y[probed]])
    w = None if weights is None else np.concatenate([weights, weights[probed]])
    counts = np.where(np.isnan(stack), 0, 1.0 if w is None else w).reshape(len(stack), -1)
    known, ends = np.nan_to_num(stack).reshape(counts.shape), np.ones(len(stack))
    totals, options = (
        np.add.reduceat(counts.sum(axis=1), [0, len(y)]),
        options._replace(derivative=0),
    )
    probes = (known * counts)[len(y) :]

    def score(widths: Floats) -> float:
        tried = with_widths(widths)
        fitted = estimate(tried, stack, w, Ranges(-ends, ends, ranges.holes), options, fills=False)[
            0
        ]
        misses = np.subtract(known, fitted.reshape(known.shape), out=fitted.reshape(known.shape))
        np.nan_to_num(misses, copy=False)
        free = max(float(np.einsum("ij,ij", probes, misses[len(y) :]) / totals[1]), 1e-9)
        square = float(np.einsum("ij,ij,ij", counts[: len(y)], *[misses[: len(y)]] * 2) / totals[0])
        left_out = square / free**2
        if noise is None:
            return left_out
        return (1 - beside) * (square + 2 * noise * (1 - free)) + beside * left_out + 1e-20

    search = AxisSearch(score, widest, NARROWEST * steps).downhill(FIRST * steps)
    if (search.best > widest / WIDEST / 20).all():  # the score is then flat, with chance dips
        search(widest)
    return with_widths(search.best)
