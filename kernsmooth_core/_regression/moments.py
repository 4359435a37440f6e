"""Local sums, covariances and correlations."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .._data.axis import Distance, as_axis
from .._runtime.names import public
from .._spec.choice import BandwidthChoice
from .._spec.rule import read_rule
from .._spec.window import Neighbors
from .local import local_options, local_statistic

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from .._data.axis import Positions


@public
def sum(
    x: Positions | None,
    y: ArrayLike | None,
    bandwidth: Distance | Neighbors | BandwidthChoice,
    *,
    at: Positions | None = None,
    kernel: str | None = None,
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
    """The sum of ``w * K(u) / K(0) * y`` round each query. An empty window gives 0.

    With y=None it is a count, or a decayed count. Here the size of the weights matters, and not
    only their ratios. The other arguments are those of `smooth`.

    Examples
    --------
    >>> import kernsmooth_core as ks
    >>> ks.sum([0, 1, 1, 5], [1, 2, 4, 8], 2, kernel="uniform", side="past")
    array([1., 3., 7., 8.])
    >>> ks.sum([0, 1, 1, 5], None, 2, kernel="uniform", side="past", closed="left")
    array([0., 1., 1., 0.])
    """
    options = local_options(bandwidth, 0, kernel, side, nan_policy, undefined, workers)
    if y is None:
        if x is None:
            raise TypeError("x and y are both None, so there are no rows. Give x, to count them.")
        y = np.broadcast_to(1.0, as_axis("x", x).shape[:1])
    inputs = {"x": x, "y": y, "weights": weights, "by": by, "at": at, "at_by": at_by}
    rule = read_rule(bandwidth, options, closed, min_samples)
    return local_statistic("total", bandwidth, options, rule, inputs, period)


@public
def cov(
    x: Positions | None,
    y: ArrayLike,
    z: ArrayLike,
    bandwidth: Distance | Neighbors | BandwidthChoice,
    *,
    at: Positions | None = None,
    kernel: str | None = None,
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
    """The kernel-weighted covariance of y and z round each query, about the window's own means.

    z is one column, or has one for each of y. A row that misses either value is absent. `ddof` is
    as in `std`, and the other arguments are those of `smooth`.

    Examples
    --------
    >>> import kernsmooth_core as ks
    >>> ks.cov(None, [1, 3, 5], [0, 4, 2], 1, kernel="uniform", side="past")
    array([ 0.,  2., -1.])
    """
    options = local_options(bandwidth, 0, kernel, side, nan_policy, undefined, workers)
    inputs = {"x": x, "y": y, "z": z, "weights": weights, "by": by, "at": at, "at_by": at_by}
    rule = read_rule(bandwidth, options, closed, min_samples, ddof)
    return local_statistic("covariance", bandwidth, options, rule, inputs, period)


@public
def corr(
    x: Positions | None,
    y: ArrayLike,
    z: ArrayLike,
    bandwidth: Distance | Neighbors | BandwidthChoice,
    *,
    at: Positions | None = None,
    kernel: str | None = None,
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
    """The kernel-weighted correlation of y and z round each query, from -1 to 1.

    It is undefined where either is constant in the window. The arguments are those of `cov`.

    Examples
    --------
    >>> import kernsmooth_core as ks
    >>> ks.corr(None, [1, 3, 5], [0, 4, 2], 2, kernel="uniform", side="past", min_samples=2)
    array([nan, 1. , 0.5])
    """
    options = local_options(bandwidth, 0, kernel, side, nan_policy, undefined, workers)
    inputs = {"x": x, "y": y, "z": z, "weights": weights, "by": by, "at": at, "at_by": at_by}
    rule = read_rule(bandwidth, options, closed, min_samples)
    return local_statistic("correlation", bandwidth, options, rule, inputs, period)
