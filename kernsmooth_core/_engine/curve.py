"""The smooth of one series, or of several that miss the same rows.

It leaves out absent rows, checks the queries, wraps a periodic axis and runs the robust passes.
Each pass is an engine.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .. import _core
from .._data.arrays import Floats, Records, Rows
from .._data.coordinates import Coordinates, check_range
from .._data.samples import Samples
from .._runtime.cached import cached
from .._spec.family import respond
from .._spec.kernel import TRAITS
from .._spec.options import Options
from .._spec.undefined import Tally
from .._spec.window import Bandwidth, Neighbors, window_for
from . import periodic
from .blend import Blend, BlendEngine
from .n_d import SpatialEngine
from .one_d import LINE_SUMS, Engine, Queries, Request
from .robust import Evidence, bisquare

# A Gaussian this many times narrower than the bandwidth ends about a bandwidth away: a mean with it
# moves by less than UNMOVED for what lies further. That is ten times the engine's error.
NARROWING, UNMOVED = 5, 1e-9

# Positions; queries that a curve of the same samples has checked; some rows; or with None, all.
Where = Coordinates | Queries | Rows | None


AnyEngine = Engine | SpatialEngine | BlendEngine


class Pass(NamedTuple):
    samples: Samples  # those with weight in this pass
    engine: AnyEngine
    kept: Rows | None  # their places among the samples of the first pass
    images: Rows | None  # with a period, which of them each of the engine's samples copies


class Curve:
    def __init__(
        self,
        samples: Samples,
        bandwidth: Bandwidth | Blend,
        period: float | None,
        options: Options,
        reusable: bool = False,
    ) -> None:
        self.options, self.period, self.x = options, period, samples.x
        kind: Callable[..., AnyEngine] = Engine if samples.x.axes == 1 else SpatialEngine
        self.blend = blend = bandwidth if isinstance(bandwidth, Blend) else None
        if isinstance(bandwidth, Blend):
            kind, bandwidth = partial(BlendEngine, blend=bandwidth, period=period), bandwidth.median
        self._engine = partial(kind, options=options, reusable=reusable)
        self.rows: Rows | None = None  # the places of the first pass's samples among all rows
        engine = self._engine(samples, window_for(bandwidth, len(samples.y), options.past))
        self._complete = engine.complete
        if not engine.complete:
            self.rows = samples.present(options.nan_policy)
            samples = samples.take(self.rows)
            engine = self._engine(samples, window_for(bandwidth, len(samples.y), options.past))
            if not engine.complete:
                raise ValueError(_core.CHANGED)
        check_range("x", self.x, engine.survey["x_min"], engine.survey["x_max"])
        self.window, ordered = engine.window, bool(engine.survey["ordered"])
        if period:
            self.window = periodic.periodic_window(self.window, options, period)
            samples, ordered = samples._replace(x=periodic.wrapped(samples.x, period)), False
            widest = max(rung.bandwidth for rung in blend.rungs) if blend else self.window.bandwidth
            self._widest = widest or periodic.reach_of(samples.x, period, self.window.neighbors)
        if (options.robust or blend) and not ordered and samples.x.axes == 1:
            order = samples.x.order(options.workers)
            self.rows = order if self.rows is None else self.rows[order]
            samples, ordered = samples.take(order), True
        self._own = Queries(samples.x, ordered, own=True)
        self.passes: list[Pass] = []
        unchanged = samples is engine.samples
        self.passes.append(Pass(samples, engine, None, None) if unchanged else self._pass(samples))
        if options.robust:
            self._own = self.passes[0].engine.measured(self._own)
        while len(self.passes) <= options.robust and (following := self._robust_pass()):
            self.passes.append(following)

    def _pass(self, samples: Samples, kept: Rows | None = None) -> Pass:
        seen, images = samples, None
        if self.period:
            seen, images = periodic.with_images(samples, self.period, self._widest, self.options)
        return Pass(samples, self._engine(seen, self.window), kept, images)

    def _robust_pass(self) -> Pass | None:
        samples = self.passes[0].samples
        fitted = np.empty(len(samples.y))
        self._solve(self._own, Request(), fitted)
        if (weights := bisquare(samples.y, fitted, self._evidence)) is None:
            return None
        if samples.weights is not None:
            weights *= samples.weights
        kept = np.flatnonzero(weights > 0)
        return self._pass(samples._replace(weights=weights).take(kept), kept)

    def evidence(self) -> Evidence:
        """Of the last pass, by the rows as they were given."""
        kept, flat = self._evidence()
        return Evidence(kept if self.rows is None else self.rows[kept], flat)

    def _evidence(self) -> Evidence:
        """y is flat where a local mean of random labels for its values is the sample's own label,
        so that the sizes of the values play no part."""
        samples, _, kept, _ = self.passes[-1]
        _, values, counts = np.unique(samples.y, return_inverse=True, return_counts=True)
        flat = counts[values] > 1
        if flat.any():
            options, width = self.options._replace(robust=0, degree=0), self.window.bandwidth
            if self.window.neighbors:
                width = Neighbors(min(self.window.neighbors, len(flat)))
                options = options._replace(kernel="tricube")
            else:
                width = width / TRAITS[options.kernel].reach(NARROWING) ** max(np.ndim(width), 1)
            labels, means = (
                np.random.default_rng(0).random(len(counts))[values],
                np.empty(len(flat)),
            )
            Curve(Samples(samples.x, labels, None), width, self.period, options).estimate(
                None, Request(), means
            )
            flat &= np.abs(means - labels) < UNMOVED
        return Evidence(np.arange(len(flat)) if kept is None else kept, flat)

    def _solve(self, queries: Queries, request: Request, out: Floats) -> Tally:
        first, *later = self.passes
        if (
            self.options.fitted_family != "gaussian"
            and request.quantity == "estimate"
            and not self.blend
        ):
            queries = first.engine.measured(queries)

            def link(derivative: int, out: Floats) -> Tally:
                return first.engine.estimate(queries, request._replace(derivative=derivative), out)

            return respond(self.options.family, link, request.derivative, out)
        if not later:
            return first.engine.estimate(queries, request, out)
        # Neighbours are counted among the samples of the first pass.
        safe = queries is self._own and first.samples.weights is None
        queries = first.engine.measured(queries)
        # Where a pass has too few samples left, the one before it stands.
        lenient = request._replace(extrapolate=True)
        tally = later.pop().engine.estimate(queries, lenient, out)
        for earlier in reversed([first, *later]):
            if any(tally):
                rows = np.flatnonzero(np.isnan(out).reshape(len(out), -1).any(axis=1))
                estimates = np.empty((len(rows), *out.shape[1:]))
                tally = earlier.engine.estimate(queries.take(rows), lenient, estimates)
                out[rows] = estimates
        # Whether a fit extrapolates is a matter of where the samples are, which the first knows.
        if self.options.degree and not request.extrapolate and not safe:
            estimates = np.empty(out.shape)
            tally = first.engine.estimate(queries, request, estimates)
            out[np.isnan(estimates)] = np.nan
        return tally

    def estimate(self, at: Where, request: Request, out: Floats) -> Tally:
        """Write the answers at the queries, by default the x of every row, to `out`."""
        if at is None and self._complete:
            queries, rows = self._own, self.rows
        else:
            found, rows = self.checked(at)
            if rows is not None:
                out.fill(np.nan)
            if found is None:
                return Tally()
            queries = found
        if rows is None:
            return self._solve(queries, request, out)
        estimates = np.empty((len(rows), *out.shape[1:]))
        tally = self._solve(queries, request, estimates)
        out[rows] = estimates
        return tally

    @cached
    def _visible(self) -> Floats | None:
        """For each row, the samples up to it in the order of x, if it must not see a later tie."""
        if not self.options.past:
            return None
        known = np.flatnonzero(np.isfinite(self.x.hi))
        order = known[self.x.take(known).order(self.options.workers)]
        if self.x.take(order).gaps().all():
            return None
        counts = np.zeros(len(self.x.hi))
        counts[slice(None) if self.rows is None else self.rows] = 1
        counts[order] = np.cumsum(counts[order])
        return counts

    def checked(self, at: Where) -> tuple[Queries | None, Rows | None]:
        """The queries that are not missing, if any, and their places if those are not all."""
        if isinstance(at, Queries):
            return (at if len(at.at.hi) else None), None
        if isinstance(at, Coordinates):
            return self._checked(at)
        queries, places = self._checked(self.x if at is None else self.x.take(at))
        if queries is not None and self._visible is not None:
            visible = self._visible if at is None else self._visible[at]
            queries = queries._replace(visible=visible if places is None else visible[places])
        return queries, places

    def _checked(self, at: Coordinates) -> tuple[Queries | None, Rows | None]:
        if not len(at.hi):
            return None, None
        finite, ordered, lowest, highest = at.survey()
        if not finite:
            rows = np.flatnonzero(~at.missing("at", self.options.nan_policy))
            return self._checked(at.take(rows))[0], rows
        check_range("at", at, lowest, highest)
        if self.period:
            at = periodic.wrapped(at, self.period)
            _, ordered, lowest, highest = at.survey()
        remote = self.passes[0].engine.first_remote(
            at, ordered=ordered, lowest=lowest, highest=highest
        )
        if remote is not None:
            raise ValueError(
                f"at has a value at position {remote} whose squared distance from every sample, "
                "in bandwidths, overflows: rescale the problem, or use a wider bandwidth."
            )
        return Queries(at, ordered), None

    def partial_sums(self, at: Coordinates) -> Records:
        """The sums of a local line, to merge with those of other samples."""
        (queries, rows), engine = self.checked(at), self.passes[0].engine
        sums = np.full(len(at.hi), np.nan, LINE_SUMS)
        if queries is not None and isinstance(engine, Engine):
            sums[slice(None) if rows is None else rows] = engine.partial_sums(queries)
        return sums

    def equivalent_weights(self, query: Queries, request: Request) -> tuple[Floats, Tally]:
        """The weight of each row in the estimate at one checked query; NaN if there is none."""
        size, query = len(self.x.hi), self.passes[0].engine.measured(query)
        for source in reversed(self.passes):
            weights, tally = source.engine.equivalent_weights(
                query, request._replace(extrapolate=True)
            )
            if not any(tally):
                break
        if not request.extrapolate:
            tally = self.passes[0].engine.equivalent_weights(query, request)[1]
        if any(tally):
            return np.full(size, np.nan), tally
        rows = np.arange(len(weights))
        for places in (source.images, source.kept, self.rows):
            rows = rows if places is None else places[rows]
        return np.bincount(rows, weights, size).astype(np.float64), tally
