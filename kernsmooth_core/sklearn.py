"""Estimators for scikit-learn, which they need.

`sample_weight` says how much a row counts against the others, as `weights` does everywhere in the
package. Only its ratios matter, so a weight of 2 is not two rows when a bandwidth is chosen.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from ._data.arrays import as_array, hides_something
from ._data.libraries import is_quantity, library_of
from ._data.pandas import check_columns, labels_of
from ._density.estimator import Density
from ._rbf.network import RBFNetwork
from ._regression.estimator import Regression
from ._runtime.extras import extra

with extra("sklearn"):
    from sklearn.base import BaseEstimator, DensityMixin, MultiOutputMixin, RegressorMixin
    from sklearn.utils import assert_all_finite, check_array, check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data

__all__ = ["EXPECTED_FAILED_CHECKS", "KernelDensity", "KernelRegressor", "RBFRegressor"]

#: For ``check_estimator(..., expected_failed_checks=...)``, with the two regressors.
EXPECTED_FAILED_CHECKS = {
    "check_sample_weight_equivalence_on_dense_data": (
        "Only the ratios of weights matter. Repeated rows are more evidence, and get a narrower "
        "bandwidth; larger weights are not."
    )
}

ROWS_PER_CENTER, MOST_CENTERS = 8, 30  # by default

# The core checks that values are finite, in a pass that it makes anyway.
UNCHECKED = {"ensure_all_finite": False}


@contextmanager
def _named_as_usual(*arrays: Any) -> Iterator[None]:
    """If the core refuses values that are not finite, say so in scikit-learn's words."""
    try:
        yield
    except ValueError:
        for name, values in zip("Xy", arrays, strict=False):
            assert_all_finite(values, input_name=name)
        raise


def _is_foreign(values: Any) -> bool:
    """Whether scikit-learn would drop a unit, a zone or a null from it, or refuse its times."""
    if isinstance(values, list | tuple):
        return hides_something(values)
    library = library_of(values)
    if library != "pandas":
        return bool(library) or is_quantity(values)
    dtypes = values.dtypes if values.ndim == 2 else []
    return any(dtype.kind in "mM" or dtype.name.startswith("period") for dtype in dtypes)


def _rows(estimator: Any, X: Any, reset: bool) -> Any:
    if not _is_foreign(X):
        return validate_data(estimator, X, reset=reset, **UNCHECKED)
    if (rows := as_array("X", X)).ndim != 2 or not rows.size:
        raise ValueError(f"X must have shape (n, d) and not be empty, not {rows.shape}.")
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    return rows


def _samples(estimator: Any, X: Any, y: Any) -> tuple[Any, Any]:
    if y is None:
        validate_data(estimator, X, y)  # says that y is required
    return _rows(estimator, X, True), check_array(_plain(y, "y"), ensure_2d=False, **UNCHECKED)


def _answers(estimator: Any, X: Any, answer: Callable[[Any], Any]) -> Any:
    check_is_fitted(estimator)
    with _named_as_usual(X := _rows(estimator, X, False)):
        return answer(X)


def _plain(values: Any, name: str) -> Any:
    return as_array(name, values) if _is_foreign(values) else values


def _weights(weights: Any, size: int) -> Any:
    """Rows pair by position in scikit-learn, whatever their labels."""
    if weights is None or (weights := np.asarray(_plain(weights, "sample_weight"))).ndim:
        return weights
    return np.full(size, weights)


@contextmanager
def _fitting(estimator: Any, X: Any) -> Iterator[None]:
    """An estimator whose fit fails is left unfitted."""
    try:
        check_columns(labels_of(X), "bandwidth", estimator.bandwidth)
        yield
    except BaseException:
        for name in [name for name in vars(estimator) if name.endswith("_")]:
            delattr(estimator, name)
        raise


def _distinct(rows: Any) -> int:
    return max(len(np.unique(rows.astype(np.float64) if rows.dtype == object else rows, axis=0)), 1)


def _seed(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**31))


class KernelRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A `Regression`, which is `fit_` once fitted; `bandwidth_` is its bandwidth.

    Parameters
    ----------
    bandwidth, kernel, degree, robust, monotone, extrapolate, workers
        As in `smooth`.
    fallback : bool
        Where the fit is undefined, as a line is far beyond the data, predict the local mean. That
        keeps NaN out of scores. It is NaN still if a compact kernel's window is empty.
    """

    monotone: str | None = None  # for one that was stored without it

    def __init__(
        self,
        bandwidth: Any = "auto",
        *,
        kernel: str | None = None,
        degree: int | None = None,
        robust: int = 0,
        monotone: str | None = None,
        extrapolate: bool = False,
        fallback: bool = True,
        workers: int | None = None,
    ) -> None:
        self.bandwidth, self.kernel, self.degree, self.robust = bandwidth, kernel, degree, robust
        self.extrapolate, self.fallback, self.workers = extrapolate, fallback, workers
        self.monotone = monotone

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        with _fitting(self, X):
            X, y = _samples(self, X, y)
            options = self.get_params() | {"weights": _weights(sample_weight, len(X))}
            lenient = options.pop("fallback") and self.degree != 0
            with _named_as_usual(X, y):
                self.fit_ = Regression(X, y, undefined="nan" if lenient else "warn", **options)
            self.bandwidth_, self._lenient = self.fit_.bandwidth, lenient
        return self

    def predict(self, X: Any) -> Any:
        return _answers(self, X, self._predicted)

    def _predicted(self, X: Any) -> Any:
        values = self.fit_(X)
        if self._lenient and np.isnan(values.min()):
            rows = np.isnan(values).reshape(len(X), -1).any(axis=1)
            values[rows] = np.where(np.isnan(values[rows]), self.fit_._means(X[rows]), values[rows])
        return values


class KernelDensity(DensityMixin, BaseEstimator):  # type: ignore[misc]
    """A `Density`, which is `density_` once fitted; `bandwidth_` is its bandwidth.

    Its parameters are those of `Density`.
    """

    def __init__(
        self,
        bandwidth: Any = "auto",
        *,
        kernel: str | None = None,
        bounds: Any = None,
        boundary: str = "reflect",
        period: float | None = None,
        workers: int | None = None,
    ) -> None:
        self.bandwidth, self.kernel, self.workers = bandwidth, kernel, workers
        self.bounds, self.boundary, self.period = bounds, boundary, period

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        with _fitting(self, X):
            with _named_as_usual(X := _rows(self, X, True)):
                self.density_ = Density(
                    X, weights=_weights(sample_weight, len(X)), **self.get_params()
                )
            self.bandwidth_ = self.density_.bandwidth
        return self

    def score_samples(self, X: Any) -> Any:
        """The logarithm of the density at each row."""
        return _answers(self, X, lambda at: self.density_.logpdf(at))

    def score(self, X: Any, y: None = None) -> float:
        """The total log-likelihood of the rows."""
        return float(self.score_samples(X).sum())

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Any:
        check_is_fitted(self)
        shape = (n_samples, 1) if self.n_features_in_ == 1 else n_samples
        return self.density_.sample(shape, _seed(random_state))


class RBFRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """An `RBFNetwork`, which is `network_` once fitted.

    Its parameters are those of the network. By default there is a centre for every 8 rows, up to
    30. A count of `centers` is cut to the number of distinct rows, so that small folds work.
    """

    def __init__(
        self,
        centers: Any = None,
        bandwidth: Any = "auto",
        *,
        normalized: bool = False,
        optimize: bool = False,
        ridge: float = 0.0,
        random_state: Any = 0,
        workers: int | None = None,
    ) -> None:
        self.centers, self.bandwidth, self.normalized = centers, bandwidth, normalized
        self.optimize, self.ridge = optimize, ridge
        self.random_state, self.workers = random_state, workers

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        with _fitting(self, X):
            X, y = _samples(self, X, y)
            options, weights = self.get_params(), _weights(sample_weight, len(X))
            options["rng"] = _seed(options.pop("random_state"))
            present = X if weights is None or weights.shape != (len(X),) else X[weights != 0]
            if self.centers is None:
                options["centers"] = min(len(present) // ROWS_PER_CENTER + 1, MOST_CENTERS)
            count = options["centers"]
            if isinstance(count, int | np.integer) and _distinct(present[: 4 * count]) < count:
                options["centers"] = min(count, _distinct(present))
            with _named_as_usual(X, y):
                self.network_ = RBFNetwork(X, y, weights=weights, **options)
        return self

    def predict(self, X: Any) -> Any:
        return _answers(self, X, lambda at: self.network_(at))
