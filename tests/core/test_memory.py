"""Awkward sizes, for the sanitizers to watch, and allocations that fail."""

import ctypes
import gc
import os
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import table
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reference import COMPACT, KERNELS

import kernsmooth_core as ks

pytestmark = pytest.mark.numerical

# Round the width of a vector, a counted run, a leaf, a node, a track, a block and a chunk.
SIZES = sorted({size + d for size in (2, 4, 8, 16, 32, 512, 2048, 4096) for d in (-1, 0, 1)})
LARGE = [size + d for size in (32_768, 131_072, 262_144) for d in (-1, 0, 1)]


def assert_paths_agree(rng, n, q, kernel, width):
    x = np.arange(n, dtype=float) if rng.random() < 0.3 else rng.uniform(0, n, n)
    x = np.sort(x) if rng.random() < 0.6 else x
    at = None if q is None else rng.uniform(-1, n + 1, q)
    at = np.sort(at) if q and rng.random() < 0.6 else at
    y = rng.normal(size=(n, 5) if n < 5000 and rng.random() < 0.2 else n)
    options = {"kernel": kernel, "degree": int(rng.integers(4)), "undefined": "nan"}
    options |= {"side": rng.choice(["both", "both", "past"])}
    options |= {"weights": rng.uniform(1, 2, n) if rng.random() < 0.3 else None}
    near = kernel in COMPACT and rng.random() < 0.3
    bandwidth = ks.Neighbors(min(n, int(width))) if near else width
    result = ks.smooth(x, y, bandwidth, at=at, **options)
    rows = np.r_[: min(9, len(result)), -min(9, len(result)) : 0]
    direct = ks.smooth(
        x, y, bandwidth, at=(x if q is None else at)[rows], method="direct", **options
    )
    assert_allclose(result[rows], direct, rtol=0, atol=1e-9)


@given(
    st.integers(0, 2**32),
    st.sampled_from(SIZES),
    st.sampled_from([None, None, None, 0, *SIZES]),
    st.sampled_from(KERNELS + 3 * KERNELS[:1]),
    st.sampled_from([1.1, 9.7, 150.3, 1e5]),
)
@settings(max_examples=400)
def test_small_awkward_sizes(seed, n, q, kernel, width):
    assert_paths_agree(np.random.default_rng(seed), n, q, kernel, width)


@pytest.mark.parametrize("n", LARGE)
def test_sizes_at_the_edges_of_chunks(n):
    for seed, (kernel, width) in enumerate(
        [("gaussian", 9.7), ("gaussian", 2e3), ("tricube", 2e3)]
    ):
        assert_paths_agree(np.random.default_rng([n, seed]), n, None, kernel, width)


def calls():
    """Between them, these reach every allocation. Each returns whether it had the memory."""
    rng = np.random.default_rng(0)
    x, y, w = rng.standard_t(2, 5000), rng.normal(size=5000), rng.integers(3, size=5000) * 1.0
    plane = np.c_[np.r_[1e9, y[1:]], y[::-1]]
    far = np.linspace(-500, 500, 99)

    def in_python(call):
        try:
            call()
        except MemoryError:
            return False
        return True

    def with_plan():
        with table.Plan(x, y * 1e300, 1, weights=w) as plan:
            return plan.status == 0 and min(plan(far)[0], plan.sums(0)[0]) != table.NO_MEMORY

    def with_stream(kernel):
        with table.Stream(9, kernel=kernel) as stream:
            return stream.status == 0 and stream.update(np.sort(x), y, labels)[0] == 0

    labels, holes = w.astype(np.int64), np.where(w > 0, y, np.nan)
    omitting = {"nan_policy": "omit", "undefined": "nan"}
    yield with_plan
    yield lambda: with_stream("exponential")
    yield lambda: with_stream("gaussian")
    yield lambda: table.smooth_groups(x, y, 1, labels, w)[0] != table.NO_MEMORY
    yield lambda: table.smooth_nd(plane, y, [1, 1], plane[:3], w)[0] != table.NO_MEMORY
    yield lambda: table.density(x, 1, far, w, planned=True)[0] != table.NO_MEMORY
    yield lambda: table.smooth(x, y, 1e-160, x[::-1].copy())[0] != table.NO_MEMORY
    circle = {"kernel": "tricube", "period": 3, "robust": 2}
    few = (
        x[:300],
        np.maximum(y[:300], 1),
        ks.Neighbors(20),
        labels[:300],
        3,
        far,
        w[::-1].copy()[:300],
    )
    yield lambda: table.smooth_groups_at(*few, **circle)[0] != table.NO_MEMORY
    for call in (
        lambda: ks.smooth(x[:99] * 2**60 // 1e3, holes[:99], 2e15, period=1e16, **omitting),
        lambda: ks.Regression(x[:99], holes[:99], 1, by=labels[:99], **omitting)([1, np.nan, 0]),
        lambda: ks.smooth(x[:99], w[:99], 2, degree=2, derivative=2, family="poisson", **omitting),
        lambda: ks.smooth(x[:600], y[:1200].reshape(-1, 2), 0.1, at=far[::-1] / 99, **omitting),
        lambda: ks.Regression(x[:99], y[:99], 1, period=3, robust=1).equivalent_weights(0),
        lambda: ks.smooth(x, y, 1, undefined="nan"),
        lambda: ks.Regression(x[:99], y[:99] + 9 * (x[:99] > 0), robust=1).equivalent_weights(0),
        lambda: ks.smooth(x[:300], y[:300], weights=w[:300], period=3),
        lambda: ks.smooth(x[:99], w[:99], family="poisson", derivative=1, **omitting),
        lambda: ks.smooth(None, y[:140] + 9 * (np.arange(140) % 7 == 0)),
        lambda: ks.smooth(x[:99], y[:99], "fixed", robust=1, undefined="nan"),
        lambda: ks.smooth(None, y, 3),
        lambda: ks.smooth(None, y, 30),
        lambda: ks.smooth(None, np.tile(holes, 8).astype("f4"), 3, **omitting),
        lambda: ks.smooth(None, holes[:600].reshape(-1, 6), 0.7, **omitting),
        lambda: ks.smooth(np.arange(5000) << 50, holes, 2**58, kernel="uniform", **omitting),
        lambda: ks.smooth(x[:300], y[:300], 1, kernel="exponential"),
        lambda: ks.quantile(x[:600], y[:600], 0.5, 1, side="past"),
        lambda: ks.quantile(x[:600], y[:600], 0.5, 1, kernel="uniform", undefined="nan"),
        lambda: ks.quantile(x[:99], y[:99], 0.5, ks.Neighbors(9), degree=1),
        lambda: ks.std(x[:99], y[:99], 1, degree=1),
        lambda: ks.lowess(x[:999], y[:999], 0.3, 1),
        lambda: ks.smooth(x[:99], y.reshape(-1, 50)[:99], 0.1, undefined="nan"),
        lambda: ks.Regression(x, y, ks.Neighbors(9)).equivalent_weights(0),
        lambda: ks.smooth(x[:999], y[:999] > 0, 1, family="binomial", undefined="nan"),
        lambda: ks.smooth(plane[:99], y[:99], 1, undefined="nan"),
        lambda: ks.Density(plane, 1).pdf(plane[:999]),
        lambda: ks.RBFNetwork.from_coefficients(x[:9], 1, y[:9])(far),
        lambda: ks.Density(np.tile(x.clip(-9, 9), 8), 0.3).cdf(far),
        lambda: ks.Density(np.tile(x.clip(-9, 9), 8), 0.3).logpdf(far),
    ):
        yield lambda call=call: in_python(call)


def fail_each_allocation():
    watching, countdown, live = (
        ctypes.c_int.in_dll(ctypes.CDLL(None), name) for name in ("watching", "countdown", "live")
    )
    failures = 0
    for call in calls():
        for allocation in range(10**6):
            watching.value, countdown.value = 1, allocation
            succeeded = call()
            watching.value = 0
            if live.value:
                gc.collect()
            assert not live.value, f"a leak after failing allocation {allocation}"
            assert succeeded == (countdown.value >= 0), f"allocation {allocation} went unnoticed"
            if succeeded:
                break
            failures += 1
    print(failures)


@pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc" or "LD_PRELOAD" in os.environ,
    reason="replaces glibc's malloc, as a sanitizer does",
)
def test_failed_allocation_is_reported_and_leaks_nothing(tmp_path):
    source, library = Path(__file__).with_name("failing_malloc.c"), tmp_path / "failing.so"
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library, "-ldl"], check=True)
    environment = os.environ | {"LD_PRELOAD": str(library), "OPENBLAS_NUM_THREADS": "1"}
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    done = subprocess.run(
        [sys.executable, __file__], env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 100


if __name__ == "__main__":
    fail_each_allocation()
