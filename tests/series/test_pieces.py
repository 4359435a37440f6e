"""Columns as users hold them give what clean doubles give, though they are read in pieces."""

import tracemalloc

import numpy as np
import pytest
from designs import DESIGNS, responses, some_weights
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import KERNELS, assert_keeps_promise

import kernsmooth_core as ks
from kernsmooth_core import _core

pytestmark = pytest.mark.numerical

seeds = st.integers(0, 2**32 - 1)
kernels = st.sampled_from(KERNELS + 2 * ("gaussian", "exponential", "uniform"))
OMIT = {"nan_policy": "omit", "undefined": "nan"}


def with_holes(rng, y):
    """Scattered, and in one long run."""
    absent = rng.random(y.shape) < rng.choice([0.01, 0.3])
    start = rng.integers(len(y))
    absent[start : start + int(len(y) ** rng.random())] = True
    absent[rng.integers(len(y))] = False
    return np.where(absent, np.nan, y)


def assert_rows_keep_promise(result, x, y, rows, weights=None, **options):
    """A row of the past sees no later row."""
    weights = np.where(np.isnan(y), 0, 1 if weights is None else weights)
    for row in rows:
        seen = slice(row + 1 if options.get("side") == "past" else None)
        part = {"weights": weights[seen], "rows": [row], **options}
        assert_keeps_promise(result, x[seen], np.nan_to_num(y[seen]), 1, x, **part)


def furthest_and_random(rng, result, expected):
    apart = np.where(np.isnan(result) != np.isnan(expected), np.inf, np.abs(result - expected))
    return [np.nan_to_num(apart).argmax(), rng.integers(len(result))]


@settings(max_examples=250)
@given(seeds, kernels, st.sampled_from([None, None, *DESIGNS[:-1]]))
def test_holes_on_hostile_designs_and_on_lattices(seed, kernel, design):
    rng = np.random.default_rng(seed)
    n, density = int(10 ** rng.uniform(0.3, 3)), 10 ** rng.uniform(-0.5, 2.3)
    lattice = rng.choice([0, 1e9]) + np.cumsum(rng.random(2 * n) < 0.8) / 2 ** np.round(
        np.log2(density)
    )
    x = np.sort(design(rng, n, density)) if design else np.unique(lattice)[:n]
    y, weights = with_holes(rng, responses(rng, x)), some_weights(rng, len(x))
    if weights is not None:
        weights[np.isfinite(y).argmax()] = weights.max()
    options = {"kernel": kernel, "degree": (degree := int(rng.choice([0, 0, 1, 1, 2, 3])))}
    options |= {"side": rng.choice(["both", "past"]), "weights": weights}
    options |= {"derivative": int(rng.integers(degree + 1) * rng.integers(2))}
    result = ks.smooth(x, y, 1, **options, **OMIT)
    direct = ks.Regression(x, y, 1, method="direct", **options, **OMIT)()
    assert_rows_keep_promise(result, x, y, furthest_and_random(rng, result, direct), **options)


@settings(max_examples=40)
@given(seeds, kernels, st.sampled_from(DESIGNS[:-1]))
def test_cuts_between_pieces_change_nothing(seed, kernel, design):
    rng = np.random.default_rng(seed)
    x = np.sort(design(rng, 70_000, 10 ** rng.uniform(0.5, 3)))
    y, step = with_holes(rng, rng.normal(size=len(x))), rng.choice([1, 1, -1])
    options = {"kernel": kernel, "degree": int(rng.integers(2)), **OMIT}
    options |= {"side": rng.choice(["both", "past"])}
    options |= {"weights": rng.integers(4, size=len(x)) if seed % 3 == 0 else None}
    x, y = x[::step], y[::step]
    result = ks.smooth(x, y, 1, workers=1, **options)
    assert_allclose(result, ks.Regression(x, y, 1, **options)(), rtol=0, atol=2e-9)
    assert_array_equal(result, ks.smooth(x, y, 1, workers=3, **options))


@pytest.mark.parametrize(
    "dtype", ["f4", "f2", "i8", "u8", "i4", "u4", "i2", "u2", "i1", "u1", ">f8"]
)
@pytest.mark.parametrize("step", [1, -1, 3])
def test_every_type_and_stride(dtype, step):
    rng = np.random.default_rng(0)
    x, y, w = np.sort(rng.integers(120, size=900)), *rng.integers(9, size=(2, 900))
    x, y = (x - 60, y - 4) if dtype[0] in "if" else (x, y)
    held = [v.astype(dtype)[::step] for v in (x, y, w)]
    clean = [np.ascontiguousarray(v, float) for v in held]
    expected = ks.Regression(*clean[:2], 7, weights=clean[2])()
    assert_allclose(ks.smooth(*held[:2], 7, weights=held[2]), expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("kernel", ["gaussian", "exponential", "uniform"])
@pytest.mark.parametrize("start", [0, 1_700_000_000_000_000_001, -(2**63) + 1])
@pytest.mark.parametrize("pause", [0, 2**52 + 1, 2**62 + 2**61 + 1])
def test_large_integers_keep_every_digit(pause, start, kernel):
    rng = np.random.default_rng(1)
    ticks, y = rng.integers(1, 9, 40_000).cumsum(), rng.normal(size=40_000)
    later = np.arange(40_000) >= 39_000
    options = {"kernel": kernel, "side": "past", "degree": 0}
    expected = ks.smooth(ticks + 1e6 * later * bool(pause), y, 90.5, **options)
    x = (ticks + start + later * pause).view("M8[ns]")
    result = ks.smooth(x, y, np.timedelta64(90_500, "ps"), **options)
    assert_allclose(result, expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("kernel", ["gaussian", "exponential"])
@pytest.mark.parametrize("row", [1, 16_384, 16_385, 49_999])
def test_one_row_out_of_order_or_missing_is_found(row, kernel):
    x, y = np.arange(50_000), np.random.default_rng(2).normal(size=50_000)
    options = {"kernel": kernel, "side": "past", **OMIT}
    swapped, timeless = x.copy(), x.astype("M8[s]")
    swapped[[row - 1, row]], timeless[row] = (row, row - 1), "NaT"
    for held, h in ((swapped, 9), (timeless, np.timedelta64(9, "s"))):
        expected = ks.Regression(held, y, h, **options)()
        assert_allclose(ks.smooth(held, y, h, **options), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("x", [None, np.arange(60_000, dtype="f4")], ids=["counted", "float32"])
@pytest.mark.parametrize("kernel", ["gaussian", "exponential", "uniform"])
def test_a_bad_value_in_the_last_piece_leaves_out_as_it_was(kernel, x):
    y, out = np.r_[np.zeros(59_999), np.inf], np.full(60_000, 7.0)
    with pytest.raises(ValueError, match="y has 1 infinite value, at position 59999"):
        ks.smooth(x, y, 20, kernel=kernel, side="past", degree=0, out=out)
    assert_array_equal(out, 7)


def test_times_and_holes_are_not_copied_whole():
    x, y = np.arange(10**6).astype("M8[s]"), np.ones(10**6, "f4")
    y[::97], h = np.nan, np.timedelta64(30, "s")
    ks.smooth(x[:99], y[:99], h, **OMIT)
    tracemalloc.start()
    ks.smooth(x, y, h, **OMIT)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8.1e6


@settings(max_examples=60)
@given(seeds, kernels, st.sampled_from([None, *DESIGNS[:-1]]))
def test_columns_that_miss_different_rows(seed, kernel, design):
    rng = np.random.default_rng(seed)
    n = int(10 ** rng.uniform(1, 3))
    x = np.sort(design(rng, n, 10 ** rng.uniform(0, 1.5))) if design else np.arange(n) / 4
    y = np.column_stack([with_holes(rng, responses(rng, x)) for _ in range(rng.integers(2, 14))])
    options = {
        "kernel": kernel,
        "degree": int(rng.integers(2)),
        "side": rng.choice(["both", "past"]),
    }
    options |= {"weights": rng.lognormal(0, 3, n) if seed % 2 else None}
    result = ks.smooth(x, np.asarray(y, order=rng.choice(["C", "C", "F"])), 1, **options, **OMIT)
    direct = ks.Regression(x, y, 1, method="direct", **options, **OMIT)()
    assert_array_equal(np.isnan(result), np.isnan(direct))
    for column in rng.choice(y.shape[1], 2):
        rows = furthest_and_random(rng, result[:, column], direct[:, column])
        assert_rows_keep_promise(result[:, column], x, y[:, column], rows, **options)


@pytest.mark.parametrize("window", [9, 20, 1000, 1025, 300_000, 10**7])
@pytest.mark.parametrize("x", [None, 10**18 + 7 * np.arange(300_001)], ids=["counted", "integers"])
def test_a_trailing_mean_subtracts_nothing(x, window):
    whole = np.random.default_rng(3).integers(1000, size=300_001)
    y, rows = 1e9 + whole / 1024, np.arange(len(whole))
    y[5] = 1e200
    sums, first = np.r_[0, whole.cumsum()], np.maximum(rows - window + 1, 0)
    expected = 1e9 + (sums[rows + 1] - sums[first]) / (rows + 1 - first) / 1024
    with _core.PathRecord() as record:
        h = (window - 1) * (1 if x is None else 7)
        result = ks.smooth(x, y, h, kernel="uniform", side="past", degree=0)
    clean = (rows < 5) | (first > 5)
    assert_allclose(result[clean], expected[clean], rtol=3e-16)
    assert_allclose(result[~clean], 1e200 / (rows + 1 - first)[~clean], rtol=1e-10)
    assert record.counts["trailing_mean"] == len(y)
