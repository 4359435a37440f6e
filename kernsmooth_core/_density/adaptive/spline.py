"""A density whose logarithm is a piecewise cubic with a continuous slope."""

import numpy as np
from numpy.polynomial import legendre

from ..._data.arrays import Floats, Rows

POINTS, WEIGHTS = legendre.leggauss(8)  # for the area of a piece
BLOCK = 2**13  # pieces that are integrated at once
FAINT = 1e-40  # a height at which the tails take over
FARTHEST = 1e150  # deviations of a tail; its square is finite


def slopes_at(nodes: Floats, values: Floats) -> Floats:
    """Those of the parabolas through each three values, but held down as by Hyman's filter, so
    that a steep fall does not ring. A steady bend is let through, since it may hold a peak."""
    steps = np.diff(nodes)
    chords = np.diff(values) / steps
    bends = np.diff(chords) / (steps[1:] + steps[:-1])
    signs = np.sign(bends)
    beside = np.minimum(np.r_[bends[:1], bends[:-1]] * signs, np.r_[bends[1:], bends[-1:]] * signs)
    allowed = 2 * np.minimum(beside, bends * signs).clip(0) * np.minimum(steps[1:], steps[:-1])
    lows, highs = np.minimum(chords[1:], chords[:-1]), np.maximum(chords[1:], chords[:-1])
    inner = np.clip(
        chords[:-1] + bends * steps[:-1],
        3 * np.minimum(highs, 0) - allowed,
        3 * np.maximum(lows, 0) + allowed,
    )
    ends = chords[[0, -1]]
    outer = np.clip(2 * ends - inner[[0, -1]], 2 * np.minimum(ends, 0), 2 * np.maximum(ends, 0))
    return np.concatenate([outer[:1], inner, outer[1:]])


class LogSpline:
    """Through these heights at three nodes or more, and divided by its area between them.

    Beyond them it falls as a normal tail of this deviation. With a period, it goes round instead.
    """

    def __init__(self, nodes: Floats, heights: Floats, tail: float, period: float) -> None:
        logs, seen = np.log(np.maximum(heights, 1e-300)), np.flatnonzero(heights > FAINT)
        inner = slice(max(seen[0] - 1, 0), seen[-1] + 2)
        if period:
            turns, rows = np.divmod(np.arange(-2, len(nodes) + 3), len(nodes))
            nodes, logs, inner = nodes[rows] + turns * period, logs[rows], slice(2, -2)
        self._slopes, self.nodes, logs = slopes_at(nodes, logs)[inner], nodes[inner], logs[inner]
        self._steps, self._tail, self._period = np.diff(self.nodes), tail, period
        rises, first, last = np.diff(logs), *(self._slopes[s] * self._steps for s in np.s_[:-1, 1:])
        # Of each piece, by the powers of the share of the way along it.
        self._terms = np.array(
            [logs[:-1], first, 3 * rises - 2 * first - last, first + last - 2 * rises]
        )
        running = np.cumsum(self._areas(np.arange(len(rises)), np.ones(len(rises))))
        self._terms[0] -= np.log(running[-1])
        self._before = np.concatenate([[0], running / running[-1]])

    def _logs(self, pieces: Rows, parts: Floats) -> Floats:
        a, b, c, d = self._terms[:, pieces]
        logs: Floats = a + parts * (b + parts * (c + parts * d))
        return logs

    def _areas(self, pieces: Rows, parts: Floats) -> Floats:
        """Of the first parts of these pieces."""
        areas = parts * self._steps[pieces] / 2
        for start in range(0, len(areas), BLOCK):
            some = slice(start, start + BLOCK)
            logs = self._logs(pieces[some], np.outer((1 + POINTS) / 2, parts[some]))
            areas[some] *= np.einsum("i,ij", WEIGHTS, np.exp(logs))
        return areas

    def _places(self, at: Floats) -> tuple[Rows, Floats]:
        """The piece of each query between the nodes, and the share of the way along it."""
        pieces = self.nodes[1:-1].searchsorted(at)
        return pieces, np.clip((at - self.nodes[pieces]) / self._steps[pieces], 0, 1)

    def _turned(self, at: Floats) -> tuple[Floats, Floats]:
        """The whole turns from the first node, and the place on the first turn."""
        turns = np.floor((at - self.nodes[0]) / self._period) if self._period else np.zeros(1)
        return turns, at - turns * self._period

    def logs(self, at: Floats) -> Floats:
        at = self._turned(at)[1]
        inside = at.clip(self.nodes[0], self.nodes[-1])
        logs, rows = self._logs(*self._places(inside)), np.flatnonzero(at != inside)
        beyond = (at[rows] - inside[rows]).clip(-FARTHEST * self._tail, FARTHEST * self._tail)
        falls = np.minimum(beyond * self._slopes[np.where(beyond < 0, 0, -1)], 0)
        logs[rows] += falls - (beyond / self._tail) ** 2 / 2
        return logs

    def below(self, at: Floats) -> Floats:
        """The area from the first node."""
        turns, at = self._turned(at)
        pieces, parts = self._places(at.clip(self.nodes[0], self.nodes[-1]))
        areas = np.minimum(
            self._before[pieces] + self._areas(pieces, parts), self._before[pieces + 1]
        )
        return np.asarray(turns + areas)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Pieces by their areas, and then places on them by rejection."""
        a, b, c, d = self._terms
        ceilings = a + np.max([0 * a, b / 3, (2 * b + c) / 3, b + c + d], axis=0)  # Bernstein's
        pieces = self._before[1:-1].searchsorted(rng.random(count), "right")
        parts, rows = np.empty(count), np.arange(count)
        while len(rows):
            parts[rows] = rng.random(len(rows))
            falls = ceilings[pieces[rows]] - self._logs(pieces[rows], parts[rows])
            rows = rows[rng.exponential(size=len(rows)) < falls]
        places: Floats = self.nodes[pieces] + parts * self._steps[pieces]
        return places

    def stationary(self) -> Floats:
        """The places where the slope is 0."""
        from scipy.interpolate import PPoly

        slopes = PPoly((self._terms[1:].T * [1, 2, 3]).T[::-1], np.arange(len(self.nodes)))
        roots = slopes.roots(discontinuity=False, extrapolate=False)
        return np.asarray(np.interp(roots[np.isfinite(roots)], slopes.x, self.nodes))

    def crossings(self, lows: Floats, highs: Floats, level: float) -> Floats:
        """Where the logarithm has this level, between places in one piece that bracket it."""
        from scipy.optimize import brentq

        turns, middles = self._turned(lows / 2 + highs / 2)
        pieces = self._places(middles)[0]
        starts, steps = self.nodes[pieces] + turns * self._period, self._steps[pieces]

        def crossing(low: float, high: float, a: float, b: float, c: float, d: float) -> float:
            def excess(part: float) -> float:
                return a + part * (b + part * (c + part * d)) - level

            if excess(low) * excess(high) >= 0:
                return min(low, high, key=lambda part: abs(excess(part)))
            return float(brentq(excess, low, high, xtol=1e-14))

        table = np.vstack(
            [(lows - starts) / steps, (highs - starts) / steps, self._terms[:, pieces]]
        )
        found: Floats = starts + steps * [crossing(*row) for row in table.T.tolist()]
        return found
