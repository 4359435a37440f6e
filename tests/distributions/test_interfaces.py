"""Quantiles and deviations, for data as users hold them and through each interface."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
import table
from numpy.testing import assert_allclose, assert_array_equal

import kernsmooth_core as ks
from kernsmooth_core import polars as expressions

RNG = np.random.default_rng(0)
X, Y, LABELS = RNG.integers(400, size=900) * 1.0, RNG.normal(size=900), RNG.integers(3, size=900)
TIMES = np.datetime64("2025-01-01", "ns") + X.astype("m8[s]")
close = partial(assert_allclose, rtol=0, atol=1e-9)


def upper(x, y, *bandwidth, **options):
    return ks.quantile(x, y, 0.77, *bandwidth, **options)


each = pytest.mark.parametrize(
    "local", [upper, ks.std, partial(upper, degree=1), partial(ks.std, degree=1)]
)


@each
@pytest.mark.parametrize("side", ["both", "past"])
@pytest.mark.parametrize("bandwidth", [9, ks.Neighbors(30)])
def test_groups_columns_and_holes_are_fitted_alone(local, side, bandwidth):
    options = {"side": side, "undefined": "nan", "nan_policy": "omit"}
    holes, at = np.where(np.arange(900) % 7, Y, np.nan), [300.5, 20.5]
    rows, table = (local(X, holes, bandwidth, by=LABELS, at=a, **options) for a in (None, at))
    for label in range(3):
        x, y = X[label == LABELS], holes[label == LABELS]
        close(rows[label == LABELS], local(x, y, bandwidth, **options))
        close(table[:, label], local(x[y == y], y[y == y], bandwidth, at=at, **options))
    both = local(X, np.c_[Y, holes], bandwidth, **options)
    close(both.T, [local(X, y, bandwidth, **options) for y in (Y, holes)])


@each
@pytest.mark.parametrize("bandwidth", [9, "auto"])
def test_times_units_order_and_workers(local, bandwidth):
    expected = local(X, Y, bandwidth, workers=1)
    assert_array_equal(local(X, Y, bandwidth, workers=3), expected)
    close(local(TIMES, Y, bandwidth if bandwidth == "auto" else "9s"), expected)
    close(local(X[::-1].astype("i2"), 1e200 * Y[::-1], bandwidth)[::-1] / 1e200, expected)


@pytest.mark.parametrize("local", [upper, ks.std])
@pytest.mark.parametrize("kernel", ["gaussian", "uniform", "exponential"])
@pytest.mark.parametrize("side", ["both", "past"])
def test_cuts_between_pieces_change_nothing(local, kernel, side):
    rng = np.random.default_rng(1)
    x, y = np.sort(rng.random(60_000)), rng.normal(size=60_000)
    y[rng.integers(60_000, size=99)] = np.nan
    options = {"kernel": kernel, "side": side, "nan_policy": "omit"}
    close(local(x, y, 3e-4, **options)[::97], local(x, y, 3e-4, at=x[::97], **options))


@each
@pytest.mark.parametrize(
    "options", [{}, {"side": "past"}, {"period": 100}, {"by": LABELS}, {"kernel": "epanechnikov"}]
)
@pytest.mark.parametrize("bandwidth", ["auto", ks.Neighbors("auto")])
def test_the_default_bandwidth_goes_with_every_option(local, options, bandwidth):
    found = local(X, Y, bandwidth, **options)
    assert np.median(np.abs(found - 0.87)) < 0.25


@each
@pytest.mark.parametrize("n", [1, 2, 3, 5])
def test_tiny_and_constant_data(local, n):
    assert np.isfinite(local(None, Y[:n])).all()
    assert np.ptp(local(X[:50], np.full(50, 0.1))) == 0
    assert np.ptp(local(np.zeros(n), Y[:n])) == 0


def test_pandas_labels():
    series = pd.Series(Y, TIMES, name="price")
    found = ks.std(None, series, "9s")
    assert found.name == "price"
    assert found.index.equals(series.index)
    frame = ks.quantile(None, series, [0.9, 0.1], "9s")
    assert list(frame.columns) == [0.9, 0.1]
    assert_array_equal(frame, ks.quantile(X, Y, [0.9, 0.1], 9))
    wide = ks.quantile(None, pd.DataFrame({"a": series, "b": -series}), [0.9, 0.1], "9s")
    assert_array_equal(wide["a"], frame)


def test_polars_expressions():
    frame = pl.DataFrame({"t": TIMES, "y": Y, "g": LABELS})
    found = frame.lazy().select(
        expressions.std("t", "y", "9s").over("g").alias("std"),
        expressions.quantile("t", "y", 0.5, "9s", by="g").alias("median"),
        expressions.quantile("t", "y", [0.1, 0.9], "9s").alias("ends"),
    )
    found = found.collect().unnest("ends")
    close(found["std"], ks.std(X, Y, 9, by=LABELS))
    close(found["median"], ks.quantile(X, Y, 0.5, 9, by=LABELS))
    close(found["0.1", "0.9"], ks.quantile(X, Y, [0.1, 0.9], 9))


@pytest.mark.parametrize("at", [None, np.array([300.5, 20.0, 7.0])])
@pytest.mark.parametrize("degree", [0, 1])
def test_the_c_table(at, degree):
    options = {"weights": LABELS * 1.0, "degree": degree}
    for level, local in ((0.77, upper), (None, ks.std)):
        status, found = table.statistic(X, Y, 9, at, level=level, **options)
        assert status == 0
        close(found, local(X, Y, 9, at=at, **options))
    assert table.statistic(X, Y, 9, level=1.0)[0] == table.BAD_OPTION
    assert table.statistic(X, Y, 9, degree=2)[0] == table.BAD_OPTION
    assert table.statistic(X, Y * np.inf, 9)[0] == table.NOT_FINITE


@each
def test_bad_input_and_empty_windows(local):
    with pytest.raises(ValueError, match="omit"):
        local(None, [1, np.nan], 1)
    with pytest.raises(ValueError, match="columns"):
        local(np.c_[X, X], Y, 1)
    with pytest.raises(ValueError, match="degree"):
        local(X, Y, 1, degree=2)
    with pytest.warns(ks.UndefinedEstimateWarning, match="1 of 2") as caught:
        assert np.isnan(local(X, Y, 9, at=[5, 999], kernel="uniform")[1])
    assert [warning.filename for warning in caught] == [__file__]
