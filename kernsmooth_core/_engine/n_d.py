"""The compiled engine for x of several dimensions. It answers as `Engine` does."""

import math

import numpy as np

from .. import _core
from .._data.arrays import Floats
from .._data.coordinates import Coordinates
from .._data.samples import Samples
from .._runtime.cached import cached
from .._spec.kernel import Kernel, ball_area
from .._spec.options import Options
from .._spec.undefined import Tally, combined
from .._spec.window import Window
from .one_d import Queries, Request


class SpatialEngine:
    def __init__(
        self, samples: Samples, window: Window, options: Options, reusable: bool = False
    ) -> None:
        self.samples, self.window, self._options = samples, window, options
        finite, _, lowest, highest = samples.x.survey()
        weights = np.ones(1) if samples.weights is None else samples.weights
        self.survey = {"ordered": False, "x_min": lowest, "x_max": highest}
        self.survey |= {"w_min": float(weights.min()), "w_max": float(weights.max())}
        self.complete = bool(
            finite
            and np.isfinite(samples.y).all()
            and 0 < self.survey["w_min"] <= self.survey["w_max"] < math.inf
        )
        self._axes, self._origin = samples.x.axes, None
        # A matrix of bandwidths is a covariance. In the coordinates that it whitens, they are 1.
        self._whitening, self._widths = None, np.ones(self._axes)
        if np.ndim(window.bandwidth) == 2:
            self._whitening = np.linalg.inv(np.linalg.cholesky(window.bandwidth)).T
        elif not window.neighbors:
            self._widths *= window.bandwidth
        if self.complete and (self._whitening is not None or samples.x.lo is not None):
            middle = len(samples.y) // 2
            medians = [np.partition(column, middle)[middle] for column in samples.x.hi.T]
            self._origin = Coordinates(np.array([medians]))

    def _points(self, x: Coordinates) -> Floats:
        points = x.hi if self._origin is None else x.minus(self._origin)
        return points if self._whitening is None else points @ self._whitening

    def _smoother_of(self, y: Floats) -> _core.SmootherND:
        options, y = self._options, np.ascontiguousarray(y[:, None] if y.ndim == 1 else y)
        return _core.SmootherND(
            self._points(self.samples.x),
            y,
            self.samples.weights,
            kernel=options.kernel,
            widths=self._widths,
            # A robust pass has fewer samples, and is given its widths.
            neighbors=min(self.window.neighbors, len(y)),
            degree=options.degree,
            family=options.fitted_family,
            direct=options.method == "direct",
            workers=options.workers,
        )

    @cached
    def _smoother(self) -> _core.SmootherND:
        return self._smoother_of(self.samples.y)

    def first_remote(
        self, at: Coordinates, *, ordered: bool, lowest: float, highest: float
    ) -> int | None:
        return self._smoother.first_remote(self._points(at))

    def measured(self, queries: Queries) -> Queries:
        if not self.window.neighbors or queries.widths is not None:
            return queries
        self.estimate(queries, Request("width"), widths := np.empty(len(queries.at.hi)))
        return queries._replace(widths=widths)

    def _log_factor(self, total: float) -> float:
        """From a sum of weights whose largest is 1, to a density."""
        kernel, axes = self._options.kernel, self._axes
        if self.window.neighbors:
            return -math.log(total * ball_area(kernel, axes))
        volume = np.log(self._widths if self._whitening is None else 1 / self._whitening.diagonal())
        return float(axes * math.log(Kernel(kernel)(0)) - volume.sum() - math.log(total))

    def _evaluate(
        self,
        core: _core.SmootherND,
        queries: Queries,
        request: Request,
        out: Floats,
        shares: Floats | None = None,
    ) -> Tally:
        answers = out if out.flags.c_contiguous else np.empty(out.shape)
        of_density = request.quantity.endswith("density")
        counts = core.evaluate(
            self._points(queries.at),
            answers.reshape(len(out), -1),
            widths=queries.widths,
            quantity=request.quantity,
            gradient=request.derivative > 0,
            extrapolate=request.extrapolate,
            gap=request.gap,
            log_factor=self._log_factor(request.total) if of_density else 0.0,
            shares=shares,
        )
        if request.derivative and self._whitening is not None:
            answers = np.einsum("jk,qk...->qj...", self._whitening, answers)
        if answers is not out:
            out[...] = answers
        return Tally(*counts)

    def estimate(self, queries: Queries, request: Request, out: Floats) -> Tally:
        """`out` has an axis for the slopes of a gradient, and then one for the columns of y."""
        y = self.samples.y
        if y.ndim == 1 or request.quantity != "estimate":
            return self._evaluate(self._smoother, queries, request, out)
        if y.shape[1] > 1 and request.gap < 0 and self._smoother.tiles_pay(len(out)):
            cores = map(self._smoother_of, y.T)  # tiles hold one column
            return combined(
                [
                    self._evaluate(core, queries, request, out[..., i])
                    for i, core in enumerate(cores)
                ]
            )
        return combined([self._evaluate(self._smoother, queries, request, out)] * y.shape[1])

    def equivalent_weights(self, query: Queries, request: Request) -> tuple[Floats, Tally]:
        if request.derivative:
            raise ValueError("derivative must be 0 for equivalent weights in several dimensions.")
        shares, request = np.zeros((1, len(self.samples.y))), request._replace(quantity="variance")
        return shares[0], self._evaluate(self._smoother, query, request, np.empty(1), shares)
