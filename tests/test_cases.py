"""Worked examples, and cases on which other tools return wrong numbers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernsmooth_core as ks

pytestmark = [
    pytest.mark.smoke,
    pytest.mark.lanes,
    pytest.mark.numerical,
    pytest.mark.libraries,
    pytest.mark.parametrize("method", ["auto", "direct"]),
]

INDEX = np.arange(100.0)
NOISE = np.random.default_rng(0).normal(size=100)
Y = 2 + np.sin(INDEX / 10) + 0.1 * NOISE
EPOCH = 1_700_000_000


def digits(value):
    return pytest.approx(value, rel=5e-8)


@pytest.mark.parametrize(
    ("x", "y", "at", "degree", "bandwidth", "expected"),
    [
        ([0, 1, 2], [0, 1, 4], 1, 0, 1, 1.548137238122394),
        ([0, 1, 2], [0, 1, 4], 1, 0, 0.5, 1.213013957838402),
        ([0, 1, 2], [0, 1, 4], 1, 0, 1e12, 5 / 3),
        ([0, 1, 2], [0, 2, 4], 1, 0, 1, 2),
        ([0, 1, 2], [0, 1, 2], 0, 0, 1, 0.503598586180876),
        ([0, 1, 2], [0, 1, 2], 0, 1, 1, 0),
        ([0.2, 0.4, 0.6, 0.8], [1.1, 1.9, 2.0, 2.3], 0.5, 0, 0.2, 1.882764644657501),
        ([-1, 0, 1], [0, 2, 8], 0, 0, 1, 3.096274476244788),
        ([-1, 0, 1], [0, 2, 8], 0, 0, 1e-9, 2),
        ([-1, 0, 1], [0, 2, 8], 0, 0, 1e12, 10 / 3),
    ],
)
def test_worked_example(x, y, at, degree, bandwidth, expected, method):
    result = ks.smooth(x, y, bandwidth, at=at, degree=degree, method=method)
    assert result == pytest.approx(expected, abs=1e-14)


@pytest.mark.parametrize(
    ("x", "bandwidth"),
    [
        (INDEX, 3),
        (EPOCH + INDEX, 3),
        (EPOCH + np.arange(100), 3),
        ((EPOCH + np.arange(100, dtype=np.int64)) * 10**9 + 1, 3e9),
        ((EPOCH + np.arange(100)).astype("M8[s]").astype("M8[ns]"), np.timedelta64(3, "s")),
        (np.arange(100).astype("m8[h]"), np.timedelta64(180, "m")),
        (INDEX * 1e-300, 3e-300),
        (INDEX * 1e300, 3e300),
    ],
)
def test_unit_and_offset_of_x_change_nothing(x, bandwidth, method):
    assert ks.smooth(x, Y, bandwidth, at=x[50], method=method) == digits(1.1334627)


def test_offset_of_y_costs_no_digit(method):
    result = ks.smooth(INDEX, 1e9 + 1e-3 * NOISE, 3, at=50, method=method)
    assert result - 1e9 == pytest.approx(0.00050193, abs=2e-7)


@pytest.mark.parametrize("huge", [1e15, -1e308])
def test_huge_y_outside_the_window_changes_nothing(huge, method):
    assert ks.smooth(INDEX, np.r_[huge, Y[1:]], 3, at=80, method=method) == digits(2.9532495)


def test_far_query(method):
    assert ks.smooth(INDEX, Y, 3, at=249, degree=0, method=method) == digits(1.4023121)
    assert ks.smooth(INDEX, Y, 3, at=249, extrapolate=True, method=method) == digits(-13.160711)
    with pytest.warns(ks.UndefinedEstimateWarning, match="extrapolate=True") as caught:
        assert np.isnan(ks.smooth(INDEX, Y, 3, at=249, method=method))
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("at", "bandwidth", "left"), [(1e4, 3, 98), (1e30, 3, 98), (50.2, 0.01, 50), (50.2, 1e-99, 50)]
)
def test_line_passes_through_the_two_nearest_when_one_weight_survives(at, bandwidth, left, method):
    result = ks.smooth(INDEX, Y, bandwidth, at=at, extrapolate=True, method=method)
    assert result == pytest.approx(Y[left] + (Y[left + 1] - Y[left]) * (at - left), rel=1e-13)


def test_empty_window_is_nan_with_one_warning(method):
    with pytest.warns(ks.UndefinedEstimateWarning, match="no sample has weight") as caught:
        assert np.isnan(ks.smooth(INDEX, Y, 3, at=249, kernel="epanechnikov", method=method))
    assert len(caught) == 1


def test_all_x_tied(method):
    x = np.full(100, 50.0)
    assert ks.smooth(x, Y, 3, method=method) == digits(2.1945836)
    assert ks.smooth(x, Y, 3, at=7, degree=0, method=method) == digits(2.1945836)
    with pytest.warns(ks.UndefinedEstimateWarning, match="too few distinct x"):
        assert np.isnan(ks.smooth(x, Y, 3, at=51, extrapolate=True, method=method))


@pytest.mark.parametrize("kernel", ["gaussian", "tricube", "uniform"])
@pytest.mark.parametrize("degree", [0, 1])
def test_tiny_bandwidth_returns_the_samples(kernel, degree, method):
    assert_array_equal(ks.smooth(INDEX, Y, 1e-300, kernel=kernel, degree=degree, method=method), Y)


def test_query_with_no_finite_squared_distance_asks_to_rescale(method):
    assert ks.smooth(INDEX, Y, 1e-300, at=50, method=method) == Y[50]
    with pytest.raises(ValueError, match=r"position 1.*rescale"):
        ks.smooth(INDEX, Y, 1e-300, at=[50, 50.2], method=method)


@pytest.mark.parametrize("kernel", ["gaussian", "tricube", "uniform"])
@pytest.mark.parametrize("bandwidth", [1e20, 1e300, 1.7e308])
def test_huge_bandwidth_gives_least_squares(kernel, bandwidth, method):
    options = {"at": 20, "kernel": kernel, "method": method}
    assert ks.smooth(INDEX, Y, bandwidth, degree=0, **options) == digits(Y.mean())
    assert ks.smooth(INDEX, Y, bandwidth, **options) == digits(2.2298693)


def test_one_or_two_samples(method):
    assert_array_equal(ks.smooth([4], [7], 3, method=method), [7])
    assert_allclose(ks.smooth([0, 2], [1, 5], 3, at=[0, 0.5, 2], method=method), [1, 2, 5])


def test_uniform_kernel_includes_the_edge_of_its_support(method):
    for step in (1, 3, 49, 0.375):
        result = ks.smooth(step * INDEX, Y, step, kernel="uniform", degree=0, method=method)
        assert_allclose(result[1:-1], (Y[:-2] + Y[1:-1] + Y[2:]) / 3, rtol=1e-14)


def test_singular_design_is_determined_at_its_samples(method):
    x = np.repeat(np.arange(5.0), 8)
    y = x + np.tile([-0.5, 0.5], 20)
    assert_allclose(ks.smooth(x, y, ks.Neighbors(0.5), degree=2, method=method), x, atol=1e-14)


def test_undetermined_derivative_is_undefined(method):
    with pytest.warns(ks.UndefinedEstimateWarning, match="too few distinct x"):
        assert np.isnan(ks.smooth([5, 5], [1, 2], 1, at=5, derivative=1, method=method))


def test_nearest_neighbour_average_includes_ties(method):
    options = {"kernel": "uniform", "degree": 0, "method": method}
    result = ks.smooth([0, 1, 1, 3, 5], [1, 2, 6, 10, 20], ks.Neighbors(2), at=[0, 1, 4], **options)
    assert_allclose(result, [3, 4, 15])


def test_derivative_of_times_is_per_second(method):
    for unit in ("h", "s", "ns"):
        x = np.arange(100).astype("M8[h]").astype(f"M8[{unit}]")
        options = {"bandwidth": np.timedelta64(5, "h"), "degree": 2, "method": method}
        assert_allclose(ks.smooth(x, 7200 * INDEX, derivative=1, **options), 2)
        assert_allclose(ks.smooth(x, (3600 * INDEX) ** 2, derivative=2, **options), 2)
