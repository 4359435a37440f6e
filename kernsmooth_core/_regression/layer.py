"""One group's curve, for a layer of a plotting library."""

from typing import Any

import numpy as np

from .._data.arrays import Floats
from .._noise.variance import NoResidualsError
from .._spec.window import Neighbors
from .estimator import Regression

OF_INTERVAL = ("simultaneous", "noise", "prediction", "rng")


def layer(
    x: Any, y: Any, weights: Any, at: Floats | int, level: float | None, options: dict[str, Any]
) -> dict[str, Floats]:
    """Columns named x, y, ymin, ymax and se, at these queries or at so many even ones. They have no
    rows if there are too few samples for a curve. With too few for a band, its ends are NaN."""
    x, y = np.asarray(x, float), np.asarray(y, float)
    weights = np.ones(len(x)) if weights is None else np.asarray(weights, float)
    kept = np.isfinite(x) & np.isfinite(y) & (weights != 0) & ~np.isnan(weights)
    x, y, weights = x[kept], y[kept], None if (weights == 1).all() else weights[kept]
    if not (len(x) and np.ptp(x)):
        return dict.fromkeys(("x", "y", "ymin", "ymax", "se"), np.empty(0))
    at = np.linspace(x.min(), x.max(), at) if isinstance(at, int) else np.asarray(at, float)
    given: dict[str, Any] = {"undefined": "nan"} | options
    for name in filter(given.__contains__, ("weights", "trials", "exposure", "by", "groups")):
        raise TypeError(f"A layer takes no {name}. Map weight, or draw Regression's to_frame().")
    banded = {key: given.pop(key) for key in OF_INTERVAL if key in given}
    if isinstance(window := given.get("bandwidth"), Neighbors) and not window.method:
        given["bandwidth"] = window.within(len(x))
    fit = Regression(x, y, weights=weights, **given)
    ends = np.full((3, len(at)), np.nan)
    try:
        if level is not None:
            band = fit.interval(at, level, **banded)
            ends = np.array([band.lower, band.upper, band.se])
    except NoResidualsError:
        pass
    return {"x": at, "y": fit(at), "ymin": ends[0], "ymax": ends[1], "se": ends[2]}
