"""The quick order statistics of the diagnosis, against NumPy's and SciPy's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import median_filter

from kernsmooth_core._noise import details


@pytest.mark.parametrize("size", [1, 2, 3, 6, 101, details.MOST_ROWS + 1, 2 * details.MOST_ROWS])
def test_order_statistics_follow_their_definitions(size):
    y = np.random.default_rng(size).standard_t(2, (2, size)).round(2)
    for share in (0, 0.25, 0.5, 0.99, 1):
        assert_allclose(details.quantile(y, share), np.quantile(y, share, axis=1), atol=1e-12)
    middles = median_filter(y, (1, 5), mode="nearest")
    assert_array_equal(details.median_of_five(y), middles)
    limits = np.quantile(np.abs(y - middles), 1 - details.OUTLIERS, axis=1, keepdims=True)
    expected = np.clip(y, middles - limits, middles + limits)
    assert_allclose(details.without_outliers(y), expected, atol=1e-12)


@pytest.mark.parametrize("ends", ["edge", "symmetric"])
@pytest.mark.parametrize("count", [1, 2, 4, 20, 100])
def test_a_running_quantile_is_right_for_rows_shorter_than_its_window(count, ends):
    values = np.random.default_rng(count).normal(size=count)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(values, 20, ends), 41)
    assert_array_equal(
        details.running_quantile(values, 41, 0.75, ends), np.quantile(windows, 0.75, 1)
    )
