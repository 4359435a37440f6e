"""The estimates of one block of values, whose last axes are those that are smoothed."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._data.arrays import as_floats, as_reals, missing
from .._data.samples import NoSamplesError
from .._grid.function import as_series, smooth_grid
from .._spec.undefined import Tally, report
from .._spec.window import selector_of


def as_grid(*arrays: Any, **options: Any) -> Any:
    values, weights = arrays[0], arrays[1] if arrays[1:] else None
    if weights is not None and not np.nan_to_num(weights).any():  # other chunks may have some
        missing("values", values, options.get("nan_policy", "raise"))
        missing("weights", weights, options.get("nan_policy", "raise"))
        values, weights, options["nan_policy"] = np.full(values.shape, np.nan), None, "omit"
    axes = range(-len(options["bandwidth"]), 0)
    if all(selector_of(h) == "auto" for h in options["bandwidth"]):
        options["bandwidth"] = "auto"
    return smooth_grid(values, weights=weights, axes=axes, **options)


def along_one(function: Callable[..., Any], *arrays: Any, **options: Any) -> Any:
    """By a function of series, such as `smooth`."""
    values, size = as_reals("data", arrays[0]), arrays[0].shape[-1]
    weights = as_floats(as_reals("weights", arrays[1])).reshape(-1, size) if arrays[1:] else None
    (x,), (bandwidth,), (period,) = (options.pop(key) for key in ("coords", "bandwidth", "period"))
    inputs = as_series(x, as_floats(values).reshape(-1, size), weights, False)
    shape = values.shape + np.shape(options.get("q", 0))
    try:
        found = function(bandwidth=bandwidth, period=period, **inputs, **options)
    except NoSamplesError:  # other chunks may have some
        report(Tally(empty=values.size), values.size, options.get("undefined", "warn"), 1)
        return np.full(shape, np.nan)
    return (found if inputs["by"] is not None else np.swapaxes(found, 0, 1)).reshape(shape)
