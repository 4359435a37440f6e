"""Local quantiles and the local standard deviation."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from .._data.axis import Distance
from .._runtime.names import public
from .._spec.choice import BandwidthChoice
from .._spec.options import read_levels, switch
from .._spec.rule import read_rule
from .._spec.window import Neighbors
from .local import local_options, local_statistic

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from .._data.axis import Positions


@public
def quantile(
    x: Positions | None,
    y: ArrayLike,
    q: ArrayLike,
    bandwidth: Distance | Neighbors | BandwidthChoice = "auto",
    *,
    at: Positions | None = None,
    kernel: str | None = None,
    degree: int | None = None,
    weights: ArrayLike | None = None,
    by: object = None,
    at_by: object = None,
    side: Literal["both", "past"] = "both",
    closed: Literal["both", "right", "left", "neither"] = "both",
    min_samples: int = 1,
    period: Distance | None = None,
    nan_policy: Literal["raise", "omit"] = "raise",
    undefined: Literal["warn", "raise", "nan"] = "warn",
    extrapolate: bool = False,
    workers: int | None = None,
) -> Any:
    """Kernel-weighted quantiles of y along one axis. The other arguments are those of `smooth`.

    Parameters
    ----------
    q : float or array of shape (k,)
        The levels, between 0 and 1. Several give the result a last axis, and never cross.
    bandwidth : float, timedelta, Neighbors or "auto"
        With "auto", no degree and side="both", the result is the smooth curves of `Centiles`.
        With side="past" it is the causal default, which sees no later row. Otherwise "auto" and
        "fixed" choose one for each level, by the check loss at held-out rows.
    degree : {0, 1}, optional
        With a bandwidth, 0 by default. At 0, the least y whose share of the weight reaches the
        level. Where the share is the level to rounding, it is the midpoint with the next y. At 1,
        the height of the line with the least weighted check loss. That takes time in proportion
        to the window at each query.
    extrapolate : bool
        Keep the estimates of degree 1 where `smooth` would call its own line extrapolated.

    Examples
    --------
    >>> import kernsmooth_core as ks
    >>> ks.quantile(None, [1, 9, 2, 80, 3], 0.5, 1, kernel="uniform")
    array([ 5. ,  2. ,  9. ,  3. , 41.5])
    """
    levels = read_levels("q", q)
    options = local_options(bandwidth, degree, kernel, side, nan_policy, undefined, workers)
    options = options._replace(extrapolate=switch("extrapolate", extrapolate))
    inputs = {"x": x, "y": y, "weights": weights, "by": by, "at": at, "at_by": at_by}
    rule = read_rule(bandwidth, options, closed, min_samples)
    return local_statistic("quantile", bandwidth, options, rule, inputs, period, degree, levels)


@public
def std(
    x: Positions | None,
    y: ArrayLike,
    bandwidth: Distance | Neighbors | BandwidthChoice = "auto",
    *,
    at: Positions | None = None,
    kernel: str | None = None,
    degree: int | None = None,
    ddof: int = 0,
    weights: ArrayLike | None = None,
    by: object = None,
    at_by: object = None,
    side: Literal["both", "past"] = "both",
    closed: Literal["both", "right", "left", "neither"] = "both",
    min_samples: int = 1,
    period: Distance | None = None,
    nan_policy: Literal["raise", "omit"] = "raise",
    undefined: Literal["warn", "raise", "nan"] = "warn",
    workers: int | None = None,
) -> Any:
    """The kernel-weighted standard deviation of y along one axis, with no correction for degrees of
    freedom. The other arguments are those of `smooth`.

    Parameters
    ----------
    bandwidth : float, timedelta, Neighbors or "auto"
        With "auto", no degree and side="both", the result is the deviation of y given x, by the
        model of `Centiles`. With side="past" it is the size of the causal default's errors one row
        ahead. Otherwise "auto" and "fixed" choose one by the normal likelihood of held-out rows.
    degree : {0, 1}, optional
        The distances are from the window's own mean, as by default, or from its own line.
    ddof : int
        The variance of a window is divided by ``1 - ddof * sum(w**2) / sum(w)**2``, as in pandas.

    Examples
    --------
    >>> import kernsmooth_core as ks
    >>> ks.std(None, [1, 3, 3, 9], 1, kernel="uniform", side="past")
    array([0., 1., 0., 3.])
    """
    options = local_options(bandwidth, degree, kernel, side, nan_policy, undefined, workers)
    inputs = {"x": x, "y": y, "weights": weights, "by": by, "at": at, "at_by": at_by}
    rule = read_rule(bandwidth, options, closed, min_samples, ddof)
    return local_statistic("deviation", bandwidth, options, rule, inputs, period, degree)
