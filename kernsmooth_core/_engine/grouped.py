"""A kept fit of each group alone."""

from collections.abc import Callable
from typing import Any

from .._data.arrays import Rows
from .._data.axis import Unit
from .._data.columns import Columns
from .._data.groups import Groups
from .._data.samples import Samples
from .._fitted.members import Members
from .._spec.options import Options, check_clashes
from .._spec.window import read_lengths, read_period
from .blend import Default
from .fit import Fit


class Grouped:
    """A single `fit` takes all the groups. With no bandwidth, the members answer by their own."""

    def __init__(
        self,
        samples: Samples,
        unit: Unit,
        groups: Groups,
        bandwidth: object,
        period: object,
        options: Options,
        make: Callable[[int, Rows], Any],
    ) -> None:
        self.samples, self.unit, self.options = samples, unit, options
        self.members, self.fit = Members(groups, make), None
        self.any_degree = isinstance(bandwidth, Default) and bandwidth.any_degree
        if bandwidth is None or options.monotone:  # all are made now, so that any error comes now
            self.any_degree = all(one._any_degree for one in self.members.all() if one)
        elif isinstance(bandwidth, Default):
            length = read_period(period, unit)
            self.fit = Fit(Columns.of(samples, unit), groups, bandwidth, length, options).keep()
        else:
            width, length = read_lengths(bandwidth, period, unit, options.kernel)
            check_clashes(options, width, length, unit.axes)
            self.fit = Fit(Columns.of(samples, unit), groups, width, length, options).keep()
