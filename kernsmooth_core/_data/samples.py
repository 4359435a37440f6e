"""The rows of the data: reading them, and leaving out those that are absent."""

from typing import NamedTuple

import numpy as np

from .arrays import Floats, Rows, as_values, missing, refuse
from .axis import Unit, as_axis, read_axis
from .coordinates import Coordinates, check_range


class NoSamplesError(ValueError):
    """Every row is absent."""


class Samples(NamedTuple):
    x: Coordinates
    y: Floats  # of shape (n,) or (n, m); a density has no columns
    weights: Floats | None

    @staticmethod
    def of(x: Coordinates, weights: Floats | None) -> "Samples":
        """Samples with no y."""
        return Samples(x, np.empty((len(x.hi), 0)), weights)

    def in_order(self, workers: int | None) -> "Samples":
        if self.x.survey()[1]:
            return self
        if self.weights is None and not self.y.size:
            return self._replace(x=self.x.sorted())
        return self.take(self.x.order(workers))

    def means(self, starts: Rows) -> "Samples":
        """One sample for each run that begins at these rows, with the weight of them all."""
        x, y, weights = self
        sizes = np.diff(starts, append=len(y))
        totals = 1.0 * sizes if weights is None else np.add.reduceat(weights, starts)

        def mean(values: Floats) -> Floats:
            weighted = values if weights is None else (values.T * weights).T
            return (np.add.reduceat(weighted, starts).T / totals).T

        offsets = mean(x.minus(x.take(starts.repeat(sizes))))
        return Samples(x.take(starts).plus(offsets, exact=False), mean(y), totals)

    def standardised(self) -> tuple["Samples", Floats, Floats]:
        """Complete samples with each column of y near 0 and at most 2 in size, and the largest
        weight 1. With the unit of each column, and the mean square that its rounding makes."""
        some = self.y[:: len(self.y) // 1000 + 1]
        origin = np.sort(some, axis=0)[len(some) // 2]
        y = self.y / 2 - origin / 2
        largest = np.atleast_1d(np.maximum(y.max(axis=0), -y.min(axis=0)))
        units = np.ldexp(1.0, np.clip(np.frexp(largest)[1], -1000, 1023))
        y *= 2 / units
        usual = np.median(np.abs(y[:: len(y) // 1000 + 1]), axis=0)
        rounding = (
            np.clip(4e-16 * (np.abs(origin) / np.maximum(units, 1e-20 * np.abs(origin))), 1e-150, 1)
            + 1e-11 * usual
        )
        weights = self.weights
        if weights is not None:
            weights = np.maximum(weights / weights.max(), 1e-300)
        return Samples(self.x, y, weights), units, rounding**2

    def cleaned(self, nan_policy: str) -> "Samples":
        """Without the rows that are absent. If none is, these same samples."""
        finite, _, lowest, highest = self.x.survey()
        if finite:
            check_range("x", self.x, lowest, highest)
            if self.weights is None and np.isfinite(self.y).all():
                return self
        rows = self.present(nan_policy)
        check_range("x", self.x, np.nanmin(self.x.hi), np.nanmax(self.x.hi))
        return self if len(rows) == len(self.y) else self.take(rows)

    def take(self, rows: Rows) -> "Samples":
        weights = None if self.weights is None else self.weights.take(rows)
        return Samples(self.x.take(rows), self.y.take(rows, axis=0), weights)

    def copy(self) -> "Samples":
        weights = None if self.weights is None else self.weights.copy()
        return Samples(self.x.copy(), self.y.copy("K"), weights)

    def check(self, nan_policy: str) -> None:
        """Raise for any value that is bad, though not if all the rows are absent."""
        self.x.check("x", nan_policy)
        missing("y", self.y, nan_policy)
        if self.weights is not None:
            missing("weights", self.weights, nan_policy)
            refuse("weights", self.weights < 0, "negative")

    def counts(self) -> Rows:
        """How many are present in each column of y. It has the shape of a row of y."""
        known = np.isfinite(self.x.hi).reshape(len(self.y), -1).all(axis=1)
        known &= True if self.weights is None else self.weights > 0
        counts: Rows = (np.isfinite(self.y.T) & known if self.y.size else known).sum(axis=-1)
        return counts

    def present(self, nan_policy: str) -> Rows:
        """The rows that count: those with no missing value and a positive weight."""
        absent = self.x.missing("x", nan_policy)
        absent |= missing("y", self.y, nan_policy).any(axis=tuple(range(1, self.y.ndim)))
        if self.weights is not None:
            absent |= missing("weights", self.weights, nan_policy)
            refuse("weights", self.weights < 0, "negative")
            if not (self.weights > 0).any():
                raise NoSamplesError("weights are all zero or missing. One must be positive.")
            absent |= self.weights == 0
        if absent.all():
            raise NoSamplesError("No sample is left: every row has a missing value or zero weight.")
        return np.flatnonzero(~absent)


def read_positions(x: object, weights: object) -> tuple[Samples, Unit]:
    """Samples with no y, as a copy."""
    axis = as_axis("x", x)
    if axis.ndim == 0 or not len(axis):
        raise ValueError(f"x must have shape (n,) or (n, d) and not be empty, not {axis.shape}.")
    if axis.ndim == 2 and 1 < len(axis) <= axis.shape[1] / 8:
        raise ValueError(f"x has shape {axis.shape}, which looks transposed: a sample is a row.")
    column = None if weights is None else as_values("weights", weights, len(axis))
    positions, unit = read_axis("x", axis)
    return Samples.of(positions, column).copy(), unit
