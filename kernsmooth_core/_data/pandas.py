"""pandas objects in, and the same labels out. It is imported only if the user has imported it."""

import datetime
import re
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._runtime.extras import extra
from .arrays import as_array
from .keys import Key
from .libraries import is_quantity, library_of
from .tags import fixed_zone, tag_of, untagged

YEAR = 365.25  # days
# The mean length in days of each step of the calendar, as pandas, Polars or English spells it.
CALENDAR = {
    r"(C?B)?M[SE]?|(?i:mo|months?)": YEAR / 12,
    r"SM[SE]?": YEAR / 24,
    r"B?Q[SE]?|q|(?i:quarters?)": YEAR / 4,
    r"B?[YA][SE]?|y|(?i:years?)": YEAR,
    r"B|C": 7 / 5,  # business days
}
FIXED_PARTS = {"weeks", "days", "hours", "minutes", "seconds"} | {
    part + "seconds" for part in ("milli", "micro", "nano")
}


def kind_of(values: object) -> str | None:
    """Which of Series, DataFrame and Index it is, if any."""
    if values is None or type(values) is np.ndarray or not (pandas := sys.modules.get("pandas")):
        return None
    if isinstance(values, pandas.Series):
        return "Series"
    if isinstance(values, pandas.DataFrame):
        return "DataFrame"
    return "Index" if isinstance(values, pandas.Index) else None


def is_duration(value: object) -> bool:
    """Whether it is a string such as "30D", and not the name of a method."""
    return isinstance(value, str) and value[:1] in set("0123456789.+-")


def _is_offset(value: object) -> bool:
    return library_of(value) == "pandas" and isinstance(
        value, sys.modules["pandas"].offsets.BaseOffset
    )


def _refuse_calendar(name: str, value: object, text: str) -> None:
    """Raise if the text counts steps of the calendar. pandas reads "3MS" as 3 milliseconds."""
    days = sum(
        float(count or 1) * length
        for count, step in re.findall(r"(\d*\.?\d+)?\s*([A-Za-z]+)", text)
        for pattern, length in CALENDAR.items()
        if re.fullmatch(pattern, step)
    )
    if days:
        raise ValueError(
            f"{name} is {value!r}, which counts steps of the calendar, and those vary in length. "
            f'Give a fixed length, such as "{max(round(days), 1)}D".'
        )


def _from_offset(name: str, offset: Any) -> Any:
    pandas = sys.modules["pandas"]
    if isinstance(offset, pandas.offsets.Tick | pandas.offsets.Day):
        return pandas.Timedelta(offset.nanos)
    if type(offset) is pandas.offsets.Week:
        return pandas.Timedelta(weeks=offset.n)
    steps = offset.freqstr
    if type(offset) is pandas.DateOffset:
        parts = offset.kwds or {"days": 1}
        if parts.keys() <= FIXED_PARTS:
            return offset.n * pandas.Timedelta(**parts)
        steps = "".join(f"{offset.n * parts.get(part, 0)}{part}" for part in ("years", "months"))
    _refuse_calendar(name, offset, steps)
    raise ValueError(f'{name} is {offset!r}, which has no fixed length. Give one, such as "7D".')


def duration(name: str, value: Any) -> Any:
    """The timedelta that a string or one of pandas' offsets stands for. Anything else passes."""
    if _is_offset(value):
        return _from_offset(name, value).to_numpy()
    if not is_duration(value):
        return value
    _refuse_calendar(name, value, value)
    with extra("pandas"):
        import pandas
    try:
        if not value.rstrip()[-1].isalpha() and ":" not in value:
            raise ValueError("it has no unit")
        if re.search(r"\d[, ]+\d", value):  # pandas reads "1,5h" as 15 hours
            raise ValueError("a number has a comma or a space in it")
        return pandas.Timedelta(value).to_numpy()
    except ValueError as error:
        raise ValueError(f"{name} is {value!r}, which is no length of time: {error}") from None


def time_axis(x: Any, y: Any, bandwidth: object) -> Any:
    """x; or with none, the index of y if the bandwidth is a length of time."""
    if x is not None or kind_of(y) not in ("Series", "DataFrame"):
        return x
    length = getattr(bandwidth, "bandwidth", bandwidth)  # of a choice
    timed = isinstance(length, np.timedelta64 | datetime.timedelta)
    return y.index if timed or is_duration(length) or _is_offset(length) else None


def zoned(times: NDArray[Any], zone: str) -> Any:
    """Times in UTC, as an index or a timestamp in their zone."""
    with extra("pandas"):
        import pandas
    index = pandas.DatetimeIndex(untagged(times).ravel()).tz_localize("UTC")
    index = index.tz_convert(fixed_zone(zone) or zone)
    return index if times.ndim else index[0]


def _as_index(at: Any) -> Any:
    """Queries from outside pandas, as the labels of their answers, if they have one column."""
    first = at[0] if isinstance(at, list | tuple) and at else at
    if library_of(first) in ("", "pandas") and not is_quantity(first):
        return at if np.ndim(at) == 1 else None
    if (values := as_array("at", at)).ndim != 1:
        return None
    zone = tag_of(values.dtype).zone
    return zoned(values, zone) if zone else untagged(values)


class Labels(NamedTuple):
    """Those of the rows, of y and of the columns of x."""

    index: Any = None
    name: Any = None
    columns: Any = None
    axes: Any = None
    along: Any = None  # the name of x, for a plot

    def at(self, at: Any, queries: Any) -> "Labels":
        """For answers at these queries; `queries` are their plain values."""
        if kind_of(at) in ("Series", "DataFrame"):
            check_columns(self, "at", at)
            return self._replace(index=at.index)
        return self._replace(index=at if kind_of(at) else queries)

    def take(self, rows: Any) -> "Labels":
        return self if self.index is None else self._replace(index=self.index[rows])

    def attach(self, values: Any, gradient: bool = False) -> Any:
        with extra("pandas"):
            import pandas
        if values.ndim == 1:
            return pandas.Series(values, self.index, name=self.name, copy=False)
        columns = self.axes if gradient else self.columns
        if values.ndim == 3:
            levels = zip((self.axes, self.columns), values.shape[1:], strict=True)
            columns = pandas.MultiIndex.from_product(
                [range(n) if names is None else names for names, n in levels]
            )
            values = values.reshape(len(values), len(columns))
        return pandas.DataFrame(values, self.index, columns, copy=False)

    def stored(self) -> dict[str, Any]:
        """As plain arrays."""

        def store(index: Any) -> Any:
            if index is None:
                return None
            values = as_array("index", index) if index.dtype.kind == "M" else np.asarray(index)
            return untagged(values), tag_of(values.dtype).zone, list(index.names)

        return self._asdict() | {
            key: store(getattr(self, key)) for key in ("index", "columns", "axes")
        }

    @staticmethod
    def restored(index: Any, name: Any, columns: Any, axes: Any, along: Any = None) -> "Labels":
        with extra("pandas"):
            import pandas

        def restore(parts: Any) -> Any:
            if parts is None:
                return None
            values, zone, names = parts
            if len(names) > 1:
                return pandas.MultiIndex.from_tuples(list(values), names=names)
            return pandas.Index(zoned(values, zone) if zone else values).rename(names[0])

        return Labels(restore(index), name, restore(columns), restore(axes), along)


def check_columns(labels: Labels | None, name: str, values: Any) -> None:
    """What has a labelled value for each column of x must have them in its order."""
    if labels is None or labels.axes is None or kind_of(values) not in ("Series", "DataFrame"):
        return
    if not labels.axes.equals(values.index if values.ndim == 1 else values.columns):
        raise ValueError(f"{name} must have the columns of x, in their order: {list(labels.axes)}.")


def labels_of(x: Any, y: Any = None, **others: Any) -> Labels | None:
    """None if neither x nor y is from pandas. Rows are never paired against their labels."""
    of_x, of_y, index, owner = kind_of(x), kind_of(y), None, ""
    given = [(name, values) for name, values in others.items() if values is not None]
    if not (of_x or of_y or given):
        return None
    given = [("x", x), ("y", y), *given]
    for name in ("by", "groups"):  # which may be lists of columns
        if isinstance(keys := others.get(name), list | tuple) and keys and kind_of(keys[0]):
            given += [(name, key) for key in keys]
    for name, values in given:
        if kind_of(values) in ("Series", "DataFrame"):
            if index is None:
                index, owner = values.index, name
            elif not index.equals(values.index):
                raise ValueError(
                    f"{owner} and {name} have different indexes. Align them, or pass "
                    f"{name}.to_numpy() to pair the rows by position."
                )
    if not (of_x or of_y):
        return None
    if of_x != "DataFrame":
        axes, along = None, getattr(x, "name", None)
    elif x.shape[1] > 1:
        axes, along = x.columns, None
    else:
        axes, along = None, next(iter(x.columns), None)
    return Labels(
        index if index is not None else x if of_x else None,
        y.name if of_y in ("Series", "Index") else None,
        y.columns if of_y == "DataFrame" else None,
        axes,
        along,
    )


def labelled(
    labels: Labels | None, at: Any, values: Any, shape: tuple[int, ...], gradient: bool = False
) -> Any:
    """Answers at `at`, or with None at the rows, with labels if any input had them."""
    if at is None:
        return labels.attach(values, gradient) if labels else values
    if not (labels or kind_of(at)):
        return values
    flat = len(shape) == 1 and not kind_of(at)
    labels = (labels or Labels()).at(at, _as_index(at) if flat else None)
    if shape:
        return labels.attach(values, gradient)
    named = labels.axes if gradient else labels.columns
    return Labels(named).attach(values) if named is not None and np.ndim(values) == 1 else values


def _group_index(keys: list[Key]) -> Any:
    """The labels of one key, in the type that suits them. The groups of several are numbered."""
    return sys.modules["pandas"].RangeIndex(len(keys[0].labels)) if keys[1:] else key_index(keys[0])


def key_index(key: Key) -> Any:
    pandas, labels = sys.modules["pandas"], key.labels
    return pandas.Index(labels.tolist() if labels.dtype == object else labels, tupleize_cols=False)


def labelled_by_level(
    labels: Labels | None,
    at: Any,
    values: Any,
    shape: tuple[int, ...],
    keys: list[Key] | None = None,
    levels: Any = None,
    gradient: bool = False,
) -> Any:
    """Answers with more axes: first for any groups, and last for any levels of a quantile."""
    if not (labels or kind_of(at)) or (keys is None and levels is None):
        return labelled(labels, at, values, shape, gradient)
    pandas, labels, sizes = sys.modules["pandas"], labels or Labels(), values.shape[len(shape) :]
    first = ([_group_index(keys)] if keys else []) + [labels.axes] * gradient
    last = [levels] * (levels is not None)
    axes = first + [labels.columns] * (len(sizes) - len(first) - len(last)) + last
    axes = [range(n) if names is None else names for names, n in zip(axes, sizes, strict=True)]
    columns = pandas.MultiIndex.from_product(axes) if len(axes) > 1 else pandas.Index(axes[0])
    if keys and len(keys) > 1:  # a level for each key, in place of the one that numbers the groups
        numbers, *rest = map(columns.get_level_values, range(len(axes)))
        each = [_group_index([key.take(numbers)]).rename(key.title) for key in keys]
        columns = pandas.MultiIndex.from_arrays(each + rest)
    flat = values.reshape(*shape, len(columns))
    return labelled(labels._replace(columns=columns), at, flat, shape)
