"""Sorted samples that share an x, and those that are copies of each other."""

from typing import NamedTuple

import numpy as np

from ._arrays import Floats, Rows
from ._coordinates import Coordinates
from ._samples import Samples

COPIED_SHARE = 0.01  # of the rows, from which copies can sway a choice
FEWEST_DISTINCT = 25  # below which agreement may be chance
ROUNDING = 1e-5  # of a column's spread, as between float32 and float64
SCREENED_ROWS = 4096


class Distinct(NamedTuple):
    """A sample for each distinct x."""

    x: Coordinates
    y: Floats  # the means, with columns
    sizes: Floats | None
    within: Floats  # the variance within the ties
    ties: float  # the share of the rows that repeat an x

    @property
    def of_copies(self) -> bool:
        """Whether the ties in x are ties in y too."""
        if self.ties <= COPIED_SHARE or len(self.y) < FEWEST_DISTINCT:
            return False
        return bool(self.within.sum() < 1e-20 * self.y.var(axis=0).sum())


def merged(samples: Samples) -> Distinct:
    x, y, starts = samples.x, samples.y.reshape(len(samples.y), -1), samples.x.starts_of_ties()
    if len(starts) == len(y):
        return Distinct(x, y, None, np.zeros(1), 0)
    sizes = np.diff(starts, append=len(y))
    means = np.add.reduceat(y, starts) / sizes[:, None]
    within = np.square(y - means.repeat(sizes, axis=0)).sum(axis=0) / (len(y) - len(starts))
    return Distinct(x.take(starts), means, 1.0 * sizes, within, 1 - len(starts) / len(y))


def near_copies(samples: Samples) -> tuple[Rows, Floats]:
    """The rows that repeat another up to rounding, if enough do, and their distances from it.

    Only a continuous y can show that, so the rows are compared in its order.
    """
    size = len(samples.y)
    y = samples.y.reshape(size, -1)
    order = Coordinates(y[:, 0]).order(1)
    table = np.c_[samples.x.minus(samples.x.take(order[:1])), y][order]
    steps, spreads = (
        np.abs(np.diff(table, axis=0)),
        np.diff([np.quantile(column, [0.1, 0.9]) for column in table.T]),
    )
    rows = np.flatnonzero((steps <= ROUNDING * spreads.T).all(axis=1))
    continuous = np.count_nonzero(steps[:, samples.x.axes]) > max(size / 4, FEWEST_DISTINCT)
    rows = rows if continuous and len(rows) > COPIED_SHARE * size else rows[:0]
    return order[rows + 1], steps[rows, 0]


def reach_of_copies(samples: Samples, distinct: Distinct) -> float | None:
    """How far apart copies lie on the first axis, or None if there are none."""
    if distinct.of_copies:
        return 0.0
    start = max(len(samples.y) - SCREENED_ROWS, 0) // 2
    distances = near_copies(samples.take(np.arange(start, len(samples.y) - start)))[1]
    return 2 * float(distances.max()) if len(distances) else None
