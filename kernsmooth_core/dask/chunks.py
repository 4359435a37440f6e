"""The inputs, cut at the same rows."""

import sys
from collections.abc import Callable
from functools import partial, reduce
from itertools import chain
from typing import Any, NamedTuple

import dask.array
import numpy as np
from dask.base import tokenize

from .._data.arrays import as_array
from .._data.axis import Unit, as_axis, read_axis
from .._data.libraries import is_quantity
from .._data.pandas import labels_of, time_axis
from .._data.tags import tag_of

Chunk = dict[str, Any]  # the arguments of `smooth` that have a value for each row

MERGED_AT_ONCE = 8


def is_frame(values: object) -> bool:
    return hasattr(values, "npartitions") and hasattr(values, "divisions")


def _read(name: str, values: Any) -> Any:
    return as_axis(name, values) if name == "x" else as_array(name, values)


def _packed(names: list[str], *parts: Any) -> Chunk:
    """As plain arrays."""
    if len({len(part) for part in parts}) > 1:
        raise ValueError(f"{', '.join(names)} must have the same rows in each partition.")
    return {name: _read(name, part) for name, part in zip(names, parts, strict=True)}


def _as_dask_array(name: str, values: Any) -> Any:
    if isinstance(values, dask.array.Array):
        return values
    if dask.is_dask_collection(values):  # as an xarray or a pint quantity may be
        if is_quantity(values):
            raise TypeError(f"{name} is a lazy quantity. Pass {name}.magnitude, and plain lengths.")
        data = getattr(values, "data", None)
        return _as_dask_array(name, data) if is_quantity(data) else dask.array.asanyarray(values)
    array = _read(name, values)
    # Dask's own name would be the same for the same numbers in another unit.
    return dask.array.from_array(array, name=f"{name}-{tokenize(array, tag_of(array.dtype))}")


def _together(*parts: Any) -> tuple[Any, ...]:
    return parts


def _checked_pack(names: list[str], parts: tuple[Any, ...]) -> Chunk:
    labels_of(**{"x": None, **dict(zip(names, parts, strict=True))})
    return _packed(names, *parts)


class Chunks(NamedTuple):
    inputs: dict[str, Any]  # Dask collections
    numbers: dict[str, Any]  # trials or an exposure that is the same for every row

    @staticmethod
    def of(x: Any, y: Any, bandwidth: object, columns: dict[str, Any]) -> "Chunks":
        leader = x if y is None else y
        if x is None and is_frame(y) and time_axis(None, y._meta, bandwidth) is not None:
            x = y.index
        given = {
            name: value for name, value in {"x": x, "y": y, **columns}.items() if value is not None
        }
        numbers = {
            name: given.pop(name) for name in ("trials", "exposure") if np.isscalar(given.get(name))
        }
        lazy = [values for values in given.values() if dask.is_dask_collection(values)]
        if not lazy:
            raise TypeError(
                "x or y must be a Dask collection. For arrays in memory, use ks.smooth."
            )
        if any(map(is_frame, lazy)):
            if x is None:
                raise ValueError(
                    "x must be given for a Dask DataFrame, which cannot count its rows."
                )
            if not all(is_frame(v) and v.npartitions == leader.npartitions for v in given.values()):
                raise ValueError(
                    "With a Dask DataFrame, x and every other input must be columns or the index "
                    "of one with the same partitions."
                )
            return Chunks(given, numbers)
        first = leader if dask.is_dask_collection(leader) else lazy[0]
        rows = _as_dask_array("x" if first is x else "y", first).chunks[0]
        counted = not np.isnan(sum(rows))
        for name, values in given.items():
            values = _as_dask_array(name, values)
            if not values.ndim or (
                counted and values.shape[0] < np.inf and len(values) != sum(rows)
            ):
                raise ValueError(
                    f"{name} has shape {values.shape}, but there are {sum(rows)} rows."
                )
            if counted == np.isnan(values.shape[0]) or not (
                counted or (x is not None and values.numblocks[0] == len(rows))
            ):
                raise ValueError(
                    "The sizes of some chunks are unknown, so their rows cannot be counted or "
                    "paired. Call compute_chunk_sizes() on those arrays first."
                )
            whole_rows = {k: -1 for k in range(1, values.ndim)}
            given[name] = values.rechunk(whole_rows | ({0: rows} if counted else {}))
        if x is None:
            given["x"] = dask.array.arange(sum(rows), chunks=(rows,), dtype=np.float64)
        if y is not None and given["x"].shape[1:] not in ((), (1,)):
            raise ValueError("x must have one dimension to be smoothed with Dask.")
        return Chunks(given, numbers)

    def example(self) -> Chunk:
        """Two rows of the right kinds."""
        metas = _packed(
            list(self.inputs),
            *(
                v._meta if is_frame(v) else np.empty_like(v._meta, shape=(0, *v.shape[1:]))
                for v in self.inputs.values()
            ),
        )
        return {
            name: np.ones((2, *meta.shape[1:]), np.int64).astype(meta.dtype)
            for name, meta in metas.items()
        } | self.numbers

    @property
    def unit(self) -> Unit:
        return read_axis("x", self.example()["x"])[1]

    def joint(self) -> Any:
        """One collection whose chunks are tuples of the inputs' parts. If each input were optimised
        alone, Dask might merge its files into partitions of its own."""
        inputs = list(self.inputs.values())
        if is_frame(inputs[0]):
            from dask.dataframe import map_partitions

            plain = {"enforce_metadata": False, "align_dataframes": False}
            return map_partitions(_together, *inputs, meta=(None, float), **plain)
        pairs = chain.from_iterable((v, (0, 1 + k)[: v.ndim]) for k, v in enumerate(inputs))
        return dask.array.blockwise(
            _together, (0,), *pairs, concatenate=True, align_arrays=False, meta=np.empty(0)
        )

    @property
    def persisted(self) -> bool:
        distributed = sys.modules.get("distributed")
        return bool(distributed and distributed.futures_of(list(self.inputs.values())))

    def parts(self) -> list[Any]:
        """For each chunk, its parts, delayed."""
        # Optimising would drop the references that keep persisted chunks alive.
        return list(self.joint().to_delayed(optimize_graph=not self.persisted))

    def delayed(self) -> list[Any]:
        return list(map(dask.delayed(self.packer(), pure=True), self.parts()))

    def packer(self) -> Callable[..., Chunk]:
        return partial(_checked_pack, list(self.inputs))


def merged(parts: list[Any], merge: Callable[[Any, Any], Any]) -> Any:
    """In a tree whose shape depends on the number of parts alone."""
    while len(parts) > 1:
        groups = (parts[i : i + MERGED_AT_ONCE] for i in range(0, len(parts), MERGED_AT_ONCE))
        parts = [dask.delayed(reduce, pure=True)(merge, group) for group in groups]
    return parts[0]
