"""Every entry point against every option, as docs/options.md lists them."""

import inspect
import itertools
from pathlib import Path

import numpy as np
import pytest
import table
from numpy.testing import assert_allclose
from scipy.special import expit

import kernsmooth_core as ks

pytestmark = pytest.mark.numerical

PAGE = (Path(__file__).parents[1] / "docs" / "options.md").read_text("utf-8").replace("`", "")
(HEAD, _, *ROWS), (_, _, *CLASHES) = (
    [[cell.strip() for cell in line.split("|")[1:-1]] for line in block.splitlines()]
    for block in PAGE.split("\n\n")
    if block.startswith("|")
)
CELLS = {(entry, row[0]): cell for row in ROWS for entry, cell in zip(HEAD, row, strict=True)}
OPTIONS, ENTRIES = [row[0] for row in ROWS], HEAD[1:]
REFUSED_PAIRS = [{one, other} for one, others, _ in CLASHES for other in others.split(", ")]
N, LEVEL = 150, 0.3141


def arguments(names):
    """The rows and options of a call. They leave every estimate well defined."""
    rng = np.random.default_rng(0)
    x, columns = np.sort(rng.uniform(0, 10, N)), 2 if "Columns of y" in names else 1
    y = np.sin(x) + 0.2 * rng.standard_t(2, (columns, N))
    y = (rng.poisson(np.exp(2 + np.sin(x)), y.shape) + 1.0 if "family" in names else y).T
    if "Columns of x" in names:
        x = np.c_[x, rng.uniform(0, 3, N)]
    at = x[20:140:13][::-1] + 0.01
    if 'nan_policy="omit"' in names:
        y[rng.random(y.shape) < 0.1] = np.nan
    given = {
        "at": {"at": at},
        "weights": {"weights": rng.integers(6, size=N) / 3},
        "Neighbors": {"bandwidth": ks.Neighbors(30)},
        "by": {"by": rng.integers(2, size=N)},
        'side="past"': {"side": "past"},
        "period": {"period": 7.0},
        "robust": {"robust": 2},
        "family": {"family": "poisson"},
        "derivative": {"derivative": 1},
        'nan_policy="omit"': {"nan_policy": "omit"},
    }
    call = {
        "x": x,
        "y": y if columns > 1 else y[:, 0].copy(),
        "bandwidth": 3.0,
        "kernel": "tricube",
    }
    return call | {key: value for name in names for key, value in given.get(name, {}).items()}


def window(x, a, bandwidth, side, period):
    """The offsets of the samples and their images, the kernel there, its volume, and their rows."""
    turns = np.arange(-3, 4) * period if period else [0]
    gaps, rows = np.vstack([x - a + turn for turn in turns]), np.tile(np.arange(len(x)), len(turns))
    if side == "past":
        gaps, rows = gaps[gaps[:, 0] <= 0], rows[gaps[:, 0] <= 0]
    if isinstance(bandwidth, ks.Neighbors):
        distances = np.linalg.norm(gaps, axis=1)
        width = max(np.sort(distances)[: bandwidth.size].max(initial=0), 1e-300)
        u, area = distances[:, None] / width, [81 / 70, 81 * np.pi / 220][x.shape[1] - 1]
    else:
        width, u, area = bandwidth, np.abs(gaps) / bandwidth, (81 / 70) ** x.shape[1]
    kernel = ((1 - np.minimum(u, 1) ** 3) ** 3).prod(axis=1)
    return gaps, kernel, area * width ** x.shape[1], rows


def local_line(gaps, y, w, family):
    """Its height and its slopes, on the scale of y. NaN if few samples have weight."""
    if np.count_nonzero(w) < 8:
        return np.full(1 + gaps.shape[1], np.nan)
    design, y, w = np.c_[np.ones(len(y)), gaps][w > 0], y[w > 0], w[w > 0]
    terms = np.linalg.solve((design.T * w) @ design, design.T @ (w * (np.log(y) if family else y)))
    for _ in range(30 if family else 0):
        means = np.exp(design @ terms)
        terms += np.linalg.solve((design.T * w * means) @ design, design.T @ (w * (y - means)))
    return np.exp(terms[0]) * np.r_[1, terms[1:]] if family else terms


def slow_series(kind, x, y, w, at, bandwidth, side, period, robust, family, derivative):
    def answer(a, shares, order):
        gaps, kernel, volume, rows = window(x, a, bandwidth, side, period)
        values, weights = y[rows], kernel * (w * shares)[rows]
        if kind == "mean":
            line = local_line(gaps, values, weights, family)
            return line[1:] if order else line[:1]
        if kind == "density" or not weights.any():
            return [weights.sum() / w.sum() / volume if kind == "density" else np.nan]
        if kind == "std":
            return [np.sqrt(np.cov(values, aweights=weights, ddof=0))]
        ranks = np.argsort(values)
        return [values[ranks][np.searchsorted(weights[ranks].cumsum(), LEVEL * weights.sum())]]

    x, y, w, shares = x[w > 0], y[w > 0], w[w > 0], 1.0
    for _ in range(robust):
        sizes = np.abs(y - np.ravel([answer(a, shares, 0) for a in x]))
        shares = (1 - np.minimum(sizes / (6 * np.median(sizes)), 1) ** 2) ** 2
    return np.array([answer(a, shares, derivative) for a in at])


def slow(kind, x, y, bandwidth, at=None, weights=None, by=None, side="both", period=None,
         robust=0, family=None, derivative=0, **_):  # fmt: skip
    """By query, group, slope and column."""
    x, y, labels = x.reshape(N, -1), y.reshape(N, -1), np.zeros(N) if by is None else by
    w, slopes = np.ones(N) if weights is None else weights, x.shape[1] if derivative else 1
    out = np.empty(
        (N, 1, slopes, y.shape[1])
        if at is None
        else (len(at), len(set(labels)), slopes, y.shape[1])
    )
    for group, column in itertools.product(range(len(set(labels))), range(y.shape[1])):
        rows = labels == group
        queries, place = (
            (x[rows], (rows, 0)) if at is None else (at.reshape(len(at), -1), (..., group))
        )
        series = x[rows], y[rows, column], (w * ~np.isnan(y[:, column]))[rows], queries
        found = slow_series(kind, *series, bandwidth, side, period, robust, family, derivative)
        np.moveaxis(out, (2, 3), (0, 1))[:, column][(slice(None), *place)] = found.T
    return out


def regression(at=None, **call):
    return ks.Regression(**call, undefined="nan", extrapolate=True)(at)


def density(x, y, at=None, by=None, **call):
    if y.ndim > 1:
        raise TypeError("Density takes no y.")
    kde = ks.Density((x.T + 0 * y).T, by=by, **call)
    found = kde.pdf(x if at is None else at)
    return found[np.arange(N), by] if at is None and by is not None else found


def stream(x, y, by=None, side="past", weights=None, **call):
    fit = ks.Stream(**call)
    parts = np.split(np.arange(N), [40, 41])
    given = {name: v for name, v in (("by", by), ("weights", weights)) if v is not None}
    found = [fit.update(x[i], y[i], **{name: v[i] for name, v in given.items()}) for i in parts]
    return np.concatenate(found)


def in_c(function):
    """For a function that returns the status and the answers. C lacks some arguments."""

    def call(by=None, nan_policy=None, **given):
        takes = inspect.signature(function).parameters
        planar = given["x"].ndim > 1 and function is not c_smooth
        if nan_policy or planar or given["y"].ndim > 1 or (by is not None and "by" not in takes):
            raise TypeError("The C function has no such argument.")
        status, out = function(**given, **({"by": by} if "by" in takes else {}), extrapolate=True)
        if status < 0:
            assert status == table.BAD_OPTION
            raise ValueError(table.API.status_name(status))
        return out

    return call


def c_smooth(x, y, bandwidth, at=None, **call):
    if x.ndim == 1:
        return table.smooth(x, y, bandwidth, at, **call)
    widths = bandwidth if isinstance(bandwidth, ks.Neighbors) else [bandwidth] * 2
    return table.smooth_nd(x, y, widths, x if at is None else at, **call)


def c_plan(at=None, derivative=0, **call):
    with table.Plan(**call) as plan:
        return (
            (plan.status, None)
            if plan.status
            else plan(call["x"] if at is None else at, derivative)
        )


def c_groups(by, at=None, **call):
    groups = np.zeros(N, np.int64) if by is None else by.astype(np.int64)
    if at is None:
        return table.smooth_groups(groups=groups, **call)
    return table.smooth_groups_at(groups=groups, count=groups.max() + 1, at=at, **call)


def c_stream(x, y, by, **call):
    with table.Stream(**call) as fit:
        return (
            (fit.status, None)
            if fit.status
            else fit.update(x, y, by if by is None else by.astype(np.int64))
        )


CALLS = {
    "smooth": ("mean", lambda **call: ks.smooth(**call, undefined="nan", extrapolate=True)),
    "Regression": ("mean", regression),
    "quantile": (
        "quantile",
        lambda **call: ks.quantile(q=LEVEL, degree=0, undefined="nan", **call),
    ),
    "std": ("std", lambda **call: ks.std(degree=0, undefined="nan", **call)),
    "Density": ("density", density),
    "Stream": ("mean", stream),
    "C smooth": ("mean", in_c(c_smooth)),
    "C plan": ("mean", in_c(c_plan)),
    "C groups": ("mean", in_c(c_groups)),
    "C quantile": ("quantile", in_c(lambda **call: table.statistic(level=LEVEL, degree=0, **call))),
    "C density": (
        "density",
        in_c(lambda x, y, at=None, **call: table.density(x, at=x if at is None else at, **call)),
    ),
    "C stream": ("mean", in_c(c_stream)),
}


@pytest.mark.parametrize("entry", ENTRIES)
@pytest.mark.parametrize("option", OPTIONS)
def test_an_option_alone_and_with_each_other(entry, option):
    kind, function = CALLS[entry]
    if CELLS[entry, option] != "yes":
        assert f"\n{CELLS[entry, option]}. " in PAGE
        with pytest.raises((TypeError, ValueError)):
            function(**arguments({option}))
        return
    for other in OPTIONS[OPTIONS.index(option) :]:
        call = arguments(names := {option, other})
        if CELLS[entry, other] != "yes" or names in REFUSED_PAIRS:
            with pytest.raises((TypeError, ValueError)):
                function(**call)
            continue
        expected = slow(kind, **call | ({"side": "past"} if "stream" in entry.lower() else {}))
        found = np.reshape(function(**call), expected.shape)
        known = np.isfinite(expected)
        assert known.mean() > 0.6
        assert_allclose(found[known], expected[known], rtol=1e-7, atol=1e-8, err_msg=other)


@pytest.mark.parametrize("derivative", [0, 1, 2])
def test_the_logistic_link_from_c(derivative):
    rng = np.random.default_rng(0)
    x, trials = rng.uniform(-3, 3, 500), rng.integers(1, 9, 500) * 1.0
    y, options = rng.binomial(trials.astype(int), expit(x)), {"degree": 2, "family": "binomial"}
    expected = ks.smooth(x, y, 1, trials=trials, derivative=derivative, **options)
    found = table.smooth(x, y / trials, 1, None, trials, derivative, **options)
    assert_allclose(found[1], expected, rtol=0, atol=1e-10)
