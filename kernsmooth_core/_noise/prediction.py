"""Where a new observation falls: the quantiles of the residuals, over a scale that varies along x.

The scale is a local mean of their sizes, which a heavy tail sways less than a mean square. It is
smoothed over the ranks of x, so that sparse samples have as many neighbours as dense ones.
"""

import copy
import math

import numpy as np

from .._data.arrays import Floats, dot
from .._data.coordinates import Coordinates
from .._data.samples import Samples
from .._engine import periodic
from .._engine.curve import Curve
from .._engine.fit import Request
from .series import Series
from .variance import BORROWED, LEAST_FREE, Noise

MOST_ROWS = 2**16  # that are used; their quantiles then have an error of 0.1% of the points
MOST_SPATIAL_ROWS = 2**12  # in over two dimensions, where a wide window costs all the rows
FEWEST_ROWS = 20  # in a window of the scale
RARE, WILD = 0.005, 3.0  # a residual is wild at so many times the size that so few rows pass
LEAST_SCALE = 1e-3  # of the mean size, where the noise all but vanishes


class Scatter:
    """From residuals whose variance is `free` times that of the noise."""

    def __init__(
        self, series: Series, residuals: Floats, free: Floats, constant: bool, shared: float = 1.0
    ) -> None:
        """So many rows as are `shared` tell no more of the scale than one."""
        x, _, weights = series.samples
        rows = np.flatnonzero(free > LEAST_FREE)
        rows = rows[:: -(-len(rows) // (MOST_ROWS if x.axes < 3 else MOST_SPATIAL_ROWS))]
        errors, self._period = residuals[rows] / np.sqrt(free[rows]), series.period
        self._origin, self._curve = x.take(rows[:1]), None
        weights = np.ones(len(rows)) if weights is None else weights[rows] / weights[rows].max()
        self._mean = float(np.average(np.abs(errors), weights=weights)) or math.ulp(0)
        errors /= self._mean
        sides = [np.unique(column, return_counts=True) for column in self._offsets(x.take(rows)).T]
        self._sides = [(side, (ties.cumsum() - ties / 2) / len(rows)) for side, ties in sides]
        samples = Samples(self._ranks(x.take(rows)), np.abs(errors), weights)
        options = series.options._replace(kernel="gaussian", degree=0, side="both", robust=0)
        self.window = float(len(rows))  # the rows that a scale rests on
        scales, least, width = np.ones(len(rows)), dot(weights, samples.y), 0.25
        while not constant and len(rows) * (3 * width) ** x.axes > FEWEST_ROWS * shared**2:
            widths = width if x.axes == 1 else np.full(x.axes, width)
            curve = Curve(samples, widths, 1.0 if self._period else None, options)
            held_out = _scales(curve, samples.x, weights, samples.y)
            # By the likelihood of a Laplace distribution.
            loss = dot(weights, np.log(held_out) + samples.y / held_out)
            if loss < least - (shared - 1) / width * weights.mean():
                scales, least, self._curve = held_out, loss, curve
                self.window = min(2 * math.sqrt(math.pi) * width, 1) * len(rows)
            width /= math.sqrt(2)
        order = np.argsort(errors / scales)
        self.errors, reached = (errors / scales)[order], np.cumsum(weights[order])
        self.weights = weights[order]
        # A new row is as likely to fall in any of the gaps between those in hand, or beyond them.
        spare = dot(weights, weights) / reached[-1]
        self._shares = (reached + (spare - weights[order]) / 2) / (reached[-1] + spare)

    def _offsets(self, x: Coordinates) -> Floats:
        offsets = periodic.from_zero(x, self._period).hi if self._period else x.minus(self._origin)
        return offsets.reshape(len(offsets), -1)

    def _ranks(self, x: Coordinates) -> Coordinates:
        ranks = [
            np.interp(column, *side)
            for side, column in zip(self._sides, self._offsets(x).T, strict=True)
        ]
        return Coordinates(np.stack(ranks, axis=-1).reshape(x.hi.shape))

    def scales(self, at: Coordinates) -> Floats:
        shape = _scales(self._curve, self._ranks(at), 0, 0) if self._curve else np.ones(len(at.hi))
        return self._mean * shape

    def ends(self, at: Coordinates, tail: float) -> tuple[Floats, bool]:
        """The two quantiles at each query, and whether one lies beyond the last residual."""
        quantiles = np.interp([tail, 1 - tail], self._shares, self.errors)
        beyond = tail < self._shares[0] or 1 - tail > self._shares[-1]
        return np.outer(quantiles, self.scales(at)), bool(beyond)


def tamed(sizes: Floats) -> Floats:
    """With the wild ones cut down."""
    usual = np.quantile(sizes, max(1 - max(2 / len(sizes), RARE), 0.5), method="lower")
    return np.minimum(sizes, WILD * usual or math.inf)


class NoiseLevel:
    """The variance of the noise as a slow function of x, for a band with no teeth.

    Rows count by their squared weights, as in the variance of a fit. One wild value counts little.
    """

    def __init__(self, series: Series, noise: Noise) -> None:
        sizes = tamed(np.abs(noise.residuals) / np.sqrt(np.maximum(noise.free, LEAST_FREE)))
        weights = np.ones(series.size) if series.samples.weights is None else series.samples.weights
        shared = noise.spectrum.squares if noise.spectrum else 1.0
        weighted = copy.copy(series)
        weighted.samples = series.samples._replace(
            weights=np.maximum(weights**2 * noise.free, 1e-200)
        )
        self._scatter = scatter = Scatter(weighted, sizes, np.ones(series.size), False, shared)
        squares = np.square(np.minimum(scatter.errors, 1e50))
        self._factor = float(np.average(squares, weights=scatter.weights))
        kurtosis = np.average(squares**2, weights=scatter.weights) / (self._factor**2 or 1)
        rows = scatter.window / len(squares) * noise.freedom / shared
        self._freedom = max(2 * rows / max(kurtosis - 1, 2), min(BORROWED, noise.freedom))

    def __call__(self, at: Coordinates) -> tuple[Floats, Floats]:
        """With its degrees of freedom."""
        return self._factor * self._scatter.scales(at)[:, None] ** 2, np.full(1, self._freedom)


def _scales(curve: Curve, at: Coordinates, weights: Floats | int, sizes: Floats | int) -> Floats:
    """The local mean, with a few more sizes of 1, and without these."""
    means, shares = np.empty((2, len(at.hi)))
    curve.estimate(at, Request(), means)
    curve.estimate(at, Request("leverage"), shares)
    shares = np.minimum(shares, 1e100)
    rest = np.maximum(1 - shares * weights, 0) + shares * BORROWED
    return np.maximum((means + shares * (BORROWED - weights * sizes)) / rest, LEAST_SCALE)
