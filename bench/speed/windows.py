"""Other kernels, windows and shapes of data beside pandas, SciPy and fastlowess.

Usage: python bench speed/windows [--size N] [section ...]
"""

import time
from functools import partial
from multiprocessing import get_context
from resource import RUSAGE_SELF, getrusage

import numpy as np
from measure import Floats, errors, formula, heading, main, race, row, series, times

import kernsmooth_core as ks

smooth = partial(ks.smooth, workers=1)


def rolling(n: int) -> None:
    import pandas as pd

    x, y = series(n)
    mean = pd.Series(y, pd.to_datetime((x * 1e9).astype(np.int64))).rolling("1000s").mean
    columns = ("ours, ns", "pandas, ns", "pandas / ours", "our error")
    heading(f'Beside `rolling("1000s").mean()`, n = {n:,}', "fit, 1,000 per bandwidth", *columns)
    for kernel, degree in (("epanechnikov", 1), ("tricube", 1), ("gaussian", 3)):
        call = partial(smooth, x, y, 1000, kernel=kernel, degree=degree)
        ours, theirs = race(call, mean)
        (error,) = errors([call()], x, y, 1000, kernel, degree)
        speeds = (f"{ours / n * 1e9:.1f}", f"{theirs / n * 1e9:.1f}", f"{theirs / ours:.2f}")
        row(f"{kernel}, degree {degree}", *speeds, f"{error:.0e}")


def widths(n: int) -> None:
    x, y = series(n)
    sizes = (3, 30, 1000, 100_000)
    heading("ns a point, by samples per bandwidth", "fit", *(f"{size:,}" for size in sizes))
    for label, options in {
        "Epanechnikov, degree 1": {"kernel": "epanechnikov"},
        "tricube, degree 2": {"kernel": "tricube", "degree": 2},
        "Gaussian, degree 3": {"degree": 3},
        "Epanechnikov, degree 1, past": {"kernel": "epanechnikov", "side": "past"},
        "Gaussian, degree 1, past": {"side": "past"},
    }.items():
        found = race(*(partial(smooth, x, y, size, **options) for size in sizes), rounds=2)
        row(label, *(f"{seconds / n * 1e9:.0f}" for seconds in found))
    found = race(*(partial(smooth, x, y, ks.Neighbors(2 * size)) for size in sizes), rounds=2)
    row("`Neighbors`, degree 1", *(f"{seconds / n * 1e9:.0f}" for seconds in found))


def even(n: int) -> None:
    from scipy.ndimage import gaussian_filter1d
    from scipy.signal import oaconvolve

    x, y = np.arange(n, dtype=float), series(n)[1]
    columns = ("ours, ns", "`gaussian_filter1d`", "`oaconvolve`", "speed-up on the better")
    heading("Evenly spaced, Gaussian, degree 1", "sigma", *columns, "our error", "its error")
    for sigma in (3, 30, 1000):
        taps = np.exp(-0.5 * (np.arange(-4 * sigma, 4 * sigma + 1) / sigma) ** 2)
        calls = [
            partial(smooth, None, y, sigma),
            partial(gaussian_filter1d, y, sigma),
            partial(oaconvolve, y, taps / taps.sum(), "same"),
        ]
        found = race(*calls, rounds=2 if sigma > 100 else 7)
        better = 1 + int(found[2] < found[1])
        # SciPy pads the ends, so only the interior says how exact its filter is.
        inner = errors([calls[0](), calls[better]()], x, y, sigma, ends=False)
        speeds = (f"{seconds / n * 1e9:.1f}" for seconds in found)
        row(f"{sigma:,}", *speeds, times(found[better] / found[0]), *(f"{e:.0e}" for e in inner))


def lowess(_: int) -> None:
    from fastlowess import Lowess

    columns = ("ours, ms", "fastlowess, ms", "speed-up", "our error", "its error")
    heading("LOWESS, frac 0.1, 3 passes", "n", *columns)
    for n, label, options in (
        (20_000, "`delta=0`", {"delta": 0.0}),
        (1_000_000, "interpolating", {}),
    ):
        x, y = series(n)
        peer = partial(Lowess, fraction=0.1, **options)
        ours, theirs = race(
            partial(ks.lowess, x, y, 0.1, 3, workers=1), partial(peer(iterations=3).fit, x, y)
        )
        # The peer's robust scale and padding are its own, so compare plain fits in the interior.
        plain = [ks.lowess(x, y, 0.1, 0), np.asarray(peer(iterations=0).fit(x, y).y)]
        rows = np.random.default_rng(1).integers(n // 10, n - n // 10, 20)
        exact = [nearest_fit(x, y, n // 10, x[i]) for i in rows]
        error = (f"{np.abs(fit[rows] - exact).max() / np.ptp(y):.0e}" for fit in plain)
        speeds = (f"{ours * 1e3:.1f}", f"{theirs * 1e3:.0f}", times(theirs / ours))
        row(f"{n:,}, {label}", *speeds, *error)


def nearest_fit(x: Floats, y: Floats, k: int, a: float) -> float:
    return formula(x, y, np.partition(np.abs(x - a), k - 1)[k - 1], a, "tricube")[0]


def columns(n: int) -> None:
    x = series(n // 100)[0]
    y = np.random.default_rng(2).normal(size=(len(x), 200))
    heading("200 columns, 3 samples per bandwidth", "order", "ns a value", "a loop", "speed-up")
    apart = np.ascontiguousarray(y.T)
    for order in "CF":
        ours, loop = race(
            partial(smooth, x, np.asarray(y, order=order), 3),
            lambda: [smooth(x, column, 3) for column in apart],
        )
        row(order, f"{ours / y.size * 1e9:.1f}", f"{loop / y.size * 1e9:.1f}", times(loop / ours))


def band_cost(kernel: str, width: float, n: int) -> tuple[float, float]:
    """Seconds of CPU, and the growth of the peak resident memory in bytes, in a fresh process."""
    rng = np.random.default_rng(3)
    x, y = rng.random(n), rng.normal(size=n)
    ks.Regression(x[:200], y[:200], 0.1, period=1).interval(0.5)  # for the imports
    fit = ks.Regression(x, y, width, kernel=kernel, period=1, workers=1)
    before, start = getrusage(RUSAGE_SELF).ru_maxrss, time.process_time()
    fit.interval()
    return time.process_time() - start, (getrusage(RUSAGE_SELF).ru_maxrss - before) * 1024


def circle(n: int) -> None:
    sizes = n // 100, n // 10
    names = (*(f"µs a sample, n = {size:,}" for size in sizes), "peak bytes a sample")
    heading("A band at every sample, with `period`", "kernel", "bandwidth, periods", *names)
    for kernel, width in (
        *(("gaussian", width) for width in (1 / 16, 1 / 8, 1 / 4, 1)),
        ("epanechnikov", 0.6),
        ("tricube", 0.6),
    ):
        with get_context("forkserver").Pool(1, maxtasksperchild=1) as pool:
            costs = [pool.apply(band_cost, (kernel, width, size)) for size in sizes]
        speeds = (f"{cost[0] / size * 1e6:.1f}" for cost, size in zip(costs, sizes, strict=True))
        row(kernel, f"{width:g}", *speeds, f"{costs[1][1] / sizes[1]:.0f}")


if __name__ == "__main__":
    main(__doc__, 2_000_000, rolling, widths, even, lowess, columns, circle)
