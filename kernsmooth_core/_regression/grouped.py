"""The regressions of groups."""

from typing import Any

import numpy as np

from .._data.arrays import Floats
from .._data.coordinates import Coordinates
from .._data.groups import Groups
from .._engine.fit import Request
from .._engine.grouped import Grouped
from .._spec.results import Answer


def counted_rows(groups: Groups) -> Coordinates:
    """Each group counts its own."""
    x, sizes, total = np.zeros(len(groups.numbers)), np.diff(groups.starts), groups.starts[-1]
    rows = slice(total) if groups.order is None else groups.order[:total]
    x[rows] = np.arange(total) - groups.starts[:-1].repeat(sizes)
    return Coordinates(x)


class GroupedModel(Grouped):
    """It answers as a `Model` does."""

    scalar_estimate = None

    def asked(self, request: Request) -> Answer:
        def answer(at: Coordinates | None, out: Floats, _: bool) -> Any:
            if self.fit:
                return self.fit.answer(at, request, out)
            return self.members.gather(
                lambda member, part: member._model.asked(request)(at, part, False), at is None, out
            )

        return answer
