import numpy as np
import pytest
import table
from any_call import pick
from designs import DESIGNS, queries
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import KERNELS, WINDOWS
from statistic_reference import (
    least_loss,
    least_loss_through,
    quantile_range,
    seen_by,
    some_case,
    window,
)

import kernsmooth_core as ks
from kernsmooth_core._core import PathRecord

pytestmark = [pytest.mark.lanes, pytest.mark.numerical]

seeds = st.integers(0, 2**32 - 1)
kernels = st.sampled_from(KERNELS + 2 * ("gaussian", "uniform"))
designs = st.sampled_from(DESIGNS)


def some_level(rng):
    return rng.choice([0.5, 0.5, 0.25, 0.9, rng.random(), 1e-4, 1 - 1e-4])


def assert_is_quantile(found, x, y, bandwidth, a, level, **options):
    _, y, shares, _ = window(x, y, bandwidth, a, **options)
    if not len(y):
        assert np.isnan(found)
        return
    lowest, highest = quantile_range(y, shares, level, 1e-9)
    assert lowest <= found <= highest, (a, level)


@settings(max_examples=200)
@given(seeds, kernels, designs)
def test_degree_0_on_hostile_designs(seed, kernel, design):
    rng = np.random.default_rng(seed)
    x, y, bandwidth, options = some_case(rng, design, kernel, 5000)
    level, at = some_level(rng), rng.permutation(queries(rng, x, int(400 ** rng.random())))
    found = ks.quantile(x, y, level, bandwidth, at=at, undefined="nan", **options)
    for i in range(min(8, len(at))):
        assert_is_quantile(found[i], x, y, bandwidth, at[i], level, **options)
    found = ks.quantile(x, y, level, bandwidth, undefined="nan", **options)
    for row in rng.integers(len(x), size=8):
        *samples, given = seen_by(row, x, y, options)
        assert_is_quantile(found[row], *samples, bandwidth, x[row], level, **given)


@settings(max_examples=150)
@given(seeds, kernels, st.sampled_from(DESIGNS[:-1]))
def test_degree_1_has_the_least_loss_of_a_linear_programme(seed, kernel, design):
    rng = np.random.default_rng(seed)
    x, y, bandwidth, options = some_case(rng, design, kernel, 300)
    level, y = some_level(rng), np.clip(y - np.median(y), -1e3, 1e3)
    at = np.sort(np.r_[rng.choice(x, 10), rng.choice(x, 10) + rng.normal(0, 0.3, 10)])
    found = ks.quantile(
        x, y, level, bandwidth, at=at, degree=1, extrapolate=True, undefined="nan", **options
    )
    for i in rng.integers(len(at), size=4):
        gap, values, shares, _ = window(x, y, bandwidth, at[i], **options)
        if not len(gap) or (np.ptp(gap) == 0 and gap[0]):
            assert np.isnan(found[i])
        elif np.isnan(found[i]):
            assert shares[gap != gap[shares.argmax()]].sum() < 1e-300
        else:
            loss = least_loss_through(found[i], gap, values, shares, level)
            slack = 1e-8 * (np.ptp(values) + 1e-6 * abs(found[i]))
            assert loss <= max(least_loss(gap, values, shares, level), 0) + slack


@pytest.mark.parametrize("kernel", KERNELS)
def test_it_is_numpys_weighted_quantile(kernel):
    if np.lib.NumpyVersion(np.__version__) < "2.0.0":
        pytest.skip("NumPy has weighted quantiles from version 2")
    rng = np.random.default_rng(1)
    x, y, w = rng.random(3000), rng.standard_cauchy(3000), rng.integers(3, size=3000) * np.pi
    w *= rng.uniform(1, 2, 3000)
    levels, at = [0.9, 0.05, 0.5], np.linspace(0, 1, 200)
    found = ks.quantile(x, y, levels, 0.07, at=at, kernel=kernel, weights=w)
    for a, row in zip(at[::20], found[::20], strict=True):
        _, values, shares, _ = window(x, y, 0.07, a, kernel=kernel, weights=w)
        expected = np.quantile(values, levels, weights=shares.astype(float), method="inverted_cdf")
        assert_array_equal(row, expected)


@pytest.mark.parametrize("size", [2, 7, 100, 1001])
@pytest.mark.parametrize("off", [[], ["running_quantile"]])
def test_a_running_median_is_numpys_to_the_bit(size, off):
    y = np.random.default_rng(size).standard_t(1, 6000).round(size % 5 + 1)
    with PathRecord(off=off) as record:
        found = ks.quantile(None, y, 0.5, size - 0.5, kernel="uniform", side="past")
    assert bool(record.counts["running_quantile"]) != bool(off)
    assert_array_equal(found, [np.median(y[max(i + 1 - size, 0) : i + 1]) for i in range(len(y))])


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("n", [4, 60, 2000])
def test_a_share_that_is_the_level_gives_the_midpoint(kernel, n):
    x = np.arange(n) - (n - 1) / 2
    assert ks.quantile(x, np.exp(x / n), 0.5, n / 3, at=0, kernel=kernel) == pytest.approx(
        np.cosh(0.5 / n), rel=1e-15
    )


@pytest.mark.parametrize("degree", [0, 1])
def test_the_size_of_an_outlier_changes_nothing(degree):
    rng = np.random.default_rng(2)
    x, y = np.sort(rng.random(1500)), rng.normal(size=1500)
    y += np.sin(9 * x)
    wild = rng.random(1500) < 0.02
    found = [ks.quantile(x, np.where(wild, size, y), 0.5, degree=degree) for size in (50, 1e250)]
    assert_allclose(*found, rtol=0, atol=1e-9)


@pytest.mark.parametrize("degree", [0, 1])
@pytest.mark.parametrize("bandwidth", [0.01, "auto", ks.Neighbors(9)])
def test_levels_never_cross(degree, bandwidth):
    rng = np.random.default_rng(3)
    x, y, levels = rng.random(200), rng.lognormal(size=200), np.array([0.5, 0.1, 0.52, 0.9, 0.48])
    found = ks.quantile(x, y, levels, bandwidth, at=np.linspace(0, 1, 99), degree=degree)
    assert (np.diff(found[:, levels.argsort()]) >= 0).all()


@pytest.mark.parametrize("bandwidth", [0.02, 0.4, ks.Neighbors(40)])
@pytest.mark.parametrize("kernel", ["gaussian", "uniform", "tricube"])
def test_a_period(bandwidth, kernel):
    rng = np.random.default_rng(4)
    x, y, at = rng.uniform(-3, 3, 300), rng.normal(size=300), [0, 0.01, 0.5, 7.99]
    found = ks.quantile(x, y, 0.3, bandwidth, at=at, kernel=kernel, period=1)
    for a, value in zip(at, found, strict=True):
        assert_is_quantile(value, x, y, bandwidth, a, 0.3, kernel=kernel, period=1)


@pytest.mark.parametrize("degree", [0, 1])
@pytest.mark.parametrize("level", [0.5, 0.9])
def test_the_default_bandwidth_is_near_the_best(level, degree):
    ratios, at = [], np.linspace(0.02, 0.98, 60)
    for seed in range(5):
        rng = np.random.default_rng(seed)
        x, noise = rng.random(1000), rng.exponential(size=1000)
        y = np.sin(8 * x) + (0.2 + x / 2) * noise
        truth = np.sin(8 * at) - (0.2 + at / 2) * np.log1p(-level)
        errors = [
            np.mean((ks.quantile(x, y, level, h, at=at, degree=degree) - truth) ** 2)
            for h in ("auto", *np.geomspace(0.005, 0.2, 9))
        ]
        ratios.append(errors[0] / min(errors[1:]))
    assert np.median(ratios) < 1.5


@pytest.mark.parametrize("level", [0, 1, 50, -0.1, np.nan, [], [[0.5]], "median"])
def test_bad_levels_are_refused(level):
    with pytest.raises((ValueError, TypeError), match=r"^q "):
        ks.quantile(None, [1, 2, 3], level, 1)


@settings(max_examples=120)
@given(st.integers(0, 2**32), st.sampled_from(KERNELS + 3 * KERNELS[:1]))
def test_lines_in_tubes_are_those_of_whole_windows(seed, kernel):
    rng = np.random.default_rng(seed)
    n = pick(rng, 600, 2000)
    x = pick(rng, rng.random(n), rng.random(n).round(2), rng.lognormal(size=n), np.arange(n) / n)
    noise = pick(rng, rng.normal(size=n), rng.standard_cauchy(n), rng.poisson(2, n), np.zeros(n))
    y = pick(rng, 0, 1, 30) * np.sin(9 * x) + noise + pick(rng, 0, 0, 1e6)
    y[rng.random(n) < pick(rng, 0, 0, 0.01)] = 1e30
    options = {"kernel": kernel, "degree": 1, "side": pick(rng, "both", "past"), "undefined": "nan"}
    options["weights"] = pick(rng, None, rng.random(n), rng.lognormal(0, 9, n))
    options |= {"q": pick(rng, 0.5, 0.02, 0.9), "bandwidth": pick(rng, 0.03, 0.3, 1e4)}
    if rng.random() < 0.2:
        x, options["bandwidth"] = 2**62 + (x * 1e9).astype(np.int64), 1e9 * options["bandwidth"]
    found = ks.quantile(x, y, **options)
    with PathRecord(off=["quantile_tubes"]):
        assert_allclose(found, ks.quantile(x, y, **options), 1e-11, 1e-10)


def test_a_line_through_a_fill_value_keeps_its_height():
    assert ks.quantile([0, 1, 1, 3], [1e20, 5, 6, 8], 0.9, 0.05, degree=1, at=1) == 6
    for fill in (1e20, -1e20, 1e300):  # within the window, where the line must meet it
        found = ks.quantile([0, 1, 1, 1], [fill, 7, 5, 6], [0.2, 0.5, 0.9], 1, degree=1, at=1)
        assert_array_equal(found, [5, 6, 7])


@settings(max_examples=80)
@given(seeds, kernels, st.sampled_from([0, 1]))
def test_a_fill_value_outside_the_window_changes_nothing(seed, kernel, degree):
    rng = np.random.default_rng(seed)
    places = np.cumsum(WINDOWS[kernel] * rng.choice([0.05, 0.3, 1.1, 2], 12))
    x = np.sort(rng.choice(places, 40))
    y, level, row = rng.integers(9, size=40) * 1.0, some_level(rng), rng.integers(40)
    at = np.unique(x[np.abs(x - x[row]) > WINDOWS[kernel]])
    options = {"bandwidth": 1, "kernel": kernel, "degree": degree, "at": at}
    filled = np.where(np.arange(40) == row, rng.choice([1e20, -1e20, 9.97e36]), y)
    assert_allclose(
        *(ks.quantile(x, values, level, **options) for values in (filled, y)), rtol=0, atol=1e-9
    )


@settings(max_examples=60)
@given(seeds, kernels, designs)
def test_a_line_is_undefined_where_that_of_least_squares_is(seed, kernel, design):
    rng = np.random.default_rng(seed)
    x, y, bandwidth, options = some_case(rng, design, kernel, 300)
    options |= {"at": queries(rng, x, 9), "degree": 1, "undefined": "nan"}
    found = ks.quantile(x, y, 0.3, bandwidth, **options)
    assert_array_equal(np.isnan(found), np.isnan(ks.smooth(x, y, bandwidth, **options)))
    formula = ks.quantile(x, y, 0.3, bandwidth, extrapolate=True, **options)
    assert_allclose(found[found == found], formula[found == found], 1e-9, 1e-9)


def test_a_line_in_a_gap_is_told():
    rng = np.random.default_rng(0)
    x, y = np.r_[rng.uniform(0, 9, 99), rng.uniform(89, 98, 99)], rng.uniform(-1, 1, 198)
    at = np.array([5.0, 30, 70])
    with pytest.warns(ks.UndefinedEstimateWarning, match="2 of 3.*extrapolate=True"):
        found = ks.quantile(x, y, 0.5, 1, degree=1, at=at)
    assert_array_equal(np.isnan(found), [False, True, True])
    formula = ks.quantile(x, y, 0.5, 1, degree=1, at=at, extrapolate=True)
    assert np.abs(formula[1:]).min() > 2
    for extrapolate, expected in ((False, found), (True, formula)):
        status, from_c = table.statistic(x, y, 1, at, level=0.5, extrapolate=extrapolate)
        assert status == (table.OK if extrapolate else table.UNDEFINED)
        assert_array_equal(from_c, expected)


def test_a_far_sample_counts_if_it_outweighs_the_window():
    x, y, weights = [0, 1, 2, 20, 21], [0, 1, 0, 40, 42], [1, 1, 1, 1e150, 1e150]
    options = {"at": 1, "weights": weights}
    assert_allclose(ks.quantile(x, y, 0.5, 1, degree=1, extrapolate=True, **options), 2)
    assert ks.std(x, y, 1, **options) < 1e-3


@pytest.mark.parametrize("x", [[1, 1, 1], [1, 6, -4], [1, 1, 1 + 1e-15]])
@pytest.mark.parametrize("kernel", ["gaussian", "tricube"])
def test_one_x_on_a_circle(x, kernel):
    options = {"period": 5, "kernel": kernel, "degree": 0}
    assert_allclose(ks.std(x, [1, 2, 3], **options), np.std([1, 2, 3]))
    assert_allclose(ks.quantile(x, [1, 2, 3], 0.5, **options), 2)
    assert_allclose(ks.smooth(x, [1, 2, 3], **options), 2)
