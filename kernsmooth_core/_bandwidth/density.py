"""The bandwidth of a density: the public function, and the axis that the selectors see."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .._data.axis import SMALLEST_BANDWIDTH, Unit
from .._data.coordinates import Coordinates
from .._data.pandas import labels_of
from .._data.samples import Samples, read_positions
from .._engine import periodic
from .._noise.near_ties import with_near_ties_joined
from .._noise.summary import Summary, copies_as_weights, without_atoms
from .._runtime.names import public
from .._spec.choice import BandwidthChoice, Found, warn
from .._spec.kernel import from_gaussian
from .._spec.options import Options, one_of, parse_options
from .density_axes import choose_axes
from .density_rules import SELECTORS, Problem, auto
from .progress import ticking

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from .._data.axis import Positions

METHODS = ("fixed", *SELECTORS)


@public
def density_bandwidth(
    x: Positions,
    method: str = "auto",
    *,
    kernel: str = "gaussian",
    weights: ArrayLike | None = None,
    nan_policy: Literal["raise", "omit"] = "raise",
    workers: int | None = None,
    progress: Any = None,
) -> BandwidthChoice:
    """Choose one bandwidth for a `Density`, in about the time of sorting x.

    Parameters
    ----------
    method : str
        "normal_reference", "silverman" and "scott" are rules of thumb. "sheather_jones" and its
        improved form "isj" solve for the density's curvature. "lscv" and "mlcv" cross-validate
        the squared error and the likelihood. "auto", or "fixed", combines the better ones.
    kernel : str
        Each method works with the Gaussian, and converts to the bandwidth at which this kernel
        smooths as much.
    weights : array of shape (n,), optional
        Only their ratios matter: the number of samples is ``sum(w)**2 / sum(w**2)``.
    progress : optional
        `tqdm`, or one of its bars. It counts the bandwidths that cross-validation tries.

    Examples
    --------
    >>> import kernsmooth_core as ks
    >>> round(ks.density_bandwidth([1, 2, 4, 7, 11, 16], "silverman").bandwidth, 3)
    3.52
    """
    options = parse_options(None, kernel=kernel, degree=0, nan_policy=nan_policy, workers=workers)
    if isinstance(method, str) and method == "adaptive":
        raise ValueError(
            'method is "adaptive", but density_bandwidth gives one bandwidth. For one that varies, '
            'use Density(x, "adaptive").choice.'
        )
    one_of("method", method, METHODS)
    labels_of(x, weights=weights)
    samples, unit = read_positions(x, weights)
    with ticking(progress) as tick:
        return choose(samples.cleaned(nan_policy), unit, method, options, tick=tick)


def choose(
    samples: Samples,
    unit: Unit,
    method: str,
    options: Options,
    bounds: Coordinates | None = None,
    period: float | None = None,
    tick: Callable[[], object] = lambda: None,
) -> BandwidthChoice:
    """One bandwidth for all of x."""
    method = "auto" if method == "fixed" else method
    if unit.axes > 1:
        samples = with_near_ties_joined(samples.in_order(options.workers))
        return finished(
            choose_axes(samples, method, options, bounds is not None, tick), unit, options
        )
    samples = in_order(samples, period, options)[1]
    if method == "auto":
        summary = spread_of(copies_as_weights(without_atoms(samples)))
        problem = Problem(summary, options, bounds, period, unit.per_second, tick)
        return finished(auto(problem).scaled(problem.scale), unit, options)
    # The named methods are their published formulas, which know no ends and no circle.
    problem = Problem(spread_of(samples), options, None, None, unit.per_second, tick)
    return finished(SELECTORS[method](problem).scaled(problem.scale), unit, options)


def finished(found: Found, unit: Unit, options: Options) -> BandwidthChoice:
    """From a Gaussian's bandwidth in the unit of x."""
    found = found.scaled(from_gaussian(options.kernel))
    widths = found.best.diagonal() if np.ndim(found.best) == 2 else found.best
    if not np.all((widths >= SMALLEST_BANDWIDTH) & np.isfinite(widths)):
        raise ValueError(f"The bandwidth for x would be {found.best}, out of range: rescale x.")
    if found.trouble:
        warn(found.trouble)
    return BandwidthChoice(found, unit)


def in_order(samples: Samples, period: float | None, options: Options) -> tuple[Samples, Samples]:
    """Along the axis, or round the circle; and the same with near ties made exact."""
    samples = _opened(samples, period, options) if period else samples.in_order(options.workers)
    return samples, with_near_ties_joined(samples)


def spread_of(samples: Samples) -> Summary:
    """Of samples in order, which must have some."""
    summary = Summary(samples.x, samples.weights)
    if summary.span == 0 or summary.size < 1 + 1e-9 or not summary.deviation > 0:
        raise ValueError(
            "x is constant up to rounding, or 1 sample has all the weight, so there is no spread "
            "to choose a bandwidth from. Give the bandwidth as a number."
        )
    return summary


def _opened(samples: Samples, period: float, options: Options) -> Samples:
    """In order round the circle, which is cut at its widest gap."""
    samples = samples._replace(x=periodic.wrapped(samples.x, period)).in_order(options.workers)
    gaps = samples.x.gaps()
    first = int(np.argmax(np.r_[period - gaps.sum(), gaps]))
    rows = np.roll(np.arange(len(samples.y)), -first)
    samples = samples.take(rows)
    return samples._replace(x=samples.x.plus(np.where(rows < first, period, 0.0)))
