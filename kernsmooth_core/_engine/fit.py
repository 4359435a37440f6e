"""The compiled Fit of src/fit/, for arrays. It takes all the groups and columns in one call."""

from bisect import bisect_left
from typing import NamedTuple, NoReturn, Self

import numpy as np

from .. import _core
from .._data.arrays import Floats, Rows, in_floats, missing
from .._data.columns import Columns
from .._data.coordinates import Coordinates
from .._data.groups import Groups
from .._data.samples import NoSamplesError
from .._runtime.cached import cached
from .._spec.options import Options
from .._spec.rule import PLAIN, Rule
from .._spec.undefined import Tally
from .._spec.window import Bandwidth, Neighbors, Span, Window, check_count
from .blend import Blend, Default
from .periodic import periodic_window
from .reach import Reach
from .space import Space

# The sums of a local line at one query: LineSums, in src/shared/interface.pxd.
LINE_SUMS = np.dtype([(name, np.float64) for name in _core.line_fields])


class Request(NamedTuple):
    """What is to be computed at each query."""

    quantity: str = "estimate"  # or another of src/shared/interface.pxd
    derivative: int = 0
    extrapolate: bool = True
    gap: float = -1.0  # samples this near to the query are left out; negative for none
    total: float = 1.0  # for a density, the sum of the weights over the largest; 0 for their own
    level: float = 0.5  # of a quantile


class Queries(NamedTuple):
    """Positions, with the widths of their windows of neighbours if those are known.

    With side="past", a row of the data sees no later row, not even one at its own x. Queries that
    are rows have `visible`.
    """

    at: Coordinates
    widths: Floats | None = None
    visible: Floats | None = None  # for each, how many of the sorted samples come up to its row

    def take(self, rows: Rows) -> "Queries":
        widths, visible = (None if v is None else v.take(rows) for v in self[1:])
        return Queries(self.at.take(rows), widths, visible)


class Fit:
    """It keeps the arrays of the columns, and never writes to them. Derivatives are per tick.

    Columns that are `together` miss the same rows, and share their weights. A group with too few
    samples for its neighbours uses all that it has, and so does any series if it is `lenient`.
    """

    def __init__(
        self,
        columns: Columns,
        groups: Groups | None,
        bandwidth: Bandwidth | Blend | Default,
        period: float | None,
        options: Options,
        *,
        together: bool = False,
        lenient: bool = False,
        rule: Rule = PLAIN,
    ) -> None:
        self._columns, self._groups, self._bandwidth = columns, groups, bandwidth
        self.options, self.period, self._space = options, period, None
        x, y, weights, _, lo, z = columns.readable()
        lenient = lenient or groups is not None or isinstance(bandwidth, Span)
        width, count, fraction = 0.0, 0, 0.0
        blend = bandwidth if isinstance(bandwidth, Blend | Default) else None
        if isinstance(bandwidth, Blend | Default):
            width = 1.0
        elif x is not None and x.ndim > 1:
            self._space = Space(columns.samples(), bandwidth, options.kernel)
            x, lo, width = self._space.points, None, 1.0
        if isinstance(bandwidth, Neighbors):
            fraction = bandwidth.size * bandwidth.is_fraction
            least = lenient + isinstance(bandwidth, Span)
            count = least if fraction else min(int(bandwidth.size), len(y) + 1)
        elif not (self._space or isinstance(bandwidth, Blend | Default)):
            width = float(bandwidth)
            if period:
                periodic_window(Window(width), options, period)
        numbers, size = (groups.numbers, groups.size) if groups else (None, 1)
        values = (in_floats(y) if together else y) if y.size else None
        table = _core.BoundTable(
            x, lo, values, z, weights, numbers, size, options.nan_policy == "omit"
        )
        self._core = _core.BoundFit(
            table,
            options,
            width,
            count,
            fraction,
            period or 0.0,
            lenient,
            together,
            self._space,
            blend,
            None if rule is PLAIN else rule,
        )

    def keep(self, reusable: bool = False) -> Self:
        """Prepare every series now, for many calls; if `reusable`, for many small ones."""
        self._tally(self._core.keep(reusable=reusable), None)
        return self

    def answer(
        self,
        at: Coordinates | Queries | None,
        request: Request,
        out: Floats,
        guarded: bool = False,
        number: int = -1,
        asked: Groups | None = None,
    ) -> Tally:
        """Write the answers at the queries, or else at the rows, to `out`.

        Its axes are those of the queries, of any groups if there are queries, of the slopes of a
        gradient, and of the columns of y. If it is `guarded`, an error leaves it as it was. With a
        `number`, that robust pass alone answers. If the queries are `asked` of a group each, it has
        no axis for the groups.
        """
        groups, queries = self._groups, Queries(at) if isinstance(at, Coordinates) else at
        if not out.size:
            return Tally()
        if queries is None and groups and groups.left_out:
            out.fill(np.nan)
        room = out if out.ndim < 3 or out.flags.c_contiguous else np.empty(out.shape)
        flat = room.reshape(len(out), groups.size if groups and queries and not asked else 1, -1)
        numbers = asked.numbers if asked else None
        found = self._core.answer(self._bound(queries), request, flat, number, guarded, numbers)
        tally = self._tally(found, queries)
        plain = request[:3] == ("estimate", 0, False) and number < 0
        if plain and self._space and self.options.yields and any(tally):
            tally = self._give_way(queries, asked, flat)
        if asked and asked.left_out:
            flat[asked.numbers < 0] = np.nan
            tally = tally._replace(empty=tally.empty + asked.left_out * self._columns.y[0].size)
        if self._space and request.derivative:
            self._space.turn_back(flat)
        if room is not out:
            out[...] = room
        return tally

    @cached
    def _means(self) -> "Fit":
        options = self.options._replace(degree=0, yields=False)
        return Fit(self._columns, self._groups, self._bandwidth, None, options, lenient=True).keep()

    @cached
    def _reach(self) -> Reach:
        x, _, weights = self._columns.samples()
        return Reach(
            x.hi[np.isfinite(x.hi).all(axis=1) & (True if weights is None else weights > 0)]
        )

    def _give_way(self, queries: Queries | None, asked: Groups | None, out: Floats) -> Tally:
        """Where a plane is undefined among the samples, take the local mean."""
        x, owners = (queries.at, asked) if queries else (self._columns.samples().x, self._groups)
        present = np.isfinite(x.hi).all(axis=1) & (owners.numbers >= 0 if owners else True)
        rows = np.flatnonzero(present & np.isnan(out).any(axis=(1, 2)))
        if len(rows := rows[self._reach.holds(x.hi[rows])]):
            theirs = owners and Groups(owners.numbers[rows], owners.keys)
            means = np.empty(out[rows].shape)
            self._means.answer(x.take(rows), Request(), means, asked=theirs)
            out[rows] = np.where(np.isnan(out[rows]), means, out[rows])
        return Tally(empty=int(np.isnan(out[present]).sum()))

    def equivalent_weights(self, query: Queries, request: Request) -> tuple[Floats, Tally]:
        """The weight of each row in the estimate at one query, or NaN. It must be kept."""
        if request.derivative and self._space:
            raise ValueError("derivative must be 0 for equivalent weights in several dimensions.")
        found = self._core.weigh(self._bound(query), request, out := np.empty(len(self._columns.y)))
        return out, self._tally(found, query)

    def _bound(self, queries: Queries | None) -> tuple[Floats | None, ...] | None:
        if queries is None:
            return None
        hi, lo = (self._space.placed(queries.at).ravel(), None) if self._space else queries.at
        return hi, lo, queries.widths, queries.visible

    def _tally(self, outcome: tuple[int, int, int] | str, queries: Queries | None) -> Tally:
        if isinstance(outcome, str):
            self._refuse(outcome, queries)
        return Tally(*outcome)

    def _refuse(self, trouble: str, queries: Queries | None) -> NoReturn:
        """The core says only what kind of value is wrong. This finds the first."""
        samples, policy = self._columns.samples(), self.options.nan_policy
        samples.check(policy)
        if self._columns.z is not None:
            missing("z", self._columns.z, policy)
        if trouble == "vacant":
            samples.present(policy)
            raise NoSamplesError("No sample is left.")
        if trouble == "neighbors" and isinstance(self._bandwidth, Neighbors):
            check_count(self._bandwidth, samples.counts(), self.options.past)
        if queries is not None:
            queries.at.check("at", policy)
        if trouble == "distance" or (self._space and queries is not None):
            at = samples.x if queries is None else queries.at

            def refused(last: int) -> bool:
                some = self._bound(Queries(at.take(np.arange(last + 1))))
                return isinstance(self._core.answer(some, Request(), None), str)

            if (first := bisect_left(range(len(at.hi)), True, key=refused)) < len(at.hi):
                place = "A row has an x" if self._groups and queries is None else None
                raise ValueError(
                    f"{place or f'at has a value at position {first}'} whose squared distance from "
                    f"every sample{' of a group' * bool(self._groups)}, in bandwidths, overflows: "
                    "rescale the problem, or use a wider bandwidth."
                )
        raise ValueError(_core.CHANGED)
