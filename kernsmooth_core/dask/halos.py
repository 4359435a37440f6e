"""Smooths a sorted series chunk by chunk, each with the rows beside it that its windows reach.

A halo is measured in x, so it may span any number of chunks. A first pass cuts the two ends from
each chunk, and those are handed along in each direction, trimmed as they go.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import dask.array
import numpy as np

from .. import _core
from .._arrays import Flags
from .._axis import as_distance, read_axis
from .._pandas import labels_of
from .._smooth import smooth as smooth_in_memory
from .._window import Neighbors
from .chunks import Chunk, Chunks, is_frame

WEIGHTED_REACH = 60  # bandwidths of a Gaussian, which allow for any ratio of two weights
FIRST_LOOK = 1024  # rows at the end of a chunk; it doubles until the halo is within it


class Window(NamedTuple):
    bandwidth: Any
    gaussian: bool
    degree: int

    def end(self, chunk: Chunk, last: bool) -> Chunk:
        """The rows at one end that any query beyond it may need."""
        size, look = len(chunk["x"]), FIRST_LOOK
        while True:
            rows = (
                np.arange(max(size - look, 0), size)[::-1] if last else np.arange(min(look, size))
            )
            part = {name: values[rows] for name, values in chunk.items()}
            needed = self._needed(part)
            if look >= size or (needed is not None and not needed[-1]):
                rows = np.sort(rows if needed is None else rows[needed])
                return {name: values[rows] for name, values in chunk.items()}
            look *= 4

    def _needed(self, part: Chunk) -> Flags | None:
        """For rows that lead inwards from an end. None if they are too few to tell."""
        x, unit = read_axis("x", part["x"])
        known = ~np.isnan(x.hi)
        present = (
            ~np.isnan(part["y"].astype(np.float64).reshape(len(known), -1 if len(known) else 1).T)
            & known
        )
        for name in part.keys() - {"x", "y"}:
            present &= part[name] > 0
        near, anchor = (
            isinstance(self.bandwidth, Neighbors),
            int(np.argmax(known)) if known.any() else 0,
        )
        for rows in map(np.flatnonzero, present):
            # One sample more than a window holds keeps a chunk with no values of its own defined.
            count = int(self.bandwidth.size) if near else self.degree + 1
            rows = rows if near or not len(rows) else rows[x.take(rows).starts_of_ties()]
            if len(rows) < count:
                return None
            anchor = max(anchor, rows[count - 1])
        reach = 0.0 if near else as_distance("bandwidth", self.bandwidth, unit)
        if self.gaussian:
            reach *= WEIGHTED_REACH if len(part) > 2 else _core.full_reach[self.degree]
        beyond = np.abs(x.minus(x.take(np.array([anchor])))) > reach * (1 + 1e-9)
        beyond[:anchor] = False
        return ~np.logical_or.accumulate(beyond)


def _joined(*chunks: Chunk | None) -> Chunk:
    parts = [chunk for chunk in chunks if chunk is not None]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _check_order(chunk: Chunk) -> None:
    x = read_axis("x", chunk["x"])[0]
    if (
        len(x.hi)
        and not x.survey()[1]
        and (x.take(np.flatnonzero(~np.isnan(x.hi))).gaps() < 0).any()
    ):
        raise ValueError("x must be sorted across all chunks. For unsorted data, give `at`.")


def _ends(window: Window, pack: Callable[..., Chunk], load: Any) -> tuple[Chunk, Chunk]:
    chunk = pack(*load())
    return window.end(chunk, False), window.end(chunk, True)


def _handed_on(window: Window, last: bool, halo: Chunk | None, ends: tuple[Chunk, Chunk]) -> Chunk:
    """The halo on the far side of a chunk, from that on its near side."""
    return window.end(_joined(halo, ends[1]) if last else _joined(ends[0], halo), last)


def _part(chunk: Chunk, rows: slice) -> Chunk:
    return {name: values[rows] for name, values in chunk.items()}


def _between(
    arguments: dict[str, Any], before: Chunk | None, chunk: Chunk, after: Chunk | None
) -> Any:
    begin, size = 0 if before is None else len(before["x"]), len(chunk["x"])
    if not size:
        return np.empty(chunk["y"].shape)
    _check_order(rows := _joined(before, chunk, after))
    return smooth_in_memory(**rows, **arguments)[begin : begin + size]


def _smoothed(
    window: Window,
    arguments: dict[str, Any],
    pack: Callable[..., Chunk],
    load: Any,
    *halos: Chunk | None,
) -> Any:
    parts = load()
    chunk, (before, after) = pack(*parts), halos
    # The ends of the halos have no say in what is undefined.
    silent: dict[str, Any] = {**arguments, "undefined": "nan"}
    head, tail = (len(window.end(chunk, last)["x"]) for last in (False, True))
    if min(head, tail) and 4 * (head + tail) < len(chunk["x"]):  # only the ends need copying
        _check_order(chunk)
        values = smooth_in_memory(**chunk, **silent)
        inner = window.end(_part(chunk, slice(head, None)), False)
        values[:head] = _between(silent, before, _part(chunk, slice(head)), inner)
        inner = window.end(_part(chunk, slice(-tail)), True)
        values[-tail:] = _between(silent, inner, _part(chunk, slice(-tail, None)), after)
    else:
        values = _between(silent, before, chunk, after)
    if arguments.get("undefined") != "nan" and np.isnan(values.min(initial=0)):
        smooth_in_memory(**_joined(before, chunk, after), **arguments, at=chunk["x"])
    labels = labels_of(None, parts[list(chunk).index("y")])
    return labels.attach(values) if labels else values


def smooth(chunks: Chunks, bandwidth: Any, options: dict[str, Any]) -> Any:
    kernel = options.get("kernel") or (
        "tricube" if isinstance(bandwidth, Neighbors) else "gaussian"
    )
    window = Window(
        bandwidth, getattr(kernel, "name", kernel) == "gaussian", options.get("degree", 1)
    )
    pack, loaders = chunks.packer(), chunks.loaders()
    ends = list(map(dask.delayed(partial(_ends, window, pack)), loaders))
    befores, afters = [None], [None]
    for forward, backward in zip(ends[:-1], ends[:0:-1], strict=True):
        befores.append(dask.delayed(partial(_handed_on, window, True))(befores[-1], forward))
        afters.append(dask.delayed(partial(_handed_on, window, False))(afters[-1], backward))
    task = dask.delayed(
        partial(_smoothed, window, {"bandwidth": bandwidth, **options, **chunks.numbers}, pack)
    )
    parts = list(map(task, loaders, befores, afters[::-1]))
    y = chunks.inputs["y"]
    if is_frame(y):
        from dask.dataframe import from_delayed

        return from_delayed(
            parts, y._meta.astype(np.float64), y.divisions if y.known_divisions else None
        )
    blocks = zip(parts, y.chunks[0], strict=True)
    return dask.array.concatenate(
        [dask.array.from_delayed(part, (size, *y.shape[1:]), np.float64) for part, size in blocks]
    )
