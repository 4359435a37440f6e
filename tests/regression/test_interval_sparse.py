"""A band is never narrower for lack of data."""

import numpy as np
import pytest

import kernsmooth_core as ks

pytestmark = pytest.mark.filterwarnings("ignore::kernsmooth_core.UndefinedEstimateWarning")


def skewed(seed):
    """The noise grows with x, where the samples thin out."""
    rng = np.random.default_rng(seed)
    x = np.sort(rng.lognormal(0, 3, 60))
    return x, x**0.75 * rng.lognormal(0, 0.6, 60)


@pytest.mark.parametrize(
    ("made", "asked"),
    [
        ({"bandwidth": "auto"}, {}),
        ({}, {}),
        ({}, {"noise": "independent"}),
        ({}, {"noise": "correlated"}),
        ({}, {"prediction": True}),
        ({"degree": 0}, {}),
        ({"kernel": "epanechnikov"}, {}),
        ({"bandwidth": ks.Neighbors(8)}, {}),
        ({"weights": np.arange(60) % 3 + 1}, {}),
        ({"period": 1e7}, {}),
        ({"robust": 2}, {}),
    ],
    ids=lambda options: "-".join(options),
)
def test_isolated_samples_take_the_noise_of_the_nearest(made, asked):
    widths = []
    for seed in range(20):
        x, y = skewed(seed)
        band = ks.Regression(x, y, **{"bandwidth": 2.0, **made}).interval(x[-4:], **asked)
        widths.append((band.upper - band.lower) / (0.79 * x[-4:] ** 0.75))  # in noise deviations
    assert np.nanquantile(widths, 0.1) > 0.5


def test_isolated_samples_in_two_dimensions():
    widths = []
    for seed in range(20):
        x, y = skewed(seed)
        both = np.c_[x, np.random.default_rng(seed).random(60) * 1e6]
        band = ks.Regression(both, y, [2, 1e6]).interval(both[-4:])
        widths.append((band.upper - band.lower) / (0.79 * x[-4:] ** 0.75))
    assert np.nanquantile(widths, 0.1) > 0.5


@pytest.mark.parametrize("derivative", [0, 1])
def test_a_few_samples_that_happen_to_agree_do_not_pinch_the_band(derivative):
    rng = np.random.default_rng(0)
    x = np.r_[rng.uniform(0, 10, 3000), np.linspace(20, 20.5, 4), np.linspace(22, 23, 6)]
    y = np.r_[rng.normal(0, 0.01, 3000), np.zeros(4), 5 * (-1) ** np.arange(6)]
    fit = ks.Regression(x, y, 0.3)
    own, constant = (
        fit.interval(20.4, derivative=derivative, noise=noise).se for noise in ("auto", "constant")
    )
    assert own > 3 * constant


@pytest.mark.parametrize(
    ("made", "asked"),
    [
        ({}, {}),
        ({}, {"noise": "constant"}),
        ({"family": "poisson"}, {}),
        ({"kernel": "tricube", "bandwidth": 1.1}, {}),
        ({"weights": np.arange(1000) % 3 + 1}, {}),
    ],
    ids=lambda options: "-".join(options),
)
def test_a_band_is_wider_inside_a_gap_than_at_its_edges(made, asked):
    rng = np.random.default_rng(0)
    x = np.repeat([-5.0, -3, -1, 1, 3], 200) + rng.normal(0, 1e-3, 1000)
    fit = ks.Regression(x, rng.poisson(20, 1000), **{"bandwidth": 0.2, "degree": 0, **made})
    band = fit.interval([-1, 0, 1], **asked)
    left, inside, right = band.upper - band.lower
    assert inside > max(left, right)


def test_sparse_samples_on_a_steep_line_keep_a_narrow_band():
    x = skewed(0)[0]
    y = 100 * x + np.random.default_rng(1).normal(size=60)
    band = ks.Regression(x, y, 2.0).interval(x[-4:])
    assert (band.upper - band.lower < 15).all()


def test_one_row_a_subject_gives_the_band_of_the_summed_table():
    rng = np.random.default_rng(3)
    age, ends = rng.integers(50, 90, 4000), rng.uniform(0, 14, 4000)
    lives = rng.exponential(np.exp((70 - age) / 10) / 0.03)
    died, years = lives < ends, np.minimum(lives, ends)
    deaths, exposure = (np.bincount(age - 50, each) for each in (died, years))
    rows = ks.Regression(age, died, 8, family="poisson", exposure=years)
    table = ks.Regression(np.arange(50, 90), deaths, 8, family="poisson", exposure=exposure)
    assert rows.interval(70).se == pytest.approx(table.interval(70, noise="constant").se, rel=0.2)


@pytest.mark.parametrize("bandwidth", [0.6, 1.0, "adaptive"])
def test_a_band_of_counts_is_never_narrower_than_their_family_makes_it(bandwidth):
    x = np.arange(300)
    y = np.random.default_rng(0).poisson(200 * np.exp(np.sin(x / 4)))
    fit = ks.Regression(x, y, bandwidth, family="poisson")
    assert (fit.interval().se > 0.999 * fit.interval(noise="constant").se).all()
