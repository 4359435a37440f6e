"""One window, where no ladder serves: of neighbours or the past, on axes, or for a derivative.

The steps are: leave out what must not count, diagnose the noise, pool a long series, choose the
criterion, and search. The search is rough, since the error is flat near its least.
"""

import math
from contextlib import suppress

import numpy as np

from .._data.arrays import Floats
from .._engine.curve import Curve
from .._engine.fit import Request
from .._noise.correlation import Correlation
from .._noise.details import quantile
from .._noise.series import LEAST_TURNS, Series
from .._spec.choice import Found
from .._spec.kernel import from_gaussian
from .._spec.window import Bandwidth, Neighbors
from .criteria import Errors, Task, TooFewError, fair_aicc, leaving_out, loocv, minimise

OUTLIER_WINDOW = 21  # samples of the first robust fit; a third of them may be outliers
ROBUST_PASSES = 3  # as in Cleveland's LOWESS

FEWEST_POOLED = 2**12  # distinct x, from which pooling saves time
LEAST_RUNS = 4  # in the Gaussian bandwidth; their means then add under 1% to the kernel's variance

FEW_SAMPLES = 30  # up to which AICc allows too few degrees of freedom for a clean curve

# At most this share of the rows go unscored for being isolated: those whose neighbours are this
# many times further than is usual.
ISOLATED_SHARE, ISOLATED = 0.02, 3.0

# Correlated noise gives a score chance dips at narrow bandwidths. This adds about half the fit's
# variance to it once more, which widens the usual choice by a tenth.
CAUTION = 0.4

# On a circle, a gap would take a phase out of every turn. Stretches of x are left out instead.
STRETCHES = 4

RESAMPLED_VALUES, MOST_RESAMPLES = 2**16, 8  # for a derivative; more hardly steady the choice
UNSCORED_ENDS = 0.025  # of the rows at each end, where derivatives are mostly noise


def automatic(task: Task, derivative: int, robust: int) -> Found:
    """An end of the range is a sound answer here: a straight line, or no noise."""
    task = _cleaned(task._replace(rough=True), robust > 0)
    first, axes = task.series[0], task.series[0].samples.x.axes
    correlation = None if first.groups is not None else shared_correlation(task)
    if derivative and axes == 1 and not first.options.counts:
        return _for_derivative(task, correlation, derivative)._replace(trouble="")
    found = _for_curve(task, correlation)
    if derivative and not task.neighbors:  # from the best rate for the curve to that for a slope
        found = found._replace(best=found.best * first.size ** (1 / (axes + 4) - 1 / (axes + 6)))
    return found._replace(trouble="", scores=task.in_units(found.scores))


def _cleaned(task: Task, robust: bool) -> Task:
    """Outliers are found by a short robust fit, then by one at the bandwidth that it leads to."""
    axes = task.series[0].samples.x.axes
    if axes > 1 and task.series[0].groups is None:  # along one axis, the diagnosis sees copies
        task = task._replace(series=[series.without_copies() for series in task.series])
    if not robust:
        return task
    count = OUTLIER_WINDOW * axes
    first = task._replace(
        series=[without_outliers(s, Neighbors(min(count, s.size)), "tricube") for s in task.series]
    )
    window = task.window(_for_curve(first, shared_correlation(first)).best)
    return task._replace(
        series=[without_outliers(s, window, s.options.kernel) for s in task.series]
    )


def without_outliers(series: Series, bandwidth: Bandwidth, kernel: str) -> Series:
    """Without the rows that stand far out from a robust fit, and from the noise round them."""
    options = series.options._replace(robust=ROBUST_PASSES, kernel=kernel, degree=1)
    curve = Curve(series.samples, bandwidth, series.period, options)
    sizes = np.abs(series.residuals(curve))
    if not (usual := curve.usual_size(sizes)):
        return series.take(np.flatnonzero(curve.weights(-1)))
    sizes /= np.maximum(series.local_level(sizes), usual)
    weights = curve.robustness(sizes)
    return series if weights is None else series.take(np.flatnonzero(weights > 0))


def shared_correlation(task: Task) -> Correlation | None:
    """The median over the series, if at least half have correlated noise."""
    each = (series.correlation for series in task.series)
    found = sorted(filter(None, each), key=lambda one: (one.lag, one.gap))
    return found[len(found) // 2] if 2 * len(found) >= len(task.series) else None


def _for_curve(task: Task, correlation: Correlation | None) -> Found:
    return _pooled(task, correlation) or _scored(task, correlation)


def _pooled(task: Task, correlation: Correlation | None) -> Found | None:
    """The choice for the means of runs that hide no signal, and are short against that choice."""
    first = task.series[0]
    if first.options.past or first.groups is not None or first.samples.x.axes > 1:
        return None
    if task.neighbors and any(2 * len(series.starts) < series.size for series in task.series):
        return None  # the runs would differ too much in their numbers of rows
    if correlation and first.turns >= LEAST_TURNS:
        return None
    if min(len(series.starts) for series in task.series) < FEWEST_POOLED:
        return None
    whole = task.series if correlation else [series.wrapped() for series in task.series]
    count = min(len(series.starts) for series in whole)
    step = int(LEAST_RUNS * math.sqrt(count / FEWEST_POOLED))
    step = min(step, correlation.lag) if correlation else step
    while step > 1:
        means = task._replace(series=[series.means(step) for series in whole])
        reach = correlation and Correlation(-(-correlation.lag // step), 1.1 * correlation.gap)
        found = _scored(means, reach)
        if task.neighbors:  # they lie on both sides
            rows = first.size / means.series[0].size
            found, run = found.scaled_counts(rows), 2 * rows
        else:
            run = float(quantile(means.series[0].samples.x.gaps(), 1 - ISOLATED_SHARE))
        short = found.best > LEAST_RUNS * from_gaussian(first.options.kernel) * run
        # No signal can be seen within the reach of a correlation. With none, one that is too quick
        # for the means is worth following if it outweighs the noise that this would take up.
        missed = (series.missed_by(task.window(found.best)) for series in whole)
        if short and (correlation or all(one < 1 / (LEAST_RUNS * step) for one in missed)):
            ratios = [m.units / s.units for m, s in zip(means.series, task.series, strict=True)]
            units = math.exp(2 * np.log(np.concatenate(ratios)).mean())
            return found._replace(scores=found.scores * units)
        step //= LEAST_RUNS
    return None


def _scored(task: Task, correlation: Correlation | None) -> Found:
    first = task.series[0]
    terms = 1 + first.options.degree * first.samples.x.axes
    with suppress(TooFewError):
        if min(series.size for series in task.series) > terms + 2:
            return _under_correlation(task, correlation) if correlation else _independent(task)
    return Found(task.limits(0)[0], "widest")


def _independent(task: Task) -> Found:
    first = task.series[0]
    # Leaving rows out suits any weights, but in several dimensions the outermost would decide.
    suits = first.samples.x.axes > 1 or first.evenly_weighted
    squares = first.groups is None and not (first.options.past or first.options.counts)
    if squares and suits and first.size > FEW_SAMPLES:
        return minimise(task, fair_aicc, "aicc")
    _discount_isolated(task, 0)
    if first.options.past and first.groups is None:
        return minimise(task, leaving_out(0.0), "forward")
    return minimise(task, _few_left_out if first.size <= FEW_SAMPLES else loocv, "loocv")


def _few_left_out(series: Series, bandwidth: Bandwidth) -> Errors:
    """The score of few samples has chance dips, so the fit's variance is added once more."""
    errors = loocv(series, bandwidth)
    return errors._replace(penalty=1 + errors.leverage)


def _under_correlation(task: Task, correlation: Correlation) -> Found:
    first, lag, gap = task.series[0], correlation.lag, correlation.gap

    def cautious(series: Series, bandwidth: Bandwidth) -> Errors:
        leverage = float(series.leverages(series.curve(bandwidth)).mean())
        return leaving_out(gap)(series, bandwidth)._replace(penalty=1 + CAUTION * lag * leverage)

    if gap and first.turns >= LEAST_TURNS:
        stretches = [series.in_stretches(STRETCHES) for series in task.series]
        found = minimise(task._replace(series=stretches), loocv, "block")
    else:
        _discount_isolated(task, lag)
        found = minimise(task, cautious, "forward" if first.options.past else "block", gap)
    return found._replace(gap=gap)


def _discount_isolated(task: Task, lag: int) -> None:
    """Rows far from the rest are predicted badly, and would choose the bandwidth for all."""
    for series in task.series:
        x, rows, reach = series.samples.x, np.arange(series.size), lag + series.options.degree + 2
        if series.period or series.size < 4 * reach or x.axes > 1:
            continue
        after = rows if series.options.past else np.minimum(rows + reach, series.size - 1)
        spans = x.take(after).minus(x.take(np.maximum(rows - reach, 0)))
        if series.options.past:
            spans[:reach] = np.inf
        usual, rare = (quantile(np.minimum(spans, 1e308), p) for p in (0.5, 1 - ISOLATED_SHARE))
        series.discount(np.flatnonzero((spans / ISOLATED > usual) & (spans >= rare) & (usual > 0)))


def _for_derivative(task: Task, correlation: Correlation | None, derivative: int) -> Found:
    """No sample shows a derivative. So a local cubic stands in for the truth, its residuals with
    random signs for the noise, and the bandwidth is the one that recovers its derivative best."""
    kernel = task.series[0].options.kernel if task.neighbors else "gaussian"  # has no empty window
    pilots = task.with_options(degree=3, side="both", kernel=kernel)
    pilot = _for_curve(pilots, correlation)
    lag, rng = correlation.lag if correlation else 0, np.random.default_rng(0)
    truths: dict[Series, Floats] = {}
    for own, series in zip(task.series, pilots.series, strict=True):
        curve = series.curve(task.window(pilot.best))
        noise = series.residuals(curve).reshape(series.size, -1)
        count = min(max(RESAMPLED_VALUES // noise.size, 1), MOST_RESAMPLES)
        starts = series.starts[:: 1 + 4 * lag]
        signs = rng.choice([0, -2], (len(starts), count)).repeat(
            np.diff(starts, append=len(noise)), 0
        )
        y = series.samples.y.reshape(*noise.shape, 1) + noise[..., None] * signs[:, None]
        copy = Series(series.samples._replace(y=y.reshape(len(y), -1)), own.period, own.options)
        truth = series.answers(curve, Request(derivative=derivative)).reshape(noise.shape)
        truths[copy] = truth.repeat(count, axis=1) / copy.units
        ends = 0 if own.period else int(UNSCORED_ENDS * copy.size)
        copy.discount(np.r_[:ends, copy.size - ends : copy.size])
        copy.discount(np.flatnonzero(np.isnan(truth[:, 0])))
    if not all(np.isfinite(truth).any() for truth in truths.values()):
        return Found(task.limits(0)[0], "widest")
    span = float(task.series[0].samples.x.gaps().sum())

    def criterion(series: Series, bandwidth: Bandwidth) -> Errors:
        errors = (
            series.answers(series.curve(bandwidth), Request(derivative=derivative)) - truths[series]
        )
        for _ in range(derivative):  # per range of x, so that the squares stay in range
            errors *= span
        return Errors(errors)

    return minimise(task._replace(series=list(truths)), criterion, "bootstrap")._replace(
        gap=pilot.gap
    )
