"""Sums over the samples of one chunk at given queries, and how two such are merged.

Weights are logarithms, and the sums of a line are centred, so that nothing underflows or cancels.
A chunk with no sample is None.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._data.arrays import Flags, Floats
from .._data.axis import read_queries
from .._data.samples import NoSamplesError, read_samples
from .._density.estimator import Density
from .._engine.curve import Curve
from .._spec.options import parse_options
from .._spec.undefined import Tally, report
from .._spec.window import read_lengths
from .chunks import Chunk

OUTSKIRTS = math.log(2e-29)  # a share of the weight this small is outside the Gaussian's window
MOST_VARIANCE = 4  # of an estimate, over that of one sample


def of_density(
    chunk: Chunk, bandwidth: Any, at: Any, options: dict[str, Any]
) -> tuple[Floats, float] | None:
    """The logarithms of the density and of the total weight."""
    try:
        kde = Density(bandwidth=bandwidth, **chunk, **options) if len(chunk["x"]) else None
    except NoSamplesError:
        return None
    if kde is None:
        return None
    parzen = kde._distribution.parzen
    heaviest = 1 if parzen.samples.weights is None else parzen.samples.weights.max()
    return np.asarray(kde.logpdf(at)), math.log(parzen.total) + math.log(heaviest)


def merge_densities(a: Any, b: Any) -> Any:
    if a is None or b is None:
        return a or b
    total = np.logaddexp(a[1], b[1])
    with np.errstate(invalid="ignore"):
        return np.logaddexp(a[0] + (a[1] - total), b[0] + (b[1] - total)), total


def densities(total: Any, log: bool) -> Any:
    if total is None:
        raise NoSamplesError("No sample is left: every row has a missing value or zero weight.")
    return np.asarray(total[0] if log else np.exp(total[0]))


class Line(NamedTuple):
    """Weighted means, with u in bandwidths from the query."""

    log_weight: Floats
    pivot: Floats  # the u of the heaviest sample
    lean: Floats  # the mean u less that, over the variance: both may underflow
    mean_y: Floats
    log_variance: Floats  # of u
    slope: Floats
    squares: Floats  # the variance of mean_y, its covariance with the slope, and the slope's
    per_second: float  # from a slope in u to the user's


def of_regression(chunk: Chunk, bandwidth: Any, at: Any, options: dict[str, Any]) -> Line | None:
    if not len(chunk["x"]):
        return None
    given = {name: options[name] for name in ("side", "nan_policy", "workers") if name in options}
    settings = parse_options(bandwidth, kernel=options.get("kernel"), degree=1, **given)
    samples, unit = read_samples(chunk["x"], chunk["y"], chunk.get("weights"))
    width, period = read_lengths(bandwidth, options.get("period"), unit, settings.kernel)
    queries, columns = read_queries(at, unit)[0], samples.y.reshape(len(samples.y), -1).T
    fields = np.zeros((_core.sums_per_query, len(queries.hi), len(columns)))
    fields[0] = fields[4] = -np.inf
    for i, y in enumerate(columns):
        try:
            curve = Curve(samples._replace(y=np.ascontiguousarray(y)), width, period, settings)
        except NoSamplesError:
            continue
        fields[..., i], width = curve.partial_sums(queries).T, curve.window.bandwidth
    return Line(*fields[:6], fields[6:], unit.per_second / width)  # type: ignore[call-arg,operator]


def _either(first: Flags, a: Line, b: Line) -> Line:
    fields: list[Any] = [np.where(first, p, q) for p, q in zip(a[:-1], b[:-1], strict=True)]
    return Line._make([*fields, a.per_second])


def _apart(a: Line, b: Line) -> tuple[Floats, Floats]:
    """The sign and the logarithm of the difference in mean u."""
    top = np.maximum(a.log_variance, b.log_variance)
    unit = np.where((a.pivot == b.pivot) & np.isfinite(top), top, 0)
    shifts = [line.lean * np.exp(line.log_variance - unit) for line in (a, b)]
    apart = np.where(np.isfinite(b.log_weight), (b.pivot - a.pivot) + (shifts[1] - shifts[0]), 0)
    return np.sign(apart), np.log(np.abs(apart)) + unit


def _mixed(squares: Floats, in_mean: Floats, in_slope: Floats, mean_in_slope: Floats) -> Floats:
    """What one line adds to the variances, given its parts in the merged mean and slope."""
    mean, both, slope = squares
    return np.array(
        [
            in_mean**2 * mean,
            in_mean * (in_slope * both + mean_in_slope * mean),
            in_slope**2 * slope + mean_in_slope * (2 * in_slope * both + mean_in_slope * mean),
        ]
    )


def merge_lines(a: Line | None, b: Line | None) -> Line | None:
    """Chan's formulas, from the heavier of the two at each query."""
    if a is None or b is None:
        return a or b
    swap = b.log_weight > a.log_weight
    a, b = _either(swap, b, a), _either(swap, a, b)
    with np.errstate(all="ignore"):
        total = np.logaddexp(a.log_weight, b.log_weight)
        logs = np.nan_to_num(
            [a.log_weight - total, b.log_weight - total], nan=-np.inf, neginf=-np.inf
        )
        (heavy, light), rise = np.exp(logs), b.mean_y - a.mean_y
        sign, log_apart = _apart(a, b)
        parts = np.array(
            [logs[0] + a.log_variance, logs[1] + b.log_variance, logs.sum(0) + 2 * log_apart]
        )
        log_variance = np.logaddexp.reduce(parts)
        # The slope is a mean of the two slopes and of that between the two means, with these.
        shares = np.nan_to_num(np.exp(parts - log_variance))
        pull = np.nan_to_num(sign * np.exp(logs[1] + log_apart - log_variance))
        across, slopes = heavy * pull, np.array([a.slope, b.slope, rise])
        lean = np.nan_to_num(a.lean * shares[0] / heavy) + pull
        factors = np.array([shares[0], shares[1], across])
        slope = np.where(np.abs(factors) > math.exp(OUTSKIRTS), factors * slopes, 0).sum(axis=0)
    squares = _mixed(a.squares, heavy, shares[0], -across) + _mixed(
        b.squares, light, shares[1], across
    )
    mean_y = a.mean_y + np.where(logs[1] > OUTSKIRTS, light * rise, 0)
    return Line(total, a.pivot, lean, mean_y, log_variance, slope, squares, a.per_second)


def estimates(line: Line | None, shape: tuple[int, ...], options: dict[str, Any]) -> Any:
    if line is None:
        raise NoSamplesError("x and y are empty. At least one sample is needed.")
    empty, values = line.log_weight == -np.inf, line.mean_y
    singular = unstable = np.zeros(empty.shape, bool)
    if options.get("degree", 1):
        mean_u, derivative = (
            line.pivot + line.lean * np.exp(line.log_variance),
            options.get("derivative", 0),
        )
        singular = ~empty & (line.log_variance == -np.inf) & ((mean_u != 0) | bool(derivative))
        with np.errstate(over="ignore"):
            variance = line.squares[0] - mean_u * (2 * line.squares[1] - mean_u * line.squares[2])
        if not options.get("extrapolate"):
            unstable = ~(empty | singular | (variance <= MOST_VARIANCE) | np.isnan(values))
        values = line.slope * line.per_second if derivative else values - mean_u * line.slope
    tally = Tally(*(int(flags.sum()) for flags in (empty, singular, unstable)))
    report(tally, values.size, options.get("undefined", "warn"), stacklevel=1)
    return np.where(empty | singular | unstable, np.nan, values).reshape(shape)
