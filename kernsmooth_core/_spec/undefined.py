"""How the user is told of estimates that the formula does not define."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

from .._runtime.names import Public


class UndefinedEstimateWarning(RuntimeWarning, metaclass=Public):
    """Some estimates are undefined, and were returned as NaN."""


class UndefinedEstimateError(ValueError, metaclass=Public):
    """Some estimates are undefined, and ``undefined="raise"`` was given."""


class Tally(NamedTuple):
    """The number of undefined estimates, by cause."""

    empty: int = 0
    singular: int = 0
    unstable: int = 0


def combined(tallies: Sequence[tuple[int, int, int]]) -> Tally:
    return Tally(*map(sum, zip(*tallies, strict=True)))


CAUSES = (
    "no sample has weight: the window is empty, or no row has the query's label",
    "the samples with weight have too few distinct x to determine the fit (use a wider bandwidth "
    "or a lower degree), they are too few for ddof or too even for a correlation, the likelihood "
    "has no maximum, or the result overflows",
    "the fit would extrapolate, with a standard error over twice that of one observation (use a "
    "wider bandwidth, a lower degree or extrapolate=True)",
)


def report(tally: Tally, total: int, policy: str, stacklevel: int) -> None:
    """Warn or raise as the policy says. A stack level of 1 is the caller."""
    if policy == "nan" or not any(tally):
        return
    causes = "; ".join(
        f"for {n} of them, {cause}" for n, cause in zip(tally, CAUSES, strict=True) if n
    )
    message = f"{sum(tally)} of {total} estimates are undefined: {causes}."
    if policy == "raise":
        raise UndefinedEstimateError(message)
    warnings.warn(
        f'{message} They are NaN; undefined="nan" accepts that silently.',
        UndefinedEstimateWarning,
        stacklevel=stacklevel + 1,
    )
