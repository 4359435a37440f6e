"""Local quantiles and deviations, beside Bottleneck, Polars, pandas and statsmodels.

Times are ns a point for whole calls on one thread. A window is the bandwidth in samples.
"""

from .series import WINDOWS, compare, section, ticks  # it limits the peers' threads

# isort: split
from functools import partial

import bottleneck
import numpy as np
import pandas as pd
import polars as pl
from measure import Floats, heading, main, race, row, series, times
from signals import growth
from statsmodels.regression.quantile_regression import QuantReg

import kernsmooth_core as ks

quantile, std = partial(ks.quantile, workers=1), partial(ks.std, workers=1)


def quantiles(n: int) -> None:
    section("Quantiles of degree 0")
    t, y = ticks(n)
    for window in WINDOWS:
        ours = partial(quantile, None, y, 0.5, window, kernel="uniform", side="past")
        peer = partial(bottleneck.move_median, y, window + 1, min_count=1)
        same = "equal" if np.array_equal(ours(), peer()) else "not equal"
        compare(f"median of {window + 1:,}: move_median ({same})", n, ours, peer)
    for window in WINDOWS[:2]:
        for level in (0.5, 0.9):
            ours = partial(quantile, t, y, level, np.timedelta64(window, "ms"))
            by = pl.Series(t), f"{window}ms"
            peer = partial(pl.Series(y).rolling_quantile_by, *by, quantile=level)
            compare(f"Gaussian, {level}, {window:,}: rolling_quantile_by", n, ours, peer)


def centiles(n: int) -> None:
    heading(
        "A growth curve: three default centiles at every row, and z-scores of 10,000 new rows",
        *("Rows", "ms", "Over the default curve", "RMS error of z", "Below 3%", "Above 97%"),
    )
    rng = np.random.default_rng(1)
    for rows, runs in ((300, 100), (3000, 50), (n, 3)):
        found = []
        for _ in range(runs):
            (x, y, _), (at, new, truth) = growth(rng, rows), growth(rng, 10_000)
            scores = ks.Centiles(x, y).zscore(new, at)
            error = np.sqrt(np.mean((scores - truth) ** 2))
            found.append([error, np.mean(scores < -1.881), np.mean(scores > 1.881)])
        error, *tails = np.mean(found, axis=0)
        curve = partial(ks.smooth, x, y, workers=1)
        ours, plain = race(partial(quantile, x, y, [0.1, 0.5, 0.9]), curve)
        cells = f"{ours * 1e3:.0f}", f"{ours / plain:.1f}", f"{error:.3f}"
        row(f"{rows:,}", *cells, *(f"{tail:.1%}" for tail in tails))


def window_lines(x: Floats, y: Floats, bandwidth: float, at: Floats) -> Floats:
    """The check loss is linear, so scaling a row is weighting it. The window is 6 bandwidths."""
    found = []
    for a in at:
        near = np.abs(x - a) < 6 * bandwidth
        u = (x[near] - a) / bandwidth
        w = np.exp(-u * u / 2)
        found.append(QuantReg(w * y[near], np.c_[w, w * u]).fit(0.9).params[0])
    return np.array(found)


def lines(n: int) -> None:
    heading(
        "Degree 1, level 0.9, n = 10,000, 200 queries",
        *("Window", "Ours, ms", "QuantReg, ms", "Peer / ours", "Largest difference"),
    )
    x, y = series(10_000)
    at = np.linspace(x[0], x[-1], 200)
    for window in (100, 300, 1000):
        ours = partial(quantile, x, y, 0.9, window, at=at, degree=1)
        peer = partial(window_lines, x, y, window, at)
        mine, theirs = race(ours, peer, rounds=2)
        cells = f"{mine * 1e3:.1f}", f"{theirs * 1e3:.0f}", times(theirs / mine)
        row(f"{window:,}", *cells, f"{np.abs(ours() - peer()).max():.0e}")


def deviations(n: int) -> None:
    section("Deviations")
    x, y = series(n)
    for window in WINDOWS:
        ours = partial(std, None, y, window, kernel="exponential", side="past")
        peer = pd.Series(y).ewm(alpha=-np.expm1(-1 / window)).std
        compare(f"exponential, {window:,}: pandas ewm", n, ours, peer)
        ours = partial(std, None, y, window - 1, kernel="uniform", side="past")
        compare(f"uniform, {window:,}: pandas rolling", n, ours, pd.Series(y).rolling(window).std)
        mean = partial(ks.smooth, x, y, window, workers=1)
        compare(f"Gaussian, {window:,}: our smooth", n, partial(std, x, y, window), mean)


if __name__ == "__main__":
    main(__doc__, 10**6, centiles, quantiles, lines, deviations)
