"""Fits a chart: its units, its point masses, and the anchors of the other rows."""

import math

import numpy as np

from .._data.arrays import Floats
from .._data.samples import Samples
from .._engine import periodic
from .._engine.nodes import nodes_of
from .._noise.prediction import tamed
from .._spec.options import Options
from .anchors import LEAST_SIZE, fit_anchors
from .chart import ANCHORS, BLOCK, FARTHEST, Chart
from .curves import Curves
from .shape import some_of

MASS, MASS_ROWS = 0.05, 5  # of the weight, and of the rows, that make an end of y a point mass
FACTOR_SPREAD = 0.25  # the prior deviation of the square of a factor, over its mean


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


def _factors(chart: Chart, smooth: Curves) -> Floats:
    """Of the deviation, at the nodes. The anchors say little of heavy tails, which the residuals'
    squares show. Their curve is noisy, so it is shrunk towards their mean."""
    x, y, _ = smooth.samples
    ratios = np.empty(len(y))
    for start in range(0, len(y), BLOCK):
        rows = np.arange(start, min(start + BLOCK, len(y)))
        means, deviations = chart.at(x.take(rows)).moments()
        ratios[rows] = np.abs(y[rows] - means) / np.maximum(deviations, LEAST_SIZE)
    squares = tamed(np.minimum(ratios, 1e50)) ** 2
    usual = smooth.mean(squares)
    curve = smooth.curve(squares := squares / (usual or 1))
    doubt = smooth.mean((squares - 1) ** 2) * smooth.ask(curve, "variance")
    trust = FACTOR_SPREAD**2 / (FACTOR_SPREAD**2 + doubt)
    factors: Floats = np.sqrt(usual * (1 + trust * (smooth.ask(curve).clip(0) - 1)))
    return factors


def fit_chart(
    samples: Samples, period: float | None, options: Options, for_std: bool = False
) -> Chart:
    """Of one column of y, with no row absent."""
    options = options._replace(degree=1, derivative=0, robust=0, family="gaussian")
    if period:
        samples = samples._replace(x=periodic.from_zero(samples.x, period))
    x, y, weights = samples.in_order(options.workers)
    weights = None if weights is None else np.maximum(weights / weights.max(), 1e-100)
    base, unit = _units(y)
    with np.errstate(over="ignore"):
        values = ((y / 2 - base / 2) / unit * 2).clip(-FARTHEST, FARTHEST)
    smooth = Curves(Samples(x, values, weights), *nodes_of(x, period), period, options)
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
    chart = Chart(origin, period, places, table, shape, base, unit, ends)
    return chart._replace(table=np.vstack([table, _factors(chart, smooth)])) if for_std else chart
