"""The Parzen estimate. Positions are finite, and in the unit of x."""

import math
from collections.abc import Callable, Iterable
from typing import Any, Protocol

import numpy as np

from .._data.arrays import Floats, Rows
from .._data.coordinates import Coordinates
from .._data.samples import Samples
from .._engine import periodic
from .._engine.curve import Curve
from .._engine.fit import Request
from .._noise.near_ties import joined_near_ties
from .._noise.summary import Summary
from .._runtime.cached import cached
from .._spec.kernel import TRAITS, draw
from .._spec.options import Options
from .._spec.window import Bandwidth
from .running import running_sum

GAUSSIAN_REACH = 9  # bandwidths, beyond which lies 1e-19 of the area
LAST_GAUSSIAN = 38  # bandwidths, beyond which it underflows

NO_BOUNDS = Coordinates(np.array([-math.inf, math.inf]))

# For some queries: each bandwidth that is used, the queries that use it, and its shares there.
Windows = Callable[[Coordinates], Iterable[tuple[Any, Rows, Floats | float]]]


class Distribution(Protocol):
    @property
    def parzen(self) -> "Parzen":
        """The estimate with no correction."""

    @property
    def bounds(self) -> Coordinates:
        """The two ends of the axis."""

    def density(self, at: Coordinates, log: bool = False) -> Floats: ...
    def cdf(self, at: Coordinates) -> Floats: ...
    def draw(self, count: int, rng: np.random.Generator) -> Coordinates: ...


class Estimate:
    """In any number of dimensions."""

    def __init__(
        self, samples: Samples, bandwidth: Bandwidth, period: float | None, options: Options
    ) -> None:
        self.curve = Curve(samples, bandwidth, period, options, reusable=True)
        samples = self.curve.samples  # those that are present
        self.samples, self.period, self.options = samples, period, options
        self.kernel, self.traits = options.kernel, TRAITS[options.kernel]
        weights = samples.weights
        self.total = float(len(samples.y) if weights is None else (weights / weights.max()).sum())

    def compute(self, quantity: str, at: Coordinates) -> Floats:
        self.curve.estimate(at, Request(quantity, total=self.total), out := np.empty(len(at.hi)))
        return out

    def density(self, at: Coordinates, log: bool = False) -> Floats:
        return self.compute("log_density" if log else "density", at)

    def windows(self, at: Coordinates) -> Iterable[tuple[Any, Rows, Floats | float]]:
        return [(self.curve.window.bandwidth, np.arange(len(at.hi)), 1.0)]

    def pick(self, count: int, rng: np.random.Generator) -> Coordinates:
        """Samples at random, by their weights."""
        x, _, weights = self.samples
        chances = None if weights is None else weights / weights.max() / self.total
        return x.take(rng.choice(len(x.hi), count, p=chances))


class Parzen(Estimate):
    """On a line or a circle."""

    def __init__(
        self, samples: Samples, bandwidth: Bandwidth, period: float | None, options: Options
    ) -> None:
        super().__init__(samples, bandwidth, period, options)
        self.bandwidth: float = self.curve.window.bandwidth
        self.reach = self.bandwidth * self.traits.reach(GAUSSIAN_REACH)
        self.bounds = Coordinates(np.array([0, period])) if period else NO_BOUNDS

    @property
    def parzen(self) -> "Parzen":
        return self

    @cached
    def _running(self) -> Curve:
        """The samples and any images in order, with the running sum of their weights for y."""
        samples = self.curve.seen().in_order(self.options.workers)
        if samples.weights is None:
            samples = samples._replace(y=np.arange(1.0, len(samples.y) + 1))
        else:
            weights = np.maximum(samples.weights / samples.weights.max(), 5e-324)
            samples = Samples(samples.x, running_sum(weights), weights)
        return Curve(samples, self.bandwidth, None, self.options)

    def _below(self, at: Coordinates) -> Floats:
        at = periodic.wrapped(at, self.period) if self.period else at
        self._running.estimate(at, Request("cumulative"), out := np.empty(len(at.hi)))
        return out / self.total

    def cdf(self, at: Coordinates) -> Floats:
        """On a circle, from 0 round to the query."""
        values = self._below(at)
        if self.period:
            turned = periodic.wrapped(at, self.period).hi
            values += (turned < 0) - self._below(Coordinates(np.zeros(1)))
            values[turned == 0] = at.hi[turned == 0] == self.period
        return np.clip(values, 0, 1)

    def draw(self, count: int, rng: np.random.Generator) -> Coordinates:
        points = self.pick(count, rng).plus(self.bandwidth * draw(self.kernel, count, rng))
        return periodic.from_zero(points, self.period) if self.period else points

    @cached
    def positions(self) -> Coordinates:
        """The samples in order; on a circle, from 0."""
        x = self.samples.x
        return (periodic.from_zero(x, self.period) if self.period else x).sorted()

    @cached
    def resolution(self) -> float:
        """The step that the samples are rounded to, or 0."""
        summary = Summary(joined_near_ties(self.positions), None)
        return summary.resolution if summary.span else 0.0
