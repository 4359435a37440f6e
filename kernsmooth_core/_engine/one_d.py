"""The compiled engine, for arrays: one series directly, and many with their weights shared."""

from typing import NamedTuple

import numpy as np

from .. import _core
from .._data.arrays import Floats, Records, Rows
from .._data.coordinates import Coordinates
from .._data.samples import Samples
from .._runtime.cached import cached
from .._spec.options import Options
from .._spec.undefined import Tally, combined
from .._spec.window import Window

# Below this many samples, a call costs too little to be worth preparing for.
REUSABLE_SAMPLES = 2**15

# Values to a chunk of many columns, a few milliseconds' work; and the most queries in one.
CHUNK_VALUES, CHUNK_QUERIES = 2**20, 2**15

# Columns that are copied out of a matrix together: a cache line's worth.
COLUMN_BLOCK = 8

# The sums of a local line at one query: LineSums, in src/shared/interface.pxd.
LINE_SUMS = np.dtype([(name, np.float64) for name in _core.line_fields])


class Queries(NamedTuple):
    """Finite positions, at least one, with the widths of their windows if those are known.

    Widths are those that `Engine.measured` gives. The core refuses ones that vary more roughly.

    With side="past", a row of the data sees no later row, not even one at its own x. The queries
    are rows if they are `own` or have `visible`.
    """

    at: Coordinates
    ordered: bool
    widths: Floats | None = None
    own: bool = False  # they are all the samples, one each
    visible: Floats | None = None  # for each, how many of the sorted samples come up to its row

    def take(self, rows: Rows) -> "Queries":
        widths, visible = (None if v is None else v.take(rows) for v in (self.widths, self.visible))
        return Queries(self.at.take(rows), self.ordered, widths, False, visible)

    def bound_to(self, request: "Request") -> _core.BoundRequest:
        return _core.BoundRequest(
            self.at.hi,
            self.at.lo,
            widths=self.widths,
            own=self.own,
            visible=self.visible,
            quantity=request.quantity,
            derivative=request.derivative,
            extrapolate=request.extrapolate,
            gap=request.gap,
            total=request.total,
        )


class Request(NamedTuple):
    """What is to be computed at each query."""

    quantity: str = "estimate"  # or another of src/shared/interface.pxd
    derivative: int = 0
    extrapolate: bool = True
    gap: float = -1.0  # samples this near to the query are left out; negative for none
    total: float = 1.0  # for a density, the sum of the weights over the largest
    level: float = 0.5  # of a quantile


class Engine:
    """Estimates from one set of samples. It keeps their arrays, and never writes to them.

    Making one surveys the samples, so nothing else needs a pass to check them. It is of use only
    if they are `complete`. Of a matrix y, it surveys the first column.
    """

    def __init__(
        self, samples: Samples, window: Window, options: Options, reusable: bool = False
    ) -> None:
        self.samples, self.window, self._options = samples, window, options
        y = samples.y
        self._core = _core.Smoother(
            *samples.x,
            y if y.ndim == 1 else y[:, 0].copy() if y.size else None,
            samples.weights,
            kernel=options.kernel,
            bandwidth=window.bandwidth,
            neighbors=window.neighbors,
            past=options.past,
            degree=options.degree,
            family=options.fitted_family,
            direct=options.method == "direct",
            reusable=reusable and len(samples.y) > REUSABLE_SAMPLES,
            workers=options.workers,
        )
        self.survey, self.estimate_at = self._core.survey, self._core.estimate_at
        self.complete = self.survey["finite"] and self.survey["w_min"] > 0

    def first_remote(
        self, at: Coordinates, *, ordered: bool, lowest: float, highest: float
    ) -> int | None:
        """The first query whose squared distance from every sample overflows, if there is one."""
        return self._core.first_remote(
            at.hi, at.lo, ordered=ordered, lowest=lowest, highest=highest
        )

    def measured(self, queries: Queries) -> Queries:
        """With the widths that this engine's samples give them, if the window is of neighbours."""
        if not self.window.neighbors or queries.widths is not None:
            return queries
        self.estimate(queries, Request("width"), widths := np.empty(len(queries.at.hi)))
        return queries._replace(widths=widths)

    def estimate(self, queries: Queries, request: Request, out: Floats) -> Tally:
        """Write the answer at each query to `out`, which has y's columns if it has estimates."""
        if out.ndim == 1:
            bound = queries.bound_to(request)
            return Tally(*self._core.evaluate(bound, out, ordered=queries.ordered))
        engine = self if self.survey["ordered"] else self._in_order
        if queries.ordered:
            return engine._estimate_columns(queries, request, out)
        own = queries.at is self.samples.x
        order = self._order if own else queries.at.order(self._options.workers)
        in_order = queries.take(order)._replace(ordered=True, own=queries.own)
        tally = engine._estimate_columns(in_order, request, estimates := np.empty(out.shape))
        out[order] = estimates
        return tally

    @cached
    def _order(self) -> Rows:
        return self.samples.x.order(self._options.workers)

    @cached
    def _in_order(self) -> "Engine":
        return Engine(self.samples.take(self._order), self.window, self._options)

    def _estimate_columns(self, queries: Queries, request: Request, out: Floats) -> Tally:
        queries, y, missed = self.measured(queries), self.samples.y, np.empty(len(out), np.uint8)
        bound = queries.bound_to(request)
        size = max(64, min(CHUNK_VALUES // y.shape[1], CHUNK_QUERIES))
        tallies = [self._core.estimate_columns(bound, y, out, missed, chunk=size)]
        if not missed.any():
            return combined(tallies)
        rows = slice(None) if missed.all() else np.flatnonzero(missed)
        queries = queries if isinstance(rows, slice) else queries.take(rows)
        for begin in range(0, y.shape[1], COLUMN_BLOCK):
            block = np.ascontiguousarray(y.T[begin : begin + COLUMN_BLOCK])
            estimates = np.empty((len(block), len(queries.at.hi)))
            for column, part in zip(block, estimates, strict=True):
                engine = Engine(self.samples._replace(y=column), self.window, self._options)
                tallies.append(engine.estimate(queries, request, part))
            out[rows, begin : begin + COLUMN_BLOCK] = estimates.T
        return combined(tallies)

    def partial_sums(self, queries: Queries) -> Records:
        """The LINE_SUMS of each query."""
        order = queries.at.order(self._options.workers)
        in_order, sums = np.empty((2, len(order)), LINE_SUMS)
        self._core.line_sums(queries.take(order).bound_to(Request()), in_order)
        sums[order] = in_order
        return sums

    def equivalent_weights(self, query: Queries, request: Request) -> tuple[Floats, Tally]:
        """The weight of each sample in the estimate at one query; zeros if there is none."""
        weights = np.zeros(len(self.samples.y))
        return weights, Tally(*self._core.equivalent_weights(query.bound_to(request), weights))
