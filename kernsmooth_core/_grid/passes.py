"""Local means and planes of fields, from one pass along each axis for each sum.

Arrays have a field to each index of their first axis. They are worked in slabs that fit the cache.
"""

import math
from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from .. import _core
from .._data.arrays import Floats
from .._spec.options import Options
from .bands import FULL_DEPTH, ROWS, BandedMatrix, GridLine, Sums, taps_of

SLAB = 2**16  # cells
MOST_TAPS = 2**17  # of a matrix at once, or as many as there are cells
MEAN_DEPTH = (
    27.0  # the log-weight that a mean of complete fields needs; a plane or a hole needs more
)
MOST_CANCELLED = 1e3  # of the mean square distance along an axis, over its variance
MOST_TAIL = 2e-11  # of the weight, that all the axes leave out


def _slabs(shape: tuple[int, ...]) -> Iterator[tuple[slice, slice]]:
    """Whole fields, or some rows of one."""
    fields, rows, each = shape[0], shape[1], math.prod(shape[2:])
    count, step = max(SLAB // (rows * each), 1), max(SLAB // each // ROWS, 1) * ROWS
    step = rows if rows * each <= SLAB else step
    for field in range(0, fields, count):
        for row in range(0, rows, step):
            yield slice(field, field + count), slice(row, min(row + step, rows))


def _to_nodes(values: Floats, sums: list[Sums], workers: int | None) -> Floats:
    for axis, one in enumerate(sums, 1):
        values = one.down.times(values, axis, workers) if one.down else values
    return values


def _line_bands(
    sums: Sums, degree: int, gradient: bool, axes: int
) -> tuple[BandedMatrix, BandedMatrix | None] | None:
    """The mean along an axis of a complete field, and its line's slope or what that adds to it.
    None if they would lose too many digits."""
    mass, band = sums.totals[0], sums.bands[0]
    means, tail = band._replace(taps=band.taps / band.each_row(mass)), sums.tail / mass
    if not degree:
        return (means, None) if tail.max() * axes < MOST_TAIL else None
    mean, square = sums.totals[1] / mass, sums.totals[2] / mass
    variance = square - mean * mean
    cancelled = (square + bool(sums.down)) / MOST_CANCELLED
    if not (variance > cancelled + tail * sums.tail_square / MOST_TAIL).all():
        return None
    slopes = sums.bands[1].taps - band.each_row(mean) * band.taps
    slopes *= band.each_row((1 / sums.unit if gradient else -mean) / (mass * variance))
    return means, band._replace(taps=slopes)


def _fit_complete(lines: list[GridLine], values: Floats, options: Options, out: Floats) -> bool:
    """With equal weights the axes are uncorrelated, so a plane is the mean and a line along each.
    `out` has a first axis for the slopes of a gradient. False if the axes do not allow this way."""
    depth, workers = FULL_DEPTH if options.degree else MEAN_DEPTH, options.workers
    sums = [Sums(line, options.kernel, options.degree, depth) for line in lines]
    found = [_line_bands(one, options.degree, bool(options.derivative), len(sums)) for one in sums]
    if len(pairs := [pair for pair in found if pair]) < len(found):
        return False
    values = _to_nodes(values, sums, workers)
    for fields, rows in _slabs(out.shape[1:]):
        mean = values[fields]
        parts: list[Floats] = []  # the slopes so far, or else the estimate
        for axis, (means, slopes) in enumerate(pairs, 1):
            if axis == 1:
                means, slopes = means.part(rows), slopes and slopes.part(rows)
            last = axis == len(pairs)
            rooms: list[Any] = list(out[:, fields, rows]) if last else [None] * len(pairs)
            parts = [means.times(part, axis, workers, rooms[i]) for i, part in enumerate(parts)]
            if slopes and options.derivative:
                parts.append(slopes.times(mean, axis, workers, rooms[len(parts)]))
            elif slopes and parts:
                slopes.times(mean, axis, workers, parts[0], adds=True)
            elif slopes:
                parts = [means._replace(taps=means.taps + slopes.taps).times(mean, axis, workers)]
            if not (last and slopes):
                mean = means.times(mean, axis, workers, rooms[0])
    return True


def _weighed(values: Floats, weights: Floats | None, part: Any) -> Floats:
    """The weights of some cells, and their products with the values."""
    out, given = (
        np.empty((2, *values[part].shape)),
        None if weights is None else weights[part].ravel(),
    )
    _core.weigh_cells(values[part].ravel(), given, out.reshape(2, -1))
    return out


def _fit_weighted(
    lines: list[GridLine], values: Floats, weights: Floats | None, options: Options, out: Floats
) -> None:
    """For holes, or weights of at most 1. It writes NaN where it is in doubt."""
    sums = [Sums(line, options.kernel, options.degree, FULL_DEPTH) for line in lines]
    axes, workers = len(sums), options.workers
    basis = np.eye(axes + 1, dtype=int)[: 1 + axes * options.degree, 1:]
    pairs = sorted(combinations_with_replacement(range(len(basis)), 2), key=lambda pair: pair[::-1])
    # What each sum is of, and its power along each axis.
    wanted = [(0, *(basis[j] + basis[k]).tolist()) for j, k in pairs]
    wanted += [(1, *powers) for powers in basis.tolist()]
    masses = np.array([one.totals[0].max() for one in sums])
    tail = float(masses.prod() * ([one.tail for one in sums] / masses).sum())
    tails = tail * np.array([1, *(max(one.tail_square, 1) for one in sums)])[: len(basis)]
    cancelled = np.array([0.0, *(bool(one.down) for one in sums)])[: len(basis)]
    nodes = None
    if sums[0].down:
        nodes = [_to_nodes(each, sums, workers) for each in _weighed(values, weights, ...)]
    room = np.empty(0)
    for fields, rows in _slabs(out.shape[1:]):
        target = out[:, fields, rows]
        room = room if len(room) else np.empty(len(wanted) * target[0].size)
        totals = room[: len(wanted) * target[0].size].reshape(len(wanted), *target.shape[1:])
        first = [band.part(rows) for band in sums[0].bands]
        if nodes:
            sources = [each[fields] for each in nodes]
        else:  # just the rows that the slab reads
            starts, lengths = first[0].starts, first[0].lengths
            part = fields, slice(starts[0], (starts + lengths).max())
            sources = [_to_nodes(each, sums, workers) for each in _weighed(values, weights, part)]
            first = [band._replace(starts=starts - starts[0]) for band in first]
        held: dict[tuple[int, ...], Floats] = {(0,): sources[0], (1,): sources[1]}
        for axis, one in enumerate(sums, 1):
            bands = first if axis == 1 else one.bands
            keys = dict.fromkeys(key[: axis + 1] for key in wanted)
            held = {
                key: bands[key[-1]].times(
                    held[key[:-1]], axis, workers, totals[i] if axis == axes else None
                )
                for i, key in enumerate(keys)
            }
        _core.solve_cells(
            totals.reshape(len(totals), -1),
            tails,
            cancelled,
            target.reshape(len(target), -1),
            gradient=bool(options.derivative),
            extrapolate=options.extrapolate,
        )
    for slopes, one in zip(out if options.derivative else (), sums, strict=False):
        slopes /= one.unit


def fit_sums(
    lines: list[GridLine],
    values: Floats,
    weights: Floats | None,
    holes: bool,
    options: Options,
    out: Floats,
) -> bool:
    """Returns whether it surely wrote no NaN. A long axis with a wide window goes in stretches."""
    axis = int(np.argmax(values.shape[1:]))
    line, sure = lines[axis], True
    taps = taps_of(line, options.kernel, options.degree)
    step = max(max(MOST_TAPS, values.size) // taps // ROWS, 1) * ROWS
    for start in range(line.own.start, line.own.stop, step):
        own = slice(start, min(start + step, line.own.stop))
        some = [each._replace(own=own) if k == axis else each for k, each in enumerate(lines)]
        target = out.swapaxes(0, axis + 2)[start - line.own.start :][:step].swapaxes(0, axis + 2)
        room = out if own == line.own else np.empty(target.shape)
        if holes or weights is not None or not _fit_complete(some, values, options, room):
            _fit_weighted(some, values, weights, options, room)
            sure = False
        if room is not out:
            target[...] = room
    return sure
