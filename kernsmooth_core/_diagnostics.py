"""What a curve's equivalent weights l say of it, without forming them where that is possible."""

import numpy as np

from . import _periodic
from ._arrays import Floats, Rows
from ._coordinates import Coordinates
from ._curve import Curve
from ._engine import Ask, Queries
from ._undefined import Tally, combined


def equivalent_weights(curve: Curve, at: Coordinates, ask: Ask, out: Floats) -> Tally:
    """Write l for each query to a row of `out`."""
    queries, rows = curve.checked(at)
    out.fill(np.nan)
    if queries is None:
        return Tally()
    tallies = []
    for i, row in enumerate(range(len(out)) if rows is None else rows):
        out[row], tally = curve.equivalent_weights(queries.at.take(np.array([i])), ask)
        tallies.append(tally)
    return combined(tallies)


def variance(curve: Curve, at: Coordinates | None, out: Floats, derivative: int = 0) -> Tally:
    """Write sum(l**2) at each query."""
    ask = Ask(derivative=derivative)
    tally = curve.estimate(
        at, Ask("leverage") if _overlaps(curve) else Ask("variance", derivative), out
    )
    if not curve.period:
        return tally
    # So far, two images of one sample count as two samples.
    queries, present = curve.checked(curve.x if at is None else at)
    if queries is None:
        return tally
    rows = np.arange(len(out)) if present is None else present
    if _overlaps(curve):
        roots, basis, smoothed = _smoothed_harmonics(curve, queries.at, ask)
        out[rows] = ((smoothed @ (basis.T * roots**2 @ basis)) * smoothed).sum(axis=1)
        return tally
    for i in _seeing_twice(curve, queries.at):
        weights = curve.equivalent_weights(queries.at.take(np.array([i])), ask)[0]
        out[rows[i]] = weights @ weights
    return tally


def degrees_of_freedom(curve: Curve) -> float:
    """The sum of each sample's weight in the estimate at its own x."""
    samples, engine = curve.passes[-1][:2]
    if engine.survey["w_min"] < 1e-300 * engine.survey["w_max"]:
        raise ValueError("weights differ by over 1e300 times, too much for degrees_of_freedom.")
    if _overlaps(curve):
        roots, basis, smoothed = _smoothed_harmonics(curve, samples.x, Ask())
        return float(roots @ (basis * smoothed).sum(axis=1))
    first = curve.passes[0]
    x, own = first.samples.x, np.zeros(len(first.samples.y))
    ordered = first.engine.survey["ordered"] and not curve.period
    order = waiting = np.arange(len(own)) if ordered else x.order(curve.options.workers)
    for source in reversed(curve.passes):  # where a pass has no estimate, the one before stands
        queries = first.engine.measured(Queries(x.take(waiting), ordered=True))
        source.engine.estimate(queries, Ask("leverage"), leverage := np.empty(len(waiting)))
        weights = np.zeros(len(own))
        weights[slice(None) if source.kept is None else source.kept] = (
            1 if source.samples.weights is None else source.samples.weights
        )
        own[waiting] = leverage * (weights[waiting] / source.engine.survey["w_max"])
        if not len(waiting := waiting[np.isnan(leverage)]):
            break
    for i in _seeing_twice(curve, x):
        row = i if curve.rows is None else curve.rows[i]
        own[i] = curve.equivalent_weights(x.take(np.array([i])), Ask())[0][row]
    # Where tied samples far outweigh the rest, the kernels overstate their share, which is 1.
    shares = np.add.reduceat(own[order], x.take(order).starts_of_ties())
    return float(np.minimum(shares, 1).sum())


def _overlaps(curve: Curve) -> bool:
    wide = curve.period and curve.window.bandwidth > _periodic.OVERLAPPING_GAUSSIAN * curve.period
    return bool(wide) and curve.options.kernel == "gaussian"


def _seeing_twice(curve: Curve, at: Coordinates) -> Rows:
    if not curve.period:
        return np.empty(0, np.intp)
    x = curve.passes[-1].samples.x
    return np.flatnonzero(_periodic.sees_twice(x, at, curve.period, curve.window, curve.options))


def _smoothed_harmonics(curve: Curve, at: Coordinates, ask: Ask) -> tuple[Floats, Floats, Floats]:
    """r and Q of `harmonics`, and for each query the z with l = r * (Q @ z)."""
    samples, period, bandwidth = curve.passes[-1].samples, curve.period, curve.window.bandwidth
    roots, basis = _periodic.harmonics(samples, period or 0, bandwidth)
    smoothed = np.empty((len(at.hi), basis.shape[1]))
    series = samples._replace(y=basis / roots[:, None])
    Curve(series, bandwidth, period, curve.options._replace(robust=0)).estimate(at, ask, smoothed)
    return roots, basis, smoothed
