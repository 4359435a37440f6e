"""Quantities are converted to the unit of x or refused, and never misread."""

import pickle

import astropy.units as u
import dask.array as da
import numpy as np
import pandas as pd
import pint
import pytest
import xarray as xr
from astropy.table import Column, MaskedColumn
from astropy.utils.masked import Masked
from numpy.testing import assert_allclose

import kernsmooth_core as ks
from kernsmooth_core import dask as lazy
from kernsmooth_core.sklearn import KernelDensity, KernelRegressor, RBFRegressor

pytestmark = pytest.mark.libraries

X = np.linspace(500, 510, 80)
Y = np.sin(X) + np.random.default_rng(0).normal(0, 0.1, 80)
PLANE = np.c_[X, X[::-1] + Y]
AT = np.array([502.0, 507.5])
PINT = pint.UnitRegistry()


@pytest.fixture(params=[u.Quantity, PINT.Quantity], ids=["astropy", "pint"])
def quantity(request):
    return request.param


def reloaded(model):
    return pickle.loads(pickle.dumps(model))


def streamed(x, other):
    stream = ks.Stream(0.4)
    stream.update(x(X[:40]), Y[:40])
    return reloaded(stream).update(other(X[40:]), Y[40:])


# Each takes the functions that give a unit to x, and another to one more argument.
CALLS = {
    "bandwidth": lambda x, o: ks.smooth(x(X), Y, o(0.4)),
    "at": lambda x, o: ks.smooth(x(X), Y, 0.4, at=o(AT)),
    "one at": lambda x, o: ks.lowess(x(X), Y, at=o(503)),
    "listed at": lambda x, o: ks.smooth(x(X), pd.Series(Y), 0.4, at=[o(502), x(507)]).to_numpy(),
    "period": lambda x, o: reloaded(ks.Regression(x(X), Y, 0.4, period=o(6.3)))(AT),
    "stated": lambda x, o: ks.Regression(x(X), Y, o(0.4)).bandwidth,
    "interval": lambda x, o: reloaded(ks.Regression(x(X), Y)).interval(o(AT)).upper,
    "gap": lambda x, o: ks.regression_bandwidth(x(X), Y, "block", gap=o(0.3)).scores,
    "density": lambda x, o: reloaded(ks.Density(x(X), o(0.4))).pdf(o(AT)),
    "bounds": lambda x, o: ks.Density(x(X), 2, bounds=(o(499), None)).pdf(AT),
    "bounds as one": lambda x, o: ks.Density(x(X), 2, bounds=o(np.array([499, 511]))).pdf(AT),
    "circle": lambda x, o: ks.Density(x(X), 0.4, period=o(7)).pdf(AT),
    "plane": lambda x, o: ks.smooth(x(PLANE), Y, o(np.array([1, 2])), at=o(PLANE[:3])),
    "nested at": lambda x, o: ks.smooth(x(PLANE), Y, [o(1), o(2)], at=[[o(505), o(505.5)]]),
    "box": lambda x, o: ks.Density(x(PLANE), 2, bounds=(o(497), o(513))).pdf(PLANE[:3]),
    "network": lambda x, o: reloaded(ks.RBFNetwork(x(X), Y, o(AT), o(np.array([1, 2]))))(o(AT)),
    "given network": lambda x, o: ks.RBFNetwork.from_coefficients(x(AT), o(1), [1, 2])(o(AT)),
    "stream": streamed,
    "regressor": lambda x, o: KernelRegressor(o(0.4)).fit(x(X[:, None]), Y).predict(o(AT[:, None])),
    "rows": lambda x, o: KernelRegressor(1).fit([[x(v)] for v in X], Y).predict([[o(505)]]),
    "score": lambda x, o: KernelDensity().fit(x(PLANE)).score(o(PLANE)),
    "rbf": lambda x, o: RBFRegressor(4).fit(x(PLANE), Y).predict(o(PLANE)),
    "dask": lambda x, o: lazy.smooth(x(X), da.from_array(Y, 30), o(0.4)).compute(),
    "dask at": lambda x, o: lazy.smooth(x(X), da.from_array(Y, 30), 0.4, at=o(AT)).compute(),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_every_length_and_position_is_converted_or_refused(quantity, call):
    def plain(values):
        return values

    def nanometres(values):
        return quantity(values, "nm")

    def angstroms(values):
        return quantity(values * 10, "angstrom")

    assert_allclose(call(nanometres, angstroms), call(plain, plain), rtol=1e-9)
    assert_allclose(call(nanometres, nanometres), call(plain, plain), rtol=1e-9)
    with pytest.raises(ValueError, match="cannot be converted"):
        call(nanometres, lambda values: quantity(values, "kg"))
    with pytest.raises((TypeError, ValueError), match=r"x has no unit|without a unit"):
        call(plain, angstroms)


@pytest.mark.parametrize(
    "x",
    [
        Column(X, unit="nm"),
        xr.DataArray(X * u.nm),
        pd.Series(X * u.nm),
        [value * u.nm for value in X],
        MaskedColumn(X, unit="nm", mask=X > 509),
        Masked(X * u.nm, X > 509),
    ],
    ids=lambda x: type(x).__name__,
)
def test_a_unit_is_found_in_any_holder(x):
    clean = np.where(x.mask, np.nan, X) if isinstance(x, MaskedColumn | Masked) else X
    expected = ks.smooth(clean, Y, 0.4, nan_policy="omit")
    assert_allclose(ks.smooth(x, Y * u.Jy, 4 * u.AA, nan_policy="omit"), expected)


def test_a_quantity_of_time_is_a_length_for_datetimes(quantity):
    days = np.datetime64("2024-01-01") + np.arange(80)
    fit = ks.Regression(days, Y, quantity(72, "hour"))
    assert fit.bandwidth == np.timedelta64(3, "D")
    assert_allclose(fit.fitted, ks.smooth(None, Y, 3))
    for tick, length in (("ns", quantity(2.5e-9, "s")), ("W", quantity(1e6 / 3, "day"))):
        expected = ks.smooth(None, Y, 2.5 if tick == "ns" else 1e6 / 21)
        assert_allclose(ks.smooth(np.arange(80).astype(f"M8[{tick}]"), Y, length), expected, 1e-10)
    for wrong in (quantity(3, "m"), quantity(np.nan, "s"), quantity(1e30, "s")):
        with pytest.raises(ValueError, match=r"Give a timedelta|positive and finite"):
            ks.smooth(days, Y, wrong)


def test_the_unit_of_y_and_weights_changes_nothing(quantity):
    out = np.empty(80)
    ks.smooth(X, quantity(Y, "K"), 0.4, weights=quantity(X, "kg"), out=out)
    assert_allclose(out, ks.smooth(X, Y, 0.4, weights=X))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ks.smooth(PINT.Quantity(X, "degC"), Y, PINT.Quantity(2, "degF")), "zeros"),
        (lambda: ks.smooth(u.Dex(X / 100, u.dex(u.m)), Y, 3 * u.m), "zeros"),
        (lambda: ks.smooth(X * u.nm, Y, PINT.Quantity(4, "nm")), "from pint"),
        (lambda: ks.smooth(X, Y, PINT.Quantity(4, "degree")), "x has no unit"),
        (lambda: ks.smooth(PLANE * u.nm, Y, np.eye(2) * u.AA), "matrix with a unit"),
        (lambda: ks.Stream(4 * u.AA), "plain numbers"),
    ],
)
def test_what_has_no_one_meaning_is_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_dask_tells_the_same_numbers_in_two_units_apart(quantity):
    y = da.from_array(Y, 30)
    cases = [("nm", "nm"), ("angstrom", "nm"), ("nm", "angstrom")]
    for options in (lambda unit: {}, lambda unit: {"at": quantity(AT, unit)}):
        calls = [((quantity(X, a), quantity(5000, b)), options(a)) for a, b in cases]
        results = da.compute(*(lazy.smooth(x, y, h, **more) for (x, h), more in calls))
        assert_allclose(results, [ks.smooth(x, Y, h, **more) for (x, h), more in calls], 1e-10)


def test_a_lazy_quantity_is_converted_or_refused():
    x = da.from_array(X * u.nm, 30, asarray=False)
    assert_allclose(lazy.density(x, 4 * u.AA, at=AT), ks.Density(X, 0.4).pdf(AT))
    with pytest.raises(TypeError, match="magnitude"):
        lazy.density(PINT.Quantity(da.from_array(X, 30), "nm"), 1, at=AT)
