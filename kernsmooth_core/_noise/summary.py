"""What the selectors need to know of where the samples lie."""

import math

import numpy as np

from .._data.arrays import Flags, Floats
from .._data.coordinates import Coordinates
from .._data.samples import Samples
from .._runtime.cached import cached

# Where each value has this many samples on average, the data count as rounded.
ROUNDED = 1.5
ROUNDING = 1e-10  # of the spread; values this close are one, as 0.3 and 3 * 0.1 are
FEWEST_STEPS, ON_STEPS = 5, 0.75  # values that are rounded to, and the share of samples on them

ATOM = 10  # times as many samples as at either neighbouring value

# Up to so many samples to a value may be copies. Those have short gaps this far below the median
# one; random gaps have 0.15, and rounded ones 1.
MOST_COPIES, IRREGULAR = 4, 0.22


class Summary:
    """Of sorted positions that do not all tie."""

    def __init__(self, x: Coordinates, weights: Floats | None) -> None:
        n = len(x.hi)
        self.x, self.weighted = x, weights is not None
        if weights is None:
            self.shares, self.size = np.full(n, 1 / n), float(n)
        else:
            self.shares = weights / weights.max()
            self.shares /= self.shares.sum()
            self.size = 1 / float(np.square(self.shares).sum())  # Kish's effective number
        self._offsets = x.minus(x.take(np.array([n // 2])))
        self.span = float(self._offsets[-1] - self._offsets[0])

    @cached
    def deviation(self) -> float:
        """The standard deviation, with the divisor n - 1."""
        scaled = self._offsets / self.span  # so that squares stay in range
        scaled -= np.einsum("i,i", self.shares, scaled)
        square = np.einsum("i,i,i", self.shares, scaled, scaled)
        return self.span * math.sqrt(square / (1 - 1 / self.size))

    def quantile(self, p: float) -> float:
        """From the middle sample. It is NumPy's default, and with weights moves smoothly.

        That is the mean of the samples over a stretch of their running share, one sample long.
        """
        start = p * (self.size - 1)
        if not self.weighted:
            below, above = self._offsets[int(start)], self._offsets[math.ceil(start)]
            return float(below + (start - int(start)) * (above - below))
        parts = np.diff(np.clip(self._running * self.size - start, 0, 1), prepend=0)
        parts[parts < 1e-6] = 0  # or rounding would let an outlier in, and part tied quartiles
        first = self._offsets[np.argmax(parts)]
        return float(first + np.einsum("i,i", parts, self._offsets - first))

    @cached
    def _running(self) -> Floats:
        return np.cumsum(self.shares)

    def spread(self, normal_range: float = 1.349) -> float:
        """The lesser of the deviation and its estimate from the quartiles, unless those tie."""
        quartiles = (self.quantile(0.75) - self.quantile(0.25)) / normal_range
        return quartiles if 0 < quartiles < self.deviation else self.deviation

    @cached
    def gaps(self) -> Floats:
        return self.x.gaps()

    @cached
    def tied_shares(self) -> Floats:
        """The share of the weight at each distinct position."""
        if self.gaps.all():
            return self.shares
        return np.add.reduceat(self.shares, self.x.starts_of_ties())

    @cached
    def resolution(self) -> float:
        """The step that the data are rounded to, or 0."""
        if len(self.shares) < ROUNDED * (1 + np.count_nonzero(self.gaps > ROUNDING * self.span)):
            return 0.0
        starts = np.r_[0, 1 + np.flatnonzero(self.gaps > ROUNDING * self.spread())]
        starts = starts if len(starts) >= FEWEST_STEPS else self.x.starts_of_ties()
        if len(self.shares) < ROUNDED * len(starts):
            return 0.0
        shares = np.add.reduceat(self.shares, starts)
        # The gap between two crowded values tells more than one beside a stray.
        crowded = shares >= quantile_by_weight(shares, shares, 1 - ON_STEPS)
        if np.count_nonzero(crowded) >= FEWEST_STEPS:
            starts, shares = starts[crowded], shares[crowded]
        steps = self.x.take(starts).gaps()
        return quantile_by_weight(steps, np.minimum(shares[1:], shares[:-1]), 0.499)


def quantile_by_weight(values: Floats, weights: Floats, p: float) -> float:
    order = np.argsort(values)
    running = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(running, running[-1] * p)]])


def atoms_of(samples: Samples) -> Flags:
    """Which of these samples, in order, make a point mass: a value such as 0 or a cap."""
    none = np.zeros(len(samples.y), bool)
    if samples.x.gaps().all():
        return none
    counts = np.diff(samples.x.starts_of_ties(), append=len(samples.y))
    atoms = counts > ATOM * np.maximum(np.r_[0, counts[:-1]], np.r_[counts[1:], 0])
    rounded = atoms.sum() >= FEWEST_STEPS and counts[counts > 1].sum() > ON_STEPS * len(samples.y)
    return none if rounded or np.count_nonzero(~atoms) < ATOM else atoms.repeat(counts)


def without_atoms(samples: Samples) -> Samples:
    """In order. A point mass has no density to resolve."""
    atoms = atoms_of(samples)
    return samples.take(np.flatnonzero(~atoms)) if atoms.any() else samples


def copies_as_weights(samples: Samples) -> Samples:
    """In order. Ties at irregular places, as in a bootstrap, are no evidence of narrow peaks."""
    x, y, weights = samples
    if x.gaps().all():
        return samples
    starts = x.starts_of_ties()
    if len(starts) < max(ATOM, len(y) / MOST_COPIES):
        return samples
    short, usual = np.quantile(x.take(starts).gaps(), [0.1, 0.5])
    if short > IRREGULAR * usual:
        return samples
    weights = np.ones(len(y)) if weights is None else weights / weights.max()
    return Samples.of(x.take(starts), np.add.reduceat(weights, starts))
