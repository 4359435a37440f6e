"""Fits a chart: its units, its point masses, and the anchors of the other rows."""

import math

import numpy as np

from .._data.arrays import Floats
from .._data.samples import Samples
from .._engine import periodic
from .._noise.prediction import tamed
from .._spec.options import Options
from .anchors import LEAST_SIZE, fit_anchors
from .chart import ANCHORS, FARTHEST, Chart
from .curves import Curves
from .shape import some_of

MASS, MASS_ROWS = 0.05, 5  # of the weight, and of the rows, that make an end of y a point mass
MOST_CHECKED = 2**15  # rows, to which the deviation is matched


def _units(y: Floats) -> tuple[float, float]:
    """A value in the bulk, and a usual distance from it. No wild value sets them."""
    halves = some_of(y) / 2
    base = float(np.median(halves))
    distances = np.abs(halves - base)
    distances = distances[distances > 0]
    usual = np.median(distances) if len(distances) else np.abs(y / 2 - base).max()
    return 2 * base, float(np.clip(usual, 1e-300, 1e307))


def _point_masses(smooth: Curves, y: Floats) -> tuple[float, float]:
    """The least and the greatest y, if they are; or else infinite."""

    def end(value: float, otherwise: float) -> float:
        rows = y == value
        return value if rows.sum() >= MASS_ROWS and smooth.mean(1.0 * rows) >= MASS else otherwise

    lowest, highest = float(y.min()), float(y.max())
    if lowest == highest:
        return lowest, math.inf
    return end(lowest, -math.inf), end(highest, math.inf)


def _spread(chart: Chart, samples: Samples) -> float:
    """The anchors say little of heavy tails, which the residuals' squares show."""
    x, y, weights = samples.take(np.arange(0, len(samples.y), len(samples.y) // MOST_CHECKED | 1))
    means, deviations = chart.at(x).moments()
    ratios = tamed(np.minimum(np.abs(y - means) / np.maximum(deviations, LEAST_SIZE), FARTHEST))
    return math.sqrt(np.average(ratios * ratios, weights=weights))


def fit_chart(samples: Samples, period: float | None, options: Options) -> Chart:
    """Of one column of y, with no row absent."""
    options = options._replace(degree=1, derivative=0, robust=0, family="gaussian")
    if period:
        samples = samples._replace(x=periodic.from_zero(samples.x, period))
    x, y, weights = samples.in_order(options.workers)
    weights = None if weights is None else np.maximum(weights / weights.max(), 1e-100)
    base, unit = _units(y)
    with np.errstate(over="ignore"):
        values = ((y / 2 - base / 2) / unit * 2).clip(-FARTHEST, FARTHEST)
    smooth = Curves.of(Samples(x, values, weights), period, options)
    ends, table = _point_masses(smooth, y), np.zeros((len(ANCHORS) + 2, len(smooth.nodes.hi)))
    rest = np.flatnonzero((y > ends[0]) & (y < ends[1]))
    others = smooth.take(rest if len(rest) else np.zeros(1, np.intp))
    shape, shares = fit_anchors(others, others.samples.y, table[:-2]), table[-2:]
    for row, end in zip(shares, ends, strict=True):
        if math.isfinite(end):
            row[:] = smooth.ask(smooth.curve(1.0 * (y == end), "binomial"))
    if len(rest) < len(y):
        shares /= np.maximum(shares.sum(axis=0), 1 if len(rest) else 1e-300)
    origin = x.take(np.array([len(y) // 2]))
    places = smooth.nodes.hi if period else smooth.nodes.minus(origin)
    chart = Chart(origin, period, places, table, shape, base, unit, ends, 1.0)
    return chart._replace(spread=_spread(chart, smooth.samples))
