"""Pictures of fits, densities and bandwidth choices. Only this module imports matplotlib."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from ._data.arrays import Floats
from ._data.axis import Unit
from ._data.coordinates import Coordinates, joined
from ._data.pandas import Labels
from ._data.tags import untagged
from ._density.adaptive.blend import Blend, distances
from ._density.bounds import distribution_of
from ._density.cover import GRID_REACH
from ._density.interval import interval
from ._density.parzen import Distribution, Parzen
from ._density.spatial import Spatial
from ._engine import periodic
from ._engine.model import Model
from ._engine.one_d import Request
from ._noise.summary import Summary
from ._noise.variance import NoResidualsError
from ._regression.interval import Wanted
from ._runtime.extras import extra
from ._spec.band import checked_level
from ._spec.outputs import as_positions, format_length, in_seconds, time_unit
from ._spec.window import Bandwidth, Neighbors

if TYPE_CHECKING:
    from ._density.estimator import Density
    from ._regression.estimator import Regression
    from ._spec.choice import BandwidthChoice

with extra("plot"):
    from matplotlib import colors, pyplot

POINTS, SIDE = 1500, 150  # on a curve, and along each axis of a surface
MOST_MARKERS = 20_000  # more samples are shaded by their number in each of so many bins
BINS = (300, 150)
MOST_COLUMNS = 10  # that get a band and their data
THIN = 5  # effective samples
# A tail is heavy if the samples, less this share at each end, span so many interquartile ranges.
# A normal density spans 4.3, and an exponential one 5.7.
TAIL, HEAVY = 0.002, 16
MASSES = np.array([0.5, 0.8, 0.95])  # within the contours of a density
SCALES = {"half the bandwidth": (0.5, ":"), "twice the bandwidth": (2, "--")}


def _axes(ax: Any) -> Any:
    return pyplot.subplots(layout="constrained")[1] if ax is None else ax


def _name_axes(ax: Any, labels: Labels | None, derivative: int = 0) -> Any:
    """By the names of pandas inputs."""
    if labels is not None:
        names = labels.axes if labels.axes is not None else (labels.along, labels.name)
        if derivative and labels.axes is None and labels.name is not None:
            names = labels.along, f"{labels.name}, derivative {derivative}"
        ax.set(
            **{
                k: str(v)
                for k, v in zip(("xlabel", "ylabel"), names, strict=False)
                if v is not None
            }
        )
    return ax


def _shown(x: Coordinates, unit: Unit, circle: bool = False) -> Any:
    """Numbers and dates as they are; lengths of time, and times round a circle, in seconds."""
    if unit.kind == "m" or (circle and unit.kind != "f"):
        return x.hi / unit.per_second
    return untagged(as_positions(x, unit))


def _scaled(bandwidth: Bandwidth, factor: float, size: int) -> Bandwidth:
    if isinstance(bandwidth, Neighbors):
        return Neighbors(min(max(int(bandwidth.count(size) * factor), 1), size))
    return bandwidth * factor


def _points(x: Coordinates, period: float | None) -> Coordinates:
    """Even points, and some samples so that no narrow cluster is missed."""
    some = x.take(np.linspace(0, len(x.hi) - 1, POINTS // 3).astype(np.intp))
    ends = x.take(np.array([x.hi.argmin(), x.hi.argmax()]))
    ends = Coordinates(np.array([0, period])) if period else ends
    even = ends.take(np.array([0])).plus(np.linspace(0, ends.gaps()[0], POINTS))
    return joined([even.clipped(ends), some]).sorted().distinct()


def _draw_data(ax: Any, x: Coordinates, y: Floats, show: Any, color: str) -> None:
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


def _check_plane(unit: Unit) -> None:
    if unit.axes > 2:
        raise ValueError(f"plot draws one or two dimensions, but x has {unit.axes} columns.")


def _lattice(sides: Floats) -> Coordinates:
    return Coordinates(np.stack(np.meshgrid(*sides), axis=-1).reshape(-1, 2))


def _draw_map(ax: Any, sides: Floats, values: Floats, label: str) -> None:
    mesh = ax.pcolormesh(*sides, values.reshape(SIDE, SIDE), rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, label=label)


def _draw_points(ax: Any, x: Floats) -> None:
    if len(x) <= MOST_MARKERS / 10:
        ax.plot(*x.T, ".", color="w", markersize=3, markeredgecolor="k", markeredgewidth=0.3)


def _plot_surface(model: Model, ax: Any) -> Any:
    """Blank where the fit is undefined, and hatched where data are thin."""
    _check_plane(model.unit)
    if model.samples.y.ndim > 1 and model.samples.y.shape[1] > 1:
        raise ValueError("plot draws a surface for one column of y.")
    curve = model.curves[0][0]
    x = curve.passes[0].samples.x.hi
    sides = np.linspace(x.min(axis=0), x.max(axis=0), SIDE).T
    values, variances = np.empty((SIDE**2, *model.samples.y.shape[1:])), np.empty(SIDE**2)
    model.estimate(at := _lattice(sides), 0, values)
    # A sample's leverage is close to the sum of the squared weights, and has a fast path.
    curve.estimate(at, Request("leverage"), variances)
    _draw_map(ax, sides, values, f"bandwidth {format_length(model.bandwidth)}")
    thin = (variances > 2 / THIN).reshape(SIDE, SIDE) & np.isfinite(values).reshape(SIDE, SIDE)
    if thin.any():
        ax.contourf(*sides, thin, [0.5, 1.5], colors="none", hatches=["///"])
    _draw_points(ax, x)
    return ax


def _draw_bandwidths(ax: Any, points: Any, widths: Floats, unit: Unit) -> None:
    """On an axis of their own, at the right."""
    word, size = ("", 1.0) if unit.kind == "f" else time_unit(np.median(widths) / unit.per_second)
    other = ax.twinx()
    other.plot(points, widths / unit.per_second / size, color="tab:orange", linewidth=1)
    other.set_yscale("log")
    other.set_ylabel("local bandwidth" + (word and f", {word}"), color="tab:orange")


def plot_regression(
    fit: Regression, ax: Any, level: float | None, sensitivity: bool, local_bandwidth: bool
) -> Any:
    level = None if level is None else checked_level(level)
    model, ax = fit._model, _axes(ax)
    if model.unit.axes > 1:
        return _name_axes(_plot_surface(model, ax), fit._labels)
    _name_axes(ax, fit._labels, model.options.derivative)
    derivative, period = model.options.derivative, model.period
    x, y, weights = model.samples
    y = y.reshape(len(y), -1)
    present = np.isfinite(x.hi) & (True if weights is None else weights > 0)
    if not present.all():
        x, y = x.take(np.flatnonzero(present)), y[present]
    x = periodic.from_zero(x, period) if period else x
    at = _points(x, period)

    def show(positions: Coordinates) -> Any:
        return _shown(positions, model.unit, bool(period))

    def curves(model: Model) -> Floats:
        model.estimate(at, derivative, out := np.empty((len(at.hi), *model.samples.y.shape[1:])))
        return out.reshape(len(out), -1)

    lines = ax.plot(show(at), curves(model), linewidth=1.8, zorder=3)
    varies = "median " if isinstance(model.bandwidth, dict) else ""
    lines[0].set_label(f"{varies}bandwidth {format_length(fit.bandwidth)}")
    lines = lines if len(lines) <= MOST_COLUMNS else []
    for line, column in zip([] if derivative else lines, y.T, strict=False):
        rows = np.flatnonzero(np.isfinite(column))
        color = "0.45" if len(lines) == 1 else line.get_color()
        _draw_data(ax, x.take(rows), column[rows], show, color)
    limits = ax.get_ylim()  # a band or a wider fit may flare where data are thin
    if level and lines:
        with suppress(NoResidualsError):
            wanted = Wanted(level, derivative, False, False, np.random.default_rng(0))
            ends = np.reshape(fit._band(at, wanted, "auto")[0][3:], (2, len(at.hi), -1))
            for line, (lower, upper) in zip(lines, np.moveaxis(ends, 2, 0), strict=True):
                label = f"{100 * level:g}% interval" if line is lines[0] else None
                style = {"color": line.get_color(), "alpha": 0.3, "linewidth": 0, "zorder": 2}
                ax.fill_between(show(at), lower, upper, label=label, **style)
    for label, (factor, dashes) in SCALES.items() if sensitivity else ():
        given, size = model.bandwidth, len(model.curves[0][0].passes[0].samples.y)
        width = (
            {column: blend.scaled(factor) for column, blend in given.items()}
            if isinstance(given, dict)
            else _scaled(given, factor, size)
        )
        other = Model(model.samples, model.unit, width, period, model.options)
        ax.plot(show(at), curves(other), dashes, color="k", linewidth=1, zorder=4)[0].set_label(
            label
        )
    model.curves[0][0].estimate(at, Request("variance"), variances := np.empty(len(at.hi)))
    if (thin := ~(variances < 1 / THIN)).any():
        strip = {"transform": ax.get_xaxis_transform(), "color": "tab:red", "linewidth": 0.5}
        ax.fill_between(show(at), 0, 0.015, thin, label=f"under {THIN} effective samples", **strip)
    room = (limits[1] - limits[0]) * (0.5 if derivative else 0.05)
    ax.set_ylim(max(ax.get_ylim()[0], limits[0] - room), min(ax.get_ylim()[1], limits[1] + room))
    if local_bandwidth:
        curve, widths = model.curves[0][0], np.full(len(at.hi), model.curves[0][0].window.bandwidth)
        if curve.blend or curve.window.neighbors:
            curve.estimate(at, Request("width"), widths)
        _draw_bandwidths(ax, show(at), widths, model.unit)
    ax.legend(loc="best", fontsize="small")
    return ax


def plot_density(
    kde: Density, ax: Any, level: float | None, sensitivity: bool, local_bandwidth: bool
) -> Any:
    level = None if level is None else checked_level(level)
    distribution, unit = kde._distribution, kde._unit
    if isinstance(distribution, Spatial):
        _check_plane(unit)
        sides, ax = distribution.sides(SIDE, reach=2), _axes(ax)
        values = distribution.density(_lattice(sides))
        _draw_map(ax, sides, np.where(np.isfinite(values), values, np.nan), "density")
        _draw_points(ax, distribution.parzen.samples.x.hi)
        if not isinstance(kde.bandwidth, Neighbors):
            names = dict(
                zip(distribution.levels(MASSES), map("{:.0%}".format, MASSES), strict=True)
            )
            lines = ax.contour(
                *sides, values.reshape(SIDE, SIDE), sorted(names), colors="w", linewidths=1
            )
            ax.clabel(lines, fmt=names, fontsize="small")
        return _name_axes(ax, kde._labels)
    parzen, at, ax = distribution.parzen, kde._cover(distribution, POINTS), _axes(ax)
    _name_axes(ax, Labels(along=kde._name))
    blend = distribution if isinstance(distribution, Blend) else None
    points, values = _shown(at, unit, bool(parzen.period)), distribution.density(at)
    label = f"{'median ' if blend else ''}bandwidth {format_length(kde.bandwidth)}"
    (line,) = ax.plot(points, values * unit.per_second, label=label)
    if level and parzen.bandwidth:
        ends = np.array(interval(distribution, at, level, False)[2:]) * unit.per_second
        style = {"color": line.get_color(), "alpha": 0.3, "linewidth": 0}
        ax.fill_between(points, *ends, label=f"{100 * level:g}% interval", **style)
    for label, (factor, dashes) in SCALES.items() if sensitivity else ():
        other = _rescaled(kde, distribution, factor).density(at) * unit.per_second
        ax.plot(points, other, dashes, color="k", lw=1, label=label)
    if blend:
        view = _frame_blend(ax, blend, at, values, unit)
    else:  # the view ends where the curve can no longer be told from 0
        seen = np.flatnonzero(values >= 1e-3 * values[np.isfinite(values)].max(initial=0))
        view = at.take(np.array([max(seen[0] - 1, 0), min(seen[-1] + 1, len(values) - 1)]))
        view = _without_outliers(parzen, view)
    if view.hi[1] - view.hi[0] > 1e-12 * np.abs(view.hi).max():
        _draw_histogram(ax, parzen, view, unit)
    if ax.get_yscale() == "linear":
        ax.set_ylim(bottom=0)
    ax.set_ylabel("density" if unit.kind == "f" else "density, per second")
    if local_bandwidth:
        visible = at.within(view)
        widths, twin = kde._local_widths(visible), ax.twinx()
        widths, name = (widths, "") if unit.kind == "f" else (in_seconds(widths), ", s")
        style = {"color": "tab:green", "linewidth": 1}
        twin.plot(
            _shown(visible, unit, bool(parzen.period)), widths, label="local bandwidth", **style
        )
        twin.set_yscale("log")
        twin.set_ylabel(f"local bandwidth{name}", color=style["color"])
    ax.legend(loc="best", fontsize="small")
    return ax


def _rescaled(kde: Density, distribution: Distribution, factor: float) -> Distribution | Spatial:
    parzen, shape = distribution.parzen, (kde._bounds, kde._boundary)
    if isinstance(distribution, Blend):
        recipe = distribution.recipe
        return Blend(parzen, recipe._replace(bandwidths=recipe.bandwidths * factor), *shape)
    window = parzen.bandwidth or Neighbors(parzen.curve.window.neighbors)
    width = _scaled(window, factor, len(parzen.samples.y))
    return distribution_of(parzen.samples, width, *shape, parzen.period, parzen.options)


def _without_outliers(parzen: Parzen, view: Coordinates) -> Coordinates:
    """The view, unless a few far samples would leave the rest no room in it."""
    skipped = int(TAIL * len(parzen.positions.hi))
    bulk = parzen.positions.take(np.array([skipped, -1 - skipped]))
    margin = bulk.gaps()[0] / 5 + parzen.reach
    bulk = bulk.plus(np.array([-margin, margin]))
    return bulk.clipped(view) if view.gaps()[0] > HEAVY * bulk.gaps()[0] > 0 else view


def _frame_blend(ax: Any, blend: Blend, at: Coordinates, values: Floats, unit: Unit) -> Coordinates:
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
    view = joined([view, Coordinates(*blend.recipe.atoms)]).sorted().take(np.array([0, -1]))
    view = blend.bounds if circle else view.clipped(at.take(np.array([0, -1])))
    offsets = view.around(at)
    apart = distances(at, Coordinates(*blend.recipe.atoms), circle) > GRID_REACH * blend.recipe.peak
    seen = values[(offsets[0] <= 0) & (offsets[1] >= 0) & apart] * unit.per_second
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
    elif len(seen) and blend.mass:
        ax.set_ylim(0, 1.5 * seen.max())
    if blend.mass:
        ax.plot([], [], " ", label=f"point masses hold {blend.mass:.0%}")
    return view


def _draw_histogram(ax: Any, parzen: Parzen, view: Coordinates, unit: Unit) -> None:
    """Its bins are even on the axis, whatever the scale of that."""
    x, weights, circle = parzen.samples.x, parzen.samples.weights, bool(parzen.period)
    x = periodic.from_zero(x, parzen.period) if parzen.period else x
    bins, scale = min(max(2 * round(len(x.hi) ** (1 / 3)), 8), 100), ax.xaxis.get_transform()
    first, last = scale.transform(view.hi)
    edges = scale.inverted().transform(np.linspace(first, last, bins + 1))
    counts = np.histogram(
        x.hi, edges, weights=None if weights is None else weights / weights.max()
    )[0]
    heights = np.r_[counts / np.diff(edges), 0] * unit.per_second / parzen.total
    style = {"step": "post", "color": "0.85", "linewidth": 0, "zorder": 0}
    ax.fill_between(_shown(Coordinates(edges), unit, circle), heights, **style)
    ax.set_xlim(_shown(view, unit, circle))


def plot_choice(choice: BandwidthChoice, ax: Any) -> Any:
    if not len(choice.scores):
        raise ValueError(f"{choice.method} minimises no score, so there is no curve to plot.")
    ax, candidates, best, name = _axes(ax), choice.candidates, choice.bandwidth, "bandwidth"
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
