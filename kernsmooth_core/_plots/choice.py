"""The scores of the bandwidths that a selector tried."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from .._spec.outputs import format_length, in_seconds, time_unit
from .._spec.window import Neighbors
from .canvas import new_axes

if TYPE_CHECKING:
    from .._spec.choice import BandwidthChoice


def plot_choice(choice: BandwidthChoice, ax: Any) -> Any:
    if not len(choice.scores):
        raise ValueError(f"{choice.method} minimises no score, so there is no curve to plot.")
    ax, candidates, best, name = new_axes(ax), choice.candidates, choice.bandwidth, "bandwidth"
    if isinstance(best, Neighbors):
        best, name = best.size, "neighbours"
    elif isinstance(best, np.ndarray):
        best = np.sqrt(best.diagonal()) if best.ndim == 2 else best
        candidates, best = np.exp(np.log(candidates).mean(axis=1)), np.exp(np.log(best).mean())
        name = "geometric mean of the bandwidths"
    elif isinstance(best, np.timedelta64):
        word, size = time_unit(in_seconds(best))
        candidates, best = in_seconds(candidates) / size, in_seconds(best) / size
        name = f"bandwidth, {word}"
    scores = np.where(np.isfinite(choice.scores), choice.scores, np.nan)
    (line,) = ax.plot(candidates, scores, "." if np.ndim(choice.candidates) > 1 else ".-")
    label = f"chosen: {format_length(choice.bandwidth)}"
    ax.axvline(best, color=line.get_color(), linestyle="--", linewidth=1, label=label)
    # The scores far from the best would flatten the part that matters.
    least, near = np.nanmin(scores), np.abs(np.log(candidates / best)) < math.log(5)
    rise = np.nanmax(scores[near], initial=least) - least
    if rise > 0:
        ax.set_ylim(least - 0.08 * rise, least + min(1.5 * rise, 1.1 * (np.nanmax(scores) - least)))
    ax.set(xscale="log", xlabel=name, ylabel=f"score of {choice.method}")
    ax.legend(loc="best", fontsize="small")
    return ax
