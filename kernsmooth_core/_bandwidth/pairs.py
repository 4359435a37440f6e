"""Sums of a Gaussian and its derivatives over all pairs of samples, in linear time."""

import math

import numpy as np

from .. import _core
from .._data.arrays import Floats
from .._data.coordinates import Coordinates, joined

# The widest run that proxies stand for, in bandwidths. A plain sum then errs by under 1e-11 of
# its peak, the 6th derivative by 1e-10 and the 14th, which is only a pilot, by 5e-9.
PLAIN_RUN, DERIVATIVE_RUN = 1.4, 1.7

LEVELS_AHEAD = 3  # a level that must come from the samples is made this much finer, for later use
IMAGE_REACH = 13  # bandwidths; past that of the highest derivative
CHUNK = 2**15  # positions, a millisecond's work


class Pairs:
    """Of sorted positions with weights. Bandwidths are multiples of `scale`.

    With a period, the pairs with every image count too.
    """

    def __init__(
        self, x: Coordinates, weights: Floats, scale: float, period: float, workers: int | None
    ) -> None:
        self._scale, self._period, self._workers = scale, period, workers
        self._samples = x, weights
        self._levels: dict[int, tuple[Coordinates, Floats]] = {}

    def _level(self, power: int) -> tuple[Coordinates, Floats]:
        """The samples, with proxies for runs up to 2**power wide."""
        if power not in self._levels:
            finer = [level for level in self._levels if level < power]
            if not finer:
                finer = [power - LEVELS_AHEAD]
                self._levels[finer[0]] = self._thinned(*self._samples, finer[0])
            self._levels[power] = self._thinned(*self._levels[max(finer)], power)
        return self._levels[power]

    def _thinned(self, x: Coordinates, weights: Floats, power: int) -> tuple[Coordinates, Floats]:
        out = np.empty((3, len(weights)))
        count = _core.thin_out(*x, weights, out, width=math.ldexp(self._scale, power))
        if count > 0.9 * len(weights):
            return x, weights
        hi, lo, weights = out[:, :count].copy()
        return Coordinates(hi, lo), weights

    def sums(self, bandwidth: float, order: int = 0) -> tuple[float, float]:
        """Over all i and j, for the Gaussian K of peak 1: of a derivative of K, and of K**2."""
        widest = bandwidth * (DERIVATIVE_RUN if order else PLAIN_RUN)
        x, weights = self._level(math.floor(math.log2(widest)))
        count, own, width = len(weights), float(np.square(weights).sum()), bandwidth * self._scale
        if self._period:
            turns = range(math.ceil(IMAGE_REACH * width / self._period) + 1)
            x = joined([x.plus(turn * self._period) for turn in turns])
            weights = np.tile(weights, len(turns))
        parts = np.empty((-(-count // CHUNK), 2))
        _core.sum_pairs(
            *x,
            weights,
            parts,
            bandwidth=width,
            order=order,
            count=count,
            chunk=CHUNK,
            workers=self._workers,
        )
        plain, squared = 2 * parts.sum(axis=0)
        return float(plain + own * math.prod(range(-1, -order, -2))), float(squared + own)

    def roughness(self, bandwidth: float, derivative: int) -> float:
        """The estimate of the integral of a squared derivative of the density."""
        total = abs(self.sums(bandwidth, 2 * derivative)[0])
        return max(total, 1e-100) / (math.sqrt(2 * math.pi) * bandwidth ** (2 * derivative + 1))
