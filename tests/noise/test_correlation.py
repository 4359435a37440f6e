"""The default tells correlated noise from a signal, and where it cannot, keeps the signal."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from signals import SPARSE, autoregression, sparse

import kernsmooth_core as ks

pytestmark = pytest.mark.libraries

seeds = st.integers(0, 2**32 - 1)


def error(y, truth, bandwidth="auto", x=None):
    return np.mean((ks.smooth(x, y, bandwidth) - truth) ** 2)


def bumps(n, places, height, width):
    return (height * np.exp(-0.5 * ((np.arange(n)[:, None] - places) / width) ** 2)).sum(axis=1)


@pytest.mark.parametrize("kind", SPARSE)
@given(seeds, st.sampled_from([0.05, 0.2, 0.5]))
def test_a_sparse_signal_under_white_noise_is_kept(kind, seed, noise):
    rng = np.random.default_rng(seed)
    n = int(10 ** rng.uniform(3, 3.7))
    truth = sparse(kind, rng, n, 10 ** rng.uniform(1.3, 2.3))
    y = truth + noise * rng.normal(size=n)
    assert error(y, truth) < 2 * error(y, truth, "aicc")


@pytest.mark.parametrize("seed", range(4))
def test_a_spectrum_keeps_its_peaks(seed):
    rng = np.random.default_rng(seed)
    truth = bumps(3000, rng.uniform(0, 3000, 40), rng.uniform(5, 40, 40), 3)
    assert error(truth + rng.normal(size=3000), truth) < 0.7**2


@pytest.mark.parametrize("noise", [0.03, 0.1])
def test_every_heartbeat_is_kept(noise):
    rng = np.random.default_rng(0)
    beats = np.cumsum(rng.normal(200, 12, 145)).astype(int)
    waves = ((0, 1, 2.5), (60, 0.3, 12), (-7, -0.15, 2.5), (7, -0.25, 2.5))
    truth = sum(bumps(30_000, beats + delay, *shape) for delay, *shape in waves)
    assert ks.smooth(None, truth + noise * rng.normal(size=30_000))[beats].min() > 0.6


@pytest.mark.parametrize("seed", range(4))
def test_short_steps_are_kept_with_any_order_of_rows_or_spacing(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 3000, 3000) if seed % 2 else rng.permutation(3000)
    truth = rng.normal(size=100)[x.astype(int) // 30]
    y = truth + 0.1 * rng.normal(size=3000)
    assert error(y, truth, x=x) < min(1.01 * error(y, truth, "aicc", x), 0.05)


def test_peaks_in_counts_are_kept():
    rng = np.random.default_rng(0)
    rates = 3 + bumps(3000, rng.uniform(0, 3000, 40), rng.uniform(20, 200, 40), 3)
    fitted = ks.smooth(None, rng.poisson(rates), family="poisson")
    assert np.mean((fitted - rates) ** 2 / rates) < 1


SHOCKS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "exponential": lambda rng, n: rng.exponential(size=n) - 1,
    "t3": lambda rng, n: rng.standard_t(3, n) / 3**0.5,
    "uneven": lambda rng, n: rng.normal(size=n) * np.linspace(0.2, 1.8, n),
}


@pytest.mark.parametrize("shocks", SHOCKS)
@pytest.mark.parametrize("outliers", [0, 0.005])
def test_heavy_tails_uneven_size_and_outliers_do_not_make_noise_a_signal(shocks, outliers):
    truth = np.sin(np.arange(5000) / 400)
    for rng in map(np.random.default_rng, range(3)):
        y = truth + 0.5 * autoregression(SHOCKS[shocks](rng, 5000), 0.8)
        y += 5 * rng.normal(size=5000) * (rng.random(5000) < outliers)
        assert ks.regression_bandwidth(None, y).method == "block"
        assert error(y, truth) < 0.1 * 0.5**2


@pytest.mark.parametrize("kind", SPARSE)
def test_a_sparse_signal_under_correlated_noise_is_neither_erased_nor_interpolated(kind):
    ratios = []
    for rng in map(np.random.default_rng, range(3)):
        truth = sparse(kind, rng, 8000, 400)
        y = truth + 0.3 * autoregression(rng.normal(size=8000), 0.5)
        ratios.append(error(y, truth) / min(error(y, truth, h) for h in np.geomspace(0.5, 50, 15)))
    assert max(ratios) < 1.5


def copied_rows(rng):
    x = rng.uniform(0, 6, 300)
    rows = np.r_[:300, rng.integers(300, size=rng.choice([10, 100, 900]))]
    return x[rows], (np.sin(x) + rng.normal(0, 0.3, 300))[rows]


def rounded_table(rng):
    x = rng.normal(40, 12, 400).round()
    return x, (np.sin(x / 9) + rng.normal(0, 0.3, 400)).round(2)


def mostly_constant(rng):
    truth = np.maximum(np.sin(np.arange(2000) / 90) - rng.uniform(0, 0.8), 0)
    return None, truth + rng.normal(0, 0.05, 2000) * (truth > 0)


def coarse_readings(rng):
    return None, (np.sin(np.arange(1500) / 200) + rng.normal(0, 0.03, 1500)).round(1)


def clean_steps(rng):
    return None, rng.normal(size=50).repeat(rng.integers(5, 60))


def rare_events(rng):
    return None, 1.0 * (rng.random(2000) < 0.02)


@pytest.mark.parametrize(
    "table",
    [copied_rows, rounded_table, mostly_constant, coarse_readings, clean_steps, rare_events],
)
@pytest.mark.parametrize("seed", range(3))
def test_an_invisible_jitter_leaves_the_curve_as_it_is(table, seed):
    rng = np.random.default_rng(seed)
    x, y = table(rng)
    jittered = y + 1e-4 * y.std() * rng.normal(size=len(y))
    assert_allclose(ks.smooth(x, jittered), ks.smooth(x, y), atol=0.01 * y.std())


def test_samples_at_one_place_give_their_mean():
    assert ks.smooth([3.0], [7.0]).tolist() == [7]
    assert ks.smooth([3, 3], [6, 8], ks.Neighbors("auto")).tolist() == [7, 7]
    assert ks.smooth([[3, 4]], [7.0]).tolist() == [7]
    assert ks.Regression(np.array(["2020-01-01"], "M8[D]"), [7.0]).fitted.tolist() == [7]
    with pytest.raises(ValueError, match="x is constant"):
        ks.smooth([3.0], [7.0], "loocv")


def test_uneven_noise_is_not_taken_for_correlated():
    sizes = np.where(np.arange(12_000) < 10_000, 0.1, 1.5)
    noises = sizes * np.random.default_rng(0).normal(size=(20, 12_000))
    assert sum(ks.regression_bandwidth(None, y).method != "loocv" for y in noises) <= 3
