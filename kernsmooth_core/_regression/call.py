"""From the arguments of a regression to its estimates, shaped for the user."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._data.arrays import Floats, check_out
from .._data.axis import Unit, read_queries
from .._data.columns import Columns
from .._data.coordinates import check_range
from .._data.groups import Groups, read_labels
from .._data.pandas import Labels, labelled, labelled_by_level
from .._engine import pieces
from .._engine.grouped import GroupedModel
from .._engine.model import AtRows, Model
from .._engine.one_d import Request
from .._spec.family import read_counts
from .._spec.inputs import read_held
from .._spec.options import Options
from .._spec.undefined import report
from .._spec.window import read_lengths, selector_of
from .bandwidth import new_model, resolve_bandwidth, shared_bandwidth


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
    if options.counts or any(size is not None for size in sizes):
        counted = Columns.of(read_counts(columns.samples(), options, *sizes)[0], unit)
        columns = counted._replace(x=None) if columns.x is None else counted
    if options.robust or selector_of(bandwidth):
        check_queries(at, unit, options.nan_policy)
    if inputs["by"] is not None:
        groups = read_labels("by", inputs["by"], len(columns.y), options.nan_policy)
        groups = groups if at is None else groups.sorted("by")
        width = shared_bandwidth(columns, groups, bandwidth, period, options)
        model = GroupedModel(
            columns, groups, *read_lengths(width, period, unit, options.kernel), options
        )
        return _by_group(model, columns, groups, options, at, labels, out, inputs)
    width, choice = resolve_bandwidth(columns.samples, unit, bandwidth, period, options, degree)
    plain = not (options.robust or options.counts or (choice and choice.adaptive))
    if plain and at is None and period is None and unit.axes == 1:
        length = read_lengths(width, None, unit, options.kernel)[0]
        if isinstance(length, float) and pieces.suits(columns, options):
            result = _in_pieces(columns, length, options, out, inputs)
            if result is not None:
                return labelled(labels, None, result, ()) if out is None else out
    whole = new_model(columns.samples(), unit, width, choice, period, options)
    return evaluate(whole, at, options.derivative, labels, out, inputs, stacklevel=4)


def check_queries(at: object, unit: Unit, nan_policy: str) -> None:
    """Refuse bad queries ahead of long work that does not need them."""
    if at is not None:
        queries = read_queries(at, unit)[0]
        present = queries.hi[~queries.missing("at", nan_policy)]
        check_range("at", queries, present.min(initial=0), present.max(initial=0))


def _room(out: Floats | None, rows: tuple[int, ...], y: Floats, policy: str) -> Floats:
    """Where the estimates go first. An error must leave `out` as it was, and undefined="raise" is
    known only at the end."""
    in_place = out is not None and out.shape == rows and out.flags.aligned and policy != "raise"
    if out is not None and in_place and (out.ndim > 1 or out.flags.c_contiguous):
        return out
    return np.empty(rows, order="F" if y.ndim > 1 and y.flags.f_contiguous else "C")


def _in_pieces(
    columns: Columns, bandwidth: float, options: Options, out: Floats | None, inputs: dict[str, Any]
) -> Floats | None:
    """None if the rows are out of order, or a value is bad. A `Model` then deals with that."""
    if out is not None:
        check_out(out, columns.y.shape, inputs)
    result = _room(out, columns.y.shape, columns.y, options.undefined)
    request = Request("estimate", options.derivative, options.extrapolate)
    tally = pieces.estimate(
        columns, None, bandwidth, options, request, result, check_first=result is out
    )
    if isinstance(tally, str) or tally.empty == result.size:
        return None
    columns.unit.to_seconds(result, options.derivative)
    report(tally, result.size, options.undefined, stacklevel=4)
    if out is not None and result is not out:
        out[...] = result
    return result


def _by_group(
    model: GroupedModel,
    columns: Columns,
    groups: Groups,
    options: Options,
    at: object,
    labels: Labels | None,
    out: Floats | None,
    inputs: dict[str, Any],
) -> Any:
    unit, y = columns.unit, columns.y
    queries, shape = (None, y.shape[:1]) if at is None else read_queries(at, unit)
    slopes = (unit.axes,) if options.derivative and unit.axes > 1 else ()
    each = (*(() if at is None else (groups.size,)), *slopes, *y.shape[1:])
    if out is not None:
        by = inputs["by"] if isinstance(inputs["by"], np.ndarray) else None
        check_out(out, shape + each, inputs | {"at": at, "by": by})
    result = np.empty((math.prod(shape), *each))
    tally = model.estimate(queries, result)
    unit.to_seconds(result, options.derivative)
    report(tally, result.size // math.prod(slopes), options.undefined, stacklevel=4)
    if out is not None:
        out[...] = result.reshape(out.shape)
        return out
    if at is None:
        return labelled(labels, None, result, shape, bool(slopes))
    result = result if shape else result[0]
    return labelled_by_level(labels, at, result, shape, groups.keys, gradient=bool(slopes))


def evaluate(
    model: Model,
    at: object,
    derivative: int,
    labels: Labels | None,
    out: Floats | None = None,
    inputs: Mapping[str, object] | None = None,
    stacklevel: int = 3,
) -> Any:
    """The estimates of a model, for a public function that the user called."""
    y, policy = model.samples.y, model.options.undefined
    queries, shape = (at.rows, at.rows.shape) if isinstance(at, AtRows) else model.queries(at)
    each = (*model.slopes(derivative), *y.shape[1:])
    if out is not None:
        check_out(out, shape + each, {**(inputs or {}), "at": at})
    result = _room(out, (math.prod(shape), *each), y, policy)
    total = result.size // math.prod(model.slopes(derivative))
    report(model.estimate(queries, derivative, result), total, policy, stacklevel)
    if out is None:
        gradient = bool(model.slopes(derivative))
        return labelled(labels, at, result if shape else result[0], shape, gradient)
    if result is not out:
        out[...] = result.reshape(out.shape)
    return out
