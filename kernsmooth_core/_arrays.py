"""Turns what users hold into float64 arrays, and names what is wrong with it."""

import datetime
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _pandas

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Rows = NDArray[np.intp]


def in_zone(dtype: np.dtype[Any], zone: str) -> np.dtype[Any]:
    """The dtype of times that came with a time zone, and are now in UTC. Its name may be empty."""
    return np.dtype(dtype.str, metadata={"zone": zone})


def as_array(name: str, values: Any) -> NDArray[Any]:
    """An array of real numbers or times, in which masked values are NaN or NaT."""
    if type(values) is np.ndarray and values.dtype.kind in "biufmM":
        return values
    if _pandas.kind_of(values):
        values, zone = _pandas.plain(values)
        if zone is not None:
            return np.asarray(values).view(in_zone(values.dtype, zone))
    listed = isinstance(values, list | tuple)
    try:
        if listed and any(hasattr(kind, "recordmask") for kind in set(map(type, values))):
            values = _unmasked(values)
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    if array.ndim and array.dtype.kind in "if" and not isinstance(values, np.ndarray):
        array = _as_held(name, values, array)
    masked = getattr(values, "mask", False) if isinstance(values, np.ndarray) else False
    if masked is not False and np.any(masked):
        # Integers become objects, which can be missing and still keep every digit.
        array = array.astype(object if array.dtype.kind in "biu" else array.dtype)
        array[masked] = None
    if array.dtype.kind == "O":
        array = _from_objects(name, array)
    if array.dtype.kind not in "biufmM":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}.")
    return array


def _as_held(name: str, values: Any, array: NDArray[Any]) -> NDArray[Any]:
    """Undo what the array protocol does to make room for NaN, a sign or another column's type."""
    polars = type(values).__module__.startswith("polars")
    if polars and array.ndim == 2 and any(dtype.is_temporal() for dtype in values.dtypes):
        raise TypeError(f"{name} mixes columns of times and of numbers. Convert them to numbers.")
    floats = getattr(getattr(values, "dtype", None), "kind", "") == "f"
    if floats or array.dtype != np.float64 or not (np.abs(array) >= 2**53).any():
        return array
    if polars:
        values = values.rows() if array.ndim == 2 else values.to_list()
    elif hasattr(values, "to_pylist"):  # PyArrow
        columns = values.columns if array.ndim == 2 else [values]
        values = np.array([column.to_pylist() for column in columns], object).T.reshape(array.shape)
    elif _pandas.kind_of(values) == "DataFrame":  # `plain` has seen to its integers
        return array
    return np.asarray(values, dtype=object)


def _unmasked(items: Any) -> list[Any]:
    """The list with None for each masked value, whose mask NumPy would drop."""
    return [item.tolist() if hasattr(item, "recordmask") else item for item in items]


def _from_objects(name: str, array: NDArray[Any]) -> NDArray[Any]:
    items = [_from_object(name, item, array.shape, i) for i, item in enumerate(array.flat)]
    kinds = {
        (
            type(item) if isinstance(item, np.generic) else float,
            getattr(given, "tzinfo", None) is None,
        )
        for item, given in zip(items, array.flat, strict=True)
        if item is not None
    }
    if len(kinds) > 1:
        raise TypeError(f"{name} mixes numbers and times, or times with and without a time zone.")
    kind, naive = kinds.pop() if kinds else (float, True)
    if kind is float:
        # On x86 and on Linux, a long double holds any 64-bit integer.
        numbers = [np.nan if item is None else item for item in items]
        return np.array(numbers, np.longdouble).reshape(array.shape)
    dtype = np.array([item for item in items if item is not None]).dtype
    times = np.array(items, dtype).reshape(array.shape)
    return times if naive else times.view(in_zone(dtype, ""))


def _from_object(name: str, item: Any, shape: tuple[int, ...], index: int) -> object:
    """A Python number, a NumPy time, or None for a missing value."""
    if isinstance(item, datetime.date | datetime.timedelta):
        item = as_numpy_time(item)
    if isinstance(item, np.datetime64 | np.timedelta64):
        return None if np.isnat(item) else item
    if isinstance(item, int | np.integer) and abs(int(item)) < 2**64:
        return int(item)
    if item is None or item is np.ma.masked or type(item).__name__ == "NAType":
        return None
    if hasattr(item, "__float__") and not isinstance(item, str | complex | np.complexfloating):
        try:
            return None if math.isnan(item) else float(item)
        except OverflowError:
            return math.inf
    place = _position(index, shape)
    raise TypeError(f"{name} must hold real numbers, but has {item!r} at position {place}.")


def _position(index: int, shape: tuple[int, ...]) -> object:
    return tuple(map(int, np.unravel_index(index, shape))) if len(shape) > 1 else index


def as_numpy_time(item: datetime.date | datetime.timedelta) -> object:
    if hasattr(item, "to_numpy"):  # pandas' subclasses, which have nanoseconds
        return item.to_numpy()
    if isinstance(item, datetime.timedelta):
        return np.timedelta64(item)
    if isinstance(item, datetime.datetime) and item.tzinfo is not None:
        item = item.astimezone(datetime.UTC).replace(tzinfo=None)
    return np.datetime64(item)


def as_floats(array: NDArray[Any]) -> Floats:
    """The array itself if the kernels can read it, or else a copy that they can."""
    if array.dtype == np.float64 and array.flags.c_contiguous and array.flags.aligned:
        return array
    with np.errstate(over="ignore"):  # the infinity is refused by name later
        return np.array(array, np.float64, order="C")


def as_reals(name: str, values: object) -> Floats:
    """Numbers in any shape."""
    array = as_array(name, values)
    if array.dtype.kind in "mM":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}.")
    return as_floats(array.T).T if array.flags.f_contiguous else as_floats(array)


def as_values(name: str, values: object, size: int | None, matrix: bool = False) -> Floats:
    """One real number for each sample, or if a `matrix` is allowed, a row of them."""
    array = as_reals(name, values)
    if not (array.ndim == 1 or (matrix and array.ndim == 2 and array.shape[1])):
        shapes = "(n,) or (n, m)" if matrix else "(n,)"
        raise ValueError(f"{name} must have shape {shapes}, not {array.shape}.")
    if size is not None and len(array) != size:
        rows = "values" if array.ndim == 1 else "rows"
        raise ValueError(f"{name} has {len(array)} {rows}, but x has {size}.")
    return array


def refuse(name: str, bad: Flags, what: str, advice: str = "") -> None:
    """Raise if any value is bad, saying how many and where."""
    if count := np.count_nonzero(bad):
        first = _position(int(np.argmax(bad)), bad.shape)
        found = f"1 {what} value, at" if count == 1 else f"{count} {what} values, the first at"
        raise ValueError(f"{name} has {found} position {first}. {advice}".rstrip())


def missing(name: str, values: Floats, nan_policy: str) -> Flags:
    """Where the values are missing, if the policy allows that. Infinity is never allowed."""
    refuse(name, np.isinf(values), "infinite")
    absent = np.isnan(values)
    if nan_policy == "raise":
        refuse(name, absent, "missing", 'Pass nan_policy="omit" to leave them out.')
    return absent


def check_out(out: object, shape: tuple[int, ...], inputs: dict[str, object]) -> None:
    if not isinstance(out, np.ndarray) or hasattr(out, "mask") or out.dtype != np.float64:
        held = f"an array of {out.dtype}" if type(out) is np.ndarray else type(out).__name__
        raise TypeError(f"out must be a plain NumPy array of float64, not {held}.")
    if out.shape != shape:
        raise ValueError(f"out must have shape {shape}, not {out.shape}.")
    if not out.flags.writeable:
        raise ValueError("out is read-only.")
    if any(size > 1 and stride == 0 for size, stride in zip(shape, out.strides, strict=True)):
        raise ValueError("out overlaps itself. Pass an array with a place for each estimate.")
    for name, values in inputs.items():
        if not isinstance(values, list | tuple) and np.shares_memory(out, np.asarray(values)):
            raise ValueError(f"out overlaps {name}. Pass a separate array.")
