"""Smoothing for xarray, by the names of dimensions."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from ._data.arrays import as_reals, missing
from ._data.libraries import library_of
from ._grid.function import smooth_grid
from ._runtime.extras import extra

with extra("xarray"):
    import xarray as xr

__all__ = ["smooth"]


def smooth(
    data: xr.DataArray | xr.Dataset | xr.DataTree,
    bandwidth: Mapping[Any, Any],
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
    bandwidth : mapping
        From a dimension to a length in the units of its coordinate, such as "3D" for times.
    weights : DataArray, optional
        It is broadcast by name, and its labels must agree with those of `data`. For a variable
        that lacks one of its dimensions, it is averaged over that.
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
    if not isinstance(data, xr.DataArray | xr.Dataset | xr.DataTree):
        raise TypeError(
            f"data must be a DataArray, a Dataset or a DataTree, not {type(data).__name__}."
        )
    if not (isinstance(bandwidth, Mapping) and isinstance(period or {}, Mapping)):
        raise TypeError('bandwidth and period map dimensions to lengths, as in {"lat": 1.5}.')
    for name in {"axes", "coords", "out"} & options.keys():
        raise TypeError(f"The labels of data stand for {name}, so it is no argument here.")
    if not isinstance(weights, xr.DataArray | None):
        raise TypeError(f"weights must be a DataArray, not {type(weights).__name__}.")
    if isinstance(data, xr.Dataset) and not data.data_vars:  # as the root of a tree often is
        return data.copy()
    nodes = list(data.subtree) if isinstance(data, xr.DataTree) else [data]
    known = dict.fromkeys(dim for node in nodes for dim in node.dims)
    if not bandwidth or bandwidth.keys() - known or (period or {}).keys() - bandwidth.keys():
        raise ValueError(
            f"bandwidth must name some of the dimensions {tuple(known)}, and period some of "
            f"those, but they name {tuple(bandwidth)} and {tuple(period or ())}."
        )
    if weights is not None:
        if extras := set(weights.dims) - known.keys():
            raise ValueError(f"weights has dimensions that data lacks: {extras}.")
        weights = _in_numbers("weights", weights)[0]
        if not (weights.chunks or weights.fillna(0).any()):
            raise ValueError("weights are all zero or missing. One must be positive.")

    def each(array: xr.DataArray) -> xr.DataArray:
        dims = [dim for dim in bandwidth if dim in array.dims]
        lengths = {
            "bandwidth": [bandwidth[dim] for dim in dims],
            "period": [(period or {}).get(dim) for dim in dims],
        }
        return _smooth_array(array, dims, weights, options | lengths)

    def every(dataset: xr.Dataset) -> xr.Dataset:
        kept = _cell_bounds(dataset)
        return dataset.assign(
            {
                name: each(array)
                for name, array in dataset.data_vars.items()
                if bandwidth.keys() & array.dims and array.dtype.kind in "biuf" and name not in kept
            }
        )

    if isinstance(data, xr.DataTree):
        return data.map_over_datasets(every)
    return every(data) if isinstance(data, xr.Dataset) else each(data)


def _cell_bounds(dataset: xr.Dataset) -> set[Hashable]:
    """The variables that, by the CF conventions, hold the edges of a coordinate's cells."""
    return {
        str(notes[key])
        for variable in dataset.variables.values()
        for notes in (variable.attrs, variable.encoding)
        for key in ("bounds", "climatology")
        if key in notes
    }


def _in_numbers(name: str, array: xr.DataArray) -> tuple[xr.DataArray, Any]:
    """Without pandas' nullable type or pint's unit; and a quantity of 1 in that unit, or None."""
    if library_of(array.data) == "pint":
        return array.copy(deep=False, data=array.data.magnitude), 1 * array.data.units
    if library_of(array.data) == "pandas":
        return array.copy(deep=False, data=as_reals(name, array.data).reshape(array.shape)), None
    return array, None


def _unit_of_slopes(unit: Any, coords: list[xr.DataArray | None]) -> Any:
    """Per second along times, and per the unit of a coordinate that has one."""
    per = {
        "s" if side.dtype.kind in "mM" else str(getattr(side.data, "units", ""))
        for side in (xr.DataArray(0) if side is None else side for side in coords)
    }
    if len(per) > 1:
        raise ValueError(
            f"data is in {unit.units}, and its slopes would have different units. Take one "
            "derivative at a time, or pass plain numbers."
        )
    return unit / type(unit)(1, per.pop())


def _on_block(*arrays: Any, **options: Any) -> Any:
    values, weights = arrays[0], arrays[1] if arrays[1:] else None
    if weights is not None and not np.nan_to_num(weights).any():  # other chunks may have some
        missing("values", values, options.get("nan_policy", "raise"))
        missing("weights", weights, options.get("nan_policy", "raise"))
        values, weights, options["nan_policy"] = np.full(values.shape, np.nan), None, "omit"
    axes = range(-len(options["bandwidth"]), 0)
    return smooth_grid(values, weights=weights, axes=axes, **options)


def _smooth_array(
    array: xr.DataArray, dims: list[Hashable], weights: xr.DataArray | None, options: dict[str, Any]
) -> xr.DataArray:
    coords = [array[dim] if dim in array.coords else None for dim in dims]
    array, unit = _in_numbers("data", array)
    if unit is not None and options.get("derivative"):
        unit = _unit_of_slopes(unit, coords)
    # One cell shows any bad option now, and not when a lazy result is computed.
    first = [None if side is None else side[:1] for side in coords]
    _on_block(
        np.zeros([1] * len(dims), array.dtype), **options | {"coords": first, "undefined": "nan"}
    )
    inputs = [array]
    if weights is not None:
        # A variable that lacks one of their dimensions stands for all the cells along it.
        if lacking := set(weights.dims) - set(array.dims):
            weights = weights.mean(lacking)
        inputs.append(xr.align(weights, array, join="exact")[0].broadcast_like(array))
    if any(one.chunks for one in inputs):
        joined = {dim: -1 if dim in dims else "auto" for dim in array.dims}
        split = any(len(one.chunksizes.get(dim, "")) > 1 for one in inputs for dim in dims)
        inputs = [one.chunk(joined) for one in inputs] if split else inputs
    slopes = ["slope"] if options.get("derivative") and len(dims) > 1 else []
    found = xr.apply_ufunc(
        _on_block,
        *(one.variable for one in inputs),
        kwargs=options | {"coords": coords},
        input_core_dims=[dims] * len(inputs),
        output_core_dims=[[*dims, *slopes]],
        dask="parallelized",
        output_dtypes=[np.float64],
        dask_gufunc_kwargs={"output_sizes": dict.fromkeys(slopes, len(dims))},
    ).transpose(*array.dims, *slopes)
    result = xr.DataArray(
        found.data if unit is None else type(unit)(found.data, unit.units),
        array.coords,
        found.dims,
        array.name,
        None if options.get("derivative") else array.attrs,  # they would give the wrong unit
    )
    return result.assign_coords(dict.fromkeys(slopes, dims))
