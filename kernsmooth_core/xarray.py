"""Smoothing for xarray, by the names of dimensions."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from ._grid.function import smooth_grid
from ._runtime.extras import extra

with extra("xarray"):
    import xarray as xr

__all__ = ["smooth"]


def smooth(
    data: xr.DataArray | xr.Dataset,
    bandwidth: Mapping[Hashable, Any],
    *,
    weights: xr.DataArray | None = None,
    period: Mapping[Hashable, Any] | None = None,
    **options: Any,
) -> Any:
    """`kernsmooth_core.smooth_grid` along some dimensions. It keeps the labels and the attributes.

    An array that Dask backs stays lazy. Its chunks are joined along the smoothed dimensions.

    Parameters
    ----------
    data : DataArray or Dataset
        Each numeric variable of a dataset is smoothed along those of the dimensions that it has.
    bandwidth : mapping
        From a dimension to a length in the units of its coordinate, such as "3D" for times.
    weights : DataArray, optional
        It is broadcast by name, and its labels must agree with those of `data`.
    period : mapping, optional
        From a dimension to the length after which it wraps round.
    **options
        Those of `smooth_grid`. A gradient along several dimensions gets a new one, "slope".

    Examples
    --------
    >>> import xarray as xr
    >>> from kernsmooth_core.xarray import smooth
    >>> ring = xr.DataArray([4.0, 0, 0, 2], coords={"lon": [0, 90, 180, 270]})
    >>> smooth(ring, {"lon": 90}, period={"lon": 360}, kernel="uniform").values.round(2)
    array([2.  , 1.33, 0.67, 2.  ])
    """
    if not isinstance(data, xr.DataArray | xr.Dataset):
        raise TypeError(f"data must be a DataArray or a Dataset, not {type(data).__name__}.")
    if not (isinstance(bandwidth, Mapping) and isinstance(period or {}, Mapping)):
        raise TypeError('bandwidth and period map dimensions to lengths, as in {"lat": 1.5}.')
    if (
        not bandwidth
        or bandwidth.keys() - set(data.dims)
        or (period or {}).keys() - bandwidth.keys()
    ):
        raise ValueError(
            f"bandwidth must name some of the dimensions {tuple(data.dims)}, and period some of "
            f"those, but they name {tuple(bandwidth)} and {tuple(period or ())}."
        )
    for name in {"axes", "coords", "out"} & options.keys():
        raise TypeError(f"The labels of data stand for {name}, so it is no argument here.")
    if not isinstance(weights, xr.DataArray | None):
        raise TypeError(f"weights must be a DataArray, not {type(weights).__name__}.")

    def each(array: xr.DataArray) -> xr.DataArray:
        dims = [dim for dim in bandwidth if dim in array.dims]
        if isinstance(data, xr.Dataset) and (not dims or array.dtype.kind not in "biuf"):
            return array
        lengths = {
            "bandwidth": [bandwidth[dim] for dim in dims],
            "period": [(period or {}).get(dim) for dim in dims],
        }
        return _smooth_array(array, dims, weights, options | lengths)

    if isinstance(data, xr.DataArray):
        return each(data)
    return data.assign({name: each(array) for name, array in data.data_vars.items()})


def _on_block(*arrays: Any, **options: Any) -> Any:
    axes = range(-len(options["bandwidth"]), 0)
    return smooth_grid(arrays[0], weights=arrays[1] if arrays[1:] else None, axes=axes, **options)


def _smooth_array(
    array: xr.DataArray, dims: list[Hashable], weights: xr.DataArray | None, options: dict[str, Any]
) -> xr.DataArray:
    coords = [array[dim] if dim in array.coords else None for dim in dims]
    # One cell shows any bad option now, and not when a lazy result is computed.
    first = [None if side is None else side[:1] for side in coords]
    _on_block(
        np.zeros([1] * len(dims), array.dtype), **options | {"coords": first, "undefined": "nan"}
    )
    inputs = [array]
    if weights is not None:
        if extras := set(weights.dims) - set(array.dims):
            raise ValueError(f"weights has dimensions that data lacks: {extras}.")
        inputs.append(xr.align(weights, array, join="exact")[0].broadcast_like(array))
    if any(one.chunks for one in inputs):
        joined = {dim: -1 if dim in dims else "auto" for dim in array.dims}
        split = any(len(one.chunksizes.get(dim, "")) > 1 for one in inputs for dim in dims)
        inputs = [one.chunk(joined) for one in inputs] if split else inputs
    slopes = ["slope"] if options.get("derivative") and len(dims) > 1 else []
    result: xr.DataArray = xr.apply_ufunc(
        _on_block,
        *inputs,
        kwargs=options | {"coords": coords},
        input_core_dims=[dims] * len(inputs),
        output_core_dims=[[*dims, *slopes]],
        dask="parallelized",
        output_dtypes=[np.float64],
        dask_gufunc_kwargs={"output_sizes": dict.fromkeys(slopes, len(dims))},
        keep_attrs=not options.get("derivative"),
    )
    result = result.assign_coords(dict.fromkeys(slopes, dims)).rename(array.name)
    return result.transpose(*array.dims, *slopes)
