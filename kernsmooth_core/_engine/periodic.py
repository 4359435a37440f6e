"""An axis that wraps round. The engine sees one period, with images of the samples each side."""

import math

import numpy as np

from .._data.arrays import Flags, Floats, Rows
from .._data.coordinates import Coordinates
from .._data.samples import Samples
from .._spec.kernel import TRAITS
from .._spec.options import Options
from .._spec.window import Window

# A wrapped Gaussian this many periods wide is flat to 3e-15, and so is any wider one.
FLAT_GAUSSIAN = 1.3

# The others never get flat, and cost two copies of the samples for each period that they reach.
WIDEST_COMPACT, WIDEST_EXPONENTIAL = 16, 2

# Bandwidths from a Gaussian's centre, at which the product of two weights is 2e-16.
GAUSSIAN_OVERLAP = 6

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


def most_periods(kernel: str) -> int:
    return WIDEST_COMPACT if TRAITS[kernel].compact else WIDEST_EXPONENTIAL


def periodic_window(window: Window, options: Options, period: float) -> Window:
    if options.kernel == "gaussian":
        return window._replace(bandwidth=min(window.bandwidth, FLAT_GAUSSIAN * period))
    if window.bandwidth > (limit := most_periods(options.kernel)) * period:
        raise ValueError(
            f"bandwidth is over {limit} periods, the limit for the {options.kernel} kernel. Check "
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


def log_range(weights: Floats | None) -> float:
    return 0.0 if weights is None else math.log(weights.max()) - math.log(weights.min())


def with_images(
    samples: Samples, period: float, bandwidth: float, options: Options
) -> tuple[Samples, Rows]:
    """Wrapped samples and the images that a window can reach, with the row that each copies.

    Sorted samples stay sorted.
    """
    reach, traits = bandwidth, TRAITS[options.kernel]
    if not traits.compact:
        fall = 45 + math.log(len(samples.y)) + log_range(samples.weights)
        gap = reach_of(samples.x, period, options.degree + 1, distinct=True)
        reach = traits.beyond(gap, traits.reach(math.sqrt(2 * fall)) * bandwidth)
    limit = (period / 2 + reach) * (1 + 1e-12)
    most = math.ceil(limit / period + 0.5)
    shifts = np.arange(-most, most + 1) * period
    parts = [np.flatnonzero(np.abs(samples.x.hi + shift) <= limit) for shift in shifts]
    rows, counts = np.concatenate(parts), [len(part) for part in parts]
    del parts  # for a wide window, the images are most of the memory
    x = shifted(samples.x.take(rows), np.repeat(shifts, counts), period)
    weights = None if samples.weights is None else samples.weights.take(rows)
    return Samples(x, samples.y.take(rows, axis=0), weights), rows


def shifted(x: Coordinates, shifts: Floats | float, period: float) -> Coordinates:
    """The images of wrapped positions, which lie whole periods away."""
    return x.plus(shifts, exact=period > 2**52)


def sees_twice(
    samples: Samples, at: Coordinates, period: float, widths: Floats, options: Options
) -> Flags:
    """Which queries may give weight to two images of one sample."""
    if (traits := TRAITS[options.kernel]).compact:
        return 2 * widths >= period * (1 - 1e-12)  # images are rounded
    reach = traits.reach(math.sqrt(GAUSSIAN_OVERLAP**2 + 2 * log_range(samples.weights))) * widths
    if reach.min() > period / 2:
        return np.ones(len(widths), bool)
    distinct, count = np.unique(samples.x.hi), options.degree + 1
    turns, places = np.divmod(
        np.searchsorted(distinct, at.hi) + np.array([[-count], [count - 1]]), len(distinct)
    )
    anchor = np.abs(distinct[places] + turns * period - at.hi).min(axis=0)
    # The two images of the sample opposite the query, against the lightest that the fit needs.
    twice: Flags = traits.beyond(anchor, reach) > period / 2
    return twice
