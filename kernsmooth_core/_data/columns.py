"""The columns of a regression in the types that they came in. Only their shapes are checked."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .arrays import Rows, as_column, as_floats, in_floats
from .axis import Unit, as_axis, coordinates, unit_of
from .coordinates import Coordinates
from .samples import Samples


class Columns(NamedTuple):
    x: NDArray[Any] | None  # None counts the rows
    y: NDArray[Any]
    weights: NDArray[Any] | None
    unit: Unit
    lo: NDArray[Any] | None = None  # the low parts of x, if it has been converted
    z: NDArray[Any] | None = None  # a second series, of float64 and in the shape of y

    @staticmethod
    def of(samples: Samples, unit: Unit) -> "Columns":
        return Columns(samples.x.hi, samples.y, samples.weights, unit, samples.x.lo)

    def samples(self) -> Samples:
        """Converted whole."""
        x = np.arange(len(self.y), dtype=np.float64) if self.x is None else self.x
        weights = None if self.weights is None else as_floats(self.weights)
        if x.dtype == np.float64:  # in the unit already
            positions = Coordinates(as_floats(x), self.lo)
        else:
            positions = coordinates("x", x, self.unit)
        return Samples(positions, in_floats(self.y), weights)

    def take(self, rows: Rows) -> "Columns":
        x, y, weights, lo = (None if v is None else v[rows] for v in (*self[:3], self.lo))
        assert y is not None
        return Columns(x, y, weights, self.unit, lo)

    def readable(self) -> "Columns":
        """With the rare types converted that the core cannot read in pieces."""
        x, y, weights, unit, lo, z = self
        if x is not None and not _is_readable(x):
            x, lo = coordinates("x", x, unit)
        if weights is not None and not _is_readable(weights):
            weights = as_floats(weights)
        return Columns(x, y if _is_readable(y) else in_floats(y), weights, unit, lo, z)


def _is_readable(array: NDArray[Any]) -> bool:
    return _is_stored(array.dtype) and array.flags.aligned


@lru_cache(maxsize=64)
def _is_stored(dtype: np.dtype[Any]) -> bool:
    return f"{dtype.kind}{dtype.itemsize}" in _core.STORAGES and dtype.isnative


def read_columns(x: object, y: object, weights: object) -> Columns:
    axis = None if x is None else as_axis("x", x)
    if axis is not None and axis.ndim == 0:
        raise ValueError("x must have shape (n,), but it is a scalar.")
    values = as_column("y", y, None, matrix=True)
    if axis is not None and len(values) != len(axis):
        rows = "values" if values.ndim == 1 else "rows"
        hint = " x looks transposed: pass x.T." if axis.shape[1:] == (len(values),) else ""
        raise ValueError(f"y has {len(values)} {rows}, but x has {len(axis)}.{hint}")
    if len(values) == 0:
        raise ValueError("x and y are empty. At least one sample is needed.")
    column = None if weights is None else as_column("weights", weights, len(values))
    unit = Unit() if axis is None else unit_of("x", axis.dtype)
    if axis is not None and axis.ndim == 2:
        unit = unit._replace(axes=axis.shape[1])
    return Columns(axis, values, column, unit)


def read_samples(x: object, y: object, weights: object) -> tuple[Samples, Unit]:
    """Converted whole. The engine checks the values, in its first pass over them."""
    columns = read_columns(x, y, weights)
    return columns.samples(), columns.unit
