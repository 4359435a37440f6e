"""The batches of a stream, as the core takes them, and what may be wrong with one."""

import datetime
import sys
from typing import Any, NamedTuple, NoReturn

import numpy as np

from .. import _core
from .._data.arrays import Floats, Rows, missing, refuse
from .._data.axis import ATTOSECONDS, Unit
from .._data.coordinates import Coordinates
from .._data.groups import Groups

NUMBERS = frozenset({float, int, np.float64, np.int64})
TICKS = {np.dtype(f"M8[{name}]"): size for name, size in ATTOSECONDS.items()}
LARGEST_MOMENT = 1e100  # of a y whose square a state holds, and of a ratio of its weights


def plain_position(x: Any, unit: Unit) -> tuple[float, float] | None:
    """One number or time as hi and lo, if it is of a common type and falls on a tick."""
    if type(x) in NUMBERS:
        if unit.kind != "f" or unit.measure or not abs(x) < 2.0**63:
            return None
        if isinstance(x, float):
            return x, 0.0
        whole = int(x)
    else:
        if isinstance(x, datetime.datetime) and (x.tzinfo is None) == (unit.kind == "M"):
            x = getattr(x, "asm8", None if x.tzinfo else x)  # pandas' has more digits, in UTC
            x = None if x is None or unit.kind not in "MZ" else np.datetime64(x)
        elif unit.kind != "M":
            return None
        if type(x) is not np.datetime64 or (size := TICKS.get(x.dtype)) is None:
            return None
        ticks = int.from_bytes(x.tobytes(), sys.byteorder, signed=True)
        whole, rest = divmod(ticks * size, unit.attoseconds)
        if rest or ticks == -(2**63):
            return None
    return (hi := float(whole)), float(whole - int(hi))


class Batch(NamedTuple):
    x: Coordinates | None  # None counts on from each group's last row
    y: Floats  # with a row for each x
    weights: Floats | None
    groups: Groups | None
    numbers: Rows | None  # of those groups, in the stream
    nan_policy: str

    def append_to(self, pasts: _core.Pasts, out: Floats, name: str = "x") -> None:
        """With the name "at", it only looks."""
        groups, omit = self.groups, self.nan_policy == "omit"
        if omit and self.x is not None and (absent := np.isnan(self.x.hi)).any():
            groups = (groups or Groups.whole(len(out))).without(absent)
        if groups and groups.left_out:
            out.fill(np.nan)
        hi, lo = self.x or (None, None)
        numbers, size = (groups.numbers, groups.size) if groups else (None, 1)
        table = _core.BoundTable(hi, lo, self.y, None, self.weights, numbers, size, omit)
        outcome = pasts.append(table, self.numbers, out.reshape(len(out), 1, -1), name == "at")
        if isinstance(outcome, str):
            self._replace(groups=groups)._refuse(pasts, outcome, name)

    def _refuse(self, pasts: _core.Pasts, trouble: str, name: str) -> NoReturn:
        (x, y, weights, groups, numbers, policy), largest = self, _core.largest_streamed_y
        if x is not None:
            x.check(name, policy)
        missing("y", y, policy)
        refuse("y", np.abs(y) > largest, "huge", f"A stream takes values up to {largest}.")
        if weights is not None:
            missing("weights", weights, policy)
            refuse("weights", weights < 0, "negative")
        if x is not None:
            groups = groups or Groups.whole(len(y))
            rows = np.arange(len(y)) if groups.order is None else groups.order
            rows = rows[: groups.starts[-1]]
            steps = np.r_[0, x.take(rows).gaps()]
            for group in np.flatnonzero(np.diff(groups.starts)):
                number, first = 0 if numbers is None else numbers[group], groups.starts[group]
                last = np.frombuffer(pasts.state(number * y[0].size)[0], count=2)
                steps[first] = x.take(rows[[first]]).minus(Coordinates(last[:1], last[1:]))[0]
            backward = np.zeros(len(y), bool)
            backward[rows] = steps < 0
            if name == "at" and backward.any():
                raise ValueError(
                    "at is before the last x of its series, which a stream has passed."
                )
            refuse("x", backward, "backward", "The x of a stream must not decrease.")
        if trouble in ("range", "distance"):
            raise ValueError(
                "x has a step that is too long or too short against the bandwidth for a stream's "
                "sums, which overflow; or y or a ratio of weights is beyond "
                f"{LARGEST_MOMENT} in a sum or a deviation. Rescale the problem."
            )
        raise ValueError(_core.CHANGED)
