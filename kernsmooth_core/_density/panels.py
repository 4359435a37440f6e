"""The running integral of a density's positive part, by adaptive Gauss-Legendre panels.

SciPy's integrators take one interval at a time, or a scalar integrand; a compact kernel has a
kink for each sample, and the engine answers best in bulk.
"""

from collections.abc import Callable, Iterator
from functools import cache, reduce

import numpy as np
from numpy.polynomial import legendre

from .._data.arrays import Flags, Floats, Rows
from .._data.coordinates import Coordinates, joined
from .running import running_sum

# The number of nodes, and how small the last two terms of their series must be against the
# values. The rule is exact to twice that degree, so its own error is about 1e-12 or less.
WIDE_RULE, NARROW_RULE = (16, 1e-8), (4, 1e-4)
NARROW = 1 / 64  # bandwidths

NEGLIGIBLE_AREA = 1e-15
MOST_HALVINGS = 50
MOST_TRIES = 2**22  # random points that are held at once
BLOCK = 2**16  # panels whose nodes are held at once

_rule = cache(legendre.leggauss)


class Panels:
    def __init__(
        self, density: Callable[[Coordinates], Floats], edges: Coordinates, bandwidth: float
    ) -> None:
        self._density, self._narrow = density, NARROW * bandwidth
        starts, widths = edges.take(np.arange(len(edges.hi) - 1)), edges.gaps()
        done: list[tuple[Coordinates, Floats, Floats, Floats]] = []
        for halvings in range(MOST_HALVINGS + 1):
            areas, ceilings, settled = self._integrate(starts, widths, widths)
            rows = np.flatnonzero(settled | (halvings == MOST_HALVINGS))
            done.append((starts.take(rows), widths[rows], areas[rows], ceilings[rows]))
            if settled.all():
                break
            starts, widths = starts.take(np.flatnonzero(~settled)), widths[~settled] / 2
            starts, widths = joined([starts, starts.plus(widths)]), np.tile(widths, 2)
        starts = joined([part[0] for part in done])
        order = starts.order(1)
        self._starts = starts.take(order)
        self._widths, areas, self._ceilings = (
            np.concatenate([part[i] for part in done])[order] for i in (1, 2, 3)
        )
        self.ceiling = float(self._ceilings.sum())  # the area under a step function above it
        self._before = np.r_[0, running_sum(areas)]
        self.area = float(self._before[-1])

    def below(self, at: Coordinates) -> Floats:
        """The integral up to each query."""
        index = np.maximum(self._starts.count_up_to(at) - 1, 0)
        starts, widths = self._starts.take(index), self._widths[index]
        lengths = at.minus(starts)
        values: Floats = self._before[index + (lengths >= widths)]
        rows = np.flatnonzero((lengths > 0) & (lengths < widths))
        values[rows] += self._integrate(starts.take(rows), lengths[rows], widths[rows])[0]
        np.minimum(values, self._before[index + 1], out=values)
        return values

    def accepted(self, tries: int, rng: np.random.Generator) -> Coordinates:
        """Those of so many random points under the step function that are under the density."""
        if not tries:
            return Coordinates(np.empty(0))
        index = np.sort(rng.choice(len(self._widths), tries, p=self._ceilings / self.ceiling))
        points = self._starts.take(index).plus(rng.random(tries) * self._widths[index])
        heights = rng.random(tries) * self._ceilings[index] / self._widths[index]
        return points.take(np.flatnonzero(heights < self._density(points)))

    def draw(self, count: int, rng: np.random.Generator) -> Coordinates:
        """Random points from the density, by rejection."""
        drawn = Coordinates(np.empty(0))
        while (wanted := count - len(drawn.hi)) > 0:
            tries = min(wanted * self.ceiling / self.area, MOST_TRIES)
            drawn = joined([drawn, self.accepted(int(tries) + 8, rng)])
        return drawn.take(rng.permutation(len(drawn.hi))[:count])

    def _blocks(self, widths: Floats) -> Iterator[tuple[Rows, tuple[int, float]]]:
        narrow = widths < self._narrow
        for chosen, rule in ((narrow, NARROW_RULE), (~narrow, WIDE_RULE)):
            rows = np.flatnonzero(chosen)
            for begin in range(0, len(rows), BLOCK):
                yield rows[begin : begin + BLOCK], rule

    def _integrate(
        self, starts: Coordinates, lengths: Floats, widths: Floats
    ) -> tuple[Floats, Floats, Flags]:
        """The integrals over the first part of panels of these widths, the areas of boxes that
        cover them, and which to trust."""
        (areas, ceilings), settled = np.empty((2, len(lengths))), np.empty(len(lengths), bool)
        for rows, (count, tolerance) in self._blocks(widths):
            nodes, weights = _rule(count)
            steps = np.outer(lengths[rows], (1 + nodes) / 2)
            values = self._density(starts.take(rows.repeat(count)).plus(steps.ravel()))
            values = values.reshape(-1, count) * lengths[rows, None]
            areas[rows] = np.maximum(values, 0) @ weights / 2
            terms = legendre.legvander(nodes, count - 1) * weights[:, None]
            series = values @ (terms * (np.arange(count) + 0.5))
            ceilings[rows] = np.maximum(series[:, 0] + np.abs(series[:, 1:]).sum(axis=1), 0)
            # The density may cross 0 between the last node and the end of the panel.
            values = np.c_[values, series @ legendre.legvander([-1, 1], count - 1).T]
            lowest, highest = (reduce(extreme, values.T) for extreme in (np.minimum, np.maximum))
            smooth = np.abs(series[:, -2:]).sum(axis=1) <= tolerance * highest
            settled[rows] = smooth & (lowest >= 0) | (highest < NEGLIGIBLE_AREA)
        return areas, ceilings, settled
