"""The fits that an adaptive density blends: one for each Gaussian bandwidth of a ladder.

A rung is the local log-quadratic likelihood estimate. With the Gaussian kernel it has a closed
form: f exp(-m**2 / (2 v)) / sqrt(v), from the Parzen value f and the weighted mean m and variance
v of u. It is positive, and exact for normal and exponential shapes.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._bandwidth.density_rules import PEAK
from ..._data.arrays import Floats
from ..._data.coordinates import Coordinates, joined
from ..._data.samples import Samples
from ..._spec.options import Options
from ..corrected import Corrected
from ..parzen import Parzen

# Beside a tight cluster the fit falls as fast as a normal tail. So many samples' worth of the
# Parzen value are kept in it: new samples are then not impossible, and the area hardly changes.
KEPT = 0.05
PRIOR = 2  # samples' worth of variance 1, which keep the fit of a few samples from collapsing


class RungDensity(NamedTuple):
    logs: Floats  # of the density
    weight: Floats  # the share of the samples in the window, under a kernel of peak 1
    narrowing: Floats  # the deviation of u, up to 1: the share of the window that samples fill


class Rungs:
    """Of samples in order. `size` is their effective number."""

    def __init__(
        self,
        samples: Samples,
        size: float,
        bounds: Coordinates | None,
        boundary: str,
        period: float | None,
        options: Options,
    ) -> None:
        self.size, self._options, self._copies = size, options, 1
        self._corrected, self._linear = bounds, boundary == "linear"
        if bounds is not None and boundary == "reflect":
            self._corrected, self._copies = None, 2
            samples, period = _mirrored(samples, bounds)
        self._samples, self._period = samples, period

    def fit(self, bandwidth: float, at: Coordinates) -> RungDensity:
        parzen = Parzen(self._samples, bandwidth, self._period, self._options)
        plain = parzen.density(at, log=True) + math.log(self._copies)
        weight = np.exp(plain + math.log(bandwidth / PEAK))
        count = weight * self.size
        if self._corrected is None:
            mean = parzen.compute("mean_u", at)
            spread = np.maximum(parzen.compute("mean_square", at) - mean * mean, 0)
            variance = (count * spread + PRIOR) / (count + PRIOR)
            logs = plain - 0.5 * (mean * mean / variance + np.log(variance))
        else:
            variance = np.ones(len(plain))
            logs = Corrected(parzen, self._corrected, self._linear).unscaled_logs(at)
        logs = np.logaddexp(logs, plain + np.log(KEPT / (count + 1)))
        return RungDensity(logs, weight, np.sqrt(np.minimum(variance, 1)))


def _mirrored(samples: Samples, bounds: Coordinates) -> tuple[Samples, float | None]:
    """With their images in one bound. Between two bounds, those repeat with a period."""
    side = int(np.argmax(np.isfinite(bounds.hi)))
    bound, order = bounds.take(np.array([side])), 1 if side else -1
    x = joined([samples.x, bound.plus(bound.minus(samples.x)[::-1])][::order])
    weights = samples.weights
    if weights is not None:
        weights = np.concatenate([weights, weights[::-1]][::order])
    width = float(bounds.gaps()[0])
    return Samples.of(x, weights), 2 * width if width < math.inf else None
