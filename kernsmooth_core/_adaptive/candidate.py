"""The blend for one column, and how it compares with the best single bandwidth."""

from typing import NamedTuple

import numpy as np

from .._bandwidth.automatic import without_outliers
from .._data.arrays import Floats
from .._data.coordinates import Coordinates
from .._engine import periodic
from .._engine.blend import Blend, Rung
from .._noise.series import Series
from .jumps import with_jumps
from .ladder import Ladder
from .points import distinct_points, measured, measured_counts

FEWEST_POINTS = 8  # that a ladder learns from; they show the noise to within a factor of 2

# The cost of a blend's leverage in its estimated risk. Its shares were fitted too, so that is more
# than the 2 of a fixed bandwidth.
PENALTY = 2.6


# A gain is clear from this share of the fixed fit's degrees of freedom, which are about its risk.
# Correlated noise with no sparse signal on it has chance features that a blend would follow, so
# there the fixed fit must have erased something.
CLEAR_SHARE, CORRELATED_SHARE = 0.1, 3.0

THIN = 0.3  # a leverage from which a fit follows single samples; at the ends of a bulk it is less


class Candidate(NamedTuple):
    blend: Blend
    gain: float  # the fall in risk from the fixed fit's, in variances of the noise
    margin: float  # from which that gain is clear
    thin: bool  # whether somewhere the fixed fit rests on too few samples


def candidate(series: Series, fixed: float, degree: int | None, robust: bool) -> Candidate:
    """For one column, whose best single bandwidth is `fixed`."""
    options, period = series.options._replace(nan_policy="raise"), series.period
    if robust:
        series = without_outliers(series, fixed, options.kernel)
    samples = series.samples
    if period:
        samples = samples._replace(x=periodic.wrapped(samples.x, period)).in_order(options.workers)
        series = Series(samples, period, options)
        samples, origin = series.samples, Coordinates(np.zeros(1))
    else:
        origin = samples.x.take(np.array([series.size // 2]))
    x, correlation = samples.x.minus(origin), series.correlation
    place = float(origin.hi[0]), 0.0 if origin.lo is None else float(origin.lo[0])
    points = distinct_points(samples, x, correlation)
    if len(points.x) < FEWEST_POINTS:
        only = Rung(fixed, options.degree, x[:1], np.ones(1))
        return Candidate(Blend(place, np.empty(0), 0.0, (only,), fixed), 0, 0, False)
    if options.counts:
        points = measured_counts(series, x, points, fixed)
    else:
        points = measured(series, x, points)
    ladder = Ladder(points, period, options, degree)
    climb = ladder.climb(np.empty(0))
    dense = correlation and correlation.lag > 1 and not correlation.hides_signal
    if not (period or options.counts or dense):
        climb = with_jumps(ladder, climb)
    blend, single = ladder.blend(climb, place), ladder.fit(points.x, fixed, options.degree)
    gain = np.nansum(ladder.risks(single, 2) - ladder.risks(climb.fit, PENALTY))
    stake = np.nansum(ladder.risks(single, 1) - ladder.risks(single, 0))
    some = samples.x.take(np.arange(0, series.size, series.size // 1000 + 1))
    blend = blend._replace(median=float(np.median(_widths(blend, some, period))))
    thin = bool(((single.leverages > THIN) & (single.leverages > 2 * climb.fit.leverages)).any())
    margin = float(stake) * (CORRELATED_SHARE if dense else CLEAR_SHARE)
    return Candidate(blend, float(gain), margin, thin and not dense)


def _widths(blend: Blend, x: Coordinates, period: float | None) -> Floats:
    """At samples."""
    places = blend.opened(x)[1]
    held = [np.interp(places, rung.knots, rung.held, period=period) for rung in blend.rungs]
    shares = np.diff(np.maximum.accumulate(held), axis=0, prepend=0)
    widths: Floats = np.exp(np.log([rung.bandwidth for rung in blend.rungs]) @ shares)
    return widths
