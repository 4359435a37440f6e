"""Seeded calls that between them take every path, through every entry point.

Each maker gives the arrays that the call reads, by name, and a function of those.
"""

import numpy as np
import table
from designs import DESIGNS
from reference import COMPACT, KERNELS

import kernsmooth_core as ks

QUIET = {"undefined": "nan", "workers": 1}


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def positions(rng, n):
    """With about one sample to a unit."""
    x = pick(
        rng,
        np.arange(1.0 * n),
        np.flatnonzero(rng.random(3 * n) < 0.8)[:n] * 1.0,
        np.sort(rng.uniform(0, n, n)),
        np.sort(rng.uniform(0, n, n)).round(),
        np.sort(pick(rng, *DESIGNS)(rng, n, 30)) * 30,
    )
    return np.resize(x, n) if rng.random() < 0.8 else rng.permutation(np.resize(x, n))


def series(rng, most=12_000):
    """The arrays, the bandwidth and the options that every function along one axis takes."""
    n = min(pick(rng, 70, 700, 2048, 5120, 12_000), most)
    x = positions(rng, n)
    arrays = {"x": x, "y": np.sin(x / 50) + rng.normal(size=n)}
    if rng.random() < 0.3:
        arrays["weights"] = rng.uniform(0.5, 2, n) * (rng.random(n) > pick(rng, 0, 0.1))
    if rng.random() < 0.4:
        at = pick(rng, x, x[::7] + 0.5, np.linspace(x.min() - 99, x.max() + 99, n), x[5:6])
        arrays["at"] = at if rng.random() < 0.8 else rng.permutation(at)
    options = {"kernel": pick(rng, *KERNELS, *("gaussian", "uniform", "exponential") * 2)}
    options["side"] = pick(rng, "both", "both", "past")
    bandwidth = pick(rng, 0.2, 3.0, 9.0, 20.0, 150.0, 1000.0)
    if rng.random() < 0.15:
        bandwidth = ks.Neighbors(int(min(bandwidth + 2, n // 2)))
    return arrays, bandwidth, options


def as_users_hold_them(rng, arrays, bandwidth, options):
    n = len(arrays["y"])
    if rng.random() < 0.2:
        arrays["by"] = pick(rng, np.arange(n) * 3 // n, rng.integers(3, size=n))
    if rng.random() < 0.15:
        arrays["y"][rng.random(n) < 0.05], options["nan_policy"] = np.nan, "omit"
    if rng.random() < 0.1:
        arrays["x"] = arrays["x"].astype(pick(rng, np.int64, np.float32))
    elif rng.random() < 0.1:
        del arrays["x"]
        options["x"] = None
    elif rng.random() < 0.25 and options["side"] == "both" and np.isscalar(bandwidth):
        options["period"] = 30 * bandwidth


def smooth(rng):
    arrays, bandwidth, options = series(rng)
    options["degree"] = pick(rng, 0, 0, 1, 1, 1, 2, 3)
    options["derivative"] = int(options["degree"] > 0 and rng.random() < 0.1)
    options["extrapolate"] = bool(rng.random() < 0.3)
    as_users_hold_them(rng, arrays, bandwidth, options)
    return arrays, lambda **held: ks.smooth(bandwidth=bandwidth, **held, **options, **QUIET)


def even(rng):
    options = {"kernel": pick(rng, "gaussian", "uniform"), "degree": int(rng.integers(2))}
    options |= QUIET | {"side": pick(rng, "both", "past"), "bandwidth": pick(rng, 3.0, 9.0, 20.0)}
    arrays = {"x": np.arange(5120.0), "y": rng.normal(size=5120)}
    return arrays, lambda **held: ks.smooth(**held, **options)


def variances(rng):
    arrays = {"x": positions(rng, 5120), "at": np.linspace(0, 5120, 5120)}
    return arrays, lambda x, at: ks.Regression(x, x, 20, **QUIET).effective_samples(at)


def columns(rng):
    arrays, bandwidth, options = series(rng, 700)
    arrays["y"] = rng.normal(size=(len(arrays["x"]), 8))
    if rng.random() < 0.5:
        arrays["y"][arrays["y"] > 2], options["nan_policy"] = np.nan, "omit"
    return arrays, lambda **held: ks.smooth(bandwidth=bandwidth, **held, **options, **QUIET)


def columns_with_holes(rng):
    arrays = {"x": np.sort(positions(rng, 700)), "y": rng.normal(size=(700, 8))}
    arrays["y"][arrays["y"] > 2] = np.nan
    options = QUIET | {"bandwidth": pick(rng, 1.0, 3.0), "degree": int(rng.integers(2))}
    return arrays, lambda **held: ks.smooth(**held, **options, nan_policy="omit")


def iterated(rng):
    """Counts, and robust passes."""
    arrays, bandwidth, options = series(rng, 700)
    if options["side"] == "both" and rng.random() < 0.3:
        options["robust"] = 2
        arrays["y"] = np.maximum(arrays["y"], pick(rng, -9, 1))  # with constant stretches
    else:
        arrays["y"] = 1.0 * pick(rng, arrays["y"] > 0, arrays["x"] > np.median(arrays["x"]))
        options |= {"family": pick(rng, "binomial", "poisson"), "degree": pick(rng, 1, 1, 2)}
        options["extrapolate"] = bool(rng.random() < 0.5)
    as_users_hold_them(rng, arrays, bandwidth, options)
    return arrays, lambda **held: ks.smooth(bandwidth=bandwidth, **held, **options, **QUIET)


def clusters(rng):
    x = rng.normal(size=(2048, 2)) + 1e4 * rng.integers(2, size=(2048, 1))
    arrays = {"x": x, "y": rng.normal(size=2048), "at": x[::-1].copy()}
    return arrays, lambda **held: ks.smooth(bandwidth=2, **held, **QUIET)


def lines(rng):
    arrays, bandwidth, options = series(rng, 700)
    options |= QUIET | {"bandwidth": pick(rng, bandwidth, 150.0), "degree": 1, "q": 0.3}
    return arrays, lambda **held: ks.quantile(**held, **options)


def separated(rng):
    arrays = {"x": np.sort(positions(rng, 700)), "y": 1.0 * (np.arange(700) > 350)}
    options = QUIET | {"bandwidth": 9, "family": "binomial", "extrapolate": True}
    return arrays, lambda **held: ks.smooth(**held, **options)


def statistic(rng):
    degree, median = pick(rng, 0, 0, 1), rng.random() < 0.5
    arrays, bandwidth, options = series(rng, 700 if degree else 5120)
    as_users_hold_them(rng, arrays, bandwidth, options)
    function, level = (ks.quantile, {"q": 0.5}) if median else (ks.std, {})
    options |= level | QUIET | {"bandwidth": bandwidth, "degree": degree}
    return arrays, lambda **held: function(**held, **options)


def feature(rng):
    """Sums and second moments, the rules of a window, and the causal default."""
    arrays, bandwidth, options = series(rng, 5120)
    as_users_hold_them(rng, arrays, bandwidth, options)
    function = pick(rng, ks.smooth, ks.std, ks.sum, ks.cov, ks.corr)
    options |= QUIET | {"bandwidth": bandwidth, "min_samples": pick(rng, 1, 1, 4)}
    if function in (ks.cov, ks.corr):
        arrays["z"] = rng.normal(size=len(arrays["y"]))
    elif "x" in options and "nan_policy" not in options:
        arrays["y"] = rng.normal(size=(len(arrays["y"]), 3))
    if function in (ks.std, ks.cov):
        options["ddof"] = pick(rng, 0, 1)
    if options["side"] == "past":
        options["closed"] = pick(rng, "both", "left")
        if function in (ks.smooth, ks.std) and rng.random() < 0.3:
            options["bandwidth"] = "auto"
    if "by" in arrays and "at" in arrays:
        arrays["at_by"] = rng.integers(4, size=len(arrays["at"]))
    return arrays, lambda **held: function(**held, **options)


def swept(rng):
    arrays = {"x": np.sort(positions(rng, 700)), "y": rng.normal(size=700)}
    options = QUIET | {"kernel": "exponential", "side": "past", "closed": pick(rng, "both", "left")}
    function, by = pick(rng, ks.sum, ks.std), rng.integers(9, size=700)
    return arrays, lambda **held: function(bandwidth=30, by=by, **held, **options)


def default_curve(rng):
    arrays, _, options = series(rng, pick(rng, 70, 700, 700, 5120))
    x, y = arrays["x"], arrays["y"]
    y += pick(rng, 0, 0, 9) * np.sign(np.sin(x / pick(rng, 5, 40)))
    arrays["y"] = pick(rng, y, y, y.round(), y[np.arange(len(y)) // 3], y + 9 * (x % 7 < 1))
    options |= {"side": "both", "derivative": pick(rng, 0, 0, 0, 1, 2)}
    options |= pick(rng, {}, {}, {"robust": 1}, {"degree": 2}, {"family": "poisson"})
    if "family" in options:
        arrays["y"] = np.abs(y).round()
    as_users_hold_them(rng, arrays, 3.0, options)
    return arrays, lambda **held: ks.smooth(**held, **options, **QUIET)


def chosen(rng):
    arrays, _, _ = series(rng, 700)
    arrays.pop("at", None)
    return arrays, pick(
        rng,
        lambda **held: ks.std(**held, **QUIET),
        lambda **held: ks.regression_bandwidth(**held, workers=1),
        lambda y, **held: ks.density_bandwidth(**held, workers=1),
        lambda y, **held: ks.Density(**held, workers=1),
    )


def kept(rng):
    arrays, bandwidth, options = series(rng, 5120)
    arrays.setdefault("at", arrays["x"] + 0.25)
    options["workers"] = 1

    def regression(at, **held):
        fit = ks.Regression(bandwidth=bandwidth, undefined="nan", **held, **options)
        return fit(at), fit.effective_samples(at), fit.equivalent_weights(at[:2])

    def density(at, y, **held):
        fit = ks.Density(bandwidth=bandwidth, kernel=options["kernel"], workers=1, **held)
        return fit.logpdf(at), np.isscalar(bandwidth) and fit.cdf(at)

    def groups(at, **held):
        by = np.arange(len(held["y"])) % 3
        return ks.Regression(bandwidth=bandwidth, undefined="nan", by=by, **held, **options)(at)

    return arrays, pick(rng, regression, density, groups)


def stream(rng):
    arrays, bandwidth, options = series(rng, 5120)
    kernel = options["kernel"] if np.isscalar(bandwidth) else pick(rng, *COMPACT)
    y, degree = arrays["y"], int(rng.integers(4))
    y[rng.random(len(y)) < pick(rng, 0, 0.05)] = np.nan

    def call(x, y, by):
        fit = ks.Stream(bandwidth, kernel=kernel, degree=degree, nan_policy="omit", workers=1)
        return [fit.update(x[half], y[half], by[half]) for half in (np.s_[:50], np.s_[50:])]

    by = rng.integers(pick(rng, 1, 3), size=len(y))
    return {"x": np.sort(arrays["x"]), "y": y, "by": by}, call


def from_c(rng):
    arrays, bandwidth, options = series(rng, 5120)
    arrays["groups"] = rng.integers(3, size=len(arrays["x"]))

    def streamed(x, y, groups, **_):
        with table.Stream(bandwidth, **options) as fit:
            return fit.status or fit.update(x, y, groups)

    def planned(x, y, at=None, weights=None, **_):
        with table.Plan(x, y, bandwidth, weights, **options) as plan:
            return plan.status or plan(x if at is None else at)

    if options["side"] == "both":
        options |= {"robust": pick(rng, 0, 0, 2), "period": pick(rng, None, None, 900.0)}
    given = options | {"bandwidth": bandwidth}
    degree = int(len(arrays["x"]) <= 700)  # a quantile's line takes a pass over each window
    return arrays, pick(
        rng,
        streamed,
        planned,
        lambda groups, **held: table.smooth(**held, **given),
        lambda groups, **held: table.statistic(**held, **given),
        lambda groups, **held: table.statistic(**held, **given, level=0.3, degree=degree),
        lambda at=None, **held: table.smooth_groups(**held, **given),
        lambda at=arrays["x"][:9], **held: table.smooth_groups_at(**held, **given, count=3, at=at),
        lambda x, weights=None, **_: table.density(x, bandwidth, x, weights),
    )


def scattered(rng):
    n, axes = pick(rng, 70, 700, 2048), pick(rng, 2, 2, 3)
    arrays = {"x": rng.normal(size=(n, axes)), "y": rng.normal(size=n)}
    arrays["at"] = rng.normal(size=(n if axes == 2 else 99, axes))
    if rng.random() < 0.3:
        arrays["weights"] = rng.uniform(0.5, 2, n)
    options = {"kernel": pick(rng, *KERNELS[:1] * 12, *KERNELS), "degree": int(rng.integers(2))}
    bandwidth = pick(rng, 0.3, 1.0, 1.0, ks.Neighbors(20))
    if rng.random() < 0.2:
        widths = [bandwidth] * axes if np.isscalar(bandwidth) else bandwidth
        return arrays, lambda **held: table.smooth_nd(bandwidths=widths, **held, **options)
    if n < 99 and rng.random() < 0.5:
        arrays["y"], options["family"] = 1.0 * (arrays["y"] > 0), "binomial"
    return arrays, lambda **held: ks.smooth(bandwidth=bandwidth, **held, **options, **QUIET)


def grid(rng):
    shape = pick(rng, (1500,), (30, 40), (7, 150), (9, 10, 11))
    arrays = {"values": rng.normal(size=shape), "side": np.sort(rng.uniform(0, 99, shape[-1]))}
    arrays["values"][rng.random(shape) < pick(rng, 0, 0.1, 0.95)] = np.nan
    if rng.random() < 0.3:
        arrays["weights"] = rng.uniform(0.5, 2, shape)
    options = {"kernel": pick(rng, "gaussian", *KERNELS), "degree": int(rng.integers(2))}
    options |= QUIET | {"bandwidth": pick(rng, 1.5, 9.0), "nan_policy": "omit"}

    def call(side, **held):
        return ks.smooth_grid(coords=[None] * (len(shape) - 1) + [side], **held, **options)

    return arrays, call


MAKERS = [smooth] * 8 + [statistic] * 4 + [even, columns, iterated, iterated, kept, stream, from_c]
MAKERS += [scattered, grid, variances, default_curve, default_curve, swept, separated]
MAKERS += [clusters, lines, columns_with_holes] + [feature] * 4


def any_call(rng):
    return (chosen if rng.random() < 0.01 else pick(rng, *MAKERS))(rng)
