"""Slow functions of SciPy in short steps, between which Python sees Ctrl-C."""

from collections.abc import Callable

import numpy as np

from .arrays import Floats, Rows

STEP = 4096  # values; the inverse of an incomplete beta function takes some microseconds for each
TREE_STEP = 2**17  # coordinates, of which a k-d tree is built in under a tenth of a second


def in_steps(function: Callable[..., Floats], *arguments: Floats | float) -> Floats:
    """What the function gives for the arguments, which are broadcast."""
    out = np.empty(np.broadcast(*arguments).shape)
    for begin in range(0, out.size, STEP):
        step = slice(begin, begin + STEP)
        parts = (np.broadcast_to(a, out.shape).flat[step] if np.ndim(a) else a for a in arguments)
        out.reshape(-1)[step] = function(*parts)
    return out


def tree_order(points: Floats) -> Rows:
    """The rows in the order of the leaves of a k-d tree, which keeps neighbours together."""
    from scipy.spatial import KDTree

    if points.size <= TREE_STEP:
        return np.asarray(KDTree(points, leafsize=1).indices)
    widest, middle = np.argmax([np.ptp(column) for column in points.T]), len(points) // 2
    halves = np.split(np.argpartition(points[:, widest], middle), [middle])
    return np.concatenate([rows[tree_order(points[rows])] for rows in halves])
