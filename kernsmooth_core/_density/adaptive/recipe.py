"""What a choice keeps of a default density."""

from typing import Any, NamedTuple

import numpy as np

from ..._data.arrays import Floats
from ..._data.axis import Unit
from ..._data.coordinates import Coordinates
from ..._engine import periodic
from ..._engine.blend import Blend, Support
from ..._spec.choice import BandwidthChoice
from ..._spec.options import Options


class Frame(NamedTuple):
    """A blend's places are offsets from an origin, over a scale."""

    origin: Coordinates
    scale: float

    def places(self, x: Coordinates, period: float | None = None) -> Floats:
        """On a circle, within a turn of the origin."""
        offsets = (periodic.wrapped(x, period) if period else x).minus(self.origin)
        with np.errstate(over="ignore"):
            return offsets / self.scale

    def support(self, rows: float, bounds: Coordinates | None, boundary: str) -> Support:
        if bounds is None:
            return Support(rows)
        lower, upper = self.places(bounds).tolist()
        return Support(rows, lower, upper, boundary)

    def positions(self, places: Floats, period: float | None = None) -> Coordinates:
        """On a circle, from 0."""
        x = self.origin.plus(places * self.scale)
        return periodic.from_zero(x, period) if period else x


class Recipe(NamedTuple):
    axis: tuple[str, int]  # what x holds, and the length of its tick
    frame: Frame
    blend: Blend
    nodes: Floats  # the places at which it is exact
    rows: float  # the effective number of samples in its fits
    atoms: Coordinates  # the point masses, in order; on a circle, from 0
    jitter: float  # how far from one its samples may lie
    peak: float  # the bandwidth of the point masses

    def on_circle(self, period: float | None) -> "Recipe":
        """With its knots repeated on the turns that a place may lie on."""
        if not period:
            return self
        turn, start = period / self.frame.scale, self.blend.rungs[0].knots[0, 0]
        shifts = np.outer(np.arange(-2, 3), [turn, 0])[:, None]
        rungs = (
            rung._replace(knots=(rung.knots + shifts).reshape(-1, 2)) for rung in self.blend.rungs
        )
        return self._replace(
            frame=self.frame._replace(origin=periodic.wrapped(self.frame.origin, period)),
            blend=self.blend._replace(rungs=tuple(rungs)),
            nodes=self.nodes[(self.nodes >= start) & (self.nodes < start + turn * (1 - 1e-12))],
        )

    def stored(self) -> tuple[str, dict[str, Any]]:
        return "density", self._asdict() | {
            "frame": (tuple(self.frame.origin), self.frame.scale),
            "blend": self.blend.stored(),
            "atoms": tuple(self.atoms),
        }


def recipe_of(choice: BandwidthChoice | None, unit: Unit, options: Options) -> Recipe | None:
    """Of a choice that is adaptive, if it suits this density."""
    if choice is None or not choice.adaptive:
        return None
    if choice._blend[0] != "density":
        raise ValueError(
            "bandwidth is the adaptive choice of a regression, which says nothing of a density. "
            'Use "adaptive", or the number choice.bandwidth.'
        )
    state = choice._blend[1]
    if state["axis"] != unit[:2] or unit.axes > 1 or options.kernel != "gaussian":
        raise ValueError(
            "bandwidth is an adaptive choice for another kind of x or another kernel. Use "
            '"adaptive", or the number choice.bandwidth.'
        )
    origin, scale = state["frame"]
    return Recipe(**state)._replace(
        frame=Frame(Coordinates(*origin), scale),
        blend=Blend.restored(state["blend"]),
        atoms=Coordinates(*state["atoms"]),
    )
