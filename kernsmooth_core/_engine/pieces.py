"""The compiled engine, for columns as users hold them. It converts them and leaves out absent rows
a piece at a time, and takes all the groups and columns in one call."""

import numpy as np

from .. import _core
from .._data.arrays import Floats
from .._data.columns import Columns
from .._data.coordinates import Coordinates
from .._data.groups import Groups
from .._spec.options import Options
from .._spec.undefined import Tally
from .._spec.window import Neighbors, Span
from .one_d import Queries, Request


def suits(columns: Columns, options: Options) -> bool:
    """Whether this is the quicker way to a plain fit at the rows of one series or matrix. Columns
    that miss the same rows can share their weights instead."""
    y = columns.y
    if y.ndim == 1 or options.kernel in ("exponential", "uniform"):
        return True
    if options.nan_policy != "omit" or y.dtype.kind != "f":
        return False
    return _holes_differ(y[:: len(y) // 64 + 1]) or _holes_differ(y)


def _holes_differ(y: Floats) -> bool:
    absent = np.isnan(y)
    return bool((absent != absent[:, :1]).any())


def estimate(
    columns: Columns,
    groups: Groups | None,
    bandwidth: float | Neighbors,
    options: Options,
    request: Request,
    out: Floats,
    *,
    at: Coordinates | None = None,
    widths: Floats | None = None,
    check_first: bool = False,
) -> Tally | str:
    """Write the answers at the rows, or for each group at sorted queries. Returns the core's word
    for what is wrong with the values if it cannot; with `check_first`, `out` is then as it was.

    `widths` are those of the rows' windows of neighbours.
    """
    count, fraction = 0, 0.0
    if isinstance(bandwidth, Neighbors):
        least = 1 + isinstance(bandwidth, Span)
        count = least if bandwidth.is_fraction else min(int(bandwidth.size), len(columns.y))
        fraction, bandwidth = bandwidth.size * bandwidth.is_fraction, 0.0
    (x, y, weights, _, lo), omit = columns.readable(), options.nan_policy == "omit"
    order, starts = (groups.order, groups.starts) if groups else (None, None)
    found = _core.BoundTable(x, lo, y, weights, widths, order, starts, omit=omit).smooth(
        None if at is None else Queries(at, True).bound_to(request),
        out.reshape(len(out), -1, y.size // len(y)),
        kernel=options.kernel,
        bandwidth=bandwidth,
        neighbors=count,
        fraction=fraction,
        past=options.past,
        degree=options.degree,
        family=options.fitted_family,
        direct=options.method == "direct",
        quantity=request.quantity,
        level=request.level,
        derivative=request.derivative,
        extrapolate=request.extrapolate,
        check_first=check_first,
        workers=options.workers,
    )
    return found if isinstance(found, str) else Tally(*found)
