"""Whether the curves of two groups differ.

The statistic is the largest difference over its standard error. Its distribution comes from
refitting both groups, choice of bandwidth and all, to new noise round one curve that they share.
That is a wild bootstrap: each residual from the shared curve stays, or turns into its opposite. The
opposite lies at the opposite quantile, so skewed noise stays skewed.

Under least squares, the levels of subjects are taken out before a default curve is chosen, or they
would pass for noise and flatten it. The signs of a few subjects cannot show a large gap in height
to be rare, so that part of each refit is given Student's distribution.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._data.arrays import Floats, Rows
from .._data.axis import Unit
from .._data.columns import Columns
from .._data.coordinates import Coordinates, joined
from .._data.samples import Samples
from .._engine.blend import Default
from .._engine.curve import Curve
from .._engine.fit import Fit, Request
from .._engine.model import Model
from .._runtime.names import Public
from .subjects import Subjects, student_gaps

POINTS = 200  # along the range that the groups share, if no queries are given
# Refits: as many as make so many values, within these limits. So many values are held at once.
REFITTED_VALUES, FEWEST_REFITS, MOST_REFITS, BATCH = 2**24, 100, 500, 2**21
TAIL = 0.1  # of the refits, beyond which their statistic is taken to be exponential
MOST_LEVERAGE = 0.8
UNDERSMOOTHED = 0.78  # the bandwidths of the shared curve, so that it bends as the truth does
BEYOND_DOUBT = 1.25  # times the half-width of the two fits' own simultaneous bands
BLOCK_GAPS = 3.0  # correlated noise keeps its signs over so many of the lengths that it reaches
EVIDENCE_SHARE = 0.5  # of the statistic beyond its critical value, which may widen the band


class _Parts(NamedTuple):
    at: Any
    estimate: Any
    lower: Any
    upper: Any
    pvalue: float


class Difference(_Parts, metaclass=Public):
    """One group's curve less another's: a named tuple.

    Attributes
    ----------
    at
        The queries.
    estimate
    lower, upper
        A band that holds at all the queries at once.
    pvalue
        For the hypothesis that the curves are the same there. It is below ``1 - level`` just when
        the band leaves out 0 somewhere.
    """

    __slots__ = ()

    def plot(self, ax: Any = None, *, color: Any = None) -> Any:
        """Draw it with its band and a line at 0. It needs matplotlib, and returns the axes."""
        from .._plots.difference import plot_difference

        return plot_difference(self, ax, color)

    def __repr__(self) -> str:
        return f"<Difference at {np.size(self.estimate)} points: {quoted(self.pvalue)}>"


def quoted(pvalue: float) -> str:
    """Below what the refits can show, it is extrapolated."""
    return f"p < {1 / MOST_REFITS:.2g}" if pvalue < 1 / MOST_REFITS else f"p = {pvalue:.2g}"


class Apart(NamedTuple):
    """The difference of two fits, and half the width that their own simultaneous bands give it."""

    at: Coordinates
    estimate: Floats
    half: Floats


class Null(NamedTuple):
    """The shared curve at the rows of one group, and their residuals from it."""

    means: Floats
    residuals: Floats
    opposites: Floats


class Arm:
    """One group: its rows in order, and their noise as the default curve shows it."""

    def __init__(self, model: Model, sizes: Floats | None, subjects: Rows | None) -> None:
        self.model, (x, y, weights) = model, model.samples
        rows = np.flatnonzero(model.curves[0][0].weights(0))
        rows = rows[x.take(rows).order(1)]
        self.samples = Samples(x, y.ravel(), weights).take(rows)
        self.subjects = None if subjects is None else subjects[rows]
        if self.subjects is not None and not np.ptp(self.subjects):
            raise ValueError("groups has one label among the rows of a curve. It needs two.")
        self.repeats, self.levels = None, np.zeros(len(rows))
        if self.subjects is not None and not model.options.counts:
            self.repeats = Subjects(self.subjects, self.samples.weights)
            residuals = self.samples.y - _values(self.default(self.samples), None)
            self.levels = self.repeats.levels(residuals[:, None])[:, 0]
        self.levelled = self.samples._replace(y=self.samples.y - self.levels)
        self.chooses_anew = self.repeats is not None and isinstance(model.bandwidth, dict)
        curve = self.default(self.levelled)
        residuals = _held_out(curve, self.levelled.y)[1]
        self.noise, self.family = float(np.abs(residuals).mean()), model.options.family
        self.binary = self.family == "binomial" and (sizes is None or sizes[rows].max() == 1)
        self.blocks = np.arange(len(rows))
        if subjects is None and curve.gap:
            places = self.samples.x.minus(self.samples.x.take(np.array([0])))
            self.blocks = np.unique(places // (BLOCK_GAPS * curve.gap), return_inverse=True)[1]

    def default(self, samples: Samples) -> Curve:
        options = self.model.options._replace(side="both", derivative=0, degree=1)
        return Curve(samples, Default(True), self.model.period, options)

    def redrawn(self, null: Null, signs: Floats, rng: np.random.Generator) -> Floats:
        """New y round the shared curve, with a row for each of the signs."""
        y, (means, residuals, opposites) = self.samples.y, null
        if self.binary:
            odds = (means + 1e-12) / (1 - means + 1e-12)
            return np.where(
                signs > 0, y, rng.random(signs.shape) < np.where(y > 0.5, 1 - 1 / odds, odds)
            )
        limits = {"binomial": (0, 1), "poisson": (0, np.inf)}.get(self.family, (-np.inf, np.inf))
        return np.asarray((means + np.where(signs > 0, residuals, opposites)).clip(*limits))

    def refitted(self, y: Floats, at: Coordinates) -> Floats:
        """A column for each of y."""
        if self.repeats and self.chooses_anew:
            y = y - self.repeats.levels(y - self._fitted(y, self.samples.x, 0))
        return self._fitted(y, at, self.model.options.derivative)

    def _fitted(self, y: Floats, at: Coordinates, derivative: int) -> Floats:
        model, options = self.model, self.model.options._replace(derivative=derivative)
        width = Default(model.any_degree) if isinstance(model.bandwidth, dict) else model.bandwidth
        columns = Columns.of(self.samples._replace(y=y), Unit())
        fit = Fit(columns, None, width, model.period, options, lenient=True)
        out = np.empty((len(at.hi), y.shape[1]), order="F")
        fit.answer(at, Request(derivative=derivative), out)
        model.unit.to_seconds(out, derivative)
        return out


def _values(curve: Curve, at: Coordinates | None, quantity: str = "estimate") -> Floats:
    curve.estimate(at, Request(quantity), out := np.empty(len((at or curve.x).hi)))
    return out


def _held_out(curve: Curve, y: Floats) -> tuple[Floats, Floats]:
    """The fitted values, and about the residuals that the rows would have if they were left out."""
    fitted, leverages = (_values(curve, None, name) for name in ("estimate", "variance"))
    return fitted, (y - fitted) / (1 - leverages.clip(0, MOST_LEVERAGE))


def shared_range(a: Arm, b: Arm) -> Coordinates:
    """Even points over it."""
    if period := a.model.period:
        return Coordinates(np.linspace(0, period, POINTS, endpoint=False))
    ends = [arm.samples.x.take(np.array([0, -1])) for arm in (a, b)]
    if any(one.minus(other.take(np.array([1])))[0] > 0 for one, other in (ends, ends[::-1])):
        raise ValueError("The two groups share no range of x, so there is nothing to compare.")
    inner = ends[0].clipped(ends[1])
    return (
        inner.take(np.array([0]))
        .plus(np.linspace(0, inner.gaps()[0], POINTS))
        .clipped(inner)
        .distinct()
    )


def _null_parts(a: Arm, b: Arm, apart: Apart) -> list[Null]:
    """The less noisy group counts for more. A difference that is beyond doubt is first taken out,
    or it would pass for noise."""
    (x, y, weights), (other_x, other_y, other_weights) = a.levelled, b.levelled
    both = None if weights is None or other_weights is None else np.r_[weights, other_weights]
    if not a.model.options.counts:
        noise, origin = max(a.noise, b.noise), apart.at.take(np.array([0]))
        doubt = np.fmin(BEYOND_DOUBT * apart.half, np.inf)
        sure = np.nan_to_num(apart.estimate - apart.estimate.clip(-doubt, doubt))
        y = y - np.interp(x.minus(origin), apart.at.minus(origin), sure, period=a.model.period)
        trust = np.maximum(np.array([b.noise, a.noise]) / (noise or 1), 1e-3)
        both = trust.repeat([len(y), len(other_y)]) * (1 if both is None else both / both.max())
    curve = a.default(pooled := Samples(joined([x, other_x]), np.r_[y, other_y], both))
    assert curve.blend
    curve = Curve(pooled, curve.blend.scaled(UNDERSMOOTHED), curve.period, curve.options)
    means, residuals = (np.split(part, [len(y)]) for part in _held_out(curve, pooled.y))
    levels = [a.levels, b.levels]
    for k, arm in enumerate((a, b)):
        height = arm.repeats.height(residuals[k][:, None]) if arm.repeats else 0
        residuals[k], levels[k] = residuals[k] - height, levels[k] + height
    # The skew of counts varies with their mean.
    opposites = [-each for each in residuals] if a.model.options.counts else _opposites(residuals)
    return [
        Null(mean, own + level, opposite - level)
        for mean, level, own, opposite in zip(means, levels, residuals, opposites, strict=True)
    ]


def _opposites(residuals: list[Floats]) -> list[Floats]:
    """The groups are ranked together, each in its own unit. Alone, each would keep its mean."""
    units = [np.abs(each).mean() or 1 for each in residuals]
    scores = np.concatenate([each / unit for each, unit in zip(residuals, units, strict=True)])
    order = np.argsort(scores, kind="stable")
    scores[order] = scores[order[::-1]]
    parts = np.split(scores, [len(residuals[0])])
    return [each * unit for each, unit in zip(parts, units, strict=True)]


def _null_differences(
    a: Arm, b: Arm, at: Coordinates, whole: Apart, rng: np.random.Generator
) -> tuple[Floats, float]:
    """A column for each refit, and the least p-value that so many signs allow. A subject has one
    sign in both groups."""
    rows, parts = len(a.samples.y) + len(b.samples.y), _null_parts(a, b, whole)
    found, heights = [], []
    total = min(max(REFITTED_VALUES // rows, FEWEST_REFITS), MOST_REFITS)
    owners = np.r_[a.blocks, a.blocks[-1] + 1 + b.blocks]
    if a.subjects is not None and b.subjects is not None:
        _, firsts, owners = np.unique(np.r_[a.subjects, b.subjects], True, True)
        owners = np.argsort(np.argsort(firsts))[owners]  # along x, so that names play no part
    for batch in np.array_split(np.arange(total), min(-(-total * rows // BATCH), total)):
        signs = 2.0 * rng.integers(2, size=(len(batch), owners.max() + 1), dtype=np.int8) - 1
        first, second = (
            arm.redrawn(part, signs[:, own], rng).T
            for arm, part, own in zip((a, b), parts, np.split(owners, [len(a.blocks)]), strict=True)
        )
        found.append(a.refitted(first, at) - b.refitted(second, at))
        if a.repeats and b.repeats:
            heights.append(
                a.repeats.height(first - parts[0].means[:, None])
                - b.repeats.height(second - parts[1].means[:, None])
            )
    null = np.hstack(found)
    if a.repeats and b.repeats and not a.model.options.derivative:
        order = np.argsort(gaps := np.concatenate(heights))
        wanted = student_gaps([a.repeats, b.repeats], [part.residuals for part in parts], total)
        null[:, order] += wanted - gaps[order]
    return null, 0.5 ** int(owners.max())


class NullTail:
    """The chance that the statistic passes a value, and its inverse."""

    def __init__(self, statistics: Floats) -> None:
        ranked = np.sort(statistics)
        kept = round((1 - TAIL) * len(ranked))
        self._values, self._chances = np.r_[0, ranked[:kept]], 1 - np.arange(kept + 1) / len(ranked)
        self._scale = max(float(ranked[kept:].mean() - ranked[kept - 1]), 1e-12)

    def chance(self, value: float) -> float:
        beyond = max(value - self._values[-1], 0) / self._scale
        return (
            float(np.interp(value, self._values, self._chances)) * math.exp(-beyond)
            if value
            else 1.0
        )

    def critical(self, chance: float) -> float:
        beyond = self._scale * max(math.log(self._chances[-1] / chance), 0)
        return float(np.interp(-chance, -self._chances, self._values)) + beyond


def compare(
    a: Arm,
    b: Arm,
    asked: Apart,
    whole: Apart,
    level: float,
    rng: np.random.Generator,
) -> tuple[Floats, float]:
    """Half the width of the band, and the p-value. `whole` is for the values, on the shared range.

    The band of the test is for curves that are the same. Those that differ may bend more than their
    shared one, and their residuals from it hold the difference. So as the evidence grows, the band
    gives way to that of the two fits.
    """
    at, estimate, own_half = asked
    half, known = np.full(len(estimate), np.nan), np.flatnonzero(np.isfinite(estimate))
    if not len(known):
        return half, math.nan
    null, rarest = _null_differences(a, b, at.take(known), whole, rng)
    null, seen = np.nan_to_num(null), estimate[known]
    size = max(float(np.abs(arm.samples.y).max()) for arm in (a, b))
    least = max(1e-13 * size * (not a.model.options.derivative), 1e-300)  # rounding
    errors = np.maximum(np.hypot.reduce(null, axis=1) / math.sqrt(null.shape[1]), least)
    # Under skewed noise, a stretch with no large residual would seem far surer than it is. The
    # fits' own bands have a steadier variance.
    if (steady := own_half[known] > 0).any():
        errors = np.fmax(
            errors, own_half[known] * np.mean(errors[steady] / own_half[known][steady])
        )
    with np.errstate(over="ignore"):
        tail = NullTail(np.abs(null / errors[:, None]).max(axis=0))
        observed, critical = float(np.max(np.abs(seen) / errors)), tail.critical(1 - level)
        chance = max(tail.chance(observed), rarest)
        critical = critical if chance < 1 - level else max(critical, observed * (1 + 1e-15))
        trust, tested = max(1 - chance / (1 - level), 0), critical * errors
        moved = tested ** (1 - trust) * np.fmax(own_half[known], least) ** trust
        widest = tested + EVIDENCE_SHARE * max(observed - critical, 0) * errors
    half[known] = np.where(np.isfinite(own_half[known]), np.minimum(moved, widest), tested)
    return half, chance
