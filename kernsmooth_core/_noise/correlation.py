"""What a sorted series shows of its noise, before any curve is fitted to it.

The details of independent noise have the same power at every scale. What adds to it is taken for
correlated noise only if it looks like noise in all three of these ways, and otherwise it is kept:

- It is rough. As the scale doubles, its power grows by at most 4 times, and a smooth curve's by 32.
- It levels off. The power of a cycle collapses once the scale passes its period.
- It is everywhere, so it lifts the median detail as it does the mean square. Peaks and jumps are
  sparse, and lift the mean square alone (Johnstone and Silverman, 1997).

Two kinds of noise fail those tests, and are looked for first: coarse rounding, and seasonal noise.
"""

import math
from functools import lru_cache
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from .._data.arrays import Floats, Rows
from .._data.coordinates import Coordinates
from .._data.samples import Samples
from .._runtime.cached import cached
from .details import (
    QUIETEST,
    Scale,
    clipped_power,
    quantile,
    scales,
    second_differences,
    spread_rows,
    usual_power,
    without_outliers,
)
from .rounding import Rounding, rounding_of
from .season import Echoes, Season
from .ties import FEWEST_DISTINCT, Distinct, copies, merged

MOST_COLUMNS = 16  # that are looked at; they share one diagnosis
FEWEST_STRETCHES = 12  # of the longest lag in the series; slower noise is a trend

# The logarithm of a ratio of two powers has a standard error of 1.9 over the root of the count of
# means. This is 2.6 of those.
CHANCE = 5.0

LEAST_EXCESS = 0.1  # of the power over that of single samples; less moves no bandwidth
PLAIN_EXCESS = 0.3  # from so much in pairs of samples, a criterion that ignores it interpolates

# The growth of the excess as the scale doubles. Smooth is midway, in the logarithm, between the 6
# of a moving average and the 10 of a narrow peak. Below 2, the variance per octave is falling.
SMOOTH, LEVELLED = 8.0, 1.7
ROUGHEST = 5.0  # growth of the steps' power; a random walk's is 4, and a line's 8
QUICKENING = 1.3  # the growth of noise only slows; so much more than the last is a signal's
COLLAPSED = 1.2  # times: the least fall of a cycle's power, within two octaves of its peak

SIZE_WINDOW = 200  # details; their mean size is good to 5%, and follows uneven noise

# A mean square this many times that which the median gives shows a sparse signal. Rounding, and
# the removal of the trend, make up to 1.15.
SPARSE = 1.2
HEAVIEST = 2.3  # that ratio for Student's t with 3 degrees of freedom, the limit for noise
AVERAGED = 0.75  # the power that a first averaging raises it to, at most
STEEP = 4.0  # growth over two octaves, which chance cannot hide in a third of the samples
UNSURE = 1.3  # a ratio that chance reaches below about 700 samples
CROWDED = (
    1.5  # the ratio with the large details clipped, where an eighth are; the median then fails
)

SEASONAL_OCTAVES = 5  # beyond the reach of seasonal noise, where its power has levelled off

SHARED = 1.5  # the variance between ties over that within them, from which they share errors


class Correlation(NamedTuple):
    """How far the noise is correlated: in distinct positions, and as a distance."""

    lag: int
    gap: float
    powers: tuple[float, ...] = ()  # at the scales 1, 2, 4 and on, if a finer signal may lie on it
    rounding: Rounding | None = None  # of one of the columns
    season: Season | None = None
    rest: "Correlation | None" = None  # of what the season does not predict

    @property
    def hides_signal(self) -> bool:
        return bool(self.powers)

    def power(self, size: int) -> float:
        """Of the details of means of so many samples, in finest powers."""
        return self.powers[min(size.bit_length(), len(self.powers)) - 1]

    def absorbed(self, leverage: Any) -> Any:
        """The variance of the noise that a fit of this mean leverage takes up, in finest powers.

        The mean of k samples has the leverage 1 / k, and the variance of all the coarser details.
        """
        return np.interp(leverage, *_absorption(self.powers))


@lru_cache(maxsize=1)
def _absorption(powers: tuple[float, ...]) -> tuple[Floats, Floats]:
    """Leverages, and the variance that is taken up at each."""
    shares = np.r_[0, 0.5 ** np.arange(len(powers), -1, -1)]
    beyond = max(2 * powers[-1] - powers[-2], powers[-1])  # the rise halves
    return shares, np.r_[0, np.cumsum(np.diff(shares) * np.r_[beyond, powers[::-1]])]


class Level:
    """The power of the details at one scale, as the geometric mean over the columns."""

    def __init__(self, scale: Scale, finest: "Level | None") -> None:
        self._scale, self._finest, self.size = scale, finest or self, scale.size
        self.chance = math.exp(CHANCE / math.sqrt(scale.separate))  # a ratio that it rarely reaches
        self._bends = scale.bends()
        self.power = _pooled(self._bends.sum(axis=1) / self._bends.shape[1])
        self.excess = self.power / self._finest.power - 1

    @property
    def thirds(self) -> Floats:
        """The power in each third of the series."""
        return np.array([_pooled(part.mean(axis=1)) for part in np.array_split(self._bends, 3, 1)])

    @cached
    def unevenness(self) -> float:
        """By how much chance moves a power further, since the noisiest stretches decide it."""
        starts = np.arange(0, max(self._bends.shape[1] - SIZE_WINDOW, 1), SIZE_WINDOW)
        powers = np.add.reduceat(self._bends, starts, 1) / np.diff(
            starts, append=self._bends.shape[1]
        )
        shares = powers / (powers.sum(axis=1, keepdims=True) + 1e-300)
        return math.sqrt(_pooled(len(starts) * np.square(shares).sum(axis=1)))

    @property
    def telling(self) -> float:
        """The least excess that is beyond chance, and matters."""
        return max(self.chance - 1, LEAST_EXCESS) * self._finest.unevenness

    @cached
    def _steps(self) -> tuple[Floats, Floats]:
        return self._scale.steps()

    @cached
    def _local_sizes(self) -> Floats:
        from scipy.ndimage import uniform_filter1d

        sizes = self._steps[1]
        least = QUIETEST * sizes.mean(axis=1, keepdims=True) + 1e-100
        local: Floats = np.maximum(uniform_filter1d(sizes, SIZE_WINDOW), least)
        return local

    @cached
    def _squares(self) -> Floats:
        """Of the steps, over the local size of the finest ones: uneven noise is not sparse."""
        (x, sizes), finest = self._steps, self._finest
        local = [np.interp(x, finest._steps[0], row) for row in finest._local_sizes]
        squares: Floats = np.square(sizes / local)
        return squares

    @cached
    def usual(self) -> float:
        """The power of normal steps with the same median."""
        return _pooled(usual_power(self._squares))

    @cached
    def whole(self) -> float:
        return _pooled(self._squares.mean(axis=1))

    @property
    def clipped(self) -> float:
        return _pooled(clipped_power(self._squares))


def _pooled(powers: Floats) -> float:
    return math.exp(sum(math.log(max(power, 1e-24)) for power in powers.tolist()) / len(powers))


class Diagnosis:
    """For sorted samples with y of moderate size. `starts` are those of their ties."""

    def __init__(self, samples: Samples, starts: Rows) -> None:
        self._samples, self._starts = samples, starts
        self.distinct = merged(samples, starts)
        self._columns = _telling_columns(self.distinct)

    @cached
    def _echoes(self) -> Echoes:
        return Echoes(self.distinct.x, self.distinct.y.take(self._columns, 1))

    @cached
    def correlation(self) -> Correlation | None:
        """None if the noise seems independent."""
        (x, y, _), distinct, columns = self._samples, self.distinct, self._columns
        if len(columns):
            # The mean of a tie would lie between the levels of a rounding.
            readings = np.minimum.reduceat(y, self._starts) if distinct.ties else y
            found = (
                _rounded(readings.reshape(distinct.y.shape), distinct, columns)
                or _seasonal(self._echoes.season(), distinct, columns)
                or _nearby(distinct, columns)
            )
            if found:
                return found
        if not len(repeats := copies(self._samples)):
            return None
        apart = x.take(repeats).minus(x.take(repeats - 1))
        return Correlation(1, 2 * float(apart.max()) if x.axes == 1 else 0.0)

    @cached
    def pattern(self) -> tuple[float, Floats] | None:
        """If there is a fixed pattern with independent noise: its period as a distance, and the
        noise's variance in each column."""
        distinct = self.distinct
        if not (len(self._columns) and (pattern := self._echoes.pattern(distinct.y))):
            return None
        left = distinct._replace(x=distinct.x.take(pattern.rows), y=pattern.noise)
        if _levels(left, self._columns)[1].excess > PLAIN_EXCESS:
            return None
        squares = second_differences(left.x, left.y, None, spread_rows(len(left.y), 1))
        return _distance(distinct.x, pattern.lag), squares.mean(axis=0) / (1 - distinct.ties)


def _telling_columns(distinct: Distinct) -> Rows:
    """Some that vary. None at all if the samples are too few or have no order."""
    if distinct.x.axes > 1 or len(distinct.y) < FEWEST_DISTINCT:
        return np.empty(0, np.intp)
    varying = np.flatnonzero(np.ptp(distinct.y, axis=0))
    return varying[:: max(-(-len(varying) // MOST_COLUMNS), 1)]


def _distance(x: Coordinates, lag: int) -> float:
    """The usual one between positions so many apart."""
    rows = spread_rows(len(x.hi), min(lag, len(x.hi) // 2 - 1))
    return float(quantile(x.take(rows + lag).minus(x.take(rows)), 0.5))


def _reaching(x: Coordinates, lag: int) -> Correlation:
    lag = min(lag, len(x.hi) // 2 - 2)
    return Correlation(lag, 0.6 * _distance(x, lag) + 0.4 * _distance(x, lag + 1))


def _nearby(distinct: Distinct, columns: Rows) -> Correlation | None:
    levels = _levels(distinct, columns)
    lag, powers = _lag_and_powers(levels, len(distinct.y))
    if lag:
        return _reaching(distinct.x, lag)._replace(powers=powers)
    return Correlation(1, 0.0) if _ties_share_errors(distinct, levels) else None


def _rounded(y: Floats, distinct: Distinct, columns: Rows) -> Correlation | None:
    """If at least half of the columns are."""
    each = (rounding_of(y[:, column]) for column in columns)
    found = sorted(filter(None, each), key=lambda one: one.lag)
    if 2 * len(found) < len(columns):
        return None
    rounding = found[len(found) // 2]
    if rounding.jumps:  # which no gap may span
        return (_nearby(distinct, columns) or Correlation(1, 0.0))._replace(rounding=rounding)
    lag = min(rounding.lag, len(y) // FEWEST_STRETCHES)
    return _reaching(distinct.x, lag)._replace(rounding=rounding)


def _seasonal(season: Season | None, distinct: Distinct, columns: Rows) -> Correlation | None:
    """A cycle or a peak may be shorter than the season, so the noise is given by its powers."""
    if not season:
        return None
    innovations = season.innovations(distinct.y)
    rest = _nearby(distinct._replace(y=innovations), columns)
    sizes = 2.0 ** np.arange(math.ceil(math.log2(season.reach)) + SEASONAL_OCTAVES + 1)
    lags, correlations = season.correlations()
    # The variance of the sum of so many samples, over their number.
    sums = 1 + 2 * np.maximum(1 - lags / (1 - distinct.ties) / sizes[:, None], 0) @ correlations
    powers = 2 * sums[:-1] - sums[1:]
    if rest and rest.gap:
        levels = _levels(distinct._replace(y=innovations), columns)
        near = rest.powers or [1 + level.excess for level in levels if level.size <= 2 * rest.lag]
        powers *= np.interp(np.arange(len(powers)), np.arange(len(near)), near)
    found = _reaching(distinct.x, max(season.reach, rest.lag if rest else 0))
    return found._replace(powers=tuple(powers.tolist()), season=season, rest=rest)


def _levels(distinct: Distinct, columns: Rows) -> list[Level]:
    x, y = distinct.x.from_middle(), distinct.y.T
    levels: list[Level] = []
    y = without_outliers(y[columns])
    for scale in scales(x / (x[-1] - x[0]), y, len(x) // 6):
        levels.append(Level(scale, levels[0] if levels else None))
    return levels


def _lag_and_powers(levels: list[Level], count: int) -> tuple[int, tuple[float, ...]]:
    """The lag, or 0; and the noise's powers if a sparse signal lies on it."""
    if levels[0].power > (1 + levels[1].telling) * levels[1].power:
        return 2, ()  # noise that alternates agrees with the next sample but one
    lag, cycle = _rough_lag(levels, count // FEWEST_STRETCHES)
    if lag and not _sparse([level for level in levels if level.size <= 2 * lag], cycle):
        return lag, ()
    powers = [] if cycle else _powers_of_the_bulk(levels)
    if len(powers) < 2 or _collapses(levels, len(powers) - 1):  # a cycle lifts the median too
        return 0, ()
    return 2 ** (len(powers) - 1), tuple(powers)


def _rough_lag(levels: list[Level], longest: int) -> tuple[int, bool]:
    """The scale up to which the excess power is rough, or 0; and whether a cycle ends it."""
    plain, lag = levels[1].excess > max(levels[1].chance - 1, PLAIN_EXCESS), 0
    for place, (level, wider) in enumerate(pairwise(levels)):
        if not lag and level.excess < level.telling:
            continue
        if wider.excess > SMOOTH * level.excess or wider.size > longest:
            break
        lag = level.size
        if wider.excess < LEVELLED * level.excess:
            peak = place + (wider.power > level.power)
            if _collapses(levels, peak):
                # The noise has no more power than is left. A gap must not span the cycle.
                left = min(level.excess for level in levels[peak + 1 :])
                short = min(lag, levels[peak].size // 4)
                return short if plain and short > 1 and left > PLAIN_EXCESS else 0, True
            return lag, False
    # It was not seen to level off, so it may be a trend. But the curve must not interpolate.
    return lag if plain else 0, False


def _collapses(levels: list[Level], peak: int) -> bool:
    beyond = islice(levels, peak + 1, peak + 3)
    return any(levels[peak].power > max(COLLAPSED, one.chance) * one.power for one in beyond)


def _sparse(levels: list[Level], cycle: bool) -> bool:
    """Whether the excess is in a few places.

    Heavy-tailed noise has some large details too. But averaging makes it no sparser, and its
    correlation lifts its median, unless that is the work of a cycle. Outliers add nothing to the
    excess: their power is the same at every scale.
    """
    finest = levels[0]
    tails = min(finest.whole / finest.usual, HEAVIEST)
    if levels[1].chance > UNSURE and tails > HEAVIEST**AVERAGED:
        return True  # too few samples to tell heavy tails from a signal
    growth = levels[2].excess + 1
    if growth > STEEP and (levels[2].thirds / finest.thirds).min() < growth ** (1 / 3):
        return True  # a third of the series has next to none of it
    for level in levels[1:]:
        excused = min(tails**AVERAGED, level.usual / finest.usual)
        allowed = max((1 if cycle else max(excused, 1)) * level.chance, SPARSE)
        grows = level.whole - level.usual > SHARED * (finest.whole - finest.usual)
        if grows and level.whole > allowed * level.usual:
            return True
    return False


def _powers_of_the_bulk(levels: list[Level]) -> list[float]:
    """Of the median details, while they grow as noise does and the large ones do not explain it."""
    powers, most, sparse = [1.0], ROUGHEST, False
    for level, wider in pairwise(levels):
        growth = wider.usual / level.usual
        if len(powers) == 1 and wider.excess < PLAIN_EXCESS:  # a slope lifts the steps alone
            break
        sparse |= wider.whole > SPARSE * wider.usual
        if (
            sparse and growth > most
        ):  # a signal has reached the median, and has had a part in the last step
            return powers[:-1]
        crowding = wider.clipped / wider.usual
        least = max(crowding * wider.chance, 1 + PLAIN_EXCESS)
        if crowding > CROWDED or not least < growth < ROUGHEST:
            break
        powers.append(powers[-1] * growth)
        most = min(growth * QUICKENING, ROUGHEST)
    return powers


def _ties_share_errors(distinct: Distinct, levels: list[Level]) -> bool:
    """Samples at one x may share an error that their neighbours lack, where the curve is gentle."""
    if distinct.ties <= 1 / 3 or levels[1].excess > 1:
        return False
    between = second_differences(*distinct[:3], spread_rows(len(distinct.y), 1)).mean(axis=0)
    return _pooled(between) > SHARED * levels[0].chance * _pooled(distinct.within)
