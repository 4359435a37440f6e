"""Expressions for Polars. They work in `select`, `with_columns`, lazy frames and `over`.

Examples
--------
>>> import polars as pl
>>> from kernsmooth_core.polars import smooth
>>> frame = pl.DataFrame({"t": [0, 1, 0, 1], "y": [1, 3, 10, 30], "g": ["a", "a", "b", "b"]})
>>> frame.select(smooth("t", "y", 1, kernel="uniform", degree=0, by="g"))["y"].to_list()
[2.0, 2.0, 20.0, 20.0]
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._data.arrays import Floats
from ._data.pandas import is_duration
from ._regression import functions, statistics
from ._runtime.extras import extra

with extra("polars"):
    import polars as pl

__all__ = ["lowess", "quantile", "smooth", "std"]

Column = str | pl.Expr

# Polars' own units of fixed length. pandas reads any other string.
UNITS = {"ns": "ns", "us": "us", "ms": "ms", "s": "s", "m": "m", "min": "m", "h": "h"}
UNITS |= {"d": "D", "D": "D", "w": "W"}


def smooth(
    x: Column | Sequence[Column] | None,
    y: Column,
    bandwidth: Any = "auto",
    *,
    by: Column | Sequence[Column] | None = None,
    **options: Any,
) -> pl.Expr:
    """`kernsmooth_core.smooth` at each row, as a Float64 expression with the name of y.

    Parameters
    ----------
    x, y : str or Expr
        Names of columns, or expressions. x may be several, or None to count the rows.
    bandwidth
        As in `smooth`. A length of time may be a string such as "5m", "5min" or "1h30m".
    by : str, Expr or a list of them, optional
        Each group is smoothed alone. This is far quicker than ``.over`` for many groups, and a
        selector then chooses one bandwidth for all. Null is a label like any other, as in `over`.
    **options
        Those of `smooth` but `at` and `out`. `weights`, `trials` and `exposure` are columns.
        With no `nan_policy`, a row with a null is left out and its estimate is null; NaN is
        refused. With "omit", such a row gets an estimate if it has an x. An estimate that is
        undefined is null.
    """
    return _expression(functions.smooth, x, y, (_length(bandwidth),), by, options)


def lowess(
    x: Column | Sequence[Column] | None,
    y: Column,
    frac: float = 2 / 3,
    iterations: int = 3,
    *,
    by: Column | Sequence[Column] | None = None,
    **options: Any,
) -> pl.Expr:
    """`kernsmooth_core.lowess` at each row. Columns and nulls are as in `smooth`."""
    return _expression(functions.lowess, x, y, (frac, iterations), by, options)


def quantile(
    x: Column | None,
    y: Column,
    q: float | Sequence[float],
    bandwidth: Any = "auto",
    *,
    by: Column | Sequence[Column] | None = None,
    **options: Any,
) -> pl.Expr:
    """`kernsmooth_core.quantile` at each row. Columns and nulls are as in `smooth`.

    Several levels give a struct with a field for each, named as in "0.5".
    """
    fields = None if np.ndim(q) == 0 else [str(float(level)) for level in np.ravel(q)]
    return _expression(statistics.quantile, x, y, (q, _length(bandwidth)), by, options, fields)


def std(
    x: Column | None,
    y: Column,
    bandwidth: Any = "auto",
    *,
    by: Column | Sequence[Column] | None = None,
    **options: Any,
) -> pl.Expr:
    """`kernsmooth_core.std` at each row. Columns and nulls are as in `smooth`."""
    return _expression(statistics.std, x, y, (_length(bandwidth),), by, options)


def _length(value: Any) -> Any:
    pattern = rf"(\d+)({'|'.join(sorted(UNITS, key=len, reverse=True))})"
    if not (is_duration(value) and re.fullmatch(f"(?:{pattern})+", value)):
        return value
    parts = [np.timedelta64(int(n), UNITS[unit]) for n, unit in re.findall(pattern, value)]  # type: ignore[call-overload]
    return np.sum(parts)


def _as_expressions(columns: Any) -> list[pl.Expr]:
    each = [] if columns is None else columns if isinstance(columns, list | tuple) else [columns]
    if wrong := [one for one in each if not isinstance(one, str | pl.Expr)]:
        raise TypeError(f"A column must be a name or an expression, not {wrong[0]!r}.")
    return [pl.col(one) if isinstance(one, str) else one for one in each]


def _expression(
    function: Callable[..., Any],
    x: Any,
    y: Column,
    arguments: tuple[Any, ...],
    by: Any,
    options: dict[str, Any],
    fields: list[str] | None = None,
) -> pl.Expr:
    for name in {"at", "out"} & options.keys():
        raise TypeError(f"An expression has a value for each row, so it takes no {name}.")
    if "period" in options:
        options["period"] = _length(options["period"])
    roles = {"y": y, "x": x, "by": by} | {
        name: options.pop(name)
        for name in ("weights", "trials", "exposure")
        if isinstance(options.get(name), str | pl.Expr)
    }
    columns = [(role, one) for role, given in roles.items() for one in _as_expressions(given)]

    def compute(values: Sequence[pl.Series]) -> pl.Series:
        held: dict[str, list[pl.Series]] = {}
        for (role, _), series in zip(columns, values, strict=True):
            held.setdefault(role, []).append(series)
        found = _estimates(function, held, arguments, options, (len(fields),) if fields else ())
        if fields:
            return pl.DataFrame(
                dict(zip(fields, found.T, strict=True)), nan_to_null=True
            ).to_struct(values[0].name)
        return pl.Series(values[0].name, found, nan_to_null=bool(np.isnan(found.sum())))

    dtype = pl.Struct(dict.fromkeys(fields, pl.Float64)) if fields else pl.Float64
    # Before 1.32.3, Polars moves a filter ahead of `map_batches`, and hides the groups from it.
    return pl.map_groups([one for _, one in columns], compute, dtype, returns_scalar=False)


def _labels(keys: list[pl.Series]) -> Any:
    if len(keys) == 1 and not (keys[0].has_nulls() or keys[0].dtype.is_float()):
        return keys[0]
    frame = pl.DataFrame({str(i): key for i, key in enumerate(keys)})
    return frame.with_row_index().select(pl.col("index").first().over(frame.columns)).to_series()


def _estimates(
    function: Callable[..., Any],
    held: dict[str, list[pl.Series]],
    arguments: tuple[Any, ...],
    options: dict[str, Any],
    each_row: tuple[int, ...],
) -> Floats:
    keys, count = held.pop("by", None), len(held["y"][0])
    numbers = [series for each in held.values() for series in each]
    nulls = [series.is_null() for series in numbers if series.has_nulls()]
    keeps_nulls = bool(nulls) and "nan_policy" not in options
    absent = pl.select(pl.any_horizontal(nulls or False)).to_series()
    if not count or (keeps_nulls and absent.all()):
        return np.full((count, *each_row), np.nan)
    if keeps_nulls:
        for role, each in held.items():
            if any(series.dtype.is_float() and series.is_nan().any() for series in each):
                raise ValueError(f'{role} has NaN. Pass nan_policy="omit", or use fill_nan(None).')
        options = options | {"nan_policy": "omit", "undefined": options.get("undefined", "nan")}
    inputs: dict[str, Any] = {
        role: each[0] if len(each) == 1 else pl.DataFrame({str(i): v for i, v in enumerate(each)})
        for role, each in held.items()
    }
    x, y = inputs.pop("x", None), inputs.pop("y")
    result: Floats = function(x, y, *arguments, by=keys and _labels(keys), **inputs, **options)
    if result.shape[1:] != each_row:
        raise ValueError("An expression has one value for each row, and this has several.")
    if keeps_nulls:
        result[absent.to_numpy()] = np.nan
    return result
