"""Sums, second moments, `closed`, `min_samples`, `ddof` and `at_by`, beside their formulas."""

import numpy as np
import pytest
import table
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import KERNELS
from window_reference import CLOSED, FUNCTIONS, call, expected, some_table

import kernsmooth_core as ks
from kernsmooth_core._core import PathRecord

pytestmark = [pytest.mark.numerical, pytest.mark.lanes]

seeds = st.integers(0, 2**32 - 1)
BOX = {"kernel": "uniform", "side": "past"}
MOMENTS = ["sum", "std", "cov", "corr"]


def check(name, found, rng, x, y, z, h, options, count=25):
    rows = np.r_[0, len(found) - 1, rng.integers(len(found), size=count)]
    values, allowed = expected(name, x, y, z, h, rows, **options)
    if options["kernel"] == "gaussian" and name in MOMENTS[1:]:  # beyond the window, a y may vary
        both = y if name == "std" else y + 0 * z
        slight = expected("std", x, both, z, h, rows, **options | {"ddof": 0})[0]
        kept = ~(slight < 1e-9 * np.nanstd(y)) | (np.nanstd(y) == 0)
        rows, values, allowed = rows[kept], values[kept], allowed[kept]
    assert_array_equal(np.isnan(found[rows]), np.isnan(values))
    assert not (np.abs(found[rows] - values) > allowed).any()


@pytest.mark.parametrize("name", FUNCTIONS)
@settings(max_examples=150)
@given(seeds)
def test_each_is_its_formula(name, seed):
    rng = np.random.default_rng(seed)
    x, y, z, h, options = some_table(rng, name)
    if rng.random() < 0.2:
        x = rng.permutation(x)
    if rng.random() < 0.3:
        options["at"] = rng.integers(-2, 2 * x.max() + 9, 40) / 2
        if "by" in options:
            options["at_by"] = rng.integers(4, size=40)
    check(name, call(name, x, y, z, h, **options), rng, x, y, z, h, options)


@pytest.mark.parametrize("name", FUNCTIONS)
@settings(max_examples=12)
@given(seeds)
def test_a_long_series_has_no_seams(name, seed):
    rng = np.random.default_rng(seed)
    x, y, z, h, options = some_table(rng, name, [50_000], ["tricube"])
    options.pop("by", None)
    found = call(name, x, y, z, h, **options)
    assert_array_equal(found, call(name, x, y, z, h, **options, workers=1))
    for seam in (16_384, 32_768):
        if options["kernel"] != "exponential":
            rows = slice(seam - 2000, seam + 2000)
            own = {k: v[rows] if k == "weights" else v for k, v in options.items()}
            alone = call(name, x[rows], y[rows], z[rows], h, **own)
            assert_allclose(found[rows][1500:-1500], alone[1500:-1500], 1e-8, 1e-8)
    rows = 16_384 + np.arange(-3, 4)
    values, allowed = expected(name, x, y, z, h, rows, **options)
    assert_allclose(found[rows], values, 0, allowed.max())


@pytest.mark.parametrize("name", ["mean", "sum", "std"])
@settings(max_examples=100)
@given(seeds)
def test_windows_of_rows_in_columns_of_any_layout(name, seed):
    rng = np.random.default_rng(seed)
    n, h = rng.choice([1, 2, 7, 100, 3000]), float(rng.choice([1, 2, 4, 19, 40, 1500]))
    y = np.asarray(rng.normal(5, 1, (n, rng.choice([1, 2, 9, 65]))), order=rng.choice(["C", "F"]))
    options = BOX | {"closed": str(rng.choice(CLOSED)), "min_samples": int(rng.choice([1, 3]))}
    options |= {"undefined": "nan"} | ({"ddof": int(rng.integers(3))} if name == "std" else {})
    found, last = call(name, None, y, y, h, **options), y[:, -1]
    check(name, found[:, -1], rng, np.arange(n) * 1.0, last, last, h, options, 9)
    with PathRecord(off=["trailing_mean"]):
        assert_allclose(found, call(name, None, y, y, h, **options), 1e-10)


@settings(max_examples=100)
@given(seeds)
def test_lines_and_counts_without_the_own_x_are_those_of_the_earlier_rows(seed):
    rng = np.random.default_rng(seed)
    x, y, _, h, options = some_table(rng, "mean", (60, 700))
    options |= {"side": "past", "closed": "left", "by": None, "weights": None, "min_samples": 1}
    options |= {"degree": int(rng.integers(4)), "extrapolate": bool(rng.integers(2))}
    h = ks.Neighbors(9) if rng.random() < 0.2 else h
    if rng.random() < 0.2:
        y, options = 1.0 * (y > np.nanmedian(y)), options | {"family": "poisson", "degree": 1}
    found = ks.smooth(x, y, h, **options)
    for row in rng.integers(20, len(x), 6):
        earlier = x < x[row]
        alone = ks.smooth(x[earlier], y[earlier], h, at=x[row], **options | {"closed": "both"})
        assert_allclose(found[row], alone, 1e-8, 1e-7 * np.nanstd(y))


@pytest.mark.parametrize("name", MOMENTS)
@pytest.mark.parametrize("kernel", [k for k in KERNELS if k != "exponential"])
@pytest.mark.parametrize("side", ["both", "past"])
@pytest.mark.parametrize("huge", [1e15, -1e300])
def test_a_huge_value_leaves_no_trace(name, kernel, side, huge):
    rng = np.random.default_rng(0)
    x, (y, z) = np.arange(3000.0), rng.normal(size=(2, 3000))
    options = {"kernel": kernel, "side": side, "undefined": "nan"}
    clean, y[1000] = call(name, x, y, z, 20, **options), huge
    far = np.abs(x - 1000) > (13 if kernel == "gaussian" else 1) * 20
    for positions in (x, None):
        assert_allclose(call(name, positions, y, z, 20, **options)[far], clean[far], 0, 1e-9)


@pytest.mark.parametrize("name", MOMENTS)
@pytest.mark.parametrize("kernel", ["gaussian", "uniform", "exponential"])
@pytest.mark.parametrize("unit", [2.0**-500, 2.0**500])
def test_units_change_nothing(name, kernel, unit):
    rng = np.random.default_rng(0)
    (y, z), w, by = rng.normal(size=(2, 300)), rng.random(300), rng.integers(2, size=300)
    options = {"kernel": kernel, "side": "past", "undefined": "nan", "by": by}
    x, powers = np.arange(300), {"sum": (1, 0, 1), "std": (1, 0, 0), "cov": (1, 1, 0)}
    plain = call(name, x, y, z, 9, weights=w, **options)
    for which, power in enumerate(powers.get(name, (0, 0, 0))):
        a, b, c = (v * unit ** (which == i) for i, v in enumerate((y, z, w)))
        assert_allclose(
            call(name, x, a, b, 9, weights=c, **options) / unit**power, plain, 1e-9, 1e-12
        )


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("degree", [0, 1])
def test_even_rows_leave_out_their_own(kernel, degree):
    x, y = np.arange(40_000), np.random.default_rng(0).normal(size=40_000)
    options = {"kernel": kernel, "side": "past", "degree": degree, "undefined": "nan"}
    found = ks.smooth(x, y, 8, closed="left", **options)
    for row in (900, 16_384, 16_390, 39_999):
        assert found[row] == pytest.approx(ks.smooth(x[:row], y[:row], 8, at=row, **options))


def test_whole_numbers_have_exact_sums():
    rng = np.random.default_rng(0)
    x, y = rng.integers(3, size=5000).cumsum(), rng.integers(-(10**9), 10**9, 5000)
    first, running = np.searchsorted(x, x - 50), np.r_[0, y.cumsum()]
    assert_array_equal(ks.sum(x, y, 50, **BOX), running[1:] - running[first])
    assert_array_equal(ks.sum(x, None, 50, **BOX), np.arange(1, 5001) - first)
    assert_array_equal(ks.sum(None, y, 50, **BOX)[50:], running[51:] - running[:-51])


def test_a_long_decayed_count_does_not_drift():
    found = ks.sum(np.arange(3_000_000), None, 1e7, kernel="exponential", side="past")
    assert found[-1] == pytest.approx(np.expm1(-0.3) / np.expm1(-1e-7), rel=2e-12)


@pytest.mark.parametrize("name", MOMENTS)
@pytest.mark.parametrize("kernel", ["gaussian", "uniform", "tricube"])
def test_neighbours_and_circles(name, kernel):
    rng = np.random.default_rng(0)
    x, y, z = rng.uniform(0, 100, (3, 400))
    options = {"kernel": kernel, "side": "both", "closed": "both", "min_samples": 1}
    images = np.r_[x, x - 100, x + 100], np.tile(y, 3), np.tile(z, 3)
    check(name, call(name, x, y, z, 3, period=100, **options), rng, *images, 3, options)
    found = call(name, x, y, z, ks.Neighbors(30), **options)
    for row in range(9):
        h = np.sort(np.abs(x - x[row].astype(np.longdouble)))[29]
        assert found[row] == pytest.approx(expected(name, x, y, z, h, [row], **options)[0, 0])


@pytest.mark.parametrize("name", [*MOMENTS, "median"])
def test_tied_rows_have_their_own_neighbours(name):
    rng = np.random.default_rng(0)
    x, (y, z) = rng.choice([0, 0, 1, 3], 400).cumsum(), rng.normal(size=(2, 400))
    options = {"h": ks.Neighbors(9), "side": "past", "undefined": "nan"}
    alone = [call(name, x[:n], y[:n], z[:n], at=x[n - 1], **options) for n in range(1, 401)]
    assert_allclose(call(name, x, y, z, **options), alone, 1e-9, 1e-12)


def test_only_what_no_rule_explains_is_told():
    x, y = [0, 1, 1, 9, 10], [1.0, 2, 3, 4, 5]
    assert_allclose(ks.smooth(x, y, 2, degree=0, closed="left", **BOX), [np.nan, 1, 1, np.nan, 4])
    assert_allclose(
        ks.smooth(x, y, 2, min_samples=2, derivative=1, **BOX), [np.nan, 1, 1.5, np.nan, 1]
    )
    with pytest.warns(ks.UndefinedEstimateWarning, match="3 of 5"):
        ks.smooth(x, y, 2, closed="left", **BOX)
    for positions in (x, None):
        with pytest.warns(ks.UndefinedEstimateWarning, match="too few for ddof"):
            ks.std(positions, y, 2, ddof=1, **BOX)
        assert np.isnan(ks.std(positions, y, 2, ddof=1, min_samples=2, **BOX)[0])
    with pytest.raises(ks.UndefinedEstimateError, match="5 of 5"):
        ks.corr(x, y, [7] * 5, 2, undefined="raise")
    assert ks.sum(x, y, 2, at=5, undefined="raise", **BOX) == 0


@pytest.mark.parametrize(
    "function",
    [
        ks.smooth,
        ks.std,
        ks.lowess,
        lambda x, y, **given: ks.quantile(x, y, [0.2, 0.7], **given),
        lambda x, y, **given: ks.smooth(x, np.c_[y, -y], side="past", **given),
        lambda x, y, **given: ks.smooth(
            np.c_[x, y], y, 1, **given | {"at": np.c_[given["at"], 0 * given["at"]]}
        ),
    ],
)
def test_a_lookup_is_the_column_of_its_group(function):
    rng = np.random.default_rng(0)
    x, y, by = rng.random(300), rng.normal(size=300), rng.integers(3, size=300)
    at, at_by = rng.uniform(0.2, 0.8, 20), rng.integers(3, size=20)
    found = function(x, y, by=by, at=at, at_by=at_by)
    assert_allclose(found, function(x, y, by=by, at=at)[np.arange(20), at_by], 1e-9, 1e-12)


def test_a_second_series_for_each_column():
    y, z = np.random.default_rng(0).normal(size=(2, 99, 3))
    z[5, 1] = np.nan
    options = {"bandwidth": 4, "nan_policy": "omit"}
    for column in range(3):
        assert_allclose(
            ks.cov(None, y, z, **options)[:, column],
            ks.cov(None, y[:, column], z[:, column], **options),
        )
        assert_allclose(
            ks.corr(None, y, z[:, 1], **options)[:, column],
            ks.corr(None, y[:, column], z[:, 1], **options),
        )


@pytest.mark.parametrize("name", FUNCTIONS)
@settings(max_examples=30)
@given(seeds)
def test_c_gives_the_same(name, seed):
    rng = np.random.default_rng(seed)
    x, y, z, h, options = some_table(rng, name)
    y, z = np.nan_to_num(y), np.nan_to_num(z)
    if rng.random() < 0.5:
        options["at"] = rng.choice(x, 9)
        options |= {"at_by": rng.integers(4, size=9)} if "by" in options else {}
    status, found = table.any_statistic(name, x, y, z, h, **options)
    assert status in (table.OK, table.UNDEFINED)
    assert_allclose(found, call(name, x, y, z, h, **options), 1e-9, 1e-9)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (ks.smooth, {"closed": "left"}, 'Pass side="past"'),
        (ks.smooth, {"closed": "open", "side": "past"}, "closed must be one of"),
        (ks.smooth, {"min_samples": -1}, "min_samples must be"),
        (ks.smooth, {"min_samples": 2, "bandwidth": "auto"}, "Give a bandwidth"),
        (ks.std, {"min_samples": 2, "bandwidth": "auto"}, "Give a bandwidth"),
        (ks.std, {"ddof": 0.5}, "ddof must be an integer"),
        (ks.std, {"at": 1, "at_by": "a"}, "needs both by and at"),
        (
            ks.sum,
            {"by": [0, 0, 1], "at": [1, 2], "at_by": [0, 1, 1]},
            r"at_by must have shape \(2,\)",
        ),
        (ks.sum, {"bandwidth": "auto"}, "bandwidth must be a length"),
        (ks.sum, {"bandwidth": ks.Neighbors(2), "closed": "right"} | BOX, "one fewer"),
        (ks.cov, {"z": [1, 2]}, "z has 2 values"),
        (ks.cov, {"z": [1, np.nan, 2]}, "z has.*missing"),
        (ks.corr, {"z": [1, np.inf, 2], "nan_policy": "omit"}, "z has.*infinite"),
        (
            ks.corr,
            {"z": [1, np.nan, 2], "by": [0, 1, 0], "kernel": "exponential", "side": "past"},
            "z has",
        ),
    ],
)
def test_bad_input_is_named(function, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        function([0, 1, 2], [1, 2, 4], **{"bandwidth": 2} | options)
