"""How long Ctrl-C may have to wait: the longest CPU time between two checks for signals.

Usage: python bench internals/interrupts [--workers W] [--seconds S] [part of a case's name ...]

A timer's signal is always pending, and its handler notes the calling thread's CPU time. After S
seconds the handler raises, as Ctrl-C does, and the CPU time until the call has ended is shown too.
"""

import argparse
import signal
import time
import warnings
from collections.abc import Callable
from functools import partial
from types import FrameType

import numpy as np

import kernsmooth_core as ks

TARGET = 0.5  # seconds
Call = Callable[[], object]


def cases(workers: int) -> dict[str, Call]:
    rng, n = np.random.default_rng(0), 10**7
    x, y = rng.random(n), rng.normal(size=n)
    line, events, values = np.sort(x), (y > 0) * 1.0, rng.random(32 * 10**6)
    smooth = partial(ks.smooth, workers=workers, undefined="nan")
    fit = partial(ks.Regression, workers=workers, undefined="nan")
    density = partial(ks.Density, workers=workers)
    network = partial(ks.RBFNetwork, workers=workers)
    binomial, near = partial(smooth, family="binomial"), ks.Neighbors(0.5)

    def cloud(rows: int, axes: int) -> tuple[np.ndarray, np.ndarray]:
        return values[: rows * axes].reshape(rows, axes), y[:rows]

    plane, solid, wide = cloud(n, 2)[0], cloud(n, 3)[0], cloud(500_000, 64)[0]
    few, box = slice(10**6), (0, 1)
    return {
        "1d sort": lambda: smooth(x, y, 1e-6, kernel="tricube"),
        "1d sort with an outlier": lambda: smooth(np.r_[-1e300, x[1:] + 1], y, 1e-6, degree=0),
        "1d lowess": lambda: ks.lowess(x, y, workers=workers),
        "1d direct": lambda: smooth(line, y, 1, degree=3, method="direct"),
        "1d even": lambda: smooth(None, y, 1e5, degree=3),
        "1d columns": lambda: smooth(line[:500_000], wide, 1, method="direct"),
        "1d likelihood": lambda: binomial(line, events, 0.2, degree=2),
        "1d likelihood direct": lambda: binomial(line, events, 0.2, method="direct"),
        "1d quantile": lambda: ks.quantile(line, y, 0.5, 0.1, workers=workers),
        "1d quantile line": lambda: ks.quantile(line, y, 0.5, 1, degree=1, workers=workers),
        "1d median": lambda: ks.quantile(line, y, 0.5, 0.1, kernel="uniform", workers=workers),
        "1d std": lambda: ks.std(line, line + y / 1e3, 0.1, degree=1, workers=workers),
        "1d period": lambda: smooth(x, y, 0.1, period=1),
        "1d default": lambda: smooth(x, y),
        "1d default rough": lambda: smooth(None, np.sin(np.arange(n) / 5) + y / 9),
        "1d default robust": lambda: smooth(line, y, weights=1 + x, robust=1),
        "1d default counts": lambda: binomial(line, events),
        "1d interval": lambda: fit(x, y, 0.01).interval(x[:99], simultaneous=True),
        "1d density selector": lambda: density(y).grid(),
        "1d density likelihood": lambda: density(x[:999], 1, bounds=box, boundary="likelihood").pdf(
            x
        ),
        "1d density linear": lambda: density(x, 0.1, bounds=box, boundary="linear").pdf(x),
        "1d density quantiles": lambda: density(y, 0.1).ppf(x),
        "1d density interval": lambda: density(x, 0.1, bounds=box).interval(x),
        "nd tiles": lambda: smooth(plane, y, 0.001),
        "nd few tiles": lambda: smooth(plane, y, 1),
        "nd tree": lambda: smooth(solid, y, 1),
        "nd neighbors": lambda: smooth(solid, y, near),
        "nd likelihood": lambda: binomial(solid, events, 1),
        "nd 64 columns": lambda: smooth(wide, y[: len(wide)], 9),
        "nd 64 columns likelihood": lambda: binomial(wide, events[: len(wide)], 9),
        "nd many series": lambda: smooth(plane[:500_000], wide, 1, kernel="tricube"),
        "nd weights": lambda: fit(wide, y[: len(wide)], 9).equivalent_weights(wide[0]),
        "nd matrix": lambda: smooth(solid, y, np.eye(3)),
        "nd selector": lambda: smooth(plane, y),
        "nd interval": lambda: fit(plane[few], y[few], 0.01).interval(simultaneous=True),
        "nd density selector": lambda: density(plane).grid(),
        "nd density bounds": lambda: density(solid[few], 0.3, bounds=box).interval(solid[few]),
        "rbf auto": lambda: network(wide[:3000], y[:3000], wide[:3000]),
        "rbf rows": lambda: network(plane, y, 20),
        "rbf k-means": lambda: network(*cloud(16_000, 16), 2000, 1.0),
        "rbf solve": lambda: network(*cloud(3000, 2), plane[:2000], 0.01),
        "rbf optimize": lambda: network(*cloud(4000, 5), 200, 0.3, optimize=True),
    }


def watch(call: Call, seconds: float) -> tuple[float, str, float]:
    """The longest stretch, where it ended, and the time that stopping took."""
    start = last = time.thread_time()
    longest, stopped = (0.0, ""), 0.0

    def note(_: int, frame: FrameType | None) -> None:
        nonlocal last, longest, stopped
        now, place = time.thread_time(), ""
        while frame and not place:
            if frame.f_globals.get("__name__", "").startswith("kernsmooth_core"):
                place = f"{frame.f_globals['__name__']}:{frame.f_lineno}"
            frame = frame.f_back
        last, longest = now, max(longest, (now - last, place))
        if now - start > seconds and not stopped:
            stopped = time.process_time()
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, note)
    signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
    try:
        call()
    except KeyboardInterrupt:
        return *longest, time.process_time() - stopped
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return *longest, 0.0


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("names", nargs="*", default=[""])
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    for name, call in cases(given.workers).items():
        if any(part in name for part in given.names):
            stretch, place, ending = watch(call, given.seconds)
            verdict = "ok" if max(stretch, ending) < TARGET else "MISSED"
            print(
                f"{name:26}{stretch:6.2f} s, to stop {ending:4.2f} s  {verdict:7}{place}",
                flush=True,
            )
