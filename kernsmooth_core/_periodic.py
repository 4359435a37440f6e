"""An axis that wraps round. The engine sees one period, with images of the samples each side."""

import math

import numpy as np

from ._arrays import Flags, Floats, Rows
from ._coordinates import Coordinates
from ._options import Options
from ._samples import Samples
from ._window import Window

# A wrapped Gaussian this many periods wide is flat to 3e-15, and so is any wider one.
FLAT_GAUSSIAN = 1.3

# A compact kernel never gets flat, and costs two copies of the samples for each period it spans.
WIDEST_COMPACT = 16

# From this many periods on, the two sides of a Gaussian window meet with a weight above 2e-16.
OVERLAPPING_GAUSSIAN = 1 / 12

LONGEST_PERIOD = 1e300
MOST_BINS = 4096  # of the histogram that bounds the gaps


def wrapped(x: Coordinates, period: float) -> Coordinates:
    """The positions within half a period of 0. No digit is lost."""
    rest = Coordinates(np.fmod(x.hi, period))
    x = rest if x.lo is None else rest.plus(x.lo)
    return x.plus(-period * np.floor(x.hi / period + 0.5), exact=False)


def from_zero(x: Coordinates, period: float) -> Coordinates:
    """The positions from 0 to the period."""
    x = wrapped(x, period)
    return x.plus(np.where(x.hi < 0, period, 0.0), exact=False)


def periodic_window(window: Window, options: Options, period: float) -> Window:
    if period > LONGEST_PERIOD:
        raise ValueError(
            f"period is over {LONGEST_PERIOD}, where images overflow: rescale it and x."
        )
    if options.kernel == "gaussian":
        return window._replace(bandwidth=min(window.bandwidth, FLAT_GAUSSIAN * period))
    if window.bandwidth > WIDEST_COMPACT * period:
        raise ValueError(
            f"bandwidth is over {WIDEST_COMPACT} periods, the limit for a compact kernel. Check "
            "the units of bandwidth and period."
        )
    return window


def reach_of(x: Coordinates, period: float, count: int, distinct: bool = False) -> float:
    """A distance within which any query has this many samples or images, on each side."""
    bins = min(len(x.hi), MOST_BINS)
    index = np.minimum((x.hi / period + 0.5) * bins, bins - 1).astype(np.intp)
    held = np.bincount(np.maximum(index, 0), minlength=bins)
    held = np.minimum(held, 1) if distinct else held
    total = np.cumsum(np.tile(held, 2 + count // held.sum()))
    needed = np.searchsorted(total, total[:bins] + count) - np.arange(bins)
    return float(needed.max() + 2) * period / bins


def with_images(
    samples: Samples, period: float, bandwidth: float, options: Options
) -> tuple[Samples, Rows]:
    """Wrapped samples and the images that a window can reach, with the row that each copies.

    Sorted samples stay sorted.
    """
    reach = bandwidth
    if options.kernel == "gaussian":
        fall = 45 + math.log(len(samples.y))
        if samples.weights is not None:
            fall += math.log(samples.weights.max()) - math.log(samples.weights.min())
        gap = reach_of(samples.x, period, options.degree + 1, distinct=True)
        reach = math.hypot(gap, math.sqrt(2 * fall) * bandwidth)
    limit = (period / 2 + reach) * (1 + 1e-12)
    most = math.ceil(limit / period + 0.5)
    shifts = np.arange(-most, most + 1) * period
    parts = [np.flatnonzero(np.abs(samples.x.hi + shift) <= limit) for shift in shifts]
    rows = np.concatenate(parts)
    images = samples.take(rows)
    x = images.x.plus(np.repeat(shifts, [len(part) for part in parts]), exact=period > 2**52)
    return images._replace(x=x), rows


def sees_twice(
    x: Coordinates, at: Coordinates, period: float, window: Window, options: Options
) -> Flags:
    """Which queries may give weight to two images of one sample."""
    if options.kernel != "gaussian" or window.neighbors:
        always = options.kernel == "gaussian" or 2 * window.bandwidth >= period
        return np.full(
            len(at.hi), always or (options.kernel == "uniform" and bool(window.neighbors))
        )
    distinct, count = np.unique(x.hi), options.degree + 1
    turns, places = np.divmod(
        np.searchsorted(distinct, at.hi) + np.array([[-count], [count - 1]]), len(distinct)
    )
    anchor = np.abs(distinct[places] + turns * period - at.hi).min(axis=0)
    # The two images of the sample opposite the query, against the lightest that the fit needs.
    twice: Flags = np.hypot(anchor, 5 * window.bandwidth) > period / 2
    return twice


def harmonics(samples: Samples, period: float, bandwidth: float) -> tuple[Floats, Floats]:
    """All that a wide wrapped Gaussian sees of y: the roots r of the weights, and a matrix Q.

    Its equivalent weights are w times a short Fourier series in x, so they are r times a
    combination of Q's columns, which are orthonormal.
    """
    highest = math.ceil(2 * period / bandwidth)  # the next has the weight exp(-79)
    angles = np.outer(samples.x.hi, np.arange(highest + 1) * (2 * np.pi / period))
    weights = np.ones(len(angles)) if samples.weights is None else samples.weights
    roots = np.sqrt(weights) / math.sqrt(weights.max())
    series = np.hstack([np.cos(angles), np.sin(angles[:, 1:])])
    return roots, np.linalg.qr(series * roots[:, None])[0]
