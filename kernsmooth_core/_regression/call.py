"""From the arguments of a regression that is asked once to its estimates."""

from typing import Any

import numpy as np

from .._data.arrays import Floats, Rows
from .._data.axis import Unit, read_queries
from .._data.columns import Columns
from .._data.coordinates import Coordinates
from .._data.groups import Groups, read_labels, read_some_labels
from .._data.pandas import labels_of
from .._engine.blend import Default
from .._engine.fit import Fit, Request
from .._engine.model import Model
from .._fitted.members import Members
from .._spec.family import read_counts
from .._spec.inputs import read_held
from .._spec.options import Options, check_clashes
from .._spec.results import Answer, AtRows, Layout, shaped
from .._spec.rule import PLAIN, Rule, refuse_rule
from .._spec.undefined import Tally
from .._spec.window import Neighbors, read_lengths, read_period, selector_of
from .bandwidth import DEFAULTS, default_for, new_model, resolve_bandwidth, shared_bandwidth


def smoothed(
    bandwidth: object,
    options: Options,
    inputs: dict[str, Any],
    at: object,
    at_by: object = None,
    period: object = None,
    degree: int | None = None,
    out: Floats | None = None,
    rule: Rule = PLAIN,
) -> Any:
    """For a public function that the user called. `degree` is as it was given."""
    columns, labels = read_held(bandwidth, **inputs)
    unit, sizes = columns.unit, (inputs.get("trials"), inputs.get("exposure"))
    if options.counts or sizes[0] is not None or sizes[1] is not None:
        counted = Columns.of(read_counts(columns.samples(), options, *sizes)[0], unit)
        columns = counted._replace(x=None) if columns.x is None else counted
    if selector_of(bandwidth):
        check_queries(at, unit, options.nan_policy)
    groups, asked = groups_of(inputs["by"], columns, options, at, at_by)
    if groups:
        inputs = inputs | {"by": inputs["by"] if isinstance(inputs["by"], np.ndarray) else None}
    width: object
    answer: Answer
    if width := _causal(bandwidth, options, degree) or default_for(
        bandwidth, unit, options, degree
    ):
        choice = None
    elif groups:
        width, choice = shared_bandwidth(columns, groups, bandwidth, period, options)
    else:
        width, choice = resolve_bandwidth(columns.samples, unit, bandwidth, period, options, degree)
    request = Request("estimate", options.derivative, options.extrapolate)
    if unit.axes > 1:
        refuse_rule(rule, f"x has {unit.axes} columns")
    if (choice and choice.adaptive) or (isinstance(width, Default) and not options.past):
        refuse_rule(rule, "the default curve has none. Give a bandwidth")
    if options.monotone:
        refuse_rule(rule, "a monotone curve is made from all the rows")
    if options.monotone and groups:
        answer = _monotone_groups(columns, groups, asked, width, period, options, request)
    elif (choice and choice.adaptive) or isinstance(at, AtRows) or options.monotone:
        answer = new_model(columns.samples(), unit, width, choice, period, options).asked(request)
    else:
        fit = _new_fit(columns, groups, width, period, options, rule, at is None)

        def answer(at: Any, out: Floats, guarded: bool, /) -> Tally:
            return fit.answer(at, request, out, guarded, asked=asked)

    layout = Layout(columns.y, unit, labels, None if asked else groups)
    return shaped(answer, layout, at, options.derivative, options.undefined, out, inputs, 4)


def _causal(bandwidth: object, options: Options, degree: int | None) -> Default | None:
    """If the bandwidth asks for the default of the past."""
    if not (options.past and isinstance(bandwidth, str) and bandwidth in DEFAULTS):
        return None
    if options.derivative > 1:
        raise ValueError(
            'With side="past", the default has no derivative above the first. Give a bandwidth, or '
            '"fixed", which chooses one from all the rows.'
        )
    return Default(degree is None)


def groups_of(
    by: object, columns: Columns, options: Options, at: object, at_by: object
) -> tuple[Groups | None, Groups | None]:
    """Those of the rows, and with `at_by` the same groups of the queries. With queries alone they
    are columns of the result, and so are sorted."""
    if at_by is not None and (by is None or at is None):
        raise TypeError("at_by has the group of each query, so it needs both by and at.")
    if by is None:
        return None, None
    groups = read_labels("by", by, len(columns.y), options.nan_policy)
    if at_by is None:
        return groups if at is None else groups.sorted("by"), None
    queries = read_queries(at, columns.unit)[0]
    queries.check("at", options.nan_policy)
    labels_of(None, None, at=at, at_by=at_by)
    asked = read_some_labels("at_by", at_by, len(queries.hi), options.nan_policy)
    return groups, asked.among(groups)


def check_queries(at: object, unit: Unit, nan_policy: str) -> None:
    """Refuse bad queries ahead of long work that does not need them."""
    if at is not None:
        read_queries(at, unit)[0].check("at", nan_policy)


def _monotone_groups(
    columns: Columns,
    groups: Groups,
    asked: Groups | None,
    bandwidth: object,
    period: object,
    options: Options,
    request: Request,
) -> Answer:
    columns.samples().check(options.nan_policy)

    def make(_: int, rows: Rows) -> Model:
        part = columns.take(rows).samples()
        count = int(part.counts().max())
        width = bandwidth.within(count) if isinstance(bandwidth, Neighbors) else bandwidth
        return new_model(part, columns.unit, width, None, period, options)

    def answer(at: Coordinates | None, out: Floats, _: bool) -> Tally:
        members = Members(groups, make)
        if not (asked and at):
            return members.gather(
                lambda one, part: one.asked(request)(at, part, False), not at, out
            )
        out.fill(np.nan)
        for number, one in enumerate(members.all()):
            if one and len(rows := asked.rows(number)):
                one.asked(request)(at.take(rows), part := np.empty(out[rows].shape), False)
                out[rows] = part
        return Tally(empty=int(np.isnan(out[np.isfinite(at.hi)]).sum()))

    return answer


def _new_fit(
    columns: Columns,
    groups: Groups | None,
    bandwidth: object,
    period: object,
    options: Options,
    rule: Rule,
    at_rows: bool,
) -> Fit:
    if isinstance(bandwidth, Default):
        length = read_period(period, columns.unit)
        check_clashes(options._replace(degree=1), bandwidth, length, columns.unit.axes)
        return Fit(columns, groups, bandwidth, length, options, rule=rule)
    width, length = read_lengths(bandwidth, period, columns.unit, options.kernel)
    check_clashes(options, width, length, columns.unit.axes)
    # On a line, groups and the kernels with running sums are quicker a column at a time.
    running = options.kernel in ("exponential", "uniform") and not isinstance(width, Neighbors)
    apart = columns.unit.axes == 1 and bool(groups or (running and at_rows and not length))
    apart = apart or rule != PLAIN or options.counts or options.robust > 0
    together = not apart and _miss_the_same_rows(columns.y)
    return Fit(columns, groups, width, length, options, together=together, rule=rule)


def _miss_the_same_rows(y: Floats) -> bool:
    """Of several columns. A few rows usually show that they do not."""
    if y.ndim == 1 or y.shape[1] == 1:
        return False
    for part in (y[:: len(y) // 64 + 1], y) if y.dtype.kind == "f" else ():
        finite = np.isfinite(part)
        if not finite.all() and ((finite != finite[:, :1]).any() or np.isinf(part).any()):
            return False
    return True
