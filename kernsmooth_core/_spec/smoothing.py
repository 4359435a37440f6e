"""What a regression and a density both keep: their window, and how it was chosen."""

from typing import Any, NoReturn, Self

from .._data.axis import Distance
from .choice import BandwidthChoice
from .members import Members
from .outputs import format_length
from .stored import Frozen
from .window import stored_bandwidth


class Smoothing(Frozen):
    _bandwidth: Any
    _period: Distance | None
    _choice: BandwidthChoice | None
    _members: Members[Self] | None = None

    _any_degree = False  # whether it chose the degrees of its fits

    __iter__ = None  # so that pandas takes a fit for a function, though it can be indexed

    @property
    def groups(self) -> list[Any] | None:
        """The labels of `by`, in the order of their type; tuples for several keys. Or None."""
        return self._members.groups.labels() if self._members else None

    def __getitem__(self, label: object) -> Self:
        """The ordinary fit of one group."""
        if self._members is None:
            raise TypeError(f"This {type(self).__name__} has no groups. Make it with by.")
        return self._members.labelled(label)

    def _refuse_groups(self) -> NoReturn:
        raise TypeError(
            f"That is for one {type(self).__name__}. Pick a group first, as fits[label]."
        )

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
