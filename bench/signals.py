"""Seeded sparse signals, each with a deviation of 1, and kinds of correlated noise."""

from collections.abc import Callable

import numpy as np
from measure import Floats
from numpy.typing import NDArray
from scipy.signal import fftconvolve, lfilter


def _events(rng: np.random.Generator, n: int, spacing: float) -> NDArray[np.intp]:
    """Regular or at random."""
    gaps = rng.exponential(spacing, n) if rng.random() < 0.5 else rng.normal(1, 0.05, n) * spacing
    return np.cumsum(gaps)[np.cumsum(gaps) < n].astype(int)


def peaks(rng: np.random.Generator, n: int, spacing: float) -> Floats:
    width, events = max(spacing / rng.uniform(12, 60), 1), _events(rng, n, spacing)
    heights = np.bincount(events, rng.uniform(5, 40, len(events)), n)
    return fftconvolve(heights, np.exp(-0.5 * (np.arange(-300, 301) / width) ** 2), "same")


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
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], shocks)
