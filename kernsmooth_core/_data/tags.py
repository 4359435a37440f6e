"""What a NumPy array cannot say of its values: their time zone, or their physical unit.

A tag rides in the metadata of the dtype, from where an array is read to where it is compared with
x. It holds only text, so that it can be pickled without the library that it came from.
"""

import datetime
import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Tag(NamedTuple):
    zone: str | None = None  # the times are in UTC, and came in this zone; "" if in several
    measure: str = ""  # the physical unit, as its library writes it
    library: str = ""


NO_TAG = Tag()


def tag_of(dtype: np.dtype[Any]) -> Tag:
    return NO_TAG if dtype.metadata is None else Tag(*dtype.metadata.get("tag", ()))


def tagged(array: NDArray[Any], tag: Tag) -> NDArray[Any]:
    if array.dtype.kind == "O":  # NumPy cannot view objects as another dtype
        return np.array(array.tolist(), np.dtype(object, metadata={"tag": tuple(tag)}))
    return array.view(np.dtype(array.dtype.str, metadata={"tag": tuple(tag)}))


def untagged(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.metadata is None:
        return array
    return (
        np.array(array.tolist(), object) if array.dtype == object else array.view(array.dtype.str)
    )


def zone_name(zone: Any) -> str:
    """A name such as "Europe/Berlin" or an offset such as "+05:30"; "UTC" if it has neither."""
    if isinstance(zone, str):
        return zone
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):  # zoneinfo and pytz
        return str(name)
    if zone.utcoffset(None):
        return datetime.time(tzinfo=zone).isoformat().removeprefix("00:00:00")
    return getattr(zone, "_filename", "").partition("zoneinfo/")[2] or "UTC"  # dateutil


def fixed_zone(name: str) -> datetime.tzinfo | None:
    """The zone that an offset stands for, or None for a name."""
    return datetime.time.fromisoformat("00:00" + name).tzinfo if re.match("[+-]", name) else None


def as_datetimes(times: NDArray[Any], zone: str) -> Any:
    """Times in UTC as Python's datetimes in this zone, with None for NaT."""
    from zoneinfo import ZoneInfo

    local = datetime.UTC if zone in ("", "UTC") else fixed_zone(zone) or ZoneInfo(zone)
    aware = np.frompyfunc(lambda t: t and t.replace(tzinfo=datetime.UTC).astimezone(local), 1, 1)
    return aware(untagged(times).astype("M8[us]").astype(object))
