"""Centile curves over the data."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .._centiles.charts import at_levels
from .._data.arrays import Floats
from .._data.coordinates import joined
from .._engine import periodic
from .canvas import Ruler, draw_data, even_points, name_axes, new_axes
from .style import literal

if TYPE_CHECKING:
    from .._centiles.estimator import Centiles

ROOM = 0.6  # of the range of the curves, beyond which samples are out of view
CROWDED = 8.0  # points; a label that is nearer to another is left out


def plot_centiles(whole: Centiles, levels: Floats, ax: Any) -> Any:
    members = whole._members.all() if whole._members else [whole]
    parts, ax = [], new_axes(ax)
    for name, one in zip(whole.groups or [None], members, strict=True):
        if one and (chart := one._charts[0]):
            x, y, _ = one._samples.cleaned("omit")
            x = periodic.from_zero(x, chart.period) if chart.period else x
            at = even_points(x, chart.period)
            parts.append((name, x, y, at, at_levels(levels)(chart.at(at), np.arange(0)), chart))
    show = Ruler.of(joined([part[3] for part in parts]), whole._unit, parts[0][-1].period)
    show.mark(name_axes(ax, whole._labels))
    middles = []
    for _, x, y, at, curves, _ in parts:
        lines = ax.plot(show(at), curves[0], zorder=3)
        color = lines[0].get_color()
        lines += ax.plot(show(at), curves[1:].T, color=color, zorder=3) if len(levels) > 1 else []
        for line, level in zip(lines, levels, strict=True):
            line.set_linewidth(2 if level == 0.5 else 1)
        middles.append(lines[np.abs(levels - 0.5).argmin()])
        draw_data(ax, x, y, show, color if whole._members else "0.6")
    curves = np.concatenate([part[4].ravel() for part in parts])
    if room := ROOM * np.ptp(curves) * (len(levels) > 1):
        lowest, highest = ax.dataLim.intervaly
        ax.dataLim.intervaly = max(lowest, curves.min() - room), min(highest, curves.max() + room)
        ax.autoscale_view()
    if whole._members:
        ax.legend(middles, [literal(part[0]) for part in parts], loc="best", fontsize="small")
    _name_levels(ax, levels, show(parts[-1][3])[-1], parts[-1][4][:, -1], middles[-1].get_color())
    return ax


def _name_levels(ax: Any, levels: Floats, end: Any, heights: Floats, color: Any) -> None:
    """At the right end of the curves. The median comes first, and then the outer ones."""
    points = ax.bbox.height * 72 / ax.figure.dpi
    named, least = list[float](), CROWDED / points * np.ptp(ax.get_ylim())
    for row in np.argsort(-np.where(levels == 0.5, 1, np.abs(levels - 0.5)), kind="stable"):
        if all(abs(heights[row] - other) > least for other in named):
            named.append(heights[row])
            style = {"va": "center", "fontsize": "small", "color": color}
            ax.annotate(f" {100 * levels[row]:g}%", (end, heights[row]), **style)
    ax.margins(x=0.07)
