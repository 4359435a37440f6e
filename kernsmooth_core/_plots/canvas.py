"""What the pictures share: their axes, labels and maps."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from .._data.arrays import Floats
from .._data.axis import Unit
from .._data.coordinates import Coordinates, joined
from .._data.pandas import Labels
from .._data.tags import untagged
from .._runtime.extras import extra
from .._spec.outputs import as_positions, format_length, time_unit
from .._spec.window import Bandwidth, Neighbors
from .style import literal

with extra("plot"):
    from matplotlib import colors, dates, pyplot

POINTS, SIDE = 1500, 150  # on a curve, and along each axis of a surface
MOST_MARKERS = 20_000
BINS = (300, 150)  # in which samples are shaded by their number, if they are too many to mark
YEAR = 365.2425 * 86400
SCALES = {"half the bandwidth": (0.5, ":"), "twice the bandwidth": (2, "--")}


def new_axes(ax: Any) -> Any:
    return pyplot.subplots(layout="constrained")[1] if ax is None else ax


def name_axes(ax: Any, labels: Labels | None) -> Any:
    """By the names of pandas inputs."""
    if labels is not None:
        names = labels.axes if labels.axes is not None else (labels.along, labels.name)
        for key, name in zip(("xlabel", "ylabel"), names, strict=False):
            if name is not None:
                ax.set(**{key: literal(name)})
    return ax


def entry(label: str | None, bandwidth: object, varies: bool) -> str:
    """That of a curve in the legend."""
    return label or f"{'median ' if varies else ''}bandwidth {format_length(bandwidth)}"


class Ruler(NamedTuple):
    """Shows numbers and dates as they are; lengths of time, and times round a circle, in a unit
    that suits their span."""

    unit: Unit
    word: str = ""
    seconds: float = 0.0

    @staticmethod
    def of(x: Coordinates, unit: Unit, period: float | None) -> Ruler:
        if unit.kind == "m" or (period and unit.kind != "f"):
            return Ruler(unit, *time_unit((period or float(np.ptp(x.hi))) / unit.per_second))
        return Ruler(unit)

    def __call__(self, x: Coordinates) -> Any:
        if self.word:
            return x.hi / self.unit.per_second / self.seconds
        return untagged(as_positions(x, self.unit))

    def mark(self, ax: Any) -> None:
        if self.unit.kind in "MZ" and not self.word:
            ax.xaxis.set_major_locator(locator := dates.AutoDateLocator())  # type: ignore[no-untyped-call]
            ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        elif self.word and not ax.get_xlabel().endswith(self.word):
            ax.set_xlabel(", ".join(filter(None, [ax.get_xlabel(), self.word])))


def rate_unit(x: Coordinates, unit: Unit) -> tuple[str, float]:
    """The unit of time for a slope over these times, and its seconds."""
    seconds = float(np.ptp(x.hi)) / unit.per_second
    word, size = ("year", YEAR) if seconds >= 2 * YEAR else time_unit(seconds)
    return word.removesuffix("s") if len(word) > 2 else word, size


def scaled(bandwidth: Bandwidth, factor: float, size: int) -> Bandwidth:
    if isinstance(bandwidth, Neighbors):
        return Neighbors(min(max(int(bandwidth.count(size) * factor), 1), size))
    return bandwidth * factor


def check_plane(unit: Unit) -> None:
    if unit.axes > 2:
        raise ValueError(f"plot draws one or two dimensions, but x has {unit.axes} columns.")


def lattice(sides: Floats) -> Coordinates:
    return Coordinates(np.stack(np.meshgrid(*sides), axis=-1).reshape(-1, 2))


def draw_map(ax: Any, sides: Floats, values: Floats, label: str, **scale: float) -> None:
    mesh = ax.pcolormesh(*sides, values.reshape(SIDE, SIDE), rasterized=True, **scale)
    ax.figure.colorbar(mesh, ax=ax, label=label)


def draw_points(ax: Any, x: Floats) -> None:
    if len(x) <= MOST_MARKERS / 10:
        ax.plot(*x.T, ".", color="w", markersize=3, markeredgecolor="k", markeredgewidth=0.3)


def draw_bandwidths(ax: Any, points: Any, widths: Floats, unit: Unit) -> None:
    """On an axis of their own, at the right."""
    word, size = ("", 1.0) if unit.kind == "f" else time_unit(np.median(widths) / unit.per_second)
    other = ax.twinx()
    other.plot(
        points,
        widths / unit.per_second / size,
        color="tab:orange",
        linewidth=1,
        label="local bandwidth",
    )
    other.set_yscale("log")
    other.set_ylabel("local bandwidth" + (word and f", {word}"), color="tab:orange")


def even_points(x: Coordinates, period: float | None) -> Coordinates:
    """Even points, and some samples so that no narrow cluster is missed."""
    some = x.take(np.linspace(0, len(x.hi) - 1, POINTS // 3).astype(np.intp))
    ends = x.take(np.array([x.hi.argmin(), x.hi.argmax()]))
    ends = Coordinates(np.array([0, period])) if period else ends
    even = ends.take(np.array([0])).plus(np.linspace(0, ends.gaps()[0], POINTS))
    return joined([even.clipped(ends), some]).sorted().distinct()


def draw_data(ax: Any, x: Coordinates, y: Floats, show: Any, color: str) -> None:
    if len(y) <= MOST_MARKERS:
        size, alpha = (4, 0.6) if len(y) < 1000 else (2, 0.4)
        ax.plot(show(x), y, ".", color=color, markersize=size, alpha=alpha, zorder=1)
        return
    bins, edges = [], []
    for values, count in zip((x.hi, y), BINS, strict=True):
        lowest, span = values.min(), np.ptp(values) or 1.0
        bins.append(np.minimum((values - lowest) * (count / span), count - 1).astype(np.int32))
        edges.append(lowest + np.linspace(0, span, count + 1))
    counts = np.bincount(bins[1] * BINS[0] + bins[0], minlength=math.prod(BINS)).reshape(BINS[::-1])
    ends = [colors.to_rgba(color, alpha) for alpha in (0.15, 0.8)]
    shades = colors.LinearSegmentedColormap.from_list("", ends)
    shading = np.ma.masked_equal(counts, 0)
    ax.pcolormesh(show(Coordinates(edges[0])), edges[1], shading, cmap=shades, norm="log")
