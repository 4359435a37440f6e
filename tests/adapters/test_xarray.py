import dask
import numpy as np
import pandas as pd
import pint
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import kernsmooth_core as ks
from kernsmooth_core.xarray import quantile, smooth, std

pytestmark = pytest.mark.libraries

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


@pytest.mark.parametrize("place", ["attrs", "encoding"])
def test_the_bounds_of_cells_are_not_smoothed(place):
    data = xr.Dataset({"a": FIELD, "edges": (("lat", "side"), np.c_[LAT, LAT] ** 2)})
    getattr(data.lat, place)["bounds"] = "edges"
    found = smooth(data, WIDTHS)
    xr.testing.assert_identical(found.edges, data.edges)
    assert_allclose(found.a, smooth(FIELD, WIDTHS))


@pytest.mark.parametrize("widths", [WIDTHS, {"lat": 15}])
def test_a_derivative_keeps_the_attributes_of_the_coordinates(widths):
    field = FIELD.assign_coords(lat=FIELD.lat.assign_attrs(units="degrees_north"))
    for found in (
        smooth(field, widths, derivative=1),
        smooth(field.to_dataset(), widths, derivative=1),
    ):
        assert (found.lat.attrs, found.attrs) == ({"units": "degrees_north"}, {})


@pytest.mark.parametrize("lazy", [False, True])
def test_a_quantity_keeps_its_unit(lazy):
    units, field = pint.UnitRegistry(), FIELD.chunk(member=1) if lazy else FIELD
    field = field.copy(data=units.Quantity(field.data, "km"))
    for widths, derivative, unit in ((WIDTHS, 0, "km"), ({"time": "3D"}, 1, "km/s")):
        found = smooth(field, widths, derivative=derivative).data
        assert found.units == units.Unit(unit)
        assert_allclose(np.asarray(found.magnitude), smooth(FIELD, widths, derivative=derivative))
    with pytest.raises(ValueError, match="different units"):
        smooth(field, WIDTHS, derivative=1)


@pytest.mark.parametrize("dtype", ["Int64", "Float32", "boolean"])
def test_nullable_types(dtype):
    table = pd.DataFrame({"y": pd.array([0, None, 1, 1], dtype)}).rename_axis("i")
    data = xr.Dataset.from_dataframe(table)
    expected = ks.smooth_grid([0, np.nan, 1, 1], 1, nan_policy="omit")
    assert_allclose(smooth(data, {"i": 1}, nan_policy="omit").y, expected)
    assert_allclose(smooth(data.y, {"i": 1}, nan_policy="omit", weights=data.y * 0 + 1), expected)


def test_weights_along_a_dimension_that_a_variable_lacks():
    data, weights = xr.Dataset({"a": FIELD, "b": FIELD.mean("lat")}), np.cos(np.deg2rad(FIELD.lat))
    found = smooth(data, WIDTHS, weights=weights)
    assert_allclose(found.a, smooth(FIELD, WIDTHS, weights=weights))
    assert_allclose(found.b, smooth(data.b, {"time": "3D"}), atol=1e-10)
    with pytest.raises(ValueError, match="dimensions that data lacks"):
        smooth(data.b, {"time": "3D"}, weights=weights)


def test_a_tree_with_an_empty_root():
    tree, expected = xr.DataTree.from_dict({"run": FIELD.to_dataset()}), smooth(FIELD, WIDTHS)
    for found in (tree.map_over_datasets(smooth, WIDTHS), smooth(tree, WIDTHS)):
        xr.testing.assert_identical(found["run"].wind, expected)


@pytest.mark.parametrize("widths", [WIDTHS, {"lat": 15}])
def test_a_chunk_with_no_weight_is_undefined(widths):
    options = {"weights": xr.DataArray([1, 0, 2, 1], dims="member"), "undefined": "nan"}
    found = smooth(FIELD.chunk(member=1), widths, **options).compute()
    assert found.isnull().all(["time", "lat"]).values.tolist() == [False, True, False, False]
    xr.testing.assert_allclose(found, smooth(FIELD, widths, **options))
    with pytest.raises(ValueError, match="all zero"):
        smooth(FIELD.chunk(member=1), widths, weights=0 * options["weights"])


def test_the_default_plane_stays_within_the_range_of_the_field():
    shares = xr.DataArray(np.tile([0] * 10 + [0.5, 1, 1] + [np.nan] * 2, (9, 1)), dims=("y", "x"))
    assert smooth(shares, {"x": 2, "y": 2}, nan_policy="omit").max() == 1
    assert smooth(shares, {"x": 2, "y": 2}, nan_policy="omit", degree=1).max() > 1.4


@pytest.mark.parametrize(
    ("ours", "plain", "levels"),
    [(smooth, ks.smooth, ()), (std, ks.std, ()), (quantile, ks.quantile, ([0.2, 0.9],))],
)
@pytest.mark.parametrize(
    ("bandwidth", "options"),
    [
        ("auto", {}),
        ("auto", {"side": "past"}),
        (pd.Timedelta("3D"), {"side": "past", "closed": "left", "degree": 0, "min_samples": 2}),
        (ks.Neighbors(9), {}),
    ],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_each_series_along_one_dimension(ours, plain, levels, bandwidth, options, weighted):
    field = FIELD.isel(lat=slice(3))
    weights = abs(field) if weighted else None
    along = "time" if isinstance(bandwidth, str) else {"time": bandwidth}
    found = ours(field.chunk(lat=2, time=9), *levels, along, weights=weights, **options)
    assert found.chunks
    assert found.dims == field.dims + ("quantile",) * len(levels)
    own = {"weights": weights[:, 1, 2].values} if weighted else {}
    expected = plain(TIME, field[:, 1, 2].values, *levels, bandwidth, **own, **options)
    assert_allclose(found[:, 1, 2], expected, atol=1e-9)


def test_robust_passes_and_series_with_no_value():
    field = FIELD.where(FIELD.lat < 50).where(FIELD.time != TIME[9], 99).where(FIELD.lat < 50)
    options = {"robust": 3, "nan_policy": "omit", "undefined": "nan"}
    found = smooth(field.chunk(lat=2), {"time": "3D"}, **options).compute()
    assert (found.isnull() == field.isnull()).all()
    assert abs(found).max() < 3
    with pytest.raises(ValueError, match="are for one"):
        smooth(FIELD, WIDTHS, side="past")


@pytest.mark.parametrize("calendar", ["noleap", "360_day"])
@pytest.mark.parametrize("options", [{}, {"side": "past"}, {"derivative": 1}])
def test_the_calendars_of_cftime(calendar, options):
    dates = xr.date_range("2024-02-20", periods=30, freq="12h", calendar=calendar)
    found = smooth(FIELD.assign_coords(time=dates), {"time": "3D"}, undefined="nan", **options)
    assert_allclose(found, smooth(FIELD, {"time": "3D"}, undefined="nan", **options), atol=1e-12)
    assert found.indexes["time"].equals(dates)
