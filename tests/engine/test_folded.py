"""On a circle, the summaries of the equivalent weights count a sample's images as one sample."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reference import COMPACT, KERNELS

import kernsmooth_core as ks
from kernsmooth_core._engine.fit import Fit

DESIGNS = {
    "random": lambda rng, n: rng.uniform(-30, 50, n),
    "tenths": lambda rng, n: rng.integers(0, 500, n) * 0.1,
    "office hours": lambda rng, n: rng.uniform(9, 17, n),
    "cluster": lambda rng, n: rng.normal(12, 10 ** rng.uniform(-3, 0), n),
    "cluster and strays": lambda rng, n: np.r_[rng.normal(3, 0.01, n - 4), rng.uniform(0, 24, 4)],
    "few places": lambda rng, n: rng.choice(rng.uniform(0, 24, 3), n),
}


@given(
    st.integers(0, 2**32), st.sampled_from(list(DESIGNS)), st.sampled_from(KERNELS + KERNELS[:1])
)
@settings(max_examples=60)
def test_summaries_match_the_weights(seed, design, kernel):
    rng = np.random.default_rng(seed)
    x, at = DESIGNS[design](rng, 90), np.arange(0, 24, 0.2)
    widths = [12, 12.3, 18, 24, 31.7, 100] if kernel in COMPACT else [0.6, 1.1, 1.9, 3, 8, 40]
    bandwidth = [*widths, ks.Neighbors(1.0), ks.Neighbors(0.3)][rng.integers(8)]
    weights = rng.lognormal(0, rng.choice([1, 8]), 90) if seed % 2 else None
    options = {"kernel": kernel, "degree": int(rng.integers(4)), "weights": weights, "period": 24}
    fit = ks.Regression(x, x, bandwidth, undefined="nan", extrapolate=True, **options)
    slow = fit.equivalent_weights(at)
    known = np.abs(slow).sum(axis=1) < 1000  # beyond, the rounding of x shows
    assert_allclose(fit.effective_samples(at)[known], 1 / (slow[known] ** 2).sum(1), rtol=1e-8)
    own = np.nansum(fit.equivalent_weights(x).diagonal())
    assert fit.degrees_of_freedom == pytest.approx(own, rel=1e-9)


@pytest.mark.parametrize(("kernel", "bandwidth"), [("gaussian", 3), ("triweight", 15)])
@pytest.mark.parametrize("derivative", [0, 1, 2])
def test_standard_errors_of_times_match_the_weights(kernel, bandwidth, derivative):
    rng, hour = np.random.default_rng(0), np.timedelta64(3600 * 10**9, "ns")
    x, y = (
        np.datetime64("2024-01-01", "ns") + rng.uniform(0, 9000, 400) * hour,
        rng.normal(size=400),
    )
    made = {"bandwidth": bandwidth * hour, "kernel": kernel, "period": 24 * hour}
    band = ks.Regression(x, y, degree=2, **made).interval(derivative=derivative, noise="constant")
    slow = ks.Regression(x, y, degree=3, **made).equivalent_weights(x, derivative)
    sigmas = band.se / np.linalg.norm(slow, axis=1)
    assert_allclose(sigmas, sigmas[0], rtol=1e-9)


@pytest.mark.parametrize("design", ["random", "office hours"])
@pytest.mark.parametrize(
    ("kernel", "bandwidth"),
    [
        *(("gaussian", h) for h in (1.9, 3, 30, ks.Neighbors(0.5))),
        *((kernel, h) for kernel in ("tricube", "uniform") for h in (14, 50, ks.Neighbors(1.0))),
    ],
)
def test_no_query_takes_a_pass_over_the_samples(kernel, bandwidth, design, monkeypatch):
    rng = np.random.default_rng(0)
    x, y = DESIGNS[design](rng, 500), rng.normal(size=500)
    fit = ks.Regression(x, y, bandwidth, kernel=kernel, period=24)
    monkeypatch.delattr(Fit, "equivalent_weights")
    assert np.isfinite([fit.interval().se, fit.effective_samples()]).all()
    assert 0 < fit.degrees_of_freedom < 20
