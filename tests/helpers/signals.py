"""Seeded series: a wave, sparse signals with a deviation of 1, and kinds of correlated noise."""

from collections.abc import Callable

import numpy as np
import scipy
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def series(n: int, seed: int = 0) -> tuple[Floats, Floats]:
    """Irregular sorted x, one sample to a unit on average, and a noisy wave."""
    rng = np.random.default_rng(seed)
    x = rng.exponential(size=n).cumsum()
    return x, np.sin(x * (20 / n)) + rng.normal(scale=0.3, size=n)


def _events(rng: np.random.Generator, n: int, spacing: float) -> NDArray[np.intp]:
    """Regular or at random."""
    gaps = rng.exponential(spacing, n) if rng.random() < 0.5 else rng.normal(1, 0.05, n) * spacing
    return np.cumsum(gaps)[np.cumsum(gaps) < n].astype(int)


def peaks(rng: np.random.Generator, n: int, spacing: float) -> Floats:
    width, events = max(spacing / rng.uniform(12, 60), 1), _events(rng, n, spacing)
    heights = np.bincount(events, rng.uniform(5, 40, len(events)), n)
    return scipy.signal.fftconvolve(
        heights, np.exp(-0.5 * (np.arange(-300, 301) / width) ** 2), "same"
    )


def steps(rng: np.random.Generator, n: int, spacing: float) -> Floats:
    return rng.normal(size=n)[np.searchsorted(_events(rng, n, spacing), np.arange(n))]


def sawteeth(rng: np.random.Generator, n: int, spacing: float) -> Floats:
    starts = np.r_[0, _events(rng, n, spacing)]
    return 1.0 * np.arange(n) - starts[np.searchsorted(starts, np.arange(n), "right") - 1]


def pulses(rng: np.random.Generator, n: int, spacing: float) -> Floats:
    return 1.0 * (sawteeth(rng, n, spacing) < spacing * rng.uniform(0.1, 0.5))


SPARSE = (peaks, pulses, steps, sawteeth)


def sparse(kind: Callable[..., Floats], rng: np.random.Generator, n: int, spacing: float) -> Floats:
    values = kind(rng, n, spacing)
    return values / values.std()


def autoregression(shocks: Floats, memory: float) -> Floats:
    return scipy.signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], shocks)


# The test functions of Donoho and Johnstone (1994), on 0 .. 1.
PLACES = np.array([0.1, 0.13, 0.15, 0.23, 0.25, 0.4, 0.44, 0.65, 0.76, 0.78, 0.81])


def doppler(t: Floats) -> Floats:
    return np.sqrt(t * (1 - t)) * np.sin(2.1 * np.pi / (t + 0.05))


def bumps(t: Floats) -> Floats:
    widths = np.array([5, 5, 6, 10, 10, 30, 10, 10, 5, 8, 5]) / 1000
    heights = np.array([4, 5, 3, 4, 5, 4.2, 2.1, 4.3, 3.1, 5.1, 4.2])
    return (1 + np.abs(t[:, None] - PLACES) / widths) ** -4 @ heights


def blocks(t: Floats) -> Floats:
    return (t[:, None] > PLACES) @ np.array([4, -5, 3, -4, 5, -4.2, 2.1, 4.3, -3.1, 2.1, -4.2])


def heavisine(t: Floats) -> Floats:
    return 4 * np.sin(4 * np.pi * t) - np.sign(t - 0.3) - np.sign(0.72 - t)


def growth(rng, n):
    """Its spread and its skew both grow. With the true z-scores."""
    age, scores = rng.uniform(0, 18, n), rng.normal(size=n)
    skew = 0.1 + age / 45
    return age, 4 + 9 * np.log1p(age) + (1 + age / 3) * np.expm1(skew * scores) / skew, scores


CAUSAL = {
    "walk": lambda rng, x: (
        0.15 * np.sqrt(np.diff(x, prepend=0)) * rng.normal(size=len(x))
    ).cumsum(),
    "rough": lambda rng, x: (np.sqrt(np.diff(x, prepend=0)) * rng.normal(size=len(x))).cumsum(),
    "wave": lambda rng, x: 3 * np.sin(x / 90),
    "steps": lambda rng, x: rng.normal(0, 3, 99)[(x / 400).astype(int)],
    "regimes": lambda rng, x: 3 * np.sin(x / 15) * (x // (x[-1] / 4) % 2),
}
