"""Samples that are steps of a chain in the order of their rows, as from MCMC or a time series.

Rows that are sorted, or that come in groups, also resemble their neighbours. But they are no less
informative for it, so they must be told from a chain.
"""

import math
from collections.abc import Callable

import numpy as np

from .._data.arrays import Floats, Rows, dot
from .._data.coordinates import Coordinates

FEWEST_ROWS = 50

# In a chain, a row is nearer to the next than to the one so many rows on. Within a group it is as
# near to either. The share of rows for which that holds must pass a half by the least excess, and
# by so many times 1 / sqrt(n), which is about its standard error.
LATER, LEAST_EXCESS, ERRORS = 4, 0.03, 1.2

LEAST_TURNS = 0.1  # the share of steps that reverse the last; 2/3 for independent rows, 0 if sorted
# A chain forgets. Rows that last under so many autocorrelation times are a trend; sorted: 3.
FEWEST_TIMES = 8
# It forgets at a steady rate. A correlation that levels off is that of a few large groups, if the
# time is over so many times what its first halving foretells, and the rows last under so many.
LINGERING, MANY_TIMES = 2.5, 100
DRIFT = 4.0  # standard errors, that a chain's slope along the rows stays within

# A batch is so many autocorrelation times long, within these limits on their number.
BATCH_TIMES, FEWEST_BATCHES, MOST_BATCHES = 4, 6, 32
SHUFFLED_BATCHES = 64


def correlation_time(x: Coordinates) -> float:
    """The integrated autocorrelation time of the slowest column, or 0 if none is a chain."""
    if len(x.hi) < FEWEST_ROWS:
        return 0.0
    offsets = x.minus(x.take(np.array([0]))) if x.lo is not None else x.hi
    return max(_time_of(column) for column in offsets.reshape(len(offsets), -1).T)


def _time_of(x: Floats) -> float:
    steps, size = np.diff(x), len(x)
    nearer = np.sign(np.abs(x[LATER:] - x[:-LATER]) - np.abs(steps[: size - LATER]))
    if nearer.sum() / 2 <= LEAST_EXCESS * (moved := np.count_nonzero(nearer)) + ERRORS * moved**0.5:
        return 0.0
    rising = steps[steps != 0] > 0
    if np.count_nonzero(rising[1:] != rising[:-1]) <= LEAST_TURNS * len(rising):
        return 0.0
    from scipy.stats import rankdata

    ranks, rows = rankdata(x) - (size + 1) / 2, np.arange(size) - (size - 1) / 2
    time, early = _times(ranks)
    if FEWEST_TIMES * time >= size or (MANY_TIMES * time > size and time > LINGERING * early):
        return 0.0
    line = rows * (dot(rows, ranks) / dot(rows, rows))
    return (
        time if dot(line, line) < DRIFT**2 * np.var(ranks - line) * _times(ranks - line)[0] else 0.0
    )


def _times(x: Floats) -> tuple[float, float]:
    """Of centred values: their autocorrelation time, and what it would be if the correlation went
    on falling as it does to half its first value."""
    from scipy.signal import correlate

    products = correlate(x, x, method="fft")[len(x) - 1 :]
    products /= products[0]
    halving = np.argmax(products < products[1] / 2) - 1
    time = 2 * products[: np.argmax(products <= 0)].sum() - 1
    return float(time), float(1 + 2 * products[1] * halving / math.log(2))


def inflation(
    estimate: Callable[[Rows], Floats], weights: Floats, time: float, pooled: int
) -> Floats:
    """By how much a chain raises the variance of a weighted mean at each query, by batch means.

    The variance between batches of successive rows is compared with that between random batches.
    The last `pooled` queries are typical samples: their common ratio is the least that is given,
    since a place that the chain has seldom visited tells little of itself.
    """
    size = len(weights)
    count = min(max(math.floor(size / (BATCH_TIMES * time)), FEWEST_BATCHES), MOST_BATCHES)

    def variance(rows: Rows, count: int) -> Floats:
        total, mean, squares = 0.0, np.zeros(1), np.zeros(1)
        for batch in np.array_split(rows, count):  # West's update, so that memory is O(q)
            weight, change = weights[batch].sum(), estimate(batch) - mean
            total += weight
            mean = mean + change * (weight / total)
            squares = squares + change * change * (weight * (1 - weight / total))
        return squares / (count - 1)

    chained = variance(np.arange(size), count)
    alone = variance(np.random.default_rng(0).permutation(size), min(SHUFFLED_BATCHES, size))
    ratios = np.divide(chained, alone, out=np.ones(len(alone)), where=alone > 0)
    raised: Floats = np.maximum(ratios[:-pooled], max(ratios[-pooled:].mean(), 1))
    return raised
