"""The Parzen estimate keeps its promise, and all its methods describe one distribution."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import density_reference as slow
import designs
import numpy as np
import pytest
from density_reference import assert_keeps_promise
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import KERNELS
from scipy import stats

import kernsmooth_core as ks

pytestmark = pytest.mark.numerical

Z = np.random.default_rng(0).normal(size=500)
seeds, kernels = st.integers(0, 2**32 - 1), st.sampled_from(KERNELS)


def hostile(seed, largest=4.3):
    rng = np.random.default_rng(seed)
    n, design = int(10 ** rng.uniform(0.5, largest)), rng.choice(designs.DESIGNS)
    x = np.sort(design(rng, n, 10 ** rng.uniform(-0.5, 3.5)))
    at = designs.queries(rng, x, int(10 ** rng.uniform(1, 3.5)))
    x, at = (rng.permutation(part) if rng.random() < 0.6 else part for part in (x, at))
    return x, designs.some_weights(rng, n), at, rng.choice(len(at), 30)


def test_worked_examples():
    assert ks.Density([-1, 0, 1], 0.5).pdf(0) == pytest.approx(0.3379494756185392, rel=1e-14)
    assert ks.Density([0, 0.5, 1], 1, kernel="epanechnikov").pdf([0.5, 9]).tolist() == [0.625, 0]
    assert ks.Density(np.arange(100.0), 3).logpdf(249) == pytest.approx(-1256.6227, abs=1e-4)
    assert ks.Density(np.full(7, 0.1), 2).pdf(1) == pytest.approx(stats.norm.pdf(1, 0.1, 2))
    assert ks.Density([0, 1, 2, 5], 1, kernel="uniform").pdf(1) == pytest.approx(3 / 8)


@settings(max_examples=150)
@given(seeds, st.sampled_from(["gaussian"] * 5 + list(KERNELS)))
@example(614475396, "gaussian")  # a heavy sample deep in a run of proxies
def test_hostile_designs_keep_relative_accuracy(seed, kernel):
    x, weights, at, rows = hostile(seed)
    kde = ks.Density(x, 1.0, kernel=kernel, weights=weights)
    assert_keeps_promise(kde, at, slow.log_density(x, 1, at[rows], kernel, weights), rows)


@settings(max_examples=80)
@given(seeds, kernels)
def test_cdf_keeps_relative_accuracy(seed, kernel):
    x, weights, at, rows = hostile(seed, 4)
    result = ks.Density(x, 1.0, kernel=kernel, weights=weights).cdf(at)
    expected = slow.cdf(x, 1, at[rows], kernel, weights).astype(float)
    assert_allclose(result[rows], expected, rtol=1e-10, atol=1e-290)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", ["normal", "exponential", "gaps", "rounded"])
def test_many_unsorted_samples(shape, weighted):
    rng = np.random.default_rng(1)
    x = rng.exponential(size=300_000) if shape == "exponential" else rng.normal(size=300_000)
    x = {"gaps": x + 9 * np.sign(x) * (np.abs(x) > 1), "rounded": x.round(0)}.get(shape, x)
    weights = rng.uniform(0.1, 2, len(x)) if weighted else None
    at = np.linspace(-16, 16, 3001)
    kde, rows = ks.Density(x, 0.05, weights=weights), np.arange(7, 3001, 125)
    first = kde.pdf(at)
    assert_keeps_promise(kde, at, slow.log_density(x, 0.05, at[rows], weights=weights), rows)
    assert_array_equal(kde.pdf(at), first)
    assert_array_equal(ks.Density(x, 0.05, weights=weights, workers=1).pdf(at), first)


def test_an_outlier_costs_no_accuracy():
    kde = ks.Density(np.r_[Z, 1e4], 0.3)
    assert kde.pdf(0) == pytest.approx(0.3646535, abs=1e-7)
    points, values = kde.grid()
    assert len(points) == 1024
    assert np.diff(points) @ (values[1:] + values[:-1]) / 2 == pytest.approx(1, abs=1e-6)
    assert kde.ppf(1 - 0.5 / 501) == pytest.approx(1e4)


@pytest.mark.parametrize("bandwidth", [1e-300, 1e300])
def test_extreme_bandwidths(bandwidth):
    at = np.array([0, 1, 40]) * bandwidth
    x = np.array([0, 3]) * bandwidth
    assert_keeps_promise(ks.Density(x, bandwidth), at, slow.log_density(x, bandwidth, at))


@given(seeds, kernels, st.sampled_from([0.01, 0.3, 4.0]))
def test_a_period_adds_every_image(seed, kernel, bandwidth):
    rng = np.random.default_rng(seed)
    x, at = rng.normal(0.2, 0.3, 200) + 2.5 * rng.integers(-3, 3, 200), rng.uniform(-9, 9, 30)
    kde = ks.Density(x, bandwidth, kernel=kernel, period=2.5)
    assert_keeps_promise(kde, at, slow.log_density(x, bandwidth, at, kernel, period=2.5))


@pytest.mark.parametrize("options", [{}, {"period": 4.0}, {"weights": np.exp(Z[:40])}], ids=list)
@pytest.mark.parametrize("kernel", KERNELS)
def test_all_methods_describe_one_distribution(kernel, options):
    kde = ks.Density(Z[:40], 0.4, kernel=kernel, **options)
    kinks = np.add.outer(Z[:40], [-0.4, 0, 0.4]).ravel()
    ends = [0, 4] if "period" in options else [-16, 16]
    edges = np.unique(np.r_[np.linspace(*ends, 5), kinks % 4 if "period" in options else kinks])
    nodes, weights = slow.rule(edges)
    areas = (kde.pdf(nodes) * weights).reshape(len(edges) - 1, -1).sum(axis=1).cumsum()
    assert_allclose(kde.cdf(edges), np.r_[0, areas], atol=1e-12)
    assert areas[-1] == pytest.approx(1, abs=1e-12)
    p = np.r_[1e-9, np.random.default_rng(0).random(50), 1 - 1e-9]
    assert_allclose(kde.cdf(kde.ppf(p)), p, atol=1e-13, rtol=1e-11)
    assert stats.kstest(kde.sample(20_000, rng=1), kde.cdf).pvalue > 1e-3
    points, values = kde.grid(4001)
    assert_allclose(np.diff(points), points[1] - points[0], rtol=1e-9)
    assert values.sum() * (points[1] - points[0]) == pytest.approx(1, abs=2e-3)


@given(seeds, kernels)
def test_ppf_inverts_cdf_on_hostile_designs(seed, kernel):
    x, weights, _, _ = hostile(seed, 3)
    kde, p = ks.Density(x, 1.0, kernel=kernel, weights=weights), np.linspace(0.01, 0.99, 99)
    points = kde.ppf(p)
    assert (np.abs(kde.cdf(points) - p) <= 1e-11 + np.abs(points) * 1e-15).all()


def test_quantiles_of_the_far_tail_and_the_ends():
    kde = ks.Density([0.0], 2.0)
    assert_allclose(kde.ppf([1e-300, 1e-30, 0.3]), stats.norm.ppf([1e-300, 1e-30, 0.3], 0, 2))
    assert kde.ppf([0, 1]).tolist() == [-np.inf, np.inf]
    assert ks.Density([0, 3], 1, kernel="biweight").ppf([0, 1]).tolist() == [-1, 4]
    with pytest.raises(ValueError, match=r"p has 1 impossible value, at position 1"):
        kde.ppf([0.5, 1.5])


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("k", [3, 300])
def test_neighbors(kernel, k):
    at, weights = np.linspace(-5, 5, 41), np.exp(Z[::-1])
    widths = np.sort(np.abs(np.subtract.outer(at, Z)))[:, k - 1]
    logs = [slow.log_density(Z, h, a, kernel, weights) for a, h in zip(at, widths, strict=True)]
    kde = ks.Density(Z, ks.Neighbors(k), kernel=kernel, weights=weights)
    assert_keeps_promise(kde, at, np.concatenate(logs))


def test_neighbors_refuse_what_needs_area_one():
    kde = ks.Density([1, 1, 2, 4], ks.Neighbors(2), kernel="uniform")
    assert kde.pdf(1) == np.inf
    assert np.isfinite(kde.grid(50)[1]).all()
    for call in (kde.cdf, kde.ppf, kde.sample, kde.interval):
        with pytest.raises(ValueError, match="does not integrate to 1"):
            call(1)
    with pytest.raises(ValueError, match="does not integrate to 1"):
        ks.Density(Z, ks.Neighbors(9), bounds=(-9, 9))


def test_missing_values():
    x = np.r_[np.arange(9.0), np.nan]
    with pytest.raises(ValueError, match=r'x has 1 missing value, at position 9.*"omit"'):
        ks.Density(x, 1)
    kde, clean = ks.Density(x, 1, nan_policy="omit"), ks.Density(x[:9], 1)
    assert kde.pdf(4) == pytest.approx(0.1111108, abs=1e-7)
    for method in ("pdf", "logpdf", "cdf", "ppf"):
        expected = [getattr(clean, method)(0.4), np.nan]
        assert_array_equal(getattr(kde, method)([0.4, np.nan]), expected)
        with pytest.raises(ValueError, match="missing"):
            getattr(clean, method)(np.nan)
    assert_array_equal(kde.grid(), clean.grid())
    assert_array_equal(kde.sample(5, 0), clean.sample(5, 0))
    assert_array_equal(np.isnan(kde.interval([4, np.nan])), [[False, True]] * 5)


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_times_are_seconds(unit):
    seconds = np.round(Z * 100)
    origin, second = np.datetime64("2024-03-01T12", unit), np.timedelta64(1, "s")
    options = {"bounds": (origin - 400 * second, None), "boundary": "linear"}
    kde = ks.Density(origin + seconds.astype(int) * second, 30 * second, **options)
    plain = ks.Density(seconds, 30, bounds=(-400, None), boundary="linear")
    at = np.array([-390, 0, 77])
    for method in ("pdf", "logpdf", "cdf", "interval"):
        assert_allclose(getattr(kde, method)(origin + at * second), getattr(plain, method)(at))
    assert_allclose((kde.ppf([0, 0.3]) - origin) / second, plain.ppf([0, 0.3]), atol=1e-8)
    assert np.isnat(kde.ppf(1))
    assert_allclose((kde.sample(9, 0) - origin) / second, plain.sample(9, 0), atol=1e-8)
    assert_allclose(kde.grid()[1], plain.grid()[1], rtol=1e-7)
    chosen = ks.Density(origin + seconds.astype(int) * second, "fixed").bandwidth
    assert chosen / second == pytest.approx(ks.Density(seconds, "fixed").bandwidth, rel=1e-8)


def test_large_integers_keep_every_digit():
    x, at = np.round(Z * 10).astype(np.int64), np.arange(-40, 40)
    moved, plain = ks.Density(x + 2**62), ks.Density(x)
    assert moved.bandwidth == pytest.approx(plain.bandwidth, rel=1e-9)
    assert_allclose(moved.pdf(at + 2**62), plain.pdf(at), rtol=1e-8)
    assert_allclose(moved.cdf(at + 2**62), plain.cdf(at), rtol=1e-8)


def test_shapes():
    kde = ks.Density(Z[:, None], 0.3, bounds=(-9, 9))
    for method in (kde.pdf, kde.logpdf, kde.cdf, kde.ppf):
        assert isinstance(method(0.5), np.float64)
        assert method([]).shape == (0,)
    assert kde.sample((2, 3)).shape == (2, 3)
    assert kde.sample(0).shape == kde.interval([]).lower.shape == (0,)
    assert isinstance(kde.interval(0).upper, np.float64)


def test_it_is_immutable_picklable_and_shared_by_threads():
    x, at = np.abs(Z), np.linspace(0, 3, 50)
    kde = ks.Density(x, weights=x, bounds=(0, None), boundary="likelihood")
    x[:] = 0
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(kde.cdf, [at] * 8))
    copy = pickle.loads(pickle.dumps(kde))
    assert_array_equal(results, [copy.cdf(at)] * 8)
    assert repr(copy) == repr(kde)
    with pytest.raises(AttributeError, match="immutable"):
        kde.bandwidth = 1


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"x": []}, ValueError, "empty"),
        ({"x": [1, np.inf]}, ValueError, "x has 1 infinite value, at position 1"),
        ({"x": [1, 1e308]}, ValueError, "huge"),
        ({"x": ["a"]}, TypeError, "real numbers"),
        ({"bandwidth": 0}, ValueError, "bandwidth must be positive"),
        ({"bandwidth": "sj"}, ValueError, "bandwidth must be one of"),
        ({"weights": [1, -1, 1]}, ValueError, "weights has 1 negative value"),
        ({"weights": [0, 0, 0]}, ValueError, "all zero"),
        ({"weights": [1]}, ValueError, "weights has 1 values"),
        ({"kernel": "box"}, ValueError, "kernel must be one of"),
        ({"boundary": "cut"}, ValueError, "boundary must be one of"),
        ({"bounds": 0}, ValueError, "pair"),
        ({"bounds": (5, 0)}, ValueError, "lower below the upper"),
        ({"bounds": (np.nan, 5)}, ValueError, "None for no bound"),
        ({"bounds": (0, 3)}, ValueError, "x has 1 out-of-bounds value, at position 2"),
        ({"bounds": (0, 5), "period": 5}, ValueError, "bounds cannot go with period"),
        ({"bounds": (0, 5), "kernel": "uniform", "bandwidth": 1e3}, ValueError, "the limit"),
    ],
)
def test_bad_input_is_named(arguments, error, message):
    with pytest.raises(error, match=message):
        ks.Density(**{"x": [1, 2, 4], "bandwidth": 1, **arguments})


def test_quantiles_reach_the_end_of_a_period():
    p = [0.1, 0.5, 0.9]
    assert_allclose(ks.Density([0.2, 0.5], 2, period=1).ppf(p), p)


@pytest.mark.parametrize("bounds", [None, (0, None)])
@pytest.mark.parametrize("tail", ["lognormal", "fill value"])
def test_the_grid_holds_the_area_of_heavy_tails(tail, bounds):
    x = np.random.default_rng(0).lognormal(0, 2, 50_000)
    points, values = ks.Density(
        x if tail == "lognormal" else np.r_[abs(Z), 1e20], bounds=bounds
    ).grid()
    assert (np.diff(points) > 0).all()
    assert np.diff(points) @ (values[1:] + values[:-1]) / 2 == pytest.approx(1, abs=0.02)


def test_the_package_takes_its_own_objects_and_dates_as_text():
    choice = ks.density_bandwidth(Z, "scott", kernel=ks.kernel("uniform"))
    assert ks.Density(Z, choice, kernel=ks.kernel("uniform")).bandwidth == choice.bandwidth
    days = np.arange("2024-01-01", "2024-02-01", dtype="M8[D]")
    kde = ks.Density(days, bounds=("2024-01-01", None))
    assert kde.pdf("2024-01-03") == kde.pdf(days[2])


def test_times_beyond_the_range_of_the_unit_of_x():
    years = np.arange("1700", "2020", dtype="M8[Y]").astype("M8[D]")
    fine, coarse = (
        ks.Density(x, np.timedelta64(9000, "D")) for x in (years.astype("M8[ns]"), years)
    )
    points, values = fine.grid(5)
    assert_allclose(values, coarse.pdf(points), rtol=1e-9)
