"""What a curve's equivalent weights l say of it, without forming them where that is possible."""

from collections.abc import Callable

import numpy as np

from .._data.arrays import Flags, Floats, Rows
from .._data.coordinates import Coordinates
from .._spec.kernel import TRAITS
from .._spec.undefined import Tally, combined
from . import periodic
from .curve import Curve
from .fit import Queries, Request
from .folded import GAUSSIAN_OVERLAP, Folded, interpolated, sees_twice


def equivalent_weights(
    curve: Curve, at: Coordinates | None, request: Request, out: Floats
) -> Tally:
    """Write l for each query to a row of `out`."""
    queries = curve.at_rows(np.arange(len(out))) if at is None else Queries(at)
    out.fill(np.nan)
    if len(out):
        curve.answer(queries, Request("width"), np.empty(len(out)))  # it refuses bad ones
    tallies = [Tally()]
    for row in np.flatnonzero(~queries.at.missing("at", "omit")):
        out[row], tally = curve.equivalent_weights(queries.take(np.array([row])), request)
        tallies.append(tally)
    return combined(tallies)


def variance(curve: Curve, at: Coordinates | None, out: Floats, derivative: int = 0) -> Tally:
    """Write sum(l**2) at each query."""
    tally = curve.estimate(at, Request("variance", derivative), out)
    if curve.period:
        join_images(curve, curve.x if at is None else at, out, derivative)
    return tally


def join_images(curve: Curve, at: Coordinates, variances: Floats, derivative: int) -> None:
    """Correct the engine's sum(l**2), in which two images of one sample count as two samples."""
    assert curve.period
    rows = np.flatnonzero(~np.isnan(variances) & (curve.blend is None))  # a blend's fits are narrow
    at = periodic.wrapped(at.take(rows), curve.period)
    order = at.order(curve.options.workers)
    at, rows = at.take(order), rows[order]
    del order
    if not len(rows) or not (twice := _seeing_twice(curve, at))[0].any():
        return
    seen, widths, folded = twice
    if not seen.all():
        at, rows = at.take(np.flatnonzero(seen)), rows[seen]
    starts = at.starts_of_ties()
    at = at.take(starts)

    def exact(at: Coordinates, widths: Floats) -> Floats:
        values: Floats = folded(at, widths, derivative)[0]
        for i in np.flatnonzero(np.isnan(values)):
            one = Queries(at.take(np.array([i])))
            weights = curve.equivalent_weights(one, Request(derivative=derivative))[0]
            values[i] = np.einsum("i,i", weights, weights)
        return values

    values = _at_each(curve, exact, at, widths[starts] if curve.window.neighbors else widths)
    variances[rows] = values.repeat(np.diff(starts, append=len(rows)))


def degrees_of_freedom(curve: Curve) -> float:
    """The sum of each sample's weight in the estimate at its own x."""
    x, weights = curve.samples.x, curve.standing.weights
    if weights is not None and weights.min() < 1e-300 * weights.max():
        raise ValueError("weights differ by over 1e300 times, too much for degrees_of_freedom.")
    order = np.arange(curve.size) if x.survey()[1] else x.order(curve.options.workers)
    rows, own = np.flatnonzero(curve.weights(0))[order], np.zeros(curve.size)
    waiting = np.arange(curve.size)
    for number in reversed(range(curve.passes)):  # where one has no estimate, the one before stands
        weights, leverage = curve.weights(number), np.empty(len(waiting))
        curve.estimate(rows[waiting], Request("leverage"), leverage, number)
        own[waiting] = leverage * (weights[rows[waiting]] / weights.max())
        if not len(waiting := waiting[np.isnan(leverage)]):
            break
    starts = np.arange(len(own)) if curve.options.past else x.take(order).starts_of_ties()
    shares = np.add.reduceat(own, starts)
    if curve.period and not curve.blend:
        rows, joined = _own_shares(curve, x.take(order[starts]))
        shares[rows] = joined
    # Where tied samples far outweigh the rest, the kernels overstate their share, which is 1.
    return float(np.minimum(shares, 1).sum())


def _own_shares(curve: Curve, places: Coordinates) -> tuple[Rows, Floats]:
    """Which of the sorted, distinct x see a sample twice, and the weight there of their ties."""
    seen, widths, folded = _seeing_twice(curve, places)
    if not len(rows := np.flatnonzero(seen)):
        return rows, np.empty(0)
    at, (x, _, weights) = places.take(rows), curve.standing
    shares = _at_each(curve, lambda at, widths: folded(at, widths, 0)[1], at, widths)
    weights = None if weights is None else weights / weights.max()
    shares *= np.bincount(places.count_up_to(x) - 1, weights, len(places.hi))[rows]
    if len(doubtful := np.flatnonzero(np.isnan(shares))):
        place = places.count_up_to(curve.samples.x) - 1
        present = curve.weights(0) > 0
        for i in doubtful:
            weights = curve.equivalent_weights(Queries(at.take(np.array([i]))), Request())[0]
            shares[i] = weights[present][place == rows[i]].sum()
    return rows, shares


def _at_each(
    curve: Curve, function: Callable[[Coordinates, Floats], Floats], at: Coordinates, widths: Floats
) -> Floats:
    """A summary of l at sorted, distinct queries. For a Gaussian of one width, it is smooth."""

    def at_one_width(at: Coordinates) -> Floats:
        return function(at, widths.repeat(len(at.hi)))

    if curve.window.neighbors:
        return function(at, widths)
    return (
        interpolated(at_one_width, at)
        if TRAITS[curve.options.kernel].analytic
        else at_one_width(at)
    )


def _seeing_twice(
    curve: Curve, at: Coordinates
) -> tuple[Flags, Floats, Callable[[Coordinates, Floats, int], Floats]]:
    """Which sorted queries may see two images of a sample; the bandwidth, or with neighbours that
    of each such query; and `Folded` for them.

    It gives NaN for a kernel that is too narrow for it, which sees twice only across a gap.
    """
    assert curve.period
    samples, period, options = curve.standing, curve.period, curve.options
    each = curve.measured(Queries(at)).widths
    widths = np.full(1, curve.window.bandwidth) if each is None else each
    seen = np.broadcast_to(sees_twice(samples, at, period, widths, options), len(at.hi))
    widths = widths if each is None else each[seen]
    least = period / 4 / max(TRAITS[options.kernel].reach(GAUSSIAN_OVERLAP), 6)
    wide = widths[widths >= least]
    folded = Folded(samples, period, wide.min(), options) if len(wide) and seen.any() else None

    def answers(at: Coordinates, widths: Floats, derivative: int) -> Floats:
        out, rows = np.full((2, len(widths)), np.nan), np.flatnonzero(widths >= least)
        if folded and len(rows):
            out[:, rows] = folded(at.take(rows), widths[rows], derivative)
        return out

    return seen, widths, answers
