"""Takes the blends if they are asked for or are clearly better, and otherwise one bandwidth."""

import math

import numpy as np

from .._bandwidth import regression
from .._data.axis import Unit, as_distance
from .._data.samples import Samples
from .._noise.series import Series
from .._spec.choice import BandwidthChoice, Found
from .._spec.options import Options, one_of
from .._spec.window import read_period
from .candidate import Candidate, candidate
from .gaps import has_holes, widening

METHODS = (*regression.METHODS, "adaptive")

MOST_COLUMNS = 32  # that "auto" fits one by one; more share a bandwidth, and the work of a fit

CLEAR_GAIN = 3.0  # variances of the noise, at least; chance rarely gives so much
SHORT_PATTERN = 16  # samples in a period, up to which a ladder takes a pattern for noise


def choose(
    samples: Samples,
    unit: Unit,
    method: str,
    options: Options,
    *,
    neighbors: bool,
    period: object,
    degree: int | None,
) -> BandwidthChoice:
    def single(
        method: str, options: Options, series: list[Series] | None = None
    ) -> BandwidthChoice:
        return regression.choose(
            samples, unit, method, options, neighbors=neighbors, period=period, series=series
        )

    one_of("bandwidth", method, METHODS)
    obstacles = {
        'side="past" must not see later samples': options.past,
        "x has several columns": unit.axes > 1,
        "a window of neighbours varies already": neighbors,
        f"y has over {MOST_COLUMNS} columns": method == "auto" and samples.y[0].size > MOST_COLUMNS,
    }
    if method not in ("auto", "adaptive"):
        return single(method, options)
    for obstacle in filter(obstacles.get, obstacles):
        if method == "adaptive":
            raise ValueError(f'bandwidth cannot be "adaptive", since {obstacle}. Use "fixed".')
        return single("auto", options)._with(reason=f"fixed, since {obstacle}")
    length = read_period(period, unit)
    columns = regression.read_series(samples, length, options, alone=True)
    shared = list(columns.values())
    fixed = single("auto", options._replace(derivative=0), shared)
    width = as_distance("bandwidth", fixed.bandwidth, unit)
    found = {
        i: candidate(series, width, degree, options.robust > 0) for i, series in columns.items()
    }
    adaptive, reason = _verdict(list(found.values())) if method == "auto" else (True, "as asked")
    blends = {column: one.blend for column, one in found.items()}
    if adaptive and method == "auto" and all(map(_has_short_pattern, shared)):
        adaptive, reason = False, "fixed, since a short pattern repeats throughout"
    if not adaptive:
        fixed = single("auto", options, shared) if options.derivative else fixed
        width = as_distance("bandwidth", fixed.bandwidth, unit)
        if not any(has_holes(series, width) for series in shared):
            return fixed._with(reason=reason)
        blends = {i: widening(series, width, degree) for i, series in columns.items()}
        reason = "the best single bandwidth, widened only in gaps where it would be undefined"
    median = math.exp(np.median(np.log([blend.median for blend in blends.values()])))
    plain = {column: blend.plain() for column, blend in blends.items()}
    gaps = [one.correlation.gap for one in columns.values() if one.correlation]
    stored = "regression", unit[:3], length, samples.y[0].size, plain
    gap = float(np.median(gaps)) if gaps else None
    return BandwidthChoice(Found(median, "adaptive", gap=gap, reason=reason, blend=stored), unit)


def _has_short_pattern(series: Series) -> bool:
    seen, span = series.diagnosis.pattern, series.samples.x.gaps().sum()
    return seen is not None and bool(seen[0] * len(series.starts) < SHORT_PATTERN * span)


def _verdict(candidates: list[Candidate]) -> tuple[bool, str]:
    gain, margin = np.sum([(one.gain, one.margin) for one in candidates], axis=0)
    margin = max(margin, CLEAR_GAIN)
    if gain > margin:
        return True, "its estimated error is clearly below that of the best single bandwidth"
    if gain > -margin and any(one.thin for one in candidates):
        return True, "the best single bandwidth rests on too few samples in places"
    return False, "fixed, since a bandwidth that varies is not clearly better"
