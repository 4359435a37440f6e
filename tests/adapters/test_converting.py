"""The recipes of docs/converting.md, beside the libraries that they come from."""

import KDEpy
import numpy as np
import pytest
import sklearn.neighbors
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import ndimage, signal, stats

import kernsmooth_core as ks

pytestmark = pytest.mark.libraries

RNG = np.random.default_rng(0)
X, PLANE = RNG.normal(0, 3, 200), RNG.normal(size=(200, 2)) @ [[1, 0.5], [0, 2]]
Y, AT, WEIGHTS = np.sin(X) + RNG.normal(0, 0.3, 200), np.linspace(-3, 3, 7), RNG.random(200)
FACTORS = {
    "exponential": ("exponential", 0.5**0.5),
    "gaussian": ("gaussian", 1),
    "box": ("uniform", 3**0.5),
    "epa": ("epanechnikov", 5**0.5),
    "tri": ("triangular", 6**0.5),
    "tricube": ("tricube", (243 / 35) ** 0.5),
    "biweight": ("biweight", 7**0.5),
    "triweight": ("triweight", 3),
}


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(("kind", "degree"), [("lc", 0), ("ll", 1)])
def test_statsmodels_kernel_regression(kind, degree):
    values, slopes = sm.nonparametric.KernelReg(Y, X, "c", kind, bw=[0.4]).fit(AT)
    assert_allclose(ks.smooth(X, Y, 0.4, at=AT, degree=degree), values)
    if degree:
        assert_allclose(ks.smooth(X, Y, 0.4, at=AT, derivative=1), slopes[:, 0])


def test_statsmodels_lowess_and_densities():
    expected = sm.nonparametric.lowess(Y, X, 0.3, 2, return_sorted=False)
    assert_allclose(ks.lowess(X, Y, 0.3, 2), expected, atol=1e-6)
    one = sm.nonparametric.KDEUnivariate(X).fit(bw=0.4)
    assert_allclose(ks.Density(X, 0.4).pdf(AT), one.evaluate(AT))


def test_gaussian_filter():
    expected = ndimage.gaussian_filter1d(Y, 2, truncate=9)
    assert_allclose(ks.smooth(0.1 * np.arange(200), Y, 2 * 0.1)[20:-20], expected[20:-20])


@pytest.mark.parametrize("width", [11, 12])
def test_savitzky_golay(width):
    x = 0.1 * np.arange(200)
    at = x if width % 2 else x + 0.1 / 2
    found = ks.smooth(x, Y, width / 2 * 0.1, at=at, kernel="uniform", degree=2, extrapolate=True)
    assert_allclose(found[9:-9], signal.savgol_filter(Y, width, 2)[9:-9], atol=1e-10)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_gaussian_kde(weights):
    peer = stats.gaussian_kde(X, weights=weights)
    assert_allclose(ks.Density(X, peer.covariance.item() ** 0.5, weights=weights).pdf(AT), peer(AT))
    peer = stats.gaussian_kde(PLANE.T, weights=weights)
    assert_allclose(ks.Density(PLANE, peer.covariance, weights=weights).pdf(PLANE), peer(PLANE.T))


@pytest.mark.parametrize("name", FACTORS)
def test_kdepy_kernels(name):
    kernel, factor = FACTORS[name]
    expected = KDEpy.NaiveKDE(name, bw=0.4).fit(X).evaluate(AT)
    assert_allclose(ks.Density(X, 0.4 * factor, kernel=kernel).pdf(AT), expected, rtol=1e-6)
    ours = ks.Density(PLANE, 0.4 * factor, kernel=kernel).pdf(PLANE)
    theirs = KDEpy.NaiveKDE(name, bw=0.4).fit(PLANE).evaluate(PLANE)
    assert np.allclose(ours, theirs) == (name == "gaussian")


def test_kdepy_defaults():
    points, expected = KDEpy.FFTKDE().fit(X).evaluate()
    assert_allclose(ks.Density(X, 1).pdf(points), expected, atol=1e-4)
    assert KDEpy.FFTKDE(bw="ISJ").fit(X).bw < ks.density_bandwidth(X, "isj").bandwidth


@pytest.mark.parametrize(
    ("name", "kernel"), [("gaussian",) * 2, ("tophat", "uniform"), ("linear", "triangular")]
)
@pytest.mark.parametrize(("rule", "size"), [("scott", 200), ("silverman", 200 * 3 / 4)])
def test_scikit_learn_rules_ignore_the_scale(name, kernel, rule, size):
    peer = sklearn.neighbors.KernelDensity(bandwidth=rule, kernel=name).fit(X[:, None])
    found = ks.Density(X, size**-0.2, kernel=kernel).logpdf(AT)
    assert_allclose(found, peer.score_samples(AT[:, None]))


@pytest.mark.parametrize(
    ("family", "bandwidth", "expected"),
    [
        ("gaussian", 5 / 2.5, [1.0894709, 3.5365168, 5.8794043, 5.3261158]),
        ("poisson", 5 / 2.5, [1.1107882, 3.2987051, 6.0138227, 5.0572703]),
        ("binomial", 5 / 2.5, [0.4979746, 0.4521728, 0.3582852, 1.0000000]),
        ("gaussian", ks.Neighbors(0.7), [0.7832147, 3.3333333, 5.7889018, 5.5420870]),
        ("poisson", ks.Neighbors(0.7), [1.0245349, 3.3333333, 5.7724648, 5.1649449]),
    ],
)
def test_locfit(family, bandwidth, expected):
    """The results are those of locfit 1.5-9.12, for predict(locfit(y ~ x, family=family, ev=at)).
    A fixed bandwidth has kern="gauss" and alpha=c(0, 5) too."""
    x = np.array([0, 1, 1, 2, 3, 3, 3, 4, 5, 6, 6, 7, 8, 9, np.nan, 5])
    y = np.array([1, 0, 2, 1, 3, 5, 2, 6, 4, 9, 7, np.nan, 5, 3, 4, 8])
    options = {"at": [1, 3, 4.5, 8], "degree": 2, "family": family, "nan_policy": "omit"}
    found = ks.smooth(x, y % 2 if family == "binomial" else y, bandwidth, **options)
    assert_allclose(found, expected, rtol=0, atol=2e-7)
