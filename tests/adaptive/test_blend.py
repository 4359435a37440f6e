"""A blend is what it says: a convex sum of exact fits, continuous, and defined within the data."""

import pickle

import designs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import KERNELS, formula
from signals import blocks, doppler

import kernsmooth_core as ks
from kernsmooth_core._engine.blend import Blend

seeds = st.integers(0, 2**32 - 1)


def noisy(curve, n=600, seed=0):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.random(n))
    return x, curve(x) / curve(x).std() + rng.normal(0, 0.2, n)


@pytest.mark.parametrize("curve", [doppler, blocks])
@pytest.mark.parametrize("degree", [None, 0, 3])
def test_at_a_sample_it_is_the_shares_times_the_formula_on_its_side_of_each_jump(curve, degree):
    x, y = noisy(curve)
    fit = ks.Regression(x, y, "adaptive", degree=degree)
    blend = Blend.restored(fit.choice._blend[-1][0])
    offsets = x - blend.origin[0]
    sides = np.searchsorted(blend.jumps, offsets)
    assert degree is None or {rung.degree for rung in blend.rungs} == {degree}
    for row in range(3, 600, 41):
        place, side = offsets[row] + sides[row] * blend.opening, sides == sides[row]
        held = np.maximum.accumulate([np.interp(place, *rung[2:]) for rung in blend.rungs])
        parts = [
            share * formula(x[side], y[side], rung.bandwidth, x[row], degree=rung.degree).value
            for rung, share in zip(blend.rungs, np.diff(held, prepend=0), strict=True)
            if share
        ]
        assert held[-1] == 1
        assert fit.fitted[row] == pytest.approx(sum(parts), abs=1e-9)


@settings(max_examples=60)
@given(seeds, st.sampled_from(designs.DESIGNS), st.sampled_from(KERNELS + 6 * KERNELS[:1]))
def test_on_hostile_designs_it_is_a_weighted_sum_with_no_hole(seed, design, kernel):
    rng = np.random.default_rng(seed)
    x = design(rng, n := int(10 ** rng.uniform(1, 3.2)), 10 ** rng.uniform(-1, 2))
    y = rng.choice([0, 1, 9]) * np.sign(np.sin(x / 5)) + np.sin(x / 3) + rng.normal(size=n)
    options = {"kernel": kernel, "weights": rng.lognormal(size=n) if seed % 3 == 0 else None}
    options |= [{}, {}, {"robust": 1}, {"period": 1 + np.ptp(x) / 2}, {"degree": 0}][seed % 5]
    if len(np.unique(x)) < 20:
        return
    fit = ks.Regression(x, y, "adaptive", **options)
    at = np.r_[x[:3], rng.uniform(x.min(), x.max(), 200)]
    assert np.isfinite(fit(at)).all()
    assert_allclose(fit(x), fit.fitted, rtol=0, atol=1e-8)
    weights = fit.equivalent_weights(at[:8])
    assert_allclose(weights.sum(axis=1), 1, rtol=1e-7)
    assert_allclose(weights @ y, fit(at[:8]), rtol=0, atol=1e-7)


def test_diagnostics_are_those_of_the_equivalent_weights():
    fit = ks.Regression(*noisy(doppler, 300))
    weights = fit.equivalent_weights(None)
    assert fit.degrees_of_freedom == pytest.approx(weights.trace())
    shares = fit.effective_samples() * np.square(weights).sum(axis=1)
    assert 0.6 < shares.min() <= shares.max() < 1 + 1e-9
    assert np.median(shares) > 0.85


@pytest.mark.parametrize("curve", [doppler, blocks])
def test_it_is_continuous_but_at_the_jumps_that_it_found(curve):
    x, y = noisy(curve, 1000)
    keep = (x < 0.5) | (x > 0.6)
    fit = ks.Regression(x[keep], y[keep])
    steps = np.abs(np.diff(fit(np.linspace(x[0], x[-1], 400_000))))
    assert np.count_nonzero(steps > 0.02) == len(Blend.restored(fit.choice._blend[-1][0]).jumps)
    assert np.count_nonzero(steps > 0.02) == (11 if curve is blocks else 0)


def test_far_beyond_the_data_it_is_undefined_unless_asked():
    x, y = noisy(doppler)
    with pytest.warns(ks.UndefinedEstimateWarning, match="1 of 2"):
        assert np.isnan(ks.smooth(x, y, at=[1.001, 3])).tolist() == [False, True]
    assert np.isfinite(ks.smooth(x, y, at=3, extrapolate=True))


def test_units_order_and_times_change_nothing():
    y, x = noisy(blocks, 1024)[1], np.cumsum(np.random.default_rng(0).integers(1, 9, 1024))
    fit, rows = ks.Regression(x, y), np.random.default_rng(1).permutation(1024)
    assert fit.choice.adaptive
    assert_allclose(
        ks.smooth(x[rows], 1e6 - 3 * y[rows]), 1e6 - 3 * fit.fitted[rows], atol=1e-6, rtol=0
    )
    assert_allclose(ks.smooth(x * 1e-200 * np.pi, y * 1e200) / 1e200, fit.fitted, atol=1e-6)
    times = pd.Series(y, pd.Timestamp("2024-01-01") + pd.to_timedelta(x, "s"))
    timed = ks.Regression(times.index, times)
    assert_allclose(timed.fitted, fit.fitted, atol=1e-6)
    assert_allclose(timed.local_bandwidth().dt.total_seconds(), fit.local_bandwidth(), rtol=1e-5)


def test_each_column_has_its_own_blend():
    (x, first), second = noisy(doppler), noisy(blocks)[1]
    second[::9], options = np.nan, {"nan_policy": "omit"}
    fit = ks.Regression(x, np.c_[first, second], **options)
    for column, y in enumerate((first, second)):
        alone = ks.Regression(x, y, **options)
        assert_allclose(fit.fitted[:, column], alone.fitted)
        assert_allclose(
            fit.local_bandwidth([0.1, 0.9])[:, column], alone.local_bandwidth([0.1, 0.9])
        )


def test_its_choice_and_its_pickle_give_the_same_fit():
    x, y = noisy(blocks)
    fit, at = ks.Regression(x, y), np.linspace(0.01, 0.99, 50)
    assert (fit.choice.method, fit.choice.adaptive) == ("adaptive", True)
    assert fit.bandwidth == pytest.approx(np.median(fit.local_bandwidth()))
    assert_array_equal(ks.smooth(x, y, fit.choice, at=at), fit(at))
    assert_array_equal(pickle.loads(pickle.dumps(fit))(at), fit(at))
    assert ks.smooth(x, y, fit.choice, degree=0).max() <= y.max()


def test_one_bandwidth_is_the_same_everywhere():
    x, y = noisy(doppler)
    fit = ks.Regression(x, y, "fixed")
    assert fit.bandwidth == ks.regression_bandwidth(x, y).bandwidth
    assert_array_equal(fit.fitted, ks.smooth(x, y, fit.bandwidth, degree=1))
    assert fit.local_bandwidth([0.2, 0.7]).tolist() == [fit.bandwidth] * 2
    assert ks.Regression([0, 1, 5], [0, 1, 2], ks.Neighbors(2)).local_bandwidth(4) == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bandwidth": "adaptive", "side": "past"}, "later samples"),
        ({"bandwidth": "adaptive", "x": np.ones((600, 2))}, "several columns"),
        ({"side": "past"}, 'for side="both"'),
        ({"y": np.ones((600, 2))}, "1 columns of y"),
        ({"period": 2}, "another period"),
    ],
)
def test_what_cannot_vary_is_refused(change, message):
    x, y = noisy(doppler)
    with pytest.raises(ValueError, match=message):
        ks.smooth(**{"x": x, "y": y, "bandwidth": ks.Regression(x, y).choice} | change)


def test_a_stream_takes_a_choice_unless_it_varies():
    x, y = noisy(doppler)
    choice = ks.regression_bandwidth(x, y, side="past")
    assert_allclose(ks.Stream(choice).update(x, y), ks.smooth(x, y, choice, side="past"), atol=1e-9)
    with pytest.raises(ValueError, match="cannot vary with a stream"):
        ks.Stream(ks.Regression(x, y).choice)


@pytest.mark.parametrize("absent", [0, 1, 3])
def test_a_stretch_between_jumps_that_has_no_samples_joins_its_neighbour(absent):
    x = np.arange(400)
    y = 10.0 * (x // 100) + np.random.default_rng(0).normal(0, 0.1, 400)
    choice, kept = ks.Regression(x, y).choice, x // 100 != absent
    fitted = ks.smooth(x[kept], y[kept], choice, at=x, extrapolate=True)
    assert_allclose(fitted[kept], y[kept], atol=0.5)
    assert_allclose(fitted[~kept], 10 * abs(absent - 1), atol=1)


@pytest.mark.parametrize("signal", [doppler, blocks])
def test_working_in_pieces_changes_nothing(signal, monkeypatch):
    (x, y), at = noisy(signal), np.linspace(0.001, 1, 777)
    whole = ks.smooth(x, y), ks.smooth(x, y, at=at)
    monkeypatch.setattr("kernsmooth_core._engine.blend.BLOCK", 1)
    assert_allclose(ks.smooth(x, y), whole[0], atol=1e-8)
    assert_allclose(ks.smooth(x, y, at=at), whole[1], atol=1e-8)
