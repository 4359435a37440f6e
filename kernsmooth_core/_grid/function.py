"""The public function for grids: what users hold, to and from fields."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .. import _core
from .._data.arrays import Floats, as_floats, as_reals, check_out, missing, refuse
from .._data.axis import Distance, Unit, as_axis, as_distance, read_axis
from .._data.coordinates import Coordinates, check_range
from .._engine.periodic import periodic_window
from .._regression.call import smoothed
from .._runtime.names import public
from .._spec.options import Options, parse_options, whole_number
from .._spec.undefined import Tally, combined, report
from .._spec.window import Neighbors, Window, read_period, selector_of
from .fields import GridAxis, Ranges, estimate

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from .._data.axis import Positions


@public
def smooth_grid(
    values: ArrayLike,
    bandwidth: Distance | Sequence[Distance] = "auto",
    *,
    coords: Positions | Sequence[Positions | None] | None = None,
    axes: int | Sequence[int] | None = None,
    kernel: str | None = None,
    degree: int | None = None,
    derivative: int = 0,
    weights: ArrayLike | None = None,
    period: Distance | Sequence[Distance | None] | None = None,
    nan_policy: Literal["raise", "omit"] = "raise",
    undefined: Literal["warn", "raise", "nan"] = "warn",
    extrapolate: bool = False,
    workers: int | None = None,
    out: Floats | None = None,
) -> Floats:
    """Smooth an image, a raster or a field, as `smooth` would its cells as scattered rows.

    The arguments that are not listed are those of `smooth`.

    Parameters
    ----------
    values : array
        With `nan_policy="omit"`, NaN and masked cells are holes, and get an estimate too.
    bandwidth : float or timedelta, one for each of `axes`, "auto" or "fixed"
        In the units of `coords`. By default each field chooses one for each axis, from all its
        cells. With "fixed" the fields share them. Along one axis, both are as in `smooth`.
    coords : sequence, optional
        For each of `axes`, the numbers or times of its cells, even or not and in any order. None
        stands for the indexes.
    axes : int or sequence of int, optional
        The axes to smooth along, at most 5. By default, all. The others hold separate fields.
    degree : {None, 0, 1}
        0 is a local mean, and 1 a local plane. A plane may overshoot beside a hole or an edge. So
        the default is that plane, held within the range of its field's values.
    derivative : {0, 1}
        1 gives the plane's gradient. For several axes, the result has a last one with a slope for
        each.
    weights : array, optional
        It is broadcast to the shape of `values`.
    period : float or timedelta, or one or None for each of `axes`
        The axis wraps round after this, as longitude does after 360.

    Examples
    --------
    >>> import numpy as np
    >>> import kernsmooth_core as ks
    >>> ramp = [[0, 1, 2], [1, np.nan, 3], [2, 3, 4]]
    >>> print(ks.smooth_grid(ramp, 1.0, nan_policy="omit")[1].round(9))
    [1. 2. 3.]
    """
    method = selector_of(bandwidth)
    if method not in (None, "auto", "fixed"):
        raise ValueError(
            f'A grid takes lengths, "auto" or "fixed" for its bandwidth, not {method!r}.'
        )
    options = parse_options(
        None,
        kernel=kernel,
        degree=None if degree is None else whole_number("degree", degree, 0, 1),
        derivative=derivative,
        nan_policy=nan_policy,
        undefined=undefined,
        extrapolate=extrapolate,
        workers=workers,
    )
    array = as_reals("values", values)
    chosen = _chosen_axes(axes, array.shape)
    given = [
        _each(name, one, len(chosen))
        for name, one in (("bandwidth", bandwidth), ("period", period))
    ]
    sides = _each_side(coords, len(chosen))
    read = [
        _read_axis(array.shape[k], side, h, turn, options, bool(method))
        for k, side, h, turn in zip(chosen, sides, *given, strict=True)
    ]
    slopes = (len(chosen),) if options.derivative and len(chosen) > 1 else ()
    if out is not None:
        check_out(out, array.shape + slopes, {"values": values, "weights": weights})
    last = range(-len(chosen), 0)
    w, ranges, array = _weighed(array, weights, chosen, options.nan_policy)
    fields, w = (None if a is None else np.moveaxis(a, chosen, last) for a in (array, w))
    assert fields is not None
    shape = (-1, *fields.shape[-len(chosen) :])
    stack, w = as_floats(fields).reshape(shape), None if w is None else as_floats(w).reshape(shape)
    if len(chosen) == 1:
        inputs = as_series(sides[0], stack, w, ranges.holes)
        options = options._replace(nan_policy="omit")
        found = smoothed(given[0][0], options, inputs, None, None, given[1][0], degree)
        found = np.asarray(found).T[None]
    else:
        found, tally = _estimated([axis for axis, _ in read], stack, w, ranges, options, method)
        for part, (_, unit) in zip(found, read, strict=False):
            unit.to_seconds(part, options.derivative)
        report(tally, array.size, options.undefined, stacklevel=2)
    if degree is None and not options.derivative:
        found = found.reshape(len(stack), -1)
        np.clip(found, ranges.lowest[:, None], ranges.highest[:, None], out=found)
    found = np.moveaxis(found.reshape(-1, *fields.shape), last, [k + 1 for k in chosen])
    result: Floats = np.moveaxis(found, 0, -1) if slopes else found[0]
    if out is not None:
        out[...] = result
    return result if out is None else out


def _estimated(
    axes: list[GridAxis],
    stack: Floats,
    w: Floats | None,
    ranges: Ranges,
    options: Options,
    method: str | None,
) -> tuple[Floats, Tally]:
    if method is None:
        return estimate(axes, stack, w, ranges, options)
    from .choosing import choose_widths

    found = []
    for part in [slice(k, k + 1) for k in range(len(stack))] if method == "auto" else [slice(None)]:
        own = Ranges(ranges.lowest[part], ranges.highest[part], ranges.holes)
        fields = stack[part], None if w is None else w[part], own, options
        found.append(estimate(choose_widths(axes, *fields), *fields))
    parts, tallies = zip(*found, strict=True)
    return np.concatenate(parts, axis=1), combined(tallies)


def _chosen_axes(axes: Any, shape: tuple[int, ...]) -> list[int]:
    if not shape or not math.prod(shape):
        raise ValueError(f"values must have an axis and not be empty, but its shape is {shape}.")
    given = range(len(shape)) if axes is None else axes if np.iterable(axes) else [axes]
    chosen = [whole_number("axes", k, -len(shape), len(shape) - 1) % len(shape) for k in given]
    if not 0 < len(chosen) == len(set(chosen)) <= _core.most_grid_axes:
        raise ValueError(
            f"axes must name 1 to {_core.most_grid_axes} different axes of values, not {chosen}."
        )
    return chosen


def _each(name: str, value: Any, count: int) -> list[Any]:
    several = isinstance(value, list | tuple) or (np.ndim(value) > 0)
    if several and len(value) != count:
        raise ValueError(f"{name} has {len(value)} values, but {count} axes are smoothed.")
    return list(value) if several else [value] * count


def _each_side(coords: Any, count: int) -> list[Any]:
    if count == 1 and coords is not None and not isinstance(coords, list | tuple):
        return [coords] if np.ndim(coords) == 1 else _each("coords", coords, count)
    return _each("coords", coords, count)


def _read_axis(
    size: int, coords: object, bandwidth: object, period: object, options: Options, chosen: bool
) -> tuple[GridAxis, Unit]:
    x, unit = Coordinates(np.arange(float(size))), Unit()
    if coords is not None:
        if (axis := as_axis("coords", coords)).shape != (size,):
            raise ValueError(f"coords has shape {axis.shape}, for an axis of {size} cells.")
        x, unit = read_axis("coords", axis.copy())  # the sizes of the bands come from it
        refuse("coords", ~np.isfinite(x.hi), "missing or infinite")
        check_range("coords", x, x.hi.min(), x.hi.max())
    if chosen:
        return GridAxis(x, math.nan, read_period(period, unit)), unit
    if isinstance(bandwidth, Neighbors) or selector_of(bandwidth):
        raise TypeError(f"bandwidth must be a length for each axis of a grid, not {bandwidth!r}.")
    width, length = as_distance("bandwidth", bandwidth, unit), read_period(period, unit)
    width = periodic_window(Window(width), options, length).bandwidth if length else width
    return GridAxis(x, width, length), unit


def _weighed(
    values: Floats, weights: Any, axes: list[int], nan_policy: str
) -> tuple[Floats | None, Ranges, Floats]:
    """The weights, which are at most 1; and the values, with NaN where there is no weight."""
    w, lowest = None, values.min(axis=tuple(axes))
    if holes := bool(np.isnan(lowest).any()):
        lowest = np.fmin.reduce(values, tuple(axes))
    highest = np.fmax.reduce(values, tuple(axes))
    if np.isinf([lowest, highest]).any() or (holes and nan_policy == "raise"):
        missing("values", values, nan_policy)
    if weights is not None:
        w = as_reals("weights", weights)
        refuse("weights", w < 0, "negative")
        w = np.where(missing("weights", w, nan_policy), 0, w)
        if not w.any():
            raise ValueError("weights are all zero or missing. One must be positive.")
        try:
            w = np.broadcast_to(np.where(w > 0, np.maximum(w / w.max(), 5e-324), 0), values.shape)
        except ValueError:
            raise ValueError(
                f"weights has shape {w.shape}, but values has {values.shape}."
            ) from None
        if not w.all():
            return w, *_weighed(np.where(w > 0, values, np.nan), None, axes, "omit")[1:]
    return w, Ranges(np.nan_to_num(lowest).ravel(), np.nan_to_num(highest).ravel(), holes), values


def as_series(x: Any, fields: Floats, w: Floats | None, holes: bool) -> dict[str, Any]:
    """Along one axis, fields are columns; or groups, if they have weights or one is empty."""
    x = None if x is None else as_axis("coords", x)
    if w is None and not (holes and np.isnan(fields).all(axis=1).any()):
        return {"x": x, "y": fields.T, "weights": None, "by": None}
    by = np.arange(len(fields)).repeat(fields.shape[1])
    x = None if x is None else np.tile(x, len(fields))
    return {"x": x, "y": fields.ravel(), "weights": w if w is None else w.ravel(), "by": by}
