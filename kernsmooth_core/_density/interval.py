"""Intervals for a density, round a local quadratic fit to the samples.

That fit has no bias of order h**2, at a bound either (Calonico, Cattaneo and Farrell, 2018). Its
variance is that of a scaled binomial count, so the ends are quantiles of a beta distribution:
they are never negative, and hold where the window has few samples.
"""

from typing import Any

import numpy as np

from .._data.arrays import Floats, Rows, dot
from .._data.coordinates import Coordinates, joined
from .._engine.curve import Curve
from .._engine.fit import Request
from .._noise.chains import correlation_time, inflation
from .._spec.band import beta_ends, tail_for_all
from .._spec.kernel import TRAITS, Kernel, from_gaussian, partial_moment
from .adaptive.blend import DensityBlend
from .parzen import NO_BOUNDS, Distribution, Estimate, Parzen, Windows

# On a circle, the widest bandwidth in periods whose kernel does not meet itself.
WIDEST_GAUSSIAN, WIDEST_COMPACT = 0.1, 0.5

# A compact kernel ripples over rounded samples unless their step is below this share of it. So does
# the quadratic's Gaussian, by under 0.1% from this share of the step.
FINE_STEP, LEAST_OF_STEP = 0.01, 0.72

# A blend is its own centre. It is given the variance of a fit with this share of its bandwidth,
# which allows for its bias and for the choice of its shares (see bench/quality/densities.py).
UNDERSMOOTHING = 0.55
# A wide fit is nearly parametric, and may miss what the samples are too few to show. So the
# density times that bandwidth stays below this.
WINDOW_MASS = 0.08

MANY_TRIALS = 1e12
TYPICAL = 64  # samples, at which the variance of a chain is pooled

CORRELATION_STEPS = 2048  # of the grid on which the correlation of two errors is found


def interval(
    distribution: Distribution, at: Coordinates, level: float, simultaneous: bool
) -> tuple[Floats, ...]:
    """The centre, its standard error, and the two ends, at queries within the bounds."""
    bounds = NO_BOUNDS if distribution.parzen.period else distribution.bounds
    if isinstance(distribution, DensityBlend):
        parzen, centre = distribution.parzen, distribution.density(at)
        widths = 1 / np.hypot(1 / (UNDERSMOOTHING * distribution.widths(at)), centre / WINDOW_MASS)
        roughness = _equivalent_kernels(parzen, bounds.around(at), widths)[1]
    else:
        parzen = _suited(distribution.parzen)
        widths = np.full(len(at.hi), parzen.bandwidth)
        terms, roughness = _equivalent_kernels(parzen, bounds.around(at), widths)
        means = (
            terms[0]
            + terms[1] * parzen.compute("mean_u", at)
            + terms[2] * parzen.compute("mean_square", at)
        )
        centre = np.maximum(parzen.density(at) * means, 0)
    windows = distribution.windows if isinstance(distribution, DensityBlend) else parzen.windows
    trials, share = effective_weights(parzen, windows, at)
    unit = share * roughness / widths  # the density that a count of one stands for
    tail = tail_for_all(level, _angles(parzen, at, widths)) if simultaneous else (1 - level) / 2
    return count_interval(centre, unit, trials, tail)


def _suited(parzen: Parzen) -> Parzen:
    """With a kernel that neither meets itself round a circle, nor shows the steps of rounding."""
    kernel, width = parzen.kernel, parzen.bandwidth
    if parzen.resolution > FINE_STEP * width:
        width = max(width / from_gaussian(kernel), LEAST_OF_STEP * parzen.resolution)
        kernel = "gaussian"
    if parzen.period:
        widest = (
            WIDEST_COMPACT if TRAITS[kernel].compact else WIDEST_GAUSSIAN * from_gaussian(kernel)
        )
        width = min(width, widest * parzen.period)
    if (kernel, width) == (parzen.kernel, parzen.bandwidth):
        return parzen
    return Parzen(parzen.samples, width, parzen.period, parzen.options._replace(kernel=kernel))


def count_interval(centre: Floats, unit: Any, trials: Any, tail: float) -> tuple[Floats, ...]:
    """For an estimate that varies as a binomial count out of so many trials does, times a unit.

    Negative trials are a variance above that of a Poisson count, by the same formula.
    """
    count = centre / unit
    unit = unit * (1 + np.maximum(-count / trials, 0))
    count, trials = centre / unit, np.where(trials > 0, trials, MANY_TRIALS)
    trials = np.maximum(trials, count + 1)
    rest = trials - count + 0.5
    lower = beta_ends(np.maximum(count + np.minimum(count, 1) / 2, 1e-9), rest, tail, -1)
    upper = beta_ends(count + 0.5, rest, tail, 1)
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


def _equivalent_kernels(parzen: Parzen, rooms: Floats, widths: Floats) -> tuple[Floats, Floats]:
    terms, roughness = (part.repeat(rooms.shape[1], -1) for part in _inner_quadratic(parzen.kernel))
    reach = widths * (parzen.reach / parzen.bandwidth)
    near = np.abs(rooms).min(axis=0) < reach
    ends = np.clip(rooms[:, near], -2 * reach[near], 2 * reach[near]) / widths[near]
    terms[:, near], roughness[near] = _quadratic(parzen.kernel, ends[0], ends[1])
    return terms, roughness


def effective_weights(
    parzen: Estimate, windows: Windows, at: Coordinates
) -> tuple[float | Floats, float | Floats]:
    """The trials of `count_interval`, and the share of the weight of a sample near each query.

    The steps of a chain count as fewer and heavier samples.
    """
    samples, raised = parzen.samples, _chain_inflation(parzen, windows, at)
    if samples.weights is None:
        return parzen.total / raised, raised / parzen.total
    shares, local = samples.weights / samples.weights.max() / parzen.total, np.zeros(len(at.hi))
    for bandwidth, rows, parts in windows(at):
        curve = Curve(samples._replace(y=shares), bandwidth, parzen.period, parzen.options)
        curve.estimate(at.take(rows), Request(), means := np.empty(len(rows)))
        local[rows] += parts * means
    usual = dot(shares, shares)
    local = np.where(local > 1e-300, local, usual)
    # The total weight varies too, and where samples are light that adds more than it takes away.
    excess = (2 * local - usual) * raised
    return 1 / np.where(np.abs(excess) > 1 / MANY_TRIALS, excess, 1 / MANY_TRIALS), local * raised


def _chain_inflation(parzen: Estimate, windows: Windows, at: Coordinates) -> float | Floats:
    """The factor on the variance at each query, if the rows are a chain."""
    samples = parzen.samples
    if not (time := correlation_time(samples.x)) or not len(at.hi):
        return 1.0
    size = len(samples.y)
    queries = joined([at, samples.x.take(np.linspace(0, size - 1, TYPICAL).astype(np.intp))])
    used = list(windows(queries))
    unit = -parzen.density(queries.take(np.arange(-TYPICAL, 0)), log=True).max()

    def estimate(batch: Rows) -> Floats:
        some, values = samples.take(batch), np.zeros(len(queries.hi))
        for bandwidth, rows, parts in used:
            fit = Estimate(some, bandwidth, parzen.period, parzen.options)
            values[rows] += parts * np.exp(fit.density(queries.take(rows), log=True) + unit)
        return values

    weights = np.ones(size) if samples.weights is None else samples.weights / samples.weights.max()
    return inflation(estimate, np.maximum(weights, 1e-100), time, TYPICAL)


def _angles(parzen: Parzen, at: Coordinates, widths: Floats) -> Floats:
    """The arc cosine of the correlation of each error with the next, in the order of the axis."""
    reach = parzen.reach / parzen.bandwidth
    u = (np.arange(CORRELATION_STEPS) + 0.5) * (2 * reach / CORRELATION_STEPS) - reach
    terms = _inner_quadratic(parzen.kernel)[0]
    values = (terms[0] + terms[2] * u * u) * Kernel(parzen.kernel)(u)
    products = np.correlate(values, values, "full")[CORRELATION_STEPS - 1 :]
    angles = np.maximum.accumulate(np.arccos(products / products[0]))
    order = at.order(1)
    widths = np.minimum(widths[order[1:]], widths[order[:-1]])
    gaps = np.minimum(at.take(order).gaps(), 2 * reach * widths) / widths
    return np.asarray(np.interp(gaps, u - u[0], angles))
