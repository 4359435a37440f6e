"""The leading bias and variance of kernel estimates, and the bandwidths that balance them.

They hold away from any boundary, for a small bandwidth with many samples in it. Each function
takes the truth at a point, as numbers or as arrays that broadcast:

- `f`, `f1`, `f2`: the density of x, and its first two derivatives;
- `m1`, `m2`: the first two derivatives of the regression curve;
- `sigma`: the standard deviation of the noise in y.

Examples
--------
>>> import kernsmooth_core as ks
>>> round(float(ks.theory.pointwise_bandwidth(1000, f=0.39894, f2=-0.39894)), 4)
0.2344
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ._data.arrays import Floats, as_reals, refuse
from ._spec.kernel import Kernel

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

__all__ = [
    "density_bias",
    "density_variance",
    "integrated_bandwidth",
    "pointwise_bandwidth",
    "regression_bias",
    "regression_integrated_bandwidth",
    "regression_pointwise_bandwidth",
    "regression_variance",
]


def density_bias(bandwidth: ArrayLike, f2: ArrayLike, kernel: str = "gaussian") -> Any:
    """``h**2 mu2 f2 / 2``, where mu2 is the kernel's second moment."""
    h = _positive("bandwidth", bandwidth)
    return h**2 * Kernel(kernel).second_moment * _finite("f2", f2) / 2


def density_variance(
    n: ArrayLike, bandwidth: ArrayLike, f: ArrayLike, kernel: str = "gaussian"
) -> Any:
    """``R f / (n h)``, where R is the kernel's roughness."""
    samples = _positive("n", n) * _positive("bandwidth", bandwidth)
    return Kernel(kernel).roughness * _positive("f", f) / samples


def pointwise_bandwidth(n: ArrayLike, f: ArrayLike, f2: ArrayLike, kernel: str = "gaussian") -> Any:
    """The bandwidth with the least mean squared error of the density at one point."""
    return _balance(n, _positive("f", f), _curved("f2", _finite("f2", f2)), kernel)


def integrated_bandwidth(n: ArrayLike, curvature: ArrayLike, kernel: str = "gaussian") -> Any:
    """The bandwidth with the least mean integrated squared error of the density.

    `curvature` is the integral of ``f2**2``.
    """
    return _balance(n, np.ones(()), _root_of_curvature(curvature), kernel)


def regression_bias(
    bandwidth: ArrayLike,
    m1: ArrayLike,
    m2: ArrayLike,
    f: ArrayLike,
    f1: ArrayLike,
    kernel: str = "gaussian",
) -> Any:
    """``h**2 mu2 (m2 + 2 m1 f1 / f) / 2``, for Nadaraya-Watson.

    A local line lacks the term of the design: pass ``f1=0``.
    """
    return density_bias(bandwidth, _bend(m1, m2, f, f1), kernel)


def regression_variance(
    n: ArrayLike, bandwidth: ArrayLike, sigma: ArrayLike, f: ArrayLike, kernel: str = "gaussian"
) -> Any:
    """``R sigma**2 / (n h f)``, for Nadaraya-Watson and for a local line."""
    return density_variance(n, bandwidth, _noise(sigma, f), kernel)


def regression_pointwise_bandwidth(
    n: ArrayLike,
    sigma: ArrayLike,
    m1: ArrayLike,
    m2: ArrayLike,
    f: ArrayLike,
    f1: ArrayLike,
    kernel: str = "gaussian",
) -> Any:
    """The bandwidth with the least mean squared error of Nadaraya-Watson at one point."""
    bend = _curved("m2 + 2 m1 f1 / f", _bend(m1, m2, f, f1))
    return _balance(n, _noise(sigma, f), bend, kernel)


def regression_integrated_bandwidth(
    n: ArrayLike,
    sigma: ArrayLike,
    length: ArrayLike,
    curvature: ArrayLike,
    kernel: str = "gaussian",
) -> Any:
    """The bandwidth with the least mean squared error of Nadaraya-Watson over the samples.

    They lie in an interval of this `length`, and `curvature` is the mean over them of
    ``(m2 + 2 m1 f1 / f)**2``.
    """
    spread = _positive("sigma", sigma) ** 2 * _positive("length", length)
    return _balance(n, spread, _root_of_curvature(curvature), kernel)


def _balance(n: ArrayLike, spread: Floats, bend: Floats, kernel: str) -> Any:
    """The h that minimises (h**2 mu2 bend / 2)**2 + R spread / (n h)."""
    k = Kernel(kernel)
    return (k.roughness * spread / _positive("n", n)) ** 0.2 / np.abs(k.second_moment * bend) ** 0.4


def _bend(m1: ArrayLike, m2: ArrayLike, f: ArrayLike, f1: ArrayLike) -> Floats:
    return _finite("m2", m2) + 2 * _finite("m1", m1) * _finite("f1", f1) / _positive("f", f)


def _noise(sigma: ArrayLike, f: ArrayLike) -> Floats:
    return _positive("sigma", sigma) ** 2 / _positive("f", f)


def _root_of_curvature(curvature: ArrayLike) -> Floats:
    return np.sqrt(_positive("curvature", _curved("curvature", _finite("curvature", curvature))))


def _curved(name: str, values: Floats) -> Floats:
    advice = "Where the second derivative vanishes, so does the leading bias: no bandwidth is best."
    refuse(name, values == 0, "zero", advice)
    return values


def _finite(name: str, values: ArrayLike) -> Floats:
    array = as_reals(name, values)
    refuse(name, ~np.isfinite(array), "missing or infinite")
    return array


def _positive(name: str, values: ArrayLike) -> Floats:
    array = _finite(name, values)
    refuse(name, array <= 0, "zero or negative", "It must be positive.")
    return array
