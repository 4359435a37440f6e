"""What a sorted series shows of its noise, before any curve is fitted to it.

The tool is the distance of a sample from the line through two others, k places each side of it.
Its mean square is the same at every k for independent noise. Correlated noise makes it grow, by
at most 2 times as k doubles; a smooth curve adds a part that grows by 16 times. Where independent
noise hides that growth, the same distance is taken between means of k samples.
"""

import math
from collections.abc import Iterator
from itertools import dropwhile, islice, pairwise
from typing import NamedTuple

import numpy as np

from ._arrays import Floats, Rows
from ._coordinates import Coordinates
from ._samples import Samples
from ._ties import Distinct, merged, reach_of_copies

MOST_ROWS = 2**17  # that a mean square is taken over
KEPT = 0.9  # of the squares; a jump or an outlier makes the few largest

# A rise counts if it is this many times 1 / sqrt(n) of the level, which is 2.5 standard errors,
# and at least this share of it.
SIGNIFICANT, LEAST_RISE = 6.5, 0.05

CURVE_GROWTH = 6  # of one rise over the one before, from which it is put down to the curve
ONE_STEP_GROWTH = 4  # of the level itself, likewise
FEWEST_STRETCHES = 25  # of the longest lag in the series

# The excess power of means of k samples stands out if it is this many times sqrt(k / n), which is
# 3.7 standard errors, and at least this much.
STANDING_OUT, LEAST_EXCESS = 5.0, 0.3
SMOOTH, LEVELLED, COLLAPSED = 7.0, 1.9, 0.6  # its growth; a wave's collapses past half its period
EVERYWHERE = 0.6  # the least share of it that the median stretch of noise has
WAVE_FALL = 0.55  # in the logarithm of the power, at least; chance must not explain it either


class Correlation(NamedTuple):
    """How far the noise is correlated: in distinct positions, and as a distance."""

    lag: int
    gap: float


def misses(x: Coordinates, y: Floats, sizes: Floats | None, rows: Rows, lag: int) -> Floats:
    """The squared distances at these rows, which have the noise's variance if it is independent.

    Each y may be the mean of as many samples as `sizes` says.
    """
    before, here, after = (x.take(rows + step) for step in (-lag, 0, lag))
    width = after.minus(before)
    later = np.divide(here.minus(before), width, out=np.full(len(rows), 0.5), where=width > 0)
    earlier, middle = 1 - later, y.take(rows, 0).T
    parts = (y.take(rows - lag, 0).T - middle) * earlier
    parts += (y.take(rows + lag, 0).T - middle) * later
    if sizes is None:
        variance = 1 + earlier**2 + later**2
    else:
        variance = 1 / sizes[rows] + earlier**2 / sizes[rows - lag] + later**2 / sizes[rows + lag]
    squares: Floats = (parts**2 / variance).T
    return squares


def spread_rows(count: int, margin: int) -> Rows:
    """Rows from all over the series, in short runs so that no cycle is sampled at one phase."""
    if count <= 2 * MOST_ROWS:
        return np.arange(margin, count - margin)
    starts = np.linspace(margin, count - margin - 64, MOST_ROWS // 64).astype(np.intp)
    return np.add.outer(starts, np.arange(64)).ravel()


def _mean(squares: Floats, trimmed: bool) -> Floats:
    if trimmed:
        kept = int(KEPT * len(squares))
        squares = np.partition(squares, kept - 1, axis=0)[:kept]
    means: Floats = np.maximum(squares.mean(axis=0), 1e-24)
    return means


def _ratio(above: Floats, below: Floats) -> float:
    return math.exp(np.log(above / below).mean())


def correlation_of(samples: Samples, trimmed: bool = True) -> Correlation | None:
    """For sorted samples with y of moderate size. None if the noise seems independent.

    Counts must not be `trimmed`, since their few large misses are the noise itself.
    """
    distinct = merged(samples)
    x, count = distinct.x, len(distinct.y)
    if x.axes == 1 and count >= FEWEST_STRETCHES:
        lag = _lag_of_samples(distinct, trimmed)
        if lag := _short_of_waves(distinct, lag) if lag else _lag_of_means(distinct):
            rows = spread_rows(count, lag + 1)
            reach = [np.median(x.take(rows + step).minus(x.take(rows))) for step in (lag, lag + 1)]
            return Correlation(lag, float(reach[0] + 0.4 * (reach[1] - reach[0])))
        if _ties_share_errors(distinct, trimmed):
            return Correlation(1, 0.0)
    gap = reach_of_copies(samples, distinct)
    return None if gap is None else Correlation(1, gap if x.axes == 1 else 0.0)


def _level(distinct: Distinct, lag: int, trimmed: bool) -> Floats:
    return _mean(misses(*distinct[:3], spread_rows(len(distinct.y), lag), lag), trimmed)


def _least_rise(count: int, lag: int) -> float:
    return max(SIGNIFICANT * math.sqrt(lag**0.5 / min(count, MOST_ROWS)), LEAST_RISE)


def _ties_share_errors(distinct: Distinct, trimmed: bool) -> bool:
    """Samples at one x may share an error that their neighbours lack."""
    if distinct.ties <= 1 / 3:
        return False
    apart = _ratio(_level(distinct, 1, False), distinct.within + 1e-24)
    growth = _ratio(_level(distinct, 2, trimmed), _level(distinct, 1, trimmed))
    return apart > 1.5 + _least_rise(len(distinct.y), 1) and growth < 2


def _lag_of_samples(distinct: Distinct, trimmed: bool) -> int:
    """0 for none."""
    count, first = len(distinct.y), _level(distinct, 1, trimmed)
    levels, lag = [1.0, _ratio(_level(distinct, 2, trimmed), first)], 1
    while True:
        levels.append(_ratio(_level(distinct, 4 * lag, trimmed), first))
        rise, following = levels[-2] - levels[-3], levels[-1] - levels[-2]
        if rise < _least_rise(count, lag) * levels[-3] or following > CURVE_GROWTH * rise:
            break
        if levels[-2] > ONE_STEP_GROWTH * levels[-3]:
            break
        if 2 * (lag := 2 * lag) * FEWEST_STRETCHES > count:
            break
    if lag > 1:
        return lag
    # Noise that alternates agrees with the next sample but one, so a gap must take that in too.
    return 2 if levels[1] <= 1 / (1 + _least_rise(count, 1)) else 0


class Excess(NamedTuple):
    """Of the power of the misses between means of `size` samples, over that of independent ones."""

    size: int
    whole: float
    usual: float  # the median over short stretches, which jumps and peaks leave alone
    chance: float


def _excesses(distinct: Distinct, largest: float) -> Iterator[Excess]:
    x, y, size, lag = distinct.x, distinct.y, 1, 1
    x, first = Coordinates(x.minus(x.take(np.array([len(y) // 2])))), np.empty(0)
    while size <= largest:
        squares = size * misses(x, y, None, spread_rows(len(y), lag), lag)
        stretches = np.add.reduceat(squares, np.arange(0, len(squares), 8 * lag)) / (8 * lag)
        whole, usual = _mean(squares, False), np.median(stretches, axis=0) + 1e-24
        first, chance = whole if size == 1 else first, STANDING_OUT * math.sqrt(lag / len(squares))
        yield Excess(size, _ratio(whole, first) - 1, _ratio(usual, first) - 1, chance)
        step = 2 if lag == 4 or len(y) > 2 * MOST_ROWS else 1  # more overlap tells no more
        x, y = Coordinates(x.hi[lag::step] / 2 + x.hi[:-lag:step] / 2), y[lag::step] + y[:-lag:step]
        y /= 2
        size, lag = 2 * size, 2 * lag // step


def _lag_of_means(distinct: Distinct) -> int:
    """Correlated noise has an excess all along the series, which grows by about 4 times as the size
    doubles, and then stays level. A smooth curve's grows by 32, and a random walk's for ever."""
    excesses = _excesses(distinct, 2 * len(distinct.y) / FEWEST_STRETCHES)
    steps = pairwise(dropwhile(lambda e: e.whole < max(e.chance, LEAST_EXCESS), excesses))
    for count, (last, excess) in enumerate(steps):
        if excess.whole > SMOOTH * last.whole or excess.usual < EVERYWHERE * excess.whole:
            return 0
        if excess.whole < LEVELLED * last.whole:
            stays = any(beyond.whole > COLLAPSED * last.whole for _, beyond in islice(steps, 1))
            return last.size if count and stays and excess.whole > COLLAPSED * last.whole else 0
    return 0


def _short_of_waves(distinct: Distinct, lag: int) -> int:
    """A wave of a few samples grows as noise does, but its means cancel. A gap must not span it."""
    peak = Excess(1, 0, 0, 0)
    for excess in _excesses(distinct, min(8 * lag, len(distinct.y) / 6)):
        fall = math.log((1 + peak.whole) / max(1 + excess.whole, 1e-24))
        if peak.whole > LEAST_EXCESS and fall > max(WAVE_FALL, 0.8 * excess.chance):
            return min(lag, peak.size // 4) if peak.size > 4 else 0
        peak = max(peak, excess, key=lambda e: e.whole)
    return lag
