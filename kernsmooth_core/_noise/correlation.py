"""How far the errors of a sorted series are shared, from the diagnosis of src/noise/."""

import math
from typing import NamedTuple

import numpy as np

from .. import _core
from .._data.arrays import as_floats
from .._data.coordinates import Coordinates
from .._data.samples import Samples
from .._spec.options import Options
from .details import quantile, spread_rows
from .rounding import Rounding, rounding_of
from .season import Season
from .ties import copies

MOST_COLUMNS = 16  # that are looked at; they share the middle finding
FEWEST_STRETCHES = 12  # of the longest lag in the series
LAG_PER_REACH = 1.5  # an autoregression's correlation is then down to 0.05
TELLING = 1.02  # rows that count as one, from which copies can sway a choice or a band


class Findings(NamedTuple):
    """Of one column. A spot is a distinct x, or a run of readings that repeat."""

    copies: float  # rows that count as one, in ties and in such runs
    run: float  # distinct x to a spot
    reach: float  # the sum of the correlations of the spots' shared error; or 0
    near: float  # likewise, apart from a season
    step: float  # of a coarse rounding; or 0
    season: tuple[int, float, float, float, float]


class Correlation(NamedTuple):
    """How far the noise is correlated: in distinct positions, and as a distance."""

    lag: int
    gap: float
    copies: float = 0.0  # if that is all that is shared: so many rows count as one
    rounding: Rounding | None = None
    season: Season | None = None
    rest: "Correlation | None" = None  # of what the season does not predict


def correlation_of(samples: Samples, options: Options) -> Correlation | None:
    """None if the noise seems independent."""
    x, y, weights = samples
    if x.axes > 1:
        return Correlation(1, 0.0) if len(copies(samples)) else None
    columns = y.reshape(len(y), -1).T
    each = [
        (Findings(*_core.diagnose_noise(*x, as_floats(column), weights, options)), column)
        for column in columns[:: -(-len(columns) // MOST_COLUMNS)]
    ]
    each.sort(key=lambda one: max(one[0].reach, 1) * one[0].copies)
    (found, y), starts = each[len(each) // 2], x.starts_of_ties()
    x = x.take(starts)
    if found.step:  # the mean of a tie would lie between the levels
        rounding = rounding_of(np.minimum.reduceat(y, starts), found.step)
        return _reaching(x, min(rounding.lag, len(starts) / FEWEST_STRETCHES))._replace(
            rounding=rounding
        )
    if found.season[0] and found.run < TELLING:
        rest = _reaching(x, LAG_PER_REACH * found.near) if found.near else None
        return _reaching(x, found.reach)._replace(season=Season.of(x, *found.season), rest=rest)
    if found.reach:
        return _reaching(x, LAG_PER_REACH * found.reach * found.run)
    if found.copies < TELLING:
        return None
    shared = _reaching(x, 2 * found.run - 2) if found.run > TELLING else Correlation(1, 0.0)
    return shared._replace(copies=found.copies)


def _reaching(x: Coordinates, positions: float) -> Correlation:
    if (lag := min(math.ceil(positions), len(x.hi) // 2 - 2)) < 1:
        return Correlation(1, 0.0)
    return Correlation(lag, 0.6 * _distance(x, lag) + 0.4 * _distance(x, lag + 1))


def _distance(x: Coordinates, lag: int) -> float:
    """The usual one between positions so many apart."""
    rows = spread_rows(len(x.hi), min(lag, len(x.hi) // 2 - 1))
    return float(quantile(x.take(rows + lag).minus(x.take(rows)), 0.5))
