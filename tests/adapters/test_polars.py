"""The expressions, beside Polars' own."""

from datetime import timedelta
from functools import partial

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import kernsmooth_core as ks
from kernsmooth_core.polars import corr, cov, lowess, quantile, smooth, std, sum

pytestmark = pytest.mark.libraries

RNG = np.random.default_rng(0)
TICKS = pl.DataFrame(
    {
        "t": np.datetime64("2024-03-31", "us") + RNG.integers(1, 9**9, 300).cumsum(),
        "y": RNG.normal(size=300),
        "g": RNG.choice(["a", "b", "c"], 300),
        "k": RNG.integers(2, size=300),
    }
).with_columns(pl.col("t").dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Berlin"))
TRAILING = {"kernel": "uniform", "side": "past", "degree": 0}
ROLLING = pl.col("y").rolling_mean_by("t", "90m", closed="both")


@pytest.mark.parametrize("window", ["90m", "90min", "1h30m", "1.5h", timedelta(minutes=90)])
def test_select_with_columns_and_lazy_frames(window):
    ours, expected = smooth("t", pl.col("y"), window, **TRAILING), TICKS.with_columns(ROLLING)
    assert_frame_equal(TICKS.with_columns(ours), expected)
    assert_frame_equal(TICKS.select(ours), expected.select("y"))
    late = pl.col("k") == 1  # a filter must not move ahead of the smoothing
    for engine in ("in-memory", "streaming"):
        found = TICKS.lazy().with_columns(ours).filter(late).collect(engine=engine)
        assert_frame_equal(found, expected.filter(late))
    assert TICKS.lazy().select(ours).collect_schema() == {"y": pl.Float64}


@pytest.mark.parametrize("keys", ["g", ["g", "k"], pl.col("k") > 0, pl.col("g").replace("a", None)])
def test_by_and_over(keys):
    expected = TICKS.select(ROLLING.over(keys))
    assert_frame_equal(TICKS.select(smooth("t", "y", "90m", by=keys, **TRAILING)), expected)
    assert_frame_equal(TICKS.select(smooth("t", "y", "90m", **TRAILING).over(keys)), expected)


def test_an_aggregation_has_a_list_for_each_group():
    groups = TICKS.group_by("g", maintain_order=True)
    assert_frame_equal(groups.agg(smooth("t", "y", "90m", **TRAILING)), groups.agg(ROLLING))


def test_nulls_stay_null_unless_they_are_to_be_filled():
    frame = pl.DataFrame({"t": [0, 1, None, 3, 4], "y": [0, None, 9, 6, 8]})
    assert frame.select(smooth("t", "y", 2))["y"].round(9).to_list() == [0, None, None, 6, 8]
    filled = frame.select(smooth("t", "y", 2, nan_policy="omit"))
    assert filled["y"].round(9).to_list() == [0, 2, None, 6, 8]
    for empty in (frame.clear(), frame.clear(2)):
        assert empty.select(smooth("t", "y", 2))["y"].to_list() == [None] * len(empty)
    with pytest.raises(Exception, match="y has NaN"):
        frame.select(smooth("t", pl.col("y") / 0 * 0, 2))


def test_weights_several_axes_and_lowess():
    frame = TICKS.with_row_index().with_columns(w=pl.col("k") + 1)
    ours = frame.select(
        a=smooth(["index", "k"], "y", [30, 9], weights="w"), b=lowess(None, "y", 0.3, by="g")
    )
    a = ks.smooth(frame["index", "k"], frame["y"], [30, 9], weights=frame["w"])
    assert_frame_equal(
        ours, pl.DataFrame({"a": a, "b": ks.lowess(None, frame["y"], 0.3, by=frame["g"])})
    )


def test_what_an_expression_cannot_be():
    with pytest.raises(TypeError, match="no at but a column"):
        smooth("t", "y", "1h", at=3)
    with pytest.raises(TypeError, match="a name or an expression"):
        smooth("t", TICKS["y"], "1h")
    with pytest.raises(Exception, match="calendar"):
        TICKS.select(smooth("t", "y", "1mo"))


def test_a_struct_is_several_keys_and_a_literal_is_a_column():
    expected = TICKS.select(ROLLING.over("g", "k"))
    for keys in (pl.struct("g", "k"), pl.struct(pl.col("g").replace("a", None), "k")):
        ours = smooth("t", "y", "90m", by=keys, weights=pl.lit(1.0), **TRAILING)
        assert_frame_equal(TICKS.select(ours), expected)
    ours = smooth("t", "y", "90m", weights=pl.lit(2), by=pl.lit("all"), **TRAILING)
    assert_frame_equal(TICKS.select(ours.over("g", "k")), expected)


@pytest.mark.parametrize("policy", [{}, {"nan_policy": "omit"}])
@pytest.mark.parametrize("bandwidth", [2.0, ks.Neighbors(5), ks.Neighbors(0.4)])
@pytest.mark.parametrize("function", [smooth, std, partial(quantile, q=0.5), lowess])
def test_over_takes_the_groups_that_by_does(function, bandwidth, policy):
    """One is all null, one has no weight, and two are shorter than their neighbours."""
    y = [1, 4, 2, 8, 5, 7, None, None, 3, 9, 6, 1]
    frame = pl.DataFrame({"y": y, "g": list("aaaaaabbccde"), "w": [1] * 11 + [0]}).with_row_index()
    options = policy | ({} if function is lowess else {"bandwidth": bandwidth})
    call = partial(function, "index", "y", weights="w", undefined="nan", **options)
    expected = frame.select(call(by="g"))
    assert expected["y"].is_null().arg_true().to_list() == [6, 7, 11]
    assert_frame_equal(frame.select(call().over("g")), expected)


@pytest.mark.parametrize(("window", "fixed"), [("1d", "24h"), ("1w2h", "168h2h")])
def test_calendar_days_are_refused_only_where_the_clocks_change(window, fixed):
    ours = smooth("t", "y", window, **TRAILING)
    for expression in (ours, smooth("t", "y", "1h", period=window)):
        with pytest.raises(ValueError, match=f'change of the clocks.*"{fixed}"'):
            TICKS.select(expression)
    summer = TICKS.filter(pl.col("t").dt.hour() > 3)
    theirs = pl.col("y").rolling_mean_by("t", window, closed="both")
    assert_frame_equal(summer.select(ours), summer.select(theirs))
    theirs = pl.col("y").rolling_mean_by("t", fixed, closed="both")
    assert_frame_equal(TICKS.select(smooth("t", "y", fixed, **TRAILING)), TICKS.select(theirs))


@pytest.mark.parametrize("closed", ["both", "right", "left", "neither"])
def test_the_statistics_of_a_window_are_polars_own(closed):
    ticks = TICKS.with_columns(pl.col("t").dt.truncate("10m"), z=pl.col("y") ** 3)
    ours = {"kernel": "uniform", "side": "past", "by": "g", "at": "t"}
    ours |= {"closed": closed, "min_samples": 2}
    found = ticks.select(
        total=sum("t", "y", "5h", **ours),
        count=sum("t", None, "5h", **ours),
        std=std("t", "y", "5h", ddof=1, **ours),
        cov=cov("t", "y", "z", "5h", ddof=1, **ours),
        corr=corr("t", "y", "z", "5h", **ours),
    )
    each = {"total": pl.sum("y"), "count": pl.len() * 1.0, "std": pl.std("y")}
    each |= {"cov": pl.cov("y", "z"), "corr": pl.corr("y", "z")}
    for (label,), group in ticks.group_by("g"):
        windows = group.rolling("t", period="5h", closed=closed.replace("neither", "none"))
        expected = windows.agg(**each).select(pl.when(pl.col("count") > 1).then(pl.exclude("t")))
        assert_frame_equal(found.filter(ticks["g"] == label), expected)


def test_a_row_looks_up_another_group():
    trips = pl.DataFrame({"t": [0, 1, 2, 3], "from": list("abab"), "to": ["b", "a", "c", "a"]})
    options = {"by": "from", "at": "t", "at_by": "to", "undefined": "nan"}
    left = trips.select(sum("t", None, 9, kernel="uniform", side="past", **options))
    assert left["count"].to_list() == [0, 1, None, 2]
    by_group = trips.select(sum("t", None, 9, kernel="uniform", side="past").over("from"))
    assert by_group["count"].to_list() == [1, 1, 2, 2]
