"""Labels that put the rows in groups."""

import datetime
from typing import Any

import numpy as np

from .. import _core
from .._runtime.cached import cached
from .arrays import Flags, Rows, refuse
from .coordinates import Coordinates
from .keys import Key, is_one_label, numbered, read_keys
from .objects import as_numpy_time


class Groups:
    """`numbers` has that of each row's group, or -1 for none. A key has a label for each."""

    def __init__(self, numbers: Rows, keys: list[Key], left_out: int | None = None) -> None:
        self.numbers, self.keys = np.ascontiguousarray(numbers, np.intp), keys
        self.left_out = int(np.count_nonzero(numbers < 0)) if left_out is None else left_out
        self.size = len(keys[0].labels)

    @staticmethod
    def whole(size: int) -> "Groups":
        """One of all the rows."""
        return Groups(np.zeros(size, np.intp), [Key(np.zeros(1))], 0)

    @cached
    def _listed(self) -> tuple[Rows, Rows | None]:
        starts, order = np.empty(self.size + 1, np.intp), np.empty(len(self.numbers), np.intp)
        return starts, None if _core.sort_groups(self.numbers, starts, order) else order

    @property
    def starts(self) -> Rows:
        """Group i has the rows order[starts[i] : starts[i + 1]]."""
        return self._listed[0]

    @property
    def order(self) -> Rows | None:
        """None if the rows are in that order already."""
        return self._listed[1]

    def rows(self, group: int) -> Rows:
        begin, end = self.starts[group : group + 2]
        return np.arange(begin, end) if self.order is None else self.order[begin:end]

    def without(self, rows: Flags) -> "Groups":
        return Groups(np.where(rows, -1, self.numbers), self.keys)

    def renumbered(self, kept: Rows) -> "Groups":
        """With these groups alone, in this order."""
        numbers = np.full(self.size + 1, -1)
        numbers[kept] = np.arange(len(kept))
        return Groups(numbers[self.numbers], [key.take(kept) for key in self.keys])

    def among(self, others: "Groups") -> "Groups":
        """The same rows, in those groups. One whose label they lack is in none."""
        known = {name: number for number, name in enumerate(others.names())}
        numbers = np.array([*(known.get(name, -1) for name in self.names()), -1])
        return Groups(numbers[self.numbers], others.keys)

    def sorted(self, name: str) -> "Groups":
        """By the first key, then by the second, and so on."""
        try:
            return self.renumbered(np.lexsort([key.ranks() for key in reversed(self.keys)]))
        except TypeError:
            raise TypeError(f"{name} must hold labels of one kind, which can be sorted.") from None

    def labels(self) -> list[Any]:
        """With several keys, each is a tuple."""
        each = [k.labels if k.labels.dtype.kind in "mM" else k.labels.tolist() for k in self.keys]
        return list(each[0] if len(each) == 1 else zip(*each, strict=True))

    def names(self) -> list[Any]:
        """To know each group again, whatever container its labels then come in."""
        plain = all(key.labels.dtype.kind in "biufUS" for key in self.keys)
        return self.labels() if plain else list(map(as_name, self.labels()))


def as_name(label: Any) -> Any:
    """Equal times of different types may have unequal hashes, and in old NumPy so may those
    of different units. So they become NumPy's, in the longest unit that holds them."""
    if type(label) is str:
        return label
    if isinstance(label, tuple):
        return tuple(map(as_name, label))
    if isinstance(label, datetime.date | datetime.timedelta):
        label = as_numpy_time(label)
    if isinstance(label, np.datetime64 | np.timedelta64):
        kind, unit = label.dtype.kind, np.datetime_data(label.dtype)[0]
        if unit not in ("ps", "fs", "as") and not (kind == "m" and unit in "YM"):
            each = (label.astype(f"{kind}8[{tick}]") for tick in ("s", "ms", "us", "ns"))
            return next((time for time in each if time == label), label)
    return label


def read_labels(name: str, labels: Any, size: int, nan_policy: str | None) -> Groups:
    """The groups are in the order of their first rows. With no policy, none may be missing."""
    (numbers, first), *others = read_keys(name, labels, size)
    keys = [first]
    for own, key in others:
        combined, firsts = numbered(numbers * len(key.labels) + own)
        keys = [*(earlier.take(numbers[firsts]) for earlier in keys), key.take(own[firsts])]
        numbers = combined
    groups, absent = Groups(numbers, keys, 0), np.any([key.missing() for key in keys], axis=0)
    if not absent.any():
        return groups
    if nan_policy != "omit":
        advice = 'Pass nan_policy="omit" to leave them out.'
        refuse(name, absent[numbers], "missing", advice if nan_policy else "Give each row a label.")
    return groups.renumbered(np.flatnonzero(~absent))


def read_some_labels(name: str, labels: Any, size: int, nan_policy: str) -> Groups:
    """Or one label for all the rows. For one row, a tuple is a label of several keys."""
    parts = labels if isinstance(labels, tuple) and size == 1 < len(labels) else [labels]
    if not size:
        return Groups(np.zeros(0, np.intp), [Key(np.zeros(0))])
    if not all(map(is_one_label, parts)):
        return read_labels(name, labels, size, nan_policy)
    one = read_labels(name, [labels], 1, nan_policy)
    return Groups(one.numbers.repeat(size), one.keys)


def read_groups(groups: object, size: int) -> Rows | None:
    """A number for each group of errors, or None if each row is its own."""
    found = read_labels("groups", groups, size, None).sorted("groups")
    if found.size < 2:
        raise ValueError("groups has one label, so there is nothing to compare its rows with.")
    return None if found.size == size else found.numbers


def counted_rows(groups: Groups) -> Coordinates:
    """Each group counts its own."""
    x, sizes, total = np.zeros(len(groups.numbers)), np.diff(groups.starts), groups.starts[-1]
    rows = slice(total) if groups.order is None else groups.order[:total]
    x[rows] = np.arange(total) - groups.starts[:-1].repeat(sizes)
    return Coordinates(x)
