"""Intervals for a density, round a local quadratic fit to the samples.

That fit has no bias of order h**2, at a bound either (Calonico, Cattaneo and Farrell, 2018). Its
variance is that of a scaled binomial count, so the ends are quantiles of a beta distribution:
they are never negative, and hold where the window has few samples.
"""

from typing import Any

import numpy as np

from .._data.arrays import Floats
from .._data.coordinates import Coordinates
from .._data.steps import in_steps
from .._engine.curve import Curve
from .._engine.one_d import Request
from .._spec.band import tail_for_all
from .._spec.kernel import TRAITS, Kernel, from_gaussian, partial_moment
from .parzen import NO_BOUNDS, Distribution, Estimate, Parzen

# On a circle, the widest bandwidth in periods whose kernel does not meet itself.
WIDEST_GAUSSIAN, WIDEST_COMPACT = 0.1, 0.5

# A compact kernel ripples over rounded samples unless their step is below this share of it. So does
# the quadratic's Gaussian, by under 0.1% from this share of the step.
FINE_STEP, LEAST_OF_STEP = 0.01, 0.72

MANY_TRIALS = 1e12

CORRELATION_STEPS = 2048  # of the grid on which the correlation of two errors is found


def interval(
    distribution: Distribution, at: Coordinates, level: float, simultaneous: bool
) -> tuple[Floats, ...]:
    """The centre, its standard error, and the two ends, at queries within the bounds."""
    parzen = _suited(distribution.parzen)
    bounds = NO_BOUNDS if parzen.period else distribution.bounds
    terms, roughness = _equivalent_kernels(parzen, bounds.around(at))
    means = (
        terms[0]
        + terms[1] * parzen.compute("mean_u", at)
        + terms[2] * parzen.compute("mean_square", at)
    )
    centre = np.maximum(parzen.density(at) * means, 0)
    trials, share = effective_weights(parzen, at)
    unit = share * roughness / parzen.bandwidth  # the density that a count of one stands for
    tail = tail_for_all(level, _angles(parzen, at)) if simultaneous else (1 - level) / 2
    return count_interval(centre, unit, trials, tail)


def _suited(parzen: Parzen) -> Parzen:
    """With a kernel that neither meets itself round a circle, nor shows the steps of rounding."""
    kernel, width = parzen.kernel, parzen.bandwidth
    if parzen.resolution > FINE_STEP * width:
        width = max(width / from_gaussian(kernel), LEAST_OF_STEP * parzen.resolution)
        kernel = "gaussian"
    if parzen.period:
        widest = WIDEST_COMPACT if TRAITS[kernel].compact else WIDEST_GAUSSIAN
        width = min(width, widest * parzen.period)
    if (kernel, width) == (parzen.kernel, parzen.bandwidth):
        return parzen
    return Parzen(parzen.samples, width, parzen.period, parzen.options._replace(kernel=kernel))


def count_interval(centre: Floats, unit: Any, trials: Any, tail: float) -> tuple[Floats, ...]:
    """For an estimate that varies as a binomial count out of so many trials does, times a unit.

    Negative trials are a variance above that of a Poisson count, by the same formula.
    """
    from scipy.special import betainccinv, betaincinv

    count = centre / unit
    unit = unit * (1 + np.maximum(-count / trials, 0))
    count, trials = centre / unit, np.where(trials > 0, trials, MANY_TRIALS)
    trials = np.maximum(trials, count + 1)
    rest = trials - count + 0.5
    lower = in_steps(betaincinv, np.maximum(count + np.minimum(count, 1) / 2, 1e-9), rest, tail)
    upper = in_steps(betainccinv, count + 0.5, rest, tail)
    return (
        centre,
        unit * np.sqrt(count * (1 - count / trials)),
        np.minimum(unit * trials * lower, centre),
        np.maximum(unit * trials * upper, centre),
    )


def _quadratic(kernel: str, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """The c of the kernel (c0 + c1 u + c2 u**2) K(u) on each interval, and its roughness."""
    orders = np.add.outer(range(3), range(3))
    plain, squared = (
        np.transpose([partial_moment(kernel, j, lower, upper, power) for j in range(5)])
        for power in (1, 2)
    )
    terms = np.linalg.inv(plain[:, orders])[:, 0]
    return terms.T, np.einsum("qj,qjk,qk->q", terms, squared[:, orders], terms)


def _inner_quadratic(kernel: str) -> tuple[Floats, Floats]:
    return _quadratic(kernel, np.array([-np.inf]), np.array([np.inf]))


def _equivalent_kernels(parzen: Parzen, rooms: Floats) -> tuple[Floats, Floats]:
    terms, roughness = (part.repeat(rooms.shape[1], -1) for part in _inner_quadratic(parzen.kernel))
    near = np.abs(rooms).min(axis=0) < parzen.reach
    ends = np.clip(rooms[:, near], -2 * parzen.reach, 2 * parzen.reach) / parzen.bandwidth
    terms[:, near], roughness[near] = _quadratic(parzen.kernel, ends[0], ends[1])
    return terms, roughness


def effective_weights(parzen: Estimate, at: Coordinates) -> tuple[float | Floats, float | Floats]:
    """The trials of `count_interval`, and the share of the weight of a sample near each query."""
    samples = parzen.samples
    if samples.weights is None:
        return parzen.total, 1 / parzen.total
    shares = samples.weights / samples.weights.max() / parzen.total
    curve = Curve(
        samples._replace(y=shares), parzen.curve.window.bandwidth, parzen.period, parzen.options
    )
    curve.estimate(at, Request(), local := np.empty(len(at.hi)))
    usual = float(shares @ shares)
    local = np.where(local > 1e-300, local, usual)
    # The total weight varies too, and where samples are light that adds more than it takes away.
    excess = 2 * local - usual
    return 1 / np.where(np.abs(excess) > 1 / MANY_TRIALS, excess, 1 / MANY_TRIALS), local


def _angles(parzen: Parzen, at: Coordinates) -> Floats:
    """The arc cosine of the correlation of each error with the next, in the order of the axis."""
    reach = parzen.reach / parzen.bandwidth
    u = (np.arange(CORRELATION_STEPS) + 0.5) * (2 * reach / CORRELATION_STEPS) - reach
    terms = _inner_quadratic(parzen.kernel)[0]
    values = (terms[0] + terms[2] * u * u) * Kernel(parzen.kernel)(u)
    products = np.correlate(values, values, "full")[CORRELATION_STEPS - 1 :]
    angles = np.maximum.accumulate(np.arccos(products / products[0]))
    gaps = np.minimum(at.sorted().gaps(), 2 * parzen.reach) / parzen.bandwidth
    return np.asarray(np.interp(gaps, u - u[0], angles))
