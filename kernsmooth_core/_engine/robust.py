"""Cleveland's bisquare weights, which take the influence of outliers away."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._data.arrays import Flags, Floats, Rows

CUTOFF = 6  # median absolute residuals, beyond which a sample has no weight

# Against the mean absolute residual, one this small is rounding. The value is that of R's lowess.
NEGLIGIBLE = 1e-7

# Normal noise has one residual in 186 under a hundredth of the median. Ten times as many are a sign
# of stretches with no noise.
TINY, TINY_SHARE = 0.01, 0.05


class Evidence(NamedTuple):
    """Which residuals can show the size of the noise."""

    kept: Rows  # the samples with weight in the fit
    flat: Flags  # for each of those, whether y is constant within a bandwidth of it


def bisquare(
    y: Floats, fitted: Floats, evidence: Callable[[], Evidence] | None = None
) -> Floats | None:
    """The robustness weight of each sample, or None if the passes should stop.

    It takes the place of `fitted`.
    """
    # Halves, since y may be close to overflowing.
    fitted *= -0.5
    sizes = np.abs(np.add(fitted, 0.5 * y, out=fitted), out=fitted)
    if not (cutoff := CUTOFF * usual_size(y, sizes, evidence)):
        return None
    return weights_of(sizes, cutoff)


def weights_of(sizes: Floats, cutoffs: Floats | float) -> Floats:
    """They take the place of the sizes."""
    np.minimum(sizes, cutoffs, out=sizes)
    sizes /= cutoffs
    np.subtract(1, np.square(sizes, out=sizes), out=sizes)
    np.square(sizes, out=sizes)
    return sizes


def are_ordinary(sizes: Floats, starts: Rows, medians: Floats) -> Flags:
    """For runs of sizes with these medians: whether `usual_size` is just that median."""
    counts = np.diff(starts)
    rounding = NEGLIGIBLE * np.add.reduceat(sizes / counts.repeat(counts), starts[:-1])
    tiny = np.add.reduceat(sizes < TINY * medians.repeat(counts), starts[:-1], dtype=np.intp)
    ordinary: Flags = (CUTOFF * medians > rounding) & (tiny < TINY_SHARE * counts)
    return ordinary


def usual_size(y: Floats, sizes: Floats, evidence: Callable[[], Evidence] | None) -> float:
    """The median absolute residual where there is noise, or 0 if there is nothing to reject.

    Samples that are fitted exactly say nothing of the noise at the others. Counted in, they would
    bring the median down until every other sample was an outlier.
    """
    median, rounding = _median_and_rounding(sizes)
    exact = CUTOFF * median <= rounding
    if not exact and np.count_nonzero(sizes < TINY * median) < TINY_SHARE * len(sizes):
        return median
    kept, flat = evidence() if evidence else (np.arange(len(y)), np.zeros(len(y), bool))
    noisy = sizes[kept[~flat]]
    if len(noisy):
        middle, rounding = _median_and_rounding(noisy)
        noisy = noisy[noisy > rounding] if CUTOFF * middle <= rounding else noisy
    if not len(noisy):
        return 0.0
    usual = max(median, _median_and_rounding(noisy)[0])
    only_steps = exact and sizes.max() < CUTOFF * usual and np.isin(y, y[kept[flat]]).all()
    return 0.0 if only_steps else usual


def _median_and_rounding(sizes: Floats) -> tuple[float, float]:
    """No sum overflows."""
    middle = len(sizes) // 2
    ranked = np.partition(sizes, middle)
    lower = ranked[middle] if len(sizes) % 2 else ranked[:middle].max()
    median = float(lower) / 2 + float(ranked[middle]) / 2
    return median, NEGLIGIBLE * float(np.divide(ranked, len(sizes), out=ranked).sum())
