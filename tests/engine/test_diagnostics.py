"""Equivalent weights, and the linear-time summaries of them."""

import numpy as np
import pytest
from designs import DESIGNS, queries, some_weights
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import KERNELS, formula

import kernsmooth_core as ks

RNG = np.random.default_rng(0)
X, Y, W = RNG.uniform(0, 24, 150).round(1), RNG.normal(size=150), RNG.integers(0, 4, 150)


def assert_summaries_match_the_weights(fit, at):
    weights = fit.equivalent_weights(at)
    known = np.abs(weights).sum(axis=1) < 1000  # beyond, the rounding of x shows
    assert_allclose(fit.effective_samples(at)[known], 1 / (weights[known] ** 2).sum(1), rtol=1e-9)
    own = np.nansum(fit.equivalent_weights(None).diagonal())
    assert fit.degrees_of_freedom == pytest.approx(own, rel=1e-9)


@given(st.integers(0, 2**32), st.sampled_from(DESIGNS[:-1]), st.sampled_from(KERNELS))
@settings(max_examples=80)
def test_on_hostile_designs(seed, design, kernel):
    rng = np.random.default_rng(seed)
    n = int(10 ** rng.uniform(0.5, 3.1))
    x = np.sort(design(rng, n, 10 ** rng.uniform(-1, 3)))
    at, x = queries(rng, x, 60), rng.permutation(x) if seed % 2 else x
    options = {"kernel": kernel, "degree": int(rng.integers(4)), "weights": some_weights(rng, n)}
    options["side"] = rng.choice(["both", "both", "past"])
    present = n if options["weights"] is None else np.count_nonzero(options["weights"])
    bandwidth = 1.0 if seed % 3 else ks.Neighbors(int(present ** rng.random()))
    fit = ks.Regression(x, x, bandwidth, undefined="nan", extrapolate=True, **options)
    assert_summaries_match_the_weights(fit, at)
    for a in rng.choice(at, 3):
        answer = formula(x, x, bandwidth, a, **options)
        if answer.variance < 3.9:
            assert_allclose(
                fit.equivalent_weights(a), answer.weights, rtol=0, atol=1e-10 + answer.blur
            )


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("bandwidth", [2000, 1e6])
def test_effective_samples_of_wide_windows(kernel, bandwidth):
    x = np.random.default_rng(1).exponential(size=20_000).cumsum()
    fit = ks.Regression(x, x, bandwidth, kernel=kernel, degree=3)
    expected = 1 / (fit.equivalent_weights(x[::997]) ** 2).sum(axis=1)
    assert_allclose(fit.effective_samples()[::997], expected, rtol=1e-9)


@pytest.mark.parametrize("degree", [0, 1, 3])
@pytest.mark.parametrize("robust", [0, 1])
@pytest.mark.parametrize(
    ("kernel", "bandwidth"),
    [
        *(("gaussian", h) for h in (0.7, 1.9, 2.1, 9, 99, ks.Neighbors(30))),
        *(("tricube", h) for h in (3, 15, 30, ks.Neighbors(1.0))),
    ],
)
def test_images_of_a_sample_count_as_one(kernel, bandwidth, robust, degree):
    options = {"kernel": kernel, "degree": degree, "period": 24, "robust": robust, "weights": W}
    fit = ks.Regression(X, Y, bandwidth, **options)
    at = np.linspace(-3, 30, 12)
    assert_allclose(fit.equivalent_weights(at) @ Y, fit(at), atol=1e-10)
    assert_summaries_match_the_weights(fit, at)


def test_query_opposite_a_lone_cluster_sees_each_sample_once():
    fit = ks.Regression([0, 0, 0], [1, 2, 6], 0.1, period=24, degree=0)
    assert_allclose(fit.effective_samples([1, 12]), 3)


def test_weights_give_the_estimate_and_its_derivative():
    x = (X * 10).astype(int).astype("M8[m]")
    fit = ks.Regression(x, np.where(W, Y, np.nan), np.timedelta64(9, "m"), nan_policy="omit")
    for order in (0, 1):
        weights = fit.equivalent_weights(x[0], order)
        assert weights @ Y == pytest.approx(fit(x[0], order))
        assert not weights[W == 0].any()


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_one_dominant_weight_among_dense_samples(degree):
    x = np.linspace(0, 1, 300)
    fit = ks.Regression(x, x, 1, degree=degree, weights=np.where(x == x[100], 1e25, 1))
    assert_summaries_match_the_weights(fit, x)


def test_limits_of_the_degrees_of_freedom():
    for degree in range(4):
        assert ks.Regression(X, Y, 1e9, degree=degree).degrees_of_freedom == pytest.approx(
            degree + 1
        )
        narrow = ks.Regression(X, Y, 1e-4, degree=degree)
        assert narrow.degrees_of_freedom == pytest.approx(len(np.unique(X)))


def test_undefined_and_extrapolated_queries():
    fit = ks.Regression(X, Y, 1)
    assert 0 < fit.effective_samples(40) < 0.25
    with pytest.warns(ks.UndefinedEstimateWarning, match="extrapolate") as caught:
        assert np.isnan(fit.equivalent_weights(40)).all()
    assert caught[0].filename == __file__
    with pytest.warns(ks.UndefinedEstimateWarning, match="no sample has weight"):
        assert np.isnan(ks.Regression(X, Y, 1, kernel="uniform").effective_samples(40))


def test_columns_have_their_own_answers_only_if_they_have_their_own_weights():
    single = ks.Regression(X, Y, 1)
    shared = ks.Regression(X, np.c_[Y, W], 1)
    assert shared.degrees_of_freedom == single.degrees_of_freedom
    assert_array_equal(shared.equivalent_weights(3), single.equivalent_weights(3))
    gappy = ks.Regression(X, np.c_[Y, np.where(W, Y, np.nan)], 1, nan_policy="omit")
    other = ks.Regression(X, Y, 1, weights=W > 0)
    both = (single, other)
    assert_allclose(gappy.degrees_of_freedom, [fit.degrees_of_freedom for fit in both])
    assert_allclose(gappy.effective_samples(3), [fit.effective_samples(3) for fit in both])
    assert_allclose(gappy.equivalent_weights(3).T, [fit.equivalent_weights(3) for fit in both])
