"""The distribution of all the residuals together, as their quantiles at normal scores."""

import numpy as np
from scipy.special import ndtr, ndtri

from .._data.arrays import Floats, dot
from .._density.estimator import Density

SCORES = np.linspace(-4, 4, 81)
MOST_RESIDUALS = 2**16  # that the density is given; of more, it gets so many quantiles
TAIL_ROWS = 10.0  # beyond the last quantile that is taken from the density
TAIL_CHORD = 0.75  # in scores, from which the quantiles go on straight
LEAST_SLOPE = 1e-6  # of the quantiles against the scores; the residuals' usual size is 1


def quantiles(values: Floats, weights: Floats | None, levels: Floats) -> Floats:
    """Each value stands at the middle of its share of the weight."""
    if weights is None:
        ranks = np.arange(0.5, len(values))
        return np.asarray(np.interp(levels * len(values), ranks, np.sort(values)))
    order = np.argsort(values)
    running = np.cumsum(weights[order])
    return np.asarray(np.interp(levels * running[-1], running - weights[order] / 2, values[order]))


def some_of(values: Floats) -> Floats:
    """Enough for a median."""
    return values[:: len(values) // MOST_RESIDUALS | 1]


def rising(values: Floats) -> Floats:
    """Strictly, and about the middle one."""
    least = LEAST_SLOPE * np.diff(SCORES) * (1 + np.abs(values[1:]) + np.abs(values[:-1]))
    below, above = np.split(np.maximum(np.diff(values), least), 2)
    return np.asarray(values[len(below)] + np.r_[-below[::-1].cumsum()[::-1], 0, above.cumsum()])


def shape_of(residuals: Floats, weights: Floats | None) -> Floats:
    """At the SCORES, from their default density."""
    rows = len(residuals) if weights is None else weights.sum() ** 2 / dot(weights, weights)
    if len(residuals) > MOST_RESIDUALS:
        count = int(min(rows, MOST_RESIDUALS)) + 1
        residuals, weights = quantiles(residuals, weights, np.arange(0.5, count) / count), None
    if rows < 2 or not np.ptp(residuals) > LEAST_SLOPE:
        return SCORES
    density = Density(residuals, weights=weights, workers=1)
    points = np.union1d(density.grid(512)[0], quantiles(residuals, weights, ndtr(SCORES)))
    scores = ndtri(np.maximum.accumulate(density.cdf(points)).clip(1e-12, 1 - 1e-12))
    last = np.clip(-ndtri(min(TAIL_ROWS / rows, 0.5)), 2 * TAIL_CHORD, SCORES[-1])
    inner = SCORES.clip(-last, last)
    ends, before = (
        np.interp(inner - np.sign(inner) * step, scores, points) for step in (0, TAIL_CHORD)
    )
    return rising(ends + np.abs(ends - before) * (SCORES - inner) / TAIL_CHORD)
