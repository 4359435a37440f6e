"""Rising curves through given knots, whose inverses have a closed form."""

from typing import NamedTuple

import numpy as np

from .._data.arrays import Floats, Rows


class Piece(NamedTuple):
    """For each query: the two knots round it, and the slopes there over that of their chord."""

    start: Floats
    width: Floats
    base: Floats
    rise: Floats
    first: Floats
    last: Floats


class Monotone:
    """Gregory and Delbourgo's rational quadratic spline, which goes on straight beyond its ends.

    The knots and the values both rise. The values may have a column for each query.
    """

    def __init__(self, knots: Floats, values: Floats) -> None:
        self._knots, self._values = knots, values

    def _pieces(self, numbers: Rows | int) -> Piece:
        rows = [np.clip(numbers + step, 0, len(self._knots) - 1) for step in (-1, 0, 1, 2)]
        own = self._values.ndim > 1 and np.ndim(numbers)
        x = [self._knots[row] for row in rows]
        y = [self._values[row, np.arange(len(row))] if own else self._values[row] for row in rows]
        width, rise = x[2] - x[1], y[2] - y[1]

        def slope(step: Floats, change: Floats) -> Floats:
            """The harmonic mean of two chords, which is exact for a line; at an end, the one."""
            ratio: Floats = (step + width) / (
                width + step * step / width * rise / (change + (step == 0))
            )
            return ratio

        first, last = slope(x[1] - x[0], y[1] - y[0]), slope(x[3] - x[2], y[3] - y[2])
        return Piece(x[1], width, y[1], rise, first, last)

    def __call__(self, at: Floats) -> Floats:
        """One query may serve all the columns."""
        start, width, base, rise, first, last = self._pieces(self._knots[1:-1].searchsorted(at))
        whole = (at - start) / width
        part = np.clip(whole, 0, 1)
        bow = part * (1 - part)
        share = (part * part + first * bow) / (1 + (first + last - 2) * bow)
        values: Floats = base + rise * (share + (whole - part))
        return values

    def inverse(self, values: Floats) -> tuple[Floats, Floats]:
        """Where it has these values, and its slopes there."""
        inner = self._values[1:-1]
        numbers = inner.searchsorted(values) if inner.ndim == 1 else (inner < values).sum(axis=0)
        start, width, base, rise, first, last = self._pieces(numbers)
        whole = (values - base) / rise
        share, excess = np.clip(whole, 0, 1), first + last - 2
        linear = first - share * excess
        root = np.sqrt(np.maximum(linear**2 + 4 * (1 - linear) * share, 0))
        part = np.minimum(2 * share / (linear + root), 1)
        bow = part * (1 - part)
        slopes = (last * part**2 + 2 * bow + first * (1 - part) ** 2) / (1 + excess * bow) ** 2
        return start + width * (part + (whole - share)), slopes * rise / width
