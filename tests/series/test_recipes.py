"""The table of docs/series.md, against the libraries that it speaks of."""

import numpy as np
import pandas as pd
import polars as pl
from numpy.testing import assert_allclose

import kernsmooth_core as ks

RNG = np.random.default_rng(0)
TIMES = pd.to_datetime(RNG.integers(1, 60, 500).cumsum(), unit="s").as_unit("ns")
Y = pd.Series(RNG.normal(size=500), TIMES)
EWMA = {"kernel": "exponential", "side": "past", "degree": 0}
BOX = {"kernel": "uniform", "side": "past", "degree": 0}


def test_ewm():
    holes, h = Y.mask(Y > 1.5), -1 / np.log1p(-2 / 21)
    ours = ks.smooth(None, holes, h, nan_policy="omit", **EWMA)
    assert_allclose(ours, holes.ewm(span=20).mean(), atol=1e-12)
    theirs = pl.Series(Y.to_numpy()).ewm_mean(alpha=2 / 21)
    assert_allclose(ks.smooth(None, Y, h, **EWMA), theirs, atol=1e-12)


def test_ewm_that_weighs_rows_by_their_steps():
    h = pd.Timedelta("5min") / np.log(2)
    weights = np.r_[1, -np.expm1(-np.diff(TIMES) / h.to_numpy())]
    theirs = pl.Series(Y.to_numpy()).ewm_mean_by(pl.Series(TIMES.to_numpy()), half_life="5m")
    assert_allclose(ks.smooth(None, Y, h, weights=weights, **EWMA), theirs, atol=1e-9)


def test_rolling():
    assert_allclose(ks.smooth(None, Y, 29, **BOX), Y.rolling(30, min_periods=1).mean())
    assert_allclose(ks.smooth(None, Y, "5min", **BOX), Y.rolling("5min", closed="both").mean())
    shorter = pd.Timedelta("5min") - pd.Timedelta(1)
    assert_allclose(ks.smooth(None, Y, shorter, **BOX), Y.rolling("5min").mean())
    centred = Y.rolling(9, center=True, min_periods=1).mean()
    assert_allclose(ks.smooth(None, Y, 4, kernel="uniform", degree=0), centred)


def test_groupby():
    labels = RNG.integers(9, size=500)
    theirs = Y.groupby(labels).transform(lambda part: part.rolling(5, min_periods=1).mean())
    assert_allclose(ks.smooth(None, Y, 4, by=labels, **BOX), theirs)
