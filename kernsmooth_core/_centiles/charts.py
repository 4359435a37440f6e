"""The charts of all the groups and columns of a call."""

from collections.abc import Callable

import numpy as np

from .._data.arrays import Floats, Rows
from .._data.coordinates import Coordinates
from .._data.groups import Groups
from .._data.samples import NoSamplesError, Samples
from .._spec.options import Options
from .._spec.undefined import Tally
from .chart import BLOCK, Chart, Slices
from .fitting import fit_chart

# From the distributions at some queries, and the numbers of those, to an answer for each.
Question = Callable[[Slices, Rows], Floats]


def chart_of(
    samples: Samples, period: float | None, options: Options, for_std: bool = False
) -> Chart | None:
    """None if all the rows are absent."""
    try:
        return fit_chart(samples.cleaned(options.nan_policy), period, options, for_std)
    except NoSamplesError:
        return None


def fit_charts(
    samples: Samples,
    groups: Groups | None,
    period: float | None,
    options: Options,
    for_std: bool = False,
) -> list[list[Chart | None]]:
    """For each group, one for each column of y."""
    samples.check(options.nan_policy)
    y = samples.y.reshape(len(samples.y), -1)
    charts = []
    for number in range(groups.size if groups else 1):
        rows = groups.rows(number) if groups else None
        each = (samples._replace(y=np.ascontiguousarray(column)) for column in y.T)
        charts.append(
            [
                chart_of(one if rows is None else one.take(rows), period, options, for_std)
                for one in each
            ]
        )
    if not any(map(any, charts)):
        samples.present(options.nan_policy)
        raise NoSamplesError("No sample is left.")
    return charts


def ask_charts(
    charts: list[list[Chart | None]],
    groups: Groups | None,
    x: Coordinates,
    at: Coordinates | None,
    question: Question,
    nan_policy: str,
    out: Floats,
) -> Tally:
    """`out` has the axes of the queries, of any groups if there are queries, of the columns of y,
    and of the answers to one question."""
    points = x if at is None else at
    if at is not None:
        at.check("at", nan_policy)
    known, empty = np.isfinite(points.hi), 0
    out.fill(np.nan)
    if not out.size:
        return Tally()
    flat = out[:, None] if at is None or not groups else out
    flat = np.reshape(flat, (*flat.shape[:2], len(charts[0]), -1))  # it only adds axes
    for number, columns in enumerate(charts):
        rows = groups.rows(number) if groups and at is None else np.arange(len(out))
        if not len(rows := rows[known[rows]]):
            continue
        if not (own := points.take(rows)).survey()[1]:
            rows = rows[own.order(1)]
        for column, chart in enumerate(columns):
            empty += 0 if chart else len(rows) * flat.shape[-1]
            for start in range(0, len(rows) if chart else 0, BLOCK):
                assert chart
                some = rows[start : start + BLOCK]
                answers = question(chart.at(points.take(some)), some)
                flat[some, 0 if at is None else number, column] = answers.reshape(-1, len(some)).T
    return Tally(empty=empty)


def deviations(slices: Slices, _: Rows) -> Floats:
    return slices.std()


def at_levels(levels: Floats) -> Question:
    return lambda slices, _: np.array([slices.ppf(level) for level in levels.ravel().tolist()])
