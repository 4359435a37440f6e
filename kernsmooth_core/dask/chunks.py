"""The inputs, cut at the same rows."""

import sys
from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any, NamedTuple

import dask.array
import numpy as np
from dask.core import istask
from dask.optimization import cull
from dask.sizeof import sizeof

from .._arrays import as_array
from .._axis import as_axis
from .._pandas import labels_of, time_axis

Chunk = dict[str, Any]  # the arguments of `smooth` that have a value for each row

MERGED_AT_ONCE = 8

HELD_BYTES = 2**27  # of y, below which a cluster may as well hold all of it
RECIPE_BYTES = 2**24  # above which a graph holds the data themselves, and is no recipe for them


def is_frame(values: object) -> bool:
    return hasattr(values, "npartitions") and hasattr(values, "divisions")


def _packed(names: list[str], *parts: Any) -> Chunk:
    """As plain arrays."""
    if len({len(part) for part in parts}) > 1:
        raise ValueError(f"{', '.join(names)} must have the same rows in each partition.")
    return {
        name: as_axis(name, part) if name == "x" else as_array(name, part)
        for name, part in zip(names, parts, strict=True)
    }


def _checked_pack(names: list[str], *parts: Any) -> Chunk:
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
            if x is None or not all(
                is_frame(v) and v.npartitions == leader.npartitions for v in given.values()
            ):
                raise ValueError(
                    "With a Dask DataFrame, x and every other input must be columns or the index "
                    "of one with the same partitions."
                )
            return Chunks(given, numbers)
        rows = (leader if dask.is_dask_collection(leader) else lazy[0]).chunks[0]
        for name, values in given.items():
            values = given[name] = dask.array.asanyarray(values)
            if not values.ndim or (values.shape[0] != sum(rows) and not np.isnan(sum(rows))):
                raise ValueError(
                    f"{name} has shape {values.shape}, but there are {sum(rows)} rows."
                )
            given[name] = values.rechunk(
                {k: -1 for k in range(1, values.ndim)} | ({} if np.isnan(sum(rows)) else {0: rows})
            )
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
                v._meta if is_frame(v) else np.empty((0, *v.shape[1:]), v.dtype)
                for v in self.inputs.values()
            ),
        )
        return {
            name: np.ones((2, *meta.shape[1:]), np.int64).astype(meta.dtype)
            for name, meta in metas.items()
        } | self.numbers

    def rows(self) -> list[tuple[Any, ...]]:
        """For each chunk, its part of each input, delayed."""
        # Optimising would drop the references that keep persisted chunks alive.
        parts = [v.to_delayed(optimize_graph=not self._persisted()) for v in self.inputs.values()]
        return list(zip(*(p if isinstance(p, list) else p.ravel() for p in parts), strict=True))

    def _persisted(self) -> bool:
        distributed = sys.modules.get("distributed")
        return bool(distributed and distributed.futures_of(list(self.inputs.values())))

    def delayed(self) -> list[Any]:
        return [dask.delayed(self.packer())(*row) for row in self.rows()]

    def recipes(self, rows: list[tuple[Any, ...]]) -> "Recipes | None":
        """If the data may be large, and each chunk is made on its own, as from a file."""
        y = self.inputs["y"]
        if self._persisted() or (not is_frame(y) and y.nbytes < HELD_BYTES):
            return None
        graph = dict[Any, Any]()
        for part in rows[0]:
            graph |= dict(part.__dask_graph__())
        if sum(map(sizeof, graph.values())) > RECIPE_BYTES:
            return None
        keys, seen = [[part.key for part in row] for row in rows], set[Any]()
        for own in keys:
            tasks = {key for key, node in cull(graph, own)[0].items() if istask(node)}
            if tasks & seen:
                return None
            seen |= tasks
        return Recipes(graph, keys)

    def packer(self) -> Callable[..., Chunk]:
        return partial(_checked_pack, list(self.inputs))


class Recipes:
    """Lets a task make the parts of any chunks."""

    def __init__(self, graph: dict[Any, Any], keys: list[list[Any]]) -> None:
        self._graph, self._keys = graph, keys

    def make(self, places: Iterable[int]) -> Any:
        keys = [self._keys[place] for place in places]
        return dask.get(cull(self._graph, keys)[0], keys)


def merged(parts: list[Any], merge: Callable[[Any, Any], Any]) -> Any:
    """In a tree whose shape depends on the number of parts alone."""
    while len(parts) > 1:
        groups = (parts[i : i + MERGED_AT_ONCE] for i in range(0, len(parts), MERGED_AT_ONCE))
        parts = [dask.delayed(reduce)(merge, group) for group in groups]
    return parts[0]
