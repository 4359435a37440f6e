"""What each path of src/shared/paths.pxi gains: its own kind of work, with it on and with it off.

Times are CPU times on one thread. A path that gains under 1.3x is not worth its code.
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
from measure import Floats, heading, main, race, row, series

import kernsmooth_core as ks
from kernsmooth_core import _core

Work = Callable[[], object]

smooth = partial(ks.smooth, workers=1, undefined="nan")
trailing = partial(smooth, kernel="uniform", side="past", degree=0)


def density(x: Floats, bandwidth: float, at: Floats) -> Floats:
    return ks.Density(x, bandwidth, workers=1).pdf(at)


def stream(x: Floats, y: Floats, bandwidth: float, kernel: str, steps: int) -> Floats:
    """The last samples arrive one by one."""
    fit = ks.Stream(bandwidth, kernel=kernel, workers=1)
    fit.update(x[:-steps], y[:-steps])
    return np.array([fit.update(a, b) for a, b in zip(x[-steps:], y[-steps:], strict=True)])


def workloads(n: int) -> dict[str, dict[str, Work]]:
    """For each path, the work that it exists for. The tests run the first of each at a small n."""
    rng = np.random.default_rng(0)
    x, y = series(n)
    even, shuffled, few = np.arange(1.0 * n), rng.permutation(x), slice(n // 10)
    grid, columns = np.linspace(0, n, 1000), rng.normal(size=(n // 20, 50))
    counts, peaked = 1.0 * (rng.normal(size=n) < y), rng.normal(size=n)
    cluster, around = np.sort(peaked), np.linspace(-30, 30, n // 100)
    plane, solid = rng.normal(size=(n // 5, 2)), rng.normal(size=(n // 50, 3))
    in_solid = partial(smooth, solid, y[: len(solid)], 0.4, at=solid[:1000])
    return {
        "shared_weights": {"50 columns, h = 3": partial(smooth, x[: n // 20], columns, 3)},
        "masked_columns": {
            "50 columns, 5% missing, h = 3": partial(
                smooth, x[: n // 20], np.where(columns > 1.6, np.nan, columns), 3, nan_policy="omit"
            )
        },
        "cell_grid": {"unsorted, h = n / 100": partial(smooth, shuffled, y, n / 100)},
        "cell_variances": {
            f"h = {h}": lambda h=h: 1 / ks.Regression(x, y, h, workers=1).effective_samples()
            for h in (100, 10, 1000)
        },
        "trailing_mean": {"of 1,000": partial(trailing, None, y, 999)},
        "running_quantile": {
            "h = 500": partial(ks.quantile, x, y, 0.5, 500, kernel="uniform", workers=1)
        },
        "running_spread": {
            "h = 20": partial(ks.std, x, y, 20, kernel="exponential", side="past", workers=1)
        },
        "box_lags": {"past, h = 20": partial(trailing, x, y, 20)},
        "two_stage_filter": {f"even, h = {h}": partial(smooth, even, y, h) for h in (30, 10, 100)},
        "even_filter": {
            "even, tricube, h = 20": partial(smooth, even, y, 20, kernel="tricube"),
            "even, h = 3": partial(smooth, even, y, 3),
        },
        "single_query": {
            "a stream, h = 1,000": partial(stream, x[few], y[few], 1000, "gaussian", 1000),
            "a fit, h = 10": lambda: list(map(ks.Regression(x[few], y[few], 10), x[few])),
        },
        "masked_filter": {
            "even, 1% missing, h = 3": partial(
                smooth, even, np.where(rng.random(n) < 0.01, np.nan, y), 3, nan_policy="omit"
            )
        },
        "sorted_cells": {"h = 100": partial(smooth, x, y, 100)},
        "cut_gaussian": {"past, h = 1,000": partial(smooth, x, y, 1000, side="past")},
        "recursions": {"h = 100": partial(smooth, x[few], y[few], 100, kernel="exponential")},
        "recursion_blocks": {
            "past, h = 100": partial(smooth, x, y, 100, kernel="exponential", side="past")
        },
        "box_sums": {"past, h = 1,000": partial(smooth, x, y, 1000, kernel="uniform", side="past")},
        "sliding_sums": {"tricube, h = 1,000": partial(smooth, x, y, 1000, kernel="tricube")},
        "short_window": {"tricube, h = 10": partial(smooth, x, y, 10, kernel="tricube")},
        "cells_2d": {"2 axes": partial(smooth, plane, y[: n // 5], 0.5, at=plane[:2000])},
        "running_sums": {
            "3 axes, a mean": partial(in_solid, degree=0),
        },
        "query_boxes": {
            "a column of 0 and 1": partial(smooth, np.c_[y, y > 0][:2000], y[:2000], 0.1)
        },
        "normal_equations": {"3 axes, a plane": in_solid},
        "proxy_tree": {
            "tricube, h = n / 10, 1,000 queries": partial(
                smooth, x, y, n / 10, kernel="tricube", at=grid
            ),
        },
        "subcell_moments": {
            "unsorted density": partial(density, peaked, 0.05, np.linspace(-3, 3, 1000))
        },
        "partial_sort": {
            "unsorted, normal x": partial(smooth, peaked, y, 0.05, at=np.linspace(-5, 5, 1000))
        },
        "cell_interpolation": {"h = 3,000": partial(smooth, x, y, 3000)},
        "light_fringes": {
            f"tricube, h = n / 3, at 1 in {k} samples": partial(
                smooth, x, y, n / 3, kernel="tricube", at=x[::k]
            )
            for k in (1, 8)
        },
        "proxies": {
            "beside a cluster": partial(smooth, cluster[::10], y[few], 1, at=around, degree=0)
        },
        "direct_interpolation": {
            "binomial, h = 300": partial(smooth, x[few], counts[few], 300, family="binomial")
        },
        "flat_runs": {
            "a step": partial(smooth, x[few], x[few] > x[few].mean(), 10, family="binomial")
        },
        "nearby_samples": {
            f"h = {h}": partial(smooth, x[few], y[few], h, at=x[few] + 0.3) for h in (0.1, 0.3)
        },
        "fused_gaussian": {"3 axes, a mean": partial(in_solid, degree=0)},
    }


def without(paths: list[str], work: Work) -> object:
    with _core.PathRecord(off=paths):
        return work()


def compare(path: str, label: str, work: Work) -> None:
    with _core.PathRecord() as record:
        work()
    on, off = race(work, partial(without, [path], work), clock=time.process_time)
    used = f"{record.counts[path]:,}"
    row(path, label, used, f"{1e3 * on:.1f}", f"{1e3 * off:.1f}", f"{off / on:.2f}x")


COLUMNS = "Path", "Work", "Count", "On, ms", "Off, ms", "Gain"


def gains(n: int) -> None:
    heading(f"Each path on its own work, n = {n:,}", *COLUMNS)
    for path, works in workloads(n).items():
        for label, work in works.items():
            compare(path, label, work)


def crossovers(n: int) -> None:
    """A count of 0 shows that the path was not chosen."""
    heading(f"Round the thresholds of src/shared/costs.pxi, n = {n:,}", *COLUMNS)
    x, y = series(n)
    even, shuffled = np.arange(1.0 * n), np.random.default_rng(0).permutation(x)
    columns = np.random.default_rng(0).normal(size=(n // 20, 50))
    sweeps = {
        "sorted_cells": (partial(smooth, x, y), (1, 2, 3, 5)),
        "cell_interpolation": (partial(smooth, x, y), (20, 40, 80, 160)),
        "sliding_sums": (partial(smooth, x, y, kernel="tricube"), (30, 60, 120)),
        "even_filter": (partial(smooth, even, y, kernel="tricube"), (70, 140, 160)),
        "two_stage_filter": (partial(smooth, even, y), (7, 8, 120, 130)),
        "cell_grid": (partial(smooth, shuffled, y), (n // 9000, n // 8000, n // 4000)),
        "shared_weights": (partial(smooth, x[: n // 20], columns), (6, 12, 18)),
    }
    for path, (work, bandwidths) in sweeps.items():
        for h in bandwidths:
            compare(path, f"h = {h}", partial(work, h))


if __name__ == "__main__":
    main(__doc__, 10**6, gains, crossovers)
