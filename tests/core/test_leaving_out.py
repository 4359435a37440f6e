"""The engine's sums with a gap round each query, and those of degree 4 and of squared weights."""

import designs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reference import KERNELS, formula

from kernsmooth_core._data.coordinates import Coordinates
from kernsmooth_core._data.samples import Samples
from kernsmooth_core._engine.curve import Curve
from kernsmooth_core._engine.fit import Request
from kernsmooth_core._spec.options import Options

pytestmark = pytest.mark.numerical

seeds, kernels = st.integers(0, 2**32 - 1), st.sampled_from(KERNELS + 3 * KERNELS[:1])


def answers(x, y, weights, request, kernel, degree, side="both", method="auto"):
    options = Options(kernel, degree, 0, side, 0, "raise", "nan", True, method, None)
    curve, out = Curve(Samples(Coordinates(x), y, weights), 1.0, None, options), np.empty(y.shape)
    curve.estimate(None, request, out)
    return out


def problem(seed):
    rng = np.random.default_rng(seed)
    n, design = int(10 ** rng.uniform(1, 3.5)), rng.choice(designs.DESIGNS[:-1])
    x = np.sort(design(rng, n, 10 ** rng.uniform(0, 3)))
    return rng, x, np.sin(x) + rng.normal(size=n), rng.uniform(1, 9, n) if seed % 2 else None


@settings(max_examples=120)
@given(seeds, kernels, st.integers(0, 3), st.sampled_from(["both", "both", "past"]))
def test_a_gap_leaves_out_just_the_samples_in_it(seed, kernel, degree, side):
    rng, x, y, weights = problem(seed)
    gap = rng.choice([0, 0.01, 0.3, 0.8, 2.5]) * rng.uniform(0.5, 1.3)
    y = np.c_[y, -y] if seed % 5 == 0 else y
    result, direct = (
        answers(x, y, weights, Request(gap=gap), kernel, degree, side, method).reshape(len(x), -1)[
            :, 0
        ]
        for method in ("auto", "direct")
    )
    spread = answers(x, x, weights, Request("variance", gap=gap), kernel, degree, side, "direct")
    tame = spread < 1e4
    assert_allclose(
        result[tame], direct[tame], rtol=0, atol=1e-9 * np.sqrt(max(spread[tame], default=1) + 1)
    )
    for i in rng.choice(len(x), 4):
        kept = (np.abs(x - x[i]) > gap) * (1.0 if weights is None else weights)
        options = {"kernel": kernel, "degree": degree, "side": side, "weights": kept}
        expected = formula(x, y.reshape(len(x), -1)[:, 0], 1.0, x[i], **options)
        if expected.variance < 1e4:
            assert abs(result[i] - expected.value) <= expected.allowed + 1e-10
        elif np.isnan(expected.value):
            assert np.isnan(result[i])


@settings(max_examples=60)
@given(seeds, kernels, st.integers(1, 4), st.integers(0, 1))
def test_variances_are_sums_over_the_equivalent_weights(seed, kernel, degree, derivative):
    rng, x, y, weights = problem(seed)
    noise = rng.exponential(size=len(x))
    scaled = noise * (1 if weights is None else weights)
    estimates, plain, uneven = (
        answers(x, values, weights, Request(quantity, derivative), kernel, degree)
        for quantity, values in (("estimate", y), ("variance", y), ("noise", scaled))
    )
    for i in rng.choice(len(x), 4):
        options = {"kernel": kernel, "degree": degree, "derivative": derivative, "weights": weights}
        expected = formula(x, y, 1.0, x[i], **options)
        if np.isfinite(expected.value) and (squares := expected.weights**2).sum() < 1e6:
            assert abs(estimates[i] - expected.value) <= expected.allowed + 1e-12
            assert_allclose(
                [plain[i], uneven[i]], np.array([squares.sum(), squares @ noise], float), 1e-7
            )
