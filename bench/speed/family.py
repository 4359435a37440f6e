"""Several dimensions, local likelihood and RBF networks, beside their peers."""

from functools import partial

import KDEpy
import kernelsmooth
import numpy as np
from measure import Floats, heading, main, race, row, series, times
from scipy import special
from sklearn.neighbors import KernelDensity

import kernsmooth_core as ks


def gaussian_weights(x: Floats, h: float, a: Floats) -> Floats:
    return np.exp(-0.5 * (((x.astype(np.longdouble) - a) / h) ** 2).sum(axis=1))


def dimensions(n: int) -> None:
    heading(
        "Standard normal x, construction and queries; the largest error at 20 queries, over the "
        "largest value",
        *("Case", "Peer", "Ours, ms", "Peer, ms", "Speed-up", "Our error", "Peer's error"),
    )
    rng = np.random.default_rng(0)

    def compare(case: str, peer: str, exact: Floats, rows: Floats, *calls: object) -> None:
        ours, theirs = race(*calls, rounds=3)
        errors = (float(np.abs(call()[rows] - exact).max() / np.abs(exact).max()) for call in calls)
        figures = f"{ours * 1e3:.0f}", f"{theirs * 1e3:.0f}", times(theirs / ours)
        row(case, peer, *figures, *(f"{error:.0e}" for error in errors))

    x, at, rows = rng.normal(size=(n // 50, 5)), rng.normal(size=(n // 500, 5)), np.arange(20)
    y = np.sin(x).sum(axis=1) + rng.normal(size=len(x))
    x = (x - x.mean(axis=0)) / x.std(axis=0, ddof=1)  # the peer's bandwidth is in deviations
    compare(
        f"5-D Nadaraya-Watson, n = {len(x):,}, q = {len(at):,}, h = 0.5",
        "kernelsmooth",
        np.array([np.average(y, weights=gaussian_weights(x, 0.5, a)) for a in at[rows]]),
        rows,
        partial(ks.smooth, x, y, 0.5, at=at, degree=0, workers=1),
        lambda: kernelsmooth.KernelRegression(0.5, diag_cov=True).fit(x, y).predict(at),
    )

    def density(points: Floats, at: Floats) -> Floats:
        return np.array([gaussian_weights(points, 0.1, a).mean() for a in at]) / (0.02 * np.pi)

    plane, rows = rng.normal(size=(n, 2)), np.arange(20) * 2827 + 4000
    grid = KDEpy.FFTKDE(bw=0.1).fit(plane).evaluate((256, 256))[0]
    compare(
        f"2-D density, n = {n:,}, a given 256 x 256 grid, h = 0.1",
        "KDEpy FFTKDE",
        density(plane, grid[rows]),
        rows,
        lambda: ks.Density(plane, 0.1, workers=1).pdf(grid),
        lambda: KDEpy.FFTKDE(bw=0.1).fit(plane).evaluate(grid),
    )
    ours, theirs = race(
        lambda: ks.Density(plane, 0.1, workers=1).grid(256),
        lambda: KDEpy.FFTKDE(bw=0.1).fit(plane).evaluate(256),
        rounds=3,
    )
    figures = f"{ours * 1e3:.0f}", f"{theirs * 1e3:.0f}", times(theirs / ours)
    row("The same, each on a grid of its own", "KDEpy FFTKDE", *figures, "", "")
    some, points = plane[: n // 10], plane[-1000:]
    compare(
        f"2-D density, n = {len(some):,}, 1,000 scattered queries",
        "scikit-learn, rtol=1e-8",
        density(some, points[:20]),
        np.arange(20),
        lambda: ks.Density(some, 0.1, workers=1).pdf(points),
        lambda: np.exp(KernelDensity(bandwidth=0.1, rtol=1e-8).fit(some).score_samples(points)),
    )


def logistic(x: Floats, y: Floats, h: float, a: float, kernel: str) -> float:
    u = (x - a) / h
    w, design, beta = ks.kernel(kernel)(u), np.array([u**0, u]), np.zeros(2)
    for _ in range(12):
        means = special.expit(beta @ design)
        beta += np.linalg.solve(
            design * (w * means * (1 - means)) @ design.T, design @ (w * (y - means))
        )
    return float(special.expit(beta[0]))


def likelihood(n: int) -> None:
    heading(
        f"A local logistic line at all of {n:,} samples; the largest error at 5 of them",
        *("Kernel", "Samples per bandwidth", "ms", "Over the plain line's time", "Error"),
    )
    x, wave = series(n)
    y = 1.0 * (np.random.default_rng(0).random(n) < special.expit(2 * wave))
    for kernel, h in (("gaussian", n / 100), ("gaussian", 100), ("epanechnikov", n / 100)):
        plain = partial(ks.smooth, x, y, h, kernel=kernel, workers=1)
        ours, theirs = race(counts := partial(plain, family="binomial"), plain, rounds=2)
        rows, values = np.linspace(0, n - 1, 5).astype(int), counts()
        error = max(abs(values[i] - logistic(x, y, h, x[i], kernel)) for i in rows)
        row(kernel, f"{h:,.0f}", f"{ours * 1e3:.0f}", times(ours / theirs), f"{error:.0e}")


def networks(n: int) -> None:
    heading("RBF networks", "Case", "ms", "Largest error")
    rng = np.random.default_rng(0)
    x = rng.uniform(-5, 5, 500)
    y = 2 * np.exp(-((x + 1) ** 2) / 0.5) - np.exp(-((x - 2) ** 2) / 4.5)
    fit = partial(ks.RBFNetwork, x, y, 2, optimize=True, workers=1)
    row(
        "Two bumps, `optimize=True`",
        f"{race(fit)[0] * 1e3:.0f}",
        f"{np.abs(fit()(x) - y).max():.0e}",
    )
    points, centres, terms = (
        rng.normal(size=(n, 3)),
        rng.normal(size=(100, 3)),
        rng.normal(size=100),
    )
    net = ks.RBFNetwork(centres, terms, centres, 0.5, workers=1)
    exact = [gaussian_weights(centres, 0.5, a) @ net.coefficients for a in points[:20]]
    error = float(np.abs(net(points[:20]) - net.intercept - exact).max())
    row(
        f"{n:,} predictions, 100 centres, 3-D",
        f"{race(partial(net, points))[0] * 1e3:.0f}",
        f"{error:.0e}",
    )


if __name__ == "__main__":
    main(__doc__, 1_000_000, dimensions, likelihood, networks)
