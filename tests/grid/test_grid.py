"""A grid's estimates are those of its cells as scattered rows."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import KERNELS, WINDOWS

import kernsmooth_core as ks
from kernsmooth_core._core import PathRecord

pytestmark = [pytest.mark.lanes, pytest.mark.numerical]

OMIT = {"nan_policy": "omit", "undefined": "nan"}


def rows_of(coords):
    return np.stack(np.meshgrid(*coords, indexing="ij"), -1).reshape(-1, len(coords))


def some_side(rng, size):
    even = np.arange(float(size))
    uneven = (even, even, even[::-1], 1e9 + even, rng.exponential(size=size).cumsum())
    return (*uneven, rng.permutation(even), even // 2, even + 500 * (even > size / 2))[
        rng.integers(8)
    ]


def some_field(rng, coords):
    shape = [len(side) for side in coords]
    noise, ramp = rng.normal(size=shape), np.indices(shape).sum(axis=0)
    fields = (noise, np.sin(ramp / 9), 1e9 + 1e-3 * noise, 0.1 + 1e6 * (ramp > ramp.mean()))
    spiked = np.where(rng.random(shape) < 2 / noise.size, 1e100, noise)
    y = (*fields, spiked, 1e290 * noise, 1e7 * (ramp > 9) + noise)[rng.integers(7)]
    holes = (False, False, rng.random(shape) < 0.1, rng.random(shape) < 0.9, ramp > ramp.mean())
    y = np.where(holes[rng.integers(5)], np.nan, y)
    y.flat[0] = np.nan_to_num(y.flat[0])
    return y


@settings(max_examples=150)
@given(st.integers(0, 2**32), st.sampled_from(KERNELS + 6 * KERNELS[:1]))
def test_hostile_fields_keep_the_promise(seed, kernel):
    rng = np.random.default_rng(seed)
    axes = rng.choice([1, 2, 2, 2, 2, 3, 5])
    sizes = np.maximum(rng.uniform(0, 2, axes) * 5000 ** (1 / axes), 1).astype(int)
    coords = [some_side(rng, size) for size in sizes]
    y, h = some_field(rng, coords), 10 ** rng.uniform(-0.5, 1.5, axes) * rng.choice([1, 1, 1, 1e6])
    weights = (None, None, rng.random(y.shape), rng.lognormal(0, 9, y.shape))[rng.integers(4)]
    degree = int(rng.integers(2))
    options = {"kernel": kernel, "degree": degree, "derivative": degree * int(rng.integers(2))}
    found = ks.smooth_grid(y, h, coords=coords, weights=weights, **options, **OMIT)
    x, cells = rows_of(coords), np.r_[0, y.size - 1, rng.integers(y.size, size=30)]
    weights, width = None if weights is None else weights.ravel(), h if axes > 1 else h[0]
    fit = ks.Regression(x, y.ravel(), width, weights=weights, method="direct", **options, **OMIT)
    for cell, expected in zip(cells, fit(x[cells]), strict=True):
        value = found.reshape(y.size, -1)[cell]
        assert_array_equal(np.isnan(value), np.isnan(expected))
        near = y.ravel()[(np.abs(x - x[cell]) <= WINDOWS[kernel] * h).all(axis=1)]
        if len(near := near[near == near]) > 1 and kernel != "exponential":
            scale = np.minimum(h, np.ptp(x, axis=0) + 1e-9) ** options["derivative"]
            allowed = 2e-10 * np.ptp(near) / scale.min() + 16 * np.spacing(np.abs(expected))
            if np.ptp(near) and weights is None:
                assert not (np.abs(value - expected) > allowed).any(), (cell, value, expected)
        spread = np.nanmax(y) / 2 - np.nanmin(y) / 2
        assert_allclose(
            value, np.broadcast_to(expected, value.shape), rtol=1e-9, atol=1e-9 * spread
        )


@pytest.mark.parametrize("h", [2, 15])
@pytest.mark.parametrize("degree", [0, 1])
@pytest.mark.parametrize("holes", [0, 0.05])
def test_ordinary_fields_need_no_scattered_rows(h, degree, holes):
    rng = np.random.default_rng(0)
    y = np.where(rng.random((400, 403)) < holes, np.nan, rng.normal(size=(400, 403)))
    y[:200, :200] = 0.1
    with PathRecord() as record:
        found = ks.smooth_grid(y, h, degree=degree, workers=1, **OMIT)
    assert not any(record.counts.values())
    assert_array_equal(found[:15, :15], 0.1)
    assert_array_equal(found, ks.smooth_grid(y, h, degree=degree, workers=3, **OMIT))
    x, cells = rows_of([np.arange(400), np.arange(403)]), rng.integers(y.size, size=20)
    expected = ks.smooth(x, y.ravel(), h, at=x[cells], degree=degree, **OMIT)
    assert_allclose(found.ravel()[cells], expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("kernel", ["gaussian", "tricube", "exponential"])
@pytest.mark.parametrize("h", [20, 100])
@pytest.mark.parametrize("derivative", [0, 1])
def test_a_periodic_axis_is_the_field_repeated(kernel, h, derivative):
    rng = np.random.default_rng(1)
    lat, lon, y = np.linspace(60, -60, 9), np.arange(-180.0, 180, 12), rng.normal(size=(9, 30))
    y[:, 3:12] = np.nan if h == 20 else 0
    options = {"kernel": kernel, "derivative": derivative, "extrapolate": True, **OMIT}
    found = ks.smooth_grid(y, (25, h), coords=(lat, lon % 360), period=(None, 360), **options)
    wide = (lon + 360 * np.arange(-12, 13)[:, None]).ravel()
    expected = ks.smooth_grid(np.tile(y, 25), (25, h), coords=(lat, wide), **options)
    assert_allclose(found, expected[:, 360:390], rtol=0, atol=1e-9)


@pytest.mark.parametrize("axes", [(2, 0), (-1,), 1, (1, 2)])
@pytest.mark.parametrize("weighted", [False, True])
def test_other_axes_hold_separate_fields(axes, weighted):
    rng = np.random.default_rng(2)
    y, w = rng.normal(size=(9, 11, 13)), rng.random((9, 11, 13)) if weighted else None
    y[rng.random(y.shape) < 0.1] = y[0, 0] = y[0, :, 0] = y[:, 1] = np.nan
    chosen = list(np.atleast_1d(axes))
    h, last = [2, 3][: len(chosen)], range(-len(chosen), 0)
    found = ks.smooth_grid(y, h, axes=axes, weights=w, **OMIT)
    found, y, w = (None if a is None else np.moveaxis(a, chosen, last) for a in (found, y, w))
    for i in np.ndindex(y.shape[: -len(chosen)]):
        alone = ks.smooth_grid(y[i], h, weights=None if w is None else w[i], **OMIT)
        assert_allclose(found[i], alone, rtol=0, atol=1e-9)


def test_times_types_layouts_masks_and_out():
    y = np.random.default_rng(3).integers(255, size=(40, 50))
    expected = ks.smooth_grid(y * 1.0, (3, 2), derivative=1)
    days = np.datetime64("2026-01-01T00:00:00.000000001") + np.arange(40).astype("m8[D]")
    found = ks.smooth_grid(np.asfortranarray(y, "u1"), ("3D", 2), coords=(days, None), derivative=1)
    assert_allclose(found * [86400, 1], expected, rtol=0, atol=1e-9)
    out = np.empty((50, 40)).T
    assert ks.smooth_grid(np.ma.masked_less(y, 9), 2, out=out, **OMIT) is out
    assert_array_equal(out, ks.smooth_grid(np.where(y < 9, np.nan, y), 2, **OMIT))


@pytest.mark.parametrize("axes", [None, 1])
def test_undefined_cells_are_told_once(axes):
    y = np.ones((9, 30))
    y[:, 9:] = np.nan
    with pytest.warns(ks.UndefinedEstimateWarning, match="180 of 270") as caught:
        ks.smooth_grid(y, 1, axes=axes, kernel="uniform", degree=0, nan_policy="omit")
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"values": [[1, np.nan]]}, r"values has 1 missing value, at position \(0, 1\).*omit"),
        ({"values": [[1, np.inf]], "nan_policy": "omit"}, "values has 1 infinite"),
        ({"values": np.ones((2,) * 6)}, "1 to 5 different axes"),
        ({"values": np.ones((0, 3))}, "empty"),
        ({"axes": (0, -2)}, "different axes"),
        ({"axes": 2}, "axes must be from"),
        ({"bandwidth": (1, 2, 3)}, "bandwidth has 3 values"),
        ({"bandwidth": "loocv"}, "takes lengths"),
        ({"bandwidth": -1}, "positive"),
        ({"coords": ([0, 1], [0, 1])}, "for an axis of 3"),
        ({"coords": ([0, np.nan], None)}, "coords has 1 missing"),
        ({"weights": [1, 2]}, "weights has shape"),
        ({"weights": [1, -1, 1]}, "negative"),
        ({"degree": 2}, "degree"),
        ({"out": np.empty(6)}, "out must have shape"),
    ],
)
def test_bad_input_is_refused(given, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ks.smooth_grid(**{"values": np.ones((2, 3)), "bandwidth": 1} | given)
