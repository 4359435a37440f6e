"""Rounding is noise. Real steps and pulses on a few levels are signal."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kernsmooth_core as ks

pytestmark = pytest.mark.libraries


def readings(seed, n=1440, noise=0.02, uneven=False):
    rng = np.random.default_rng(seed)
    t = np.sort(rng.uniform(0, 1440, n)) if uneven else np.arange(n) * 1440 / n
    truth = rng.uniform(20, 22) + 0.8 * np.sin(t / 230)
    return t, (truth + rng.normal(0, noise, n)).round(1), truth


KINDS = [{}, {"noise": 0}, {"noise": 0.03}, {"n": 400}, {"n": 6000}, {"uneven": True}]


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_the_slope_is_that_of_the_curve_before_rounding(kind):
    t, y, _ = readings(0, **kind)
    slopes = (
        ks.smooth(t, y, 45, derivative=1),
        ks.smooth(t, y, derivative=1),
        ks.Regression(t, y)(derivative=1),
    )
    best, for_slope, for_curve = np.std(slopes - 0.8 / 230 * np.cos(t / 230), axis=1)
    assert for_slope < 1.4 * best
    assert for_curve < 2 * best


@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize("bandwidth", ["auto", 6])
def test_bands_cover_the_curve_before_rounding(kind, bandwidth):
    inside = []
    for t, y, truth in (readings(seed, **kind) for seed in range(4)):
        band = ks.Regression(t, y, bandwidth).interval()
        inside.append((band.lower < truth) & (truth < band.upper))
        assert np.median(band.upper - band.lower) < (0.1 if bandwidth == "auto" else 0.2)
    assert np.mean(inside) > 0.88


def test_jitter_units_and_ties_do_not_hide_rounding():
    t, y, _ = readings(1)
    width = ks.regression_bandwidth(t, y).bandwidth
    jittered = y + 1e-4 * y.std() * np.random.default_rng(0).normal(size=len(y))
    for other in (jittered, 1.8 * y + 32, np.c_[y, -y]):
        assert_allclose(ks.regression_bandwidth(t, other).bandwidth, width, rtol=0.01)
    assert ks.regression_bandwidth(t // 2, y).bandwidth > width / 4


@pytest.mark.parametrize("kind", ["levels", "walk", "pulses", "signed pulses", "stairs"])
@pytest.mark.parametrize("seed", range(3))
def test_real_steps_on_integer_levels_are_kept(kind, seed):
    rng = np.random.default_rng(seed)
    levels = {
        "levels": rng.integers(5, size=60),
        "walk": np.cumsum(rng.choice([-1, 1], 60)),
        "pulses": np.arange(60) % 2,
        "signed pulses": np.arange(60) % 2 * rng.choice([-1, 1], 60),
        "stairs": np.arange(60) // 12,
    }[kind]
    y = levels.repeat(rng.integers(10, 50, 60))
    auto, plain = (np.mean((ks.smooth(None, y, h) - y) ** 2) for h in ("auto", "aicc"))
    assert auto < 1.5 * plain
