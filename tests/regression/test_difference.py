"""Whether two groups differ: the size and power of the test, and its band."""

import pickle

import numpy as np
import pandas as pd
import pytest
from comparisons import KINDS, bump, compared
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.signal import lfilter

import kernsmooth_core as ks
from kernsmooth_core._regression import difference


def table(shift=0.0, n=120):
    rng = np.random.default_rng(0)
    x, by = rng.random(n), np.resize(["a", "b"], n)
    return x, np.sin(5 * x) + shift * (by == "a") + rng.normal(0, 0.3, n), by


def leaves_out_0(found):
    return bool(np.any((found.lower > 0) | (found.upper < 0)))


@pytest.fixture(autouse=True)
def few_refits(monkeypatch):
    monkeypatch.setattr(difference, "MOST_REFITS", 60)


@pytest.mark.heavy
def test_p_values_are_uniform_with_no_difference():
    rng = np.random.default_rng(0)
    found = [[compared(kind, rng, 50) for _ in range(60)] for kind in KINDS]
    chances = np.array([[one.pvalue for one in each] for each in found])
    assert 0.03 < np.mean(chances < 0.05) < 0.08
    assert_allclose(chances.mean(axis=1), 0.5, 0, 0.15)
    assert_array_equal([list(map(leaves_out_0, each)) for each in found], chances < 0.05)


@pytest.mark.heavy
def test_the_refits_keep_the_skew_of_the_noise(monkeypatch):
    """With symmetric noise they would be stiffer than the two fits, and the test too bold."""
    skews, refitted = [], difference.Arm.refitted

    def watched(arm, y, at):
        skews.append(np.mean(stats.skew(y - np.sin(6 * arm.samples.x.hi[:, None]))))
        return refitted(arm, y, at)

    monkeypatch.setattr(difference.Arm, "refitted", watched)
    compared("lognormal", np.random.default_rng(0), 200)
    assert min(skews) > 1.5


def test_it_finds_a_bump_and_covers_it():
    rng = np.random.default_rng(0)
    found = [compared("wave", rng, 200, bump) for _ in range(40)]
    assert np.mean([one.pvalue < 0.05 for one in found]) >= 0.85
    assert (
        np.mean([np.all(np.abs(f.estimate - bump(f.at)) < f.upper - f.estimate) for f in found])
        > 0.8
    )


@pytest.mark.parametrize("shift", [1, 1e6])
@pytest.mark.parametrize("bandwidth", ["auto", "fixed", 0.1, ks.Neighbors(0.5)])
def test_it_is_one_curve_less_the_other(bandwidth, shift):
    x, y, by = table(shift)
    fits = ks.Regression(x, y, bandwidth, by=by)
    found, back = fits.difference("a", "b"), fits.difference("b", "a")
    assert_allclose(found.estimate, fits["a"](found.at) - fits["b"](found.at))
    assert_allclose(
        found.at[[0, -1]], [max(x[::2].min(), x[1::2].min()), min(x[::2].max(), x[1::2].max())]
    )
    assert_array_equal([back.lower, back.upper], [-found.upper, -found.lower])
    assert found.pvalue < 0.01
    assert np.all((found.lower < shift) & (shift < found.upper))
    assert np.median(found.upper - found.lower) < 1.3
    assert pickle.loads(pickle.dumps(found)).pvalue == fits.difference("a", "b").pvalue


def test_units_order_and_other_groups_change_nothing():
    x, y, by = table(0.1)
    found = ks.Regression(x, y, by=by).difference("a", "b", at := np.linspace(0.1, 0.9, 9))
    rows = np.random.default_rng(0).permutation(len(x) + 3)
    x, y, by = np.r_[x, 0, 1, np.nan][rows], np.r_[y, 9, 9, 0][rows], np.r_[by, list("cca")][rows]
    fits = ks.Regression(1e9 * x, 1e-100 * (y + 50), by=by, nan_policy="omit")
    other = fits.difference("a", "b", 1e9 * at)
    assert_allclose(1e100 * np.array(other[1:4]), found[1:4], 1e-4, 1e-4)
    assert_allclose(other.pvalue, found.pvalue, 1e-3)


def test_times_labels_and_one_query():
    x, y, by = table(1)
    days = pd.Series(pd.Timestamp("2024", tz="UTC") + pd.to_timedelta(x * 100, "D"), name="day")
    fits = ks.Regression(days, pd.Series(y), by=by)
    found = fits.difference("a", "b")
    assert_array_equal(found.lower.index, found.at)
    assert 0.5 < fits.difference("a", "b", days[0]).estimate < 1.5


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_constants(family):
    x, _, by = table()
    assert ks.Regression(x, 0 * x, by=by, family=family).difference("a", "b").pvalue > 0.9
    assert ks.Regression(x, by == "a", by=by, family=family).difference("a", "b").pvalue < 0.01


def test_correlated_series_that_plainly_differ():
    rng, x = np.random.default_rng(0), np.linspace(0, 1, 600)
    y = lfilter([1], [1, -0.8], rng.normal(size=(2, 600))) + np.outer([1, 0], 60 * x - 30)
    found = ks.Regression(np.r_[x, x], y.ravel(), by=np.repeat([0, 1], 600)).difference(0, 1)
    assert found.pvalue < 0.01
    assert np.median(found.upper - found.lower) < 10


@pytest.mark.parametrize("count", [4, 8])
def test_few_subjects_bound_the_evidence(count):
    x, y, by = table(100)
    found = ks.Regression(x, y, by=by).difference("a", "b", groups=np.arange(120) % count)
    assert found.pvalue == 2.0 ** (1 - count)
    assert leaves_out_0(found) == (count > 4)


def visits(rng, spreads, count=10):
    """A subject for each spread, with a level of about that size."""
    subjects, x = np.divmod(np.arange(count * len(spreads)), count)
    return x, rng.normal(0, spreads)[subjects] + rng.normal(0, 0.3, len(x)), subjects


@pytest.mark.parametrize("bandwidth", ["auto", 2.0])
@pytest.mark.parametrize("gap", [0, 2])
def test_a_few_subjects_that_stand_apart_have_welchs_p_value(bandwidth, gap, monkeypatch):
    monkeypatch.setattr(difference, "MOST_REFITS", 500)
    x, y, subjects = visits(np.random.default_rng(1), [2] * 8 + [10] * 4)
    y += gap * (subjects >= 8)
    means = y.reshape(12, -1).mean(axis=1)
    fits = ks.Regression(x, y, bandwidth, by=subjects >= 8)
    found = fits.difference(False, True, groups=subjects).pvalue
    assert 0.5 < found / stats.ttest_ind(means[:8], means[8:], equal_var=False).pvalue < 2


@pytest.mark.parametrize("spread", [0, 10, 1000])
def test_the_levels_of_subjects_do_not_flatten_a_paired_difference(spread):
    rng = np.random.default_rng(0)
    x, y, subjects = visits(rng, [spread] * 12)
    peak = 3 * np.exp(-0.5 * (np.arange(10) - 5) ** 2)
    y = np.r_[y + peak[x] + rng.normal(0, 0.3, 120), y + rng.normal(0, 0.3, 120)]
    fits = ks.Regression(np.r_[x, x], y, by=np.repeat(["a", "b"], 120))
    found = fits.difference("a", "b", np.arange(10), groups=np.r_[subjects, subjects])
    assert_allclose(found.estimate, peak, atol=0.5)
    assert np.all((found.lower < peak) & (peak < found.upper))
    assert found.pvalue < 0.01


@pytest.mark.parametrize("derivative", [0, 1])
@pytest.mark.parametrize("each", [1, 6])
def test_subjects_in_any_unit_order_and_weight(each, derivative):
    (x, y, by), rng = table(0.2), np.random.default_rng(1)
    subjects, weights = np.arange(120) // each, rng.uniform(1, 3, 120)
    y += rng.normal(size=120)[subjects]

    def compared(rows, unit):
        options = {"by": by[rows], "weights": weights[rows] / unit, "derivative": derivative}
        fits = ks.Regression(x[rows], unit * (y[rows] + 50), **options)
        return np.array(fits.difference("a", "b", groups=subjects[rows])[1:4]) / unit

    assert_allclose(compared(rng.permutation(120), 1e-170), compared(np.arange(120), 1), 1e-3, 1e-3)


def test_subjects_that_differ_are_no_difference_of_groups():
    rng, subjects = np.random.default_rng(0), np.arange(600) // 30
    chances = []
    for _ in range(12):
        y = rng.random(600) < rng.beta(1, 1, 20)[subjects]
        fits = ks.Regression(rng.random(600), y, by=subjects % 2, family="binomial")
        chances.append([fits.difference(0, 1, groups=each).pvalue for each in (None, subjects)])
    naive, right = np.sum(np.array(chances) < 0.05, axis=0)
    assert naive > 2 >= right


@pytest.mark.parametrize(
    ("change", "labels", "error", "message"),
    [
        ({"by": None}, "ab", TypeError, "no groups"),
        ({}, "az", KeyError, "No group"),
        ({}, "aa", ValueError, "both the group"),
        ({"by": ["a"] * 118 + ["b"] * 2}, "ab", ValueError, "too few"),
        ({"x": np.arange(120) % 2 * 500 + np.arange(120)}, "ab", ValueError, "no range"),
        ({"y": np.ones((120, 2))}, "ab", ValueError, "one column"),
        ({"monotone": "increasing"}, "ab", ValueError, "free curves"),
    ],
)
def test_what_cannot_be_compared_is_named(change, labels, error, message):
    given = dict(zip(("x", "y", "by"), table(), strict=True)) | change
    with pytest.raises(error, match=message):
        ks.Regression(**given).difference(*labels)
