"""Intervals for a regression have the stated centre and error, and cover the truth."""

import numpy as np
import pytest
from designs import wave
from numpy.testing import assert_allclose, assert_array_equal
from reference import formula
from scipy.signal import lfilter

import kernsmooth_core as ks

pytestmark = pytest.mark.libraries

AT = np.linspace(0.002, 0.998, 41)


@pytest.mark.parametrize(
    "options", [{}, {"side": "past"}, {"period": 1}, {"kernel": "tricube"}], ids=str
)
@pytest.mark.parametrize(("degree", "derivative"), [(0, 0), (1, 0), (1, 1), (3, 2)])
def test_constant_noise_is_sigma_squared_times_the_squared_weights(degree, derivative, options):
    x, y = wave(0, 600)
    y, h = y - np.sin(12 * x), 0.3 if "kernel" in options else 0.1
    options = {"weights": 1 + x, **options}
    fit, at = ks.Regression(x, y, h, degree=degree, **options), [0.3, 0.6, 0.99]
    band = fit.interval(at, derivative=derivative, noise="constant")
    higher = [formula(x, y, h, a, degree=degree + 1, derivative=derivative, **options) for a in at]
    assert_array_equal(band.estimate, fit(at, derivative))
    assert_allclose(band.center, [float(one.value) for one in higher], rtol=1e-8)
    sigmas = band.se / [float(np.linalg.norm(one.weights)) for one in higher]
    assert_allclose(sigmas, sigmas[0], rtol=1e-7)
    assert sigmas[0] == pytest.approx(y.std(), rel=0.03)
    assert_allclose((band.upper - band.lower) / band.se, 2 * 1.96, rtol=0.01)


@pytest.mark.parametrize(
    "case", ["even", "uneven", "correlated", "slope", "robust", "neighbors", "small", "prediction"]
)
def test_coverage(case):
    inside, n = [], 150 if case == "small" else 1500
    truth = 12 * np.cos(12 * AT) if case == "slope" else np.sin(12 * AT)
    for seed in range(80):
        x, y = wave(seed, n, memory=0.8 * (case == "correlated"))
        if case == "uneven":
            y += (y - np.sin(12 * x)) * 5 * (x > 0.5)
        y[::20] += 30 * (case == "robust")
        bandwidth = {"neighbors": ks.Neighbors(0.12), "robust": 0.025}.get(case, "auto")
        fit = ks.Regression(x, y, bandwidth, robust=3 * (case == "robust"), extrapolate=True)
        if case == "prediction":
            truth = np.sin(12 * AT) + np.random.default_rng(seed + 99).normal(0, 0.3, len(AT))
            bands = 2 * [fit.interval(AT, prediction=True)]
        else:
            bands = [
                fit.interval(AT, derivative=int(case == "slope"), simultaneous=s)
                for s in (False, True)
            ]
        inside.append([(band.lower <= truth) & (truth <= band.upper) for band in bands])
    each, whole = np.moveaxis(inside, 1, 0)
    assert (0.89 if case == "correlated" else 0.92) < each.mean() < 0.98
    assert whole.all(axis=1).mean() > 0.84 or case == "prediction"


def test_units_order_and_columns():
    x, y = wave(0, 900, memory=0.7)
    x, rows = np.rint(x * 2000).astype(int), np.random.default_rng(0).permutation(900)
    at, origin = np.array([0, 700, 1500]), np.datetime64("2020-01-01T00:00", "ms")
    plain = np.array(ks.Regression(x, y, 60).interval(at, derivative=1, simultaneous=True))
    second, columns = np.timedelta64(1, "s"), np.c_[y * 1e200, np.where(x < 1e3, y, np.nan)]
    fit = ks.Regression(origin + x[rows] * second, columns[rows], 60 * second, nan_policy="omit")
    with pytest.warns(ks.UndefinedEstimateWarning, match="1 of 6") as caught:
        band = np.array(fit.interval(origin + at * second, derivative=1, simultaneous=True))
    assert [warning.filename for warning in caught] == [__file__]
    assert_allclose(band[..., 0] / 1e200, plain, rtol=1e-7)
    assert_array_equal(np.isnan(band[..., 1]), [[False, False, True]] * 5)


def test_shapes_and_noise_free_data():
    x = np.linspace(0, 1, 50)
    fit = ks.Regression(x, 2 * x, 0.1)
    assert fit.interval().lower.shape == (50,)
    assert fit.interval([], simultaneous=True).upper.shape == (0,)
    for noise in ("auto", "constant", "independent", "correlated"):
        assert fit.interval(0.5, noise=noise) == pytest.approx((1, 1, 0, 1, 1), abs=1e-9)


@pytest.mark.parametrize(
    ("made", "asked", "message"),
    [
        ({}, {"prediction": True, "derivative": 1}, "prediction cannot go with derivative"),
        ({}, {"prediction": True, "simultaneous": True}, "prediction cannot go with simultaneous"),
        ({"robust": 1}, {"prediction": True}, "prediction cannot go with robust"),
        ({"bandwidth": 1e-9}, {}, "no residuals"),
        ({}, {"noise": "white"}, "noise must be one of"),
        ({}, {"level": 95}, "level must be between"),
    ],
)
def test_what_has_no_interval_is_refused(made, asked, message):
    with pytest.raises(ValueError, match=message):
        ks.Regression(*wave(0, 50), **made).interval(0.5, **asked)


def test_an_outlier_hides_no_correlation():
    x = np.arange(2000)
    y = lfilter([0.3], [1, -0.8], np.random.default_rng(0).normal(size=2000))
    clean, spiked = (ks.Regression(x, v, 60).interval(1600).se for v in (y, y + 30 * (x == 700)))
    assert spiked == pytest.approx(clean, rel=0.15)


def test_robust_defaults_cover_under_uneven_noise():
    x, inside = np.linspace(0, 1, 2000), []
    truth = np.sin(4 * np.pi * x)
    for noise in np.random.default_rng(0).normal(size=(8, 2000)):
        band = ks.Regression(x, truth + (0.02 + x**3) * noise, robust=3).interval()
        inside.append((band.lower < truth) & (truth < band.upper))
    assert np.mean(inside) > 0.88


def test_the_band_of_a_trend_is_well_inside_its_prediction_band():
    """The noise is slow against the window, as that of a climate series is."""
    x, ratios = np.arange(2200), []
    for rng in map(np.random.default_rng, range(6)):
        noise = lfilter([0.06], [1, -0.985], rng.normal(size=2200)) + rng.normal(0, 0.25, 2200)
        fit = ks.Regression(x, (x / 400) ** 2 + noise, 52)
        band, wider = fit.interval(), fit.interval(prediction=True)
        ratios.append(np.median((band.upper - band.lower) / (wider.upper - wider.lower)))
    assert max(ratios) < 0.8
