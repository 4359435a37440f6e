"""Monotone curves: their order, their error and their bands."""

import pickle

import numpy as np
import pytest
from designs import DESIGNS
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import kernsmooth_core as ks

UP = {"monotone": "increasing"}
TRUTHS = [np.zeros_like, lambda x: np.tanh(20 * x - 10), lambda x: 8 * np.maximum(x - 0.6, 0)]


def noisy(rng, mean, family):
    if family == "gaussian":
        return mean, mean + rng.normal(0, 0.5, len(mean))
    mean = expit(mean) if family == "binomial" else np.exp(mean / 2)
    return mean, rng.binomial(1, mean) if family == "binomial" else rng.poisson(mean)


@settings(max_examples=80)
@given(st.integers(0, 2**32 - 1), st.sampled_from(["gaussian", "binomial", "poisson"]))
def test_it_never_falls_and_lies_within_its_band(seed, family):
    rng = np.random.default_rng(seed)
    x = DESIGNS[rng.integers(len(DESIGNS))](rng, rng.choice([30, 100, 400]), 30)
    y = noisy(rng, np.sin(rng.uniform(1, 20) * x.argsort().argsort() / len(x)), family)[1]
    at = np.union1d(x, np.linspace(x.min(), x.max(), 500))
    band = ks.Regression(x, y, family=family, **UP).interval(at)
    assert (np.diff([band.estimate, band.lower, band.upper]) >= 0).all()
    assert np.all((band.lower <= band.estimate) & (band.estimate <= band.upper))
    assert family == "gaussian" or band.lower.min() >= 0
    assert_array_equal(ks.smooth(x, y, at=at[::7], family=family, **UP), band.estimate[::7])


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
@pytest.mark.parametrize("truth", TRUTHS)
def test_it_is_no_worse_than_the_free_fit(truth, family):
    rng, errors = np.random.default_rng(0), np.zeros(2)
    for _ in range(25):
        mean, y = noisy(rng, truth(x := rng.random(400)), family)
        errors += [np.mean((ks.smooth(x, y, family=family, **o) - mean) ** 2) for o in (UP, {})]
    assert errors[0] < 1.02 * errors[1]


def test_a_fit_that_rises_already_is_kept():
    x, at = np.linspace(0, 1, 50), np.linspace(0, 1, 333)
    free, fit = ks.smooth(x, np.exp(x), 0.1, at=at), ks.Regression(x, np.exp(x), 0.1, **UP)
    assert_allclose(fit(at), free, 1e-8)
    assert_allclose(fit(at, derivative=1), np.gradient(free, at, edge_order=2), 1e-3)


def test_corners_are_round_and_a_jump_is_sharp():
    rng, x = np.random.default_rng(0), np.linspace(0, 1, 1000)
    slopes = ks.smooth(x, np.sin(9 * x) + 3 * x + rng.normal(0, 0.3, 1000), derivative=1, **UP)
    assert slopes.min() >= 0
    assert np.abs(np.diff(slopes)).max() < 0.03 * slopes.max()
    assert np.diff(ks.smooth(x, (x > 0.5) + rng.normal(0, 0.1, 1000), **UP)).max() > 0.9


def test_direction_units_groups_columns_and_pickles():
    rng = np.random.default_rng(0)
    x, y = rng.random(200), rng.normal(size=200)
    y += np.sin(8 * x) + 2 * x
    found = ks.smooth(x, y, **UP)
    assert_allclose(ks.smooth(x, -1e200 * y, monotone="decreasing") / -1e200, found, 0, 1e-6)
    assert_allclose(ks.smooth(-x, y, monotone="decreasing"), found, 0, 1e-3)
    assert_allclose(ks.smooth(x, np.c_[x, y], **UP)[:, 1], found)
    both = np.r_[x, x], np.r_[y, -y]
    by = np.repeat(["a", "b"], 200)
    assert_allclose(ks.smooth(*both, by=by, **UP)[:200], found)
    fits = pickle.loads(pickle.dumps(ks.Regression(*both, by=by, **UP)))
    assert_allclose(fits(x)[:, 0], found)
    assert_allclose(fits([-9, 9])[:, 0], [found.min(), found.max()])


@pytest.mark.libraries
def test_the_regressor_takes_it():
    from kernsmooth_core.sklearn import KernelRegressor

    x = np.linspace(0, 9, 99)
    found = KernelRegressor(**UP).fit(x[:, None], np.sin(x)).predict(x[:, None])
    assert_allclose(found, ks.smooth(x, np.sin(x), **UP))


@pytest.mark.parametrize(
    "option",
    [{"period": 5}, {"side": "past"}, {"derivative": 2}, {"x": np.eye(9, 2)}, {"monotone": True}],
)
def test_what_has_no_order_is_refused(option):
    with pytest.raises((ValueError, TypeError), match="monotone"):
        ks.smooth(**{"x": range(9), "y": range(9)} | UP | option)
