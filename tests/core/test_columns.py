"""Many series on one axis give what a loop over them gives."""

import numpy as np
import pytest
from designs import DESIGNS, queries, responses, some_weights
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reference import KERNELS, assert_keeps_promise

import kernsmooth_core as ks

pytestmark = [pytest.mark.lanes, pytest.mark.numerical]

RNG = np.random.default_rng(0)
X, Y = RNG.uniform(0, 300, 300), RNG.normal(size=(300, 21))


def looped(x, y, *arguments, **options):
    return np.stack([ks.smooth(x, column, *arguments, **options) for column in y.T], axis=-1)


@given(st.integers(0, 2**32), st.sampled_from(DESIGNS), st.sampled_from(KERNELS))
@settings(max_examples=60)
def test_promise_holds_in_each_column(seed, design, kernel):
    rng = np.random.default_rng(seed)
    x = np.sort(design(rng, 500, 10 ** rng.uniform(-1, 2)))
    y, at = np.transpose([responses(rng, x) for _ in range(30)]), queries(rng, x, 100)
    options = {"kernel": kernel, "degree": int(rng.integers(4)), "weights": some_weights(rng, 500)}
    options["derivative"] = int(rng.integers(options["degree"] + 1))
    options["side"] = rng.choice(["both", "both", "past"])
    result = ks.smooth(x, y, 1, at=at, undefined="nan", **options)
    for j in (0, 13, 29):
        assert_keeps_promise(
            result[:, j], x, y[:, j], 1, at, rows=rng.choice(len(at), 3), **options
        )


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, lambda y: y[:, ::-2]])
@pytest.mark.parametrize(
    "options",
    [
        {"bandwidth": 3},
        {"bandwidth": 100, "degree": 0},
        {"bandwidth": ks.Neighbors(20), "degree": 2, "derivative": 1},
        {"bandwidth": 9, "period": 50, "kernel": "biweight"},
        {"bandwidth": 9, "robust": 2},
        {"bandwidth": 3, "at": [200, 7.5]},
        {"bandwidth": 3, "at": 200},
    ],
)
def test_equals_a_loop(layout, options):
    y = layout(Y)
    found, expected = ks.smooth(X, y, **options), looped(X, y, **options)
    assert found.shape == expected.shape
    assert_allclose(found, expected, atol=1e-10)


def test_one_column_keeps_its_axis():
    found = ks.smooth(X, Y[:, :1], 3)
    assert found.shape == (len(X), 1)
    assert_allclose(found, looped(X, Y[:, :1], 3), atol=1e-10)


@pytest.mark.parametrize("bandwidth", [3, ks.Neighbors(0.2)])
def test_missing_values_may_differ_by_column(bandwidth):
    x, y = X.copy(), Y.copy()
    x[4] = y[10:20, :9] = y[50, 3] = y[60, 20] = np.nan
    result = ks.smooth(x, y, bandwidth, nan_policy="omit")
    assert_allclose(result, looped(x, y, bandwidth, nan_policy="omit"), atol=1e-10)
    with pytest.raises(ValueError, match=r"y has 92 missing values, the first at position \(10, 0"):
        ks.smooth(X, y, bandwidth)


def test_column_with_no_values_is_undefined():
    y = np.c_[Y[:, 0], np.full(300, np.nan)]
    with pytest.warns(ks.UndefinedEstimateWarning, match="300 of 600 estimates"):
        result = ks.smooth(X, y, 3, nan_policy="omit")
    assert_allclose(result, np.c_[ks.smooth(X, Y[:, 0], 3), y[:, 1]])


def test_one_warning_counts_every_column():
    with pytest.warns(ks.UndefinedEstimateWarning, match="21 of 42 estimates") as caught:
        ks.smooth(X, Y, 3, at=[100, 900])
    assert len(caught) == 1


def test_columns_of_very_different_sizes():
    sizes = 10.0 ** np.linspace(-300, 307.3, 21)
    assert_allclose(ks.smooth(X, Y * sizes, 3) / sizes, ks.smooth(X, Y, 3), atol=1e-10)


def test_mean_stays_within_the_range_of_each_column():
    assert np.ptp(ks.smooth(X, np.where(Y > 0, 0.1, 0.3), 0.1, degree=0)) <= 0.3 - 0.1


@pytest.mark.parametrize("order", "CF")
def test_out(order):
    x, out = np.sort(X), np.empty((300, 42), order=order)[:, ::2]
    assert ks.smooth(x, Y, 3, out=out) is out
    assert_allclose(out, looped(x, Y, 3), atol=1e-10)


@pytest.mark.parametrize("kernel", ["gaussian", "tricube"])
def test_tied_rows_of_the_past_where_only_some_windows_share_weights(kernel):
    rng = np.random.default_rng(0)
    x = np.sort(np.r_[rng.integers(2000, size=1500), rng.integers(900, 910, 1500)]) * 1.0
    y, options = rng.normal(size=(3000, 3)), {"kernel": kernel, "side": "past", "degree": 0}
    expected = np.transpose([ks.smooth(x, column, 2.5, **options) for column in y.T])
    for found in (ks.smooth(x, y, 2.5, **options), ks.Regression(x, y, 2.5, **options).fitted):
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-10)
