"""Reads the bounds of a density, and makes the distribution that keeps within them."""

import math
from typing import Any

import numpy as np

from .. import _core
from .._data.arrays import Flags
from .._data.axis import Unit, read_queries
from .._data.coordinates import Coordinates, joined
from .._data.samples import Samples
from .._engine.periodic import FLAT_GAUSSIAN
from .._spec.kernel import TRAITS
from .._spec.options import Options
from .._spec.window import Neighbors
from .corrected import Corrected
from .parzen import GAUSSIAN_REACH, NO_BOUNDS, Distribution, Parzen
from .reflection import Reflected
from .spatial import Spatial

BOUNDARIES = ("reflect", "linear", "likelihood")

MOST_IMAGES = 100_000
WIDEST = 1e305
FLAT_KERNEL = 1e16  # times the distance between the bounds; any kernel is constant there


def read_bounds(bounds: Any, unit: Unit) -> Coordinates | None:
    """The two bounds, infinite where there is none; or None if there are none."""
    if bounds is None:
        return None
    if unit.axes > 1:
        return _read_box(bounds, unit)
    if isinstance(bounds, str) or not hasattr(bounds, "__len__") or len(bounds) != 2:
        raise ValueError(f"bounds must be a pair (lower, upper), not {bounds!r}.")
    ends = []
    for given, infinite in zip(bounds, NO_BOUNDS.hi, strict=True):
        if given is None or (isinstance(given, float) and given == infinite):
            ends.append(Coordinates(np.array([infinite])))
        else:
            ends.append(read_queries(given, unit, "bounds")[0])
    pair = joined(ends)
    if len(pair.hi) != 2 or np.isnan(pair.hi).any() or pair.hi[0] == math.inf:
        raise ValueError(f"bounds must be two positions, with None for no bound, not {bounds!r}.")
    if pair.hi[1] == -math.inf or not pair.gaps()[0] > 0:
        raise ValueError(f"bounds must have the lower below the upper, not {bounds!r}.")
    return pair if np.isfinite(pair.hi).any() else None


def _read_box(bounds: Any, unit: Unit) -> Coordinates | None:
    """From a pair for each axis, or one pair for all."""
    pairs = list(bounds) if np.iterable(bounds) else []
    if len(pairs) == 2 and all(not np.iterable(end) for end in pairs) and pairs != [None, None]:
        pairs = [bounds] * unit.axes
    if len(pairs) != unit.axes and pairs != [None, None]:
        raise ValueError(
            f"bounds must have a pair (lower, upper) for each of the {unit.axes} columns of x."
        )
    ends = np.array([(read_bounds(pair, unit._replace(axes=1)) or NO_BOUNDS).hi for pair in pairs])
    return Coordinates(ends.T.copy()) if np.isfinite(ends).any() else None


def check_bounds(axes: int, boundary: str, period: float | None) -> None:
    """Refuse what bounds cannot go with, whatever the bandwidth."""
    if period:
        raise ValueError("bounds cannot go with period: a circle has no ends.")
    if axes > 1 and boundary != "reflect":
        raise ValueError('In several dimensions, bounds need boundary="reflect".')


def outside(bounds: Coordinates, x: Coordinates) -> Flags:
    """A missing position is not."""
    beyond = (x.hi <= bounds.hi[0]) | (x.hi >= bounds.hi[1])
    found: Flags = beyond if x.axes == 1 else beyond.any(axis=1)
    lower, upper = bounds.around(x.take(rows := np.flatnonzero(found)))
    found[rows] = ((lower > 0) | (upper < 0)).any(axis=tuple(range(1, x.hi.ndim)))
    return found


def distribution_of(
    samples: Samples,
    bandwidth: Any,
    bounds: Coordinates | None,
    boundary: str,
    period: float | None,
    options: Options,
) -> Distribution | Spatial:
    several = samples.x.axes > 1
    if not isinstance(bandwidth, Neighbors) and np.max(bandwidth) > WIDEST:
        raise ValueError(f"bandwidth is over {WIDEST}, where the tails overflow: rescale it and x.")
    if bounds is None:
        return (
            Spatial(samples, bandwidth, None, options)
            if several
            else Parzen(samples, bandwidth, period, options)
        )
    if isinstance(bandwidth, Neighbors):
        raise ValueError(
            "bounds cannot go with Neighbors: that density does not integrate to 1 within any."
        )
    if np.ndim(bandwidth) == 2:
        raise ValueError("bounds need a bandwidth for each axis, not a matrix.")
    width = np.diff(bounds.hi, axis=0)[0] if several else float(bounds.gaps()[0])
    if boundary != "reflect":
        parzen = Parzen(samples, min(bandwidth, FLAT_KERNEL * width), None, options)
        return Corrected(parzen, bounds, linear=boundary == "linear")
    # The mirror images repeat with twice the width for their period.
    if options.kernel == "gaussian":
        bandwidth = np.minimum(bandwidth, FLAT_GAUSSIAN * 2 * width)
    elif np.any(bandwidth > (limit := 2 * _core.widest_in_periods[options.kernel]) * width):
        raise ValueError(
            f"bandwidth is over {limit:g} times the distance between the bounds, the limit for "
            f"reflecting the {options.kernel} kernel. Check the units of bandwidth and bounds."
        )
    if not several:
        return Reflected(Parzen(samples, float(bandwidth), None, options), bounds)
    reach = bandwidth * TRAITS[options.kernel].reach(GAUSSIAN_REACH)
    if np.prod(1 + 2 * reach / width) > MOST_IMAGES:
        raise ValueError(
            f"bandwidth is so wide against the bounds that a query has over {MOST_IMAGES} mirror "
            "images. Use a narrower one, or fewer bounds."
        )
    return Spatial(samples, bandwidth, bounds, options)
