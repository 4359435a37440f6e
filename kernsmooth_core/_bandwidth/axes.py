"""A bandwidth for each axis: a common factor on their spreads, then one axis at a time."""

import math
from collections.abc import Callable
from typing import Self

import numpy as np

from .._data.arrays import Flags, Floats, Rows
from .._data.coordinates import Coordinates
from .._data.samples import Samples
from .._noise.summary import Summary
from .._spec.choice import Found
from .._spec.kernel import from_gaussian
from .search import Search

WIDEST = 8.0  # times an axis's range; the kernel is then flat along it
MOST_POLISHED = 4  # axes, up to which the simplex method finishes the search

# An evaluation in a search sums about so many pairs of samples; or where tiles serve, takes so many
# samples. With more, a search on a share of them finds where one on all of them starts.
PAIRS, PLANAR_SAMPLES = 6e7, 20_000
ROUGH_SAMPLES = 1500  # at most, for the first search of a default
FEWEST_SCORED, LAST_EFFORT = 1000, 6  # rows of that last search; and its pairs, over the first's

SETTLED_LEVERAGE = 0.05  # from which a score that has risen falls no more
LEAST_STEP = 1e-3  # of the logarithm of a bandwidth


def marginals(samples: Samples) -> list[Samples]:
    """Each axis alone, in order."""
    (hi, lo), axes = samples.x, range(samples.x.axes)
    each = (Coordinates(hi[:, k].copy(), None if lo is None else lo[:, k].copy()) for k in axes)
    return [Samples.of(x, samples.weights).in_order(1) for x in each]


def summaries(columns: list[Samples]) -> list[Summary | None]:
    """None for one that is constant."""
    found = (Summary(column.x, column.weights) for column in columns)
    return [one if one.span > 0 and one.size > 1 + 1e-9 else None for one in found]


def affordable(axes: int, terms: int, tiled: bool, rough: bool = False) -> int:
    """How many samples a whole search can score against each other."""
    most = math.sqrt(PAIRS / ((axes + 1) * (0.5 + terms / 4 + terms**2 / 16)))
    most = PLANAR_SAMPLES if tiled else most
    return int(max(min(most, ROUGH_SAMPLES) if rough else most, 20 * terms))


def scored_count(size: int, few: int, tiled: bool) -> int:
    """How many rows the last search scores against all."""
    if tiled:
        return min(max(size // 2, 2 * few), PLANAR_SAMPLES)
    return max(LAST_EFFORT * few * few // size, min(FEWEST_SCORED, few))


def some_rows(size: int, count: int) -> Rows:
    return np.sort(np.random.default_rng(0).choice(size, min(size, count), replace=False))


def rate(share: float, axes: int) -> float:
    """By how much the best bandwidth for this share of the samples is scaled for all of them."""
    return math.pow(share, 1 / (axes + 4))


class AxisSearch:
    """The scores so far. `leverage` gives the mean at the last bandwidths, or else 0."""

    def __init__(
        self,
        score: Callable[[Floats], float],
        widest: Floats,
        narrowest: Floats,
        leverage: Callable[[], float] = float,
    ) -> None:
        self._score, self._widest, self._narrowest = score, widest, narrowest
        self._free, self._leverage = widest > narrowest, leverage
        self._scores: dict[tuple[float, ...], float] = {}

    def __call__(self, widths: Floats) -> float:
        key = tuple(np.clip(widths, self._narrowest, self._widest))
        if key not in self._scores:
            self._scores[key] = self._score(np.array(key))
        return self._scores[key]

    @property
    def best(self) -> Floats:
        least = min(self._scores.values())
        near = [key for key, value in self._scores.items() if value <= least + 1e-12 * abs(least)]
        return np.array(near[0] if near else next(iter(self._scores)))

    def _along(self, base: Floats, moved: Flags, top: float, ratio: float, rough: bool) -> None:
        """All the way down from a factor on some axes, and then round the dips."""
        search = Search(lambda factor: self(base * np.where(moved, factor, 1)))

        def step(factor: float) -> float:
            rises = [
                (search(h) - search.least) / (abs(search.least) or 1) for h in search.grid[-2:]
            ]
            settled = rough and self._leverage() > SETTLED_LEVERAGE
            if factor < 1 and (rises[-1] > 0 if settled else min(rises) > 0.1):
                return 0
            return ratio**3 if factor > 16 else ratio

        top = min(float((self._widest / base)[moved].max()), top)
        search.descend(top, max(float((self._narrowest / base)[moved].min()), 1e-3), step)
        if search.least < math.inf and not rough:
            search.minimum(0.03)

    def _walk(self, moved: Flags, ratio: float = 2.0) -> None:
        """Downhill from the best by this ratio, and then to the vertex of a parabola."""
        base, place = self.best, 0.0

        def score(steps: float) -> float:
            return self(base * np.where(moved, ratio**steps, 1))

        for side in (-1, 1):
            while score(place + side) < score(place) and (side < 0 or place >= 0):
                place += side
        below, above = (score(place + side) - score(place) for side in (-1, 1))
        if 0 < below + above < math.inf and abs(below - above) > (below + above) / 8:
            score(place + (below - above) / (below + above) / 2)

    def _each(self) -> list[Flags]:
        return list(np.eye(len(self._free), dtype=bool)[self._free])

    def all(self, start: Floats, each: bool, rough: bool) -> Self:
        """`start` sets the shape of the first bandwidths that are tried."""
        from scipy.optimize import minimize

        self(self._widest)
        if not (count := int(self._free.sum())):
            return self
        self._along(start, self._free, 4.0 if rough else 1e6, 2 if rough else math.sqrt(2), rough)
        few = count <= MOST_POLISHED
        for axis in self._each() * (1 + (few and not rough)) * each:
            self._along(self.best, axis, 1e6, 2, rough)
        if rough:
            for moved in [self._free, *self._each() * each]:
                self._walk(moved)
        elif each and few and min(self._scores.values()) < math.inf:
            base, simplex = self.best, np.vstack([np.zeros(count), -0.1 * np.eye(count)])
            minimize(
                lambda logs: min(self(base * np.exp(logs @ np.array(self._each()))), 1e300),
                simplex[0],
                method="Nelder-Mead",
                options={
                    "initial_simplex": simplex,
                    "xatol": LEAST_STEP,
                    "fatol": math.inf,
                    "maxfev": 40 * count,
                },
            )
        return self

    def near(self, start: Floats, each: bool) -> Self:
        """From a good start, which may have missed what only more samples can show."""
        self(np.minimum(2 * start, self._widest))
        if self._free.any():
            self._along(start, self._free, 1, 2, rough=True)
            for moved in self._each() if each else [self._free]:
                self._walk(moved)
        return self

    def downhill(self, start: Floats) -> Self:
        """For a score with one dip."""
        self(start)
        for moved, ratio in [
            (self._free, 2),
            *((one, 1.4) for one in self._each()),
            (self._free, 1.15),
        ]:
            self._walk(moved, ratio)
        return self

    def found(self, method: str) -> Found:
        tried = sorted(self._scores, key=lambda key: np.log(key).sum())
        return Found(self.best, method, np.array(tried), np.array([self._scores[h] for h in tried]))


def limits(samples: Samples, kernel: str) -> tuple[Floats, Floats, Floats]:
    """The first shape, and the widest and the narrowest bandwidths. A constant axis keeps 1."""
    rows = [
        (1, 1, 1)
        if axis is None
        else (axis.spread(), WIDEST * axis.span, max(axis.spread() / 1e3, axis.resolution / 8))
        for axis in summaries(marginals(samples))
    ]
    start, widest, narrowest = np.clip(np.transpose(rows) * from_gaussian(kernel), 1e-300, 1e305)
    return start, widest, np.minimum(narrowest, widest)
