"""The C interface: its answers, and its checks of its arguments."""

import ctypes as c

import numpy as np
import pytest
import table
from designs import DESIGNS, queries, responses, some_weights
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import KERNELS, assert_keeps_promise
from table import API, Plan, address

import kernsmooth_core as ks

pytestmark = [pytest.mark.smoke, pytest.mark.numerical, pytest.mark.libraries]

X = np.arange(8.0)
Y = np.array([1.0, 3, 2, 5, 4, 6, 9, 7])


@given(st.integers(0, 2**32), st.sampled_from(DESIGNS), st.sampled_from(KERNELS + 3 * KERNELS[:1]))
@settings(max_examples=80)
def test_same_answers_as_python(seed, design, kernel):
    rng = np.random.default_rng(seed)
    n = int(10 ** rng.uniform(0.5, 3.3))
    x = np.sort(design(rng, n, 10 ** rng.uniform(-1, 3)))
    at, x = queries(rng, x, 30), rng.permutation(x) if seed % 2 else x
    y, weights = responses(rng, x), some_weights(rng, n)
    bandwidth = 1.0 if seed % 5 else ks.Neighbors(1)
    options = {"kernel": kernel, "degree": int(rng.integers(4)), "weights": weights}
    options |= {"side": rng.choice(["both", "both", "past"]), "extrapolate": bool(seed % 3)}
    order = int(rng.integers(options["degree"] + 1))
    for points in (None, at):
        status, result = table.smooth(x, y, bandwidth, points, derivative=order, **options)
        python = ks.smooth(x, y, bandwidth, at=points, derivative=order, undefined="nan", **options)
        assert_array_equal(result, python)
        assert status == np.isnan(result).any()
    with Plan(x, y, bandwidth, **options) as plan:
        points = rng.choice(at, 4)
        result = np.concatenate([plan(np.array([a]), order)[1] for a in points])
    assert_keeps_promise(result, x, y, bandwidth, points, derivative=order, **options)


@pytest.mark.parametrize("scale", [1, 1e300])
def test_plan_keeps_its_own_copy(scale):
    x, y = X[::-1].copy(), Y * scale
    with Plan(x, y, 1) as plan:
        x[:] = y[:] = np.nan
        assert_allclose(plan(X)[1], ks.smooth(X, Y[::-1], 1) * scale)
        assert plan.sums(3)[1][3] == pytest.approx(ks.smooth(X, Y[::-1], 1, at=3, degree=0) * scale)


@pytest.mark.parametrize(
    ("kernel", "shape"),
    [
        ("gaussian", lambda u: np.exp(-u * u / 2)),
        ("triangular", lambda u: np.maximum(1 - abs(u), 0)),
    ],
)
def test_local_sums_are_the_weighted_moments(kernel, shape):
    x = np.floor(X / 1.5)
    with Plan(x, Y, 2.5, weights=Y[::-1].copy(), kernel=kernel, degree=3) as plan:
        status, sums = plan.sums(1.2)
    u = (x - 1.2) / 2.5
    w = Y[::-1] * shape(u)
    means, moments = np.average([u, Y], 1, w), np.cov(u, Y, ddof=0, aweights=w)[0]
    assert status == table.OK
    assert_allclose(sums, [2.5, np.log(w.sum()), *means, *moments], rtol=1e-13)


def test_sums_far_from_the_data_give_the_line_through_the_two_nearest():
    with Plan(X, Y, 1) as plan:
        sums = plan.sums(1007)[1]
    assert sums[1] == pytest.approx(-500_000, abs=1e-9)
    assert_allclose(table.solve_line(sums)[1], [7 - 2000, -2])


def test_undetermined_line():
    with Plan(X, Y, 0.5, kernel="tricube") as plan:
        assert plan.sums(99)[0] == table.UNDEFINED
        assert np.isnan(plan.sums(99)[1][2:]).all()
        for a, expected in ((2, [2, np.nan]), (2.1, [np.nan] * 2), (99, [np.nan] * 2)):
            status, line = table.solve_line(plan.sums(a)[1])
            assert status == table.UNDEFINED
            assert_array_equal(line, expected)


def spoilt(value):
    return np.where(X == 3, value, Y)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"x": X[:0], "at": X}, table.BAD_SIZE),
        ({"y": None}, table.NULL_POINTER),
        ({"degree": 4}, table.BAD_OPTION),
        ({"derivative": 2}, table.BAD_OPTION),
        ({"derivative": -1}, table.BAD_OPTION),
        *(({"bandwidth": h}, table.BAD_BANDWIDTH) for h in (0, -1, np.nan, np.inf, 1e-320)),
        ({"bandwidth": ks.Neighbors(9)}, table.BAD_BANDWIDTH),
        ({"bandwidth": ks.Neighbors(8), "weights": spoilt(0)}, table.BAD_BANDWIDTH),
        *(
            ({name: spoilt(value)}, table.NOT_FINITE)
            for name in ("x", "y", "weights", "at")
            for value in (np.nan, np.inf)
        ),
        ({"weights": spoilt(-1)}, table.BAD_WEIGHTS),
        ({"weights": 0 * X}, table.BAD_WEIGHTS),
        ({"x": spoilt(1e308)}, table.RESCALE),
        ({"at": spoilt(1e200)}, table.RESCALE),
    ],
)
def test_bad_arguments_get_a_status_and_nothing_is_written(changes, expected):
    status, out = table.smooth(**{"x": X, "y": Y, "bandwidth": 1, **changes})
    assert status == expected
    assert (out == -7).all()


def test_bad_pointers_sizes_and_options():
    options, out = table.options_for(1), np.zeros(8)
    good = [c.byref(options), 8, address(X), address(Y), None, 8, None, 0, address(out)]
    for place, value, expected in [
        (0, None, table.NULL_POINTER),
        (8, None, table.NULL_POINTER),
        (1, -1, table.BAD_SIZE),
        (1, 2**62, table.BAD_SIZE),
        (5, 7, table.BAD_SIZE),
        (5, -1, table.BAD_SIZE),
        (5, 0, table.OK),
        (8, address(Y[7:]), table.OVERLAP),
        (6, address(out), table.OVERLAP),
    ]:
        assert API.smooth(*good[:place], value, *good[place + 1 :]) == expected
    for field, value in (("size", 8), ("kernel", len(KERNELS)), ("kernel", -1), ("neighbors", 2)):
        setattr(options := table.options_for(1), field, value)
        assert API.smooth(c.byref(options), *good[1:]) in (table.BAD_OPTION, table.BAD_BANDWIDTH)
    assert not out.any()


def test_failed_plan_is_null_and_a_null_plan_is_refused():
    with Plan(X, spoilt(np.nan), 1) as plan:
        assert (plan.status, plan.handle.value) == (table.NOT_FINITE, None)
        assert plan(X)[0] == plan.sums(0)[0] == table.NULL_POINTER
    assert API.solve_line(None, None, None) == table.NULL_POINTER


def test_every_status_has_its_own_name():
    assert len({API.status_name(status) for status in range(-12, 2)}) == 14
    assert API.size == c.sizeof(API)


@pytest.mark.parametrize("planned", [False, True])
@pytest.mark.parametrize("bandwidth", [0.1, ks.Neighbors(50)], ids=str)
@pytest.mark.parametrize("kernel", ["gaussian", "biweight"])
def test_density_is_that_of_python(kernel, bandwidth, planned):
    rng = np.random.default_rng(0)
    x, at, weights = rng.normal(size=9000), rng.uniform(-9, 9, 99), rng.integers(3, size=9000) / 7
    kde = ks.Density(x, bandwidth, kernel=kernel, weights=weights)
    for logarithm, expected in enumerate([kde.pdf(at), kde.logpdf(at)]):
        status, out = table.density(x, bandwidth, at, weights, logarithm, planned, kernel=kernel)
        assert status == table.OK
        np.testing.assert_allclose(out, expected, rtol=1e-10, atol=1e-300)


def test_the_default_is_for_smooths_alone():
    assert table.smooth(X, Y, 0, automatic=1)[0] == table.OK
    assert table.density(X, 0, X, automatic=1)[0] == table.BAD_OPTION
    assert table.statistic(X, Y, 0, level=0.5, automatic=1)[0] == table.BAD_OPTION


def test_density_refuses_the_past_and_the_wrong_kind_of_plan():
    x = np.arange(5.0)
    assert table.density(x, 1.0, x, side="past")[0] == table.BAD_OPTION
    assert table.density(x + np.inf, 1.0, x, planned=True)[0] == table.NOT_FINITE
    with table.Plan(x, x, 1.0) as plan:
        out = np.zeros(5)
        queries = 5, table.address(x), 0, table.address(out)
        assert table.API.density_plan_evaluate(plan.handle, *queries) == table.BAD_OPTION


@pytest.mark.parametrize("side", ["both", "past"])
@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_plan_with_no_queries_answers_at_its_rows(side, shuffled, weighted):
    rng = np.random.default_rng(0)
    x, y = np.sort(rng.integers(40, size=200) * 1.0), rng.normal(size=200)
    x, weights = rng.permutation(x) if shuffled else x, np.arange(200.0) % 3 if weighted else None
    expected, out = table.smooth(x, y, 2, weights=weights, side=side)[1], np.empty(200)
    with Plan(x, y, 2, weights=weights, side=side) as plan:
        x[:] = np.nan
        assert API.plan_evaluate(plan.handle, 200, None, 0, address(out)) >= 0
        assert API.plan_evaluate(plan.handle, 199, None, 0, address(out)) == table.BAD_SIZE
    assert_allclose(out, expected, rtol=0, atol=1e-10)


def test_the_ctypes_table_and_options_are_those_of_the_header():
    from kernsmooth_core import foreign

    assert API.size == c.sizeof(API)
    options = {"kernel": "biweight", "degree": 2, "side": "past", "extrapolate": True}
    for bandwidth in (1.5, ks.Neighbors(7)):
        expected = bytes(table.options_for(bandwidth, **options))
        assert foreign.options(bandwidth, **options).tobytes() == expected
    for options in ({"period": 24, "robust": 3}, {"family": "poisson"}):
        assert foreign.options(1, **options).tobytes() == bytes(table.options_for(1, **options))
    with pytest.raises(ValueError, match="whole number"):
        foreign.options(ks.Neighbors(0.5))


def test_options_of_the_first_release_have_no_period():
    """They end before it, so whatever follows them in memory is not read."""
    options, out = table.options_for(1, period=3, robust=2, family="binomial"), np.empty(8)
    options.size = table.Options.period.offset
    assert options.size == 40 or c.sizeof(c.c_size_t) < 8
    assert (
        API.smooth(c.byref(options), 8, address(X), address(Y), None, 8, None, 0, address(out)) == 0
    )
    assert_allclose(out, ks.smooth(X, Y, 1), rtol=1e-12)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        *(({"period": period}, table.BAD_OPTION) for period in (-1, np.nan, np.inf, 1e301)),
        ({"period": 0.01, "kernel": "tricube"}, table.BAD_BANDWIDTH),
        ({"automatic": 1}, table.BAD_BANDWIDTH),
        *(({"automatic": mode, "bandwidth": 0}, table.BAD_OPTION) for mode in (-1, 3)),
        ({"automatic": 1, "bandwidth": 0, "min_samples": 2}, table.BAD_OPTION),
        ({"closed": "left"}, table.BAD_OPTION),
        ({"min_samples": -1}, table.BAD_OPTION),
        ({"robust": -1}, table.BAD_OPTION),
        ({"robust": 101}, table.BAD_OPTION),
        ({"family": "poisson", "degree": 3}, table.BAD_OPTION),
        ({"family": "poisson", "y": X - 1}, table.BAD_COUNTS),
        ({"family": "binomial", "y": X}, table.BAD_COUNTS),
        ({"groups": np.arange(8) - 1}, table.BAD_SIZE),
        ({"count": 1}, table.BAD_SIZE),
        ({"count": 0}, table.BAD_SIZE),
        ({"groups": None}, table.NULL_POINTER),
        ({"y": np.r_[Y[:-1], np.nan], "robust": 1}, table.NOT_FINITE),
        ({"weights": np.r_[X[:-1], -1]}, table.BAD_WEIGHTS),
        ({"at": spoilt(1e200)}, table.RESCALE),
    ],
)
def test_groups_at_queries_refuse_before_they_write(changes, expected):
    given = {"x": X, "y": Y, "bandwidth": 1, "groups": np.arange(8) // 4, "count": 2, "at": X}
    status, out = table.smooth_groups_at(**given | changes)
    assert status == expected
    assert (out == -7).all()


def test_a_group_with_no_rows_is_undefined():
    status, out = table.smooth_groups_at(X, Y, 9, np.arange(8) // 4 * 2, 3, X[3:5].copy(), degree=0)
    assert status == table.UNDEFINED
    assert np.isnan(out).tolist() == [[False, True, False]] * 2


def test_local_sums_on_a_circle_after_robust_passes():
    rng = np.random.default_rng(0)
    x, options = rng.uniform(0, 20, 300), {"period": 5, "robust": 2, "kernel": "tricube"}
    y = np.sin(x) + rng.standard_cauchy(300)
    with Plan(x, y, ks.Neighbors(60), **options) as plan:
        height = table.solve_line(plan.sums(17.4)[1])[1][0]
    assert height == pytest.approx(ks.smooth(x, y, ks.Neighbors(60), at=17.4, **options))


def test_a_stream_takes_group_numbers_far_above_its_rows():
    groups = np.array([10**5, 3] * 4, np.int64)
    with table.Stream(2) as stream:
        assert stream.update(X, Y, groups + 2**40)[0] == table.BAD_SIZE
        status, out = stream.update(X, Y, groups)
    assert status == table.OK
    assert_allclose(out, ks.smooth(X, Y, 2, side="past", by=groups), atol=1e-12)
