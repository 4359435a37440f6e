"""Timing, errors against the formula, and tables: what the benchmarks share."""

import argparse
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import kernsmooth_core as ks

# The simulated data are those of the tests, and src/ has the constant tables.
sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("tests/helpers", "src")]
from signals import series as series

Floats = NDArray[np.float64]

SHAPES: dict[str, Callable[[Floats], Floats]] = {
    "gaussian": lambda u: np.exp(-u * u / 2),
    "epanechnikov": lambda u: 1 - u * u,
    "tricube": lambda u: (1 - np.abs(u) ** 3) ** 3,
}


def race(
    *calls: Callable[[], object], rounds: int = 5, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """The best time of each call in seconds. They take turns, so all meet the same machine."""
    best = [np.inf] * len(calls)
    for _ in range(rounds):
        for i, call in enumerate(calls):
            start = clock()
            call()
            best[i] = min(best[i], clock() - start)
    return best


def formula(
    x: Floats, y: Floats, bandwidth: float, a: float, kernel: str = "gaussian", degree: int = 1
) -> tuple[float, float]:
    """The local fit at `a` in long double, and the spread of y in its window. x is sorted."""
    reach = bandwidth * (12 if kernel == "gaussian" else 1)
    window = slice(*np.searchsorted(x, [a - reach, a + reach]))
    u = (x[window].astype(np.longdouble) - a) / bandwidth
    w = SHAPES[kernel](u)
    # Orthogonal polynomials, with the query carried along as one more point of no weight.
    u, w, residual = np.append(u, 0), np.append(w, 0), np.append(y[window], np.longdouble(0))
    basis: list[Floats] = []
    for _ in range(min(degree + 1, len(u) - 1)):
        column = u * basis[-1] if basis else np.ones_like(u)
        for other in 2 * basis:
            column = column - other * (w @ (column * other))
        basis.append(column / np.sqrt(w @ column**2))
        residual = residual - basis[-1] * (w @ (basis[-1] * residual))
    return float(-residual[-1]), float(np.ptp(y[window]))


def errors(
    results: Iterable[Floats],
    x: Floats,
    y: Floats,
    bandwidth: float,
    kernel: str = "gaussian",
    degree: int = 1,
    points: int = 40,
    ends: bool = True,
) -> list[float]:
    """The largest error of each result at the ends and at random samples, over the spread of y."""
    order = np.argsort(x, kind="stable")
    x, y = x[order], y[order]
    rows = np.random.default_rng(1).integers(len(x) // 20, len(x) - len(x) // 20, points)
    if ends:
        rows[:2] = 0, len(x) - 1
    exact, spread = np.transpose([formula(x, y, bandwidth, x[i], kernel, degree) for i in rows])
    return [float(np.max(np.abs(r[order[rows]] - exact) / spread)) for r in results]


def heading(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 20 else f"{ratio:.1f}x"


def main(description: str, size: int, *sections: Callable[[int], None]) -> None:
    """Run the sections that the command line names, or all, on data of about this size."""
    named = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(named)}; all by default")
    parser.add_argument("--size", type=int, default=size)
    arguments = parser.parse_args()
    ks.show_config()
    for name in arguments.sections or named:
        named[name](arguments.size)
