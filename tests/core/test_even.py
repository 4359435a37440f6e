"""Evenly spaced samples take a filter, which must be as exact as the general paths."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import KERNELS

import kernsmooth_core as ks

pytestmark = [pytest.mark.lanes, pytest.mark.numerical]

N = 6001
X = np.arange(N, dtype=float)
Y = np.random.default_rng(0).normal(size=N)


def filtered(x, bandwidth, **options):
    """Whether one filter served the interior: it alone repeats a repeating y to the last bit."""
    result = ks.smooth(x, np.resize(Y[:1024], N), bandwidth, **options)
    return np.array_equal(result[2000:2900], result[3024:3924])


def assert_exact(x, y, bandwidth, **options):
    direct = ks.smooth(x, y, bandwidth, method="direct", undefined="nan", **options)
    result = ks.smooth(x, y, bandwidth, undefined="nan", **options)
    assert_allclose(result, direct, rtol=2e-15, atol=1e-10)


@pytest.mark.parametrize("side", ["both", "past"])
@pytest.mark.parametrize("degree", range(4))
@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel_degree_and_side(kernel, degree, side):
    for bandwidth in (4, 9.5, ks.Neighbors(12)):
        for derivative in {0, degree}:
            options = {"kernel": kernel, "degree": degree, "derivative": derivative, "side": side}
            assert_exact(None, Y, bandwidth, **options)


@pytest.mark.parametrize("sigma", [0.05, 0.4, 7.4, 7.5, 12.6, 30, 111.1])
def test_gaussian_of_any_width(sigma):
    assert_exact(None, Y, sigma)
    assert_exact(None, 1e9 + 1e-3 * Y, sigma)


def test_filter_across_chunks():
    y = np.random.default_rng(1).normal(size=600_000)
    for sigma in (3, 30, 240):
        general = ks.smooth(None, y, sigma, at=np.arange(len(y)))
        assert_allclose(ks.smooth(None, y, sigma), general, rtol=0, atol=1e-10)


@pytest.mark.parametrize("sigma", [3, 8, 30])
def test_huge_y_reaches_no_further_than_twelve_bandwidths(sigma):
    outside = np.abs(X - 3000) > 12 * sigma
    spoilt = ks.smooth(None, np.where(X == 3000, 1e300, Y), sigma)
    assert_allclose(spoilt[outside], ks.smooth(None, Y, sigma)[outside], rtol=0, atol=1e-10)


@pytest.mark.parametrize(
    ("x", "bandwidth", "even"),
    [
        (np.linspace(0, 1, N), 3 / N, True),
        (np.arange(N, dtype=np.int64) * 10**9 + 17 * 10**17 + 1, 3.3e9, True),
        (1.7e9 + 0.001 * X, 0.003, False),
        (X + 1e-6 * (X == 2500), 3, False),
        (X * (1 + 1e-9 * X), 3, False),
    ],
)
def test_spacing_counts_as_even_only_if_the_promise_holds(x, bandwidth, even):
    assert_exact(x, Y, bandwidth)
    assert filtered(x, bandwidth) == even


def test_uneven_weights_and_missing_rows_take_no_filter():
    assert_exact(None, Y, 3, weights=1 + (X == 3000))
    assert_exact(None, np.where(X == 3000, np.nan, Y), 3, nan_policy="omit")
