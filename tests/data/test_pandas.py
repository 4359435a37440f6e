"""pandas in, pandas out."""

import datetime
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_index_equal, assert_series_equal

import kernsmooth_core as ks
from kernsmooth_core.dask import density, smooth

pytestmark = pytest.mark.libraries

# Clocks went forward on 31 March.
TIMES = pd.date_range("2024-03-30", periods=60, freq="h", tz="Europe/Berlin", name="time")
Y = pd.Series(np.random.default_rng(0).normal(size=60), TIMES, name="load")
PLAIN = ks.smooth(None, Y.to_numpy(), 3)


@pytest.mark.parametrize(
    "x",
    [
        TIMES,
        None,
        TIMES.to_series(),
        TIMES.to_series().astype("timestamp[ms, tz=Europe/Berlin][pyarrow]"),
        TIMES.to_frame(),
    ],
    ids=["index", "none", "series", "arrow", "frame"],
)
def test_time_passes_evenly_across_a_change_of_the_clocks(x):
    assert_series_equal(ks.smooth(x, Y, "3h"), pd.Series(PLAIN, TIMES, name="load"))


def test_labels_follow_the_queries():
    frame = pd.DataFrame({"a": Y, "b": 2 * Y})
    fit = ks.Regression(TIMES, frame, "180min")
    assert fit.bandwidth == pd.Timedelta("3h")
    expected = pd.DataFrame({"a": PLAIN, "b": 2 * PLAIN}, TIMES)
    assert_frame_equal(fit.fitted, expected)
    assert_frame_equal(fit.residuals, frame - expected)
    assert_frame_equal(fit(TIMES[::7].tz_convert("UTC")), expected[::7].tz_convert("UTC"))
    assert_series_equal(fit(TIMES[5]), expected.iloc[5].rename(None))
    assert_frame_equal(fit.interval().estimate, expected)
    assert_index_equal(fit.effective_samples().index, TIMES)
    assert_frame_equal(pickle.loads(pickle.dumps(fit)).fitted, expected, check_freq=False)
    assert b"pandas." not in pickle.dumps(fit)
    assert ks.smooth(np.arange(60), Y, 3, at=[1, 2.5]).index.tolist() == [1, 2.5]
    assert_index_equal(ks.lowess(None, Y).index, TIMES)
    assert ks.Stream("3h").update(None, Y).name == "load"


def test_columns_of_x_are_matched_by_name():
    x = pd.DataFrame(np.random.default_rng(1).normal(size=(99, 2)), range(100, 199), ["u", "v"])
    y = (x @ [1, 2]).rename("y")
    assert_frame_equal(ks.smooth(x, y, 1, derivative=1), x * 0 + [1.0, 2.0])
    assert ks.smooth(x, y.to_frame(), 1, derivative=1).columns.tolist() == [("u", "y"), ("v", "y")]
    for model in (ks.Regression(x, y, 1), ks.Density(x).pdf, ks.RBFNetwork(x, y, 5)):
        assert_index_equal(model(x[:9]).index, x.index[:9])
        with pytest.raises(ValueError, match="the columns of x"):
            model(x[["v", "u"]])
    with pytest.raises(ValueError, match="bandwidth must have the columns of x"):
        ks.smooth(x, y, pd.Series({"v": 1, "u": 2}))
    with pytest.raises(ValueError, match="centers must have the columns of x"):
        ks.RBFNetwork(x, y, x[["v", "u"]][:3])


@pytest.mark.parametrize("dtype", ["Float64", "Int32", "int64[pyarrow]", "double[pyarrow]"])
def test_nullable_values(dtype):
    y = pd.Series([1, 2, None, 4, 6], dtype=dtype)
    expected = ks.smooth(None, [1, 2, np.nan, 4, 6], 1, nan_policy="omit")
    assert_allclose(ks.smooth(None, y, 1, nan_policy="omit"), expected)
    assert_allclose(
        ks.smooth(None, pd.DataFrame({"a": y, "b": True}), 1, nan_policy="omit").a, expected
    )
    with pytest.raises(ValueError, match="y has 1 missing value, at position 2"):
        ks.smooth(None, y, 1)


def test_indexes_that_disagree_are_refused():
    x, other = pd.Series(np.arange(60.0), TIMES), Y[::-1]
    for call in (
        lambda: ks.smooth(x, other, 3),
        lambda: ks.Regression(None, Y, 3, weights=other**2),
        lambda: ks.regression_bandwidth(x, Y, groups=other > 0),
        lambda: ks.Density(x, weights=other**2),
        lambda: ks.RBFNetwork(x, other, 3),
        lambda: ks.Stream(3).update(x, other),
    ):
        with pytest.raises(ValueError, match="different indexes"):
            call()


def test_a_density_gives_times_in_their_zone():
    kde = ks.Density(TIMES, "2h")
    assert kde.ppf(0.5).round("ms") == TIMES[29] + pd.Timedelta("30min")
    assert kde.cdf(kde.ppf(0.3)) == pytest.approx(0.3)
    assert str(kde.sample(3).tz) == str(kde.grid()[0].tz) == "Europe/Berlin"
    assert_index_equal(kde.interval(TIMES).lower.index, TIMES)
    plain = ks.Density(list(TIMES.to_pydatetime()), "2h")
    assert plain.cdf(plain.ppf(0.3)) == pytest.approx(0.3)


@pytest.mark.parametrize(
    "bandwidth", ["30", "3 fortnights", "-1h", "1,5h", pd.offsets.BusinessHour()]
)
def test_a_string_that_is_no_length_of_time(bandwidth):
    with pytest.raises(ValueError, match="bandwidth"):
        ks.smooth(TIMES, Y, bandwidth)


def test_columns_are_never_paired_against_their_labels():
    frame = pd.DataFrame({"a": [0.0, 1, 2], "b": [10.0, 11, 12]})
    stream = ks.Stream(10)
    stream.update(None, frame)
    for call in (
        lambda: pickle.loads(pickle.dumps(stream)).update(None, frame[["b", "a"]]),
        lambda: ks.Density(frame, 1).pdf(pd.Series({"b": 11, "a": 1})),
        lambda: density(dd.from_pandas(frame, 2), 1, at=frame[["b", "a"]]),
    ):
        with pytest.raises(ValueError, match=r"must have the columns.*\['a', 'b'\]"):
            call()


@pytest.mark.parametrize(
    ("length", "days"),
    [
        *(("3MS", 91), ("3ME", 91), ("3M", 91), ("3 months", 91), ("3mo", 91), ("2SMS", 30)),
        *(("5B", 7), ("1Y", 365), ("1YS-JAN", 365), ("2QE", 183), ("1y6mo", 548)),
        (pd.offsets.MonthBegin(3), 91),
        (pd.offsets.BDay(5), 7),
        (pd.offsets.QuarterEnd(), 91),
        (pd.DateOffset(months=3), 91),
        (pd.DateOffset(years=1), 365),
    ],
    ids=str,
)
def test_steps_of_the_calendar_are_refused_with_their_length_in_days(length, days):
    for call in (
        lambda: ks.smooth(None, Y, length),
        lambda: ks.Regression(TIMES, Y, "3h", period=length),
        lambda: ks.regression_bandwidth(TIMES, Y, "block", gap=length),
        lambda: ks.Density(TIMES, length),
        lambda: ks.RBFNetwork(TIMES, Y, 3, length),
        lambda: ks.Stream(length),
        lambda: smooth(None, dd.from_pandas(Y, 2), length),
    ):
        with pytest.raises(ValueError, match=f'calendar.*"{days}D"'):
            call()


@pytest.mark.parametrize(
    "length",
    [
        *("91D", "13W", "131040min", "7862400000ms", "90 days, 24:00:00"),
        *(pd.offsets.Day(91), pd.offsets.Hour(2184), pd.offsets.Week(13)),
        *(pd.DateOffset(days=91), pd.DateOffset(91), pd.DateOffset(7, weeks=1, days=6)),
    ],
    ids=str,
)
def test_periods_are_their_starts_and_fixed_offsets_are_lengths(length):
    months = pd.period_range("2019-01", periods=60, freq="M")
    y, days = Y.set_axis(months), np.timedelta64(91, "D")
    starts = np.arange("2019-01", "2024-01", dtype="M8[M]")
    expected = pd.Series(ks.smooth(starts, y.to_numpy(), days), months, name="load")
    for x in (None, months, months.to_series(), months.array, list(months), months.to_frame()):
        assert_series_equal(ks.smooth(x, y, length), expected)
    fit = pickle.loads(pickle.dumps(ks.Regression(None, y, length)))
    assert_series_equal(fit.fitted, expected)
    assert_series_equal(fit(months[::7]), expected[::7])
    assert fit(months[5]) == pytest.approx(expected.iloc[5])
    assert_series_equal(smooth(None, dd.from_pandas(y, 3), length).compute(), expected)
    assert_allclose(ks.Density(months, length).cdf(months), ks.Density(starts, days).cdf(starts))
    assert_allclose(ks.Stream(length).update(None, y), ks.Stream(days).update(starts, y.values))


def test_a_chosen_length_of_time_makes_the_index_x():
    choice = ks.regression_bandwidth(TIMES, np.sin(np.arange(60) / 4) + Y / 9)
    assert_series_equal(ks.smooth(None, Y, choice), ks.smooth(TIMES, Y, choice))


@pytest.mark.parametrize(
    "zone", ["+05:30", "-03:00", datetime.timezone(-datetime.timedelta(hours=7), "MST"), "UTC"]
)
def test_a_fixed_offset_survives_a_pickle_and_is_in_results(zone):
    times = TIMES.tz_convert(zone)
    models = ks.Regression(times, Y.set_axis(times), "3h"), ks.Density(times, "3h")
    fit, kde, net = pickle.loads(pickle.dumps([*models, ks.RBFNetwork(times, Y.values, 3)]))
    assert fit.fitted.index.equals(times)
    listed = ks.Density(list(times.to_pydatetime()), "3h")
    for time in (
        fit.fitted.index[0],
        *kde.grid(2)[0],
        *kde.sample(2),
        *net.centers,
        kde.ppf(0.5),
        listed.ppf(0.5),
    ):
        assert time.utcoffset() == times[0].utcoffset()


def test_a_zone_of_dateutil_keeps_its_name():
    kde = ks.Density(TIMES.tz_convert("dateutil/Europe/Berlin"), "3h")
    assert str(kde.grid()[0].tz) == "Europe/Berlin"
