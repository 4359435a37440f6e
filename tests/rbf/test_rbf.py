"""Networks of Gaussian basis functions, against dense matrices."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import kernsmooth_core as ks
from kernsmooth_core._rbf import algebra

pytestmark = [pytest.mark.smoke, pytest.mark.numerical, pytest.mark.libraries]


def basis(x, centers, widths, normalized=False):
    gaps = x.reshape(len(x), 1, -1) - np.reshape(centers, (len(centers), -1))
    logs = -0.5 * (gaps**2).sum(axis=2) / widths**2
    return special.softmax(logs, axis=1) if normalized else np.exp(logs)


@given(st.integers(0, 99), st.sampled_from([1, 2, 7]), st.booleans(), st.sampled_from([0, 0.3]))
def test_coefficients_are_least_squares(seed, d, normalized, ridge):
    rng = np.random.default_rng(seed)
    x, y, centers = rng.normal(size=(80, d)), rng.normal(5, size=(80, 2)), rng.normal(size=(4, d))
    widths, weights = rng.uniform(0.5, 2, 4) * d**0.5, rng.uniform(0.5, 2, 80)
    net = ks.RBFNetwork(x, y, centers, widths, normalized=normalized, ridge=ridge, weights=weights)
    design, shares = basis(x, centers, widths, normalized), weights / weights.mean()
    design, mean = design if normalized else np.c_[design, np.ones(80)], shares @ y / 80
    penalty = ridge * np.diag(np.arange(design.shape[1]) < 4)
    terms = np.linalg.solve(design.T * shares @ design + penalty, design.T * shares @ (y - mean))
    assert_allclose(net(x), design @ terms + mean, atol=1e-7)
    assert_allclose(
        basis(x, net.centers, net.bandwidths, normalized) @ net.coefficients + net.intercept, net(x)
    )
    assert not normalized or not net.intercept.any()


@pytest.mark.parametrize("shape", [(300,), (300, 3)])
def test_the_normalised_basis_at_every_sample_is_nadaraya_watson(shape):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=shape), rng.normal(size=300)
    at = (rng.normal(size=shape).T * np.geomspace(0.1, 1e9, 300)).T
    net = ks.RBFNetwork.from_coefficients(x, 0.4, y, normalized=True)
    assert_allclose(net(at), ks.smooth(x, y, 0.4, at=at, degree=0), atol=1e-10)


@pytest.mark.parametrize("d", [1, 2])
@given(seed=st.integers(0, 2**32 - 1))
def test_optimize_recovers_two_bumps(d, seed):
    rng = np.random.default_rng(seed)
    x, centers = rng.uniform(-5, 5, (300, d)), np.array([[-1.0], [1]]) * rng.uniform(0.5, 3, (2, d))
    widths, heights = rng.permutation([0.6, 1.4]), np.array([1, -1]) * rng.uniform(0.5, 3, 2)
    net = ks.RBFNetwork(x, 3 + basis(x, centers, widths) @ heights, 2, optimize=True)
    order = np.argsort(-net.coefficients)
    assert_allclose(net.centers[order].reshape(2, d), centers, atol=1e-6)
    assert_allclose(
        [*net.bandwidths[order], *net.coefficients[order], net.intercept],
        [*widths, *heights, 3],
        atol=1e-6,
    )


def test_optimize_recovers_a_normalised_network_with_columns():
    x = np.linspace(-4, 4, 200)
    y = basis(x, [-2, 0.5, 2], np.array([0.7, 0.5, 0.9]), True) @ [[1, 0], [-2, 1], [3, 4]]
    assert_allclose(ks.RBFNetwork(x, y, 3, normalized=True, optimize=True)(x), y, atol=1e-6)


def test_defaults_fit_well_in_any_units_and_order():
    rng = np.random.default_rng(1)
    x = rng.integers(0, 10_000, 9000)
    y, at = np.sin(x / 1000) + rng.normal(0, 0.1, 9000), np.arange(0, 10_000, 500)
    net = ks.RBFNetwork(x, y, 12)
    assert_allclose(net(at), np.sin(at / 1000), atol=0.03)
    start, second = np.datetime64("2020-01-01", "ns"), np.timedelta64(1, "s")
    timed = ks.RBFNetwork(start + x * second, y * 1e200, 12)
    assert_allclose(timed(start + at * second) / 1e200, net(at), atol=1e-6)
    assert_allclose((timed.centers - start) / second, net.centers, atol=1e-5)
    assert_allclose(ks.RBFNetwork(x[::-1], y[::-1], 12)(at), net(at), atol=1e-9)
    assert_array_equal(pickle.loads(pickle.dumps(net))(at), net(at))
    assert isinstance(net(5), np.float64)
    assert net([]).shape == (0,)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"centers": 4}, "3 distinct samples"),
        ({"centers": 0}, "centers must be from 1"),
        ({"centers": [0, np.nan]}, "centers has 1 missing"),
        ({"centers": np.ones((2, 2))}, "centers must have shape"),
        ({"bandwidth": [1, 2, 3]}, "one for each of 2 centres"),
        ({"bandwidth": 0}, "positive"),
        ({"y": [[1, 1], [2, np.nan], [3, 3]], "nan_policy": "omit"}, "miss different rows"),
        ({"ridge": -1}, "ridge must be"),
        ({"y": [1, np.nan, 2]}, "y has 1 missing value"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        ks.RBFNetwork(**{"x": [1, 2, 3], "y": [1, 4, 2], "centers": 2, **options})


@pytest.mark.parametrize("centers", [100, None])
def test_auto_does_not_interpolate_noise_with_many_centres(centers):
    rng, at = np.random.default_rng(0), np.linspace(0.2, 9.8, 50)
    x = rng.uniform(0, 10, 300)
    net = ks.RBFNetwork(x, np.sin(x) + rng.normal(0, 0.2, 300), centers or x)
    assert_allclose(net(at), np.sin(at), atol=0.2)


@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_auto_does_not_swing_between_sparse_samples(seed, normalized):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=100)
    net = ks.RBFNetwork(x, np.sin(x) + rng.normal(0, 0.3, 100), 30, normalized=normalized)
    assert np.abs(net(np.linspace(x.min(), x.max(), 1000))).max() < 2.5


@pytest.mark.parametrize("ridge", [0, 0.3])
def test_short_steps_give_the_least_squares_fit_of_a_large_network(monkeypatch, ridge):
    monkeypatch.setattr(algebra, "STEP_PRODUCTS", 2**19)
    monkeypatch.setattr(algebra, "BLOCK_VALUES", 1)
    rng = np.random.default_rng(0)
    x, y, centers = rng.normal(size=(700, 4)), rng.normal(size=(700, 2)), rng.normal(size=(300, 4))
    design = np.c_[basis(x, centers, 0.8), np.ones(700)]
    terms = np.linalg.lstsq(
        np.r_[design, ridge**0.5 * np.eye(300, 301)], np.r_[y, np.zeros((300, 2))], rcond=None
    )[0]
    assert_allclose(ks.RBFNetwork(x, y, centers, 0.8, ridge=ridge)(x), design @ terms, atol=1e-9)


def test_centres_that_coincide_share_their_coefficient():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 200))
    once, twice = (ks.RBFNetwork(x, y, [-1, 0.5] * copies, 1) for copies in (1, 2))
    assert_allclose(twice.coefficients, np.tile(once.coefficients, 2) / 2, atol=1e-8)


def test_k_means_finds_clusters():
    rng, middles = np.random.default_rng(0), np.array([[0, 0], [50, 9], [90, -40]])
    x = middles[:, None] + rng.normal(size=(3, 100, 2))
    assert_allclose(ks.RBFNetwork(x.reshape(-1, 2), np.arange(300), 3).centers, x.mean(axis=1))
