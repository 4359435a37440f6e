"""With side="past" and no `at`, a row sees the earlier rows at its own x, and no later row."""

import dask.array as da
import designs
import numpy as np
import pytest
import table
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import COMPACT, KERNELS, assert_keeps_promise

import kernsmooth_core as ks
from kernsmooth_core.dask import smooth as lazy_smooth

pytestmark = pytest.mark.numerical

seeds, kernels = st.integers(0, 2**32 - 1), st.sampled_from(KERNELS + 3 * KERNELS[:1])
PAST = {"side": "past", "undefined": "nan"}


def ticks(rng, n):
    """Sorted times for a bandwidth of 1, in ties of about 1 to 1,000 rows."""
    density, tied = 10 ** rng.uniform(0, 3.3), 10 ** rng.uniform(0, 1.8) ** 2 / 3 + 0.7
    return np.sort(np.round(designs.even(rng, n, density) * density / tied) * (tied / density))


def seen_by(row, x):
    return (x < x[row]) | ((x == x[row]) & (np.arange(len(x)) <= row))


@settings(max_examples=70)
@given(seeds, kernels, st.integers(0, 3))
def test_a_row_gets_the_formula_on_the_rows_up_to_it(seed, kernel, degree):
    rng = np.random.default_rng(seed)
    x = ticks(rng, n := int(10 ** rng.uniform(0.5, 3.6)))
    x = rng.permutation(x) if seed % 3 == 0 else x
    y, weights = designs.responses(rng, x), designs.some_weights(rng, n)
    bandwidth = ks.Neighbors(int(rng.integers(1, 400))) if seed % 5 == 0 else 1.03
    options = {"kernel": kernel, "degree": degree, "derivative": int(rng.integers(degree + 1))}
    options |= {"side": "past", "extrapolate": bool(seed % 2)}
    result = ks.smooth(x, y, bandwidth, weights=weights, undefined="nan", **options)
    for row in rng.integers(n, size=6):
        seen = seen_by(row, x) * (1 if weights is None else weights)
        assert_keeps_promise(result, x, y, bandwidth, x, rows=[row], weights=seen, **options)
    assert_array_equal(table.smooth(x, y, bandwidth, weights=weights, **options)[1], result)


@settings(max_examples=40)
@given(seeds, kernels, st.integers(0, 3))
def test_fast_paths_and_columns_agree_with_the_direct_sums_at_every_row(seed, kernel, degree):
    rng = np.random.default_rng(seed)
    x = rng.permutation(ticks(rng, 1500)) if seed % 2 else ticks(rng, 1500)
    y, bandwidth = rng.normal(size=(1500, 3)), ks.Neighbors(150) if seed % 5 == 0 else 1.03
    y[rng.random(1500) < 0.1, 2] = np.nan
    options = {"kernel": kernel, "degree": degree, "nan_policy": "omit", **PAST}
    direct = [ks.smooth(x, column, bandwidth, method="direct", **options) for column in y.T]
    assert_allclose(ks.smooth(x, y, bandwidth, **options).T, direct, rtol=0, atol=2e-9)


@pytest.mark.parametrize("bandwidth", [3, 300])
@pytest.mark.parametrize("kernel", ["gaussian", "uniform"])
def test_a_later_tie_changes_nothing_however_large(kernel, bandwidth):
    x, y = np.arange(4000) // 4, np.random.default_rng(0).normal(size=4000)
    spoiled = np.where(np.arange(4000) > 3001, 1e200, y)
    clean, other = (ks.smooth(x, v, bandwidth, kernel=kernel, **PAST)[:3002] for v in (y, spoiled))
    assert_allclose(other, clean, rtol=0, atol=1e-9)


def test_a_backtest_cannot_foresee_a_random_walk():
    rng = np.random.default_rng(0)
    t, y = np.cumsum(rng.random(100_000) < 0.5), np.cumsum(rng.normal(size=100_000))

    def hits(**options):
        ahead = ks.smooth(t, y, 1, degree=0, side="past", **options) - y
        return np.mean((ahead[:-1] > 0) == (np.diff(y) > 0))

    assert hits() == pytest.approx(0.5, abs=0.01)
    assert hits(at=t) > 0.58  # a query sees every sample at or before it


def test_rows_at_one_time_get_the_running_mean():
    y = np.random.default_rng(0).normal(size=50_000)
    expected = np.cumsum(y) / np.arange(1, 50_001)
    for degree in (0, 1):
        assert_allclose(ks.smooth(0 * y, y, 1, degree=degree, side="past"), expected, atol=1e-10)


@given(seeds, kernels)
@example(379750578, "uniform")  # the furthest neighbours tie across two chunks
def test_streams_and_dask_agree_however_ties_are_cut(seed, kernel):
    rng = np.random.default_rng(seed)
    x, y, cuts = ticks(rng, 3000), rng.normal(size=3000), np.sort(rng.integers(3000, size=9))
    bandwidth = ks.Neighbors(40) if kernel in COMPACT and seed % 3 == 0 else 1.03
    expected, stream = (
        ks.smooth(x, y, bandwidth, kernel=kernel, **PAST),
        ks.Stream(bandwidth, kernel=kernel),
    )
    batches = [
        stream.update(*batch) for batch in zip(np.split(x, cuts), np.split(y, cuts), strict=True)
    ]
    assert_allclose(np.concatenate(batches), expected, rtol=0, atol=1e-9)
    chunks = da.from_array(y, (tuple(np.diff(np.r_[0, cuts, 3000]).tolist()),))
    lazy = lazy_smooth(x, chunks, bandwidth, kernel=kernel, **PAST)
    assert_allclose(lazy.compute(scheduler="sync"), expected, rtol=0, atol=1e-9)


@given(seeds, st.sampled_from(["binomial", "poisson"]), st.sampled_from(["gaussian", "biweight"]))
def test_counts_see_no_later_tie(seed, family, kernel):
    rng = np.random.default_rng(seed)
    x, y = np.arange(120) // rng.integers(2, 30), rng.random(120) < rng.uniform(0.05, 0.6)
    options = {"family": family, "kernel": kernel, **PAST}
    rows = np.r_[:8, rng.integers(120, size=8)]
    expected = [ks.smooth(x[: i + 1], y[: i + 1], 3.5, at=x[i], **options) for i in rows]
    assert_allclose(ks.smooth(x, y, 3.5, **options)[rows], expected, rtol=0, atol=1e-8)


def test_leave_one_out_predicts_a_row_from_the_rows_before_it():
    rng = np.random.default_rng(0)
    x, weights = np.arange(60) // 3, rng.lognormal(0, 3, 60)
    y = np.sin(x / 3) + rng.normal(0, 0.3, 60)
    choice = ks.regression_bandwidth(x, y, "loocv", degree=0, side="past", weights=weights)
    options = {"bandwidth": choice.bandwidth, "degree": 0}
    before = [
        ks.smooth(x[:i], y[:i], at=x[i], weights=weights[:i], **options) for i in range(1, 60)
    ]
    assert choice.scores.min() == pytest.approx(
        np.average((y[1:] - before) ** 2, weights=weights[1:])
    )


@pytest.mark.parametrize("bandwidth", [4.0, ks.Neighbors(15)], ids=str)
def test_diagnostics_and_bands_at_the_rows_are_those_of_the_backtest(bandwidth):
    rng = np.random.default_rng(0)
    x, y = rng.permutation(np.arange(90) // 3), rng.normal(size=90)
    y[::13], options = np.nan, {"nan_policy": "omit", **PAST}
    fit = ks.Regression(x, y, bandwidth, degree=0, **options)
    weights, band = fit.equivalent_weights(None), fit.interval(noise="constant")
    assert_allclose(weights @ np.nan_to_num(y), fit.fitted)
    assert_allclose(fit.effective_samples(), 1 / np.square(weights).sum(axis=1))
    assert fit.degrees_of_freedom == pytest.approx(np.nansum(weights.diagonal()))
    assert_allclose(band.center, ks.smooth(x, y, bandwidth, extrapolate=True, **options))
