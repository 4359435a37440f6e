"""Local quantiles and deviations by their definitions. They share no code with the package."""

import decimal
import math

import numpy as np
from designs import responses, some_weights
from reference import COMPACT, DECAYING, WINDOWS, in_bandwidths, log_decays
from scipy.optimize import linprog

import kernsmooth_core as ks


def some_case(rng, design, kernel, most):
    n = int(most ** rng.random()) + 1
    x = np.sort(design(rng, n, 10 ** rng.uniform(-0.5, 3)))
    y = responses(rng, x)
    options = {"kernel": kernel, "weights": some_weights(rng, n)}
    options["side"] = rng.choice(["both", "both", "past"])
    present = n if options["weights"] is None else np.count_nonzero(options["weights"])
    bandwidth = ks.Neighbors(int(present ** rng.random())) if rng.random() < 0.25 else 1.0
    return x, y.round(1) if rng.random() < 0.2 else y, bandwidth, options


def seen_by(row, x, y, options):
    """A row of the past sees no later row."""
    seen, weights = slice(row + 1 if options["side"] == "past" else None), options["weights"]
    return x[seen], y[seen], options | {"weights": None if weights is None else weights[seen]}


def window(x, y, bandwidth, a, *, kernel=None, weights=None, side="both", period=None):
    """Of the samples with weight: offsets, y, shares, and distances in windows."""
    x, y = np.asarray(x, np.longdouble), np.asarray(y, float)
    weights = np.ones(len(x)) if weights is None else np.asarray(weights, float)
    weights = np.where(np.isnan(y), 0, weights).astype(np.longdouble)
    k = None if np.isscalar(bandwidth) else bandwidth.size
    kernel, gap = kernel or ("tricube" if k else "gaussian"), x - np.longdouble(a)
    if period:
        turns = 2 + int(WINDOWS[kernel] * (0.5 if k else bandwidth / period))
        gap = gap - period * np.round(gap / period)
        gap = (gap + period * np.arange(-turns, turns + 1)[:, None]).ravel()
        y, weights = np.tile(y, 2 * turns + 1), np.tile(weights, 2 * turns + 1)
    gap = gap.astype(float).astype(np.longdouble) if kernel == "uniform" else gap
    rows = (weights > 0) & ((gap <= 0) | (side == "both"))
    if k and rows.any():
        bandwidth = np.sort(np.abs(gap[rows]))[:k][-1]
    u = in_bandwidths(gap, bandwidth if rows.any() else 1)
    rows &= u < 1e150 if kernel in DECAYING else u <= 1 if kernel == "uniform" else u < 1
    if not rows.any():
        return gap[rows], y[rows], u[rows], u[rows]
    u = u[rows]
    if kernel in DECAYING:
        level = log_decays(kernel, (gap if period else x)[rows], gap[rows], bandwidth)
    else:
        level = np.log(COMPACT[kernel](u))
    level += np.log(weights[rows])
    shares = np.exp(level - level.max())
    return gap[rows], y[rows], shares / shares.sum(), u / WINDOWS[kernel]


def quantile_range(y, shares, level, slack):
    """The weighted quantiles at levels that are a little lower and a little higher."""
    order = np.argsort(y)
    reached = np.cumsum(shares[order])
    places = np.searchsorted(reached, [level - slack, level + slack])
    return y[order][np.minimum(places, len(y) - 1)]


def check_loss(residuals, shares, level):
    return shares @ np.maximum(level * residuals, (level - 1) * residuals)


def least_loss(gap, y, shares, level):
    """Of any line, by the dual linear programme."""
    columns = np.array([np.ones(len(y)), gap / (np.abs(gap).max() or 1)], float)
    bounds = np.c_[(level - 1) * shares, level * shares].astype(float)
    tolerances = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
    return -linprog(-y, A_eq=columns, b_eq=[0, 0], bounds=bounds, options=tolerances).fun


def least_loss_through(height, gap, y, shares, level):
    """Of the lines with this height at the query. The best meets a sample."""
    rises, apart = y - np.longdouble(height), gap != 0
    slopes = rises[apart] / gap[apart] if apart.any() else [0]
    return min(check_loss(rises - slope * gap, shares, level) for slope in slopes)


def variance(gap, y, shares, degree):
    """With 400 digits, which leave enough of y = 1e100 + noise."""
    with decimal.localcontext(prec=400):
        w, t, y = ([_decimal(v) for v in row] for row in (shares, gap, y))

        def mean(*rows):
            return sum(map(math.prod, zip(w, *rows, strict=True))) / sum(w)

        t, y = [v - t[shares.argmax()] for v in t], [v - y[shares.argmax()] for v in y]
        found, spread = mean(y, y) - mean(y) ** 2, degree and mean(t, t) - mean(t) ** 2
        return float(found - (mean(t, y) - mean(t) * mean(y)) ** 2 / spread if spread else found)


def _decimal(value):
    top, bottom = value.as_integer_ratio()
    return decimal.Decimal(top) / bottom
