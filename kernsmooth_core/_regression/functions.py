"""Local polynomial regression in one call."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .._data.arrays import Floats
from .._data.axis import Distance
from .._runtime.names import public
from .._spec.choice import BandwidthChoice
from .._spec.options import MAX_ROBUST, parse_options, whole_number
from .._spec.rule import read_rule
from .._spec.window import Neighbors, Span
from .call import smoothed

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from .._data.axis import Positions


@public
def smooth(
    x: Positions | None,
    y: ArrayLike,
    bandwidth: Distance | ArrayLike | Neighbors | BandwidthChoice = "auto",
    *,
    at: Positions | None = None,
    kernel: str | None = None,
    degree: int | None = None,
    derivative: int = 0,
    weights: ArrayLike | None = None,
    by: object = None,
    at_by: object = None,
    side: Literal["both", "past"] = "both",
    closed: Literal["both", "right", "left", "neither"] = "both",
    min_samples: int = 1,
    period: Distance | None = None,
    robust: int = 0,
    monotone: Literal["increasing", "decreasing"] | None = None,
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
        "auto", or "adaptive", lets it vary along x, for each column and group on its own. With
        side="past", that choice too sees no later row.
        With d columns: one number, one for each, or the Gaussian's covariance matrix.
    at : one position, or array of shape (q,) or (q, d), optional
        Where to estimate. By default, at each x.
    kernel : str, optional
        "gaussian", "epanechnikov", "tricube", "biweight", "triweight", "triangular",
        "uniform" or "exponential". The default is "gaussian", but "tricube" with `Neighbors`.
    degree : int, optional
        From 0, the Nadaraya-Watson weighted mean, to 3; with several columns of x, to 1. By
        default it is 1, but free where the bandwidth varies. With no bandwidth, a plane that is
        unstable gives way to a local mean.
    derivative : int
        Up to the degree, or to 2 for the default curve. It is per unit of x, or per second for
        times. With d columns, 1 is the gradient.
    weights : array of shape (n,), optional
        Only their ratios matter. A zero weight is an absent row.
    by : array of shape (n,), or several, optional
        Labels of any type, in any order. Several keys are a table, a list of columns or a
        MultiIndex. Each group is smoothed alone. If x is None, each counts its own rows.
    at_by : array of shape (q,), or several, or one label, optional
        The group of each query in `at`, which then gets one value. An unknown label is undefined.
    side : {"both", "past"}
        "past" uses only the samples at or before the query. With no `at`, a row does not see
        the later rows at its own x.
    closed : {"both", "right", "left", "neither"}
        For the past, as in pandas. "left" and "neither" leave out every row at the query's own x.
        "right" and "neither" leave out the far edge. An empty window is then NaN, with no warning.
    min_samples : int
        A window with fewer rows gives NaN, with no warning.
    period : float or timedelta, optional
        x wraps round after this, as angles and times of day do.
    robust : int
        The number of passes that re-weight the samples by the bisquare of their residuals.
    monotone : {"increasing", "decreasing"}, optional
        The nearest curve to the free fit that never falls, or never rises, with round corners.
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
        the process may use or ``PYTHON_CPU_COUNT``, capped by ``OMP_NUM_THREADS``.
    out : float64 array, optional
        Where to write the result. It must not overlap an input.

    Returns
    -------
    The estimates as float64, with an axis for the queries, then any for the gradient and the
    columns of y. With `at` and `by` but no `at_by`, the second axis has the groups, in the order of
    their type.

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
        monotone=monotone,
        nan_policy=nan_policy,
        undefined=undefined,
        extrapolate=extrapolate,
        method=method,
        workers=workers,
    )
    inputs = {"x": x, "y": y, "weights": weights, "trials": trials, "exposure": exposure}
    rule = read_rule(bandwidth, options, closed, min_samples)
    return smoothed(bandwidth, options, inputs | {"by": by}, at, at_by, period, degree, out, rule)


@public
def lowess(
    x: Positions | None,
    y: ArrayLike,
    frac: float = 2 / 3,
    iterations: int = 3,
    *,
    at: Positions | None = None,
    weights: ArrayLike | None = None,
    by: object = None,
    at_by: object = None,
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
    return smoothed(bandwidth, options, {"x": x, "y": y, "weights": weights, "by": by}, at, at_by)
