"""A bandwidth that varies: the fits that a default mixes, and their shares along x.

src/chain/ or src/density/ chooses a blend, and src/fit/ evaluates it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._data.arrays import Floats
from .._data.axis import SMALLEST_BANDWIDTH


class Default(NamedTuple):
    """In place of a bandwidth: each series is to choose its own blend."""

    any_degree: bool


class Rung(NamedTuple):
    """One of the fits."""

    bandwidth: float
    degree: int
    knots: Floats  # rows of a place, and the share there of this fit and all narrower ones


class Support(NamedTuple):
    """Of a density, whose samples hold any mirror images."""

    rows: float = 0.0  # the effective number of samples; 0 for a curve
    lower: float = -math.inf
    upper: float = math.inf
    boundary: str = "reflect"


class Blend(NamedTuple):
    """Places are offsets from the origin. No fit sees across a jump."""

    origin: tuple[float, float]
    jumps: Floats
    rungs: tuple[Rung, ...]  # from the narrowest
    pilot: Floats  # for counts, rows of a place and the link from which each fit takes one step
    median: float  # of the local bandwidths
    any_degree: bool
    guarded: bool  # it doubts weights that their rows belie, and keeps within the range of y
    support: Support = Support()  # it is not stored

    @staticmethod
    def described(
        origin: tuple[float, float],
        jumps: bytearray,
        fits: list[tuple[float, int, bytearray]],
        pilot: bytearray,
        median: float,
        any_degree: bool,
        guarded: bool,
    ) -> "Blend":
        """As the core gives it."""
        rungs = tuple(Rung(h, p, np.frombuffer(knots).reshape(-1, 2)) for h, p, knots in fits)
        links = np.frombuffer(pilot).reshape(-1, 2)
        return Blend(origin, np.frombuffer(jumps), rungs, links, median, any_degree, guarded)

    def stored(self) -> dict[str, Any]:
        state = self._asdict() | {"rungs": [rung._asdict() for rung in self.rungs]}
        del state["support"]
        return state

    @staticmethod
    def restored(state: dict[str, Any]) -> "Blend":
        return Blend(**state)._replace(rungs=tuple(Rung(**rung) for rung in state["rungs"]))

    def with_degree(self, degree: int) -> "Blend":
        rungs = tuple(rung._replace(degree=degree) for rung in self.rungs)
        return self._replace(rungs=rungs, any_degree=False)

    def scaled(self, factor: float, least: float = 0.0) -> "Blend":
        """With the same shares for other bandwidths."""

        def new(bandwidth: float) -> float:
            return float(np.clip(max(bandwidth * factor, least), SMALLEST_BANDWIDTH, 1e308))

        rungs = tuple(rung._replace(bandwidth=new(rung.bandwidth)) for rung in self.rungs)
        return self._replace(rungs=rungs, median=new(self.median))


Blends = dict[int, Blend]  # by column of y, for those that have values
