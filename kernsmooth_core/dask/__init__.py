"""Lazy smoothing and densities of Dask collections, with the answers that memory would give.

It needs ``pip install "dask[array,dataframe]"``.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._runtime.extras import extra
from .._spec.choice import single_bandwidth
from .._spec.kernel import TRAITS

with extra("dask"):
    import dask.array
    from dask.base import tokenize

from .._data.axis import read_queries
from .._data.pandas import check_columns, labels_of
from .._regression.functions import smooth as smooth_in_memory
from .._spec.options import kernel_for
from .._spec.outputs import to_user_length
from .._spec.window import Neighbors, selector_of
from . import graph, sums
from .chunks import Chunks, merged
from .halos import Smoother

__all__ = ["density", "smooth"]


def _checked(bandwidth: Any, at: Any) -> Any:
    """The bandwidth, or that of a choice."""
    if dask.is_dask_collection(at):
        raise TypeError(
            "at must be in memory, since each chunk is summed at all of it: compute it."
        )
    if (named := selector_of(bandwidth)) is not None:
        raise ValueError(
            f"bandwidth cannot be {named!r} with Dask. Choose it on a part that fits in memory."
        )
    return single_bandwidth(bandwidth, "Dask")


def _task(function: Callable[..., Any], **arguments: Any) -> Any:
    """Its calls are named by what they compute, so that Dask can share and cache them."""
    # Dask's token of an array overlooks a unit, which its pickle holds.
    name = f"{function.__name__}-{tokenize(pickle.dumps(arguments))}"
    return dask.delayed(partial(function, **arguments), name=name, pure=True)


def smooth(x: Any, y: Any, bandwidth: Any = "auto", *, at: Any = None, **options: Any) -> Any:
    """`kernsmooth_core.smooth` for a Dask array, Series or DataFrame y, and one-dimensional x.

    With no `at`, x must be sorted, and the result has the kind and the chunks of y. With `at`, an
    array in memory, x may be in any order, the degree is 0 or 1, and the result is a Dask array.
    The bandwidth must be given. `robust`, `closed`, `min_samples` and `out` are refused; so are
    `period` with no `at`, and `Neighbors` and `family` with one.
    """
    bandwidth = _checked(bandwidth, at)
    columns = {name: options.pop(name, None) for name in ("weights", "trials", "exposure")}
    by = options.pop("by", None)
    options = {"workers": 1, **options}
    if options.get("degree") is None:
        options["degree"] = 1
    chunks = Chunks.of(x, y, bandwidth, columns)
    # Two rows that stand for the data let the usual checks speak now, and not in a task.
    near = isinstance(bandwidth, Neighbors)
    silent: dict[str, Any] = {**options, "undefined": "nan"}
    trial = smooth_in_memory(
        **chunks.example(), bandwidth=Neighbors(1) if near else bandwidth, **silent
    )
    refused = {
        "robust": options.get("robust"),
        "by": by is not None,
        "closed": options.get("closed", "both") != "both",
        "min_samples": options.get("min_samples", 1) > 1,
        "out": options.get("out") is not None,
    }
    if at is None:
        refused["period, with no at"] = options.get("period") is not None
        refused["a fraction of Neighbors"] = near and bandwidth.is_fraction
        refused["Neighbors with the Gaussian"] = (
            near and not TRAITS[kernel_for(bandwidth, options.get("kernel"))].compact
        )
    else:
        refused["Neighbors, with at"] = near
        refused["family, with at"] = options.get("family", "gaussian") != "gaussian"
        refused["A degree above 1, with at"] = options.get("degree", 1) > 1
    for name in filter(refused.get, refused):
        raise ValueError(f"{name} needs all the samples together, so it cannot be used with Dask.")
    bandwidth = to_user_length(bandwidth, chunks.unit)
    if at is None:
        return graph.smoothed(Smoother.of(chunks, bandwidth, options), chunks)
    shape = read_queries(at, chunks.unit)[1] + trial.shape[1:]
    part = _task(sums.of_regression, bandwidth=bandwidth, at=at, options=options)
    total = merged(list(map(part, chunks.delayed())), sums.merge_lines)
    result = _task(sums.estimates, shape=shape, options=options)(total)
    return dask.array.from_delayed(result, shape, np.float64)


def density(x: Any, bandwidth: Any, *, at: Any, log: bool = False, **options: Any) -> Any:
    """The `pdf`, or with `log` the `logpdf`, of a `Density` of x at queries that are in memory.

    x is a Dask array, Series or DataFrame, in any order and any number of dimensions. The options
    are those of `Density`, but for `Neighbors` and a `boundary` other than "reflect". The result
    is a Dask array.
    """
    bandwidth = _checked(bandwidth, at)
    if isinstance(bandwidth, Neighbors) or options.get("boundary", "reflect") != "reflect":
        raise ValueError('Neighbors and a boundary other than "reflect" cannot be used with Dask.')
    for name, values in (("bandwidth", bandwidth), ("at", at)):
        check_columns(labels_of(getattr(x, "_meta", None)), name, values)
    chunks = Chunks.of(x, None, bandwidth, {"weights": options.pop("weights", None)})
    shape = read_queries(at, chunks.unit)[1]
    part = _task(sums.of_density, bandwidth=bandwidth, at=at, options={"workers": 1, **options})
    total = merged(list(map(part, chunks.delayed())), sums.merge_densities)
    return dask.array.from_delayed(_task(sums.densities, log=log)(total), shape, np.float64)
