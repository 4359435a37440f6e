"""From the arguments of a regression that is asked once to its estimates."""

from typing import Any

import numpy as np

from .._data.arrays import Floats
from .._data.axis import Unit, read_queries
from .._data.columns import Columns
from .._data.groups import Groups, read_labels
from .._engine.blend import Default
from .._engine.fit import Fit, Request
from .._spec.family import read_counts
from .._spec.inputs import read_held
from .._spec.options import Options, check_clashes
from .._spec.results import Answer, AtRows, Layout, shaped
from .._spec.window import Neighbors, read_lengths, read_period, selector_of
from .bandwidth import default_for, new_model, resolve_bandwidth, shared_bandwidth


def smoothed(
    bandwidth: object,
    options: Options,
    inputs: dict[str, Any],
    at: object,
    period: object = None,
    degree: int | None = None,
    out: Floats | None = None,
) -> Any:
    """For a public function that the user called. `degree` is as it was given."""
    columns, labels = read_held(bandwidth, **inputs)
    unit, sizes = columns.unit, (inputs.get("trials"), inputs.get("exposure"))
    if options.counts or sizes[0] is not None or sizes[1] is not None:
        counted = Columns.of(read_counts(columns.samples(), options, *sizes)[0], unit)
        columns = counted._replace(x=None) if columns.x is None else counted
    if selector_of(bandwidth):
        check_queries(at, unit, options.nan_policy)
    if groups := groups_of(inputs["by"], columns, options, at):
        inputs = inputs | {"by": inputs["by"] if isinstance(inputs["by"], np.ndarray) else None}
    width: object
    if width := default_for(bandwidth, unit, options, degree):
        choice = None
    elif groups:
        width, choice = shared_bandwidth(columns, groups, bandwidth, period, options)
    else:
        width, choice = resolve_bandwidth(columns.samples, unit, bandwidth, period, options, degree)
    request = Request("estimate", options.derivative, options.extrapolate)
    if (choice and choice.adaptive) or isinstance(at, AtRows):
        answer = new_model(columns.samples(), unit, width, choice, period, options).asked(request)
    else:
        answer = _asked(columns, groups, width, period, options, request, at is None)
    layout = Layout(columns.y, unit, labels, groups)
    return shaped(answer, layout, at, options.derivative, options.undefined, out, inputs, 4)


def groups_of(by: object, columns: Columns, options: Options, at: object) -> Groups | None:
    """With queries they are columns of the result, and so are sorted."""
    if by is None:
        return None
    groups = read_labels("by", by, len(columns.y), options.nan_policy)
    return groups if at is None else groups.sorted("by")


def check_queries(at: object, unit: Unit, nan_policy: str) -> None:
    """Refuse bad queries ahead of long work that does not need them."""
    if at is not None:
        read_queries(at, unit)[0].check("at", nan_policy)


def _asked(
    columns: Columns,
    groups: Groups | None,
    bandwidth: object,
    period: object,
    options: Options,
    request: Request,
    at_rows: bool,
) -> Answer:
    if isinstance(bandwidth, Default):
        fit = Fit(columns, groups, bandwidth, read_period(period, columns.unit), options)
        return lambda at, out, guarded: fit.answer(at, request, out, guarded)
    width, length = read_lengths(bandwidth, period, columns.unit, options.kernel)
    check_clashes(options, width, length, columns.unit.axes)
    # On a line, groups and the kernels with running sums are quicker a column at a time.
    running = options.kernel in ("exponential", "uniform") and not isinstance(width, Neighbors)
    apart = columns.unit.axes == 1 and bool(groups or (running and at_rows and not length))
    together = not (apart or options.counts or options.robust) and _miss_the_same_rows(columns.y)
    fit = Fit(columns, groups, width, length, options, together=together)
    return lambda at, out, guarded: fit.answer(at, request, out, guarded)


def _miss_the_same_rows(y: Floats) -> bool:
    """Of several columns. A few rows usually show that they do not."""
    if y.ndim == 1 or y.shape[1] == 1:
        return False
    for part in (y[:: len(y) // 64 + 1], y) if y.dtype.kind == "f" else ():
        finite = np.isfinite(part)
        if not finite.all() and ((finite != finite[:, :1]).any() or np.isinf(part).any()):
            return False
    return True
