"""The work that each path of src/shared/paths.pxi exists for."""

from collections.abc import Callable
from functools import partial

import numpy as np
from signals import Floats, series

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
        "quantile_tubes": {
            "h = 200": partial(ks.quantile, x[few], y[few], 0.9, 200, degree=1, workers=1)
        },
        "group_sweep": {
            "1,000 groups": partial(
                trailing, x, y, 2e4, kernel="exponential", by=np.arange(n) * 7 % 1000
            )
        },
        "box_moments": {"h = 20": partial(ks.std, x, y, 20, kernel="uniform", workers=1)},
        "decayed_moments": {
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
        "patches": {
            "far clusters": partial(smooth, plane + 1e4 * (plane[::-1] > 0), y[: n // 5], 1.0)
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
