"""What the fitted objects share: they pickle as plain arrays, and most are immutable."""

from abc import abstractmethod
from typing import Any, ClassVar, NoReturn

from .._runtime.names import Public

# Formats 1 and 2 held these as tuples. The oldest lack some of the last fields.
POSITIONS = ("hi", "lo")
FIELDS = {
    "x": POSITIONS,
    "bounds": POSITIONS,
    "origin": POSITIONS,
    "unit": ("kind", "attoseconds", "axes", "zone", "measure", "library"),
    "labels": ("index", "name", "columns", "axes", "along"),
    "basis": ("centres", "widths", "normalized"),
}


class Stored(metaclass=Public):
    PICKLE_FORMAT: ClassVar[int] = 3

    @abstractmethod
    def _state(self) -> dict[str, Any]: ...

    @abstractmethod
    def _restore(self, state: dict[str, Any]) -> None: ...

    def __getstate__(self) -> dict[str, Any]:
        return {"format": self.PICKLE_FORMAT, **self._state()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] > self.PICKLE_FORMAT:
            raise ValueError(
                f"This {type(self).__name__} was pickled in format {state['format']}, and this "
                f"version of kernsmooth-core reads format {self.PICKLE_FORMAT}. "
                "Upgrade the package."
            )
        if state["format"] < 3:
            state = state | {
                key: dict(zip(fields, state[key], strict=False))
                for key, fields in FIELDS.items()
                if state.get(key)
            }
        self._restore(state)


class Frozen(Stored):
    def __setattr__(self, name: str, value: object) -> NoReturn:
        kind = type(self).__name__
        raise AttributeError(f"A {kind} is immutable. Make a new one to change {name}.")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"A {type(self).__name__} is immutable.")
