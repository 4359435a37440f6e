"""The Gaussian local line beside KernSmooth and statsmodels. It prints Markdown tables, and
redraws the plot in docs/.

Usage: python bench speed/gaussian [--size N] [section ...]
"""

import multiprocessing
import resource
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from measure import Floats, errors, heading, main, race, row, series, times

import kernsmooth_core as ks

smooth = partial(ks.smooth, workers=1, undefined="nan")


def binned(x: Floats, y: Floats, bandwidth: float, nodes_per_bandwidth: int = 4) -> Floats:
    from r2py_kernsmooth import locpoly

    nodes = max(401, int(nodes_per_bandwidth * np.ptp(x) / bandwidth))
    fit = locpoly(x, y, degree=1, bandwidth=bandwidth, gridsize=nodes)
    return np.interp(x, fit["x"], fit["y"])


def compare(x: Floats, y: Floats, bandwidth: float, label: str) -> None:
    calls = [partial(f, x, y, bandwidth) for f in (smooth, binned)]
    ours, theirs, floor = race(*calls, lambda: x + y, rounds=3 if bandwidth < 10 else 7)
    error = errors([call() for call in calls], x, y, bandwidth)
    speeds = [f"{seconds / len(x) * 1e9:.1f}" for seconds in (ours, theirs)]
    row(label, *speeds, times(theirs / ours), *(f"{e:.0e}" for e in error), times(ours / floor))


def density(n: int) -> None:
    x, y = series(n)
    columns = ("ours, ns", "binned, ns", "speed-up", "our error", "binned error", "ours / `x + y`")
    heading(f"Beside binning, n = {n:,}", "samples per bandwidth", *columns)
    for bandwidth in (1, 3, 10, 30, 100, 1000, 40_000):
        compare(x, y, bandwidth, f"{bandwidth:,}")
    order = np.random.default_rng(2).permutation(n)
    compare(x[order], y[order], np.ptp(x) / 100, "shuffled, h = 1% of the range")


def calls(n: int) -> None:
    from statsmodels.nonparametric.kernel_regression import KernelReg

    heading("Calls", "case", "ours", "beside", "ratio")
    x, y = series(n)
    two, one = race(lambda: smooth(x, y, 30, workers=2), lambda: smooth(x, y, 30), rounds=15)
    row(
        "two workers, 30 per bandwidth",
        f"{two * 1e3:.1f} ms",
        f"one worker: {one * 1e3:.1f} ms",
        f"{times(one / two)} faster",
    )
    x, y = series(10_000)
    for bandwidth in (10, 100):
        exact = KernelReg(y, x, "c", "ll", bw=[bandwidth], rng=0)
        (ours,) = race(partial(smooth, x, y, bandwidth), rounds=200)
        (theirs,) = race(exact.fit, rounds=1)
        error = errors([smooth(x, y, bandwidth), exact.fit()[0]], x, y, bandwidth)
        row(
            f"n = 10,000, {bandwidth} per bandwidth",
            f"{ours * 1e6:.0f} us, error {error[0]:.0e}",
            f"`KernelReg`: {theirs:.1f} s, error {error[1]:.0e}",
            f"{times(theirs / ours)} faster",
        )
    x, y = series(100)
    ours, mean = race(lambda: ks.smooth(x, y, 5), lambda: np.mean(y), rounds=5000)
    row("n = 100", f"{ours * 1e6:.0f} us", f"`np.mean`: {mean * 1e6:.1f} us", times(ours / mean))


def uneven_designs(n: int) -> Iterator[tuple[str, Floats]]:
    """A name, and x for a bandwidth of 1."""
    rng = np.random.default_rng(3)
    yield "Cauchy", 1000 * rng.standard_cauchy(n)
    yield "lognormal", 100 * rng.lognormal(0, 3, n)
    yield "10 ties every 5 h", 5.0 * rng.integers(n // 10, size=n)
    yield "3,000 ties every 1,000 h", 1000.0 * rng.integers(n // 3000, size=n)
    for size, width, gap in [
        (5, 0.01, 20),
        (30, 0.3, 10),
        (100, 2, 50),
        (1000, 0.001, 50),
        (2000, 10, 100),
        (20_000, 3, 1000),
        (n // 2, 1, 10_000),
    ]:
        starts = np.cumsum(width + rng.exponential(gap, -(-n // size)))
        x = starts.repeat(size)[:n] + rng.uniform(0, width, n)
        yield f"bursts of {size:,}, {width} h wide, {gap:,} h apart", x


def uneven(n: int) -> None:
    even, y = series(n)
    heading(
        "Uneven designs, as multiples of the time at 10 samples per bandwidth",
        "design",
        "at the samples",
        "at n even queries",
        "at n queries over 11 times the range",
    )
    for name, x in uneven_designs(n):
        x.sort()
        far = 5 * np.ptp(x)
        grids = (None, np.linspace(x[0], x[-1], n), np.linspace(x[0] - far, x[-1] + far, n))
        cases = [partial(smooth, x, y, 1, at=at) for at in grids]
        base, *found = race(lambda: smooth(even, y, 10), *cases, rounds=2)
        row(name, *(times(seconds / base) for seconds in found))


def extra_bytes(n: int, bandwidth: float) -> float:
    """Bytes a point that a call adds to the peak of a fresh process, beyond its result."""
    x, y, out = np.arange(n, dtype=float), np.ones(n), np.ones(n)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    smooth(x, y, bandwidth, out=out)
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024 / n


def scale(_: int) -> None:
    bandwidths = (3, 30, 40_000)
    # A child starts with its parent's peak, so it forks from a small server.
    with multiprocessing.get_context("forkserver").Pool(1, maxtasksperchild=1) as pool:
        memory = [pool.apply(extra_bytes, (10**8, bandwidth)) for bandwidth in bandwidths]
    columns = ("ns at n = 1e7", "ns at n = 1e8", "ratio", "bytes a point beyond the result")
    heading("Scale", "samples per bandwidth", *columns)
    data = [series(10**7), series(10**8)]
    for bandwidth, extra in zip(bandwidths, memory, strict=True):
        small, large = race(*(partial(smooth, *d, bandwidth) for d in data), rounds=3)
        speeds = (f"{small * 100:.1f}", f"{large * 10:.1f}", f"{large / small / 10:.2f}")
        row(f"{bandwidth:,}", *speeds, f"{extra:.2f}")


def plot(_: int) -> None:
    import matplotlib.pyplot as plt

    x, y = series(1_000_000)
    figure, panels = plt.subplots(1, 2, figsize=(9, 3.6), sharey=True, layout="constrained")
    for panel, bandwidth in zip(panels, (30, 300), strict=True):
        grids = (2, 4, 16, 64)
        cases = [partial(smooth, x, y, bandwidth)]
        cases += [partial(binned, x, y, bandwidth, nodes) for nodes in grids]
        ns = np.array(race(*cases, rounds=3)) / len(x) * 1e9
        error = errors([case() for case in cases], x, y, bandwidth)
        panel.loglog(ns[1:], error[1:], "o-", color="tab:orange", label="binned (KernSmooth)")
        for nodes, *point in zip(grids, ns[1:], error[1:], strict=True):
            panel.annotate(str(nodes), point, xytext=(-4, -14), textcoords="offset points")
        panel.loglog(ns[0], error[0], "*", color="tab:blue", markersize=14, label="kernsmooth-core")
        panel.axhline(1e-10, color="gray", linestyle=":", label="the accuracy promise")
        panel.set(title=f"{bandwidth} samples per bandwidth", xlabel="ns a point", xlim=(1, 1e4))
    panels[0].set_ylabel("largest error / spread of y")
    panels[1].legend(loc="lower right")
    figure.suptitle("Time against error; the labels are grid nodes per bandwidth")
    figure.savefig(Path(__file__).parents[2] / "docs/pictures/time-against-error.png", dpi=110)


if __name__ == "__main__":
    main(__doc__, 4_000_000, density, calls, uneven, scale, plot)
