"""Fields that are nearly all holes, where most cells have too few neighbours for a plane."""

import tracemalloc

import numpy as np
import pytest
from any_call import pick
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import KERNELS, WINDOWS
from scipy.ndimage import gaussian_filter, maximum_filter, minimum_filter

import kernsmooth_core as ks
from kernsmooth_core._core import PathRecord

pytestmark = [pytest.mark.lanes, pytest.mark.numerical]

OMIT = {"nan_policy": "omit", "undefined": "nan"}


def as_rows(field, h, weights=None, **options):
    x = np.indices(field.shape, float).reshape(field.ndim, -1).T
    weights = None if weights is None else weights.ravel()
    return x, ks.smooth(x, field.ravel(), h, weights=weights, **options, **OMIT)


@pytest.mark.parametrize("axes", range(1, 6))
@settings(max_examples=40)
@given(st.integers(0, 2**32), st.sampled_from(KERNELS + 12 * KERNELS[:1]))
def test_every_cell_is_that_of_the_scattered_rows(axes, seed, kernel):
    rng = np.random.default_rng(seed)
    shape = np.ceil(rng.uniform(0.6, 1.4, axes) * 1500 ** (1 / axes)).astype(int)
    # A second level far from the first keeps an offset from being taken off the whole field.
    levels = pick(rng, 0, 0, 300, 3000) * (np.indices(shape)[0] > 0.1 * shape[0])
    field = levels + rng.normal(size=shape)
    filled = rng.choice(field.size, int(pick(rng, 1, 2, 4, 9, 30, 200) + axes * rng.random()))
    field[~np.isin(np.arange(field.size), filled).reshape(shape)] = np.nan
    h = 10 ** rng.uniform(-0.5, 0.6) * (1 if WINDOWS[kernel] > 1 else 4)
    options = {"kernel": kernel, "degree": 1, "weights": pick(rng, None, None, rng.random(shape))}
    found = ks.smooth_grid(field, h, **options, **OMIT).ravel()
    x, expected = as_rows(field, h, **options)
    assert_array_equal(np.isnan(found), np.isnan(expected))
    for cell in np.flatnonzero(np.abs(found - expected) > 1e-11):
        near = field.flat[filled][(np.abs(x[filled] - x[cell]) <= WINDOWS[kernel] * h).all(axis=1)]
        spread = np.ptp(near if len(set(near)) > axes else field.flat[filled])
        assert abs(found[cell] - expected[cell]) <= 2e-10 * spread, cell


def test_four_cells_that_leave_a_plane_open():
    field = np.full((5, 5, 5), np.nan)
    field[[0, 0, 4, 2], [1, 0, 4, 2], [0, 2, 2, 0]] = 1, 2, 3, 4
    found = ks.smooth_grid(field, 0.5, degree=1, **OMIT)
    assert np.isnan(found[3, 4, 3])
    assert_allclose(found.ravel(), as_rows(field, 0.5)[1], rtol=0, atol=1e-9)


def test_a_large_field_with_few_cells_filled():
    rng = np.random.default_rng(0)
    field = np.where(rng.random((30, 30, 30)) < 0.002, rng.normal(size=(30, 30, 30)), np.nan)
    for h in (0.5, 1):
        found = ks.smooth_grid(field, h, degree=1, **OMIT)
        assert_allclose(found.ravel(), as_rows(field, h)[1], rtol=0, atol=1e-9)


@pytest.mark.parametrize("axes", [None, 1])
def test_the_default_plane_stays_within_the_range_of_its_own_field(axes):
    shares = np.tile([0] * 10 + [0.5, 1, 1] + [np.nan] * 7, (9, 1))
    fields, axes = np.array([shares, 5 - 2 * shares]), (1, 2) if axes is None else 2
    plain = ks.smooth_grid(fields, 2, axes=axes, degree=1, **OMIT)
    assert np.nanmax(plain[0]) > 1.5
    held = ks.smooth_grid(fields, 2, axes=axes, **OMIT)
    assert_array_equal(held, [plain[0].clip(0, 1), plain[1].clip(3, 5)])
    slopes = (
        ks.smooth_grid(fields, 2, axes=axes, derivative=1, degree=d, **OMIT) for d in (None, 1)
    )
    assert_array_equal(*slopes)


def test_a_cell_with_no_weight_does_not_widen_the_range():
    field, weights = np.tile([0, 0, 0, 1, 1, 99], (4, 1)), [1, 1, 1, 1, 1, 0]
    assert ks.smooth_grid(field, 2, weights=weights).max() == 1


def with_land(rng, shape):
    land = gaussian_filter(rng.normal(size=shape), rng.uniform(4, 15))
    block = (np.indices(shape) > np.array(shape)[:, None, None] // 3).all(axis=0)
    return pick(rng, land > np.quantile(land, 0.5), land > np.quantile(land, 0.1), block)


@settings(max_examples=60)
@given(st.integers(0, 2**32))
def test_large_holes_and_plateaus_are_those_of_the_scattered_rows(seed):
    rng = np.random.default_rng(seed)
    shape, h = rng.integers(20, 90, 2), 10 ** rng.uniform(-0.4, 0.7, 2)
    noise, terraces = rng.normal(size=shape), np.indices(shape)[1] // 30
    field = pick(rng, noise, noise, 1e7 * terraces + noise, terraces + 0.1)
    field[with_land(rng, shape) & (rng.random() < 0.8)] = np.nan
    degree = int(rng.integers(2))
    options = {"degree": degree, "derivative": degree * pick(rng, 0, 0, 1)}
    options["weights"] = pick(rng, None, None, rng.random(shape), rng.lognormal(0, 9, shape))
    found = ks.smooth_grid(field, h, **options, **OMIT)
    expected = as_rows(field, h, **options)[1].reshape(found.shape)
    near = maximum_filter(np.nan_to_num(field, nan=-9), 1 + 2 * np.ceil(12 * h).astype(int))
    near -= minimum_filter(np.nan_to_num(field, nan=9e9), 1 + 2 * np.ceil(12 * h).astype(int))
    allowed = 1e-9 * np.where(np.isnan(field), np.nanmax(field) - np.nanmin(field), near)
    assert_array_equal(np.isnan(found), np.isnan(expected))
    assert not (allowed.T + 16 * np.spacing(np.abs(expected.T)) < np.abs(found - expected).T).any()


@pytest.mark.parametrize("degree", [0, 1])
@pytest.mark.parametrize("period", [None, (None, 300)])
def test_an_ocean_leaves_few_cells_to_the_scattered_rows(degree, period):
    rng = np.random.default_rng(0)
    field = rng.normal(size=(200, 300))
    field[gaussian_filter(rng.normal(size=field.shape), 20) > 0] = np.nan
    with PathRecord() as record:
        found = ks.smooth_grid(field, 3, degree=degree, period=period, workers=1, **OMIT)
    assert sum(record.counts.values()) < 50
    wide = np.tile(field, 3) if period else field
    x, cells = np.indices(wide.shape).reshape(2, -1).T, rng.integers(field.shape, size=(500, 2))
    at = cells + np.array([0, 300 * bool(period)])
    expected = ks.smooth(x, wide.ravel(), 3, at=at, degree=degree, **OMIT)
    assert_allclose(found[*cells.T], expected, 0, 1e-10)
    assert_array_equal(found, ks.smooth_grid(field, 3, degree=degree, period=period, **OMIT))


def test_a_fill_value_outside_the_window_does_not_show_in_a_hole():
    field = np.random.default_rng(0).normal(size=(60, 80))
    field[:, 40:] = np.nan
    clean = ks.smooth_grid(field, 2, degree=0, **OMIT)
    field[30, 25] = 1e300
    assert_allclose(ks.smooth_grid(field, 2, degree=0, **OMIT)[:, 50:54], clean[:, 50:54], 0, 1e-10)


@pytest.mark.parametrize("kernel", ["exponential", "uniform"])
@pytest.mark.parametrize("holes", [0, 0.1])
def test_a_wide_window_on_a_long_axis_takes_little_memory(kernel, holes):
    rng = np.random.default_rng(0)
    field = np.where(rng.random((3, 3000)) < holes, np.nan, rng.normal(size=(3, 3000)))
    tracemalloc.start()
    found = ks.smooth_grid(field, (1.5, 500), kernel=kernel, degree=1, **OMIT)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    assert_allclose(found.ravel(), as_rows(field, (1.5, 500), kernel=kernel)[1], 0, 1e-9)
