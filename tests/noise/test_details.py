"""The quick order statistics of the diagnosis, against NumPy's and SciPy's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from kernsmooth_core._noise import details

pytestmark = pytest.mark.libraries


@pytest.mark.parametrize("size", [1, 2, 3, 6, 101])
def test_order_statistics_follow_their_definitions(size):
    y = np.random.default_rng(size).standard_t(2, (2, size)).round(2)
    for share in (0, 0.25, 0.5, 0.99, 1):
        assert_allclose(details.quantile(y, share), np.quantile(y, share, axis=1), atol=1e-12)


@pytest.mark.parametrize("ends", ["edge", "symmetric"])
@pytest.mark.parametrize("count", [1, 2, 4, 20, 100])
def test_a_running_quantile_is_right_for_rows_shorter_than_its_window(count, ends):
    values = np.random.default_rng(count).normal(size=count)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(values, 20, ends), 41)
    assert_array_equal(
        details.running_quantile(values, 41, 0.75, ends), np.quantile(windows, 0.75, 1)
    )


@pytest.mark.parametrize("count", [3, 7, 8, 21])
@pytest.mark.parametrize("lag", [1, 2])
def test_bends_are_squared_distances_from_a_line_over_their_variance(count, lag):
    rng = np.random.default_rng(count)
    x, y, sizes = rng.random(count).cumsum(), rng.normal(size=(2, count)), rng.random(count) + 1
    expected = np.empty((2, max(count - 2 * lag, 0)))
    for i in range(count - 2 * lag):
        rows = i + lag * np.arange(3)
        later = (x[rows[1]] - x[i]) / (x[rows[2]] - x[i])
        factors = np.array([1 - later, -1, later])
        expected[:, i] = (y[:, rows] @ factors) ** 2 / (factors**2 / sizes[rows]).sum()
    np.testing.assert_allclose(details.bends(x, y, lag, sizes), expected, rtol=1e-10)
