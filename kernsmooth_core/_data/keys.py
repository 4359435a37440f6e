"""The columns of labels in `by` and `groups`, each as a number for every row and a label for every
number.

Whatever holds them is first split into columns. A column is reduced to values of one width, which
the core numbers. For text, categories and the like, its own library does that: pandas by
`factorize`, and any other through narwhals.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .arrays import Flags, Rows
from .containers import as_narwhals, unwrapped
from .libraries import TABLES, library_of

# Values of one width that are equal where the labels are, and a way to the labels of some rows.
Coded = tuple[NDArray[Any], Callable[[Rows], NDArray[Any]]]


class Key(NamedTuple):
    """One column of labels."""

    labels: NDArray[Any]  # by number
    title: Any = None  # of the column
    order: Any = None  # all the labels of its type, if that has an order of its own

    def take(self, numbers: Rows) -> "Key":
        return self._replace(labels=self.labels[numbers])

    def missing(self) -> Flags:
        if self.labels.dtype != object:
            absent: Flags = self.labels != self.labels
            return absent
        if set(map(type, self.labels)) <= {str, int}:
            return np.zeros(len(self.labels), bool)
        unknown = getattr(sys.modules.get("pandas"), "NA", None)
        return np.array(
            [v is None or v is unknown or v is np.ma.masked or v != v for v in self.labels], bool
        )

    def ranks(self) -> NDArray[Any]:
        """Numbers that sort as the labels do. It raises TypeError if they do not."""
        order, first = self.order, next(iter(self.labels), None)
        if order is None and isinstance(first, Enum) and not isinstance(first, int):
            order = type(first)
        places = {} if order is None else {label: i for i, label in enumerate(order)}
        if places and all(label in places for label in self.labels):
            return np.array([places[label] for label in self.labels])
        return np.unique(self.labels, return_inverse=True)[1]


def read_keys(name: str, held: Any, size: int) -> list[tuple[Rows, Key]]:
    """For each key, the number of every row. Numbers are in the order of their first rows."""
    if not (columns := _columns(name, held, size)):
        raise ValueError(f"{name} has no column of labels.")
    found = []
    for title, column in columns:
        if getattr(column, "shape", None) == (size,) and (hashed := _hashed_text(column)):
            found.append((hashed[0], Key(hashed[1], title)))
            continue
        (codes, labels_at), order = _coded(name, column)
        if isinstance(column, str):
            raise ValueError(f"{name} must be a column of labels, not the name {column!r}.")
        if codes.shape != (size,):
            raise ValueError(f"{name} must have shape ({size},), not {codes.shape}.")
        numbers, firsts = numbered(codes)
        found.append((numbers, Key(labels_at(firsts), title, order)))
    return found


def numbered(codes: NDArray[Any]) -> tuple[Rows, Rows]:
    """The number of each value, and the first row of each number."""
    numbers, firsts = np.empty(len(codes), np.intp), np.empty(len(codes), np.intp)
    as_bytes = np.ascontiguousarray(codes).view(np.uint8).reshape(len(codes), -1)
    return numbers, firsts[: _core.number_bytes(as_bytes, numbers, firsts)]


def _hashed_text(column: Any) -> tuple[Rows, NDArray[Any]] | None:
    """The numbers and the labels of Polars' text, several times sooner than by a join; unless two
    labels have one hash."""
    text = column.to_native() if hasattr(column, "to_native") else column
    if library_of(text) != "polars" or text.dtype != sys.modules["polars"].String or not len(text):
        return None
    numbers, firsts = numbered(text.hash().to_numpy())
    labels = text.gather(firsts)
    if not labels.gather(numbers).equals(text):
        return None
    return numbers, _objects(labels.to_list())


def _columns(name: str, held: Any, size: int) -> list[tuple[Any, Any]]:
    """With their titles. A tuple within a list is one label."""
    library = library_of(held)
    if library in TABLES:
        import narwhals.stable.v2 as nw

        held = as_narwhals(name, held)
        if isinstance(held, nw.Series) and isinstance(held.dtype, nw.Struct):
            return [(field.name, held.struct.field(field.name)) for field in held.dtype.fields]
        if isinstance(held, nw.DataFrame):
            return [(column.name, column) for column in held.iter_columns()]
    elif library == "pandas" and getattr(held, "nlevels", 1) > 1:
        return [(title, held.get_level_values(i)) for i, title in enumerate(held.names)]
    elif isinstance(held, Mapping) or (library == "pandas" and getattr(held, "ndim", 0) == 2):
        return list(held.items())
    elif isinstance(held, np.ndarray) and held.dtype.names:
        return [(title, held[title]) for title in held.dtype.names]
    elif isinstance(held, np.ndarray) and held.ndim == 2 and len(held) == size:
        return [(None, column) for column in held.T]
    elif isinstance(held, list | tuple) and held and _is_column(held[0], size):
        return [column for part in held for column in _columns(name, part, size)]
    return [(getattr(held, "name", None), held)]


def _is_column(item: object, size: int) -> bool:
    if isinstance(item, list | range):
        return len(item) == size
    return not is_one_label(item) and not isinstance(item, Sequence | frozenset)


def is_one_label(item: Any) -> bool:
    return (
        isinstance(item, str | bytes | Enum)
        or not hasattr(item, "__len__")
        or getattr(item, "ndim", None) == 0
    )


def _coded(name: str, column: Any) -> tuple[Coded, Any]:
    """With the order of its type, if any."""
    column = column.data if library_of(column) == "xarray" else column
    library, dtype = library_of(column), getattr(column, "dtype", None)
    if library == "pandas" and dtype is not None and not _has_one_width(dtype):
        codes, names = sys.modules["pandas"].factorize(column, use_na_sentinel=False)
        labels = _objects(names.tolist())
        return (codes, lambda rows: labels[codes[rows]]), getattr(dtype, "categories", None)
    if library in TABLES and not is_one_label(column):
        return _coded_by_narwhals(name, as_narwhals(name, column))
    if isinstance(column, list | tuple) and not all(type(v) in (int, bool) for v in column):
        array = _objects(column)  # NumPy would turn 1 and NaN into text
    elif isinstance(column, np.ma.MaskedArray) and column.mask.any():
        array = np.where(column.mask, np.array(None), column.data.astype(object))
    else:
        array = np.asarray(unwrapped(name, column)[0])
    return _coded_by_numpy(name, array), None


def _coded_by_narwhals(name: str, column: Any) -> tuple[Coded, Any]:
    import narwhals.stable.v2 as nw

    dtype, order = column.dtype, None
    plain = dtype.is_numeric() or dtype in (nw.Boolean, nw.Date, nw.Duration)
    plain = plain or (dtype == nw.Datetime and not dtype.time_zone)
    if dtype.is_float() or (plain and not column.null_count()):
        return _coded_by_numpy(name, unwrapped(name, column)[0]), None
    if dtype.is_nested():
        raise TypeError(f"{name} must hold one label for each row, not {dtype}.")
    if dtype == nw.Enum:
        order = dtype.categories
    elif dtype == nw.Categorical and nw.is_ordered_categorical(column):
        order = column.cat.get_categories().to_list()
    rows = column.alias("label").to_frame().with_row_index("row")
    # A join may reorder the rows, and matches no null. So does `over`, in old versions of Arrow.
    firsts = rows.group_by("label").agg(first=nw.col("row").min())
    joined, codes = rows.join(firsts, on="label"), np.full(len(rows), -1)
    codes[joined["row"].to_numpy()] = joined["first"].to_numpy()
    return (codes, lambda places: _objects(column[places].to_list())), order


def _coded_by_numpy(name: str, array: NDArray[Any]) -> Coded:
    if array.ndim != 1 or _has_one_width(array.dtype):
        return array + 0 if array.dtype.kind == "f" else array, array.take  # -0 is 0
    numbers: dict[object, int] = {}
    try:
        codes = np.array([numbers.setdefault(v, len(numbers)) for v in array.tolist()], np.intp)
    except TypeError as error:
        raise TypeError(f"{name} must hold one label for each row: {error}.") from None
    return codes, lambda rows: array.take(rows).astype(object)


def _has_one_width(dtype: object) -> bool:
    """Whether equal values have equal bytes. A long double has padding."""
    return isinstance(dtype, np.dtype) and (
        (dtype.kind in "biumMSU" and dtype.itemsize > 0) or dtype.char in "efd"
    )


def _objects(items: Sequence[Any]) -> NDArray[Any]:
    return np.fromiter(items, object, len(items))
