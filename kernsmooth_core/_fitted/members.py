"""The groups of a fit that was made with `by`."""

from collections.abc import Callable
from typing import Any, Generic, NoReturn, Self, TypeVar

import numpy as np

from .._data.arrays import Floats, Rows
from .._data.groups import Groups, as_name
from .._data.keys import Key
from .._data.samples import NoSamplesError
from .._runtime.cached import cached
from .._spec.stored import Frozen
from .._spec.undefined import Tally, combined

Member = TypeVar("Member")


class Members(Generic[Member]):
    """`make` gives the ordinary fit of a group, from its number and its rows."""

    def __init__(self, groups: Groups, make: Callable[[int, Rows], Member]) -> None:
        self.groups, self._make, self._made = groups, make, dict[int, Member | None]()

    @cached
    def _numbers(self) -> dict[Any, int]:
        return {name: number for number, name in enumerate(self.groups.names())}

    def numbered(self, number: int) -> Member | None:
        """None if all its rows are absent."""
        if number not in self._made:
            try:
                member = self._make(number, self.groups.rows(number))
            except NoSamplesError:
                member = None
            except ValueError as error:
                label = self.groups.labels()[number]
                raise type(error)(f"For the group {label!r}: {error}") from None
            self._made.setdefault(number, member)
        return self._made[number]

    def all(self) -> list[Member | None]:
        return list(map(self.numbered, range(self.groups.size)))

    def number_of(self, label: object) -> int:
        name = tuple(label) if isinstance(label, list) else label
        if (number := self._numbers.get(as_name(name))) is None:
            raise KeyError(f"No group has the label {label!r}. They are listed in .groups.")
        return number

    def labelled(self, label: object) -> Member:
        if (member := self.numbered(self.number_of(label))) is None:
            raise NoSamplesError(f"Every row of the group {label!r} is missing or has no weight.")
        return member

    def gather(self, ask: Callable[[Member, Floats], Tally], at_rows: bool, out: Floats) -> Tally:
        """Write each member's answers to its rows of `out`, or else to its column."""
        tallies = [Tally()]
        out.fill(np.nan)
        for number, member in enumerate(self.all()):
            place = self.groups.rows(number) if at_rows else np.s_[:, number]
            part = np.full(out[place].shape, np.nan)
            tallies.append(Tally(empty=part.size) if member is None else ask(member, part))
            out[place] = part
        return combined(tallies)

    def stored(self) -> dict[str, Any]:
        keys = [{"labels": key.labels, "title": key.title} for key in self.groups.keys]
        return {"numbers": self.groups.numbers, "keys": keys}


def restored_groups(state: dict[str, Any] | None) -> Groups | None:
    return Groups(state["numbers"], [Key(**key) for key in state["keys"]]) if state else None


class Membered(Frozen):
    """A fitted object that may have been made with `by`."""

    _members: Members[Self] | None = None

    __iter__ = None  # so that pandas takes a fit for a function, though it can be indexed

    @property
    def groups(self) -> list[Any] | None:
        """The labels of `by`, in the order of their type; tuples for several keys. Or None."""
        return self._members.groups.labels() if self._members else None

    @property
    def _groups(self) -> Groups | None:
        return self._members.groups if self._members else None

    def __getitem__(self, label: object) -> Self:
        """The ordinary fit of one group."""
        if self._members is None:
            raise TypeError(f"This {type(self).__name__} has no groups. Make it with by.")
        return self._members.labelled(label)

    def _refuse_groups(self) -> NoReturn:
        raise TypeError(
            f"That is for one {type(self).__name__}. Pick a group first, as fits[label]."
        )
