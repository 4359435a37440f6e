"""Repeated measures of one curve: the level that each subject adds to all its rows."""

from typing import Any

import numpy as np

from .._data.arrays import Floats, Rows

LARGEST_SHARE = 0.8  # of one subject, beyond which its residual is enlarged no further


class Subjects:
    """Residuals have a row for each sample, and a column for each series."""

    def __init__(self, labels: Rows, weights: Floats | None) -> None:
        from scipy.sparse import csr_array

        self.labels, self.own = np.unique(labels, return_inverse=True)
        weights = (
            np.ones(len(labels)) if weights is None else np.fmax(weights / weights.max(), 1e-100)
        )
        self.weights = weights[:, None] / weights.sum()
        self.shares = np.bincount(self.own, self.weights[:, 0])[:, None]
        parts = (self.weights / self.shares[self.own])[:, 0]
        self._means: Any = csr_array((parts, (self.own, np.arange(len(labels)))))

    def height(self, residuals: Floats) -> Floats:
        return np.asarray((self.weights * residuals).sum(axis=0))

    def levels(self, residuals: Floats) -> Floats:
        """Of each row's subject, round 0: the best linear predictions of random intercepts."""
        if not (free := len(self.own) - len(self.labels)):
            return np.zeros(residuals.shape)
        unit = np.fmax(np.abs(residuals).max(axis=0), 1e-300)
        scores = (residuals - self.height(residuals)) / unit
        means = self._means @ scores
        doubts = self.height((scores - means[self.own]) ** 2) / free / self.shares
        between = (self.shares * (means**2 - doubts)).sum(axis=0).clip(1e-300)
        levels = (means * (between / (between + doubts)))[self.own]
        return np.asarray((levels - self.height(levels)) * unit)

    def pulls(self, residuals: Floats) -> Floats:
        """How far each subject moves the height of one series, as if it were left out of that."""
        means = self._means @ (residuals[:, None] - self.height(residuals[:, None]))
        return np.ravel(self.shares * means / np.sqrt(1 - self.shares.clip(0, LARGEST_SHARE)))


def student_gaps(both: list[Subjects], residuals: list[Floats], count: int) -> Floats:
    """So many even quantiles of the error in one curve's height less the other's.

    It is Welch's t for the subjects of the first alone, of the second alone, and of both.
    """
    from scipy.special import stdtrit

    labels = np.union1d(both[0].labels, both[1].labels)
    pulls, shares = np.zeros((2, len(labels)))
    kinds = np.full(len(labels), -1)
    for kind, sign, one, own in zip((1, 2), (1, -1), both, residuals, strict=True):
        places = labels.searchsorted(one.labels)
        pulls[places] += sign * one.pulls(own)
        shares[places] += one.shares[:, 0]
        kinds[places] += kind
    if not (error := np.hypot.reduce(pulls)):
        return np.zeros(count)
    parts, squares, fourths = (
        np.bincount(kinds, each) for each in ((pulls / error) ** 2, shares**2, shares**4)
    )
    free = np.maximum(squares**2 / (fourths + 1e-300) - 1, 1)
    return np.asarray(
        error * stdtrit(1 / np.sum(parts**2 / free), (np.arange(count) + 0.5) / count)
    )
