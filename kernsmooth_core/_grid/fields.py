"""The estimates at all the cells of some fields. What the passes leave in doubt goes to the engine
for scattered rows."""

import math
from typing import NamedTuple

import numpy as np

from .. import _core
from .._data.arrays import Floats, Rows
from .._data.coordinates import Coordinates
from .._data.samples import Samples
from .._engine.curve import Curve
from .._engine.fit import Request
from .._spec.kernel import TRAITS
from .._spec.options import Options
from .._spec.undefined import Tally, combined
from .bands import WINDOW, GridLine
from .passes import fit_sums
from .plateaus import plainly_varies, settle_plateaus
from .rims import settle_rims

FAR_OFFSET = 4  # times a field's range, from which its offset is taken off
MOST_PLATEAUS, LARGE_PLATEAU = 4, 1 / 16  # and the share of all the cells that repays a pass
LARGEST_PLAIN = 1e200  # of y; its reciprocal is the least


class Ranges(NamedTuple):
    lowest: Floats  # of each field
    highest: Floats
    holes: bool  # whether any has some


class GridAxis(NamedTuple):
    x: Coordinates
    bandwidth: float
    period: float | None

    def line(self, kernel: str, across_holes: bool = False) -> GridLine:
        reach = self.bandwidth * TRAITS[kernel].reach(WINDOW)
        if across_holes and self.period and not TRAITS[kernel].compact:
            reach += self.period / 2
        return GridLine.of(self.x, self.bandwidth, self.period, reach)


def _along(lines: list[GridLine], values: Floats) -> Floats:
    """In their order, with their images. The lines are the last axes."""
    for axis, line in enumerate(lines, -len(lines)):
        values = values if line.rows is None else values.take(line.rows, axis)
    return values


def _fit_plainly(
    lines: list[GridLine], y: Floats, w: Floats | None, holes: bool, options: Options, out: Floats
) -> bool:
    """By plain sums. Returns whether they surely leave no doubt. A large plateau gets sums of its
    own, from its level."""

    def fit(values: Floats, out: Floats) -> tuple[bool, Floats]:
        complete = fit_sums(lines, values, w, holes, options, out)
        if plainly_varies(lines, values, options):
            return complete, np.full((len(y), 1), np.nan)
        return False, settle_plateaus(lines, values, options, out)

    sure, levels = fit(y, out)
    for _ in range(MOST_PLATEAUS):
        if np.mean(left := levels == levels) < LARGE_PLATEAU:
            break
        middle = np.sort(levels)[np.arange(len(y)), left.sum(axis=1) // 2]
        level = np.nan_to_num(middle).reshape(-1, *[1] * len(lines))
        levels += 0 * fit(y - level, again := np.empty(out.shape))[1]
        np.copyto(out, again if options.derivative else again + level, where=np.isnan(out))
    return sure


def estimate(
    axes: list[GridAxis],
    values: Floats,
    weights: Floats | None,
    ranges: Ranges,
    options: Options,
    fills: bool = True,
) -> tuple[Floats, Tally]:
    """`values` has a field to each index of its first axis. A value is NaN where its weight is 0.
    The result has a new first axis, for any slopes. Unless it `fills` them, holes get 0."""
    lines, (lowest, highest, holes) = [axis.line(options.kernel) for axis in axes], ranges
    out, y = (
        np.empty((len(axes) if options.derivative else 1, *values.shape)),
        _along(lines, values),
    )
    base = np.clip(0, lowest, highest)
    base *= np.abs(base) / FAR_OFFSET > highest / 2 - lowest / 2
    largest = np.maximum(highest - base, base - lowest)
    plain = (largest == 0) | ((largest > 1 / LARGEST_PLAIN) & (largest < LARGEST_PLAIN))
    unit = np.where(plain, 1, np.ldexp(1.0, np.frexp(largest)[1] - 1))
    base, unit = (each.reshape(-1, *[1] * len(axes)) for each in (base, unit))
    if rescaled := base.any() or not plain.all():
        y = y - base
        y /= unit
    w = None if weights is None else _along(lines, weights)
    proven = _fit_plainly(lines, y, w, holes, options, out)
    if holes and not fills:
        np.copyto(out, 0, where=np.isnan(y[(slice(None), *(line.own for line in lines))]))
    proven = proven or _core.survey(out.ravel(), None)[0]
    extrapolated = np.zeros((1, *values.shape), bool)
    if not proven and len(axes) == 2 and options.kernel == "gaussian":
        wide = [axis.line(options.kernel, across_holes=holes) for axis in axes]
        for field in np.flatnonzero(np.isnan(out).any(axis=(0, 2, 3))):
            own = (values[field] - base[field]) / unit[field] if rescaled else values[field]
            given = None if weights is None else _along(wide, weights[field])
            extrapolated[0, field] = settle_rims(
                wide, _along(wide, own), given, options, out[:, field]
            )
    if rescaled:
        with np.errstate(over="ignore"):
            out *= unit
            out += 0 if options.derivative else base
    for axis, line in enumerate(lines, 2):
        if line.rows is not None:
            order = np.argsort(line.rows[line.own])
            out, extrapolated = out.take(order, axis), extrapolated.take(order, axis)
    tallies = [Tally()]
    if not (proven and plain.all()):
        tallies.append(Tally(unstable=int(np.count_nonzero(extrapolated))))
        doubtful = ~(np.isfinite(out).all(axis=0) | extrapolated).reshape(len(values), -1)
        for field in np.flatnonzero(doubtful.any(axis=1)):
            rows = values[field], None if weights is None else weights[field]
            cells = np.flatnonzero(doubtful[field])
            found, tally = _as_rows(axes, *rows, cells, options)
            out.reshape(len(out), len(values), -1)[:, field, cells] = found.T
            tallies.append(tally)
    return out, combined(tallies)


def _positions(sides: list[Coordinates], cells: Rows) -> Coordinates:
    places = np.unravel_index(cells, [len(side.hi) for side in sides])
    columns = [side.from_middle() if side.lo is not None else side.hi for side in sides]
    return Coordinates(np.stack([c[i] for c, i in zip(columns, places, strict=True)], axis=-1))


def _as_rows(
    axes: list[GridAxis], values: Floats, weights: Floats | None, cells: Rows, options: Options
) -> tuple[Floats, Tally]:
    """The estimates at some cells of one field."""
    lines = [axis.line(options.kernel, across_holes=True) for axis in axes]
    found = np.full((len(cells), len(axes) if options.derivative else 1), math.nan)
    places = np.unravel_index(cells, values.shape)
    values, weights = _along(lines, values), None if weights is None else _along(lines, weights)
    if not len(present := np.flatnonzero(values == values)):
        return found, Tally(empty=len(cells))
    moved = [
        place if line.rows is None else np.argsort(line.rows[line.own])[place] + line.own.start
        for line, place in zip(lines, places, strict=True)
    ]
    sides, weights = [line.x for line in lines], None if weights is None else weights.take(present)
    weights = weights if weights is not None and np.ptp(weights) else None
    samples = Samples(_positions(sides, present), values.take(present), weights)
    curve = Curve(samples, np.array([axis.bandwidth for axis in axes]), None, options)
    at = _positions(sides, np.ravel_multi_index(moved, values.shape))
    request = Request("estimate", options.derivative, options.extrapolate)
    return found, curve.estimate(at, request, found if options.derivative else found[:, 0])
