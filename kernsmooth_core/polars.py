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
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._data.arrays import Floats
from ._data.pandas import is_duration
from ._data.samples import NoSamplesError
from ._regression import functions, moments, statistics
from ._runtime.extras import extra
from ._spec.undefined import Tally, report
from ._spec.window import Neighbors

with extra("polars"):
    import polars as pl

__all__ = ["corr", "cov", "lowess", "quantile", "smooth", "std", "sum"]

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
        Each group is smoothed alone. This is far quicker than ``.over`` for many groups.
        "fixed" then chooses one bandwidth for all. Null is a label like any other, as in `over`.
    **options
        Those of `smooth` but `out`. `weights`, `trials` and `exposure` are columns. So are `at` and
        `at_by`, which look up another time or group for each row; `at_by` is by default `by`.
        With no `nan_policy`, a row with a null is left out and its estimate is null; NaN is
        refused. With "omit", such a row gets an estimate if it has an x. An estimate that is
        undefined is null.
    """
    return _expression(functions.smooth, x, y, (bandwidth,), by, options)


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
    q: ArrayLike,
    bandwidth: Any = "auto",
    *,
    by: Column | Sequence[Column] | None = None,
    **options: Any,
) -> pl.Expr:
    """`kernsmooth_core.quantile` at each row. Columns and nulls are as in `smooth`.

    Several levels give a struct with a field for each, named as in "0.5".
    """
    fields = None if np.ndim(q) == 0 else [str(float(level)) for level in np.ravel(q)]
    return _expression(statistics.quantile, x, y, (q, bandwidth), by, options, fields)


def std(
    x: Column | None,
    y: Column,
    bandwidth: Any = "auto",
    *,
    by: Column | Sequence[Column] | None = None,
    **options: Any,
) -> pl.Expr:
    """`kernsmooth_core.std` at each row. Columns and nulls are as in `smooth`."""
    return _expression(statistics.std, x, y, (bandwidth,), by, options)


def sum(
    x: Column | None,
    y: Column | None,
    bandwidth: Any,
    *,
    by: Column | Sequence[Column] | None = None,
    **options: Any,
) -> pl.Expr:
    """`kernsmooth_core.sum` at each row. With y=None it is named "count". See `smooth`."""
    ones = pl.repeat(1.0, pl.len()).alias("count")
    return _expression(moments.sum, x, ones if y is None else y, (bandwidth,), by, options)


def cov(
    x: Column | None,
    y: Column,
    z: Column,
    bandwidth: Any,
    *,
    by: Column | Sequence[Column] | None = None,
    **options: Any,
) -> pl.Expr:
    """`kernsmooth_core.cov` at each row. Columns and nulls are as in `smooth`."""
    return _expression(moments.cov, x, y, (), by, options | {"z": z, "bandwidth": bandwidth})


def corr(
    x: Column | None,
    y: Column,
    z: Column,
    bandwidth: Any,
    *,
    by: Column | Sequence[Column] | None = None,
    **options: Any,
) -> pl.Expr:
    """`kernsmooth_core.corr` at each row. Columns and nulls are as in `smooth`."""
    return _expression(moments.corr, x, y, (), by, options | {"z": z, "bandwidth": bandwidth})


def _length(name: str, value: Any, x: pl.Series | None) -> Any:
    """Polars' days and weeks follow the calendar, so they are fixed only while the clocks stay."""
    pattern = rf"(\d+)({'|'.join(sorted(UNITS, key=len, reverse=True))})"
    if not (is_duration(value) and re.fullmatch(f"(?:{pattern})+", value)):
        return value
    parts = [np.timedelta64(int(n), UNITS[unit]) for n, unit in re.findall(pattern, value)]  # type: ignore[call-overload]
    if re.search("[dw]", value) and x is not None and getattr(x.dtype, "time_zone", None):
        offsets = x.dt.base_utc_offset() + x.dt.dst_offset()
        if offsets.min() != offsets.max():
            hours = {"d": 24, "w": 168}
            fixed = re.sub(r"(\d+)([dw])", lambda part: f"{int(part[1]) * hours[part[2]]}h", value)
            raise ValueError(
                f'{name} is "{value}", which counts calendar days, and x spans a change of the '
                f'clocks. For elapsed time write "{fixed}": a day is "24h". For the local clock, '
                "pass x.dt.replace_time_zone(None)."
            )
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
    if "out" in options or not isinstance(options.get("at", ""), str | pl.Expr):
        raise TypeError(
            "An expression has a value for each row. It takes no out, and no at but a column."
        )
    if "at" in options or "at_by" in options:
        options.setdefault("at_by", by)
    roles = {"y": y, "x": x, "by": by} | {
        name: options.pop(name)
        for name in ("z", "weights", "trials", "exposure", "at", "at_by")
        if isinstance(options.get(name), str | pl.Expr)
        or (name in ("z", "at_by") and name in options)
    }
    columns = [(role, one) for role, given in roles.items() for one in _as_expressions(given)]

    def compute(values: Sequence[pl.Series]) -> pl.Series:
        held: dict[str, list[pl.Series]] = {}
        count = max(map(len, values)) if all(map(len, values)) else 0
        for (role, _), series in zip(columns, values, strict=True):
            whole = series.new_from_index(0, count) if len(series) == 1 else series  # a literal
            held.setdefault(role, []).append(whole)
        x = held["x"][0] if "x" in held else None
        given = [_length("bandwidth", argument, x) for argument in arguments]
        chosen = {key: _length(key, value, x) for key, value in options.items()}
        found = _estimates(function, held, given, chosen, (len(fields),) if fields else ())
        if fields:
            return pl.DataFrame(
                dict(zip(fields, found.T, strict=True)), nan_to_null=True
            ).to_struct(values[0].name)
        return pl.Series(values[0].name, found, nan_to_null=bool(np.isnan(found.sum())))

    dtype = pl.Struct(dict.fromkeys(fields, pl.Float64)) if fields else pl.Float64
    # Before 1.32.3, Polars moves a filter ahead of `map_batches`, and hides the groups from it.
    return pl.map_groups([one for _, one in columns], compute, dtype, returns_scalar=False)


def _labels(keys: list[pl.Series]) -> Any:
    if len(keys) == 1 and not (
        keys[0].has_nulls() or keys[0].dtype.is_float() or keys[0].dtype.is_nested()
    ):
        return keys[0]
    frame = pl.DataFrame({str(i): key for i, key in enumerate(keys)})
    return frame.with_row_index().select(pl.col("index").first().over(frame.columns)).to_series()


def _shared_labels(keys: list[pl.Series], asked: list[pl.Series]) -> dict[str, Any]:
    if len(keys) != len(asked):
        raise ValueError(f"at_by has {len(asked)} keys, but by has {len(keys)}.")
    pairs = ([side.to_frame("key") for side in pair] for pair in zip(keys, asked, strict=True))
    labels = _labels([pl.concat(pair, how="vertical_relaxed").to_series() for pair in pairs])
    return {"by": labels[: len(keys[0])], "at_by": labels[len(keys[0]) :]}


def _estimates(
    function: Callable[..., Any],
    held: dict[str, list[pl.Series]],
    arguments: list[Any],
    options: dict[str, Any],
    each_row: tuple[int, ...],
) -> Floats:
    keys, asked, count = held.pop("by", None), held.pop("at_by", None), len(held["y"][0])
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
    call = partial(function, x, y, *arguments, **inputs, **options)
    # Under `over` these rows are one group of many, so they may be too few or all absent.
    one_group = np.zeros(count, np.int8)
    windows = [*arguments, options.get("bandwidth")]
    counted = any(isinstance(given, Neighbors) and not given.method for given in windows)
    labels = {"by": _labels(keys) if keys else one_group if counted else None}
    if keys and asked:
        labels = _shared_labels(keys, asked)
    elif asked or (counted and "at" in held):
        labels["at_by"] = one_group
    try:
        result: Floats = call(**labels)
    except NoSamplesError:
        result = np.full((count, *each_row), np.nan)
        report(Tally(empty=result.size), result.size, options.get("undefined", "warn"), 1)
    if result.shape[1:] != each_row:
        raise ValueError("An expression has one value for each row, and this has several.")
    if keeps_nulls and "at" not in held:  # a lookup is not of its own row
        result[absent.to_numpy()] = np.nan
    return result
