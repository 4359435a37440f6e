"""The centile curves that anchor a chart. They come from five default curves of scores of the rows:
two for the centre, one for the scale, and one each for the spread and the skew that are left."""

import math

import numpy as np
from scipy.special import ndtr

from .._data.arrays import Floats
from .chart import ANCHORS, MIDDLE
from .curves import Curves
from .shape import SCORES, quantiles, rising, shape_of, some_of

LEAST_SIZE = 1e-13  # of a residual, in the unit of the chart
FLOOR = 0.03  # of the mean size of the residuals, which is added to each before its logarithm
WILD_SIZE = 100.0  # times their median size, to which each is cut down in that mean
WILD_SCORE = 2.5  # to which normal scores are cut down
MOST_LEVERAGE = 0.8
MOST_SKEW = 0.2  # of the quadratic term of a quantile in the normal score, so that it still rises
INSET = 0.15  # of the way to a score of 2, by which the median stays within the range of y
# The outermost anchors may pass an end of y by this multiple of the range of its last few rows.
MARGIN, END_ROWS = 2.5, 5


def _normal_scores(residuals: Floats, shape: Floats) -> Floats:
    return np.asarray(np.interp(residuals, shape, SCORES.clip(-WILD_SCORE, WILD_SCORE)))


def _centre_and_scale(smooth: Curves, y: Floats, least: float) -> tuple[Floats, Floats, Floats]:
    """With the standardised residuals, enlarged to those of new rows.

    A mean is a poor centre for skewed or heavy noise. So the first leaves out wild rows. The second
    is one step of Fisher scoring from it, with the residuals' normal scores.
    """
    own, kept = smooth.own, smooth.inliers(y)
    centre = smooth.take(kept)(y[kept])[own]
    sizes = np.maximum(np.abs(y - centre), least)
    usual = smooth.mean(np.minimum(sizes, WILD_SIZE * np.median(some_of(sizes))))
    scale = np.exp(smooth(np.log(sizes + FLOOR * usual)))
    residuals, coarse = (y - centre) / scale[own], np.linspace(-2, 2, 9)
    shape = rising(quantiles(residuals, smooth.samples.weights, ndtr(SCORES)))
    points = np.interp(coarse, SCORES, shape)
    slope = np.average(np.diff(coarse) / np.diff(points), weights=np.diff(ndtr(coarse)))
    step = max(1 / slope, (points[6] - points[2]) / 4)  # ties would make the slope infinite
    curve = smooth.curve(
        centre + scale[own] * (points[4] + step * _normal_scores(residuals, shape))
    )
    centre, leverages = smooth.ask(curve), smooth.ask(curve, "variance")
    return centre, scale, (y - centre[own]) / (scale * (1 - leverages.clip(0, MOST_LEVERAGE)))[own]


def _rounding(steps: Floats) -> float:
    """From the steps between sorted values: the usual one, as far as the values are tied."""
    moves = steps[steps > LEAST_SIZE]
    return float(np.median(some_of(moves))) * (1 - len(moves) / len(steps)) if len(moves) else 0.0


def _shrunk(length: Floats, room: Floats) -> Floats:
    """The factor that makes it fit, which is close to 1 while it does."""
    excess = np.minimum(length / np.maximum(room, LEAST_SIZE), 1e30)
    return np.asarray(1 / np.sqrt(np.sqrt(np.sqrt(1 + np.square(np.square(np.square(excess)))))))


def _hold_within(table: Floats, side: int, room: Floats, margin: float, shape: Floats) -> None:
    """Where samples are sparse, the pooled shape would put centiles far beyond every y. So the
    anchors on this side of the median shrink to fit the room left. It adds the outermost."""
    near, far, last = (MIDDLE + side * step for step in (1, 2, 3))
    first = np.maximum(side * table[near], LEAST_SIZE)
    second = np.maximum(side * table[far] - first, 1e-3 * first)
    factor, pooled = _shrunk(first + second, room), np.interp(ANCHORS, SCORES, shape)
    table[near], table[far] = side * factor * first, side * factor * (first + second)
    tail = (first + second) * ((pooled[last] - pooled[far]) / (pooled[far] - pooled[MIDDLE]))
    tail *= _shrunk(tail, room + margin - side * table[far])
    table[last] = table[far] + side * np.maximum(tail, 1e-3 * factor * second)


def fit_anchors(smooth: Curves, y: Floats, table: Floats) -> Floats:
    """Write them as a chart's table has them. Returns the shape.

    The spread and skew of the normal scores move each anchor as in the Cornish-Fisher expansion.
    """
    ranked = np.sort(y)
    least = max(_rounding(np.diff(ranked)) / 4, LEAST_SIZE)
    centre, scale, residuals = _centre_and_scale(smooth, y, least)
    shape = shape_of(residuals, smooth.samples.weights)
    sizes = np.abs(scores := _normal_scores(residuals, shape))
    spread = np.exp((smooth(sizes) - smooth.mean(sizes)) * math.sqrt(math.pi / 2))
    scores = (scores / spread[smooth.own]).clip(-WILD_SCORE, WILD_SCORE)
    # Of cut normal scores, this cubic does not feel a shift, and has the slope 1 in the skew.
    leans = scores * (scores * scores - 2.7) / 4.2
    skew = (smooth(leans) - smooth.mean(leans)).clip(-MOST_SKEW, MOST_SKEW)
    ends = shape[[0, -1]] + 1000 * (shape[[0, -1]] - shape[[1, -2]])
    reach = SCORES[-1] + 1000 * (SCORES[1] - SCORES[0])
    extended = np.r_[-reach, SCORES, reach], np.r_[ends[0], shape, ends[1]]
    for row, score in enumerate(ANCHORS[1:-1], 1):
        table[row] = scale * np.interp(spread * (score + skew * (score**2 - 1)), *extended)
    shift = table[MIDDLE].copy()
    table[1:-1] -= shift
    below, above = np.minimum(INSET * np.abs(table[[1, -2]]), (ranked[-1] - ranked[0]) / 4)
    table[MIDDLE] = median = (centre + shift).clip(ranked[0] + below, ranked[-1] - above)
    for side, rows in ((-1, ranked[:END_ROWS]), (1, ranked[::-1][:END_ROWS])):
        margin = MARGIN * max(abs(rows[-1] - rows[0]), least)
        _hold_within(table, side, side * (rows[0] - median), margin, shape)
    return shape
