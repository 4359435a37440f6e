"""The formulas of densities and their selectors: sums over every sample, and every pair."""

import math

import numpy as np
from numpy.polynomial import hermite_e, legendre
from numpy.testing import assert_allclose, assert_array_equal
from reference import COMPACT
from scipy import optimize, special

import kernsmooth_core as ks

L = np.longdouble
AREAS = {
    "epanechnikov": L(4) / 3,
    "tricube": L(81) / 70,
    "biweight": L(16) / 15,
    "triweight": L(32) / 35,
    "triangular": 1,
    "uniform": 2,
}
NODES, WEIGHTS = legendre.leggauss(48)


def log_kernel(kernel, u):
    u = np.abs(np.asarray(u, L))
    if kernel == "gaussian":
        return -u * u / 2 - np.log(2 * np.pi) / 2
    if kernel == "exponential":
        return -u - np.log(L(2))
    with np.errstate(divide="ignore"):
        return np.log(COMPACT[kernel](np.minimum(u, 1)) * (u <= 1) / AREAS[kernel])


def shares_of(x, weights):
    weights = np.ones(len(x), L) if weights is None else np.asarray(weights, L)
    return np.asarray(x, L)[weights > 0], weights[weights > 0] / weights.sum()


def images(x, shares, bandwidth, bounds=None, period=None, kernel="gaussian"):
    """With every mirror image or periodic image that can count."""
    ends = [L(end) for end in bounds or () if end is not None]
    if ends:
        x, shares = np.r_[x, 2 * ends[0] - x], np.tile(shares, 2)
        period = 2 * (ends[1] - ends[0]) if len(ends) == 2 else None
    if period:
        turns = 3 + int((73 if kernel == "exponential" else 13) * bandwidth / period)
        x = x if ends else x % period
        x = (x + period * np.arange(-turns, turns + 1, dtype=L)[:, None]).ravel()
        shares = np.tile(shares, 2 * turns + 1)
    return x, shares


def log_density(x, bandwidth, at, kernel="gaussian", weights=None, bounds=None, period=None):
    x, shares = images(*shares_of(x, weights), bandwidth, bounds, period, kernel)
    result = []
    for a in np.atleast_1d(at):
        gaps = x - (L(a) % period if period else L(a))
        gaps = gaps.astype(float).astype(L) if kernel == "uniform" else gaps
        logs = log_kernel(kernel, gaps / bandwidth) + np.log(shares)
        top = logs.max()
        result.append(top + np.log(np.exp(logs - top).sum()) if top > -np.inf else top)
    return np.array(result) - np.log(L(bandwidth))


def cdf(x, bandwidth, at, kernel="gaussian", weights=None):
    x, shares = shares_of(x, weights)
    result = []
    for a in at:
        u = (L(a) - x) / bandwidth
        if kernel == "gaussian":
            result.append(shares @ special.ndtr(u.astype(float)))
            continue
        if kernel == "exponential":
            tails = np.exp(-np.abs(u)) / 2
            result.append(shares @ np.where(u < 0, tails, 1 - tails))
            continue
        near = np.abs(u) < 1
        room = (1 - np.abs(u[near, None])) / 2
        nodes, weights = legendre.leggauss(6)
        tails = (np.exp(log_kernel(kernel, 1 - room * (1 + nodes))) * room) @ weights
        result.append(shares[u >= 1].sum() + shares[near] @ np.where(u[near] < 0, tails, 1 - tails))
    return np.array(result)


def rule(edges):
    """Gauss-Legendre nodes and weights between each two edges."""
    half = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (1 + NODES)).ravel(), (half * WEIGHTS).ravel()


def corrected(x, bandwidth, a, kernel, bounds, boundary, weights=None):
    """The estimate with the linear boundary kernel or by local likelihood, before rescaling."""
    x, shares = shares_of(x, weights)
    u = (x - a) / bandwidth
    terms = shares * np.exp(log_kernel(kernel, u)) / bandwidth
    if not terms.sum():
        return 0.0
    reach = {"gaussian": 40, "exponential": 45 * max(1 + np.abs(u).min(), 4)}.get(kernel, 1)
    lower = -reach if bounds[0] is None else max((bounds[0] - a) / bandwidth, -reach)
    upper = reach if bounds[1] is None else min((bounds[1] - a) / bandwidth, reach)
    v, dv = rule(np.r_[np.linspace(lower, 0, 9)[:-1], np.linspace(0, upper, 9)])
    logs = log_kernel(kernel, v).astype(float)
    if boundary == "linear":
        a0, a1, a2 = (np.exp(logs) * v**j @ dv for j in range(3))
        return float(max(terms @ (a2 - a1 * u) / (a0 * a2 - a1**2), 0))
    mean = float(terms @ u / terms.sum())

    def excess(slope):
        tilted = np.exp(logs + slope * v - (logs + slope * v).max()) * dv
        return tilted @ v / tilted.sum() - mean

    if excess(-300) * excess(300) > 0:
        return 0.0
    slope = optimize.brentq(excess, -300, 300, xtol=1e-14)
    return float(terms.sum() * np.exp(-special.logsumexp(logs + slope * v, b=dv)))


def pair_sum(x, weights, bandwidth, order=0):
    """The sum over all i and j of their shares times a derivative of the normal density."""
    x, shares = (part.astype(float) for part in shares_of(x, weights))
    u = np.subtract.outer(x, x) / bandwidth
    u = np.clip(u, -40, 40)
    terms = hermite_e.hermeval(u, [0] * order + [1]) * np.exp(-u * u / 2)
    return shares @ terms @ shares / (math.sqrt(2 * math.pi) * bandwidth ** (order + 1))


def lscv_score(x, weights, h):
    own = float((shares_of(x, weights)[1] ** 2).sum())
    others = pair_sum(x, weights, h) - own / (math.sqrt(2 * math.pi) * h)
    return pair_sum(x, weights, h * math.sqrt(2)) - 2 * others / (1 - own)


def mlcv_score(x, weights, h):
    x, shares = (part.astype(float) for part in shares_of(x, weights))
    logs = log_kernel("gaussian", np.subtract.outer(x, x) / h).astype(float) + np.log(shares)
    np.fill_diagonal(logs, -np.inf)
    return -shares @ (special.logsumexp(logs, axis=1) - np.log((1 - shares) * h))


def sheather_jones_image(x, h):
    n, quartiles = len(x), np.diff(np.quantile(x, [0.25, 0.75]))[0] / 1.349
    spread = min(np.std(x, ddof=1), quartiles or np.inf)
    ratio = pair_sum(x, None, 1.24 * spread * n ** (-1 / 7), 4)
    ratio /= -pair_sum(x, None, 1.23 * spread * n ** (-1 / 9), 6)
    curvature = pair_sum(x, None, 1.357 * ratio ** (1 / 7) * h ** (5 / 7), 4) * n / (n - 1)
    return (2 * math.sqrt(math.pi) * n * curvature) ** -0.2


def isj_image(x, h):
    f = -pair_sum(x, None, math.sqrt(2) * h, 14)
    for r in range(6, 1, -1):
        above = 2 * (1 + 2 ** (-r - 0.5)) * special.factorial2(2 * r - 1)
        t = (above / (3 * math.sqrt(2 * math.pi) * len(x) * f)) ** (2 / (3 + 2 * r))
        f = (-1) ** r * pair_sum(x, None, math.sqrt(2 * t), 2 * r)
    return (2 * math.sqrt(math.pi) * len(x) * f) ** -0.2


def log_weights(x, bandwidth, a, kernel="gaussian", weights=None):
    gaps = x.astype(np.longdouble) - a
    if isinstance(bandwidth, ks.Neighbors):
        distances = np.sqrt((gaps**2).sum(axis=1))
        logs = log_kernel(kernel, distances / np.sort(distances)[bandwidth.size - 1])
    else:
        logs = log_kernel(kernel, gaps / bandwidth).sum(axis=1)
    return logs if weights is None else logs + np.log(weights.astype(np.longdouble))


def assert_keeps_promise(kde, at, logs, rows=slice(None)):
    """Against the logarithms of the formula at some of the queries."""
    result, empty = kde.logpdf(at)[rows], logs == -np.inf
    assert_array_equal(result == -np.inf, empty)
    assert_allclose(result[~empty], logs[~empty].astype(float), rtol=1e-14, atol=1e-10)
    assert_allclose(kde.pdf(at)[rows], np.exp(logs).astype(float), rtol=1e-10, atol=1e-307)
