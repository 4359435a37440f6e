"""Series as people hold them, beside Polars, pandas, Bottleneck, numbagg and SciPy.

Times are ns a point for whole calls on one thread. A window is the bandwidth in samples.
"""

import os

os.environ["POLARS_MAX_THREADS"] = os.environ["NUMBA_NUM_THREADS"] = "1"

from collections.abc import Callable
from functools import partial

import bottleneck
import numbagg
import numpy as np
import pandas as pd
import polars as pl
from measure import Floats, heading, main, race, row, series
from scipy.ndimage import gaussian_filter1d

import kernsmooth_core as ks

WINDOWS = 20, 1_000, 100_000
MILLISECOND = 1_000_000  # ticks between samples, on average

smooth = partial(ks.smooth, workers=1, undefined="nan")
past = partial(smooth, side="past")
ewma = partial(past, kernel="exponential", degree=0)
trailing = partial(past, kernel="uniform", degree=0)


def ticks(n: int) -> tuple[np.ndarray, Floats]:
    x, y = series(n)
    return np.datetime64("2024-01-01", "ns") + (x * MILLISECOND).astype("m8[ns]"), y


def compare(label: str, n: int, ours: Callable[[], object], peer: Callable[[], object]) -> None:
    mine, theirs = race(ours, peer, rounds=9)
    row(label, f"{mine / n * 1e9:.1f}", f"{theirs / n * 1e9:.1f}", f"{theirs / mine:.2f}")


def section(title: str) -> None:
    heading(title, "Work", "Ours", "Peer", "Peer / ours")


def exponential(n: int) -> None:
    section("The exponential kernel of the past")
    t, y = ticks(n)
    times, values = pl.Series(t), pl.Series(y)
    for window in WINDOWS:
        h = np.timedelta64(window, "ms")
        peer = partial(values.ewm_mean_by, times, half_life=f"{window * 693_147}ns")
        compare(f"mean on times, {window:,}: ewm_mean_by", n, partial(ewma, t, y, h), peer)
        compare(f"line on times, {window:,}: the same", n, partial(ewma, t, y, h, degree=1), peer)
        alpha, ours = -np.expm1(-1 / window), partial(ewma, None, y, window)
        compare(f"even x, {window:,}: ewm_mean", n, ours, partial(values.ewm_mean, alpha=alpha))
        peer = partial(numbagg.move_exp_nanmean, y, alpha=alpha)
        compare(f"even x, {window:,}: numbagg", n, ours, peer)


def rolling(n: int) -> None:
    section("The trailing mean")
    t, y = ticks(n)
    times, values = pl.Series(t), pl.Series(y)
    for window in WINDOWS:
        peer = partial(bottleneck.move_mean, y, window, min_count=1)
        compare(f"even x, {window:,}: Bottleneck", n, partial(trailing, None, y, window - 1), peer)
        ours = partial(trailing, t, y, np.timedelta64(window, "ms"))
        peer = partial(values.rolling_mean_by, times, f"{window}ms", closed="both")
        compare(f"times, {window:,}: rolling_mean_by", n, ours, peer)


def gaussian(n: int) -> None:
    section("The Gaussian of the past, beside our two-sided line")
    x, y = series(n)
    for degree in (1, 3):
        for window in WINDOWS:
            ours = partial(past, x, y, window, degree=degree)
            compare(f"degree {degree}, {window:,}", n, ours, partial(smooth, x, y, window))


def group_options(n: int) -> None:
    heading(
        "Groups of 100: time over that of the plain grouped call", "Options", "gaussian", "tricube"
    )
    rng = np.random.default_rng(0)
    x, by = np.sort(rng.uniform(0, 100, (n // 100, 100))).ravel(), np.arange(n // 100).repeat(100)
    y = np.sin(x / 9) + rng.normal(size=len(x))
    each = {"period": 100, "robust": 3, "at": np.linspace(0, 100, 100)}
    calls = [
        partial(smooth, x, y, h, by=by, kernel=k) for k, h in (("gaussian", 5), ("tricube", 15))
    ]
    for names in (*([name] for name in each), each):
        pairs = (race(call, partial(call, **{key: each[key] for key in names})) for call in calls)
        row(", ".join(names), *(f"{ours / plain:.1f}x" for plain, ours in pairs))


def held(n: int) -> None:
    section("A two-sided Gaussian line, beside ours on sorted float64")
    (x, y), t = series(n), ticks(n)[0]
    holes = np.where(np.random.default_rng(1).random(n) < 0.01, np.nan, y)
    for window in WINDOWS:
        h = np.timedelta64(window, "ms")
        forms = {
            "datetime64": partial(smooth, t, y, h),
            "pandas": partial(smooth, None, pd.Series(y, t), h),
            "float32": partial(smooth, x.astype("f4"), y.astype("f4"), window),
            "descending": partial(smooth, x[::-1].copy(), y[::-1].copy(), window),
            "1% missing": partial(smooth, x, holes, window, nan_policy="omit"),
        }
        for name, ours in forms.items():
            compare(f"{name}, {window:,}", n, ours, partial(smooth, x, y, window))


def two_filters(y: Floats, sigma: float) -> Floats:
    present = ~np.isnan(y)
    blur = partial(gaussian_filter1d, sigma=sigma, axis=0, mode="constant")
    return blur(np.where(present, y, 0)) / blur(1.0 * present)


def holes(n: int) -> None:
    section("Even x with missing values and sigma 3, beside two SciPy filters")
    rng, y = np.random.default_rng(1), series(n)[1]
    one = np.where(rng.random(n) < 0.01, np.nan, y)
    many = np.where(rng.random(n) < 0.05, np.nan, y).reshape(-1, 10_000)
    for name, values in (("1% missing", one), ("10,000 columns, 5% missing", many)):
        for degree in (0, 1):
            ours = partial(smooth, None, values, 3, degree=degree, nan_policy="omit")
            compare(f"{name}, degree {degree}", n, ours, partial(two_filters, values, 3))


if __name__ == "__main__":
    main(__doc__, 10**6, exponential, rolling, gaussian, group_options, held, holes)
