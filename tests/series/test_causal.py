"""The default of the past: it cannot look ahead, and it is as good as hindsight."""

import numpy as np
import pytest
import table
from causal_reference import causal_default
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from signals import CAUSAL
from window_reference import some_table

import kernsmooth_core as ks

pytestmark = [pytest.mark.numerical, pytest.mark.lanes]

seeds = st.integers(0, 2**32 - 1)
FUNCTIONS = [ks.smooth, ks.std, lambda x, y, **given: ks.quantile(x, y, 0.8, **given)]
functions = st.sampled_from(FUNCTIONS)


def some_rows(rng):
    x, y, _, _, options = some_table(rng, "mean", (2, 9, 60, 700))
    options = {k: v for k, v in options.items() if k != "kernel"} | {"side": "past"}
    return x * rng.choice([1, 1e-9, 1e9]), y, options


def test_it_is_the_forward_pass_over_rungs_that_are_refitted():
    rng = np.random.default_rng(0)
    y = rng.normal(size=400) + np.r_[np.zeros(150), np.arange(100) / 9, np.full(150, 40)]
    assert_allclose(ks.smooth(None, y, side="past"), causal_default(y), 0, 1e-9)


@settings(max_examples=150)
@given(seeds, functions)
def test_the_later_rows_change_no_bit(seed, function):
    rng = np.random.default_rng(seed)
    x, y, options = some_rows(rng)
    found, cut = function(x, y, **options), rng.integers(1, len(x))
    early = {k: v[:cut] if np.ndim(v) else v for k, v in options.items()}
    assert_array_equal(function(x[:cut], y[:cut], **early), found[:cut])
    x[cut:], y[cut:] = x[cut:] * 3, 1e12 * rng.normal(size=len(x) - cut)
    assert_array_equal(function(x, y, **options)[:cut], found[:cut])


@settings(max_examples=100)
@given(seeds, functions)
def test_units_order_groups_and_queries_change_nothing(seed, function):
    rng = np.random.default_rng(seed)
    x, y = rng.lognormal(0, 2, 300).cumsum(), rng.normal(size=300).cumsum()
    options = {"side": "past", "closed": str(rng.choice(["both", "left"])), "undefined": "nan"}
    found, rows, unit = (
        function(x, y, **options),
        rng.permutation(300),
        10.0 ** rng.integers(-200, 200),
    )
    moved = function(x[rows] * unit, y[rows] / unit, weights=np.full(300, unit), **options)
    assert_allclose(moved * unit, found[rows], 1e-6, 1e-6)
    assert_allclose(function(x, y, at=x[rows], **options), found[rows], 0, 1e-12)
    by = np.r_[np.zeros(300), np.ones(300)]
    assert_array_equal(function(np.r_[x, x], np.r_[y, 1e6 * x], by=by, **options)[:300], found)
    if function is not ks.std:
        assert_allclose(function(x + 1e6, y + 1e6, **options) - 1e6, found, 0, 1e-3)


@pytest.mark.parametrize("even", [True, False])
def test_it_beats_the_best_exponential_mean_in_hindsight(even):
    rng, ratios = np.random.default_rng(0), []
    x = np.arange(6000.0) if even else rng.exponential(size=6000).round(1).cumsum()
    for make in CAUSAL.values():
        y = (truth := make(rng, x)) + rng.normal(size=6000)
        errors = [
            np.mean(
                (ks.smooth(x, y, h, kernel="exponential", degree=degree, side="past") - truth) ** 2
            )
            for h, degree in [("auto", None), *((h, 0) for h in np.geomspace(0.2, 500, 30))]
        ]
        ratios.append(errors[0] / min(errors[1:]))
    assert max(ratios) < 1.1
    assert np.exp(np.log(ratios).mean()) < 0.9


def test_a_slope_a_degree_and_a_family():
    rng = np.random.default_rng(0)
    t = np.datetime64("2024", "s") + np.timedelta64(10, "s") * np.arange(3000)
    y = 0.05 * np.arange(3000) + rng.normal(size=3000)
    slopes = ks.smooth(t, y, side="past", derivative=1, min_samples=2)
    assert_allclose(slopes[1000:], 0.005, 0.3)
    lags = [np.mean(y - ks.smooth(t, y, side="past", degree=degree)) for degree in (0, 1)]
    assert lags[0] > 0.1 > 0.03 > abs(lags[1])
    chances = 0.5 + 0.45 * np.sin(np.arange(3000) / 200)
    found = ks.smooth(t, rng.random(3000) < chances, side="past", family="binomial")
    assert 0 <= found.min() <= found.max() <= 1
    assert np.sqrt(np.mean((found - chances) ** 2)) < 0.1
    with pytest.raises(ValueError, match="no derivative above the first"):
        ks.smooth(t, y, side="past", derivative=2)


@pytest.mark.parametrize("noise", ["normal", "exponential", "standard_cauchy"])
def test_quantiles_ahead_hold_their_shares(noise):
    rng, u = np.random.default_rng(0), np.arange(20_000)
    y = 5 * np.sin(u / 700) + np.exp(np.sin(u / 300)) * getattr(rng, noise)(size=len(u))
    levels = [0.01, 0.1, 0.5, 0.9, 0.99]
    found = ks.quantile(None, y, levels, side="past", closed="left")[200:]
    assert (np.diff(found) >= 0).all()
    assert_allclose((y[200:, None] < found).mean(axis=0), levels, 0.03, 0.007)
    assert np.median(np.abs(found[:, 2] - 5 * np.sin(u[200:] / 700))) < 1


def test_quantiles_pass_a_record_but_not_a_bound():
    rng, ahead = np.random.default_rng(0), {"side": "past", "closed": "left"}
    y = rng.normal(3, 1, 3000).cumsum()
    assert np.mean(y > ks.quantile(None, y, 0.99, **ahead)) < 0.02
    counts = rng.poisson(2 + 2 * np.sin(np.arange(3000) / 9))
    assert ks.quantile(None, counts, 0.01, **ahead)[100:].min() == 0
    assert ks.smooth(None, counts, **ahead)[100:].min() >= 0


def test_a_short_line_is_not_extended_across_a_long_gap():
    x, y = [0, 1, 1.5, 2.4, 3], [60, -4, -5, -4, 4]
    assert -20 < ks.smooth(x, y, at=500, side="past") < 60


def test_the_deviation_follows_the_noise_and_not_the_trend():
    rng, u = np.random.default_rng(0), np.arange(9000)
    size = np.where(u // 1500 % 2, 3, 0.5)
    found = ks.std(None, 0.02 * u + size * rng.normal(size=9000), side="past")
    assert np.median(np.abs(found / size - 1)) < 0.08


@pytest.mark.parametrize("wild", [1e6, 9.97e36, 1.7e308])
def test_it_recovers_from_a_wild_value_and_a_stray_time(wild):
    x, y = np.r_[-1e9, np.arange(2999.0)], np.random.default_rng(0).normal(size=3000)
    y[1000] = wild
    later = slice(1600, None)
    assert np.std(ks.smooth(x, y, side="past")[later]) < 1
    assert np.abs(ks.quantile(x, y, 0.5, side="past")[300:]).max() < 1.5
    assert np.isfinite(ks.std(x, y, side="past")).all()


@pytest.mark.parametrize("function", FUNCTIONS)
def test_constants_and_one_time(function):
    found = function([0, 0, 0, 1, 5], [0.1] * 5, side="past")
    assert_array_equal(found, 0 if function is ks.std else 0.1)
    assert np.isfinite(function([7] * 50, np.arange(50) % 3, side="past")).all()


def test_c_gives_the_same():
    rng = np.random.default_rng(0)
    x, y, options = np.sort(rng.random(500)), rng.normal(size=500).cumsum(), {"side": "past"}
    found = ks.smooth(x, y, **options)
    assert_array_equal(table.smooth(x, y, 0, automatic=1, **options)[1], found)
    with (
        table.Stream(0, automatic=1) as stream,
        table.Plan(x, y, 0, automatic=1, **options) as plan,
    ):
        assert_array_equal(stream.update(x, y)[1], found)
        assert_array_equal(plan(x[9:20])[1], found[9:20])
    assert_array_equal(table.statistic(x, y, 0, automatic=1, **options)[1], ks.std(x, y, **options))
