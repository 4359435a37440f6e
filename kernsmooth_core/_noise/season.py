"""Noise that returns with the season: it is correlated with that of earlier seasons."""

from typing import NamedTuple

import numpy as np

from .._data.arrays import Floats, Rows
from .._data.coordinates import Coordinates

TERMS = 64  # seasons, after which 4% of the slowest decay is left


class Season(NamedTuple):
    lag: float  # in samples, on average
    first: float  # the correlation over one season
    decay: float  # the factor for each further one
    filled: float  # the share of the places of the grid that have a sample
    earlier: Rows  # for each sample, that a season before, or else the next after that

    @staticmethod
    def of(
        x: Coordinates, lag: int, step: float, filled: float, first: float, decay: float
    ) -> "Season":
        """At distinct x. The lag is in steps of their grid, or with no step in ranks."""
        steps = np.maximum(np.rint(x.gaps() / step), 1) if step else np.ones(len(x.hi) - 1)
        places = np.r_[0, steps.cumsum()]
        return Season(lag * filled, first, decay, filled, np.searchsorted(places, places - lag))

    def correlations(self) -> tuple[Floats, Floats]:
        """The lags in samples, and the mean correlation at each."""
        seasons: Floats = np.arange(TERMS, dtype=np.float64)
        lags: Floats = self.lag * (seasons + 1)
        return lags, self.filled * self.first * self.decay**seasons

    def innovations(self, y: Floats) -> Floats:
        """What the season before does not predict."""
        return y - self.first * y[self.earlier]
