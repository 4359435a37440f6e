"""Whether a density's bandwidth should vary, and if so the recipe of its blend."""

import math

import numpy as np

from ..._bandwidth.density import Ordered, finished, fixed, in_order
from ..._bandwidth.density_rules import PEAK, Problem, normal_reference
from ..._data.arrays import Floats, Rows
from ..._data.axis import Unit
from ..._data.coordinates import Coordinates
from ..._data.samples import Samples
from ..._engine import periodic
from ..._noise.details import running_quantile
from ..._noise.summary import Summary, copies_as_weights
from ..._spec.choice import BandwidthChoice, Found
from ..._spec.options import Options
from ..bounds import distribution_of
from ..parzen import Distribution
from ..spatial import Spatial
from .blend import Recipe, Shares, distances
from .ladder import LOWEST, DensityClimb, Values, climb
from .rungs import Rungs

# The normal density is nearly the smoothest for its variance. A best bandwidth above this share of
# the normal rule's leaves no narrow peak to adapt to; the usual two humps have 0.6. Nor is there a
# long tail, if under so many gaps between samples are over so many bandwidths wide.
SMOOTH, FEW_GAPS, WIDE_GAP = 0.5, 3, 2
FEWEST_VALUES = 20  # distinct ones, for "auto" to try a blend

# The gain in log-likelihood that counts as clear: in all, and for each sample.
CLEAR_GAIN, CLEAR_GAIN_EACH = 5.0, 0.002
MOST_SCORED = 4096  # values, at which the single bandwidth is scored
MOST_GAIN = 5.0  # from one sample, so that a lone outlier does not decide

# The base rung, over the best single bandwidth. For rounded samples, it hides the steps from a
# quadratic fit. It is irrational, so that no such sample lies on the edge of a cell of the mesh.
BASE = math.sqrt(2)
FARTHEST = 2.0**60  # base bandwidths from the median; a sample beyond is a point mass
WIDEST_GAP = 1e120  # bandwidths; in those of the narrowest rung, its square is still finite
# The scatter of counts is its upper quartile over so many values, over that of chi-squared.
HEAPING_VALUES, UPPER_QUARTILE = 33, 1.32
PEAK_WIDTH = 1 / 32  # of a point mass, over the bandwidth round it


def choose(
    samples: Samples,
    unit: Unit,
    method: str,
    options: Options,
    bounds: Coordinates | None,
    boundary: str,
    period: float | None,
) -> BandwidthChoice:
    """For "auto" or "adaptive", in one dimension."""
    if unit.axes > 1:
        raise ValueError(
            f'bandwidth="adaptive" is for one dimension, but x has {unit.axes} columns. Use "auto".'
        )
    if options.kernel != "gaussian" and method == "adaptive":
        raise ValueError(
            f'bandwidth="adaptive" blends Gaussian fits, but kernel is "{options.kernel}". Leave '
            'the kernel out, or use bandwidth="fixed".'
        )
    ordered = in_order(samples, period, options)
    found, problem = fixed(ordered, unit, options, bounds, period)
    massed = ordered.massed

    def stay(reason: str) -> BandwidthChoice:
        return finished(found._replace(reason=reason), unit, options)

    if float(ordered.given.x.gaps().max()) / WIDEST_GAP > found.best:
        if method == "auto":
            return stay("x has a value too far out to blend")
        raise ValueError(
            f'bandwidth="adaptive" cannot span a gap in x of over {WIDEST_GAP:g} bandwidths. Leave '
            'the far values out, or use "fixed".'
        )
    if method == "auto" and (reason := _needless(problem, found.best, bool(massed.any()), options)):
        return stay(reason)
    recipe, gain, size = _recipe(ordered, found.best, problem, unit, bounds, boundary, period)
    reason = ""
    if method == "auto":
        reason = f"a blend gains {gain:.2g} a sample in log-likelihood over one bandwidth"
        if massed.any():
            reason = "one bandwidth would spread a point mass over its neighbours"
        elif gain < CLEAR_GAIN / size + CLEAR_GAIN_EACH:
            return stay("a blend predicts the samples no better, or not clearly")
    widths = Shares(recipe, period).bandwidth(samples.x)
    blend = Found(float(np.median(widths)), "adaptive", reason=reason, blend=tuple(recipe))
    return finished(blend, unit, options)


def _needless(problem: Problem, bandwidth: float, atoms: bool, options: Options) -> str:
    """Why no blend need be tried, if none does."""
    if options.kernel != "gaussian":
        return "only Gaussian fits are blended"
    if atoms:
        return ""
    if len(problem.summary.tied_shares) < FEWEST_VALUES:
        return "there are too few distinct values to vary it"
    smooth = bandwidth > SMOOTH * normal_reference(problem).best * problem.scale
    if smooth and np.count_nonzero(problem.summary.gaps > WIDE_GAP * bandwidth) < FEW_GAPS:
        return "the density has no narrow peak and no long tail"
    return ""


def _recipe(
    ordered: Ordered,
    bandwidth: float,
    problem: Problem,
    unit: Unit,
    bounds: Coordinates | None,
    boundary: str,
    period: float | None,
) -> tuple[Recipe, float, float]:
    """With the gain in log-likelihood for each sample, and their effective number."""
    options, base, x = problem.options, BASE * bandwidth, problem.summary.x
    origin = x.take(np.array([(len(x.hi) - 1) // 2]))
    origin = origin.plus(x.take(np.array([len(x.hi) // 2])).minus(origin) / 2)
    massed = ordered.massed | (np.abs(ordered.joined.x.minus(origin)) / FARTHEST > base)
    spread = ordered.joined.take(np.flatnonzero(~massed))
    summary = Summary(*copies_as_weights(spread)[::2])
    step = problem.summary.resolution
    values = _values(summary, origin, base, step > 0)
    ends = np.array([-np.inf, np.inf]) if bounds is None else bounds.minus(origin)
    if period:
        middle = (values.positions[0] + values.positions[-1]) / 2 * base
        ends = middle + np.array([-period, period]) / 2
    with np.errstate(over="ignore"):
        ends = np.where(np.abs(ends) / (4 * FARTHEST) > base, ends * np.inf, ends / base)
    lowest = math.ceil(math.log2(step / BASE / base) - 1e-6) if step else LOWEST
    rungs = Rungs(spread, summary.size, bounds, boundary, period, options)
    found = climb(rungs, values, origin, base, ends, period and period / base, lowest, options)
    # A narrower kernel would score well for peaking at the steps of rounded samples.
    width = max(bandwidth, step / BASE)
    gain = _gain(
        distribution_of(spread, width, bounds, "reflect", period, options),
        width,
        summary,
        values,
        found,
    )
    knots, shares = _knots(found, origin, base, period)
    atoms = ordered.joined.x.take(np.flatnonzero(massed))
    atoms = (periodic.from_zero(atoms, period) if period else atoms).sorted()
    atoms = atoms.distinct() if len(atoms.hi) else atoms
    jitter = distances(ordered.given.x.take(np.flatnonzero(massed)), atoms, period).max(initial=0)
    recipe = Recipe(
        "density", unit[:2], base * 2.0**found.levels, tuple(knots), shares, summary.size,
        tuple(atoms), float(jitter) + 4 * math.ulp(period or 0), 0.0,
    )  # fmt: skip
    around = Shares(recipe, period).bandwidth(atoms).min(initial=bandwidth)
    peak = max(PEAK_WIDTH * float(around), min(step / 2, bandwidth), recipe.jitter)
    return recipe._replace(peak=peak), gain, summary.size


def _gain(
    single: Distribution | Spatial,
    bandwidth: float,
    summary: Summary,
    values: Values,
    found: DensityClimb,
) -> float:
    """Of the blend over one bandwidth, in the mean log-likelihood of a sample that is left out."""
    rows = np.arange(0, len(values.shares), len(values.shares) // MOST_SCORED + 1)
    own = values.variances[rows] / values.shares[rows] * PEAK
    others = single.density(summary.x.distinct().take(rows)) * bandwidth - own
    logs = np.log(np.where(others > 1e-9 * own, others, 1e-300)) - math.log(bandwidth)
    gains = np.minimum(found.logs[rows] - logs, MOST_GAIN)
    return float(np.average(gains, weights=values.shares[rows]))


def _values(summary: Summary, origin: Coordinates, base: float, rounded: bool) -> Values:
    starts = summary.x.starts_of_ties()
    counts = np.diff(starts, append=len(summary.shares))
    shares = np.maximum(summary.shares, 1e-150)
    return Values(
        summary.x.take(starts).minus(origin) / base,
        np.add.reduceat(shares, starts),
        np.add.reduceat(shares * shares, starts) * _heaping(counts),
        counts if rounded else np.ones_like(counts),
    )


def _heaping(counts: Rows) -> Floats | float:
    """How many samples at each value count as one, since they are heaped on it.

    Prices and wages favour some values over their neighbours, which is no peak of a density. It
    shows as one count above both its neighbours, or as counts that scatter more than Poisson ones.
    """
    if counts.max() == 1:
        return 1.0
    before, after = np.r_[counts[:1], counts[:-1]], np.r_[counts[1:], counts[-1:]]
    scatter = (2.0 * counts - before - after) ** 2 / (2 * (counts + before + after))
    usual = running_quantile(scatter, HEAPING_VALUES, 0.75, "symmetric") / UPPER_QUARTILE
    alone = counts / np.maximum(np.r_[1, counts[:-1]], np.r_[counts[1:], 1])
    heaping: Floats = np.maximum(np.maximum(usual, alone), 1)
    return heaping


def _knots(
    found: DensityClimb, origin: Coordinates, base: float, period: float | None
) -> tuple[Coordinates, Floats]:
    """In the unit of x, with the shares there."""
    knots = origin.plus(found.knots * base)
    knots = periodic.from_zero(knots, period) if period else knots
    order = knots.order(1)
    order = order[knots.take(order).starts_of_ties()]
    return knots.take(order), found.shares[:, order]


def recipe_of(choice: BandwidthChoice | None, unit: Unit, options: Options) -> Recipe | None:
    """Of a choice that is adaptive, if it suits this density."""
    if choice is None or not choice.adaptive:
        return None
    if not isinstance(choice._blend[0], str) or choice._blend[0] != "density":
        raise ValueError(
            "bandwidth is the adaptive choice of a regression, which says nothing of a density. "
            'Use "adaptive", or the number choice.bandwidth.'
        )
    recipe = Recipe(*choice._blend)
    if recipe.axis != unit[:2] or unit.axes > 1 or options.kernel != "gaussian":
        raise ValueError(
            "bandwidth is an adaptive choice for another kind of x or another kernel. Use "
            '"adaptive", or the number choice.bandwidth.'
        )
    return recipe
