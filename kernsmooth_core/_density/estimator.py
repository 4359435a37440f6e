"""The public density estimate: what users hold, to and from a distribution in the unit of x."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, SupportsFloat

import numpy as np

from .._bandwidth.density import METHODS, choose
from .._data.arrays import Floats, Rows, as_reals, missing, refuse
from .._data.axis import Distance, Unit, read_queries
from .._data.coordinates import Coordinates, joined
from .._data.groups import Groups, read_labels
from .._data.pandas import Labels, check_columns, is_duration, kind_of, labelled, labels_of
from .._data.samples import Samples, read_positions
from .._fitted.frames import long_table
from .._fitted.members import Members, restored_groups
from .._fitted.smoothing import Smoothing
from .._runtime.cached import cached
from .._spec.band import Band, checked_level
from .._spec.choice import BandwidthChoice, single_bandwidth
from .._spec.options import (
    Options,
    check_axes,
    generator,
    one_of,
    parse_options,
    switch,
    whole_number,
)
from .._spec.outputs import as_lengths, as_positions, for_user, format_length, to_user_length
from .._spec.window import Neighbors, read_lengths, read_period, restored_bandwidth
from .adaptive import choice as adaptive
from .adaptive.blend import DensityBlend, bandwidths_at
from .adaptive.recipe import recipe_of
from .bounds import BOUNDARIES, check_bounds, distribution_of, outside, read_bounds
from .cover import grid
from .grouped import GroupedDensity, shared_choice
from .interval import interval
from .parzen import Distribution, Parzen
from .quantiles import Quantiles
from .regions import Regions, regions_of
from .spatial import Spatial

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from .._data.axis import Positions

MOST_POINTS = 2**31  # of a grid or a sample


def _masses(mass: ArrayLike) -> Floats:
    masses = as_reals("mass", mass)
    if not ((masses > 0) & (masses < 1)).all():
        raise ValueError(f"mass must be between 0 and 1, as 0.95 is for 95%, not {masses}.")
    return masses


class Density(Smoothing):
    """A kernel estimate of the probability density of x.

    It keeps a copy of the data, is immutable, can be pickled, and can be used from several threads
    at once. For times, the density is per second.

    Parameters
    ----------
    x : array of shape (n,) or (n, d)
        Numbers or times, in any order and with ties.
    bandwidth : float, timedelta, Neighbors or str
        The standard deviation of the Gaussian or the half-width of a compact kernel, or a method
        of `density_bandwidth`. "fixed" is the best single bandwidth. "adaptive" blends fits at
        several, in shares that vary along x. So does "auto", with the Gaussian in one dimension.
        With `Neighbors` the estimate does not integrate to 1, so it has no `cdf`, `ppf`, `sample`,
        `interval`, `level`, `region` or `modes`. With d columns, as in `smooth`.
    kernel : str, optional
        As in `smooth`.
    weights : array of shape (n,), optional
        Only their ratios matter. A zero weight is an absent row.
    by : labels as in `smooth`, optional
        Then `pdf`, `logpdf` and `cdf` give a column for each of the `groups`, and ``kdes[label]``
        is the ordinary density of one. Each chooses its own bandwidth, but they share "fixed".
    bounds : (lower, upper), optional
        The density is 0 outside them and has area 1 inside. None is no bound on that side. With
        d columns, a pair for each.
    boundary : {"reflect", "linear", "likelihood"}
        How the bounds are corrected for: by mirror images, by the linear boundary kernel, or by a
        local log-linear fit.
    period : float or timedelta, optional
        x wraps round after this. The cdf, the quantiles and samples run from 0 to the period.
    nan_policy : {"raise", "omit"}
        "omit" leaves missing rows out, and gives NaN for a missing query.
    workers : int, optional
        As in `smooth`.

    Examples
    --------
    >>> import kernsmooth_core as ks
    >>> kde = ks.Density([-1, 0, 1], bandwidth=0.5)
    >>> kde.pdf([0, 2]).round(4), kde.cdf([0, 2]).round(4)
    (array([0.3379, 0.0361]), array([0.5   , 0.9924]))
    """

    _whole: Distribution | Spatial | GroupedDensity
    _unit: Unit
    _bounds: Coordinates | None
    _labels: Labels | None  # of the columns of x
    _name: Any = None  # of x, if it has one column
    _boundary: str

    def __init__(
        self,
        x: Positions,
        bandwidth: Distance | ArrayLike | Neighbors | BandwidthChoice = "auto",
        *,
        kernel: str | None = None,
        weights: ArrayLike | None = None,
        by: object = None,
        bounds: tuple[Any, Any] | None = None,
        boundary: Literal["reflect", "linear", "likelihood"] = "reflect",
        period: Distance | None = None,
        nan_policy: Literal["raise", "omit"] = "raise",
        workers: int | None = None,
    ) -> None:
        options = parse_options(
            bandwidth, kernel=kernel, degree=0, nan_policy=nan_policy, workers=workers
        )
        one_of("boundary", boundary, BOUNDARIES)
        labels = labels_of(x, weights=weights, by=by)
        vars(self)["_labels"] = (
            None if labels is None or labels.axes is None else Labels(axes=labels.axes)
        )
        vars(self)["_name"] = labels and labels.along
        check_columns(labels, "bandwidth", bandwidth)
        given, unit = read_positions(x, weights)
        check_axes(unit.axes, options, period)
        ends = read_bounds(bounds, unit)
        length = read_period(period, unit)
        if ends is not None:
            check_bounds(unit.axes, boundary, length)
        # With nothing to choose or to check here, the engine's own pass over the samples will do.
        plain = ends is None and not isinstance(bandwidth, str)
        samples = given if plain else given.cleaned(nan_policy)
        if ends is not None and outside(ends, samples.x).any():
            beyond = np.zeros(len(given.y), bool)
            beyond[given.present(nan_policy)] = outside(ends, samples.x)
            first = as_positions(given.x.take(np.flatnonzero(beyond)[:1]), unit)[0]
            refuse("x", beyond, "out-of-bounds", f"It is {first}, and bounds are {bounds}.")

        def chosen(samples: Samples) -> BandwidthChoice:
            assert isinstance(bandwidth, str)
            if bandwidth not in ("auto", "adaptive"):
                return choose(samples, unit, bandwidth, options, ends, length)
            choice = adaptive.choose(samples, unit, bandwidth, options, ends, boundary, length)
            return choice._for(options.kernel, length, unit)

        groups = (
            None if by is None else read_labels("by", by, len(given.y), nan_policy).sorted("by")
        )
        choice, choices = None, None
        if isinstance(bandwidth, BandwidthChoice):
            choice = bandwidth
            choice._check(options.kernel, length, unit)
            if groups:
                single_bandwidth(choice, "by")
        elif isinstance(bandwidth, str) and not is_duration(bandwidth):
            one_of("bandwidth", bandwidth, ("adaptive", *METHODS))
            if not groups:
                choice = chosen(samples)
            elif bandwidth == "fixed":
                choice = shared_choice(given, groups, unit, options, ends, length)
            else:
                choices = Members(
                    groups, lambda _, rows: chosen(given.take(rows).cleaned(nan_policy))
                ).all()
        width = choice.bandwidth if choice else bandwidth if choices is None else None
        rest = width, ends, boundary, period, options, choice
        if groups:
            self._set_up_groups(given, unit, groups, *rest, choices)
        else:
            self._set_up(samples, unit, *rest)

    def _set_up_groups(
        self,
        samples: Samples,
        unit: Unit,
        groups: Groups,
        bandwidth: object,
        bounds: Coordinates | None,
        boundary: str,
        period: object,
        options: Options,
        choice: BandwidthChoice | None,
        choices: list[BandwidthChoice | None] | None,
    ) -> None:
        """With one bandwidth, or else with a choice for each group."""
        kind, names = type(self), {"_labels": self._labels, "_name": self._name}

        def make(number: int, rows: Rows) -> Density:
            part, kde = samples.take(rows).cleaned(options.nan_policy), kind.__new__(kind)
            own = choice if choices is None else choices[number]
            width = own.bandwidth if own else bandwidth
            width = width.within(len(part.y)) if isinstance(width, Neighbors) else width
            vars(kde).update(names)
            kde._set_up(part, unit, width, bounds, boundary, period, options, own)
            return kde

        plain = bandwidth if bounds is None else None
        whole = GroupedDensity(samples, unit, groups, plain, period, options, make)
        if bandwidth is not None and unit.axes > 1:
            bandwidth = read_lengths(bandwidth, period, unit, options.kernel)[0]
        vars(self).update(
            _whole=whole,
            _members=whole.members,
            _unit=unit,
            _bounds=bounds,
            _boundary=boundary,
            _bandwidth=to_user_length(bandwidth, unit),
            _period=to_user_length(period, unit),
            _choice=choice,
        )

    @property
    def _distribution(self) -> Distribution | Spatial:
        return self._refuse_groups() if isinstance(self._whole, GroupedDensity) else self._whole

    def _columns(self, method: str, at: object) -> Any:
        assert isinstance(self._whole, GroupedDensity)
        check_columns(self._labels, "at", at)
        return self._whole.columns(method, at, self._labels if kind_of(at) else None)

    def _set_up(
        self,
        samples: Samples,
        unit: Unit,
        bandwidth: object,
        bounds: Coordinates | None,
        boundary: str,
        period: object,
        options: Options,
        choice: BandwidthChoice | None,
    ) -> None:
        recipe = recipe_of(choice, unit, options)
        width, length = read_lengths(bandwidth, period, unit, options.kernel)
        vars(self).update(
            _whole=distribution_of(samples, width, bounds, boundary, length, options)
            if recipe is None
            else DensityBlend(
                Parzen(samples, width, length, options), recipe.on_circle(length), bounds, boundary
            ),
            _unit=unit,
            _bounds=bounds,
            _boundary=boundary,
            _bandwidth=to_user_length(width if unit.axes > 1 else bandwidth, unit),
            _period=to_user_length(period, unit),
            _choice=choice,
        )

    def _answer(
        self, at: object, inside: Callable[[Coordinates], Any], beyond: tuple[float, float]
    ) -> Any:
        """What `inside` gives within the bounds, a value below and above them, or else NaN."""
        check_columns(self._labels, "at", at)
        queries, shape = read_queries(at, self._unit)
        absent = queries.missing("at", self._distribution.parzen.options.nan_policy)
        out = absent if self._bounds is None else absent | outside(self._bounds, queries)
        if not out.any():
            values = np.asarray(inside(queries))
        else:
            found = np.asarray(inside(queries.take(np.flatnonzero(~out))))
            values = np.full((*found.shape[:-1], len(out)), float(beyond[1]))
            if self._bounds is not None and queries.axes == 1:
                values[..., queries.hi <= self._bounds.hi[0]] = beyond[0]
            values[..., absent], values[..., ~out] = np.nan, found
        if not shape:
            return values[..., 0][()]
        labels = self._labels if kind_of(at) else None
        if values.ndim == 1:
            return labelled(labels, at, values, shape)
        return [labelled(labels, at, row, shape) for row in values]

    def pdf(self, at: Positions) -> Any:
        """The density, to a relative error of 1e-10 even in the tails."""
        if self._members:
            return self._columns("pdf", at)
        return self._answer(at, self._distribution.density, (0, 0)) * self._unit.per_second

    def logpdf(self, at: Positions) -> Any:
        """The logarithm of the density. For the Gaussian it is finite where `pdf` underflows."""
        if self._members:
            return self._columns("logpdf", at)
        logs = self._answer(
            at, lambda inside: self._distribution.density(inside, log=True), (-math.inf, -math.inf)
        )
        return logs + math.log(self._unit.per_second)

    def _proper(self, method: str) -> Distribution | Spatial:
        if isinstance(self._bandwidth, Neighbors):
            raise ValueError(
                f"{method} needs a fixed bandwidth: a nearest-neighbour density does not "
                "integrate to 1."
            )
        return self._distribution

    def _ordered(self, method: str) -> Distribution:
        if isinstance(distribution := self._proper(method), Spatial):
            raise ValueError(f"{method} is for one dimension, but x has {self._unit.axes} columns.")
        return distribution

    def cdf(self, at: Positions) -> Any:
        """The probability of a value at or below each query; with a period, from 0 round to it."""
        if self._members:
            return self._columns("cdf", at)
        distribution = self._ordered("cdf")

        def inside(queries: Coordinates) -> Floats:
            values = distribution.cdf(queries)
            if self._bounds is not None:
                lower, upper = self._bounds.around(queries) == 0
                values[lower], values[upper] = 0, 1
            return values

        return self._answer(at, inside, (0, 1))

    @cached
    def _quantiles(self) -> Quantiles:
        return Quantiles(self._ordered("ppf"))

    def ppf(self, p: ArrayLike) -> Any:
        """The quantiles: the inverse of `cdf`. 0 and 1 give the ends of the support."""
        policy = self._ordered("ppf").parzen.options.nan_policy
        shares = as_reals("p", p)
        rows = np.flatnonzero(~missing("p", shares, policy))
        refuse("p", (shares < 0) | (shares > 1), "impossible", "A probability is from 0 to 1.")
        points = Coordinates(np.full(shares.size, np.nan))
        points = points.replaced(rows, self._quantiles(shares.ravel()[rows]))
        return for_user(as_positions(points, self._unit).reshape(shares.shape), self._unit)

    @cached
    def _regions(self) -> Regions:
        return regions_of(self._ordered("modes"))

    def level(self, mass: ArrayLike) -> Any:
        """The height above which the density holds this mass, which is between 0 and 1.

        The mass is right to 1e-6 in one dimension, and to 1e-3 in several.
        """
        own, masses = self._proper("level"), _masses(mass)
        if isinstance(own, Spatial):
            found = own.levels(masses.ravel())
        else:
            found = np.array([self._regions.level(one) for one in masses.flat])
        return found.reshape(masses.shape)[()] * self._unit.per_second

    def region(self, mass: float) -> Any:
        """The shortest set that holds this mass: its stretches in order, of shape (k, 2).

        With a period they run from 0, so one that crosses 0 comes as two.
        """
        self._ordered("region")
        if (masses := _masses(mass)).ndim:
            raise ValueError(f"mass must be one number, not of shape {masses.shape}.")
        ends = self._regions.region(float(masses), lambda shares: self._quantiles(shares))
        return for_user(as_positions(ends, self._unit).reshape(-1, 2), self._unit)

    def modes(self) -> Any:
        """The local maxima, highest first. A bound can be one, and a flat top gives its middle."""
        return for_user(as_positions(self._regions.modes, self._unit), self._unit)

    def sample(self, size: int | tuple[int, ...], rng: Any = None) -> Any:
        """Random values from the density. `rng` is a seed or a NumPy `Generator`."""
        distribution, random = self._proper("sample"), generator(rng)
        shape = [whole_number("size", n, 0) for n in (size if isinstance(size, tuple) else [size])]
        count = whole_number("size", math.prod(shape), 0, MOST_POINTS)
        points = distribution.draw(count, random)
        points = points.clipped(distribution.bounds) if points.axes == 1 else points
        positions = as_positions(points, self._unit).reshape((*shape, *points.hi.shape[1:]))
        return for_user(positions, self._unit)

    def grid(self, size: int | None = None) -> tuple[Any, Floats]:
        """Ascending points that cover the density, and its values there.

        They are evenly spaced, unless the kernel would then fall between them. In that case they
        skip the widest gaps, or for heavy tails grow further apart away from the median. Those
        of a blend crowd where it is narrow.

        There are `size` points, by default 1,024. In d dimensions they are the rows of an even
        lattice with `size` points along each axis, by default about 65,536 in all.
        """
        size = None if size is None else whole_number("size", size, 2, MOST_POINTS)
        own = self._distribution
        found = own.grid(size) if isinstance(own, Spatial) else self._cover(own, size or 1024)
        points = as_positions(found, self._unit)
        return for_user(points, self._unit), self.pdf(points)

    @staticmethod
    def _cover(distribution: Distribution, size: int) -> Coordinates:
        return (
            distribution.grid(size)
            if isinstance(distribution, DensityBlend)
            else grid(distribution, size)
        )

    def _local_widths(self, at: Coordinates) -> Any:
        own = self._distribution
        if isinstance(own, DensityBlend):
            return as_lengths(bandwidths_at(own.recipe, at, own.parzen.period), self._unit)
        if isinstance(self._bandwidth, Neighbors):
            return as_lengths(own.parzen.compute("width", at), self._unit)
        return np.broadcast_to(self._bandwidth, (len(at.hi), *np.shape(self._bandwidth)))

    def local_bandwidth(self, at: Positions) -> Any:
        """The bandwidth at each query: floats, or timedeltas for times.

        For a blend it is the geometric mean of the bandwidths, by their shares. For `Neighbors` it
        is the distance to the k-th nearest sample. In several dimensions, a fixed bandwidth adds
        its own axes last.
        """
        check_columns(self._labels, "at", at)
        queries, shape = read_queries(at, self._unit)
        policy = self._distribution.parzen.options.nan_policy
        rows = np.flatnonzero(~queries.missing("at", policy))
        found = self._local_widths(queries.take(rows))
        absent = np.array(None, found.dtype)  # NaN, or NaT in their unit
        widths = np.full((len(queries.hi), *found.shape[1:]), absent)
        widths[rows] = found
        if not shape or widths.ndim > 1:
            return widths.reshape(shape + widths.shape[1:])[()]
        return labelled(self._labels if kind_of(at) else None, at, widths, shape)

    def interval(
        self, at: Positions, level: SupportsFloat = 0.95, simultaneous: bool = False
    ) -> Band:
        """Confidence intervals for the true density, which allow for smoothing bias.

        They are wider if the rows, in their order, are the steps of a correlated chain.

        Parameters
        ----------
        level : float
            The chance that an interval covers the truth.
        simultaneous : bool
            Widen them so that all cover at once, at the queries given.

        Returns
        -------
        A `Band` with `estimate`, the bias-corrected `center`, its `se`, `lower` and `upper`.
        """
        level, together = checked_level(level), switch("simultaneous", simultaneous)
        if isinstance(whole := self._whole, GroupedDensity):
            check_columns(self._labels, "at", at)
            return whole.band(at, level, together, self._labels if kind_of(at) else None)
        distribution = self._proper("interval")
        inside = (
            distribution.interval
            if isinstance(distribution, Spatial)
            else partial(interval, distribution)
        )
        parts = self._answer(at, lambda queries: inside(queries, level, together), (0, 0))
        return Band(self.pdf(at), *(part * self._unit.per_second for part in parts))

    def to_frame(
        self, at: Positions | None = None, level: SupportsFloat = 0.95, simultaneous: bool = False
    ) -> Any:
        """The density and its band as a long pandas table. See `Regression.to_frame`.

        By default the points are those of each group's own `grid`.
        """
        groups, labels = self._groups, self._labels or Labels()
        labels = labels._replace(index=None, along=self._name)
        if at is not None or not self._members:
            at = self.grid()[0] if at is None else at
            x, band = read_queries(at, self._unit)[0], self.interval(at, level, simultaneous)
            return long_table(x, self._unit, labels, groups, False, band)
        fits = {k: (fit, fit.grid()[0]) for k, fit in enumerate(self._members.all()) if fit}
        bands = [fit.interval(own, level, simultaneous) for fit, own in fits.values()]
        points = [read_queries(own, self._unit)[0] for _, own in fits.values()]
        numbers = np.repeat(list(fits), [len(each.hi) for each in points])
        rows, band = Groups(numbers, self._members.groups.keys), Band(*np.hstack(bands))
        return long_table(joined(points), self._unit, labels, rows, True, band)

    def plot(
        self,
        ax: Any = None,
        *,
        level: SupportsFloat | None = 0.95,
        label: str | None = None,
        color: Any = None,
        histogram: bool = True,
        simultaneous: bool = False,
        sensitivity: bool = False,
        local_bandwidth: bool = False,
    ) -> Any:
        """Draw the density and its band, over a `histogram` if wanted. See `Regression.plot`.

        An adaptive density with a heavy tail gets logarithmic axes. `local_bandwidth` adds the
        bandwidth along x, on a second vertical axis.
        """
        from .._plots.density import plot_density
        from .._plots.style import Style

        extras = switch("sensitivity", sensitivity), switch("local_bandwidth", local_bandwidth)
        style = Style(label, color, switch("histogram", histogram), *extras)
        level = None if level is None else checked_level(level)
        return plot_density(self, ax, style, level, switch("simultaneous", simultaneous))

    def __repr__(self) -> str:
        if isinstance(self._whole, GroupedDensity):
            return self._describe_groups(len(self._whole.samples.y))
        parzen = self._distribution.parzen
        chosen = f" (by {self._choice.method})" if self._choice else ""
        ends = f", {self._boundary} at its bounds" if self._bounds is not None else ""
        circle = f", period {format_length(self._period)}" if parzen.period else ""
        return (
            f"<Density of {len(parzen.samples.y)} samples: {parzen.kernel} kernel, bandwidth "
            f"{format_length(self._bandwidth)}{chosen}{ends}{circle}>"
        )

    def _state(self) -> dict[str, Any]:
        parzen = self._whole if isinstance(self._whole, GroupedDensity) else self._whole.parzen
        return super()._state() | {
            "x": parzen.samples.x._asdict(),
            "unit": self._unit._asdict(),
            "weights": parzen.samples.weights,
            "bounds": None if self._bounds is None else self._bounds._asdict(),
            "boundary": self._boundary,
            "options": parzen.options._asdict(),
            "labels": self._labels and self._labels.stored(),
            "name": None if self._name is None else str(self._name),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        vars(self)["_labels"] = state["labels"] and Labels.restored(**state["labels"])
        vars(self)["_name"], bandwidth = state.get("name"), restored_bandwidth(state)
        samples = Samples.of(Coordinates(**state["x"]), state["weights"])
        unit, bounds = Unit(**state["unit"]), state["bounds"] and Coordinates(**state["bounds"])
        options = parse_options(bandwidth, **state["options"])
        rest = bandwidth, bounds, state["boundary"], state["period"], options, state["choice"]
        if groups := restored_groups(state.get("by")):
            self._set_up_groups(samples, unit, groups, *rest, state["choices"])
        else:
            self._set_up(samples, unit, *rest)
