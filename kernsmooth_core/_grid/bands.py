"""One axis of a grid, and the banded matrices that sum along it.

A wide Gaussian takes two of them, through even nodes z. Its weight for (a, x) is the integral over
z of two narrower Gaussians, for (a, z) and (z, x), and the trapezoidal rule gives that to rounding.
So its cost does not grow with the bandwidth.
"""

import math
from typing import NamedTuple

import numpy as np

from .. import _core
from .._data.arrays import Floats, Rows
from .._data.coordinates import Coordinates
from .._engine import periodic
from .._spec.kernel import TRAITS, Kernel

ROWS = _core.band_rows
WINDOW = 12  # bandwidths of a Gaussian, beyond which a cell changes nothing
FULL_DEPTH = 36.0  # the log-weight at which two stages reach that far
NODE_STEP = 0.37  # bandwidths, at most; the trapezoidal rule then errs by 5e-16
FEWEST_STAGED = 64  # cells in a window; one matrix is quicker for fewer
WIDEST_STAGED = 5  # times the extent, for a plane; the second moment of two stages cancels beyond


class GridLine(NamedTuple):
    """The cells along an axis in ascending order, with any images on each side."""

    x: Coordinates
    rows: Rows | None  # which cell each is, unless they came so
    own: slice  # those that are no images
    bandwidth: float

    @staticmethod
    def of(x: Coordinates, bandwidth: float, period: float | None, reach: float) -> "GridLine":
        size = len(x.hi)
        if not period and x.survey()[1]:
            return GridLine(x, None, slice(0, size), bandwidth)
        x = periodic.wrapped(x, period) if period else x
        rows, own = x.order(1), slice(0, size)
        x = x.take(rows)
        if period:
            x, places, first = periodic.with_images(x, period, 1.000001 * reach)
            rows, own = rows[places], slice(first, first + size)
        return GridLine(x, rows, own, bandwidth)

    @property
    def queries(self) -> Coordinates:
        return self.x.take(np.arange(self.own.start, self.own.stop))

    @property
    def crowd(self) -> int:
        """The most cells within a bandwidth."""
        x = self.x.hi
        return int((np.searchsorted(x, x + self.bandwidth, "right") - np.arange(len(x))).max())

    @property
    def extent(self) -> float:
        return float(self.x.take(np.array([0, -1])).gaps()[0])


class BandedMatrix(NamedTuple):
    """A banded matrix, in blocks of rows that share their columns."""

    taps: Floats  # by block, column and row
    starts: Rows
    lengths: Rows
    rows: int

    def part(self, rows: slice) -> "BandedMatrix":
        """They start at a whole block."""
        blocks = slice(rows.start // ROWS, -(-rows.stop // ROWS))
        return BandedMatrix(
            self.taps[blocks], self.starts[blocks], self.lengths[blocks], rows.stop - rows.start
        )

    def each_row(self, values: Floats) -> Floats:
        """A value for each row, laid out to multiply the taps."""
        return np.resize(values, (len(self.taps), 1, ROWS))

    def times(
        self,
        values: Floats,
        axis: int,
        workers: int | None,
        out: Floats | None = None,
        adds: bool = False,
    ) -> Floats:
        """Both arrays are contiguous."""
        before, after = values.shape[:axis], values.shape[axis + 1 :]
        out = np.empty((*before, self.rows, *after)) if out is None else out
        shape = math.prod(before), -1, math.prod(after)
        arrays = values.reshape(shape), out.reshape(shape)
        _core.apply_band(self.taps, self.starts, self.lengths, *arrays, adds=adds, workers=workers)
        return out


def _distances(x: Coordinates, at: Coordinates, reach: float) -> BandedMatrix:
    """From each query to the positions within reach of it, and to a few more."""
    rows = np.minimum(np.arange(-(-len(at.hi) // ROWS) * ROWS), len(at.hi) - 1).reshape(-1, ROWS)
    margin = min(1.000001 * reach, 1e308)
    starts = x.count_up_to(at.take(rows[:, 0]).plus(-margin))
    lengths = x.count_up_to(at.take(rows[:, -1]).plus(margin)) - starts
    columns = np.minimum(starts[:, None] + np.arange(max(lengths.max(), 1)), len(x.hi) - 1)
    return BandedMatrix(
        x.take(columns[..., None]).minus(at.take(rows[:, None])), starts, lengths, len(at.hi)
    )


def _decay(squares: Floats, depth: float) -> Floats:
    found: Floats = np.exp(-np.minimum(squares, depth))
    found *= squares < depth
    return found


class Sums:
    """Along a line, of K(u) v**p for p up to twice the degree, where v is the distance in `unit`.

    `down` comes first, if there is one. Weights below exp(-depth) may be left out.
    """

    def __init__(self, line: GridLine, kernel: str, degree: int, depth: float) -> None:
        x, h, traits = line.x, line.bandwidth, TRAITS[kernel]
        crowd = line.crowd
        self.unit = min(h, line.extent or h)
        self.down: BandedMatrix | None = None
        depth = (
            min(depth + math.log(crowd), FULL_DEPTH) if traits.analytic else depth + math.log(crowd)
        )
        if traits.analytic and (nodes := self.nodes(line, degree, depth, crowd)):
            self._in_stages(line, *nodes, degree, depth)
        else:
            band = _distances(x, line.queries, h * traits.reach(math.sqrt(2 * depth)))
            with np.errstate(over="ignore"):
                u = band.taps / h
                if traits.compact:
                    taps = Kernel(kernel)(u) / Kernel(kernel)(0)
                else:
                    taps = _decay(u * u / 2 if traits.analytic else np.abs(u), depth)
            self.bands = [band._replace(taps=taps)]
            for _ in range(2 * degree):
                self.bands.append(band._replace(taps=self.bands[-1].taps * band.taps / self.unit))
        ones = np.ones(len(x.hi))
        ones = self.down.times(ones, 0, 1) if self.down else ones
        self.totals = [band.times(ones, 0, 1) for band in self.bands]  # if no cell is missing
        # A bound on the weight that a query's sum leaves out, and on v**2 there.
        self.tail = 0.0 if traits.compact else 4 * crowd * math.exp(-depth)
        self.tail_square = min(traits.reach(math.sqrt(2 * depth)) * h, line.extent) / self.unit
        self.tail_square **= 2

    @staticmethod
    def nodes(
        line: GridLine, degree: int, depth: float, crowd: int
    ) -> tuple[Coordinates, float] | None:
        """With their step, if two stages pay."""
        h, size = line.bandwidth, len(line.x.hi)
        if min(2 * math.sqrt(2 * depth) * crowd, size) < FEWEST_STAGED or not (
            2.0**-40 * line.extent < h < (WIDEST_STAGED * line.extent if degree else 1e300)
        ):
            return None
        mantissa, exponent = math.frexp(NODE_STEP * h)
        step = math.ldexp(math.floor(256 * mantissa), exponent - 8)  # so its multiples are exact
        origin, reach = line.x.take(np.array([0])), math.ceil(math.sqrt(depth) * h / step)
        cells = np.unique(np.floor(line.x.minus(origin) / step))
        nodes = np.unique(cells[:, None] + np.arange(-reach, reach + 2))
        return (origin.plus(step * nodes), step) if len(nodes) < 2 * size else None

    def _in_stages(
        self, line: GridLine, nodes: Coordinates, step: float, degree: int, depth: float
    ) -> None:
        self.unit = h = line.bandwidth
        down = _distances(line.x, nodes, h * math.sqrt(depth))
        up = _distances(nodes, line.queries, h * math.sqrt(depth))
        self.down, v = down._replace(taps=_decay((down.taps / h) ** 2, depth)), up.taps / h
        taps = _decay(v * v, depth) * (step / (h * math.sqrt(math.pi / 2)))
        # Given a and x, z is normal about their middle, with half a bandwidth for its deviation.
        factors = (1, 2 * v, 4 * v * v - 1) if degree else (1,)
        self.bands = [up._replace(taps=taps * factor) for factor in factors]


def taps_of(line: GridLine, kernel: str, degree: int) -> int:
    """About the most for one query; 1 where two stages keep them few."""
    traits, crowd = TRAITS[kernel], line.crowd
    if traits.analytic and Sums.nodes(line, degree, FULL_DEPTH, crowd):
        return 1
    return min(math.ceil(2 * crowd * traits.reach(math.sqrt(2 * FULL_DEPTH))), len(line.x.hi))
