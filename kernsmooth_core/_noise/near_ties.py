"""Positions that differ only by rounding or by a tiny jitter. A selector must see them as ties."""

import math

import numpy as np

from .._data.arrays import Floats, Rows
from .._data.coordinates import Coordinates
from .._data.samples import Samples
from .summary import FEWEST_STEPS, ON_STEPS, ROUNDED, ROUNDING, quantile_by_weight

# Arithmetic leaves a constant on a few values: two for each power of two that its operands pass.
# They span a few steps of the coarsest rounding, which is the widest gap between them.
MOST_VALUES, FEW_STEPS = 64, 4
MOST_CONSTANTS = 16  # that are looked for; more are found as jitter

# A difference of large numbers, or of float32, has few digits. It counts as rounded off if it
# is uncertain by less than this, both against its size and outright: halves and eighths are data.
CANCELLED = 2.0**-10

# The range of a cluster, over the step to the next. On an even grid, jitter may have a deviation of
# about 0.003 steps; the narrowest teeth of Marron and Wand's combs have ten times that.
JITTER_ON_GRID, JITTER_ANYWHERE = 0.025, 1e-4
CLEAR_OCTAVES = 3  # above the gaps within clusters, which hold few gaps between them
MOST_IN_ONE = 0.98  # the share of the samples in one cluster, which leaves some to show the steps
MOST_SKIPPED = 8  # steps of a grid, between two clusters that count as evidence of it


def with_near_ties_joined(samples: Samples) -> Samples:
    """For samples in order, which they stay. Each column of x is treated alone."""
    hi, lo = samples.x
    if samples.x.axes == 1:
        return samples._replace(x=joined_near_ties(samples.x))
    columns, changed = [], False
    for axis in range(samples.x.axes):
        column = Coordinates(hi[:, axis].copy(), None if lo is None else lo[:, axis].copy())
        order = column.order(1)
        after = joined_near_ties(before := column.take(order))
        changed |= after is not before
        columns.append(after.take(np.argsort(order)))
    lows = [column.lo for column in columns if column.lo is not None]
    x = Coordinates(
        np.column_stack([c.hi for c in columns]), np.column_stack(lows) if lows else None
    )
    return samples._replace(x=x).in_order(1) if changed else samples


def joined_near_ties(x: Coordinates) -> Coordinates:
    """Sorted positions, with each cluster of near ties moved to its middle member."""
    for find in (_rounded_off, _jittered):
        if (starts := find(x, x.gaps())) is not None:
            sizes = np.diff(starts, append=len(x.hi))
            x = x.take((starts + sizes // 2).repeat(sizes))
    return x


def _rounded_off(x: Coordinates, gaps: Floats) -> Rows | None:
    """Where the clusters start, if x is a few constants with errors of floating point."""
    if x.lo is not None or np.count_nonzero(gaps) > MOST_CONSTANTS * MOST_VALUES:
        return None
    starts = x.starts_of_ties()
    values, repeated = x.hi[starts], len(x.hi) >= ROUNDED * len(starts)
    close = np.diff(values) <= CANCELLED * np.abs(values[1:])
    edges = np.flatnonzero(np.diff(close, prepend=False, append=False))
    firsts, lasts = edges[::2], edges[1::2]
    if not repeated:  # only the last bits can then be errors
        tight = values[lasts] - values[firsts] <= FEW_STEPS * np.spacing(np.abs(values[firsts]))
        firsts, lasts = firsts[tight], lasts[tight]
    kept = np.ones(len(starts), bool)
    for first, last in zip(firsts, lasts + 1, strict=True):
        kept[first + 1 : last] = not _is_one_constant(values[first:last], repeated)
    return None if kept.all() else starts[kept]


def _is_one_constant(values: Floats, repeated: bool) -> bool:
    span, size = values[-1] - values[0], abs(values[0])
    if size < 2.0**64 and (values == np.rint(values)).all():  # counts and times are exact
        return False
    if span <= FEW_STEPS * np.spacing(size):
        return True
    if not repeated or len(values) > MOST_VALUES or span > FEW_STEPS * np.diff(values).max():
        return False
    last_digit = np.ldexp(1.0, np.frexp(span / FEW_STEPS)[1] - 1)
    cancelled = span <= CANCELLED * min(size, 1) and not np.fmod(values[[0, -1]], last_digit).any()
    return bool(cancelled or span <= ROUNDING * size)


def _jittered(x: Coordinates, gaps: Floats) -> Rows | None:
    """Where the clusters start, if the gaps are of two sizes far apart: jitter, and steps."""
    octaves = np.frexp(gaps[gaps > 0])[1]
    if not len(octaves):
        return None
    least = int(octaves.min())
    counts = np.bincount(octaves - least)
    above = np.r_[len(octaves) - np.cumsum(counts), np.zeros(CLEAR_OCTAVES, np.intp)]
    for octave in np.flatnonzero(counts)[::-1]:
        clusters = above[octave] + 1
        if len(x.hi) < ROUNDED * clusters:
            break
        if clusters > 2 and 2 * above[octave + CLEAR_OCTAVES] >= above[octave]:
            starts: Rows = np.r_[
                0, 1 + np.flatnonzero(gaps >= math.ldexp(1.0, int(least + octave)))
            ]
            if _are_steps(x, starts):
                return starts
    return None


def _are_steps(x: Coordinates, starts: Rows) -> bool:
    """Whether the clusters are values that x was rounded to, and not narrow peaks."""
    sizes = np.diff(starts, append=len(x.hi))
    strays, starts, sizes = np.count_nonzero(sizes == 1), starts[sizes > 1], sizes[sizes > 1]
    # One broad cluster beside a few far ones is a bulk with outliers.
    if len(starts) < 3 or sizes.max() > MOST_IN_ONE * len(x.hi):
        return False
    # A cluster counts for no more than its neighbour, so that one narrow peak proves nothing.
    trust = np.minimum(sizes[1:], sizes[:-1]).astype(np.float64)
    if trust.sum() < (ROUNDED - 1) * strays:
        return False
    steps = x.take(starts + sizes // 2).gaps()
    step = quantile_by_weight(steps, trust, 0.499)
    ranges = x.take(starts + sizes - 1).minus(x.take(starts))
    jitter = quantile_by_weight(ranges, sizes.astype(np.float64), ON_STEPS)
    if not 0 < jitter <= JITTER_ON_GRID * step:  # with none, the ties are plain already
        return False
    if jitter <= JITTER_ANYWHERE * step and len(starts) >= FEWEST_STEPS:
        return True
    steps = np.minimum(steps, (MOST_SKIPPED + 0.5) * step)
    multiples = np.maximum(np.rint(steps / step), 1)
    even = np.abs(steps - multiples * step) <= 2 * jitter
    return bool(np.count_nonzero(even) > 1 and trust[even].sum() >= ON_STEPS * trust.sum())
