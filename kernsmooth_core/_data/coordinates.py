"""Positions as pairs of doubles, so that only their differences are ever rounded."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import _core
from .arrays import Flags, Floats, Rows, missing, refuse

LARGEST_POSITION = _core.limits[0]


class Coordinates(NamedTuple):
    """Positions hi + lo. The low part holds what a double cannot, such as odd nanoseconds.

    In several dimensions, each position is a row.
    """

    hi: Floats
    lo: Floats | None = None

    @staticmethod
    def from_bytes(hi: bytearray, lo: bytearray | None) -> "Coordinates":
        return Coordinates(np.frombuffer(hi), None if lo is None else np.frombuffer(lo))

    @property
    def axes(self) -> int:
        return 1 if self.hi.ndim == 1 else self.hi.shape[1]

    def survey(self) -> tuple[bool, bool, float, float]:
        """Whether all are finite, whether they ascend along one axis, and the extremes."""
        if self.hi.ndim == 1:
            return _core.survey(*self)
        finite, _, lowest, highest = _core.survey(self.hi.ravel(), None)
        return finite, False, lowest, highest

    def missing(self, name: str, nan_policy: str) -> Flags:
        absent = missing(name, self.hi, nan_policy)
        return absent if absent.ndim == 1 else np.any(absent, axis=1)

    def check(self, name: str, nan_policy: str) -> None:
        """Raise for any value that is bad."""
        self.missing(name, nan_policy)
        check_range(name, self, 0, np.nanmax(np.abs(self.hi), initial=0))

    def take(self, rows: Rows) -> "Coordinates":
        return Coordinates(
            self.hi.take(rows, 0), None if self.lo is None else self.lo.take(rows, 0)
        )

    def copy(self) -> "Coordinates":
        return Coordinates(self.hi.copy(), None if self.lo is None else self.lo.copy())

    def plus(self, step: Floats | float, exact: bool = True) -> "Coordinates":
        """The sum. Unless it is to be `exact`, plain doubles stay plain and are rounded."""
        total = self.hi + step
        if self.lo is None and not exact:
            return Coordinates(total)
        with np.errstate(invalid="ignore"):  # a bound may be infinite
            taken = total - self.hi  # Knuth's two-sum
            rest = (self.hi - (total - taken)) + (step - taken) + self._low
            rest[np.isinf(total)] = 0
            hi = total + rest
            lo = np.where(np.isinf(total), 0, rest - (hi - total))
        return Coordinates(hi, lo if lo.any() else None)

    @property
    def _low(self) -> Floats | float:
        return 0.0 if self.lo is None else self.lo

    def minus(self, other: "Coordinates") -> Floats:
        if self.lo is None and other.lo is None:
            return self.hi - other.hi
        return (self.hi - other.hi) + (self._low - other._low)

    def from_middle(self) -> Floats:
        """The offsets from the position in the middle row."""
        return self.minus(self.take(np.array([len(self.hi) // 2])))

    def gaps(self) -> Floats:
        """From each position to the next."""
        steps = np.diff(self.hi, axis=0)
        return steps if self.lo is None else steps + np.diff(self.lo, axis=0)

    def around(self, at: "Coordinates") -> Floats:
        """For a pair of bounds, a row for each: its offset from each position."""
        return np.array([self.take(np.array([side])).minus(at) for side in (0, 1)])

    def within(self, bounds: "Coordinates") -> "Coordinates":
        """The finite positions from one bound to the other."""
        finite = self.take(np.flatnonzero(np.isfinite(self.hi)))
        lower, upper = bounds.around(finite)
        return finite.take(np.flatnonzero((lower <= 0) & (upper >= 0)))

    def clipped(self, bounds: "Coordinates") -> "Coordinates":
        lower, upper = bounds.around(self)
        rows = np.flatnonzero((lower > 0) | (upper < 0))
        return self.replaced(rows, bounds.take((upper[rows] < 0).astype(np.intp)))

    def replaced(self, rows: Rows, others: "Coordinates") -> "Coordinates":
        index = np.arange(len(self.hi))
        index[rows] = len(self.hi) + np.arange(len(rows))
        return joined([self, others]).take(index)

    def sorted(self) -> "Coordinates":
        plain = self.lo is None and self.hi.ndim == 1
        return Coordinates(np.sort(self.hi)) if plain else self.take(self.order(None))

    def distinct(self) -> "Coordinates":
        """Sorted positions, without their ties."""
        return self.take(self.starts_of_ties())

    def count_up_to(self, at: "Coordinates") -> Rows:
        """How many of these sorted positions are at or before each query."""
        # NumPy orders complex numbers by the real part first.
        return np.searchsorted(self.hi + 1j * self._low, at.hi + 1j * at._low, "right")

    def starts_of_ties(self) -> Rows:
        """Where each distinct position begins, if they are sorted."""
        fresh = self.hi[1:] != self.hi[:-1]
        if self.lo is not None:
            fresh |= self.lo[1:] != self.lo[:-1]
        return np.flatnonzero(np.r_[True, fresh if fresh.ndim == 1 else fresh.any(axis=1)])

    def order(self, workers: int | None) -> Rows:
        """In several dimensions, by the first column, then by the second, and so on."""
        rows = np.empty(len(self.hi), np.intp)
        if len(rows):
            lo = None if self.lo is None else self.lo.ravel()
            _core.order(self.hi.ravel(), lo, rows, axes=self.axes, workers=workers)
        return rows


def joined(parts: Sequence[Coordinates]) -> Coordinates:
    hi = np.concatenate([part.hi for part in parts])
    if all(part.lo is None for part in parts):
        return Coordinates(hi)
    return Coordinates(hi, np.concatenate([np.zeros(len(part.hi)) + part._low for part in parts]))


def check_range(name: str, x: Coordinates, lowest: float, highest: float) -> None:
    if max(-lowest, highest) > LARGEST_POSITION:
        advice = f"Distances overflow beyond {LARGEST_POSITION}: rescale x and the bandwidth."
        refuse(name, np.abs(x.hi) > LARGEST_POSITION, "huge", advice)
