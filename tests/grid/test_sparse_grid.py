"""Fields that are nearly all holes, where most cells have too few neighbours for a plane."""

import numpy as np
import pytest
from any_call import pick
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import KERNELS, WINDOWS

import kernsmooth_core as ks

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
