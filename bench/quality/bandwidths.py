"""Automatic bandwidths and intervals: error against the best bandwidth, coverage and time."""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import r2py_kernsmooth
import signals
from measure import Floats, heading, main, race, row, times
from scipy.signal import lfilter
from statsmodels.nonparametric.kernel_regression import KernelReg

import kernsmooth_core as ks

Curve = Callable[[Floats], Floats]

CURVES: dict[str, Curve] = {
    "two waves": lambda t: np.sin(4 * np.pi * t),
    "bump": lambda t: t + 2 * np.exp(-((t - 0.5) ** 2) / 0.01),
    "chirp": lambda t: np.sin(20 * t**2),
    "gentle": lambda t: np.exp(t) + np.sin(3 * t),
}
FILTERS = {
    "independent": ([1], [1]),
    "AR(1) 0.5": ([0.75**0.5], [1, -0.5]),
    "AR(1) 0.8": ([0.6], [1, -0.8]),
    "MA(1) 0.8": (np.array([1, 0.8]) / 1.64**0.5, [1]),
    "MA(9), flat": (np.full(10, 0.1**0.5), [1]),
}


def problem(
    kind: str, curve: Curve, n: int, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """x, the place t in 0 .. 1 that the curve is taken at, and y."""
    x = t = np.sort(rng.random(n)) if rng.random() < 0.5 else np.linspace(0, 1, n)
    if kind == "lognormal x":
        x = np.sort(rng.lognormal(size=n))
        t = x / 8
        return x, t, curve(np.tanh(t)) + 0.5 * rng.normal(size=n)
    noise = lfilter(*FILTERS.get(kind, ([1], [1])), rng.normal(size=n + 99))[99:]
    return x, t, curve(t) + noise * (0.15 + 0.8 * t**2 if kind == "uneven variance" else 0.5)


def over_best(x: Floats, y: Floats, truth: Floats, *chosen: float, **options: object) -> Floats:
    rows = slice(len(x) // 40, -len(x) // 40) if "derivative" in options else slice(None)
    widths = np.r_[chosen, chosen[0] * np.geomspace(1 / 8, 8, 37)]
    errors = np.array([np.mean((ks.smooth(x, y, h, **options) - truth)[rows] ** 2) for h in widths])
    return errors[: len(chosen)] / errors.min()


def accuracy(_: int) -> None:
    heading(
        "n = 5,000: squared error over that of the best fixed bandwidth, 20 runs of each curve",
        *("Data", *(f"auto, {name}" for name in CURVES), "auto, 9 in 10 below", "loocv, median"),
    )
    warnings.simplefilter("ignore", ks.BandwidthWarning)
    rng = np.random.default_rng(0)
    for kind in (*FILTERS, "uneven variance", "lognormal x"):
        ratios = []
        for curve in CURVES.values():
            for x, t, y in (problem(kind, curve, 5000, rng) for _ in range(20)):
                chosen = [ks.regression_bandwidth(x, y, m).bandwidth for m in ("auto", "loocv")]
                truth = curve(np.tanh(t) if kind == "lognormal x" else t)
                ratios.append(over_best(x, y, truth, *chosen))
        auto, plain = np.transpose(ratios)
        figures = *np.median(auto.reshape(4, -1), axis=1), np.quantile(auto, 0.9), np.median(plain)
        row(kind, *(f"{figure:.2f}" for figure in figures))


def sparse_signals(_: int) -> None:
    heading(
        'Squared error over that of "aicc": n from 1,000 to 100,000, events 20 to 1,000 samples '
        "apart, white noise of 5% to 50% of their deviation, 150 runs",
        *("Signal", "Median", "Worst"),
    )
    rng = np.random.default_rng(4)
    for kind in signals.SPARSE:
        ratios = []
        for _ in range(150):
            n = int(10 ** rng.uniform(3, 5))
            truth = signals.sparse(kind, rng, n, 10 ** rng.uniform(1.3, np.log10(min(n / 8, 1e3))))
            y = truth + rng.uniform(0.05, 0.5) * rng.normal(size=n)
            auto, plain = (np.mean((ks.smooth(None, y, h) - truth) ** 2) for h in ("auto", "aicc"))
            ratios.append(auto / plain)
        row(kind.__name__, f"{np.median(ratios):.2f}", f"{max(ratios):.2f}")


def targets(_: int) -> None:
    heading("The same median for other targets, 10 runs of each curve", "Target", *CURVES)
    rng = np.random.default_rng(1)
    for name, kind, options in (
        ("slope, degree 1", "independent", {"derivative": 1}),
        ("slope, degree 2, AR(1) 0.5", "AR(1) 0.5", {"derivative": 1, "degree": 2}),
        ("second derivative, degree 3", "independent", {"derivative": 2, "degree": 3}),
        ("robust, 5% outliers", "independent", {"robust": 2}),
        ("past", "independent", {"side": "past"}),
        ("past, AR(1) 0.5", "AR(1) 0.5", {"side": "past"}),
    ):
        medians = []
        for curve in CURVES.values():
            ratios = []
            for x, t, y in (problem(kind, curve, 5000, rng) for _ in range(10)):
                y += (
                    20
                    * rng.exponential(size=5000)
                    * (rng.random(5000) < 0.05)
                    * ("robust" in options)
                )
                order = options.get("derivative", 0)
                truth = np.diff(
                    [curve(t + (j - order / 2) * 1e-4) for j in range(order + 1)], order, 0
                )
                h = ks.regression_bandwidth(x, y, **options).bandwidth
                ratios.append(over_best(x, y, truth[0] * 1e4**order, h, undefined="nan", **options))
            medians.append(np.median(ratios))
        row(name, *(f"{median:.2f}" for median in medians))


def coverage(_: int) -> None:
    heading(
        "n = 3,000, defaults, nominal 95%, 101 queries from end to end, 50 runs of each curve",
        *("Noise", "Pointwise", "At the two ends", "Whole band", "Width", "Band's width"),
    )
    rng, at = np.random.default_rng(2), np.linspace(0, 1, 101)
    for kind in ("independent", "uneven variance", *list(FILTERS)[1:]):
        inside, widths = [], []
        for curve in 50 * list(CURVES.values()):
            fit = ks.Regression(*problem(kind, curve, 3000, rng)[::2])
            ends = [fit.interval(at, simultaneous=whole)[3:] for whole in (False, True)]
            lower, upper = np.moveaxis(ends, 1, 0)
            inside.append((lower <= curve(at)) & (curve(at) <= upper))
            widths.append(np.median(upper - lower, axis=1))
        each, whole = np.moveaxis(inside, 1, 0)
        shares = each.mean(), each[:, [0, -1]].mean(), whole.all(axis=1).mean()
        row(kind, *(f"{s:.1%}" for s in shares), *(f"{w:.2f}" for w in np.mean(widths, axis=0)))


def speed(n: int) -> None:
    heading(
        "Choosing a bandwidth for unsorted x", "n", "Ours", "ms", "h", "Peer", "ms", "h", "Speed-up"
    )
    rng = np.random.default_rng(3)

    def by_statsmodels(x: Floats, y: Floats) -> float:
        return KernelReg(y, x, "c", bw="cv_ls", rng=0).bw[0]

    for size, kind, method, name, peer in (
        (n, "independent", "loocv", "dpill", r2py_kernsmooth.dpill),
        (n, "independent", "auto", "dpill", r2py_kernsmooth.dpill),
        (n, "AR(1) 0.8", "auto", "dpill", r2py_kernsmooth.dpill),
        (1000, "independent", "loocv", "statsmodels cv_ls", by_statsmodels),
    ):
        x = np.sort(rng.random(size))
        y = CURVES["two waves"](x) + 0.5 * lfilter(*FILTERS[kind], rng.normal(size=size))
        x, y = rng.permutation(np.c_[x, y]).T.copy()
        calls = partial(ks.regression_bandwidth, x, y, method, workers=1), partial(peer, x, y)
        ours, theirs = race(*calls, rounds=3)
        own = f"{method}, {kind} noise", f"{ours * 1e3:.0f}", f"{calls[0]().bandwidth:.4f}"
        row(
            f"{size:,}",
            *own,
            name,
            f"{theirs * 1e3:.0f}",
            f"{float(calls[1]()):.4f}",
            times(theirs / ours),
        )


if __name__ == "__main__":
    main(__doc__, 1_000_000, accuracy, sparse_signals, targets, coverage, speed)
