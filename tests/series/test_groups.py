"""`by` gives what a call for each group gives."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import table
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import KERNELS

import kernsmooth_core as ks

pytestmark = pytest.mark.numerical

seeds = st.integers(0, 2**32 - 1)
OMIT = {"nan_policy": "omit", "undefined": "nan"}


def grouped_rows(rng, n):
    """Groups of very different sizes, in runs or interleaved; x is sorted, reversed or neither."""
    labels = rng.zipf(1.5, n) % 12
    labels = np.sort(labels)[::-1] if rng.integers(2) else labels
    x = np.round(rng.uniform(0, 20, n), rng.choice([0, 9]))
    x = [x, np.sort(x), np.sort(x)[::-1]][rng.integers(3)]
    return x, np.sin(x) + labels + rng.standard_t(3, n) / 5, labels


def one_by_one(function, x, y, labels, weights=None, at=None):
    parts, out = [], np.full(y.shape, np.nan)
    for label in np.unique(labels):
        rows = labels == label
        part = function(
            None if x is None else x[rows], y[rows], None if weights is None else weights[rows]
        )
        parts.append(part)
        if at is None:
            out[rows] = part
    return out if at is None else np.stack(parts, axis=1)


OPTIONS = [
    {},
    {"side": "past"},
    {"side": "past", "degree": 0},
    {"degree": 2, "derivative": 1},
    {"robust": 2},
    {"period": 7},
    {"method": "direct"},
]


@settings(max_examples=200)
@given(seeds, st.sampled_from(KERNELS), st.sampled_from(OPTIONS))
def test_each_group_is_smoothed_alone(seed, kernel, options):
    rng = np.random.default_rng(seed)
    x, y, labels = grouped_rows(rng, n := int(10 ** rng.uniform(0, 2.8)))
    firsts = np.unique(labels, return_index=True)[1]
    y = np.c_[y, -y] if seed % 5 == 0 else y
    holes, weights = rng.random(y.shape) < 0.1, rng.integers(3, size=n) if seed % 3 == 0 else None
    holes[firsts] = False
    if weights is not None:
        weights[firsts] = 1
    y[holes], x = np.nan, None if seed % 7 == 0 else x
    at = np.r_[rng.uniform(0, 20, 5), np.nan] if rng.random() < 0.3 else None
    options = {"kernel": kernel, "at": at, **options, **OMIT}
    expected = one_by_one(
        lambda x, y, w: ks.smooth(x, y, 2.5, weights=w, **options), x, y, labels, weights, at
    )
    result = ks.smooth(x, y, 2.5, weights=weights, by=labels, **options)
    assert_allclose(result, expected, rtol=1e-6, atol=1e-7)


@settings(max_examples=60)
@given(seeds, st.sampled_from([0.1, 0.5, 1]), st.integers(0, 3))
def test_lowess(seed, frac, iterations):
    rng = np.random.default_rng(seed)
    x, y, labels = grouped_rows(rng, 400)
    y[labels == 2] = 5  # which takes the rule for exact fits
    expected = one_by_one(lambda x, y, _: ks.lowess(x, y, frac, iterations), x, y, labels)
    assert_allclose(ks.lowess(x, y, frac, iterations, by=labels), expected, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("at", [None, [3.0, 1.0]])
@pytest.mark.parametrize("derivative", [0, 1])
def test_counts(derivative, at):
    rng = np.random.default_rng(0)
    x, y, labels = rng.uniform(0, 5, 600), rng.poisson(4, 600), rng.integers(3, size=600)
    options = {"family": "poisson", "derivative": derivative, "at": at}
    expected = one_by_one(lambda x, y, _: ks.smooth(x, y, 1, **options), x, y, labels, at=at)
    assert_allclose(ks.smooth(x, y, 1, by=labels, **options), expected, rtol=1e-8)


def test_several_dimensions():
    rng = np.random.default_rng(1)
    x, labels = rng.normal(size=(300, 2)), rng.integers(3, size=300)
    slopes = ks.smooth(x, labels * x[:, 0], 2, by=labels, derivative=1, at=[[0, 0]])
    assert_allclose(slopes, [[[0, 0], [1, 0], [2, 0]]], atol=1e-9)


def test_a_group_may_have_one_row_or_too_few_neighbours_or_no_values():
    x, y, labels = [0, 1, 2, 3, 4], [5, 1, 3, np.nan, np.nan], list("abbcc")
    options = {"kernel": "uniform", "degree": 0, "nan_policy": "omit", "by": labels}
    for extra in ({}, {"robust": 1}, {"period": 99}):
        with pytest.warns(ks.UndefinedEstimateWarning, match="2 of 5") as caught:
            result = ks.smooth(x, y, ks.Neighbors(9), **options, **extra)
        assert_allclose(result, [5, 2, 2, np.nan, np.nan])
        assert caught[0].filename == __file__


NAMES = ["b", "a", None, "b", "a"]
CONTAINERS = {
    "list": NAMES,
    "objects": np.array(NAMES, object),
    "text and NaN": ["b", "a", np.nan, "b", "a"],
    "floats": np.array([1, -0.0, np.nan, 1, 0]),
    "times": np.array([9, 2, "NaT", 9, 2], "M8[D]"),
    "masked": np.ma.array([1, 0, 0, 1, 0], mask=[0, 0, 1, 0, 0]),
    "pandas text": pd.Series(NAMES, dtype="string"),
    "pandas categories": pd.Series(NAMES, dtype="category"),
    "pandas integers": pd.array([2**60 + 1, 2**60, None, 2**60 + 1, 2**60]),
    "Polars text": pl.Series(NAMES),
    "Polars enum": pl.Series(NAMES, dtype=pl.Enum(["a", "b", "c"])),
    "Polars integers": pl.Series([1, 0, None, 1, 0]),
    "Arrow": pa.array(NAMES),
    "tuples": [(1, "x"), (0, "x"), None, (1, "x"), (0, "x")],
}


@pytest.mark.parametrize("labels", CONTAINERS.values(), ids=CONTAINERS)
def test_labels_of_any_type(labels):
    y, options = [1, 10, 99, 3, 30], {"kernel": "uniform", "degree": 0, "by": labels}
    with pytest.raises(ValueError, match=r'by has 1 missing value, at position 2.*"omit"'):
        ks.smooth(None, y, 9, **options)
    assert_array_equal(ks.smooth(None, y, 9, nan_policy="omit", **options), [2, 20, np.nan, 2, 20])
    assert_array_equal(ks.smooth(None, y, 9, at=0, nan_policy="omit", **options), [20, 2])


@pytest.mark.parametrize("dtype", ["U9", "S3", "i1", "i4", "u8", "f4"])
def test_many_labels_of_one_width(dtype):
    labels = np.random.default_rng(2).integers(-99, 99, 5000).clip(0 if dtype == "u8" else None)
    result = ks.smooth(None, labels, 1e9, degree=0, by=labels.astype(dtype))
    assert_array_equal(result, labels)


def test_pandas_labels_and_slopes_per_second():
    times = pd.date_range("2024-03-30", periods=6, freq="h", tz="Europe/Berlin")
    frame = pd.DataFrame({"y": [0, 0, 2, 4, 4, 8], "g": list("bababa")}, times)
    result = ks.smooth(None, frame.y * 3600, "9h", by=frame.g, derivative=1)
    pd.testing.assert_series_equal(result, pd.Series([1.0, 2] * 3, times, name="y"))
    wide = ks.smooth(None, frame.y, "9h", by=frame.g, at=times[2:4])
    pd.testing.assert_frame_equal(wide, pd.DataFrame({"a": [2.0, 4], "b": [2.0, 3]}, times[2:4]))
    with pytest.raises(ValueError, match="different indexes"):
        ks.smooth(None, frame.y, "9h", by=frame.g[::-1])


def test_a_row_with_no_x_gets_no_estimate():
    x, labels = np.array([0, np.nan, 1, 2, 3]), [0, 0, 0, 1, 1]
    with pytest.raises(ValueError, match="x has 1 missing value, at position 1"):
        ks.smooth(x, np.arange(5), 1, by=labels)
    assert_allclose(ks.smooth(x, np.arange(5), 1, by=labels, **OMIT), [0, np.nan, 2, 3, 4])


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"by": [0, 1]}, ValueError, r"by must have shape \(3,\)"),
        ({"by": "abc"}, ValueError, "by must be a column"),
        ({"by": [[0], [0], [1]]}, TypeError, "one label for each row"),
        ({"by": [0, "a", 1], "at": [0, 1, 2]}, TypeError, "which can be sorted"),
        ({"y": [0, np.inf, 1]}, ValueError, "y has 1 infinite value, at position 1"),
        ({"weights": [1, 1, -1]}, ValueError, "weights has 1 negative value, at position 2"),
        ({"x": [0, 1, 1e308]}, ValueError, "x has 1 huge value"),
        ({"robust": 1, "side": "past"}, ValueError, "later samples"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(changes, error, message):
    arguments = {"x": [0, 1, 2], "y": [0, 1, 2], "bandwidth": 1, "by": [0, 0, 1]} | changes
    with pytest.raises(error, match=message):
        ks.smooth(**arguments, out=(out := np.full(3, 7.0)))
    assert_array_equal(out, 7)


@pytest.mark.parametrize("size", [60, 2000])
def test_one_bandwidth_is_chosen_for_all_and_is_near_the_best(size):
    rng = np.random.default_rng(3)
    labels = np.r_[np.arange(12_000) // size, 10**6 + np.arange(500)]
    x = rng.random(len(labels))
    truth = np.sin(9 * x + labels) + 50 * labels
    y = truth + rng.normal(0, 0.4, len(x))

    def error(h):
        return np.mean((ks.smooth(x, y, h, by=labels) - truth)[:12_000] ** 2)

    assert error("auto") < 1.15 * min(map(error, np.geomspace(0.005, 0.3, 20)))


@pytest.mark.parametrize("groups", [2, 100_000])
def test_workers_change_no_bit(groups):
    rng = np.random.default_rng(4)
    x, y, labels = np.arange(300_000), rng.normal(size=300_000), rng.integers(groups, size=300_000)
    results = [ks.smooth(x, y, 20 * groups, by=labels, workers=k) for k in (1, 3)]
    assert_array_equal(*results)


def test_from_c():
    x, y, labels = map(np.ascontiguousarray, grouped_rows(np.random.default_rng(5), 500))
    options = {"kernel": "exponential", "side": "past", "weights": 1 + x}
    status, result = table.smooth_groups(x, y, 2, labels, **options)
    assert status == np.isnan(result).any()
    assert_array_equal(result, ks.smooth(x, y, 2, by=labels, undefined="nan", **options))
    for bad, status in ((np.nan, table.NOT_FINITE), (-1, table.BAD_WEIGHTS)):
        found, out = table.smooth_groups(x, y, 2, labels, np.r_[x[1:], bad])
        assert (found, set(out)) == (status, {-7})


def test_a_lookup_by_entity():
    box = {"kernel": "uniform", "side": "past"}
    events = pd.DataFrame({"t": [0, 1, 2, 3], "y": [1.0, 2, 4, 8], "a": list("uvuv"), "b": 7})
    asked = pd.DataFrame({"t": [2, 2, 9, 3], "a": list("vuvw"), "b": 7}, index=[5, 6, 7, 8])
    options = box | {"by": events[["a", "b"]], "at": asked.t, "at_by": asked[["a", "b"]]}
    with pytest.warns(ks.UndefinedEstimateWarning, match="1 of 4.*label"):
        found = ks.sum(events.t, events.y, 5, **options)
    assert_array_equal(found, [2, 5, 0, np.nan])
    assert found.index.equals(asked.index)
    assert ks.sum(events.t, events.y, 5, by=events.a, at=3, at_by="v", **box) == 10
    with pytest.raises(ValueError, match="different indexes"):
        ks.sum(events.t, events.y, 5, **options | {"at_by": asked.a[::-1]})
