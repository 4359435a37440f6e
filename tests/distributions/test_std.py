import math
from functools import partial

import numpy as np
import pytest
from designs import DESIGNS, queries
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import KERNELS
from statistic_reference import seen_by, some_case, variance, window

import kernsmooth_core as ks

pytestmark = pytest.mark.numerical

seeds = st.integers(0, 2**32 - 1)
kernels = st.sampled_from(KERNELS + 2 * ("gaussian", "exponential", "uniform"))


def assert_is_deviation(found, x, y, bandwidth, a, degree, **options):
    """A sample beyond the window may count or not, so the variance lies between two."""
    gap, y, shares, reach = window(x, y, bandwidth, a, **options)
    if not len(y):
        assert np.isnan(found)
        return
    near = shares > 1e-300
    inside = near & (reach <= 1)
    ends = [
        variance(gap[rows], y[rows], shares[rows], degree) if rows.any() else 0
        for rows in (inside, near)
    ]
    # The rounding of u at an edge, and of a line through the samples.
    slack = 0.5e-10 + 2e-15 / np.abs(1 - reach[reach != 1]).min(initial=1)
    floor = degree * 1e-15 * math.sqrt(variance(gap, y, shares, 0)) + 1e-140
    least, most = np.sqrt(np.abs(np.sort(ends)))
    most += 1e-8 * (most - least)
    assert least * (1 - slack) - floor <= found <= most * (1 + slack) + floor, (a, found / most - 1)


@settings(max_examples=120)
@given(seeds, kernels, st.sampled_from(DESIGNS[:-1]))
def test_on_hostile_designs(seed, kernel, design):
    rng = np.random.default_rng(seed)
    x, y, bandwidth, options = some_case(rng, design, kernel, 1500)
    degree, at = int(rng.integers(2)), rng.permutation(queries(rng, x, int(400 ** rng.random())))
    found = ks.std(x, y, bandwidth, at=at, degree=degree, undefined="nan", **options)
    for i in range(2):
        assert_is_deviation(found[i], x, y, bandwidth, at[i], degree, **options)
    found = ks.std(x, y, bandwidth, degree=degree, undefined="nan", **options)
    for row in rng.integers(len(x), size=2):
        *samples, given = seen_by(row, x, y, options)
        assert_is_deviation(found[row], *samples, bandwidth, x[row], degree, **given)


@settings(max_examples=60)
@given(seeds, st.sampled_from(KERNELS[:-1]), st.sampled_from(DESIGNS))
def test_many_queries_get_what_each_gets_alone(seed, kernel, design):
    """One query is answered from centred values, and many from sums. The exponential
    kernel is left out, as its two ways may differ over what lies beyond the window."""
    rng = np.random.default_rng(seed)
    x, y, bandwidth, options = some_case(rng, design, kernel, 50_000)
    options |= {"degree": (degree := int(rng.integers(2))), "undefined": "nan"}
    y += rng.choice([0, 1e3]) * np.clip(x, -1e3, 1e3)
    found = ks.std(x, y, bandwidth, at=x, **options)
    for row in rng.integers(len(x), size=40):
        alone = ks.std(x, y, bandwidth, at=x[row], **options)
        floor = 1e-15 * degree * np.abs(y[y < 1e99]).max(initial=0)
        assert_allclose(found[row], alone, rtol=1e-10, atol=floor)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("bandwidth", [0.1, ks.Neighbors(50)], ids=str)
@pytest.mark.parametrize("degree", [0, 1])
def test_a_past_within_a_long_tie_is_the_deviation_of_its_rows_so_far(kernel, bandwidth, degree):
    x, y = np.arange(3000) // 1000 * 1e3, np.random.default_rng(0).normal(size=3000)
    options = {"kernel": kernel, "degree": degree, "side": "past"}
    found = ks.std(x, y, bandwidth, **options)
    for row in (100, 999, 1060, 1500, 2999):
        assert_allclose(found[row], y[row // 1000 * 1000 : row + 1].std(), rtol=1e-10)


@pytest.mark.parametrize("kernel", KERNELS)
def test_queries_at_a_tie_and_just_beside_it(kernel):
    x, y = np.arange(300) // 100 * 1.0, np.random.default_rng(0).normal(size=300)
    at = np.add.outer([0, 1, 2], np.r_[0, np.geomspace(1e-9, 0.3, 9)]).ravel()
    call = partial(ks.std, x, y, ks.Neighbors(50), kernel=kernel, undefined="nan")
    assert_allclose(call(at=at), [call(at=a) for a in at], rtol=1e-10)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("side", ["both", "past"])
@pytest.mark.parametrize("degree", [0, 1])
def test_an_offset_changes_nothing_and_a_constant_gives_0(kernel, side, degree):
    rng = np.random.default_rng(0)
    x, y = np.sort(rng.random(5000)), 1e9 + 1e-3 * rng.normal(size=5000)
    options = {"kernel": kernel, "side": side, "degree": degree}
    expected = ks.std(x, y - 1e9, 0.01, **options)
    assert_allclose(ks.std(x, y, 0.01, **options), expected, rtol=1e-10, atol=1e-18)
    assert_array_equal(ks.std(x, np.full(5000, 0.1), 0.01, **options), 0)


def test_it_is_the_ewma_volatility_and_the_rolling_deviation():
    pd = pytest.importorskip("pandas")
    y = pd.Series(np.random.default_rng(1).standard_t(4, 4000))
    found = ks.std(None, y, -1 / np.log(0.94), kernel="exponential", side="past")
    assert_allclose(found, y.ewm(alpha=0.06).std(bias=True), rtol=1e-10)
    found = ks.std(None, y, 19, kernel="uniform", side="past")
    assert_allclose(found, y.rolling(20, min_periods=1).std(ddof=0), rtol=1e-10)


@pytest.mark.parametrize("persistence", [0.9, 0.99])
def test_the_default_forecasts_garch_returns_as_well_as_an_ewma(persistence):
    gains = []
    for seed in range(4):
        returns, level = np.random.default_rng(seed).normal(size=3000), 1.0
        for i, shock in enumerate(returns):
            returns[i] = shock * math.sqrt(level)
            level = 1 - persistence + (persistence - 0.07) * level + 0.07 * returns[i] ** 2
        losses = []
        for bandwidth in ("auto", -1 / np.log(0.94)):
            found = ks.std(None, returns, bandwidth, kernel="exponential", side="past")[100:-1]
            losses.append(np.mean(2 * np.log(found) + (returns[101:] / found) ** 2))
        gains.append(losses[1] - losses[0])
    assert np.mean(gains) > -0.002


@pytest.mark.parametrize("degree", [0, 1])
def test_the_default_follows_uneven_noise_about_a_curve(degree):
    rng = np.random.default_rng(2)
    x = rng.random(4000)
    size = 0.2 + np.sin(5 * x) ** 2
    found = ks.std(x, np.cos(4 * x) + size * rng.normal(size=4000), degree=degree)
    assert np.sqrt(np.mean((found / size - 1) ** 2)) < 0.12
