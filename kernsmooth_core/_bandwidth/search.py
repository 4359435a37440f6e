"""Searches over the logarithm of the bandwidth, whose criteria have several minima or roots."""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from .._data.arrays import Floats
from .._spec.choice import Found

ROOT_TOLERANCE = 1e-11
MOST_REFINED = 4  # local minima

# Scores this close, against their size, differ by rounding. The wider bandwidth then wins.
SAME_SCORE = 1e-12


class Search:
    """The scores so far. Less is better, and infinity is a bandwidth that will not do.

    If the bandwidths are `whole`, they are numbers of neighbours.
    """

    def __init__(self, score: Callable[[float], float], whole: bool = False) -> None:
        self._score, self._whole = score, whole
        self.scores: dict[float, float] = {}
        self.grid: list[float] = []

    def __call__(self, h: float) -> float:
        h = round(h) if self._whole else h
        if h not in self.scores:
            self.scores[h] = self._score(h)
        return self.scores[h]

    @property
    def least(self) -> float:
        return min(self.scores.values(), default=math.inf)

    def descend(self, highest: float, lowest: float, step: Callable[[float], float]) -> None:
        """Score a grid from the top. After each bandwidth, `step` gives the ratio to the next, or
        0 if nothing narrower can be better."""
        h = max(highest, lowest)
        while True:
            self(h)
            self.grid.append(h)
            if h <= lowest or not (ratio := step(h)):
                return
            if self._whole:
                h = max(min(round(h / ratio), h - 1), lowest)
            else:
                h = h / ratio if h > lowest * ratio**1.5 else lowest

    def dips(self) -> list[int]:
        """The places of the grid's inner local minima, from the widest bandwidth down."""
        values = [self(h) for h in self.grid]
        return [
            i
            for i in range(1, len(values) - 1)
            if values[i] < values[i - 1] - SAME_SCORE * abs(values[i])
            and values[i] <= values[i + 1]
        ]

    def refine(self, place: int, tolerance: float) -> float:
        """The local minimum beside a place of the grid, to this relative tolerance."""
        from scipy.optimize import minimize_scalar

        above = self.grid[max(place - 1, 0)]
        here, below = self.grid[place], self.grid[min(place + 1, len(self.grid) - 1)]
        worst = max(self(h) for h in (above, here, below) if self(h) < math.inf)
        worst = min(worst + abs(worst), self(here) + 1e6 * abs(self(here)))
        minimize_scalar(
            lambda t: min(self(here * math.exp(t)), worst),
            bounds=(math.log(below / here), math.log(above / here)),
            method="bounded",
            options={"xatol": max(tolerance, self._whole / here)},
        )
        return self._best_of([h for h in self.scores if below <= h <= above])

    def sketch(self, place: int) -> None:
        """Three scores that find that minimum to a few percent: halfway to each neighbour, and at
        the vertex of a parabola through the least."""
        ends = self.grid[max(place - 1, 0) : place + 2]
        for above, below in pairwise(ends):
            self(below * math.sqrt(above / below))
        near = sorted(h for h in self.scores if ends[-1] <= h <= ends[0])
        middle = near.index(best := min(near, key=self))
        if 0 < middle < len(near) - 1:
            (a, rise_a), (b, rise_b) = (
                (math.log(h / best), self(h) - self(best))
                for h in (near[middle - 1], near[middle + 1])
            )
            if 0 < (bend := b * rise_a - a * rise_b) < math.inf:
                self(best * math.exp((b * b * rise_a - a * a * rise_b) / bend / 2))

    def minimum(self, tolerance: float | None) -> float:
        """The global minimum, which with no tolerance is only sketched. A dip is refined if its
        slopes could take it below the best."""
        refine = self.sketch if tolerance is None else partial(self.refine, tolerance=tolerance)
        for place in sorted(self.dips(), key=lambda i: self(self.grid[i]))[:MOST_REFINED]:
            above, here, below = map(self, self.grid[place - 1 : place + 2])
            if here - (max(above, below) - here) / 2 <= self.least:
                refine(place)
        best = self._best_of(list(self.scores))
        if best == self.grid[-1] and len(self.grid) > 1:  # a dip may hide in the last step
            refine(len(self.grid) - 1)
            best = self._best_of([h for h in self.scores if h <= self.grid[-2]])
            return self.grid[-1] if best < self.grid[-1] * (1 + 10 * (tolerance or 0)) else best
        return best

    def _best_of(self, bandwidths: list[float]) -> float:
        best = min(bandwidths, key=self)
        flat = [h for h in bandwidths if self(h) <= self(best) + SAME_SCORE * abs(self(best))]
        return max(flat) if max(flat) > 1.01 * best else best

    def found(self, best: float, method: str) -> Found:
        candidates: Floats = np.array(sorted(self.scores))
        end = "widest" if best >= self.grid[0] else "narrowest" if best <= self.grid[-1] else ""
        trouble = end and f"The best score of {method} is at the {end} bandwidth that it tries."
        return Found(best, method, candidates, np.array([self(h) for h in candidates]), trouble)


def crossing(
    image: Callable[[float], float], start: float, limit: float, ratio: float
) -> float | None:
    """The first h from `start` towards `limit` with image(h) = h, where image(h) - h falls."""
    from scipy.optimize import brentq

    excess = Search(lambda h: math.log(image(h) / h))
    h = start
    while h != limit:
        # The image rises with h, so there is no root between the two.
        leap = math.exp(excess(h))
        step = min(h * max(ratio, leap), limit) if limit > start else max(h / ratio, limit)
        below, above = sorted((h, step))
        if excess(below) > 0 >= excess(above):
            return float(brentq(excess, below, above, xtol=ROOT_TOLERANCE * below))
        h = step
    return None
