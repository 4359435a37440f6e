"""The noise in one series, from the residuals of a fit: its variance, and its correlation."""

import math
from typing import Any, NamedTuple

import numpy as np

from .._data.arrays import Floats, Rows
from .._data.coordinates import Coordinates
from .._data.samples import Samples
from .._engine.blend import Blend
from .._engine.curve import Curve
from .._engine.fit import Request
from .._spec.kernel import from_gaussian
from .._spec.window import Neighbors
from .correlation import Correlation
from .rounding import Rounding
from .season import Season
from .series import LEAST_TURNS, Series

# A narrower fit would follow correlated noise, and leave little of it in the residuals.
LEAST_GAPS, LEAST_LAGS = 2, 8

# A window's own residuals may be few or none, so its variance also rests on so many degrees of
# freedom from the nearest rows. Those are the fewest with which Student's t has a variance.
BORROWED = 3.0
NEAREST_ROWS = 6  # that lend them: their residuals overlap, and count about half
SPARE_ROWS = 2  # beyond the terms of the line that such a residual is taken from
SPARSE = 0.05  # the leverage below which less than 1% of a variance is borrowed
LEAST_FREE = 1e-8  # the share of its variance, below which a residual is mostly rounding

LEAST_SLOPE = 0.1  # that pseudo-residuals are divided by
CLIPPED = 0.99  # the quantile of the residuals' sizes, so that no outlier hides a correlation

LAGS_PER_BLOCK = 8  # long correlations are modelled on the sums of blocks
MOST_ORDER = 32  # of the autoregression
# The factor of a seasonal autoregression has about n (1 - decay) / 2 degrees of freedom. Second
# differences halve that, and so does a decay that is estimated apart from the first correlation.
SEASONAL_DOUBT = 8
FREQUENCIES = np.r_[0, np.geomspace(1e-6, 0.5, 600)]  # in cycles per block


class NoResidualsError(ValueError):
    """The fit interpolates."""


class Spectrum(NamedTuple):
    """How correlation changes the variance of a smooth."""

    widths: Floats  # effective numbers of samples, ascending
    factors: Floats
    squares: float  # the sum of the squared correlations, by which a variance is less certain
    freedom: float  # the degrees of freedom of the factors

    def factor(self, effective_samples: Floats) -> Floats:
        return np.interp(np.log(effective_samples), np.log(self.widths), self.factors)


class Noise(NamedTuple):
    pooled: float  # the variance
    freedom: float  # and its degrees of freedom
    variances: Floats | None  # a rough one for each row, unless the noise is constant
    residuals: Floats
    free: Floats  # their variances, over that of the noise
    spectrum: Spectrum | None = None
    rounding: Rounding | None = None


def estimate_noise(series: Series, bandwidth: Any, robust: int, kind: str) -> Noise:
    constant = kind == "constant"
    correlation = series.correlation if kind in ("auto", "correlated") else None
    season, rounding = (correlation.season, correlation.rounding) if correlation else (None, None)
    if correlation and season:  # which shows without a wider fit
        correlation = correlation.rest
    if kind == "correlated":
        correlation = correlation or Correlation(1, 0.0)
    if correlation and isinstance(bandwidth, Neighbors):
        bandwidth = Neighbors(min(max(bandwidth.size, LEAST_LAGS * correlation.lag), series.size))
    elif correlation and correlation.gap and series.turns < LEAST_TURNS:
        least = LEAST_GAPS * correlation.gap * from_gaussian(series.options.kernel)
        least = min(least, series.period or math.inf)
        bandwidth = (
            bandwidth.scaled(1, least) if isinstance(bandwidth, Blend) else max(bandwidth, least)
        )
    curve = series.curve(bandwidth)
    leverages = series.leverages(curve)
    y, residuals = (
        _without_outliers(series, bandwidth, robust)
        if robust
        else (series.samples.y, series.residuals(curve))
    )
    free = 1 - leverages
    if constant:
        free += series.answers(curve, Request("variance")) - leverages
    freedom = float(free.sum())
    if isinstance(bandwidth, Blend) and freedom < BORROWED < series.size - 1:
        # It all but interpolates, and the rows' neighbours show how far that may be off.
        variances = _nearby_variances(series, y, bandwidth, np.arange(series.size))
        spread = np.sqrt(variances) * np.where(np.arange(series.size) % 2, 1, -1)
        return Noise(float(variances.mean()), BORROWED, variances, spread, np.ones(series.size))
    if not freedom > 0.5:
        raise NoResidualsError(
            "The fit of one degree higher passes through every sample, so it leaves no residuals "
            "to estimate the noise from. An interval needs a wider bandwidth or more samples."
        )
    squares = np.square(residuals)
    pooled = float(squares.sum()) / freedom
    if constant:
        return Noise(pooled, freedom, None, residuals, free)
    # A row shows the less of its noise, the more it sets its own estimate. The squared leverages
    # of a window sum to about 1.
    lent, borrowed = pooled * leverages, BORROWED * leverages**2
    if len(sparse := np.flatnonzero(leverages > SPARSE)):
        lent[sparse] = np.fmax(lent[sparse], _nearby_variances(series, y, bandwidth, sparse))
    variances = (squares + borrowed * lent) / (free + borrowed)
    spectrum = None
    if correlation and correlation.copies:
        factors = np.array([1, correlation.copies])
        spectrum = Spectrum(factors, factors, correlation.copies, freedom)
    elif correlation and pooled:
        spectrum = _spectrum(series, residuals, freedom, correlation, season)
    if season:
        spectrum = _with_season(series, season, spectrum)
    return Noise(pooled, freedom, variances, residuals, free, spectrum, rounding)


def _nearby_variances(series: Series, y: Floats, bandwidth: Any, rows: Rows) -> Floats:
    """The noise round some rows, however sparse they are: how far the nearest rows lie from lines
    through their own neighbours. A bend that so few samples cannot tell from noise counts too."""
    x = series.samples.x
    if x.axes > 1 and not isinstance(bandwidth, Neighbors):
        widths = np.sqrt(bandwidth.diagonal()) if bandwidth.ndim == 2 else bandwidth
        x = Coordinates(x.minus(x.take(rows[:1])) * (widths.min() / widths))
    options = series.options._replace(kernel="uniform", degree=1, side="both", method="auto")
    lines = Series(Samples(x, y, None), series.period, options)
    curve = lines.curve(Neighbors(1 + x.axes + SPARE_ROWS))
    free = 1 - lines.leverages(curve)
    if not len(known := np.flatnonzero(free > LEAST_FREE)):
        return np.zeros(len(rows))
    squares = np.square(lines.residuals(curve)[known] * lines.units[0]) / free[known]
    means = lines.with_options(degree=0)
    curve = means.curve(Neighbors(NEAREST_ROWS), Samples(x.take(known), squares, None))
    curve.estimate(x.take(rows), Request(), out := np.empty(len(rows)))
    return out


def _without_outliers(series: Series, bandwidth: Any, passes: int) -> tuple[Floats, Floats]:
    """y with its outliers drawn in, and Huber's pseudo-residuals, whose plain smooth varies as the
    robust one does."""
    curve = Curve(series.samples, bandwidth, series.period, series.options._replace(robust=passes))
    y, residuals = series.samples.y, series.residuals(curve)
    if (weights := curve.robustness(residuals)) is None:
        weights = np.sign(curve.weights(-1))  # there is no noise, but for the rejected rows
    slopes = 5 * weights - 4 * np.sqrt(weights)  # of the residual times its weight
    local = series.with_options(degree=0).curve(bandwidth, series.samples._replace(y=slopes))
    # Where the noise is large against the cutoff, the fit has little hold on it.
    pseudo: Floats = residuals * weights / np.maximum(series.answers(local, Request()), LEAST_SLOPE)
    return y - residuals * (1 - weights), pseudo


def _with_season(series: Series, season: Season, rest: Spectrum | None) -> Spectrum:
    """The spectrum of a season, times that of its innovations."""
    lags, correlations = season.correlations()
    widths = 1 / (2 * FREQUENCIES[:0:-1])
    factors = 1 + 2 * np.sinc(lags / widths[:, None]) @ correlations
    widths *= max(series.turns, 1) * series.size / len(series.starts)
    squares = 1 + 2 * float(correlations @ correlations)
    freedom = len(series.starts) * (1 - season.decay) / SEASONAL_DOUBT
    if not rest:
        return Spectrum(widths, factors, squares, freedom)
    freedom = 1 / (1 / freedom + 1 / rest.freedom)
    return Spectrum(widths, factors * rest.factor(widths), squares * rest.squares, freedom)


def _spectrum(
    series: Series,
    residuals: Floats,
    freedom: float,
    correlation: Correlation,
    season: Season | None,
) -> Spectrum:
    """From an autoregression of the residuals, in the order of x."""
    starts = np.arange(0, len(series.starts), max(correlation.lag // LAGS_PER_BLOCK, 1))
    if series.samples.weights is not None:
        residuals = residuals * np.sqrt(series.samples.weights)
    limit = np.quantile(np.abs(residuals), CLIPPED) or math.inf
    residuals = np.clip(residuals, -limit, limit)
    sums = np.add.reduceat(residuals, series.starts)
    if season:
        innovations = season.innovations(sums)
        sums = innovations * (sums.std() / (innovations.std() or 1))
    sums, block = np.add.reduceat(sums, starts), series.size / len(starts)
    count = len(sums)
    lags = range(min(MOST_ORDER, count // 8) + 1)
    seen = np.array([np.einsum("i,i", sums[lag:], sums[: count - lag]) for lag in lags])
    seen /= np.einsum("i,i", residuals, residuals)
    order = _best_order(seen, count)
    # The fit has taken the lowest frequencies out of the residuals. They are put back.
    taken = min(1.2 * (1 - freedom / series.size) * block, 0.5) / 2
    covariances, waves = seen[: order + 1], np.sinc(2 * taken * np.arange(order + 1))
    for _ in range(4):
        lost = 2 * taken * np.interp(taken, FREQUENCIES, _power(covariances))
        covariances = seen[: order + 1] + min(lost, seen[0]) * waves
    power = _power(covariances) * freedom / series.size
    steps = np.diff(FREQUENCIES)
    means = np.cumsum(steps * (power[1:] + power[:-1]) / 2) / FREQUENCIES[1:]
    # A smooth of m effective samples passes the frequencies up to 1 / (2 m), in each period.
    widths = max(series.turns, 1) * block / (2 * FREQUENCIES[1:])
    squares = block * (2 * seen[1:] @ seen[1:] / seen[0] ** 2 + 1)
    certainty = count / (2 * max(means[0] / seen[0], 1) + 2 * order)
    return Spectrum(widths[::-1], means[::-1], float(squares), max(float(certainty), 2))


def _autoregression(covariances: Floats) -> tuple[Floats, float]:
    """The coefficients and the variance of the innovations, by the Yule-Walker equations."""
    from scipy.linalg import solve_toeplitz

    terms = solve_toeplitz(covariances[:-1], covariances[1:]) if len(covariances) > 1 else []
    return np.array(terms), max(float(covariances[0] - terms @ covariances[1:]), 1e-300)


def _best_order(covariances: Floats, count: int) -> int:
    """By the criterion of Hannan and Quinn."""
    cost = 2 * math.log(math.log(max(count, 16))) / count
    return min(
        range(len(covariances)),
        key=lambda order: math.log(_autoregression(covariances[: order + 1])[1]) + cost * order,
    )


def _power(covariances: Floats) -> Floats:
    terms, variance = _autoregression(covariances)
    turns = np.exp(2j * np.pi * np.outer(FREQUENCIES, np.arange(1, len(covariances))))
    power: Floats = variance / np.abs(1 - turns @ terms) ** 2
    return power
