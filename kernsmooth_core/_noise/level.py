"""The size of the noise along a series, before any curve is fitted, and its isolated outliers."""

import numpy as np

from .. import _core
from .._data.arrays import Flags, Floats, Rows
from .correlation import HEAVIEST
from .details import CLIPPED, OUTLIERS, bends, usual_power, window_sums

BLOCK = 8  # second differences that are averaged first
SIGNAL = 2.0  # growth of a block's power from one scale to the next; a jump's is 3, an outlier's 1
WINDOWS = 4  # the ratio of those that are tried, in blocks
CLEARLY = 3.0  # the gain in log-likelihood for which a narrower window is taken
LEANING = 0.1  # blocks' worth; little, so that the level can fall by orders of magnitude

SAMPLED = 2**14  # values, that a quantile is taken from
GROSS = 3.0  # times the size that all but the outliers stay within
USUAL = 1.5  # deviations, by which one in 18 normal values passes the larger of two others
SHOULDERS = 3.0  # a peak may stand this many times further above its neighbours than they stand out


def _spikes(y: Floats) -> Floats:
    """How far each value lies beyond its two neighbours, unless they lead up to it."""
    _core.measure_spikes(np.pad(y, 2, "reflect"), out := np.empty(len(y)), shoulders=SHOULDERS)
    return out


def drawn_in(y: Floats, variances: Floats) -> Floats:
    """With no single value further out than its noise, or its neighbours', usually puts it."""
    spikes = _spikes(y)
    rows = np.flatnonzero(np.square(spikes) > USUAL**2 * variances)
    near = np.maximum.reduce([variances.take(rows + step, mode="clip") for step in (-1, 0, 1)])
    return _limited(y, spikes, rows, USUAL * np.sqrt(near))


def _limited(y: Floats, spikes: Floats, rows: Rows, limits: Floats) -> Floats:
    y, spikes = y.copy(), spikes[rows]
    y[rows] = y[rows] - spikes + spikes.clip(-limits, limits)
    return y


def gross_outliers_drawn_in(y: Floats) -> Floats:
    """A few values that would otherwise be most of the noise's variance."""
    spikes = _spikes(y)
    some = np.abs(spikes[:: len(y) // SAMPLED | 1])
    limit = np.quantile(some, 1 - OUTLIERS, method="lower")
    return _limited(y, spikes, np.flatnonzero(np.abs(spikes) > GROSS * limit), limit)


def local_variances(x: Floats, y: Floats, shape: Floats) -> tuple[Floats, float]:
    """A slowly varying multiple of `shape`, or of 1 if that is likelier. With the heaviness of the
    tails. x has 5 values or more."""
    squares = plain = bends(x, y)
    factors = np.ones(1)
    if np.ptp(shape) > 0 and (known := plain > 0).any():
        shaped = bends(x, y, sizes=1 / shape)
        if shaped.mean() < plain.mean() * np.exp(np.log(shaped[known] / plain[known]).mean()):
            squares, factors = shaped, shape
    starts = np.arange(0, max(len(plain) - BLOCK // 2, 1), BLOCK)
    pairs = bends(x[1:] / 2 + x[:-1] / 2, y[1:] + y[:-1], 2) / 2
    finer, coarser = _means(plain, starts), _means(np.pad(pairs, (1, 2)), starts)
    # What is louder at the next scale is a signal, since no independent noise is.
    if signal := coarser.mean() > SIGNAL * finer.mean():
        squares = np.minimum(squares, CLIPPED**2 * usual_power(squares[None]))
    usable = (finer <= SIGNAL * np.median(finer)) | (coarser <= SIGNAL * finer)
    levels = _smoothed(finer if squares is plain else _means(squares, starts), usable)
    if np.ptp(levels) > 0:
        levels = np.interp(np.arange(len(x)), starts + BLOCK / 2, levels)
    else:
        levels = np.full(len(x), levels[0])
    kept = usable.repeat(np.diff(starts, append=len(plain)))
    return levels * factors, 1.0 if signal else heaviness((squares / levels[1:-1])[kept])


def heaviness(squares: Floats) -> float:
    """The mean over what the median gives for normal values: 1, and at most that of heavy tails."""
    usual = usual_power(squares[None, :: len(squares) // SAMPLED | 1])[0]
    return float(np.clip(squares.mean() / (usual + 1e-300), 1, HEAVIEST))


def _means(values: Floats, starts: Rows) -> Floats:
    return np.add.reduceat(values, starts) / np.diff(starts, append=len(values))


def _smoothed(powers: Floats, usable: Flags) -> Floats:
    """The running mean of the usable ones that best predicts each from the others."""
    mean = powers[usable].mean() + 1e-300
    powers, counts = powers * usable / mean, usable.astype(np.float64)

    def loss(levels: Floats) -> float:
        """A block has about half as many degrees of freedom as values."""
        return BLOCK / 4 * float((powers / levels + counts * np.log(levels)).sum())

    best, least, reach = np.ones(len(powers)), loss(np.ones(1)), len(powers) // WINDOWS
    while reach:
        totals, sizes = window_sums(powers, reach), window_sums(counts, reach)
        # Where there are no others, the level leans on the last one.
        if (
            score := loss((totals - powers + LEANING * best) / (sizes - counts + LEANING))
        ) < least - CLEARLY:
            best, least = (totals + LEANING * best) / (sizes + LEANING), score
        reach //= WINDOWS
    levels: Floats = best * mean
    return levels
