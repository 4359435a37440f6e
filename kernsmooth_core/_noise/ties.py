"""Sorted samples that share an x, and those that are copies of each other."""

from typing import NamedTuple

import numpy as np

from .._data.arrays import Floats, Rows
from .._data.coordinates import Coordinates
from .._data.samples import Samples
from .details import quantile

COPIED_SHARE = 0.01  # of the rows, from which copies can sway a choice
FEWEST_DISTINCT = 25  # below which agreement may be chance
CHANCE_ERRORS = 3.0  # standard errors; where y seldom changes, rows agree without being copies

SAME_X = 0.01  # of the mean spacing; float32 rounds by less, and 1% of random x lie so close
SAME_Y = 2e-3  # of the deviation: a pixel of a plot


class Distinct(NamedTuple):
    """A sample for each distinct x."""

    x: Coordinates
    y: Floats  # the means, with columns
    sizes: Floats | None


def merged(samples: Samples, starts: Rows) -> Distinct:
    """`starts` are those of the ties."""
    x, y = samples.x, samples.y.reshape(len(samples.y), -1)
    if len(starts) == len(y):
        return Distinct(x, y, None)
    sizes = np.diff(starts, append=len(y))
    means = np.add.reduceat(y, starts) / sizes[:, None]
    return Distinct(x.take(starts), means, 1.0 * sizes)


def copies(samples: Samples) -> Rows:
    """The rows that repeat the one before, up to rounding or jitter, if that is beyond chance.

    Rows at one place must agree in y far more often than those at neighbouring places do.
    """
    size = len(samples.y)
    y, some = samples.y.reshape(size, -1), np.arange(0, size, size // 1000 + 1)
    offsets = samples.x.take(some).minus(samples.x.take(some[:1])).reshape(len(some), -1)
    spacing = (quantile(offsets.T, 0.9) - quantile(offsets.T, 0.1)) / size
    steps = np.abs(samples.x.gaps()).reshape(size - 1, len(spacing))
    near = (steps <= SAME_X * spacing).all(axis=1)
    if not COPIED_SHARE * size < np.count_nonzero(near) <= size - FEWEST_DISTINCT:
        return np.empty(0, np.intp)
    differ = (np.abs(np.diff(y, axis=0)) > SAME_Y * y.std(axis=0)).any(axis=1)
    rows = np.flatnonzero(near & ~differ) + 1
    rate = differ[~near].mean()
    error = np.sqrt(rate * (1 - rate) / np.count_nonzero(near))
    beyond_chance = differ[near].mean() < min(rate / 2, rate - CHANCE_ERRORS * error)
    return rows if beyond_chance and len(rows) > COPIED_SHARE * size else rows[:0]
