"""Default curves of scores of the same rows, at the nodes of a chart."""

import numpy as np

from .. import _core
from .._data.arrays import Floats, Rows
from .._data.coordinates import Coordinates
from .._data.samples import Samples
from .._engine.blend import Default
from .._engine.curve import Curve
from .._engine.fit import Request
from .._spec.options import Options


class Curves:
    """For sorted rows. `own` picks their nodes; it is a slice if the rows are all the nodes."""

    def __init__(
        self,
        samples: Samples,
        nodes: Coordinates,
        own: Rows | slice,
        period: float | None,
        options: Options,
    ) -> None:
        self.samples, self.nodes, self.own = samples, nodes, own
        self._period, self._options, self._queries = period, options, None
        if not isinstance(own, slice):
            self._queries = nodes if period else nodes.clipped(samples.x.take(np.array([0, -1])))

    def take(self, rows: Rows) -> "Curves":
        """Beyond these rows, its curves are level."""
        if len(rows) == len(self.samples.y):
            return self
        own = rows if isinstance(self.own, slice) else self.own[rows]
        return Curves(self.samples.take(rows), self.nodes, own, self._period, self._options)

    def inliers(self, values: Floats) -> Rows:
        """The rows whose values lie near the median of those round them."""
        return np.frombuffer(_core.inliers(*self.samples.x, values), np.intp)

    def curve(self, values: Floats, family: str = "gaussian") -> Curve:
        options = self._options._replace(family=family)
        return Curve(self.samples._replace(y=values), Default(True), self._period, options)

    def ask(self, curve: Curve, quantity: str = "estimate") -> Floats:
        curve.estimate(self._queries, Request(quantity), out := np.empty(len(self.nodes.hi)))
        return out

    def __call__(self, values: Floats) -> Floats:
        return self.ask(self.curve(values))

    def mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self.samples.weights))
