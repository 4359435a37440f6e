"""Local quantiles and the local standard deviation."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .._data.arrays import Floats
from .._data.axis import Distance
from .._data.columns import Columns
from .._data.coordinates import Coordinates
from .._data.groups import Groups, counted_rows
from .._engine.fit import Fit, Request
from .._runtime.names import public
from .._spec.choice import BandwidthChoice, single_bandwidth
from .._spec.inputs import read_held
from .._spec.options import (
    Options,
    one_of,
    parse_options,
    read_levels,
    refuse_leaks,
    switch,
    whole_number,
)
from .._spec.results import Answer, Layout, shaped
from .._spec.undefined import Tally, combined
from .._spec.window import Neighbors, check_count, read_lengths, read_period, selector_of
from .call import check_queries, groups_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from .._data.axis import Positions


@public
def quantile(
    x: Positions | None,
    y: ArrayLike,
    q: ArrayLike,
    bandwidth: Distance | Neighbors | BandwidthChoice = "auto",
    *,
    at: Positions | None = None,
    kernel: str | None = None,
    degree: int | None = None,
    weights: ArrayLike | None = None,
    by: object = None,
    side: Literal["both", "past"] = "both",
    period: Distance | None = None,
    nan_policy: Literal["raise", "omit"] = "raise",
    undefined: Literal["warn", "raise", "nan"] = "warn",
    extrapolate: bool = False,
    workers: int | None = None,
) -> Any:
    """Kernel-weighted quantiles of y along one axis. The other arguments are those of `smooth`.

    Parameters
    ----------
    q : float or array of shape (k,)
        The levels, between 0 and 1. Several give the result a last axis, and never cross.
    bandwidth : float, timedelta, Neighbors or "auto"
        With "auto", no degree and side="both", the result is the smooth curves of `Centiles`.
        Otherwise "auto" and "fixed" choose one for each level, by the check loss at held-out rows.
    degree : {0, 1}, optional
        With a bandwidth, 0 by default. At 0, the least y whose share of the weight reaches the
        level. Where the share is the level to rounding, it is the midpoint with the next y. At 1,
        the height of the line with the least weighted check loss. That takes time in proportion
        to the window at each query.
    extrapolate : bool
        Keep the estimates of degree 1 where `smooth` would call its own line extrapolated.

    Examples
    --------
    >>> import kernsmooth_core as ks
    >>> ks.quantile(None, [1, 9, 2, 80, 3], 0.5, 1, kernel="uniform")
    array([ 5. ,  2. ,  9. ,  3. , 41.5])
    """
    levels = read_levels("q", q)
    options = _options(bandwidth, kernel, degree, side, nan_policy, undefined, workers)
    options = options._replace(extrapolate=switch("extrapolate", extrapolate))
    inputs = {"x": x, "y": y, "weights": weights, "by": by}
    return _local(levels, bandwidth, degree, options, inputs, at, period)


@public
def std(
    x: Positions | None,
    y: ArrayLike,
    bandwidth: Distance | Neighbors | BandwidthChoice = "auto",
    *,
    at: Positions | None = None,
    kernel: str | None = None,
    degree: int | None = None,
    weights: ArrayLike | None = None,
    by: object = None,
    side: Literal["both", "past"] = "both",
    period: Distance | None = None,
    nan_policy: Literal["raise", "omit"] = "raise",
    undefined: Literal["warn", "raise", "nan"] = "warn",
    workers: int | None = None,
) -> Any:
    """The kernel-weighted standard deviation of y along one axis, with no correction for degrees of
    freedom. The other arguments are those of `smooth`.

    Parameters
    ----------
    bandwidth : float, timedelta, Neighbors or "auto"
        With "auto", no degree and side="both", the result is the deviation of y given x, by the
        model of `Centiles`. Otherwise "auto" and "fixed" choose one by the normal likelihood of
        held-out rows.
    degree : {0, 1}, optional
        The distances are from the window's own mean, as by default, or from its own line.

    Examples
    --------
    >>> import kernsmooth_core as ks
    >>> ks.std(None, [1, 3, 3, 9], 1, kernel="uniform", side="past")
    array([0., 1., 0., 3.])
    """
    options = _options(bandwidth, kernel, degree, side, nan_policy, undefined, workers)
    inputs = {"x": x, "y": y, "weights": weights, "by": by}
    return _local(None, bandwidth, degree, options, inputs, at, period)


def _options(bandwidth: object, *given: object) -> Options:
    names = "kernel", "degree", "side", "nan_policy", "undefined", "workers"
    chosen = dict(zip(names, given, strict=True))
    chosen["degree"] = (
        0 if chosen["degree"] is None else whole_number("degree", chosen["degree"], 0, 1)
    )
    return parse_options(bandwidth, **chosen)


def _local(
    levels: Floats | None,
    bandwidth: object,
    degree: int | None,
    options: Options,
    inputs: dict[str, Any],
    at: object,
    period: object,
) -> Any:
    """Quantiles, or with no levels the deviation."""
    bandwidth = single_bandwidth(bandwidth, "a quantile or a deviation")
    columns, labels = read_held(bandwidth, **inputs)
    if (unit := columns.unit).axes > 1:
        raise ValueError(f"x has {unit.axes} columns, but quantile and std are for one.")
    if selector_of(bandwidth):
        check_queries(at, unit, options.nan_policy)
    groups, length = groups_of(inputs["by"], columns, options, at), read_period(period, unit)
    refuse_leaks(options, bandwidth, length)
    several = levels is not None and levels.ndim > 0
    layout = Layout(columns.y, unit, labels, groups, levels if several else None)
    if degree is None and isinstance(bandwidth, str) and bandwidth == "auto" and not options.past:
        charted = _charted(columns, groups, levels, length, options)
        return shaped(charted, layout, at, 0, options.undefined, stacklevel=4)
    if isinstance(bandwidth, Neighbors) and not (bandwidth.method or groups):
        check_count(bandwidth, columns.samples().counts().max(), options.past)
    distinct, places = np.unique(0.5 if levels is None else levels, return_inverse=True)
    widths = _bandwidths(
        columns, groups, None if levels is None else distinct, bandwidth, period, options
    )
    request = Request("deviation" if levels is None else "quantile", 0, options.extrapolate)

    def answer(at: Coordinates | None, out: Floats, _: bool) -> Tally:
        each = np.empty((len(distinct), *out.shape[:-1])) if several else out[None]
        tallies = [
            Fit(columns, groups, width, length, options, lenient=True).answer(
                at, request._replace(level=level), part
            )
            for level, width, part in zip(distinct.tolist(), widths, each, strict=True)
        ]
        if several:
            out[...] = _uncrossed(np.moveaxis(each, 0, -1))[..., places]
        return combined(tallies)

    return shaped(answer, layout, at, 0, options.undefined, stacklevel=4)


def _charted(
    columns: Columns,
    groups: Groups | None,
    levels: Floats | None,
    period: float | None,
    options: Options,
) -> Answer:
    """From the distribution of y along x, as `Centiles` has it."""
    from .._centiles.charts import ask_charts, at_levels, deviations, fit_charts

    samples = columns.samples()
    if groups and columns.x is None:
        samples = samples._replace(x=counted_rows(groups))
    charts = fit_charts(samples, groups, period, options)
    question = deviations if levels is None else at_levels(levels)
    return lambda at, out, _: ask_charts(
        charts, groups, samples.x, at, question, options.nan_policy, out
    )


def _uncrossed(values: Floats) -> Floats:
    """Lines, or levels with bandwidths of their own, may cross. The levels are the last axis."""
    ranked = np.sort(values, axis=-1)
    values[~np.isnan(values)] = ranked[~np.isnan(ranked)]
    return values


def _bandwidths(
    columns: Columns,
    groups: Groups | None,
    levels: Floats | None,
    bandwidth: object,
    period: object,
    options: Options,
) -> list[Any]:
    """For each level, in the unit of x."""
    if (method := selector_of(bandwidth)) is None:
        width = read_lengths(bandwidth, period, columns.unit, options.kernel)[0]
        return [width] * (1 if levels is None else len(levels))
    from .._bandwidth import held_out
    from .._bandwidth.grouped import sampled_series

    one_of("bandwidth", method, ("auto", "fixed"))
    series = sampled_series(
        columns, groups or Groups.whole(len(columns.y)), options, period, alone=True
    )
    neighbors = isinstance(bandwidth, Neighbors)
    if levels is None:
        return [held_out.deviation_bandwidth(series, neighbors)]
    return [held_out.quantile_bandwidth(series, level, neighbors) for level in levels.tolist()]
