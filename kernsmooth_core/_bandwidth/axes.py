"""A bandwidth for each axis: a common factor on their spreads, then one axis at a time."""

import math
from collections.abc import Callable

import numpy as np

from .._data.arrays import Flags, Floats, Rows
from .._data.coordinates import Coordinates
from .._data.samples import Samples
from .._noise.summary import Summary
from .._spec.choice import Found
from .._spec.kernel import from_gaussian
from .search import Search

WIDEST = 8.0  # times an axis's range; the kernel is then flat along it
MOST_POLISHED = 4  # axes, up to which the simplex method finishes the search

# A search scores about so many pairs of samples, or in two dimensions so many samples. Beyond
# that it sees a share of the samples, and scales its answer by the asymptotic rate.
PAIRS, PLANAR_SAMPLES = 1.5e9, 20_000


def marginals(samples: Samples) -> list[Samples]:
    """Each axis alone, in order."""
    (hi, lo), axes = samples.x, range(samples.x.axes)
    each = (Coordinates(hi[:, k].copy(), None if lo is None else lo[:, k].copy()) for k in axes)
    return [Samples.of(x, samples.weights).in_order(1) for x in each]


def summaries(columns: list[Samples]) -> list[Summary | None]:
    """None for one that is constant."""
    found = (Summary(column.x, column.weights) for column in columns)
    return [one if one.span > 0 and one.size > 1 + 1e-9 else None for one in found]


def affordable_rows(size: int, axes: int, terms: int, gaussian: bool) -> Rows:
    """Rows from all over sorted samples, as many as a search can score."""
    most = math.sqrt(PAIRS / (25 * (axes + 1) * (0.5 + terms / 4 + terms**2 / 16)))
    most = PLANAR_SAMPLES if axes == 2 and gaussian else max(most, 20 * terms)
    return np.sort(np.random.default_rng(0).choice(size, min(size, int(most)), replace=False))


def rate(share: float, axes: int) -> float:
    """By how much the best bandwidth for this share of the samples is scaled for all of them."""
    return math.pow(share, 1 / (axes + 4))


def search_axes(
    score: Callable[[Floats], float],
    start: Floats,
    widest: Floats,
    narrowest: Floats,
    method: str,
    each: bool = True,
    rough: bool = False,
) -> Found:
    """`start` sets the shape of the first bandwidths that are tried."""
    from scipy.optimize import minimize

    scores: dict[tuple[float, ...], float] = {}

    def scored(widths: Floats) -> float:
        key = tuple(np.clip(widths, narrowest, widest))
        if key not in scores:
            scores[key] = score(np.array(key))
        return scores[key]

    def best() -> Floats:
        least = min(scores.values())
        near = [key for key, value in scores.items() if value <= least + 1e-12 * abs(least)]
        return np.array(near[0] if near else next(iter(scores)))

    def along(base: Floats, moved: Flags, ratio: float) -> None:
        search = Search(lambda factor: scored(base * np.where(moved, factor, 1)))

        def step(factor: float) -> float:
            rising = [search(h) > search.least + 0.1 * abs(search.least) for h in search.grid[-2:]]
            return 0 if all(rising) and factor < 1 else ratio**3 if factor > 16 else ratio

        highest = min(float((widest / base)[moved].max()), 1e6)
        search.descend(highest, max(float((narrowest / base)[moved].min()), 1e-3), step)
        if search.least < math.inf:
            search.minimum(0.03)

    scored(widest)
    free = widest > narrowest
    if free.any():
        along(start, free, math.sqrt(2))
    few = 0 < free.sum() <= MOST_POLISHED
    for axis in np.tile(np.flatnonzero(free), (1 + (few and not rough)) * each):
        along(best(), np.arange(len(start)) == axis, 2)
    if each and few and min(scores.values()) < math.inf:
        base, count = best(), int(free.sum())
        simplex = np.vstack([np.zeros(count), -0.1 * np.eye(count)])
        minimize(
            lambda logs: min(scored(base * np.exp(np.eye(len(base))[:, free] @ logs)), 1e300),
            simplex[0],
            method="Nelder-Mead",
            options={
                "initial_simplex": simplex,
                "xatol": 0.05 if rough else 1e-3,
                "fatol": math.inf,
                "maxfev": 40 * count,
            },
        )
    tried = sorted(scores, key=lambda key: np.log(key).sum())
    return Found(best(), method, np.array(tried), np.array([scores[key] for key in tried]))


def limits(samples: Samples, kernel: str) -> tuple[Floats, Floats, Floats]:
    """The first shape, and the widest and the narrowest bandwidths. A constant axis keeps 1."""
    rows = [
        (1, 1, 1)
        if axis is None
        else (axis.spread(), WIDEST * axis.span, max(axis.spread() / 1e3, axis.resolution / 8))
        for axis in summaries(marginals(samples))
    ]
    start, widest, narrowest = np.clip(np.transpose(rows) * from_gaussian(kernel), 1e-300, 1e305)
    return start, widest, np.minimum(narrowest, widest)
