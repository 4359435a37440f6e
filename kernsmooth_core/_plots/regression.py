"""A curve with its band over the data, or a surface."""

from __future__ import annotations

import copy
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._data.arrays import Flags, Floats, Rows
from .._data.coordinates import Coordinates, joined
from .._data.pandas import Labels
from .._data.samples import Samples
from .._engine import periodic
from .._engine.fit import Request
from .._engine.model import Model
from .._noise.variance import NoResidualsError
from .._regression.interval import Wanted
from .._regression.monotone import MonotoneModel
from .canvas import (
    SCALES,
    SIDE,
    Ruler,
    check_plane,
    draw_bandwidths,
    draw_data,
    draw_map,
    draw_points,
    entry,
    even_points,
    lattice,
    name_axes,
    new_axes,
    rate_unit,
    scaled,
)
from .style import Style, draw_legend, each_of, literal

if TYPE_CHECKING:
    from .._regression.estimator import Regression

MOST_COLUMNS = 10  # that get a band and their data
MOST_SHARES = 120  # observed shares or rates; with more distinct x, half so many runs are pooled
THIN = 5  # effective samples
STRIP, MOST_STRIPS = 0.015, 6  # of the height, to mark thin data; those of groups are stacked
RESPONSES = {"binomial": "probability", "poisson": "rate"}


def _plot_surface(model: Model, ax: Any, label: str, data: bool) -> Any:
    """Blank where the fit is undefined, and hatched where data are thin."""
    check_plane(model.unit)
    if model.samples.y.ndim > 1 and model.samples.y.shape[1] > 1:
        raise ValueError("plot draws a surface for one column of y.")
    curve = model.curves[0][0]
    x = curve.samples.x.hi
    sides = np.linspace(x.min(axis=0), x.max(axis=0), SIDE).T
    values, variances = np.empty((SIDE**2, *model.samples.y.shape[1:])), np.empty(SIDE**2)
    model.estimate(at := lattice(sides), 0, values)
    # A sample's leverage is close to the sum of the squared weights, and has a fast path.
    curve.estimate(at, Request("leverage"), variances)
    thin = (variances > 2 / THIN) & np.isfinite(values := values.ravel())
    sound = values[np.isfinite(values) & ~thin]  # which alone set the colours
    scale = {"vmin": sound.min(), "vmax": sound.max()} if len(sound) > 1 else {}
    draw_map(ax, sides, values, label, **scale)
    if thin.any():
        ax.contourf(*sides, thin.reshape(SIDE, SIDE), [0.5, 1.5], colors="none", hatches=["///"])
    if data:
        draw_points(ax, x)
    return ax


def _observed(samples: Samples) -> Samples:
    """The shares or rates of ties or runs. Single rows would show nothing."""
    samples = samples.in_order(1)
    starts = samples.x.starts_of_ties()
    if len(starts) > MOST_SHARES:
        even = np.linspace(0, len(samples.y), MOST_SHARES // 2, endpoint=False)
        starts = np.unique(starts[np.searchsorted(starts, even, "right") - 1])
    return samples.means(starts)


def _draw_samples(ax: Any, model: Model, column: int, show: Ruler, color: str) -> Floats:
    """Returns the values that the view must hold."""
    curve = next((c for c, own in model.curves if own is None or column in own), None)
    if curve is None:
        return np.empty(0)
    x, y, weights = model.samples
    y, weights = y.reshape(len(y), -1)[:, column], np.ones(len(y)) if weights is None else weights
    rows = np.flatnonzero(np.isfinite(x.hi) & np.isfinite(y) & (weights > 0))
    x, y = x.take(rows), y[rows]
    x = periodic.from_zero(x, model.period) if model.period else x
    held = curve.standing.y if model.options.robust else y  # without rejected rows
    if model.options.counts:
        x, y, totals = _observed(Samples(x, y, weights[rows]))
        assert totals is not None
        held = y[totals >= np.median(totals)]
    draw_data(ax, x, y, show, color)
    return held


def _frame(ax: Any, held: list[Floats], earlier: Floats, margin: float) -> None:
    """A band or a wider fit may flare where data are thin. The limits stay automatic, so that they
    follow a later plot or a change of scale."""
    values = np.concatenate([each[np.isfinite(each)] for each in held])
    if len(values) and (room := margin * np.ptp(values)):
        drawn = ax.dataLim.intervaly
        lowest, highest = max(drawn[0], values.min() - room), min(drawn[1], values.max() + room)
        ax.dataLim.intervaly = min(lowest, earlier[0]), max(highest, earlier[1])
        ax.autoscale_view()


def _response(fit: Regression, derivative: int = 0, per: str = "") -> str | None:
    parts = [fit._labels and fit._labels.name, RESPONSES.get(fit._whole.options.family)]
    if derivative:
        rate = f"change per {per}" + {1: "", 2: "²", 3: "³"}[derivative]
        parts.append(rate if per else f"derivative {derivative}")
    return ", ".join(str(part) for part in parts if part is not None) or None


def _points_of(model: Model) -> Coordinates:
    x, _, weights = model.samples
    x = x.take(np.flatnonzero(np.isfinite(x.hi) & (True if weights is None else weights > 0)))
    return even_points(periodic.from_zero(x, model.period) if model.period else x, model.period)


def _rescaled(model: Model, factor: float) -> Model:
    given, size = model.bandwidth, len(model.curves[0][0].samples.y)
    width = (
        {column: blend.scaled(factor) for column, blend in given.items()}
        if isinstance(given, dict)
        else scaled(given, factor, size)
    )
    free = Model(model.samples, model.unit, width, model.period, model.options)
    return MonotoneModel(free) if model.options.monotone else free


class Sheet(NamedTuple):
    """What the curves of one call share."""

    ax: Any
    show: Ruler
    wanted: Wanted
    banded: bool
    noise: str
    factor: float  # from a derivative per second to one per the unit of the label


def _draw_curve(
    sheet: Sheet, fit: Regression, at: Coordinates, style: Style, subjects: Rows | None
) -> tuple[list[Floats], Flags, Any]:
    """Returns the values that the view must hold, where data are thin, and the colour."""
    (ax, show, wanted, banded, noise, factor), model = sheet, fit._model

    def curves(model: Model) -> Floats:
        out = np.empty((len(at.hi), *model.samples.y.shape[1:]))
        model.estimate(at, wanted.derivative, out)
        return out.reshape(len(out), -1) * factor

    lines = ax.plot(show(at), values := curves(model), color=style.color, linewidth=1.8, zorder=3)
    lines[0].set_label(entry(style.label, fit.bandwidth, isinstance(model.bandwidth, dict)))
    model.curves[0][0].estimate(at, Request("variance"), variances := np.empty(len(at.hi)))
    thin = ~(variances < 1 / THIN) & (fit._sizes is None)  # else a row is many
    shown, held = lines if len(lines) <= MOST_COLUMNS else [], [values]
    for column, line in enumerate(shown if style.data and not wanted.derivative else ()):
        plain = len(lines) == 1 and not style.label and style.color is None
        held.append(_draw_samples(ax, model, column, show, "0.45" if plain else line.get_color()))
    if banded and shown:
        with suppress(NoResidualsError):
            band = fit._band(at, wanted._replace(rng=copy.deepcopy(wanted.rng)), noise, subjects)[0]
            ends = np.reshape(band[3:], (2, len(at.hi), -1)) * factor
            kind = "simultaneous " * wanted.simultaneous + "prediction " * wanted.prediction
            name = None if style.label else f"{100 * wanted.level:g}% {kind}interval"
            for line, (lower, upper) in zip(lines, np.moveaxis(ends, 2, 0), strict=True):
                shade = {"color": line.get_color(), "alpha": 0.3, "linewidth": 0, "zorder": 2}
                ax.fill_between(show(at), lower, upper, label=name, **shade)
            held.append(ends[:, ~thin])
    for name, (scale, dashes) in SCALES.items() if style.sensitivity else ():
        other = curves(_rescaled(model, scale))
        ax.plot(show(at), other, dashes, color="k", linewidth=1, zorder=4)[0].set_label(name)
    return held, thin, lines[0].get_color()


def _draw_widths(sheet: Sheet, model: Model, at: Coordinates) -> None:
    curve, widths = model.curves[0][0], np.full(len(at.hi), model.curves[0][0].window.bandwidth)
    if curve.blend or curve.window.neighbors:
        curve.estimate(at, Request("width"), widths)
    draw_bandwidths(sheet.ax, sheet.show(at), widths, model.unit)


def plot_regression(
    whole: Regression,
    ax: Any,
    style: Style,
    banded: bool,
    wanted: Wanted,
    noise: str,
    subjects: Rows | None,
) -> Any:
    unit, derivative, members = whole._whole.unit, wanted.derivative, whole._members
    if unit.axes > 1:
        title = style.label or literal(_response(whole) or "").strip()
        return name_axes(
            _plot_surface(whole._model, new_axes(ax), title, style.data), whole._labels
        )
    fits = each_of(whole, style)
    points = [_points_of(fit._model) for fit, _ in fits]
    show, ax = Ruler.of(everywhere := joined(points), unit, fits[0][0]._model.period), new_axes(ax)
    per, seconds = ("", 1.0) if unit.kind == "f" else rate_unit(everywhere, unit)
    along, earlier = whole._labels and whole._labels.along, ax.dataLim.intervaly.copy()
    show.mark(name_axes(ax, Labels(along=along, name=_response(whole, derivative, per))))
    sheet, held = Sheet(ax, show, wanted, banded, noise, seconds**derivative), []
    numbers = [k for k, member in enumerate(members.all()) if member] if members else [0]
    strips, strip = 0, {"transform": ax.get_xaxis_transform(), "linewidth": 0.5}
    for (fit, own), at, number in zip(fits, points, numbers, strict=True):
        some = subjects
        if members and subjects is not None:
            some = subjects[members.groups.rows(number)]
        values, thin, color = _draw_curve(sheet, fit, at, own, some)
        held += values
        if thin.any():
            bottom, strips = STRIP * (strips % MOST_STRIPS), strips + 1
            color = color if members else "tab:red"
            ax.fill_between(show(at), bottom, bottom + STRIP, thin, color=color, **strip)
    if strips:
        name = f"under {THIN} effective samples"
        ax.fill_between([], [], color="0.6" if members else "tab:red", label=name, **strip)
    _frame(ax, held, earlier, 0.5 if derivative else 0.05)
    if style.local_bandwidth:
        _draw_widths(sheet, whole._model, points[0])
    draw_legend(ax, whole)
    return ax
