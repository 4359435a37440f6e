"""How the curves of one call are told apart: their names and colours."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._fitted.members import Membered
from .._runtime.extras import extra

with extra("plot"):
    from matplotlib import colormaps, colors, rcParams

MOST_INSIDE, LEGEND_ROWS = 8, 20  # entries of a legend within the axes, and in one column


class Style(NamedTuple):
    label: str | None
    color: Any
    data: bool  # whether to draw the points or the histogram
    sensitivity: bool
    local_bandwidth: bool


def literal(name: object) -> str:
    """A name from the data, which matplotlib must not take for mathematics or leave out."""
    text = ", ".join(map(str, name)) if isinstance(name, tuple) else str(name)
    return " " * (text[:1] in ("", "_")) + text.replace("$", r"\$")


def _colors(color: Any, labels: list[Any]) -> list[Any]:
    """None for the next of the axes' own."""
    if color is None:
        few = len(labels) <= len(rcParams["axes.prop_cycle"])
        many = colormaps["turbo"](np.linspace(0.05, 0.95, len(labels)))
        return [None] * len(labels) if few else list(map(tuple, many))
    if isinstance(color, Mapping):
        for label in (label for label in labels if label not in color):
            raise ValueError(f"color has none for the group {label!r}.")
        return [color[label] for label in labels]
    if colors.is_color_like(color):
        return [color] * len(labels)
    if isinstance(color, str) or len(color) < len(labels):
        raise ValueError(f"color must be a colour, or {len(labels)} of them, not {color!r}.")
    return list(color)[: len(labels)]


def each_of(whole: Membered, style: Style) -> list[tuple[Any, Style]]:
    """The fits to draw. A group is named by its label."""
    if not (members := whole._members):
        return [(whole, style._replace(color=_colors(style.color, [style.label])[0]))]
    if style.local_bandwidth:
        raise TypeError("local_bandwidth is for one curve. Pick a group first, as fits[label].")
    labels, prefix = members.groups.labels(), f"{style.label}: " if style.label else ""
    return [
        (member, style._replace(label=prefix + literal(label), color=color))
        for member, label, color in zip(
            members.all(), labels, _colors(style.color, labels), strict=True
        )
        if member
    ]


def draw_legend(ax: Any, whole: Membered) -> None:
    """Each name once, and the curves first."""
    entries: dict[str, Any] = {}
    for handle, name in zip(*ax.get_legend_handles_labels(), strict=True):
        entries.setdefault(name, handle)
    titles = [key.title for key in whole._members.groups.keys] if whole._members else []
    outside = len(entries) > MOST_INSIDE
    ax.legend(
        entries.values(),
        entries.keys(),
        title=literal(tuple(titles)) if titles and None not in titles else None,
        ncols=-(-len(entries) // LEGEND_ROWS),
        fontsize="small",
        loc="upper left" if outside else "best",  # unless it is named, a slow search warns
        bbox_to_anchor=(1, 1) if outside else None,
    )
