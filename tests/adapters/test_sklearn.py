"""The scikit-learn estimators."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV, GroupKFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import kernsmooth_core as ks
from kernsmooth_core.sklearn import (
    EXPECTED_FAILED_CHECKS,
    KernelDensity,
    KernelRegressor,
    RBFRegressor,
)

pytestmark = pytest.mark.libraries

RNG = np.random.default_rng(0)
X = np.sort(RNG.uniform(0, 10, (300, 1)), axis=0)
Y = np.sin(X[:, 0]) + RNG.normal(0, 0.1, 300)


@parametrize_with_checks(
    [KernelRegressor(), KernelDensity(), RBFRegressor()],
    expected_failed_checks=lambda estimator: (
        EXPECTED_FAILED_CHECKS if hasattr(estimator, "predict") else {}
    ),
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "estimator", [KernelRegressor(), KernelDensity(), RBFRegressor(8)], ids=str
)
@pytest.mark.parametrize("folds", [TimeSeriesSplit(3), GroupKFold(3)], ids=["time", "groups"])
def test_a_search_over_a_pipeline(estimator, folds):
    pipeline = make_pipeline(StandardScaler(), estimator)
    grid = {f"{pipeline.steps[-1][0]}__bandwidth": [0.003, 0.2, 50]}
    groups = np.arange(300) % 7 if isinstance(folds, GroupKFold) else None
    search = GridSearchCV(pipeline, grid, cv=folds, n_jobs=2, error_score="raise").fit(
        X, Y, groups=groups
    )
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()
    assert groups is None or search.best_index_ == 1


def test_the_numbers_are_those_of_the_core():
    at, w = np.array([[1], [5], [99]]), 1 + X[:, 0]
    predicted = KernelRegressor(0.3).fit(X, Y, w).predict(at)
    assert_array_equal(predicted[:2], ks.Regression(X, Y, 0.3, weights=w, undefined="nan")(at)[:2])
    assert predicted[2] == ks.smooth(X, Y, 0.3, at=99, degree=0, weights=w)
    with pytest.warns(ks.UndefinedEstimateWarning):
        assert np.isnan(KernelRegressor(0.3, fallback=False).fit(X, Y).predict(at)[2])
    kde = KernelDensity().fit(X, sample_weight=w)
    assert_allclose(kde.score_samples(at), ks.Density(X, weights=w).logpdf(at))
    assert kde.sample(4, random_state=0).shape == (4, 1)


@pytest.mark.parametrize("name", ["sklearn", "dask"])
def test_a_missing_extra_is_named(name, tmp_path):
    code = f"import sys; sys.modules['{name}'] = None; import kernsmooth_core.{name}"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, check=False
    )
    wanted = {"sklearn": "scikit-learn", "dask": '"dask[array,dataframe]"'}[name]
    assert f"pip install {wanted}" in done.stderr.decode()


def test_the_default_density_adapts_to_a_heavy_tail():
    train, test = np.random.default_rng(0).lognormal(0, 2, (2, 500, 1))
    kde = KernelDensity().fit(train)
    assert kde.density_.choice.adaptive
    assert kde.score(test) > KernelDensity("fixed").fit(train).score(test) + 500


@pytest.mark.parametrize("kind", [KernelRegressor, KernelDensity, RBFRegressor])
def test_scalar_weights_labelled_bandwidths_and_failed_fits(kind):
    import pandas as pd
    from sklearn.exceptions import NotFittedError

    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.random((60, 2)), columns=["a", "b"]), rng.random(60)
    estimator = kind(bandwidth=0.5)
    score = estimator.fit(X, y).score(X, y)
    assert estimator.fit(X, y, sample_weight=2.0).score(X, y) == pytest.approx(score)
    with pytest.raises(ValueError, match="columns of x"):
        estimator.set_params(bandwidth=pd.Series({"b": 1.0, "a": 2.0})).fit(X, y)
    with pytest.raises(NotFittedError):
        estimator.score(X, y)
    with pytest.raises(ValueError, match="bandwidth"):
        estimator.set_params(bandwidth=-1).fit(X, y)
    with pytest.raises(NotFittedError):
        estimator.score(X, y)
