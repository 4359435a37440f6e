"""Positions and lengths on the x axis, back in the kind of value that x holds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.arrays import Floats
from .._data.axis import ATTOSECONDS, Unit, as_length, unit_of
from .._data.containers import as_column
from .._data.coordinates import Coordinates
from .._data.libraries import TABLES
from .._data.pandas import zoned
from .._data.tags import as_datetimes, tagged
from .window import Neighbors

TIME_UNITS = (
    ("days", 86400),
    ("hours", 3600),
    ("minutes", 60),
    ("s", 1),
    ("ms", 1e-3),
    ("us", 1e-6),
    ("ns", 1e-9),
)

MOST_TICKS = 2.0**63 - 2**12
FEWEST_TICKS = 1e6  # in a length, before a unit finer than nanoseconds is used


def _finest_unit(largest: float, unit: Unit, limit: int) -> str:
    """The finest unit of time, from this many attoseconds up, that holds so many ticks of x."""
    for name, length in ATTOSECONDS.items():
        if length >= limit and largest * (unit.attoseconds / length) < MOST_TICKS:
            return name
    raise ValueError("The result is beyond the range of NumPy's times. Check the bandwidth.")


def _ticks(x: Coordinates, unit: Unit, name: str) -> NDArray[np.int64]:
    finite = np.isfinite(x.hi)
    hi = np.where(finite, x.hi, 0)
    times, rest = divmod(unit.attoseconds, ATTOSECONDS[name])
    whole = np.zeros(len(hi)) if rest else np.trunc(hi)
    part = (hi - whole + (0 if x.lo is None else x.lo)) * (unit.attoseconds / ATTOSECONDS[name])
    ticks = whole.astype(np.int64) * min(times, 2**62) + np.rint(part).astype(np.int64)
    return np.where(finite, ticks, np.iinfo(np.int64).min)


def as_positions(x: Coordinates, unit: Unit) -> NDArray[Any]:
    """Floats, or times in nanoseconds if they fit, with NaT for any that is not finite."""
    if unit.kind == "f":
        return x.hi
    largest = np.abs(x.hi[np.isfinite(x.hi)]).max(initial=0)
    name = _finest_unit(largest, unit, min(unit.attoseconds, ATTOSECONDS["ns"]))
    kind = np.dtype(f"{'m' if unit.kind == 'm' else 'M'}8[{name}]")
    times = _ticks(x, unit, name).view(kind)
    return tagged(times, unit.tag) if unit.kind == "Z" else times


def for_user(positions: NDArray[Any], unit: Unit) -> Any:
    """A scalar if there is no axis. Times with a zone are in it, as their library holds them."""
    if unit.kind != "Z":
        return positions[()]
    if unit.library in TABLES and positions.ndim == 1:
        return as_column(positions, unit.zone, unit.library)
    if unit.library in ("", "xarray") and unit.zone and positions.ndim < 2:
        return zoned(positions, unit.zone)
    return as_datetimes(positions, unit.zone)


def as_lengths(lengths: Floats, unit: Unit) -> NDArray[Any]:
    """Floats, or timedeltas."""
    if unit.kind == "f":
        return lengths
    largest = float(lengths.max(initial=0))
    limit = ATTOSECONDS["ns"]
    while limit > 1 and 0 < largest * unit.attoseconds < FEWEST_TICKS * limit:
        limit //= 1000
    name = _finest_unit(largest, unit, limit)
    return np.maximum(_ticks(Coordinates(lengths), unit, name), lengths > 0).view(f"m8[{name}]")


def coarsened(length: Any, digits: int) -> Any:
    """A timedelta in the coarsest unit in which it is 10**digits or more, so it prints short."""
    if isinstance(length, np.timedelta64):
        for name in ("D", "h", "m", "s", "ms", "us"):
            if (ticks := in_seconds(length) * (ATTOSECONDS["s"] / ATTOSECONDS[name])) >= 10**digits:
                return np.timedelta64(round(ticks), name)
    return length


def to_user_length(length: object, unit: Unit) -> Any:
    """A valid bandwidth or period as it is kept and shown: a float, a timedelta or an array."""
    if length is None or isinstance(length, Neighbors):
        return length
    if unit.axes > 1:
        widths = np.array(length)
        widths.flags.writeable = False
        return widths
    value = as_length("length", length, unit).flat[0]
    return float(value) if unit.kind == "f" else value


def in_seconds(lengths: Any) -> Any:
    return lengths.astype(np.float64) * (unit_of("length", lengths.dtype).attoseconds / 1e18)


def time_unit(seconds: float) -> tuple[str, float]:
    """The unit that people would state this time in, and its length in seconds."""
    return next((unit for unit in TIME_UNITS if seconds >= 2 * unit[1]), TIME_UNITS[-1])


def format_length(length: object) -> str:
    """A bandwidth, a gap or a period, to four digits."""
    if isinstance(length, np.timedelta64):
        name, size = time_unit(in_seconds(length))
        return f"{in_seconds(length) / size:.4g} {name}"
    if isinstance(length, np.ndarray):
        return "[" + ", ".join(map(format_length, length)) + "]"
    return f"{length:.4g}" if isinstance(length, float) else str(length)
