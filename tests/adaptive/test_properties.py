"""What holds for every default curve, on hostile designs."""

import ctypes

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import KERNELS

import kernsmooth_core as ks
from kernsmooth_core import foreign

seeds = st.integers(0, 2**32 - 1)

DESIGNS = {
    "even": lambda rng, n: np.arange(n) * 1.0,
    "heavy tails": lambda rng, n: rng.standard_cauchy(n),
    "skewed": lambda rng, n: rng.lognormal(0, 2.5, n),
    "a stray": lambda rng, n: np.r_[rng.random(n - 1), 10 ** rng.uniform(1, 7)],
    "lone samples": lambda rng, n: np.where(rng.random(n) < 0.05, 40, 1) * rng.random(n),
    "doses": lambda rng, n: 3.0 ** rng.integers(0, 8, n),
    "near ties": lambda rng, n: rng.integers(0, n // 3 + 2, n) + 1e-7 * rng.random(n),
    "clusters": lambda rng, n: rng.normal(size=4)[rng.integers(4, size=n)] + rng.random(n) / 50,
}
designs = pytest.mark.parametrize("design", DESIGNS)


def problem(design, seed, plain=False):
    """Few rows or many, a curve that may jump, noise that may be heavy, and options."""
    rng = np.random.default_rng(seed)
    x = DESIGNS[design](rng, n := int(10 ** rng.uniform(0.5, 3.3)))
    ranks = np.searchsorted(np.sort(x), x) / n
    y = np.sin(rng.uniform(1, 12) * ranks) + rng.choice([0, 0, 4]) * (ranks > 0.6)
    y += 10 ** rng.uniform(-2, 0) * (rng.standard_t(3, n) if seed % 2 else rng.normal(size=n))
    choices = [
        {},
        {},
        {"degree": int(rng.integers(4))},
        {"weights": rng.lognormal(0, rng.choice([1, 12]), n)},
        {"kernel": str(rng.choice(KERNELS))},
        {"robust": 2},
        {"period": 0.7 * np.ptp(x) + 0.01},
    ]
    return x, y, choices[rng.integers(4 if plain else len(choices))]


def within_gaps(x, parts):
    places = np.unique(x)
    return places, places[:-1, None] + np.outer(np.diff(places), parts)


@designs
@given(seeds)
def test_it_is_defined_and_has_no_hump_between_samples(design, seed):
    x, y, options = problem(design, seed)
    fit, (places, inside) = ks.Regression(x, y, **options), within_gaps(x, [0.01, 0.3, 0.5, 0.9])
    ends, values = fit(places), fit(inside.ravel()).reshape(inside.shape)
    assert y.min() <= min(ends.min(), values.min(initial=np.inf))
    assert max(ends.max(), values.max(initial=-np.inf)) <= y.max()
    if "period" not in options:
        path = np.diff(np.c_[ends[:-1], values, ends[1:]], axis=1)
        assert (path.T * np.sign(np.diff(ends)) >= -1e-12).all()


@designs
@given(seeds)
def test_it_is_a_weighted_sum_of_y_and_its_choice_repeats_it(design, seed):
    x, y, options = problem(design, seed)
    fit, rng = ks.Regression(x, y, **options), np.random.default_rng(seed)
    at = np.r_[x[:2], x.max(), rng.uniform(x.min(), x.max(), 3)]
    weights = fit.equivalent_weights(at)
    assert_allclose(weights.sum(axis=1), 1, rtol=1e-7)
    assert_allclose(weights @ y, fit(at), rtol=0, atol=1e-7 * np.ptp(y))
    assert_array_equal(ks.smooth(x, y, fit.choice, at=at, **options), fit(at))
    assert_array_equal([ks.smooth(x, y, at=a, **options) for a in at[2:4]], fit(at[2:4]))


@designs
@given(seeds)
def test_reversing_shifting_rescaling_and_reordering_change_nothing(design, seed):
    x, y, options = problem(design, seed)
    rng, at = np.random.default_rng(seed), np.r_[x, np.linspace(x.min(), x.max(), 50)[1:-1]]
    expected = ks.smooth(x, y, at=at, **options)
    along, up = rng.choice([-1, 1], 2) * 2.0 ** rng.choice([0, -300, 300], 2) * rng.uniform(1, 2, 2)
    rows, shift = rng.permutation(len(x)), rng.normal()
    if "weights" in options:
        options["weights"] = options["weights"][rows] * 7
    if "period" in options:
        options["period"] *= abs(along)
    found = ks.smooth(
        (x[rows] + shift) * along, (y[rows] + 9) * up, at=(at + shift) * along, **options
    )
    assert_allclose(found / up - 9, expected, rtol=0, atol=2e-3 * np.ptp(y))


@designs
@given(seeds)
def test_its_band_holds_it_and_lies_within_the_prediction_band(design, seed):
    x, y, options = problem(design, seed, plain=True)
    if len(x) < 8:
        return
    fit, at = ks.Regression(x, y, **options), np.r_[x[:40], np.linspace(x.min(), x.max(), 40)]
    band, wider = fit.interval(at), fit.interval(at, prediction=True)
    assert_array_equal(band.center, fit(at))
    assert (
        np.diff([wider.lower, band.lower, band.estimate, band.upper, wider.upper], axis=0) >= 0
    ).all()


@pytest.mark.parametrize("curve", [np.sin, np.square, np.zeros_like])
@given(seeds)
def test_its_band_has_no_teeth_and_widens_in_a_gap(curve, seed):
    rng = np.random.default_rng(seed)
    x = np.r_[rng.uniform(0, 2, 200), rng.uniform(4, 6, 200)]
    fit = ks.Regression(x, curve(x) + rng.normal(0, 0.3, 400))
    widths = np.subtract(*fit.interval(np.r_[np.linspace(0.2, 1.8, 800), 3])[:2:-1])
    assert widths[-1] > 2 * np.median(widths)
    assert np.abs(np.diff(widths[:-1])).sum() < 6 * widths[:-1].max()


@designs
@given(seeds)
def test_a_group_or_a_column_is_as_alone_on_any_number_of_workers(design, seed):
    (x, y, options), other = problem(design, seed), problem("even", seed // 2)
    options.pop("weights", None)
    alone = ks.smooth(x, y, workers=1, **options)
    assert_array_equal(ks.smooth(x, np.c_[y[::-1], y], **options)[:, 1], alone)
    both = np.r_[other[0], x], np.r_[other[1], y]
    by = np.arange(len(both[0])) >= len(other[0])
    assert_array_equal(ks.smooth(*both, by=by, workers=3, **options)[by], alone)
    fits = ks.Regression(*both, by=by, **options)
    assert_array_equal(fits.fitted[by], alone)
    assert_array_equal(fits[True].fitted, alone)


@designs
@given(seeds, st.sampled_from([0, 0, 1, 2]), st.sampled_from(["gaussian", "gaussian", "poisson"]))
def test_c_gets_the_same_curve(design, seed, derivative, family):
    x, y, options = problem(design, seed)
    if family == "poisson":
        y, options = np.round(5 * np.abs(y)), {"family": family}
    derivative = min(derivative, options.get("degree", 2))
    expected = ks.smooth(x, y, derivative=derivative, undefined="nan", **options)
    weights, found = options.pop("weights", None), np.empty(len(x))
    given = foreign.options("auto", **options)
    rows = given.ctypes, len(x), x.ctypes, y.ctypes, 0 if weights is None else weights.ctypes
    assert foreign.table.smooth(*rows, len(x), 0, derivative, found.ctypes) >= 0
    assert_array_equal(found, expected)
    if not derivative:
        plan = ctypes.c_void_p()
        assert foreign.table.plan_create(*rows, ctypes.byref(plan)) == 0
        assert foreign.table.plan_evaluate(plan, len(x), x.ctypes, 0, found.ctypes) == 0
        foreign.table.plan_free(plan)
        assert_allclose(found, expected, rtol=1e-10, atol=1e-10)


@designs
@given(seeds, st.sampled_from(["binomial", "poisson"]))
def test_counts_stay_possible(design, seed, family):
    x, y, _ = problem(design, seed)
    rng = np.random.default_rng(seed)
    y = y > np.quantile(y, rng.random()) if family == "binomial" else rng.poisson(np.abs(y) ** 4)
    values = ks.smooth(x, y, family=family, at=np.r_[x, np.linspace(x.min(), x.max(), 99)])
    assert y.min() * (1 - 1e-12) <= values.min() <= values.max() <= y.max() * (1 + 1e-12) + 1e-300


@pytest.mark.parametrize("n", range(1, 8))
def test_the_fewest_rows_of_a_line_or_a_constant_give_it(n):
    x = np.arange(n) ** 1.5
    assert_allclose(ks.smooth(x, 3 - 2 * x), 3 - 2 * x, atol=1e-6)
    assert ks.smooth(x, np.full(n, 0.1)).tolist() == [0.1] * n
    assert ks.smooth(np.ones(n), x) == pytest.approx(x.mean())


def test_a_second_derivative_needs_no_degree():
    x = np.linspace(0, 6, 3000)
    y, inner = np.sin(x) + np.random.default_rng(0).normal(0, 0.05, 3000), slice(300, -300)
    found = [ks.smooth(x, y, h, derivative=2) for h in ("auto", "fixed")]
    for bends in (*found, ks.Regression(x, y)(derivative=2)):
        assert_allclose(bends[inner], -np.sin(x[inner]), atol=0.25)
    with pytest.raises(ValueError, match="higher degree"):
        ks.Regression(x, y, degree=1)(derivative=2)
