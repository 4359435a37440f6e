"""The bandwidth of a regression: the public function, and the choice between the selectors."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .._data.arrays import Rows
from .._data.axis import Distance, Unit, as_distance
from .._data.columns import Columns
from .._data.groups import read_groups, read_labels
from .._data.samples import Samples
from .._engine.model import column_groups
from .._noise.series import Series
from .._runtime.names import public
from .._spec.choice import BandwidthChoice, Found, warn
from .._spec.inputs import read_regression
from .._spec.kernel import from_gaussian
from .._spec.options import Options, check_axes, one_of, parse_options, refuse_leaks, switch
from .._spec.window import Neighbors, read_period
from .automatic import automatic, shared_correlation
from .criteria import Task, aicc, gcv, leaving_out, loocv, minimise
from .plugin import plugin
from .progress import ticking
from .single import single

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from .._data.axis import Positions

METHODS = ("auto", "fixed", "loocv", "gcv", "aicc", "plugin", "block", "forward")

MOST_SERIES = 64  # groups, or columns with holes of their own, that a shared bandwidth is scored on


@public
def regression_bandwidth(
    x: Positions | None,
    y: ArrayLike,
    method: str = "auto",
    *,
    kernel: str | None = None,
    degree: int = 1,
    weights: ArrayLike | None = None,
    gap: Distance | None = None,
    groups: object = None,
    by: object = None,
    neighbors: bool = False,
    derivative: int = 0,
    side: Literal["both", "past"] = "both",
    period: Distance | None = None,
    robust: int = 0,
    family: Literal["gaussian", "binomial", "poisson"] = "gaussian",
    trials: ArrayLike | None = None,
    exposure: ArrayLike | None = None,
    nan_policy: Literal["raise", "omit"] = "raise",
    workers: int | None = None,
    progress: Any = None,
) -> BandwidthChoice:
    """Choose the bandwidth of `smooth`. The columns of y share one.

    The arguments that `smooth` has too describe the fit that the bandwidth is for. Only "auto"
    heeds `derivative` and `robust`.

    Parameters
    ----------
    method : str
        "loocv" leaves out each row, "block" a `gap` round it, and "forward" all but its past.
        "gcv" and "aicc" penalise the residuals by the degrees of freedom. "plugin" estimates the
        curvature. "auto", or "fixed", leaves out together the rows that share an error.
    gap : float or timedelta, optional
        For "block" and "forward": samples at most this far from a row are left out of its
        prediction. By default, "block" reads it from the noise, and "forward" leaves out ties.
    groups : array of shape (n,), optional
        Labels. The rows of a group are left out together.
    by : array of shape (n,), or several, optional
        Labels of curves that are fitted apart. The result is the bandwidth that "fixed" shares.
    neighbors : bool
        Choose the k of `Neighbors` instead of a distance.
    progress : optional
        `tqdm`, or one of its bars. It counts the bandwidths that are tried, or the series
        where all their bandwidths are scored at once.

    Examples
    --------
    >>> import numpy as np
    >>> import kernsmooth_core as ks
    >>> x = np.linspace(0, 10, 500)
    >>> y = np.sin(x) + np.random.default_rng(0).normal(0, 0.3, 500)
    >>> choice = ks.regression_bandwidth(x, y)
    >>> choice.method, round(choice.bandwidth, 1)
    ('loocv', 0.2)
    """
    window = Neighbors(1) if switch("neighbors", neighbors) else None
    side = "past" if method == "forward" and side == "both" else side
    options = parse_options(
        window,
        kernel=kernel,
        degree=degree,
        derivative=derivative,
        side=side,
        robust=robust,
        family=family,
        nan_policy=nan_policy,
        workers=workers,
    )
    columns = {"weights": weights, "trials": trials, "exposure": exposure, "groups": groups}
    samples, unit, _, _ = read_regression(window, options, x=x, y=y, by=by, **columns)
    if by is not None:
        from .grouped import choose_for_groups

        if gap is not None or groups is not None:
            raise ValueError("by cannot go with gap or groups. Choose for one group at a time.")
        rows, curves = Columns.of(samples, unit), read_labels("by", by, len(samples.y), nan_policy)
        rows = rows._replace(x=None) if x is None else rows
        return choose_for_groups(rows, curves, method, options, neighbors, period)
    distance = None if gap is None else as_distance("gap", gap, unit, zero=True)
    labels = None if groups is None else read_groups(groups, len(samples.y))
    one_of("method", method, METHODS)
    return choose(
        samples,
        unit,
        method,
        options,
        neighbors=neighbors,
        period=period,
        gap=distance,
        groups=labels,
        progress=progress,
    )


def choose(
    samples: Samples,
    unit: Unit,
    method: str,
    options: Options,
    *,
    neighbors: bool,
    period: object,
    gap: float | None = None,
    groups: Rows | None = None,
    progress: Any = None,
    series: list[Series] | None = None,
) -> BandwidthChoice:
    """`series` are those of the samples, if they have been read already."""
    method = "auto" if method == "fixed" else method
    if gap is not None and method not in ("auto", "block", "forward"):
        raise ValueError(f'gap is for the methods "block" and "forward", not "{method}".')
    if groups is not None and (gap is not None or method not in ("auto", "loocv", "block")):
        raise ValueError('groups is for the method "loocv", and cannot go with gap.')
    if method == "plugin" and (neighbors or options.past):
        raise ValueError('"plugin" is a formula for a fixed bandwidth and side="both".')
    length = read_period(period, unit)
    options = options._replace(side="past") if method == "forward" else options
    refuse_leaks(options, None, length)
    check_axes(unit.axes, options, period)
    if unit.axes > 1 and groups is None and (gap is not None or method in ("plugin", "block")):
        raise ValueError(f'x has {unit.axes} columns, but gap, "block" and "plugin" are for one.')
    if options.counts and method in ("gcv", "aicc", "plugin"):
        raise ValueError(f'"{method}" is for least squares. Counts are scored by their deviance.')
    with ticking(progress) as tick:
        series = series or list(read_series(samples, length, options, groups=groups).values())
        task = Task(series, neighbors, tick)
        if not any(len(one.starts) > 1 for one in series):
            found = _at_one_place(task, method)
        elif method == "auto" and gap is None:
            if (
                unit.axes > 1
                or groups is not None
                or neighbors
                or options.past
                or options.derivative
            ):
                found = automatic(task, options.derivative, options.robust)
            else:
                found = single(task, options.robust)
        else:
            found = _named(task, method, gap)
    if found.method == "aicc":
        with np.errstate(divide="ignore"):
            found = found._replace(scores=np.log(found.scores) + 1)
    if found.trouble:
        warn(found.trouble)
    return BandwidthChoice(found, unit, neighbors)


def read_series(
    samples: Samples,
    period: float | None,
    options: Options,
    *,
    groups: Rows | None = None,
    alone: bool = False,
) -> dict[int, Series]:
    """By the first column of each. They are copies, since a selector reads them many times."""
    found = {}
    for part, columns in column_groups(samples, options, alone, None if alone else MOST_SERIES):
        part, labels = part.copy(), groups
        present = part.cleaned(options.nan_policy)
        if labels is not None:
            order = present.x.order(options.workers)
            present, labels = present.take(order), labels[part.present(options.nan_policy)][order]
        series = Series(present.in_order(options.workers), period, options, labels)
        found[0 if columns is None else int(columns[0])] = series
    return found


def _at_one_place(task: Task, method: str) -> Found:
    """Every bandwidth then gives the mean of y there. The default is one unit of x."""
    if method != "auto":
        raise ValueError(
            f"x is constant, as with 1 sample, so {method} has nothing to choose a bandwidth from. "
            'Give it as a number, or use "auto".'
        )
    axes = task.series[0].samples.x.axes
    if task.neighbors:
        return Found(min(series.size for series in task.series), "widest")
    return Found(np.ones(axes) if axes > 1 else min(task.series[0].period or 1.0, 1.0), "widest")


def _named(task: Task, method: str, gap: float | None) -> Found:
    first = task.series[0]
    if method == "plugin":
        return _plugin(task)
    if method in ("gcv", "aicc"):
        found = minimise(task, gcv if method == "gcv" else aicc, method)
    elif method == "loocv" or first.groups is not None:
        found = minimise(task, loocv, "loocv")
    else:
        if method == "block" and gap is None and (correlation := shared_correlation(task)):
            gap = correlation.gap
        method, gap = "forward" if first.options.past else "block", gap or 0.0
        found = minimise(task, leaving_out(gap), method, gap)._replace(gap=gap)
    return found._replace(scores=task.in_units(found.scores))


def _plugin(task: Task) -> Found:
    widths = [plugin(s, column) for s in task.series for column in range(len(s.units))]
    if logs := [math.log(width) for width in widths if width]:
        # The columns' squared biases add, each against its own noise.
        best = math.exp((math.log(len(logs)) - np.logaddexp.reduce(-5 * np.array(logs))) / 5)
        return Found(best * from_gaussian(task.series[0].options.kernel), "plugin")
    found = single(task, 0)
    return found._replace(
        trouble=f"plugin needs more distinct x, noise and curvature: {found.method} was used."
    )
