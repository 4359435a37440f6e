"""Columns of y that share their rows, and their errors when some rows are left out."""

import copy
import math
from typing import Any

import numpy as np

from .._data.arrays import Flags, Floats, Rows
from .._data.samples import Samples
from .._engine import periodic
from .._engine.blend import Blend
from .._engine.curve import Curve
from .._engine.fit import Queries, Request
from .._runtime.cached import cached
from .._spec.options import Options
from .._spec.window import Bandwidth, Neighbors
from .correlation import Correlation, correlation_of
from .details import (
    QUIETEST,
    bends,
    quantile,
    running_quantile,
    second_differences,
    spread_rows,
)
from .ties import copies, merged

LEAST_TURNS = 2  # of a period, from which neighbours on the circle are mostly far apart in x
LOCAL_ROWS = 41  # that show the size of the noise at one place
UNEVEN = 4.0  # times the usual variance; chance alone makes 2.5
EVEN_WEIGHTS = 0.1  # their deviation over their mean

# Above this leverage, residual / (1 - leverage) loses digits, and the row is really left out.
HIGH_LEVERAGE = 0.95

# Each fold costs a pass over the samples. Groups share folds when there are more than this many,
# or this many for each sample; but there are never fewer than the last.
MOST_FOLDS, FOLD_SAMPLES, FEWEST_FOLDS = 512, 2_000_000, 16


class Series:
    """Its samples are complete and sorted, and its y standardised unless it is of counts."""

    def __init__(
        self, samples: Samples, period: float | None, options: Options, groups: Rows | None = None
    ) -> None:
        self.period, self.options, self.groups = period, options._replace(robust=0), groups
        self.samples, self.units, self.rounding = samples.standardised()
        if options.counts:
            self.samples = self.samples._replace(y=samples.y)
            self.units, self.rounding = np.ones(1), np.full(1, 1e-100)
        self.size = len(samples.y)
        self.counts = self.samples.weights  # of each row in a score; None for all the same
        self.scored: Rows | None = None  # the only rows that are estimated

    def with_options(self, **changes: Any) -> "Series":
        other = copy.copy(self)
        other.options = self.options._replace(**changes)
        return other

    def _of(self, samples: Samples, groups: Rows | None) -> "Series":
        other = Series(samples, self.period, self.options, groups)
        other.units = other.units * self.units
        return other

    def scoring(self, rows: Rows) -> "Series":
        """These rows alone count in a score. Their estimates still come from all."""
        other = copy.copy(self)
        other.scored = rows
        other.discount(np.delete(np.arange(self.size), rows))
        return other

    def take(self, rows: Rows) -> "Series":
        return self._of(self.samples.take(rows), None if self.groups is None else self.groups[rows])

    @cached
    def starts(self) -> Rows:
        """Of the ties."""
        return self.samples.x.starts_of_ties()

    @cached
    def _sizes(self) -> Rows:
        return np.diff(self.starts, append=self.size)

    @property
    def turns(self) -> float:
        """How many periods it spans; 0 with none."""
        return float(self.samples.x.gaps().sum()) / self.period if self.period else 0.0

    @cached
    def evenly_weighted(self) -> bool:
        weights = self.samples.weights
        return weights is None or bool(weights.std() < EVEN_WEIGHTS * weights.mean())

    def without_copies(self) -> "Series":
        """A row that is repeated counts once, with its mean weight."""
        if not len(repeats := copies(self.samples)):
            return self
        starts, weights = np.delete(np.arange(self.size), repeats), self.samples.weights
        samples = self.samples.take(starts)
        if weights is not None:
            totals = np.add.reduceat(weights, starts)
            samples = samples._replace(weights=totals / np.diff(starts, append=self.size))
        return self._of(samples, None)

    def in_stretches(self, count: int) -> "Series":
        """With groups that cut it into so many parts along x."""
        groups = np.arange(len(self.starts)) * count // len(self.starts)
        return self._of(self.samples, groups.repeat(self._sizes))

    def means(self, step: int) -> "Series":
        """One sample for each run of so many distinct x."""
        return self._of(self.samples.means(self.starts[::step].copy()), None)

    def missed_by(self, bandwidth: Bandwidth) -> float:
        """The signal that a least-squares fit leaves, in variances of the noise: by how much its
        residuals are larger than their steps suggest (Durbin and Watson), in the worst column."""
        plain = self.with_options(family="gaussian")
        left = merged(self.samples._replace(y=plain.residuals(plain.curve(bandwidth))), self.starts)
        whole, steps = (np.einsum("ij,ij->j", v, v) for v in (left.y, np.diff(left.y, axis=0)))
        return float((2 * whole / (steps + len(left.y) * self.rounding)).max()) - 1

    def wrapped(self) -> "Series":
        """With a period, all its turns laid on one."""
        if not self.period:
            return self
        samples = self.samples._replace(x=periodic.wrapped(self.samples.x, self.period))
        return self._of(samples.in_order(self.options.workers), None)

    def discount(self, rows: Rows) -> None:
        if len(rows):
            self.counts = np.ones(self.size) if self.counts is None else self.counts.copy()
            self.counts[rows] = 0

    def mean_squares(self, errors: Floats) -> Floats:
        """For each column. Infinity if a row that counts has no prediction."""
        errors = errors.reshape(self.size, -1)
        if self.counts is None:
            means = np.einsum("ij,ij->j", errors, errors) / self.size
        elif total := self.counts.sum():
            errors[self.counts == 0] = 0
            means = np.einsum("i,ij,ij->j", self.counts, errors, errors) / total
        else:
            means = np.full(errors.shape[1], math.inf)
        return np.where(np.isnan(means), math.inf, np.maximum(means, self.rounding))

    @cached
    def varies(self) -> Flags:
        return np.atleast_1d(np.ptp(self.samples.y, axis=0) > 0)

    @cached
    def noise(self) -> tuple[float, float]:
        """The variance of the noise as neighbours show it, and a margin for its relative error."""
        if self.size < 3 or not self.evenly_weighted or self.samples.x.axes > 1:
            return 0.0, math.inf
        x, y, _ = self.samples
        means = np.maximum(bends(x.from_middle(), y.T).mean(axis=-1), self.rounding)
        scatter = (
            second_differences(x, y, None, spread_rows(self.size, 1)).std(axis=0) / means
        ).max()
        return math.exp(np.log(means).mean()), 4 * float(scatter) / math.sqrt(self.size)

    @cached
    def correlation(self) -> Correlation | None:
        return correlation_of(self.samples, self.options)

    def local_level(self, values: Floats) -> Floats:
        """The running median along x of a value for each row. Where x cannot say, the median."""
        count = len(self.starts)
        if self.samples.x.axes > 1 or count < max(2 * LOCAL_ROWS, self.size / 2):
            return np.full(self.size, np.median(values))
        means = np.add.reduceat(values, self.starts) / self._sizes
        return np.repeat(running_quantile(means, LOCAL_ROWS, ends="symmetric"), self._sizes)

    @cached
    def uneven_noise(self) -> Floats | None:
        """The rough variance of the noise at each row, up to a factor, if it is far from even."""
        x, count = self.samples.x, len(self.starts)
        if x.axes > 1 or count < 2 * LOCAL_ROWS:
            return None
        distinct = merged(self.samples, self.starts)
        squares = bends(distinct.x.from_middle(), distinct.y.T, sizes=distinct.sizes).T
        squares = (squares / (squares.mean(axis=0) + 1e-300)).mean(axis=1) + QUIETEST**2
        squares = squares.take(np.arange(-1, count - 1), mode="clip")
        levels = self.local_level(squares.repeat(self._sizes))
        return levels if quantile(levels, 0.99) > UNEVEN * quantile(levels, 0.5) else None

    def curve(self, bandwidth: Bandwidth | Blend, samples: Samples | None = None) -> Curve:
        samples = samples or self.samples
        if isinstance(bandwidth, Neighbors):
            bandwidth = Neighbors(min(int(bandwidth.size), len(samples.y)))
        return Curve(samples, bandwidth, self.period, self.options)

    def answers(self, curve: Curve, request: Request, rows: Rows | None = None) -> Floats:
        if rows is None and self.scored is not None:  # the others get the mean answer
            some = self.answers(curve, request, self.scored)
            out = np.full((self.size, *some.shape[1:]), np.nan_to_num(some).mean(axis=0))
            out[self.scored] = some
            return out
        columns = self.samples.y.shape[1:] if request.quantity == "estimate" else ()
        slopes = self.samples.x.hi.shape[1:] if request.derivative else ()
        out = np.empty((self.size if rows is None else len(rows), *slopes, *columns))
        curve.estimate(rows, request, out)
        return out

    def residuals(self, curve: Curve, gap: float = -1.0) -> Floats:
        fitted = self.answers(curve, Request(gap=gap))
        return np.subtract(self.samples.y, fitted, out=fitted)

    def leverages(self, curve: Curve) -> Floats:
        """Each row's weight in its own estimate."""
        leverages = self.answers(curve, Request("leverage"))
        # The kernels overstate it where the samples at one x far outweigh all others.
        np.minimum(leverages, self._most_leverage, out=leverages)
        if self.samples.weights is not None:
            leverages *= self.samples.weights
        return leverages

    @cached
    def _most_leverage(self) -> Floats | float:
        """For a weight of 1."""
        weights = self.samples.weights
        if weights is None and len(self.starts) == self.size:
            return 1.0
        if self.options.past:  # only the earlier ties count, and their sum is at least its own
            return 1.0 if weights is None else 1 / weights
        totals = self._sizes if weights is None else np.add.reduceat(weights, self.starts)
        return 1 / totals.repeat(self._sizes)

    def left_out(self, curve: Curve, leverages: Floats) -> Floats:
        """The errors when each row is left out of its own estimate. It overwrites `leverages`."""
        errors, rows = self.residuals(curve), np.flatnonzero(leverages > HIGH_LEVERAGE)
        leverages[rows] = 0
        np.divide(errors.T, np.subtract(1, leverages, out=leverages), out=errors.T)
        if len(rows):
            errors[rows] = self.samples.y[rows] - self._without(curve, rows)
        return errors

    def _without(self, curve: Curve, rows: Rows) -> Floats:
        """The estimates at rows that outweigh their ties, from the ties and from other x."""
        x, y, weights = self.samples
        if self.options.past:
            earlier, out = rows.astype(np.float64), np.empty(y[rows].shape)
            own = curve.measured(Queries(x.take(rows), visible=earlier + 1))
            curve.estimate(own._replace(visible=earlier), Request(), out)
            return out
        others = self.answers(curve, Request(gap=0), rows)
        if weights is None:
            return others
        starts, light = self.starts, weights.copy()
        light[rows] = 0
        run = np.searchsorted(starts, rows, "right") - 1
        tied = np.add.reduceat(light, starts)[run]
        means = np.add.reduceat((y.T * light).T, starts)[run].T / np.where(tied > 0, tied, 1)
        with np.errstate(over="ignore"):
            share = 1 / (1 + tied * self.answers(curve, Request("leverage", gap=0), rows))
        mixed = np.where(np.isnan(others.T), means, means + share * (others.T - means))
        return np.where(tied > 0, mixed, others.T).T

    @cached
    def _folds(self) -> Rows:
        """Groups take folds in turn along x, so those that share one lie far apart."""
        assert self.groups is not None
        _, firsts, group = np.unique(self.groups, return_index=True, return_inverse=True)
        most = min(MOST_FOLDS, max(FOLD_SAMPLES // self.size, FEWEST_FOLDS))
        return np.argsort(self.samples.x.take(firsts).order(1))[group] % most

    def groups_left_out(self, bandwidth: Bandwidth) -> Floats:
        errors = np.full(self.samples.y.shape, np.nan)
        for fold in range(self._folds.max() + 1 if self._folds.any() else 0):
            inside = self._folds == fold
            curve = self.curve(bandwidth, self.samples.take(np.flatnonzero(~inside)))
            rows = (
                np.flatnonzero(inside) if self.scored is None else self.scored[inside[self.scored]]
            )
            curve.estimate(
                self.samples.x.take(rows), Request(), out := np.empty(errors[rows].shape)
            )
            errors[rows] = self.samples.y[rows] - out
        return errors
