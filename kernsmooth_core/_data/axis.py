"""Positions, times and distances on the x axis, in the form that the kernels read."""

import datetime
import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, SupportsFloat, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .arrays import Floats, as_array, as_floats
from .coordinates import Coordinates
from .pandas import duration
from .quantities import converted
from .tags import NO_TAG, Tag, tag_of, tagged

SMALLEST_BANDWIDTH = _core.limits[1]


class Frequent(Protocol):
    """One of pandas' offsets or periods."""

    @property
    def freqstr(self) -> str: ...


Distance = SupportsFloat | np.timedelta64 | datetime.timedelta | Frequent | str
Time = datetime.date | datetime.timedelta | Frequent
if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    Positions: TypeAlias = ArrayLike | Time | Sequence[Time | SupportsFloat | None]

ATTOSECONDS: dict[str, int] = {
    **{unit: 1000**power for power, unit in enumerate(("as", "fs", "ps", "ns", "us", "ms", "s"))},
    **{unit: s * 10**18 for unit, s in (("m", 60), ("h", 3600), ("D", 86400), ("W", 604800))},
}

KINDS = {"f": "numbers", "M": "datetimes", "Z": "datetimes with a time zone", "m": "timedeltas"}

CONVERSION_ERROR = 1e-15  # a few roundings, in changing the unit of a quantity
ZONE_SUFFIX = r"[T ]\d[\d:.]*(Z|[+-][\d:]+)$"  # of a time in ISO 8601


class Unit(NamedTuple):
    """What x holds, as a key of KINDS, for times the length of a tick, and in how many columns."""

    kind: str = "f"
    attoseconds: int = ATTOSECONDS["s"]
    axes: int = 1
    zone: str = ""  # its name or offset, if all of x is in one
    measure: str = ""  # the physical unit of numbers
    library: str = ""  # that gave the zone or the measure, unless it was pandas

    @property
    def tag(self) -> Tag:
        return Tag(self.zone if self.kind == "Z" else None, self.measure, self.library)

    @property
    def per_second(self) -> float:
        """Ticks in a second, or 1 for numbers."""
        return ATTOSECONDS["s"] / self.attoseconds

    def to_seconds(self, values: Floats, derivative: int) -> None:
        """Take derivatives from the tick of a time axis to the second."""
        if derivative and self.per_second != 1:
            values *= self.per_second**derivative


NUMBERS = Unit()


def as_axis(name: str, values: object) -> NDArray[Any]:
    """Positions as an array of shape (), (n,) or (n, d)."""
    array = as_array(name, values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim > 2 or (array.ndim == 2 and not array.shape[1]):
        raise ValueError(f"{name} must have shape (n,) or (n, d), not {array.shape}.")
    if array.ndim == 2 and array.dtype.kind in "mM":
        raise TypeError(f"{name} holds times in several columns. Convert them to numbers.")
    if array.ndim == 2 and array.shape[1] > _core.most_axes:
        hint = f" It looks transposed: pass {name}.T." if len(array) <= _core.most_axes else ""
        raise ValueError(
            f"{name} has {array.shape[1]} columns; the limit is {_core.most_axes}.{hint}"
        )
    if array.dtype.kind == "M" and np.datetime_data(array.dtype)[0] in ("Y", "M", "generic"):
        return array.astype("datetime64[D]")
    return array


def unit_of(name: str, dtype: np.dtype[Any]) -> Unit:
    tag = tag_of(dtype)
    if dtype.kind not in "mM":
        return NUMBERS if tag is NO_TAG else Unit(measure=tag.measure, library=tag.library)
    unit, count = np.datetime_data(dtype)
    if unit not in ATTOSECONDS:
        raise ValueError(f"{name} is a {dtype}, which has no fixed length. Use days or less.")
    if tag.zone is None:
        return Unit(dtype.kind, count * ATTOSECONDS[unit])
    return Unit("Z", count * ATTOSECONDS[unit], zone=tag.zone, library=tag.library)


def read_axis(name: str, axis: NDArray[Any]) -> tuple[Coordinates, Unit]:
    """Positions that set the unit."""
    unit = unit_of(name, axis.dtype)
    unit = unit._replace(axes=axis.shape[1]) if axis.ndim == 2 else unit
    return coordinates(name, axis, unit), unit


def coordinates(name: str, array: NDArray[Any], unit: Unit) -> Coordinates:
    if unit.axes == 1:
        return _flat_coordinates(name, array, unit)
    hi, lo = _flat_coordinates(name, array, unit)
    return Coordinates(hi.reshape(-1, unit.axes), None if lo is None else lo.reshape(-1, unit.axes))


def _flat_coordinates(name: str, array: NDArray[Any], unit: Unit) -> Coordinates:
    """The positions in the unit of x, with NaN for a missing one."""
    own = unit_of(name, array.dtype)
    if own.kind != unit.kind:
        if own.kind == "f" and np.isnan(as_floats(array)).all():
            return Coordinates(np.full(array.size, np.nan))
        advice = " Give both a zone, or neither." if {own.kind, unit.kind} == {"M", "Z"} else ""
        raise TypeError(f"{name} holds {KINDS[own.kind]}, but x holds {KINDS[unit.kind]}.{advice}")
    array = array.reshape(-1)
    if own.kind != "f":
        return _from_times(array, own, unit)
    if own.measure:
        array = converted(name, array, unit.tag)
    if array.dtype.kind == "O":
        return _from_mixed(array)
    if array.dtype.kind in "iu" and array.itemsize == 8:
        return _from_integers(array)
    hi = as_floats(array)
    if array.itemsize <= 8:
        return Coordinates(hi)
    with np.errstate(invalid="ignore"):
        lo = np.nan_to_num(as_floats(array - hi))
    return Coordinates(hi, lo if lo.any() else None)


def read_queries(at: Any, unit: Unit, name: str = "at") -> tuple[Coordinates, tuple[int, ...]]:
    """The queries in the unit of x, and their shape. Dates may be ISO strings."""
    text = isinstance(at[0] if isinstance(at, list | tuple) and at else at, str)
    if text and unit.kind == "Z":
        raise TypeError(f"{name} is text, but x has a time zone. Give times that have one.")
    if text and unit.kind == "M":
        if any(re.search(ZONE_SUFFIX, str(item)) for item in np.ravel(at)):
            raise TypeError(f"{name} has a time zone, but x has none. Give both one, or neither.")
        try:
            at = np.array(at, "M8")
        except ValueError as error:
            raise ValueError(f"{name} must hold times: {error}") from None
    axis = as_axis(name, at)
    if unit.kind == "Z" and unit.library == "xarray" and _was_picked(at, axis):
        axis = tagged(axis, unit.tag)
    shape = axis.shape if unit.axes == 1 else axis.shape[:-1]
    if not axis.size:
        return Coordinates(np.empty((0, unit.axes) if unit.axes > 1 else 0)), (0,)
    if (axis.ndim == 2) if unit.axes == 1 else (axis.shape[-1:] != (unit.axes,)):
        wanted = "(q,) or (q, 1)" if unit.axes == 1 else f"(q, {unit.axes}) or ({unit.axes},)"
        hint = " It looks transposed." if axis.shape[:-1] == (unit.axes,) else ""
        raise ValueError(f"{name} must have shape {wanted}, as x does, not {axis.shape}.{hint}")
    return coordinates(name, axis, unit), shape


def _was_picked(at: Any, axis: NDArray[Any]) -> bool:
    """Whether they are single times from xarray, which gives those in UTC and drops their zone."""
    single = not axis.ndim or (isinstance(at, list | tuple) and axis.ndim == 1)
    return single and tag_of(axis.dtype) == Tag(library="xarray")


def _from_mixed(array: NDArray[Any]) -> Coordinates:
    """From Python's integers and floats."""
    hi = as_floats(array)
    pairs = zip(array.tolist(), hi.tolist(), strict=True)
    lo = np.array([item - int(high) if type(item) is int else 0 for item, high in pairs], float)
    return Coordinates(hi, lo if lo.any() else None)


def _from_integers(array: NDArray[Any]) -> Coordinates:
    hi = as_floats(array)
    if not len(hi) or max(hi.max(), -hi.min()) < 2.0**53:
        return Coordinates(hi)
    lo = np.empty_like(hi)
    _core.low_parts(
        np.require(array, array.dtype.newbyteorder("="), ["C", "A"]).view(np.uint64), hi, lo
    )
    return Coordinates(hi, lo)


def _from_times(array: NDArray[Any], own: Unit, unit: Unit) -> Coordinates:
    absent = np.isnat(array)
    ticks = array.view(np.dtype(np.int64).newbyteorder(array.dtype.byteorder))
    if absent.any():
        ticks = np.where(absent, 0, ticks)
    common = math.gcd(own.attoseconds, unit.attoseconds)
    up, down = own.attoseconds // common, unit.attoseconds // common
    if (up, down) == (1, 1) or not len(ticks):
        result = _from_integers(ticks)
    elif max(down, up * max(1, int(np.abs(ticks).max()))) >= 2**63:
        from fractions import Fraction

        exact = [Fraction(tick * up, down) for tick in ticks.tolist()]
        hi = [float(value) for value in exact]
        lo = [float(value - Fraction(high)) for value, high in zip(exact, hi, strict=True)]
        result = Coordinates(np.array(hi), np.array(lo))
    else:
        whole, rest = np.divmod(ticks * up, down)
        over = rest > down // 2
        result = _from_integers(whole + over).plus((rest - down * over) / down)
    result.hi[absent] = np.nan
    return result


def as_length(name: str, value: Any, unit: Unit) -> NDArray[Any]:
    """Lengths as NumPy holds them: numbers in the physical unit of x, or timedeltas."""
    if unit.kind != "f" or not isinstance(value, str):
        value = duration(name, value)
    array = np.asarray(None) if isinstance(value, str) else as_array(name, value)
    if not (own := tag_of(array.dtype)).measure:
        return array
    if unit.kind == "f":
        return converted(name, array, unit.tag, length=True)
    try:
        seconds = converted(name, array, own._replace(measure="s"), length=True)
    except ValueError:
        raise ValueError(
            f"{name} is in {own.measure}, but x holds times. Give a timedelta."
        ) from None
    return _as_timedeltas(as_floats(seconds))


def _as_timedeltas(seconds: Floats) -> NDArray[Any]:
    """In the coarsest unit that loses no digit. NaT for what none holds."""
    for tick in ("s", "ms", "us", "ns", "ps", "fs", "as"):
        ticks = seconds * (ATTOSECONDS["s"] // ATTOSECONDS[tick])
        if np.allclose(ticks, np.rint(ticks), rtol=CONVERSION_ERROR, atol=0):
            break
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(np.abs(ticks) < 2.0**63, np.rint(ticks), np.nan), f"m8[{tick}]")


def _short_of_next_tick(length: float, tick: int) -> float:
    """Their ratio. A length just short of a whole number of ticks leaves out the samples at that
    distance, so it must not round up to it."""
    ratio = float(length / tick)
    rounded_up = isinstance(length, int) and ratio.is_integer() and int(ratio) * tick > length
    return math.nextafter(ratio, 0) if rounded_up else ratio


def as_distance(name: str, value: Any, unit: Unit, zero: bool = False) -> float:
    """A positive length, or perhaps `zero`, in the unit of x."""
    if unit.kind == "f" and type(value) in (float, int) and 1e-300 < value < 1e300:
        return _short_of_next_tick(value, 1)
    array = as_length(name, value, unit)
    wanted = "a number" if unit.kind == "f" else "a timedelta"
    if array.size != 1 or array.dtype.kind not in ("iuf" if unit.kind == "f" else "m"):
        raise TypeError(
            f"{name} must be {wanted}, since x holds {KINDS[unit.kind]}, not {value!r}."
        )
    if unit.kind == "f":
        distance = _short_of_next_tick(array.item(), 1)
    else:
        ticks = int(array.astype(np.int64).item())
        distance = _short_of_next_tick(
            ticks * unit_of(name, array.dtype).attoseconds, unit.attoseconds
        )
    if zero and distance == 0:
        return 0.0
    if not 0 < distance < math.inf:
        raise ValueError(f"{name} must be positive and finite, not {value!r}.")
    if distance < SMALLEST_BANDWIDTH:
        raise ValueError(f"{name} is below {SMALLEST_BANDWIDTH}; rescale it and x.")
    return distance
