"""Chooses a default density. It sets the point masses aside, and src/density/ blends the rest."""

import math

import numpy as np

from ... import _core
from ..._bandwidth import density as single
from ..._data.arrays import Flags, Rows
from ..._data.axis import Unit
from ..._data.coordinates import Coordinates
from ..._data.samples import Samples
from ..._engine import periodic
from ..._engine.blend import Blend
from ..._noise.summary import Summary
from ..._spec.choice import BandwidthChoice, Found
from ..._spec.options import Options
from .blend import bandwidths_at, distances
from .recipe import Frame, Recipe

# A point mass holds this share of the weight, or that at an end of the range. It has over so many
# times the rows of each neighbouring value, and of any other; and leaves at least so many others.
MASS, END_MASS, STANDING_OUT, OVER_HEAPS, FEWEST_OTHERS = 0.1, 0.02, 4, 2, 10
# So few values, or uneven ones, with so many rows each trace no shape. Their peaks have this share
# of the least gap.
FEW_VALUES, MANY_ROWS, APART = 3, 10, 1 / 8
PEAK_WIDTH = 1 / 64  # of a point mass, over the bandwidth round it
# In median distances of the values from the median. A value beyond the first is a point mass, as
# no ladder reaches it. Beyond the second, its square could overflow in the narrowest bandwidth.
FARTHEST, TOO_FAR = 2.0**60, 1e120


def choose(
    samples: Samples,
    unit: Unit,
    method: str,
    options: Options,
    bounds: Coordinates | None,
    boundary: str,
    period: float | None,
) -> BandwidthChoice:
    """For "auto" or "adaptive"."""

    def fixed(obstacle: str) -> BandwidthChoice:
        if method == "adaptive":
            raise ValueError(f'bandwidth cannot be "adaptive": {obstacle}. Use "fixed".')
        return single.choose(samples, unit, "fixed", options, bounds, period)._with(reason=obstacle)

    if unit.axes > 1:
        return fixed(f"a blend is for one dimension, but x has {unit.axes} columns")
    if options.kernel != "gaussian":
        return fixed(f'the default blends Gaussian fits, but kernel is "{options.kernel}"')
    given, joined = single.in_order(samples, period, options)
    single.spread_of(joined)
    starts = joined.x.starts_of_ties()
    counts, sizes = np.diff(starts, append=len(joined.y)), np.abs(joined.x.from_middle()[starts])
    usual = np.partition(sizes, len(sizes) // 2)[len(sizes) // 2]
    if sizes.max() / TOO_FAR > usual:
        return fixed(f"a blend cannot span a gap in x of over {TOO_FAR:g} times its spread")
    if method == "auto" and (width := APART * _gap_of_masses(joined.x.take(starts), counts)):
        return single.finished(
            Found(width, "resolution", reason="x has only point masses"), unit, options
        )
    massed = _point_masses(joined, starts, counts, bool(period)) | (sizes / FARTHEST > usual)
    recipe = _recipe(given, joined, massed.repeat(counts), unit, bounds, boundary, period)
    median, reason = (
        recipe.blend.median * recipe.frame.scale,
        "the default, a blend of fits along x",
    )
    found = Found(median, "adaptive", reason=reason, blend=recipe.stored())
    return single.finished(found, unit, options)


def _gap_of_masses(values: Coordinates, counts: Rows) -> float:
    """The least, if all the values are point masses and not the steps of a rounded shape; or 0."""
    if counts.mean() < MANY_ROWS or (
        len(counts) > FEW_VALUES and counts.min() < MASS * counts.sum()
    ):
        return 0.0
    gaps = values.gaps()
    return float(gaps.min()) * (len(counts) <= FEW_VALUES or gaps.max() > 1.5 * gaps.min())


def _point_masses(samples: Samples, starts: Rows, counts: Rows, circle: bool) -> Flags:
    """Which of the distinct values are. Within the range, one heap among others is not."""
    if len(counts) == len(samples.y):
        return np.zeros(len(counts), bool)
    weights = samples.weights
    masses = counts if weights is None else np.add.reduceat(weights / weights.max(), starts)
    end = np.isin(np.arange(len(counts)), () if circle else (0, len(counts) - 1))
    beside = np.maximum(np.r_[0, counts[:-1]], np.r_[counts[1:], 0])
    found: Flags = masses >= np.where(end, END_MASS, MASS) * masses.sum()
    found &= counts > STANDING_OUT * beside
    found &= end | (counts > OVER_HEAPS * counts[~found].max(initial=0))
    return found & (np.count_nonzero(~found) >= FEWEST_OTHERS)


def _recipe(
    given: Samples,
    joined: Samples,
    massed: Flags,
    unit: Unit,
    bounds: Coordinates | None,
    boundary: str,
    period: float | None,
) -> Recipe:
    """`joined` has the near ties of the `given` samples made exact."""
    atoms = np.flatnonzero(massed)
    x, _, weights = joined.take(np.flatnonzero(~massed)) if len(atoms) else joined
    origin, above = (x.take(np.array([(len(x.hi) - side) // 2])) for side in (1, 0))
    origin = origin.plus(above.minus(origin) / 2, exact=False)
    offsets = x.minus(origin)
    scale = float(offsets[-1] - offsets[0])
    frame = Frame(origin, scale)
    support = frame.support(0.0, bounds, boundary)
    described, median, rows, nodes = _core.density_blend(
        offsets / scale, weights, support, (period or 0) / scale
    )
    blend = Blend.described(*described, median, any_degree=False, guarded=False)
    places = np.frombuffer(nodes)[::2].copy()
    recipe = Recipe(unit[:2], frame, blend, places, rows, Coordinates(np.empty(0)), 0.0, 0.0)
    if not len(atoms):
        return recipe
    centres = joined.x.take(atoms)
    centres = (periodic.from_zero(centres, period) if period else centres).sorted().distinct()
    jitter = float(distances(given.x.take(atoms), centres, period).max()) + 4 * math.ulp(
        period or 0
    )
    around = float(
        bandwidths_at(recipe.on_circle(period), centres, period).min(initial=median * scale)
    )
    peak = max(PEAK_WIDTH * around, min(Summary(x, weights).resolution / 2, around), jitter)
    return recipe._replace(atoms=centres, jitter=jitter, peak=peak)
