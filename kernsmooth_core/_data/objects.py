"""Arrays of Python objects, read an item at a time."""

import datetime
import math
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .libraries import is_quantity, library_of
from .tags import Tag, tagged, zone_name

EXACT_INTEGERS = 2**53  # a double holds every integer below this

FOR_TEXT = (
    'Parse text first: dates with np.array({0}, "datetime64") or pandas.to_datetime({0}), and '
    "numbers with np.array({0}, float)."
)
ADVICE = {
    "cftime": "Count its days: cftime.date2num({0}, 'days since 1970-1-1').",
    "astropy": "For a Time, pass {0}.datetime64 or {0}.mjd; for a TimeDelta, {0}.to('s').",
    "datetime": "Give a time of day as the timedelta since midnight.",
}


def position(index: int, shape: tuple[int, ...]) -> object:
    return tuple(map(int, np.unravel_index(index, shape))) if len(shape) > 1 else index


def from_objects(name: str, array: NDArray[Any]) -> NDArray[Any]:
    """Times or numbers. Large integers that no dtype holds with the rest stay Python's own."""
    items = [_from_object(name, item, array.shape, i) for i, item in enumerate(array.flat)]
    present = [item for item in items if item is not None]
    kinds = {float if kind is int else kind for kind in set(map(type, present))}
    if kinds <= {float}:
        return _from_numbers(items).reshape(array.shape)
    zones = {
        None if (zone := getattr(given, "tzinfo", None)) is None else zone_name(zone)
        for item, given in zip(items, array.flat, strict=True)
        if item is not None
    }
    if len(kinds) > 1 or (None in zones and len(zones) > 1):
        raise TypeError(
            f"{name} mixes numbers and times, or times with and without a time zone. Convert them "
            "to one kind."
        )
    times = np.array(items, np.array(present).dtype).reshape(array.shape)
    zone = zones.pop() if len(zones) == 1 else ""
    return times if zone is None else tagged(times, Tag(zone, library="datetime"))


def _from_numbers(items: list[Any]) -> NDArray[Any]:
    numbers = [math.nan if item is None else item for item in items]
    if not any(type(item) is int and abs(item) >= EXACT_INTEGERS for item in items):
        return np.array(numbers, np.float64)
    whole = np.array(numbers)
    return whole if whole.dtype.kind in "iu" else np.array(numbers, object)


def _from_object(name: str, item: Any, shape: tuple[int, ...], index: int) -> object:
    """A Python number, a NumPy time, or None for a missing value."""
    if type(item) is float:
        return None if math.isnan(item) else item
    if library_of(item) == "pandas":
        if type(item).__name__ == "NAType":
            return None
        item = getattr(item, "start_time", item)  # of a Period
    if isinstance(item, datetime.date | datetime.timedelta):
        item = as_numpy_time(item)
    if isinstance(item, np.datetime64 | np.timedelta64):
        return None if np.isnat(item) else item
    if isinstance(item, int | np.integer) and abs(int(item)) < 2**64:
        return int(item)
    if item is None or item is np.ma.masked:
        return None
    real = hasattr(item, "__float__") and not isinstance(item, str | complex | np.complexfloating)
    if not real or is_quantity(item):
        refuse_item(name, item, position(index, shape))
    try:
        number = float(item)
    except OverflowError:
        return math.inf
    if EXACT_INTEGERS <= abs(number) < 2**64:  # a Decimal, say, has more digits than the float
        return int(item)
    return None if math.isnan(number) else number


def refuse_item(name: str, item: object, place: object) -> NoReturn:
    if isinstance(item, str | bytes):
        advice = FOR_TEXT
    elif is_quantity(item):
        advice = "Make {0} one quantity, with one unit."
    else:
        advice = ADVICE.get(library_of(item) or type(item).__module__, "")
    raise TypeError(
        f"{name} must hold real numbers, but has {item!r} at position {place}. "
        f"{advice.format(name)}".rstrip()
    )


def as_numpy_time(item: datetime.date | datetime.timedelta) -> object:
    if hasattr(item, "to_numpy"):  # pandas' subclasses, which have nanoseconds
        return item.to_numpy()
    if isinstance(item, datetime.timedelta):
        return np.timedelta64(item)
    if isinstance(item, datetime.datetime) and item.tzinfo is not None:
        item = item.astimezone(datetime.UTC).replace(tzinfo=None)
    return np.datetime64(item)
