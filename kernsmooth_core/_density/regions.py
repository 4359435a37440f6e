"""Modes and highest-density regions along one axis."""

import math
from collections.abc import Callable

import numpy as np

from .._data.arrays import Floats, Rows
from .._data.coordinates import Coordinates, joined
from .._engine import periodic
from .adaptive.blend import DensityBlend, around_circle
from .cover import knots
from .parzen import Distribution

STEPS = 8  # to a bandwidth, at which the density is searched for its turns
FLAT = 1e-10  # a relative change that may be the density's own error
NARROWEST = 1e-9  # bandwidths; a step of the uniform kernel that is narrower is rounding
MASS_ERROR = 1e-8


def _points(distribution: Distribution) -> Coordinates:
    """Sorted points that resolve the density, and any kink or step in it."""
    parzen, bounds = distribution.parzen, distribution.bounds
    if isinstance(distribution, DensityBlend):
        return _divided(distribution.knots, np.arange(STEPS // 2) / (STEPS // 2))
    h, x = parzen.bandwidth, parzen.positions.distinct()
    points = knots(parzen, bounds, h / STEPS, x, tail=False)
    if parzen.traits.analytic:
        return points
    kinks = joined([x, x.plus(-h), x.plus(h)] if parzen.traits.compact else [x])
    if parzen.period:
        kinks = periodic.from_zero(kinks, parzen.period)
    for end in (bounds.take(np.array([side])) for side in np.flatnonzero(np.isfinite(bounds.hi))):
        kinks = joined([kinks, end.plus(end.minus(kinks))])  # their mirror images
    points = joined([points, kinks.within(bounds)]).sorted().distinct()
    if not parzen.traits.closed:
        return _divided(points, np.array([0, 0.5]))
    points = points.take(np.flatnonzero(np.r_[True, points.gaps() > NARROWEST * h]))
    return _divided(points, np.array([1e-4, 1 - 1e-4]))


def _divided(points: Coordinates, parts: Floats) -> Coordinates:
    """The two ends, and these parts of the way across each gap."""
    gaps = points.gaps()
    inner = points.take(np.arange(len(gaps)).repeat(len(parts))).plus(np.outer(gaps, parts).ravel())
    return joined([points.take(np.array([0])), inner, points.take(np.array([-1]))]).distinct()


class Regions:
    """From sorted points that resolve the density."""

    def __init__(self, distribution: Distribution, points: Coordinates) -> None:
        self._distribution = distribution
        heights = distribution.density(points)
        self.modes, troughs = (self._turns(points, heights, sign) for sign in (1, -1))
        # Between any two of these, the density is monotonic.
        turns = joined([self.modes, troughs])
        order = (points := joined([points, turns])).order(1)
        self._points, found = points.take(order), distribution.density(turns)
        self._heights = np.r_[heights, found][order]
        self.modes = self.modes.take(np.argsort(-found[: len(self.modes.hi)], kind="stable"))

    def _density(self, starts: Coordinates, steps: Floats) -> Floats:
        points, own = starts.plus(steps), self._distribution
        return own.density(points if own.parzen.period else points.clipped(own.bounds))

    def _turns(self, points: Coordinates, heights: Floats, sign: int) -> Coordinates:
        """The local maxima of the density times a sign. A flat top counts once, at its middle."""
        period, count = self._distribution.parzen.period, len(heights) - 1
        if period:  # two turns, so that each top is whole in one
            points = around_circle(points.take(np.arange(count)), period)
            points = joined([points, points.take(np.arange(2, count + 2)).plus(period)])
            heights = heights[np.arange(-1, 2 * count + 1) % count]
        rises = sign * np.diff(heights)
        rises *= np.abs(rises) > FLAT * np.maximum(heights[1:], heights[:-1])
        rises = np.r_[not period, rises, -(not period)]  # a bound may be a top
        moves = np.flatnonzero(rises)
        tops = np.flatnonzero((rises[moves[:-1]] > 0) & (rises[moves[1:]] < 0))
        tops = tops[moves[tops] < moves[tops[:1]] + count] if period and len(tops) else tops
        first, last = moves[tops], moves[tops + 1] - 1
        middles = points.take(first).plus(points.take(last).minus(points.take(first)) / 2)
        before, after = (
            points.take(np.clip(ends, 0, len(heights) - 1)).minus(middles)
            for ends in (first - 1, last + 1)
        )
        rows = np.flatnonzero((before < 0) & (after > 0) & (last - first < 2))
        steps = np.zeros(len(first))
        if len(rows) and not self._distribution.parzen.traits.closed:
            steps[rows] = self._to_turns(middles.take(rows), before[rows], after[rows], sign)
        turns = middles.plus(steps)
        return periodic.from_zero(turns, period) if period else turns

    def _to_turns(self, points: Coordinates, before: Floats, after: Floats, sign: int) -> Floats:
        """The steps from these points, within these limits."""
        from scipy.optimize.elementwise import find_minimum

        def depth(part: Floats, rows: Rows) -> Floats:
            return -sign * self._density(points.take(rows), part * widths[rows])

        widths, rows = after - before, np.arange(len(after))
        bracket = before / widths, 0.0, after / widths
        found = find_minimum(depth, bracket, args=(rows,), tolerances={"xatol": 1e-7})
        steps: Floats = np.where(found.success, found.x, 0) * widths
        return steps

    def _ends(self, level: float) -> Coordinates:
        """Of the stretches above a level: the start of each, and then its end."""
        above = np.r_[False, self._heights >= level, False]
        after = np.flatnonzero(np.diff(above))
        starts = self._points.take(np.maximum(after - 1, 0))
        widths = self._points.take(np.minimum(after, len(self._heights) - 1)).minus(starts)
        return starts.plus(self._to_level(starts, widths, level)).clipped(self._distribution.bounds)

    def _to_level(self, starts: Coordinates, widths: Floats, level: float) -> Floats:
        """The steps from these points, up to these widths."""
        from scipy.optimize.elementwise import find_root

        def excess(part: Floats, rows: Rows) -> Floats:
            heights = self._density(starts.take(rows), part * widths[rows])
            return (heights - level) / (heights + level)

        tolerances = {"xatol": 1e-9, "fatol": 1e-13}
        found = find_root(excess, (0.0, 1.0), args=(np.arange(len(widths)),), tolerances=tolerances)
        nearer = np.abs(found.f_bracket[1]) < np.abs(found.f_bracket[0])
        steps: Floats = np.where(found.success, found.x, nearer) * widths
        return steps

    def _mass(self, ends: Coordinates) -> float:
        return float(np.diff(self._distribution.cdf(ends))[::2].sum()) if len(ends.hi) else 0.0

    def level(self, mass: float) -> float:
        from scipy.optimize import brentq

        def excess(log: float) -> float:
            return self._mass(self._ends(math.exp(log))) - mass if log < top else -mass

        top = math.log(self._heights.max()) + FLAT
        lowest = math.log(self._heights[self._heights > 0].min()) - 40
        # The points' own masses give a guess, which narrows the search.
        masses = self._heights * np.convolve(self._points.gaps(), [1, 1])
        order = np.argsort(-self._heights)
        guess = self._heights[order[np.cumsum(masses[order]).searchsorted(mass * masses.sum()) - 1]]
        near = math.log(guess or 5e-324) + np.array([-0.1, 0.1])
        for bracket in (near, (max(lowest, -744), top)):
            if excess(bracket[0]) >= 0 >= excess(bracket[1]):
                return math.exp(brentq(excess, *bracket, xtol=FLAT / 10, maxiter=200))
        return math.exp(lowest)

    def region(self, mass: float, quantiles: Callable[[Floats], Coordinates]) -> Coordinates:
        """Where the density is flat at the level, the region takes as much of that as it needs."""
        level = self.level(mass)
        inner, outer = (self._ends(level * (1 + sign * FLAT)) for sign in (1, -1))
        if self._mass(outer) < mass + MASS_ERROR:
            return outer
        edges = joined([inner, outer]).sorted().distinct()
        starts = edges.take(np.arange(len(edges.hi) - 1))
        inside, reached = (ends.count_up_to(starts) % 2 == 1 for ends in (inner, outer))
        shares, flat = self._distribution.cdf(edges), np.flatnonzero(reached & ~inside)
        lacking = mass - self._mass(inner) - np.r_[0, np.cumsum(np.diff(shares)[flat])[:-1]]
        taken = flat[lacking > 0]
        if len(taken):
            share = min(shares[taken[-1]] + lacking[len(taken) - 1], shares[taken[-1] + 1])
            cut = quantiles(np.array([share])).clipped(edges.take(taken[-1] + np.arange(2)))
            edges = joined([edges, cut]).sorted()
            inside[taken] = True
            inside = np.insert(inside, taken[-1] + 1, False)
        inside = np.r_[False, inside, False]
        ends = edges.take(np.flatnonzero(np.diff(inside)))
        touching = np.r_[False, ends.gaps() == 0, False]
        return ends.take(np.flatnonzero(~(touching[1:] | touching[:-1])))


class SplineRegions(Regions):
    """Of a blend with no point masses, whose turns and crossings are those of cubics."""

    def __init__(self, blend: DensityBlend) -> None:
        self._blend, frame = blend, blend.recipe.frame
        turns = frame.positions(blend.spline.stationary(), blend.parzen.period)
        super().__init__(
            blend, joined([blend.knots, turns.within(blend.bounds)]).sorted().distinct()
        )

    def _to_turns(self, points: Coordinates, before: Floats, after: Floats, sign: int) -> Floats:
        return np.zeros(len(before))

    def _to_level(self, starts: Coordinates, widths: Floats, level: float) -> Floats:
        places, scale = self._blend.places(starts), self._blend.recipe.frame.scale
        logs = math.log(max(level, 5e-324)) + math.log(scale)
        return (
            self._blend.spline.crossings(places, places + widths / scale, logs) - places
        ) * scale


def regions_of(distribution: Distribution) -> Regions:
    if isinstance(distribution, DensityBlend) and not distribution.mass:
        return SplineRegions(distribution)
    return Regions(distribution, _points(distribution))
