import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import kernsmooth_core as ks
from kernsmooth_core.xarray import smooth

LAT, TIME = np.linspace(80, -80, 17), pd.date_range("2025-01-01", periods=30, freq="12h")
FIELD = xr.DataArray(
    np.random.default_rng(0).normal(size=(30, 4, 17)),
    coords={"time": TIME, "lat": LAT, "height": 2.0},
    dims=("time", "member", "lat"),
    name="wind",
    attrs={"units": "m/s"},
)
WIDTHS = {"lat": 15, "time": "3D"}


def test_labels_times_and_weights():
    weights = np.cos(np.deg2rad(FIELD.lat))
    expected = ks.smooth_grid(
        FIELD.values, (15, 6), axes=(2, 0), coords=(LAT, None), weights=weights.values
    )
    found = smooth(FIELD, WIDTHS, weights=weights)
    assert_allclose(found, expected, rtol=0, atol=1e-10)
    xr.testing.assert_identical(found.copy(data=FIELD.values), FIELD)


@pytest.mark.parametrize("chunks", [{"member": 1}, {"time": 7, "lat": 5}])
@pytest.mark.parametrize("options", [{}, {"derivative": 1}, {"weights": FIELD.lat + 99}])
def test_dask_stays_lazy(chunks, options):
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("It computed.")):
        lazy = smooth(FIELD.chunk(chunks), WIDTHS, **options)
    assert lazy.chunks
    xr.testing.assert_allclose(lazy.compute(), smooth(FIELD, WIDTHS, **options))


def test_a_gradient_is_labelled_by_dimension():
    slopes = smooth(FIELD * 0 + 2 * FIELD.lat, WIDTHS, derivative=1)
    assert_allclose(slopes.sel(slope="lat"), 2)
    assert_allclose(slopes.sel(slope="time"), 0, atol=1e-12)


def test_a_dataset():
    data = xr.Dataset(
        {"a": FIELD, "b": FIELD.isel(time=0, drop=True), "c": ("member", list("wxyz"))}
    )
    found = smooth(data, WIDTHS)
    assert_allclose(found.a, smooth(FIELD, WIDTHS))
    assert_allclose(found.b, smooth(data.b, {"lat": 15}))
    assert found.c.equals(data.c)


@pytest.mark.parametrize(
    ("bandwidth", "options", "message"),
    [
        (3, {}, "map dimensions"),
        ({"depth": 3}, {}, "some of the dimensions"),
        ({"time": 3}, {}, "timedelta"),
        (WIDTHS, {"kernel": "box"}, "kernel must be"),
        (WIDTHS, {"weights": FIELD.lat[1:]}, "align"),
    ],
)
def test_bad_arguments_are_refused_at_once(bandwidth, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        smooth(FIELD.chunk(member=1), bandwidth, **options)
