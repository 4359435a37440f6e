"""Polars, PyArrow and xarray give what clean NumPy arrays give, or an error with a way out."""

import datetime
import pickle
import subprocess
import sys
from decimal import Decimal

import cftime
import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from astropy.time import Time
from numpy.testing import assert_allclose

import kernsmooth_core as ks
from kernsmooth_core import dask as lazy
from kernsmooth_core.sklearn import KernelDensity, KernelRegressor, RBFRegressor

pytestmark = pytest.mark.libraries

TIMES = pd.date_range("2024-03-30", periods=60, freq="h", tz="Europe/Berlin")
UTC = TIMES.tz_convert(None).to_numpy()
Y = np.sin(np.arange(60) / 4) + np.random.default_rng(0).normal(0, 0.1, 60)
H = np.timedelta64(3, "h")

COLUMNS = {
    "polars": lambda times: pl.Series(pa.array(times)),
    "arrow": pa.array,
    "chunked": lambda times: pa.chunked_array([pa.array(times[:9]), pa.array(times[9:])]),
    "xarray": lambda times: xr.DataArray(Y, {"t": times}).t,
}
MODELS = {
    "smooth": lambda x: lambda at: ks.smooth(x, Y, H, at=at),
    "lowess": lambda x: lambda at: ks.lowess(x, Y, 0.2, at=at),
    "regression": lambda x: pickle.loads(pickle.dumps(ks.Regression(x, Y))),
    "density": lambda x: pickle.loads(pickle.dumps(ks.Density(x, bounds=(x[0], x[59])))).cdf,
    "network": lambda x: ks.RBFNetwork(x, Y, x[::9], H),
}


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
def test_times_keep_their_zone(column, model):
    t = column(TIMES)
    fit, expected = model(t), model(UTC)(UTC)
    assert_allclose(fit(t), expected, atol=1e-12)
    assert_allclose(fit(t[50]), expected[50])
    assert_allclose(fit([t[3], t[50]]), expected[[3, 50]])
    assert_allclose(fit(TIMES[50].tz_convert("Asia/Tokyo")), expected[50])
    wall = TIMES.tz_localize(None)
    for at in (wall[50], wall[50].to_datetime64(), str(wall[50]), column(wall)):
        with pytest.raises(TypeError, match="time zone"):
            fit(at)
    assert_allclose(model(column(TIMES.tz_convert(None)))(UTC), expected, atol=1e-12)


def test_a_single_time_from_xarray_has_no_zone_for_other_data():
    with pytest.raises(TypeError, match="time zone"):
        ks.smooth(TIMES, Y, H, at=COLUMNS["xarray"](TIMES.tz_localize(None))[50])


@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
def test_streams_results_and_labels_keep_the_zone(column):
    t, stream = column(TIMES), ks.Stream(H)
    stream.update(t[:30], Y[:30])
    with pytest.raises(TypeError, match="time zone"):
        stream.update(UTC[30:], Y[30:])
    past = ks.Stream(H).update(UTC, Y)
    assert_allclose(stream.update(t[30], Y[30]), past[30])
    assert_allclose(stream.update(t[31:], Y[31:]), past[31:])
    kde = pickle.loads(pickle.dumps(ks.Density(t, H)))
    assert_allclose(kde.cdf(kde.ppf([0.2, 0.7])), [0.2, 0.7])
    assert kde.ppf(0.9).utcoffset() == datetime.timedelta(hours=2)
    assert_allclose(kde.pdf(kde.grid()[0]), kde.grid()[1])
    assert ks.smooth(TIMES, Y, H, at=t[:5]).index.equals(TIMES[:5])


@pytest.mark.parametrize("estimator", [KernelRegressor, KernelDensity, RBFRegressor])
@pytest.mark.parametrize("frame", [pd.DataFrame, pa.table, lambda d: pl.DataFrame(pa.table(d))])
def test_scikit_learn_keeps_the_zone(estimator, frame):
    method = "score_samples" if estimator is KernelDensity else "predict"
    answer = getattr(estimator().fit(frame({"t": TIMES}), Y), method)
    expected = getattr(estimator().fit(UTC[:, None], Y), method)(UTC[:, None])
    assert_allclose(answer(frame({"t": TIMES.tz_convert("Asia/Tokyo")})), expected)
    with pytest.raises(TypeError, match="time zone"):
        answer(frame({"t": TIMES.tz_localize(None)}))


HOLED = [1.0, None, 2, 5]
ENCODED = pa.array(HOLED).dictionary_encode()


@pytest.mark.parametrize(
    "values",
    [
        pl.Series(HOLED, dtype=pl.Float32),
        pl.Series([1, None, 2, 5], dtype=pl.UInt8),
        pl.Series([v and Decimal(v) for v in HOLED]),
        pl.DataFrame({"y": HOLED}),
        pa.array([1, None, 2, 5]),
        ENCODED,
        pa.table({"y": ENCODED})["y"],
        pa.table({"y": ENCODED}),
        pa.record_batch([ENCODED], ["y"]),
        pa.RunEndEncodedArray.from_arrays([1, 2, 3, 4], HOLED),
        list(pa.array(HOLED)),
        pd.Series(pd.arrays.ArrowExtensionArray(ENCODED)),
        pd.DataFrame({"y": pd.arrays.ArrowExtensionArray(ENCODED)}),
        pd.Categorical(HOLED),
        xr.DataArray(np.array(HOLED, float)),
    ],
    ids=lambda values: type(values).__name__,
)
def test_a_null_is_a_missing_value(values):
    clean, y = np.array(HOLED, float), [1, 2, 4, 3]
    for call in (
        lambda v, **options: ks.smooth(None, v, 1, **options),
        lambda v, **options: ks.smooth(v, y, 1, **options),
        lambda v, **options: ks.Density(v, 1, **options).pdf([2]),
    ):
        expected = call(clean, nan_policy="omit")
        assert_allclose(np.ravel(call(values, nan_policy="omit")), expected)
        with pytest.raises(ValueError, match="1 missing value"):
            call(values)


def test_scikit_learn_sees_an_encoded_null():
    with pytest.raises(ValueError, match="NaN"):
        KernelRegressor(1).fit(np.arange(4)[:, None], pa.chunked_array([ENCODED]))


def test_an_encoded_null_is_no_group():
    with pytest.raises((TypeError, ValueError), match=r"groups.*missing"):
        ks.regression_bandwidth(None, [1, 2, 4, 3], "loocv", groups=pa.chunked_array([ENCODED]))


TICKS = [step if step is None else 17 * 10**17 + step for step in (0, 100, None, 200, 300)]


@pytest.fixture
def no_long_double(monkeypatch):
    """As on Windows and on Apple's Arm."""
    monkeypatch.setattr(np, "longdouble", np.float64)


@pytest.mark.usefixtures("no_long_double")
@pytest.mark.parametrize(
    "x",
    [
        TICKS,
        [np.nan if tick is None else tick for tick in TICKS],
        [tick and Decimal(tick) for tick in TICKS],
        [tick and tick + 2**63 for tick in TICKS],
        np.ma.masked_equal([tick or 0 for tick in TICKS], 0),
        pd.array(TICKS, "Int64"),
        pd.Series(TICKS, dtype="int64[pyarrow]"),
        pd.Series(pd.array(TICKS, "Int64")).astype("category"),
        pd.DataFrame({"t": pd.array(TICKS, "UInt64"), "u": 0.0}),
        pl.Series(TICKS),
        pl.DataFrame({"t": TICKS, "u": np.zeros(5)}),
        pa.array(TICKS),
        pa.table({"t": TICKS, "u": np.zeros(5)}),
    ],
    ids=lambda x: type(x).__name__,
)
def test_large_integers_beside_a_null_keep_every_digit(x):
    result = ks.smooth(x, [1, 3, 0, 2, 5], 100, nan_policy="omit")
    assert_allclose(result, [1.196, 2.252, np.nan, 3.092, 4.711], atol=5e-4)


@pytest.mark.usefixtures("no_long_double")
@pytest.mark.parametrize("table", [pl.DataFrame, pa.table, pd.DataFrame])
def test_large_integers_beside_floats_keep_every_digit(table):
    steps, y = np.arange(0, 40, 10), [1, 5, 2, 4]
    x = table({"t": 17 * 10**17 + steps, "u": np.zeros(4)})
    assert_allclose(ks.smooth(x, y, [10, 1]), ks.smooth(steps, y, 10))


@pytest.mark.usefixtures("no_long_double")
@pytest.mark.parametrize("rows", [(2, 3), (2, 1, 2)])
def test_large_integers_keep_every_digit_across_chunks(rows):
    x = da.from_array(np.ma.masked_equal([tick or 0 for tick in TICKS], 0), (rows,))
    result = lazy.smooth(x, np.array([1, 3, 0, 2, 5]), 100, nan_policy="omit").compute()
    assert_allclose(result, [1.196, 2.252, np.nan, 3.092, 4.711], atol=5e-4)


@pytest.mark.usefixtures("no_long_double")
def test_a_cdf_loses_no_small_weight():
    """In a plain running sum, each of the small weights is rounded away."""
    weights = np.r_[1, np.full(200_000, 1e-16), 1]
    kde = ks.Density(np.arange(len(weights)), 0.1, kernel="uniform", weights=weights)
    assert kde.cdf(200_000.5) - 0.5 == pytest.approx(5e-12, abs=1e-15)


@pytest.mark.parametrize(
    ("x", "way_out"),
    [
        (["2024-01-01", "2024-01-02"], "datetime64"),
        (pd.Series(["2024-01-01", "2024-01-02"]), "to_datetime"),
        (pl.Series(["2024-01-01", "2024-01-02"]), "to_datetime"),
        (pa.array(["2024-01-01", "2024-01-02"]), "to_datetime"),
        ([cftime.DatetimeNoLeap(2024, 1, day) for day in (1, 2)], "date2num"),
        (xr.DataArray([cftime.Datetime360Day(2024, 1, day) for day in (1, 2)]), "date2num"),
        (pl.Series([[1, 2], [3, 4]], dtype=pl.Array(pl.Int64, 2)), "to_numpy"),
        (pl.Series([{"a": 1, "b": 2}] * 2), "unnest"),
        (pl.DataFrame({"t": [{"a": 1, "b": 2}] * 2}), "unnest"),
        (pl.DataFrame({"t": [1, 2]}).lazy(), "collect"),
        (pl.DataFrame({"t": np.arange(2).astype("M8[ms]"), "u": [0.0, 1]}), "to numbers"),
        (pl.Series([datetime.time(1), datetime.time(2)]), "since midnight"),
        (xr.Dataset({"t": ("row", [1, 2])}), "Select one"),
        (np.zeros(2, "f8,f8"), "one field"),
        (Time([60000, 60001], format="mjd"), "mjd"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_a_refusal_names_a_way_out(x, way_out):
    for call in (
        lambda: ks.smooth(x, [1, 2], 1),
        lambda: ks.Density(x),
        lambda: ks.Stream(1).update(x, [1, 2]),
    ):
        with pytest.raises(TypeError, match=f"^x .*{way_out}"):
            call()


def test_text_with_a_zone_is_no_query_for_times_without_one():
    with pytest.raises(TypeError, match="at has a time zone"):
        ks.smooth(UTC, Y, H, at="2024-03-31T12:00+02:00")


def test_more_neighbors_than_any_array_holds():
    x, all_of_them = np.arange(60.0), ks.Neighbors(10**30)
    for call in (
        lambda: ks.smooth(x, Y, all_of_them),
        lambda: ks.smooth(np.c_[x, Y], Y, all_of_them),
        lambda: ks.Regression(x, Y, all_of_them, period=70),
        lambda: ks.Density(x, all_of_them),
        lambda: KernelRegressor(all_of_them).fit(x[:, None], Y),
        lambda: lazy.smooth(x, da.from_array(Y, 20), all_of_them).compute(),
    ):
        with pytest.raises(ValueError, match=r"Ask for 1 to 60.*Neighbors\(1.0\)"):
            call()
    with pytest.raises(ValueError, match="Give a count that fits"):
        ks.Stream(all_of_them)
    # A past that is shorter than k counts whole.
    whole = ks.smooth(x, Y, ks.Neighbors(60), side="past")
    assert_allclose(ks.Regression(x, Y, all_of_them, side="past").fitted, whole)
    assert_allclose(lazy.smooth(x, da.from_array(Y, 20), all_of_them, side="past"), whole)
    assert_allclose(ks.Stream(ks.Neighbors(sys.maxsize)).update(x, Y), whole)


def test_a_library_is_imported_only_when_its_values_arrive():
    code = """if True:
        import sys, datetime, kernsmooth_core as ks
        ks.smooth([0, 1, 2], [1, 2, 4], 1)
        assert not {"narwhals", "pandas", "astropy", "pint", "xarray"} & set(sys.modules)
        sys.modules.update(pandas=None, pyarrow=None)
        import polars as pl
        t = pl.Series([0, 10**6, 3 * 10**6]).cast(pl.Datetime("us", "Asia/Tokyo"))
        drawn = ks.Density(t, datetime.timedelta(seconds=1)).sample(2)
        assert drawn.dtype.time_zone == "Asia/Tokyo"
    """
    subprocess.run([sys.executable, "-P", "-c", code], check=True)
