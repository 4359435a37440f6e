"""The rows of a regression, as every public function reads them."""

from typing import NamedTuple

from .._data.arrays import Floats
from .._data.axis import Unit
from .._data.columns import Columns, read_columns
from .._data.pandas import Labels, check_columns, labels_of, time_axis
from .._data.samples import Samples
from .family import read_counts
from .options import Options


class RegressionRows(NamedTuple):
    samples: Samples
    unit: Unit
    labels: Labels | None
    sizes: Floats | None  # the trials or the exposure


def read_held(
    bandwidth: object, *, x: object, y: object, weights: object, **others: object
) -> tuple[Columns, Labels | None]:
    """Of the other columns, it checks only that the rows have the same labels."""
    x = time_axis(x, y, bandwidth)
    labels = labels_of(x, y, weights=weights, **others)
    check_columns(labels, "bandwidth", bandwidth)
    return read_columns(x, y, weights), labels


def read_regression(bandwidth: object, options: Options, **inputs: object) -> RegressionRows:
    """With the columns converted. The inputs are those of `read_held`."""
    columns, labels = read_held(bandwidth, **inputs)
    trials, exposure = inputs.get("trials"), inputs.get("exposure")
    samples, sizes = read_counts(columns.samples(), options, trials, exposure)
    return RegressionRows(samples, columns.unit, labels, sizes)
