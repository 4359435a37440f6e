"""The distribution of one series along x, as a table.

A value is a monotone function of a normal score, in two steps. The first is the shape of all the
residuals. The second varies along x, and passes through a few centile curves, the anchors.
A point mass at the least or the greatest y takes its own share.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from .._data.arrays import Floats
from .._data.coordinates import Coordinates
from .._engine import periodic
from .monotone import Monotone
from .shape import SCORES

ANCHORS = np.array([-4.0, -2, -1, 0, 1, 2, 4])  # their normal scores
MIDDLE = 3
ANCHOR_ROWS = np.searchsorted(SCORES, ANCHORS - 1e-9)
FARTHEST = 1e100  # of a value from the median, in the unit of the chart
BLOCK = 2**14  # queries that are answered at once


class Chart(NamedTuple):
    origin: Coordinates
    period: float | None
    nodes: Floats  # ascending offsets from the origin; on a circle, from 0 to the period
    # A column for each node, and linear between them. Its rows are the anchors, and then the shares
    # of the two point masses. The median is from the base, and the others from the median. For
    # `std`, a last row is the deviation of the residuals over that which the rest implies.
    table: Floats
    shape: Floats  # at the SCORES
    base: float
    unit: float
    ends: tuple[float, float]  # the point masses, or infinite

    def stored(self) -> dict[str, Any]:
        return self._asdict() | {"origin": tuple(self.origin)}

    @staticmethod
    def restored(state: dict[str, Any]) -> "Chart":
        return Chart(**state)._replace(origin=Coordinates(*state["origin"]))

    def at(self, x: Coordinates) -> "Slices":
        """Beyond the samples, it stays as it is at their ends."""
        places = periodic.from_zero(x, self.period).hi if self.period else x.minus(self.origin)
        first, last = self.nodes.searchsorted([places.min(), places.max()])
        near = np.arange(max(first - 1, 0), min(last + 1, len(self.nodes)))
        parts, left = np.modf(np.interp(places, self.nodes[near], near))
        table = self.table.take(left.astype(np.intp), axis=1)
        if parts.any():
            table += parts * (
                self.table.take(left.astype(np.intp) + 1, axis=1, mode="clip") - table
            )
        return Slices(self, table)


class Slices:
    """The distributions at some queries. Each method takes or gives a value for each."""

    def __init__(self, chart: Chart, table: Floats) -> None:
        self._chart, self._table, self._median = chart, table, table[MIDDLE]
        self._offsets = np.where(ANCHORS[:, None] == 0, 0, table[: len(ANCHORS)])
        self._low, self._high = table[len(ANCHORS) :][:2]
        self._rest = np.maximum(1 - self._low - self._high, 1e-300)
        self._massed = any(map(math.isfinite, chart.ends))
        self._shape = Monotone(SCORES, chart.shape)
        self._anchored = Monotone(chart.shape[ANCHOR_ROWS], self._offsets)

    def repeated(self, count: int) -> "Slices":
        return Slices(self._chart, np.tile(self._table, count))

    def ppf(self, level: float) -> Floats:
        chart = self._chart
        share = (level - self._low) / self._rest if self._massed else np.array(level)
        offsets = self._anchored(self._shape(ndtri(share.clip(5e-324, 1 - 1e-16))))
        values: Floats = chart.base + chart.unit * (self._median + offsets)
        if not self._massed:
            return values
        return np.select([share <= 0, share >= 1], chart.ends, values.clip(*chart.ends))

    def _scores(self, y: Floats) -> tuple[Floats, Floats]:
        """Among the rows that are no point masses; and the slopes of y against them."""
        chart = self._chart
        with np.errstate(over="ignore"):
            offsets = (y / 2 - chart.base / 2) / chart.unit * 2 - self._median
        residuals, outer = self._anchored.inverse(offsets.clip(-FARTHEST, FARTHEST))
        scores, inner = self._shape.inverse(residuals)
        return scores, inner * outer

    def cdf(self, y: Floats) -> Floats:
        lowest, highest = self._chart.ends
        shares = self._low + self._rest * ndtr(self._scores(y)[0])
        return np.select([y < lowest, y >= highest], [0, 1], shares)

    def zscore(self, y: Floats) -> Floats:
        """A point mass has that of the middle of its share."""
        scores, (lowest, highest) = self._scores(y)[0], self._chart.ends
        if not self._massed:
            return scores
        below, above = (
            self._low + self._rest * ndtr(scores),
            self._high + self._rest * ndtr(-scores),
        )
        below, above = (
            np.select([y == lowest, y == highest], [below / 2, 1 - above / 2], below),
            np.select([y == highest, y == lowest], [above / 2, 1 - below / 2], above),
        )
        found = np.where(below < above, ndtri(below), -ndtri(above))
        found = np.where(np.isinf(found), scores, found)
        return np.select([y < lowest, y > highest], [-np.inf, np.inf], found)

    def pdf(self, y: Floats) -> Floats:
        """Without the point masses."""
        (scores, slopes), (lowest, highest) = self._scores(y), self._chart.ends
        heights = np.exp(-0.5 * np.minimum(np.abs(scores), 40) ** 2) / math.sqrt(2 * math.pi)
        return np.asarray(
            heights * self._rest / slopes / self._chart.unit * ~((y < lowest) | (y > highest))
        )

    def moments(self) -> tuple[Floats, Floats]:
        """The mean and the deviation, in the unit of the chart, as if the anchors were joined by
        chords."""
        chart, chances = self._chart, np.exp(-(SCORES**2) / 2)
        chances /= chances.sum()
        knots = chart.shape[ANCHOR_ROWS]
        hats = np.array([np.interp(chart.shape, knots, row) for row in np.eye(len(knots))])
        shift = np.einsum("i,ij", hats @ chances, self._offsets)
        products = np.einsum("ij,jk", (hats * chances) @ hats.T, self._offsets)
        mean = self._median + shift
        variance = np.einsum("ij,ij->j", products, self._offsets) - shift**2
        held = self._rest
        for share, end in zip((self._low, self._high), chart.ends, strict=True):
            if math.isfinite(end):
                part, held = share / (held + share), held + share
                step = (end / 2 - chart.base / 2) / chart.unit * 2 - mean
                mean, variance = mean + part * step, (1 - part) * (variance + part * step**2)
        return mean, np.sqrt(np.maximum(variance, 0))

    def std(self) -> Floats:
        return np.asarray(self.moments()[1] * self._table[-1] * self._chart.unit)
