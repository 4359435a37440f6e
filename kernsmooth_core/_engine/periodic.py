"""An axis that wraps round. src/fit/images.pxi makes the images that the engine sees."""

import numpy as np

from .. import _core
from .._data.arrays import Rows
from .._data.coordinates import Coordinates
from .._spec.options import Options
from .._spec.window import Window

FLAT_GAUSSIAN = _core.flat_gaussian  # periods


def wrapped(x: Coordinates, period: float) -> Coordinates:
    """The positions within half a period of 0. No digit is lost."""
    return Coordinates.from_bytes(*_core.wrap(*x, period=period)) if len(x.hi) else x


def from_zero(x: Coordinates, period: float) -> Coordinates:
    """The positions from 0 to the period."""
    x = wrapped(x, period)
    return x.plus(np.where(x.hi < 0, period, 0.0), exact=False)


def with_images(x: Coordinates, period: float, reach: float) -> tuple[Coordinates, Rows, int]:
    """Wrapped positions and their exact images within reach of the period, still sorted if they
    were. With the row that each copies, and the place of the first that is no image."""
    hi, lo, rows, first = _core.images(*x, period=period, reach=reach)
    return Coordinates.from_bytes(hi, lo), np.frombuffer(rows, np.intp), first


def periodic_window(window: Window, options: Options, period: float) -> Window:
    if window.bandwidth > (limit := _core.widest_in_periods[options.kernel]) * period:
        raise ValueError(
            f"bandwidth is over {limit:g} periods, the limit for the {options.kernel} kernel. "
            "Check the units of bandwidth and period."
        )
    flat = FLAT_GAUSSIAN * period if options.kernel == "gaussian" else np.inf
    return window._replace(bandwidth=min(window.bandwidth, flat))
