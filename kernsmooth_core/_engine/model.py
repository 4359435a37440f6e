"""A kept regression as the user stated it: units, and columns that may need curves of their own."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._data.arrays import Floats, Rows, missing
from .._data.axis import Unit, read_queries
from .._data.coordinates import Coordinates
from .._data.samples import Samples
from .._runtime.cached import cached
from .._spec.options import Options, check_clashes
from .._spec.undefined import Tally, combined
from .._spec.window import Bandwidth
from .blend import Blends, Default
from .curve import Curve, Where
from .fit import Request


def column_groups(
    samples: Samples, options: Options, alone: bool = False, most: int | None = None
) -> Iterator[tuple[Samples, Rows | None]]:
    """Each set of columns with the same weights; None is all. One with no values is in no set.

    Of over `most` sets, it gives an even sample.
    """
    y, groups = samples.y, dict[object, list[int]]()
    alone = alone or options.counts or options.robust > 0  # the fit depends on y, and not linearly
    if y.ndim > 1 and (alone or not np.isfinite(y).all()):
        absent = missing("y", y, options.nan_policy)
        usable = Samples.of(samples.x, samples.weights).present(options.nan_policy)
        for column, pattern in enumerate(absent[usable].T):
            if not pattern.all():
                key = column if alone else np.packbits(pattern).tobytes()
                groups.setdefault(key, []).append(column)
    if not groups:
        yield samples, None
    for columns in list(groups.values())[:: -(-len(groups) // most) if most and groups else 1]:
        part = y[:, columns]
        yield samples._replace(y=part if len(columns) > 1 else part.ravel()), np.array(columns)


class Model:
    def __init__(
        self,
        samples: Samples,
        unit: Unit,
        bandwidth: Bandwidth | Blends | Default,
        period: float | None,
        options: Options,
        reusable: bool = False,
    ) -> None:
        self.samples, self.unit, self.options = samples, unit, options
        self.period, alone = period, isinstance(bandwidth, dict | Default)
        check_clashes(options, bandwidth, period, unit.axes)
        # Each curve, with the columns of a matrix y that it serves: None for all.
        self.curves: list[tuple[Curve, Rows | None]] = []
        for part, columns in column_groups(samples, options, alone):
            column = 0 if columns is None else columns[0]
            try:
                width = bandwidth[column] if isinstance(bandwidth, dict) else bandwidth
                curve = Curve(part, width, self.period, options, reusable)
            except ValueError as error:
                if columns is None:
                    raise
                raise type(error)(f"For column {column} of y: {error}") from None
            self.curves.append((curve, columns))
        blends = {0 if at is None else int(at[0]): c.blend for c, at in self.curves if c.blend}
        self.bandwidth = blends if isinstance(bandwidth, dict | Default) else bandwidth

    @property
    def any_degree(self) -> bool:
        """Whether it is a blend that chose its own degrees."""
        blend = self.curves[0][0].blend
        return bool(blend and blend.any_degree)

    @property
    def shares_weights(self) -> bool:
        columns = self.curves[0][1]
        return columns is None or len(columns) == self.samples.y.shape[1]

    @cached
    def scalar_estimate(self) -> Callable[[float, int, bool], float] | None:
        """The core's own, if nothing lies between it and a number that is asked for."""
        plain = self.unit == Unit() and self.samples.y.ndim == 1
        return self.curves[0][0].estimate_at if plain else None

    def queries(self, at: object) -> tuple[Coordinates | None, tuple[int, ...]]:
        """The queries in the unit of x, and their shape."""
        if at is None:
            return None, self.samples.y.shape[:1]
        return read_queries(at, self.unit)

    def slopes(self, derivative: int) -> tuple[int, ...]:
        """The shape of one estimate: of the gradient, or none."""
        return (self.unit.axes,) if derivative and self.unit.axes > 1 else ()

    def request(self, derivative: int) -> Request:
        return Request("estimate", derivative, self.options.extrapolate)

    def asked(self, request: Request) -> Callable[[Where, Floats, bool], Tally]:
        """It writes the answers, per tick. Each curve finds any error before it writes."""

        def answer(at: Where, out: Floats, _: bool) -> Tally:
            if self.curves[0][1] is None:
                return self.curves[0][0].estimate(at, request, out)
            return self.by_column(lambda curve, part: curve.estimate(at, request, part), out, True)

        return answer

    def estimate(self, at: Where, derivative: int, out: Floats) -> Tally:
        """Write the estimates to `out`, which has a row for each query."""
        tally = self.asked(self.request(derivative))(at, out, False)
        self.unit.to_seconds(out, derivative)
        return tally

    def by_column(
        self, answer: Callable[[Curve, Floats], Tally], out: Floats, each: bool = False
    ) -> Tally:
        """Fill `out`, whose last axis is the columns, a curve at a time.

        A curve answers for `each` of its columns, or once for all of them.
        """
        tallies, unserved = [], np.ones(out.shape[-1], bool)
        for curve, columns in self.curves:
            rows: Any = slice(None) if columns is None else columns
            count = len(unserved[rows]) if each else 1
            part = np.empty((*out.shape[:-1], count))
            tallies.append(answer(curve, part if count > 1 else part[..., 0]))
            out[..., rows], unserved[rows] = part, False
        out[..., unserved] = np.nan
        return combined([*tallies, Tally(empty=len(out) * int(unserved.sum()))])
