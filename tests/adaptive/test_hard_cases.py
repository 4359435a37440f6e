"""Inputs on which a default curve is easily wrong."""

import numpy as np
import pytest
from scipy.signal import find_peaks

import kernsmooth_core as ks

R = np.random.default_rng
seeds = pytest.mark.parametrize("seed", range(4))


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def turns(line, size):
    return sum(len(find_peaks(sign * line, prominence=0.02 * size)[0]) for sign in (1, -1))


def test_a_peak_is_kept_among_columns_and_groups_that_have_none():
    t = np.arange(1000)
    y = R(0).normal(0, 0.3, (1000, 40))
    y[:, 0] += 3 * np.exp(-0.5 * ((t - 500) / 5) ** 2)
    alone = ks.smooth(t, y[:, 0])
    assert alone[500] == pytest.approx(3, abs=0.35)
    assert (ks.smooth(t, y)[:, 0] == alone).all()
    assert (
        ks.smooth(np.tile(t, 40), y.T.ravel(), by=np.arange(40).repeat(1000))[:1000] == alone
    ).all()


@seeds
def test_a_gap_has_no_hump_and_its_band_holds_the_truth(seed):
    rng, at = R(seed), np.linspace(330, 1290, 97)
    x = np.r_[rng.uniform(0, 320, 1500), rng.uniform(1300, 1700, 500)]
    truth, inside = (0.15 + 0.8 * np.exp(-((v / 260) ** 2)) for v in (x, at))
    band = ks.Regression(x, truth + rng.normal(0, 0.03, 2000)).interval(at)
    assert (np.diff(band.estimate) < 0).all()
    assert 0.13 < band.estimate.min() < band.estimate.max() < 0.34
    assert ((band.lower < inside) & (inside < band.upper)).all()


@seeds
@pytest.mark.parametrize(("stray", "degree"), [(9999, None), (9999, 3), (1e37, None)])
def test_one_stray_x_leaves_the_bulk_alone(seed, stray, degree):
    x = np.r_[R(seed).uniform(0, 10, 1000), stray]
    y = np.sin(x) + R(seed + 9).normal(0, 0.3, 1001)
    fit = ks.Regression(x, y, degree=degree)
    assert rms((fit.fitted - np.sin(x))[:-1]) < 0.05
    assert y.min() <= fit(5000) <= y.max()


@seeds
def test_a_dilution_series_falls_throughout(seed):
    x = np.r_[np.zeros(6), (30 / 2.0 ** np.arange(6)).repeat(3)]
    y = 0.45 + 7.3 / (1 + (x / 3) ** 3) + R(seed).normal(size=24) * np.where(x < 5, 0.5, 0.12)
    line = ks.smooth(x, y, at=np.linspace(1, 30, 500))
    assert turns(line, y.std() * 4) == 0
    assert line[-1] == pytest.approx(0.45, abs=0.3)


def test_a_few_clean_points_are_followed_and_have_a_band():
    x = [0, 0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 12, 24, 48]
    y = [0, 3.4, 5.4, 6.8, 6.9, 6.5, 5.5, 4.5, 3, 2, 0.91, 0.08, 0.01]
    fit = ks.Regression(x, y)
    assert np.abs(fit.residuals).max() < 0.35
    assert np.abs(fit.residuals[-2:]).max() < 0.1
    band = fit.interval(np.linspace(0, 48, 200))
    assert band.estimate.min() >= 0
    assert ((band.lower < band.estimate) & (band.estimate < band.upper)).all()
    assert (band.upper - band.lower).max() < 7


@seeds
def test_ties_that_share_an_error_give_a_smooth_curve(seed):
    rng = R(seed)
    x = np.linspace(1.6, 5.3, 30).repeat(sizes := rng.integers(2, 40, 30))
    y = 40 - 4 * x + rng.normal(0, 2, 30).repeat(sizes) + rng.normal(0, 1, len(x))
    assert ks.Regression(x, y).degrees_of_freedom < 11


@seeds
def test_stray_scores_make_no_spike(seed):
    rng = R(seed)
    p = (rng.beta(1, 4, 4000) * 50).round() / 50
    p[:40] += rng.uniform(0, 0.02, 40)
    fitted = ks.smooth(p, rng.random(4000) < p, family="binomial")
    assert np.abs(fitted - p)[p < 0.5].max() < 0.08


@seeds
@pytest.mark.parametrize("period", [None, 1])
def test_outliers_with_small_error_bars_make_no_spike(seed, period):
    rng = R(seed)
    x, errors = rng.random(600) * (30 if period else 1), rng.uniform(0.1, 0.3, 600)
    truth = np.sin(2 * np.pi * x)
    y = truth + errors * rng.normal(size=600)
    y[:4], errors[:4] = y[:4] + 2.5, 0.02
    weighted, plain = (ks.smooth(x, y, weights=w, period=period) for w in (errors**-2, None))
    assert np.abs(weighted - truth).max() < min(1.5 * np.abs(plain - truth).max(), 0.3)


@pytest.mark.parametrize(
    "curve",
    [lambda x: 2 / (1 + np.exp(-30 * (x - 0.4))), lambda x: 2 * np.exp(-312 * (x - 0.5) ** 2)],
)
def test_a_steep_curve_is_seldom_given_a_jump(curve):
    rng, jumps = R(0), 0
    for _ in range(300):
        x = np.sort(rng.random(n := rng.integers(40, 151)))
        at = np.linspace(x[0], x[-1], 20_000)
        jumps += np.abs(np.diff(ks.smooth(x, curve(x) + rng.normal(0, 0.25, n), at=at))).max() > 0.3
    assert jumps < 6


def test_noise_in_proportion_is_smoothed():
    x = np.arange(1, 1025)
    truth = 1 / (1 + (x / 30) ** 2) + 0.3 / (1 + ((x - 300) / 5) ** 2)
    errors = [rms(ks.smooth(x, truth * R(i).exponential(1, 1024)) - truth) for i in range(6)]
    assert max(errors) < 0.08


@pytest.mark.parametrize(
    ("n", "wild"), [(300, -999), (300, 1e9), (20_000, -999), (20_000, 1e9), (20_000, 1e37)]
)
def test_a_fill_value_spoils_only_its_own_stretch(n, wild):
    t = np.arange(n) / n
    truth = np.sin(9 * t) + 2 * np.exp(-0.5 * ((t - 0.8) / 0.01) ** 2)
    clean = truth + R(0).normal(0, 0.1, n)
    errors = [(ks.smooth(t, y) - truth)[n // 2 :] for y in (np.where(t == 0.2, wild, clean), clean)]
    assert rms(errors[0]) < 2.5 * rms(errors[1])


def test_a_wild_first_value_stays_where_it_is():
    x = np.arange(3000)
    truth = 0.3 + 2 / (1 + x / 100)
    y = truth * R(2).lognormal(0, 0.1, 3000)
    y[0] = 400
    band = ks.Regression(x, y).interval([12, 40, 300])
    assert band.estimate == pytest.approx(truth[[12, 40, 300]], rel=0.08)
    assert (band.upper - band.lower < [2, 0.5, 0.15]).all()


@pytest.mark.parametrize("height", [0.3, 1, 3])
def test_a_week_is_followed_throughout_or_nowhere(height):
    t = np.arange(364)
    week = height * np.take([0.5, 0.7, 0.5, 0.4, 0.5, -1.1, -1.5], t % 7)
    fitted = ks.smooth(
        t, np.sin(t / 58) + week * (1 + 0.3 * np.sin(t / 40)) + R(0).normal(0, 0.3, 364)
    )
    followed = ((fitted - np.sin(t / 58)) * week).reshape(13, 28).sum(axis=1) / (
        week[:28] @ week[:28]
    )
    assert followed.min() > 0.3 or followed.max() < 0.1


@seeds
@pytest.mark.parametrize("repeats", [(2, 3), (1, 6), (3, 9)])
def test_values_that_are_filled_forward_count_once(seed, repeats):
    rng = R(seed)
    sizes = rng.integers(*repeats, 500)
    t = np.arange(sizes.sum())
    first, truth = sizes.cumsum() - sizes, np.sin(t * (9 / len(t)))
    y = truth[first] + rng.normal(0, 0.5, 500)
    dropped = ks.smooth(first, y, at=t, extrapolate=True)
    assert rms(ks.smooth(t, y.repeat(sizes)) - truth) < 1.4 * rms(dropped - truth)


@pytest.mark.parametrize(("n", "least"), [(30, 0.85), (100, 0.9), (300, 0.92)])
def test_bands_cover_under_skewed_noise(n, least):
    inside = []
    for rng in map(R, range(80)):
        x = rng.random(n)
        truth = np.sin(2 * np.pi * x)
        band = ks.Regression(x, truth + 0.3 * (rng.lognormal(size=n) - np.exp(0.5))).interval()
        inside.append((band.lower < truth) & (truth < band.upper))
    assert least < np.mean(inside) < 0.99
