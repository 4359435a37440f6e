"""What a sorted series shows of its noise, before any curve is fitted to it.

The tool is the distance of a sample from the line through two others, k places each side of it.
Its mean square is the same at every k for independent noise. Correlated noise makes it grow, by
at most 2 times as k doubles; a smooth curve adds a part that grows by 16 times.
"""

import math
from typing import NamedTuple

import numpy as np

from ._arrays import Floats, Rows
from ._coordinates import Coordinates
from ._samples import Samples

MOST_ROWS = 2**17  # that a mean square is taken over
KEPT = 0.9  # of the squares; a jump or an outlier makes the few largest

# A rise counts if it is this many times 1 / sqrt(n) of the level, which is 2.5 standard errors,
# and at least this share of it.
SIGNIFICANT, LEAST_RISE = 6.5, 0.05

CURVE_GROWTH = 6  # of one rise over the one before, from which it is put down to the curve
ONE_STEP_GROWTH = 4  # of the level itself, likewise
FEWEST_STRETCHES = 25  # of the longest lag in the series


class Correlation(NamedTuple):
    """How far the noise is correlated: in distinct positions, and as a distance."""

    lag: int
    gap: float


def misses(x: Coordinates, y: Floats, sizes: Floats | None, rows: Rows, lag: int) -> Floats:
    """The squared distances at these rows, which have the noise's variance if it is independent.

    Each y may be the mean of as many samples as `sizes` says.
    """
    before, here, after = (x.take(rows + step) for step in (-lag, 0, lag))
    width = after.minus(before)
    later = np.divide(here.minus(before), width, out=np.full(len(rows), 0.5), where=width > 0)
    earlier, middle = 1 - later, y.take(rows, 0).T
    parts = (y.take(rows - lag, 0).T - middle) * earlier + (
        y.take(rows + lag, 0).T - middle
    ) * later
    if sizes is None:
        variance = 1 + earlier**2 + later**2
    else:
        variance = 1 / sizes[rows] + earlier**2 / sizes[rows - lag] + later**2 / sizes[rows + lag]
    squares: Floats = (parts**2 / variance).T
    return squares


def spread_rows(count: int, margin: int) -> Rows:
    """Rows from all over the series, in short runs so that no cycle is sampled at one phase."""
    if count <= 2 * MOST_ROWS:
        return np.arange(margin, count - margin)
    starts = np.linspace(margin, count - margin - 64, MOST_ROWS // 64).astype(np.intp)
    return np.add.outer(starts, np.arange(64)).ravel()


def _merged(samples: Samples) -> tuple[Coordinates, Floats, Floats | None, Floats | None]:
    """The distinct x, their mean y and number, and the variance within the ties if it is known."""
    x, y, starts = samples.x, samples.y.reshape(len(samples.y), -1), samples.x.starts_of_ties()
    if len(starts) == len(y):
        return x, y, None, None
    sizes = np.diff(starts, append=len(y))
    means = np.add.reduceat(y, starts) / sizes[:, None]
    within = np.square(y - means.repeat(sizes, axis=0)).sum(axis=0) / (len(y) - len(starts))
    return x.take(starts), means, 1.0 * sizes, within if len(y) > 1.5 * len(starts) else None


def correlation_of(samples: Samples, trimmed: bool = True) -> Correlation | None:
    """For sorted samples with y of moderate size. None if the noise seems independent.

    Counts must not be `trimmed`, since their few large misses are the noise itself.
    """
    if samples.x.axes > 1:
        return None
    x, y, sizes, within = _merged(samples)
    count = len(y)
    if count < FEWEST_STRETCHES:
        return None

    def level(lag: int) -> Floats:
        squares = misses(x, y, sizes, spread_rows(count, lag), lag)
        kept = int(KEPT * len(squares)) if trimmed else len(squares)
        means: Floats = np.partition(squares, kept - 1, axis=0)[:kept].mean(axis=0)
        return np.maximum(means, 1e-24)

    def ratio(above: Floats, below: Floats) -> float:
        return math.exp(np.log(above / below).mean())

    def least_rise(lag: int) -> float:
        return max(SIGNIFICANT * math.sqrt(lag**0.5 / min(count, MOST_ROWS)), LEAST_RISE)

    first = level(1)
    levels, lag = [1.0, ratio(level(2), first)], 1
    while True:
        levels.append(ratio(level(4 * lag), first))
        rise, following = levels[-2] - levels[-3], levels[-1] - levels[-2]
        if rise < least_rise(lag) * levels[-3] or following > CURVE_GROWTH * rise:
            break
        if levels[-2] > ONE_STEP_GROWTH * levels[-3]:
            break
        if 2 * (lag := 2 * lag) * FEWEST_STRETCHES > count:
            break
    if lag == 1 and levels[1] > 1 / (1 + least_rise(1)):  # else the noise alternates
        if within is None:
            return None
        # Samples at one x may share an error that their neighbours lack.
        apart = misses(x, y, sizes, spread_rows(count, 1), 1).mean(axis=0) + 1e-24
        shared = ratio(apart, within + 1e-24) > 1.5 + least_rise(1) and levels[1] < 2
        return Correlation(1, 0.0) if shared else None
    rows = spread_rows(count, lag + 1)
    reach = [np.median(x.take(rows + step).minus(x.take(rows))) for step in (lag, lag + 1)]
    return Correlation(lag, float(reach[0] + 0.4 * (reach[1] - reach[0])))
