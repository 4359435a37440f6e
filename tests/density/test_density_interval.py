"""Intervals for a density cover the truth as often as they say."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal, stats

import kernsmooth_core as ks

pytestmark = pytest.mark.libraries

NORMAL = stats.norm(), np.linspace(-2.5, 2.5, 41)
CASES = {
    "gaussian": (*NORMAL, {"bandwidth": 0.27}),
    "epanechnikov": (*NORMAL, {"bandwidth": 0.6, "kernel": "epanechnikov"}),
    "uniform": (*NORMAL, {"bandwidth": 0.46, "kernel": "uniform"}),
    "bounded": (stats.expon(), np.linspace(0, 3, 41), {"bandwidth": 0.2, "bounds": (0, None)}),
    "circle": (stats.vonmises(1), np.linspace(0, 6, 41), {"bandwidth": 0.3, "period": 2 * np.pi}),
    "weighted": (*NORMAL, {"bandwidth": 0.3}),
}


@pytest.mark.parametrize("case", CASES)
def test_coverage_near_the_best_bandwidth(case):
    (truth, at, options), rng = CASES[case], np.random.default_rng(0)
    bands = []
    for x in truth.rvs((300, 1000), random_state=rng):
        weights = None
        if case == "weighted":  # importance sampling
            x = 1.5 * x + 0.5
            weights = np.exp((x - 0.5) ** 2 / 4.5 - x**2 / 2)
        kde = ks.Density(x, weights=weights, **options)
        bands.append([kde.interval(at, simultaneous=whole)[3:] for whole in (False, True)])
    lower, upper = np.moveaxis(bands, 2, 0)
    inside = (lower <= truth.pdf(at)) & (truth.pdf(at) <= upper)
    assert 0.93 < inside[:, 0].mean() < 0.97
    assert inside[:, 0].mean(axis=0).min() > 0.88
    assert 0.91 < inside[:, 1].all(axis=1).mean() < 0.995


def test_the_centre_is_the_fourth_order_estimate_and_the_ends_are_ordered():
    x, at = np.random.default_rng(0).normal(size=5000), np.linspace(-9, 9, 901)
    kde = ks.Density(x, 0.3)
    band, u = kde.interval(at), np.subtract.outer(at, x) / 0.3
    terms = (3 - u**2) / 2 * stats.norm.pdf(u) / 0.3
    assert_allclose(band.center, np.maximum(terms.mean(axis=1), 0), atol=1e-11)
    assert_allclose(band.estimate, kde.pdf(at))
    assert band.se[450] == pytest.approx(terms[450].std() / np.sqrt(5000), rel=0.05)
    assert (np.diff([0 * at, band.lower, band.center, band.upper], axis=0) >= 0).all()
    assert (band.upper > 0).all()
    assert (kde.interval(at, 0.5).upper < band.upper).all()
    assert kde.interval(0, simultaneous=True) == pytest.approx(kde.interval(0))
    with pytest.raises(ValueError, match=r"such as 0\.95"):
        kde.interval(at, 95)


@pytest.mark.parametrize(
    ("kernel", "step"), [("uniform", 0.1), ("tricube", 0.1), ("gaussian", 0.3)]
)
def test_coverage_on_rounded_samples(kernel, step):
    at, draws = NORMAL[1] + 0.01, np.random.default_rng(0).normal(size=(20, 20_000))
    bands = [ks.Density((x / step).round() * step, kernel=kernel).interval(at)[3:] for x in draws]
    lower, upper = np.moveaxis(bands, 1, 0)
    assert ((lower < stats.norm.pdf(at)) & (stats.norm.pdf(at) < upper)).mean() > 0.88


def test_the_standard_error_allows_for_the_total_of_uneven_weights():
    draws, at = np.random.default_rng(0).normal(1, 1, (300, 2000)), [0, 1, 2]
    bands = [ks.Density(x, 0.3, weights=np.exp(-x)).interval(at)[1:3] for x in draws]
    centres, errors = np.moveaxis(bands, 1, 0)
    assert_allclose(errors.mean(axis=0), centres.std(axis=0), rtol=0.15)


def chain(rng, size, correlation=0.95):
    shocks = rng.normal(size=size + 200) * np.sqrt(1 - correlation**2)
    return signal.lfilter([1], [1, -correlation], shocks)[200:]


def coverage(truth, fits):
    at = truth.ppf(np.linspace(0.02, 0.98, 25))
    lower, upper = np.moveaxis([kde.interval(at)[3:] for kde in fits], 1, 0)
    return ((lower <= truth.pdf(at)) & (truth.pdf(at) <= upper)).mean()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("truth", [stats.lognorm(1.5), stats.t(2)])
def test_coverage_round_a_blend(truth, weighted):
    rng = np.random.default_rng(0)
    weights = rng.exponential(size=1000) if weighted else None
    draws = truth.rvs((12, 1000), random_state=rng)
    assert coverage(truth, [ks.Density(x, "adaptive", weights=weights) for x in draws]) > 0.9


@pytest.mark.parametrize(("truth", "shape"), [(stats.norm(), np.array), (stats.lognorm(1), np.exp)])
def test_coverage_for_a_chain(truth, shape):
    rng = np.random.default_rng(0)
    assert coverage(truth, [ks.Density(shape(chain(rng, 2000))) for _ in range(15)]) > 0.9


def test_a_chain_widens_the_band_in_several_dimensions():
    rng = np.random.default_rng(0)
    x = np.c_[chain(rng, 2000), chain(rng, 2000)]
    errors = [ks.Density(v, 0.4).interval([0, 0]).se for v in (x, rng.permutation(x))]
    assert errors[0] > 1.5 * errors[1]


def test_sorted_or_grouped_samples_are_no_chain():
    rng = np.random.default_rng(0)
    groups = rng.normal(size=(20, 100)) + rng.normal(0, 3, (20, 1))
    x, at = groups.ravel(), [-2, 0, 2]
    expected = ks.Density(rng.permutation(x), 0.4).interval(at).se
    nearly = np.sort(x).reshape(-1, 2)[:, ::-1].ravel()
    by_another = x[np.argsort(x + rng.normal(size=2000))]
    for rows in (x, np.sort(x), np.sort(x)[::-1], np.sort(groups).ravel(), nearly, by_another):
        assert_allclose(ks.Density(rows, 0.4).interval(at).se, expected)


@pytest.mark.parametrize(
    "levels", [np.arange(12) / 4, np.array([0, 1.5, 0.5, 0])], ids=["trend", "groups"]
)
def test_runs_of_like_rows_within_a_trend_or_groups_are_no_chain(levels):
    rng = np.random.default_rng(0)
    x, at = chain(rng, 480, 0.5) + levels.repeat(480 // len(levels)), [0, 2]
    expected = ks.Density(rng.permutation(x), 0.4).interval(at).se
    assert_allclose(ks.Density(x, 0.4).interval(at).se, expected)


@pytest.mark.parametrize("tail", [0.2, 0.025, 1e-6])
def test_approximate_quantiles_of_large_counts(tail):
    from scipy.stats import beta

    from kernsmooth_core._spec.band import beta_ends

    a, b = np.meshgrid(*[[3.0, 199, 200, 1e3, 1e7]] * 2)
    for side, exact in ((-1, beta.ppf(tail, a, b)), (1, beta.isf(tail, a, b))):
        assert np.abs((beta_ends(a, b, tail, side) - exact) / beta.std(a, b)).max() < 0.01
