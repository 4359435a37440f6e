"""The selectors of a density's Gaussian bandwidth. They work in multiples of the data's spread."""

import math
from collections.abc import Callable

import numpy as np

from .._data.axis import SMALLEST_BANDWIDTH
from .._data.coordinates import Coordinates, joined
from .._data.samples import Samples
from .._engine.curve import Curve
from .._engine.fit import Request
from .._engine.periodic import FLAT_GAUSSIAN
from .._noise.summary import Summary
from .._runtime.cached import cached
from .._spec.choice import Found
from .._spec.options import Options
from .pairs import Pairs
from .search import Search, crossing

ROUGHNESS = 1 / (2 * math.sqrt(math.pi))  # of the Gaussian
PEAK = 1 / math.sqrt(2 * math.pi)

# Of the step of rounded data. A narrower Gaussian would show the steps: this one ripples by 1%.
LEAST_OF_STEP = 0.5

NARROWEST = 1e-15  # that a search tries; its 15th power is in range
WIDEST = 64.0  # unless nine tenths of the samples spread further
FEW = 20_000  # samples, up to which criteria are rough enough to need a fine grid
WIDEST_ISJ = 0.38  # of the range; a root beyond it describes one blob, not the samples

# Likelihood CV does not try to predict samples this far from all others, if they are so few.
STRAY, STRAY_SHARE = 20.0, 0.1


class Problem:
    def __init__(
        self,
        summary: Summary,
        options: Options,
        bounds: Coordinates | None,
        period: float | None,
        per_second: float,
        tick: Callable[[], object],
    ) -> None:
        self.tick = tick
        self.summary, self.options, self.n = summary, options, summary.size
        self.scale = summary.spread()
        if self.scale < SMALLEST_BANDWIDTH:
            raise ValueError(f"The spread of x is {self.scale}, out of range: rescale x.")
        self.per_unit = per_second / self.scale  # takes a density to the user's unit
        self._bounds, self._period = bounds, period or 0.0
        bulk = (summary.quantile(0.95) - summary.quantile(0.05)) / self.scale
        self.widest = min(2 * summary.span / self.scale, max(WIDEST, min(2 * bulk, 1 / NARROWEST)))
        if bounds is not None and np.isfinite(bounds.hi).all():
            self._period = 2 * float(bounds.gaps()[0])
        if self._period:
            self.widest = min(self.widest, FLAT_GAUSSIAN / 4 * self._period / self.scale)

    @cached
    def narrowest(self) -> float:
        return max(LEAST_OF_STEP * self.summary.resolution / self.scale, NARROWEST)

    @cached
    def pairs(self) -> Pairs:
        x, shares = self.summary.x, self.summary.shares
        if self._bounds is not None:  # each pair then comes twice, with its mirror image
            side = int(np.argmax(np.isfinite(self._bounds.hi)))
            bound = self._bounds.take(np.array([side]))
            mirrored = bound.plus(bound.minus(x)[::-1])
            x = joined([x, mirrored] if side else [mirrored, x])
            shares = shares[::-1] if side == 0 else shares
            shares = np.r_[shares, shares[::-1]] / math.sqrt(2)
        return Pairs(x, shares, self.scale, self._period, self.options.workers)

    def roughness(self, bandwidth: float, derivative: int) -> float:
        if self._period:  # any wider Gaussian is as flat
            bandwidth = min(bandwidth, FLAT_GAUSSIAN / 2 * self._period / self.scale)
        return self.pairs.roughness(min(max(bandwidth, NARROWEST), 1 / NARROWEST), derivative)

    def optimal(self, curvature: float) -> float:
        return math.pow(ROUGHNESS / (self.n * curvature), 0.2)

    def rounded(self, method: str) -> Found:
        trouble = (
            f"x is rounded so coarsely that {method} would resolve its steps. The bandwidth is "
            "the narrowest that hides them."
        )
        return Found(self.narrowest, method, trouble=trouble)


def normal_reference(problem: Problem) -> Found:
    spread = problem.summary.deviation / problem.scale
    return Found(spread * (4 / (3 * problem.n)) ** 0.2, "normal_reference")


def silverman(problem: Problem) -> Found:
    return Found(0.9 * problem.summary.spread(1.34) / problem.scale * problem.n**-0.2, "silverman")


def scott(problem: Problem) -> Found:
    return Found(1.06 * problem.summary.spread(1.34) / problem.scale * problem.n**-0.2, "scott")


def sheather_jones(problem: Problem) -> Found:
    """Sheather and Jones (1991), solving the equation. Of several roots, the usual large one."""
    n = problem.n
    ratio = problem.roughness(1.24 * n ** (-1 / 7), 2) / problem.roughness(1.23 * n ** (-1 / 9), 3)

    def image(h: float) -> float:
        pilot = 1.357 * ratio ** (1 / 7) * h ** (5 / 7)
        return problem.optimal(problem.roughness(pilot, 2) * n / (n - 1))

    start = max(1.144 * n**-0.2, problem.narrowest)
    limit = max(problem.widest, start) if image(start) > start else problem.narrowest
    if (root := crossing(image, start, limit, 1.25)) is not None:
        return Found(root, "sheather_jones")
    if limit == problem.narrowest:
        return problem.rounded("sheather_jones")
    return Found(limit, "sheather_jones", trouble="sheather_jones has no root in its range.")


def _isj_root(problem: Problem, widest: float) -> float | None:
    """The least stable fixed point of Botev, Grotowski and Kroese (2010), with 7 stages."""
    n = problem.n

    def image(h: float) -> float:
        roughness = problem.roughness(math.sqrt(2) * h, 7)
        for r in range(6, 1, -1):
            constant = 2 * (1 + 2 ** (-r - 0.5)) * math.prod(range(1, 2 * r, 2)) * PEAK / 3
            variance = 2 * (constant / (n * roughness)) ** (2 / (3 + 2 * r))
            roughness = problem.roughness(math.sqrt(variance), r)
        return problem.optimal(roughness)

    start = max(n**-0.2 / 12, problem.narrowest)
    root = crossing(image, start, problem.narrowest, 8) if image(start) < start else None
    widest = min(widest, WIDEST_ISJ * problem.summary.span / problem.scale)
    return root or crossing(image, start, max(widest, start), 1.25)


def isj(problem: Problem) -> Found:
    if (root := _isj_root(problem, problem.widest)) is not None:
        return Found(root, "isj")
    found = sheather_jones(problem)
    trouble = "isj has no solution, as with few or heavily tied samples: sheather_jones was used."
    return found._replace(trouble=f"{trouble} {found.trouble}".rstrip())


def _cross_validate(
    problem: Problem,
    method: str,
    score: Callable[[float], float],
    enough: Callable[[float], bool],
    bottomless: bool,
) -> Found:
    """The global minimum; or the widest local one, if ties drag the narrow end down."""

    def counted(h: float) -> float:
        problem.tick()
        return score(h)

    search, few = Search(counted), len(problem.summary.shares) <= FEW

    def step(h: float) -> float:
        # A narrow peak pulls the score down at every width above its own, so none is stepped over.
        past_the_best = search(h) - search.least > 1e-3 * abs(search.least)
        return 0 if enough(h) else 2**0.25 if few else 6 if past_the_best else 2

    search.descend(problem.widest, problem.narrowest, step)
    tolerance = 1e-8 if few else 1e-6
    if not bottomless:
        best = search.minimum(tolerance)
        if best > problem.narrowest:
            return search.found(best, method)
    if dips := search.dips():
        return search.found(search.refine(dips[0], tolerance), method)
    instead = sheather_jones(problem)
    trouble = f"Ties in x leave the score of {method} no minimum: sheather_jones was used."
    return search.found(instead.best, instead.method)._replace(trouble=trouble)


def lscv(problem: Problem) -> Found:
    """The integral of the squared estimate, less twice its mean at the samples left out."""
    own, tied = 1 / problem.n, float(np.square(problem.summary.tied_shares).sum())
    apart = {}  # the sum of K over pairs that do not tie

    def score(h: float) -> float:
        wide, narrow = problem.pairs.sums(math.sqrt(2) * h)
        apart[h] = narrow - tied
        return (ROUGHNESS * wide - 2 * PEAK * (narrow - own) / (1 - own)) / h

    # h times the score is at least this, less a multiple of `apart`, which only falls with h.
    limit = ROUGHNESS * tied - 2 * PEAK * (tied - own) / (1 - own)
    small = limit if limit > 0 else -limit / 100

    def enough(h: float) -> bool:
        return 2 * PEAK * apart[h] / (1 - own) < small

    found = _cross_validate(problem, "lscv", score, enough, limit <= 0)
    return found._replace(scores=found.scores * problem.per_unit)


def mlcv(problem: Problem) -> Found:
    """The mean of -log of the estimate at each sample, with that sample left out."""
    summary, options = problem.summary, problem.options._replace(kernel="gaussian")
    x, shares, starts = summary.x, summary.shares, summary.x.starts_of_ties()
    counts = np.diff(starts, append=len(shares))
    twins = np.maximum(summary.tied_shares.repeat(counts) - shares, 0)
    gaps = np.r_[np.inf, x.take(starts).gaps() / problem.scale, np.inf]
    nearest = np.where(twins > 0, 0, np.minimum(gaps[1:], gaps[:-1]).repeat(counts))
    stray = nearest > STRAY
    counted = np.where(stray & (shares[stray].sum() <= STRAY_SHARE), 0, shares)
    counted /= counted.sum()
    samples = Samples.of(x, np.maximum(shares, 5e-324) if summary.weighted else None)
    total, constant = 1 / float(shares.max()), float(counted @ np.log1p(-shares))

    def score(h: float) -> float:
        width = h * problem.scale
        curve, rest = Curve(samples, width, None, options), np.empty(len(shares))
        curve.estimate(None, Request("density", total=total), rest)
        rest = rest * (width / PEAK) - shares
        rows = np.flatnonzero((rest < 1e-3 * shares) & (counted > 0))  # where that cancels
        logs = np.log(np.maximum(rest, 5e-324))
        if len(rows):
            request, others = Request("log_density", gap=0, total=total), np.empty(len(rows))
            curve.estimate(rows, request, others)
            with np.errstate(divide="ignore"):
                logs[rows] = np.logaddexp(others + math.log(width / PEAK), np.log(twins[rows]))
        return constant - float(np.einsum("i,i", counted, logs)) + math.log(h / PEAK)

    # At an optimum, h**2 is a mean of squared distances, so at least that to the nearest samples.
    least = math.sqrt(counted @ np.minimum(nearest, 1e100) ** 2)
    floor = least or float(gaps.min()) / 10
    found = _cross_validate(problem, "mlcv", score, lambda h: h < floor / 1.5, least == 0)
    return found._replace(scores=found.scores - math.log(problem.per_unit))


def auto(problem: Problem) -> Found:
    """The narrower of two: sheather_jones misses fine structure, and isj is wide for few samples.

    An end of the range is a sound answer here: a flat density, or one that hides the rounding.
    """
    found = sheather_jones(problem)
    root = _isj_root(problem, found.best)
    if root is not None and root < found.best:
        return Found(root, "isj")
    return Found(found.best, "resolution" if found.best == problem.narrowest else found.method)


SELECTORS = {
    selector.__name__: selector
    for selector in (auto, normal_reference, silverman, scott, sheather_jones, isj, lscv, mlcv)
}
