"""A curve with its band over the data, or a surface."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from .._data.arrays import Floats
from .._data.pandas import Labels
from .._data.samples import Samples
from .._engine import periodic
from .._engine.fit import Request
from .._engine.model import Model
from .._noise.variance import NoResidualsError
from .._regression.interval import Wanted
from .._spec.band import checked_level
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
    scaled,
)

if TYPE_CHECKING:
    from .._regression.estimator import Regression

MOST_COLUMNS = 10  # that get a band and their data
MOST_SHARES = 120  # observed shares or rates; with more distinct x, half so many runs are pooled
THIN = 5  # effective samples
RESPONSES = {"binomial": "probability", "poisson": "rate"}


def _plot_surface(model: Model, ax: Any, label: str) -> Any:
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


def _response(fit: Regression) -> str | None:
    options, name = fit._model.options, fit._labels and fit._labels.name
    parts = [name, RESPONSES.get(options.family)]
    if options.derivative and fit._model.unit.axes == 1:
        parts.append(f"derivative {options.derivative}")
    return ", ".join(str(part) for part in parts if part is not None) or None


def plot_regression(
    fit: Regression,
    ax: Any,
    level: object,
    label: str | None,
    sensitivity: bool,
    local_bandwidth: bool,
) -> Any:
    level = None if level is None else checked_level(level)
    model, ax = fit._model, new_axes(ax)
    if model.unit.axes > 1:
        return name_axes(_plot_surface(model, ax, label or _response(fit) or ""), fit._labels)
    derivative, period = model.options.derivative, model.period
    x, _, weights = model.samples
    x = x.take(np.flatnonzero(np.isfinite(x.hi) & (True if weights is None else weights > 0)))
    at = even_points(periodic.from_zero(x, period) if period else x, period)
    show, earlier = Ruler.of(at, model.unit, period), ax.dataLim.intervaly.copy()
    show.mark(name_axes(ax, Labels(along=fit._labels and fit._labels.along, name=_response(fit))))

    def curves(model: Model) -> Floats:
        model.estimate(at, derivative, out := np.empty((len(at.hi), *model.samples.y.shape[1:])))
        return out.reshape(len(out), -1)

    lines = ax.plot(show(at), values := curves(model), linewidth=1.8, zorder=3)
    lines[0].set_label(entry(label, fit.bandwidth, isinstance(model.bandwidth, dict)))
    lines, held = lines if len(lines) <= MOST_COLUMNS else [], [values]
    for column, line in enumerate([] if derivative else lines):
        color = "0.45" if len(lines) == 1 and not label else line.get_color()
        held.append(_draw_samples(ax, model, column, show, color))
    if level and lines:
        with suppress(NoResidualsError):
            wanted = Wanted(level, derivative, False, False, np.random.default_rng(0))
            ends = np.reshape(fit._band(at, wanted, "auto")[0][3:], (2, len(at.hi), -1))
            for line, (lower, upper) in zip(lines, np.moveaxis(ends, 2, 0), strict=True):
                name = f"{100 * level:g}% interval" if line is lines[0] and not label else None
                style = {"color": line.get_color(), "alpha": 0.3, "linewidth": 0, "zorder": 2}
                ax.fill_between(show(at), lower, upper, label=name, **style)
    for name, (factor, dashes) in SCALES.items() if sensitivity else ():
        given, size = model.bandwidth, len(model.curves[0][0].samples.y)
        width = (
            {column: blend.scaled(factor) for column, blend in given.items()}
            if isinstance(given, dict)
            else scaled(given, factor, size)
        )
        other = Model(model.samples, model.unit, width, period, model.options)
        ax.plot(show(at), curves(other), dashes, color="k", linewidth=1, zorder=4)[0].set_label(
            name
        )
    model.curves[0][0].estimate(at, Request("variance"), variances := np.empty(len(at.hi)))
    if fit._sizes is None and (thin := ~(variances < 1 / THIN)).any():  # else a row is many
        strip = {"transform": ax.get_xaxis_transform(), "color": "tab:red", "linewidth": 0.5}
        ax.fill_between(show(at), 0, 0.015, thin, label=f"under {THIN} effective samples", **strip)
    _frame(ax, held, earlier, 0.5 if derivative else 0.05)
    if local_bandwidth:
        curve, widths = model.curves[0][0], np.full(len(at.hi), model.curves[0][0].window.bandwidth)
        if curve.blend or curve.window.neighbors:
            curve.estimate(at, Request("width"), widths)
        draw_bandwidths(ax, show(at), widths, model.unit)
    ax.legend(loc="best", fontsize="small")
    return ax
