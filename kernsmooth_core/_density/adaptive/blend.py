"""An adaptive density: fits at several bandwidths, in shares that vary along x, over their area.

Point masses are kept out of the fits, and added as narrow peaks.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._data.arrays import Flags, Floats, Rows
from ..._data.coordinates import Coordinates, joined
from ..._data.samples import Samples
from ..._engine import periodic
from ..._runtime.cached import cached
from ..cover import knots
from ..panels import Panels
from ..parzen import Distribution, Parzen
from ..reflection import Reflected
from .rungs import RungDensity, Rungs

GRID_TAIL = 1e-9  # of the area, which a grid leaves out on each side


class Recipe(NamedTuple):
    """What a choice keeps of a blend, in the unit of x. Positions are pairs (hi, lo)."""

    kind: str  # "density"
    axis: tuple[str, int]  # what x holds, and the length of its tick
    bandwidths: Floats
    knots: Any  # in order; on a circle, from 0
    shares: Floats  # a row for each bandwidth, and a column for each knot; linear between knots
    size: float  # the effective number of samples in the fits
    atoms: Any  # the point masses, in order; on a circle, from 0
    jitter: float  # how far from one its samples may lie
    peak: float  # the bandwidth of the point masses


class Shares:
    def __init__(self, recipe: Recipe, period: float | None) -> None:
        self.knots, self._shares = Coordinates(*recipe.knots), recipe.shares
        self._bandwidths, self._period = recipe.bandwidths, period
        if period:
            self.knots = around_circle(self.knots, period)
            self._shares = np.c_[self._shares[:, -1], self._shares, self._shares[:, 0]]

    def _places(self, at: Coordinates) -> tuple[Rows, Floats]:
        """The knot before each query, and how far the query is towards the next."""
        at = periodic.from_zero(at, self._period) if self._period else at
        gaps = self.knots.gaps()
        left = np.clip(self.knots.count_up_to(at) - 1, 0, len(gaps) - 1)
        return left, np.clip(at.minus(self.knots.take(left)), 0, gaps[left]) / gaps[left]

    def each(self, at: Coordinates) -> Iterator[tuple[float, Rows, Floats]]:
        """Each bandwidth that is used, the queries that use it, and its shares there."""
        left, part = self._places(at)
        for bandwidth, shares in zip(self._bandwidths.tolist(), self._shares, strict=True):
            found = shares[left] * (1 - part) + shares[left + 1] * part
            if len(rows := np.flatnonzero(found)):
                yield bandwidth, rows, found[rows]

    def bandwidth(self, at: Coordinates) -> Floats:
        """The geometric mean of the bandwidths, by their shares."""
        (left, part), logs = self._places(at), np.log(self._bandwidths) @ self._shares
        widths: Floats = np.exp(logs[left] * (1 - part) + logs[left + 1] * part)
        return widths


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
        self.shares = Shares(recipe, period)
        self.windows = self.shares.each
        massed = distances(samples.x, Coordinates(*recipe.atoms), period) <= recipe.jitter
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
        self._rungs = Rungs(self.spread, recipe.size, bounds, boundary, period, options)

    def _fits(self, at: Coordinates) -> Iterator[tuple[float, Rows, Floats, RungDensity]]:
        for bandwidth, rows, shares in self.windows(at):
            yield bandwidth, rows, shares, self._rungs.fit(bandwidth, at.take(rows))

    def _unscaled_logs(self, at: Coordinates) -> Floats:
        logs = np.full(len(at.hi), -np.inf)
        for _, rows, shares, fit in self._fits(at):
            logs[rows] = np.logaddexp(logs[rows], fit.logs + np.log(shares))
        return logs

    def widths(self, at: Coordinates) -> Floats:
        """The bandwidths of plain fits that would vary as much as the blend does."""
        roots = np.zeros(len(at.hi))  # standard errors add
        for bandwidth, rows, shares, fit in self._fits(at):
            roots[rows] += shares / np.sqrt(bandwidth * fit.narrowing)
        if self.peaks is not None:
            part = np.exp(
                self.peaks.density(at, log=True) + math.log(self.mass) - self.density(at, log=True)
            )
            roots += part * (self.recipe.peak**-0.5 - roots)
        return roots**-2

    @cached
    def _edges(self) -> Coordinates:
        """Between any two of these, the blend is smooth."""
        widest = float(self.recipe.bandwidths[-1])
        outer = Parzen(self.spread, widest, None, self.parzen.options)
        x = self.parzen.positions if self.parzen.period else self.spread.x
        parts = [knots(outer, self.bounds, widest, x, tail=False), self.shares.knots]
        return joined(parts).within(self.bounds).sorted().distinct()

    @cached
    def _panels(self) -> Panels:
        return Panels(lambda at: np.exp(self._unscaled_logs(at)), self._edges, 0)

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
        drawn = np.spacing(np.abs(edges.hi[rows])) < self.shares.bandwidth(edges.take(rows)) / 64
        rows = rows[drawn] if drawn.sum() > len(rows) / 4 else rows
        edges = edges.take(rows)
        # A bound is an end of the grid, unless it is far from all the mass.
        near = np.abs(self.bounds.minus(edges.take(np.array([0, -1])))) < edges.gaps().sum()
        edges = joined([edges, self.bounds.take(np.flatnonzero(near))]).sorted().distinct()
        gaps, masses = edges.gaps(), np.maximum(np.diff(self.cdf(edges)), 0)
        narrowest = self.recipe.peak if self.mass else self.recipe.bandwidths[0]
        # The cube root makes the error of the trapezoidal rule least.
        even = gaps.sum() / size < narrowest / 4
        running = np.r_[0, np.cumsum(gaps if even else np.cbrt(masses + GRID_TAIL))]
        places = np.interp(np.linspace(0, running[-1], size), running, np.arange(len(running)))
        places[[0, -1]] = 0, len(gaps)
        left = np.minimum(places.astype(np.intp), len(gaps) - 1)
        return edges.take(left).plus((places - left) * gaps[left]).clipped(self.bounds)

    def density(self, at: Coordinates, log: bool = False) -> Floats:
        logs = self._unscaled_logs(at) + math.log((1 - self.mass) / self._panels.area)
        if self.peaks is not None:
            logs = np.logaddexp(logs, self.peaks.density(at, log=True) + math.log(self.mass))
        return logs if log else np.exp(logs)

    def cdf(self, at: Coordinates) -> Floats:
        turned, period = at, self.parzen.period
        if period:
            turned = periodic.from_zero(at, period)
            turned = turned.plus(np.where((turned.hi == 0) & (at.hi == period), period, 0.0))
        values = self._panels.below(turned) / self._panels.area
        if self.peaks is not None:
            values += self.mass * (self.peaks.cdf(at) - values)
        return np.clip(values, 0, 1)

    def draw(self, count: int, rng: np.random.Generator) -> Coordinates:
        massed = rng.binomial(count, self.mass)
        parts = [self._panels.draw(count - massed, rng)]
        parts += [] if self.peaks is None else [self.peaks.draw(massed, rng)]
        return joined(parts).take(rng.permutation(count))


def share_of(samples: Samples, rows: Flags) -> float:
    """Of the weight. It is never quite 0 or 1."""
    weights = None if samples.weights is None else samples.weights / samples.weights.max()
    return min(max(float(np.average(rows, weights=weights)), 1e-300), 1 - 1e-16)
