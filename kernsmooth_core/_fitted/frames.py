"""Curves and their bands as one long pandas table."""

from typing import Any

import numpy as np

from .._data.arrays import Rows
from .._data.axis import Unit
from .._data.coordinates import Coordinates
from .._data.groups import Groups
from .._data.pandas import Labels, key_index
from .._runtime.extras import extra
from .._spec.band import Band
from .._spec.outputs import as_positions, for_user

PARTS = ("estimate", "lower", "upper")


def long_table(
    x: Coordinates,
    unit: Unit,
    labels: Labels | None,
    groups: Groups | None,
    at_rows: bool,
    band: Band,
    width: int = 0,
) -> Any:
    """The band has the axes of the queries, of any groups unless it is `at_rows`, and of the
    columns of y, if that has a `width`. Each group comes in turn, and within it each column."""
    with extra("pandas"):
        import pandas as pd
    labels, count = labels or Labels(), len(x.hi)
    curves = groups.size if groups and not at_rows else 1
    matrix, width = bool(width), width or 1
    numbers, columns, rows = np.indices((curves, width, count)).reshape(3, -1)
    found: list[tuple[Any, Any]] = []
    for place, key in enumerate(groups.keys if groups else ()):
        assert groups
        own: Rows = groups.numbers[rows] if at_rows else numbers
        title = "group" if len(groups.keys) == 1 else f"group {place}"
        values = pd.Series(key_index(key)).reindex(own)
        found.append((title if key.title is None else key.title, values.array))
    if matrix:
        names = pd.RangeIndex(width) if labels.columns is None else pd.Index(labels.columns)
        found.append(("column", names.to_flat_index().take(columns).array))
    if unit.axes > 1:
        axes = [f"x {k}" for k in range(unit.axes)] if labels.axes is None else labels.axes
        found += zip(axes, x.hi[rows].T, strict=True)
    else:
        positions = for_user(as_positions(x.take(rows), unit), unit._replace(library=""))
        found.append(("x" if labels.along is None else labels.along, positions))
    table: dict[Any, Any] = {}
    for name, values in found:
        while name in table or name in PARTS:
            name = f"{name}_"
        table[name] = values
    for name in PARTS:
        table[name] = np.asarray(getattr(band, name)).reshape(count, curves, width)[
            rows, numbers, columns
        ]
    return pd.DataFrame(table, labels.index[rows] if at_rows and labels.index is not None else None)
