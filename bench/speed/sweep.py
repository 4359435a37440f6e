"""Every feature through every interface, worst first: its time over that of the plain fit.

Usage: python bench speed/sweep [--sizes N ...] [--rows R] [part of a name ...]

The plain fit is a Gaussian line at the same samples, with the same bandwidth. The growth is the
time a point over that at the size before. A size is skipped if it would take too long.
"""

import argparse
import ctypes as c
import time
import warnings
from collections.abc import Callable
from functools import partial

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
    return {"sorted": np.sort(x), "shuffled": x, "tied": tied, "skewed": skewed}


def features(x: Floats, y: Floats, h: float) -> Calls:
    n, events = len(x), y > 0
    near, grid = ks.Neighbors(round(h * n) * 2), np.linspace(0, 1, n)
    holes, labels = np.where(np.arange(n) % 50, y, np.nan), np.arange(n) % 10
    plane, box = np.c_[x, np.random.default_rng(1).random(n)], (0, None)
    field = y.reshape(round(n**0.5), -1)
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
        "grid": lambda: ks.smooth_grid(field, 3, workers=1),
        "network": lambda: ks.RBFNetwork(x, y, 8, workers=1)(x),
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
                if n > 10_000 and before * n > LONGEST:
                    print(
                        f"Skipped {name}, {design}, at {n:,}: {before * 1e6:.0f} us a point before"
                    )
                    continue
                taken = seconds(call)
                each_point[name, design] = taken / n
                found.append((taken / plain, name, design, n, taken, taken / n / before))
    return sorted(found, reverse=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 10**4, 10**6])
    parser.add_argument("--rows", type=int, default=1000)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    ks.show_config()
    rows, shown = sweep(arguments.sizes, arguments.parts), set()
    heading("The worst design of each", "Call", "x", "n", "ms", "Over the plain fit", "Growth")
    for ratio, name, design, n, taken, growth in rows:
        if (name, n) not in shown and len(shown) < arguments.rows:
            shown.add((name, n))
            row(name, design, f"{n:,}", f"{taken * 1e3:.3g}", f"{ratio:,.1f}", f"{growth:.2f}")
