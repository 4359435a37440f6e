"""The selectors of a density's bandwidth, against sums over every pair."""

import density_reference as slow
import numpy as np
import pytest
from density_selectors import METHODS, Z, quietly
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import kernsmooth_core as ks
from kernsmooth_core._bandwidth.pairs import Pairs
from kernsmooth_core._data.coordinates import Coordinates

pytestmark = [pytest.mark.numerical, pytest.mark.libraries]

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "two scales": lambda rng, n: rng.normal(size=n) * np.where(rng.random(n) < 0.3, 1e-3, 1),
    "far apart": lambda rng, n: rng.normal(size=n) + 1e5 * rng.integers(2, size=n),
    "heavy": lambda rng, n: rng.standard_t(3, size=n).clip(-15, 15),
}
seeds, shapes = st.integers(0, 2**32 - 1), st.sampled_from(list(SHAPES))


def test_known_values():
    reference = ks.density_bandwidth(Z, "normal_reference")
    assert reference.bandwidth == pytest.approx(1.05922384105 * Z.std(ddof=1) * 500**-0.2)
    assert reference.method == "normal_reference"
    assert len(reference.candidates) == len(reference.scores) == 0
    no_quartiles = np.r_[np.zeros(16), 1, 2, 4, 9]
    assert ks.density_bandwidth(no_quartiles, "silverman").bandwidth == pytest.approx(1.0711299)
    assert ks.density_bandwidth(Z, "isj").bandwidth == pytest.approx(0.337185, abs=1e-6)
    outlier = ks.density_bandwidth(np.r_[Z, 1e4], "sheather_jones")
    assert outlier.bandwidth == pytest.approx(0.31, abs=0.01)
    assert ks.density_bandwidth(np.round(3 * Z[:40]), "lscv").bandwidth == pytest.approx(
        1.6, abs=0.1
    )


@given(seeds, shapes)
def test_the_roots_solve_their_equations(seed, shape):
    x = SHAPES[shape](np.random.default_rng(seed), 400)
    for method, image in (("sheather_jones", slow.sheather_jones_image), ("isj", slow.isj_image)):
        h = ks.density_bandwidth(x, method).bandwidth
        assert image(x, h) == pytest.approx(h, rel=1e-9)


@pytest.mark.parametrize(
    ("method", "score"), [("lscv", slow.lscv_score), ("mlcv", slow.mlcv_score)]
)
@given(seed=seeds, shape=shapes, weighted=st.booleans())
def test_cross_validation_finds_the_global_minimum(method, score, seed, shape, weighted):
    rng = np.random.default_rng(seed)
    x, weights = SHAPES[shape](rng, 120), rng.lognormal(size=120) if weighted else None
    x[:3] = x[3]
    choice = quietly(x, method, weights=weights)
    if choice.method == method:
        expected = [score(x, weights, h) for h in choice.candidates[::4]]
        assert_allclose(choice.scores[::4], expected, rtol=1e-8, atol=1e-12)
        others = [score(x, weights, h) for h in np.geomspace(1e-5, 10, 60)]
        assert score(x, weights, choice.bandwidth) <= min(others) + 1e-9


@pytest.mark.parametrize("method", METHODS)
def test_equivariance_and_weights(method):
    weights = np.exp(Z[::-1] / 2)
    h = ks.density_bandwidth(Z, method).bandwidth
    weighted = ks.density_bandwidth(Z, method, weights=weights).bandwidth
    assert weighted != pytest.approx(h, rel=1e-3)
    for scale, shift in [(1e-3, 0), (-1e3, 5), (1, 1e6), (1e-200, 0), (1e200, 0)]:
        assert ks.density_bandwidth(Z * scale + shift, method).bandwidth / abs(scale) == (
            pytest.approx(h, rel=1e-6)
        )
    padded = np.r_[Z, 1e9, np.nan], np.r_[weights * 1e250, 0, 1]
    choice = ks.density_bandwidth(padded[0], method, weights=padded[1], nan_policy="omit")
    assert choice.bandwidth == pytest.approx(weighted, rel=1e-6)
    equal = ks.density_bandwidth(Z, method, weights=np.full(500, 0.3))
    assert equal.bandwidth == pytest.approx(h, rel=1e-6)
    wide = ks.density_bandwidth(Z, method, kernel="epanechnikov").bandwidth
    assert wide / h == pytest.approx((30 * np.sqrt(np.pi)) ** 0.2)
    assert ks.Density(Z, "fixed" if method == "auto" else method).bandwidth == h


@pytest.mark.parametrize("method", [m for m in METHODS if m != "normal_reference"])
@pytest.mark.parametrize("outlier", [1e4, -1e200])
def test_an_outlier_changes_little(method, outlier):
    ratio = quietly(np.r_[Z, outlier], method).bandwidth / quietly(Z, method).bandwidth
    assert 0.9 < ratio < 1.1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("step", [0.01, 0.1, 0.5])
def test_rounding_does_not_collapse_the_bandwidth(method, step):
    x = np.random.default_rng(1).normal(size=30_000)
    assert 0.6 < quietly(np.round(x / step) * step, method).bandwidth / 0.135 < 2


@pytest.mark.parametrize("method", METHODS)
@given(st.lists(st.sampled_from([0, 0, 0, 1, 2, 1e-9, 1e9]), min_size=1, max_size=30))
def test_tiny_and_tied_data(method, x):
    if len(set(x)) == 1:
        with pytest.raises(ValueError, match="x is constant"):
            ks.density_bandwidth(x, method)
    else:
        assert 0 < quietly(x, method).bandwidth < 3 * np.ptp(x)


def test_a_fallback_is_announced_where_it_was_asked_for():
    with pytest.warns(ks.BandwidthWarning, match="isj has no solution") as caught:
        kde = ks.Density([1, 2, 4, 7, 11, 16], "isj")
    assert caught[0].filename == __file__
    assert kde.choice.method == "sheather_jones"


def fixed(x, **options):
    return ks.Density(x, "fixed", **options)


def test_auto_knows_the_ends_and_the_circle():
    rng = np.random.default_rng(2)
    flat, angles = rng.random(5000), rng.vonmises(0, 2, 5000)
    assert fixed(flat, bounds=(0, 1)).bandwidth > 3 * fixed(flat).bandwidth
    half = np.abs(rng.normal(size=5000))
    mirrored = fixed(-half, bounds=(None, 0)).bandwidth
    assert fixed(half, bounds=(0, None)).bandwidth == pytest.approx(mirrored)
    assert mirrored > 1.5 * fixed(half).bandwidth
    turned = [fixed((angles + a) % (2 * np.pi), period=2 * np.pi).bandwidth for a in (0, 3)]
    assert turned[0] == pytest.approx(turned[1])


def test_auto_overlooks_point_masses():
    assert fixed(np.r_[Z, np.zeros(500)]).bandwidth == fixed(Z).bandwidth
    assert fixed(Z.clip(-1, 1)).bandwidth > 0.08


def test_auto_knows_rounding_that_is_not_quite_exact():
    a, b = np.random.default_rng(0).normal(size=(2, 20_000))
    mixed = np.r_[a[:200], a[200:].round(1)]
    for x in (mixed, a.round(1) - b.round(1)):
        expected = ks.density_bandwidth(x.round(1)).bandwidth
        assert ks.density_bandwidth(x).bandwidth == pytest.approx(expected, rel=0.05)


def test_auto_overlooks_a_point_mass_in_one_of_several_columns():
    x = np.random.default_rng(0).normal(size=(2000, 2))
    x[:1500, 0] = 0
    assert_allclose(ks.density_bandwidth(x).bandwidth, 0.33, rtol=0.3)


def test_auto_finds_no_peaks_in_the_copies_of_a_bootstrap():
    rng = np.random.default_rng(0)
    x = rng.normal(size=5000)
    widths = [ks.density_bandwidth(rng.choice(x, 5000)).bandwidth for _ in range(12)]
    assert_allclose(widths, 0.2, rtol=0.2)


@pytest.mark.parametrize("period", [0, 9.0])
def test_the_spectrum_of_few_samples_gives_the_sums_over_pairs(period):
    x, weights = np.sort(Z), np.exp(Z / 2) / np.exp(Z / 2).sum()
    pairs = Pairs(Coordinates(x), weights, 1.0, period, 1)
    for h in (pairs._lowest, 0.2, min(pairs._highest, 2)):
        for r in (2, 3, 7):
            expected = abs(pairs.sums(h, 2 * r)[0]) / (np.sqrt(2 * np.pi) * h ** (2 * r + 1))
            assert pairs.roughness(h, r) == pytest.approx(expected, rel=1e-5 if r > 3 else 1e-8)
