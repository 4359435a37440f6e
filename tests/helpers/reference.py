"""The defining formulas, slow and in high precision. They share no code with the package."""

import math
from fractions import Fraction
from typing import NamedTuple

import mpmath
import numpy as np

COMPACT = {
    "epanechnikov": lambda u: 1 - u**2,
    "tricube": lambda u: (1 - u**3) ** 3,
    "biweight": lambda u: (1 - u**2) ** 2,
    "triweight": lambda u: (1 - u**2) ** 3,
    "triangular": lambda u: 1 - u,
    "uniform": lambda u: 1 + 0 * u,
}
DECAYING = ("gaussian", "exponential")
KERNELS = ("gaussian", *COMPACT, "exponential")
WINDOWS = dict.fromkeys(COMPACT, 1) | {"gaussian": 12, "exponential": 72}
KEPT = 1e11 * np.finfo(np.longdouble).eps  # of a column, that orthogonalising must leave


class Answer(NamedTuple):
    value: float  # NaN if least squares does not determine it
    allowed: float  # the error that the accuracy promise allows
    variance: float  # the sum of the value's squared equivalent weights
    weights: np.ndarray | None = None  # the equivalent weights of the rows
    blur: float = 0.0  # what the rounding of the inputs may change, against their sizes


UNDEFINED = Answer(math.nan, 0.0, math.inf)


def difference(x, a):
    """Only the result is rounded. Nothing here needs a long double to be wider than a double."""
    if x.dtype.kind in "iu" and isinstance(a, int | np.integer):
        return (x.astype(object) - int(a)).astype(np.longdouble)
    return x.astype(np.longdouble) - np.longdouble(a)


def in_bandwidths(gap, bandwidth):
    """With a bandwidth of 0, all but the ties are infinitely far."""
    with np.errstate(all="ignore"):
        return np.where(gap == 0, 0, np.abs(gap) / np.longdouble(bandwidth))


def log_decays(kernel, x, gap, bandwidth):
    """The logarithm of the kernel over that at the nearest sample, with no cancellation far off."""
    if not (len(x) and bandwidth):
        return np.zeros(len(x), np.longdouble)
    nearest = np.abs(gap).argmin()
    beyond, near = difference(x, x[nearest]) / bandwidth, gap[nearest] / bandwidth
    if kernel == "gaussian":
        return -beyond * (beyond / 2 + near)
    return -np.where(
        np.sign(gap) * np.sign(near) > 0,
        np.sign(near) * beyond,
        np.abs(gap) / bandwidth - abs(near),
    )


def formula(
    x, y, bandwidth, a, *, kernel=None, degree=1, derivative=0, weights=None, side="both",
    period=None, robustness=1,
):  # fmt: skip
    """Weighted least squares at one query, over every sample.

    The bandwidth is a number, or has the `size` of nearest neighbours. The `robustness` weights
    multiply the others once the neighbours are counted.
    """
    x, y = np.asarray(x), np.asarray(y, np.longdouble)
    weights = np.ones(len(x)) if weights is None else np.asarray(weights, float)
    k = None if np.isscalar(bandwidth) else bandwidth.size
    k = math.floor(k * np.count_nonzero(weights) + 1e-7) if isinstance(k, float) else k
    kernel = kernel or ("tricube" if k else "gaussian")
    place, robustness = np.arange(len(x)), np.broadcast_to(robustness, len(x))
    given, gap = x, difference(x, a)
    if period:
        turns = 5 + int(max(WINDOWS[kernel] + 1, 13) * (0.5 if k else bandwidth / period))
        x = x - period * np.round((x.astype(np.longdouble) - a) / period)
        shifts = period * np.arange(-turns, turns + 1, dtype=np.longdouble)[:, None]
        x, gap = (x + shifts).ravel(), (difference(x, a) + shifts).ravel()
        place = np.tile(place, 2 * turns + 1)
    for i in np.flatnonzero(gap == 0) if period else ():  # an image may only round to the query
        rest = (_fraction(given[place[i]]) - _fraction(a)) / _fraction(period)
        gap[i] = float(rest - round(rest)) * period
    if kernel == "uniform":  # its edge is up to the rounding of the distance
        gap = gap.astype(float).astype(np.longdouble)
    rows = (weights[place] > 0) & ((gap <= 0) | (side == "both"))
    if k and rows.any():
        bandwidth = np.sort(np.abs(gap[rows]))[:k][-1]
    u = in_bandwidths(gap, bandwidth if rows.any() else 1)
    weights = (weights * robustness)[place].astype(np.longdouble)
    rows &= weights > 0
    if kernel in DECAYING:
        rows &= u < 1e150
        level = np.log(weights[rows]) + log_decays(kernel, x[rows], gap[rows], bandwidth)
    else:
        rows &= u <= 1 if kernel == "uniform" else u < 1
        level = np.log(weights[rows]) + np.log(COMPACT[kernel](u[rows]))
    if not rows.any():
        return UNDEFINED
    supported = rows
    size, place, x, gap, u = len(y), place[rows], x[rows], gap[rows], u[rows]
    y = y[place]
    _, first, group = np.unique(x, return_index=True, return_inverse=True)
    if len(first) <= degree:
        # Adding t**k times this polynomial changes no residual, so it must not change the answer.
        free = np.polynomial.polynomial.polyfromroots(gap[first])
        if free[max(derivative - (degree - len(first)), 0) : derivative + 1].any():
            return UNDEFINED
        degree = len(first) - 1
    heaviest = np.full(len(first), -np.inf, np.longdouble)
    np.maximum.at(heaviest, group, level)
    scale = np.sort(heaviest)[-degree - 1]
    rows = level - scale > -(600 if kernel == "exponential" else 300)
    fit = (gap[rows], level[rows] - level.max(), degree)
    with np.errstate(all="ignore"):  # an overflow fails its checks
        solved = _long_double_weights(*fit, derivative)
    blur = 0
    if solved is None:
        if degree > 1:  # the fit may rest on the distances within pairs of near ties
            blur = 1e-15 * np.ptp(gap[rows]) / np.diff(np.unique(gap[rows])).min()
        exact = [_fraction(v) - _fraction(a) for v in x[rows]]
        # Samples exp(600) times as heavy as the fit needs are interpolated to 260 digits.
        prior, top = weights[supported], np.zeros(len(first), np.longdouble)
        np.maximum.at(top, group, prior)
        capped = np.log(prior / top[group]) + np.minimum(heaviest[group] - scale, 600)
        solved = _exact_weights(exact, capped[rows], degree, derivative)
    of_value, of_estimate = solved
    y = y[rows]
    base = y[np.argmax(level[rows])]
    # The window, and further while samples still hold a share of the fit.
    counted = np.abs(of_estimate) > 1e-17 * np.abs(of_estimate).sum() / np.abs(of_value).sum()
    inside = u[rows] <= max(WINDOWS[kernel], 1.02 * u[rows][counted].max())
    # With the exponential kernel, a sample beyond it may count by its true weight.
    optional = np.abs(of_estimate * (y - base))[~inside].sum() * (kernel == "exponential")
    y = np.where(inside, y, base)
    value = float(of_estimate @ (y - base) + (0 if derivative else base))
    spread = np.ptp(y) * np.abs(of_estimate).sum()
    if kernel not in (*DECAYING, "uniform"):  # the rounding of u at the edge
        blur += np.average(2e-15 / (1 - u[rows]), weights=np.abs(of_estimate) + 1e-300)
    allowed = float((1e-10 + blur) * spread + 1.001 * optional) + 8 * math.ulp(value) + 1e-28
    shares = np.bincount(place[rows], of_estimate.astype(float), size)
    return Answer(value, allowed, float(min(of_value @ of_value, 1e300)), shares, float(blur))


def _fraction(value):
    return (
        Fraction(int(value))
        if isinstance(value, int | np.integer)
        else Fraction(*value.as_integer_ratio())
    )


def _long_double_weights(gap, level, degree, derivative):
    """Equivalent weights by orthogonal polynomials, or None if those would lose too much."""
    w = np.exp(level)
    width = np.abs(gap).max() or np.longdouble(1)
    t = gap / width
    basis, coefficients = [], []
    for k in range(degree + 1):
        column = t * basis[-1] if k else np.ones_like(t)
        powers = np.roll(coefficients[-1], 1) if k else np.eye(degree + 1, dtype=t.dtype)[0]
        before = w @ column**2
        for other, other_powers in 2 * list(zip(basis, coefficients, strict=True)):
            share = w @ (column * other)
            column, powers = column - share * other, powers - share * other_powers
        after = w @ column**2
        if not after > KEPT * before or after < KEPT * (w @ t**2) * bool(k):
            return None
        basis.append(column / np.sqrt(after))
        coefficients.append(powers / np.sqrt(after))
    return [
        w * sum(c[r] * b for c, b in zip(coefficients, basis, strict=True))
        * (math.factorial(r) / width**r)
        for r in (0, derivative)
    ]  # fmt: skip


def _exact_weights(gap, level, degree, derivative):
    """Equivalent weights from the normal equations, with digits enough for any cancellation."""
    with mpmath.workdps(700):
        w = [mpmath.mpf(math.exp(v)) for v in level]
        width = max(map(abs, gap)) or 1
        t = [
            mpmath.mpf(g.numerator * width.denominator) / (g.denominator * width.numerator)
            for g in gap
        ]
        sums = [mpmath.fdot(w, [v**k for v in t]) for k in range(2 * degree + 1)]
        normal = mpmath.matrix([sums[j : j + degree + 1] for j in range(degree + 1)])
        inverse, found = normal**-1, []
        for r in (0, derivative):
            row = [
                inverse[r, k] * math.factorial(r) / mpmath.mpf(width) ** r
                for k in range(degree + 1)
            ]
            shares = [
                wi * sum(c * v**k for k, c in enumerate(row)) for wi, v in zip(w, t, strict=True)
            ]
            found.append(
                np.array(
                    [mpmath.nstr(+s, 25) if abs(s) > 1e-300 else "0" for s in shares], np.longdouble
                )
            )
        return found


def assert_keeps_promise(result, x, y, bandwidth, at, *, extrapolate=False, rows=None, **options):
    """Hold estimates (all, or those of `rows`) to the accuracy promise. Returns the worst share."""
    worst = 0.0
    for i in range(len(at)) if rows is None else rows:
        answer = formula(x, y, bandwidth, at[i], **options)
        context = f"query {i} at {at[i]!r}: got {result[i]!r}, expected {answer[:3]}"
        if not extrapolate and abs(answer.variance - 4) < 1e-6:
            continue
        if math.isnan(answer.value) or (answer.variance > 4 and not extrapolate):
            assert math.isnan(result[i]), context
        else:
            assert abs(result[i] - answer.value) <= answer.allowed, context
            worst = max(worst, abs(result[i] - answer.value) / answer.allowed)
    return worst
