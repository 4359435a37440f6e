"""The details of a sorted series: how the means of k samples differ from those beside them.

They are undecimated wavelet coefficients, for k = 1, 2, 4 and so on, that allow for uneven x. Each
is scaled so that independent noise gives it the variance of that noise, whatever k is.
"""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from .. import _core
from .._data.arrays import Floats, Rows, as_floats
from .._data.coordinates import Coordinates

MOST_ROWS = 2**15  # that a statistic is taken over; it is then good to 2%
STRETCHES = 32  # that those rows come in, if the series is longer
MOST_OVERLAP = 4  # means that begin within each k samples; more would tell no more

TREND_WINDOW = 65  # slopes; their median is the trend's, and only 1 in 65 is its own median
NORMAL_MEDIAN = 0.6745  # of the size of a standard normal value
CLIPPED = 3.0  # deviations; a sparse signal then counts by how often it comes, not by how high
QUIETEST = 0.1  # of the mean detail: the least local one, so that a flat stretch stays flat
OUTLIERS = 0.01  # of the samples; more are a part of the noise


def bends(x: Floats, y: Floats, lag: int = 1, sizes: Floats | None = None) -> Floats:
    """Along the last axis, the squared distance of each point from the line through those `lag`
    places before and after it.

    It has the noise's variance if that is independent. Each y may be the mean of as many samples
    as `sizes` says.
    """
    rows, out = as_floats(y).reshape(-1, x.size), np.empty(y.shape)
    counts = None if sizes is None else as_floats(sizes)
    _core.square_bends(as_floats(x).ravel(), rows, counts, out.reshape(rows.shape), lag=lag)
    return out[..., : max(x.shape[-1] - 2 * lag, 0)]


def second_differences(x: Coordinates, y: Floats, sizes: Floats | None, rows: Rows) -> Floats:
    """The `bends` at these rows."""
    if not len(rows):
        return y[rows]
    each = np.concatenate([rows - 1, rows, rows + 1])
    offsets = x.take(each).minus(x.take(np.tile(rows - 1, 3)))
    return bends(offsets, y.take(each, 0).T, len(rows), None if sizes is None else sizes[each]).T


def spread_rows(count: int, margin: int) -> Rows:
    """Rows from all over the series, in short runs so that no cycle is sampled at one phase."""
    if count <= 2 * MOST_ROWS:
        return np.arange(margin, count - margin)
    starts = np.linspace(margin, count - margin - 64, MOST_ROWS // 64).astype(np.intp)
    return np.add.outer(starts, np.arange(64)).ravel()


class Scale(NamedTuple):
    """Means of `size` samples. Those `lag` places apart just do not overlap."""

    size: int
    lag: int
    x: Floats  # a row for each stretch of the series
    y: Floats  # the same for each column

    @property
    def separate(self) -> float:
        """How many of the means do not overlap."""
        return self.x.size / self.lag

    def bends(self) -> Floats:
        """The squares of the second differences, with a row for each column. A line has none."""
        return self.size * bends(self.x, self.y, self.lag).reshape(len(self.y), -1)

    def steps(self) -> tuple[Floats, Floats]:
        """The x and the sizes of the first differences less the trend's.

        Against the noise, a jump's square is three times as large in these as in the bends.
        """
        runs, rises = (v[..., self.lag :] - v[..., : -self.lag] for v in (self.x, self.y))
        slopes = np.divide(rises, runs, out=np.zeros(rises.shape), where=runs > 0)
        sizes = np.abs(rises - runs * running_quantile(slopes, TREND_WINDOW))
        places = self.x[:, : -self.lag] + runs / 2
        return places.ravel(), sizes.reshape(len(sizes), -1) * math.sqrt(self.size / 2)


def quantile(values: Floats, share: float) -> Floats:
    """Along the last axis, of values with no NaN. NumPy's own takes several times as long."""
    ranked, last = np.sort(values), values.shape[-1] - 1
    below, part = divmod(share * last, 1)
    lower, upper = ranked[..., int(below)], ranked[..., min(int(below) + 1, last)]
    between: Floats = lower + part * (upper - lower) if part else lower
    return between


def usual_power(squares: Floats) -> Floats:
    """For each row, the mean square of normal values with the same median. Few large ones hardly
    move it."""
    powers: Floats = quantile(squares, 0.5) / NORMAL_MEDIAN**2
    return powers


def clipped_power(squares: Floats) -> Floats:
    """For each row, the mean with the large ones cut down. It allows for heavy tails."""
    powers: Floats = np.minimum(squares.T, CLIPPED**2 * usual_power(squares)).mean(axis=0)
    return powers


def running_quantile(
    values: Floats, window: int, share: float = 0.5, ends: Literal["edge", "symmetric"] = "edge"
) -> Floats:
    """Along the last axis, for an odd window. SciPy is quick only in one dimension. Its own padding
    is wrong for a row much shorter than the window, and in 1.15.2 corrupts the heap."""
    from scipy.ndimage import rank_filter

    half, rank = window // 2, int(share * window)
    rows = np.pad(values.reshape(-1, values.shape[-1]), ((0, 0), (half, half)), ends)
    return np.reshape([rank_filter(row, rank, window)[half:-half] for row in rows], values.shape)


def window_sums(values: Floats, reach: int) -> Floats:
    """Of those within so many places of each. None is negative, and then no sum is."""
    sums = np.zeros(len(values) + 2 * reach + 1)
    np.cumsum(values, out=sums[reach + 1 : len(values) + reach + 1])
    sums[len(values) + reach + 1 :] = sums[len(values) + reach]
    return sums[2 * reach + 1 :] - sums[: len(values)]


def median_of_five(y: Floats) -> Floats:
    """The same for that window. Of four neighbours, the least and the greatest cannot be it."""
    padded = np.concatenate([y[..., [0, 0]], y, y[..., [-1, -1]]], axis=-1)
    first, second = padded[..., :-1], padded[..., 1:]
    lows, highs = np.minimum(first, second), np.maximum(first, second)
    one, other = (
        np.maximum(lows[..., :-3], lows[..., 3:]),
        np.minimum(highs[..., :-3], highs[..., 3:]),
    )
    medians: Floats = np.clip(y, np.minimum(one, other), np.maximum(one, other))
    return medians


def without_outliers(y: Floats) -> Floats:
    """With the few values that stand furthest from those round them drawn in, in each row."""
    drawn_in, rows = np.empty(y.shape), spread_rows(y.shape[1], 0)
    for start in range(0, y.shape[1], MOST_ROWS):  # so that the temporaries stay in the cache
        margin = min(start, 2)
        middles = median_of_five(y[:, start - margin : start + MOST_ROWS + 2])
        drawn_in[:, start : start + MOST_ROWS] = middles[:, margin : margin + MOST_ROWS]
    limits = quantile(np.abs(y.take(rows, 1) - drawn_in.take(rows, 1)), 1 - OUTLIERS)[:, None]
    offsets = y - drawn_in
    drawn_in += offsets.clip(-limits, limits, out=offsets)
    return drawn_in


def scales(x: Floats, y: Floats, largest: int) -> Iterator[Scale]:
    """From single samples up to means of so many. y has a row for each column."""
    size = lag = 1
    while size <= largest:
        if len(x) <= MOST_ROWS:
            yield Scale(size, lag, x[None], y[:, None])
        else:
            length = MOST_ROWS // STRETCHES
            starts = np.linspace(0, len(x) - length, STRETCHES, dtype=np.intp)
            rows = np.add.outer(starts, np.arange(length))
            yield Scale(size, lag, x.take(rows), y.take(rows, 1))
        step = 2 if lag == MOST_OVERLAP or len(x) > 2 * MOST_ROWS else 1
        x, y = (v[..., lag::step] / 2 + v[..., :-lag:step] / 2 for v in (x, y))
        size, lag = 2 * size, 2 * lag // step
