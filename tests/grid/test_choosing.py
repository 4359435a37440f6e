"""The default bandwidth of a field is about the best."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter

import kernsmooth_core as ks

OMIT = {"nan_policy": "omit", "undefined": "nan"}


def photograph():
    from sklearn.datasets import load_sample_image

    return load_sample_image("china.jpg")[100:350, 100:400].mean(axis=2)


def waves():
    rows, columns = np.indices((150, 200))
    return 80 * np.sin(rows / 15) * np.cos(columns / 15)


def noisy(rng, truth, holes=0):
    return np.where(rng.random(truth.shape) < holes, np.nan, truth + rng.normal(0, 20, truth.shape))


@pytest.mark.parametrize("make", [photograph, waves])
@pytest.mark.parametrize("holes", ["none", "scattered", "land"])
def test_its_squared_error_is_within_a_twentieth_of_the_best(make, holes):
    rng, truth = np.random.default_rng(0), make()
    field, land = noisy(rng, truth, 0.2 * (holes == "scattered")), np.zeros(truth.shape, bool)
    if holes == "land":
        field[land := gaussian_filter(rng.normal(size=truth.shape), 12) > 0.01] = np.nan
    errors = [
        np.nanmean((ks.smooth_grid(field, h, **OMIT) - truth)[~land] ** 2)
        for h in ("auto", *np.geomspace(0.5, 5, 22))
    ]
    assert errors[0] < 1.05 * min(errors[1:])


@pytest.mark.parametrize("options", [{}, {"kernel": "tricube"}, {"degree": 0}, {"period": 9e9}])
def test_units_and_other_fields_change_nothing(options):
    rng = np.random.default_rng(0)
    fields = np.array([noisy(rng, waves()[:60, :70], 0.1), rng.normal(size=(60, 70))])
    alone = ks.smooth_grid(fields[0], **options, **OMIT)
    assert np.nanstd(alone - waves()[:60, :70]) < 6
    assert_allclose(ks.smooth_grid(fields, axes=(1, 2), **options, **OMIT)[0], alone)
    coords = [np.arange(60) * 1e3, np.arange(70) * 1e-3]
    moved = ks.smooth_grid(1e-200 * (fields[0] + 1e4), coords=coords, **options, **OMIT)
    assert_allclose(moved * 1e200 - 1e4, alone, 0, 1e-4)
    shared = ks.smooth_grid(fields, "fixed", axes=(1, 2), **options, **OMIT)
    assert np.nanstd(shared[1]) > 2 * ks.smooth_grid(fields[1], **options).std()


def test_each_axis_gets_its_own():
    rng, truth = np.random.default_rng(0), np.tile(80 * np.sin(np.arange(200) / 3), (150, 1))
    assert np.std(ks.smooth_grid(noisy(rng, truth)) - truth) < 3


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (2, 2), (5, 4, 3)])
@pytest.mark.parametrize("value", [0.1, np.nan])
def test_small_constant_and_empty_fields(shape, value):
    assert_array_equal(ks.smooth_grid(np.full(shape, value), **OMIT), np.full(shape, value))


def test_along_one_axis_it_is_the_default_curve():
    field = noisy(np.random.default_rng(0), waves()[:, :3])
    assert_allclose(ks.smooth_grid(field, axes=0), ks.smooth(None, field))


def test_xarray_takes_the_names_of_the_dimensions():
    import xarray as xr

    from kernsmooth_core.xarray import smooth

    field = noisy(np.random.default_rng(0), waves())
    assert_array_equal(
        smooth(xr.DataArray(field, dims=["y", "x"]), ["y", "x"]), ks.smooth_grid(field)
    )
