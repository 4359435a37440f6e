"""One bandwidth for many groups, from a sample of them."""

from contextlib import suppress

import numpy as np

from .._data.columns import Columns
from .._data.groups import Groups
from .._data.samples import NoSamplesError
from .._noise.series import Series
from .._spec.choice import BandwidthChoice
from .._spec.options import Options, one_of
from .._spec.window import read_period
from .regression import METHODS, MOST_SERIES, choose, read_series

SMALL_SHARE = (
    1 / 8
)  # of the size of the usual row's group; a smaller group's score is mostly chance
FEWEST_ROWS = 8  # likewise


def choose_for_groups(
    columns: Columns, groups: Groups, method: str, options: Options, neighbors: bool, period: object
) -> BandwidthChoice:
    one_of("bandwidth", method, METHODS)
    series, unit = sampled_series(columns, groups, options, period), columns.unit
    return choose(
        series[0].samples, unit, method, options, neighbors=neighbors, period=period, series=series
    )


def sampled_series(
    columns: Columns, groups: Groups, options: Options, period: object, alone: bool = False
) -> list[Series]:
    """Groups are drawn evenly along their rows, so that the large ones count."""
    columns.samples().check(options.nan_policy)
    sizes, length = np.diff(groups.starts), read_period(period, columns.unit)
    series: list[Series] = []
    if len(sizes):
        least = max(SMALL_SHARE * np.average(sizes, weights=sizes), min(FEWEST_ROWS, sizes.max()))
        ends = np.cumsum(sizes * (sizes >= least))
        count = max(MOST_SERIES // columns.y[0].size, 1)
        drawn = np.searchsorted(ends, (np.arange(count) + 0.5) * ends[-1] / count)
        for group in np.unique(drawn).tolist():
            with suppress(NoSamplesError):
                part = columns.take(groups.rows(group)).samples()
                series += read_series(part, length, options, alone=alone).values()
    if not series:
        raise NoSamplesError(
            "No group has samples to choose a bandwidth from. Give it as a number."
        )
    fullest = max(one.size for one in series)
    series = [one for one in series if one.size >= min(FEWEST_ROWS, fullest)]
    return series[:: -(-len(series) // MOST_SERIES)]
