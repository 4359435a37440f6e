"""Regression and densities in several dimensions, against sums over every sample."""

import pickle

import density_reference
import mpmath
import numpy as np
import pytest
import table
from density_reference import log_weights
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import KERNELS
from scipy import special, stats

import kernsmooth_core as ks
from kernsmooth_core._core import PathRecord

pytestmark = [pytest.mark.lanes, pytest.mark.numerical]

seeds, kernels = st.integers(0, 2**32 - 1), st.sampled_from(KERNELS + 4 * KERNELS[:1])


def plane(x, a, logs, degree):
    """The equivalent weights of the coefficients, in 400 digits; None if they are not unique."""
    rows = np.flatnonzero((logs > logs.max() - 800) & (logs > -np.inf))
    columns = [np.ones(len(rows)), *((x[rows] - np.longdouble(a)).T if degree else ())]
    columns += [u * v for i, u in enumerate(columns[1:]) for v in columns[1 : i + 2]] * (
        degree == 2
    )
    if not len(rows) or np.linalg.matrix_rank(np.array(columns, float)) < len(columns):
        return None
    with mpmath.workdps(400):
        exact = np.vectorize(lambda v: mpmath.mpf(float(v)) + float(v - float(v)), [object])
        design = exact(np.array(columns))
        weighted = design * np.vectorize(mpmath.exp)(exact(logs[rows] - logs.max()))
        inverse = np.array((mpmath.matrix((weighted @ design.T).tolist()) ** -1).tolist())
        shares = np.zeros((len(columns), len(x)))
        shares[:, rows] = inverse @ weighted
    return shares


def cloud(seed, largest=2.2):
    """Clusters of any tightness, with strays, and queries on, beside and far from them."""
    rng = np.random.default_rng(seed)
    n, d = int(10 ** rng.uniform(1, largest)), rng.choice([2, 2, 3, 5])
    centres, part = rng.normal(size=(4, d)) * 10 ** rng.uniform(0, 1.2), rng.integers(4, size=n)
    x = centres[part] + rng.standard_t(3, (n, d)) * 10 ** rng.uniform(-3, 0.7, 4)[part, None]
    at = x[rng.choice(n, 4)] + rng.normal(size=(4, d)) * np.array([[0], [0.3], [2], [9]])
    weights = rng.lognormal(0, rng.choice([1, 12]), n) if seed % 2 else None
    widths = rng.uniform(0.5, 2, d) if seed % 5 else ks.Neighbors(int(rng.integers(2, n)))
    return rng, x, at, weights, widths


@settings(max_examples=70)
@given(seeds, kernels, st.integers(0, 1))
def test_hostile_designs_keep_the_promise(seed, kernel, degree):
    rng, x, at, weights, widths = cloud(seed)
    y = 1e6 + np.sin(x.sum(axis=1)) + rng.normal(size=len(x))
    options = {"kernel": kernel, "degree": degree, "weights": weights, "undefined": "nan"}
    fit = ks.Regression(x, y, widths, extrapolate=True, **options)
    values, slopes, careful = fit(at), fit(at, degree), ks.smooth(x, y, widths, at=at, **options)
    for i, a in enumerate(at):
        logs = log_weights(x, widths, a, kernel, weights)
        if (shares := plane(x, a, logs, degree)) is None:
            assert i == 0 or np.isnan(values[i]) or (logs < logs.max() - 800).any()
            continue
        allowed = 1e-10 * np.ptp(y) * np.abs(shares).sum(axis=1)
        assert abs(values[i] - 1e6 - shares[0] @ (y - 1e6)) <= allowed[0] + 1e-9
        if degree:
            assert (np.abs(slopes[i] - shares[1:] @ (y - 1e6)) <= allowed[1:] + 1e-10).all()
        assert np.isnan(careful[i]) == (shares[0] @ shares[0] > 4)
        assert 1 / fit.effective_samples(a) == pytest.approx(shares[0] @ shares[0], rel=1e-8)
        assert_allclose(fit.equivalent_weights(a), shares[0], atol=allowed[0])


@settings(max_examples=80)
@given(seeds, kernels)
def test_densities_keep_relative_accuracy(seed, kernel):
    _, x, at, weights, widths = cloud(2 * (seed % 2**30) + seed % 2, 3.5)
    widths = np.ones(x.shape[1]) if isinstance(widths, ks.Neighbors) else widths
    kde = ks.Density(x, widths, kernel=kernel, weights=weights)
    total = np.log(widths).sum() + np.log(len(x) if weights is None else weights.sum())
    logs = np.array([np.logaddexp.reduce(log_weights(x, widths, a, kernel, weights)) for a in at])
    assert_allclose(kde.logpdf(at), (logs - total).astype(float), rtol=1e-14, atol=1e-10)
    assert_allclose(kde.pdf(at), np.exp(logs - total).astype(float), rtol=1e-10, atol=1e-307)


@pytest.mark.parametrize(
    "shape",
    [
        "edges",
        *(pytest.param(s, marks=pytest.mark.heavy) for s in ("normal", "outliers", "weighted")),
    ],
)
def test_tiles_agree_with_the_direct_sums(shape):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (40_000, 2)) if shape == "edges" else rng.normal(size=(40_000, 2))
    x[:3] *= 1e6 if shape == "outliers" else 1
    weights, h = rng.lognormal(size=len(x)) if shape == "weighted" else None, [0.3, 0.2]
    y = np.where(x[:, 0] > 1.5, 7, np.sin(3 * x[:, 0]) * x[:, 1])
    y[np.argmin(x[:, 1])] = 1e15
    at = rng.uniform(-6, 6, (9000, 2))
    for degree, derivative in ((0, 0), (1, 0), (1, 1)):
        options = {
            "degree": degree,
            "derivative": derivative,
            "weights": weights,
            "undefined": "nan",
        }
        result = ks.smooth(x, y, h, at=at, **options)
        rows = np.flatnonzero(at[:500, 1] > x[:, 1].min() + 12 * 0.2)
        direct = ks.smooth(x, y, h, at=at[rows], method="direct", **options)
        assert_allclose(result[rows], direct, rtol=0, atol=2e-9)
    assert_array_equal(ks.smooth(x, y, h, at=at, workers=1, **options), result)
    kde = ks.Density(x, h, weights=weights)
    assert_allclose(kde.logpdf(at)[:300], [kde.logpdf(a) for a in at[:300]], rtol=1e-14, atol=1e-10)


@pytest.mark.heavy
def test_tiles_give_the_degrees_of_freedom_of_the_direct_sums():
    x = np.random.default_rng(0).normal(size=(9000, 2))
    x[:3] *= 1e6
    fast, direct = (ks.Regression(x, x[:, 0], 0.5, method=way) for way in ("auto", "direct"))
    assert fast.degrees_of_freedom == pytest.approx(direct.degrees_of_freedom, rel=1e-10)


def test_collinear_columns():
    i = np.arange(100.0)
    y = 2 + np.sin(i / 10) + 0.1 * np.random.default_rng(0).normal(size=100)
    constant = np.c_[i, np.full(100, 0.1)]
    assert ks.smooth(constant, y, 3, at=constant[50]) == pytest.approx(1.1334627)
    slope = ks.smooth(constant, y, 3, at=constant[50], derivative=1, undefined="nan")
    assert_allclose(slope, [ks.smooth(i, y, 3, at=50, derivative=1), np.nan])
    line = np.c_[i, 0.1 * i + 7.3]
    assert_allclose(ks.smooth(line, y, [3 * 2**0.5, 0.3 * 2**0.5]), ks.smooth(i, y, 3), atol=1e-9)
    with pytest.warns(ks.UndefinedEstimateWarning, match="1 of 2 estimates"):
        assert_array_equal(np.isnan(ks.smooth(line, y, 3, at=[[50.5, 12.35], [50, 12.4]])), [0, 1])


def test_extreme_bandwidths_and_far_queries():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(300, 2)), rng.normal(size=300)
    assert_array_equal(ks.smooth(x, y, 1e-300), y)
    design = np.c_[np.ones(300), x]
    assert_allclose(ks.smooth(x, y, 1e300), design @ np.linalg.lstsq(design, y, rcond=None)[0])
    far = np.array([3e5, 1e5])
    nearest = np.argsort(((x - far) ** 2).sum(axis=1))[:3]
    assert ks.smooth(x, y, 0.1, at=far, degree=0) == y[nearest[0]]
    through = np.linalg.solve(design[nearest], y[nearest]) @ np.r_[1, far]
    assert ks.smooth(x, y, 0.1, at=far, extrapolate=True) == pytest.approx(through, rel=1e-9)
    with pytest.raises(ValueError, match="rescale"):
        ks.smooth(x, y, 1e-200, at=[9, 9])


def test_layouts_offsets_columns_and_missing_rows():
    rng = np.random.default_rng(1)
    x, y = rng.integers(0, 50, (400, 3)), rng.normal(size=(400, 2))
    plain = np.stack([ks.smooth(x * 1.0, column, 9, derivative=1) for column in y.T], axis=-1)
    assert_allclose(ks.smooth(np.asfortranarray(x + 2**62), y, 9, derivative=1), plain, atol=1e-12)
    holes, x = y.copy(), x.astype(float)
    holes[0, 1] = x[1, 2] = np.nan
    fit = pickle.loads(pickle.dumps(ks.Regression(x, holes, [9, 8, 7], nan_policy="omit")))
    assert_allclose(fit(x[2:])[:, 1], ks.smooth(x[2:], y[2:, 1], [9, 8, 7]), atol=1e-12)
    assert np.isnan(fit.fitted[1]).all()
    assert fit(x[2], 1).shape == (3, 2)
    assert fit([]).shape == (0, 2)


def test_a_matrix_is_the_covariance_of_the_gaussian():
    rng = np.random.default_rng(2)
    x, at = rng.normal(size=(500, 3)) @ rng.normal(size=(3, 3)), rng.normal(size=(9, 3))
    peer = stats.gaussian_kde(x.T)
    kde = ks.Density(x, peer.covariance)
    assert_allclose(kde.pdf(at), peer(at.T), rtol=1e-10)
    assert_allclose(np.cov(kde.sample(200_000, 0).T), np.cov(x.T) + peer.covariance, atol=0.08)
    slopes = ks.smooth(x, x @ [1, 2, 3], peer.covariance, at=x[:9], derivative=1)
    assert_allclose(slopes, [[1, 2, 3]] * 9, rtol=1e-8)


def test_neighbors_are_by_distance():
    rng = np.random.default_rng(3)
    x, y, at = rng.normal(size=(2000, 3)), rng.normal(size=2000), rng.normal(size=(20, 3))
    distances = np.linalg.norm(x - at[:, None], axis=2)
    means = ks.smooth(x, y, ks.Neighbors(7), at=at, kernel="uniform", degree=0)
    assert_allclose(means, y[np.argsort(distances)[:, :7]].mean(axis=1))
    ball = 4 / 3 * np.pi * np.sort(distances)[:, 6] ** 3
    assert_allclose(ks.Density(x, ks.Neighbors(7), kernel="uniform").pdf(at), 7 / (2000 * ball))
    y = x @ [1, 2, 3] + 0.01 * y + 99 * (np.arange(2000) % 50 == 0)
    assert_allclose(ks.lowess(x, y, 0.1), x @ [1, 2, 3], atol=0.05)


@pytest.mark.parametrize(("kernel", "h"), [("gaussian", 0.1), ("gaussian", 0.9), ("biweight", 1.3)])
def test_a_box_adds_every_mirror_image(kernel, h):
    rng = np.random.default_rng(4)
    x, at, bounds = rng.random((50, 2)), np.r_[[[0, 1]], rng.random((9, 2))], [(0, 1), (None, 1)]
    kde = ks.Density(x, h, kernel=kernel, bounds=bounds)
    logs = [
        sum(
            density_reference.log_density([v], h, a, kernel, None, b)
            for v, a, b in zip(row, at.T, bounds, strict=True)
        )
        for row in x
    ]
    assert_allclose(kde.pdf(at), np.exp(logs).mean(axis=0).astype(float), rtol=1e-10)
    assert kde.pdf([-0.1, 0.5]) == 0
    for values, column, pair in zip(kde.sample(5000, 0).T, x.T, bounds, strict=True):
        assert (
            stats.kstest(values, ks.Density(column, h, kernel=kernel, bounds=pair).cdf).pvalue
            > 1e-3
        )
    points, values = kde.grid(200)
    assert values.mean() * np.ptp(points, axis=0).prod() == pytest.approx(1, abs=0.02)


@pytest.mark.heavy
def test_intervals():
    rng, at, inside = np.random.default_rng(5), np.random.default_rng(0).random((30, 2)), []
    truths = np.sin(3 * at[:, 0]) * at[:, 1], stats.norm.pdf(2 * at).prod(axis=1)
    for _ in range(60):
        x = rng.random((800, 2))
        fit = ks.Regression(x, np.sin(3 * x[:, 0]) * x[:, 1] + rng.normal(0, 0.2, 800), 0.12)
        bands = fit.interval(at), ks.Density(rng.normal(size=(2000, 2)), 0.28).interval(2 * at)
        inside.append([(b.lower < t) & (t < b.upper) for b, t in zip(bands, truths, strict=True)])
    assert_allclose(np.mean(inside, axis=(0, 2)), 0.95, atol=0.025)
    y, band = fit.fitted + fit.residuals, fit.interval(at[0], derivative=1, noise="constant")
    shares = plane(x, at[0], log_weights(x, 0.12, at[0]), 2)[1:3]
    assert_allclose(band.center, shares @ y, rtol=1e-8)
    assert_allclose(band.se / np.linalg.norm(shares, axis=1), 0.2, rtol=0.1)
    assert (fit.interval(at, simultaneous=True).upper > fit.interval(at).upper).all()
    with pytest.raises(ValueError, match="at most 5 columns"):
        ks.Regression(rng.random((99, 6)), rng.random(99), 1).interval(np.ones(6))


@pytest.mark.parametrize("method", ["auto", "loocv"])
def test_cross_validation_finds_the_axis_that_matters(method):
    rng = np.random.default_rng(6)
    x = rng.random((400, 2)) * [1, 1e6]
    y = np.sin(9 * x[:, 0]) + rng.normal(0, 0.2, 400)
    choice = ks.regression_bandwidth(x, y, method, degree=0)
    assert 0.01 < choice.bandwidth[0] < 0.05
    assert choice.bandwidth[1] > 1e5
    assert_allclose(
        ks.regression_bandwidth(x[::-1] * 7, y[::-1], method, degree=0).bandwidth,
        7 * choice.bandwidth,
        1e-3,
    )
    if method == "loocv":
        w = np.exp(-0.5 * (((x[:, None] - x) / choice.bandwidth) ** 2).sum(axis=2)) - np.eye(400)
        assert choice.scores.min() == pytest.approx(np.mean((y - w @ y / w.sum(axis=1)) ** 2))
    assert 5 < ks.Regression(x / [1, 1e6], y, ks.Neighbors(method)).bandwidth.size < 99


@pytest.mark.parametrize(
    "method", ["auto", "normal_reference", "scott", "silverman", "lscv", "mlcv"]
)
@pytest.mark.heavy
def test_density_bandwidths_are_near_the_normal_optimum(method):
    x = np.random.default_rng(7).normal(size=(1000, 3)) * [1, 10, 1e-3]
    choice = ks.density_bandwidth(x, method)
    ratios = choice.bandwidth / [1, 10, 1e-3] / (4 / 5000) ** (1 / 7)
    assert_allclose(ratios, 1, atol=0.3 if method.endswith("cv") else 0.2)
    if method == "mlcv":
        logs = stats.norm.logpdf(x[:, None], x, choice.bandwidth).sum(axis=2)
        np.fill_diagonal(logs, -np.inf)
        assert choice.scores.min() == pytest.approx(
            np.log(999) - special.logsumexp(logs, axis=1).mean()
        )


@pytest.mark.parametrize("bandwidths", [[0.5, 1, 2], ks.Neighbors(30)], ids=str)
@pytest.mark.parametrize("derivative", [0, 1])
def test_the_c_interface_gives_the_same_bits(bandwidths, derivative):
    rng = np.random.default_rng(8)
    x, y, at, w = (
        rng.normal(size=(500, 3)),
        rng.normal(size=500),
        rng.normal(size=(9, 3)),
        rng.integers(3, size=500) * 1.0,
    )
    status, out = table.smooth_nd(x, y, bandwidths, at, w, derivative, extrapolate=True)
    options = {"weights": w, "derivative": derivative, "kernel": "gaussian", "extrapolate": True}
    assert status == table.OK
    assert_array_equal(out, ks.smooth(x, y, bandwidths, at=at, **options))
    assert table.smooth_nd(x, y, bandwidths, at, degree=2)[0] == table.BAD_OPTION
    assert table.smooth_nd(x, y, bandwidths, at * np.nan)[0] == table.NOT_FINITE
    assert table.smooth_nd(x, y, bandwidths, at, 0 * w)[0] == table.BAD_WEIGHTS
    assert table.smooth_nd(x, y, [1, 0, 1], at)[0] == table.BAD_BANDWIDTH


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x": np.ones((2, 9))}, "looks transposed"),
        ({"x": np.ones((9, 65))}, "the limit is 64"),
        ({"at": np.ones((2, 5))}, r"at must have shape \(q, 2\).*transposed"),
        ({"bandwidth": [1, 2, 3]}, "one for each of the 2 columns"),
        ({"bandwidth": [1, -2]}, "positive"),
        ({"bandwidth": [[1, 2], [2, 1]]}, "positive definite"),
        ({"bandwidth": np.eye(2), "kernel": "uniform"}, "for the Gaussian"),
        ({"bandwidth": "plugin"}, "are for one"),
        ({"degree": 2}, "for one dimension"),
        ({"period": 2}, "for one dimension"),
        ({"side": "past"}, "for one dimension"),
        ({"at": [[0, np.nan]]}, r"at has 1 missing value, at position \(0, 1\)"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        ks.smooth(
            **{"x": np.arange(18).reshape(9, 2) ** 2, "y": np.ones(9), "bandwidth": 9, **options}
        )


def test_a_tree_that_is_built_by_several_workers():
    x = np.random.default_rng(9).random((200_000, 3))
    results = [ks.smooth(x, x[:, 0] ** 2, 0.02, at=x[:20], workers=count) for count in (1, 3)]
    assert_array_equal(*results)
    assert_allclose(
        results[0], ks.smooth(x, x[:, 0] ** 2, 0.02, at=x[:20], method="direct"), atol=1e-10
    )


def test_robust_passes_with_every_sample_for_a_neighbour():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 2))
    y = x.sum(axis=1) + rng.normal(0, 0.01, 40) + 50 * (np.arange(40) == 0)
    assert_allclose(ks.lowess(x, y, frac=1), x.sum(axis=1), atol=0.05)


def test_auto_where_one_row_has_all_the_weight():
    x = np.random.default_rng(0).normal(size=(40, 2))
    assert_allclose(ks.smooth(x, x[:, 0], degree=0, weights=[1e99] + 39 * [1]), x[0, 0])


PLANES = {
    "square": lambda rng, n: rng.random((n, 2)),
    "normal": lambda rng, n: rng.normal(0, 0.3, (n, 2)),
    "0 and 1": lambda rng, n: np.c_[rng.random(n), rng.integers(2, size=n)],
    "levels": lambda rng, n: np.c_[rng.integers(4, size=n) / 3, 1e9 + rng.random(n)],
    "narrow": lambda rng, n: rng.random((n, 2)) * [1, 1e-5],
}


@pytest.mark.parametrize("design", PLANES)
@pytest.mark.parametrize("h", [0.03, 0.1, 0.13, 0.25, 1, 30])
def test_few_queries_of_a_plane_sum_their_window(design, h):
    rng = np.random.default_rng(int(100 * h))
    x = PLANES[design](rng, 6000)
    y = np.sin(4 * x[:, 0]) + x[:, 1] + rng.choice([0, 0.3]) * rng.normal(size=len(x))
    weights = rng.uniform(1, 3, len(x)) if h in (0.1, 1) else None
    with PathRecord() as record:
        found = ks.smooth(x, y, h, weights=weights)
    assert record.counts["cells_2d"] > 0.97 * len(x)
    rows = np.r_[x.argmin(axis=0), x.argmax(axis=0), x.sum(axis=1).argmax(), :20]
    direct = ks.Regression(x, y, h, weights=weights, method="direct")
    allowed = 1e-10 * min(h, 1) * np.ptp(y) + 8 * np.spacing(y.max())
    assert_allclose(found[rows], direct(x[rows]), rtol=0, atol=allowed)
    if h > 0.2:
        slopes = ks.smooth(x, y, h, weights=weights, derivative=1)[rows] - direct(x[rows], 1)
        assert np.abs(slopes * np.minimum(np.ptp(x, axis=0), h)).max() < 1e-9


@pytest.mark.parametrize("axes", [2, 3])
def test_the_default_plane_gives_way_among_the_samples_and_not_beyond(axes):
    rng = np.random.default_rng(0)
    x, at = rng.standard_t(4, (2, 300, axes))
    y = np.sin(3 * x).sum(axis=1) + rng.normal(0, 0.1, 300)
    at = at[((at > x.min(axis=0)) & (at < x.max(axis=0))).all(axis=1)]
    fit = ks.Regression(x, y, undefined="nan")
    planes, means = (
        ks.smooth(x, y, fit.bandwidth, at=at, degree=degree, undefined="nan") for degree in (1, 0)
    )
    assert np.isnan(planes).any()
    for found in (fit(at), ks.smooth(x, y, at=at), pickle.loads(pickle.dumps(fit))(at)):
        assert_allclose(found, np.where(np.isnan(planes), means, planes), 1e-8)
    assert np.isnan(ks.smooth(x, y, at=at, degree=1, undefined="nan")).any()
    with pytest.warns(ks.UndefinedEstimateWarning):
        assert np.isnan(ks.smooth(x, y, at=np.full(axes, 99)))


@pytest.mark.parametrize("seed", range(12))
def test_far_clusters_are_those_of_the_direct_sums(seed):
    rng = np.random.default_rng(seed)
    centres = rng.uniform(0, 1000, (3, 2))
    x = centres[rng.integers(3, size=6000)] + rng.standard_t(9, (6000, 2))
    y, at = np.sin(x[:, 0]) + x[:, 1] + rng.normal(size=6000), x + rng.normal(0, 0.2, x.shape)
    weights = rng.uniform(0.5, 2, 6000) * 10.0 ** (x[:, 0] // 100) if seed % 2 else None
    options = {"degree": int(seed % 3 > 0), "derivative": int(seed % 3 == 2), "undefined": "nan"}
    with PathRecord() as record:
        found = ks.smooth(x, y, 0.8, at=at, weights=weights, **options)
    assert record.counts["patches"] > 5000
    slow = ks.smooth(x, y, 0.8, at=at[::9], weights=weights, method="direct", **options)
    assert_allclose(found[::9], slow, 0, 1e-9)
    kde = ks.Density(x, 0.8, weights=weights)
    assert_allclose(kde.pdf(at)[:99], kde.pdf(at[:99]), 1e-10)
