"""A density within bounds, by mirror images.

A sample's image weighs at a query what the sample weighs at the query's image. So the queries
are mirrored, and only those that are near enough to a bound for that to matter.
"""

import math
from collections.abc import Callable, Iterator
from itertools import count

import numpy as np

from .._data.arrays import Floats, Rows
from .._data.coordinates import Coordinates
from .._engine import periodic
from .parzen import LAST_GAUSSIAN, Parzen

NEGLIGIBLE = math.log(1e-16)  # of the result, for all that further images can add


class Reflected:
    def __init__(self, parzen: Parzen, bounds: Coordinates) -> None:
        self.parzen, self.bounds = parzen, bounds
        self._width = float(bounds.gaps()[0])

    def _images(
        self, at: Coordinates, side: int, floors: Callable[[], Floats]
    ) -> Iterator[tuple[Rows, Coordinates]]:
        """Each image beyond the lower (0) or the upper (1) bound, of the queries that it matters
        to: those where the logarithm of the kernel's fall may be above the floor."""
        parzen, rooms = self.parzen, np.abs(self.bounds.around(at))
        if not np.isfinite(self.bounds.hi[side]):
            return
        reach: Floats | float = parzen.reach
        if not parzen.traits.compact:
            falls = -np.minimum(floors() + NEGLIGIBLE, 0)
            reach = parzen.bandwidth * parzen.traits.reach(np.sqrt(2 * falls))
        for turn in count():
            beyond = rooms[(side + turn) % 2] + (turn * self._width if turn else 0)
            if not len(rows := np.flatnonzero((beyond <= reach) & (beyond < math.inf))):
                return
            yield rows, self.bounds.take(np.array([side])).plus(beyond[rows] * (2 * side - 1))

    def density(self, at: Coordinates, log: bool = False) -> Floats:
        values = self.parzen.density(at, log)

        def floors() -> Floats:
            logs = values if log else np.log(np.maximum(values, 5e-324))
            return logs + math.log(self.parzen.bandwidth)

        for side in (0, 1):
            for rows, images in self._images(at, side, floors):
                more = self.parzen.density(images, log)
                values[rows] = np.logaddexp(values[rows], more) if log else values[rows] + more
        return values

    def cdf(self, at: Coordinates) -> Floats:
        values = self.parzen.cdf(at)
        lowest = np.maximum(values, math.exp(-(LAST_GAUSSIAN**2) / 2))
        for side, floors in enumerate((lambda: np.log(lowest), lambda: np.zeros(1))):
            for turn, (rows, images) in enumerate(self._images(at, side, floors)):
                values[rows] += (-1) ** turn * (side - self.parzen.cdf(images))
        return np.clip(values, 0, 1)

    def draw(self, count: int, rng: np.random.Generator) -> Coordinates:
        points = self.parzen.draw(count, rng)
        rooms = self.bounds.around(points)
        above = rooms[1] < 0
        rows = np.flatnonzero(above | (rooms[0] > 0))
        side = above[rows].astype(np.intp)
        depth = np.abs(rooms[side, rows])
        if self._width < math.inf:
            depth = np.abs(periodic.wrapped(Coordinates(depth), 2 * self._width).hi)
        return points.replaced(rows, self.bounds.take(side).plus(depth * (1 - 2 * side)))
