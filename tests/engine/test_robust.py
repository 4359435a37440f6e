"""Robust passes and LOWESS."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import KERNELS, formula

import kernsmooth_core as ks

pytestmark = pytest.mark.numerical


def slow_robust(x, y, bandwidth, passes, at, derivative=0, **options):
    """Cleveland's passes, a point at a time. Where a fit is undefined, the one before stands."""

    def fit(points, robustness, before, order):
        answers = [
            formula(x, y, bandwidth, a, robustness=robustness, derivative=order, **options)
            for a in points
        ]
        return np.where(np.isnan(values := [answer.value for answer in answers]), before, values)

    fitted, result = fit(x, 1, np.nan, 0), fit(at, 1, np.nan, derivative)
    for _ in range(passes):
        sizes = np.abs(y - fitted)
        robustness = (1 - np.minimum(sizes / (6 * np.median(sizes)), 1) ** 2) ** 2
        fitted, result = fit(x, robustness, fitted, 0), fit(at, robustness, result, derivative)
    return result


def contaminated(seed, n):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, n).round(2)
    return rng, x, np.sin(x) + 0.1 * rng.standard_cauchy(n)


@given(
    seed=st.integers(0, 2**32),
    kernel=st.sampled_from(KERNELS),
    bandwidth=st.sampled_from([1.503, ks.Neighbors(25), ks.Neighbors(0.6)]),
    degree=st.integers(0, 2),
    period=st.sampled_from([None, None, 8.0]),
)
def test_passes_follow_the_formula(seed, kernel, bandwidth, degree, period):
    rng, x, y = contaminated(seed, 60)
    x += rng.uniform(0, 1e-3, 60)
    options = {"kernel": kernel, "degree": degree, "period": period}
    options["weights"] = rng.uniform(1, 3, 60) if seed % 2 else None
    options["derivative"] = int(rng.integers(degree + 1))
    at = np.r_[x[:5], rng.uniform(1, 9, 5)]
    result = ks.smooth(x, y, bandwidth, at=at, robust=2, extrapolate=True, **options)
    assert_allclose(result, slow_robust(x, y, bandwidth, 2, at, **options), rtol=1e-8, atol=1e-9)


def test_lowess_follows_the_formula_in_the_order_of_the_rows():
    _, x, y = contaminated(0, 400)
    expected = slow_robust(x, y, ks.Neighbors(0.4), 3, x)
    assert_allclose(ks.lowess(x, y, 0.4), expected, rtol=0, atol=1e-9)
    assert_allclose(ks.lowess(x, y, 0.4, at=x[7]), expected[7], rtol=0, atol=1e-9)


@given(st.permutations(range(18)))
def test_ties_fill_the_window(order):
    x, y = np.repeat([0.0, 1, 2], 6)[order], np.arange(18.0)[order]
    assert_allclose(ks.lowess(x, y, 0.25, 0), 2.5 + 6 * x)


def test_passes_stop_when_the_median_residual_is_negligible():
    x = np.arange(30.0)
    assert ks.lowess(x, 4.0 * (x >= 15), 0.3, 1)[14] == pytest.approx(1.5684077)
    assert_array_equal(ks.lowess(x, 0 * x), 0)


def test_window_that_loses_its_weights_keeps_the_previous_pass():
    x = np.arange(60.0)
    y = (-1) ** x * (0.01 + 5 * ((x >= 26) & (x < 34)))
    result = ks.lowess(x, y, 0.1, 1)
    assert_allclose(result[26:34], ks.lowess(x, y, 0.1, 0)[26:34], rtol=1e-12)
    assert np.abs(result).max() < 0.8
    fit = ks.Regression(x, y, ks.Neighbors(0.1), robust=1)
    assert_allclose(fit.equivalent_weights(x) @ y, result, atol=1e-13)


def test_robust_fit_far_from_the_samples_is_undefined():
    _, x, y = contaminated(1, 200)
    with pytest.warns(ks.UndefinedEstimateWarning, match="1 of 2 estimates"):
        assert_array_equal(np.isnan(ks.smooth(x, y, 1, at=[5, 90], robust=2)), [False, True])


def test_absent_rows_take_no_part_in_the_passes():
    _, x, y = contaminated(2, 200)
    kept = np.arange(200) % 3 > 0
    expected = ks.lowess(x[kept], y[kept], 0.3, at=x)
    assert_allclose(ks.lowess(x, np.where(kept, y, np.nan), 0.3, nan_policy="omit"), expected)
    assert_allclose(ks.lowess(x, np.where(kept, y, 1e9), 0.3, weights=kept), expected)


@pytest.mark.parametrize("scale", [1e-300, 1e305])
def test_scale_of_y(scale):
    _, x, y = contaminated(3, 200)
    assert_allclose(ks.lowess(x, y * scale) / scale, ks.lowess(x, y), atol=1e-9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"frac": 0}, "frac"),
        ({"frac": 2}, "frac"),
        ({"frac": "a"}, "frac"),
        ({"iterations": -1}, "iter"),
    ],
)
def test_bad_arguments_of_lowess_are_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ks.lowess(None, [1, 2, 3], **arguments)


def test_lowess_of_very_few_samples():
    assert_array_equal(ks.lowess([1], [5]), [5])
    assert_array_equal(ks.lowess(None, [1, 3, 2], frac=0.1), [1, 3, 2])


def test_degrees_of_freedom_count_the_passes_that_stand():
    options = {"kernel": "uniform", "degree": 0, "robust": 1}
    fit = ks.Regression([0, 0, 1, 1, 2, 2], [1, 1.2, 2, 2.2, 0, 50], 0.5, **options)
    assert fit.degrees_of_freedom == pytest.approx(3)


def mostly_zeros(level, seed=0):
    t = np.arange(2400.0)
    truth = np.maximum(0, np.sin(t / 200) - level)
    return t, truth, truth + np.random.default_rng(seed).normal(0, 0.02, 2400) * (truth > 0)


@pytest.mark.parametrize("bandwidth", [10, ks.Neighbors(50), "auto"])
@pytest.mark.parametrize("level", [-0.1, 0, 0.4, 0.9])
@pytest.mark.parametrize("outliers", [[], [300], [900], range(5, 2400, 29)], ids=str)
def test_constant_stretches_hide_no_outlier_and_cost_no_signal(outliers, level, bandwidth):
    t, truth, y = mostly_zeros(level)
    y[list(outliers)] = 100
    assert_allclose(ks.smooth(t, y + 21.3, bandwidth, robust=3) - 21.3, truth, atol=0.04)


@pytest.mark.parametrize("options", [{"period": 2400}, {"kernel": "biweight"}], ids=str)
def test_constant_stretches_in_any_order_and_in_a_band(options):
    t, truth, y = mostly_zeros(0.4)
    y[300], rows = 100, np.random.default_rng(0).permutation(2400)
    band = ks.Regression(t[rows], y[rows], 10, robust=3, **options).interval(t)
    assert_allclose([band.estimate, band.lower, band.upper], 3 * [truth], atol=0.08)


@pytest.mark.parametrize("bandwidth", [0.04, np.diag([0.04, 0.05]) ** 2, ks.Neighbors(30)], ids=str)
def test_constant_regions_in_two_dimensions(bandwidth):
    rng = np.random.default_rng(0)
    x = rng.random((2000, 2))
    truth = np.maximum(0, x[:, 0] - 0.7)
    y = truth + rng.normal(0, 0.02, 2000) * (truth > 0)
    y[:3] = 100
    assert_allclose(ks.smooth(x, y, bandwidth, robust=3), truth, atol=0.05)


@pytest.mark.parametrize("bandwidth", [2, 10, ks.Neighbors(9), ks.Neighbors(0.2), "auto"])
@pytest.mark.parametrize("slope", [0, 2])
def test_an_outlier_among_exact_values_is_rejected(slope, bandwidth):
    x = np.arange(500.0)
    assert_allclose(
        ks.smooth(x, slope * x + 100 * (x == 99), bandwidth, robust=3), slope * x, 0, 1e-6
    )


@pytest.mark.parametrize("level", [0, 0.4])
def test_constant_stretches_do_not_spoil_the_robust_default(level):
    clean = robust = 0
    for seed in range(10):
        t, truth, y = mostly_zeros(level, seed)
        clean += np.mean((ks.smooth(t, y) - truth) ** 2)
        y[[300, 900]] = 100
        robust += np.mean((ks.smooth(t, y, robust=3) - truth) ** 2)
    assert np.sqrt(robust / clean) < 1.3


def test_a_huge_outlier_hides_no_other():
    t = np.arange(2400.0)
    y = np.sin(t / 200) + np.random.default_rng(0).normal(0, 0.02, 2400)
    y[[300, 900]] = 1e15, 50
    assert_allclose(ks.smooth(t, y, 10, robust=3), np.sin(t / 200), atol=0.03)


def test_neighbours_are_counted_among_the_rejected_samples_too():
    _, x, y = contaminated(4, 200)
    fit, plain = (ks.Regression(x, y, ks.Neighbors(20), robust=passes) for passes in (2, 0))
    assert_array_equal(fit.local_bandwidth(), plain.local_bandwidth())
