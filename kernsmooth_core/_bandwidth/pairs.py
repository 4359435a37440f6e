"""Sums of a Gaussian and its derivatives over all pairs of samples, in linear time."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._data.arrays import Floats
from .._data.coordinates import Coordinates, joined
from .._runtime.cached import cached

# The widest run that proxies stand for, in bandwidths. A plain sum then errs by under 1e-11 of
# its peak, the 6th derivative by 1e-10 and the 14th, which is only a pilot, by 5e-9.
PLAIN_RUN, DERIVATIVE_RUN = 1.4, 1.7

LEVELS_AHEAD = 3  # a level that must come from the samples is made this much finer, for later use
IMAGE_REACH = 13  # bandwidths; past that of the highest derivative
CHUNK = 2**15  # positions, a millisecond's work

# Up to so many samples, one Fourier transform costs less than the sums of a search. It has COARSE
# times FINE frequencies, on a circle that is PADDING times as long as the samples' range.
FEW_SAMPLES, COARSE, FINE, PADDING = 3000, 32, 40, 2.4
MOST_DERIVATIVE = 7  # of the density, that a selector asks for
FADED = 10.5  # deviations, where twice that derivative of a Gaussian, or its transform, is 1e-14


def _powers(base: NDArray[Any], count: int) -> NDArray[Any]:
    """A row for each power from 0."""
    rows = np.ones((count, len(base)), base.dtype)
    for power in range(1, count):
        np.multiply(rows[power - 1], base, out=rows[power])
    return rows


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
        # The bandwidths for which the spectrum of few samples, on a circle, gives the same sums.
        span = float(x.take(np.array([0, -1])).gaps()[0]) / scale
        self._circle = period / scale or PADDING * span
        self._lowest = FADED * self._circle / (2 * math.pi * COARSE * FINE)
        self._highest = math.inf if period else (self._circle - span) / FADED
        if len(weights) > FEW_SAMPLES:
            self._highest = 0.0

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

    @cached
    def _spectrum(self) -> tuple[Floats, Floats]:
        """Squared frequencies, and for each derivative its power at them, for Parseval's sum."""
        x, weights = self._samples
        angles = x.minus(x.take(np.array([0]))) / self._scale * (2 * math.pi / self._circle)
        # The wave of frequency j * FINE + k is the product of two, so one matrix product sums all.
        fine = _powers(np.exp(1j * angles), FINE + 1)
        sums = ((_powers(fine[-1], COARSE) * weights) @ fine[:-1].T).ravel()
        squares = (np.arange(len(sums)) * (2 * math.pi / self._circle)) ** 2
        power = (sums.real**2 + sums.imag**2) * (2 / self._circle)
        power[0] /= 2
        return squares, _powers(squares, MOST_DERIVATIVE + 1) * power

    def roughness(self, bandwidth: float, derivative: int) -> float:
        """The estimate of the integral of a squared derivative of the density."""
        if self._lowest <= bandwidth <= self._highest:
            squares, powers = self._spectrum
            terms = np.exp(np.maximum(squares * (-0.5 * bandwidth**2), -200)) * powers[derivative]
            return max(float(terms.sum()), 1e-100)
        total = abs(self.sums(bandwidth, 2 * derivative)[0])
        return max(total, 1e-100) / (math.sqrt(2 * math.pi) * bandwidth ** (2 * derivative + 1))
