"""The kernels' constants, and the asymptotic formulas against simulation."""

import density_reference as slow
import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import KERNELS
from scipy import stats

import kernsmooth_core as ks
from kernsmooth_core import theory

pytestmark = pytest.mark.libraries

PEAK = stats.norm.pdf(0)


@pytest.mark.parametrize("name", KERNELS)
def test_constants_are_the_integrals(name):
    k = ks.kernel(name)
    u, du = slow.rule(np.arange(-3, 4) / 3 * min(k.support, 36))
    assert_allclose(k(u), np.exp(slow.log_kernel(name, u)).astype(float), rtol=1e-11)
    assert_allclose(
        [k(u) @ du, u**2 * k(u) @ du, k(u) ** 2 @ du], [1, k.second_moment, k.roughness]
    )
    assert k([-np.inf, 900]).tolist() == [0, 0]
    assert np.isnan(k(np.nan))


def test_known_values():
    assert ks.kernel("gaussian").roughness == pytest.approx(1 / (2 * np.sqrt(np.pi)))
    assert theory.pointwise_bandwidth(1000, PEAK, -PEAK) == pytest.approx(0.234367291159, rel=1e-11)
    normal = theory.integrated_bandwidth(1, 3 / (8 * np.sqrt(np.pi)))
    assert normal == pytest.approx(1.05922384105, rel=1e-11)


@pytest.mark.parametrize(("kernel", "h"), [("gaussian", 0.15), ("epanechnikov", 0.35)])
def test_density_bias_and_variance(kernel, h):
    rng, n = np.random.default_rng(0), 4000
    values = [ks.Density(rng.normal(size=n), h, kernel=kernel).pdf(0) for _ in range(1200)]
    assert np.mean(values) - PEAK == pytest.approx(theory.density_bias(h, -PEAK, kernel), rel=0.2)
    variance = theory.density_variance(n, h, PEAK, kernel) - PEAK**2 / n  # with the next term
    assert np.var(values) == pytest.approx(variance, rel=0.12)
    if kernel == "gaussian":
        assert np.mean(values) == pytest.approx(1 / np.sqrt(2 * np.pi * (1 + h * h)), abs=1e-3)


def test_regression_bias_has_the_term_of_the_design():
    rng, n, h, f = np.random.default_rng(0), 4000, 0.12, stats.norm.pdf(1)
    values = []
    for _ in range(800):
        x = rng.normal(size=n)
        values.append(ks.smooth(x, x**2 + rng.normal(size=n), h, at=1, degree=0))
    bias = theory.regression_bias(h, m1=2, m2=2, f=f, f1=-f)
    assert np.mean(values) - 1 == pytest.approx(bias, rel=0.3)
    assert bias < 0 < theory.regression_bias(h, m1=2, m2=2, f=f, f1=0)
    assert np.var(values) == pytest.approx(theory.regression_variance(n, h, 1, f), rel=0.15)


def test_the_bandwidths_minimise_the_error():
    truth, h = {"m1": 1, "m2": 3, "f": 0.5, "f1": 0.2}, np.geomspace(0.01, 1, 4001)
    error = theory.regression_bias(h, **truth, kernel="biweight") ** 2
    error += theory.regression_variance(900, h, 0.4, 0.5, "biweight")
    best = theory.regression_pointwise_bandwidth(900, 0.4, **truth, kernel="biweight")
    assert best == pytest.approx(h[error.argmin()], rel=1e-3)
    whole = theory.regression_integrated_bandwidth(900, 0.4, 2, 3.8**2, "biweight")
    assert whole == pytest.approx(best)


def test_a_zero_second_derivative_is_refused():
    for call in (
        lambda: theory.pointwise_bandwidth(100, 0.2, [1, 0]),
        lambda: theory.integrated_bandwidth(100, 0),
        lambda: theory.regression_pointwise_bandwidth(100, 1, 1, 0, 1, 0),
    ):
        with pytest.raises(ValueError, match="second derivative vanishes"):
            call()
    with pytest.raises(ValueError, match="n has 1 zero or negative value"):
        theory.density_variance(0, 1, 1)
