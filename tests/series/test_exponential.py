"""The exponential kernel's recursions, where one step in doubles would lose the promise."""

import numpy as np
import pandas as pd
import pytest
from designs import DESIGNS, queries, responses, some_weights
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_keeps_promise

import kernsmooth_core as ks
from kernsmooth_core import _core

pytestmark = pytest.mark.numerical

PAST = {"kernel": "exponential", "side": "past"}


@settings(max_examples=200)
@given(
    st.integers(0, 2**32),
    st.sampled_from(DESIGNS),
    st.sampled_from(["exponential", "exponential", "uniform", "gaussian"]),
)
def test_the_query_furthest_from_the_direct_sums_keeps_the_promise(seed, design, kernel):
    rng = np.random.default_rng(seed)
    n, degree = int(10 ** rng.uniform(0, 3.1)), int(rng.integers(4))
    x = np.sort(design(rng, n, 10 ** rng.uniform(-1, 3)))
    x += 1e6 * (np.arange(n) > rng.integers(n)) * rng.integers(2)
    y, at = responses(rng, x), np.sort(np.r_[x, queries(rng, x, 100)])
    options = {"kernel": kernel, "degree": degree, "weights": some_weights(rng, n)}
    options |= {"derivative": int(rng.integers(degree + 1) * rng.integers(2))}
    options |= {"side": "past" if kernel == "gaussian" else rng.choice(["both", "past"])}
    fast, slow = (
        ks.smooth(x, y, 1, at=at, method=method, undefined="nan", **options)
        for method in ("auto", "direct")
    )
    apart = np.where(np.isnan(fast) != np.isnan(slow), np.inf, np.nan_to_num(np.abs(fast - slow)))
    assert_keeps_promise(fast, x, y, 1, at, rows=[apart.argmax()], **options)


def test_the_mean_is_pandas_ewma_on_irregular_times():
    rng = np.random.default_rng(0)
    times = pd.to_datetime(1.7e18 + rng.integers(1, 10**7, 50_000).cumsum() * 1000)
    y, half_life = pd.Series(rng.normal(size=len(times)), times), pd.Timedelta("1h")
    result = ks.smooth(None, y, half_life / np.log(2), degree=0, **PAST)
    assert_allclose(result, y.ewm(halflife=half_life, times=times).mean(), rtol=0, atol=1e-9)


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_a_trend_has_no_lag(degree):
    x = np.random.default_rng(1).exponential(size=40_000).cumsum()
    y = (x / 1000) ** degree
    assert_allclose(ks.smooth(x, y, 300, degree=degree, **PAST), y, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("off", [[], ["recursion_blocks"]], ids=["blocks", "steps"])
@pytest.mark.parametrize("degree", [0, 1])
def test_rounding_does_not_pile_up_over_a_long_memory(degree, off):
    n = 400_000
    x, y = np.arange(n), 1e6 + (np.arange(n) > n // 2) + np.arange(n) / n
    with _core.PathRecord(off=off):
        result = ks.smooth(None, y, 1e5, degree=degree, **PAST)
    assert_keeps_promise(result, x, y, 1e5, x, rows=[n - 1], degree=degree, **PAST)


@pytest.mark.parametrize("degree", range(4))
def test_after_a_gap_of_a_million_bandwidths_an_outlier_has_no_weight(degree):
    rng = np.random.default_rng(2)
    x, y = np.r_[:300, 10**7 : 10**7 + 300] + rng.random(600), rng.normal(size=600)
    y[299] = 1e250
    expected = ks.smooth(x[300:], y[300:], 10, degree=degree, **PAST)
    assert_allclose(ks.smooth(x, y, 10, degree=degree, **PAST)[300:], expected, rtol=0, atol=1e-9)


def test_a_light_outlier_counts_by_its_true_weight_alone():
    y, weights = np.ones(4000), np.ones(4000)
    y[1000], weights[1000] = 1e100, 1e-120
    assert_array_equal(ks.smooth(None, y, 10, weights=weights, degree=0, **PAST)[1800:], 1)


@pytest.mark.parametrize("bandwidth", [1e-200, 1e-45, 1e60, 1e299, 1e305])
def test_bandwidths_that_dwarf_the_steps_or_are_dwarfed(bandwidth):
    x, y = np.arange(50.0) ** 1.5, np.random.default_rng(3).normal(size=50)
    lines = [np.polyfit(x[: i + 1] - x[i], y[: i + 1], 1)[1] for i in range(1, 50)]
    expected = y if bandwidth < 1 else np.r_[y[0], lines]
    assert_allclose(ks.smooth(x, y, bandwidth, **PAST), expected, rtol=0, atol=1e-10)
