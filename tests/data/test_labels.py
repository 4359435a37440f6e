"""Labels in whatever users hold them."""

import datetime
import enum
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import kernsmooth_core as ks

pytestmark = pytest.mark.libraries

RNG = np.random.default_rng(0)
X, A, B = np.arange(60.0), RNG.integers(3, size=60), RNG.integers(2, size=60)
Y, LEVELS = RNG.normal(size=60) + A + 5 * B, ["lo", "mid", "hi"]
WORDS, SIZES = np.array(list("abc"))[A].tolist(), np.array(LEVELS)[A].tolist()
DAYS = pd.date_range("2024-03-30", periods=3, tz="Europe/Berlin")
FRAME, AT = pd.DataFrame({"a": WORDS, "b": B}), pd.Index([20.0, 40])
Size = enum.Enum("Size", LEVELS)


def text(values, **options):
    if not hasattr(np.dtypes, "StringDType"):
        return np.array(values, object)
    return np.array(values, np.dtypes.StringDType(**options))


# In each, the order of the type is that of A.
ONE_KEY = {
    "values": FRAME["a"].values,
    "string array": pd.array(WORDS, "string"),
    "Arrow-backed": pd.Series(WORDS, dtype=pd.ArrowDtype(pa.string())),
    "index": pd.Index(WORDS),
    "one column": FRAME[["a"]],
    "nullable": pd.array(A, "Int8"),
    "Categorical": pd.Categorical(WORDS),
    "cut": pd.cut(A, 3),
    "periods": pd.period_range("2024-01", periods=3, freq="M")[A].array,
    "ordered": pd.Categorical(SIZES, [*LEVELS, "unused"], ordered=True),
    "categories": pd.Series(SIZES, dtype=pd.CategoricalDtype(LEVELS)),
    "zoned": DAYS[A],
    "StringDType": text(WORDS),
    "Python enum": [Size[size] for size in SIZES],
    "Polars enum": pl.Series(SIZES, dtype=pl.Enum(LEVELS)),
    "Polars categories": pl.Series(WORDS, dtype=pl.Categorical),
    "Polars zoned": pl.Series(DAYS[A]),
    "Polars dates": pl.Series(DAYS[A].date.tolist()),
    "Arrow dictionary": pa.array(WORDS).dictionary_encode(),
    "Arrow ordered": pa.DictionaryArray.from_arrays(A, LEVELS, ordered=True),
    "Arrow chunks": pa.chunked_array(
        [pa.array(w).dictionary_encode() for w in (WORDS[:9], WORDS[9:])]
    ),
    "xarray": xr.DataArray(WORDS),
}
TWO_KEYS = {
    "frame": FRAME,
    "list of Series": [FRAME.a, FRAME.b],
    "tuple of arrays": (np.array(WORDS), B),
    "list of lists": [WORDS, B.tolist()],
    "MultiIndex": pd.MultiIndex.from_frame(FRAME),
    "dict": {"a": WORDS, "b": B},
    "matrix": FRAME.to_numpy(),
    "records": FRAME.to_records(index=False),
    "tuples": list(zip(WORDS, B.tolist(), strict=True)),
    "ordered and zoned": [ONE_KEY["ordered"], DAYS[B]],
    "Polars frame": pl.DataFrame({"a": WORDS, "b": B}),
    "Polars struct": pl.DataFrame({"a": WORDS, "b": B}).to_struct(),
    "Arrow table": pa.table({"a": WORDS, "b": B}),
    "two libraries": [pl.Series(WORDS), pa.array(B)],
}
CASES = [
    pytest.param(by, numbers, id=name)
    for held, numbers in ((ONE_KEY, A), (TWO_KEYS, 2 * A + B))
    for name, by in held.items()
]


@pytest.mark.parametrize(("by", "numbers"), CASES)
def test_labels_give_the_groups_of_plain_numbers(by, numbers):
    for call in (
        lambda by: ks.smooth(X, Y, 9, by=by),
        lambda by: ks.smooth(X, Y, 9, by=by, out=np.empty(60)),
        lambda by: ks.smooth(X, Y, 9, by=by, at=AT),
        lambda by: ks.quantile(X, Y, [0.2, 0.7], 9, by=by, at=AT),
        lambda by: ks.Stream(9).update(X, Y, by),
        lambda by: ks.Regression(X, Y, 9).interval([20, 40], groups=by),
        lambda by: ks.regression_bandwidth(X, Y, groups=by).scores,
    ):
        assert_array_equal(call(by), call(numbers))


@pytest.mark.parametrize("name", ["ordered", "categories", "Polars enum", "Arrow ordered"])
def test_columns_are_in_the_order_of_the_type(name):
    assert ks.smooth(X, Y, 9, by=ONE_KEY[name], at=AT).columns.tolist() == LEVELS


@pytest.mark.parametrize("by", [DAYS[A], pd.Series(DAYS[A]), pl.Series(DAYS[A]), pa.array(DAYS[A])])
def test_labels_keep_their_zone(by):
    columns = ks.std(X, Y, 9, by=by, at=AT).columns
    assert (columns.tolist(), str(columns.tz)) == (DAYS.tolist(), "Europe/Berlin")


def test_several_keys_label_the_columns_with_a_level_each():
    found = ks.smooth(X, Y, 1e9, degree=0, by=FRAME, at=AT)
    expected = pd.Series(Y).groupby([FRAME.a, FRAME.b]).mean()
    pd.testing.assert_series_equal(found.iloc[0], expected, check_names=False)
    assert found.columns.names == ["a", "b"]
    levels = ks.quantile(X, Y, [0.2, 0.7], 9, by=FRAME, at=AT)
    assert levels.columns[:3].tolist() == [("a", 0, 0.2), ("a", 0, 0.7), ("a", 1, 0.2)]


HOLED = ["b", None, "b", "a"]


@pytest.mark.parametrize(
    "by",
    [
        text(HOLED, na_object=None),
        pd.Categorical(HOLED),
        pd.Series(HOLED).values,
        pd.cut([9, np.nan, 9, 0], 2),
        DAYS[[1, 0, 1, 0]].where([True, False, True, True]),
        pa.array(HOLED).dictionary_encode(),
        pl.Series([True, None, True, False]),
        [HOLED, [1, 1, 1, 1]],
        pl.DataFrame({"a": [1.0, np.nan, 1, 0], "b": [1] * 4}),
        pl.Series([{"a": 1}, None, {"a": 1}, {"a": 0}]),
    ],
    ids=lambda by: type(by).__name__,
)
def test_a_row_misses_its_label_if_any_key_does(by):
    with pytest.raises(ValueError, match="by has 1 missing value, at position 1"):
        ks.smooth(None, [1, 9, 3, 5], 1e9, by=by)
    found = ks.smooth(None, [1, 9, 3, 5], 1e9, degree=0, by=by, at=0, nan_policy="omit")
    assert_allclose(found, [5, 2])


def test_a_stream_knows_a_group_in_any_container():
    expected = ks.Stream(9).update(X, Y, 2 * A + B)
    stream, days = ks.Stream(9), DAYS[B]
    found = [stream.update(X[:20], Y[:20], [pd.Categorical(WORDS[:20]), days[:20]])]
    stream = pickle.loads(pickle.dumps(stream))
    found.append(
        stream.update(X[20:40], Y[20:40], [pl.Series(WORDS[20:40]), pl.Series(days[20:40])])
    )
    for i in range(40, 60):
        day = days[i] if i % 2 else days[i].to_pydatetime().astimezone(datetime.UTC)
        found.append([stream.update(X[i], Y[i], (WORDS[i], day))])
    assert_allclose(np.concatenate(found), expected)


@pytest.mark.parametrize(
    ("by", "message"),
    [
        (FRAME[[]], "no column"),
        ([A, B[1:]], r"shape \(60,\), not \(59,\)"),
        ([FRAME.a, FRAME.b[::-1]], "different indexes"),
        (pl.LazyFrame({"a": A}), "lazy"),
        (pl.Series([[1]] * 60), "one label for each row"),
    ],
)
def test_bad_keys_are_refused(by, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ks.smooth(X, Y, 9, by=by)


def test_a_long_arrow_column_keeps_the_order_of_its_rows():
    """Arrow works on it in batches, on several threads."""
    numbers, y = np.random.default_rng(0).integers(999, size=(2, 300_000))
    words = pa.chunked_array(np.split(numbers.astype(str), 3))
    assert_allclose(ks.smooth(None, y, 9, by=words), ks.smooth(None, y, 9, by=numbers))
