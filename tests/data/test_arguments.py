"""Missing values, undefined estimates, `out`, and the refusal of bad input."""

import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernsmooth_core as ks

pytestmark = pytest.mark.libraries

X = np.arange(8.0)
Y = np.array([1.0, 3, 2, 5, 4, 6, 9, 7])
DAYS = np.arange(8).astype("M8[D]")
DAY = np.timedelta64(1, "D")
ZONED = [datetime.datetime(1970, 1, day, tzinfo=datetime.UTC) for day in range(1, 9)]


def with_value(array, value, position=3):
    array = array.astype(np.result_type(array, value))
    array[position] = value
    return array


BAD = [
    ({"x": [], "y": []}, ValueError, "empty"),
    ({"y": Y[:-1]}, ValueError, "y has 7 values, but x has 8"),
    ({"weights": [1, 2]}, ValueError, "weights has 2 values, but x has 8"),
    ({"x": 3.0}, ValueError, "x must have shape"),
    ({"x": np.ones((8, 2, 2))}, ValueError, "x must have shape"),
    ({"y": np.ones((8, 2, 2))}, ValueError, "y must have shape"),
    ({"y": [[1, 2], [3]]}, ValueError, "y is not a rectangular"),
    ({"at": np.ones((4, 2))}, ValueError, "at must have shape"),
    *(
        case
        for name in ("x", "y", "at", "weights")
        for case in [
            ({name: with_value(Y, np.nan)}, ValueError, f'{name} has 1 missing.*tion 3.*"omit"'),
            ({name: np.ma.masked_equal(Y, 5)}, ValueError, f"{name} has 1 missing.*position 3"),
            ({name: [1, 2, 3, None] * 2}, ValueError, f"{name} has 2 missing.*first at position 3"),
            ({name: with_value(Y, np.inf)}, ValueError, f"{name} has 1 infinite.*position 3"),
            ({name: with_value(Y, -np.inf), "nan_policy": "omit"}, ValueError, "infinite"),
            ({name: Y + 0j}, TypeError, f"{name} must hold real numbers"),
            ({name: list("12345678")}, TypeError, f"{name} must hold real numbers"),
            ({name: [1, None, "3", 4] * 2}, TypeError, f"{name} must hold real.*position 2"),
        ]
    ),
    (
        {"x": with_value(DAYS, np.datetime64("NaT", "D")), "bandwidth": DAY},
        ValueError,
        "x has 1 miss",
    ),
    ({"x": with_value(X, 1e308)}, ValueError, "position 3.*rescale"),
    ({"y": DAYS}, TypeError, "y must hold real numbers"),
    ({"y": Y * np.nan, "nan_policy": "omit"}, ValueError, "No sample is left"),
    ({"weights": with_value(Y, -1)}, ValueError, "weights has 1 negative value, at position 3"),
    ({"weights": 0 * Y}, ValueError, "weights are all zero"),
    *(
        ({"bandwidth": h}, ValueError, "bandwidth must be positive")
        for h in (0, -1, np.nan, np.inf)
    ),
    *(({"bandwidth": h}, TypeError, "bandwidth must") for h in (True, 1j, [1, 2], DAY)),
    ({"bandwidth": "wide"}, ValueError, "bandwidth must be one of"),
    ({"bandwidth": 1e-320}, ValueError, "rescale"),
    ({"x": DAYS}, TypeError, "bandwidth must be a timedelta"),
    ({"x": DAYS, "bandwidth": -DAY}, ValueError, "bandwidth must be positive"),
    ({"x": DAYS, "bandwidth": np.timedelta64("NaT", "D")}, ValueError, "must be positive"),
    ({"x": DAYS, "bandwidth": np.timedelta64(1, "M")}, ValueError, "no fixed length"),
    ({"x": DAYS, "bandwidth": DAY, "at": X}, TypeError, "at holds numbers, but x holds datetimes"),
    ({"at": DAYS}, TypeError, "at holds datetimes, but x holds numbers"),
    ({"kernel": "cosine"}, ValueError, "kernel must be one of"),
    ({"degree": 4}, ValueError, "degree must be from 0 to"),
    ({"degree": -1}, ValueError, "degree must be from 0 to"),
    ({"degree": 1.0}, TypeError, "degree must be an integer"),
    ({"nan_policy": "propagate"}, ValueError, "nan_policy must be one of"),
    ({"undefined": "zero"}, ValueError, "undefined must be one of"),
    ({"method": "fft"}, ValueError, "method must be one of"),
    ({"extrapolate": "no"}, TypeError, "extrapolate must be True or False"),
    ({"derivative": 2}, ValueError, "derivative is 2, but a fit of degree 1"),
    ({"derivative": -1}, ValueError, "derivative must be at least 0"),
    ({"side": "future"}, ValueError, "side must be one of"),
    ({"robust": -1}, ValueError, "robust must be from 0 to 100"),
    ({"period": 0}, ValueError, "period must be positive"),
    ({"period": 4e307}, ValueError, "period is over"),
    ({"x": ZONED, "bandwidth": DAY, "at": DAYS}, TypeError, "x holds datetimes with a time zone"),
    ({"x": DAYS, "bandwidth": DAY, "at": ZONED}, TypeError, "at holds datetimes with a time zone"),
    ({"x": [*ZONED[:7], DAYS[7]], "bandwidth": DAY}, TypeError, "with and without a time zone"),
    ({"y": list(np.ma.masked_equal(Y, 5))}, ValueError, "y has 1 missing"),
    ({"period": DAY}, TypeError, "period must be a number"),
    ({"period": 0.01, "kernel": "tricube"}, ValueError, "bandwidth is over 16 periods"),
    ({"bandwidth": ks.Neighbors(9)}, ValueError, "9 neighbours of 8 samples"),
    ({"bandwidth": ks.Neighbors(0.1)}, ValueError, "0 neighbours of 8 samples"),
    ({"side": "past", "robust": 1}, ValueError, "cannot go with robust"),
    ({"side": "past", "period": 9}, ValueError, "cannot go with period"),
    ({"side": "past", "bandwidth": ks.Neighbors(0.5)}, ValueError, "cannot go with a fraction"),
    ({"workers": 0}, ValueError, "workers must be at least 1"),
    ({"at": X + 99, "undefined": "raise"}, ks.UndefinedEstimateError, "8 of 8 estimates"),
]


@pytest.mark.parametrize(("changes", "error", "message"), BAD)
def test_bad_input_is_named_and_nothing_is_written(changes, error, message):
    arguments = {"x": X, "y": Y, "bandwidth": 1.0, **changes}
    out = np.full(8, -7.0)
    with pytest.raises(error, match=message):
        ks.smooth(**arguments, out=out)
    assert (out == -7).all()


@pytest.mark.parametrize("position", [0, 511, 512, 262_143, 262_144, 262_150])
@pytest.mark.parametrize("name", ["x", "y", "at", "weights"])
def test_one_nan_is_found_anywhere(name, position):
    arguments = dict.fromkeys(["x", "y", "at", "weights"], np.arange(1.0, 262_152))
    arguments[name] = with_value(arguments[name], np.nan, position)
    with pytest.raises(ValueError, match=f"{name} has 1 missing value, at position {position}"):
        ks.smooth(**arguments, bandwidth=1e4)


@pytest.mark.parametrize("position", [1, 512, 262_144, 262_150])
def test_one_row_out_of_order_is_found_anywhere(position):
    x = np.arange(262_151.0)
    x[position:] -= 50.5
    y = np.random.default_rng(0).normal(size=len(x))
    order = np.argsort(x)
    assert_array_equal(ks.smooth(x, y, 3)[order], ks.smooth(x[order], y[order], 3))


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        ([0.0] * 8, TypeError, "out must be a plain NumPy array"),
        (np.zeros(8, "f4"), TypeError, "float64, not an array of float32"),
        (np.zeros(7), ValueError, r"out must have shape \(8,\)"),
        (np.broadcast_to(X + 1, 8), ValueError, "read-only"),
        (np.lib.stride_tricks.as_strided(np.zeros(1), (8,), (0,)), ValueError, "overlaps itself"),
    ],
)
def test_wrong_out_is_refused(out, error, message):
    with pytest.raises(error, match=message):
        ks.smooth(X, Y, 1, out=out)


@pytest.mark.parametrize("name", ["x", "y", "at", "weights"])
def test_out_that_overlaps_an_input_is_refused(name):
    shared = np.arange(1.0, 13)
    with pytest.raises(ValueError, match=f"out overlaps {name}"):
        ks.smooth(**{"x": X, "y": Y, name: shared[:8]}, bandwidth=1, out=shared[4:])
    assert_array_equal(shared, np.arange(1.0, 13))


def test_out_may_be_another_column_of_the_same_table():
    table = np.column_stack([X, Y, 0 * X])
    ks.smooth(table[:, 0], table[:, 1], 1, out=table[:, 2])
    assert_array_equal(table[:, 2], ks.smooth(X, Y, 1))


def test_result_has_the_shape_of_at():
    assert type(ks.smooth(X, Y, 1, at=2)) is np.float64
    assert ks.smooth(X, Y, 1, at=[2]).shape == (1,)
    assert ks.smooth(DAYS, Y, DAY, at=[]).shape == (0,)


@pytest.mark.parametrize(
    "changes",
    [
        {"y": with_value(Y, np.nan)},
        {"y": np.ma.masked_equal(Y.astype(int), 5)},
        {"weights": with_value(np.ones(8), np.nan)},
        {"weights": X != 3},
    ],
)
def test_omitted_row_is_left_out_and_still_estimated(changes):
    result = ks.smooth(**{"x": X, "y": Y, **changes}, bandwidth=1, nan_policy="omit")
    assert_allclose(result, ks.smooth(X[X != 3], Y[X != 3], 1, at=X), rtol=1e-13)


def test_missing_position_has_a_missing_estimate():
    expected = np.insert(ks.smooth(X[X != 3], Y[X != 3], 1), 3, np.nan)
    assert_allclose(ks.smooth(with_value(X, np.nan), Y, 1, nan_policy="omit"), expected)
    days = np.ma.masked_array(DAYS, X == 3)
    assert_allclose(ks.smooth(days, Y, DAY, nan_policy="omit"), expected)
    assert np.isnan(ks.smooth(X, Y, 1, at=np.nan, nan_policy="omit"))


def test_one_warning_counts_each_cause_and_points_at_the_caller():
    x, at = [0, 0.01, 5], [0, 0.9, 0.9, 0.8, 5.5, 5.6, 20]
    with pytest.warns(ks.UndefinedEstimateWarning) as caught:
        result = ks.smooth(x, [1, 2, 3], 1, at=at, kernel="tricube")
    assert_allclose(result, [1] + 6 * [np.nan])
    (warning,) = caught
    assert warning.filename == __file__
    for part in ("6 of 7", "1 of them, no sample", "2 of them, the samples", "3 of them, the fit"):
        assert part in str(warning.message)


def test_count_of_undefined_estimates_is_exact_on_every_path():
    rng = np.random.default_rng(0)
    x = rng.normal(size=5000) + 40 * rng.integers(5, size=5000)
    for at in (np.linspace(-50, 250, 300_000), rng.uniform(-50, 250, 300_000)):
        with pytest.warns(ks.UndefinedEstimateWarning) as caught:
            result = ks.smooth(x, x**2, 1, at=at)
        assert str(caught[0].message).startswith(f"{np.isnan(result).sum()} of 300000 ")


@pytest.mark.parametrize("size", [0, -1, 0.0, 1.5, np.nan, True, "3", None])
def test_bad_neighbors_are_refused(size):
    with pytest.raises((TypeError, ValueError), match="Neighbors takes"):
        ks.Neighbors(size)


def test_integer_neighbors_count_and_floats_are_fractions_of_the_present_rows():
    assert ks.Neighbors(np.int8(1)) == ks.Neighbors(1) != ks.Neighbors(1.0)
    assert ks.Neighbors(0.29).count(100) == 29
    assert_array_equal(
        ks.smooth(X, Y, ks.Neighbors(0.7), weights=X != 3),
        ks.smooth(X, Y, ks.Neighbors(4), weights=X != 3, kernel="tricube"),
    )


@pytest.mark.parametrize(
    "hold",
    [
        lambda whole, gap: [None if g else v for v, g in zip(whole.tolist(), gap, strict=True)],
        lambda whole, gap: [np.nan if g else v for v, g in zip(whole.tolist(), gap, strict=True)],
        lambda whole, gap: pd.Series(pd.arrays.IntegerArray(whole, gap)),
        lambda whole, gap: pd.arrays.IntegerArray(whole, gap).tolist(),
        lambda whole, gap: list(np.ma.masked_array(whole, gap)),
        lambda whole, gap: list(np.ma.masked_array(whole[:, None], gap)),
    ],
)
def test_large_integers_with_a_missing_one_keep_every_digit(hold):
    x = hold(17 * 10**17 + np.arange(8), X == 3)
    expected = ks.smooth(with_value(X, np.nan), Y, 1, nan_policy="omit")
    assert_allclose(ks.smooth(x, Y, 1, nan_policy="omit"), expected)


def test_missing_query_among_times():
    for at in ([None], [np.nan, ZONED[2]], [pd.NaT, ZONED[2]]):
        result = ks.smooth(ZONED, Y, DAY, at=at, nan_policy="omit")
        assert_allclose(result, [np.nan, ks.smooth(X, Y, 1, at=2)][: len(at)])


def test_error_that_one_column_causes_names_it():
    with pytest.raises(ValueError, match=r"column 1 of y.*4 neighbours of 2 samples"):
        ks.smooth(X, np.c_[Y, np.where(X < 2, Y, np.nan)], ks.Neighbors(4), nan_policy="omit")


@pytest.mark.parametrize("step", [5e-324, 1e-315])
def test_a_spread_below_the_least_bandwidth(step):
    x, y = np.array([0, 1, 2] * 3) * step, np.arange(9.0)
    assert ks.quantile(x, y, 0.5, "fixed") == pytest.approx(4)
    assert ks.std(x, y, "fixed") == pytest.approx(y.std())
    assert ks.quantile(x, y, 0.5) == pytest.approx(4, abs=1)
    for samples in (x, np.c_[x, x[::-1]]):
        # With AVX-512, NumPy 1 reports an overflow in the unused lanes of a division.
        with pytest.raises(ValueError, match="rescale x"), np.errstate(over="ignore"):
            ks.Density(samples)
