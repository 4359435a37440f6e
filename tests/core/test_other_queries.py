"""No result depends, beyond the promise, on which other queries were asked."""

import numpy as np
import pytest
from any_call import pick
from designs import DESIGNS, queries, responses, some_weights
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reference import KERNELS, formula
from statistic_reference import some_case

import kernsmooth_core as ks
from kernsmooth_core._data.coordinates import Coordinates
from kernsmooth_core._data.samples import Samples
from kernsmooth_core._engine.curve import Curve
from kernsmooth_core._engine.fit import Request
from kernsmooth_core._spec.options import parse_options

pytestmark = pytest.mark.numerical

SEEDS, ANY_KERNEL = st.integers(0, 2**32), st.sampled_from(KERNELS + 4 * KERNELS[:1])
NAN = {"undefined": "nan"}


def lone_samples(rng, n, density):
    x = rng.uniform(0, n / density, n)
    x[:3] = x.max() + np.cumsum(10 ** rng.uniform(0.5, 2.3, 3))[:n]
    return x


ANY_DESIGN = st.sampled_from((*DESIGNS, lone_samples))


def crowd(rng, x):
    """Hard queries, among so many that the paths for dense ones are taken."""
    middle = rng.choice(x)
    dense = pick(rng, x[:3000], np.linspace(middle - 9, middle + 9, 1500), x[-3:])
    at = np.r_[queries(rng, x, 8), x[-3:], dense]
    return np.sort(at) if rng.random() < 0.7 else at


def asked_apart(rng, answer, at):
    """Some queries, with their answers in the crowd, and alone or among a few others."""
    together = answer(at)
    for count in (1, 1, 1, 1, 1, 1, 2, 2, 3, 9, 40):
        rows = rng.choice(len(at), count)
        rows[0] = pick(rng, rows[0], rows[0], at.reshape(len(at), -1)[:, 0].argmax())
        yield from zip(at[rows], together[rows], answer(at[rows]), strict=True)


def agree(one, other, rtol, atol=0):
    return np.allclose(one, other, rtol, atol, equal_nan=True)


@settings(max_examples=120)
@given(SEEDS, ANY_DESIGN, ANY_KERNEL)
def test_estimates(seed, design, kernel):
    x, y, bandwidth, options = some_case(rng := np.random.default_rng(seed), design, kernel, 6000)
    options["degree"] = int(rng.integers(4))
    options["derivative"] = int(rng.integers(options["degree"] + 1)) * (rng.random() < 0.3)
    fit = ks.Regression(x, y, bandwidth, extrapolate=bool(rng.random() < 0.5), **options, **NAN)
    for a, one, other in asked_apart(rng, fit, crowd(rng, x)):
        if not agree(one, other, 1e-11):
            exact = formula(x, y, bandwidth, a, **options)
            assert abs(one - other) <= 2 * exact.allowed or abs(exact.variance - 4) < 1e-6, a


OF_WEIGHTS = ("leverage", "variance", "noise", "width")
OF_DENSITY = ("density", "log_density", "mean_u", "mean_square", "cumulative")


@pytest.mark.parametrize("quantity", OF_WEIGHTS + OF_DENSITY)
@settings(max_examples=40)
@given(SEEDS, ANY_DESIGN, ANY_KERNEL)
def test_every_other_quantity_of_the_engine(quantity, seed, design, kernel):
    x, _, bandwidth, case = some_case(rng := np.random.default_rng(seed), design, kernel, 6000)
    weights = np.ones(len(x)) if case["weights"] is None else case["weights"]
    y, weights = np.empty((len(x), 0)), weights / weights.max()
    if quantity in ("noise", "cumulative"):
        y = weights * rng.uniform(1, 2, len(x)) if quantity == "noise" else weights.cumsum()
    if quantity == "cumulative":
        bandwidth, case["side"] = 1.0, "both"
    degree = int(rng.integers(3)) * (quantity in OF_WEIGHTS)
    options = parse_options(bandwidth, kernel=kernel, degree=degree, side=case["side"], workers=1)
    samples = Samples(Coordinates(x), y, None if case["weights"] is None else weights)
    curve = Curve(samples, bandwidth, None, options)

    def answer(at):
        curve.estimate(Coordinates(at), Request(quantity), out := np.empty(len(at)))
        return out

    for a, one, other in asked_apart(rng, answer, crowd(rng, x)):
        # A logarithm, and a mean of both signs, have an absolute error.
        if not agree(one, other, 1e-8, 1e-9 * (quantity in ("log_density", "mean_u"))):
            exact = formula(x, x, bandwidth, a, degree=degree, **case)
            assert agree(one, other, 10 * exact.blur), a


@settings(max_examples=60)
@given(SEEDS, ANY_DESIGN, ANY_KERNEL, st.sampled_from([0, 1]))
def test_quantiles_and_deviations(seed, design, kernel, degree):
    rng = np.random.default_rng(seed)
    x, y, bandwidth, options = some_case(rng, design, kernel, 300 if degree else 3000)
    y = y.clip(max=2e9) if kernel == "exponential" else y  # a huge one may count from afar, or not
    y, level = pick(rng, y, rng.integers(4, size=len(x))), pick(rng, 0.5, 0.5, 0.25, 0.93)
    options |= NAN | {"bandwidth": bandwidth, "degree": degree}
    at, scale = crowd(rng, x), 1 + 1e-6 * np.median(np.abs(y))
    for statistic in (
        lambda at: ks.quantile(x, y, level, at=at, **options),
        lambda at: ks.std(x, y, at=at, **options),
    ):
        for a, one, other in asked_apart(rng, statistic, at):
            assert agree(one, other, 1e-9, 1e-9 * scale), a


@settings(max_examples=40)
@given(SEEDS, ANY_DESIGN, ANY_KERNEL, st.sampled_from(["binomial", "poisson"]))
def test_counts(seed, design, kernel, family):
    x, _, bandwidth, options = some_case(rng := np.random.default_rng(seed), design, kernel, 1000)
    y = rng.random(len(x)) < 1 / (1 + np.exp(pick(rng, 0, 2, 9) * np.sin(x / 3)))
    fit = ks.Regression(x, y, bandwidth, family=family, degree=pick(rng, 1, 2), **options, **NAN)
    for a, one, other in asked_apart(rng, fit, crowd(rng, x)):
        assert agree(one, other, 1e-7, 1e-7), a


@settings(max_examples=30)
@given(SEEDS, ANY_DESIGN, ANY_KERNEL)
def test_several_dimensions(seed, design, kernel):
    rng, n = np.random.default_rng(seed), 1500
    x = np.c_[design(rng, n, 100), rng.uniform(0, 9, n)]
    y, options = responses(rng, x[:, 0]).clip(max=2e9), {"weights": some_weights(rng, n)}
    fit = ks.Regression(x, y, 1, kernel=kernel, degree=int(rng.integers(2)), **options, **NAN)
    at = np.r_[x, x[:500] + rng.normal(size=(500, 2))]
    for answer, atol in (
        (fit, 1e-9 * np.ptp(y) + 1e-15 * y.max()),
        (lambda at: 1 / fit.effective_samples(at), 1e-8),
        (ks.Density(x, 1, kernel=kernel, **options).logpdf, 1e-9),
    ):
        for a, one, other in asked_apart(rng, answer, at):
            assert agree(one, other, 1e-14, atol), a


@settings(max_examples=20)
@given(SEEDS, ANY_DESIGN)
def test_blends(seed, design):
    x = np.sort(design(rng := np.random.default_rng(seed), 400, 20))
    y = np.sin(x) + rng.normal(0, 0.3, len(x))
    fit, density = ks.Regression(x, y, "adaptive", **NAN), ks.Density(x, "adaptive")
    for answer in (fit, fit.effective_samples, fit.local_bandwidth, density.pdf, density.cdf):
        for a, one, other in asked_apart(rng, answer, crowd(rng, x)):
            assert agree(one, other, 1e-7, 1e-8 * (answer is fit)), a


def test_a_lone_sample_has_a_leverage_of_one_beside_any_query():
    rng = np.random.default_rng(1)
    x = np.r_[rng.uniform(0, 1, 300), 13, rng.uniform(24, 25, 300)]
    y = np.sin(7 * x) + rng.normal(0, 0.3, 601)
    assert_allclose(ks.smooth(x, y, at=[6, 19]), [ks.smooth(x, y, at=a) for a in (6, 19)])
    for degree in range(4):
        options = parse_options(None, kernel=None, degree=degree, workers=1)
        curve = Curve(Samples(Coordinates(x), y, None), 0.1, None, options)
        curve.estimate(None, Request("leverage"), leverages := np.empty(601))
        assert_allclose([leverages[300], leverages.max()], 1)
