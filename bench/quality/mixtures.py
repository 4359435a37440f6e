"""The 15 normal mixtures of Marron and Wand (1992), and the exact error of an estimate of one."""

from typing import NamedTuple

import numpy as np
from measure import Floats

import kernsmooth_core as ks


class Mixture(NamedTuple):
    shares: Floats
    means: Floats
    deviations: Floats

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        part = rng.choice(len(self.shares), n, p=self.shares)
        return rng.normal(self.means[part], self.deviations[part])

    def pdf(self, at: Floats, blur: float | Floats = 0.0) -> Floats:
        """The density, with normal noise of this deviation added."""
        spread = np.hypot(self.deviations, np.asarray(blur)[..., None])
        terms = np.exp(-0.5 * ((at[:, None] - self.means) / spread) ** 2) / spread
        return terms @ self.shares / np.sqrt(2 * np.pi)

    def squared_error(self, x: Floats, h: float) -> float:
        """The integrated squared error of the Gaussian estimate from these samples."""
        own = ks.Density(x, h * np.sqrt(2)).pdf(x).mean()
        return own - 2 * self.pdf(x, h).mean() + self.shares @ self.pdf(self.means, self.deviations)


def mixture(*parts: tuple[float, float, float]) -> Mixture:
    return Mixture(*np.array(parts).T)


MIXTURES = {
    "Gaussian": mixture((1, 0, 1)),
    "skewed": mixture((1 / 5, 0, 1), (1 / 5, 1 / 2, 2 / 3), (3 / 5, 13 / 12, 5 / 9)),
    "strongly skewed": mixture(*((1 / 8, 3 * ((2 / 3) ** i - 1), (2 / 3) ** i) for i in range(8))),
    "kurtotic": mixture((2 / 3, 0, 1), (1 / 3, 0, 0.1)),
    "outlier": mixture((0.1, 0, 1), (0.9, 0, 0.1)),
    "bimodal": mixture((0.5, -1, 2 / 3), (0.5, 1, 2 / 3)),
    "separated": mixture((0.5, -1.5, 0.5), (0.5, 1.5, 0.5)),
    "skewed bimodal": mixture((0.75, 0, 1), (0.25, 1.5, 1 / 3)),
    "trimodal": mixture((0.45, -1.2, 0.6), (0.45, 1.2, 0.6), (0.1, 0, 0.25)),
    "claw": mixture((0.5, 0, 1), *((0.1, i / 2 - 1, 0.1) for i in range(5))),
    "double claw": mixture(
        (0.49, -1, 2 / 3), (0.49, 1, 2 / 3), *((1 / 350, (i - 3) / 2, 0.01) for i in range(7))
    ),
    "asymmetric claw": mixture(
        (0.5, 0, 1), *((2 ** (1 - i) / 31, i + 0.5, 2**-i / 10) for i in range(-2, 3))
    ),
    "asymmetric double claw": mixture(
        *((0.46, 2 * i - 1, 2 / 3) for i in range(2)),
        *((1 / 300, -i / 2, 0.01) for i in range(1, 4)),
        *((7 / 300, i / 2, 0.07) for i in range(1, 4)),
    ),
    "smooth comb": mixture(
        *((2 ** (5 - i) / 63, (65 - 96 / 2**i) / 21, 32 / 63 / 2**i) for i in range(6))
    ),
    "discrete comb": mixture(
        *((2 / 7, (12 * i - 15) / 7, 2 / 7) for i in range(3)),
        *((1 / 21, 2 * i / 7, 1 / 21) for i in range(8, 11)),
    ),
}
