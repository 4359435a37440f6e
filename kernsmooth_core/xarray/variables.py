"""Takes a function of plain blocks over the variables of xarray's containers."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from .._data.arrays import as_reals
from .._data.libraries import library_of
from .._runtime.extras import extra
from .._spec.window import Neighbors, selector_of

with extra("xarray"):
    import xarray as xr


def over_variables(
    on_block: Callable[..., Any],
    data: Any,
    bandwidth: Mapping[Any, Any],
    weights: xr.DataArray | None,
    period: Mapping[Any, Any] | None,
    options: dict[str, Any],
) -> Any:
    """`on_block` takes the values and any weights, with the smoothed dimensions last."""
    if not isinstance(data, xr.DataArray | xr.Dataset | xr.DataTree):
        raise TypeError(
            f"data must be a DataArray, a Dataset or a DataTree, not {type(data).__name__}."
        )
    if not (isinstance(bandwidth, Mapping) and isinstance(period or {}, Mapping)):
        raise TypeError('bandwidth and period map dimensions to lengths, as in {"lat": 1.5}.')
    for name in {"axes", "coords", "out", "at", "by", "at_by"} & options.keys():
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
        return _smooth_array(on_block, array, dims, weights, options | lengths)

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


def _positions(coordinate: xr.DataArray) -> xr.DataArray:
    """The dates of cftime's calendars become the times since the first."""
    dates = coordinate.values.tolist() if coordinate.dtype == object else []
    if dates and type(dates[0]).__module__.partition(".")[0] == "cftime":
        return xr.DataArray(np.array([date - dates[0] for date in dates], "m8[us]"))
    return coordinate


def _smooth_array(
    on_block: Callable[..., Any],
    array: xr.DataArray,
    dims: list[Hashable],
    weights: xr.DataArray | None,
    options: dict[str, Any],
) -> xr.DataArray:
    coords = [_positions(array[dim]) if dim in array.coords else None for dim in dims]
    array, unit = _in_numbers("data", array)
    if unit is not None and options.get("derivative"):
        unit = _unit_of_slopes(unit, coords)
    # One cell shows any bad option now, and not when a lazy result is computed.
    first = [None if side is None else side[:1] for side in coords]
    widths = [Neighbors(1) if isinstance(h, Neighbors) else h for h in options["bandwidth"]]
    trial = {"coords": first, "undefined": "nan", "bandwidth": widths}
    if not any(selector_of(h) not in (None, "auto") for h in widths):  # a selector needs more
        on_block(np.zeros([1] * len(dims), array.dtype), **options | trial)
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
    more = {"slope": dims} if options.get("derivative") and len(dims) > 1 else {}
    if np.ndim(options.get("q", 0)):
        more = {"quantile": list(options["q"])}
    found = xr.apply_ufunc(
        on_block,
        *(one.variable for one in inputs),
        kwargs=options | {"coords": coords},
        input_core_dims=[dims] * len(inputs),
        output_core_dims=[[*dims, *more]],
        dask="parallelized",
        output_dtypes=[np.float64],
        dask_gufunc_kwargs={"output_sizes": {name: len(each) for name, each in more.items()}},
    ).transpose(*array.dims, *more)
    result = xr.DataArray(
        found.data if unit is None else type(unit)(found.data, unit.units),
        array.coords,
        found.dims,
        array.name,
        None if options.get("derivative") else array.attrs,  # they would give the wrong unit
    )
    return result.assign_coords(more)
