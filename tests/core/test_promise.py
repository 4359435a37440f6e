"""Every path is held to the defining formula, on designs chosen to break it."""

import numpy as np
import pytest
from designs import DESIGNS, queries, responses, some_weights
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reference import COMPACT, KERNELS, WINDOWS, assert_keeps_promise

import kernsmooth_core as ks

pytestmark = pytest.mark.numerical

DEGREES = (0, 1, 2, 3)
seeds = st.integers(0, 2**32)


def check(rng, x, y, at, method="auto", bandwidth=1.0, samples=10, **options):
    result = ks.smooth(x, y, bandwidth, at=at, method=method, undefined="nan", **options)
    at = x if at is None else at
    rows = rng.choice(len(at), min(samples, len(at)), replace=False)
    assert_keeps_promise(result, x, y, bandwidth, at, rows=rows, **options)


def hostile_problem(seed, design, digits=3.7):
    rng = np.random.default_rng(seed)
    n = int(10 ** rng.uniform(0, digits))
    x = np.sort(design(rng, n, 10 ** rng.uniform(-1, 3.3)))
    at = queries(rng, x, int(10 ** rng.uniform(1, 3.7)))
    options = {
        "degree": (degree := int(rng.choice(DEGREES))),
        "derivative": int(rng.integers(degree + 1) * rng.integers(2)),
        "weights": some_weights(rng, n),
        "extrapolate": bool(rng.integers(2)),
    }
    return rng, x, responses(rng, x), at, options


@pytest.mark.parametrize("method", ["auto", "direct"])
@pytest.mark.parametrize("design", DESIGNS)
@settings(max_examples=12)
@given(seed=seeds)
def test_gaussian_on_hostile_designs(design, method, seed):
    rng, x, y, at, options = hostile_problem(seed, design)
    check(rng, x, y, at, method, **options)


@pytest.mark.parametrize("kernel", COMPACT)
@given(seed=seeds, design=st.sampled_from(DESIGNS), method=st.sampled_from(["auto", "direct"]))
def test_compact_kernels_on_hostile_designs(kernel, design, method, seed):
    rng, x, y, at, options = hostile_problem(seed, design)
    check(rng, x, y, at, method, kernel=kernel, **options)


@pytest.mark.parametrize("window", ["fixed", "neighbors"])
@pytest.mark.parametrize("side", ["both", "past", "periodic"])
@pytest.mark.parametrize("kernel", KERNELS)
@settings(max_examples=8)
@given(seed=seeds, design=st.sampled_from(DESIGNS))
def test_every_window_on_hostile_designs(kernel, side, window, design, seed):
    rng, x, y, at, options = hostile_problem(seed, design, 2.2 if side == "periodic" else 3.7)
    present = len(x) if options["weights"] is None else np.count_nonzero(options["weights"])
    bandwidth = ks.Neighbors(int(present ** rng.random())) if window == "neighbors" else 1.0
    if side == "periodic":
        options["period"] = (
            np.ceil(
                8 * max(np.ptp(x), 1.7 if kernel == "exponential" else 0.3) * rng.uniform(0.3, 1.5)
            )
            / 8
        )
    else:
        options["side"] = side
    at = at if rng.integers(3) else x if side == "past" else None  # rows would cut their ties
    check(rng, x, y, at, bandwidth=bandwidth, samples=5, kernel=kernel, **options)


@given(seeds, st.sampled_from(DESIGNS[:-1]), st.sampled_from(KERNELS + 5 * KERNELS[:1]))
@settings(max_examples=100)
def test_query_furthest_from_the_direct_sums_keeps_the_promise(seed, design, kernel):
    rng, x, _, at, options = hostile_problem(seed, design, 3.2)
    y, at = rng.uniform(size=len(x)), np.sort(np.r_[at, x])
    options |= {"kernel": kernel, "side": rng.choice(["both", "past"])}
    fit = ks.Regression(x, y, 1, undefined="nan", **options)
    fast, slow = fit(at), ks.smooth(x, y, 1, at=at, method="direct", undefined="nan", **options)
    apart = np.abs(fast - slow) * np.sqrt(np.minimum(fit.effective_samples(at), 1))
    apart = np.where(np.isnan(fast) != np.isnan(slow), np.inf, np.nan_to_num(apart))
    assert_keeps_promise(fast, x, y, 1, at, rows=[apart.argmax()], **options)


@pytest.mark.parametrize("side", ["both", "past"])
@pytest.mark.parametrize("degree", DEGREES)
@pytest.mark.parametrize("kernel", KERNELS)
def test_every_estimate_of_every_window_agrees_with_the_direct_sums(kernel, degree, side):
    rng = np.random.default_rng(8)
    x, y = rng.exponential(size=2500).cumsum(), rng.normal(size=2500)
    cases = [(20, None), (400, None), (ks.Neighbors(300), None), (250, rng.uniform(1, 9, 2500))]
    for bandwidth, weights in cases:
        options = {"kernel": kernel, "degree": degree, "side": side, "weights": weights}
        fast, slow = (
            ks.smooth(x, y, bandwidth, method=method, undefined="nan", **options)
            for method in ("auto", "direct")
        )
        assert_allclose(fast, slow, rtol=0, atol=2e-10)


@pytest.mark.parametrize("degree", DEGREES)
@pytest.mark.parametrize("kernel", ["tricube", "triweight", "epanechnikov"])
@pytest.mark.parametrize("bandwidth", [15_000, 40_000, ks.Neighbors(0.5)])
def test_windows_of_many_leaves(bandwidth, kernel, degree):
    rng = np.random.default_rng(9)
    x, y = rng.exponential(size=120_000).cumsum(), rng.normal(size=120_000)
    check(rng, x, y, None, bandwidth=bandwidth, samples=2, kernel=kernel, degree=degree)


@pytest.mark.parametrize("side", ["both", "past"])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("bandwidth", [5, 150, 1500])
def test_huge_y_leaves_no_trace_in_a_sliding_window(bandwidth, kernel, side):
    rng = np.random.default_rng(10)
    x, y = np.arange(30_000) + rng.random(30_000), rng.normal(size=30_000)
    spoilt = np.where(np.arange(30_000) == 5000, 1e200, y)
    gap = (x - x[5000]) / bandwidth / (800 if kernel == "exponential" else WINDOWS[kernel])
    outside = (gap > 1) | (gap < (0 if side == "past" else -1))
    clean, result = (ks.smooth(x, v, bandwidth, kernel=kernel, side=side) for v in (y, spoilt))
    assert_allclose(result[outside], clean[outside], rtol=0, atol=1e-10)


@given(seed=seeds, design=st.sampled_from(DESIGNS))
def test_shuffled_samples_and_queries(design, seed):
    rng, x, y, at, options = hostile_problem(seed, design)
    order = rng.permutation(len(x))
    if options["weights"] is not None:
        options["weights"] = options["weights"][order]
    check(rng, x[order], y[order], rng.permutation(at) if rng.integers(2) else None, **options)


@given(
    x=st.lists(st.floats(-30, 30).map(lambda v: round(v, 6)), min_size=1, max_size=20),
    at=st.lists(st.floats(-60, 60).map(lambda v: round(v, 6)), min_size=1, max_size=5),
    kernel=st.sampled_from(KERNELS),
    degree=st.sampled_from(DEGREES),
    extrapolate=st.booleans(),
)
@example(x=[0, 1e-6, 26, 26.000001], at=[11.2], kernel="gaussian", degree=1, extrapolate=True)
@settings(max_examples=150)
def test_small_problems(x, at, kernel, degree, extrapolate):
    rng = np.random.default_rng(len(x))
    options = {"kernel": kernel, "degree": degree, "extrapolate": extrapolate}
    check(rng, np.array(x, float), rng.normal(size=len(x)), np.array(at + x, float), **options)


@pytest.mark.parametrize("degree", DEGREES)
@pytest.mark.parametrize("density", [0.3, 1, 3, 10, 100, 1500, 20_000, 1e9])
def test_every_estimate_agrees_with_the_direct_sums(density, degree):
    rng = np.random.default_rng(1)
    n = int(np.clip(20 * density, 3000, 60_000))
    x = np.sort(rng.uniform(0, n / density, n))
    y = rng.normal(size=n)
    rows = np.unique(np.r_[:40, n - 40 : n, : n : 1 + int(n * min(density, n / 20) / 3e5)])
    direct = ks.smooth(x, y, 1, at=x[rows], degree=degree, method="direct")
    assert_allclose(ks.smooth(x, y, 1, degree=degree)[rows], direct, rtol=0, atol=1e-10)


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("density", [0.5, 5, 50, 2000])
def test_huge_y_reaches_no_further_than_twelve_bandwidths(density, shuffle):
    rng = np.random.default_rng(2)
    n = int(60 * density)
    x = (np.arange(n) + rng.random(n)) / density
    x = rng.permutation(x) if shuffle else x
    y = rng.normal(size=n)
    spoilt = np.where(np.arange(n) == n // 2, 1e250, y)
    outside = np.abs(x - x[n // 2]) > 12
    for degree in DEGREES:
        clean = ks.smooth(x, y, 1, degree=degree)[outside]
        assert_allclose(ks.smooth(x, spoilt, 1, degree=degree)[outside], clean, rtol=0, atol=1e-10)


@pytest.mark.parametrize("extrapolate", [False, True])
@pytest.mark.parametrize("width", [1e-9, 1e-4])
def test_dense_queries_do_not_step_over_a_tight_cluster(width, extrapolate):
    rng = np.random.default_rng(3)
    x = np.sort(rng.uniform(0, width, 40))
    at = np.sort(np.r_[x, np.linspace(-3, 3, 4000)])
    y = rng.normal(size=40)
    result = ks.smooth(x, y, 1, at=at, undefined="nan", extrapolate=extrapolate)
    rows = np.r_[np.searchsorted(at, x[::5]), 0, 1000]
    assert_keeps_promise(result, x, y, 1, at, rows=rows, extrapolate=extrapolate)


@pytest.mark.parametrize("degree", DEGREES)
def test_gap_between_large_clumps(degree):
    rng = np.random.default_rng(4)
    x = np.sort(np.r_[rng.uniform(0, 2, 1200), rng.uniform(300, 300.1, 1200)])
    at = np.sort(np.r_[np.linspace(-50, 400, 20_000), np.linspace(150.9, 151.1, 5000)])
    check(rng, x, rng.normal(size=len(x)), at, degree=degree, extrapolate=True)


@pytest.mark.parametrize("degree", DEGREES)
def test_isolated_sample_ignores_a_huge_neighbour_that_the_degree_needs(degree):
    x, y = [-21, 0, 257, 423, 426], [1e100, 0.3, 1e100, 1, 1e100]
    assert ks.smooth(x, y, 1, degree=degree, method="direct")[1] == 0.3
    assert ks.smooth(x, y, 1, degree=degree, weights=[1e60, 1, 1, 1, 1], extrapolate=True)[1] == 0.3


def test_huge_y_exactly_at_the_edge_of_a_window_has_no_weight():
    y = np.where(np.arange(2000) == 499, 1e100, 1.0)
    assert_allclose(ks.smooth(None, y, ks.Neighbors(500), at=np.arange(240)), 1, rtol=1e-14)


@pytest.mark.parametrize("degree", [0, 1])
def test_past_gaussian_well_after_a_clump(degree):
    rng = np.random.default_rng(11)
    x, at = np.sort(rng.uniform(0, 1, 300)), np.linspace(4, 11, 700)
    options = {"degree": degree, "side": "past", "extrapolate": True}
    check(rng, x, rng.normal(size=300), at, samples=60, **options)


@pytest.mark.parametrize("degree", DEGREES)
@pytest.mark.parametrize("distance", [4.5, 6.5, 8.5, 10.5])
def test_cells_account_for_one_heavy_sample_at_any_distance(distance, degree):
    rng = np.random.default_rng(12)
    x, y = np.r_[np.linspace(-9, 2, 400), distance], rng.uniform(size=401)
    for factor in (1e-8, 1e-6, 1e-4, 1e-2, 1):
        options = {"at": np.linspace(-2, 2, 90), "degree": degree, "extrapolate": True}
        options["weights"] = np.r_[np.ones(400), factor * np.exp(distance**2 / 2)]
        direct = ks.smooth(x, y, 1, method="direct", **options)
        assert_allclose(ks.smooth(x, y, 1, **options), direct, rtol=0, atol=1e-10)


def test_sparse_tails_of_shuffled_samples():
    rng = np.random.default_rng(5)
    x = rng.standard_t(3, 30_000)
    y = rng.normal(size=len(x))
    result = ks.smooth(x, y, 0.1)
    assert_keeps_promise(result, x, y, 0.1, x, rows=np.argsort(np.abs(x))[-25:])


def test_weights_may_span_the_whole_range_of_doubles():
    rng = np.random.default_rng(6)
    x = np.arange(3000) / 30
    for weights in (np.logspace(-320, 0, 3000), np.logspace(300, -300, 3000)):
        check(rng, x, rng.normal(size=3000), None, weights=weights, extrapolate=True)


@pytest.mark.parametrize("scale", [1e-315, 1e-300, 1e307])
@pytest.mark.parametrize("step", [1, 777])
@pytest.mark.parametrize("density", [1, 50])
def test_y_may_be_of_any_size(scale, step, density):
    x = np.arange(2000) * step % 2000 / density
    y = np.random.default_rng(7).normal(size=2000) * scale
    assert_allclose(ks.smooth(x, y, 1) / scale, ks.smooth(x, y / scale, 1), rtol=0, atol=2e-8)


def test_the_check_of_the_promise_can_fail():
    x, y = np.arange(9.0), np.arange(9.0) ** 2
    with pytest.raises(AssertionError):
        assert_keeps_promise(ks.smooth(x, y, 1) + 1e-7, x, y, 1, x)


@pytest.mark.parametrize("bandwidth", [1, ks.Neighbors(2000)])
def test_no_run_of_proxies_carries_a_huge_y_from_beyond_the_window(bandwidth):
    rng = np.random.default_rng(0)
    x, y = np.sort(rng.uniform(0, 60, 60_000)), rng.normal(size=60_000)
    spoilt = np.where(np.arange(len(x)) == 30_000, 1e100, y)
    with ks._core.PathRecord(off=["sorted_cells"]):
        fits = [ks.Regression(x, values, bandwidth, kernel="gaussian") for values in (y, spoilt)]
        outside = np.abs(x - x[30_000]) > 12 * fits[0].local_bandwidth()
        assert_allclose(fits[1]()[outside], fits[0]()[outside], rtol=0, atol=1e-10)


@given(
    st.integers(0, 2**32), st.sampled_from(DESIGNS), st.sampled_from(["gaussian", "exponential"])
)
def test_long_windows_of_neighbours_with_no_edge(seed, design, kernel):
    rng = np.random.default_rng(seed)
    x = np.sort(design(rng, 3000, 10 ** rng.uniform(0, 3)))
    y, near = responses(rng, x), ks.Neighbors(int(10 ** rng.uniform(1, 3)))
    options = {
        "kernel": kernel,
        "degree": int(rng.integers(4)),
        "side": rng.choice(["both", "past"]),
    }
    at = np.r_[x, queries(rng, x, 9)]
    found = ks.smooth(x, y, near, at=at, undefined="nan", **options)
    assert_keeps_promise(
        found, x, y, near, at, rows=[-1, -9, *rng.integers(3000, size=3)], **options
    )


@given(st.integers(0, 2**32), st.sampled_from(DESIGNS))
def test_variances_by_cells_are_those_of_the_direct_sums(seed, design):
    rng = np.random.default_rng(seed)
    x = np.sort(design(rng, 4000, 10 ** rng.uniform(0.5, 3)))
    weights = rng.choice([1e-90, 1]) * rng.uniform(1, 9, 4000) if seed % 2 else None
    options = {"degree": int(rng.integers(3)), "weights": weights, "undefined": "nan"}
    y, derivative, found = rng.normal(size=4000), int(rng.integers(options["degree"] + 1)), []
    for off in ([], ["cell_variances"]):
        with ks._core.PathRecord(off=off):
            fit = ks.Regression(x, y, 1, **options)
            band = fit.interval(derivative=derivative, noise="independent")
            found.append([fit.effective_samples(), band.se])
    assert_allclose(*found, rtol=1e-7)


@pytest.mark.parametrize("bandwidth", [0.001, 0.1, ks.Neighbors(30)])
def test_a_number_gets_what_an_array_of_one_gets(bandwidth):
    rng = np.random.default_rng(0)
    fit = ks.Regression(rng.random(300), rng.normal(size=300), bandwidth, undefined="nan")
    for a in rng.uniform(-0.1, 1.1, 50):
        assert isinstance(fit(a), np.float64)
        np.testing.assert_array_equal([fit(a), fit(a, 1)], [fit([a])[0], fit([a], 1)[0]])
