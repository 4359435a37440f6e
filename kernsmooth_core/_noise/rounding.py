"""Rounding that is coarse against the noise: its error is a slow sawtooth, and looks like steps.

A rounded curve moves by one level at a time. It either flickers where it passes from one level to
the next, or climbs through many levels in a row. Real steps and pulses do neither.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._data.arrays import Floats
from .details import median_of_five

STILL = 1e-3  # of the range of the middle 90% of y: a smaller move is jitter
OFF_LEVEL = 0.2  # of a step; readings that were converted and rounded again are off by less
STRAYS = 0.05  # the share of the moves that may be of any other size than one step
JUMP = 2  # steps; noise that leaves the sawtooth standing never moves a reading further

# Noise of a third of a step moves this share of the readings, and leaves a tenth of the sawtooth.
MOST_MOVES = 0.38
MOVES_PER_DEVIATION = 2 / math.sqrt(math.pi)  # the mean distance of two standard normal values

HELD = 4  # readings in a row at one level; fewer are a flicker
FLICKERING_LEVELS, CLIMBED_LEVELS = 3, 8  # the fewest that are held, for each kind of evidence
ONWARD = 0.75  # the share of moves that keep their direction, in a climb; a random walk has 0.5
HARMONICS = 3  # of the sawtooth; they have 83% of its variance, and the rest averages out sooner


class Rounding(NamedTuple):
    step: float
    dither: float  # the deviation of the noise before rounding, in steps
    lag: int  # the samples that the curve usually takes to pass a level
    jumps: bool  # whether the curve has real ones too

    def waves(self, curve: Floats) -> Iterator[Floats]:
        """Uncorrelated parts of the error in rounding this curve, if the levels lie anywhere.

        They are the terms of the sawtooth's Fourier series, which the noise damps.
        """
        for turns in np.pi * np.arange(1, HARMONICS + 1):
            size = self.step / turns * math.exp(-2 * (turns * self.dither) ** 2) / math.sqrt(2)
            for wave in (np.cos, np.sin):
                yield size * wave(2 * turns / self.step * curve)


def rounding_of(y: Floats) -> Rounding | None:
    """For one column, in the order of x."""
    changes = np.abs(np.diff(y))
    some = np.sort(y[:: len(y) // 1000 + 1])
    moved = changes > STILL * (some[-1 - len(some) // 20] - some[len(some) // 20])
    if not 0 < np.count_nonzero(moved) < MOST_MOVES * len(moved):
        return None
    step, middles = float(np.median(changes[moved])), median_of_five(y)
    changes = np.diff(np.where(np.abs(y - middles) > 1.5 * step, middles, y)) / step  # no outliers
    places = np.flatnonzero(np.abs(changes) > OFF_LEVEL)
    moves, runs = np.rint(changes[places]), np.diff(places, append=len(changes))
    if len(places) < 2 or np.mean(np.abs(np.abs(changes[places]) - 1) > OFF_LEVEL) > STRAYS:
        return None
    levels = np.cumsum(moves)
    held = len(np.unique(lasting := levels[runs >= HELD]))
    flickers = held >= FLICKERING_LEVELS and np.median(runs) < HELD
    # A passage is all the moves in a row between the same two levels.
    passages = np.flatnonzero(np.diff(levels - moves / 2, prepend=np.inf))
    rises = np.diff(lasting)[np.diff(lasting) != 0]
    climbs = held >= CLIMBED_LEVELS and np.mean(rises[1:] * rises[:-1] > 0) > ONWARD
    if not (flickers or climbs):
        return None
    lag = int(np.median(np.diff(places[passages])))
    dither = (len(places) - len(passages)) / len(y) / MOVES_PER_DEVIATION
    return Rounding(step, dither, lag, bool(np.abs(moves).max() > JUMP)) if lag >= HELD else None
