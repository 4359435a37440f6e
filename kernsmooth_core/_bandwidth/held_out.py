"""The bandwidth of a local quantile or deviation, by its loss at held-out rows."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._data.arrays import Floats, Rows, dot
from .._data.axis import Unit
from .._data.columns import Columns
from .._data.coordinates import Coordinates
from .._data.samples import Samples
from .._engine.fit import Fit, Request
from .._noise.series import Series
from .._spec.kernel import from_gaussian
from .._spec.window import Bandwidth
from .automatic import shared_correlation
from .criteria import Task

FOLDS = 5
MOST_SCORED = 2**14  # rows, in all the series; the loss then tells bandwidths apart well enough
MOST_SCORED_LINES = 2**11  # of a quantile's line of the past, which costs a window for each
WARM_UP = 20  # rows at the start of a past, whose windows are too short to judge
RATIO = math.sqrt(2)
FEWEST_IN_WINDOW = 3.0  # times the narrowest bandwidth that a mean may have
PATIENCE = 4  # steps for which the loss must be clearly worse than the best, for the search to end
CLEARLY = 3.0  # standard errors

# The loss is noisy, and a window that is too narrow costs more than one that is too wide. So the
# choice is the widest within this many standard errors of the best. A forecast suffers from lag as
# much, so it takes the vertex of a parabola through the best.
MARGIN = 0.5

LEAST_VARIANCE = 1e-3  # of the mean squared error, so that one tiny forecast does not decide
POINTS_PER_BANDWIDTH = 4  # between which a line's estimates are interpolated


class Fold(NamedTuple):
    series: Series
    known: Samples
    rows: Rows  # that are scored


Loss = Callable[[Fold, Bandwidth], Floats]


def quantile_bandwidth(series: list[Series], level: float, neighbors: bool) -> Bandwidth:
    """The check loss is linear in y. So an outlier's size changes no difference of two."""
    request = Request("quantile", level=level)

    def loss(fold: Fold, bandwidth: Bandwidth) -> Floats:
        estimates, y = _predicted(fold, bandwidth, request), fold.series.samples.y[fold.rows]
        # Less the loss of a constant, without the cancellation that a huge y would bring.
        base = np.median(y)
        near = np.clip(y, np.fmin(estimates, base), np.fmax(estimates, base))
        losses = [np.maximum(level * e, (level - 1) * e) for e in (near - estimates, near - base)]
        differences: Floats = (losses[0] - losses[1]) * fold.series.units[0]
        return differences

    first = series[0].options
    most = MOST_SCORED_LINES if first.degree and (first.past or neighbors) else MOST_SCORED
    return _search(series, neighbors, loss, most)


def deviation_bandwidth(series: list[Series], neighbors: bool) -> Bandwidth:
    """By the likelihood of a normal with the window's variance. Its mean is the window's own, or
    that of a wider window if that predicts better, so a noisy mean does not sway it."""
    best: dict[int, Floats] = {}  # the squared errors of the mean, for each fold

    def loss(fold: Fold, bandwidth: Bandwidth) -> Floats:
        variances = _predicted(fold, bandwidth, Request("deviation")) ** 2
        means = _predicted(fold, bandwidth, Request())
        squares = (fold.series.samples.y[fold.rows] - means) ** 2
        wider = best.get(id(fold), squares)
        squares = best[id(fold)] = wider if np.nansum(squares - wider) > 0 else squares
        known = squares[~np.isnan(squares)]
        usual = np.median(known[known > 0]) if known.any() else 1.0
        variances += LEAST_VARIANCE * usual
        losses: Floats = np.log(variances) + squares / variances
        return losses

    return _search(series, neighbors, loss, MOST_SCORED)


def _predicted(fold: Fold, bandwidth: Bandwidth, request: Request) -> Floats:
    series, at = fold.series, fold.series.samples.x.take(fold.rows)
    options, known = series.options, Columns.of(fold.known, Unit())

    def answers(at: Coordinates) -> Floats:
        fit = Fit(known, None, bandwidth, series.period, options, lenient=True)
        fit.answer(at, request, out := np.empty(len(at.hi)))
        return out

    if options.past:  # a forecast is the estimate at the x before
        earlier = np.searchsorted(series.starts, fold.rows, "right") - 2
        return answers(series.samples.x.take(series.starts[earlier]))
    if options.degree and request.quantity == "quantile" and isinstance(bandwidth, float):
        offsets = at.from_middle()
        step = bandwidth / from_gaussian(options.kernel) / POINTS_PER_BANDWIDTH
        leaps = np.diff(np.floor(offsets / step))
        knots = np.flatnonzero(np.r_[True, leaps > 0] | np.r_[leaps > 1, True])
        return np.interp(offsets, offsets[knots], answers(at.take(knots)))
    return answers(at)


def _folds(series: Series, lag: int, most: int) -> list[Fold]:
    """Stretches that are longer than the noise's correlation take folds in turn."""
    starts, size = series.starts, series.size
    if series.options.past:
        rows = np.arange(starts[min(WARM_UP, len(starts) // 2)], size)
        return [Fold(series, series.samples, rows[:: -(-len(rows) // most)])]
    length = min(1 + 4 * lag, max(len(starts) // (4 * FOLDS), 1))
    turns = (np.arange(len(starts)) // length % FOLDS).repeat(np.diff(starts, append=size))
    folds = []
    for turn in range(min(FOLDS, -(-FOLDS * most // size), turns.max() + 1)):
        rows, known = np.flatnonzero(turns == turn), np.flatnonzero(turns != turn)
        folds.append(Fold(series, series.samples.take(known), rows[:: -(-len(rows) // most)]))
    return folds


def _search(series: list[Series], neighbors: bool, loss: Loss, most: int) -> Bandwidth:
    series = [one for one in series if len(one.starts) > 2] or series
    task, options = Task(series, neighbors, lambda: None), series[0].options
    widest, narrowest = task.limits(0)
    if len(series[0].starts) <= 2:
        return task.window(widest if narrowest < widest else 1.0)
    correlation = None if options.past else shared_correlation(task)
    lag, most = correlation.lag if correlation else 0, -(-most // len(series))
    folds = [fold for one in series for fold in _folds(one, lag, most)]
    weights = np.concatenate([_weights_of(fold) for fold in folds])
    widths, losses, worse = [float(widest)], [], 0
    while worse < PATIENCE:
        losses.append(np.concatenate([loss(fold, task.window(widths[-1])) for fold in folds]))
        # A row that a narrower window cannot predict keeps the loss that it had.
        absent = ~np.isfinite(losses[-1])
        losses[-1][absent] = losses[-2][absent] if len(losses) > 1 else 0
        best = losses[int(np.argmin([dot(weights, one) for one in losses]))]
        worse = worse + 1 if _excess(losses[-1], best, weights) > CLEARLY else 0
        step = RATIO ** (2 if len(losses) < 4 else 1)
        if widths[-1] / step < FEWEST_IN_WINDOW * narrowest or (
            len(losses) > 1 and absent.mean() > 0.1
        ):
            break
        widths.append(widths[-1] / step)
    totals = [dot(weights, one) for one in losses]
    if options.past and 3 < (i := int(np.argmin(totals))) < len(totals) - 1:
        before, after = totals[i - 1] - totals[i], totals[i + 1] - totals[i]
        return task.window(widths[i] * RATIO ** ((after - before) / (after + before) / 2))
    chosen = next(
        h for h, one in zip(widths, losses, strict=False) if _excess(one, best, weights) <= MARGIN
    )
    return task.window(chosen)


def _weights_of(fold: Fold) -> Floats:
    weights = fold.series.samples.weights
    return np.ones(len(fold.rows)) if weights is None else weights[fold.rows]


def _excess(losses: Floats, best: Floats, weights: Floats) -> float:
    """In standard errors of the difference."""
    differences = weights * (losses - best)
    differences /= np.abs(differences).max() or 1
    return float(differences.sum() / (math.sqrt(len(differences)) * differences.std() + 1e-300))
