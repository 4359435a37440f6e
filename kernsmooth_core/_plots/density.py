"""A density with its band over a histogram, or a map with contours."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from .._data.arrays import Floats
from .._data.axis import Unit
from .._data.coordinates import Coordinates, joined
from .._data.pandas import Labels
from .._density.adaptive.blend import DensityBlend, distances
from .._density.bounds import distribution_of
from .._density.cover import GRID_REACH
from .._density.interval import interval
from .._density.parzen import Distribution, Parzen
from .._density.spatial import Spatial
from .._engine import periodic
from .._noise.summary import Summary, quantile_by_weight
from .._spec.outputs import in_seconds
from .._spec.window import Neighbors
from .canvas import (
    POINTS,
    SCALES,
    SIDE,
    Ruler,
    check_plane,
    draw_bandwidths,
    draw_map,
    draw_points,
    entry,
    lattice,
    name_axes,
    new_axes,
    scaled,
)
from .style import Style, draw_legend, each_of

if TYPE_CHECKING:
    from .._density.estimator import Density

# A tail is heavy if the samples, less this share at each end, span so many interquartile ranges.
# A normal density spans 4.3, and an exponential one 5.7.
TAIL, HEAVY = 0.002, 16
MASSES = np.array([0.5, 0.8, 0.95])  # within the contours of a density
# A peak is cut off if it is so many times higher than the density round all but this much mass.
TOWERING, PEAK_MASS = 5, 0.05


def _plot_map(kde: Density, distribution: Spatial, ax: Any, style: Style) -> Any:
    check_plane(kde._unit)
    sides, ax = distribution.sides(SIDE, reach=2), new_axes(ax)
    values = distribution.density(lattice(sides))
    draw_map(ax, sides, np.where(np.isfinite(values), values, np.nan), style.label or "density")
    if style.data:
        draw_points(ax, distribution.parzen.samples.x.hi)
    if not isinstance(kde.bandwidth, Neighbors):
        names = dict(zip(distribution.levels(MASSES), map("{:.0%}".format, MASSES), strict=True))
        lines = ax.contour(
            *sides, values.reshape(SIDE, SIDE), sorted(names), colors="w", linewidths=1
        )
        ax.clabel(lines, fmt=names, fontsize="small")
    return name_axes(ax, kde._labels)


def plot_density(
    whole: Density, ax: Any, style: Style, level: float | None, simultaneous: bool
) -> Any:
    if whole._unit.axes > 1 and isinstance(distribution := whole._distribution, Spatial):
        return _plot_map(whole, distribution, ax, style)
    fits = each_of(whole, style)
    points = [kde._cover(kde._distribution, POINTS) for kde, _ in fits]
    period, ax = fits[0][0]._distribution.parzen.period, new_axes(ax)
    show = Ruler.of(joined(points), whole._unit, period)
    for (kde, own), at in zip(fits, points, strict=True):
        _draw_density(ax, kde, at, show, own, level, simultaneous)
    if isinstance(blend := whole._whole, DensityBlend) and blend.mass:
        ax.plot([], [], color="none", label=f"point masses hold {blend.mass:.0%}")
    draw_legend(ax, whole)
    return ax


def _draw_density(
    ax: Any,
    kde: Density,
    at: Coordinates,
    show: Ruler,
    style: Style,
    level: float | None,
    simultaneous: bool,
) -> None:
    distribution, unit, label = kde._distribution, kde._unit, style.label
    assert not isinstance(distribution, Spatial)
    parzen, earlier = distribution.parzen, ax.axis() if ax.has_data() else None
    show.mark(name_axes(ax, Labels(along=kde._name)))
    blend = distribution if isinstance(distribution, DensityBlend) else None
    points, values = show(at), distribution.density(at)
    name = entry(label, kde.bandwidth, bool(blend))
    (line,) = ax.plot(points, values * unit.per_second, color=style.color, label=name)
    top = 1.3 * values[np.isfinite(values)].max(initial=0)
    if level and parzen.bandwidth:
        ends = np.array(interval(distribution, at, level, simultaneous)[2:]) * unit.per_second
        top = np.clip(1.05 * np.nanmax(ends) / unit.per_second, top, 2 * top)
        shade = {"color": line.get_color(), "alpha": 0.3, "linewidth": 0}
        name = f"{100 * level:g}% {'simultaneous ' * simultaneous}interval"
        ax.fill_between(points, *ends, label=None if label else name, **shade)
    for name, (factor, dashes) in SCALES.items() if style.sensitivity else ():
        other = _rescaled(kde, distribution, factor).density(at) * unit.per_second
        ax.plot(points, other, dashes, color="k", lw=1, label=name)
    if earlier:  # automatic limits would hold any peak that the earlier plot had cut off
        ax.set_ylim(top=top * unit.per_second or None)
    if blend:
        view = _frame_blend(ax, blend, at, values, unit)
    else:  # the view ends where the curve can no longer be told from 0
        seen = np.flatnonzero(values >= 1e-3 * values[np.isfinite(values)].max(initial=0))
        view = at.take(np.array([max(seen[0] - 1, 0), min(seen[-1] + 1, len(values) - 1)]))
        view = _without_outliers(parzen, view)
    if earlier and ax.get_xscale() == "log" and min(view.hi[0], earlier[0]) <= 0:
        ax.set_xscale("asinh", linear_width=max(abs(view.hi[0]), abs(earlier[0])))
    if view.hi[1] - view.hi[0] > 1e-12 * np.abs(view.hi).max():
        if style.data:
            plain = not (label or earlier) and style.color is None
            _draw_histogram(ax, parzen, view, show, None if plain else line.get_color())
        ax.set_xlim(show(view))
    if ax.get_yscale() == "linear":
        ax.set_ylim(bottom=0)
    if earlier:
        _keep_in_view(ax, earlier)
    ax.set_ylabel("density" if unit.kind == "f" else "density, per second")
    if style.local_bandwidth:
        visible = at.within(view)
        widths = kde._local_widths(visible)
        widths = widths if unit.kind == "f" else in_seconds(widths) * unit.per_second
        draw_bandwidths(ax, show(visible), widths, unit)


def _keep_in_view(ax: Any, earlier: tuple[float, ...]) -> None:
    """Widen the limits to hold those that the axes had before."""
    sides, heights = (*ax.get_xlim(), *earlier[:2]), (*ax.get_ylim(), *earlier[2:])
    if ax.get_yscale() == "log":
        heights = tuple(height for height in heights if height > 0)
    ax.set(xlim=(min(sides), max(sides)), ylim=(min(heights), max(heights)))


def _rescaled(kde: Density, distribution: Distribution, factor: float) -> Distribution | Spatial:
    parzen, shape = distribution.parzen, (kde._bounds, kde._boundary)
    if isinstance(distribution, DensityBlend):
        recipe = distribution.recipe
        return DensityBlend(parzen, recipe._replace(blend=recipe.blend.scaled(factor)), *shape)
    window = parzen.bandwidth or Neighbors(parzen.curve.window.neighbors)
    width = scaled(window, factor, len(parzen.samples.y))
    return distribution_of(parzen.samples, width, *shape, parzen.period, parzen.options)


def _without_outliers(parzen: Parzen, view: Coordinates) -> Coordinates:
    """The view, unless a few far samples would leave the rest no room in it."""
    skipped = int(TAIL * len(parzen.positions.hi))
    bulk = parzen.positions.take(np.array([skipped, -1 - skipped]))
    margin = bulk.gaps()[0] / 5 + parzen.reach
    bulk = bulk.plus(np.array([-margin, margin]))
    return bulk.clipped(view) if view.gaps()[0] > HEAVY * bulk.gaps()[0] > 0 else view


def _frame_blend(
    ax: Any, blend: DensityBlend, at: Coordinates, values: Floats, unit: Unit
) -> Coordinates:
    """Scale the axes to suit the tails, and not the point masses. Returns the ends of the view."""
    x, circle = blend.spread.x, blend.parzen.period
    summary, middle = Summary(x, blend.spread.weights), x.take(np.array([len(x.hi) // 2]))
    first, lower, upper, last = (summary.quantile(p) for p in (TAIL, 0.25, 0.75, 1 - TAIL))
    heavy = not circle and last - first > HEAVY * (upper - lower) > 0
    logarithmic = heavy and unit.kind == "f"
    if heavy and not logarithmic:  # an axis of times stays even
        first, last = np.clip(
            [first, last], *np.add([lower, upper], np.array([-0.5, 0.5]) * HEAVY * (upper - lower))
        )
    margin = 0 if logarithmic else (last - first) / 5
    view = middle.plus(np.array([first - margin, last + margin]))
    view = joined([view, blend.recipe.atoms]).sorted().take(np.array([0, -1]))
    view = blend.bounds if circle else view.clipped(at.take(np.array([0, -1])))
    offsets = view.around(at)
    apart = distances(at, blend.recipe.atoms, circle) > GRID_REACH * blend.recipe.peak
    inside = (offsets[0] <= 0) & (offsets[1] >= 0) & apart
    seen = values[inside] * unit.per_second
    if logarithmic:
        if view.hi[0] > 0 and view.hi[1] > HEAVY * view.hi[0]:
            ax.set_xscale("log")
        else:  # even across the bulk, and logarithmic beyond
            centre, width = float(middle.hi[0]), (upper - lower) / 2
            if abs(centre) < HEAVY * width:
                ax.set_xscale("asinh", linear_width=width)
            else:
                there = (
                    lambda v: np.arcsinh((v - centre) / width),
                    lambda t: centre + width * np.sinh(t),
                )
                ax.set_xscale("function", functions=there)
        ax.set_yscale("log")
    if len(seen) and logarithmic:
        ax.set_ylim(max(seen.min() / 3, seen.max() * 1e-12), seen.max() * 3)
    elif len(seen):
        masses = values * np.convolve(at.gaps(), [1, 1]) * inside
        usual = quantile_by_weight(values, masses, 1 - PEAK_MASS) * unit.per_second
        if (towers := seen.max() > TOWERING * usual > 0) or blend.mass:
            ax.set_ylim(top=1.5 * (usual if towers else seen.max()))
    return view


def _draw_histogram(
    ax: Any, parzen: Parzen, view: Coordinates, show: Ruler, color: str | None
) -> None:
    """Its bins are even on the axis, whatever the scale of that. Those of rounded samples hold
    whole steps. With a colour it is an outline, so that several show."""
    x, weights = parzen.samples.x, parzen.samples.weights
    x = periodic.from_zero(x, parzen.period) if parzen.period else x
    bins, scale = min(max(2 * round(len(x.hi) ** (1 / 3)), 8), 100), ax.xaxis.get_transform()
    first, last = scale.transform(view.hi)
    edges = scale.inverted().transform(np.linspace(first, last, bins + 1))
    if step := Summary(parzen.positions, None).resolution:
        width = step * math.ceil((edges[1] - edges[0]) / step)
        start = float(x.hi[len(x.hi) // 2]) + step / 2
        if ax.get_xscale() == "linear":
            edges = start + width * np.arange(
                *(np.floor((view.hi - start) / width) + np.array([0, 2]))
            )
        else:
            edges = start + step * np.unique(np.floor((edges - start) / step))
    weights = None if weights is None else weights / weights.max()
    shifts = (-parzen.period, 0, parzen.period) if parzen.period else (0,)
    counts = np.sum([np.histogram(x.hi + shift, edges, weights=weights)[0] for shift in shifts], 0)
    heights = np.r_[counts / np.diff(edges), 0] * show.unit.per_second / parzen.total
    style = {"step": "post", "linewidth": 0, "zorder": 0}
    outline = {"facecolor": "none", "edgecolor": color, "linewidth": 0.7, "alpha": 0.7}
    style |= outline if color else {"color": "0.85"}
    ax.fill_between(show(Coordinates(edges)), heights, **style)
