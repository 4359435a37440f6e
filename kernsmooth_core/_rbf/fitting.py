"""Chooses the centres and widths of a network, and its coefficients by least squares.

y has columns, and is standardised: so the ridge draws the network towards a constant.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._data.arrays import Floats, Rows
from .._data.coordinates import Coordinates
from . import algebra
from .basis import Basis

# "auto" tries so many widths, from this share of the step between centres to the spread of x.
WIDTHS_TRIED, NARROWEST = 12, 0.35

# Directions this weak against the whole design are left out. Their coefficients would cancel.
WEAKEST = 3e-12
FILTER_PASSES = 3  # each leaves at most 1e-5 of a direction that is only rounding

CHOOSING_SAMPLES = 4096  # that centres, widths and restarts are chosen on; or 8 for each centre
SEARCH_COST = 32  # of a coordinate in a search for the nearest, against a product of matrices
LLOYD_STEPS = 20  # of k-means; centres need only be spread as the samples are
RESTARTS, RESTART_STEPS, FINAL_STEPS = 24, 100, 500
RESTART_PARAMETERS = 300  # over all the restarts, so that a large network has few
WIDTH_RANGE = 12.0  # in the logarithm, about the spread of x, for widths that are optimised
MOST_JACOBIAN = 2**28  # values, and as many in its triangle


class Data(NamedTuple):
    x: Floats
    y: Floats
    roots: Floats  # of the weights, whose mean is 1
    ridge: float
    workers: int | None

    def with_ties_in_order(self) -> "Data":
        """So that what is drawn from the rows does not depend on how they came."""
        return self.take(
            Coordinates(np.c_[self.x, self.y[:, ::-1], self.roots]).order(self.workers)
        )

    def take(self, rows: Rows | slice) -> "Data":
        return self._replace(x=self.x[rows], y=self.y[rows], roots=self.roots[rows])

    def parts(self, size: int) -> Iterator["Data"]:
        return (self.take(slice(begin, begin + size)) for begin in range(0, len(self.x), size))

    def some(self, count: int, rng: np.random.Generator) -> "Data":
        count = max(CHOOSING_SAMPLES, 8 * count)
        if count >= len(self.x):
            return self
        rows = np.sort(rng.choice(len(self.x), count, replace=False))
        return self.take(rows)._replace(ridge=self.ridge * count / len(self.x))


class Factors(NamedTuple):
    """A least-squares problem as triangles [R, C]: plain, and with the ridge and a floor."""

    plain: Floats
    penalised: Floats
    floor: float  # the penalty that keeps weak directions finite

    def solve(self, sides: Floats, passes: int = FILTER_PASSES) -> Floats:
        """With the weak directions left out.

        The floor shrinks a direction of singular value s by s**2 / (s**2 + floor), and each pass
        does so again. Unlike a singular value decomposition, that can be done in short steps.
        """
        terms = algebra.substitute(self.penalised, sides)
        for _ in range(passes):
            weak = algebra.substitute(self.penalised, self.floor * terms, transposed=True)
            terms -= algebra.substitute(self.penalised, weak)
        return terms


class Solution(NamedTuple):
    basis: Basis
    terms: Floats  # a row for each function, then one for the intercept unless it is normalized
    squares: float  # of the residuals and the penalty
    factors: Factors


def _design(data: Data, basis: Basis, x: Floats) -> Floats:
    values = basis.sums(x, None, data.workers)
    return values if basis.normalized else np.c_[values, np.ones(len(values))]


def _errors(data: Data, basis: Basis, terms: Floats) -> Floats:
    sums = basis.sums(data.x, np.ascontiguousarray(terms[: len(basis.widths)]), data.workers)
    errors: Floats = sums + (0 if basis.normalized else terms[-1]) - data.y
    return errors


def solve(data: Data, basis: Basis) -> Solution:
    """By a QR factorisation that takes the rows a block at a time."""
    count, columns = len(basis.widths), data.y.shape[1]
    size = count + (not basis.normalized)
    parts = (
        np.c_[_design(data, basis, part.x), part.y] * part.roots[:, None]
        for part in data.parts(algebra.rows_at_once(size + columns))
    )
    plain, squares = algebra.triangle(parts, size, columns)
    matrix, ridges = plain[:, :size], data.ridge * (np.arange(size) < count)
    floor = WEAKEST**2 * float(np.einsum("ij,ij", matrix, matrix))
    factors = Factors(plain, algebra.penalised(plain, np.sqrt(ridges + floor)), floor)
    terms = factors.solve(factors.penalised[:, size:])
    squares += np.square(algebra.product(matrix, terms) - plain[:, size:]).sum()
    return Solution(basis, terms, float(squares + (ridges @ np.square(terms)).sum()), factors)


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
        blocks = algebra.blocks(len(x), SEARCH_COST * centres.size)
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


def _nearest(points: Floats, count: int) -> tuple[Floats, Rows]:
    """From each point to so many nearest, of which it is the first: the distances and the rows."""
    from scipy.spatial import KDTree

    tree, steps = KDTree(points), algebra.blocks(len(points), SEARCH_COST * points.size)
    distances, rows = zip(*(tree.query(points[s], range(1, count + 1)) for s in steps), strict=True)
    return np.concatenate(distances), np.concatenate(rows)


def spacing(centres: Floats, x: Floats) -> float:
    """The usual distance from a centre to the next."""
    distinct, scale = np.unique(centres, axis=0), float(np.abs(centres).max())
    if len(distinct) < 2:
        return spread_of(x)
    return scale * float(np.median(_nearest(distinct / scale, 2)[0][:, 1]))


def _midpoints(centres: Floats, x: Floats) -> Floats:
    """From each centre to the next few; on a line, across the widest gaps of the samples too."""
    points = centres / (float(np.abs(centres).max()) or 1.0)
    nearest = _nearest(points, min(len(points), 4))[1]
    found = (centres[:, None] / 2 + centres[nearest] / 2).reshape(-1, x.shape[1])
    if x.shape[1] == 1:
        widest = np.argsort(np.diff(x[:, 0]))[-len(centres) :]
        found = np.r_[found, x[widest] / 2 + x[widest + 1] / 2]
    inside = (x.min(axis=0) <= found) & (found <= x.max(axis=0))
    return np.compress(inside.all(axis=1), found, axis=0)


def _freedom_and_variances(data: Data, fit: Solution, points: Floats) -> tuple[float, Floats]:
    """The degrees of freedom, and the variance at each point over that of the noise."""
    size = len(fit.terms)
    # Of the covariance. Squaring it doubles the passes, so one matches those of the fit.
    root, step = fit.factors.solve(np.eye(size), passes=1), algebra.rows_at_once(size)

    def variances(rows: Floats) -> Floats:
        found: Floats = np.square(algebra.product(rows, root)).sum(axis=1)
        return found

    own = (fit.factors.plain[begin : begin + step, :size] for begin in range(0, size, step))
    parts = np.split(points, range(step, len(points), step))
    return (
        sum(float(variances(rows).sum()) for rows in own),
        np.concatenate([variances(_design(data, fit.basis, part)) for part in parts]),
    )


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
        freedom, variances = _freedom_and_variances(data, fit, between)
        room = n - freedom - 2
        penalty = 2 * (freedom + 1) / room if room > 0.5 else math.inf
        penalty += math.log1p(np.maximum(variances - 1, 0).sum() / max(len(between), 1))
        scores.append(n * (math.log(fit.squares + 1e-20 * n) + penalty))
    good = np.array(scores) <= min(scores) + 2
    return np.full(len(centres), widths[good.argmax()] if min(scores) < math.inf else step)


def _descend(data: Data, start: Solution, steps: int) -> Solution:
    """Move the centres, the logarithms of the widths and the coefficients together."""
    (count, axes), (size, columns) = start.basis.centres.shape, start.terms.shape
    normalized, scale = start.basis.normalized, spread_of(data.x)
    cuts, root = [count * axes, count * (axes + 1)], math.sqrt(data.ridge)

    def unpacked(values: Floats) -> tuple[Basis, Floats]:
        centres, logs, terms = np.split(values, cuts)
        widths = scale * np.exp(logs.clip(-WIDTH_RANGE, WIDTH_RANGE))
        basis = Basis(scale * centres.reshape(count, axes), widths, normalized)
        return basis, terms.reshape(size, -1)

    def squares(values: Floats) -> float:
        basis, terms = unpacked(values)
        errors = _errors(data, basis, terms) * data.roots[:, None]
        return float(np.square(errors).sum() + data.ridge * np.square(terms[:count]).sum())

    def linearised(values: Floats) -> Iterator[Floats]:
        """Blocks of rows of the Jacobian, with the residuals for a last column."""
        (basis, terms), step = unpacked(values), algebra.rows_at_once(len(values))
        for part in data.parts(max(step // columns, 1)):
            design = _design(data, basis, part.x)
            sums = design @ terms
            # How each output moves with the logarithm of each function, and that with its
            # parameters.
            pulls = terms[:count].T - (sums[..., None] if normalized else 0)
            pulls = pulls * design[:, None, :count]
            u = (part.x[:, None] - basis.centres) / basis.widths[:, None]
            blocks = (
                pulls[..., None] * (u * (scale / basis.widths[:, None]))[:, None],
                pulls * np.square(u).sum(axis=2)[:, None],
                design[:, None, :, None] * np.eye(columns)[:, None],
                sums - part.y,
            )
            rows = np.hstack([block.reshape(len(design) * columns, -1) for block in blocks])
            yield rows * part.roots.repeat(columns)[:, None]
        penalised = terms[:count].ravel() if data.ridge else np.empty(0)
        for begin in range(0, len(penalised), step):
            own = penalised[begin : begin + step]
            yield root * np.c_[np.eye(len(own), len(values), cuts[1] + begin), own]

    first = np.r_[
        start.basis.centres.ravel() / scale, np.log(start.basis.widths / scale), start.terms.ravel()
    ]
    with np.errstate(all="ignore"):
        found = algebra.least_squares(squares, linearised, first, steps)
    return min(start, solve(data, unpacked(found)[0]), key=lambda fit: fit.squares)


def check_jacobian(shape: tuple[int, ...], count: int, axes: int) -> None:
    """Refuse to optimise so many centres for a y of this shape."""
    parameters = count * (axes + 1 + shape[1])
    if (size := max(math.prod(shape), parameters) * parameters) > MOST_JACOBIAN:
        raise ValueError(
            f"optimize=True needs a Jacobian of {size} values here; the limit is {MOST_JACOBIAN}. "
            "Use fewer centers or samples."
        )


def optimise(data: Data, basis: Basis, rng: np.random.Generator) -> Solution:
    """From this start and from random ones, whose centres are drawn to where y stands out."""
    (count, axes), columns = basis.centres.shape, data.y.shape[1]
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
            errors = np.square(_errors(some, best.basis, best.terms)).sum(1)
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
