"""What a regression and a density both keep: their window, and how it was chosen."""

from typing import Any

from .._data.axis import Distance
from .choice import BandwidthChoice
from .stored import Frozen
from .window import stored_bandwidth


class Smoothing(Frozen):
    _bandwidth: Any
    _period: Distance | None
    _choice: BandwidthChoice | None

    @property
    def bandwidth(self) -> Any:
        """The bandwidth, given or chosen: a float, a NumPy timedelta, an array or `Neighbors`."""
        return self._bandwidth

    @property
    def choice(self) -> BandwidthChoice | None:
        """How the bandwidth was chosen, or None if it was given."""
        return self._choice

    def _state(self) -> dict[str, Any]:
        return stored_bandwidth(self._bandwidth) | {"period": self._period, "choice": self._choice}
