"""Smooths one chunk of a sorted series, with the rows beside it that its windows reach in x."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._data.arrays import Flags, Floats
from .._data.axis import as_distance, read_axis
from .._data.containers import common_dtype
from .._data.pandas import Labels, labels_of
from .._regression.functions import smooth as smooth_in_memory
from .._spec.kernel import TRAITS, Traits
from .._spec.options import kernel_for
from .._spec.results import AtRows
from .._spec.window import Neighbors
from .chunks import Chunk, Chunks

FIRST_LOOK = 1024  # rows at the end of a chunk; it grows until the halo is within it

Make = Callable[[range], Any] | None  # gives the parts of the chunks at these places


class Halo(NamedTuple):
    rows: Chunk
    closed: bool  # no row further in is needed


class HaloWindow(NamedTuple):
    bandwidth: Any
    traits: Traits
    degree: int

    def end(self, chunk: Chunk, last: bool) -> Halo:
        """The rows at one end that any query beyond it may need."""
        size, look = len(chunk["x"]), FIRST_LOOK
        while True:
            needed = self._needed(_part(chunk, slice(-1, -1 - look, -1) if last else slice(look)))
            closed = needed is not None and not needed[-1]
            if closed or look >= size:
                count = size if needed is None else np.count_nonzero(needed)
                rows = _part(chunk, slice(size - count, size) if last else slice(count))
                return Halo({name: values.copy() for name, values in rows.items()}, closed)
            look *= 4

    def extended(self, last: bool, halo: Halo, *further: Chunk) -> Halo:
        """With rows from further away, the nearest chunk first."""
        if halo.closed:
            return halo
        return self.end(_joined(*[halo.rows, *further][:: -1 if last else 1]), last)

    def _needed(self, part: Chunk) -> Flags | None:
        """For rows that lead inwards from an end. None if they are too few to tell."""
        x, unit = read_axis("x", part["x"])
        known = ~np.isnan(x.hi)
        columns = part["y"].astype(np.float64).reshape(len(known), -1 if len(known) else 1).T
        present = ~np.isnan(columns) & known
        for name in part.keys() - {"x", "y"}:
            present &= part[name] > 0
        near = isinstance(self.bandwidth, Neighbors)
        anchor = int(np.argmax(known)) if known.any() else 0
        for rows in map(np.flatnonzero, present):
            # One sample more than a window holds keeps a chunk with no values of its own defined.
            count = int(self.bandwidth.size) if near else self.degree + 1
            if near and len(rows):  # a window that reaches a tie at the end has all of it
                count += int((x.take(rows).minus(x.take(rows[:1])) == 0).sum())
            rows = rows if near or not len(rows) else rows[x.take(rows).starts_of_ties()]
            if len(rows) < count:
                return None
            anchor = max(anchor, rows[count - 1])
        reach = 0.0 if near else as_distance("bandwidth", self.bandwidth, unit)
        reach *= self.traits.reach(
            _core.weighted_reach if len(part) > 2 else _core.full_reach[self.degree]
        )
        beyond = np.abs(x.minus(x.take(np.array([anchor])))) > reach * (1 + 1e-9)
        beyond[:anchor] = False
        return ~np.logical_or.accumulate(beyond)


def _joined(*chunks: Chunk | None) -> Chunk:
    parts = [chunk for chunk in chunks if chunk is not None]
    columns = {name: [part[name] for part in parts] for name in parts[0]}
    return {name: np.concatenate(rows, dtype=common_dtype(rows)) for name, rows in columns.items()}


def _check_order(chunk: Chunk) -> None:
    x = read_axis("x", chunk["x"])[0]
    if (
        len(x.hi)
        and not x.survey()[1]
        and (x.take(np.flatnonzero(~np.isnan(x.hi))).gaps() < 0).any()
    ):
        raise ValueError("x must be sorted across all chunks. For unsorted data, give `at`.")


def _part(chunk: Chunk, rows: slice) -> Chunk:
    return {name: values[rows] for name, values in chunk.items()}


class Begun(NamedTuple):
    """A chunk whose ends, or else all of whose rows, await the halos."""

    labels: Labels | None
    first: Chunk
    values: Floats | None = None
    inner: tuple[Chunk, Chunk] | None = None  # the halos of the two ends within the chunk
    last: Chunk | None = None


class Smoother(NamedTuple):
    window: HaloWindow
    arguments: dict[str, Any]
    pack: Callable[..., Chunk]

    @staticmethod
    def of(chunks: Chunks, bandwidth: Any, options: dict[str, Any]) -> "Smoother":
        kernel = kernel_for(bandwidth, options.get("kernel"))
        window = HaloWindow(bandwidth, TRAITS[kernel], options.get("degree", 1))
        arguments = {"bandwidth": bandwidth, **options, **chunks.numbers}
        return Smoother(window, arguments, chunks.packer())

    def begin(self, parts: Any) -> tuple[Begun, Halo, Halo]:
        """With the halos that it gives to the chunks before and after it."""
        chunk, end = self.pack(parts), self.window.end
        labels = labels_of(None, parts[list(chunk).index("y")])
        first, last = end(chunk, False), end(chunk, True)
        head, tail = len(first.rows["x"]), len(last.rows["x"])
        if min(head, tail) and 4 * (head + tail) < len(chunk["x"]):
            _check_order(chunk)
            silent: dict[str, Any] = {**self.arguments, "undefined": "nan"}
            values = smooth_in_memory(**chunk, **silent)
            after = end(_part(chunk, slice(head, None)), False)
            before = end(_part(chunk, slice(-tail)), True)
            quiet = self.arguments.get("undefined") == "nan" or values[head:-tail].min() > -np.inf
            if quiet and after.closed and before.closed:
                begun = Begun(labels, first.rows, values, (after.rows, before.rows), last.rows)
                return begun, first, last
        return Begun(labels, chunk), first, last

    def handed_on(self, last: bool, further: Halo | None, halo: Halo) -> Halo:
        return halo if further is None else self.window.extended(last, halo, further.rows)

    def _completed(self, last: bool, halo: Halo | None, make: Make, places: range) -> Chunk | None:
        step = 1
        while halo and not halo.closed and make and places:
            halo = self.window.extended(last, halo, *map(self.pack, make(places[:step])))
            places, step = places[step:], 2 * step
        return halo.rows if halo else None

    def _between(self, before: Chunk | None, chunk: Chunk, after: Chunk | None) -> Any:
        if not len(chunk["x"]):
            return np.empty(chunk["y"].shape)
        _check_order(rows := _joined(before, chunk, after))
        at: Any = AtRows(np.arange(len(chunk["x"])) + (len(before["x"]) if before else 0))
        return smooth_in_memory(**rows, **self.arguments, at=at)

    def finish(
        self,
        begun: Begun,
        left: Halo | None,
        right: Halo | None,
        make: Make,
        place: int,
        count: int,
    ) -> Any:
        before = self._completed(True, left, make, range(place - 2, -1, -1))
        after = self._completed(False, right, make, range(place + 2, count))
        if begun.inner is None or begun.last is None:
            values = self._between(before, begun.first, after)
        else:
            values = np.require(begun.values, requirements="W")  # a retry writes the same again
            values[: len(begun.first["x"])] = self._between(before, begun.first, begun.inner[0])
            values[-len(begun.last["x"]) :] = self._between(begun.inner[1], begun.last, after)
        return begun.labels.attach(values) if begun.labels else values
