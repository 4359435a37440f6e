"""Positions on several axes, as the compiled engine takes them."""

import math

import numpy as np

from .._data.arrays import Floats
from .._data.coordinates import Coordinates
from .._data.samples import Samples
from .._spec.kernel import Kernel, ball_area
from .._spec.window import Bandwidth, Neighbors


class Space:
    """Plain doubles, with a bandwidth along each axis.

    A matrix of bandwidths is a covariance. In the coordinates that it whitens, they are 1.
    """

    def __init__(self, samples: Samples, bandwidth: Bandwidth, kernel: str) -> None:
        x, _, weights = samples
        self._origin, self._whitening, self.widths = None, None, np.ones(x.axes)
        if isinstance(bandwidth, Neighbors):
            self.log_height = -math.log(ball_area(kernel, x.axes))
        else:
            if np.ndim(bandwidth) == 2:
                root = np.linalg.cholesky(bandwidth)
                self._whitening, lengths = np.linalg.inv(root).T, root.diagonal()
            else:
                lengths = self.widths = self.widths * bandwidth
            self.log_height = float(x.axes * math.log(Kernel(kernel)(0)) - np.log(lengths).sum())
        if self._whitening is not None or x.lo is not None:
            known = np.isfinite(x.hi).all(axis=1) & (True if weights is None else weights > 0)
            if middle := np.count_nonzero(known):
                self._origin = Coordinates(np.partition(x.hi[known], middle // 2, 0)[[middle // 2]])
        self.points = self.placed(x)

    def placed(self, x: Coordinates) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            points = x.hi if self._origin is None else x.minus(self._origin)
            if self._whitening is not None:
                points = points @ self._whitening
                points[np.isinf(x.hi).any(axis=1)] = np.inf  # not NaN, which may be omitted
        return np.ascontiguousarray(points)

    def turn_back(self, slopes: Floats) -> None:
        """To the axes of x, in place. The last axis has them by slope, and then by column."""
        if self._whitening is not None:
            apart = slopes.reshape(*slopes.shape[:2], len(self.widths), -1)
            slopes[...] = np.einsum("jk,qgkc->qgjc", self._whitening, apart).reshape(slopes.shape)
