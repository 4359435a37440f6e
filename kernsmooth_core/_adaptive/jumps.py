"""Finds the jumps of a series. A step must fit better than any ramp, and then lower the risk."""

import math
from functools import cache

import numpy as np

from .._data.arrays import Floats, Rows
from .._noise.details import TREND_WINDOW, running_quantile
from .ladder import PENALTY, Climb, Ladder
from .points import Points

STANDING_OUT = 4.0  # standard errors, of the difference between the means on the two sides
LONGEST_MEAN = 128  # points; a jump that needs more to show cannot be placed well anyway
RAMP = 2.0  # variances of the noise, by which a ramp must fit better than the step to refute it
MISFIT = 0.03  # of the step's own sum of squares: what a bend beside a high jump may leave
CLOSEST = 4  # points between two jumps, which any of the fits can be made from

COST = 2.0  # of a jump, in risk, times the logarithm of the count: the universal threshold
LARGEST_AXIS = 1e300


def with_jumps(ladder: Ladder, smooth: Climb) -> Climb:
    """The climb with the jumps that pay for themselves."""
    points = ladder.points
    rows = _proposed(points)
    if not len(rows) or smooth.opening * len(rows) > LARGEST_AXIS:
        return smooth
    places = points.x[rows - 1] / 2 + points.x[rows] / 2
    broken = ladder.climb(places)
    gains = np.nan_to_num(ladder.risks(smooth.fit, PENALTY) - ladder.risks(broken.fit, PENALTY))
    if points.correlation:
        gains /= points.correlation.powers[-1]
    kept = np.add.reduceat(gains, np.r_[0, (rows[1:] + rows[:-1]) // 2]) > COST * math.log(
        len(gains)
    )
    return broken if kept.all() else ladder.climb(places[kept]) if kept.any() else smooth


def _proposed(points: Points) -> Rows:
    """The first point after each step. The shortest means that show it place it."""
    from scipy.ndimage import maximum_filter1d

    count, size = len(points.y), 2
    found, sums = np.zeros(count, bool), np.r_[0, np.cumsum(points.y - np.median(points.y))]
    noise = np.r_[0, np.cumsum(points.variances)]
    while size <= min(LONGEST_MEAN, count // 8):
        power = points.correlation.power(size) if points.correlation else 1
        rises = (sums[2 * size :] - 2 * sums[size:-size] + sums[: -2 * size]) / size
        stride = max(size // 4, 1)
        trends = running_quantile(rises[::stride], TREND_WINDOW).repeat(stride)[: len(rises)]
        variances = power * np.maximum(noise[2 * size :] - noise[: -2 * size], 1e-300) / (2 * size)
        scores = np.abs(rises - trends) / np.sqrt(variances * (2 / size))
        peaks = np.flatnonzero(
            (scores > STANDING_OUT) & (scores == maximum_filter1d(scores, 2 * size + 1))
        )
        peaks = peaks[(peaks >= size) & (peaks + 3 * size <= count)]
        if len(peaks):
            offsets = np.arange(-2 * size, 2 * size)
            windows = points.y[np.add.outer(peaks + size, offsets)] - np.outer(
                trends[peaks] / size, offsets
            )
            sharp, shifts = _steps_in(windows / np.sqrt(variances[peaks, None]))
            rows = (peaks + size + shifts)[sharp]
            free = ~maximum_filter1d(found, 2 * max(size // 2, CLOSEST - 1) + 1)[rows]
            found[rows[free & (np.diff(rows, prepend=-count) >= CLOSEST)]] = True
        size *= 2
    return np.flatnonzero(found)


def _steps_in(windows: Floats) -> tuple[np.ndarray, Rows]:
    """Which rows of standardised values are a step, and how far that is from their middle."""
    length = windows.shape[1]
    windows -= windows.mean(axis=1, keepdims=True)
    shifts, shapes = _ramps(length)
    steps, ramps = np.hsplit(np.einsum("ij,kj->ik", windows, shapes) ** 2, [len(shifts)])
    step = steps.max(axis=1)
    left = np.square(windows).sum(axis=1) - step
    fits = left < length + STANDING_OUT * math.sqrt(2 * length) + MISFIT * step
    return fits & (step + RAMP > ramps.max(axis=1)), shifts[steps.argmax(axis=1)]


@cache
def _ramps(length: int) -> tuple[Rows, Floats]:
    """Some shifts from the middle; and a step at each, then ramps, with mean 0 and length 1."""
    from scipy.special import ndtr

    shifts = np.arange(-(length // 8), length // 8 + 1)
    distances = np.arange(length) - (length - 1) / 2 - shifts[:, None]
    widths = 1e-9, *2.0 ** np.arange(math.log2(length))
    # A ramp is as good anywhere within half its width.
    shapes = np.vstack([ndtr(distances[:: max(int(width) // 2, 1)] / width) for width in widths])
    shapes -= shapes.mean(axis=1, keepdims=True)
    return shifts, shapes / np.sqrt(np.square(shapes).sum(axis=1, keepdims=True))
