"""A density whose bandwidth varies: it is the blend that it says, and better than one bandwidth."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

import kernsmooth_core as ks
from kernsmooth_core._data.coordinates import Coordinates
from kernsmooth_core._density import regions

RNG = np.random.default_rng(0)
HEAVY, Z = RNG.lognormal(0, 1.5, 600), RNG.normal(size=600)
CASES = {
    "plain": (HEAVY, {}),
    "weighted": (HEAVY, {"weights": RNG.exponential(size=600)}),
    "reflect": (-HEAVY, {"bounds": (None, 0)}),
    "two bounds": (RNG.beta(0.5, 3, 600), {"bounds": (0, 1)}),
    "far bounds": (HEAVY, {"bounds": (-1e100, 1e100)}),
    "linear": (HEAVY, {"bounds": (0, None), "boundary": "linear"}),
    "likelihood": (HEAVY, {"bounds": (0, None), "boundary": "likelihood"}),
    "circle": (np.r_[Z[:200] / 50, Z[200:] + 2], {"period": 6}),
    "rounded": ((10 * HEAVY).round(), {}),
    "zeros": (HEAVY * (Z > 0), {"bounds": (0, None)}),
    "clipped": (Z.clip(-1, 1), {"bounds": (-1, 1)}),
    "mass on a circle": (np.r_[Z, np.zeros(50), np.full(50, 6.0)], {"period": 6}),
    "two samples": (np.array([0.0, 1.0]), {}),
}


@pytest.mark.parametrize("case", CASES)
def test_the_methods_describe_one_distribution(case):
    x, options = CASES[case]
    kde, shares = ks.Density(x, "adaptive", **options), np.linspace(0.001, 0.999, 300)
    points = kde.ppf(shares)
    assert_allclose(kde.cdf(points), shares, atol=1e-11)
    steps = np.linspace(points[:-1], points[1:], 129).T
    areas = integrate.simpson(kde.pdf(steps.ravel()).reshape(steps.shape), x=steps)
    assert np.median(np.abs(areas / np.diff(shares) - 1)) < 1e-8
    at, values = kde.grid()
    assert (np.diff(at) > 0).all()
    assert integrate.trapezoid(values, at) == pytest.approx(1, abs=2e-3)
    assert_allclose(np.exp(kde.logpdf(points)), kde.pdf(points), rtol=1e-12)
    assert stats.kstest(kde.sample(5000, 1), kde.cdf).pvalue > 1e-3
    band = kde.interval(points, simultaneous=True)
    assert ((band.lower <= band.estimate) & (band.estimate < band.upper)).all()
    assert kde.bandwidth == pytest.approx(np.median(kde.local_bandwidth(x)), rel=0.5)
    for copy in (pickle.loads(pickle.dumps(kde)), ks.Density(x, kde.choice, **options)):
        assert_array_equal(copy.pdf(points), kde.pdf(points))


@pytest.mark.parametrize("case", ["plain", "weighted", "reflect"])
def test_a_blend_is_its_formula(case):
    """Exactly at its nodes, and nearly between them."""
    x, options = CASES[case]
    kde = ks.Density(x, **options)
    own, weights = kde._distribution, options.get("weights", np.ones(600))
    nodes = own.recipe.frame.positions(own.recipe.nodes).hi
    nodes = nodes[(nodes > x.min()) & (nodes < x.max())]
    at, weights = np.r_[nodes, x], weights / weights.sum()
    rows, expected, total_share = 1 / (weights @ weights), np.zeros(len(at)), np.zeros(len(at))
    if "bounds" in options:
        x, weights = np.r_[x, -x], np.r_[weights, weights]
    for h, used, shares in own.windows(Coordinates(at)):
        u = (x - at[used, None]) / h
        terms = weights * np.exp(-u * u / 2) + 1e-300
        total = terms.sum(axis=1)
        count, mean = total * rows, (terms * u).sum(axis=1) / total
        spread = (terms * (u - mean[:, None]) ** 2).sum(axis=1) / total
        variance = (count * spread + 2) / (count + 2)
        factor = np.exp(-(mean**2) / variance / 2) / np.sqrt(variance) + 0.05 / (count + 1)
        expected[used] += shares * total / h * factor
        total_share[used] += shares
    assert_allclose(total_share, 1)
    ratios = kde.pdf(at) / expected * np.sqrt(2 * np.pi)
    assert_allclose(ratios[: len(nodes)], ratios[0], rtol=1e-9)
    assert np.abs(ratios / ratios[0] - 1).mean() < 0.003
    assert ratios[0] == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("case", ["plain", "reflect", "two bounds", "circle", "two samples"])
def test_the_regions_of_a_spline_are_those_of_a_search(case):
    x, options = CASES[case]
    own = ks.Density(x, **options)._distribution
    quick, slow = regions.regions_of(own), regions.Regions(own, regions._points(own))
    assert type(quick) is not type(slow)
    assert_allclose(quick.modes.hi[0], slow.modes.hi[0], atol=1e-6)
    for mass in (0.1, 0.5, 0.99):
        assert quick.level(mass) == pytest.approx(slow.level(mass), rel=1e-7)
        assert_allclose(quick.region(mass, None).hi, slow.region(mass, None).hi, 1e-6, 1e-6)


@pytest.mark.parametrize("truth", [stats.lognorm(2), stats.pareto(1), stats.chi2(1)])
def test_a_heavy_tail_has_half_the_error_of_any_one_bandwidth(truth):
    x, at = truth.rvs(3000, random_state=1), truth.ppf(np.linspace(0, 1, 2001)[1:-1])

    def error(kde):
        return np.maximum(1 - kde.pdf(at) / truth.pdf(at), 0).mean()

    kde = ks.Density(x)
    assert kde.choice.adaptive
    assert kde.choice.method == "adaptive"
    assert error(kde) < 0.55 * min(error(ks.Density(x, h)) for h in np.geomspace(1e-3, 3, 20))
    assert (kde.pdf(at) > truth.pdf(at) / 30).mean() > 0.998
    assert (kde.pdf(np.linspace(x.min(), x.max(), 5000)) > 0).all()
    assert kde.ppf(1e-5) > x.min() - 0.1  # no mass leaks far below the edge
    assert np.isfinite(kde.logpdf(-1e6))
    assert np.divide(*kde.local_bandwidth(truth.ppf([0.99, 0.1]))) > 10


@pytest.mark.parametrize("truth", [stats.norm(), stats.gamma(3), stats.logistic()])
def test_an_ordinary_density_loses_little_to_one_bandwidth(truth):
    at, errors = truth.ppf(np.linspace(0.005, 0.995, 100)), {"auto": 0, "fixed": 0}
    for x in truth.rvs((8, 1000), random_state=0):
        for name in errors:
            errors[name] += np.abs(ks.Density(x, name).pdf(at) / truth.pdf(at) - 1).mean()
    assert errors["auto"] < 1.1 * errors["fixed"]


@pytest.mark.parametrize("jitter", [0, 1e-16])
def test_a_point_mass_spoils_nothing_else(jitter):
    kde, at = ks.Density(np.r_[Z, 1 + jitter * Z[:400]]), np.array([-2, 0, 0.8, 1.2, 2])
    assert_allclose(kde.pdf(at), 0.6 * ks.Density(Z, "adaptive").pdf(at), rtol=1e-6)
    assert np.diff(kde.cdf([0.95, 1.05])) == pytest.approx(0.415, abs=0.01)


@settings(max_examples=10)
@given(
    st.sampled_from(["plain", "weighted", "rounded"]),
    st.integers(-200, 200),
    st.floats(-1e3, 1e3),
    st.booleans(),
)
def test_the_unit_the_origin_and_the_order_change_nothing(case, power, shift, mirrored):
    (x, options), scale = CASES[case], (-1) ** mirrored * 10.0**power
    shift = round(shift) if case == "rounded" else shift
    moved = ks.Density((x[::-1] + shift) * scale, **{k: 7 * v[::-1] for k, v in options.items()})
    expected = ks.Density(x, **options).pdf(x)
    assert_allclose(moved.pdf((x + shift) * scale) * abs(scale), expected, rtol=1e-6)


def test_turning_the_circle_turns_the_density():
    x, options = CASES["circle"]
    kde, turned = ks.Density(x, **options), ks.Density((x + 4) % 6, **options)
    assert kde.choice.adaptive
    assert_allclose(turned.pdf(x + 4), kde.pdf(x), rtol=1e-6)
    assert_allclose(kde.cdf([0, 6]), [0, 1], atol=1e-12)


def test_absent_rows_and_times():
    ticks = (HEAVY * 1e9).astype("m8[ns]")
    times, plain = np.datetime64("2024-01-01") + ticks, ks.Density(ticks.astype(float) / 1e9)
    weights = np.r_[np.ones(601), 0]
    padded = np.r_[times, np.datetime64("NaT", "D"), np.datetime64("2000-01-01")]
    kde = ks.Density(padded, weights=weights, nan_policy="omit")
    assert_allclose(kde.pdf(times), plain.pdf(HEAVY), rtol=1e-6)
    widths = kde.local_bandwidth(padded[:-1])
    assert np.isnat(widths[-1])
    assert_allclose(widths[:-1] / np.timedelta64(1, "s"), plain.local_bandwidth(HEAVY), rtol=1e-6)


def test_the_local_bandwidth_of_one_that_is_given():
    assert_array_equal(ks.Density(Z, 0.3).local_bandwidth([0, 9]), [0.3, 0.3])
    assert ks.Density(Z, 0.3).local_bandwidth(0) == 0.3
    assert_allclose(ks.Density([0, 1, 5], ks.Neighbors(2)).local_bandwidth([0, 4]), [1, 3])
    plane = np.c_[Z, HEAVY]
    assert_array_equal(ks.Density(plane, [1, 2]).local_bandwidth(plane[:3]), [[1, 2]] * 3)


def test_a_choice_serves_other_samples_and_bounds():
    choice = ks.Density(Z).choice
    for x, bounds in ((Z + 40, None), (np.r_[Z, -70], None), (np.abs(Z), (0, None))):
        kde = ks.Density(x, choice, bounds=bounds)
        assert stats.kstest(x, kde.cdf).statistic < 0.05
        assert kde.pdf(x.min()) > 1e-5


@settings(max_examples=60)
@given(st.integers(0, 2**32), st.integers(2, 300), st.sampled_from([0, 1, 3]), st.booleans())
def test_any_sample_gives_a_distribution_that_follows_it(seed, size, tail, tied):
    rng = np.random.default_rng(seed)
    x = np.r_[-1, 1, rng.normal(size=size - 2) * rng.lognormal(0, tail, size - 2)]
    x = rng.permutation(x.repeat(rng.geometric(0.3, size))) if tied else x
    kde, shares = ks.Density(x), np.linspace(0.01, 0.99, 50)
    assert np.isfinite(kde.logpdf(x)).all()
    assert_allclose(kde.cdf(kde.ppf(shares)), shares, atol=1e-9)
    assert tied or stats.kstest(x, kde.cdf).statistic < 0.05 + 1.3 / np.sqrt(size)
    assert np.diff(kde.cdf(kde.region(0.8).ravel()))[::2].sum() == pytest.approx(0.8, abs=1e-6)


def test_what_cannot_be_blended_says_so():
    choice = ks.Density(HEAVY).choice
    foreign = pickle.loads(pickle.dumps(choice))
    vars(foreign)["_blend"] = ("regression",)
    for call, message in (
        (lambda: ks.Density(HEAVY, "adaptive", kernel="tricube"), "blends Gaussian fits"),
        (lambda: ks.Density(np.c_[Z, HEAVY], "adaptive"), "for one dimension"),
        (lambda: ks.Density(np.r_[HEAVY, 1e200], "adaptive"), "cannot span a gap"),
        (lambda: ks.density_bandwidth(HEAVY, "adaptive"), "gives one bandwidth"),
        (lambda: ks.Density(HEAVY, foreign), "choice of a regression"),
        (lambda: ks.Density(HEAVY, choice, kernel="tricube"), 'kernel, not "tricube"'),
    ):
        with pytest.raises(ValueError, match=message):
            call()
    assert not ks.Density(HEAVY, kernel="tricube").choice.adaptive
    assert not ks.Density(np.r_[HEAVY, 1e200]).choice.adaptive
