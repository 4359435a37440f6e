import numpy as np
import pytest

import kernsmooth_core as ks

NOISES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "lognormal": lambda rng, n: rng.lognormal(size=n),
    "t3": lambda rng, n: rng.standard_t(3, n),
}


def tails(noise, n, uneven, seeds, axes=1, **options):
    """The shares of new points below and above, where the noise is small and where it is large."""
    shares = []
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        x = rng.random((n + 2000, axes))
        size = 0.1 + 0.5 * x[:, 0] if uneven else 0.3
        y = np.sin(6 * x[:, -1]) + size * NOISES[noise](rng, len(x))
        fit = ks.Regression(x[:n].squeeze(), y[:n], extrapolate=True, **options)
        band = fit.interval(x[n:].squeeze(), 0.9, prediction=True)
        outside, quiet = np.array([y[n:] < band.lower, y[n:] > band.upper]), x[n:, 0] < 0.5
        shares.append([outside[:, quiet].mean(axis=1), outside[:, ~quiet].mean(axis=1)])
    return np.mean(shares, axis=0)


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("uneven", [False, True])
@pytest.mark.parametrize(("n", "seeds"), [(300, 20), (3000, 6)])
def test_each_tail_holds_its_share(noise, uneven, n, seeds):
    shares = tails(noise, n, uneven, seeds)
    assert np.abs(shares.mean(axis=0) - 0.05).max() < 0.015
    # The lower edge of lognormal noise is sharp, so a small error in the curve moves its share.
    assert np.abs(shares - 0.05).max() < (0.045 if noise == "lognormal" else 0.03)


@pytest.mark.parametrize("options", [{"axes": 2, "bandwidth": 0.1}, {"period": np.pi / 3}])
def test_on_a_plane_and_on_a_circle(options):
    assert np.abs(tails("lognormal", 2000, True, 4, **options).mean(axis=0) - 0.05).max() < 0.015


def test_a_level_beyond_the_residuals_is_no_narrower_than_for_normal_noise():
    rng = np.random.default_rng(0)
    fit = ks.Regression(rng.random(40), rng.normal(size=40), 1)
    band = fit.interval(0.5, 0.9999, prediction=True)
    assert band.upper - band.lower > 7
