"""The noise in one series, from the residuals of a fit: its variance, and its correlation."""

import math
from typing import Any, NamedTuple

import numpy as np

from ._arrays import Floats
from ._bandwidth.series import LEAST_TURNS, Series
from ._correlation import Correlation, correlation_of
from ._curve import Curve
from ._engine import Ask
from ._kernel import from_gaussian
from ._robust import bisquare
from ._window import Neighbors

# A narrower fit would follow correlated noise, and leave little of it in the residuals.
LEAST_GAPS, LEAST_LAGS = 2, 8

LEAST_SLOPE = 0.1  # that pseudo-residuals are divided by
CLIPPED = 0.99  # the quantile of the residuals' sizes, so that no outlier hides a correlation

LAGS_PER_BLOCK = 8  # long correlations are modelled on the sums of blocks
MOST_ORDER = 32  # of the autoregression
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
    spectrum: Spectrum | None


def estimate_noise(series: Series, bandwidth: Any, robust: int, kind: str) -> Noise:
    constant = kind == "constant"
    correlation = correlation_of(series.samples) if kind in ("auto", "correlated") else None
    if kind == "correlated":
        correlation = correlation or Correlation(1, 0.0)
    if correlation and isinstance(bandwidth, Neighbors):
        bandwidth = Neighbors(min(max(bandwidth.size, LEAST_LAGS * correlation.lag), series.size))
    elif correlation and correlation.gap and series.turns < LEAST_TURNS:
        least = LEAST_GAPS * correlation.gap * from_gaussian(series.options.kernel)
        bandwidth = max(bandwidth, min(least, series.period or math.inf))
    curve = series.curve(bandwidth)
    leverages = series.leverages(curve)
    residuals = _robust_residuals(series, bandwidth, robust) if robust else series.residuals(curve)
    # The variance of a residual, over that of the noise.
    free = 1 - leverages
    if constant:
        free += series.answers(curve, Ask("variance")) - leverages
    freedom = float(free.sum())
    if not freedom > 0.5:
        raise NoResidualsError(
            "The fit of one degree higher passes through every sample, so it leaves no residuals "
            "to estimate the noise from. An interval needs a wider bandwidth or more samples."
        )
    squares = np.square(residuals)
    pooled = float(squares.sum()) / freedom
    if constant:
        return Noise(pooled, freedom, None, None)
    # A row that sets its own estimate shows nothing of its noise, and takes the pooled variance.
    variances = (squares + pooled * leverages**2) / (free + leverages**2)
    if not (correlation and pooled):
        return Noise(pooled, freedom, variances, None)
    return Noise(pooled, freedom, variances, _spectrum(series, residuals, freedom, correlation))


def _robust_residuals(series: Series, bandwidth: Any, passes: int) -> Floats:
    """Huber's pseudo-residuals, whose plain smooth varies as the robust one does."""
    curve = Curve(series.samples, bandwidth, series.period, series.options._replace(robust=passes))
    residuals = series.residuals(curve)
    if (weights := bisquare(residuals, np.zeros(series.size))) is None:
        return residuals
    slopes = 5 * weights - 4 * np.sqrt(weights)  # of the residual times its weight
    local = series.with_options(degree=0).curve(bandwidth, series.samples._replace(y=slopes))
    # Where the noise is large against the cutoff, the fit has little hold on it.
    pseudo: Floats = residuals * weights / np.maximum(series.answers(local, Ask()), LEAST_SLOPE)
    return pseudo


def _spectrum(
    series: Series, residuals: Floats, freedom: float, correlation: Correlation
) -> Spectrum:
    """From an autoregression of the residuals, in the order of x."""
    starts = series.starts[:: max(correlation.lag // LAGS_PER_BLOCK, 1)]
    if series.samples.weights is not None:
        residuals = residuals * np.sqrt(series.samples.weights)
    limit = np.quantile(np.abs(residuals), CLIPPED) or math.inf
    residuals = np.clip(residuals, -limit, limit)
    sums, block = np.add.reduceat(residuals, starts), series.size / len(starts)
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
