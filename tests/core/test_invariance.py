"""What must not change the answer, and what any answer must satisfy."""

import datetime
import decimal

import numpy as np
import pytest
from designs import DESIGNS, queries
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import KERNELS

import kernsmooth_core as ks

pytestmark = [pytest.mark.smoke, pytest.mark.numerical, pytest.mark.libraries]

seeds = st.integers(0, 2**32)
kernels = st.sampled_from(KERNELS)
bandwidths = st.sampled_from([2.5, 40.5, 700.5, 30_000.5])


def whole_numbers(seed, n=2000):
    rng = np.random.default_rng(seed)
    return rng, np.sort(rng.integers(0, 20_000, n)), rng.normal(size=n)


def assert_same(a, b):
    assert_allclose(a, b, rtol=0, atol=2e-10)


@given(seeds, kernels, bandwidths)
def test_order_of_the_rows(seed, kernel, bandwidth):
    rng, x, y = whole_numbers(seed)
    order = rng.permutation(len(x))
    expected = ks.smooth(x, y, bandwidth, kernel=kernel)
    assert_same(ks.smooth(x[order], y[order], bandwidth, kernel=kernel), expected[order])
    assert_same(ks.smooth(x, y, bandwidth, at=x[order], kernel=kernel), expected[order])
    assert_same(ks.smooth(-x, y, bandwidth, kernel=kernel), expected)


@given(seeds, kernels, bandwidths, st.integers(-(2**63) + 1, 2**63 - 20_001), st.booleans())
def test_shift_of_integers_loses_no_digit(seed, kernel, bandwidth, shift, shuffle):
    rng, x, y = whole_numbers(seed)
    x = rng.permutation(x) if shuffle else x
    expected = ks.smooth(x, y, bandwidth, kernel=kernel)
    assert_same(ks.smooth(x + shift, y, bandwidth, kernel=kernel), expected)
    unsigned = x.astype(np.uint64) + np.uint64(shift + 2**63)
    assert_same(ks.smooth(unsigned, y, bandwidth, kernel=kernel), expected)


def test_nanoseconds_count_across_centuries():
    _, x, y = whole_numbers(0)
    both = np.r_[x - 9 * 10**18, x + 9 * 10**18].astype("M8[ns]")
    result = ks.smooth(both, np.r_[y, y], np.timedelta64(40, "ns"))
    assert_same(result, np.tile(ks.smooth(x, y, 40), 2))


@given(seeds, kernels, bandwidths, st.integers(-900, 900))
def test_scale_of_x_y_and_weights(seed, kernel, bandwidth, power):
    rng, x, y = whole_numbers(seed)
    w, scale = rng.uniform(1, 2, len(x)), 2.0**power
    scaled = ks.smooth(x * scale, y / scale, bandwidth * scale, kernel=kernel, weights=w * scale)
    assert_same(scaled * scale, ks.smooth(x, y, bandwidth, kernel=kernel, weights=w))


@given(seeds, kernels, bandwidths)
def test_whole_weights_are_repeated_rows(seed, kernel, bandwidth):
    rng, x, y = whole_numbers(seed)
    w = rng.integers(0, 4, len(x))
    options = {"at": x, "kernel": kernel, "extrapolate": True, "undefined": "nan"}
    repeated = ks.smooth(x.repeat(w), y.repeat(w), bandwidth, **options)
    assert_allclose(ks.smooth(x, y, bandwidth, weights=w, **options), repeated, 1e-9, 1e-9)


@given(seeds, kernels, st.sampled_from(DESIGNS))
def test_weighted_mean_stays_within_the_range_of_y(seed, kernel, design):
    rng = np.random.default_rng(seed)
    x = np.sort(design(rng, 3000, 10 ** rng.uniform(0, 3)))
    y = np.where(x > x[1500], 0.3, 0.1)
    result = ks.smooth(x, y, 1, at=queries(rng, x, 2000), kernel=kernel, degree=0, undefined="nan")
    assert 0.1 <= np.nanmin(result) <= np.nanmax(result) <= 0.3


@given(seeds, kernels, bandwidths)
def test_local_linear_reproduces_a_line_at_the_boundary_too(seed, kernel, bandwidth):
    _, x, _ = whole_numbers(seed)
    assert_same(ks.smooth(x, 3 - x / 20_000, bandwidth, kernel=kernel), 3 - x / 20_000)


@given(seeds, kernels, st.sampled_from([60, 2000, ks.Neighbors(150)]), st.integers(2, 3))
def test_higher_degrees_reproduce_polynomials_and_their_derivatives(
    seed, kernel, bandwidth, degree
):
    rng, x, _ = whole_numbers(seed)
    curve = np.polynomial.Polynomial(rng.normal(size=degree + 1), domain=[0, 20_000])
    options = {"kernel": kernel, "degree": degree, "at": x[20:-20], "undefined": "nan"}
    for order in range(degree + 1):
        result = ks.smooth(x, curve(x), bandwidth, derivative=order, **options)
        known = ~np.isnan(result)
        assert known.mean() > 0.9
        expected = curve.deriv(order)(x[20:-20])
        assert_allclose(result[known], expected[known], rtol=0, atol=1e-10 / 10**order)


@given(seeds, kernels, st.sampled_from([40.5, 700.5, ks.Neighbors(5), ks.Neighbors(300)]))
def test_later_samples_never_change_a_past_estimate(seed, kernel, bandwidth):
    rng, x, y = whole_numbers(seed)
    known = np.searchsorted(x, x[rng.integers(len(x))], "right")
    options = {"kernel": kernel, "side": "past"}
    expected = ks.smooth(x[:known], y[:known], bandwidth, **options)
    y[known:] *= 1e100
    assert_same(ks.smooth(x, y, bandwidth, **options)[:known], expected)


@given(seeds, kernels, st.sampled_from([40.5, 700.5, 9000.5, ks.Neighbors(300)]))
def test_whole_turns_and_the_origin_of_a_period(seed, kernel, bandwidth):
    rng, x, y = whole_numbers(seed, 1000)
    options = {"kernel": kernel, "period": 20_000}
    turned = x + rng.integers(20_000) + 20_000 * rng.integers(-(10**14), 10**14, len(x))
    assert_same(ks.smooth(turned, y, bandwidth, **options), ks.smooth(x, y, bandwidth, **options))


def test_time_of_day_is_a_period():
    rng = np.random.default_rng(0)
    seconds, y = rng.integers(10**9, 2 * 10**9, 500), rng.normal(size=500)
    x, hour = seconds.astype("M8[s]").astype("M8[ns]"), np.timedelta64(1, "h")
    expected = ks.smooth(seconds % 86400, y, 3600, period=86400)
    assert_same(ks.smooth(x, y, hour, period=24 * hour), expected)


def test_gaussian_far_wider_than_the_period_gives_the_mean():
    _, x, y = whole_numbers(0)
    for degree in range(4):
        assert_same(ks.smooth(x, y, 1e12, period=777, degree=degree), np.full(len(y), y.mean()))


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize(
    ("kernel", "bandwidth"),
    [("gaussian", 9), ("gaussian", 3e3), ("tricube", 9), ("tricube", ks.Neighbors(999))],
)
def test_number_of_workers_changes_no_bit(kernel, bandwidth, shuffle):
    rng = np.random.default_rng(1)
    x = rng.exponential(size=600_000).cumsum()
    x, y = rng.permutation(x) if shuffle else x, rng.normal(size=len(x))
    one, *others = (ks.smooth(x, y, bandwidth, kernel=kernel, workers=k) for k in (1, 2, 7))
    for other in others:
        assert_array_equal(other, one)


def unaligned(array):
    raw = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype)
    raw[:] = array
    return raw


def read_only(array):
    return np.broadcast_to(array, array.shape)


HOLDERS = [
    *(lambda a, t=t: a.astype(t) for t in ("i1", "u2", ">i8", "u8", "f2", "f4", ">f8", "g", "O")),
    np.ndarray.tolist,
    lambda a: [decimal.Decimal(v) for v in a],
    lambda a: np.repeat(a, 3)[::3],
    lambda a: a[::-1].copy()[::-1],
    lambda a: np.ma.masked_array(a, False),
    unaligned,
    read_only,
]


@pytest.mark.parametrize("hold", HOLDERS)
def test_dtype_and_layout(hold):
    x, y, w, at = np.random.default_rng(2).integers(1, 100, (4, 200)).astype(float)
    result = ks.smooth(hold(x), hold(y), 5, at=hold(at), weights=hold(w))
    assert_allclose(result, ks.smooth(x, y, 5, at=at, weights=w), rtol=1e-12)


def test_memory_mapped_input_and_output(tmp_path):
    _, x, y = whole_numbers(3)
    np.save(tmp_path / "data.npy", [x, y])
    data = np.load(tmp_path / "data.npy", mmap_mode="r")
    out = np.memmap(tmp_path / "out", float, "w+", shape=len(x))
    assert ks.smooth(*data, 50, out=out) is out
    assert_array_equal(out, ks.smooth(x, y, 50))


def test_inputs_are_not_changed():
    arrays = np.random.default_rng(4).uniform(1, 9, (4, 500))
    arrays[1, 7] = np.nan
    before = arrays.copy()
    ks.smooth(*arrays[:2], 1, at=arrays[2], weights=arrays[3], nan_policy="omit")
    assert_array_equal(arrays, before)


def test_no_x_and_a_column_of_x():
    _, _, y = whole_numbers(5, 50)
    expected = ks.smooth(np.arange(50), y, 2)
    assert_same(ks.smooth(None, y, 2), expected)
    assert_same(ks.smooth(np.arange(50)[:, None], y, 2, at=np.arange(50)[:, None]), expected)


@pytest.mark.parametrize("x_unit", ["D", "12h", "s", "ns"])
@pytest.mark.parametrize("at_unit", ["h", "ms", "ns"])
def test_times_in_different_units(x_unit, at_unit):
    _, _, y = whole_numbers(6, 50)
    hours = np.arange(0, 49 * 24, 7)
    start = np.datetime64("1961-03-01")
    x = (start + np.arange(50).astype("m8[D]")).astype(f"M8[{x_unit}]")
    at = (start + hours.astype("m8[h]")).astype(f"M8[{at_unit}]")
    result = ks.smooth(x, y, datetime.timedelta(hours=36), at=at)
    assert_same(result, ks.smooth(None, y, 1.5, at=hours / 24))


def test_python_datetimes_and_months():
    y, week = [1.0, 4.0, 2.0], np.timedelta64(4, "W")
    expected = ks.smooth([0, 31, 59], y, 28)
    assert_same(ks.smooth([datetime.date(2001, m, 1) for m in (1, 2, 3)], y, week), expected)
    assert_same(ks.smooth(np.arange("2001-01", "2001-04", dtype="M8[M]"), y, week), expected)
    zones = [datetime.timezone(datetime.timedelta(hours=h)) for h in range(3)]
    aware = [datetime.datetime(2001, h + 1, 1, h, tzinfo=zones[h]) for h in range(3)]
    assert_same(ks.smooth(aware, y, week), expected)
