"""Smoothing for xarray, by the names of dimensions."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from .._regression import functions, statistics
from .._spec.options import read_levels
from .._spec.window import Neighbors, selector_of
from .blocks import along_one, as_grid
from .variables import over_variables

if TYPE_CHECKING:
    import xarray as xr
    from numpy.typing import ArrayLike

__all__ = ["quantile", "smooth", "std"]

OF_SERIES = {"side", "closed", "min_samples", "robust"}  # options that a grid lacks


def smooth(
    data: xr.DataArray | xr.Dataset | xr.DataTree,
    bandwidth: Mapping[Any, Any] | str | list[Any],
    *,
    weights: xr.DataArray | None = None,
    period: Mapping[Any, Any] | None = None,
    **options: Any,
) -> Any:
    """`kernsmooth_core.smooth_grid` along some dimensions. It keeps the labels and the attributes.

    An array that Dask backs stays lazy. Its chunks are joined along the smoothed dimensions.

    Parameters
    ----------
    data : DataArray, Dataset or DataTree
        Each numeric variable is smoothed along those of the dimensions that it has. The bounds of
        a coordinate's cells stay as they are.
    bandwidth : mapping, the name of a dimension, or a list of names
        From a dimension to a length in the units of its coordinate, such as "3D" for times.
        Along one dimension it may be any bandwidth of `kernsmooth_core.smooth`. Names alone
        stand for the default along those dimensions.
    weights : DataArray, optional
        It is broadcast by name, and its labels must agree with those of `data`. For a variable
        that lacks one of its dimensions, it is averaged over that.
    period : mapping, optional
        From a dimension to the length after which it wraps round.
    **options
        Those of `smooth_grid`. A gradient along several dimensions gets a new one, "slope".
        Along one, also `side`, `closed`, `min_samples` and `robust`.

    Examples
    --------
    >>> import xarray as xr
    >>> from kernsmooth_core.xarray import smooth
    >>> ring = xr.DataArray([4.0, 0, 0, 2], coords={"lon": [0, 90, 180, 270]})
    >>> smooth(ring, {"lon": 90}, period={"lon": 360}, kernel="uniform").values.round(2)
    array([2.  , 1.33, 0.67, 2.  ])
    """
    given: Any = dict.fromkeys(bandwidth, "auto") if isinstance(bandwidth, list) else bandwidth
    lengths = list(given.values()) if isinstance(given, Mapping) else []
    chosen = any(isinstance(h, Neighbors) or selector_of(h) for h in lengths)
    field = len(lengths) > 1 and all(selector_of(h) == "auto" for h in lengths)
    if (chosen and not field) or isinstance(given, str) or OF_SERIES & options.keys():
        return _along_one(functions.smooth, data, given, weights, period, options)
    return over_variables(as_grid, data, given, weights, period, options)


def std(
    data: xr.DataArray | xr.Dataset | xr.DataTree,
    bandwidth: Mapping[Any, Any] | str,
    *,
    weights: xr.DataArray | None = None,
    period: Mapping[Any, Any] | None = None,
    **options: Any,
) -> Any:
    """`kernsmooth_core.std` along one dimension. The arguments are as in `smooth`."""
    return _along_one(statistics.std, data, bandwidth, weights, period, options)


def quantile(
    data: xr.DataArray | xr.Dataset | xr.DataTree,
    q: ArrayLike,
    bandwidth: Mapping[Any, Any] | str,
    *,
    weights: xr.DataArray | None = None,
    period: Mapping[Any, Any] | None = None,
    **options: Any,
) -> Any:
    """`kernsmooth_core.quantile` along one dimension. Several levels get a new one, "quantile"."""
    options["q"] = read_levels("q", q)
    return _along_one(statistics.quantile, data, bandwidth, weights, period, options)


def _along_one(function: Callable[..., Any], data: Any, bandwidth: Any, *others: Any) -> Any:
    bandwidth = {bandwidth: "auto"} if isinstance(bandwidth, str) else bandwidth
    if isinstance(bandwidth, Mapping) and len(bandwidth) > 1:
        raise ValueError(
            f"bandwidth names {len(bandwidth)} dimensions. A statistic, a named selector, "
            f"Neighbors and the options {', '.join(sorted(OF_SERIES))} are for one."
        )
    on_block = partial(along_one, function)
    return over_variables(on_block, data, bandwidth, *others)
