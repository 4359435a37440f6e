"""Dask gives the answers that memory does, lazily."""

import os
import signal
from unittest.mock import patch

import dask
import dask.array as da
import dask.dataframe as dd
import designs
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, wait
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from reference import COMPACT, KERNELS

import kernsmooth_core as ks
from kernsmooth_core.dask import density, graph, smooth

pytestmark = pytest.mark.libraries

seeds, kernels = st.integers(0, 2**32 - 1), st.sampled_from(KERNELS + 4 * KERNELS[:1])


def problem(seed):
    """With holes in y, and chunks of any size from none."""
    rng = np.random.default_rng(seed)
    n = int(10 ** rng.uniform(1.5, 4))
    x = np.sort(rng.choice(designs.DESIGNS[:-1])(rng, n, 10 ** rng.uniform(0, 3)))
    y = np.sin(x)[:, None] + rng.normal(size=(n, 2))
    y[n // 3 : n // 3 + rng.integers(n // 2), 0] = np.nan
    rows = tuple(
        np.diff(
            np.sort(np.r_[0, n, rng.integers(n, size=4), n // 2 + rng.integers(3, size=3)])
        ).tolist()
    )
    weights = rng.lognormal(0, 3, n) * (rng.random(n) < 0.9) if seed % 2 else None
    return rng, x, y if seed % 3 else y[:, 0], rows, {"weights": weights, "nan_policy": "omit"}


@pytest.mark.parametrize("held", [np.inf, 0], ids=["handed on", "made again"])
@given(seeds, kernels, st.integers(0, 2), st.sampled_from(["both", "both", "past"]))
def test_halos_span_chunks_and_gaps(held, seed, kernel, degree, side):
    _, x, y, rows, options = problem(seed)
    options |= {"kernel": kernel, "degree": degree, "side": side, "undefined": "nan"}
    bandwidth = ks.Neighbors(9) if kernel in COMPACT and seed % 5 == 0 else 1.03
    with patch.object(graph, "HELD_BYTES", held):
        result = smooth(x, da.from_array(y, (rows, *y.shape[1:])), bandwidth, **options)
    assert result.chunks[0] == tuple(size for size in rows if size) or result.chunks[0] == rows
    assert_allclose(
        result.compute(scheduler="sync"), ks.smooth(x, y, bandwidth, **options), atol=1e-9
    )


def test_large_series_is_made_once_and_finished_as_it_comes(monkeypatch):
    monkeypatch.setattr(graph, "HELD_BYTES", 0)
    events = []

    def noted(block, event):
        events.append(event)
        return np.sin(block)

    y = da.arange(40_000.0, chunks=1000).map_blocks(noted, 1, meta=np.empty(0))
    result = smooth(None, y, 3).map_blocks(noted, -1, meta=np.empty(0)).compute(scheduler="sync")
    assert_allclose(result, np.sin(ks.smooth(None, np.sin(np.arange(40_000.0)), 3)), atol=1e-10)
    assert events.count(1) == 40
    assert np.cumsum(events).max() < 10


@settings(max_examples=70)
@given(seeds, kernels, st.sampled_from([(0, 0), (1, 0), (1, 1)]), st.booleans())
@example(49741, "gaussian", (1, 0), True)  # ties whose neighbours weigh 1e-35
def test_partial_sums_merge(seed, kernel, orders, extrapolate):
    rng, x, y, rows, options = problem(seed)
    at, order = (
        rng.permutation(designs.queries(rng, x, 12)),
        rng.permutation(len(x)) if seed % 7 else slice(None),
    )
    at, x, y = at[np.abs(at - x[len(x) // 2]) < 300], da.from_array(x[order], (rows,)), y[order]
    options |= {"kernel": kernel}
    logs = density(x, 1.03, at=at, log=True, **options).compute(scheduler="sync")
    assert_allclose(
        logs, ks.Density(np.asarray(x), 1.03, **options).logpdf(at), rtol=1e-13, atol=1e-10
    )
    options |= {
        "degree": orders[0],
        "derivative": orders[1],
        "extrapolate": extrapolate,
        "undefined": "nan",
    }
    result = smooth(x, y, 1.03, at=at, **options).compute(scheduler="sync")
    assert_allclose(
        result, ks.smooth(np.asarray(x), y, 1.03, at=at, **options), rtol=1e-7, atol=1e-9
    )


def test_frames_keep_their_labels():
    times = pd.date_range("2024-03-30", periods=500, freq="h", tz="Europe/Berlin")
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 2)), times, ["a", "b"])
    lazy = dd.from_pandas(frame, 7)
    assert_frame_equal(
        smooth(lazy.index, lazy, "2D").compute(), ks.smooth(times, frame, "2D"), check_freq=False
    )
    assert_allclose(smooth(None, lazy.a, "2D", at=times[:3]), ks.smooth(times, frame.a, "2D")[:3])
    assert_allclose(
        density(lazy, 0.3, at=[[0, 1]]), ks.Density(frame.to_numpy(), 0.3).pdf([[0, 1]])
    )
    assert_allclose(
        density(lazy.a, 0.3, at=0, bounds=(-5, 5)), ks.Density(frame.a, 0.3, bounds=(-5, 5)).pdf(0)
    )


@pytest.mark.parametrize("source", ["csv", "parquet", "divisions"])
@pytest.mark.parametrize("bandwidth", [0.5, 40])
def test_a_frame_from_files_takes_its_smooth_as_a_column(tmp_path, source, bandwidth):
    frame = pd.DataFrame(np.random.default_rng(0).random((1600, 4)), columns=list("yabc"))
    lazy = dd.from_pandas(frame := frame.assign(x=np.arange(1600.0)), 8)
    if source == "csv":  # each file's index starts from 0
        lazy = dd.read_csv(lazy.to_csv(tmp_path / "*.csv", index=False))
    else:
        lazy.to_parquet(tmp_path)
        lazy = dd.read_parquet(tmp_path, calculate_divisions=source == "divisions")
    expected = ks.smooth(frame.x, frame[["y", "a"]], bandwidth, weights=frame.b)
    both = smooth(lazy.x, lazy[["y", "a"]], bandwidth, weights=lazy.b)
    assert_allclose(both.compute(), expected)
    assert_allclose(both.a.head(), expected.a.head())
    if source == "csv":  # Dask may merge other partitions
        assert_allclose(both.partitions[3].compute(), expected[600:800])
    assert_allclose(both[both.a > 0.5].y.compute(), expected[expected.a > 0.5].y)
    assigned = lazy.assign(s=smooth(lazy.x, lazy.y, bandwidth, weights=lazy.b))
    assert_allclose(assigned[["x", "s"]].compute(), np.c_[frame.x, expected.y])
    assert_allclose(assigned[assigned.c > 0.5].s.compute(), expected.y[frame.c > 0.5])
    assert_allclose(
        smooth(lazy.x, lazy[["y", "a"]], bandwidth, weights=lazy.b, at=[7]), expected[7:8]
    )


def test_it_is_lazy_and_says_what_is_wrong():
    def refuse(*_, **__):
        raise AssertionError("computed")

    x = da.from_array(np.r_[5:10, 0:5], 5)
    with dask.config.set(scheduler=refuse):
        unsorted, far = smooth(x, x, 1), smooth(x, x, 1, at=[99], undefined="raise")
        for options in (
            {"bandwidth": "auto"},
            {"robust": 1},
            {"period": 3},
            {"at": [1], "degree": 2},
        ):
            with pytest.raises(ValueError, match="with Dask"):
                smooth(x, x, **{"bandwidth": 1, **options})
        with pytest.raises(ValueError, match="kernel must be"):
            smooth(x, x, 1, kernel="box")
        with pytest.raises(TypeError, match="at must be in memory"):
            smooth(x, x, 1, at=x)
    with pytest.raises(ValueError, match="x must be sorted"):
        unsorted.compute()
    with pytest.raises(ks.UndefinedEstimateError, match="extrapolate"):
        far.compute()
    with pytest.raises(ks.UndefinedEstimateError, match="5 of 5"):
        smooth(None, x, 0.1, kernel="uniform", derivative=1, undefined="raise").compute()


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_on_a_cluster_that_loses_a_worker(tmp_path, monkeypatch):
    monkeypatch.setattr(graph, "HELD_BYTES", 0)
    y, mark = np.random.default_rng(0).normal(size=40_000), tmp_path / "killed"

    def dying(block, block_id=None):
        if block_id == (5,) and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return block

    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster, Client(cluster):
        lazy = da.from_array(y, 4000)
        assert_allclose(density(lazy, 0.1, at=[0, 9]).compute(), ks.Density(y, 0.1).pdf([0, 9]))
        expected = ks.smooth(None, y, 500)
        wait(held := (lazy + 0).persist())
        assert_allclose(smooth(None, held, 500).compute(), expected, atol=1e-10)
        result = smooth(None, lazy, 500).map_blocks(dying, meta=y[:0]).compute()
    assert mark.exists()
    assert_allclose(result, expected, atol=1e-10)


def test_memory_maps_need_no_dask(tmp_path):
    y, out = (np.memmap(tmp_path / name, float, "w+", shape=100_000) for name in "ab")
    y[:] = np.random.default_rng(0).normal(size=len(y))
    assert ks.smooth(None, y, 30, out=out) is out
    assert_allclose(out, ks.smooth(None, np.array(y), 30))


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_new_index_is_x_in_a_frame_with_unused_columns(shuffled):
    rng = np.random.default_rng(0)
    t = rng.permutation(200) if shuffled else np.arange(200)
    table = pd.DataFrame({"t": t * 1.0, "y": rng.normal(size=200), "unused": 1})
    frame, ordered = dd.from_pandas(table, 4).set_index("t"), table.set_index("t").sort_index()
    expected = ks.smooth(ordered.index, ordered.y, 3)
    assert_allclose(smooth(frame.index, frame.y, 3).compute(), expected)
    assert_allclose(frame.assign(z=smooth(frame.index, frame.y, 3)).compute().z, expected)
    assert_allclose(smooth(frame.index, frame.y, 3, at=[50]), expected[50])
    assert_allclose(density(frame.index, 3, at=[50]), ks.Density(t, 3).pdf(50))


def test_chunks_of_unknown_size_are_paired_or_refused():
    x = da.arange(60.0, chunks=20)
    kept = x[x % 3 > 0]
    assert_allclose(smooth(kept, 2 * kept, 3).compute(), 2 * kept.compute())
    known = kept.compute()
    for pair in ((None, kept), (known, kept), (kept, known), (kept, da.from_array(known, 14))):
        with pytest.raises(ValueError, match="compute_chunk_sizes"):
            smooth(*pair, 3)


@pytest.mark.parametrize("frame", [False, True])
def test_tasks_are_named_by_what_they_compute(frame):
    def names(bandwidth=2, at=(1.0, 5.0), scale=1, **options):
        values = scale * np.arange(100.0)
        x = dd.from_pandas(pd.Series(values), 10) if frame else da.from_array(values, 10)
        at = np.array(at)
        return smooth(x, x, bandwidth, at=at, **options).name, density(
            x, bandwidth, at=at, **options
        ).name

    assert names() == names()
    others = names(3), names(at=(1.0, 6.0)), names(scale=2), names(kernel="uniform")
    assert len(set(sum(others, names()))) == 10


def test_x_in_memory_keeps_its_zone():
    times = pd.date_range("2024-03-30", periods=60, freq="h", tz="Europe/Berlin")
    y = np.random.default_rng(0).normal(size=60)
    expected, chunks = ks.smooth(None, y, 3), da.from_array(y, 25)
    assert_allclose(smooth(times, chunks, "3h"), expected)
    assert_allclose(smooth(times, chunks, "3h", at=times[50]), expected[50])
    with pytest.raises(TypeError, match="time zone"):
        smooth(times, chunks, "3h", at=times[50].tz_localize(None))
