"""Takes the values out of other libraries' containers, with what NumPy alone would drop.

Each reader gives something that `numpy.asarray` reads faithfully, and a tag for it.
"""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import quantities
from .libraries import TABLES, is_quantity, library_of
from .objects import EXACT_INTEGERS
from .tags import NO_TAG, Tag, untagged, zone_name


def unwrapped(name: str, values: Any) -> tuple[Any, Tag]:
    library = library_of(values)
    if is_quantity(values):
        return quantities.split(values, library or type(values).__module__.partition(".")[0])
    if library == "pandas":
        return _from_pandas(name, values)
    if library == "xarray":
        return _from_xarray(name, values)
    return _from_table(name, values) if library in TABLES else (values, NO_TAG)


def _has_lost_digits(floats: NDArray[Any]) -> bool:
    """Whether integers may have been rounded, in making room for NaN or another column's type."""
    return floats.dtype == np.float64 and bool((np.abs(floats) >= EXACT_INTEGERS).any())


def _from_pandas(name: str, values: Any) -> tuple[Any, Tag]:
    pandas = sys.modules["pandas"]
    if isinstance(values, pandas.DataFrame):
        return _from_pandas_frame(name, values)
    if not hasattr(values, "dtype"):  # a scalar
        return values, NO_TAG
    if isinstance(values.dtype, np.dtype):
        held = getattr(values, "values", values)  # which may be the quantity that it was made from
        return unwrapped(name, held) if is_quantity(held) else (values, NO_TAG)
    if isinstance(values.dtype, pandas.PeriodDtype):
        return pandas.PeriodIndex(values).to_timestamp(), NO_TAG
    if is_quantity(held := getattr(getattr(values, "array", values), "quantity", None)):
        return unwrapped(name, held)  # pint-pandas
    details = getattr(values.dtype, "pyarrow_dtype", values.dtype)
    if values.dtype.kind == "M" and (zone := getattr(details, "tz", None)) is not None:
        in_utc = np.asarray(pandas.DatetimeIndex(values), f"M8[{details.unit}]")
        return in_utc, Tag(zone_name(zone))
    if details is not values.dtype and values.dtype.kind not in "biufmM":
        return _from_table(name, sys.modules["pyarrow"].array(values))
    array = np.asarray(values)
    exact = values.dtype.kind == "f" or not _has_lost_digits(array)
    return array if exact else np.asarray(values.astype(object)), NO_TAG


def _from_pandas_frame(name: str, frame: Any) -> tuple[Any, Tag]:
    dtypes = set(frame.dtypes)
    if len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype):
        return frame, NO_TAG
    return _side_by_side(name, [_from_pandas(name, column) for _, column in frame.items()])


def _from_xarray(name: str, values: Any) -> tuple[Any, Tag]:
    if not hasattr(values, "dtype"):
        raise TypeError(f"{name} must be one DataArray, not a {type(values).__name__}. Select one.")
    data, tag = unwrapped(name, values.data)
    if library_of(values.data) == "pandas":  # whose arrays are flat, even for a scalar
        data = np.asarray(data).reshape(values.shape)
    return data, tag._replace(library="xarray") if values.dtype.kind == "M" else tag


def as_narwhals(name: str, values: Any) -> Any:
    """A series or a frame, if it is one."""
    import narwhals.stable.v2 as nw

    if library_of(values) == "pyarrow":  # narwhals takes only its chunked containers
        arrow = sys.modules["pyarrow"]
        if isinstance(values, arrow.Array):
            values = arrow.chunked_array([values])
        elif isinstance(values, arrow.RecordBatch):
            values = arrow.table(values)
    held = nw.from_native(values, allow_series=True, pass_through=True)
    if isinstance(held, nw.LazyFrame):
        raise TypeError(f"{name} is lazy. Pass {name}.collect().")
    return held


def _from_table(name: str, values: Any) -> tuple[Any, Tag]:
    import narwhals.stable.v2 as nw

    if library_of(values) == "pyarrow" and isinstance(values, sys.modules["pyarrow"].Scalar):
        column, tag = _from_table(name, sys.modules["pyarrow"].repeat(values, 1))
        return column.reshape(()), tag
    held = as_narwhals(name, values)
    if isinstance(held, nw.DataFrame):
        return _side_by_side(name, [_from_column(name, column) for column in held.iter_columns()])
    return _from_column(name, held) if isinstance(held, nw.Series) else (values, NO_TAG)


def _from_column(name: str, column: Any) -> tuple[NDArray[Any], Tag]:
    import narwhals.stable.v2 as nw

    dtype = column.dtype
    if dtype.is_nested():
        way = ".struct.unnest()" if dtype == nw.Struct else ".to_numpy() of a fixed-size Array"
        raise TypeError(
            f"{name} has several values in each row, as {dtype}. Give each a column of its own: "
            f"in Polars, pass {way}."
        )
    if dtype == nw.Datetime and dtype.time_zone:
        times = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return times.to_numpy(), Tag(dtype.time_zone, library=str(column.implementation))
    plain = dtype.is_numeric() or dtype.is_temporal() or dtype == nw.Boolean
    if plain and dtype not in (nw.Int128, nw.UInt128):
        array = column.to_numpy()
        if not (dtype.is_integer() and _has_lost_digits(array)):
            return array, NO_TAG
    # The conversion to NumPy of an encoded column fills its nulls with other rows' values.
    return np.fromiter(column.to_list(), object, len(column)), NO_TAG


def common_dtype(arrays: list[NDArray[Any]]) -> np.dtype[Any]:
    """NumPy's, but objects where that would round large integers."""
    dtype = np.result_type(*arrays)
    integers = (array for array in arrays if array.dtype.kind in "iu")
    lossy = dtype.kind == "f" and any(_has_lost_digits(array.astype(dtype)) for array in integers)
    return np.dtype(object) if lossy else dtype


def _side_by_side(name: str, columns: list[tuple[Any, Tag]]) -> tuple[NDArray[Any], Tag]:
    arrays, tags = [np.asarray(values) for values, _ in columns], [tag for _, tag in columns]
    if len(arrays) < 2:
        return (arrays[0][:, None], tags[0]) if arrays else (np.empty((0, 0)), NO_TAG)
    kinds = {array.dtype.kind for array in arrays}
    if kinds & set("mM"):
        raise TypeError(f"{name} holds times in one of several columns. Convert them to numbers.")
    rows = np.stack(arrays, dtype=common_dtype(arrays)).T
    if len(set(tags)) == 1:
        return rows, tags[0]
    # This is no unit, so it matches only itself and nothing is converted to it.
    return rows, Tag(measure=str([tag.measure for tag in tags]))


def as_column(times: NDArray[Any], zone: str, library: str) -> Any:
    """Times in UTC as a column of this library, in their zone."""
    import narwhals.stable.v2 as nw

    backend: Any = library
    column = nw.new_series("", untagged(times), backend=backend)
    return column.dt.replace_time_zone("UTC").dt.convert_time_zone(zone).to_native()
