"""One bandwidth, as a blend whose wider fits count only in the gaps that it cannot bridge."""

import math

import numpy as np

from .._engine.blend import Blend, Rung
from .._engine.fit import Request
from .._noise.series import Series
from .._spec.kernel import from_gaussian
from .ladder import MOST_RUNGS, RATIO, top_width

# A line is least stable between the edge of a gap and its middle. The widest gaps are probed.
PROBES, MOST_GAPS = np.arange(1, 32) / 32, 128


def has_holes(series: Series, bandwidth: float) -> bool:
    """Whether the fit is undefined somewhere between two samples."""
    series = series.wrapped()
    gaps = series.samples.x.gaps()
    if series.period:
        gaps = np.r_[gaps, series.period - gaps.sum()]
    if not len(rows := np.flatnonzero(gaps > bandwidth)):
        return False
    rows = rows[np.argsort(gaps[rows])[-MOST_GAPS:]]
    at = series.samples.x.take(rows.repeat(len(PROBES))).plus(np.outer(gaps[rows], PROBES).ravel())
    curve = series.with_options(family="gaussian").curve(bandwidth)
    out = np.empty((len(at.hi), *series.samples.y.shape[1:]))
    return any(curve.estimate(at, Request(extrapolate=False), out))


def widening(series: Series, bandwidth: float, degree: int | None) -> Blend:
    x, options = series.samples.x, series.options
    top = top_width(float(x.gaps().sum()), series.period, options.kernel)
    top = max(top * from_gaussian(options.kernel), bandwidth)
    count = min(math.ceil(math.log(top / bandwidth, RATIO)), MOST_RUNGS)
    fits = [(float(width), options.degree) for width in np.geomspace(bandwidth, top, count + 1)]
    fits += [(top, 0)] if degree is None else []
    rungs = tuple(Rung(*fit, np.zeros(1), np.ones(1)) for fit in fits)
    return Blend((float(x.hi[0]), 0.0), np.empty(0), 0.0, rungs, bandwidth)
