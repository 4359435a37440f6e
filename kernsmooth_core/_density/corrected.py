"""A density within bounds, by the linear boundary kernel or by local likelihood.

Each is the Parzen estimate times a factor that depends on the mean u in the window. Its area is
then no longer 1, and has to be integrated.
"""

import math
from functools import cache

import numpy as np

from .. import _core
from .._data.arrays import Floats
from .._data.coordinates import Coordinates, joined
from .._runtime.cached import cached
from .._spec.kernel import partial_moment
from .cover import knots
from .panels import MOST_TRIES, Panels
from .parzen import LAST_GAUSSIAN, Parzen

# Samples on a bound make the likelihood estimate a spike, down to this many halvings wide.
SPIKE_HALVINGS = 32

MILD_TILT, TILT_TERMS = 0.2, 9  # up to this mean u, so many terms err by 1e-14


def _tilted(
    kernel: str, lower: Floats, upper: Floats, means: Floats, workers: int | None
) -> Floats:
    """The logarithm of the area between two ends, of the kernel that is tilted to each mean."""
    _core.log_tilted_areas(lower, upper, logs := means.copy(), kernel=kernel, workers=workers)
    return logs


@cache
def _whole_tilt(kernel: str) -> Floats:
    """Where no bound cuts a compact kernel, that is one function of the squared mean. This is its
    polynomial, with the highest power first."""
    squares = MILD_TILT**2 * (1 + np.polynomial.chebyshev.chebpts1(TILT_TERMS)) / 2
    ends = np.ones(TILT_TERMS)
    logs = _tilted(kernel, -ends, ends, np.sqrt(squares), 1)
    return np.array(
        np.polynomial.Polynomial.fit(squares, logs, TILT_TERMS - 1).convert().coef[::-1], float
    )


class Corrected:
    def __init__(self, parzen: Parzen, bounds: Coordinates, linear: bool) -> None:
        self.parzen, self.bounds, self._linear = parzen, bounds, linear
        # Between these the linear kernel is the plain one, whose area is known.
        self._plain: Coordinates | None = None
        if linear and bounds.gaps()[0] > 2 * parzen.reach:
            self._plain = bounds.plus(np.array([parzen.reach, -parzen.reach]))

    def _factors(self, at: Coordinates) -> Floats:
        """For the linear kernel, the factors; for the likelihood, their logarithms."""
        parzen = self.parzen
        with np.errstate(over="ignore"):
            lower, upper = self.bounds.around(at) / parzen.bandwidth
        if not self._linear:
            if parzen.traits.compact:
                lower, upper = np.maximum(lower, -1), np.minimum(upper, 1)
            means = parzen.compute("mean_u", at)
            mild = (np.abs(means) < MILD_TILT) & (upper - lower == 2) & parzen.traits.compact
            rows, logs = np.flatnonzero(~mild), np.empty(len(means))
            if mild.any():
                squares = np.square(np.minimum(np.abs(means), MILD_TILT))
                logs[:] = np.polyval(_whole_tilt(parzen.kernel), squares)
            logs[rows] = _tilted(
                parzen.kernel, lower[rows], upper[rows], means[rows], parzen.options.workers
            )
            return -logs
        factors = np.ones(len(lower))
        rows = np.flatnonzero(np.minimum(-lower, upper) < parzen.traits.reach(LAST_GAUSSIAN))
        a0, a1, a2 = (partial_moment(parzen.kernel, j, lower[rows], upper[rows]) for j in range(3))
        factors[rows] = (a2 - a1 * parzen.compute("mean_u", at.take(rows))) / (a0 * a2 - a1 * a1)
        return factors

    def _unclipped(self, at: Coordinates) -> Floats:
        if self._linear:
            return self.parzen.density(at) * self._factors(at)
        return np.exp(self.parzen.density(at, log=True) + self._factors(at))

    def _edges(self, zone: Coordinates) -> Coordinates:
        """Between any two of these, the density is smooth but for clipping."""
        parzen, h = self.parzen, self.parzen.bandwidth
        x = parzen.positions.within(zone.plus(np.array([-parzen.reach, parzen.reach])))
        parts = [zone, knots(parzen, self.bounds, h, x)]
        if parzen.traits.compact:
            parts += [x.plus(-h), x.plus(h)]
        parts += [x] if parzen.traits.kinked else []
        insets = min(h, self.bounds.gaps()[0]) / 2.0 ** np.arange(SPIKE_HALVINGS + 1)
        for side, sign in ((0, 1), (1, -1)):
            parts.append(self.bounds.take(np.array([side])).plus(sign * insets))
        return joined(parts).within(zone).sorted().distinct()

    @cached
    def _zones(self) -> list[Panels]:
        zones = [self.bounds]
        if self._plain is not None:
            ends = joined([self.bounds, self._plain])
            zones = [ends.take(np.array(rows)) for rows in ([0, 2], [3, 1])]
            zones = [zone for zone in zones if np.isfinite(zone.hi).all()]
        return [Panels(self._unclipped, self._edges(zone), self.parzen.bandwidth) for zone in zones]

    @cached
    def _plain_cdf(self) -> Floats:
        """The plain cdf at the two ends of the stretch that needs no correction."""
        values = np.zeros(2)
        if self._plain is not None:
            values[1], rows = 1, np.flatnonzero(np.isfinite(self._plain.hi))
            values[rows] = self.parzen.cdf(self._plain.take(rows))
        return values

    @cached
    def _area(self) -> float:
        area = sum(zone.area for zone in self._zones) + float(np.diff(self._plain_cdf)[0])
        if not area > 0:
            raise ValueError("bandwidth is too narrow to integrate the density: rescale x.")
        return area

    def density(self, at: Coordinates, log: bool = False) -> Floats:
        if not log:
            return np.maximum(self._unclipped(at), 0) / self._area
        return self.unscaled_logs(at) - math.log(self._area)

    def unscaled_logs(self, at: Coordinates) -> Floats:
        """Of the fit, before it is divided by its area."""
        factors = self._factors(at)
        if self._linear:
            with np.errstate(divide="ignore"):
                factors = np.log(np.maximum(factors, 0))
        return self.parzen.density(at, log=True) + factors

    def cdf(self, at: Coordinates) -> Floats:
        values = np.sum([zone.below(at) for zone in self._zones], axis=0)
        if self._plain is not None:
            values += np.clip(self.parzen.cdf(at), *self._plain_cdf) - self._plain_cdf[0]
        shares: Floats = np.clip(values / self._area, 0, 1)
        return shares

    def draw(self, count: int, rng: np.random.Generator) -> Coordinates:
        """By rejection: from under the panels' ceilings, and from the plain estimate."""
        areas = np.array([zone.ceiling for zone in self._zones] + [self._plain is not None])
        drawn = Coordinates(np.empty(0))
        while (wanted := count - len(drawn.hi)) > 0:
            tries = min(wanted * areas.sum() / self._area, MOST_TRIES)
            *counts, plain = rng.multinomial(math.ceil(tries) + 8, areas / areas.sum())
            parts = [zone.accepted(n, rng) for zone, n in zip(self._zones, counts, strict=True)]
            if self._plain is not None:
                parts.append(self.parzen.draw(plain, rng).within(self._plain))
            drawn = joined([drawn, *parts])
        return drawn.take(rng.permutation(len(drawn.hi))[:count])
