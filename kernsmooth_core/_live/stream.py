"""Causal smoothing of batches as they arrive."""

from __future__ import annotations

import math
import os
import sys
import threading
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .. import _core
from .._data.arrays import Floats, Rows, as_array, as_reals
from .._data.axis import Distance, Unit, as_axis, as_distance, read_axis, read_queries
from .._data.coordinates import Coordinates
from .._data.groups import Groups, as_name, read_some_labels
from .._data.keys import Key
from .._data.pandas import Labels, duration, labelled, labels_of, time_axis
from .._spec.choice import BandwidthChoice, single_bandwidth
from .._spec.kernel import TRAITS
from .._spec.options import Options, one_of, parse_options
from .._spec.outputs import format_length
from .._spec.rule import read_rule
from .._spec.stored import Stored
from .._spec.window import Neighbors, restored_bandwidth, selector_of, stored_bandwidth
from .batches import NUMBERS, Batch, plain_position

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from .._data.axis import Positions

OPTIONS = ("kernel", "derivative", "nan_policy", "workers")
QUANTITIES = {"mean": "estimate", "std": "deviation", "sum": "total"}


def _checked_bandwidth(bandwidth: Any, options: Options, statistic: str) -> Any:
    if isinstance(bandwidth, Neighbors):
        if bandwidth.method or bandwidth.is_fraction or not TRAITS[options.kernel].compact:
            raise ValueError(
                "A stream's Neighbors need a count and a compact kernel, to bound its window."
            )
        if bandwidth.size > sys.maxsize:
            raise ValueError(
                f"bandwidth is {bandwidth}, more samples than a stream can hold. Give a count "
                "that fits in memory, or a length."
            )
        return bandwidth
    if (method := selector_of(bandwidth)) is None:
        if bandwidth is None:
            raise TypeError("bandwidth cannot be None. Leave it out for the default.")
        array = as_array("bandwidth", duration("bandwidth", bandwidth))
        as_distance("bandwidth", array, Unit("m" if array.dtype.kind == "m" else "f"))
        return array.flat[0]
    if method != "auto":
        raise ValueError(f"bandwidth cannot be chosen from a stream, as {bandwidth!r} would.")
    if statistic == "sum" or options.derivative > 1:
        raise ValueError("A stream's sum, or a derivative above the first, needs a bandwidth.")
    return method


def _is_name(label: Any) -> bool:
    """Whether it can be looked up as it is."""
    if type(label) is tuple:
        return all(map(_is_name, label))
    return label is None or isinstance(label, str | int | np.integer)


def _read_weights(weights: object, shape: tuple[int, ...], pasts: _core.Pasts) -> Floats:
    if (sizes := as_reals("weights", weights)).shape not in ((), shape):
        raise ValueError(f"weights has shape {sizes.shape}, but x has shape {shape}.")
    if not pasts.takes_weights:
        raise ValueError("A stream of the exponential kernel takes weights up to degree 1.")
    return np.broadcast_to(sizes, math.prod(shape))


class Stream(Stored):
    """Takes a series a batch at a time, and gives what ``side="past"`` would give for all of it.

    With the default or the exponential kernel it holds a state of fixed size, and otherwise the
    samples within a window of the latest. It does not drift. It can be pickled. Threads that share
    one take turns.

    Parameters
    ----------
    bandwidth : "auto", float, timedelta, Neighbors or BandwidthChoice
        As in `smooth`. "auto" is the causal default. `Neighbors` needs a compact kernel.
    statistic : {"mean", "std", "sum"}
        That of `smooth`, `std` or `sum`.
    kernel, degree, derivative, ddof, closed, min_samples, nan_policy, workers
        As in that function. An estimate that is undefined is NaN, with no warning.

    Examples
    --------
    >>> import kernsmooth_core as ks
    >>> stream = ks.Stream(1, kernel="uniform", degree=0)
    >>> stream.update([0, 1], [1, 3]), stream.update([2], [5]), stream.peek([3])
    (array([1., 2.]), array([4.]), array([5.]))
    """

    def __init__(
        self,
        bandwidth: Distance | Neighbors | BandwidthChoice = "auto",
        *,
        statistic: Literal["mean", "std", "sum"] = "mean",
        kernel: str | None = None,
        degree: int | None = None,
        derivative: int = 0,
        ddof: int = 0,
        closed: Literal["both", "right", "left", "neither"] = "both",
        min_samples: int = 1,
        nan_policy: Literal["raise", "omit"] = "raise",
        workers: int | None = None,
    ) -> None:
        bandwidth = single_bandwidth(bandwidth, "a stream")
        self._statistic = one_of("statistic", statistic, tuple(QUANTITIES))
        self._options = options = parse_options(
            bandwidth,
            kernel=kernel,
            degree=int(statistic == "mean" or bool(derivative)) if degree is None else degree,
            derivative=derivative,
            side="past",
            nan_policy=nan_policy,
            workers=workers,
        )
        self._rule = read_rule(bandwidth, options, closed, min_samples, ddof)
        if statistic != "mean" and (derivative or options.degree > (statistic == "std")):
            highest = int(statistic == "std")
            raise ValueError(f"A {statistic} has no derivative, and no degree above {highest}.")
        if ddof and statistic != "std":
            raise ValueError(f'ddof is for statistic="std", not "{statistic}".')
        self._bandwidth = _checked_bandwidth(bandwidth, options, statistic)
        self._degree = None if degree is None else options.degree
        self._lock, self._count = threading.Lock(), 0
        self._unit: Unit | None = None
        self._columns: tuple[int, ...] = ()
        self._names: list[Any] | None = None  # of the columns, once a batch has had any
        self._groups: dict[Any, int] | None = None  # the number of each label, if there are any
        self._known = 0  # of those labels; a batch that is not yet final may have brought more
        self._pasts: _core.Pasts | None = None
        self._unsettled, self._process = False, os.getpid()

    @property
    def bandwidth(self) -> Any:
        return self._bandwidth

    def update(
        self, x: Positions | None, y: ArrayLike | None, by: Any = None, *, weights: Any = None
    ) -> Any:
        """Take a batch, and return the estimates at its x.

        x must not decrease within a group. A batch that is refused changes nothing. A row sees the
        earlier rows at its own x, and no later one.

        Parameters
        ----------
        x : one position, array of shape (n,), or None
            None counts the rows from 0, in each group.
        y : number, or array of shape (n,) or (n, m)
            For a sum, None counts the rows.
        by : one label, or labels as in `smooth`, optional
            Each group is a series of its own. Either every batch has labels, or none.
        weights : number, or array of shape (n,), optional
            In a batch with none, each row weighs 1.
        """
        if y is None and self._statistic == "sum":
            y = np.ones(as_array("x", x).shape) if as_array("x", x).ndim else 1.0
        if type(y) in NUMBERS and weights is None and (value := self._step(x, y, by)) is not None:
            return np.float64(value)
        x = time_axis(x, y, self._bandwidth)
        labels, values = labels_of(x, y, by=by, weights=weights), as_reals("y", y)
        with self._turn():
            self._settle()
            if x is None and by is None:
                x = self._count + np.arange(len(values)) if values.ndim else self._count
            positions, unit, shape = self._read_x("x", x, values.shape[:1])
            columns = values.shape[len(shape) :]
            if values.shape[: len(shape)] != shape or len(columns) > 1 or 0 in columns:
                raise ValueError(f"y has shape {values.shape}, but x has shape {shape}.")
            if self._unit and columns != self._columns:
                raise ValueError(f"y has the columns {columns}, but had {self._columns} before.")
            names = self._names if not labels or labels.columns is None else list(labels.columns)
            if self._names not in (None, names):
                raise ValueError(f"y must have the columns {self._names}, in that order.")
            self._check_labels(by)
            out = np.empty((*columns, math.prod(shape))).T
            if out.size:
                pasts = self._pasts or self._new_pasts(unit)
                sizes = None if weights is None else _read_weights(weights, shape, pasts)
                known = None if by is None else self._groups or {}
                pasts.begin()
                self._unsettled = True
                groups = self._numbered(by, len(out), known)
                rows = positions, values.reshape(out.shape), sizes
                Batch(*rows, *groups, self._options.nan_policy).append_to(pasts, out)
                vars(self).update(  # in one step, which Ctrl-C cannot split
                    _unit=unit,
                    _columns=columns,
                    _names=names,
                    _pasts=pasts,
                    _groups=known,
                    _known=len(known or ()),
                    _count=self._count + len(out),
                    _unsettled=False,
                )
        unit.to_seconds(out, self._options.derivative)
        result = out if shape else out[0]
        return labels.attach(result) if labels and shape else result

    def _step(self, x: Any, y: Any, by: Any, peeks: bool = False) -> float | None:
        """One row of a series that is known, or None if it must go as a batch."""
        pasts, unit, groups = self._pasts, self._unit, self._groups
        if not (pasts and unit) or self._columns or (by is None) != (groups is None):
            return None
        position = plain_position(0 if x is None else x, unit)
        if position is None or abs(y) >= 2.0**63 or not _is_name(by):
            return None
        with self._turn():
            self._settle()
            if (number := 0 if groups is None else groups.get(by)) is None:
                return None
            hi, lo = (self._count, 0.0) if x is None and groups is None else position
            pasts.begin()
            self._unsettled = not peeks
            value = pasts.step(number, hi, lo, y, x is None and by is not None, peeks)
            if value is None:
                return None
            vars(self).update(_count=self._count + (not peeks), _unsettled=False)
        if self._options.derivative:
            unit.to_seconds(slope := np.array([value]), self._options.derivative)
            return float(slope[0])
        return value

    def peek(self, at: Positions, by: Any = None) -> Any:
        """The estimates at later positions, if no row came before them. It changes nothing.

        `at` is in any order, but not before the last x of its series. `by` has a label for each
        position, or one for all. A label that no row has had gives NaN.
        """
        if at is not None and (value := self._step(at, math.nan, by, True)) is not None:
            return np.float64(value)
        labels_of(None, None, at=at, by=by)
        with self._turn():
            self._settle()
            positions, unit, shape = self._read_x("at", at, ())
            if positions is None:
                raise TypeError("at must be a position or several, not None.")
            self._check_labels(by)
            positions.check("at", policy := self._options.nan_policy)
            order = np.lexsort([part for part in positions[::-1] if part is not None])
            out = np.full((len(order), *self._columns), np.nan)
            groups = numbers = None
            if by is not None and len(order):
                groups, known = read_some_labels("by", by, len(order), policy), self._groups or {}
                found = np.array([known.get(name, -1) for name in groups.names()], np.intp)
                numbers, places = np.unique(np.r_[found, -1][groups.numbers], return_inverse=True)
                unknown = int(numbers[0] < 0)
                groups = Groups(places[order] - unknown, [Key(numbers := numbers[unknown:])])
            if out.size and (groups is None or groups.size):
                batch = Batch(positions.take(order), out.copy(), None, groups, numbers, "omit")
                batch.append_to(self._pasts or self._new_pasts(unit), out, "at")
                out[order] = out.copy()
        unit.to_seconds(out, self._options.derivative)
        names = Labels(columns=self._names) if self._names and labels_of(at) else None
        return labelled(names, at, out if shape else out[0], shape)

    def _read_x(
        self, name: str, x: Any, shape: tuple[int, ...]
    ) -> tuple[Coordinates | None, Unit, tuple[int, ...]]:
        if x is None:
            if self._unit not in (None, Unit()):
                raise TypeError("x is None, which counts the rows, but held other things before.")
            return None, Unit(), shape
        unit = self._unit or read_axis(name, as_axis(name, as_array(name, x).reshape(-1)))[1]
        later = self._unit and name == "x"
        positions, shape = read_queries(x, unit, "This batch's x" if later else name)
        return positions, unit, shape

    def _check_labels(self, by: object) -> None:
        if self._unit and (by is None) != (self._groups is None):
            raise ValueError("by must be given for every batch of a stream, or for none.")

    def _numbered(
        self, by: Any, size: int, known: dict[Any, int] | None
    ) -> tuple[Groups | None, Rows | None]:
        """It adds any new labels to those that are `known`."""
        if known is None:
            return None, None
        groups = read_some_labels("by", by, size, self._options.nan_policy)
        found = [known.setdefault(name, len(known)) for name in groups.names()]
        if len(set(found)) < len(found):  # two threads would then extend one series
            raise ValueError(_core.CHANGED)
        return groups, np.array(found, np.intp)

    def _settle(self) -> None:
        """Forget a batch that was not finished. Each use begins so, since Ctrl-C could cut short a
        clean-up that ran only once."""
        if self._unsettled:
            if self._pasts:
                self._pasts.retract()
            while self._groups and len(self._groups) > self._known:
                self._groups.popitem()
            self._unsettled = False

    def _turn(self) -> threading.Lock:
        """The lock, unless it belongs to a thread that a fork has left behind."""
        if self._lock.locked() and self._process != os.getpid():
            raise RuntimeError(
                "Another thread was using this Stream when the process forked, so the child's copy "
                "is incomplete. Fork between updates, or give the child a pickle of the stream."
            )
        self._process = os.getpid()
        return self._lock

    def _new_pasts(self, unit: Unit) -> _core.Pasts:
        options, bandwidth, width, neighbors = self._options, self._bandwidth, 0.0, 0
        if isinstance(bandwidth, Neighbors):
            neighbors = int(bandwidth.size)
        elif not isinstance(bandwidth, str):
            width = as_distance("bandwidth", bandwidth, unit)
        free = isinstance(bandwidth, str) and self._degree is None
        return _core.Pasts(
            kernel=options.kernel,
            bandwidth=width,
            neighbors=neighbors,
            degree=-1 if free else options.degree,
            quantity=QUANTITIES[self._statistic],
            derivative=options.derivative,
            rule=self._rule,
            omit=options.nan_policy == "omit",
            workers=options.workers,
        )

    def __repr__(self) -> str:
        window = "the causal default"
        if not isinstance(self._bandwidth, str):
            window = f"{self._options.kernel} kernel, bandwidth {format_length(self._bandwidth)}"
            window += f", degree {self._options.degree}"
        statistic = f"{self._statistic}, " * (self._statistic != "mean")
        return f"<Stream after {self._count} samples: {statistic}{window}>"

    def _state(self) -> dict[str, Any]:
        with self._turn():
            self._settle()
            count = math.prod(self._columns) * (1 if self._groups is None else len(self._groups))
            pasts = [self._pasts.state(i) for i in range(count)] if self._pasts else []
            options = {key: getattr(self._options, key) for key in OPTIONS} | self._rule._asdict()
            return stored_bandwidth(self._bandwidth) | {
                "options": options | {"degree": self._degree, "statistic": self._statistic},
                "count": self._count,
                "unit": self._unit and self._unit._asdict(),
                "columns": self._columns,
                "names": self._names,
                "groups": None if self._groups is None else list(self._groups),
                "pasts": [np.frombuffer(past) for past, _ in pasts],
                "more": [np.frombuffer(more) for _, more in pasts],
            }

    def _restore(self, state: dict[str, Any]) -> None:
        Stream.__init__(self, restored_bandwidth(state), **state["options"])
        if state["format"] == 1:  # each series had rows of hi, lo and y
            pasts = [np.r_[rows[:2, -1], rows.ravel()] for rows in state["series"]]
            state = state | {"groups": None, "pasts": pasts}
        if state["unit"]:
            self._unit = Unit(**state["unit"])
            self._pasts = self._new_pasts(self._unit)
            more = state.get("more") or [np.zeros(2)] * len(state["pasts"])
            for number, parts in enumerate(zip(state["pasts"], more, strict=True)):
                self._pasts.restore(number, *(np.ascontiguousarray(v, np.float64) for v in parts))
        if state["groups"] is not None:
            self._groups = {}
            for number, name in enumerate(map(as_name, state["groups"])):
                # Format 2 may hold one time as two labels, of different types. The first goes on.
                self._groups[(name, number) if name in self._groups else name] = number
        self._count, self._columns, self._names = state["count"], state["columns"], state["names"]
        self._known = len(self._groups or ())
