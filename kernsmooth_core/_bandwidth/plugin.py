"""The direct plug-in bandwidth of Ruppert, Sheather and Wand (1995), for the Gaussian."""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Legendre

from .._data.arrays import Floats
from .._data.coordinates import Coordinates
from .._data.samples import Samples
from .._engine.fit import Request
from .._noise.series import Series

ROOT_PI = math.sqrt(math.pi)
MOST_BLOCKS, LEAST_BLOCK = 5, 20
FOURTH_ORDER = 27 / (4 * ROOT_PI)  # the constant of the best bandwidth at degrees 2 and 3


class Quartics(NamedTuple):
    """Of quartics on blocks of the samples: the mean square left, and means of derivatives."""

    blocks: int
    left: float
    second_times_fourth: float
    fourth_squared: float


def _quartics(t: Floats, y: Floats, shares: Floats, blocks: int) -> Quartics | None:
    totals, edges = np.zeros(3), [*range(0, len(t), len(t) // blocks)[:blocks], len(t)]
    for rows in map(slice, edges, edges[1:]):
        x, weights = t[rows], shares[rows]
        if np.count_nonzero(np.diff(x)) < 4:
            return None
        fit = Legendre.fit(x, y[rows], 4, w=np.sqrt(weights), full=True)[0]
        second, fourth = fit.deriv(2)(x), fit.deriv(4)(x)
        totals += np.array([(y[rows] - fit(x)) ** 2, second * fourth, fourth**2]) @ weights
    return Quartics(blocks, *totals)


def plugin(series: Series, column: int) -> float | None:
    """For one column. None if the data show no noise or no curvature, or are too few."""
    cut = series.size // 100
    x, y, weights = series.samples.take(np.arange(cut, series.size - cut))
    t, y, size = x.minus(x.take(np.array([0]))), y.reshape(len(y), -1)[:, column], len(y)
    if size <= 5 or not (span := float(t[-1])) > 0:
        return None
    t, shares = t / span, np.full(size, 1 / size) if weights is None else weights / weights.sum()
    n = 1 / float(shares @ shares)
    counts = range(1, max(min(size // LEAST_BLOCK, MOST_BLOCKS), 1) + 1)
    fits = [fit for blocks in counts if (fit := _quartics(t, y, shares, blocks))]
    if not fits or not fits[-1].left > 1e-20:
        return None
    unit = fits[-1].left / (size - 5 * fits[-1].blocks)
    best = min(fits, key=lambda fit: fit.left / unit + 10 * fit.blocks)  # Mallows' Cp
    noise = best.left * size / (size - 5 * best.blocks)
    if not best.second_times_fourth:
        return None
    if series.options.degree > 1:
        return span * math.pow(FOURTH_ORDER * noise / (best.fourth_squared * n), 1 / 9)

    options = series.options._replace(kernel="gaussian", side="both", degree=3)
    trimmed = Series(Samples(Coordinates(t), y, shares), None, options)
    scale = float(trimmed.units[0])
    constant = 3 / 8 if best.second_times_fourth < 0 else 15 / 16
    pilot = (constant * noise / (ROOT_PI * abs(best.second_times_fourth) * n)) ** (1 / 7)
    central = np.flatnonzero(np.abs(t - 0.5) <= 0.45 + 1e-9)
    second = trimmed.answers(trimmed.curve(pilot), Request(derivative=2), central) * scale
    curvature = float(shares[central] @ second**2)
    if not 1e-100 < curvature < 1e100:
        return None

    constant = 4 * (0.5 + 2 * math.sqrt(2) - 4 * math.sqrt(3) / 3) / math.sqrt(2 * math.pi)
    trimmed = trimmed.with_options(degree=1)
    curve = trimmed.curve((constant * (noise / (curvature * n)) ** 2) ** (1 / 9))
    free = shares @ (1 - 2 * trimmed.leverages(curve) + trimmed.answers(curve, Request("variance")))
    left = shares @ (trimmed.residuals(curve) * scale) ** 2
    if not (free > 1e-6 and left > 0):
        return None
    return span * math.pow(left / free / (2 * ROOT_PI * curvature * n), 0.2)
