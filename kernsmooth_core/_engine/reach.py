"""Which queries lie among the samples, on several axes."""

import numpy as np

from .._data.arrays import Flags, Floats

FARTHEST = 2.0  # times the distance from the loneliest sample to its neighbour


class Reach:
    """A new row is the loneliest of all with a chance of 1 / (n + 1). Each axis has the unit of its
    range."""

    def __init__(self, x: Floats) -> None:
        from scipy.spatial import KDTree

        self._origin, spans = x.min(axis=0), np.ptp(x / 2, axis=0)
        self._spans = np.where(spans > 0, spans, 1e-300)
        self._tree = KDTree(points := np.unique(self._placed(x), axis=0))
        self._radius = FARTHEST * self._tree.query(points, [min(2, len(points))])[0].max()

    def _placed(self, x: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.asarray(((x / 2 - self._origin / 2) / self._spans).clip(-1e100, 1e100))

    def holds(self, at: Floats) -> Flags:
        return np.asarray(self._tree.query(self._placed(at))[0] <= self._radius)
