"""The public centile chart."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, SupportsFloat

import numpy as np

from .._data.arrays import Floats, Rows, as_reals, missing
from .._data.axis import Distance, Unit, read_queries
from .._data.coordinates import Coordinates
from .._data.groups import Groups, counted_rows, read_labels
from .._data.pandas import Labels, labels_of
from .._data.samples import NoSamplesError, Samples
from .._fitted.frames import long_table
from .._fitted.members import Membered, Members, restored_groups
from .._spec.band import Band, checked_level
from .._spec.inputs import read_held
from .._spec.options import Options, parse_options, read_levels
from .._spec.results import Layout, shaped
from .._spec.undefined import Tally
from .._spec.window import read_period
from .chart import Chart, Slices
from .charts import Question, ask_charts, at_levels, fit_charts

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from .._data.axis import Positions


class Centiles(Membered):
    """The distribution of y at each x: centile curves, z-scores and a conditional density.

    Its centre, spread and skew all vary along x, each by a default curve. The levels never cross,
    and `cdf` inverts `ppf`. It is immutable, can be pickled, and can be used from several threads.

    The arguments are those of `smooth`, for one column of x and one of y. With `by`, each method
    gives a column for each of the `groups`, and ``charts[label]`` is the ordinary chart of one.

    Examples
    --------
    >>> import numpy as np
    >>> import kernsmooth_core as ks
    >>> rng = np.random.default_rng(0)
    >>> age = rng.uniform(0, 10, 5000)
    >>> chart = ks.Centiles(age, rng.normal(20 + age, 1 + age / 5))
    >>> chart.ppf([0.16, 0.5, 0.84], at=5).round()
    array([23., 25., 27.])
    >>> chart.zscore([21, 29], at=[5, 5]).round()
    array([-2.,  2.])
    """

    _samples: Samples
    _unit: Unit
    _labels: Labels | None
    _options: Options
    _charts: list[Chart | None]  # one for each group

    def __init__(
        self,
        x: Positions | None,
        y: ArrayLike,
        *,
        weights: ArrayLike | None = None,
        period: Distance | None = None,
        by: object = None,
        nan_policy: Literal["raise", "omit"] = "raise",
        workers: int | None = None,
    ) -> None:
        options = parse_options(
            "auto", kernel=None, degree=1, nan_policy=nan_policy, workers=workers
        )
        columns, labels = read_held(None, x=x, y=y, weights=weights, by=by)
        samples, unit = columns.samples().copy(), columns.unit
        for name, count in (("x", unit.axes), ("y", samples.y[0].size)):
            if count != 1:
                raise ValueError(f"{name} has {count} columns, but Centiles is for one.")
        samples, groups = samples._replace(y=samples.y.ravel()), None
        if by is not None:
            groups = read_labels("by", by, len(samples.y), nan_policy).sorted("by")
            samples = samples._replace(x=counted_rows(groups)) if x is None else samples
        if labels and labels.columns is not None:
            labels = labels._replace(name=labels.columns[0], columns=None)
        charts = fit_charts(samples, groups, read_period(period, unit), options)
        self._set_up(samples, unit, labels, options, groups, [chart for (chart,) in charts])

    def _set_up(
        self,
        samples: Samples,
        unit: Unit,
        labels: Labels | None,
        options: Options,
        groups: Groups | None,
        charts: list[Chart | None],
    ) -> None:
        kind = type(self)

        def make(number: int, rows: Rows) -> Centiles:
            if charts[number] is None:
                raise NoSamplesError
            one, own = kind.__new__(kind), labels and labels.take(rows)
            one._set_up(samples.take(rows), unit, own, options, None, [charts[number]])
            return one

        vars(self).update(_samples=samples, _unit=unit, _labels=labels, _options=options)
        vars(self).update(_charts=charts, _members=groups and Members(groups, make))

    def _answer(self, question: Question, at: object, levels: Floats | None) -> Any:
        groups, policy = self._groups, self._options.nan_policy

        def answer(queries: Coordinates | None, out: Floats, _: bool) -> Tally:
            charts = [[chart] for chart in self._charts]
            return ask_charts(charts, groups, self._samples.x, queries, question, policy, out)

        layout = Layout(self._samples.y, self._unit, self._labels, groups, levels)
        return shaped(answer, layout, at, 0, "warn", stacklevel=4)

    def ppf(self, q: ArrayLike, at: Positions | None = None) -> Any:
        """The quantiles of y at each of `at`, by default at each x.

        `q` is a level between 0 and 1. Several give the result a last axis.
        """
        levels = read_levels("q", q)
        return self._answer(at_levels(levels), at, levels if levels.ndim else None)

    def _of_values(
        self, method: Callable[[Slices, Floats], Floats], y: ArrayLike | None, at: object
    ) -> Any:
        values = self._samples.y if y is None else as_reals("y", y)
        missing("y", values, self._options.nan_policy)
        shape = self._samples.y.shape if at is None else read_queries(at, self._unit)[1]
        if y is None and at is not None:
            raise TypeError("y must be given with at. With neither, the rows of the fit are used.")
        labels_of(None, y, at=at)
        several = values.ndim > len(shape)
        values = values if shape else values[None]
        if values.ndim > 2 or values.shape[:1] not in ((), (1,), shape):
            raise ValueError(
                f"y must be one value, or have a value or a row for each of the {math.prod(shape)} "
                f"places, not the shape {values.shape}."
            )
        table = values.reshape(len(values) if values.ndim else 1, values.shape[1] if several else 1)
        table = np.broadcast_to(table, (math.prod(shape), table.shape[1]))

        def question(slices: Slices, rows: Rows) -> Floats:
            if table.shape[1] > len(rows):  # all at once
                return method(slices.repeated(table.shape[1]), table[rows].T.ravel())
            return np.array([method(slices, each) for each in table[rows].T])

        names = getattr(y, "columns", range(table.shape[1]))
        return self._answer(question, at, np.asarray(names) if several else None)

    def cdf(self, y: ArrayLike | None = None, at: Positions | None = None) -> Any:
        """The probability of a value at or below y, at each of `at`. By default, for each row.

        `y` is one value for all the places, a value for each, or a row of values for each. With
        one place, it may be any number of values.
        """
        return self._of_values(Slices.cdf, y, at)

    def zscore(self, y: ArrayLike | None = None, at: Positions | None = None) -> Any:
        """The standard normal quantile of `cdf`, which stays finite far into the tails.

        A point mass, such as many zeros, gets that of the middle of its share. Beyond one it is
        infinite.
        """
        return self._of_values(Slices.zscore, y, at)

    def pdf(self, y: ArrayLike | None = None, at: Positions | None = None) -> Any:
        """The density of y given x, which is the slope of `cdf`. It leaves out any point mass."""
        return self._of_values(Slices.pdf, y, at)

    def to_frame(self, at: Positions | None = None, level: SupportsFloat = 0.95) -> Any:
        """The median, and the centiles round this share of y, as in `Regression.to_frame`."""
        tail, groups = (1 - checked_level(level)) / 2, self._groups
        median, lower, upper = (self.ppf(q, at) for q in (0.5, tail, 1 - tail))
        x = self._samples.x if at is None else read_queries(at, self._unit)[0]
        band = Band(median, median, None, lower, upper)
        return long_table(x, self._unit, self._labels, groups, at is None, band)

    def plot(
        self, levels: ArrayLike = (0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97), ax: Any = None
    ) -> Any:
        """Draw the data and the curves of these levels. It needs matplotlib, and returns the axes.

        Each group has its own colour.
        """
        from .._plots.centiles import plot_centiles

        return plot_centiles(self, read_levels("levels", levels).ravel(), ax)

    def __repr__(self) -> str:
        groups = f" in {self._members.groups.size} groups" if self._members else ""
        return f"<Centiles of {len(self._samples.y)} samples{groups}>"

    def _state(self) -> dict[str, Any]:
        x, y, weights = self._samples
        return {
            "x": x._asdict(),
            "y": y,
            "weights": weights,
            "unit": self._unit._asdict(),
            "labels": self._labels and self._labels.stored(),
            "options": self._options._asdict(),
            "by": self._members and self._members.stored(),
            "charts": [chart and chart.stored() for chart in self._charts],
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self._set_up(
            Samples(Coordinates(**state["x"]), state["y"], state["weights"]),
            Unit(**state["unit"]),
            state["labels"] and Labels.restored(**state["labels"]),
            parse_options("auto", **state["options"]),
            restored_groups(state["by"]),
            [chart and Chart.restored(chart) for chart in state["charts"]],
        )
