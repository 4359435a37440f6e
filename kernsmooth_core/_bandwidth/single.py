"""The best single bandwidth along one axis, from the losses of the default's own rungs."""

import math

import numpy as np

from .. import _core
from .._data.arrays import Floats, as_floats
from .._data.axis import SMALLEST_BANDWIDTH
from .._noise.series import Series
from .._spec.choice import Found
from .._spec.kernel import from_gaussian
from .criteria import Task


def single(task: Task, robust: int) -> Found:
    """The series and their columns share it, by the geometric mean of their scores."""
    factor = from_gaussian(task.series[0].options.kernel)
    each = [
        _scores(series.with_options(robust=robust), column, task)
        for series in map(Series.wrapped, task.series)
        if len(series.starts) > 1
        for column in range(len(series.units))
    ]
    if not each:
        return Found(task.limits(0)[0], "widest")
    widths = max((one[0] for one in each), key=len)
    scores = np.mean([np.interp(widths, *one[:2]) for one in each], axis=0)
    gaps = sorted(one[2] for one in each)
    gap = gaps[len(gaps) // 2] or None
    with np.errstate(over="ignore"):
        candidates = np.minimum(np.exp(widths) * factor, 1e307)
        best = float(np.clip(np.exp(_least(widths, scores)) * factor, SMALLEST_BANDWIDTH, 1e307))
        return Found(best, "block" if gap else "loocv", candidates, np.exp(scores), gap=gap)


def _scores(series: Series, column: int, task: Task) -> tuple[Floats, Floats, float]:
    """The logarithms of the bandwidths and of their scores; and the reach of any correlation."""
    task.tick()
    x, y, weights = series.samples
    y = as_floats(y.reshape(len(y), -1)[:, column])
    *found, gap = _core.single_scores(*x, y, weights, series.options, series.period or 0.0)
    widths, scores = (np.log(np.maximum(np.frombuffer(part), 1e-307)) for part in found)
    units = 0 if series.options.counts else 2 * math.log(series.units[column])
    return widths, np.maximum(scores, math.log(series.rounding[column])) + units, gap


def _least(places: Floats, scores: Floats) -> float:
    """At the vertex of a parabola through the lowest three. Of equal scores it takes the last."""
    best = len(scores) - 1 - int(np.argmin(np.round(scores[::-1], 10)))
    if not 0 < best < len(scores) - 2:
        return float(places[best])
    (before, here, after), step = scores[best - 1 : best + 2], places[best] - places[best - 1]
    return float(
        places[best] + step * (before - after) / (2 * (before - 2 * here + after) + 1e-300)
    )
