"""Local likelihood, against SciPy's trust-region maximum over every sample."""

import pickle

import designs
import numpy as np
import pytest
from density_reference import log_weights
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import KERNELS
from scipy import optimize, special

import kernsmooth_core as ks

pytestmark = pytest.mark.numerical

seeds, kernels = st.integers(0, 2**32 - 1), st.sampled_from(KERNELS + 4 * KERNELS[:1])
families = st.sampled_from(["binomial", "poisson"])
MEANS = {"binomial": special.expit, "poisson": np.exp}


def maximum(x, y, sizes, logs, a, family, degree):
    """The coefficients, or None unless the maximum is clear."""
    rows = logs > logs.max() - 300
    u = (x[rows] - a).reshape(rows.sum(), -1)
    design, w = (
        np.hstack([u[:, :1] ** 0, *(u**j for j in range(1, degree + 1))]),
        np.exp(logs[rows] - logs.max()).astype(float),
    )
    y, sizes = y[rows], sizes[rows]

    def loss(beta):
        link = np.minimum(design @ beta, 200)
        return w @ (
            sizes * (np.logaddexp(0, link) if family == "binomial" else np.exp(link)) - y * link
        )

    def slopes(beta):
        means = MEANS[family](np.minimum(design @ beta, 200))
        variances = means * (1 - means) if family == "binomial" else means
        return design.T @ (w * (sizes * means - y)), design.T * (w * sizes * variances) @ design

    beta = optimize.minimize(
        loss,
        np.zeros(design.shape[1]),
        method="trust-exact",
        jac=lambda b: slopes(b)[0],
        hess=lambda b: slopes(b)[1],
    ).x
    for _ in range(4):
        gradient, information = slopes(beta)
        if not np.linalg.eigvalsh(information)[0] > 1e-5 * max(np.trace(information), 1):
            return None
        beta -= (step := np.linalg.solve(information, gradient))
    return beta if np.abs(step).max() < 1e-10 else None


def counts(rng, links, family, sized):
    sizes = rng.integers(1, 30, len(links)) if sized else np.ones(len(links), int)
    means = MEANS[family](np.minimum(links, 8))
    y = rng.binomial(sizes, means) if family == "binomial" else rng.poisson(sizes * means)
    return y, sizes, {"trials" if family == "binomial" else "exposure": sizes if sized else None}


@settings(max_examples=90)
@given(seeds, kernels, families, st.integers(0, 2))
def test_hostile_designs_reach_the_maximum(seed, kernel, family, degree):
    rng = np.random.default_rng(seed)
    n, design = int(10 ** rng.uniform(1.3, 4)), rng.choice(designs.DESIGNS[:-1])
    x = design(rng, n, 10 ** rng.uniform(0.5, 3.3))
    links = rng.normal(-1, 2) + 10 ** rng.uniform(-1, 1.3) * np.sin(x * rng.uniform(0.1, 2))
    y, sizes, sized = counts(rng, links, family, seed % 2)
    weights = rng.uniform(0.5, 2, n) if seed % 3 else None
    options = {"kernel": kernel, "degree": degree, "family": family, "weights": weights, **sized}
    fit = ks.Regression(x, y, 1.0, undefined="nan", extrapolate=True, **options)
    values, slopes = fit(), fit(derivative=min(degree, 1))
    assert not ((values < 0) | (values > (1 if family == "binomial" else np.inf))).any()
    for i in rng.choice(n, 5):
        logs = log_weights(x[:, None], 1.0, x[i], kernel, weights)
        if (beta := maximum(x, y, sizes, logs, x[i], family, degree)) is not None:
            mean = MEANS[family](beta[0])
            assert values[i] == pytest.approx(mean, rel=1e-9, abs=1e-10)
            slope = beta[-1 if degree < 2 else 1] * mean * (1 - mean * (family == "binomial"))
            assert not degree or slopes[i] == pytest.approx(slope, rel=1e-7, abs=1e-8)


@settings(max_examples=40)
@given(seeds, kernels, families)
def test_several_dimensions(seed, kernel, family):
    rng = np.random.default_rng(seed)
    x, at = rng.normal(size=(600, 3)), rng.normal(size=(4, 3))
    y, sizes, sized = counts(rng, np.sin(x) @ rng.normal(size=3), family, seed % 2)
    h = 0.7 if kernel == "gaussian" else 2
    fit = ks.Regression(
        x, y, h, kernel=kernel, family=family, undefined="nan", extrapolate=True, **sized
    )
    for a in at:
        if (beta := maximum(x, y, sizes, log_weights(x, h, a, kernel), a, family, 1)) is not None:
            mean = MEANS[family](beta[0])
            assert fit(a) == pytest.approx(mean, rel=1e-9)
            assert_allclose(
                fit(a, 1), beta[1:] * mean * (1 - mean * (family == "binomial")), 1e-7, 1e-9
            )


def test_second_derivative_is_that_of_the_mean():
    x = np.linspace(0, 1, 30)
    fit = ks.Regression(x, np.ones(30), 0.2, degree=2, family="poisson", exposure=np.exp(-x * x))
    assert_allclose(fit([0.5], 2), (2 + 4 * 0.25) * np.exp(0.25))


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
@pytest.mark.parametrize("degree", [1, 2])
def test_limits(kernel, degree):
    x = np.arange(4000) / 100
    options = {"kernel": kernel, "degree": degree, "undefined": "nan"}
    for family in MEANS:
        assert_array_equal(ks.smooth(x, 0 * x, 1, family=family, **options), 0)
    options["family"] = "binomial"
    assert_array_equal(ks.smooth(x, x >= 20, 1, **options), x >= 20)
    assert np.isnan(ks.smooth(x, x >= 20, 1, at=19.995, **options))
    tied = ks.smooth(np.r_[x, 20, 20, 20], np.r_[x >= 20, 0, 0, 0], 1, at=[19, 20, 21], **options)
    assert_allclose(tied, [0, 0.25, 1])
    options["family"] = "poisson"
    assert_allclose(ks.smooth(x, 3 * (x == 0), 1, at=[0, 0.5], **options), [3, 0])


def test_limits_in_several_dimensions():
    x = np.random.default_rng(0).normal(size=(300, 2))
    y = x.sum(axis=1) > 0
    assert_array_equal(ks.smooth(x, y, 1, family="binomial"), y)
    assert_array_equal(ks.smooth(x, 0 * y, 1, family="poisson"), 0)


@pytest.mark.parametrize("family", MEANS)
@pytest.mark.parametrize("n", [1500, 30_000])
@pytest.mark.heavy
def test_default_bandwidth(family, n):
    rng = np.random.default_rng(1)
    x = rng.random(n)
    truth, y = MEANS[family](2 * np.sin(9 * x)), counts(rng, 2 * np.sin(9 * x), family, False)[0]
    fit = ks.Regression(x, y, family=family)
    widths = ks.Regression(x, y, "fixed", family=family).bandwidth * np.array([1, 0.3, 0.6, 1.6, 3])
    errors = [np.mean((ks.smooth(x, y, h, family=family) - truth) ** 2 / truth) for h in widths]
    assert errors[0] < 1.6 * min(errors)
    assert np.mean((fit.fitted - truth) ** 2 / truth) < 1.6 * min(errors)
    if n < 2000:
        assert_array_equal(pickle.loads(pickle.dumps(fit)).interval(0.5), fit.interval(0.5))


def test_the_score_is_the_deviance_of_rows_left_out():
    rng = np.random.default_rng(2)
    x = rng.random(60)
    y = rng.poisson(np.exp(2 + np.sin(6 * x)))
    choice = ks.regression_bandwidth(x, y, "loocv", family="poisson")
    fits = [
        ks.smooth(x, y, choice.bandwidth, at=a, weights=x != a, family="poisson", extrapolate=True)
        for a in x
    ]
    assert choice.scores.min() == pytest.approx(2 * special.kl_div(y, fits).mean())


@pytest.mark.parametrize("case", ["binary", "trials", "poisson", "overdispersed"])
@pytest.mark.heavy
def test_intervals_cover_and_stay_in_range(case):
    rng, at, inside = np.random.default_rng(3), np.linspace(0, 1, 21), []
    family = "binomial" if case in ("binary", "trials") else "poisson"
    truth = MEANS[family](2 * np.sin(6 * at))
    for _ in range(60):
        x = rng.random(800)
        y, _, sized = counts(rng, 2 * np.sin(6 * x), family, case != "binary")
        y = (
            4 * rng.poisson(sized["exposure"] * np.exp(2 * np.sin(6 * x)) / 4)
            if case == "overdispersed"
            else y
        )
        h = 0.06 if case == "binary" else 0.03
        band = ks.Regression(x, y, h, family=family, **sized).interval(at)
        assert (band.lower >= 0).all()
        assert family == "poisson" or (band.upper <= 1).all()
        inside.append((band.lower <= truth) & (truth <= band.upper))
    assert 0.92 < np.mean(inside) < 0.98
    band = ks.Regression(x, 0 * y, 0.1, family=family).interval(0.5)
    assert band.lower == band.estimate == 0 < band.upper < 0.05


@pytest.mark.parametrize("flipped", [False, True])
def test_a_mean_near_its_limit_is_given_though_its_link_cannot_converge(flipped):
    successes = np.array([0, 37, 24, 11, 0, 0, 0, 30, 23, 23, 0])
    trials = np.array([12, 38, 24, 32, 33, 33, 30, 30, 23, 28, 17])
    y = trials - successes if flipped else successes
    for h in np.arange(0.33, 0.42, 0.005):
        fit = ks.smooth(None, y, h, family="binomial", trials=trials, undefined="nan")
        assert_allclose(fit[[0, 4, 6, 10]], flipped, atol=1e-10)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": [0, 1, 2]}, "y has 1 impossible value, at position 2"),
        ({"y": [0, 1, -1], "family": "poisson"}, "y has 1 negative value"),
        ({"y": [0, 0.5, 1]}, "y has 1 fractional value"),
        ({"trials": [1, 0, 1]}, "more successes than trials"),
        ({"trials": [1, 1.5, 1]}, "trials has 1 fractional value"),
        ({"exposure": [1, 1, 1]}, 'exposure is for family="poisson"'),
        ({"exposure": [1, 0, 1], "family": "poisson"}, "no exposure"),
        ({"family": "gamma"}, "family must be one of"),
        ({"degree": 3}, "degree from 0 to 2"),
        ({"robust": 1}, "no robust passes"),
        ({"bandwidth": "gcv"}, "deviance"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        ks.smooth(**{"x": None, "y": [0, 1, 1], "bandwidth": 1, "family": "binomial", **options})


def test_the_last_fit_is_no_trap_for_the_next():
    x, y = [8.96, 9.11, 11.46, 12.1, 49.46], [0, 1, 1, 3, 2]
    options = {"kernel": "uniform", "side": "past", "family": "poisson"}
    for start in range(4):  # the last query takes each lane
        assert_allclose(ks.smooth(x[start:], y[start:], ks.Neighbors(2), **options)[-1], 2)


def test_far_samples_count_where_the_near_ones_are_separated():
    x, y = np.array([0.92, 16.77, 19.07, 19.12, 20.9]), np.array([1, 3, 0, 0, 0])

    def score(slope):  # the first sample is fitted exactly
        links, signs = special.logit(1 / 3) + slope * (x[1:] - x[0]), np.where(y[1:], 1, -1)
        return np.exp(-(x[1:] ** 2) / 2) * (x[1:] - x[0]) @ (signs * special.expit(-signs * links))

    expected = special.expit(special.logit(1 / 3) - optimize.bisect(score, 0, 9) * x[0])
    assert ks.smooth(x, y, 1, at=0, family="binomial", trials=3) == pytest.approx(expected, 1e-7)
