"""The one definition of the smoothing kernels.

tables.py writes their enum, traits, normalising constants and tail areas to tables.h. The compiled
core reads them there, and hands the names and traits on to Python.
"""

from dataclasses import dataclass
from typing import Literal

# The degree of a compact kernel, plus twice that of a cubic fit, must stay within the 15 that
# proxies are exact for. The widths of runs of proxies allow for a kernel that vanishes as a cube.
HIGHEST_DEGREE, HIGHEST_OUTER = 9, 3


@dataclass(frozen=True)
class Decaying:
    """exp(-|u|**inner / inner). The core has formulas for an inner of 1 and of 2."""

    inner: Literal[1, 2]

    compact, polynomial, closed, outer = False, False, False, 0

    @property
    def analytic(self) -> bool:
        return self.inner == 2

    @property
    def kinked(self) -> bool:
        return self.inner == 1


@dataclass(frozen=True)
class Polynomial:
    """(1 - |u|**inner)**outer, for |u| up to 1."""

    inner: int
    outer: int

    compact, polynomial, analytic = True, True, False

    def __post_init__(self) -> None:
        if not (0 <= self.outer <= HIGHEST_OUTER and self.inner > 0):
            raise ValueError(f"{self} needs inner > 0, and outer from 0 to {HIGHEST_OUTER}.")
        if self.inner * self.outer > HIGHEST_DEGREE:
            raise ValueError(f"{self} has a degree over {HIGHEST_DEGREE}.")

    @property
    def closed(self) -> bool:
        return self.outer == 0

    @property
    def kinked(self) -> bool:
        return self.inner % 2 == 1 and self.outer > 0


# What each trait means is in shared/interface.pxd.
TRAITS = ("compact", "polynomial", "analytic", "closed", "kinked", "inner", "outer")

# A kernel's place here is its number in the C interface, so a new one goes at the end.
SHAPES: dict[str, Decaying | Polynomial] = {
    "gaussian": Decaying(2),
    "epanechnikov": Polynomial(2, 1),
    "tricube": Polynomial(3, 3),
    "biweight": Polynomial(2, 2),
    "triweight": Polynomial(2, 3),
    "triangular": Polynomial(1, 1),
    "uniform": Polynomial(1, 0),
    "exponential": Decaying(1),
}
