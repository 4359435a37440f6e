"""The kernels as functions, with their constants."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import _core
from .._data.arrays import Floats, as_reals
from .._data.steps import in_steps
from .._runtime.names import Public, public
from .options import one_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Traits(NamedTuple):
    """Of a kernel of src/kernel_shapes.py. If not polynomial, it is exp(-|u|**inner / inner)."""

    compact: bool  # it is 0 beyond one bandwidth
    polynomial: bool  # on its support it is (1 - |u|**inner)**outer, over its area
    analytic: bool
    closed: bool  # it does not vanish at the edge of its support
    kinked: bool  # it is a different formula on each side of 0
    inner: int
    outer: int

    def reach(self, gaussian: Any) -> Any:
        """The bandwidths within which it falls as far as the Gaussian does within these."""
        return 1 if self.compact else gaussian if self.analytic else gaussian * gaussian / 2

    def beyond(self, distance: Any, reach: Any) -> Any:
        """Where it has fallen from its value at a distance, as much as it does within a reach."""
        return np.hypot(distance, reach) if self.analytic else distance + reach


TRAITS = {name: Traits(**fields) for name, fields in _core.KERNEL_TRAITS.items()}
SHAPES = {name: (each.inner, each.outer) for name, each in TRAITS.items() if each.polynomial}


class Kernel(metaclass=Public):
    """A kernel K, with area 1. Call it for its values."""

    def __init__(self, name: str) -> None:
        self._name = one_of("kernel", name, _core.KERNELS)

    @property
    def name(self) -> str:
        return self._name

    @property
    def support(self) -> float:
        """The largest ``|u|`` with weight: 1, or infinity."""
        return 1.0 if TRAITS[self._name].compact else math.inf

    @property
    def second_moment(self) -> float:
        """The integral of ``u**2 K(u)``."""
        return moment(self._name, 2)

    @property
    def roughness(self) -> float:
        """The integral of ``K(u)**2``."""
        return moment(self._name, 0, 2)

    def __call__(self, u: ArrayLike) -> Any:
        size = np.abs(as_reals("u", u))
        if self._name in SHAPES:
            inner, outer = SHAPES[self._name]
            shape = (1 - np.minimum(size, 1) ** inner) ** outer * np.heaviside(1 - size, 1)
        else:
            traits = TRAITS[self._name]
            shape = np.exp(-(np.minimum(size, traits.reach(40)) ** traits.inner) / traits.inner)
        return shape / _area(self._name, 0, 1)

    def __repr__(self) -> str:
        return f"kernel({self._name!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Kernel) and other.name == self._name

    def __hash__(self) -> int:
        return hash(self._name)


@public
def kernel(name: str) -> Kernel:
    """The kernel of this name, with its `second_moment`, `roughness` and `support`.

    Examples
    --------
    >>> import kernsmooth_core as ks
    >>> k = ks.kernel("epanechnikov")
    >>> k([0, 0.5, 2]), round(k.second_moment, 9), round(k.roughness, 9)
    (array([0.75  , 0.5625, 0.    ]), 0.2, 0.6)
    """
    return Kernel(name)


def _area(name: str, order: int, power: int) -> float:
    """The integral of |u|**order times a power of the kernel's shape, whose peak is 1."""
    if name not in SHAPES:
        inner = TRAITS[name].inner
        terms = (order + 1) / inner
        return 2 / inner * math.gamma(terms) * math.pow(inner / power, terms)
    inner, outer = SHAPES[name]
    steps = range(1, power * outer + 1)
    above = 2 * math.prod(inner * i for i in steps)
    return above / math.prod((order + 1 + inner * i for i in steps), start=order + 1)


def ball_area(name: str, axes: int) -> float:
    """The integral over so many dimensions of the kernel's shape at the distance from 0."""
    return math.pow(math.pi, axes / 2) / math.gamma(axes / 2) * _area(name, axes - 1, 1)


def moment(name: str, order: int, power: int = 1) -> float:
    """The integral of |u|**order K(u)**power."""
    return _area(name, order, power) / _area(name, 0, 1) ** power


def partial_moment(name: str, order: int, lower: Floats, upper: Floats, power: int = 1) -> Floats:
    """The integral of u**order K(u)**power from lower <= 0 to upper >= 0."""
    from scipy.special import betainc, gammainc

    sizes = np.minimum(np.abs([lower, upper]), TRAITS[name].reach(40))
    if name in SHAPES:
        inner, outer = SHAPES[name]
        shares = in_steps(betainc, (order + 1) / inner, power * outer + 1, sizes**inner)
    else:
        inner = TRAITS[name].inner
        shares = in_steps(gammainc, (order + 1) / inner, power * sizes**inner / inner)
    result: Floats = moment(name, order, power) / 2 * ((-1) ** order * shares[0] + shares[1])
    return result


def from_gaussian(name: str) -> float:
    """What a Gaussian bandwidth is multiplied by, for this kernel to smooth as much."""
    return _core.KERNEL_RATIOS[name]


def inverse_cdf(name: str, shares: Floats) -> Floats:
    """For shares strictly between 0 and 1."""
    from scipy.special import betaincinv, ndtri

    tails = np.minimum(shares, 1 - shares)
    if name in SHAPES:  # by a table, as the inverse is slow
        (inner, outer), known = SHAPES[name], np.linspace(0, 1, 2**10) ** 4
        table = (1 - betaincinv(outer + 1, 1 / inner, known)) ** (1 / inner)
        sizes = np.interp(2 * tails, known, table)
    else:
        sizes = ndtri(tails) if TRAITS[name].analytic else np.log(2 * tails)
    signed: Floats = np.copysign(sizes, shares - 0.5)
    return signed


def draw(name: str, count: int, rng: np.random.Generator) -> Floats:
    """Random numbers whose density is the kernel."""
    if name not in SHAPES:
        return rng.standard_normal(count) if TRAITS[name].analytic else rng.laplace(size=count)
    inner, outer = SHAPES[name]
    sizes = rng.beta(1 / inner, outer + 1, count) ** (1 / inner)
    return np.where(rng.random(count) < 0.5, -sizes, sizes)
