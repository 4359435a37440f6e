"""What a selector returns, and how it says that it had trouble."""

import copy
import math
import os
import sys
import warnings
from typing import Any, NamedTuple

import numpy as np

from .._data.arrays import Floats
from .._data.axis import Unit
from .._runtime.names import Public
from .outputs import as_lengths, coarsened, format_length, to_user_length
from .stored import Frozen, upgraded_blend, upgraded_density
from .window import Neighbors


class BandwidthWarning(UserWarning, metaclass=Public):
    """A selector fell back on another, or its optimum is at the end of its range."""


def warn(message: str) -> None:
    """Warn at the line that called the package."""
    frame, level, package = sys._getframe(), 1, os.path.dirname(os.path.dirname(__file__))
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, BandwidthWarning, stacklevel=level)


class Found(NamedTuple):
    """A selector's answer, in its own unit of length."""

    best: Any  # a number, or one for each axis
    method: str
    candidates: Floats = np.empty(0)
    scores: Floats = np.empty(0)
    trouble: str = ""  # what to warn of
    gap: float | None = None
    reason: str = ""  # why the bandwidth varies, or does not
    blend: Any = None  # if it varies, how: as plain tuples, numbers and arrays, in the unit of x

    def scaled(self, factor: float) -> "Found":
        return self._replace(best=self.best * factor, candidates=self.candidates * factor)

    def scaled_counts(self, factor: float) -> "Found":
        """Numbers of neighbours stay whole."""
        found = self.scaled(factor)
        return found._replace(best=round(found.best), candidates=np.rint(found.candidates))


class BandwidthChoice(Frozen):
    """A chosen bandwidth.

    Attributes
    ----------
    bandwidth : float, timedelta, array or Neighbors
        If it varies, its median over the samples.
    adaptive : bool
        Whether it varies along x. Passed as a bandwidth, the choice then gives the same blend.
    reason : str
        Why "auto" let it vary, or did not. Empty for the other methods.
    method : str
        "adaptive", or the selector that gave it, after "auto" or a fallback has been resolved.
        Besides those that can be named, a regression has "bootstrap" and "widest", and a
        density "resolution" and "marginal".
    candidates, scores : arrays
        The bandwidths that were tried, ascending, and their scores, of which less is better.
        Both are empty for a method that minimises nothing. For `Neighbors` they are the k.
        In several dimensions, each candidate is a row.
    gap : float, timedelta or None
        What was left out round each row. After "auto", it is None if the noise seemed independent.
    """

    bandwidth: Any
    method: str
    candidates: Any
    scores: Floats
    gap: Any
    reason: str
    _blend: Any
    _made_for: tuple[str, float] | None  # if it is a fit's default: the kernel and the period

    def __init__(self, found: Found, unit: Unit, neighbors: bool = False) -> None:
        def length(value: Any) -> Any:
            digits = 6 if found.blend is None else 2  # a median repeats no fit
            return to_user_length(coarsened(as_lengths(np.array([value]), unit)[0], digits), unit)

        vars(self).update(
            bandwidth=Neighbors(int(found.best)) if neighbors else length(found.best),
            method=found.method,
            candidates=found.candidates if neighbors else as_lengths(found.candidates, unit),
            scores=found.scores,
            gap=None if found.gap is None else length(found.gap),
            reason=found.reason,
            _blend=found.blend,
            _made_for=None,
        )

    @property
    def adaptive(self) -> bool:
        return self._blend is not None

    def _with(self, **fields: Any) -> "BandwidthChoice":
        vars(other := copy.copy(self)).update(fields)
        return other

    def _for(self, kernel: str, period: float | None, unit: Unit) -> "BandwidthChoice":
        """As the default of a fit with these options."""
        return self._with(_made_for=(kernel, (period or 0) / unit.per_second))

    def _check(self, kernel: str, period: float | None, unit: Unit) -> None:
        """A fit's default repeats that fit, and means something else with other options."""
        if self._made_for is None:
            return
        own, seconds = self._made_for
        if own != kernel or not math.isclose(seconds, (period or 0) / unit.per_second):
            other = f'the "{own}" kernel, not "{kernel}"' if own != kernel else "another period"
            raise ValueError(
                f'bandwidth is a choice for {other}. Pass "auto" to choose again, or its '
                ".bandwidth to use that length."
            )

    def plot(self, ax: Any = None) -> Any:
        """Draw the score of each candidate. It needs matplotlib, and returns the axes."""
        from .._plots.choice import plot_choice

        return plot_choice(self, ax)

    def __repr__(self) -> str:
        gap = "" if self.gap is None else f" with a gap of {format_length(self.gap)}"
        tried = f", best of {len(self.scores)}" if len(self.scores) else ""
        why = self.reason and f": {self.reason}"
        return (
            f"<BandwidthChoice {format_length(self.bandwidth)} by {self.method}{gap}{tried}{why}>"
        )

    def _state(self) -> dict[str, Any]:
        near = isinstance(self.bandwidth, Neighbors)
        return vars(self) | {
            "bandwidth": self.bandwidth.size if near else self.bandwidth,
            "neighbors": near,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        vars(self).update({key: state[key] for key in ("method", "candidates", "scores", "gap")})
        vars(self).update({key: state.get(key) for key in ("_blend", "_made_for")})
        if self._blend and self._blend[0] == "regression" and state["format"] < 3:
            *head, blends = self._blend
            upgraded = {column: upgraded_blend(old, head[2]) for column, old in blends.items()}
            vars(self)["_blend"] = *head, upgraded
        elif self._blend and state["format"] < 3:
            vars(self)["_blend"] = "density", upgraded_density(self._blend)
        vars(self)["reason"] = state.get("reason", "")
        vars(self)["bandwidth"] = (
            Neighbors(state["bandwidth"]) if state["neighbors"] else state["bandwidth"]
        )


def single_bandwidth(bandwidth: Any, user: str) -> Any:
    """The bandwidth, or that of a choice, for a user that needs a window of known reach."""
    if not isinstance(bandwidth, BandwidthChoice):
        return bandwidth
    if bandwidth.adaptive:
        raise ValueError(f'bandwidth cannot vary with {user}. Choose it with "fixed".')
    return bandwidth.bandwidth
