"""A stream gives the causal smooth, however its batches are cut."""

import pickle

import designs
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import COMPACT, KERNELS

import kernsmooth_core as ks


@settings(max_examples=120)
@given(st.integers(0, 2**32 - 1), st.sampled_from(KERNELS + 3 * KERNELS[:1]), st.integers(0, 3))
@example(463286, "gaussian", 3)  # a burst so tight that samples beyond 12 bandwidths count
def test_any_cuts_give_the_batch_answer(seed, kernel, degree):
    rng = np.random.default_rng(seed)
    n, density = int(10 ** rng.uniform(1, 4.5)), 10 ** rng.uniform(0, 3.5)
    x = (
        np.sort(rng.choice(designs.DESIGNS[:-1])(rng, n, density))
        if seed % 4
        else np.arange(n) / 16
    )
    y = np.sin(x) + rng.normal(size=n)
    y, near = np.c_[y, -y] if seed % 3 == 0 else y, kernel in COMPACT and seed % 5 == 0
    bandwidth = ks.Neighbors(int(density) + 5) if near else 1.03
    stream, parts = ks.Stream(bandwidth, kernel=kernel, degree=degree), []
    cuts = np.r_[rng.integers(n, size=rng.integers(9)), rng.integers(n) + np.arange(30)]
    for rows in np.split(np.arange(n), np.sort(cuts.clip(0, n - 1))):
        parts.append(stream.update(x[rows], y[rows]))
        stream = pickle.loads(pickle.dumps(stream)) if rng.random() < 0.1 else stream
    expected = ks.smooth(x, y, bandwidth, kernel=kernel, degree=degree, side="past")
    assert_allclose(np.concatenate(parts), expected, rtol=0, atol=5e-10)


def test_single_samples_times_and_counting():
    y = np.random.default_rng(0).normal(size=3000)
    expected, start = (
        ks.smooth(None, y, 40, side="past"),
        np.datetime64("2024-01-01T00:00:00.000000001"),
    )
    counted, timed = ks.Stream(40), ks.Stream(np.timedelta64(40, "ns"))
    assert_allclose([counted.update(None, value) for value in y], expected, atol=1e-10)
    results = [timed.update(start + np.timedelta64(i, "ns"), value) for i, value in enumerate(y)]
    assert_allclose(results, expected, atol=1e-10)
    assert isinstance(results[0], np.float64)


def test_a_tie_in_a_later_batch_revises_nothing():
    stream = ks.Stream(1, degree=0)
    assert [stream.update(0, 1), stream.update(0, 3)] == [1, 2]


def test_a_huge_value_leaves_no_trace_and_the_state_stays_small():
    stream = ks.Stream(10)
    stream.update(None, [1e200])
    for _ in range(50):
        last = stream.update(None, np.full(10_000, 0.1))
    assert_array_equal(last, 0.1)
    assert len(pickle.dumps(stream)) < 6000


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([1, 5], [[0, 0]] * 2, "x has 1 backward value, at position 0"),
        ([5, 7, 6], [[0, 0]] * 3, "x has 1 backward value, at position 2"),
        ([5, np.nan], [[0, 0]] * 2, "x has 1 missing value"),
        ([5, 6], [[0, 0], [0, np.nan]], r"y has 1 missing value, at position \(1, 1\)"),
        ([5], [[0, 1e300]], "y has 1 huge value"),
        ([5, 6], [[0, 0]], "y has shape"),
        ([5, 6], [0, 0], "had"),
        (np.r_[5:5000, 0], np.zeros((4996, 2)), "backward"),
    ],
)
def test_a_bad_batch_changes_nothing(x, y, message):
    stream = ks.Stream(2)
    stream.update([0, 1, 2], [[1, 2], [0, 5], [3, 3]])
    before = pickle.dumps(stream)
    with pytest.raises(ValueError, match=message):
        stream.update(x, y)
    assert pickle.dumps(stream) == before
    assert_array_equal(stream.update(3, [1, 1]), pickle.loads(before).update(3, [1, 1]))


def test_a_bad_first_batch_fixes_no_unit():
    stream = ks.Stream(2)
    with pytest.raises(TypeError, match="timedelta"):
        stream.update(np.datetime64("2024-01-01"), 1)
    with pytest.raises(ValueError, match="backward"):
        stream.update([1, 0], [[1], [1]])
    assert stream.update(0, 7) == 7
    for bandwidth in ("auto", 0, ks.Neighbors(0.5)):
        with pytest.raises(ValueError, match=r"bandwidth|Neighbors"):
            ks.Stream(bandwidth)
