"""Intervals for a density cover the truth as often as they say."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import kernsmooth_core as ks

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
