"""pandas objects in, and the same labels out. It is imported only if the user has imported it."""

import datetime
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._extras import extra


def kind_of(values: object) -> str | None:
    """Which of Series, DataFrame and Index it is, if any."""
    if values is None or type(values) is np.ndarray or not (pandas := sys.modules.get("pandas")):
        return None
    if isinstance(values, pandas.Series):
        return "Series"
    if isinstance(values, pandas.DataFrame):
        return "DataFrame"
    return "Index" if isinstance(values, pandas.Index) else None


def plain(values: Any) -> tuple[Any, str | None]:
    """What NumPy can read of a pandas object with no Python loop, and the time zone if any.

    Times with a zone are given in UTC.
    """
    if kind_of(values) == "DataFrame":
        dtypes = set(values.dtypes)
        if values.shape[1] == 1:
            column, zone = plain(values.iloc[:, 0])
            return (values if zone is None else column[:, None]), zone
        kinds = {dtype.kind for dtype in dtypes}
        if kinds <= set("biuf") and (len(dtypes) > 1 or not isinstance(dtypes.pop(), np.dtype)):
            floats = values.to_numpy(np.float64, na_value=np.nan)
            large = kinds & set("iu") and (np.abs(floats) >= 2**53).any()
            return (values.astype(object) if large else floats), None
        return values, None
    details = getattr(values.dtype, "pyarrow_dtype", values.dtype)
    if values.dtype.kind == "M" and (zone := getattr(details, "tz", None)) is not None:
        name = zone if isinstance(zone, str) else getattr(zone, "key", getattr(zone, "zone", None))
        times = (
            values
            if details is values.dtype
            else sys.modules["pandas"].Series(values).dt.tz_convert("UTC").dt.tz_localize(None)
        )
        return np.asarray(times, f"M8[{details.unit}]"), name or "UTC"
    return values, None


def is_duration(value: object) -> bool:
    """Whether it is a string such as "30D", and not the name of a method."""
    return isinstance(value, str) and value[:1] in set("0123456789.+-")


def duration(name: str, value: Any) -> Any:
    """The timedelta that a string stands for. Anything else passes."""
    if not is_duration(value):
        return value
    with extra("pandas"):
        import pandas
    try:
        if not value.rstrip()[-1].isalpha() and ":" not in value:
            raise ValueError("it has no unit")
        return pandas.Timedelta(value).to_numpy()
    except ValueError as error:
        raise ValueError(f"{name} is {value!r}, which is no length of time: {error}") from None


def time_axis(x: Any, y: Any, bandwidth: object) -> Any:
    """x; or with none, the index of y if the bandwidth is a length of time."""
    if x is not None or kind_of(y) not in ("Series", "DataFrame"):
        return x
    timed = is_duration(bandwidth) or isinstance(bandwidth, np.timedelta64 | datetime.timedelta)
    return y.index if timed else None


def zoned(times: NDArray[Any], zone: str) -> Any:
    """Times in UTC, in their zone: as pandas' objects if it has a name, or else as datetimes."""
    naive = times.view(times.dtype.str)
    if not zone or naive.ndim > 1:
        aware = np.frompyfunc(lambda t: t and t.replace(tzinfo=datetime.UTC), 1, 1)
        return aware(naive.astype("M8[us]").astype(object))
    with extra("pandas"):
        import pandas
    index = pandas.DatetimeIndex(naive.ravel()).tz_localize("UTC").tz_convert(zone)
    return index if naive.ndim else index[0]


class Labels(NamedTuple):
    """Those of the rows, of y and of the columns of x."""

    index: Any = None
    name: Any = None
    columns: Any = None
    axes: Any = None

    def at(self, at: Any, queries: Any) -> "Labels":
        """For answers at these queries; `queries` are their plain values."""
        if kind_of(at) in ("Series", "DataFrame"):
            check_columns(self, "at", at)
            return self._replace(index=at.index)
        return self._replace(index=at if kind_of(at) else queries)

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

    def stored(self) -> tuple[Any, ...]:
        """As plain arrays."""

        def store(index: Any) -> Any:
            if index is None:
                return None
            values, zone = plain(index) if index.nlevels == 1 else (index, None)
            return np.asarray(values), zone, list(index.names)

        return store(self.index), self.name, store(self.columns), store(self.axes)

    @staticmethod
    def restored(index: Any, name: Any, columns: Any, axes: Any) -> "Labels":
        with extra("pandas"):
            import pandas

        def restore(parts: Any) -> Any:
            if parts is None:
                return None
            values, zone, names = parts
            if len(names) > 1:
                return pandas.MultiIndex.from_tuples(list(values), names=names)
            return pandas.Index(zoned(values, zone) if zone else values).rename(names[0])

        return Labels(restore(index), name, restore(columns), restore(axes))


def check_columns(labels: Labels | None, name: str, values: Any) -> None:
    """What has a labelled value for each column of x must have them in its order."""
    if labels is None or labels.axes is None or kind_of(values) not in ("Series", "DataFrame"):
        return
    if not labels.axes.equals(values.index if values.ndim == 1 else values.columns):
        raise ValueError(f"{name} must have the columns of x, in their order: {list(labels.axes)}.")


def labels_of(x: Any, y: Any = None, **others: Any) -> Labels | None:
    """None if neither x nor y is from pandas. Rows are never paired against their labels."""
    of_x, of_y, index, owner = kind_of(x), kind_of(y), None, ""
    for name, values in {"x": x, "y": y, **others}.items():
        if values is not None and kind_of(values) in ("Series", "DataFrame"):
            if index is None:
                index, owner = values.index, name
            elif not index.equals(values.index):
                raise ValueError(
                    f"{owner} and {name} have different indexes. Align them, or pass "
                    f"{name}.to_numpy() to pair the rows by position."
                )
    if not (of_x or of_y):
        return None
    return Labels(
        index if index is not None else x if of_x else None,
        y.name if of_y in ("Series", "Index") else None,
        y.columns if of_y == "DataFrame" else None,
        x.columns if of_x == "DataFrame" and x.shape[1] > 1 else None,
    )


def labelled(
    labels: Labels | None, at: Any, values: Any, shape: tuple[int, ...], gradient: bool = False
) -> Any:
    """Answers at `at`, or with None at the rows, with labels if any input had them."""
    if at is None:
        return labels.attach(values, gradient) if labels else values
    if not (labels or kind_of(at)):
        return values
    flat = len(shape) == np.ndim(at) == 1
    labels = (labels or Labels()).at(at, at if flat else None)
    if shape:
        return labels.attach(values, gradient)
    named = labels.axes if gradient else labels.columns
    return Labels(named).attach(values) if named is not None and np.ndim(values) == 1 else values
