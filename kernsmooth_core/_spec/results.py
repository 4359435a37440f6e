"""From the answers of a fit to what the user gets: their shape, their labels and any warning."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.arrays import Floats, Rows, check_out
from .._data.axis import Unit, read_queries
from .._data.groups import Groups
from .._data.pandas import Labels, labelled_by_level
from .undefined import Tally, report

# It writes the answers at queries, rows or None. If told to, it leaves them alone after an error.
Answer = Callable[[Any, Floats, bool], Tally]


class AtRows(NamedTuple):
    """For `at`: what the call with no `at` gives at some of the rows."""

    rows: Rows


class Layout(NamedTuple):
    """What gives a result its axes. They are those of the queries, the groups, the slopes of a
    gradient, the columns of y and the levels of a quantile."""

    y: NDArray[Any]
    unit: Unit
    labels: Labels | None
    groups: Groups | None = None
    levels: Floats | None = None
    per_second: bool = False  # the answers' derivatives are so already


def shaped(
    answer: Answer,
    layout: Layout,
    at: object,
    derivative: int,
    policy: str,
    out: Floats | None = None,
    inputs: Mapping[str, object] | None = None,
    stacklevel: int = 3,
) -> Any:
    """For a public function that the user called. `answer` gives derivatives per tick."""
    y, unit, labels, groups, levels, per_second = layout
    queries: Any
    if at is None:
        queries, shape, groups = None, y.shape[:1], None
    else:
        queries, shape = (
            (at.rows, at.rows.shape) if isinstance(at, AtRows) else read_queries(at, unit)
        )
    slopes = unit.axes if derivative and unit.axes > 1 else 0
    each: tuple[int, ...] = (groups.size,) if groups else ()
    each += (slopes,) * bool(slopes) + y.shape[1:] + (() if levels is None else levels.shape)
    rows = (math.prod(shape), *each)
    if out is not None:
        check_out(out, shape + each, {**(inputs or {}), "at": at})
    # An error must leave `out` as it was, and undefined="raise" is known only at the end.
    if out is not None and policy != "raise" and not layout.groups and _is_room(out, rows):
        result = out
    else:
        result = np.empty(rows, order="F" if len(rows) == 2 and y.flags.fnc else "C")
    tally = answer(queries, result, result is out)
    unit.to_seconds(result, 0 if per_second else derivative)
    report(tally, result.size // (slopes or 1), policy, stacklevel)
    if out is None and at is None and labels is None:
        return result
    if out is None:
        values, keys = result if shape else result[0], groups.keys if groups else None
        return labelled_by_level(labels, at, values, shape, keys, levels, bool(slopes))
    if result is not out:
        out[...] = result.reshape(out.shape)
    return out


def _is_room(out: Floats, rows: tuple[int, ...]) -> bool:
    return out.shape == rows and out.flags.aligned and (out.ndim > 1 or out.flags.c_contiguous)
