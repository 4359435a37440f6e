"""Positions at which a curve can be tabulated."""

import numpy as np

from .._data.arrays import Rows
from .._data.coordinates import Coordinates, joined

NODES = 2048  # that are spread between the samples, if those are fewer
EVEN_NODES = 512  # that are spread along the range, so that a chord across a gap does not show


def nodes_of(x: Coordinates, period: float | None) -> tuple[Coordinates, Rows | slice]:
    """The distinct sorted x, with more between them if those are few; and each row's node."""
    starts = x.starts_of_ties()
    nodes = x if len(starts) == len(x.hi) else x.take(starts)
    if period:
        nodes = joined([Coordinates(np.zeros(1)), nodes, Coordinates(np.array([period]))])
    gaps = nodes.gaps()
    counts = (gaps / (gaps.sum() or 1) * (EVEN_NODES + 1e-3)).astype(np.intp)
    counts += 1 + NODES // len(nodes.hi)
    if nodes is x and counts.sum() == len(counts):
        return nodes, slice(None)
    firsts, gap = np.r_[0, np.cumsum(counts)], np.arange(len(gaps)).repeat(counts)
    steps = (np.arange(len(gap)) - firsts[gap]) * (gaps / counts)[gap]
    nodes = joined([nodes.take(gap).plus(steps, exact=False), nodes.take(np.array([-1]))])
    return nodes, firsts[bool(period) :][: len(starts)].repeat(np.diff(starts, append=len(x.hi)))
