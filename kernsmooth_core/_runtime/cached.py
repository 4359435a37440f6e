"""An attribute that is computed on first use, with no lock.

On Python 3.11, `functools.cached_property` holds one lock for all instances while it computes.
A child that is forked meanwhile finds that lock taken for ever.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class cached(Generic[Value]):
    """Threads that race may each compute the value. All get the one that was stored first."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        value: Value = vars(instance).setdefault(self._compute.__name__, self._compute(instance))
        return value
