"""What a curve's equivalent weights l say of it, without forming them where that is possible."""

from collections.abc import Callable

import numpy as np

from .._data.arrays import Flags, Floats, Rows
from .._data.coordinates import Coordinates
from .._spec.kernel import TRAITS
from .._spec.undefined import Tally, combined
from . import periodic
from .curve import Curve
from .folded import Folded, interpolated
from .one_d import Queries, Request


def equivalent_weights(
    curve: Curve, at: Coordinates | None, request: Request, out: Floats
) -> Tally:
    """Write l for each query to a row of `out`."""
    queries, rows = curve.checked(at)
    out.fill(np.nan)
    if queries is None:
        return Tally()
    tallies = []
    for i, row in enumerate(range(len(out)) if rows is None else rows):
        out[row], tally = curve.equivalent_weights(queries.take(np.array([i])), request)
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
            one = Queries(at.take(np.array([i])), ordered=True)
            weights = curve.equivalent_weights(one, Request(derivative=derivative))[0]
            values[i] = np.einsum("i,i", weights, weights)
        return values

    values = _at_each(curve, exact, at, widths[starts] if curve.window.neighbors else widths)
    variances[rows] = values.repeat(np.diff(starts, append=len(rows)))


def degrees_of_freedom(curve: Curve) -> float:
    """The sum of each sample's weight in the estimate at its own x."""
    engine = curve.passes[-1].engine
    if engine.survey["w_min"] < 1e-300 * engine.survey["w_max"]:
        raise ValueError("weights differ by over 1e300 times, too much for degrees_of_freedom.")
    first = curve.passes[0]
    x, own = first.samples.x, np.zeros(len(first.samples.y))
    ordered = first.engine.survey["ordered"] and not curve.period
    order = waiting = np.arange(len(own)) if ordered else x.order(curve.options.workers)
    for source in reversed(curve.passes):  # where a pass has no estimate, the one before stands
        queries = first.engine.measured(Queries(x.take(waiting), True, own=curve.options.past))
        source.engine.estimate(queries, Request("leverage"), leverage := np.empty(len(waiting)))
        weights = np.zeros(len(own))
        weights[slice(None) if source.kept is None else source.kept] = (
            1 if source.samples.weights is None else source.samples.weights
        )
        own[waiting] = leverage * (weights[waiting] / source.engine.survey["w_max"])
        if not len(waiting := waiting[np.isnan(leverage)]):
            break
    starts = np.arange(len(own)) if curve.options.past else x.take(order).starts_of_ties()
    shares = np.add.reduceat(own[order], starts)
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
    at, (x, _, weights) = places.take(rows), curve.passes[-1].samples
    shares = _at_each(curve, lambda at, widths: folded(at, widths, 0)[1], at, widths)
    weights = None if weights is None else weights / weights.max()
    shares *= np.bincount(places.count_up_to(x) - 1, weights, len(places.hi))[rows]
    if len(doubtful := np.flatnonzero(np.isnan(shares))):
        place = places.count_up_to(curve.passes[0].samples.x) - 1
        for i in doubtful:
            weights = curve.equivalent_weights(Queries(at.take(np.array([i])), True), Request())[0]
            weights = weights if curve.rows is None else weights[curve.rows]
            shares[i] = weights[place == rows[i]].sum()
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
    samples, period, options = curve.passes[-1].samples, curve.period, curve.options
    each = curve.passes[0].engine.measured(Queries(at, ordered=True)).widths
    widths = np.full(1, curve.window.bandwidth) if each is None else each
    seen = np.broadcast_to(periodic.sees_twice(samples, at, period, widths, options), len(at.hi))
    widths = widths if each is None else each[seen]
    least = period / 4 / max(TRAITS[options.kernel].reach(periodic.GAUSSIAN_OVERLAP), 6)
    wide = widths[widths >= least]
    folded = Folded(samples, period, wide.min(), options) if len(wide) and seen.any() else None

    def answers(at: Coordinates, widths: Floats, derivative: int) -> Floats:
        out, rows = np.full((2, len(widths)), np.nan), np.flatnonzero(widths >= least)
        if folded and len(rows):
            out[:, rows] = folded(at.take(rows), widths[rows], derivative)
        return out

    return seen, widths, answers
