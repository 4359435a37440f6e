"""A curve that only rises or only falls: the nearest one to the free fit, with round corners.

The projection is isotonic regression of the free fit's values (Mammen, 1991). It is never further
from a monotone truth than they are.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._data.arrays import Floats
from .._data.coordinates import Coordinates
from .._engine.curve import Where
from .._engine.fit import Request
from .._engine.model import Model
from .._engine.nodes import nodes_of
from .._spec.band import Band
from .._spec.undefined import Tally
from .interval import Bands, Wanted

BETWEEN = 1e-6  # the weight of a node that is no sample, against the mean of those that are
LONGEST_CORNER = 1 / 6  # of the flat stretch that it ends
CORNER_REACH = 3.0  # of its own lengths, over which the rounding of a corner fades


def _corner_lengths(places: Floats, free: Floats, held: Floats, blocks: Any) -> Floats:
    """At each node. At an end of a flat stretch, it is half the distance over which the curve
    rises by as much as the projection has moved it. So a jump stays sharp."""
    flat = np.diff(blocks) > 1
    first, last = blocks[:-1][flat], blocks[1:][flat] - 1
    moved = np.maximum.reduceat(np.abs(free - held), blocks[:-1])[flat]
    before = np.searchsorted(held, held[first] - moved).clip(0, first)
    after = (np.searchsorted(held, held[last] + moved, "right") - 1).clip(last)
    lengths, most = np.zeros(len(places)), LONGEST_CORNER * (places[last] - places[first])
    lengths[first] = np.minimum((places[first] - places[before]) / 2, most)
    lengths[last] = np.minimum((places[after] - places[last]) / 2, most)
    slope = places / CORNER_REACH
    forward = np.maximum.accumulate(lengths + slope) - slope
    return np.asarray(
        np.maximum(forward, np.maximum.accumulate((lengths - slope)[::-1])[::-1] + slope)
    )


def rising(places: Floats, free: Floats, weights: Floats) -> Floats:
    """The places span 1. An implicit step of diffusion of the slopes rounds the corners."""
    from scipy.linalg import solveh_banded
    from scipy.optimize import isotonic_regression

    projection = isotonic_regression(free, weights=weights)
    held: Floats = projection.x
    if len(projection.blocks) > len(free) or len(projection.blocks) < 3:
        return held
    lengths, steps = _corner_lengths(places, free, held, projection.blocks), np.diff(places)
    rises, reach = np.diff(held), np.minimum(lengths[1:], lengths[:-1])
    steps = np.maximum(steps, 1e-6 * reach + 1e-100)  # so that the equations keep digits
    # The ends stay where they are. So do those of an edge that is so steep as to be a jump.
    jumps = rises * reach > steps * CORNER_REACH * np.abs(free - held).max()
    lengths[np.r_[True, jumps] | np.r_[jumps, True]] = 0
    pulls = np.convolve(steps, [0.5, 0.5]) / np.maximum(lengths, 1e-110) ** 2
    bands = np.array([np.r_[0, -1 / steps], pulls + np.convolve(1 / steps, [1, 1])])
    change = solveh_banded(bands, np.diff(rises / steps, prepend=0, append=0), check_finite=False)
    return np.maximum.accumulate((held + change).clip(held[0], held[-1]))


class MonotoneCurve:
    """For one column. Between its nodes it is a monotone cubic, and beyond them it is level."""

    def __init__(self, free: Model, column: int, sign: int) -> None:
        y = free.samples.y.reshape(len(free.samples.y), -1)[:, column]
        curve = next(c for c, own in free.curves if own is None or column in own)
        x, _, weights = free.samples._replace(y=y).cleaned("omit").in_order(1)
        nodes, own = nodes_of(x, None)
        sizes = np.ones(len(x.hi)) if weights is None else weights / weights.max()
        sizes = sizes if isinstance(own, slice) else np.bincount(own, sizes, len(nodes.hi))
        self._origin = x.take(np.array([len(x.hi) // 2]))
        self._span = float(np.ptp(nodes.minus(self._origin))) or 1.0
        distinct = np.flatnonzero(np.diff(self._places(nodes), prepend=-np.inf) > 0)
        self.nodes, self._sign = nodes.take(distinct), sign
        self._weights = np.add.reduceat(sizes, distinct) + BETWEEN * sizes.sum() / len(sizes)
        values = np.empty((len(distinct), *curve.samples.y.shape[1:]))
        curve.estimate(self.nodes, free.request(0), values)
        own_columns = next(own for c, own in free.curves if c is curve)
        place = column if own_columns is None else list(own_columns).index(column)
        self.at = self.projected(values.reshape(len(values), -1)[:, place])

    def _places(self, x: Coordinates) -> Floats:
        return x.minus(self._origin) / self._span

    def projected(self, values: Floats) -> Callable[[Coordinates, int], Floats]:
        """From values at the nodes, to a function of queries and a derivative."""
        from scipy.interpolate import PchipInterpolator

        known = np.isfinite(values)
        places, values = self._places(self.nodes)[known], values[known]
        base = float(values[len(values) // 2]) if len(values) else np.nan
        unit = self._sign * (float(np.abs(values / 2 - base / 2).max(initial=0)) or 1.0)
        if len(values) < 2:
            places, held = np.arange(2.0), np.zeros(2)
        else:
            held = rising(places, (values / 2 - base / 2) / unit, self._weights[known])
        ends = values.min(initial=base), values.max(initial=base)
        with np.errstate(over="ignore"):  # in a harmonic mean with a slope that is all but 0
            cubic = PchipInterpolator(places, held)

        def at(x: Coordinates, derivative: int) -> Floats:
            inside = (own := self._places(x)).clip(places[0], places[-1])
            if derivative:
                return np.asarray(
                    cubic(inside, 1).clip(0) * (own == inside) * 2 * unit / self._span
                )
            right = np.searchsorted(places, inside).clip(1, len(places) - 1)
            found = base + 2 * unit * cubic(inside).clip(held[right - 1], held[right])
            return np.asarray(found.clip(*ends))

        return at

    def ends(self, at: Coordinates, errors: Floats, lower: Floats, upper: Floats) -> list[Floats]:
        """From those of the free band at the nodes."""
        errors = np.interp(self._places(at), self._places(self.nodes), errors)
        return [errors, self.projected(lower)(at, 0), self.projected(upper)(at, 0)]


class MonotoneModel(Model):
    """Its diagnostics are those of the `free` fit."""

    scalar_estimate = None

    def __init__(self, free: Model) -> None:
        vars(self).update(vars(free))
        self.free, sign = free, 1 if free.options.monotone == "increasing" else -1
        self._columns = {
            int(column): MonotoneCurve(free, column, sign)
            for _, own in free.curves
            for column in (range(free.samples.y[0].size) if own is None else own)
        }

    def asked(self, request: Request) -> Callable[[Where, Floats, bool], Tally]:
        if request.derivative > 1:
            raise ValueError("A monotone curve has no derivative above the first.")

        def answer(at: Any, out: Floats, _: bool) -> Tally:
            x = self.samples.x if at is None else at
            x.check("at", self.options.nan_policy)
            values = np.full((len(out), self.samples.y[0].size), np.nan)
            for column, curve in self._columns.items():
                values[:, column] = curve.at(x, request.derivative)
            out[...] = values.reshape(out.shape)
            return Tally(empty=int(np.isnan(values[np.isfinite(x.hi)]).sum()))

        return answer

    def band(self, bands: Bands, at: Coordinates, wanted: Wanted) -> tuple[Band, Tally]:
        """Each end of the free band is projected as the curve is. Those of a slope or a prediction
        need not be monotone, and are those of the free fit."""
        estimate = np.empty((len(at.hi), *self.samples.y.shape[1:]))
        tally = self.estimate(at, wanted.derivative, estimate)
        if wanted.derivative or wanted.prediction:
            free, tally = bands(at, wanted)
            errors, lower, upper = free[2:]
            if wanted.derivative:
                rises = self.options.monotone == "increasing"
                lower, upper = np.clip([lower, upper], *((0, None) if rises else (None, 0)))
        else:
            ends = np.full((3, len(at.hi), self.samples.y[0].size), np.nan)
            found: dict[bytes, Band] = {}
            for column, curve in self._columns.items():
                if (key := curve.nodes.hi.tobytes()) not in found:
                    found[key] = bands(curve.nodes, wanted)[0]
                own = np.reshape(found[key][2:], (3, len(curve.nodes.hi), -1))[..., column]
                ends[..., column] = curve.ends(at, *own)
            errors, lower, upper = ends.reshape(3, *estimate.shape)
        lower, upper = np.minimum(lower, estimate), np.maximum(upper, estimate)
        return Band(estimate, estimate.copy(), errors, lower, upper), tally
