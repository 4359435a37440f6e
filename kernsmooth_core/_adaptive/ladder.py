"""Climbs from the narrowest fit to the widest, and at each place stops where the bias would show.

At each rung, the blend so far moves towards the new fit by a share that depends on the change in
Stein's risk near each point. That is Lepski's method, with soft decisions.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._data.arrays import Floats, Rows
from .._data.coordinates import Coordinates
from .._data.samples import Samples
from .._engine.blend import APART, Blend, Rung
from .._engine.curve import Curve
from .._engine.fit import Request
from .._spec.family import deviances
from .._spec.kernel import TRAITS, from_gaussian
from .._spec.options import Options
from .points import Points

# Lengths are those of a Gaussian. A finer ratio gains 2% of the squared error, for twice the time.
RATIO = 2.0
NARROWEST = 0.4  # of the spacing; a local parabola then all but interpolates
WIDEST_TURN = 1 / 8  # of a period; wider fits need many images of each sample
MOST_RUNGS = 64  # the ratio grows if the spacing spans more octaves

# A parabola swings between sparse points. So where some are this many times sparser than the
# median, a line comes before each parabola, at this share of its bandwidth and so its variance.
SKEWED, LINE = 4.0, 0.6

# The cost of leverage, in variances of the noise. Mallows' 2 is right for fits that were chosen
# beforehand. This and the window were the best of a search on twelve test signals.
PENALTY, WINDOW = 4.0, 1.2  # the second is in bandwidths

SURE = 0.02  # a share this near to 0 or 1 is taken for it, which spares most fits at most queries


class RungFit(NamedTuple):
    """At each point."""

    values: Floats
    leverages: Floats


class Step(NamedTuple):
    bandwidth: float
    degree: int
    knots: Rows
    moves: Floats  # at the knots, the share that the narrower fits give to this one


class Climb(NamedTuple):
    jumps: Floats
    opening: float
    steps: list[Step]
    fit: RungFit


class Ladder:
    """With no `degree`, the fits are parabolas, and at the top a line and a constant."""

    def __init__(
        self, points: Points, period: float | None, options: Options, degree: int | None
    ) -> None:
        from scipy.ndimage import uniform_filter1d

        self.points, self.period, self.options, self._degree = points, period, options, degree
        gaps = np.diff(points.x)
        self._spacings = (np.r_[gaps[0], gaps] + np.r_[gaps, gaps[-1]]) / 2
        self._weights = points.weights / points.weights.max()
        self._even = np.ptp(self._weights) == 0
        # Losses are weighted as the fits are, and scaled to have the variance of a chi-square.
        scales = self._weights * points.variances
        local = uniform_filter1d([self._weights * scales, self._weights], 33, mode="nearest")
        room = uniform_filter1d(self._spacings, 9, mode="nearest")
        self._skewed = room.max() > SKEWED * np.median(room)
        self._stakes = self._weights * local[1] / np.maximum(local[0], self._weights * scales / 33)

    def fit(self, x: Floats, bandwidth: float, degree: int) -> RungFit:
        samples = Samples(Coordinates(x), self.points.y, None if self._even else self._weights)
        curve = Curve(samples, bandwidth, self.period, self.options._replace(degree=degree))
        values, leverages = np.empty((2, len(x)))
        curve.estimate(None, Request(), values)
        curve.estimate(None, Request("leverage"), leverages)
        return RungFit(values, np.minimum(leverages * self._weights, 1))

    def risks(self, fit: RungFit, penalty: float) -> Floats:
        """At each point, in variances of the noise. NaN where the fit is undefined."""
        points, leverages = self.points, fit.leverages
        if self.options.counts:
            losses = deviances(self.options.family, points.y, fit.values)
        else:
            losses = np.square(points.y - fit.values)
        if points.correlation:
            leverages = points.correlation.absorbed(leverages)
        risks: Floats = self._stakes * (losses + penalty * points.variances * leverages)
        return risks

    def _rungs(self, span: float) -> Iterator[tuple[float, int]]:
        widest = self.period * WIDEST_TURN if self.period else span
        narrowest = min(NARROWEST * float(np.quantile(self._spacings, 0.25)), widest)
        count = math.floor(math.log(widest / narrowest, RATIO))
        ratio = max(RATIO, (widest / narrowest) ** (1 / MOST_RUNGS))
        usual = 1 if self.options.counts else 3 if self.options.derivative else 2
        for step in range(min(count, MOST_RUNGS) + 1):
            if self._degree is None and usual == 2 and self._skewed:
                yield LINE * narrowest * ratio**step, 1
            yield narrowest * ratio**step, usual if self._degree is None else self._degree
        for degree in (1, 0) if self._degree is None else (self._degree,):
            yield top_width(span, self.period, self.options.kernel), degree

    def climb(self, jumps: Floats) -> Climb:
        x, factor = self.points.x, from_gaussian(self.options.kernel)
        span = float(np.diff(np.r_[x[0], jumps, x[-1]]).max())
        opening = APART * 4 * span * factor
        x = x + np.searchsorted(jumps, x) * opening if len(jumps) else x
        steps: list[Step] = []
        for width, degree in self._rungs(span):
            new, knots = self.fit(x, width * factor, degree), _knots(x, width)
            moves = np.ones(len(knots))
            if not steps:
                blend = new
            else:
                moves = self._moves(x, knots, width, steps[-1].bandwidth / factor, blend, new)
                shares = np.interp(x, x[knots], moves, period=self.period)
                shares[np.isnan(new.values)], shares[np.isnan(blend.values)] = 0, 1
                blend = RungFit(
                    *(_mixed(old, fresh, shares) for old, fresh in zip(blend, new, strict=True))
                )
            steps = [
                *([] if moves.min() == 1 else steps),
                Step(width * factor, degree, knots, moves),
            ]
        return Climb(jumps, opening, steps, blend)

    def _moves(
        self, x: Floats, knots: Rows, width: float, last: float, old: RungFit, new: RungFit
    ) -> Floats:
        changes = self.risks(new, PENALTY) - self.risks(old, PENALTY)
        if correlation := self.points.correlation:  # the noise's power at this scale
            changes *= new.leverages / correlation.absorbed(new.leverages)
        # A fit that is narrower than the spacing says nothing between the points.
        forced = (last < NARROWEST * (1 - SURE) * self._spacings) | np.isnan(old.values)
        changes[np.isnan(changes)] = 0
        options = self.options._replace(kernel="gaussian", degree=0, family="gaussian")
        width = min(WINDOW * width, self.period * WIDEST_TURN if self.period else math.inf)
        curve = Curve(Samples(Coordinates(x), changes, None), width, self.period, options)
        means, shares = np.empty((2, len(knots)))
        curve.estimate(knots, Request(), means)
        curve.estimate(knots, Request("leverage"), shares)
        moves = 0.5 - np.tanh(means / shares / 4) / 2  # the odds are exp(-change / 2)
        return np.where(forced[knots], 1, ((moves - SURE) / (1 - 2 * SURE)).clip(0, 1))

    def blend(self, climb: Climb, origin: tuple[float, float]) -> Blend:
        """Its median is left to the caller, who has the samples."""
        x = self.points.x + np.searchsorted(climb.jumps, self.points.x) * climb.opening
        rungs, knots, held = [], x[:1], np.ones(1)
        for step in reversed(climb.steps):
            rungs.append(Rung(step.bandwidth, step.degree, knots, held))
            held = np.interp(x[step.knots], knots, held, period=self.period) * (1 - step.moves)
            knots, held = x[step.knots], np.where(held < SURE**2, 0, held)
            if not held.any():
                break
            inner = (held[1:-1] != held[:-2]) | (held[1:-1] != held[2:])
            kept = np.r_[True, inner, True][: len(held)]
            knots, held = knots[kept], held[kept]
        return Blend(origin, climb.jumps, climb.opening, tuple(rungs[::-1]), rungs[-1].bandwidth)


def top_width(span: float, period: float | None, kernel: str) -> float:
    """Of the widest fits, whose windows are nowhere empty."""
    if not period:
        return 4 * span
    return period * (0.6 / from_gaussian(kernel) if TRAITS[kernel].compact else WIDEST_TURN)


def _knots(x: Floats, width: float) -> Rows:
    """The first and the last point in each cell of half a bandwidth. The irrational offset keeps
    the edges off a lattice of x, where rounding would decide the cell."""
    cells, chosen = np.floor(x * (2 / width) + math.e), np.ones(len(x), bool)
    np.not_equal(cells[2:], cells[:-2], out=chosen[1:-1])
    return chosen.nonzero()[0]


def _mixed(old: Floats, new: Floats, shares: Floats) -> Floats:
    return np.where(shares == 1, new, np.where(shares == 0, old, old + shares * (new - old)))
