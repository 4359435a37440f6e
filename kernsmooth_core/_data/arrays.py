"""Turns what users hold into float64 arrays, and names what is wrong with it."""

from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .containers import unwrapped
from .libraries import library_defining
from .objects import EXACT_INTEGERS, from_objects, position, refuse_item
from .quantities import converted
from .tags import NO_TAG, Tag, tag_of, tagged, untagged

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Rows = NDArray[np.intp]
Records = NDArray[np.void]  # with named fields


def as_array(name: str, values: Any) -> NDArray[Any]:
    """An array of real numbers or times, in which masked values are NaN or NaT.

    It is tagged with any time zone or physical unit. It holds objects only where large integers
    stand beside floats or missing values.
    """
    if type(values) is np.ndarray and values.dtype.kind in "biufmM":
        return values
    if isinstance(values, list | tuple):
        return _from_list(name, values)
    values, tag = unwrapped(name, values)
    array = np.asarray(values)
    if tag is NO_TAG:
        tag = tag_of(array.dtype)
    masked = getattr(values, "mask", False) if isinstance(values, np.ndarray) else False
    if masked is not False and array.dtype.kind in "biufmMO" and np.any(masked):
        # Integers become objects, which can be missing and still keep every digit.
        array = np.array(
            getattr(values, "unmasked", array), object if array.dtype.kind in "biu" else None
        )
        array[masked] = None
    array = _checked(name, array)
    return array if tag == NO_TAG or tag_of(array.dtype).zone else tagged(array, tag)


def _checked(name: str, array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind == "O":
        return from_objects(name, array)
    if array.dtype.kind in "SUT" and array.size:
        refuse_item(name, array.item(0), position(0, array.shape))
    if array.dtype.kind not in "biufmM":
        advice = " Pass one field, or stack several as columns." if array.dtype.names else ""
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}.{advice}")
    return array


def _from_list(name: str, items: Any) -> NDArray[Any]:
    if hides_something(items):
        parts = [as_array(name, item) for item in items]
        tag = next((tag for part in parts if (tag := tag_of(part.dtype)) != NO_TAG), NO_TAG)
        if tag != NO_TAG:
            return _joined(name, parts, tag)
        items = [part.tolist() if part.dtype.kind in "iuO" else part[()] for part in parts]
    try:
        array = np.asarray(items)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    if array.dtype == np.float64 and (np.abs(array) >= EXACT_INTEGERS).any():
        array = np.asarray(items, dtype=object)  # a float among them has rounded any integers
    return _checked(name, array)


def hides_something(items: list[Any] | tuple[Any, ...]) -> bool:
    """Whether NumPy would drop a mask, a zone or a unit from an item, or from one in a row."""
    kinds = set(map(type, items))
    if kinds & {list, tuple}:
        rows = items if kinds <= {list, tuple} else [i for i in items if type(i) in (list, tuple)]
        kinds.update(map(type, chain.from_iterable(rows)))
    return any(
        library_defining(kind) not in ("", "pandas", "cftime")
        or (issubclass(kind, np.ndarray) and kind is not np.ndarray)
        for kind in kinds
    )


def _joined(name: str, parts: list[NDArray[Any]], tag: Tag) -> NDArray[Any]:
    """The items of a list as one array, with the tag of the first that has one."""
    tags = [tag_of(part.dtype) for part in parts]
    kinds = {(own.zone is None, not own.measure, own.library == "xarray") for own in tags}
    if len(kinds) > 1 or len({part.shape for part in parts}) > 1:
        raise TypeError(
            f"{name} mixes items of different shapes, or with and without a unit or a time zone. "
            "Make it one array."
        )
    return tagged(np.stack([converted(name, part, tag) for part in parts]), tag)


def as_floats(array: NDArray[Any]) -> Floats:
    """The array itself if the kernels can read it, or else a copy that they can."""
    # Where a long double is a double, their types are equal, but the kernels tell them apart.
    if (
        array.dtype == np.float64
        and array.dtype.char == "d"
        and array.flags.c_contiguous
        and array.flags.aligned
    ):
        return untagged(array)
    with np.errstate(over="ignore"):  # the infinity is refused by name later
        return untagged(np.array(array, np.float64, order="C")).view(np.float64)


def in_floats(array: NDArray[Any]) -> Floats:
    """As `as_floats`, but columns that lie together stay so."""
    return as_floats(array.T).T if array.flags.f_contiguous else as_floats(array)


def _as_numbers(name: str, values: object) -> NDArray[Any]:
    array = as_array(name, values)
    if array.dtype.kind in "mM":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}.")
    return array


def as_reals(name: str, values: object) -> Floats:
    """Numbers in any shape."""
    return in_floats(_as_numbers(name, values))


def as_values(name: str, values: object, size: int | None, matrix: bool = False) -> Floats:
    """One real number for each sample, or if a `matrix` is allowed, a row of them."""
    return in_floats(as_column(name, values, size, matrix))


def as_column(name: str, values: object, size: int | None, matrix: bool = False) -> NDArray[Any]:
    """The same, in the type that they came in."""
    array = _as_numbers(name, values)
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
        first = position(int(np.argmax(bad)), bad.shape)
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
        if not isinstance(values, list | tuple) and np.shares_memory(
            out, np.asarray(unwrapped(name, values)[0])
        ):
            raise ValueError(f"out overlaps {name}. Pass a separate array.")


def dot(a: Any, b: Any) -> float:
    """Of long vectors. BLAS would ignore `workers`, and its threads stall on a busy machine."""
    return float(np.einsum("i,i", a, b))
