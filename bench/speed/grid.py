"""Fields of about a million cells, beside SciPy and OpenCV. Times are ms, on one thread.

The peers cut the Gaussian off at 4 sigma and pad the edges. Errors are at interior cells.
"""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from measure import Floats, heading, main, race, row, times
from scipy.ndimage import gaussian_filter

import kernsmooth_core as ks

cv2.setNumThreads(1)
smooth = partial(ks.smooth_grid, workers=1, nan_policy="omit", undefined="nan")


def blur(values: Floats, sigma: float) -> Floats:
    return cv2.GaussianBlur(values, (0, 0), sigma)


def by_filters(apply: Callable[..., Floats], values: Floats, sigma: float) -> Floats:
    absent = np.isnan(values)
    return apply(np.where(absent, 0, values), sigma) / apply(1.0 - absent, sigma)


def error(found: Floats, values: Floats, sigma: float) -> float:
    """Against the local mean in long double, over the spread of the values."""
    worst, cells = 0.0, np.arange(len(values), dtype=np.longdouble)
    for i, j in np.random.default_rng(1).integers(len(values) // 3, len(values) // 2, (5, 2)):
        w = np.outer(*(np.exp(-(((cells - k) / sigma) ** 2) / 2) for k in (i, j))) * (
            values == values
        )
        worst = max(worst, float(abs(found[i, j] - np.nansum(w * values) / w.sum())))
    return worst / (np.nanmax(values) - np.nanmin(values))


def fields(n: int) -> None:
    heading(
        "A square field",
        *("Sigma", "Holes", "Degree 0", "Degree 1", "SciPy", "OpenCV", "SciPy / degree 0"),
        *("Our error", "SciPy's error"),
    )
    rng, side = np.random.default_rng(0), round(n**0.5)
    for holes in (0, 0.05):
        values = np.where(rng.random((side, side)) < holes, np.nan, rng.normal(size=(side, side)))
        for sigma in (2, 15):
            calls = [partial(smooth, values, sigma, degree=degree) for degree in (0, 1)]
            calls += [
                partial(by_filters, peer, values, sigma) if holes else partial(peer, values, sigma)
                for peer in (gaussian_filter, blur)
            ]
            seconds = race(*calls, rounds=9)
            cells = [f"{s * 1e3:.1f}" for s in seconds] + [times(seconds[2] / seconds[0])]
            errors = [f"{error(calls[k](), values, sigma):.0e}" for k in (0, 2)]
            row(str(sigma), f"{holes:.0%}", *cells, *errors)


if __name__ == "__main__":
    main(__doc__, 10**6, fields)
