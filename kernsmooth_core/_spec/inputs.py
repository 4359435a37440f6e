"""The rows of a regression, as every public function reads them."""

from typing import NamedTuple

from .._data.arrays import Floats
from .._data.axis import Unit
from .._data.pandas import Labels, check_columns, labels_of, time_axis
from .._data.samples import Samples, read_samples
from .family import read_counts
from .options import Options


class Table(NamedTuple):
    samples: Samples
    unit: Unit
    labels: Labels | None
    sizes: Floats | None  # the trials or the exposure


def read_regression(
    bandwidth: object,
    options: Options,
    *,
    x: object,
    y: object,
    weights: object,
    trials: object = None,
    exposure: object = None,
    groups: object = None,
) -> Table:
    """Of `groups`, it checks only that the rows have the same labels."""
    x = time_axis(x, y, bandwidth)
    labels = labels_of(x, y, weights=weights, trials=trials, exposure=exposure, groups=groups)
    check_columns(labels, "bandwidth", bandwidth)
    samples, unit = read_samples(x, y, weights)
    samples, sizes = read_counts(samples, options, trials, exposure)
    return Table(samples, unit, labels, sizes)
