"""A default density: fits at several bandwidths, in shares that vary along x, over their area.

The blend is exact at its nodes, and a spline between them. Point masses are kept out of the fits,
and added as narrow peaks.
"""

import math
from collections.abc import Iterator

import numpy as np

from ..._data.arrays import Flags, Floats, Rows
from ..._data.axis import Unit
from ..._data.columns import Columns
from ..._data.coordinates import Coordinates, joined
from ..._data.samples import Samples
from ..._engine import periodic
from ..._engine.fit import Fit, Request
from ..._runtime.cached import cached
from ..cover import knots
from ..parzen import Distribution, Parzen
from ..reflection import Reflected
from .recipe import Recipe
from .spline import LogSpline

GRID_TAIL = 1e-9  # of the area, which a grid leaves out on each side
UNSEEN = 1e6  # times the range of the samples; no rung feels a bound so far away


def windows_at(
    recipe: Recipe, at: Coordinates, period: float | None
) -> Iterator[tuple[float, Rows, Floats]]:
    """Each bandwidth that is used, the queries that use it, and its shares there."""
    places, taken = recipe.frame.places(at, period), np.zeros(len(at.hi))
    for rung in recipe.blend.rungs:
        held = np.interp(places, *rung.knots.T)
        if len(rows := np.flatnonzero(held > taken)):
            yield rung.bandwidth * recipe.frame.scale, rows, (held - taken)[rows]
        taken = held


def bandwidths_at(recipe: Recipe, at: Coordinates, period: float | None) -> Floats:
    """The geometric mean of the bandwidths, by their shares."""
    logs = np.zeros(len(at.hi))
    for bandwidth, rows, shares in windows_at(recipe, at, period):
        logs[rows] += shares * math.log(bandwidth)
    return np.exp(logs)


def around_circle(x: Coordinates, period: float) -> Coordinates:
    """Sorted positions in one turn, with the last of the turn before and the first of the next."""
    return joined([x.take(np.array([-1])).plus(-period), x, x.take(np.array([0])).plus(period)])


def distances(x: Coordinates, others: Coordinates, period: float | None) -> Floats:
    """From each position to the nearest of some that are in order."""
    if not len(others.hi):
        return np.full(len(x.hi), np.inf)
    if period:
        x, others = periodic.from_zero(x, period), around_circle(others, period)
    after = others.count_up_to(x)
    sides = np.clip([after - 1, after], 0, len(others.hi) - 1)
    nearest: Floats = np.min([np.abs(x.minus(others.take(side))) for side in sides], axis=0)
    return nearest


class DensityBlend:
    """`parzen` has all the samples, and the median bandwidth."""

    def __init__(
        self, parzen: Parzen, recipe: Recipe, bounds: Coordinates | None, boundary: str
    ) -> None:
        self.parzen, self.bounds, self.recipe = parzen, bounds or parzen.bounds, recipe
        period, options, samples = parzen.period, parzen.options, parzen.samples
        massed = distances(samples.x, recipe.atoms, period) <= recipe.jitter
        if massed.all():
            raise ValueError("bandwidth was chosen for other data: x has only its point masses.")
        self.peaks: Distribution | None = None
        self.mass = 0.0  # of the peaks
        if massed.any():
            peaks = Parzen(samples.take(np.flatnonzero(massed)), recipe.peak, period, options)
            self.peaks = peaks if bounds is None else Reflected(peaks, bounds)
            self.mass = share_of(samples, massed)
            samples = samples.take(np.flatnonzero(~massed))
        self.spread = samples.in_order(options.workers)
        self._support = recipe.frame.support(recipe.rows, bounds, boundary)
        self._turn = (period or 0) / recipe.frame.scale

    def places(self, at: Coordinates) -> Floats:
        return self.recipe.frame.places(at, self.parzen.period)

    def windows(self, at: Coordinates) -> Iterator[tuple[float, Rows, Floats]]:
        return windows_at(self.recipe, at, self.parzen.period)

    @cached
    def _nodes(self) -> Floats:
        """Those of the recipe. With other samples or bounds than it was chosen for, also those
        that these need."""
        nodes, (_, lower, upper, _), recipe = self.recipe.nodes, self._support, self.recipe
        if self._turn:
            return nodes
        x, reach = self.places(self.spread.x), 8 * recipe.blend.rungs[-1].bandwidth
        if nodes[0] > max(x[0] - reach / 2, lower) or nodes[-1] < min(x[-1] + reach / 2, upper):
            step = bandwidths_at(recipe, recipe.frame.positions(nodes[[0, -1]]), None).min()
            outer = Parzen(self.spread, step, None, self.parzen.options)
            more = self.places(knots(outer, self.bounds, step / 4, self.spread.x, tail=False))
            nodes = np.concatenate([more[more < nodes[0]], nodes, more[more > nodes[-1]]])
        if nodes[0] < lower or nodes[-1] > upper:
            ends = nodes[[0, -1]].clip(lower, upper)
            nodes = np.union1d(nodes.clip(lower, upper), [*ends, ends.mean()])
        return nodes

    def _at_nodes(self, quantity: str) -> Floats:
        x, weights = self.places(self.spread.x), self.spread.weights
        total = len(x) if weights is None else float((weights / weights.max()).sum())
        (_, lower, upper, boundary), period = self._support, self._turn
        if boundary == "reflect" and min(-lower, upper) < math.inf:
            # Between two bounds, the samples and their images in one repeat with a period.
            x = np.r_[2 * lower - x[::-1], x] if -lower < upper else np.r_[x, 2 * upper - x[::-1]]
            if weights is not None:
                weights = np.r_[weights, weights[::-1]][:: -1 if -lower < upper else 1]
            period = 2 * (upper - lower) if max(-lower, upper) < UNSEEN else 0
        blend = self.recipe.blend._replace(support=self._support)
        columns = Columns.of(Samples.of(Coordinates(x), weights), Unit())
        Fit(columns, None, blend, period or None, self.parzen.options).answer(
            Coordinates(self._nodes),
            Request(quantity, total=total),
            out := np.empty(len(self._nodes)),
        )
        return out

    @cached
    def spline(self) -> LogSpline:
        """Of the samples that are no point masses, over the places."""
        tail = self.recipe.blend.rungs[-1].bandwidth
        return LogSpline(self._nodes, self._at_nodes("density"), tail, self._turn)

    @cached
    def _roots(self) -> Floats:
        return self._at_nodes("variance")

    def widths(self, at: Coordinates) -> Floats:
        """The bandwidths of plain fits that would vary as much as the blend does."""
        roots = np.interp(self.places(at), self._nodes, self._roots, period=self._turn or None)
        roots /= math.sqrt(self.recipe.frame.scale)  # standard errors add
        if self.peaks is not None:
            part = np.exp(
                self.peaks.density(at, log=True) + math.log(self.mass) - self.density(at, log=True)
            )
            roots += part * (self.recipe.peak**-0.5 - roots)
        return roots**-2

    @cached
    def _edges(self) -> Coordinates:
        """Between any two of these, the spline is smooth."""
        edges = self.recipe.frame.positions(self.spline.nodes, self.parzen.period)
        if self._turn:
            edges = joined([edges, self.bounds])
        return edges.clipped(self.bounds).sorted().distinct()

    @cached
    def knots(self) -> Coordinates:
        """Sorted points that resolve the density."""
        if self.peaks is None:
            return self._edges
        peaks = self.peaks.parzen
        more = knots(peaks, self.bounds, peaks.bandwidth, peaks.positions, tail=False)
        return joined([self._edges, more]).sorted().distinct()

    def grid(self, size: int) -> Coordinates:
        """Even points if they resolve the density, and else ones that crowd where it is narrow."""
        edges, shares = self.knots, self.cdf(self.knots)
        first, last = np.searchsorted(shares, [GRID_TAIL, 1 - GRID_TAIL])
        rows = np.arange(len(shares))[max(first - 1, 0) : last + 1]
        # Doubles cannot draw a peak that is far out, as at a fill value.
        drawn = (
            np.spacing(np.abs(edges.hi[rows]))
            < bandwidths_at(self.recipe, edges.take(rows), self.parzen.period) / 64
        )
        rows = rows[drawn] if drawn.sum() > len(rows) / 4 else rows
        edges = edges.take(rows)
        # A bound is an end of the grid, unless it is far from all the mass.
        near = np.abs(self.bounds.minus(edges.take(np.array([0, -1])))) < edges.gaps().sum()
        edges = joined([edges, self.bounds.take(np.flatnonzero(near))]).sorted().distinct()
        gaps, masses = edges.gaps(), np.maximum(np.diff(self.cdf(edges)), 0)
        narrowest = (
            self.recipe.peak
            if self.mass
            else self.recipe.blend.rungs[0].bandwidth * self.recipe.frame.scale
        )
        # The cube root makes the error of the trapezoidal rule least.
        even = gaps.sum() / size < narrowest / 4
        running = np.r_[0, np.cumsum(gaps if even else np.cbrt(masses + GRID_TAIL))]
        places = np.interp(np.linspace(0, running[-1], size), running, np.arange(len(running)))
        places[[0, -1]] = 0, len(gaps)
        left = np.minimum(places.astype(np.intp), len(gaps) - 1)
        return edges.take(left).plus((places - left) * gaps[left]).clipped(self.bounds)

    def density(self, at: Coordinates, log: bool = False) -> Floats:
        logs = self.spline.logs(self.places(at))
        logs += math.log(1 - self.mass) - math.log(self.recipe.frame.scale)
        if self.peaks is not None:
            logs = np.logaddexp(logs, self.peaks.density(at, log=True) + math.log(self.mass))
        return logs if log else np.exp(logs)

    def cdf(self, at: Coordinates) -> Floats:
        values = self.spline.below(self.places(at))
        if period := self.parzen.period:
            turned = periodic.wrapped(at, period).hi
            values += (turned < 0) - self.spline.below(self.places(Coordinates(np.zeros(1))))
            values[turned == 0] = at.hi[turned == 0] == period
        if self.peaks is not None:
            values += self.mass * (self.peaks.cdf(at) - values)
        return np.clip(values, 0, 1)

    def draw(self, count: int, rng: np.random.Generator) -> Coordinates:
        massed = rng.binomial(count, self.mass)
        parts = [
            self.recipe.frame.positions(self.spline.draw(count - massed, rng), self.parzen.period)
        ]
        parts += [] if self.peaks is None else [self.peaks.draw(massed, rng)]
        return joined(parts).take(rng.permutation(count))


def share_of(samples: Samples, rows: Flags) -> float:
    """Of the weight. It is never quite 0 or 1."""
    weights = None if samples.weights is None else samples.weights / samples.weights.max()
    return min(max(float(np.average(rows, weights=weights)), 1e-300), 1 - 1e-16)
