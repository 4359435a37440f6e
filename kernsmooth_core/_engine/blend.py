"""A bandwidth that varies: at each query, a convex blend of exact fits at several bandwidths."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._data.arrays import Floats, Rows
from .._data.axis import Unit
from .._data.columns import Columns
from .._data.coordinates import Coordinates
from .._data.samples import Samples
from .._runtime.cached import cached
from .._spec.options import Options
from .._spec.undefined import Tally
from .fit import Fit, Queries, Request

APART = 64  # times the widest bandwidth, between the two sides of a jump; no weight crosses that

# A fit hands its share to the next wider one as its variance doubles up to this. In a gap that is
# against its variance at the samples on each side, and beyond the data against that of one sample.
MOST_VARIANCE = 4.0

# Queries that are mixed at once. A wide fit may read all the samples for each block.
BLOCK, MOST_BLOCKS = 2**15, 32

UNDERSMOOTHING = 0.6  # of the bandwidths, for a band; it leaves an eighth of a parabola's bias


class Rung(NamedTuple):
    """One of the fits. Between its knots, `held` is linear."""

    bandwidth: float
    degree: int
    knots: Floats  # on the opened axis
    held: Floats  # the share of this fit and all narrower ones


class Blend(NamedTuple):
    """Places are offsets from the origin. The axis is opened at each jump, so that the fits on one
    side of it do not see the other."""

    origin: tuple[float, float]
    jumps: Floats
    opening: float  # the length that is put in at each
    rungs: tuple[Rung, ...]  # from the narrowest; the last holds all the rest
    median: float  # of the local bandwidths

    def plain(self) -> tuple[Any, ...]:
        return tuple(self._replace(rungs=tuple(map(tuple, self.rungs))))  # type: ignore[arg-type]

    @staticmethod
    def of(plain: tuple[Any, ...]) -> "Blend":
        blend = Blend(*plain)
        return blend._replace(rungs=tuple(Rung(*rung) for rung in blend.rungs))

    def with_degree(self, degree: int) -> "Blend":
        return self._replace(rungs=tuple(rung._replace(degree=degree) for rung in self.rungs))

    def scaled(self, factor: float, least: float = 0.0) -> "Blend":
        """With the same shares for other bandwidths."""
        rungs = (r._replace(bandwidth=max(r.bandwidth * factor, least)) for r in self.rungs)
        return self._replace(rungs=tuple(rungs), median=max(self.median * factor, least))

    def for_band(self) -> "Blend":
        """With less bias. A degree more helps a line, but a parabola only at the ends."""
        rungs = tuple(rung._replace(degree=rung.degree + 1) for rung in self.rungs)
        return self._replace(rungs=rungs).scaled(UNDERSMOOTHING)

    def for_samples(self, x: Coordinates) -> "Blend":
        """A stretch between jumps that has none of these, as after a robust pass, joins the one
        before it, or else the first that has some."""
        if not len(self.jumps):
            return self
        filled = np.flatnonzero(np.bincount(np.searchsorted(self.jumps, self._offsets(x))))
        starts = np.r_[-np.inf, self.jumps[filled[1:] - 1], np.inf]
        return self._replace(jumps=starts[np.searchsorted(filled, range(len(self.jumps)), "right")])

    def _offsets(self, x: Coordinates) -> Floats:
        return x.minus(Coordinates(np.array(self.origin[:1]), np.array(self.origin[1:])))

    def opened(self, x: Coordinates) -> tuple[Coordinates, Floats]:
        """The positions on the opened axis: exactly, and as offsets."""
        offsets = self._offsets(x)
        if not len(self.jumps):
            return x, offsets
        shifts = np.searchsorted(self.jumps, offsets).astype(np.float64) * self.opening
        return x.plus(shifts), offsets + shifts


Blends = dict[int, Blend]  # by column of y, for those that have values

Compute = Callable[[Rung, Coordinates], Floats]  # gives NaN where the rung has no answer


class BlendEngine:
    """The engine of one pass, for the core to call. Its samples and queries are sorted."""

    def __init__(
        self,
        blend: Blend,
        period: float | None,
        options: Options,
        reusable: bool,
        hi: bytearray,
        lo: bytearray | None,
        y: bytearray | None,
        weights: bytearray | None,
    ) -> None:
        x, shares = Coordinates.from_bytes(hi, lo), np.frombuffer(weights) if weights else None
        self.samples = Samples(x, np.frombuffer(y), shares) if y else Samples.of(x, shares)
        self._options = options
        self._given, self._period, self._reusable = blend, period, reusable
        self._fits: dict[tuple[float, int], Fit] = {}

    def answer(
        self, hi: bytearray | None, lo: bytearray | None, asked: tuple[Any, ...], weighed: int
    ) -> tuple[Floats, Tally]:
        """With no positions, the queries are the samples."""
        at = self.samples.x if hi is None else Coordinates.from_bytes(hi, lo)
        return (self._equivalent_weights if weighed else self._estimates)(at, Request(*asked))

    @cached
    def _blend(self) -> Blend:
        return self._given.for_samples(self.samples.x)

    @cached
    def _opened(self) -> tuple[Samples, Floats]:
        x, places = self._blend.opened(self.samples.x)
        return self.samples._replace(x=x), places

    def _fit(self, rung: Rung) -> Fit:
        if (key := rung[:2]) not in self._fits:
            options = self._options._replace(degree=rung.degree, robust=0)
            fit = Fit(Columns.of(self._opened[0], Unit()), None, rung.bandwidth, None, options)
            self._fits[key] = fit.keep(self._reusable)
        return self._fits[key]

    def _answers(self, rung: Rung, at: Coordinates, request: Request) -> Floats:
        out = np.zeros(len(at.hi))
        if request.derivative <= rung.degree:
            self._fit(rung).answer(at, request._replace(extrapolate=True), out)
        return out

    def _estimates(self, at: Coordinates, request: Request) -> tuple[Floats, Tally]:
        """A variance is that of fits with a correlation of 1, which is a little too large."""
        squared = request.quantity in ("variance", "noise")
        counting = request.quantity == "log_density"

        def compute(rung: Rung, at: Coordinates) -> Floats:
            if request.quantity == "width":
                return np.full(len(at.hi), math.log(rung.bandwidth))
            answers = self._answers(rung, at, request)
            if counting:  # as the density that so many samples would have at the median bandwidth
                return answers + math.log(rung.bandwidth / self._blend.median)
            return np.sqrt(np.maximum(answers, 0)) if squared else answers

        tally = self._mix(at, compute, request, out := np.empty(len(at.hi)))
        if squared or request.quantity == "width":
            (np.square if squared else np.exp)(out, out=out)
        return out, tally

    def _equivalent_weights(self, at: Coordinates, request: Request) -> tuple[Floats, Tally]:
        def compute(rung: Rung, at: Coordinates) -> Floats:
            if request.derivative > rung.degree:
                return np.zeros((1, len(self.samples.y)))
            lenient = request._replace(extrapolate=True)
            return self._fit(rung).equivalent_weights(Queries(at), lenient)[0][None]

        out = np.empty((1, len(self.samples.y)))
        return out[0], self._mix(at, compute, request, out)

    def _mix(self, at: Coordinates, compute: Compute, request: Request, out: Floats) -> Tally:
        """In blocks, most of which need only a few of the rungs."""
        own, (samples, sample_places) = at is self.samples.x, self._opened
        at, places = (samples.x, sample_places) if own else self._blend.opened(at)
        size, tallies = max(BLOCK, len(out) // MOST_BLOCKS), [Tally()]
        for part in (slice(i, i + size) for i in range(0, len(out), size)):
            some = Coordinates(at.hi[part], None if at.lo is None else at.lo[part])
            tallies.append(self._mix_block(some, places[part], own, compute, request, out[part]))
        return Tally(*map(sum, zip(*tallies, strict=True)))

    def _mix_block(
        self,
        at: Coordinates,
        places: Floats,
        own: bool,
        compute: Compute,
        request: Request,
        out: Floats,
    ) -> Tally:
        """A rung takes what is held up to it, less what is taken already."""
        taken, unstable = np.zeros(len(out)), np.zeros(len(out), bool)
        out.fill(0)
        for rung in self._blend.rungs:
            last = rung is self._blend.rungs[-1]
            first, end = np.searchsorted(rung.knots, places[[0, -1]])
            if not (self._period or rung.held[max(first - 1, 0) : end + 1].any()):
                continue
            held = np.interp(places, rung.knots, rung.held, period=self._period)
            if not len(rows := np.flatnonzero(held > taken)):
                continue
            whole = len(rows) == len(out)
            some, part = (at, slice(None)) if whole else (at.take(rows), rows)
            values, shares = compute(rung, some), held[part] - taken[part]
            if not own and request.quantity != "log_density":  # which is to show the gaps
                trust, beyond = self._trust(rung, some, places[part], request.extrapolate)
                unstable[rows[beyond & (trust == 0) & (held[part] > 0.5)]] = True
                shares *= 1 if last else trust
            if not last and (absent := ~np.isfinite(values).reshape(len(rows), -1)[:, 0]).any():
                values[absent] = shares[absent] = 0
            out[part] += (values.T * shares).T
            taken[part] = np.where(
                shares == held[part] - taken[part], held[part], taken[part] + shares
            )
            if taken.min() == 1:
                break
        singular = ~np.isfinite(out).reshape(len(out), -1)[:, 0] & ~unstable
        out[unstable | singular] = np.nan
        return Tally(singular=int(singular.sum()), unstable=int(unstable.sum()))

    def _trust(
        self, rung: Rung, at: Coordinates, places: Floats, extrapolate: bool
    ) -> tuple[Floats, Any]:
        """From 1 down to 0, where the fit swings; and which queries lie beyond the samples."""
        samples, known = self._opened
        beyond, ratios = (places < known[0]) | (places > known[-1]), np.ones(len(places))
        after = np.searchsorted(known, places).clip(0, len(known) - 1)

        def answers(quantity: str, at: Coordinates, rows: Rows) -> Floats:
            return self._answers(rung, at.take(rows), Request(quantity))

        if len(rows := np.flatnonzero(~beyond & (known[after] != places))):
            # The leverage is close to the variance, and far quicker.
            left, right = (answers("leverage", samples.x, after[rows] - i) for i in (1, 0))
            ratios[rows] = answers("leverage", at, rows) / np.maximum(left, right)
        if not extrapolate and len(rows := np.flatnonzero(beyond)):
            ratios[rows] = answers("variance", at, rows)
        return np.nan_to_num(2 - ratios * (2 / MOST_VARIANCE)).clip(0, 1), beyond
