"""Labels that put the rows in groups."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .arrays import Flags, Rows, refuse
from .containers import unwrapped
from .libraries import library_of

# Values of one width that are equal where the labels are, and the labels of some rows.
Keys = tuple[NDArray[Any], Callable[[Rows], Any]]


class Groups(NamedTuple):
    numbers: Rows  # of each row's group; -1 for a row that is in none
    starts: Rows  # group i has the rows order[starts[i] : starts[i + 1]]
    order: Rows | None  # None if the rows are in that order already
    names: NDArray[Any]

    @staticmethod
    def of(numbers: Rows, names: NDArray[Any]) -> "Groups":
        numbers = numbers.astype(np.intp, copy=False)
        starts, order = np.empty(len(names) + 1, np.intp), np.empty(len(numbers), np.intp)
        in_runs = _core.sort_groups(numbers, starts, order)
        return Groups(numbers, starts, None if in_runs else order, names)

    @staticmethod
    def whole(size: int) -> "Groups":
        """One of all the rows."""
        return Groups(
            np.broadcast_to(np.intp(0), size), np.array([0, size], np.intp), None, np.zeros(1)
        )

    @property
    def complete(self) -> bool:
        return bool(self.starts[-1] == len(self.numbers))

    def rows(self, group: int) -> Rows:
        begin, end = self.starts[group : group + 2]
        return np.arange(begin, end) if self.order is None else self.order[begin:end]

    def without(self, rows: Flags) -> "Groups":
        return Groups.of(np.where(rows, -1, self.numbers), self.names)

    def renumbered(self, kept: Rows) -> "Groups":
        """With these groups alone, in this order."""
        numbers = np.full(len(self.names) + 1, -1)
        numbers[kept] = np.arange(len(kept))
        return Groups.of(numbers[self.numbers], self.names[kept])

    def sorted(self, name: str) -> "Groups":
        try:
            return self.renumbered(np.argsort(self.names))
        except TypeError:
            raise TypeError(f"{name} must hold labels of one kind, which can be sorted.") from None


def read_labels(name: str, labels: Any, size: int, nan_policy: str | None) -> Groups:
    """The groups are in the order of their first rows. With no policy, none may be missing."""
    keys, named = _keys(name, labels)
    if keys.shape != (size,):
        raise ValueError(f"{name} must have shape ({size},), not {keys.shape}.")
    numbers, firsts = np.empty(size, np.intp), np.empty(size, np.intp)
    as_bytes = np.ascontiguousarray(keys).view(np.uint8).reshape(size, -1)
    names = np.asarray(named(firsts[: _core.number_bytes(as_bytes, numbers, firsts)]))
    groups, absent = Groups.of(numbers, names), _is_missing(names)
    if not absent.any():
        return groups
    if nan_policy != "omit":
        advice = 'Pass nan_policy="omit" to leave them out.'
        refuse(name, absent[numbers], "missing", advice if nan_policy else "Give each row a label.")
    return groups.renumbered(np.flatnonzero(~absent))


def _is_missing(names: NDArray[Any]) -> Flags:
    if names.dtype != object:
        absent: Flags = names != names
        return absent
    unknown = getattr(sys.modules.get("pandas"), "NA", None)
    return np.array([v is None or v is unknown or v is np.ma.masked or v != v for v in names], bool)


def _keys(name: str, labels: Any) -> Keys:
    """Each library has the quickest way to number its own strings."""
    library, kind = library_of(labels), getattr(getattr(labels, "dtype", None), "kind", None)
    if library == "pandas" and kind == "O":
        codes, names = labels.array.factorize(use_na_sentinel=False)
        return codes, lambda rows: np.asarray(names, object)[codes[rows]]
    if library == "polars" and hasattr(labels, "gather") and hasattr(labels, "dtype"):
        polars = sys.modules["polars"]
        if labels.dtype in (polars.String, polars.Categorical, polars.Enum):
            coded = labels.cast(polars.Categorical) if labels.dtype == polars.String else labels
            codes = coded.to_physical().cast(polars.Int64).fill_null(-1).to_numpy()
            return codes, lambda rows: labels.gather(rows).cast(polars.String).to_numpy()
    if isinstance(labels, list | tuple) and not all(type(v) in (int, bool) for v in labels):
        array = np.fromiter(labels, object, len(labels))  # NumPy would turn 1 and NaN into text
    elif isinstance(labels, np.ma.MaskedArray) and labels.mask.any():
        array = np.where(labels.mask, np.array(None), labels.data.astype(object))
    else:
        array = np.asarray(unwrapped(name, labels)[0])
    if array.ndim != 1 or (array.dtype.kind in "biumMSU" and array.itemsize):
        return array, array.take
    if array.dtype.kind == "f" and array.itemsize <= 8:
        return array + 0, array.take  # -0 is 0
    numbers: dict[object, int] = {}
    try:
        codes = np.array([numbers.setdefault(v, len(numbers)) for v in array.tolist()], np.intp)
    except TypeError as error:
        raise TypeError(f"{name} must hold one label for each row: {error}.") from None
    return codes, array.take


def read_groups(groups: object, size: int) -> Rows | None:
    """A number for each group of errors, or None if each row is its own."""
    found = read_labels("groups", groups, size, None).sorted("groups")
    if len(found.names) < 2:
        raise ValueError("groups has one label, so there is nothing to compare its rows with.")
    return None if len(found.names) == size else found.numbers
