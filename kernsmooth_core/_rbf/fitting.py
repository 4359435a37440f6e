"""Chooses the centres and widths of a network, and its coefficients by least squares.

y has columns, and is standardised: so the ridge draws the network towards a constant.
"""

import math
from typing import NamedTuple

import numpy as np

from .._arrays import Floats
from . import algebra
from .basis import Basis

BLOCK_VALUES = 2**21  # of the design matrix, that are held at once
# "auto" tries so many widths, from this share of the step between centres to the spread of x.
WIDTHS_TRIED, NARROWEST = 12, 0.35

# Directions this weak against the strongest are left out. Their coefficients would cancel.
WEAKEST = 1e-11

CHOOSING_SAMPLES = 4096  # that centres, widths and restarts are chosen on; or 8 for each centre
LLOYD_STEPS = 20  # of k-means; centres need only be spread as the samples are
RESTARTS, RESTART_STEPS, FINAL_STEPS = 24, 60, 300
RESTART_PARAMETERS = 300  # over all the restarts, so that a large network has few
WIDTH_RANGE = 12.0  # in the logarithm, about the spread of x, for widths that are optimised
MOST_JACOBIAN = 2**28  # values


class Data(NamedTuple):
    x: Floats
    y: Floats
    roots: Floats  # of the weights, whose mean is 1
    ridge: float
    workers: int | None

    def with_ties_in_order(self) -> "Data":
        """So that what is drawn from the rows does not depend on how they came."""
        rows = np.lexsort((self.roots, *self.y.T, *self.x.T[::-1]))
        return self._replace(x=self.x[rows], y=self.y[rows], roots=self.roots[rows])

    def some(self, count: int, rng: np.random.Generator) -> "Data":
        count = max(CHOOSING_SAMPLES, 8 * count)
        if count >= len(self.x):
            return self
        rows = np.sort(rng.choice(len(self.x), count, replace=False))
        ridge = self.ridge * count / len(self.x)
        return Data(self.x[rows], self.y[rows], self.roots[rows], ridge, self.workers)


class Solution(NamedTuple):
    basis: Basis
    terms: Floats  # a row for each function, then one for the intercept unless it is normalized
    squares: float  # of the residuals and the penalty
    freedom: float
    root: Floats  # of the covariance of the terms, over the variance of the noise


def _design(data: Data, basis: Basis, x: Floats) -> Floats:
    values = basis.sums(x, None, data.workers)
    return values if basis.normalized else np.c_[values, np.ones(len(values))]


def solve(data: Data, basis: Basis) -> Solution:
    """By a QR factorisation that takes the rows a block at a time."""
    count, n = len(basis.widths), len(data.x)
    size = count + (not basis.normalized)
    step, upper = max(BLOCK_VALUES // size, 2 * size), np.empty((0, size + data.y.shape[1]))
    for rows in (slice(begin, begin + step) for begin in range(0, n, step)):
        block = np.c_[_design(data, basis, data.x[rows]), data.y[rows]] * data.roots[rows, None]
        upper = np.asarray(np.linalg.qr(np.r_[upper, block], mode="r"))
    matrix, targets = upper[:, :size], upper[:, size:]
    if data.ridge:
        matrix = np.r_[matrix, math.sqrt(data.ridge) * np.eye(count, size)]
        targets = np.r_[targets, np.zeros((count, targets.shape[1]))]
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    rank = np.count_nonzero(values > WEAKEST * values[0])
    terms = right[:rank].T @ (left[:, :rank].T @ targets / values[:rank, None])
    squares = float(np.square(matrix @ terms - targets).sum())
    freedom = float(np.square(left[: len(upper), :rank]).sum())
    return Solution(basis, terms, squares, freedom, right[:rank].T / values[:rank])


def k_means(x: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Of points in order, which hold at least so many distinct ones."""
    from scipy.cluster.vq import vq

    scale = float(np.abs(x).max()) or 1.0
    points, nearest, seeds = x / scale, np.full(len(x), 1e3), []
    for _ in range(count):  # k-means++; SciPy's own takes time in the square of the count
        seeds.append(rng.choice(len(x), p=(chances := nearest + 1e-300) / chances.sum()))
        np.minimum(nearest, np.square(points - points[seeds[-1]]).sum(axis=1), out=nearest)
    centres, labels = points[seeds], None
    for _ in range(LLOYD_STEPS):
        blocks = algebra.blocks(len(x), centres.size)
        last, labels = labels, np.concatenate([vq(points[rows], centres)[0] for rows in blocks])
        if last is not None and (labels == last).all():
            break
        sizes = np.bincount(labels, minlength=count)[:, None]
        sums = np.transpose([np.bincount(labels, column, count) for column in points.T])
        np.divide(sums, sizes, out=centres, where=sizes > 0)  # an empty cluster stays in place
    centres *= scale
    return centres[np.lexsort(centres.T[::-1])]


def spread_of(x: Floats) -> float:
    scale = float(np.abs(x).max()) or 1.0
    return scale * math.sqrt((x / scale).var(axis=0).sum()) or 1.0


def spacing(centres: Floats, x: Floats) -> float:
    """The usual distance from a centre to the next."""
    from scipy.spatial import KDTree

    distinct, scale = np.unique(centres, axis=0), float(np.abs(centres).max())
    if len(distinct) < 2:
        return spread_of(x)
    return scale * float(np.median(KDTree(distinct / scale).query(distinct / scale, [2])[0]))


def _midpoints(centres: Floats, x: Floats) -> Floats:
    """From each centre to the next few; on a line, across the widest gaps of the samples too."""
    from scipy.spatial import KDTree

    points = centres / (float(np.abs(centres).max()) or 1.0)
    nearest = KDTree(points).query(points, range(1, min(len(points), 4) + 1))[1]
    found = (centres[:, None] / 2 + centres[nearest] / 2).reshape(-1, x.shape[1])
    if x.shape[1] == 1:
        widest = np.argsort(np.diff(x[:, 0]))[-len(centres) :]
        found = np.r_[found, x[widest] / 2 + x[widest + 1] / 2]
    inside = (x.min(axis=0) <= found) & (found <= x.max(axis=0))
    return np.compress(inside.all(axis=1), found, axis=0)


def best_width(data: Data, centres: Floats, normalized: bool) -> Floats:
    """One for all the centres: the narrowest whose corrected AIC is within 2 of the least.

    Wider ones fit about as well, but their coefficients cancel, and swing where no sample holds
    them. AIC sees only the samples, so the variance between them counts too.
    """
    step, n, scores = spacing(centres, data.x), len(data.x), []
    widths = np.geomspace(NARROWEST * step, max(2 * step, spread_of(data.x)), WIDTHS_TRIED)
    between = _midpoints(centres, data.x)
    for width in widths:
        fit = solve(data, Basis(centres, np.full(len(centres), width), normalized))
        room = n - fit.freedom - 2
        penalty = 2 * (fit.freedom + 1) / room if room > 0.5 else math.inf
        variances = np.square(_design(data, fit.basis, between) @ fit.root).sum(axis=1)
        penalty += math.log1p(np.maximum(variances - 1, 0).sum() / max(len(between), 1))
        scores.append(n * (math.log(fit.squares + 1e-20 * n) + penalty))
    good = np.array(scores) <= min(scores) + 2
    return np.full(len(centres), widths[good.argmax()] if min(scores) < math.inf else step)


def _descend(data: Data, start: Solution, steps: int) -> Solution:
    """Move the centres, the logarithms of the widths and the coefficients together."""
    from scipy.optimize import least_squares

    (count, axes), (size, columns) = start.basis.centres.shape, start.terms.shape
    normalized, scale = start.basis.normalized, spread_of(data.x)
    cuts, root = [count * axes, count * (axes + 1)], math.sqrt(data.ridge)

    def unpacked(values: Floats) -> tuple[Basis, Floats]:
        centres, logs, terms = np.split(values, cuts)
        widths = scale * np.exp(logs.clip(-WIDTH_RANGE, WIDTH_RANGE))
        basis = Basis(scale * centres.reshape(count, axes), widths, normalized)
        return basis, terms.reshape(size, -1)

    def residuals(values: Floats) -> Floats:
        basis, terms = unpacked(values)
        errors = (_design(data, basis, data.x) @ terms - data.y) * data.roots[:, None]
        return np.concatenate([errors.ravel(), root * terms[:count].ravel()])

    def jacobian(values: Floats) -> Floats:
        basis, terms = unpacked(values)
        design = _design(data, basis, data.x)
        # How each output moves with the logarithm of each function, and that with its parameters.
        pulls = terms[:count].T - ((design @ terms)[..., None] if normalized else 0)
        pulls = pulls * design[:, None, :count]
        u = (data.x[:, None] - basis.centres) / basis.widths[:, None]
        parts = (
            pulls[..., None] * (u * (scale / basis.widths[:, None]))[:, None],
            pulls * np.square(u).sum(axis=2)[:, None],
            design[:, None, :, None] * np.eye(columns)[:, None],
        )
        rows = np.hstack([part.reshape(len(design) * columns, -1) for part in parts])
        penalty = root * np.eye(count * columns, len(values), cuts[1])
        return np.vstack([rows * data.roots.repeat(columns)[:, None], penalty])

    first = np.r_[
        start.basis.centres.ravel() / scale, np.log(start.basis.widths / scale), start.terms.ravel()
    ]
    tolerances = {"ftol": 1e-10, "xtol": 1e-12, "gtol": 1e-14}
    with np.errstate(all="ignore"):
        found = least_squares(residuals, first, jacobian, max_nfev=steps, **tolerances)
    return min(start, solve(data, unpacked(found.x)[0]), key=lambda fit: fit.squares)


def optimise(data: Data, basis: Basis, rng: np.random.Generator) -> Solution:
    """From this start and from random ones, whose centres are drawn to where y stands out."""
    (count, axes), columns = basis.centres.shape, data.y.shape[1]
    if data.y.size * count * (axes + 1 + columns) > MOST_JACOBIAN:
        raise ValueError(
            f"optimize=True needs a Jacobian of over {MOST_JACOBIAN} values here. Use fewer "
            "centers or samples."
        )
    some = data.some(count, rng)
    chances = np.abs(some.y).sum(axis=1) * some.roots + 1e-3
    best = _descend(some, solve(some, basis), RESTART_STEPS)
    restarts = min(RESTARTS, math.ceil(RESTART_PARAMETERS / (count * (axes + 1 + columns))))
    for restart in range(restarts if count < len(some.x) else 0):
        if best.squares < 1e-20 * some.y.size:
            break
        centres = some.x[rng.choice(len(some.x), count, replace=False, p=chances / chances.sum())]
        widths = spread_of(some.x) / count ** (1 / axes) * np.exp(rng.uniform(-2, 0.5, count))
        if restart % 2:  # keep half of the best so far, and move the rest to where it errs
            errors = np.square(_design(some, best.basis, some.x) @ best.terms - some.y).sum(1)
            centres = some.x[
                rng.choice(len(errors), count, p=(errors + 1e-300) / (errors + 1e-300).sum())
            ]
            kept = rng.permutation(count)[: count // 2]
            centres[kept], widths[kept] = best.basis.centres[kept], best.basis.widths[kept]
        fit = _descend(
            some, solve(some, basis._replace(centres=centres, widths=widths)), RESTART_STEPS
        )
        best = min(best, fit, key=lambda fit: fit.squares)
    return min(
        solve(data, basis),
        _descend(data, solve(data, best.basis), FINAL_STEPS),
        key=lambda fit: fit.squares,
    )
