"""An interval at each query, and how many standard errors it must span."""

import math
from typing import Any, NamedTuple

import numpy as np

from .._data.arrays import Floats
from .._data.steps import in_steps
from .._runtime.names import Public


class _Fields(NamedTuple):
    estimate: Any
    center: Any
    se: Any
    lower: Any
    upper: Any


LARGE_COUNT = 200  # from which an approximate quantile errs by under 1% of the deviation


class Band(_Fields, metaclass=Public):
    """Estimates with their intervals: a named tuple whose fields have the shape of the estimates.

    Attributes
    ----------
    estimate
    center
        The estimate, corrected for smoothing bias.
    se
        The standard error of `center`.
    lower, upper
    """

    __slots__ = ()


def checked_level(level: object) -> float:
    if isinstance(level, bool) or not isinstance(level, int | float | np.integer | np.floating):
        raise TypeError(f"level must be a number, not {level!r}.")
    if not 0 < level < 1:
        raise ValueError(f"level must be between 0 and 1, such as 0.95, not {level}.")
    return float(level)


def tail_for_all(level: float, angles: Floats) -> float:
    """The chance to allow in each tail at each query, for all the intervals to hold at once.

    The errors are normal, and the correlation of each with the next is the cosine of an angle.
    A band fails at the first query or where an error crosses its edge, and the chances of those
    are added up (Hunter's bound). For dense queries this is the volume-of-tube formula.
    """
    from scipy.optimize import brentq
    from scipy.special import ndtr, ndtri, owens_t

    single = (1 - level) / 2
    slopes = np.tan(np.minimum(angles, math.pi / 2) / 2)
    small = slopes < 1e-2  # where Owen's T is linear in the slope
    length, slopes = slopes[small].sum(), slopes[~small]

    def excess(z: float) -> float:
        crossings = (
            length * math.exp(-z * z / 2) / (2 * math.pi) + in_steps(owens_t, z, slopes).sum()
        )
        return float(ndtr(-z) + 2 * crossings - single)

    least = -ndtri(single)
    return float(ndtr(-brentq(excess, least, 40))) if excess(least) > 0 else single


def beta_ends(a: Floats, b: Floats, tail: float, side: int) -> Floats:
    """The quantile of a beta distribution that leaves this tail below (-1) or above (1).

    Large counts take formula 26.5.22 of Abramowitz and Stegun, which is a hundred times quicker.
    """
    from scipy.special import betainccinv, betaincinv, ndtri

    a, b = np.broadcast_arrays(a, b)
    z = side * ndtri(tail)
    skew = (z * z - 3) / 6
    of_a, of_b = (1 / (2 * np.maximum(count, LARGE_COUNT) - 1) for count in (a, b))
    h = 2 / (of_a + of_b)
    w = z * np.sqrt(h + skew) / h - (of_b - of_a) * (skew + 5 / 6 - 2 / (3 * h))
    ends: Floats = a / (a + b * np.exp(2 * w))
    small = np.minimum(a, b) < LARGE_COUNT
    ends[small] = in_steps(betaincinv if side < 0 else betainccinv, a[small], b[small], tail)
    return ends
