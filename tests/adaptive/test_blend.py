"""A blend is what it says: a convex sum of exact fits, continuous, and defined within the data."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import formula
from scipy.interpolate import PchipInterpolator
from scipy.special import expit
from signals import blocks, doppler

import kernsmooth_core as ks
from kernsmooth_core import _core
from kernsmooth_core._engine.blend import Blend

MEANS = {"binomial": expit, "poisson": np.exp}


def noisy(curve, n=600, seed=0):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.random(n))
    return x, curve(x) / curve(x).std() + rng.normal(0, 0.2, n)


def blend_of(fit):
    return Blend.restored(fit.choice._blend[-1][0])


def by_formula(blend, x, y, row, weights=None):
    offsets = x - blend.origin[0]
    side = np.searchsorted(blend.jumps, offsets) == np.searchsorted(blend.jumps, offsets[row])
    held = np.maximum.accumulate([np.interp(offsets[row], *rung.knots.T) for rung in blend.rungs])
    assert held[-1] == 1
    own = x[side], y[side]
    options = {"weights": None if weights is None else weights[side]}
    return sum(
        share * formula(*own, rung.bandwidth, x[row], degree=rung.degree, **options).value
        for rung, share in zip(blend.rungs, np.diff(held, prepend=0), strict=True)
        if share
    )


@pytest.mark.parametrize("curve", [doppler, blocks])
@pytest.mark.parametrize("degree", [None, 0, 3])
def test_at_a_sample_it_is_the_shares_times_the_formula_on_its_side_of_each_jump(curve, degree):
    x, y = noisy(curve)
    fit = ks.Regression(x, y, degree=degree)
    assert degree is None or {rung.degree for rung in blend_of(fit).rungs} == {degree}
    for row in range(3, 600, 41):
        assert fit.fitted[row] == pytest.approx(by_formula(blend_of(fit), x, y, row), abs=1e-9)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_counts_blend_one_step_of_scoring_from_the_pilot(family):
    rng = np.random.default_rng(0)
    x, sizes = np.sort(rng.random(300)), rng.integers(1, 9, 300)
    counts = rng.binomial(sizes, 0.5 + 0.4 * np.sin(9 * x))
    given = {"trials" if family == "binomial" else "exposure": sizes}
    fit, mean = ks.Regression(x, counts, family=family, **given), MEANS[family]
    links = np.interp(x - (blend := blend_of(fit)).origin[0], *blend.pilot.T)
    variances = mean(links) * (1 - mean(links) * (family == "binomial"))
    working = links + (counts / sizes - mean(links)) / variances
    for row in range(3, 300, 41):
        expected = mean(by_formula(blend, x, working, row, sizes * variances))
        assert fit.fitted[row] == pytest.approx(expected, rel=1e-8)


def test_between_samples_it_is_the_shape_preserving_cubic():
    x = np.cumsum(np.random.default_rng(0).uniform(0.5, 2, 60))
    fit = ks.Regression(x, np.sin(x / 5) + np.random.default_rng(1).normal(0, 0.1, 60))
    at = np.linspace(x[1], x[-2], 999)
    assert_allclose(fit(at), PchipInterpolator(x, fit.fitted)(at), atol=1e-12)


@pytest.mark.parametrize(("kinds", "levels"), [(1, 2), (2, 9), (2, 17)])
def test_the_shares_are_the_chances_of_a_hidden_markov_chain(kinds, levels):
    rng = np.random.default_rng(levels)
    losses, steps = rng.exponential(2, (40, kinds, levels)), np.r_[0, rng.exponential(3, 39)]
    _core.chain_shares(losses, steps, 1.5, found := np.empty(losses.shape))
    level, likelihoods = np.tile(np.arange(levels), kinds), np.exp(-losses.reshape(40, -1))
    moves = 1.5 ** (-2.2 * np.abs(level - level[:, None]))
    moves /= moves.sum(axis=1, keepdims=True)
    joint = []
    for pace in (0, 0.1, 0.8):
        leaving = 1 - 1 / (1 + pace * np.outer(steps, 1.5**-level))
        matrices = [np.diag(1 - each) + each[:, None] * moves for each in leaving]
        forward, backward = [likelihoods[0]], [np.ones(len(level))]
        for i in range(1, 40):
            forward.append(forward[-1] @ matrices[i] * likelihoods[i])
            backward.insert(0, matrices[-i] @ (likelihoods[-i] * backward[0]))
        joint.append(np.multiply(forward, backward))
    evidence = np.sum(joint, axis=2)[:, 0]
    odds = np.maximum(evidence / evidence.max() - 0.02, 0)
    expected = np.tensordot(odds / evidence, joint, 1) / odds.sum()
    assert_allclose(found.reshape(40, -1), expected, atol=1e-9)


@pytest.mark.parametrize("degree", [0, 1, 2])
@pytest.mark.parametrize("n", [120, 5000])
def test_the_scores_of_single_bandwidths_are_near_those_of_leaving_out(degree, n):
    x, y = noisy(lambda t: np.sin(9 * t), n)
    choice = ks.regression_bandwidth(x, y, degree=degree)
    near = np.abs(np.log(choice.candidates / choice.bandwidth)) < 0.7
    for h, score in zip(choice.candidates[near], choice.scores[near], strict=True):
        own = ks.Regression(x, y, h, degree=degree)
        leverages = own.equivalent_weights(x[:: n // 120])[:, :: n // 120].diagonal()
        misses = own.residuals / (1 - np.interp(x, x[:: n // 120], leverages))
        assert score == pytest.approx(np.mean(misses**2), rel=0.1)


@pytest.mark.parametrize("curve", [doppler, blocks])
def test_it_is_continuous_but_at_the_jumps_that_it_found(curve):
    x, y = noisy(curve, 1000)
    keep = (x < 0.5) | (x > 0.6)
    fit = ks.Regression(x[keep], y[keep])
    steps = np.abs(np.diff(fit(np.linspace(x[0], x[-1], 2_000_000))))
    assert np.count_nonzero(steps > 0.05) == len(blend_of(fit).jumps) == 11 * (curve is blocks)


def test_times_change_nothing():
    y, x = noisy(blocks, 1024)[1], np.cumsum(np.random.default_rng(0).integers(1, 9, 1024))
    fit, times = ks.Regression(x, y), pd.Series(y, pd.Timestamp("2024") + pd.to_timedelta(x, "s"))
    timed = ks.Regression(times.index, times)
    assert_allclose(timed.fitted, fit.fitted, atol=1e-6)
    assert_allclose(timed.local_bandwidth().dt.total_seconds(), fit.local_bandwidth(), rtol=1e-5)


def test_a_long_rough_series_is_as_good_in_every_stretch():
    t = np.arange(60_000)
    truth = np.sin(t / 4) * (t // 1000 % 2) + 50 * np.exp(-0.5 * ((t % 5000 - 2500) / 3) ** 2)
    errors = ks.smooth(t, truth + np.random.default_rng(0).normal(0, 0.2, len(t))) - truth
    assert np.square(errors).reshape(30, -1).mean(axis=1).max() < 0.25 * 0.2**2


def test_diagnostics_are_those_of_the_equivalent_weights():
    fit = ks.Regression(*noisy(doppler, 300))
    weights = fit.equivalent_weights(None)
    assert fit.degrees_of_freedom == pytest.approx(weights.trace())
    shares = fit.effective_samples() * np.square(weights).sum(axis=1)
    assert 0.6 < shares.min() <= shares.max() < 1 + 1e-9
    assert np.median(shares) > 0.85


def test_far_beyond_the_data_it_is_undefined_unless_asked():
    x, y = noisy(doppler)
    with pytest.warns(ks.UndefinedEstimateWarning, match="1 of 2"):
        assert np.isnan(ks.smooth(x, y, at=[1.001, 3])).tolist() == [False, True]
    assert np.isfinite(ks.smooth(x, y, at=3, extrapolate=True))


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
    assert fit.bandwidth == pytest.approx(np.median(fit.local_bandwidth()), rel=0.2)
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
