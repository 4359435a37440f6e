"""The shares of an adaptive density's bandwidths, along a mesh.

The climb starts with the narrowest fit and doubles the bandwidth. At each rung it takes the change
in the penalised negative log-likelihood, sums that within the rung's own window, and moves towards
the new fit as far as the sum favours it. Lengths here are multiples of a base bandwidth, from an
origin among the samples, so the nodes of all rungs lie on one dyadic lattice.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._bandwidth.density_rules import PEAK
from ..._data.arrays import Flags, Floats, Rows
from ..._data.coordinates import Coordinates
from ..._data.samples import Samples
from ..._engine.curve import Curve
from ..._engine.fit import Request
from ..._spec.options import Options
from .rungs import Rungs

# A value's narrowest rung is this share of the distance to its sqrt(n)-th nearest neighbour. A
# feature with fewer samples than that leaves holds less mass than the estimate's own error.
NARROWEST = 1 / 8
NODES, REACH = 2, 4  # to a bandwidth; and bandwidths round a value, within which a rung is tried
LOWEST, DIGITS = -40, 46  # rungs below the base, and bits from the origin down to a node's step

INFLUENCE = 1.5  # a sample's leverage times the weight of its window: the fourth-order kernel at 0

# The next four were chosen on the tuning part of bench/quality/densities.py.
# A degree of freedom costs Akaike's 1, and this times the logarithm of the number of windows that
# the samples would fill: among many windows, some fit well by chance.
CHANCE = 0.8
WINDOW = 0.7  # of a rung's bandwidth, over which the change in risk is summed
FEW, URGE = 4, 12  # a fit on under so many samples gives way, unless that loses so much likelihood

HELD = 3  # local bandwidths beyond the outermost samples, from where the shares stay as they are
LEAST_SHARE = 0.02  # is taken off every share, so that a query needs only a few fits


class Values(NamedTuple):
    """The distinct samples in order, with their shares of the weight and the variances of those."""

    positions: Floats
    shares: Floats
    variances: Floats
    counts: Rows  # of the samples that each stands for in the mesh


class DensityClimb(NamedTuple):
    levels: Floats  # the rungs, as powers of 2
    knots: Floats
    shares: Floats  # a row for each rung, and a column for each knot
    logs: Floats  # at each value, an estimate of the log-density with one sample there left out


def _mesh(
    x: Floats, ends: Floats, period: float | None, lowest: float
) -> tuple[Floats, list[Floats]]:
    """The rungs, and the nodes of each. Those cover the nodes of the rung below."""
    count = min(2 * math.ceil(math.sqrt(len(x)) / 2), len(x) - 1)
    padded = np.r_[np.full(count, -np.inf), x, np.full(count, np.inf)]
    if period:
        padded = np.r_[x[-count:] - period, x, x[:count] + period]
    before, after = (padded[start:][: len(x)] for start in (count // 2, count + (count + 1) // 2))
    reach = np.minimum(x - padded[: len(x)], padded[2 * count :] - x)
    reach = np.minimum(reach, np.maximum(x - before, after - x))
    widths = np.maximum(np.maximum(NARROWEST * reach, np.abs(x) * 2.0**-DIGITS), 2.0**LOWEST)
    # Between two ends, a wider rung makes a flat density. Without them it changes little.
    span = (
        min(ends[1] - ends[0], 2 * (x[-1] - x[0]))
        if np.isfinite(ends).all()
        else (x[-1] - x[0]) / 2
    )
    top = max(math.floor(math.log2(span)), lowest)
    firsts = np.clip(np.ceil(np.log2(widths)), lowest, top)
    levels, nodes, near = (
        np.arange(firsts.min(), top + 1),
        [],
        np.arange(-REACH * NODES, REACH * NODES + 1),
    )
    for level in levels:
        step = 2.0**level / NODES
        seeds = x[firsts <= level]
        seeds = np.rint((np.r_[seeds - period, seeds, seeds + period] if period else seeds) / step)
        seeds = seeds[np.r_[True, seeds[1:] != seeds[:-1]]]
        found = np.unique(np.clip(np.add.outer(seeds, near) * step, *ends))
        nodes.append(np.union1d(found, ends) if period and np.isin(ends, found).any() else found)
    return levels, nodes


def _binned(nodes: Floats, values: Values) -> tuple[Floats, Floats]:
    """The shares and the variances, each split between the two nodes beside it."""
    left = np.clip(np.searchsorted(nodes, values.positions) - 1, 0, len(nodes) - 2)
    part = (values.positions - nodes[left]) / np.diff(nodes)[left]
    shares, variances = (
        np.bincount(left, mass * (1 - part), len(nodes))
        + np.bincount(left + 1, mass * part, len(nodes))
        for mass in (values.shares, values.variances)
    )
    return np.asarray(shares, float), np.asarray(variances, float)


def _window_sums(
    at: Floats, terms: Floats, bandwidth: float, period: float | None, options: Options
) -> Floats:
    """Under a Gaussian of peak 1."""
    curve = Curve(Samples(Coordinates(at), terms, None), bandwidth, period, options)
    means, densities = np.empty((2, len(at)))
    curve.estimate(None, Request(), means)
    curve.estimate(None, Request("density"), densities)
    sums: Floats = means * densities * (bandwidth / PEAK)
    return sums


def climb(
    rungs: Rungs,
    values: Values,
    origin: Coordinates,
    base: float,
    ends: Floats,
    period: float | None,
    lowest: float,
    options: Options,
) -> DensityClimb:
    """`ends` are the bounds, or where the circle is cut. No rung is below the level `lowest`."""
    levels, own_nodes = _mesh(values.positions.repeat(values.counts), ends, period, lowest)
    nodes = np.unique(np.concatenate(own_nodes))
    gaps, points = np.diff(nodes), origin.plus(nodes * base)
    lengths = (np.r_[gaps, 0] + np.r_[0, gaps]) / 2
    masses, variances = _binned(nodes, values)
    each = variances / np.maximum(masses, 1e-300)  # the share of one sample there
    current = np.zeros((3, len(nodes)))  # the density, the leverage and the count in the window
    shares, begun = np.zeros((len(levels), len(nodes))), np.zeros(len(nodes), bool)

    def risks(state: Floats, rows: Flags, penalty: Floats) -> Floats:
        logs = np.log(np.maximum(state[0], 1e-300))
        terms: Floats = lengths[rows] * state[0] + masses[rows] * (penalty * state[1] - logs)
        return terms

    for rung, (level, own) in enumerate(zip(levels, own_nodes, strict=True)):
        rows = begun.copy()
        rows[np.searchsorted(nodes, own)] = True
        fit = rungs.fit(base * 2.0**level, points.take(np.flatnonzero(rows)))
        leverage = INFLUENCE * each[rows] / np.maximum(fit.weight, each[rows] + 1e-300)
        new = np.array([np.exp(fit.logs + math.log(base)), leverage, fit.weight * rungs.size])
        old = np.where(begun[rows], current[:, rows], new)
        penalty = 1 - CHANCE * np.log(np.clip(fit.weight, 1 / rungs.size, 1))
        change = risks(new, rows, penalty) - risks(old, rows, penalty)
        loss = rungs.size * _window_sums(nodes[rows], change, WINDOW * 2.0**level, period, options)
        loss -= URGE * np.maximum(1 - old[2] / FEW, 0)
        move = np.where(begun[rows], (1 - np.tanh(loss)) / 2, 1)
        current[:, rows] = old + move * (new - old)
        shares[:rung, rows] *= 1 - move
        shares[rung, rows], begun = move, rows
    logs = np.log(np.maximum(current[0], 1e-300) / (lengths @ current[0])) - current[1]
    logs = np.interp(values.positions, nodes, logs) - math.log(base)
    if not period:
        _hold_beyond(values.positions[[0, -1]], levels, nodes, shares)
    return DensityClimb(*_thinned(levels, nodes, shares), logs)


def _hold_beyond(ends: Floats, levels: Floats, nodes: Floats, shares: Floats) -> None:
    """Stop the climb outside the samples, where ever wider fits would carry mass far away."""
    widths = 2.0 ** np.interp(ends, nodes, levels @ shares)
    first, last = np.searchsorted(nodes, ends + np.array([-HELD, HELD]) * widths)
    first, last = max(first - 1, 0), min(last, len(nodes) - 1)
    shares[:, :first], shares[:, last:] = shares[:, [first]], shares[:, [last]]


def _thinned(levels: Floats, nodes: Floats, shares: Floats) -> tuple[Floats, Floats, Floats]:
    """Without the least shares, and with only the nodes that the remaining rungs need."""
    shares = np.maximum(shares - np.minimum(LEAST_SHARE, shares.max(axis=0) / 2), 0)
    shares /= shares.sum(axis=0)
    steps = 2.0 ** np.floor(levels @ shares - 1e-9) / (2 * NODES)
    kept = np.fmod(nodes, steps) == 0
    kept[[0, -1]] = True
    used = shares[:, kept].any(axis=1)
    return levels[used], nodes[kept], shares[used][:, kept]
