"""What a regression and a density both keep: their window, and how it was chosen."""

from typing import Any

from .._data.axis import Distance
from .._spec.choice import BandwidthChoice
from .._spec.outputs import format_length
from .._spec.window import stored_bandwidth
from .members import Membered


class Smoothing(Membered):
    _bandwidth: Any
    _period: Distance | None
    _choice: BandwidthChoice | None

    _any_degree = False  # whether it chose the degrees of its fits

    def _describe_groups(self, size: int) -> str:
        assert self._members
        width = "for each" if self._bandwidth is None else f"of {format_length(self._bandwidth)}"
        groups = f"{size} samples in {self._members.groups.size} groups"
        return f"<{type(self).__name__} of {groups}: a bandwidth {width}>"

    @property
    def bandwidth(self) -> Any:
        """The bandwidth, given or chosen: a float, a NumPy timedelta, an array or `Neighbors`.

        It is None if each group has chosen its own.
        """
        return self._bandwidth

    @property
    def choice(self) -> BandwidthChoice | None:
        """How the bandwidth was chosen, or None if it was given."""
        return self._choice

    def _state(self) -> dict[str, Any]:
        state: dict[str, Any] = {
            "period": self._period,
            "choice": self._choice,
            "by": None,
            "choices": None,
        }
        if self._members:
            state["by"] = self._members.stored()
            if self._bandwidth is None:
                state["choices"] = [fit and fit.choice for fit in self._members.all()]
        return stored_bandwidth(self._bandwidth) | state
