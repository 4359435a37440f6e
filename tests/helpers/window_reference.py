"""The statistics of a window by their formulas, one query at a time, and tables to try them on."""

import numpy as np
from reference import COMPACT, KERNELS

import kernsmooth_core as ks

FUNCTIONS = {"mean": ks.smooth, "sum": ks.sum, "std": ks.std, "cov": ks.cov, "corr": ks.corr}
FUNCTIONS["median"] = lambda x, y, h, **options: ks.quantile(x, y, 0.5, h, **options)
CLOSED = ("both", "right", "left", "neither")


def window(x, a, row, h, kernel, side, closed):
    """The kernel at each row, and whether the row counts towards `min_samples`."""
    u = np.abs(x - np.longdouble(a)) / h
    inside = np.ones(len(x), bool)
    if side == "past":
        inside = (x < a) | ((x == a) & (np.arange(len(x)) <= row) & (closed in CLOSED[:2]))
    if kernel in COMPACT:
        inside &= (u < 1) | ((u == 1) & (kernel == "uniform") & (closed in CLOSED[::2]))
        return COMPACT[kernel](np.minimum(u, 1)) * inside, inside
    if kernel == "exponential":
        return np.exp(-u) * inside, inside
    return np.exp(-u * u / 2) * inside, inside & (u <= 12)


def statistic(name, k, y, z, ddof):
    """With the error that is allowed."""
    if name == "sum":
        return k @ y, 1e-10 * (k @ np.abs(y)) + 1e-28 * np.abs(y).max(initial=0)
    if not len(k):
        return np.nan, 0
    k, heaviest = k / k.sum(), k.argmax()
    e, f = y - y[heaviest], z - z[heaviest]
    if name == "mean":
        return y[heaviest] + k @ e, 1e-10 * np.ptp(y) + 2e-15 * abs(y[heaviest])
    if name == "median":
        shares, ranked = np.cumsum(k[np.argsort(y)]), np.sort(y)
        return ranked[np.searchsorted(shares, [0.5 - 1e-11, 0.5 + 1e-11])].mean(), 1e-6
    e, f = e - k @ e, f - k @ f
    sizes = np.sqrt([k @ e**2, k @ f**2])
    if name == "corr":
        return k @ (e * f) / sizes.prod() if sizes.all() else np.nan, 3e-10
    free = 2 * k[1:] @ np.cumsum(k)[:-1] + (1 - ddof) * k @ k
    if not free > 1e-15 * (ddof > 1):
        return np.nan, 0
    if name == "std":
        return sizes[0] / np.sqrt(free), 1e-10 * sizes[0] / np.sqrt(free)
    return k @ (e * f) / free, 1e-10 * sizes.prod() / free


def expected(name, x, y, z, h, rows, *, kernel, side, closed, min_samples, **more):
    """At these rows of the result: the values, and the errors that are allowed."""
    at, by, weights = more.get("at"), more.get("by"), more.get("weights")
    weights = np.ones(len(y)) if weights is None else weights
    present = (weights > 0) & np.isfinite(y) & (np.isfinite(z) | (name not in ("cov", "corr")))
    y, z, found = y.astype(np.longdouble), z.astype(np.longdouble), []
    for row in rows:
        own = True if by is None else by == (by if at is None else more["at_by"])[row]
        a, last = (x[row], row) if at is None else (at[row], len(x))
        k, counted = window(x, a, last, h, kernel, side, closed)
        used = (k > 0) & present & own
        found.append(statistic(name, (k * weights)[used], y[used], z[used], more.get("ddof", 0)))
        if not np.any(own) or (min_samples > 1 and (counted & present & own).sum() < min_samples):
            found[-1] = np.nan, 0
    return np.array(found, float).T


def call(name, x, y, z, h, **options):
    options |= {"degree": 0} if name == "mean" else {}
    return FUNCTIONS[name](x, y, *[z] * (name in ("cov", "corr")), h, **options)


def some_table(rng, name, sizes=(1, 2, 9, 60, 700), kernels=KERNELS):
    """Whole x, so that rows lie on the edges of windows; with ties, holes, gaps and groups."""
    n, kernel = rng.choice(sizes), str(rng.choice([*kernels, *["uniform", "exponential"] * 3]))
    steps = [np.ones(n), rng.integers(3, size=n), rng.choice([0, 1, 1, 2, 9], n)][rng.integers(3)]
    x, (y, z) = steps.cumsum() * 1.0, rng.normal(size=(2, n))
    y = [y, y + 1e9, y.round(), y.cumsum() * 1e-7, y * (rng.random(n) < 0.1)][rng.integers(5)]
    options = {"kernel": kernel, "side": str(rng.choice(["past", "past", "both"]))}
    options["closed"] = str(rng.choice(CLOSED)) if options["side"] == "past" else "both"
    options |= {"min_samples": int(rng.choice([1, 1, 2, 5])), "undefined": "nan"}
    if name in ("std", "cov"):
        options["ddof"] = int(rng.choice([0, 1, 1]))
    if rng.random() < 0.3:
        y[1:][rng.random(n - 1) < 0.2], z[1:][rng.random(n - 1) < 0.1] = np.nan, np.nan
        options["nan_policy"] = "omit"
    if rng.random() < 0.3:
        options["weights"] = rng.uniform(0.1, 3, n) * np.r_[1, rng.random(n - 1) < 0.9]
    if rng.random() < 0.3:
        options["by"] = rng.integers(3, size=n) if rng.random() < 0.7 else np.arange(n) * 2 // n
    return x, y, 3 * y - 1e5 + z, float(rng.choice([3, 8, 30, 200])), options
