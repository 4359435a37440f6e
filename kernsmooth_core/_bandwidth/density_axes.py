"""The selectors of a density's Gaussian bandwidths in several dimensions."""

import math
from collections.abc import Callable

import numpy as np

from .._data.arrays import Floats, Rows, dot
from .._data.coordinates import Coordinates, joined
from .._data.samples import Samples
from .._engine.curve import Curve
from .._engine.fit import Request
from .._noise.summary import Summary, without_atoms
from .._spec.choice import Found
from .._spec.options import Options
from .axes import AxisSearch, affordable, marginals, rate, scored_count, some_rows, summaries
from .density_rules import LEAST_OF_STEP, STRAY, Problem, auto

# Of the bandwidths that each axis suggests alone, the range that "auto" tries. Axes that move
# together call for narrower ones.
AUTO_RANGE = (0.25, 1.25)

# Columns are correlated from this coefficient, if it is so many standard errors from 0. Below it,
# a matrix would lower the error by under 5%.
CORRELATED, ERRORS = 0.3, 3
OUTLYING = 6  # robust deviations; a row beyond them has no say in the correlations
COLLINEAR = 1e-9  # the least eigenvalue of the correlations, below which there is no density
MOST_LOG_VOLUME = 300  # of the columns' spreads; beyond it, a covariance may overflow
SAME_SCORE = 0.02  # a matrix is taken unless it scores worse by this share

# The region may hold fewer samples, each left out, by so much, and by so much over sqrt(n): the
# standard error of that share.
REGION, SHORTFALL, CHANCE_SHORTFALL = 0.95, 0.015, 0.2
DRAWS = 2000  # from the estimate, to find the region's level
WIDENINGS = 2 ** (np.arange(21) / 4)


def _normal_rule(d: int, n: float) -> float:
    return math.pow(4 / ((d + 2) * n), 1 / (d + 4))


def _rule(method: str, axes: list[Summary]) -> Floats:
    d, n = len(axes), axes[0].size
    if method == "normal_reference":
        return np.array([axis.deviation * _normal_rule(d, n) for axis in axes])
    factor = math.pow(n, -1 / (d + 4)) if method == "scott" else _normal_rule(d, n)
    return np.array([axis.spread(1.34) * factor for axis in axes])


def _each_alone(columns: list[Samples], options: Options) -> tuple[Floats, bool]:
    """What each column would choose, at the rate for all; and whether any has a point mass."""
    d, widths, atoms = len(columns), [], False
    for column in columns:
        x, _, weights = without_atoms(column)
        problem = Problem(Summary(x, weights), options, None, None, 1, lambda: None)
        wider = _normal_rule(d, problem.n) / _normal_rule(1, problem.n)
        widths.append(auto(problem).best * problem.scale * wider)
        atoms |= len(x.hi) < len(column.y)
    return np.array(widths), atoms


def _scorer(
    method: str, samples: Samples, options: Options, scales: Floats, count: int
) -> Callable[[Floats], float]:
    """Scores are for x in multiples of the scales, at so many of the distinct x. Rows that tie are
    left out together."""
    weights = np.ones(len(samples.y)) if samples.weights is None else samples.weights
    shares, starts = weights / weights.max(), samples.x.starts_of_ties()
    total, scored = float(shares.sum()), some_rows(len(starts), count)
    x, shares = samples.x.take(starts[scored]), np.add.reduceat(shares, starts) / total
    rest, shares = max(1 - dot(shares, shares), 1e-16), shares[scored]
    volume, counted = float(np.log(scales).sum()), shares / shares.sum()

    def logs(widths: Floats, gap: float = -1, rows: Rows | None = None) -> Floats:
        at = x if rows is None else x.take(rows)
        curve, out = Curve(samples, widths, None, options), np.empty(len(at.hi))
        curve.estimate(at, Request("log_density", gap=gap, total=total), out)
        return out + volume

    def others(widths: Floats) -> Floats:
        """The logarithm of the estimate at each x, from the samples elsewhere."""
        own = np.log(shares) - np.log(widths / scales * math.sqrt(2 * math.pi)).sum()
        whole = logs(widths)
        rows = np.flatnonzero(whole - own < 1e-3)  # where the difference cancels
        whole += np.log1p(-np.exp(np.minimum(own - whole, -1e-3)))
        whole[rows] = logs(widths, 0, rows)
        return whole

    if method == "mlcv":
        near = counted * (others(scales) >= -(STRAY**2) / 2)
        counted = near / near.sum() if near.sum() > 0.5 else counted
        return lambda widths: dot(counted, np.log1p(-shares) - others(widths).clip(-1e300))
    return lambda widths: dot(
        counted, np.exp(logs(widths * math.sqrt(2))) - 2 * np.exp(others(widths)) / rest
    )


def choose_axes(
    samples: Samples, method: str, options: Options, bounded: bool, tick: Callable[[], object]
) -> Found:
    """For samples in order. "auto" gives a covariance matrix where columns are correlated."""
    gaussian = options._replace(kernel="gaussian")
    found = _along_axes(samples, method, gaussian, tick)
    if method != "auto":
        return found
    turns = options.kernel == "gaussian" and not bounded and len(found.scores)
    if turns and (frame := _principal_axes(samples)):
        turned, back = frame
        other = _along_axes(turned, method, gaussian, tick)
        scores = other.scores / abs(np.linalg.det(back))
        if len(scores) and scores.min() < (1 - SAME_SCORE) * found.scores.min():
            root = _widened(turned, other.best, gaussian, tick)[:, None] * back
            steps = [LEAST_OF_STEP * Summary(*one[::2]).resolution for one in marginals(samples)]
            # Along a rounded column, a thin kernel would show the steps, and score well for it.
            if (np.linalg.norm(np.linalg.inv(root), axis=1) * steps <= 1).all():
                candidates = np.sqrt(other.candidates**2 @ back**2)
                return other._replace(best=root.T @ root, candidates=candidates, scores=scores)
    return found._replace(best=_widened(samples, found.best, gaussian, tick))


def _principal_axes(samples: Samples) -> tuple[Samples, Floats] | None:
    """If columns are correlated: the samples along those axes, and the matrix that turns back."""
    x = samples.x.minus(samples.x.take(np.array([len(samples.y) // 2])))
    x -= np.median(x, axis=0)
    spreads = np.array([Summary(*one[::2]).spread() for one in marginals(samples)])
    if np.abs(np.log(spreads)).sum() > MOST_LOG_VOLUME:
        return None
    weights = np.ones(len(x)) if samples.weights is None else samples.weights
    weights = np.where((np.abs(x) < OUTLYING * spreads).all(axis=1), weights / weights.max(), 0)
    bulk = np.flatnonzero(weights > 1e-100)
    if len(bulk) <= 2 * len(spreads) or (size := weights.sum() ** 2 / dot(weights, weights)) < 2:
        return None
    covariance = np.cov(x[bulk].T, aweights=weights[bulk])
    deviations = np.sqrt(covariance.diagonal())
    if not deviations.all():
        return None
    correlations = covariance / deviations / deviations[:, None]
    variances, axes = np.linalg.eigh(correlations)
    strongest = np.abs(np.triu(correlations, 1)).max()
    if strongest < max(CORRELATED, math.tanh(ERRORS / math.sqrt(size))) or variances[0] < COLLINEAR:
        return None
    turned = Samples.of(Coordinates(x / deviations @ axes), samples.weights)
    if not np.isfinite(turned.x.hi).all():
        return None
    return turned.in_order(1), axes.T * deviations


def _scored_count(size: int, axes: int) -> int:
    few = affordable(axes, 1, axes == 2)
    return size if size <= few else scored_count(size, few, axes == 2)


def _widened(
    samples: Samples, widths: Floats, options: Options, tick: Callable[[], object]
) -> Floats:
    """Until the densest region that holds `REGION` of the estimate holds about as many new samples.

    The squared error heeds only the densest clusters, and leaves the rest as specks.
    """
    (x, _, weights), size = samples, len(samples.y)
    rows = some_rows(size, _scored_count(size, len(widths)))
    shares = np.ones(size) if weights is None else weights / weights.max()
    total, rng = float(shares.sum()), np.random.default_rng(0)
    centres = x.take(np.searchsorted(np.cumsum(shares), (np.arange(DRAWS) + 0.5) * total / DRAWS))
    noise = rng.standard_normal(centres.hi.shape)
    own = shares[rows]
    wanted = (REGION - SHORTFALL) * own.sum() - CHANCE_SHORTFALL * math.sqrt(dot(own, own))
    for factor in WIDENINGS:
        tick()
        tried, logs = widths * factor, np.empty(len(rows) + DRAWS)
        at = joined([x.take(rows), centres.plus(noise * tried, exact=False)])
        Curve(Samples.of(x, weights), tried, None, options).estimate(
            at, Request("log_density", total=1), logs
        )
        sums = np.exp(logs + np.log(tried * math.sqrt(2 * math.pi)).sum())  # of kernels of peak 1
        level = np.quantile(sums[len(rows) :], 1 - REGION)
        if own[sums[: len(rows)] - own >= level * (1 - own / total)].sum() >= wanted:
            break
    widened: Floats = widths * factor
    return widened


def _along_axes(
    samples: Samples, method: str, options: Options, tick: Callable[[], object]
) -> Found:
    """A bandwidth for each axis."""
    if method in ("sheather_jones", "isj"):
        raise ValueError(f'"{method}" is for one dimension. For several, use "auto" or "lscv".')
    found = summaries(columns := marginals(samples))
    if None in found:
        raise ValueError(
            f"Column {found.index(None)} of x is constant, as with 1 sample, so there is no spread "
            "to choose a bandwidth from. Give the bandwidths as numbers."
        )
    axes = list(filter(None, found))
    if method not in ("auto", "lscv", "mlcv"):
        return Found(_rule(method, axes), method)
    start, atoms = _each_alone(columns, options) if method == "auto" else (_rule("scott", axes), 0)
    if atoms:  # cross-validation would narrow every axis to resolve them
        return Found(start, "marginal")
    size, few = len(samples.y), affordable(len(axes), 1, len(axes) == 2)
    steps = np.array([LEAST_OF_STEP * axis.resolution for axis in axes])
    lowest, highest = AUTO_RANGE if method == "auto" else (1e-2, 10)
    name, some = "lscv" if method == "auto" else method, samples.take(some_rows(size, few))
    if len(some.x.starts_of_ties()) < 2:
        return Found(start, "scott")

    def search(samples: Samples, shrink: float) -> AxisSearch:
        score = _scorer(name, samples, options, start, _scored_count(len(samples.y), len(axes)))
        narrowest = np.maximum(lowest * start, steps) / shrink
        widest = np.maximum(highest * start / shrink, 1.01 * narrowest)
        return AxisSearch(lambda widths: (tick(), score(widths))[1], widest, narrowest)

    shrink = rate(len(some.y) / size, len(axes))
    done = search(some, shrink).all(start / shrink, method != "auto", rough=False)
    if size > few:
        done = search(samples, 1).near(done.best * shrink, each=False)
    result, volume = done.found(name), np.log(start).sum()
    with np.errstate(over="ignore"):
        scores = result.scores + volume if name == "mlcv" else result.scores * np.exp(-volume)
    return result._replace(scores=scores)
