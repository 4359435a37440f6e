"""The scores of a regression's bandwidth, and the search for the least."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._data.arrays import Floats
from .._data.axis import SMALLEST_BANDWIDTH
from .._noise.details import quantile, spread_rows
from .._noise.series import Series
from .._spec.choice import Found
from .._spec.family import deviances
from .._spec.kernel import TRAITS, from_gaussian
from .._spec.window import Bandwidth, Neighbors
from . import axes
from .search import Search

WIDEST = 4.0  # times the range; the fit is then all but the global polynomial
NARROWEST = 0.2  # of the shorter gaps between samples, as a Gaussian; the fit then interpolates
GAP_SHARE = 1 / 3  # of the gap that is left out, below which a Gaussian is not tried

# Up to so many samples: the ratio of the grid, and the tolerance of the result. More samples make
# a criterion smoother and flatter. The kinks of a compact kernel get a grid 4 times finer.
EFFORT = ((300, 2 ** (1 / 6), 1e-8), (30_000, 2 ** (1 / 3), 1e-6), (math.inf, 2.0, 1e-3))
ROUGH_RATIO = 2.0  # that of a rough search; a dip of a Gaussian's score is wider than an octave
MOST_SEARCHED = 16  # axes that get bandwidths of their own; more share a multiple of their spreads
MOST_FINE_COUNTS = 2000  # samples; with more, a rough search of a likelihood ignores kinks
TIED = 2  # rows to each distinct x
EVERY_COUNT = 300  # samples, up to which every number of neighbours is tried


class Errors(NamedTuple):
    """What a criterion says of one series at one bandwidth."""

    rows: Floats  # the error at each row
    penalty: float = 1.0  # on their mean square
    leverage: float = 0.0  # the mean, if it is known


Criterion = Callable[[Series, Bandwidth], Errors]


def _with_own(bandwidth: Bandwidth) -> Bandwidth:
    """The window whose other samples are those of this one when a row is left out."""
    return Neighbors(bandwidth.size + 1) if isinstance(bandwidth, Neighbors) else bandwidth


def loocv(series: Series, bandwidth: Bandwidth) -> Errors:
    if series.groups is not None:
        return Errors(series.groups_left_out(bandwidth))
    # No formula gives a likelihood's fit without one row. That of least squares is close to it
    # where ties share the weight, and leaving them all out would hide what they say of their x.
    if series.options.counts and series.size < TIED * len(series.starts):
        return leaving_out(0)(series, bandwidth)
    curve = series.curve(_with_own(bandwidth))
    leverages = series.leverages(curve)
    mean = float(leverages.mean())
    return Errors(series.left_out(curve, leverages), leverage=mean)


def gcv(series: Series, bandwidth: Bandwidth) -> Errors:
    curve = series.curve(bandwidth)
    mean = float(series.leverages(curve).mean())
    # Closer to interpolation, both the residuals and 1 - mean are mostly rounding.
    return Errors(series.residuals(curve), (1 - mean) ** -2 if mean < 0.9999 else math.inf, mean)


def aicc(series: Series, bandwidth: Bandwidth, stakes: Floats | None = None) -> Errors:
    """Hurvich, Simonoff and Tsai (1998), as exp(AICc - 1).

    A row gains by fitting itself as its weight times its variance, which the formula takes as even.
    """
    curve = series.curve(bandwidth)
    leverages = series.leverages(curve)
    trace = float(
        leverages.sum()
        if stakes is None
        else series.size * (leverages * stakes).sum() / stakes.sum()
    )
    room = series.size - trace - 2
    penalty = math.exp(min(2 * (trace + 1) / room, 600)) if room > 1e-6 else math.inf
    return Errors(series.residuals(curve), penalty, trace / series.size)


def fair_aicc(series: Series, bandwidth: Bandwidth) -> Errors:
    stakes = series.uneven_noise if series.evenly_weighted else series.samples.weights
    return aicc(series, bandwidth, stakes)


def leaving_out(gap: float) -> Criterion:
    return lambda series, width: Errors(series.residuals(series.curve(_with_own(width)), gap))


class Task(NamedTuple):
    """The series that share a bandwidth, or with `neighbors` a number of neighbours."""

    series: Sequence[Series]
    neighbors: bool
    tick: Callable[[], object]
    rough: bool = False  # whether a few percent from the optimum will do

    def window(self, h: Any) -> Bandwidth:
        return Neighbors(round(h)) if self.neighbors else h

    def with_options(self, **changes: object) -> "Task":
        return self._replace(series=[series.with_options(**changes) for series in self.series])

    def in_units(self, scores: Floats) -> Floats:
        """Mean squares of the standardised y, as those of y."""
        unit = np.exp(np.log(np.concatenate([series.units for series in self.series])).mean())
        with np.errstate(over="ignore"):
            result: Floats = scores * unit * unit
        return result

    def limits(self, gap: float) -> tuple[Any, Any]:
        """The widest and the narrowest to try."""
        first = self.series[0]
        if self.neighbors:
            most = max(min(series.size for series in self.series) - 1, 1)
            return most, min(first.options.degree + 1, most)
        if first.samples.x.axes > 1:
            return axes.limits(first.samples, first.options.kernel)[1:]
        span, step = 0.0, math.inf
        for series in self.series:
            gaps = series.samples.x.gaps()
            span, gaps = max(span, float(gaps.sum())), gaps[gaps > 0]
            if len(gaps):
                step = min(step, float(quantile(gaps[spread_rows(len(gaps), 0)], 0.25)))
        compact, ratio = TRAITS[first.options.kernel].compact, from_gaussian(first.options.kernel)
        widest = min(WIDEST * span * ratio, 1e307)
        if first.period:  # any wider, and a sample's images would weigh in its own estimate
            widest = first.period / (1 if compact else 2)
            step *= first.period / max(span, first.period)
        narrowest = max(0.9 * step, gap) if compact else max(NARROWEST * step, GAP_SHARE * gap)
        return max(widest, SMALLEST_BANDWIDTH), max(min(narrowest, widest), SMALLEST_BANDWIDTH)


class Scorer:
    """The geometric mean over the columns, so that their units do not matter.

    The first bandwidth is the widest. Rows that it cannot predict are no matter for any.
    """

    def __init__(self, task: Task, criterion: Criterion) -> None:
        self._task, self._criterion, self._first = task, criterion, True
        self._varies = any(series.varies.any() for series in task.series)
        self.leverage = 0.0  # the mean at the last bandwidth, if it is known

    def __call__(self, h: Any) -> float:
        self._task.tick()
        logs: list[float] = []
        for series in self._task.series:
            errors, penalty, self.leverage = self._criterion(series, self._task.window(h))
            if series.options.counts:
                y = series.samples.y
                errors = np.sqrt(deviances(series.options.family, y, y - errors))
            if self._first:
                series.discount(np.flatnonzero(np.isnan(errors.reshape(series.size, -1)[:, 0])))
            squares = series.mean_squares(errors)
            # A constant column is fitted at any bandwidth, so it has no say.
            for square, varies in zip(squares.tolist(), series.varies.tolist(), strict=True):
                logs.append(
                    math.log(square) + (math.log(penalty) if varies or not self._varies else 0)
                )
        self._first = False
        return math.exp(mean) if (mean := sum(logs) / len(logs)) < 700 else math.inf


class TooFewError(ValueError):
    """No bandwidth has a finite score."""


def minimise(task: Task, criterion: Criterion, method: str, gap: float = 0.0) -> Found:
    first = task.series[0]
    found = (_over_line if first.samples.x.axes == 1 else _over_axes)(task, criterion, method, gap)
    if not np.isfinite(found.scores).any():
        raise TooFewError(
            f"{method} can score no bandwidth: too few samples, or distinct x, for a fit of "
            f"degree {first.options.degree}. Give the bandwidth as a number."
        )
    return found


def _over_axes(task: Task, criterion: Criterion, method: str, gap: float) -> Found:
    """A search on a few of many samples gives only the start of one on them all."""
    first = task.series[0]
    count, options = first.samples.x.axes, first.options
    terms = (1 + count * options.degree) * (3 if options.counts else 1)
    tiled = options.kernel == "gaussian" and count == 2 and not (task.neighbors or options.counts)
    few = axes.affordable(count, terms, tiled, task.rough)
    parts = [s.take(axes.some_rows(s.size, few)) for s in task.series] if first.size > few else None
    some = task._replace(series=parts or task.series)
    if task.neighbors:
        found = _over_line(some, criterion, method, gap)
        widest, narrowest = np.atleast_1d(*task.limits(gap))
    else:
        start, widest, narrowest = axes.limits(first.samples, options.kernel)
        scorer = Scorer(some, criterion)
        search = axes.AxisSearch(scorer, widest, narrowest, lambda: scorer.leverage)
        found = search.all(start, count <= MOST_SEARCHED, task.rough).found(method)
    if not parts or not np.isfinite(found.scores).any():
        return found
    rows = axes.scored_count(first.size, few, tiled)
    scorer = Scorer(
        task._replace(series=[s.scoring(axes.some_rows(s.size, rows)) for s in task.series]),
        criterion,
    )
    shrink = axes.rate(few / first.size, count)
    start = np.atleast_1d(
        found.best * (shrink**count * first.size / few if task.neighbors else shrink)
    )
    search = axes.AxisSearch(
        lambda h: scorer(h[0] if task.neighbors else h),
        widest,
        narrowest,
        lambda: scorer.leverage,
    )
    found = search.near(start, tiled).found(method)
    if task.neighbors:
        return found._replace(best=round(found.best[0]), candidates=np.rint(found.candidates[:, 0]))
    return found


def _over_line(task: Task, criterion: Criterion, method: str, gap: float) -> Found:
    widest, narrowest = task.limits(gap)
    size = max(series.size for series in task.series)
    ratio, tolerance = next(effort[1:] for effort in EFFORT if size <= effort[0])
    options = task.series[0].options
    costly = task.rough and options.counts and size > MOST_FINE_COUNTS
    kinked = not (TRAITS[options.kernel].analytic or costly) and ratio < 2
    ratio = (ROUGH_RATIO if task.rough else ratio) ** (0.25 if kinked else 1)
    scorer, period = Scorer(task, criterion), task.series[0].period
    search = Search(scorer, whole=task.neighbors)

    def step(h: float) -> float:
        least, above = search.least, search(search.grid[-2:][0])
        if search(h) == math.inf and (least < math.inf or h < widest):
            return 0  # a narrower window predicts no more rows
        if task.neighbors and size <= EVERY_COUNT and not task.rough:
            return h / (h - 1)
        if search(h) > least and scorer.leverage and len(task.series) == 1:
            # If the best leaves just the noise, a narrower fit can only add its own variance.
            noise, margin = task.series[0].noise
            if least * (1 - scorer.leverage + margin) < noise < least * (1 + margin):
                return 0
        # The score rests between the scale of the data and that of an outlier, which may be long.
        idle = 64 * narrowest < h < widest / 8 and abs(search(h) - above) < 1e-9 * above
        if idle or (task.rough and h > widest / 8 and not task.neighbors and not period):
            return 4.0
        return max(ratio, 2) if h > widest / 3 and not task.neighbors else ratio

    search.descend(widest, narrowest, step)
    if search.least == math.inf:
        return search.found(widest, method)
    return search.found(search.minimum(None if task.rough else tolerance), method)
