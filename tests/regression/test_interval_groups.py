"""Intervals allow for errors that the rows of a group share."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import kernsmooth_core as ks

AT = np.linspace(0, 1, 9)


def panel(seed, count=30, each=12, design="balanced"):
    rng, n = np.random.default_rng(seed), count * each
    labels, x = np.arange(n) // each, np.tile(np.linspace(0, 1, each), count)
    if design in ("scattered", "unequal"):
        x = rng.random(n)
    if design == "unequal":
        labels = (count * rng.random(n) ** 3).astype(int)
    if design == "batches":
        x = np.linspace(0, 1, n)
    shared = rng.normal(0, 0.6, count)[labels] * (3 * x - 1 if design == "slopes" else 1)
    return x, np.sin(3 * x) + shared + rng.normal(0, 0.2, n), labels


@pytest.mark.parametrize("derivative", [0, 1])
def test_a_balanced_design_gives_the_t_interval_of_the_groups_own_curves(derivative):
    x, y, labels = panel(0, 7, design="slopes")
    band = ks.Regression(x, y, 0.2).interval(AT, derivative=derivative, groups=labels)
    options = {"at": AT, "degree": 2, "derivative": derivative}
    curves = ks.smooth(x[:12], y.reshape(7, 12).T, 0.2, **options)
    assert_allclose(band.center, curves.mean(axis=1), rtol=1e-8)
    assert_allclose(band.se, stats.sem(curves, axis=1), rtol=0.1)
    assert_allclose(band.upper - band.center, stats.t.ppf(0.975, 6) * band.se, rtol=1e-6)


@pytest.mark.parametrize("count", [100, 2000])
def test_many_groups_have_the_sandwich_variance(count):
    x, y, labels = panel(1, count, 6, "scattered")
    higher = ks.Regression(x, y, 0.2, degree=2)
    parts = higher.equivalent_weights(AT) * higher.residuals
    sandwich = np.linalg.norm(parts.reshape(len(AT), count, 6).sum(axis=2), axis=1)
    band = ks.Regression(x, y, 0.2).interval(AT, groups=labels)
    assert_allclose(band.se, sandwich, rtol=0.2 if count > 128 else 0.08)


@pytest.mark.parametrize(
    ("count", "design"),
    [(30, "balanced"), (3, "balanced"), (10, "slopes"), (15, "unequal"), (20, "batches")],
)
def test_coverage(count, design):
    inside = []
    for seed in range(40):
        x, y, labels = panel(seed, count, design=design)
        band = ks.Regression(x, y).interval(AT, groups=labels)
        inside.append((band.lower < np.sin(3 * AT)) & (np.sin(3 * AT) < band.upper))
    assert np.mean(inside) > 0.88


def test_counts_are_covered_all_at_once():
    x, _, labels = panel(0, 15)
    truth, inside, errors = 8 * np.exp(np.sin(3 * AT)), [], []
    for rng in map(np.random.default_rng, range(30)):
        exposure = rng.uniform(1, 3, len(x))
        y = rng.poisson(8 * np.exp(np.sin(3 * x)) * exposure * rng.gamma(8, 1 / 8, 15)[labels])
        fit = ks.Regression(x, y, 0.15, family="poisson", exposure=exposure)
        band = fit.interval(AT, groups=labels, simultaneous=True)
        inside.append(((band.lower < truth) & (truth < band.upper)).all())
        errors.append(band.se / truth)
    assert np.median(errors) == pytest.approx((8 * 15) ** -0.5, rel=0.3)  # that of the groups' mean
    assert np.mean(inside) > 0.88


def test_names_order_absent_rows_and_columns_change_nothing():
    x, y, labels = panel(2, design="scattered")
    kept, rows = np.arange(360) % 7 > 0, np.random.default_rng(0).permutation(360)
    whole = ks.Regression(x, y, 0.1).interval(AT, groups=labels)
    some = ks.Regression(x[kept], y[kept], 0.1).interval(AT, groups=labels[kept])
    names = [f"subject {label}" for label in labels[rows]]
    columns = np.c_[1e100 * y, np.where(kept, y, np.nan)][rows]
    both = np.array(
        ks.Regression(x[rows], columns, 0.1, nan_policy="omit").interval(AT, groups=names)
    )
    assert_allclose(both[..., 0] / 1e100, whole, rtol=1e-7)
    assert_allclose(both[..., 1], some, rtol=1e-7)
    assert_allclose(ks.Regression(x, y, 0.1, weights=kept).interval(AT, groups=labels), some)


@pytest.mark.parametrize(
    "options",
    [{"robust": 2}, {"period": 1}, {"side": "past"}, {"bandwidth": ks.Neighbors(0.5)}, {"axes": 2}],
    ids=str,
)
def test_shared_offsets_widen_every_kind_of_fit(options):
    x, y, labels = panel(3, 20, 60, "scattered")
    options, at = {"bandwidth": 0.25, **options}, AT[4:7]
    if options.pop("axes", None):
        x, at = np.c_[x, np.random.default_rng(0).random(len(x))], np.c_[at, at]
    fit = ks.Regression(x, y, **options)
    assert (fit.interval(at, groups=labels).se > 1.5 * fit.interval(at).se).all()


def test_groups_of_one_row_are_independent():
    x, y, _ = panel(4)
    fit = ks.Regression(x, y, 0.1)
    assert_allclose(fit.interval(AT, groups=range(360)), fit.interval(AT, noise="independent"))


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"groups": [0, 1]}, "groups must have shape"),
        ({"groups": np.ones(360)}, "one label"),
        ({"groups": np.r_[np.nan, np.arange(359) % 3]}, "missing"),
        ({"groups": pd.Series(np.arange(360) % 3)[::-1]}, "different indexes"),
        ({"groups": np.arange(360) % 3, "noise": "correlated"}, "leave out noise"),
    ],
)
def test_bad_groups_are_refused(asked, message):
    x, y, _ = panel(5)
    with pytest.raises(ValueError, match=message):
        ks.Regression(x, pd.Series(y), 0.1).interval(AT, **asked)
