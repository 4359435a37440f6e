"""Local polynomial regression in one call."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .._data.arrays import Floats, check_out
from .._data.axis import Distance, Unit, read_queries
from .._data.coordinates import check_range
from .._data.pandas import Labels, labelled
from .._engine.model import AtRows, Model
from .._runtime.names import public
from .._spec.choice import BandwidthChoice
from .._spec.inputs import read_regression
from .._spec.options import MAX_ROBUST, parse_options, whole_number
from .._spec.undefined import report
from .._spec.window import Neighbors, Span, selector_of
from .bandwidth import new_model, resolve_bandwidth

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


@public
def smooth(
    x: ArrayLike | None,
    y: ArrayLike,
    bandwidth: Distance | ArrayLike | Neighbors | BandwidthChoice = "auto",
    *,
    at: ArrayLike | None = None,
    kernel: str | None = None,
    degree: int | None = None,
    derivative: int = 0,
    weights: ArrayLike | None = None,
    side: Literal["both", "past"] = "both",
    period: Distance | None = None,
    robust: int = 0,
    family: Literal["gaussian", "binomial", "poisson"] = "gaussian",
    trials: ArrayLike | None = None,
    exposure: ArrayLike | None = None,
    nan_policy: Literal["raise", "omit"] = "raise",
    undefined: Literal["warn", "raise", "nan"] = "warn",
    extrapolate: bool = False,
    method: Literal["auto", "direct"] = "auto",
    workers: int | None = None,
    out: Floats | None = None,
) -> Any:
    """Smooth y against x by a kernel-weighted local polynomial.

    Parameters
    ----------
    x : array of shape (n,) or (n, d), or None
        Numbers or times, in any order and with ties. None means ``0 .. n-1``.
    y : array of shape (n,) or (n, m)
        Each column is a series.
    bandwidth : float, timedelta, Neighbors or str
        In the units of x: the standard deviation of the Gaussian, the half-width of a compact
        kernel, or the time constant of the exponential one. "fixed", or another method of
        `regression_bandwidth`, chooses one.
        "adaptive" lets it vary along x, and "auto" does so where that is clearly better.
        With d columns: one number, one for each, or the Gaussian's covariance matrix.
    at : one position, or array of shape (q,) or (q, d), optional
        Where to estimate. By default, at each x.
    kernel : str, optional
        "gaussian", "epanechnikov", "tricube", "biweight", "triweight", "triangular",
        "uniform" or "exponential". The default is "gaussian", but "tricube" with `Neighbors`.
    degree : int, optional
        From 0, the Nadaraya-Watson weighted mean, to 3; with several columns of x, to 1. By
        default it is 1, but free where the bandwidth varies.
    derivative : int
        Up to the degree. It is per unit of x, or per second for times. With d columns, 1 is the
        gradient.
    weights : array of shape (n,), optional
        Only their ratios matter. A zero weight is an absent row.
    side : {"both", "past"}
        "past" uses only the samples at or before the query. With no `at`, a row does not see
        the later rows at its own x.
    period : float or timedelta, optional
        x wraps round after this, as angles and times of day do.
    robust : int
        The number of passes that re-weight the samples by the bisquare of their residuals.
    family : {"gaussian", "binomial", "poisson"}
        The last two fit counts by local likelihood, and estimate the probability or the rate.
    trials, exposure : number or array of shape (n,), optional
        What each count of those two families is out of. By default, 1.
    nan_policy : {"raise", "omit"}
        "omit" leaves rows with a NaN, NaT or masked value out of the fit.
    undefined : {"warn", "raise", "nan"}
        What to do when the formula defines no estimate. It is then NaN.
    extrapolate : bool
        Keep estimates whose standard error is over twice that of one observation.
    method : {"auto", "direct"}
        "direct" sums over every sample of every window, to the same accuracy.
    workers : int, optional
        The number of threads, which changes no bit of the result. By default, the CPUs that
        the process may use, capped by ``OMP_NUM_THREADS``.
    out : float64 array, optional
        Where to write the result. It must not overlap an input.

    Returns
    -------
    The estimates as float64, with an axis for the queries, then any for the gradient and the
    columns of y.

    Examples
    --------
    >>> import kernsmooth_core as ks
    >>> ks.smooth([0, 1, 2], [0, 1, 4], bandwidth=1, degree=0).round(3)
    array([0.659, 1.548, 2.645])
    """
    options = parse_options(
        bandwidth,
        kernel=kernel,
        degree=degree,
        derivative=derivative,
        side=side,
        robust=robust,
        family=family,
        nan_policy=nan_policy,
        undefined=undefined,
        extrapolate=extrapolate,
        method=method,
        workers=workers,
    )
    inputs = {"x": x, "y": y, "weights": weights, "trials": trials, "exposure": exposure}
    samples, unit, labels, _ = read_regression(bandwidth, options, **inputs)
    if options.robust or selector_of(bandwidth):
        _check_queries(at, unit, options.nan_policy)
    width, choice = resolve_bandwidth(samples, unit, bandwidth, period, options, degree)
    model = new_model(samples, unit, width, choice, period, options)
    return evaluate(model, at, options.derivative, labels, out, inputs)


@public
def lowess(
    x: ArrayLike | None,
    y: ArrayLike,
    frac: float = 2 / 3,
    iterations: int = 3,
    *,
    at: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    nan_policy: Literal["raise", "omit"] = "raise",
    undefined: Literal["warn", "raise", "nan"] = "warn",
    extrapolate: bool = False,
    workers: int | None = None,
) -> Any:
    """Cleveland's robust locally weighted regression, fitted at every point.

    It is `smooth` with ``Neighbors(frac)``, the tricube kernel, degree 1 and
    ``robust=iterations``. The result is in the order of the rows, not sorted.

    Parameters
    ----------
    frac : float
        The share of the samples in each window, in (0, 1].
    iterations : int
        The number of robust passes after the first fit.

    Examples
    --------
    >>> import kernsmooth_core as ks
    >>> ks.lowess(None, [0.1, 0.9, 2.1, 2.9, 40, 5.1, 5.9, 7.1, 7.9], frac=1).round()
    array([0., 1., 2., 3., 4., 5., 6., 7., 8.])
    """
    if isinstance(frac, bool) or not isinstance(frac, int | float | np.integer | np.floating):
        raise TypeError(f"frac must be a number, not {frac!r}.")
    if not 0 < frac <= 1:
        raise ValueError(f"frac must be in (0, 1], not {frac}.")
    bandwidth = Span(float(frac))
    passes = whole_number("iterations", iterations, 0, MAX_ROBUST)
    options = parse_options(
        bandwidth,
        kernel="tricube",
        degree=1,
        robust=passes,
        nan_policy=nan_policy,
        undefined=undefined,
        extrapolate=extrapolate,
        workers=workers,
    )
    samples, unit, labels, _ = read_regression(bandwidth, options, x=x, y=y, weights=weights)
    _check_queries(at, unit, options.nan_policy)
    return evaluate(Model(samples, unit, bandwidth, None, options), at, 0, labels)


def _check_queries(at: object, unit: Unit, nan_policy: str) -> None:
    """Refuse bad queries ahead of long work that does not need them."""
    if at is not None:
        queries = read_queries(at, unit)[0]
        present = queries.hi[~queries.missing("at", nan_policy)]
        check_range("at", queries, present.min(initial=0), present.max(initial=0))


def evaluate(
    model: Model,
    at: object,
    derivative: int,
    labels: Labels | None,
    out: Floats | None = None,
    inputs: Mapping[str, object] | None = None,
) -> Any:
    """The estimates, shaped for the user, for a public function that the user called."""
    y, policy = model.samples.y, model.options.undefined
    queries, shape = (at.rows, at.rows.shape) if isinstance(at, AtRows) else model.queries(at)
    each = (*model.slopes(derivative), *y.shape[1:])
    rows = (math.prod(shape), *each)
    if out is not None:
        check_out(out, shape + each, {**(inputs or {}), "at": at})
    # An error must leave `out` as it was, and undefined="raise" is known only at the end.
    in_place = out is not None and out.shape == rows and out.flags.aligned and policy != "raise"
    if out is not None and in_place and (out.ndim > 1 or out.flags.c_contiguous):
        result = out
    else:
        result = np.empty(rows, order="C" if y.flags.c_contiguous else "F")
    total = result.size // math.prod(model.slopes(derivative))
    report(model.estimate(queries, derivative, result), total, policy, stacklevel=3)
    if out is None:
        gradient = bool(model.slopes(derivative))
        return labelled(labels, at, result if shape else result[0], shape, gradient)
    if result is not out:
        out[...] = result.reshape(out.shape)
    return out
