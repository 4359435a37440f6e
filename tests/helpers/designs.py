"""Seeded designs that are hard for a smoother. Each gives n sorted x, for a bandwidth of 1."""

import numpy as np
from scipy.signal import lfilter


def even(rng, n, density):
    return rng.uniform(0, n / density, n)


def heavy_tails(rng, n, density):
    return rng.standard_cauchy(n) * n / density / 30


def lognormal(rng, n, density):
    return rng.lognormal(0, 2, n) * n / density / 100


def bursts(rng, n, density):
    """Bursts of any width from 1e-7 to 1 bandwidth."""
    count = max(1, int(n / density / 10))
    starts = np.cumsum(rng.exponential(20, count))
    burst = rng.integers(count, size=n)
    return starts[burst] + 10 ** rng.uniform(-7, 0, count)[burst] * rng.normal(size=n)


def clumps(rng, n, density):
    """Dense stretches with sharp edges, gaps of 5 to 500 bandwidths, and a few strays."""
    x = even(rng, n, density)
    x += np.cumsum(10 ** rng.uniform(0.7, 2.7, 5))[(x * density / n * 4.999).astype(int)]
    x[:3] = rng.uniform(x.min(), x.max(), 3)[:n]
    return x


def ties(rng, n, density):
    step = 10 ** rng.uniform(-1, 1.3)
    return np.round(even(rng, n, density) / step) * step


def near_ties(rng, n, density):
    return ties(rng, n, density) + 1e-9 * rng.integers(2, size=n)


DESIGNS = (even, heavy_tails, lognormal, bursts, clumps, ties, near_ties)


def responses(rng, x):
    """Noise, a curve, a step, a large offset or a few huge values."""
    noise = rng.normal(size=len(x))
    return (
        noise,
        np.sin(x / 3) + 0.1 * noise,
        1.0 * (x > np.median(x)),
        1e9 + 1e-3 * noise,
        np.where(rng.random(len(x)) < 2 / len(x), 1e100, noise),
    )[rng.integers(5)]


def some_weights(rng, n):
    """None, mild, with zeros, over many orders of magnitude, or with a few that dominate."""
    return (
        None,
        None,
        rng.uniform(0.5, 2, n) * 10.0 ** rng.integers(-200, 200),
        np.r_[1, rng.integers(3, size=n - 1)].astype(float),
        rng.lognormal(0, 15, n),
        np.where(rng.random(n) < 3 / n, 1e25, 1.0),
    )[rng.integers(6)]


def queries(rng, x, count):
    """Sorted queries: at samples, beside them, evenly through the gaps, and far outside."""
    span = x[-1] - x[0]
    return np.sort(
        np.r_[
            rng.choice(x, count),
            rng.choice(x, count) + rng.normal(size=count),
            rng.uniform(x[0] - 20, x[-1] + 20, count),
            x[0] - (span + 1) * rng.lognormal(0, 3, 2),
            x[-1] + rng.lognormal(3, 2, count // 4),
        ]
    )


def wave(seed, n, noise=0.3, memory=0.0):
    rng = np.random.default_rng(seed)
    x, errors = np.sort(rng.random(n)), lfilter([1], [1, -memory], rng.normal(size=n))
    return x, np.sin(12 * x) + noise * np.sqrt(1 - memory**2) * errors
