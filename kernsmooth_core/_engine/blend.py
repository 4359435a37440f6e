"""A bandwidth that varies: the fits that a default curve mixes, and their shares along x.

src/chain/ chooses a blend, and src/fit/ evaluates it.
"""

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


class Blend(NamedTuple):
    """Places are offsets from the origin. No fit sees across a jump."""

    origin: tuple[float, float]
    jumps: Floats
    rungs: tuple[Rung, ...]  # from the narrowest
    pilot: Floats  # for counts, rows of a place and the link from which each fit takes one step
    median: float  # of the local bandwidths
    any_degree: bool
    guarded: bool  # it doubts weights that their rows belie, and keeps within the range of y

    def stored(self) -> dict[str, Any]:
        return self._asdict() | {"rungs": [rung._asdict() for rung in self.rungs]}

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
