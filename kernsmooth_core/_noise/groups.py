"""The variance of a smooth when the rows of a group share their errors, in any way.

It is the sum over the groups of the squared smooth of each one's residuals (Liang and Zeger, 1986).
Each residual is first scaled up for what its own group has drawn the fit towards it.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._data.arrays import Floats, Rows
from .._engine.blend import Blend
from .._engine.fit import Request
from .._spec.window import Neighbors
from .series import Series
from .variance import BORROWED

# Each fold costs a few fits. More groups share folds, with random signs that cancel their products
# on average. That moves a standard error by about 6%.
FOLDS = 128

# A fit that rests on few groups at a time follows their errors. The residuals come from one that is
# widened until a row's own group has this share of its estimate, or little over that of the mean.
OWN_SHARE, NEAR_LEAST, MOST_DOUBLINGS = 0.25, 1.5, 8
MOST_OWN_SHARE = 0.9  # beyond which a residual is not scaled up further

# The fit to other y at the queries, with a column for each slope: of that derivative.
Smoother = Callable[[Floats, int], Floats]


class GroupErrors:
    """Of a series, with a number for the group of each row."""

    def __init__(self, series: Series, labels: Rows, bandwidth: Any) -> None:
        _, firsts, labels = np.unique(labels, return_index=True, return_inverse=True)
        if len(firsts) < 2:
            raise ValueError("groups has one label among the rows that are present. It needs two.")
        self._labels = np.argsort(np.argsort(firsts))[labels]  # along x, so that names play no part
        self._signs = np.random.default_rng(0).choice([-1.0, 1.0], len(firsts))[self._labels]
        folds = self._labels % FOLDS
        self._folds = np.split(np.argsort(folds, kind="stable"), np.cumsum(np.bincount(folds))[:-1])
        weights = series.samples.weights
        totals = np.bincount(self._labels, weights)
        enough = max(OWN_SHARE, NEAR_LEAST * np.square(totals / totals.sum()).sum())
        self.bandwidth = bandwidth  # for the residuals
        self._own = self._own_shares(series)
        for _ in range(MOST_DOUBLINGS):
            if np.average(self._own, weights=weights) <= enough:
                break
            self.bandwidth = _doubled(self.bandwidth, series)
            self._own = self._own_shares(series)

    def _parts(self, values: Floats | float) -> Iterator[Floats]:
        """The values of each fold with their signs, and zeros elsewhere."""
        signed = self._signs * values
        for rows in self._folds:
            part = np.zeros(len(signed))
            part[rows] = signed[rows]
            yield part

    def _own_shares(self, series: Series) -> Floats:
        shares = np.empty(series.size)
        for rows, part in zip(self._folds, self._parts(1.0), strict=True):
            curve = series.curve(self.bandwidth, series.samples._replace(y=part))
            shares[rows] = series.answers(curve, Request(), rows)
        own: Floats = np.minimum(np.nan_to_num(shares * self._signs), MOST_OWN_SHARE)
        return own

    def variance(
        self, smooth: Smoother, derivative: int, residuals: Floats, independent: Floats
    ) -> tuple[Floats, Floats]:
        """At the queries, with its degrees of freedom. `independent` is that without groups.

        Where only some groups count, the others lend a little: the variance that the fit would have
        if each group had an offset, of the size that they show together.
        """
        residuals = residuals / np.sqrt(1 - self._own)
        seen, offsets, squares, fourths = np.zeros((4, *independent.shape))
        for errors, members in zip(self._parts(residuals), self._parts(1.0), strict=True):
            seen += smooth(errors, derivative) ** 2
            shares = smooth(members, 0) ** 2
            offsets += smooth(members, derivative) ** 2 if derivative else shares
            squares += shares
            fourths += shares**2
        local = np.maximum(squares**2 / np.maximum(fourths, 1e-300) - 1, 0)  # by Satterthwaite
        lent = np.clip(len(self._folds) - 1 - local, 0, BORROWED)
        whole, shared = self._pooled(residuals)
        modelled = shared * whole * offsets + (1 - shared) * independent
        return (local * seen + lent * modelled) / (local + lent), local + lent

    def _pooled(self, residuals: Floats) -> tuple[float, float]:
        """The variance of the residuals, and their correlation within a group."""
        sizes, sums = np.bincount(self._labels), np.bincount(self._labels, residuals)
        whole = float(np.square(residuals).mean())
        # Each group counts by its rows, not by its pairs, or the largest would decide.
        products = (sums**2 - np.bincount(self._labels, residuals**2)) / sizes
        shared = products.sum() / max((sizes - 1).sum(), 1) / (whole or 1)
        return whole, float(np.clip(shared, 0, 1))


def _doubled(bandwidth: Any, series: Series) -> Any:
    if isinstance(bandwidth, Neighbors):
        return Neighbors(min(2 * int(bandwidth.size), series.size))
    if isinstance(bandwidth, Blend):
        return bandwidth if series.period else bandwidth.scaled(2)._replace(jumps=np.empty(0))
    if np.ndim(bandwidth):
        return bandwidth * 2**bandwidth.ndim  # a matrix holds squares
    return max(bandwidth, min(2 * bandwidth, series.period or math.inf))
