"""The regressions of groups."""

from typing import Any

from .._data.arrays import Floats
from .._data.coordinates import Coordinates
from .._engine.fit import Request
from .._engine.grouped import Grouped
from .._spec.results import Answer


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
