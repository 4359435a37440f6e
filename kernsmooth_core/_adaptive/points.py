"""The points that a ladder learns from: means of runs of samples, with the size of their noise.

A run is a tie, a stretch over which the noise is correlated, or one in which nothing happens.
"""

import math
from typing import NamedTuple

import numpy as np

from .._data.arrays import Floats, Rows
from .._data.samples import Samples
from .._noise.correlation import Correlation
from .._noise.details import bends, scales, window_sums
from .._noise.level import drawn_in, gross_outliers_drawn_in, heaviness, local_variances
from .._noise.series import Series
from .._spec.family import unit_variance

FEWEST_RUNS = 1024  # that quiet samples are pooled into; a ladder on so many costs little
RUNS_PER_LAG = 4  # of correlated noise
FEWEST_COUNTS = 4096  # likewise for counts, which are pooled evenly
RUNS_PER_BANDWIDTH = 8  # of pooled counts, against the best fixed bandwidth

# Details are loud if one, or the mean of so many, is this many standard errors above the noise.
LOUD_SINGLE, LOUD_WINDOW, LOUD_MEAN = 5.5, 33, 3.0
BEND = np.array([1, 4, 1]) / 6  # the shares of three points in the variance of their bend
MARGIN = 8  # details round a loud one that keep its resolution

BLOCK = 32  # counts; the median of their dispersions is within 5% of the mean, and ignores peaks
SURPLUS = 1.5  # the most that a variance may exceed another estimate of it, by chance
MOST_CUBICS = 2**12  # that are enough to show so large a surplus
LEAST_VARIANCE = 1e-30  # of a standardised y


class Points(NamedTuple):
    x: Floats  # distinct and ascending
    y: Floats
    weights: Floats
    variances: Floats  # of each y; for counts, the dispersion over the weight
    correlation: Correlation | None = None  # if it is left in them

    def pooled(self, starts: Rows) -> "Points":
        """The runs that begin at these rows."""
        if len(starts) == len(self.x):
            return self
        totals = np.add.reduceat(self.weights, starts)
        shares = self.weights / totals.repeat(np.diff(starts, append=len(self.x)))
        x, y = (np.add.reduceat(shares * values, starts) for values in (self.x, self.y))
        x = x.clip(self.x[starts], self.x[np.r_[starts[1:], len(self.x)] - 1])
        return Points(x, y, totals, np.add.reduceat(shares**2 * self.variances, starts))


def distinct_points(samples: Samples, x: Floats, correlation: Correlation | None) -> Points:
    """Their variances are right up to a factor, if the weights are precisions."""
    weights = np.ones(len(x)) if samples.weights is None else samples.weights
    shared = correlation is not None and correlation.lag == 1
    starts = np.flatnonzero(
        np.r_[True, np.diff(x) > (correlation.gap if correlation and shared else 0)]
    )
    points = Points(x, samples.y, weights, 1 / weights).pooled(starts)
    if shared:  # rows that share their error count once
        weights = points.weights / np.diff(starts, append=len(x))
        return points._replace(weights=weights, variances=1 / weights)
    if correlation and not correlation.hides_signal:
        return points.pooled(np.arange(0, len(starts), max(correlation.lag // RUNS_PER_LAG, 1)))
    return points


def measured(series: Series, x: Floats, points: Points) -> Points:
    """With the variances that the data show, and no single point far from those beside it.

    Heavy tails make chance features likelier, so the variances are raised with them.
    """
    y, correlation = gross_outliers_drawn_in(points.y), series.correlation
    least = max(series.rounding[0], LEAST_VARIANCE)
    if correlation and correlation.hides_signal:
        variances = np.full(len(y), series.finest_power[0] + least)
        return Points(points.x, y, points.weights, variances, correlation)
    variances, tails = local_variances(points.x, y, points.variances)
    variances += least
    if correlation and correlation.lag > 1:  # all the details up to its lag are noise
        details = scales(points.x, y[None], min(correlation.lag, RUNS_PER_LAG))
        powers = np.array([np.square(scale.steps()[1]).mean() for scale in details]) + least
        powers = np.maximum.accumulate(powers)
        variances *= tails * powers[0] / variances.mean()
        return Points(
            points.x,
            y,
            points.weights,
            variances,
            correlation._replace(powers=tuple(powers / powers[0])),
        )
    shown = min(
        _within_ties(series, x, points) / np.mean(variances * points.weights),
        _off_cubics(points._replace(y=y, variances=variances)),
    )
    variances = variances * min(SURPLUS * shown, 1) + least
    points = points._replace(y=drawn_in(y, variances), variances=tails * variances)
    return points.pooled(_quiet_runs(points))


def measured_counts(series: Series, x: Floats, points: Points, bandwidth: float) -> Points:
    """With the dispersion that neighbours show. A pooled count is a count still."""
    family, size = series.options.family, len(points.x)
    usual = float(np.average(unit_variance(family, points.y), weights=points.weights)) or 1.0
    most = SURPLUS * _within_ties(series, x, points) / usual or math.inf
    step = bandwidth / np.median(np.diff(points.x)) / RUNS_PER_BANDWIDTH
    points = points.pooled(np.arange(0, size, max(int(min(step, size // FEWEST_COUNTS)), 1)))
    y, weights = points.y, points.weights
    squares = bends(points.x, y, sizes=weights)
    # The product of two neighbours has the square of their mean for its own.
    expected = (y[2:] + y[:-2]) / 2 - (y[2:] * y[:-2] if family == "binomial" else 0)
    seen, due = np.add.reduceat([squares, expected], np.arange(0, len(squares), BLOCK), axis=1)
    known = (seen > 0) & (due > 0)
    dispersion = float(np.median(seen[known] / due[known])) if known.any() else 1.0
    dispersion = min(dispersion, most)
    variances = dispersion / weights
    if family == "poisson":  # the root of a count has the same variance at any mean
        y = np.square(drawn_in(np.sqrt(y), variances / 4))
        if dispersion > SURPLUS:  # then its tails are not the family's either
            variances *= heaviness(squares[expected > 0] / expected[expected > 0])
    return points._replace(y=y, variances=variances)


def _within_ties(series: Series, x: Floats, points: Points) -> float:
    """The variance of a unit of weight, as ties show it whatever the curve. Infinite if few tie."""
    if series.correlation or 2 * len(points.x) > len(x):
        return math.inf
    weights = 1 if series.samples.weights is None else series.samples.weights
    squares = weights * np.square(series.samples.y - np.interp(x, points.x, points.y))
    return float(squares.sum()) / (len(x) - len(points.x))


def _off_cubics(points: Points) -> float:
    """The mean square of the fourth differences, over their variance. A quick curve is in the
    second differences, but hardly in these."""
    rows = np.add.outer(
        np.arange(5), np.arange(0, len(points.x) - 4, len(points.x) // MOST_CUBICS | 1)
    )
    x = (points.x[rows] - points.x[rows[0]]) / (points.x[rows[-1]] - points.x[rows[0]])
    factors = 1 / np.maximum(np.abs(x[:, None] - x + np.eye(5)[..., None]), 1e-30).prod(axis=1)
    factors[1::2] *= -1
    squares = (factors * (points.y[rows] - points.y[rows[2]])).sum(axis=0) ** 2
    return float(np.mean(squares / (factors**2 * points.variances[rows]).sum(axis=0)))


def _paired(points: Points) -> Points:
    """As `pooled` in twos, but for an odd one at the end, and several times quicker."""
    first, second = (
        Points._make([*(v[i : len(v) // 2 * 2 : 2] for v in points[:4]), None]) for i in (0, 1)
    )
    share = second.weights / (totals := first.weights + second.weights)
    variances = (1 - share) ** 2 * first.variances + share**2 * second.variances
    x, y = (one + share * (other - one) for one, other in zip(first[:2], second[:2], strict=True))
    return Points(x, y, totals, variances)


def _quiet_runs(points: Points) -> Rows:
    """Each run is at most half as long as the finest scale at which something happens near it."""
    count, starts, size = len(points.x), [], 1
    while len(points.x) >= 2 * FEWEST_RUNS:
        squares = bends(points.x, points.y) / np.convolve(points.variances, BEND, "valid")
        sums = window_sums(np.minimum(squares, LOUD_WINDOW * LOUD_SINGLE**2), LOUD_WINDOW // 2)
        loud = (squares > LOUD_SINGLE**2) | (sums > LOUD_WINDOW * LOUD_MEAN)
        loud |= (squares * ~loud).mean() > 1 + 2 * LOUD_SINGLE / math.sqrt(len(squares))
        if loud.any():
            near = np.flatnonzero(np.pad(window_sums(loud, MARGIN) > 0, 1, "edge"))
            starts += [size * near + step for step in (0, size // 2, size)]
        points, size = _paired(points), 2 * size
    chosen = np.zeros(count + size, bool)
    chosen[:: max(size // 2, 1)] = True
    for places in starts:
        chosen[places] = True
    return np.flatnonzero(chosen[:count])
