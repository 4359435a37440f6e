"""A density's bandwidth sees through rounding errors and tiny jitter, but not real peaks."""

import numpy as np
import pytest
from density_selectors import METHODS, Z, quietly
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import kernsmooth_core as ks

pytestmark = pytest.mark.libraries

STEPS = np.diff(np.arange(200) * 0.1)
CONSTANTS = {
    "steps": STEPS,
    "rescaled": STEPS * -1e3,
    "tiny": STEPS * 1e-200,
    "huge": STEPS * 1e200,
    "shifted": STEPS + 3,
    "long": np.diff(np.linspace(0, 7, 100_000)),
    "float32": np.diff(np.arange(2000, dtype=np.float32) * np.float32(0.1)),
    "epoch seconds": np.diff(1.7e9 + np.arange(200) * 0.01),
    "identity": np.sin(Z) ** 2 + np.cos(Z) ** 2,
    "two": [0.3, 3 * 0.1],
}
ROUNDED = {
    "normal": lambda rng: rng.normal(0, 5, 3000).round(),
    "fine": lambda rng: rng.normal(0, 60, 1500).round(),
    "counts": lambda rng: rng.poisson(0.7, 1000),
    "three": lambda rng: rng.integers(3, size=300),
    "heavy": lambda rng: rng.lognormal(1, 1.5, 2000).round(),
    "outlier": lambda rng: np.r_[rng.normal(0, 5, 500).round(), 1e9],
}


@pytest.mark.parametrize("method", ["auto", "silverman", "lscv"])
@pytest.mark.parametrize("name", CONSTANTS)
def test_a_constant_with_rounding_errors_is_constant(name, method):
    x = CONSTANTS[name]
    with pytest.raises(ValueError, match="x is constant"):
        ks.Density(x, method, weights=np.arange(len(x)) + 1)
    with pytest.raises(ValueError, match="Column 1 of x is constant"):
        ks.Density(np.c_[np.arange(len(x)), x], method)


@pytest.mark.parametrize(
    ("x", "offset"),
    [
        (1e-3 * Z, 1e9),
        (Z.round(1), 1e12),
        (Z > 0, 10**15),
        ((Z > 0) / 2, 1e6),
        ((Z > 0) / 100, 1e3),
    ],
)
def test_a_small_spread_on_a_large_offset_is_real(x, offset):
    assert ks.Density(x + offset).bandwidth == pytest.approx(ks.Density(x * 1).bandwidth, rel=0.01)


def test_a_few_constants_with_rounding_errors_are_ties():
    x = np.diff(np.delete(np.arange(900) * 0.1, [50, 400, 700]))
    assert ks.Density(x).bandwidth == pytest.approx(ks.Density(x.round(1)).bandwidth)


@given(
    seed=st.integers(0, 2**32),
    name=st.sampled_from(list(ROUNDED)),
    digits=st.floats(3, 13),
    unit=st.sampled_from([1, -0.37, 1e-9, 1e12]),
    offset=st.sampled_from([0, 0.3, 1e4]),
)
def test_tiny_jitter_changes_nothing(seed, name, digits, unit, offset):
    rng = np.random.default_rng(seed)
    x = ROUNDED[name](rng)
    weights = rng.uniform(1, 3, len(x)) if seed % 2 else None
    jittered = (x + offset + rng.normal(0, 10**-digits, len(x))) * unit
    expected = ks.Density(x, weights=weights).bandwidth * abs(unit)
    assert ks.Density(jittered, weights=weights).bandwidth == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_every_selector_sees_through_jitter(method, dtype):
    rng = np.random.default_rng(1)
    x = ROUNDED["normal"](rng)
    jittered = (x + rng.normal(0, 1e-6, len(x))).astype(dtype)
    expected = quietly(x, method).bandwidth
    assert quietly(jittered, method).bandwidth == pytest.approx(expected, rel=0.01)


def test_jitter_in_columns_on_a_circle_and_in_a_band():
    rng = np.random.default_rng(2)
    x = rng.normal(0, 5, (1500, 2)).round()
    jittered = x + rng.normal(0, 1e-6, x.shape)
    assert_allclose(ks.Density(jittered).bandwidth, ks.Density(x).bandwidth, rtol=0.01)
    for made in ({}, {"period": 24}, {"bandwidth": 0.3}):
        exact, near = (ks.Density(v[:, 0], **made).interval(0.0) for v in (x, jittered))
        assert_allclose(near, exact, rtol=0.01)


@pytest.mark.parametrize(
    ("centres", "width"),
    [(np.arange(12), 0.01), ([0, 1.3, 2, 4.7, 6.1, 9], 1e-3), ([0, 1], 1e-6), ([0, 1, 3.7], 1e-6)],
)
def test_real_narrow_peaks_are_resolved(centres, width):
    rng = np.random.default_rng(3)
    assert ks.Density(rng.normal(rng.choice(centres, 3000), width), "fixed").bandwidth < width
