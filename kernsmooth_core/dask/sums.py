"""Sums over the samples of one chunk at given queries, and how two such are merged.

Weights are logarithms, and the sums of a line are centred, so that nothing underflows or cancels.
A chunk with no sample is None.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._data.arrays import Floats, Records
from .._data.axis import read_queries
from .._data.columns import read_samples
from .._data.samples import NoSamplesError
from .._density.estimator import Density
from .._engine.curve import Curve
from .._engine.fit import LINE_SUMS, Request
from .._spec.options import parse_options
from .._spec.undefined import Tally, report
from .._spec.window import read_lengths
from .chunks import Chunk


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


class PartialLine(NamedTuple):
    sums: Records  # LINE_SUMS, for each query and column
    per_second: float  # from a slope in u to the user's


def of_regression(
    chunk: Chunk, bandwidth: Any, at: Any, options: dict[str, Any]
) -> PartialLine | None:
    if not len(chunk["x"]):
        return None
    given = {name: options[name] for name in ("side", "nan_policy", "workers") if name in options}
    settings = parse_options(bandwidth, kernel=options.get("kernel"), degree=1, **given)
    samples, unit = read_samples(chunk["x"], chunk["y"], chunk.get("weights"))
    width, period = read_lengths(bandwidth, options.get("period"), unit, settings.kernel)
    queries, columns = read_queries(at, unit)[0], samples.y.reshape(len(samples.y), -1).T
    sums = np.zeros((len(queries.hi), len(columns)), LINE_SUMS)
    sums["log_weight"] = sums["log_variance"] = -np.inf
    for i, y in enumerate(columns):
        try:
            curve = Curve(samples._replace(y=np.ascontiguousarray(y)), width, period, settings)
        except NoSamplesError:
            continue
        found, width = np.empty((len(sums), LINE_SUMS.itemsize // 8)), curve.window.bandwidth
        curve.estimate(queries, Request("line_sums"), found)
        sums[:, i] = found.view(LINE_SUMS)[:, 0]
    return PartialLine(sums, unit.per_second / width)  # type: ignore[arg-type,operator]


def _apart(a: Records, b: Records) -> tuple[Floats, Floats]:
    """The sign and the logarithm of the difference in mean u."""
    top = np.maximum(a["log_variance"], b["log_variance"])
    unit = np.where((a["pivot"] == b["pivot"]) & np.isfinite(top), top, 0)
    shifts = [sums["lean"] * np.exp(sums["log_variance"] - unit) for sums in (a, b)]
    apart = (b["pivot"] - a["pivot"]) + (shifts[1] - shifts[0])
    apart = np.where(np.isfinite(b["log_weight"]), apart, 0)
    return np.sign(apart), np.log(np.abs(apart)) + unit


def _add_variances(
    total: Records, part: Records, in_mean: Floats, in_slope: Floats, mean_in_slope: Floats
) -> None:
    """What one line adds, given its parts in the merged mean and slope."""
    mean, both, slope = part["mean_variance"], part["covariance"], part["slope_variance"]
    total["mean_variance"] += in_mean**2 * mean
    total["covariance"] += in_mean * (in_slope * both + mean_in_slope * mean)
    total["slope_variance"] += in_slope**2 * slope + mean_in_slope * (
        2 * in_slope * both + mean_in_slope * mean
    )


def merge_lines(first: PartialLine | None, second: PartialLine | None) -> PartialLine | None:
    """Chan's formulas, from the heavier of the two at each query."""
    if first is None or second is None:
        return first or second
    swap = second.sums["log_weight"] > first.sums["log_weight"]
    a, b = np.where(swap, second.sums, first.sums), np.where(swap, first.sums, second.sums)
    merged, negligible = np.zeros_like(a), _core.cutoff_weight
    with np.errstate(all="ignore"):
        total = merged["log_weight"] = np.logaddexp(a["log_weight"], b["log_weight"])
        logs = np.array([a["log_weight"] - total, b["log_weight"] - total])
        logs = np.nan_to_num(logs, nan=-np.inf, neginf=-np.inf)
        (heavy, light), rise = np.exp(logs), b["mean_y"] - a["mean_y"]
        sign, log_apart = _apart(a, b)
        parts = np.array(
            [logs[0] + a["log_variance"], logs[1] + b["log_variance"], logs.sum(0) + 2 * log_apart]
        )
        log_variance = merged["log_variance"] = np.logaddexp.reduce(parts)
        # The slope is a mean of the two slopes and of that between the two means, with these.
        shares = np.nan_to_num(np.exp(parts - log_variance))
        pull = np.nan_to_num(sign * np.exp(logs[1] + log_apart - log_variance))
        across, slopes = heavy * pull, np.array([a["slope"], b["slope"], rise])
        merged["lean"] = np.nan_to_num(a["lean"] * shares[0] / heavy) + pull
        factors = np.array([shares[0], shares[1], across])
        merged["slope"] = np.where(np.abs(factors) > negligible, factors * slopes, 0).sum(axis=0)
    _add_variances(merged, a, heavy, shares[0], -across)
    _add_variances(merged, b, light, shares[1], across)
    merged["pivot"] = a["pivot"]
    merged["mean_y"] = a["mean_y"] + np.where(light > negligible, light * rise, 0)
    return PartialLine(merged, first.per_second)


def estimates(line: PartialLine | None, shape: tuple[int, ...], options: dict[str, Any]) -> Any:
    if line is None:
        raise NoSamplesError("x and y are empty. At least one sample is needed.")
    values, derivative = np.empty(line.sums.size), options.get("derivative", 0)
    counts = _core.estimates_from_sums(
        line.sums.flatten(),
        values,
        degree=options.get("degree", 1),
        derivative=derivative,
        extrapolate=options.get("extrapolate", False),
    )
    report(Tally(*counts), values.size, options.get("undefined", "warn"), stacklevel=1)
    return (values * line.per_second if derivative else values).reshape(shape)
