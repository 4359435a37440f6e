"""What each path of src/shared/paths.pxi gains: its own kind of work, with it on and with it off.

Times are CPU times on one thread. A path that gains under 1.3x is not worth its code.
"""

import time
from functools import partial

import numpy as np
from measure import heading, main, race, row, series
from path_work import Work, smooth, without, workloads

from kernsmooth_core import _core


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
        "sliding_sums": (partial(smooth, x, y, kernel="tricube"), (25, 40, 80)),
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
