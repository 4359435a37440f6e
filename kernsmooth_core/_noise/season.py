"""Noise that returns with the season: it is correlated with that one, two and more seasons before.

Second differences take the curve out and keep such a correlation. It is one sample sharp, which a
smooth cycle's is not. It also dies away over the seasons, which a fixed pattern's does not.
"""

import math
from typing import NamedTuple

import numpy as np

from .._data.arrays import Floats, Rows
from .._data.coordinates import Coordinates
from .._runtime.cached import cached
from .details import NORMAL_MEDIAN, quantile, spread_rows

SHORTEST, FEWEST_SEASONS = 3, 8  # in samples, and in the series
OFF_GRID, ON_GRID = 0.15, 0.95  # of a step, as months differ by less; and the share of gaps within
MOST_PLACES = 2**17  # that are looked at: enough for a year's season in hourly data
SPARSEST = 4  # places of a grid for each sample

LEAST_CORRELATION = 0.2  # independent noise has 1/6 at lag 2 of its second differences
CHANCE = 5.5  # over the root of the count of pairs: 4 standard errors of such a correlation
CLIPPED = 2.5  # deviations, so that a few peaks or outliers make no season and hide none
SHARP = 0.25  # the least share of the peak that is negative on each side of it; white noise has 2/3
LASTING = 0.7  # the share of the peak that is left after many seasons, from which it is a pattern
LARGEST = 2.0  # over the root of the count of pairs: what chance adds to the largest of many
MANY_SEASONS = 24  # after which a correlation of 0.95 has fallen to 0.3
SLOWEST_DECAY, TERMS = 0.95, 64  # for each season; and the seasons after which 4% is then left


class Season(NamedTuple):
    lag: float  # in samples, on average
    first: float  # the correlation over one season
    decay: float  # the factor for each further one
    filled: float  # the share of the places that have a sample
    earlier: Rows  # for each sample, that a season before, or else the next after that

    @property
    def reach(self) -> int:
        """In samples."""
        return math.ceil(self.lag / (1 - self.decay))

    def correlations(self) -> tuple[Floats, Floats]:
        """The lags in samples, and the mean correlation at each."""
        seasons: Floats = np.arange(TERMS, dtype=np.float64)
        lags: Floats = self.lag * (seasons + 1)
        return lags, self.filled * self.first * self.decay**seasons

    def innovations(self, y: Floats) -> Floats:
        """What the season before does not predict."""
        return y - self.first * y[self.earlier]


class Pattern(NamedTuple):
    """One that every season repeats, such as that of the weekdays."""

    lag: int  # in samples
    rows: Rows
    noise: Floats  # at those rows: y without the pattern, with the same noise from row to row


class Echoes:
    """How the second differences agree at each lag. x is sorted and distinct; y has columns."""

    def __init__(self, x: Coordinates, y: Floats) -> None:
        self._gaps = x.gaps()
        self._step = _grid_step(self._gaps)
        places = _places(self._gaps[:MOST_PLACES], self._step)
        size = int(np.searchsorted(places, MOST_PLACES))
        self._found, self._pairs = _correlations(places[:size], y[:size])
        self._near = self._found[2 : len(self._found) // FEWEST_SEASONS + 1]

    @cached
    def _places(self) -> Rows:
        return _places(self._gaps, self._step)

    @property
    def _filled(self) -> float:
        return len(self._places) / float(self._places[-1] + 1)

    def _stands_out(self, lag: int) -> bool:
        least = max(LEAST_CORRELATION, CHANCE / math.sqrt(self._pairs[lag]))
        return bool(self._found[lag] > least)

    def _lasts(self, lag: int) -> bool:
        """A period that is no whole number of samples comes back at other lags than its own."""
        start = min(len(self._found) // 3 // lag, MANY_SEASONS) * lag
        far, chance = self._found[start : 2 * start], LARGEST / math.sqrt(self._pairs[start])
        return bool(max(far[::lag].mean(), far.max() - chance) > LASTING * self._found[lag])

    def season(self) -> Season | None:
        if not len(self._near):
            return None
        found, lag = self._found, 2 + int(np.argmax(np.abs(self._near)))
        sharp = max(found[lag - 1], found[lag + 1]) < -SHARP * found[lag]
        if lag < SHORTEST or not (sharp and self._stands_out(lag)) or self._lasts(lag):
            return None
        decay = float(np.clip(found[2 * lag] / found[lag], 0, SLOWEST_DECAY))
        earlier = np.searchsorted(self._places, self._places - lag)
        return Season(lag * self._filled, float(found[lag]), decay, self._filled, earlier)

    def pattern(self, y: Floats) -> Pattern | None:
        """With the noise of this y, which may have more columns."""
        if not len(self._near):
            return None
        lag = 2 + int(np.argmax(self._near >= LASTING * self._near.max()))
        if not (self._stands_out(lag) and self._lasts(lag)):
            return None
        grid = np.full((self._places[-1] + 1, y.shape[1]), np.nan)
        grid[self._places] = y
        # Second differences over the seasons take out a pattern whose size drifts.
        left = (grid[: -2 * lag] - 2 * grid[lag:-lag] + grid[2 * lag :]) / math.sqrt(6)
        rows = np.flatnonzero(np.isfinite(left[:, 0]))
        if len(rows) < FEWEST_SEASONS * SHORTEST:
            return None
        return Pattern(round(lag * self._filled), np.searchsorted(self._places, rows), left[rows])


def _grid_step(gaps: Floats) -> float | None:
    """If x lies on a grid, perhaps with some samples missing."""
    some = gaps.take(spread_rows(len(gaps), 0))
    step = float(quantile(some, 0.25))
    if gaps.sum() > SPARSEST * len(gaps) * step:
        return None
    steps = some / step
    on_grid = np.abs(steps - np.maximum(np.rint(steps), 1)) < OFF_GRID
    return step if on_grid.mean() >= ON_GRID else None


def _places(gaps: Floats, step: float | None) -> Rows:
    """On the grid, or with none the ranks."""
    places = np.arange(len(gaps) + 1)
    if step:
        places[1:] = np.maximum(np.rint(gaps / step), 1).cumsum()
    return places


def _correlations(places: Rows, y: Floats) -> tuple[Floats, Floats]:
    """Of the second differences at each lag, and the pairs that each rests on."""
    from scipy.fft import irfft, next_fast_len, rfft

    rows = np.flatnonzero(places[2:] - places[:-2] == 2)
    if not len(rows):
        return np.zeros(1), np.ones(1)
    bends = np.diff(y, 2, axis=0)[rows].T
    limits = CLIPPED / NORMAL_MEDIAN * quantile(np.abs(bends), 0.5)[:, None]
    bends = np.clip(bends, -limits, limits) / np.where(limits > 0, limits, 1)
    count = int(places[-1]) + 1

    def products(values: Floats) -> Floats:
        grid = np.zeros((len(values), next_fast_len(2 * count, real=True)))
        grid[:, places[rows]] = values
        waves = rfft(grid)
        totals: Floats = irfft((waves.real**2 + waves.imag**2).sum(axis=0), grid.shape[1])
        return totals[:count]

    sums, whole = products(bends), len(rows) == count - 2
    pairs: Floats = (
        len(rows) - np.arange(count, dtype=np.float64)
        if whole
        else products(np.ones((1, len(rows))))
    )
    # A lag that the grid seldom holds, such as 3 days among working days, counts for less.
    pairs = np.maximum(pairs, max(pairs[1 : count // 2].mean() / 2, 1))
    means = sums / pairs
    return means / (means[0] or 1), pairs
