"""Intervals for a regression, round the fit of one degree higher at the same bandwidth.

That fit takes the leading bias out, and its standard error pays for doing so (Calonico, Cattaneo
and Farrell, 2018). The band of a blend lies round the curve itself, and allows for the bias.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import _core
from .._data.arrays import Floats, Rows, dot
from .._data.coordinates import Coordinates
from .._data.samples import Samples
from .._data.steps import in_steps, tree_order
from .._engine import diagnostics
from .._engine.blend import Blend
from .._engine.curve import Curve
from .._engine.fit import Queries, Request
from .._engine.model import Model
from .._engine.periodic import wrapped
from .._noise.groups import GroupErrors
from .._noise.prediction import NoiseLevel, Scatter, tamed
from .._noise.series import Series
from .._noise.variance import BORROWED, Noise, NoResidualsError, estimate_noise
from .._runtime.cached import cached
from .._spec.band import Band, tail_for_all
from .._spec.family import count_ends, unit_variance
from .._spec.kernel import Kernel
from .._spec.options import Options
from .._spec.undefined import Tally
from .._spec.window import Bandwidth, Neighbors
from .allowance import WITH_BIAS, WITH_WORST_BIAS, Doubt

if TYPE_CHECKING:
    from .._centiles.chart import Chart

NOISES = ("auto", "constant", "independent", "correlated")

# Paths of pure noise that show how the errors at neighbouring queries go together: as many as
# make so many values, within these limits. The band depends on the logarithm of what they show.
SIMULATED_VALUES, FEWEST_PATHS, MOST_PATHS = 2**21, 4, 32

# Under correlated noise a window holds few independent residuals. Its variance then also rests on
# the pooled one, for up to so many degrees of freedom.
LENT = 12.0

CHARTED = 0.1  # of the noise's variance; the centiles of a default allow for so much doubt already

STUDENT_TABLE = 8192  # degrees of freedom; each quantile takes as long as 50 estimates

OVERDISPERSED = 3.0  # over the root of the degrees of freedom: two standard errors of a dispersion

# Where samples fill a window, sum(l**2) is more than this, to the power of the number of axes, over
# their count by the kernel's height. For a local mean it is 2/3 to 1, by the kernel.
FILLED = 0.5


class Wanted(NamedTuple):
    level: float
    derivative: int
    simultaneous: bool
    prediction: bool
    rng: np.random.Generator


def _refuse_clashes(model: Model, wanted: Wanted) -> None:
    options, matrix = model.options, getattr(model.bandwidth, "ndim", 0) == 2
    clashes = {
        "prediction": {
            "derivative: no observation is of one": wanted.derivative,
            "simultaneous: no band holds them all": wanted.simultaneous,
            "robust: outliers have no model": options.robust,
            "family: the new trials are unknown": options.counts,
        },
        "derivative": {"family": options.counts, "a bandwidth matrix": matrix},
    }
    for name, others in clashes.items():
        for other in filter(others.get, others if getattr(wanted, name) else ()):
            raise ValueError(f"In an interval, {name} cannot go with {other}.")


class Bands:
    """For every column of a model. `sizes` are the trials or the exposure."""

    def __init__(
        self, model: Model, sizes: Floats | None, noise: str, groups: Rows | None = None
    ) -> None:
        self._model, axes = model, model.unit.axes
        self._columns: dict[int, tuple[Curve, Intervals]] = {}
        if axes > 1 and noise == "correlated":
            raise ValueError(
                'noise="correlated" is for one dimension, where samples have an order.'
            )
        if axes > _core.most_curved_axes and model.options.degree:
            raise ValueError(
                f"An interval at degree 1 needs a local parabola, which takes at most "
                f"{_core.most_curved_axes} columns of x, not {axes}. Use degree=0."
            )
        y = model.samples.y.reshape(len(model.samples.y), -1)
        for curve, columns in model.curves:
            for column in range(y.shape[1]) if columns is None else columns:
                samples = model.samples._replace(y=np.ascontiguousarray(y[:, column]))
                self._columns[column] = (
                    curve,
                    Intervals(samples, sizes, model, curve, noise, groups),
                )

    def __call__(self, at: Coordinates | None, wanted: Wanted) -> tuple[Band, Tally]:
        model, derivative = self._model, wanted.derivative
        _refuse_clashes(model, wanted)
        points, columns = model.samples.x if at is None else at, model.samples.y.shape[1:]
        estimate = np.empty((len(points.hi), *model.slopes(derivative), *columns))
        tally = model.estimate(at, derivative, estimate)
        flat = estimate.reshape(
            len(estimate), math.prod(model.slopes(derivative)), math.prod(columns)
        )
        parts, lost = np.full((4, *flat.shape), np.nan), 0
        for column, (curve, intervals) in self._columns.items():
            rows = np.flatnonzero(np.isfinite(flat[..., column]).all(axis=1))
            if not len(rows):
                continue
            queries = curve.at_rows(rows) if at is None else Queries(at.take(rows))
            if model.period:
                queries = queries._replace(at=wrapped(queries.at, model.period))
            whole = len(rows) == len(flat)
            if points.axes == 1 and not queries.at.survey()[1]:  # or each fit would sort them
                order = queries.at.order(model.options.workers)
                queries, rows, whole = queries.take(order), rows[order], False
            with np.errstate(over="ignore", invalid="ignore"):  # they are counted below
                found = intervals(queries, wanted)
            unsound = ~np.logical_and.reduce([np.isfinite(each).all(axis=1) for each in found])
            for part, each in zip(parts[..., column], found, strict=True):
                part[... if whole else rows] = each
                part[rows[unsound]] = np.nan
            lost += int(np.count_nonzero(unsound))
        model.unit.to_seconds(parts, derivative)
        band = Band(estimate, *parts.reshape(4, *estimate.shape))
        return band, tally._replace(singular=tally.singular + lost)


class Intervals:
    """For one column."""

    def __init__(
        self,
        samples: Samples,
        sizes: Floats | None,
        model: Model,
        curve: Curve,
        noise: str,
        labels: Rows | None,
    ) -> None:
        period, options = model.period, model.options
        self._doubt = Doubt(curve) if curve.blend else None
        bandwidth: Any = curve.blend._replace(guarded=False) if curve.blend else model.bandwidth
        if curve.blend and samples.weights is not None and not options.counts:
            samples = samples._replace(weights=curve.weights(0))  # as it has tempered them
        sizes = None if sizes is None else _of_present_rows(sizes, samples, options)
        if labels is not None:
            labels = _of_present_rows(labels, samples, options).astype(np.intp)
        samples = samples.cleaned(options.nan_policy).in_order(options.workers)
        if isinstance(bandwidth, Neighbors):
            bandwidth = Neighbors(min(bandwidth.count(len(samples.y)), len(samples.y)))
        higher = options._replace(degree=options.degree + (not curve.blend))
        self._bandwidth, self._family, self._samples = bandwidth, options.family, samples
        self._centre: Callable[[], Curve] = lambda: curve
        if not curve.blend:
            self._centre = _on_demand(samples, bandwidth, period, higher)
        linear, self._groups = higher._replace(family="gaussian"), None
        if labels is not None:
            self._groups = GroupErrors(Series(samples, period, linear), labels, bandwidth)
        wide = self._groups.bandwidth if self._groups else bandwidth  # for the residuals
        if options.counts:
            sizes = np.ones(len(samples.y)) if sizes is None else sizes
            samples = samples._replace(y=pearson(Curve(samples, wide, period, options), sizes))
        self._series = series = Series(samples, period, linear)
        self._plain = _on_demand(series.samples, bandwidth, period, series.options)
        self._crowd = None  # a window of neighbours always holds its share of the samples
        if not isinstance(bandwidth, Neighbors | Blend):
            counting = series.options._replace(degree=0)
            self._crowd = _on_demand(Samples.of(samples.x, None), bandwidth, period, counting)
        try:
            self._noise = estimate_noise(series, wide, options.robust, noise)
        except NoResidualsError:
            if not options.counts:
                raise
            # The family's variance stands.
            self._noise = Noise(0.0, math.inf, None, np.zeros(series.size), np.ones(series.size))
        variances, self._residuals = self._noise.variances, self._noise.residuals
        if sizes is not None:  # over that which the family gives one trial
            # Rows count by their size, as in the fit. An event ends its subject's exposure, so an
            # early one has a huge Pearson residual, and would decide a plain mean.
            shares = sizes / sizes.max()
            spread = dot(shares, self._residuals**2) / max(dot(shares, self._noise.free), 1e-300)
            spread *= series.units[0] ** 2
            wider = spread > 1 + OVERDISPERSED / math.sqrt(self._noise.freedom)
            binary = options.family == "binomial" and sizes.max() == 1
            variances = (spread if wider and not binary and noise != "constant" else 1) / sizes
            self._residuals = self._residuals * series.units[0] / np.sqrt(sizes)
        self._local, self._level = None, None
        if curve.blend and sizes is None and variances is not None:
            self._level = NoiseLevel(series, self._noise)
        if variances is not None:
            if series.samples.weights is not None and samples.x.axes == 1:  # as the kernels want
                variances = variances * series.samples.weights
            noisy = series.samples._replace(y=variances)
            self._local = _on_demand(noisy, bandwidth, period, series.options)

    def _answers(self, curve: Curve, queries: Queries, request: Request) -> Floats:
        """With a column for each slope of a gradient, or else one."""
        out = np.empty(queries.at.hi.shape if request.derivative else len(queries.at.hi))
        curve.estimate(queries, request, out)
        return out if out.ndim == 2 else out[:, None]

    def _smooth(self, at: Queries, y: Floats, derivative: int) -> Floats:
        """The least-squares fit with the centre's weights, to other y."""
        curve = self._series.curve(self._bandwidth, self._series.samples._replace(y=y))
        return self._answers(curve, at, Request(derivative=derivative))

    def __call__(self, at: Queries, wanted: Wanted) -> list[Floats]:
        """The centres, their standard errors, and the two ends."""
        from scipy.special import ndtri

        noise, derivative = self._noise, wanted.derivative
        centre = self._answers(self._centre(), at, Request(derivative=derivative))
        roughness, alike, effective = self._roughness(at, derivative)
        variance, freedom = np.full(1, noise.pooled), np.full(1, noise.freedom)
        if self._local:
            local = self._answers(self._local(), at, Request("noise", derivative))
            variance = np.divide(local, alike, out=local, where=alike != 0).clip(0, out=local)
            spread = noise.spectrum.squares if noise.spectrum else 1
            own = (effective / spread + (BORROWED - 1)).clip(BORROWED)
            lent = 0 if self._family != "gaussian" else LENT * (1 - 1 / spread)
            variance = (own * variance + lent * self._usual) / (own + lent) if lent else variance
            freedom = np.minimum(own + lent, freedom)
        if self._level:  # where few samples count, their own scatter may show more
            usual, steady = self._level(at.at)
            sparse = np.minimum(BORROWED / effective, 1) ** 2
            variance = usual + sparse * np.maximum(variance - usual, 0)
            freedom = 1 / (sparse / freedom + (1 - sparse) / steady)
        squared = variance * roughness * (WITH_BIAS if self._doubt else 1)
        counts = self._family != "gaussian"
        if noise.spectrum:
            # That of counts is from the residuals of a fit, which alternate where it is narrow.
            factor = np.maximum(noise.spectrum.factor(effective), counts)
            squared *= factor
            # No smooth varies more than one sample does, so near that bound little is in doubt.
            room = np.maximum(1 - factor / effective, 0)
            freedom = 1 / (1 / freedom + room**2 / noise.spectrum.freedom)
        if noise.rounding and not counts:
            # Residuals miss the error where the curve lingers at a level, as the fit follows it.
            waves = noise.rounding.waves(self._series.samples.y - noise.residuals)
            sawtooth = sum(self._smooth(at, wave, derivative) ** 2 for wave in waves)
            squared = np.maximum(squared, variance * roughness + sawtooth)
        if self._groups:
            smooth = partial(self._smooth, at)
            shared, freedom = self._groups.variance(smooth, derivative, self._residuals, squared)
            # A stretch with no events has no residuals, yet its rate is not known to be 0.
            squared = np.maximum(shared, squared) if counts else shared
        tail = (1 - wanted.level) / 2
        if wanted.simultaneous:
            defined = at.take(np.flatnonzero(np.isfinite(centre).all(axis=1)))
            tail = tail_for_all(wanted.level, self._angles(defined, wanted))
        unit = self._series.units[0]
        if self._doubt:
            unsure, least = self._doubt(at, derivative)
            scale = (
                np.sqrt(np.maximum(unit_variance(self._family, centre), 1e-300)) if counts else unit
            )
            squared = squared + np.square(unsure / scale)
            worst = (WITH_WORST_BIAS / WITH_BIAS) ** wanted.simultaneous
            widened = worst * squared + least * variance * roughness * effective
        else:
            widened = squared * np.maximum(effective * self._least_roughness(at), 1)
        if counts:
            if self._groups:
                widened *= (_student(freedom, tail) / ndtri(tail)) ** 2
            errors, *ends = count_ends(self._family, centre, 1 / widened, tail)
            return [centre, errors * np.sqrt(squared / widened), *ends]
        quantile = _student(freedom, tail)
        half = quantile * np.sqrt(widened) * unit
        if not wanted.prediction:
            return [centre, np.sqrt(squared) * unit, centre - half, centre + half]
        doubt = widened / np.where(variance > 0, variance, np.inf)
        offsets = self._new_rows(
            at.at, tail, centre, quantile * np.sqrt(variance), effective, doubt
        )
        lower, upper = np.minimum(offsets[0] * unit, -half), np.maximum(offsets[1] * unit, half)
        return [centre, np.sqrt(squared) * unit, centre + lower, centre + upper]

    def _new_rows(
        self,
        at: Coordinates,
        tail: float,
        centre: Floats,
        normal: Floats,
        effective: Floats,
        doubt: Floats,
    ) -> Floats:
        """The two ends of a prediction, from the centre. `doubt` is the variance of that over the
        noise's. Residuals tell little beyond the last of them, or where a fit has few effective
        samples. There the ends are at least those of `normal` noise."""
        sparse = np.minimum(BORROWED / effective, 1) ** 2
        if self._doubt:
            slices, beyond = self._chart.at(at), tail * (self._series.size + 1) < 1
            ends = np.array([slices.ppf(tail), slices.ppf(1 - tail)])[..., None]
            ends = (ends - centre) / self._series.units[0]
            sparse, doubt = ((sparse - CHARTED) / (1 - CHARTED)).clip(0), (doubt - CHARTED).clip(0)
        else:
            ends, beyond = self._scatter.ends(at, tail)
            ends = ends[..., None]
        wide = np.array([np.minimum(ends[0], -normal), np.maximum(ends[1], normal)])
        return np.asarray((ends + (wide - ends) * (1 if beyond else sparse)) * np.sqrt(1 + doubt))

    @cached
    def _chart(self) -> "Chart":
        from .._centiles.fitting import fit_chart

        return fit_chart(self._samples, self._series.period, self._series.options)

    @cached
    def _usual(self) -> float:
        """The pooled variance, without wild values."""
        sizes = tamed(np.abs(self._residuals))
        return dot(sizes, sizes) / self._noise.freedom

    @cached
    def _scatter(self) -> Scatter:
        return Scatter(
            self._series, self._residuals, self._noise.free, self._noise.variances is None
        )

    def _roughness(self, at: Queries, derivative: int) -> tuple[Floats, Floats, Floats]:
        """sum(l**2); that with a sample's images apart, as the sum of noise has them; and the
        effective number of samples."""
        curve = self._plain()
        roughness = alike = self._answers(curve, at, Request("variance", derivative))
        if curve.period:
            diagnostics.join_images(curve, at.at, (roughness := alike.copy())[:, 0], derivative)
        of_value = self._answers(curve, at, Request("variance")) if derivative else roughness
        return roughness, alike, 1 / of_value

    def _least_roughness(self, at: Queries) -> Floats:
        """A fit across a gap can have a small variance, yet no sample shows the curve there. So a
        query is known no better than from the samples near it, and with none, than from one."""
        if self._crowd is None:
            return np.zeros(1)
        curve = self._crowd()
        logs = self._answers(curve, at, Request("log_density"))
        np.subtract(at.at.axes * math.log(FILLED) - _log_volume(curve), logs, out=logs)
        return np.exp(np.minimum(logs, 0, out=logs), out=logs)

    def _angles(self, at: Queries, wanted: Wanted) -> Floats:
        """Between the errors at each two neighbouring queries, as vectors over random paths."""
        series = self._series
        if (x := at.at).axes > 1:
            scales = np.ptp(series.samples.x.hi, axis=0)
            at = at.take(tree_order(x.hi / np.where(scales > 0, scales, 1)))
        else:
            at = at.take(x.order(series.options.workers))
        paths = min(max(SIMULATED_VALUES // (series.size + x.hi.size), FEWEST_PATHS), MOST_PATHS)
        noises = (wanted.rng.standard_normal(series.size) for _ in range(paths))
        errors = np.array([self._smooth(at, y, wanted.derivative).T.ravel() for y in noises])
        errors /= np.abs(errors).max(axis=0)
        errors /= np.linalg.norm(errors, axis=0)
        chords = np.nan_to_num(np.linalg.norm(np.diff(errors), axis=0), nan=math.sqrt(2))
        angles: Floats = 2 * np.arcsin(np.minimum(chords / 2, 1))
        return angles


def _student(freedom: Floats, tail: float) -> Floats:
    """The upper quantile of Student's t. For many it is interpolated, to 1e-7."""
    from scipy.special import stdtrit

    if freedom.size <= STUDENT_TABLE or not (least := np.nanmin(freedom)) > 1:
        return -in_steps(stdtrit, freedom, tail)
    ends = 1 / np.nanmax(freedom), 1 / least
    inverses = np.linspace(*ends, math.ceil(STUDENT_TABLE * (ends[1] - ends[0]) ** 0.5) + 2)
    found: Floats = np.interp(
        1 / freedom, inverses, -stdtrit(1 / np.maximum(inverses, 1e-300), tail)
    )
    return found


def _of_present_rows(values: Floats | Rows, samples: Samples, options: Options) -> Floats:
    """A value for each row, without those of absent rows and in the order of x."""
    marked = samples._replace(y=np.where(np.isnan(samples.y), np.nan, values))
    return marked.cleaned(options.nan_policy).in_order(options.workers).y


def _on_demand(
    samples: Samples, bandwidth: Bandwidth | Blend, period: float | None, options: Options
) -> Callable[[], Curve]:
    """A periodic curve holds many images of each sample. It is not kept, unless it took passes."""
    if period and not options.robust:
        return partial(Curve, samples, bandwidth, period, options)
    curve = Curve(samples, bandwidth, period, options)
    return lambda: curve


def _log_volume(curve: Curve) -> float:
    """Of the area under a kernel whose peak is 1."""
    widths, axes = np.asarray(curve.window.bandwidth), curve.x.axes
    scale = np.linalg.slogdet(widths)[1] / 2 if widths.ndim == 2 else np.log(widths).sum()
    return float(scale) - axes * math.log(Kernel(curve.options.kernel)(0))


def pearson(curve: Curve, sizes: Floats) -> Floats:
    """The residuals of counts, over the deviation that their family gives them."""
    curve.estimate(None, Request(), means := np.empty(len(sizes)))
    y, variances = curve.samples.y, unit_variance(curve.options.family, means) / sizes
    return np.divide(y - means, np.sqrt(variances), out=np.zeros(len(y)), where=variances > 0)
