"""What the fitted objects share: they pickle as plain arrays, and most are immutable."""

from abc import abstractmethod
from typing import Any, ClassVar, NoReturn

import numpy as np

from .._runtime.names import Public

# Formats 1 and 2 held these as tuples. The oldest lack some of the last fields.
POSITIONS = ("hi", "lo")
FIELDS = {
    "x": POSITIONS,
    "bounds": POSITIONS,
    "origin": POSITIONS,
    "unit": ("kind", "attoseconds", "axes", "zone", "measure", "library"),
    "labels": ("index", "name", "columns", "axes", "along"),
    "basis": ("centres", "widths", "normalized"),
}


def upgraded_blend(old: tuple[Any, ...], period: float | None) -> dict[str, Any]:
    """From format 2, whose knots lay on an axis with an opening at each jump, or on one turn."""
    origin, jumps, opening, rungs, median = old
    shifts, fits = np.arange(len(jumps) + 1) * opening, []
    for bandwidth, degree, knots, held in rungs:
        if period:
            knots, held = np.r_[knots - period, knots, knots + period], np.tile(held, 3)
        edges = np.c_[jumps + shifts[:-1], jumps + shifts[1:]].ravel()
        sides = np.searchsorted(edges, knots)
        inner = sides % 2 == 0
        places = np.r_[jumps.repeat(2), (knots - shifts[sides // 2])[inner]]
        table = np.c_[places, np.r_[np.interp(edges, knots, held), held[inner]]]
        order = np.argsort(np.r_[edges, knots[inner]], kind="stable")
        fits.append({"bandwidth": bandwidth, "degree": degree, "knots": table[order]})
    mixed = len({fit["degree"] for fit in fits}) > 1
    fields = {"origin": origin, "jumps": jumps, "rungs": fits, "median": median}
    return fields | {"pilot": np.empty((0, 2)), "any_degree": mixed, "guarded": False}


def upgraded_density(old: tuple[Any, ...]) -> dict[str, Any]:
    """From format 2, which was exact at every query. Its nodes are so close that the spline
    between them is too, and crowd round the knots, where the shares have kinks."""
    _, axis, bandwidths, (hi, lo), shares, rows, atoms, jitter, peak = old
    finest, scale = [np.argmin(np.log(bandwidths) @ shares)], float(bandwidths[-1])
    lo = np.zeros(len(hi)) if lo is None else lo
    origin = hi[finest], lo[finest]
    places = (hi - hi[finest] + (lo - lo[finest])) / scale
    held = np.cumsum(shares, axis=0)
    held /= held[-1]
    tails = np.geomspace(min(np.diff(places)[[0, -1]].min(), 1), 12, 40)
    edges = np.r_[places[0] - tails[::-1], places, places[-1] + tails]
    parts = (1 - np.cos(np.linspace(0, np.pi, 96, endpoint=False))) / 2
    nodes = np.unique(edges[:-1, None] + np.outer(np.diff(edges), parts))
    fits = [
        {"bandwidth": h / scale, "degree": 2, "knots": np.c_[places, row]}
        for h, row in zip(bandwidths.tolist(), held, strict=True)
    ]
    blend = {"origin": (0.0, 0.0), "jumps": np.empty(0), "rungs": fits, "median": 1.0}
    blend |= {"pilot": np.empty((0, 2)), "any_degree": False, "guarded": False}
    fields = {"axis": axis, "frame": (origin, scale), "blend": blend, "nodes": nodes, "rows": rows}
    return fields | {"atoms": atoms, "jitter": jitter, "peak": peak}


class Stored(metaclass=Public):
    PICKLE_FORMAT: ClassVar[int] = 3

    @abstractmethod
    def _state(self) -> dict[str, Any]: ...

    @abstractmethod
    def _restore(self, state: dict[str, Any]) -> None: ...

    def __getstate__(self) -> dict[str, Any]:
        return {"format": self.PICKLE_FORMAT, **self._state()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] > self.PICKLE_FORMAT:
            raise ValueError(
                f"This {type(self).__name__} was pickled in format {state['format']}, and this "
                f"version of kernsmooth-core reads format {self.PICKLE_FORMAT}. "
                "Upgrade the package."
            )
        if state["format"] < 3:
            state = state | {
                key: dict(zip(fields, state[key], strict=False))
                for key, fields in FIELDS.items()
                if state.get(key)
            }
        self._restore(state)


class Frozen(Stored):
    def __setattr__(self, name: str, value: object) -> NoReturn:
        kind = type(self).__name__
        raise AttributeError(f"A {kind} is immutable. Make a new one to change {name}.")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"A {type(self).__name__} is immutable.")
