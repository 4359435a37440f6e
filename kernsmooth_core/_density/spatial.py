"""A density in several dimensions, within a box by mirror images. Each side of it is a row."""

import math
from collections.abc import Iterator
from itertools import count

import numpy as np

from .._data.arrays import Floats, Rows
from .._data.coordinates import Coordinates
from .._data.samples import Samples
from .._spec.kernel import Kernel, draw, inverse_cdf
from .._spec.options import Options, whole_number
from .._spec.window import Bandwidth
from .cover import GRID_REACH
from .interval import count_interval, effective_weights
from .parzen import Estimate
from .reflection import NEGLIGIBLE

MOST_GRID_POINTS = 2**26
SETS, FEWEST_IN_SET, MOST_IN_SET = 12, 2**12, 2**19  # of points; the most would do at random
MASS_ERROR = 2e-4  # the standard error of a level's mass
NARROWER = math.sqrt(0.5)  # twice the estimate at this bandwidth has the bias of the one given


class Spatial:
    def __init__(
        self, samples: Samples, bandwidth: Bandwidth, bounds: Coordinates | None, options: Options
    ) -> None:
        self.parzen, axes = Estimate(samples, bandwidth, None, options), samples.x.axes
        self._bounded, given = bounds is not None, self.parzen.curve.window.bandwidth
        self.bounds = bounds or Coordinates(np.outer([-math.inf, math.inf], np.ones(axes)))
        # A sample is spread as its kernel's numbers times this matrix.
        self._root = np.linalg.cholesky(given).T if np.ndim(given) == 2 else np.eye(axes) * given
        self._widths = np.abs(self._root).max(axis=0) * np.linalg.norm(
            self._root / np.maximum(np.abs(self._root).max(axis=0), 1e-307), axis=0
        )

    def _images(
        self, points: Floats, rows: Rows, rooms: Floats, axis: int
    ) -> Iterator[tuple[Floats, Rows]]:
        """The mirror images in the axes from this one on. A room is how many bandwidths beyond the
        box an image may lie, to the power that the kernel takes them to."""
        traits = self.parzen.traits
        for k in range(axis, points.shape[1]):
            ends = self.bounds.hi[:, k]
            for side in np.flatnonzero(np.isfinite(ends)):
                for turn in count():
                    beyond = np.abs(points[:, k] - ends[(side + turn) % 2])
                    beyond += turn * (ends[1] - ends[0]) if turn else 0
                    used = np.minimum(beyond / self._widths[k], 1e100) ** traits.inner
                    if not len(near := np.flatnonzero((used <= rooms) & (beyond < math.inf))):
                        break
                    images = points[near]
                    images[:, k] = ends[side] + beyond[near] * (2 * side - 1)
                    yield images, rows[near]
                    left = (rooms - used * (not traits.compact))[near]
                    yield from self._images(images, rows[near], left, k + 1)

    def density(self, at: Coordinates, log: bool = False) -> Floats:
        if not self._bounded:
            return self.parzen.density(at, log)
        logs = self.parzen.density(at, log=True)
        rooms = np.ones(len(logs))
        if not (traits := self.parzen.traits).compact:
            rooms = -traits.inner * np.minimum(logs + np.log(self._widths).sum() + NEGLIGIBLE, 0)
        for images, rows in self._images(at.hi, np.arange(len(logs)), rooms, 0):
            logs[rows] = np.logaddexp(logs[rows], self.parzen.density(Coordinates(images), True))
        return logs if log else np.exp(logs)

    def draw(self, size: int, rng: np.random.Generator) -> Coordinates:
        steps = draw(self.parzen.kernel, size * len(self._root), rng)
        return self._spread(self.parzen.pick(size, rng), steps.reshape(size, len(self._root)))

    def levels(self, masses: Floats) -> Floats:
        """Quantiles of the density at its own points (Hyndman, 1996). The points are quasi-random,
        in several sets, whose differences show when there are enough."""
        from scipy.stats.qmc import Sobol

        x, _, weights = self.parzen.samples
        order = np.argsort(self.density(x))  # so that the sets are stratified by the height
        reached = np.cumsum(
            np.ones(len(order)) if weights is None else weights[order] / weights.max()
        )
        sets = [Sobol(x.axes + 1, rng=seed) for seed in range(SETS)]
        heights = np.empty((SETS, 0))
        while True:
            count = max(heights.shape[1], FEWEST_IN_SET)
            shares = np.concatenate([one.random(count) for one in sets]) + 2.0**-31
            centres = x.take(order[reached.searchsorted(shares[:, 0] * reached[-1])])
            points = self._spread(centres, inverse_cdf(self.parzen.kernel, shares[:, 1:]))
            heights = np.c_[heights, self.density(points).reshape(SETS, -1)]
            levels: Floats = np.quantile(heights, 1 - masses)
            spread = max((np.mean(heights >= one, axis=1).std(ddof=1) for one in levels), default=0)
            if spread < MASS_ERROR * math.sqrt(SETS) or heights.shape[1] >= MOST_IN_SET:
                return levels

    def _spread(self, centres: Coordinates, steps: Floats) -> Coordinates:
        """Move each by these numbers of its kernel, and mirror it into the box."""
        points = centres.hi + steps @ self._root
        for values, (lower, upper) in zip(points.T, self.bounds.hi.T, strict=True):
            if np.isfinite(lower):
                depth = np.abs(values - lower)
                if np.isfinite(upper):
                    depth = np.minimum(
                        depth := depth % (2 * (upper - lower)), 2 * (upper - lower) - depth
                    )
                values[:] = np.where(
                    (values < lower) | (values > upper), np.minimum(lower + depth, upper), values
                )
            else:
                values[values > upper] = upper - (values[values > upper] - upper)
        return Coordinates(points)

    def sides(self, size: int, reach: float = GRID_REACH) -> Floats:
        """Even points along each axis, which cover the density."""
        x, traits = self.parzen.samples.x.hi, self.parzen.traits
        margins = self._widths * (1.001 if traits.compact else traits.reach(reach))
        ends = np.transpose([(column.min(), column.max()) for column in x.T])
        margins = np.where(margins > 0, margins, (ends[1] - ends[0]) / 10)  # for neighbours
        ends += [-margins, margins]
        lower, upper = np.where(np.isfinite(self.bounds.hi), self.bounds.hi, ends)
        sides: Floats = np.linspace(lower, upper, size).T
        return sides

    def grid(self, size: int | None) -> Coordinates:
        axes = len(self._root)
        size = max(round(2 ** (16 / axes)), 2) if size is None else size
        whole_number("size to the power of the number of axes", size**axes, 2, MOST_GRID_POINTS)
        return Coordinates(
            np.stack(np.meshgrid(*self.sides(size), indexing="ij"), -1).reshape(-1, axes)
        )

    def interval(self, at: Coordinates, level: float, simultaneous: bool) -> tuple[Floats, ...]:
        """The centre is twice a narrower estimate less this one, which cancels the leading bias."""
        parzen, axes = self.parzen, len(self._root)
        given = parzen.curve.window.bandwidth
        bandwidth = given * NARROWER ** max(np.ndim(given), 1)
        narrow = Spatial(
            parzen.samples, bandwidth, self.bounds if self._bounded else None, parzen.options
        )
        centre = np.maximum(2 * narrow.density(at) - self.density(at), 0)
        kernel, (u, step) = Kernel(parzen.kernel), np.linspace(-9, 9, 36_001, retstep=True)
        shared = float(kernel(u) @ kernel(u / NARROWER) * step / NARROWER)
        roughness = (4 / NARROWER**axes + 1) * kernel.roughness**axes - 4 * shared**axes
        # Beside a bound, a sample counts with its image.
        rooms = np.abs(self.bounds.around(at)) / self._widths
        doubling = (1 + (kernel(rooms * math.sqrt(2)) / kernel(0)).sum(axis=0)).prod(axis=-1)
        trials, share = effective_weights(parzen, parzen.windows, at)
        unit = share * roughness * doubling / self._root.diagonal().prod()
        tail = (1 - level) / 2 / (max(len(centre), 1) if simultaneous else 1)
        return count_interval(centre, unit, trials, tail)
