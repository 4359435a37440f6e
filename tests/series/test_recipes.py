"""The table of docs/series.md, as it is written, beside the libraries that it speaks of."""

import doctest
import re
from datetime import timedelta

import bottleneck as bn
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from processes import TESTS

import kernsmooth_core as ks

pytestmark = pytest.mark.numerical

PAGE = (TESTS.parent / "docs/series.md").read_text("utf-8").partition("## From pandas")[2]
RECIPES = [
    (theirs, ours)
    for there, ours in re.findall(r"^\| (`.*`) \| `(.*)` \|$", PAGE, re.MULTILINE)
    for theirs in re.findall("`(.*?)`", there)
]
BOX = {"kernel": "uniform", "side": "past", "degree": 0}


def names(unit):
    """Whole days with ties and missing values, so that many rows lie on a window's edge."""
    rng = np.random.default_rng(0)
    t = pd.to_datetime(rng.integers(3, size=500).cumsum(), unit="D").as_unit(unit)
    y = pd.Series(rng.normal(size=500), t).mask(rng.random(500) < 0.2)
    y.iloc[:2] = np.nan
    found = {"np": np, "pd": pd, "bn": bn, "ks": ks, "t": t, "y": y, "a": 0.2, "w": 5}
    found |= {"p": pl.Series(y.to_numpy(), nan_to_null=True), "g": rng.integers(9, size=500)}
    found["z"] = (y.fillna(0) + rng.normal(size=500)).mask(rng.random(500) < 0.1)
    found["s"] = pl.Series(t.as_unit("ns").to_numpy())
    for example in doctest.DocTestParser().get_examples(PAGE):
        exec(example.source, found)
    return found


def test_the_table_is_found():
    assert len(RECIPES) > 12


@pytest.mark.parametrize(
    ("unit", "days", "closed"),
    [
        ("s", 2, "left"),
        ("ns", 2, "right"),
        ("ms", 3, "neither"),
        ("us", 105, "both"),
        ("ns", 105, "right"),
    ],
)
@pytest.mark.parametrize(("theirs", "ours"), RECIPES, ids=[theirs for theirs, _ in RECIPES])
def test_recipe(theirs, ours, unit, days, closed):
    given = names(unit) | {"c": closed, "d": pd.Timedelta(days=days).as_unit(unit)}
    found = np.asarray(eval(ours, given))
    if theirs.startswith("p."):
        given["d"] = timedelta(days=days)
    expected = np.asarray(eval(theirs, given))
    rows = given["y"].notna() if theirs.startswith("p.ewm") else slice(None)
    assert_allclose(found[rows], expected[rows], rtol=0, atol=1e-9)


@pytest.mark.parametrize("unit", ["D", "s", "ns"])
@pytest.mark.parametrize("days", [3, 105, 400])
def test_a_length_does_not_round_up_to_the_next_tick(unit, days):
    t, y = np.arange(800).astype("M8[D]").astype(f"M8[{unit}]"), np.arange(800)
    length = pd.Timedelta(days=days) - pd.Timedelta(1)
    assert ks.smooth(t, y, length, **BOX)[-1] == pytest.approx(799 - (days - 1) / 2)
    assert ks.smooth(t, y, f"{days}D", **BOX)[-1] == pytest.approx(799 - days / 2)
    ticks = t.astype("M8[ns]").astype(np.int64)
    for whole in (length.value, np.int64(length.value)):
        assert ks.smooth(ticks, y, whole, **BOX)[-1] == pytest.approx(799 - (days - 1) / 2)
