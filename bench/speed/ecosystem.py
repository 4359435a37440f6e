"""What pandas, scikit-learn, streams and Dask cost, beside the plain call."""

import resource
import time
from collections.abc import Callable
from functools import partial

import dask.array as da
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from measure import Floats, heading, main, race, row, series

import kernsmooth_core as ks
from kernsmooth_core.dask import smooth
from kernsmooth_core.sklearn import KernelDensity, KernelRegressor


def adapters(n: int) -> None:
    heading(f"n = {n:,}, 1,000 samples per bandwidth", "Adapter", "ms", "Plain call, ms", "Added")
    x, y = series(n)
    times = np.datetime64("2024-01-01", "us") + (x * 1e6).astype("m8[us]")
    zoned = pd.Series(y, pd.DatetimeIndex(times, tz="UTC").tz_convert("Europe/Berlin"))
    frame, column, one = pd.DataFrame({"x": x, "y": y}), x[:, None], {"workers": 1}
    for name, adapter, plain in (
        (
            "pandas columns",
            partial(ks.smooth, frame.x, frame.y, 1000, **one),
            partial(ks.smooth, x, y, 1000, **one),
        ),
        (
            "pandas, zoned index",
            partial(ks.smooth, zoned.index, zoned, "1000s", **one),
            partial(ks.smooth, times, y, np.timedelta64(1000, "s"), **one),
        ),
        (
            "KernelRegressor",
            lambda: KernelRegressor(1000, **one).fit(column, y).predict(column),
            lambda: ks.Regression(x, y, 1000, **one)(x),
        ),
        (
            "KernelDensity",
            lambda: KernelDensity(1000, **one).fit(column).score_samples(column),
            lambda: ks.Density(x, 1000, **one).logpdf(x),
        ),
    ):
        ours, theirs = race(adapter, plain, rounds=25)
        row(name, f"{ours * 1e3:.1f}", f"{theirs * 1e3:.1f}", f"{ours / theirs - 1:.0%}")


def streams(n: int) -> None:
    heading(
        "A line: batches of 10,000 over one call's time; one sample over `np.mean` of 100",
        *(
            "Kernel",
            "Samples per bandwidth",
            "Batches",
            "Batches, even x",
            "One sample, us",
            "Over `np.mean`",
        ),
    )
    x, y = series(2 * n)
    even, hundred = np.arange(2.0 * n), np.ones(100)

    def fed(x: Floats, h: float, kernel: str) -> None:
        stream = ks.Stream(h, kernel=kernel, workers=1)
        for i in range(0, len(x), 10_000):
            stream.update(x[i : i + 10_000], y[i : i + 10_000])

    for kernel, h in [
        (k, h) for k in ("gaussian", "epanechnikov") for h in (3, 100, 1200, 100_000)
    ]:
        ratios = []
        for axis in (x, even):
            whole = partial(ks.smooth, axis, y, h, kernel=kernel, side="past", workers=1)
            ratios.append(np.divide(*race(partial(fed, axis, h, kernel), whole, rounds=3)))
        stream = ks.Stream(h, kernel=kernel)
        stream.update(x[:-15_000], y[:-15_000])
        rest = iter(zip(x[-15_000:].tolist(), y[-15_000:].tolist(), strict=True))
        single, mean = race(
            lambda s=stream, rest=rest: [s.update(*next(rest)) for _ in range(3000)],
            lambda: [np.mean(hundred) for _ in range(3000)],
        )
        row(
            kernel,
            f"{h:,}",
            *(f"{r:.2f}" for r in ratios),
            f"{single / 3e-3:.0f}",
            f"{single / mean:.1f}",
        )


def drift(n: int) -> None:
    heading(
        "A stream of a repeating signal",
        "Samples",
        "s",
        "Last batch's largest change from the second's",
    )
    y = 1e3 + np.random.default_rng(0).normal(size=n)
    stream, start = ks.Stream(3), time.perf_counter()
    second = [stream.update(None, y) for _ in range(2)][1]
    for _ in range(998):
        last = stream.update(None, y)
    row(f"{1000 * n:,}", f"{time.perf_counter() - start:.0f}", f"{np.abs(last - second).max():.0e}")


def noise(block: Floats) -> Floats:
    """Quick to make, so that it hides little of the time of smoothing."""
    return np.resize(np.random.default_rng(0).random(10_007), len(block))


def jittered(block: Floats) -> Floats:
    return np.add(block, steps := noise(block), out=steps)


def timed(call: Callable[[], object]) -> float:
    return race(call, rounds=1)[0]


def cluster(n: int) -> None:
    heading(
        f"{500 * n:,} irregular points in chunks of {4 * n:,}, on two workers; ns a point",
        *(
            "Samples per bandwidth",
            "In all",
            "Making the data",
            "The rest",
            "In memory, two threads",
        ),
        "Largest worker, MB",
    )
    size, chunks = 500 * n, 4 * n
    x = da.arange(size, chunks=chunks, dtype=float).map_blocks(jittered)
    y = da.empty(size, chunks=chunks).map_blocks(noise)
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 40}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as local,
        Client(local) as client,
    ):
        part = x[: 5 * chunks].compute(scheduler="sync"), y[: 5 * chunks].compute(scheduler="sync")
        smooth(x[:chunks], y[:chunks], 30).max().compute()
        making = timed((x.max() + y.max()).compute) / size * 1e9
        for h in (30, 1000):
            total = timed(lambda h=h: smooth(x, y, h).max().compute()) / size * 1e9
            plain = race(partial(ks.smooth, *part, h, workers=2))[0] / (5 * chunks) * 1e9
            peaks = client.run(lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
            figures = (f"{ns:.1f}" for ns in (total, making, total - making, plain))
            row(f"{h:,}", *figures, f"{max(peaks.values()) / 1024:.0f}")


if __name__ == "__main__":
    main(__doc__, 1_000_000, adapters, streams, drift, cluster)
