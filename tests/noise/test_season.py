"""Noise that returns with the season is noise. A cycle or a pattern that lasts is not."""

import numpy as np
import pytest
from scipy.signal import lfilter

import kernsmooth_core as ks

pytestmark = pytest.mark.libraries


def seasonal(rng, n, lag, nearby=0.0):
    noise = lfilter([1], np.r_[1, np.zeros(lag - 1), -0.7], rng.normal(size=n + 20 * lag))
    noise = lfilter([1], [1, -nearby], noise)[-n:]
    return 0.5 * noise / noise.std()


def error(estimate, truth):
    return np.mean((estimate - truth) ** 2)


@pytest.mark.parametrize(
    ("n", "lag", "kind"),
    [
        (600, 12, "even"),
        (1000, 7, "weighted"),
        (2000, 52, "even"),
        (1500, 24, "missing"),
        (1500, 12, "uneven"),
        (1500, 12, "nearby"),
        (1500, 12, "counts"),
    ],
)
def test_seasonal_noise_is_smoothed_away_and_covered(n, lag, kind):
    inside, ratios = [], []
    for rng in map(np.random.default_rng, range(100, 112)):
        x = np.sort(rng.uniform(0, n, n)) if kind == "uneven" else np.arange(n)
        kept = rng.random(n) > 0.15 * (kind == "missing")
        x, noise = x[kept], seasonal(rng, n, lag, 0.6 * (kind == "nearby"))[kept]
        truth = 5 + np.sin(10 * x / n)
        y, options = truth + noise, {"weights": rng.uniform(1, 2, n)} if kind == "weighted" else {}
        if kind == "counts":
            truth, y, options = 40 * truth, rng.poisson(40 * y), {"family": "poisson"}
        fit = ks.Regression(x, y, **options)
        band = fit.interval()
        inside.append(np.mean((band.lower < truth) & (truth < band.upper)))
        best = min(error(ks.smooth(x, y, h, **options), truth) for h in n / np.r_[15, 22, 33, 50])
        ratios.append(error(fit(), truth) / best)
    assert 0.88 < np.mean(inside) < 0.995
    assert np.median(ratios) < 1.3


@pytest.mark.parametrize("period", [12, 12.4, 24])
@pytest.mark.parametrize("height", [0.8, 1, 2, 4])
@pytest.mark.parametrize("returns", [False, True])
def test_a_cycle_is_followed(period, height, returns):
    rng, t = np.random.default_rng(0), np.arange(2000)
    truth = np.sin(t / 200) + height * np.sin(2 * np.pi * t / period)
    noise = seasonal(rng, 2000, int(period)) if returns else rng.normal(0, 0.5, 2000)
    assert error(ks.smooth(t, truth + noise), truth) < 0.8 * 0.5**2


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("level", [30, 300])
@pytest.mark.parametrize(
    "factors",
    [[1.3, 1.1, 1, 1, 0.95, 0.9, 0.75], [0.6, 1.4, 1.1, 1, 1.2, 1, 0.7], [1.4, 0.8, 1.1, 1, 0.7]],
)
def test_a_rough_pattern_does_not_widen_the_fit(family, level, factors):
    t, period = np.arange(700), len(factors)
    waves = level * np.exp(0.8 * np.sin(t / 25) + 0.5 * np.sin(t / 61))
    y = np.random.default_rng(0).poisson(waves * np.take(factors, t % period))
    mean, inner = np.convolve(y, np.ones(period) / period, "same"), slice(period, -period)
    fitted = ks.smooth(t, y, family=family)
    assert error(fitted[inner], waves[inner]) < error(mean[inner], waves[inner])


def test_counts_that_follow_the_week_have_a_band():
    t = np.arange(700)
    rates = 2000 * np.exp(np.sin(t / 25)) * np.take([1.1, 1.15, 1.1, 1.05, 1, 0.7, 0.6], t % 7)
    band = ks.Regression(t, np.random.default_rng(0).poisson(rates), family="poisson").interval()
    assert 0.9 < np.mean((band.lower < rates) & (rates < band.upper)) < 0.995
