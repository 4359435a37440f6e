"""A stream gives the causal smooth, however its batches are cut."""

import pickle

import designs
import numpy as np
import pytest
import table
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import COMPACT, KERNELS

import kernsmooth_core as ks

pytestmark = pytest.mark.numerical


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
    for bandwidth in ("fixed", 0, ks.Neighbors(0.5)):
        with pytest.raises(ValueError, match=r"bandwidth|Neighbors"):
            ks.Stream(bandwidth)


@settings(max_examples=120)
@given(st.integers(0, 2**32 - 1), st.sampled_from(KERNELS + 3 * KERNELS[-1:]), st.integers(0, 3))
def test_holes_and_groups_give_the_batch_answer(seed, kernel, degree):
    rng = np.random.default_rng(seed)
    n = int(10 ** rng.uniform(1, 3.5))
    x = np.sort(rng.choice([designs.even, designs.clumps, designs.ties])(rng, n, 30))
    y = np.where(rng.random((n, 2)) < 0.2, np.nan, rng.normal(size=(n, 2)))
    x[rng.random(n) < 0.02] = np.nan
    y[0], x[0], x = 0, -1, None if seed % 5 == 0 else x
    labels = rng.choice(np.array(["a", "b", "c", None]), n, p=[0.8, 0.1, 0.05, 0.05])
    by, options = labels if seed % 3 else None, {"kernel": kernel, "degree": degree}
    h = ks.Neighbors(9) if kernel in COMPACT and seed % 7 == 0 else 1.03 if x is not None else 30.5
    stream, parts = ks.Stream(h, nan_policy="omit", **options), []
    for rows in np.split(np.arange(n), np.sort(rng.integers(n, size=rng.integers(30)))):
        parts.append(stream.update(*(None if v is None else v[rows] for v in (x, y, by))))
        stream = pickle.loads(pickle.dumps(stream)) if rng.random() < 0.1 else stream
    expected = ks.smooth(x, y, h, by=by, side="past", nan_policy="omit", undefined="nan", **options)
    assert_allclose(np.concatenate(parts), expected, rtol=0, atol=2e-9)


def test_the_exponential_kernel_keeps_a_fixed_state():
    sizes = set()
    for bandwidth in (3.0, 1e6):
        stream = ks.Stream(bandwidth, kernel="exponential")
        stream.update(None, np.random.default_rng(0).normal(size=100_000))
        sizes.add(len(pickle.dumps(stream)))
    assert len(sizes) == 1
    assert sizes.pop() < 1500


@pytest.mark.parametrize("kernel", ["exponential", "gaussian"])
def test_a_refused_batch_leaves_every_group_as_it_was(kernel):
    stream = ks.Stream(2, kernel=kernel, degree=0)
    stream.update([5, 0], [1, 2], by=["late", "early"])
    before = pickle.dumps(stream)
    with pytest.raises(ValueError, match="x has 1 backward value, at position 2"):
        stream.update([1, 1, 4], [7, 7, 7], by=["early", "new", "late"])
    with pytest.raises(ValueError, match="every batch"):
        stream.update(9, 1)
    with pytest.raises(ValueError, match="by has 1 missing value"):
        stream.update([9], [1], by=[None])
    assert pickle.dumps(stream) == before
    assert [stream.update(0, 4, by="early"), stream.update(0, 9, by="other")] == [3, 9]


@pytest.mark.parametrize("kernel", ["exponential", "tricube"])
def test_from_c(kernel):
    rng = np.random.default_rng(1)
    x, y, labels = np.arange(900.0), rng.normal(size=900), rng.integers(5, size=900) * 70
    with table.Stream(50, kernel=kernel) as stream:
        first = stream.update(x[:400], y[:400], labels[:400])
        for bad, status in ((0, table.BACKWARD), (np.nan, table.NOT_FINITE)):
            found, out = stream.update(np.r_[x[400:-1], bad], y[400:], labels[400:])
            assert (found, set(out)) == (status, {-7})
        assert stream.update(x[400:], y[400:], labels[400:] - 1)[0] == table.BAD_SIZE
        second = stream.update(x[400:], y[400:], labels[400:])
    assert first[0] == second[0] == table.OK
    expected = ks.smooth(x, y, 50, kernel=kernel, side="past", by=labels)
    assert_allclose(np.r_[first[1], second[1]], expected, rtol=0, atol=1e-10)
