"""Each correction follows its formula inside the bounds, with area 1, and is 0 outside."""

import density_reference as slow
import numpy as np
import pytest
from density_reference import assert_keeps_promise
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reference import KERNELS
from scipy import stats

import kernsmooth_core as ks

pytestmark = pytest.mark.numerical

BOUNDARIES = ("reflect", "linear", "likelihood")
BOUNDS = [(0, None), (None, 1), (0, 1)]


@settings(max_examples=60)
@given(st.integers(0, 99), st.sampled_from(KERNELS), st.sampled_from(BOUNDS), st.floats(-2.5, 1))
def test_reflection_adds_every_mirror_image(seed, kernel, bounds, exponent):
    rng, h = np.random.default_rng(seed), 10**exponent
    x, at = rng.beta(*rng.uniform(0.3, 9, 2), 100), np.r_[0, 1, rng.random(30)]
    weights = rng.lognormal(size=100)
    kde = ks.Density(x, h, kernel=kernel, bounds=bounds, weights=weights)
    assert_keeps_promise(kde, at, slow.log_density(x, h, at, kernel, weights, bounds))


@settings(max_examples=40)
@given(
    st.sampled_from([60, 3000]),
    st.sampled_from(KERNELS),
    st.sampled_from(BOUNDS),
    st.sampled_from(BOUNDARIES[1:]),
    st.floats(-1.2, 1),
)
def test_corrections_are_proportional_to_their_formulas(n, kernel, bounds, boundary, exponent):
    rng, h = np.random.default_rng(n), 10**exponent
    x, at, weights = rng.beta(0.9, 1.4, n), np.linspace(0, 1, 401), rng.uniform(1, 3, n)
    kde = ks.Density(x, h, kernel=kernel, bounds=bounds, boundary=boundary, weights=weights)
    formula = np.array(
        [slow.corrected(x, h, a, kernel, bounds, boundary, weights) for a in at[::25]]
    )
    result, top = kde.pdf(at)[::25], formula.argmax()
    assert_allclose(result * (formula[top] / result[top]), formula, rtol=1e-10, atol=1e-13)
    assert_allclose(np.exp(kde.logpdf(at)[::25]), result, rtol=1e-10)


@pytest.mark.parametrize("bandwidth", [0.04, 0.7])
@pytest.mark.parametrize("bounds", BOUNDS, ids=str)
@pytest.mark.parametrize("kernel", ["gaussian", "tricube", "uniform"])
@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_all_methods_describe_one_distribution(boundary, kernel, bounds, bandwidth):
    x = np.random.default_rng(3).beta(2, 1, 12)
    kde = ks.Density(x, bandwidth, kernel=kernel, bounds=bounds, boundary=boundary)
    ends = -7 if bounds[0] is None else 0, 8 if bounds[1] is None else 1
    kinks = np.add.outer(np.r_[0, 1, x, -x, 2 - x], [-bandwidth, 0, bandwidth]).ravel()
    edges = np.unique(np.clip(np.r_[kinks, np.linspace(-7, 8, 31), np.linspace(0, 1, 301)], *ends))
    nodes, weights = slow.rule(edges)
    areas = (kde.pdf(nodes) * weights).reshape(len(edges) - 1, -1).sum(axis=1).cumsum()
    # This rule does not know where the linear kernel is clipped.
    assert_allclose(kde.cdf(edges), np.r_[0, areas], atol=1e-7 if boundary == "linear" else 1e-10)
    assert kde.cdf(edges[-1]) == pytest.approx(1, abs=1e-12)
    p = np.linspace(0.001, 0.999, 21)
    assert_allclose(kde.cdf(kde.ppf(p)), p, atol=1e-11)
    drawn = kde.sample(1000, rng=2)
    assert ends[0] <= drawn.min() <= drawn.max() <= ends[1]
    assert stats.kstest(drawn, kde.cdf).pvalue > 1e-3


@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_a_flat_density_stays_flat_to_its_bounds(boundary):
    x = np.random.default_rng(0).random(200_000)
    kde = ks.Density(x, 0.03, bounds=(0, 1), boundary=boundary)
    assert ks.Density(x, 0.03).pdf(0) == pytest.approx(0.5, abs=0.03)
    assert_allclose(kde.pdf([0, 0.5, 1]), 1, atol=0.05)
    assert kde.pdf([-1e-9, 2]).tolist() == [0, 0]
    assert kde.logpdf(2) == -np.inf
    assert kde.cdf([-1, 0, 1, 2]).tolist() == [0, 0, 1, 1]
    assert kde.ppf([0, 1]).tolist() == kde.grid()[0][[0, -1]].tolist() == [0, 1]


@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_a_huge_bandwidth_gives_the_global_fit(boundary):
    x, at = np.array([0.2, 0.3, 0.7]), np.array([0, 0.5, 1])
    values = ks.Density(x, 1e300, bounds=(0, 1), boundary=boundary).pdf(at)
    if boundary == "likelihood":
        slope = np.log(values[2] / values[0])
        assert_allclose(values, slope * np.exp(slope * at) / np.expm1(slope))
        assert 1 / -np.expm1(-slope) - 1 / slope == pytest.approx(x.mean())
    else:
        assert_allclose(values, 1 + (boundary == "linear") * 12 * (x.mean() - 0.5) * (at - 0.5))


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
def test_a_lone_sample_on_a_bound_keeps_its_mass(kernel):
    kde = ks.Density([0, 5], 0.1, kernel=kernel, bounds=(0, 9), boundary="likelihood")
    assert 0.4 < kde.cdf(1e-6) == pytest.approx(kde.cdf(2))
    assert np.isfinite(kde.pdf([0, 1e-12, 0.05])).all()
