"""A kept regression of each group alone."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._data.arrays import Floats, Rows
from .._data.axis import Unit
from .._data.columns import Columns
from .._data.coordinates import Coordinates
from .._data.groups import Groups
from .._data.samples import Samples
from .._engine.fit import Fit, Request
from .._engine.model import refuse_leaks
from .._spec.members import Members
from .._spec.options import Options, check_axes
from .._spec.results import Answer
from .._spec.window import read_lengths


def counted_rows(groups: Groups) -> Coordinates:
    """Each group counts its own."""
    x, sizes, total = np.zeros(len(groups.numbers)), np.diff(groups.starts), groups.starts[-1]
    rows = slice(total) if groups.order is None else groups.order[:total]
    x[rows] = np.arange(total) - groups.starts[:-1].repeat(sizes)
    return Coordinates(x)


class GroupedModel:
    """With one bandwidth, the core takes all the groups at once. With None, each has its own."""

    scalar_estimate = None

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
        self.members, self._fit = Members(groups, make), None
        if bandwidth is not None:
            width, length = read_lengths(bandwidth, period, unit, options.kernel)
            refuse_leaks(options, width, length)
            check_axes(unit.axes, options, length)
            self._fit = Fit(Columns.of(samples, unit), groups, width, length, options).keep()

    def asked(self, request: Request) -> Answer:
        def answer(at: Coordinates | None, out: Floats, _: bool) -> Any:
            if self._fit:
                return self._fit.answer(at, request, out)
            return self.members.gather(
                lambda member, part: member._model.asked(request)(at, part, False), at is None, out
            )

        return answer
