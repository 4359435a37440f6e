"""Densities: time and error beside the peers, the selectors' errors, and coverage."""

import tracemalloc
import warnings
from functools import partial

import KDEpy
import numpy as np
import r2py_kernsmooth
from measure import Floats, heading, main, race, row, times
from quality.mixtures import MIXTURES
from scipy import stats

import kernsmooth_core as ks
from kernsmooth_core._bandwidth.density_rules import SELECTORS


def errors(values: Floats, x: Floats, h: float, at: Floats) -> str:
    """Against long-double sums at 33 of the queries: over the peak, and relative."""
    rows = np.linspace(0, len(at) - 1, 33).astype(int)
    x = x.astype(np.longdouble)
    exact = np.array([np.exp(-0.5 * ((x - a) / h) ** 2).mean() for a in at[rows]])
    exact /= h * np.sqrt(2 * np.pi)
    wrong = np.abs(values[rows] - exact)
    return f"{float(wrong.max() / exact.max()):.0e}, {float((wrong / exact).max()):.0e}"


def peers(n: int) -> None:
    heading(
        "Unsorted normal samples, h = 0.05, construction and 1,024 queries; errors over the peak "
        "and relative",
        *("Peer", "n", "Ours, ms", "Peer, ms", "Speed-up", "Our errors", "Peer's errors"),
    )
    for name, size, peer in (
        ("KDEpy FFTKDE", n, lambda x, at: KDEpy.FFTKDE(bw=0.05).fit(x).evaluate(at)),
        ("SciPy", n // 40, lambda x, at: stats.gaussian_kde(x, 0.05 / x.std(ddof=1))(at)),
    ):
        x = np.random.default_rng(0).normal(size=size)
        at = np.linspace(x.min() - 0.5, x.max() + 0.5, 1024)
        calls = (lambda x=x, at=at: ks.Density(x, 0.05, workers=1).pdf(at)), partial(peer, x, at)
        ours, theirs = race(*calls)
        wrong = [errors(call(), x, 0.05, at) for call in calls]
        row(
            name,
            f"{size:,}",
            f"{ours * 1e3:.1f}",
            f"{theirs * 1e3:.0f}",
            times(theirs / ours),
            *wrong,
        )


def default(_: int) -> None:
    heading(
        "The default density of 1,000 samples at 200 points",
        *("Samples", "Ours, ms", "SciPy, ms", "Ours over SciPy's", "A region adds", "Modes add"),
    )
    rng = np.random.default_rng(0)
    for name, x in (
        ("normal", rng.normal(size=1000)),
        ("bimodal", MIXTURES["bimodal"].draw(1000, rng)),
        ("lognormal", rng.lognormal(size=1000)),
    ):
        at = np.linspace(x.min(), x.max(), 200)
        ours, theirs, *more = race(
            lambda x=x, at=at: ks.Density(x, workers=1).pdf(at),
            lambda x=x, at=at: stats.gaussian_kde(x)(at),
            lambda x=x: ks.Density(x, workers=1).region(0.9),
            lambda x=x: ks.Density(x, workers=1).modes(),
            rounds=50,
        )
        cells = f"{ours * 1e3:.1f}", f"{theirs * 1e3:.1f}", f"{ours / theirs:.1f}"
        row(name, *cells, *(f"{(each - ours) * 1e3:.1f}" for each in more))


def methods(n: int) -> None:
    n, rng = n // 4, np.random.default_rng(0)
    heading(
        f"{n:,} unsorted samples, h = 0.05: ms to construct and answer 1,024 queries",
        *("Estimate", "pdf", "cdf", "ppf", "interval", "Peak bytes a sample, in NumPy"),
    )
    x, p = rng.exponential(size=n), np.linspace(0.001, 0.999, 1024)
    for name, data, options in (
        ("Gaussian", x, {}),
        ("with an outlier at 1e12", np.r_[x, 1e12], {}),
        ("The default, with its choice", x, {"bandwidth": "auto"}),
        ("Epanechnikov", x, {"kernel": "epanechnikov"}),
        *(
            (b, x, {"bounds": (0, None), "boundary": b})
            for b in ("reflect", "linear", "likelihood")
        ),
        (
            "likelihood, Epanechnikov",
            x,
            {"bounds": (0, None), "boundary": "likelihood", "kernel": "epanechnikov"},
        ),
    ):
        make = partial(ks.Density, data, workers=1, **{"bandwidth": 0.05} | options)
        asks = {"pdf": 12 * p, "cdf": 12 * p, "ppf": p, "interval": 12 * p}
        calls = [lambda m=m, a=a, make=make: getattr(make(), m)(a) for m, a in asks.items()]
        seconds = race(*calls, rounds=2)
        tracemalloc.start()
        calls[0]()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        row(name, *(f"{s * 1e3:,.0f}" for s in seconds), f"{peak / n:.0f}")


def selectors(n: int) -> None:
    x = np.random.default_rng(0).normal(size=n // 4)
    heading(f"Selectors on {len(x):,} normal samples", "Method", "ms", "Over dpik's time", "h")
    calls = {"dpik": partial(r2py_kernsmooth.dpik, x)}
    for method in ("auto", "sheather_jones", "isj", "lscv", "mlcv"):
        calls[method] = lambda m=method: ks.density_bandwidth(x, m, workers=1).bandwidth
    seconds = race(*calls.values(), rounds=3)
    for (name, call), taken in zip(calls.items(), seconds, strict=True):
        row(name, f"{taken * 1e3:.0f}", f"{taken / seconds[0]:.2f}", f"{call():.5f}")


def accuracy(_: int) -> None:
    heading(
        "Geometric mean of the integrated squared error on the Marron-Wand densities, over that of "
        "the best single selector",
        "Samples",
        *SELECTORS,
    )
    warnings.simplefilter("ignore", ks.BandwidthWarning)
    rng, all_logs = np.random.default_rng(1), []

    def report(name: str, logs: list[list[float]]) -> None:
        means = np.mean(logs, axis=0)
        row(name, *(f"{ratio:.2f}" for ratio in np.exp(means - means[1:].min())))

    for n, step in [(n, step) for step in (0, 0.1) for n in (200, 2000, 20_000)]:
        logs = []
        for truth in 6 * list(MIXTURES.values()):
            x = truth.draw(n, rng)
            x = np.round(x / (step * x.std())) * (step * x.std()) if step else x
            chosen = [ks.density_bandwidth(x, method).bandwidth for method in SELECTORS]
            logs.append([np.log(truth.squared_error(x, h)) for h in chosen])
        report(f"{n:,}" + (", rounded to a tenth of their deviation" if step else ""), logs)
        all_logs += logs
    report("All", all_logs)


def coverage(_: int) -> None:
    heading(
        "Coverage of nominal 95% in percent, one bandwidth, 101 queries over the central 99%",
        *("Density", "n", "Pointwise", "At the worst query", "Whole band"),
    )
    rng = np.random.default_rng(2)
    cases = {
        name: (MIXTURES[name].draw, MIXTURES[name].pdf, {})
        for name in ("Gaussian", "bimodal", "skewed", "claw")
    }
    cases["exponential, bounded"] = stats.expon.rvs, stats.expon.pdf, {"bounds": (0, None)}
    cases["Gaussian, Epanechnikov kernel"] = *cases["Gaussian"][:2], {"kernel": "epanechnikov"}
    for name, (draw, pdf, options) in cases.items():
        sample = (
            (lambda n, d=draw: d(size=n, random_state=rng))
            if "bounds" in options
            else partial(draw, rng=rng)
        )
        at = np.linspace(
            *np.quantile(sample(10**5), [0 if "bounds" in options else 0.005, 0.995]), 101
        )
        for n in (200, 2000, 20_000):
            fits = (ks.Density(sample(n), "fixed", **options) for _ in range(300))
            bands = np.array(
                [[f.interval(at, simultaneous=s)[3:] for s in (False, True)] for f in fits]
            )
            inside = 100.0 * ((bands[:, :, 0] <= pdf(at)) & (pdf(at) <= bands[:, :, 1]))
            each, whole = inside[:, 0].mean(axis=0), inside[:, 1].min(axis=1).mean()
            row(name, f"{n:,}", f"{each.mean():.1f}", f"{each.min():.0f}", f"{whole:.1f}")


if __name__ == "__main__":
    main(__doc__, 4_000_000, peers, default, methods, selectors, accuracy, coverage)
