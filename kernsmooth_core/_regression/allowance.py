"""What the band of a default curve allows for besides noise: the choice of its fits, and gaps."""

import numpy as np

from .._data.arrays import Floats
from .._data.coordinates import Coordinates
from .._engine.curve import Curve
from .._engine.fit import Queries, Request
from .._spec.family import unit_variance

# A smooth's variance, times this, is about its leverage. Taking that for its mean squared error
# allows for the bias, as Wahba's (1983) intervals for splines do.
WITH_BIAS = 1.25
WITH_WORST_BIAS = 1.55  # for a band that must also hold where the bias is largest

SIDE_ROWS = 24  # distinct x beside a gap, which a random gap is rarely as long as
SIDE_GAPS, LONGER = 4, 3.0  # a gap is this many times longer than so many on each side of it


class Doubt:
    """It keeps the distinct x of the curve, so that a query does not sort the samples again."""

    def __init__(self, curve: Curve) -> None:
        x = curve.samples.in_order(curve.options.workers).x
        self._curve, self._x = curve, x.take(x.starts_of_ties())
        self._origin = self._x.take(np.array([len(self._x.hi) // 2]))
        places = self._x.minus(self._origin)
        if period := curve.period:
            places = np.r_[places - period, places, places + period]
        self._places, self._steps = places, np.r_[0, np.diff(places), 0]

    def __call__(self, at: Queries, derivative: int) -> tuple[Floats, Floats]:
        """A deviation, in the unit of the estimates; and how far each query is from a sample.

        The first is the spread of the fits about their blend. Across a gap the curve may rise or
        fall anywhere, and a Brownian bridge is added for that. The second is from 0 to 1.
        """
        curve, x, places = self._curve, self._x, self._places
        spread, widths = np.empty((2, len(at.at.hi)))
        curve.estimate(at, Request("spread", derivative), spread)
        curve.estimate(at, Request("width"), widths)
        if curve.options.counts and curve.blend and len(curve.blend.pilot):  # it is of the links
            spread *= unit_variance(curve.options.family, _values(curve, at.at, 0))
        offsets = at.at.minus(self._origin)
        after = np.searchsorted(places, offsets).clip(0, len(places) - 1)
        far, left, right, beyond = (
            places.take(after + step, mode="clip") for step in (-1 - SIDE_ROWS, -1, 0, SIDE_ROWS)
        )
        usual = np.minimum(2 * widths, left / 2 - far / 2 + (beyond / 2 - right / 2))
        inside = np.flatnonzero((right - left > usual) & (offsets < right))
        # Nor is it a gap if those beside it are much alike, as between doses.
        sides = np.r_[-SIDE_GAPS:0, 1 : SIDE_GAPS + 1]
        beside = self._steps.take(after[inside, None] + sides, mode="clip").max(axis=1)
        usual[inside] = np.maximum(usual[inside], LONGER * beside)
        lost = np.zeros(len(offsets))
        if len(inside := inside[(right - left > usual)[inside]]):
            lengths = (right - left)[inside]
            parts = (offsets - left)[inside] / lengths
            lost[inside] = 4 * parts * (1 - parts) * (1 - usual[inside] / lengths) ** 2
            first, last = (
                _values(curve, x.take((after[inside] - i) % len(x.hi)), derivative) for i in (1, 0)
            )
            spread[inside] = np.hypot(
                spread[inside], (last / 2 - first / 2) * np.sqrt(lost[inside])
            )
        return spread[:, None], lost[:, None]


def _values(curve: Curve, at: Coordinates, derivative: int) -> Floats:
    curve.estimate(at, Request(derivative=derivative), out := np.empty(len(at.hi)))
    return out
