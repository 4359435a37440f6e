"""The inverse of a distribution's cdf."""

import numpy as np

from .._data.arrays import Floats, Rows
from .._data.coordinates import Coordinates
from .adaptive.blend import DensityBlend
from .cover import knots
from .parzen import Distribution

BLOCK = 2**17  # quantiles that are sought at once; the root finder holds many arrays of them


class Quantiles:
    def __init__(self, distribution: Distribution) -> None:
        parzen, self._cdf = distribution.parzen, distribution.cdf
        if isinstance(distribution, DensityBlend):
            self._knots = distribution.knots
        else:
            self._knots = knots(parzen, distribution.bounds, parzen.bandwidth, parzen.positions)
        self._shares = np.maximum.accumulate(self._cdf(self._knots))
        self._ends = self._bounds = distribution.bounds
        if parzen.traits.compact and not parzen.period:
            ends = parzen.positions.take(np.array([0, -1]))
            self._ends = ends.plus(np.array([-1, 1]) * parzen.reach).clipped(self._ends)

    def __call__(self, p: Floats) -> Coordinates:
        order = Coordinates(p).order(1)  # so that the queries are sorted too
        index = np.clip(np.searchsorted(self._shares, p[order]) - 1, 0, len(self._shares) - 2)
        steps = np.empty(len(p))
        for begin in range(0, len(p), BLOCK):
            block = slice(begin, begin + BLOCK)
            steps[block] = self._steps(index[block], p[order[block]])
        points = (
            self._knots.take(index)
            .plus(steps)
            .clipped(self._bounds)
            .take(Coordinates(order.astype(np.float64)).order(1))
        )
        rows = np.flatnonzero((p == 0) | (p == 1))
        return points.replaced(rows, self._ends.take(p[rows].astype(np.intp)))

    def _steps(self, index: Rows, p: Floats) -> Floats:
        """How far past these knots the cdf reaches p."""
        from scipy.optimize.elementwise import find_root

        def excess(part: Floats, index: Rows, p: Floats) -> Floats:
            points = self._knots.take(index).plus(part * widths[index])
            shares = self._cdf(points.clipped(self._bounds))
            return (shares - p) / np.maximum(shares + p, 5e-324)

        widths = self._knots.gaps()
        found = find_root(
            excess, (0.0, 1.0), args=(index, p), tolerances={"xatol": 1e-16, "fatol": 1e-14}
        )
        # Where p is a knot's share to rounding, the two ends may not bracket it.
        nearer = np.abs(found.f_bracket[1]) < np.abs(found.f_bracket[0])
        steps: Floats = np.where(found.success, found.x, nearer) * widths[index]
        return steps
