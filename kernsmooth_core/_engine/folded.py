"""Equivalent weights on a circle, where a window holds several images of one sample.

A sample's weight is the sum over its images, so the engine's sum of squares lacks the products of
one image with another. But between the window's centre and edges, that weight is w times a
polynomial in x, or for a wide kernel with no edge as good as one. A sum of a polynomial over a run
of samples is a sum over a few Chebyshev nodes. So each query costs a fit to a fixed number of them.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from .._data.arrays import Flags, Floats, Rows
from .._data.coordinates import Coordinates
from .._data.samples import Samples
from .._spec.kernel import SHAPES, TRAITS
from .._spec.options import Options

# Each arc of the circle has its own nodes. A compact kernel's polynomial is continued past its edge
# to the end of an arc, over which it stays small. With no edge, an arc is at most a bandwidth.
ARCS = 6
GAUSSIAN_NODES = 24  # interpolate the squared kernel over an arc to 1e-13, out to 12 bandwidths
GAUSSIAN_REACH = 11  # bandwidths beyond the nearest image; the weight there is 5e-27

# Bandwidths from a Gaussian's centre, at which the product of two weights is 2e-16.
GAUSSIAN_OVERLAP = 6

STRIDE = 16  # samples between the running sums that are stored
CHUNK_VALUES = 2**15  # of a temporary array, so that it stays in the cache

# By how much a sum may be smaller than its terms, which leaves it 11 digits.
MOST_CANCELLATION = 1e5

PIECE_NODES, PIECE_TAIL = 32, 1e-12  # of an interpolant, and the size of its last terms


def shifted(x: Coordinates, shifts: Floats | float, period: float) -> Coordinates:
    """The images of wrapped positions, which lie whole periods away."""
    return x.plus(shifts, exact=period > 2**52)


def sees_twice(
    samples: Samples, at: Coordinates, period: float, widths: Floats, options: Options
) -> Flags:
    """Which queries may give weight to two images of one sample."""
    if (traits := TRAITS[options.kernel]).compact:
        return 2 * widths >= period * (1 - 1e-12)  # images are rounded
    weights = samples.weights
    spread = 0.0 if weights is None else math.log(weights.max()) - math.log(weights.min())
    reach = traits.reach(math.sqrt(GAUSSIAN_OVERLAP**2 + 2 * spread)) * widths
    if reach.min() > period / 2:
        return np.ones(len(widths), bool)
    distinct, count = np.unique(samples.x.hi), options.degree + 1
    turns, places = np.divmod(
        np.searchsorted(distinct, at.hi) + np.array([[-count], [count - 1]]), len(distinct)
    )
    anchor = np.abs(distinct[places] + turns * period - at.hi).min(axis=0)
    # The two images of the sample opposite the query, against the lightest that the fit needs.
    twice: Flags = traits.beyond(anchor, reach) > period / 2
    return twice


class Folded:
    """For wrapped samples, and windows that are no narrower than `narrowest`."""

    def __init__(self, samples: Samples, period: float, narrowest: float, options: Options) -> None:
        x, _, weights = Samples.of(samples.x, samples.weights).in_order(options.workers)
        self._x, self._period, self._degree = x, period, options.degree
        self._shape = SHAPES.get(options.kernel)
        self._traits = TRAITS[options.kernel]
        arcs = ARCS if self._shape else math.ceil(period / narrowest)
        count = 2 * (math.prod(self._shape) + options.degree) + 1 if self._shape else GAUSSIAN_NODES
        self._starts = np.unique(np.searchsorted(x.hi, (np.arange(arcs) / arcs - 0.5) * period))
        self._starts = np.union1d(0, self._starts[self._starts < len(x.hi)])
        self._nodes = chebyshev.chebpts1(count)
        self._to_nodes = np.linalg.inv(chebyshev.chebvander(self._nodes, count - 1))
        weights = np.ones(len(x.hi)) if weights is None else weights / weights.max()
        ends = np.r_[self._starts[1:], len(x.hi)]
        self._radii = x.take(ends - 1).minus(x.take(self._starts)) / 2
        # Each arc is padded to whole strides, with a last one that is empty.
        strides = -(-(ends - self._starts) // STRIDE) + 1
        self._first = np.cumsum(strides) - strides
        self._places, self._weights = np.zeros((2, strides.sum(), STRIDE))
        self._running = np.zeros((strides.sum(), 2, count))
        for arc, (start, end) in enumerate(zip(self._starts, ends, strict=True)):
            offsets = x.take(np.arange(start, end)).minus(x.take(np.array([start])))
            first, last = self._first[arc], self._first[arc] + strides[arc] - 1
            self._places[first:].ravel()[: end - start] = offsets / (self._radii[arc] or 1) - 1
            self._weights[first:].ravel()[: end - start] = weights[start:end]
            for begin in range(first, last, size := CHUNK_VALUES // count):
                rows = np.arange(begin, min(begin + size, last))
                sums = self._moments(rows, np.full(len(rows), STRIDE)).cumsum(axis=0)
                self._running[rows + 1] = self._running[begin] + sums
        self._totals = self._running[self._first + strides - 1]

    def _moments(self, strides: Rows, counts: Rows) -> Floats:
        """Chebyshev moments of w and w**2, over the first so many samples of each stride."""
        weights = self._weights[strides] * (np.arange(STRIDE) < counts[..., None])
        terms = chebyshev.chebvander(self._places[strides], len(self._nodes) - 1)
        moments: Floats = np.stack([weights, weights**2], axis=-2) @ terms
        return moments

    def _offsets(self, images: Rows, at: Coordinates) -> Floats:
        """Images are numbered along the unrolled axis. They round as those that the engine has."""
        turns, rows = np.divmod(images, len(self._x.hi))
        return shifted(self._x.take(rows), turns * self._period, self._period).minus(at)

    def _first_beyond(self, at: Coordinates, offsets: Floats) -> Rows:
        """The first image that is more than an offset after each query, by bisection."""
        size = len(self._x.hi)
        before = (np.floor((at.hi + offsets) / self._period + 0.5).astype(np.intp) - 1) * size - 1
        for bit in reversed(range((3 * size).bit_length())):
            before += (self._offsets(before + 2**bit, at) <= offsets) * 2**bit
        return before + 1

    def __call__(self, at: Coordinates, widths: Floats, derivative: int) -> Floats:
        """Two rows: sum(l**2), and the l of a sample at the query that has the largest weight.

        They are NaN where rounding may have spoilt them.
        """
        reach = widths if self._shape else self._edge(widths) * widths
        edges = np.nextafter(-reach, -np.inf), 0 * reach, reach
        cuts = np.column_stack([self._first_beyond(at, offsets) for offsets in edges])
        images = -(-int((cuts[:, 2] - cuts[:, 0]).max()) // len(self._x.hi))
        size = CHUNK_VALUES // (images * (len(self._starts) + 3) * len(self._nodes)) + 1
        out = np.empty((2, len(widths)))
        with np.errstate(all="ignore"):  # what overflows fails the test of cancellation
            for begin in range(0, len(widths), size):
                rows = np.arange(begin, min(begin + size, len(widths)))
                out[:, rows] = self._fit(
                    at.take(rows), widths[rows], cuts[rows], images, derivative
                )
        return out

    def _edge(self, widths: Floats) -> Floats:
        """In bandwidths, for a kernel that has none of its own."""
        traits = self._traits
        edges: Floats = traits.beyond(self._period / 2 / widths, traits.reach(GAUSSIAN_REACH))
        return edges

    def _runs(self, cuts: Rows) -> tuple[Rows, Rows, Floats, Floats]:
        """The arcs, divided at each query's cuts. For each run: its first row, its arc, its
        nodes' shares of w and of w**2, and the totals of those that its rounding comes from."""
        size, arcs = len(self._x.hi), len(self._starts)
        rows = np.hstack([np.broadcast_to(self._starts, (len(cuts), arcs)), cuts % size])
        arc = np.searchsorted(self._starts, rows, "right") - 1
        strides, counts = np.divmod((rows - self._starts[arc])[:, arcs:], STRIDE)
        strides += self._first[arc[:, arcs:]]
        before = np.zeros((*rows.shape, *self._totals.shape[1:]))
        before[:, arcs:] = self._running[strides] + self._moments(strides, counts)
        order = np.arange(len(cuts))[:, None], np.argsort(rows, axis=1, kind="stable")
        rows, arc, before = rows[order], arc[order], before[order]
        after, within = self._totals[arc], arc[:, 1:] == arc[:, :-1]
        after[:, :-1][within] = before[:, 1:][within]
        filled = (np.diff(rows, append=size) > 0)[..., None]
        shares = (after - before).reshape(-1, len(self._nodes)) @ self._to_nodes
        return rows, arc, shares.reshape(after.shape), after[..., 0] * filled

    def _kernel(self, u: Floats, sides: Floats) -> Floats:
        if not self._shape:
            return np.exp(-0.5 * u * u if self._traits.analytic else -u * sides)
        inner, outer = self._shape
        return _power(1 - _power(u * sides, inner), outer)

    def _fit(
        self, at: Coordinates, widths: Floats, cuts: Rows, images: int, derivative: int
    ) -> Floats:
        """By polynomials that are orthonormal over the nodes. The axes are those of the queries,
        the images, the runs and the nodes."""
        size, (left, centre, right) = len(self._x.hi), cuts.T[..., None, None]
        rows, arc, shares, totals = self._runs(cuts)
        rows, arc = rows[:, None], arc[:, None]
        turns = np.arange(images)[:, None] - (rows - left) // size
        firsts = rows + turns * size
        each = at.take(np.arange(len(widths)).repeat(firsts[0].size))
        offsets = self._offsets((self._starts[arc] + turns * size).ravel(), each)
        u = offsets.reshape(*firsts.shape, 1) + self._radii[arc][..., None] * (self._nodes + 1)
        u /= widths[:, None, None, None]
        kernel = self._kernel(u, np.where(firsts < centre, -1.0, 1.0)[..., None])
        kernel *= ((firsts < right) & (totals[:, None, :, 0] > 0))[..., None]
        measure = (kernel * shares[:, None, :, 0]).reshape(len(u), -1)
        # A bound on the terms that rounding acts on, spread over the nodes.
        bound = (np.abs(kernel) * totals[:, None, :, :1] / len(self._nodes)).reshape(len(u), -1)
        u, terms = u.reshape(len(u), -1), self._degree + 1
        basis, powers = np.ones((terms, *u.shape)), np.zeros((terms, len(u), terms))
        powers[0, :, 0], loss = 1, np.zeros(len(u))
        for k in range(terms):
            if k:
                basis[k], powers[k, :, 1:] = u * basis[k - 1], powers[k - 1, :, :-1]
            whole = _dot(bound, basis[k] ** 2)
            for j in 2 * list(range(k)):  # the second round removes the rounding of the first
                part = _dot(measure * basis[j], basis[k])[:, None]
                basis[k] -= part * basis[j]
                powers[k] -= part * powers[j]
            squares = basis[k] ** 2
            norm = np.sqrt(_dot(measure, squares))
            loss += np.sqrt(whole) / norm + _dot(bound, squares) / norm**2
            basis[k] /= norm[:, None]
            powers[k] /= norm[:, None]
        if not self._shape:  # the images that are left out must not matter to the highest term
            edge = self._edge(widths)
            beyond = self._kernel(edge, np.ones(1)) * (powers[-1, :, -1] * edge**self._degree) ** 2
            loss += beyond * size / np.finfo(float).eps
        factors = powers[..., derivative] * math.factorial(derivative) / widths**derivative
        polynomial = np.einsum("kq,kqi->qi", factors, basis).reshape(kernel.shape)
        squares = np.einsum("qmri,qmri->qri", kernel, polynomial) ** 2
        variance = np.einsum("qri,qri->q", shares[:, :, 1], squares)
        apart = np.einsum("qmri,qmri->qri", np.abs(kernel), np.abs(polynomial)) ** 2
        loss += _dot(totals[..., 1], apart.mean(axis=2)) / np.abs(variance)
        shifts = np.arange(-images, images + 1) * self._period
        each = at.take(np.arange(len(widths)).repeat(len(shifts)))
        own = shifted(each, np.tile(shifts, len(widths)), self._period).minus(each)
        own = own.reshape(len(widths), -1) / widths[:, None]
        weights = self._kernel(own, np.sign(own)) * ((np.abs(own) <= 1) | (not self._shape))
        coefficients = np.einsum("kq,kqj->jq", factors, powers)[..., None]
        leverage = _dot(weights, np.polynomial.polynomial.polyval(own, coefficients, tensor=False))
        return np.where(loss < MOST_CANCELLATION, [variance, leverage], np.nan)


def _dot(a: Floats, b: Floats) -> Floats:
    products: Floats = np.einsum("qi,qi->q", a, b)
    return products


def _power(base: Floats, exponent: int) -> Floats:
    """By products, which are many times faster than NumPy's general power."""
    return math.prod([base] * exponent, start=np.ones(base.shape))


def interpolated(function: Callable[[Coordinates], Floats], at: Coordinates) -> Floats:
    """A smooth, positive function at sorted, distinct positions, from its values at few others."""
    count = len(at.hi)
    if count <= 2 * PIECE_NODES:
        return function(at)
    offsets, nodes = at.minus(at.take(np.array([0]))), chebyshev.chebpts1(PIECE_NODES)
    radius = offsets[-1] / 2
    values = function(at.take(np.zeros(PIECE_NODES, np.intp)).plus(radius * (nodes + 1)))
    if ((values > 0) & (values < np.inf)).all():
        series = chebyshev.chebfit(nodes, np.log(values / values[0]), PIECE_NODES - 1)
        if np.abs(series[-4:]).max() < PIECE_TAIL:
            for part in np.split(offsets, range(CHUNK_VALUES, count, CHUNK_VALUES)):
                part[:] = values[0] * np.exp(chebyshev.chebval(part / radius - 1, series))
            return offsets
    halves = np.split(np.arange(count), [count // 2])
    return np.concatenate([interpolated(function, at.take(rows)) for rows in halves])
