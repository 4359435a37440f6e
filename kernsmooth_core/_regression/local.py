"""From the arguments of a quantile, a sum or a second moment to its values."""

from typing import Any

import numpy as np

from .._data.arrays import Floats, as_column, in_floats, missing
from .._data.columns import Columns
from .._data.coordinates import Coordinates
from .._data.groups import Groups, counted_rows
from .._data.pandas import Labels, labels_of
from .._engine.blend import Default
from .._engine.fit import Fit, Request
from .._spec.choice import single_bandwidth
from .._spec.inputs import read_held
from .._spec.options import Options, one_of, parse_options, refuse_leaks, whole_number
from .._spec.results import Answer, Layout, shaped
from .._spec.rule import Rule, refuse_rule
from .._spec.undefined import Tally, combined
from .._spec.window import Neighbors, check_count, read_lengths, read_period, selector_of
from .call import check_queries, groups_of

CHOOSING = ("quantile", "deviation")  # the quantities that can choose a bandwidth


def local_options(bandwidth: object, degree: object, *given: object) -> Options:
    chosen = dict(zip(("kernel", "side", "nan_policy", "undefined", "workers"), given, strict=True))
    degree = 0 if degree is None else whole_number("degree", degree, 0, 1)
    return parse_options(bandwidth, degree=degree, **chosen)


def local_statistic(
    quantity: str,
    bandwidth: object,
    options: Options,
    rule: Rule,
    inputs: dict[str, Any],
    period: object,
    degree: int | None = 0,
    levels: Floats | None = None,
) -> Any:
    """For a public function that the user called. `degree` is as it was given."""
    bandwidth = single_bandwidth(bandwidth, "the statistic of a window")
    at, at_by = inputs.pop("at"), inputs.pop("at_by")
    columns, labels = read_held(bandwidth, **inputs)
    if "z" in inputs:
        columns = _paired(columns, labels, inputs["z"], options.nan_policy)
    if (unit := columns.unit).axes > 1:
        raise ValueError(f"x has {unit.axes} columns, but this statistic is for one.")
    if method := selector_of(bandwidth):
        if quantity not in CHOOSING:
            raise ValueError(f"bandwidth must be a length or a count of Neighbors, not {method!r}.")
        check_queries(at, unit, options.nan_policy)
    groups, asked = groups_of(inputs["by"], columns, options, at, at_by)
    refuse_leaks(options, bandwidth, length := read_period(period, unit))
    several = levels is not None and levels.ndim > 0
    layout = Layout(columns.y, unit, labels, None if asked else groups, levels if several else None)
    default = isinstance(bandwidth, str) and method == "auto"
    if default and degree is None and not options.past:
        refuse_rule(rule, "the default has none. Give a bandwidth")
        charted = _charted(columns, groups, asked, levels, length, options)
        return shaped(charted, layout, at, 0, options.undefined, stacklevel=4)
    if isinstance(bandwidth, Neighbors) and not (bandwidth.method or groups):
        check_count(bandwidth, columns.samples().counts().max(), options.past)
    distinct, places = np.unique(0.5 if levels is None else levels, return_inverse=True)
    widths: list[Any] = [Default(degree is None)] * len(distinct)
    if not (default and options.past):
        wanted = None if levels is None else distinct
        widths = _bandwidths(columns, groups, wanted, bandwidth, period, options)
    request = Request(quantity, 0, options.extrapolate)

    def answer(at: Coordinates | None, out: Floats, _: bool) -> Tally:
        each = np.empty((len(distinct), *out.shape[:-1])) if several else out[None]
        tallies = [
            Fit(columns, groups, width, length, options, lenient=True, rule=rule).answer(
                at, request._replace(level=level), part, asked=asked
            )
            for level, width, part in zip(distinct.tolist(), widths, each, strict=True)
        ]
        if several:
            out[...] = _uncrossed(np.moveaxis(each, 0, -1))[..., places]
        return combined(tallies)

    return shaped(answer, layout, at, 0, options.undefined, stacklevel=4)


def _paired(columns: Columns, labels: Labels | None, given: object, nan_policy: str) -> Columns:
    """A row that misses either value misses both."""
    y, z = columns.y, as_column("z", given, len(columns.y), matrix=True)
    if z.ndim > 1 and z.shape != y.shape:
        raise ValueError(f"z must be one column, or have the shape of y, {y.shape}, not {z.shape}.")
    if z.ndim > 1 and labels and labels.columns is not None:
        other = labels_of(None, given)
        if other and other.columns is not None and list(other.columns) != list(labels.columns):
            raise ValueError("y and z have different columns. Align them, or pass z.to_numpy().")
    z = in_floats(z).reshape(z.shape + (1,) * (y.ndim - z.ndim))
    if nan_policy == "omit":
        y = in_floats(y)
        if (absent := missing("z", z, nan_policy) | missing("y", y, nan_policy)).any():
            y, z = np.where(absent, np.nan, y), np.where(absent, np.nan, z)
    return columns._replace(y=y, z=np.broadcast_to(z, y.shape))


def _charted(
    columns: Columns,
    groups: Groups | None,
    asked: Groups | None,
    levels: Floats | None,
    period: float | None,
    options: Options,
) -> Answer:
    """From the distribution of y along x, as `Centiles` has it."""
    from .._centiles.charts import ask_charts, at_levels, deviations, fit_charts

    samples, policy = columns.samples(), options.nan_policy
    if groups and columns.x is None:
        samples = samples._replace(x=counted_rows(groups))
    charts = fit_charts(samples, groups, period, options, for_std=levels is None)
    question = deviations if levels is None else at_levels(levels)

    def answer(at: Coordinates | None, out: Floats, _: bool) -> Tally:
        if asked is None or at is None:
            return ask_charts(charts, groups, samples.x, at, question, policy, out)
        tally = ask_charts(charts, asked, at, None, question, policy, out)
        return tally._replace(empty=tally.empty + asked.left_out * out[:1].size)

    return answer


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
