"""Rounding that is coarse against the noise: its error is a slow sawtooth."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._data.arrays import Floats

MOVES_PER_DEVIATION = 2 / math.sqrt(math.pi)  # the mean distance of two standard normal values
HARMONICS = 3  # of the sawtooth; they have 83% of its variance, and the rest averages out sooner


class Rounding(NamedTuple):
    step: float
    dither: float  # the deviation of the noise before rounding, in steps
    lag: int  # the samples that the curve usually takes to pass a level

    def waves(self, curve: Floats) -> Iterator[Floats]:
        """Uncorrelated parts of the error in rounding this curve, if the levels lie anywhere.

        They are the terms of the sawtooth's Fourier series, which the noise damps.
        """
        for turns in np.pi * np.arange(1, HARMONICS + 1):
            size = self.step / turns * math.exp(-2 * (turns * self.dither) ** 2) / math.sqrt(2)
            for wave in (np.cos, np.sin):
                yield size * wave(2 * turns / self.step * curve)


def rounding_of(y: Floats, step: float) -> Rounding:
    """For one column, in the order of x."""
    moves = np.rint(np.diff(y) / step)
    places = np.flatnonzero(moves)
    # A passage is all the moves in a row between the same two levels.
    edges = np.cumsum(moves[places]) - moves[places] / 2
    passages = places[np.flatnonzero(np.diff(edges, prepend=np.inf))]
    dither = (len(places) - len(passages)) / len(y) / MOVES_PER_DEVIATION
    return Rounding(
        step, dither, int(np.median(np.diff(passages, append=len(y) + 1))) if len(places) else 1
    )
