"""A regression of each group alone. The core takes them all in one call. What it has no way for,
such as a period, gets a `Model` for each group."""

import numpy as np

from .. import _core
from .._data.arrays import Floats, Rows
from .._data.columns import Columns
from .._data.coordinates import Coordinates, check_range
from .._data.groups import Groups
from .._data.samples import NoSamplesError
from .._spec.family import respond
from .._spec.options import Options, check_axes
from .._spec.undefined import Tally, combined
from .._spec.window import Bandwidth, Neighbors
from . import pieces, robust
from .model import Model, refuse_leaks
from .one_d import Request


class GroupedModel:
    def __init__(
        self,
        columns: Columns,
        groups: Groups,
        bandwidth: Bandwidth,
        period: float | None,
        options: Options,
    ) -> None:
        refuse_leaks(options, bandwidth, period)
        check_axes(columns.unit.axes, options, period)
        self._columns, self._groups, self._options = columns, groups, options
        self._bandwidth, self._period = bandwidth, period

    def estimate(self, at: Coordinates | None, out: Floats) -> Tally:
        """With queries, the second axis of `out` has the groups. Derivatives are per tick."""
        options, columns = self._options, self._columns
        in_core = not (self._period or columns.unit.axes > 1 or (options.robust and at is not None))
        if not in_core or options.robust or not self._groups.complete:
            self._check()
        if not self._groups.complete:
            out.fill(np.nan)
        if not in_core:
            return self._one_by_one(np.arange(self._groups.size), at, out)
        if at is not None:
            return self._at_queries(at, out)
        if not options.robust:
            return self._in_core(None, out)
        each = [columns] if out.ndim == 1 else [columns._replace(y=y) for y in columns.y.T]
        parts = out.reshape(len(out), -1).T
        return combined([self._robust(*pair) for pair in zip(each, parts, strict=True)])

    def _check(self) -> bool:
        """Raise for bad values. Returns whether rows with no x have left their groups."""
        samples, policy = self._columns.samples(), self._options.nan_policy
        samples.check(policy)
        absent = samples.x.missing("x", policy) & (self._groups.numbers >= 0)
        if absent.any():
            self._groups = self._groups.without(absent)
        return bool(absent.any())

    def _answers(
        self,
        columns: Columns,
        request: Request,
        out: Floats,
        at: Coordinates | None = None,
        widths: Floats | None = None,
    ) -> Tally:
        assert not isinstance(self._bandwidth, np.ndarray)
        found = pieces.estimate(
            columns,
            self._groups,
            self._bandwidth,
            self._options,
            request,
            out,
            at=at,
            widths=widths,
        )
        if not isinstance(found, str):
            return found
        if self._check():
            out.fill(np.nan)
            return self._answers(columns, request, out, at, widths)
        if found == "distance":
            raise ValueError(
                "A query's squared distance from every sample of a group, in bandwidths, "
                "overflows: rescale the problem, or use a wider bandwidth."
            )
        raise ValueError(_core.CHANGED)

    def _request(self, derivative: int) -> Request:
        return Request("estimate", derivative, self._options.extrapolate)

    def _in_core(self, at: Coordinates | None, out: Floats) -> Tally:
        options = self._options

        def fit(derivative: int, values: Floats) -> Tally:
            values = values.reshape(out.shape)
            if not self._groups.complete:
                values.fill(np.nan)
            return self._answers(self._columns, self._request(derivative), values, at)

        if options.fitted_family == "gaussian":
            return fit(options.derivative, out)
        tally = respond(options.family, fit, options.derivative, means := np.empty(out.size))
        out[...] = means.reshape(out.shape)
        return tally

    def _at_queries(self, at: Coordinates, out: Floats) -> Tally:
        rows = np.flatnonzero(~at.missing("at", self._options.nan_policy))
        out.fill(np.nan)
        if not (len(rows) and self._groups.size):
            return Tally()
        check_range("at", at, at.hi[rows].min(), at.hi[rows].max())
        rows = rows[at.take(rows).order(self._options.workers)]
        tally = self._in_core(at.take(rows), estimates := np.empty((len(rows), *out.shape[1:])))
        out[rows] = estimates
        return tally

    def _robust(self, columns: Columns, out: Floats) -> Tally:
        """Cleveland's passes for all groups at once. A group that needs more than the plain rule,
        as one with undefined or exact fits does, is then done again alone."""
        groups, options, lenient = self._groups, self._options, Request()
        y, widths = np.asarray(columns.y, np.float64), None
        weights = 1.0 if columns.weights is None else np.asarray(columns.weights, np.float64)
        present = ~np.isnan(y) & (weights > 0)
        kept = groups if present.all() else groups.without(~present)
        rows = slice(None) if kept.order is None else kept.order[: kept.starts[-1]]
        sizes, fitted = np.diff(kept.starts), np.full(len(y), np.nan)
        if isinstance(self._bandwidth, Neighbors):  # they are counted in the first pass
            self._answers(columns, Request("width"), widths := np.ones(len(y)))
            widths = np.nan_to_num(widths, nan=1)
        self._answers(columns, Request(extrapolate=options.extrapolate), fitted, widths=widths)
        unusual, shares = sizes == 0, np.zeros(len(y))
        for step in range(options.robust + 1):
            unusual[groups.numbers[np.isnan(fitted) & (groups.numbers >= 0)]] = True
            if step == options.robust or unusual.all():
                break
            residuals = np.nan_to_num(np.abs(y / 2 - fitted / 2)[rows])
            starts = np.r_[kept.starts[:-1][sizes > 0], len(residuals)]
            _core.group_medians(residuals.copy(), starts, medians := np.empty(len(starts) - 1))
            unusual[sizes > 0] |= ~robust.are_ordinary(residuals, starts, medians)
            cutoffs = np.maximum(robust.CUTOFF * medians, 1e-300).repeat(np.diff(starts))
            shares[rows] = robust.weights_of(residuals, cutoffs)
            passed = columns._replace(weights=np.nan_to_num(shares * weights))
            self._answers(passed, lenient, fitted, widths=widths)
        out[...] = fitted
        return self._one_by_one(np.flatnonzero(unusual), None, out, columns)

    def _one_by_one(
        self, numbers: Rows, at: Coordinates | None, out: Floats, columns: Columns | None = None
    ) -> Tally:
        tallies, columns = [Tally()], columns or self._columns
        for group in numbers.tolist():
            rows = self._groups.rows(group)
            part = np.empty(out[:, group].shape if at else (len(rows), *out.shape[1:]))
            try:
                if not len(rows):
                    raise NoSamplesError
                tallies.append(self._alone(columns.take(rows), at, part))
            except NoSamplesError:
                part.fill(np.nan)
                tallies.append(Tally(empty=len(part) * columns.y[0].size))
            out[np.s_[:, group] if at else rows] = part
        return combined(tallies)

    def _alone(self, columns: Columns, at: Coordinates | None, out: Floats) -> Tally:
        """A group with too few samples for its neighbours uses all that it has."""
        samples, bandwidth = columns.samples(), self._bandwidth
        if isinstance(bandwidth, Neighbors):
            bandwidth = bandwidth.within_reach()
        model = Model(samples, columns.unit, bandwidth, self._period, self._options)
        return model.estimate(at, self._options.derivative, out, in_ticks=True)
