"""A kept fit of one series, or of several that miss the same rows, and what it knows of them."""

import numpy as np

from .. import _core
from .._data.arrays import Floats, Rows
from .._data.axis import Unit
from .._data.columns import Columns
from .._data.coordinates import Coordinates
from .._data.samples import Samples
from .._runtime.cached import cached
from .._spec.options import Options
from .._spec.undefined import Tally
from .._spec.window import Bandwidth, Window
from .blend import Blend, Default
from .fit import Fit, Queries, Request
from .periodic import wrapped

Where = Coordinates | Queries | Rows | None  # positions; some of the rows; or with None, all


class Curve(Fit):
    def __init__(
        self,
        samples: Samples,
        bandwidth: Bandwidth | Blend | Default,
        period: float | None,
        options: Options,
        reusable: bool = False,
    ) -> None:
        self._given, self.x = samples, samples.x
        columns, together = Columns.of(samples, Unit()), samples.y[0].size > 1
        super().__init__(columns, None, bandwidth, period, options, together=together)
        self.keep(reusable)
        self.size, self.passes, width, neighbors = self._core.shape
        self.blend = bandwidth if isinstance(bandwidth, Blend) else None
        self.gap = 0.0  # over which the default found the noise correlated
        if isinstance(bandwidth, Default):
            described, median, self.gap = self._core.blend()
            self.blend = Blend.described(*described, median, bandwidth.any_degree, guarded=True)
        usual = self.blend.median if self.blend else bandwidth if self._space else width
        self.window = Window(0.0 if neighbors else usual, neighbors)
        self.estimate_at = self._core.estimate_at

    def estimate(self, at: Where, request: Request, out: Floats, number: int = -1) -> Tally:
        """As `answer`, also at some of the rows."""
        queries = self.at_rows(at) if isinstance(at, np.ndarray) else at
        return self.answer(queries, request, out, False, number)

    def at_rows(self, rows: Rows) -> Queries:
        visible = None if self._visible is None else self._visible[rows]
        return Queries(self.x.take(rows), None, visible)

    @cached
    def _visible(self) -> Floats | None:
        if not self.options.past:
            return None
        return counts if self._core.visible(counts := np.zeros(len(self.x.hi))) else None

    def measured(self, queries: Queries) -> Queries:
        """With their widths, if the window is of neighbours."""
        if not self.window.neighbors:
            return queries
        self.answer(queries, Request("width"), widths := np.empty(len(queries.at.hi)))
        return queries._replace(widths=widths)

    def weights(self, number: int) -> Floats:
        """Of each row in this robust pass; -1 is the last. An absent row has 0."""
        self._core.weights(number % self.passes, weights := np.zeros(len(self.x.hi)))
        return weights

    @cached
    def samples(self) -> Samples:
        """Those that are present, in the order of the rows. On a circle, they are wrapped."""
        own = self._given
        own = own if self.size == len(own.y) else own.take(np.flatnonzero(self.weights(0)))
        return own._replace(x=wrapped(own.x, self.period)) if self.period else own

    @property
    def standing(self) -> Samples:
        """Those of the last robust pass, with their weights in it."""
        if self.passes == 1:
            return self.samples
        weights = self.weights(-1)[self.weights(0) > 0]
        return self.samples._replace(weights=weights).take(np.flatnonzero(weights))

    def seen(self) -> Samples:
        """The samples with any images, and no y."""
        hi, lo, weights = self._core.seen()
        return Samples.of(
            Coordinates.from_bytes(hi, lo), np.frombuffer(weights) if weights else None
        )

    def usual_size(self, sizes: Floats) -> float:
        """Of absolute residuals: their median where there is noise, or 0 with nothing to reject."""
        return self._core.usual_size(sizes)

    def robustness(self, residuals: Floats) -> Floats | None:
        """The weights that one more pass would give these, or None if the passes would stop."""
        if not (usual := self.usual_size(sizes := np.abs(residuals))):
            return None
        _core.bisquare(sizes, usual)
        return sizes
