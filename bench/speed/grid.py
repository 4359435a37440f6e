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


def holes(_: int) -> None:
    heading("Sigma 3", "Field", "Degree 0", "Default plane", "Two SciPy filters", "Plane / SciPy")
    rng = np.random.default_rng(0)
    land, noise = gaussian_filter(rng.normal(size=(720, 1440)), 30), rng.normal(size=(720, 1440))
    dry = land > np.quantile(land, 0.7)
    for name, values in {
        "720 x 1,440, with 30% in large holes": np.where(dry, np.nan, noise),
        "The same, with 0 there and 300 ± 0.01 elsewhere": np.where(dry, 0, 300 + noise / 100),
    }.items():
        calls = [partial(smooth, values, 3, degree=degree) for degree in (0, None)]
        with np.errstate(invalid="ignore"):
            seconds = race(*calls, partial(by_filters, gaussian_filter, values, 3))
        row(name, *(f"{s * 1e3:.0f}" for s in seconds), f"{seconds[1] / seconds[2]:.1f}")


def default(_: int) -> None:
    from sklearn.datasets import load_sample_image

    rng, (i, j) = np.random.default_rng(0), np.indices((400, 600))
    noises = (5, 20, 50)
    heading(
        "The default's squared error over the best",
        "Field",
        *(f"Noise {s}" for s in noises),
        "20, and a fifth missing",
        "ms",
    )
    truths = {name: load_sample_image(f"{name}.jpg").mean(axis=2) for name in ("china", "flower")}
    for name, truth in (truths | {"waves": 100 * np.sin(i / 25) * np.cos(j / 25)}).items():
        cells = []
        for size, share in (*((s, 0) for s in noises), (20, 0.2)):
            y = np.where(rng.random(truth.shape) < share, np.nan, rng.normal(truth, size))
            own, *others = (
                np.nanmean((smooth(y, h) - truth) ** 2) for h in ("auto", *np.geomspace(0.3, 7, 36))
            )
            cells.append(f"{own / min(others):.2f}")
        row(name, *cells, f"{race(partial(smooth, y), rounds=1)[0] * 1e3:.0f}")


if __name__ == "__main__":
    main(__doc__, 10**6, fields, holes, default)
