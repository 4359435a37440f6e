"""Regression and Density with `by`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernsmooth_core as ks

pytestmark = pytest.mark.libraries

RNG = np.random.default_rng(0)
X, BY = RNG.uniform(0, 10, 240), RNG.choice(["c", "a", "b"], 240)
Y, AT = np.sin(X) + 3 * (BY == "a") + RNG.normal(0, 0.2, 240), np.array([7.0, 1, 4])


def stored(fit):
    return pickle.loads(pickle.dumps(fit))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bandwidth": "adaptive"},
        {"bandwidth": ks.Neighbors("auto")},
        {"bandwidth": 0.5, "period": 10, "robust": 2},
        {"bandwidth": ks.Neighbors(0.4), "derivative": 1},
        {"bandwidth": 2, "side": "past", "degree": 0},
    ],
    ids=str,
)
@pytest.mark.parametrize("y", [Y, np.c_[Y, -X]], ids=["one", "columns"])
def test_each_group_is_the_fit_of_its_rows(y, options):
    fits = ks.Regression(X, y, by=BY, **options)
    for each in (fits, stored(fits)):
        assert each.groups == ["a", "b", "c"]
        for column, label in enumerate(each.groups):
            alone = ks.Regression(X[label == BY], y[label == BY], **options)
            assert each[label].bandwidth == alone.bandwidth
            for found in (each(AT)[:, column], each[label](AT), stored(each[label])(AT)):
                assert_allclose(found, alone(AT), atol=1e-9)
            assert_allclose(each(4.0)[column], alone(4.0), atol=1e-9)
            assert_allclose(each.residuals[label == BY], alone.residuals, atol=1e-9)


def test_a_named_selector_is_shared():
    fits = stored(ks.Regression(X, Y, "fixed", by=BY))
    assert {fits[label].bandwidth for label in fits.groups} == {fits.choice.bandwidth}
    assert_allclose(fits(AT), ks.smooth(X, Y, "fixed", by=BY, at=AT), atol=1e-9)
    assert ks.Regression(X, Y, by=BY).bandwidth is None


def test_counts_keep_their_trials_for_a_band():
    trials = RNG.integers(1, 9, 240)
    y, rows = RNG.binomial(trials, X / 10), BY == "b"
    fits = ks.Regression(X, y, 2, by=BY, family="binomial", trials=trials)
    alone = ks.Regression(X[rows], y[rows], 2, family="binomial", trials=trials[rows])
    assert_allclose(fits["b"].interval(AT), alone.interval(AT))


@pytest.mark.parametrize("bandwidth", [2, "auto"])
def test_with_no_x_each_group_counts_its_rows(bandwidth):
    fits = ks.Regression(None, Y, bandwidth, by=BY)
    assert_allclose(fits()[BY == "c"], ks.smooth(None, Y[BY == "c"], bandwidth), atol=1e-9)


@pytest.mark.parametrize("bandwidth", [1, "auto", ks.Neighbors(500)], ids=str)
def test_absent_labels_and_a_group_with_no_samples(bandwidth):
    by, y = np.where(X < 1, None, BY), np.where(BY == "b", np.nan, Y)
    fits = stored(ks.Regression(X, y, bandwidth, by=by, nan_policy="omit"))
    with pytest.warns(ks.UndefinedEstimateWarning, match="3 of 9"):
        assert_array_equal(np.isnan(fits([2, 4, 6])), [[False, True, False]] * 3)
    with pytest.warns(ks.UndefinedEstimateWarning):
        assert_array_equal(np.isnan(fits.fitted), (X < 1) | (BY == "b"))
    assert_allclose(fits["a"].fitted, fits.fitted[by == "a"], atol=1e-9)
    with pytest.raises(ValueError, match="group 'b' is missing"):
        fits["b"]


def test_pandas_labels_and_several_keys():
    size = pd.Categorical(np.where(X > 5, "large", "small"), ["small", "large"])
    table = pd.DataFrame({"x": X, "y": Y, "site": BY, "size": size}, np.arange(240)[::-1])
    fits = stored(ks.Regression(table.x, table.y, 1, by=table[["size", "site"]], undefined="nan"))
    assert fits.groups[:2] == [("small", "a"), ("small", "b")]
    found = fits(AT)
    assert (list(found.columns), found.columns.names) == (fits.groups, ["size", "site"])
    rows = (table["size"] == "large") & (table.site == "c")
    pd.testing.assert_series_equal(fits["large", "c"].fitted, fits.fitted[rows])


def test_times_as_labels_and_as_x():
    days = np.datetime64("2020-01-01") + (BY == "a")
    y = pd.Series(Y, pd.Timestamp("2021-01-01") + pd.to_timedelta(X, "D"))
    fits = ks.Regression(None, y, "1D", by=days)
    for label in (days.max(), pd.Timestamp(days.max()), days.max().item()):
        assert_allclose(fits[label].fitted, ks.smooth(None, y[BY == "a"], "1D"))


def test_gradients_in_several_dimensions():
    x, width = np.c_[X, Y], np.array([[4, 1], [1, 3.0]])
    fits = ks.Regression(x, X * Y, width, by=BY, derivative=1, extrapolate=True)
    assert_allclose(fits(x[:4])[:, 2], fits["c"](x[:4]), rtol=1e-9)


def test_what_is_for_one_fit_says_so():
    fits, kdes, fit = ks.Regression(X, Y, 1, by=BY), ks.Density(X, by=BY), ks.Regression(X, Y, 1)
    for call in (fits.local_bandwidth, fits.effective_samples, kdes.modes, lambda: kdes.ppf(0.5)):
        with pytest.raises(TypeError, match=r"fits\[label\]"):
            call()
    with pytest.raises(KeyError, match="label 'z'"):
        fits["z"]
    with pytest.raises(TypeError, match="no groups"):
        fit["a"]
    with pytest.raises(ValueError, match="For the group 'a': x is constant"):
        ks.Density(np.where(BY == "a", 1, X), by=BY)
    assert fit.groups is None
    assert "240 samples in 3 groups" in repr(fits)
    assert "for each" in repr(kdes)
    assert_allclose(pd.Series(AT).apply(fit), fit(AT))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bandwidth": "silverman"},
        {"bandwidth": 0.4, "kernel": "biweight", "period": 10},
        {"bandwidth": 0.4, "bounds": (0, 10), "boundary": "linear"},
        {"bandwidth": 0.4},
    ],
    ids=str,
)
def test_each_group_has_the_density_of_its_rows(options):
    kdes = ks.Density(X, by=BY, weights=np.floor(X + 1) % 4, **options)
    for each in (kdes, stored(kdes)):
        for column, label in enumerate(each.groups):
            x = X[label == BY]
            alone = ks.Density(x, weights=np.floor(x + 1) % 4, **options)
            assert_allclose(each[label].ppf(0.3), alone.ppf(0.3))
            for method in ("pdf", "logpdf", "cdf"):
                assert_allclose(getattr(each, method)(AT)[:, column], getattr(alone, method)(AT))


def test_densities_share_a_fixed_bandwidth():
    kdes = stored(ks.Density(Y, "fixed", by=BY))
    own = [ks.Density(Y[label == BY], "fixed").bandwidth for label in kdes.groups]
    assert min(own) < kdes.bandwidth == kdes["b"].bandwidth < max(own)


def test_densities_of_times_and_in_two_dimensions():
    times, width = np.datetime64("2020-01-01", "m") + (X * 1e3).astype(int), np.timedelta64(9, "h")
    for x, bandwidth in ((times, width), (np.c_[X, Y], [1, 0.5])):
        kdes, alone = ks.Density(x, bandwidth, by=BY), ks.Density(x[BY == "c"], bandwidth)
        assert_allclose(kdes.pdf(x[:5])[:, 2], alone.pdf(x[:5]), rtol=1e-9)
        assert_allclose(kdes.logpdf(x[:5])[:, 2], alone.logpdf(x[:5]), rtol=1e-9)
