"""The Regression object."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kernsmooth_core as ks

pytestmark = [pytest.mark.smoke, pytest.mark.libraries]

RNG = np.random.default_rng(0)
X, Y, W = RNG.uniform(0, 100, 5000), RNG.normal(size=5000), RNG.uniform(1, 2, 5000)


@pytest.mark.parametrize("options", [{}, {"kernel": "biweight", "degree": 0, "weights": W}])
def test_agrees_with_smooth(options):
    fit = ks.Regression(X, Y, 2, **options)
    assert_array_equal(fit.fitted, ks.smooth(X, Y, 2, **options))
    assert_array_equal(fit.residuals, Y - fit.fitted)
    assert_array_equal(fit([7, 3.5]), ks.smooth(X, Y, 2, at=[7, 3.5], **options))
    assert type(fit(3)) is np.float64
    assert fit.bandwidth == 2


def test_residual_is_missing_where_y_is():
    fit = ks.Regression(None, [1, np.nan, 3, 4], 1, nan_policy="omit")
    assert np.isfinite(fit.fitted).all()
    assert_array_equal(np.isnan(fit.residuals), [False, True, False, False])


def test_bad_input_is_refused_at_construction():
    with pytest.raises(ValueError, match="y has 1 missing"):
        ks.Regression(None, [1, np.nan], 1)


def test_is_immutable():
    x, y, w = np.sort(X), Y.copy(), W.copy()
    fit = ks.Regression(x, y, 2, weights=w)
    before = fit(50)
    x[:] = y[:] = w[:] = 1
    assert fit(50) == before
    with pytest.raises(AttributeError, match="immutable"):
        fit.bandwidth = 3
    with pytest.raises(ValueError, match="read-only"):
        fit.fitted[0] = 1


def test_serves_many_threads_at_once():
    grids = [np.linspace(-k, 100 + k, 2000) for k in range(16)]
    fit = ks.Regression(X, Y, 1, degree=0)
    with ThreadPoolExecutor(8) as pool:
        for at, result in zip(grids, pool.map(fit, grids), strict=True):
            assert_array_equal(result, ks.smooth(X, Y, 1, at=at, degree=0))


def test_survives_pickling():
    x = np.datetime64("2020-01-01", "ns") + (X * 1e9).astype(np.int64).astype("m8[ns]")
    fit = ks.Regression(x, Y, np.timedelta64(2, "s"), weights=W, kernel="tricube")
    loaded = pickle.loads(pickle.dumps(fit))
    assert_array_equal(loaded(x[:99]), fit(x[:99]))
    assert loaded.bandwidth == np.timedelta64(2, "s")
    assert repr(loaded) == repr(fit)


def test_pickle_of_a_later_format_is_refused():
    state = ks.Regression(X, Y, 2).__getstate__() | {"format": 99}
    with pytest.raises(ValueError, match="format 99"):
        ks.Regression.__new__(ks.Regression).__setstate__(state)


def test_derivative_is_chosen_at_the_call_or_for_the_fit():
    slope = ks.smooth(X, Y, 2, at=50, derivative=1)
    assert ks.Regression(X, Y, 2)(50, derivative=1) == slope
    fit = ks.Regression(X, Y, 2, derivative=1)
    assert fit(50) == slope
    assert_array_equal(fit.fitted, ks.smooth(X, Y, 2))
    with pytest.raises(ValueError, match="derivative is 2"):
        fit(50, derivative=2)


def test_pickle_keeps_every_option():
    fit = ks.Regression(X, np.c_[Y, W], ks.Neighbors(0.1), degree=2, period=70, robust=1)
    loaded = pickle.loads(pickle.dumps(fit))
    assert_array_equal(loaded.fitted, fit.fitted)
    assert loaded.bandwidth == ks.Neighbors(0.1)


def test_state_of_format_1_opens():
    options = {"kernel": "gaussian", "degree": 0, "derivative": 0, "side": "both", "robust": 0}
    options |= {"nan_policy": "raise", "undefined": "warn", "extrapolate": False}
    fit = ks.Regression.__new__(ks.Regression)
    fit.__setstate__(
        {
            "format": 1,
            "x": (np.array([0.0, 1, 2]), None),
            "unit": ("f", 10**18),
            "y": np.array([0.0, 1, 4]),
            "weights": None,
            "bandwidth": 1.0,
            "neighbors": None,
            "period": None,
            "options": options | {"method": "auto", "workers": None},
        }
    )
    assert fit(1) == pytest.approx(1.548137238122394)
