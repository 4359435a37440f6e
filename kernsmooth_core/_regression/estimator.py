"""Local polynomial regression as an object."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, SupportsFloat

import numpy as np

from .._data.arrays import Floats, Rows
from .._data.axis import Distance, Unit, read_queries
from .._data.columns import Columns
from .._data.coordinates import Coordinates
from .._data.groups import Groups, counted_rows, read_groups, read_labels
from .._data.pandas import Labels, check_columns, labelled, labels_of
from .._data.samples import NoSamplesError, Samples
from .._engine import diagnostics
from .._engine.blend import Default
from .._engine.curve import Curve
from .._engine.fit import Request
from .._engine.model import Model
from .._fitted.frames import long_table
from .._fitted.members import Members, restored_groups
from .._fitted.smoothing import Smoothing
from .._spec.band import Band, checked_level
from .._spec.choice import BandwidthChoice
from .._spec.inputs import read_regression
from .._spec.options import Options, checked_derivative, generator, one_of, parse_options, switch
from .._spec.outputs import as_lengths, format_length, to_user_length
from .._spec.results import Layout, shaped
from .._spec.undefined import Tally, report
from .._spec.window import Neighbors, read_lengths, restored_bandwidth, selector_of
from .bandwidth import choice_of, default_for, new_model, resolve_bandwidth, shared_bandwidth
from .difference import Difference
from .grouped import GroupedModel
from .interval import NOISES, Bands, Wanted
from .monotone import MonotoneModel

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from .._data.axis import Positions


def _estimates(
    model: Model | GroupedModel, at: object, derivative: int, labels: Labels | None
) -> Any:
    options, groups = model.options, None if isinstance(model, Model) else model.members.groups
    answer = model.asked(Request("estimate", derivative, options.extrapolate))
    layout = Layout(model.samples.y, model.unit, labels, groups)
    return shaped(answer, layout, at, derivative, options.undefined, stacklevel=4)


class Regression(Smoothing):
    """A smooth of y against x, to evaluate many times.

    It takes the arguments of `smooth`, but for `at` and `out`, and keeps a copy of the data. It
    is immutable, can be pickled, and can be called from several threads at once.

    With `by`, a call or an interval gives a column for each of its `groups`, and ``fits[label]`` is
    the ordinary fit of one. By default each group chooses its own bandwidth. They share any other.

    Examples
    --------
    >>> import kernsmooth_core as ks
    >>> fit = ks.Regression([0, 1, 2], [0, 2, 4], bandwidth=1)
    >>> fit([0.5, 1.5]).round(3)
    array([1., 3.])
    """

    _whole: Model | GroupedModel
    _sizes: Floats | None  # the trials or the exposure
    _labels: Labels | None
    _cache: dict[object, Any]

    def __init__(
        self,
        x: Positions | None,
        y: ArrayLike,
        bandwidth: Distance | ArrayLike | Neighbors | BandwidthChoice = "auto",
        *,
        kernel: str | None = None,
        degree: int | None = None,
        derivative: int = 0,
        weights: ArrayLike | None = None,
        by: object = None,
        side: Literal["both", "past"] = "both",
        period: Distance | None = None,
        robust: int = 0,
        monotone: Literal["increasing", "decreasing"] | None = None,
        family: Literal["gaussian", "binomial", "poisson"] = "gaussian",
        trials: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
        nan_policy: Literal["raise", "omit"] = "raise",
        undefined: Literal["warn", "raise", "nan"] = "warn",
        extrapolate: bool = False,
        method: Literal["auto", "direct"] = "auto",
        workers: int | None = None,
    ) -> None:
        options = parse_options(
            bandwidth,
            kernel=kernel,
            degree=degree,
            derivative=derivative,
            side=side,
            robust=robust,
            family=family,
            monotone=monotone,
            nan_policy=nan_policy,
            undefined=undefined,
            extrapolate=extrapolate,
            method=method,
            workers=workers,
        )
        samples, unit, labels, sizes = read_regression(
            bandwidth, options, x=x, y=y, weights=weights, trials=trials, exposure=exposure, by=by
        )
        samples = samples.copy()
        vars(self).update(_sizes=None if sizes is None else sizes.copy(), _labels=labels)
        width: object = default_for(bandwidth, unit, options, degree)
        choice, choices = None, None
        if by is None:
            if not width:
                width, choice = resolve_bandwidth(
                    lambda: samples, unit, bandwidth, period, options, degree
                )
            self._set_up(samples, unit, width, period, options, choice)
            return
        groups = read_labels("by", by, len(samples.y), options.nan_policy).sorted("by")
        if x is None and not (labels and unit != Unit()):  # it may be the times of the index
            samples = samples._replace(x=counted_rows(groups))
        samples.check(options.nan_policy)
        if not width and selector_of(bandwidth) != "auto":
            width, choice = shared_bandwidth(
                Columns.of(samples, unit), groups, bandwidth, period, options
            )
        elif not width:
            choices = Members(
                groups,
                lambda _, rows: resolve_bandwidth(
                    lambda: samples.take(rows), unit, bandwidth, period, options, degree
                )[1],
            ).all()
        self._set_up_groups(samples, unit, groups, width, period, options, choice, choices)

    def _set_up_groups(
        self,
        samples: Samples,
        unit: Unit,
        groups: Groups,
        bandwidth: object,
        period: object,
        options: Options,
        choice: BandwidthChoice | None,
        choices: list[BandwidthChoice | None] | None,
    ) -> None:
        """With one bandwidth or the default, or else with a choice for each group."""
        kind, sizes, labels = type(self), self._sizes, self._labels

        def make(number: int, rows: Rows) -> Regression:
            part, own = samples.take(rows), choice if choices is None else choices[number]
            width, fit = own.bandwidth if own else bandwidth, kind.__new__(kind)
            if width is None or not (count := int(part.counts().max())):
                raise NoSamplesError
            vars(fit).update(
                _sizes=None if sizes is None else sizes[rows], _labels=labels and labels.take(rows)
            )
            width = width.within(count) if isinstance(width, Neighbors) else width
            fit._set_up(part, unit, width, period, options, own)
            return fit

        model = GroupedModel(samples, unit, groups, bandwidth, period, options, make)
        if bandwidth is not None and unit.axes > 1:
            bandwidth = read_lengths(bandwidth, period, unit, options.kernel)[0]
        vars(self).update(
            _whole=model,
            _any_degree=model.any_degree,
            _members=model.members,
            _bandwidth=None if isinstance(bandwidth, Default) else to_user_length(bandwidth, unit),
            _period=to_user_length(period, unit),
            _choice=choice,
            _cache={},
        )

    @property
    def _model(self) -> Model:
        return self._whole if isinstance(self._whole, Model) else self._refuse_groups()

    def _set_up(
        self,
        samples: Samples,
        unit: Unit,
        bandwidth: object,
        period: object,
        options: Options,
        choice: BandwidthChoice | None,
    ) -> None:
        model = new_model(samples, unit, bandwidth, choice, period, options, reusable=True)
        if isinstance(bandwidth, Default):
            choice = choice_of(model)
            bandwidth = choice.bandwidth
        vars(self).update(
            _whole=model,
            _any_degree=model.any_degree,
            _bandwidth=to_user_length(model.bandwidth if unit.axes > 1 else bandwidth, unit),
            _period=to_user_length(period, unit),
            _choice=choice,
            _cache={},
        )

    def __call__(self, at: Positions | None = None, derivative: int | None = None) -> Any:
        """The estimates at `at`, by default at each x.

        `derivative` is by default the one that the fit was made with, so usually 0.
        """
        model, order = self._whole, self._derivative(derivative)
        if isinstance(at, float) and (quick := model.scalar_estimate):
            value = quick(at, order, model.options.extrapolate)
            if value == value:
                return np.float64(value)
        return _estimates(model, at, order, self._labels)

    def _derivative(self, derivative: int | None) -> int:
        options = self._whole.options
        if derivative is None:
            return options.derivative
        return checked_derivative(derivative, max(options.degree, 2 * self._any_degree))

    @property
    def fitted(self) -> Any:
        """The value of the curve at each x, in the order of the rows. Read-only."""
        if "fitted" not in self._cache:
            values = _estimates(self._whole, None, 0, None)
            values.flags.writeable = False
            self._cache["fitted"] = values
        values = self._cache["fitted"]
        return self._labels.attach(values.copy()) if self._labels else values

    @property
    def residuals(self) -> Any:
        """y less the fitted values; NaN where either is missing.

        For counts, y is per trial or per unit of exposure, as the fit is.
        """
        return self._whole.samples.y - self.fitted

    def _means(self, at: Positions) -> Any:
        """The estimates of degree 0 with the same window."""
        if "means" not in self._cache:
            own = self._model
            options = own.options._replace(degree=0, derivative=0, undefined="warn")
            width = own.bandwidth
            if isinstance(width, dict):
                options = options._replace(extrapolate=True)
                width = {column: blend.with_degree(0) for column, blend in width.items()}
            self._cache["means"] = Model(own.samples, own.unit, width, own.period, options)
        return _estimates(self._cache["means"], at, 0, None)

    @property
    def degrees_of_freedom(self) -> Any:
        """The trace of the smoother matrix: each sample's weight in its own estimate, summed."""

        def trace(curve: Curve, out: Floats) -> Tally:
            out[0] = diagnostics.degrees_of_freedom(curve)
            return Tally()

        if "trace" not in self._cache:
            self._cache["trace"] = self._diagnose(trace, (), 1)
        return self._cache["trace"].copy()

    def local_bandwidth(self, at: Positions | None = None) -> Any:
        """The bandwidth at each query, by default at each x.

        For a blend it is the geometric mean of those of its fits, by their shares, and each column
        of y has its own. For `Neighbors` it is the distance to the k-th nearest sample.
        """
        model = self._model
        queries, shape = model.queries(at)
        if not isinstance(model.bandwidth, dict | Neighbors):
            lengths = np.full((*shape, *np.shape(self._bandwidth)), self._bandwidth)[()]
            return labelled(
                self._labels and self._labels._replace(name=None),
                at,
                lengths,
                shape,
                model.unit.axes > 1,
            )
        widths = self._diagnose(
            lambda curve, out: curve.estimate(queries, Request("width"), out),
            shape,
            math.prod(shape),
        )
        lengths = as_lengths(np.ravel(widths), model.unit).reshape(np.shape(widths))[()]
        return labelled(self._labels and self._labels._replace(name=None), at, lengths, shape)

    def effective_samples(self, at: Positions | None = None) -> Any:
        """``1 / sum(l**2)`` for the equivalent weights l at each query, by default at each x.

        With independent noise of variance ``sigma**2``, an estimate has the variance
        ``sigma**2 / effective_samples``. Below 1/4, the estimate counts as extrapolated.
        For a blend of fits this is a lower bound, usually within 15%.
        """
        queries, shape = self._model.queries(at)
        count = int(np.prod(shape))
        variances = self._diagnose(
            lambda curve, out: diagnostics.variance(curve, queries, out), shape, count
        )
        return labelled(self._labels and self._labels._replace(name=None), at, 1 / variances, shape)

    def equivalent_weights(self, a: Positions, derivative: int | None = None) -> Floats:
        """The weights l of the rows in the estimate at `a`, so that ``fit(a) == l @ y``.

        Several queries give a row each. An omitted row has weight 0.
        """
        model, order = self._model, self._derivative(derivative)
        if model.options.fitted_family != "gaussian" or model.options.monotone:
            raise ValueError(
                "Local likelihood and a monotone curve are not linear in y, so they have no "
                "equivalent weights."
            )
        queries, shape = model.queries(a)
        weights: Floats = self._diagnose(
            lambda curve, out: diagnostics.equivalent_weights(
                curve, queries, model.request(order), out
            ),
            shape,
            math.prod(shape),
            len(model.samples.y),
        )
        model.unit.to_seconds(weights, order)
        return weights

    def _diagnose(
        self, answer: Callable[[Curve, Floats], Tally], shape: tuple[int, ...], *size: int
    ) -> Any:
        """An answer of this size, with one more axis if the columns have weights of their own."""
        model = self._model
        if model.shares_weights:
            tally = answer(model.curves[0][0], out := np.empty(size))
        else:
            tally = model.by_column(answer, out := np.empty((*size, model.samples.y.shape[1])))
        total = len(out) * (1 if model.shares_weights else out.shape[-1])
        report(tally, total, model.options.undefined, stacklevel=3)
        return out if shape else out[0]

    def interval(
        self,
        at: Positions | None = None,
        level: SupportsFloat = 0.95,
        *,
        derivative: int | None = None,
        simultaneous: bool = False,
        noise: Literal["auto", "constant", "independent", "correlated"] = "auto",
        groups: object = None,
        prediction: bool = False,
        rng: Any = None,
    ) -> Band:
        """Confidence intervals for the true curve, which allow for smoothing bias.

        Parameters
        ----------
        at : scalar or array, optional
            By default, each x.
        level : float
            The chance that an interval covers the truth.
        derivative : int, optional
            By default, the one that the fit was made with.
        simultaneous : bool
            Widen the intervals so that all cover at once, at the queries given.
        noise : str
            "constant" noise is independent with one variance, "independent" noise may have an
            uneven one, and "correlated" noise also depends on that at nearby x or a season before.
            "auto" looks for correlation, and takes one of the last two.
        groups : array of shape (n,), optional
            Labels, such as the subject of each row. Rows of one group may share their errors in
            any way, and different groups are independent.
        prediction : bool
            Cover a new observation, instead of the curve. The ends follow the residuals' own
            quantiles, so skewed noise gives an uneven band.
        rng : seed or Generator, optional
            A simultaneous band draws a little noise. By default the seed is fixed.

        Returns
        -------
        A `Band` with `estimate`, the bias-corrected `center`, its `se`, `lower` and `upper`.
        """
        asked = self._asked_band(level, derivative, simultaneous, noise, groups, prediction, rng)
        whole, bands = self._whole, list[Floats]()

        def answer(queries: Coordinates | None, out: Floats, _: bool) -> Tally:
            tally = Tally()
            if not bands:
                band, tally = self._band(queries, *asked)
                bands.extend(reversed(band))
            out[...] = bands.pop()
            return tally

        layout = Layout(
            whole.samples.y,
            whole.unit,
            self._labels,
            self._groups,
            per_second=True,
        )
        parts = []
        for _ in Band._fields:
            parts.append(shaped(answer, layout, at, asked[0].derivative, whole.options.undefined))
        return Band(*parts)

    def _asked_band(
        self,
        level: object,
        derivative: int | None = None,
        simultaneous: bool = False,
        noise: str = "auto",
        groups: object = None,
        prediction: bool = False,
        rng: Any = None,
        **others: object,
    ) -> tuple[Wanted, str, Rows | None]:
        """From the options of `interval`."""
        for name in others:
            raise TypeError(
                f"{name} is no option of a band. Those of the fit, such as nan_policy and "
                "undefined, are given to Regression."
            )
        switches = switch("simultaneous", simultaneous), switch("prediction", prediction)
        order, noise = self._derivative(derivative), one_of("noise", noise, NOISES)
        wanted = Wanted(checked_level(level), order, *switches, generator(rng, 0))
        return wanted, noise, self._subjects(groups, noise)

    def _subjects(self, groups: object, noise: str = "auto") -> Rows | None:
        """From the `groups` of an interval, a number for each row."""
        if groups is None:
            return None
        if noise in ("constant", "correlated"):
            raise ValueError(f'groups describes the noise, so leave out noise="{noise}".')
        subjects = read_groups(groups, len(self._whole.samples.y))
        if self._labels:  # the rows must have the same index
            labels_of(None, self._labels.attach(self._whole.samples.y), groups=groups)
        return np.arange(len(self._whole.samples.y)) if subjects is None else subjects

    def _band(
        self, at: Coordinates | None, wanted: Wanted, noise: str, subjects: Rows | None = None
    ) -> tuple[Band, Tally]:
        if isinstance(self._whole, GroupedModel):
            return self._whole.band(at, wanted, noise, subjects)
        model = self._model
        free = getattr(model, "free", model)
        if subjects is not None:
            apart = len(np.unique(subjects)) == len(subjects)
            bands = Bands(free, self._sizes, "independent", None if apart else subjects)
        else:
            bands = self._cache[noise] = self._cache.get(noise) or Bands(free, self._sizes, noise)
        if not isinstance(model, MonotoneModel):
            return bands(at, wanted)
        return model.band(bands, at or model.samples.x, wanted)

    def to_frame(
        self, at: Positions | None = None, level: SupportsFloat = 0.95, **options: Any
    ) -> Any:
        """The curve and its band as a long pandas table, by default at each row.

        Its columns are the keys of any groups, x, "estimate", "lower" and "upper". The keys and x
        have the names of their pandas inputs, or else "group" and "x". Several columns of y add
        one named "column". The options are those of `interval`.
        """
        whole, (wanted, noise, subjects) = self._whole, self._asked_band(level, **options)
        if whole.unit.axes > 1 and wanted.derivative:
            raise ValueError("A table has one estimate to a row, so it takes no gradient.")
        check_columns(self._labels, "at", at)
        queries = None if at is None else read_queries(at, whole.unit)[0]
        band, tally = self._band(queries, wanted, noise, subjects)
        report(tally, band.estimate.size, whole.options.undefined, stacklevel=2)
        x, width = queries or whole.samples.x, sum(whole.samples.y.shape[1:])
        return long_table(x, whole.unit, self._labels, self._groups, at is None, band, width)

    def difference(
        self,
        a: object,
        b: object,
        at: Positions | None = None,
        level: SupportsFloat = 0.95,
        *,
        groups: object = None,
        rng: Any = None,
    ) -> Difference:
        """The curve of the group a less that of b, with a simultaneous band and a p-value.

        Parameters
        ----------
        at : scalar or array, optional
            By default, 200 even points over the range of x that the two share. The band and the
            test are for these queries.
        groups : array of shape (n,), optional
            Labels for repeated measures, as in `interval`. A subject may have rows in both a and b.
            Default curves of least squares are then chosen anew, without the subjects' levels.
        rng : seed or Generator, optional
            The test refits both curves to random noise. By default the seed is fixed.

        Returns
        -------
        A `Difference` with `at`, `estimate`, `lower`, `upper` and `pvalue`.
        """
        if not isinstance(self._whole, GroupedModel):
            raise TypeError("This Regression has no groups to compare. Make it with by.")
        chance, subjects = checked_level(level), self._subjects(groups)
        found, tally = self._whole.difference(a, b, at, chance, subjects, generator(rng, 0))
        report(tally, np.size(found.estimate), self._whole.options.undefined, stacklevel=2)
        shape, labels = np.shape(found.estimate), self._labels
        if labels:
            title = ("" if labels.name is None else f"{labels.name}, ") + f"{a} less {b}"
            labels = labels._replace(columns=None, name=title)
        estimate, lower, upper = (labelled(labels, found.at, part, shape) for part in found[1:4])
        for part in (estimate, lower, upper) if labels and at is None else ():
            part.index = part.index.rename(labels and labels.along)
        return Difference(found.at, estimate, lower, upper, found.pvalue)

    def plot(
        self,
        ax: Any = None,
        *,
        level: SupportsFloat | None = 0.95,
        label: str | None = None,
        color: Any = None,
        points: bool = True,
        sensitivity: bool = False,
        local_bandwidth: bool = False,
        **options: Any,
    ) -> Any:
        """Draw the data, the curve, its band and where data are thin. It needs matplotlib.

        Parameters
        ----------
        ax : matplotlib axes, optional
            By default, those of a new figure. They are returned.
        level : float or None
            Of the band; None for no band.
        label : str, optional
            Names the curve in the legend, or the colours of a surface.
        color : optional
            Of the curve. For groups, it may be a list, or a mapping from their labels.
        points : bool
            Whether to draw the data.
        sensitivity : bool
            Add the fits at half and twice the bandwidth.
        local_bandwidth : bool
            Add the bandwidth along x, on an axis of its own. With columns, that of the first.
        **options
            Those of `interval`, such as `simultaneous`, `groups` or `derivative`.
        """
        from .._plots.regression import plot_regression
        from .._plots.style import Style

        extras = switch("sensitivity", sensitivity), switch("local_bandwidth", local_bandwidth)
        style = Style(label, color, switch("points", points), *extras)
        asked = self._asked_band(0.95 if level is None else level, **options)
        return plot_regression(self, ax, style, level is not None, *asked)

    def __repr__(self) -> str:
        if self._members:
            return self._describe_groups(len(self._whole.samples.y))
        options, y = self._model.options, self._model.samples.y
        parts = {
            f"{options.kernel} kernel": True,
            f"bandwidth {format_length(self._bandwidth)}"
            + (f" (by {self._choice.method})" if self._choice else ""): True,
            f"degree {options.degree}": not self._model.curves[0][0].blend,
            f"derivative {options.derivative}": options.derivative,
            f"period {format_length(self._period)}": self._period is not None,
            f"{options.robust} robust passes": options.robust,
            options.family: options.counts,
            str(options.monotone): options.monotone,
            "past only": options.past,
        }
        columns = f" in {y.shape[1]} columns" if y.ndim > 1 else ""
        return f"<Regression of {len(y)} samples{columns}: {', '.join(filter(parts.get, parts))}>"

    def _state(self) -> dict[str, Any]:
        model = self._whole
        return super()._state() | {
            "x": model.samples.x._asdict(),
            "unit": model.unit._asdict(),
            "y": model.samples.y,
            "weights": model.samples.weights,
            "options": model.options._asdict(),
            "sizes": self._sizes,
            "labels": self._labels and self._labels.stored(),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        samples = Samples(Coordinates(**state["x"]), state["y"], state["weights"])
        bandwidth = restored_bandwidth(state)
        options = parse_options(bandwidth, **state["options"])
        unit, labels = Unit(**state["unit"]), state.get("labels")
        vars(self).update(_sizes=state.get("sizes"), _labels=labels and Labels.restored(**labels))
        rest = bandwidth, state["period"], options, state.get("choice")
        if groups := restored_groups(state.get("by")):
            self._set_up_groups(samples, unit, groups, *rest, state["choices"])
        else:
            self._set_up(samples, unit, *rest)
