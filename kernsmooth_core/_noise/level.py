"""The size of the noise along a series, before any curve is fitted, and its isolated outliers."""

from collections.abc import Callable

import numpy as np

from .._data.arrays import Flags, Floats, Rows
from .._data.coordinates import Coordinates
from .correlation import HEAVIEST
from .details import CLIPPED, OUTLIERS, Scale, second_differences, usual_power

BLOCK = 8  # second differences that are averaged first
SIGNAL = 2.0  # growth of a block's power from one scale to the next; a jump's is 3, an outlier's 1
WINDOWS = 4  # the ratio of those that are tried, in blocks
CLEARLY = 3.0  # the gain in log-likelihood for which a narrower window is taken
LEANING = 0.1  # blocks' worth; little, so that the level can fall by orders of magnitude

PIECE = 2**13
SAMPLED = 2**14  # values, that a quantile is taken from
GROSS = 3.0  # times the size that all but the outliers stay within
USUAL = 1.5  # deviations, by which one in 18 normal values passes the larger of two others
SHOULDERS = 3.0  # a peak may stand this many times further above its neighbours than they stand out


def _in_cache(function: Callable[..., Floats], window: int, *arrays: Floats) -> Floats:
    """A function of each window, in pieces whose temporaries stay in the cache."""
    out = np.empty(len(arrays[0]) - window + 1)
    for i in range(0, len(out), PIECE):
        out[i : i + PIECE] = function(*(array[i : i + PIECE + window - 1] for array in arrays))
    return out


def bends(x: Floats, y: Floats, lag: int = 1) -> Floats:
    """The squared second differences of all the inner points, which are means of `lag` samples."""
    return _in_cache(
        lambda x, y: Scale(lag, lag, x[None], y[None, None]).bends(), 2 * lag + 1, x, y
    )


def _spikes(y: Floats) -> Floats:
    """How far each value lies beyond its two neighbours, unless they lead up to it."""
    return _in_cache(_inner_spikes, 5, np.pad(y, 2, "reflect"))


def _inner_spikes(padded: Floats) -> Floats:
    y = padded[2:-2]
    near, far = (padded[1:-3], padded[3:-1]), (padded[:-4], padded[4:])
    high, low = np.maximum(*near), np.minimum(*near)
    high += SHOULDERS * np.maximum(low - np.maximum(*far), 0)
    low -= SHOULDERS * np.maximum(np.minimum(*far) - np.maximum(*near), 0)
    spikes: Floats = y - np.clip(y, low, high)
    return spikes


def drawn_in(y: Floats, variances: Floats) -> Floats:
    """With no single value further out than its noise, or its neighbours', usually puts it."""
    from scipy.ndimage import maximum_filter1d

    spikes, limits = _spikes(y), USUAL * np.sqrt(maximum_filter1d(variances, 3))
    return y - spikes + np.clip(spikes, -limits, limits)


def gross_outliers_drawn_in(y: Floats) -> Floats:
    """A few values that would otherwise be most of the noise's variance."""
    spikes = _spikes(y)
    some = np.abs(spikes[:: len(y) // SAMPLED | 1])
    limit = np.quantile(some, 1 - OUTLIERS, method="lower")
    return np.where(np.abs(spikes) > GROSS * limit, y - spikes + np.sign(spikes) * limit, y)


def local_variances(x: Floats, y: Floats, shape: Floats) -> tuple[Floats, float]:
    """A slowly varying multiple of `shape`, or of 1 if that is likelier. With the heaviness of the
    tails. x has 5 values or more."""
    at, rows = Coordinates(x), np.arange(1, len(x) - 1)
    squares = plain = bends(x, y)
    factors = np.ones(1)
    if np.ptp(shape) > 0 and (known := plain > 0).any():
        shaped = second_differences(at, y, 1 / shape, rows)
        if shaped.mean() < plain.mean() * np.exp(np.log(shaped[known] / plain[known]).mean()):
            squares, factors = shaped, shape
    starts = np.arange(0, max(len(rows) - BLOCK // 2, 1), BLOCK)
    pairs = bends(x[1:] / 2 + x[:-1] / 2, (y[1:] + y[:-1]) / 2, 2)
    finer, coarser = _means(plain, starts), _means(np.pad(pairs, (1, 2)), starts)
    # What is louder at the next scale is a signal, since no independent noise is.
    if signal := coarser.mean() > SIGNAL * finer.mean():
        squares = np.minimum(squares, CLIPPED**2 * usual_power(squares[None]))
    usable = (finer <= SIGNAL * np.median(finer)) | (coarser <= SIGNAL * finer)
    levels = np.interp(
        np.arange(len(x)), starts + BLOCK / 2, _smoothed(_means(squares, starts), usable)
    )
    kept = usable.repeat(np.diff(starts, append=len(rows)))
    return levels * factors, 1.0 if signal else heaviness((squares / levels[1:-1])[kept])


def heaviness(squares: Floats) -> float:
    """The mean over what the median gives for normal values: 1, and at most that of heavy tails."""
    usual = usual_power(squares[None, :: len(squares) // SAMPLED | 1])[0]
    return float(np.clip(squares.mean() / (usual + 1e-300), 1, HEAVIEST))


def _means(values: Floats, starts: Rows) -> Floats:
    return np.add.reduceat(values, starts) / np.diff(starts, append=len(values))


def _smoothed(powers: Floats, usable: Flags) -> Floats:
    """The running mean of the usable ones that best predicts each from the others."""
    from scipy.ndimage import uniform_filter1d

    mean = powers[usable].mean() + 1e-300
    powers, counts = powers * usable / mean, 1.0 * usable

    def loss(levels: Floats) -> float:
        """A block has about half as many degrees of freedom as values."""
        return BLOCK / 4 * float((powers / levels + counts * np.log(levels)).sum())

    best, least, reach = np.ones(len(powers)), loss(np.ones(1)), len(powers) // WINDOWS
    while reach:
        totals, sizes = uniform_filter1d([powers, counts], 2 * reach + 1, mode="constant") * (
            2 * reach + 1
        )
        # Where there are no others, the level leans on the last one.
        if (
            score := loss((totals - powers + LEANING * best) / (sizes - counts + LEANING))
        ) < least - CLEARLY:
            best, least = (totals + LEANING * best) / (sizes + LEANING), score
        reach //= WINDOWS
    levels: Floats = best * mean
    return levels
