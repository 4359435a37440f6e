"""The default bandwidth of a regression, which suits its criterion to the data and the target."""

from contextlib import suppress

import numpy as np

from .._data.arrays import Floats
from .._engine.curve import Curve
from .._engine.one_d import Request
from .._engine.robust import bisquare, usual_size
from .._noise.correlation import Correlation
from .._noise.series import LEAST_TURNS, Series
from .._spec.choice import Found
from .._spec.kernel import from_gaussian
from .._spec.window import Bandwidth, Neighbors
from .criteria import (
    Errors,
    Scorer,
    Task,
    TooFewError,
    fair_aicc,
    leaving_out,
    loocv,
    mallows,
    minimise,
)
from .pattern import beneath_pattern, least_squares

# At most this share of the rows go unscored for being isolated: those whose neighbours are this
# many times further than is usual.
ISOLATED_SHARE, ISOLATED = 0.02, 3.0

# Correlated noise gives a score chance dips at narrow bandwidths. This adds about half the fit's
# variance to it once more, which widens the usual choice by a tenth.
CAUTION = 0.4

# On a circle, a gap would take a phase out of every turn. Stretches of x are left out instead.
STRETCHES = 4

# Leave-one-out replaces AICc for so few samples if its error is this share of it. Of the bandwidths
# that it cannot tell apart, the widest is taken.
FEW_SAMPLES, CLEARLY_BETTER, AS_GOOD = 30, 0.3, 1.3

NEGLIGIBLE_ERROR = 1e-4  # of the variance of y
WIDENING = 1.2
ORDINARY_GAP = 20  # times the median, which the gaps of a million random x stay within

FEWEST_MEANS = 2**14  # that a long series with correlated noise is reduced to
MEANS_OF_MANY = 2**16  # and one with independent noise
POOLED_COUNTS = 2**12

OUTLIER_WINDOW = 21  # samples of the first robust fit; a third of them may be outliers
ROBUST_PASSES = 3

RESAMPLED_VALUES, MOST_RESAMPLES = 2**16, 8
UNSCORED_ENDS = 0.025  # of the rows at each end, where derivatives are mostly noise


def shared_correlation(task: Task) -> Correlation | None:
    """The median over the series, if at least half have correlated noise."""
    each = (series.correlation for series in task.series)
    found = sorted(filter(None, each), key=lambda one: (one.lag, one.gap))
    return found[len(found) // 2] if 2 * len(found) >= len(task.series) else None


def _discount_isolated(series: Series, lag: int) -> None:
    """Rows far from the rest are predicted badly, and would choose the bandwidth for all."""
    x, rows, reach = series.samples.x, np.arange(series.size), lag + series.options.degree + 2
    if series.period or series.size < 4 * reach or x.axes > 1:
        return
    after = rows if series.options.past else np.minimum(rows + reach, series.size - 1)
    spans = x.take(after).minus(x.take(np.maximum(rows - reach, 0)))
    if series.options.past:
        spans[:reach] = np.inf
    usual, rare = np.quantile(np.minimum(spans, 1e308), [0.5, 1 - ISOLATED_SHARE])
    series.discount(np.flatnonzero((spans / ISOLATED > usual) & (spans >= rare) & (usual > 0)))


def _for_curve(task: Task, correlation: Correlation | None) -> Found:
    first = task.series[0]
    terms = 1 + first.options.degree * first.samples.x.axes
    with suppress(TooFewError):
        if min(series.size for series in task.series) > terms + 2:
            return _scored(task, correlation)
    return Found(task.limits(0)[0], "widest")


def _if_clearly_better(task: Task, found: Found) -> Found:
    """AICc allows few samples few degrees of freedom, however little noise they have."""
    with suppress(TooFewError):
        other = minimise(task, loocv, "loocv")
        if (least := other.scores.min()) < CLEARLY_BETTER * Scorer(task, loocv)(found.best):
            return other._replace(best=other.candidates[other.scores <= AS_GOOD * least][-1])
    return found


def _scored(task: Task, correlation: Correlation | None) -> Found:
    first = task.series[0]
    if correlation and correlation.hides_signal:  # which no sample beyond a gap could predict
        if first.options.past or (first.options.counts and not correlation.season):
            return _scored(task, None)
        found = minimise(least_squares(task), mallows(correlation), "cp")
        return found._replace(gap=correlation.gap)
    plain = correlation is None and not first.options.past
    # Leaving rows out suits any weights, but in several dimensions the outermost would decide.
    fair = first.evenly_weighted or first.samples.x.axes > 1
    if plain and fair and first.groups is None and not first.options.counts:
        found = minimise(task, fair_aicc, "aicc")
        return _if_clearly_better(task, found) if first.size <= FEW_SAMPLES else found
    if correlation and correlation.gap and first.turns >= LEAST_TURNS:
        stretches = task._replace(series=[series.in_stretches(STRETCHES) for series in task.series])
        return minimise(stretches, loocv, "block")._replace(gap=correlation.gap)
    for series in task.series:
        _discount_isolated(series, correlation.lag if correlation else 0)
    if plain or first.groups is not None:
        return minimise(task, loocv, "loocv")
    if correlation is None:
        return minimise(task, leaving_out(0.0), "forward")
    lag, gap = correlation.lag, correlation.gap

    def cautious(series: Series, bandwidth: Bandwidth) -> Errors:
        leverage = float(series.leverages(series.curve(bandwidth)).mean())
        return leaving_out(gap)(series, bandwidth)._replace(penalty=1 + CAUTION * lag * leverage)

    method = "forward" if first.options.past else "block"
    return minimise(task, cautious, method, gap)._replace(gap=gap)


def without_outliers(series: Series, bandwidth: Bandwidth, kernel: str) -> Series:
    """Without the rows that stand far out from a robust fit, and from the noise round them."""
    options = series.options._replace(robust=ROBUST_PASSES, kernel=kernel, degree=1)
    curve = Curve(series.samples, bandwidth, series.period, options)
    sizes = np.abs(series.residuals(curve))
    if not (usual := usual_size(series.samples.y, sizes, curve.evidence)):
        return series.take(np.sort(curve.evidence().kept))
    sizes /= np.maximum(series.local_level(sizes), usual)
    weights = bisquare(sizes, np.zeros(series.size), curve.evidence)
    return series if weights is None else series.take(np.flatnonzero(weights > 0))


def _cleaned(task: Task) -> Task:
    """By a short robust fit, and then by one at the bandwidth that this leads to."""
    first = []
    for series in task.series:
        count = min(OUTLIER_WINDOW * series.samples.x.axes, series.size)
        first.append(without_outliers(series, Neighbors(count), "tricube"))
    rough = task._replace(series=first)
    window = task.window(_for_curve(rough, shared_correlation(rough)).best)
    return task._replace(
        series=[without_outliers(s, window, s.options.kernel) for s in task.series]
    )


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
        _discount_isolated(copy, lag)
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


def _by_means(task: Task) -> Found | None:
    """For very many samples, the choice for the means of short runs, if it leaves only noise."""
    series, step = task.series[0], len(task.series[0].starts) // MEANS_OF_MANY
    if step < 4 or len(task.series) > 1 or task.neighbors or series.options.past:
        return None
    noise, margin = series.noise
    if series.groups is not None or not noise:
        return None
    means = task._replace(series=[series.means(step)])
    found = _for_curve(means, None)
    left = np.log(series.mean_squares(series.residuals(series.curve(found.best)))).mean()
    units = np.log(means.series[0].units / series.units).mean()
    return (
        found._replace(scores=found.scores * np.exp(2 * units))
        if abs(np.exp(left) / noise - 1) < margin
        else None
    )


def _counts_by_means(task: Task) -> Found | None:
    """Likelihood fits are slow, so short runs are pooled: ever shorter, until the choice is wide
    against them. A pooled count is a count still."""
    first = task.series[0]
    if task.neighbors or first.groups is not None or first.samples.x.axes > 1:
        return None
    step = min(len(series.starts) for series in task.series) // POOLED_COUNTS
    if step > 1:  # least squares shows quickly whether such runs would hide a feature
        options = first.options._replace(family="gaussian", kernel="gaussian")
        plain = task._replace(series=[Series(s.samples, s.period, options) for s in task.series])
        width = (_by_means(plain) or _for_curve(plain, None)).best
        step = int(min(step, width / np.median(first.samples.x.take(first.starts).gaps()) / 3))
    while step > 1:
        pooled = task._replace(series=[series.means(step) for series in task.series])
        found, x = _for_curve(pooled, None), pooled.series[0].samples.x
        run = np.median(x.gaps()) if len(x.hi) > 1 else 0
        if found.best > 3 * from_gaussian(first.options.kernel) * run:
            return found
        step //= 8
    return None


def _spanning_gaps(task: Task, found: Found) -> Found:
    """With next to no noise the best fit passes through the samples, and is undefined between
    uneven ones. It is widened until it is not, while its error stays negligible."""
    series = task.series[0]
    if task.neighbors or series.samples.x.axes > 1 or series.options.past or series.options.counts:
        return found
    limit = NEGLIGIBLE_ERROR * series.samples.y.var(axis=0).min()
    if not (found.scores < limit).any():
        return found
    x = series.samples.x.take(series.starts)
    gaps = x.gaps()
    rows = np.flatnonzero(gaps < ORDINARY_GAP * np.median(gaps))
    at = x.take(rows.repeat(2)).plus(np.outer(gaps[rows], [0.25, 0.75]).ravel())
    best, out = found.best, np.empty((len(at.hi), *series.samples.y.shape[1:]))
    for h, score in zip(found.candidates, found.scores, strict=True):
        if h > WIDENING * best:
            narrower = series.curve(best / WIDENING)  # a margin for the places that are not tried
            if score > limit or not any(narrower.estimate(at, Request(extrapolate=False), out)):
                break
            best = h
    return found._replace(best=best)


def automatic(task: Task, derivative: int, robust: bool) -> Found:
    """An end of the range is a sound answer here: a straight line, or no noise."""
    if task.series[0].samples.x.axes > 1 and task.series[0].groups is None:
        task = task._replace(series=[series.without_copies() for series in task.series])
    if robust:
        task = _cleaned(task)
    correlation = None if task.series[0].groups is not None else shared_correlation(task)
    first = task.series[0]
    if derivative and first.samples.x.axes == 1 and not first.options.counts:
        return _for_derivative(task, correlation, derivative)._replace(trouble="")
    whole = task.neighbors or first.options.past or first.turns >= LEAST_TURNS
    if correlation and not (whole or correlation.hides_signal):
        # Samples within the reach of the correlation say little apart, and leaving gaps is slow.
        step = min(correlation.lag, min(series.size for series in task.series) // FEWEST_MEANS)
        if step > 1:
            task = task._replace(series=[series.means(step) for series in task.series])
            correlation = Correlation(-(-correlation.lag // step), 1.1 * correlation.gap)
    shortcut = _counts_by_means if first.options.counts else _by_means
    found = (not correlation and shortcut(task)) or _for_curve(task, correlation)
    found = _spanning_gaps(task, beneath_pattern(task, found))
    if derivative and not task.neighbors:  # from the best rate for the curve to that for a slope
        power = 1 / (first.samples.x.axes + 4) - 1 / (first.samples.x.axes + 6)
        found = found._replace(best=found.best * first.size**power)
    return found._replace(trouble="", scores=task.in_units(found.scores))
