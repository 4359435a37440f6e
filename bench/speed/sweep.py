"""Every feature through every interface, worst first: its cost, and how that grows.

Usage: python bench speed/sweep [--sizes N ...] [--rows R] [part of a name ...]

The plain fit is a Gaussian line at the same samples, with the same bandwidth. That holds the root
of n samples. The growth is the time a point over that at the size before, which by default is a
tenth: 1 is linear, 1.25 is n log n, and 3.2 is a window for each query.
"""

import argparse
import ctypes as c
import time
import warnings
from collections.abc import Callable
from functools import partial
from operator import itemgetter

import numpy as np
import pandas as pd
import polars as pl
from measure import Floats, heading, race, row

import kernsmooth_core as ks
from kernsmooth_core import polars as expressions
from kernsmooth_core.sklearn import KernelDensity, KernelRegressor

from .capi import TABLE, loops

LONGEST = 150.0  # seconds that a call may be expected to take, at a linear growth
Calls = dict[str, Callable[[], object]]

smooth = partial(ks.smooth, workers=1, undefined="nan")
fit = partial(ks.Regression, workers=1, undefined="nan")
density = partial(ks.Density, workers=1)


def designs(n: int) -> dict[str, Floats]:
    """Mostly from 0 to 1."""
    rng = np.random.default_rng(n)
    x = rng.random(n)
    tied, skewed = np.sort(x * (n / 10) // 1 / (n / 10)), np.sort(rng.lognormal(-2, 1.5, n))
    return {
        "sorted": np.sort(x),
        "shuffled": x,
        "tied": tied,
        "skewed": skewed,
        "stray": np.r_[np.sort(x)[1:], 1e6],
        "clusters": np.sort(x + 1000 * rng.integers(3, size=n)),
        "five values": np.sort(x * 5 // 1 / 5),
    }


def features(x: Floats, y: Floats, h: float) -> Calls:
    n, events = len(x), y > 0
    near, grid = ks.Neighbors(round(h * n) * 2), np.linspace(0, 1, n)
    holes, labels = np.where(np.arange(n) % 50, y, np.nan), np.arange(n) % 10
    plane, box = np.c_[x, np.random.default_rng(1).random(n)], (0, None)
    side = round(n**0.5)
    field, past = np.resize(y, (side, side)), {"side": "past", "workers": 1, "undefined": "nan"}
    land = np.hypot(*np.indices(field.shape) - side / 2) < 0.3 * side
    ocean, plateau = np.where(land, np.nan, field), np.where(land, 0, 300 + field / 100)
    on_grid = partial(ks.smooth_grid, workers=1, nan_policy="omit", undefined="nan")
    lines = partial(ks.quantile, q=0.9, degree=1, workers=1, undefined="nan")
    return {
        "at n even points": lambda: smooth(x, y, h, at=grid),
        "degree 3": lambda: smooth(x, y, h, degree=3),
        "slope": lambda: smooth(x, y, h, derivative=1),
        "epanechnikov": lambda: smooth(x, y, h, kernel="epanechnikov"),
        "tricube": lambda: smooth(x, y, h, kernel="tricube"),
        "exponential": lambda: smooth(x, y, h, kernel="exponential"),
        "past": lambda: smooth(x, y, h, side="past"),
        "period": lambda: smooth(x, y, h, period=1),
        "weights": lambda: smooth(x, y, h, weights=1 + grid),
        "holes": lambda: smooth(x, holes, h, nan_policy="omit"),
        "by": lambda: smooth(x, y, h, by=labels),
        "robust": lambda: smooth(x, y, h, robust=2),
        "lowess": lambda: ks.lowess(x, y, workers=1),
        "neighbours": lambda: smooth(x, y, near),
        "neighbours, gaussian": lambda: smooth(x, y, near, kernel="gaussian"),
        "neighbours, exponential": lambda: smooth(x, y, near, kernel="exponential"),
        "binomial": lambda: smooth(x, events, h, family="binomial"),
        "binomial, neighbours": lambda: smooth(x, events, near, family="binomial"),
        "auto": lambda: smooth(x, y),
        "auto, neighbours": lambda: smooth(x, y, ks.Neighbors("auto")),
        "auto, binomial": lambda: smooth(x, events, family="binomial"),
        "auto, binomial, separable": lambda: smooth(x, x > 0.5, family="binomial"),
        "auto, binomial, neighbours": lambda: smooth(
            x, events, ks.Neighbors("auto"), family="binomial"
        ),
        "band": lambda: fit(x, y, h).interval(),
        "band, prediction": lambda: fit(x, y, h).interval(prediction=True),
        "band, simultaneous": lambda: fit(x, y, h).interval(simultaneous=True),
        "effective samples": lambda: fit(x, y, h).effective_samples(x),
        "stream": lambda: ks.Stream(h, workers=1).update(np.sort(x), y),
        "quantile": lambda: ks.quantile(x, y, 0.9, h, workers=1),
        "quantile, auto": lambda: ks.quantile(x, y, 0.9, workers=1),
        "quantile, line": lambda: lines(x, y, bandwidth=h),
        "quantile, line, fixed": lambda: lines(x, y, at=grid[:: n // 200 or 1]),
        "centiles": lambda: ks.Centiles(x, y, workers=1).zscore(),
        "monotone": lambda: smooth(x, y, monotone="increasing"),
        "auto, by": lambda: smooth(x, y, by=labels),
        "auto, band": lambda: fit(x, y).interval(),
        "auto, past": lambda: smooth(x, y, **past),
        "difference": lambda: fit(x, y, by=labels % 2).difference(0, 1),
        "sum, past": lambda: ks.sum(x, y, h, kernel="uniform", closed="left", **past),
        "corr, past": lambda: ks.corr(x, y, grid, h, kernel="exponential", **past),
        "std, past": lambda: ks.std(x, y, h, **past),
        "std, neighbours": lambda: ks.std(x, y, near, workers=1, undefined="nan"),
        "std, line": lambda: ks.std(x, y, h, kernel="uniform", degree=1, workers=1),
        "std": lambda: ks.std(x, y, h, workers=1),
        "std, auto": lambda: ks.std(x, y, workers=1),
        "density": lambda: density(x, h).pdf(x),
        "density, cdf": lambda: density(x, h).cdf(x),
        "density, ppf": lambda: density(x, h).ppf(grid),
        "density, band": lambda: density(x, h).interval(x),
        "density, region": lambda: density(x, h).region(0.9),
        "density, auto": lambda: density(x).pdf(x),
        "density, linear": lambda: density(x, h, bounds=box, boundary="linear").pdf(x),
        "density, likelihood, compact": lambda: density(
            x, h, kernel="epanechnikov", bounds=(0, x.max() + 1e-3), boundary="likelihood"
        ).pdf(x),
        "plane": lambda: smooth(plane, y, h**0.5 / 2),
        "plane, auto": lambda: smooth(plane, y),
        "plane, density": lambda: density(plane, h**0.5 / 2).grid(),
        "grid": lambda: on_grid(field, 3),
        "grid, auto": lambda: on_grid(field),
        "grid, large hole": lambda: on_grid(ocean, 3),
        "grid, plateaus": lambda: on_grid(plateau, 3),
        "network": lambda: ks.RBFNetwork(x, y, 5, workers=1)(x),
    }


def interfaces(x: Floats, y: Floats, h: float) -> Calls:
    series, frame, out = pd.Series(y, x), pl.DataFrame({"x": x, "y": y}), np.empty(len(x))
    pointers = [c.c_void_p(each.ctypes.data) for each in (x, y, out)]
    column = x[:, None]
    return {
        "pandas": lambda: smooth(series.index, series, h),
        "polars": lambda: frame.select(expressions.smooth("x", "y", h, workers=1, undefined="nan")),
        "scikit-learn": lambda: KernelRegressor(h, workers=1).fit(column, y).predict(column),
        "scikit-learn, density": lambda: (
            KernelDensity(h, workers=1).fit(column).score_samples(column)
        ),
        "C": lambda: (loops().smooth(TABLE, c.c_double(h), c.c_int64(len(x)), *pointers), out),
    }


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    first = time.perf_counter() - start
    return min(first, *race(call, rounds=min(int(0.1 / first), 5))) if first < 0.1 else first


def sweep(sizes: list[int], parts: list[str]) -> list[tuple[float, ...]]:
    found, each_point = [], {}
    for n in sizes:
        for design, x in designs(n).items():
            y, h = np.sin(9 * x) + np.random.default_rng(2).normal(size=n), 0.5 / n**0.5
            plain = seconds(partial(smooth, x, y, h))
            for name, call in (features(x, y, h) | interfaces(x, y, h)).items():
                if parts and not any(part in name for part in parts):
                    continue
                before = each_point.get((name, design), np.nan)
                if before * n > LONGEST:
                    print(
                        f"Skipped {name}, {design}, at {n:,}: {before * 1e6:.0f} us a point before"
                    )
                    continue
                taken = seconds(call)
                each_point[name, design] = taken / n
                found.append((taken / plain, name, design, n, taken, taken / n / before))
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10**4, 10**5])
    parser.add_argument("--rows", type=int, default=12)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    ks.show_config()
    rows = [
        each for each in sweep(arguments.sizes, arguments.parts) if each[3] == arguments.sizes[-1]
    ]
    for title, column in (("The costliest", 0), ("The quickest to grow", 5)):
        heading(title, "Call", "Worst x", "ms", "Over the plain fit", "Growth")
        worst = {each[1]: each for each in sorted(rows, key=itemgetter(column))}
        ranked = sorted(worst.values(), key=itemgetter(column), reverse=True)
        for ratio, name, design, _, taken, growth in ranked[: arguments.rows]:
            row(name, design, f"{taken * 1e3:,.0f}", f"{ratio:,.0f}", f"{growth:.1f}")
