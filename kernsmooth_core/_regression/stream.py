"""Causal smoothing of batches as they arrive."""

from __future__ import annotations

import math
import os
import sys
import threading
from typing import TYPE_CHECKING, Any, Literal, NoReturn

import numpy as np

from .. import _core
from .._data.arrays import Floats, Rows, as_array, as_reals, missing, refuse
from .._data.axis import Distance, Unit, as_axis, as_distance, read_axis, read_queries
from .._data.coordinates import Coordinates
from .._data.groups import Groups, as_name, read_labels
from .._data.keys import is_one_label
from .._data.pandas import duration, labels_of, time_axis
from .._spec.choice import BandwidthChoice, single_bandwidth
from .._spec.kernel import TRAITS
from .._spec.options import parse_options
from .._spec.outputs import format_length
from .._spec.stored import Stored
from .._spec.window import Neighbors, restored_bandwidth, selector_of, stored_bandwidth

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from .._data.axis import Positions

OPTIONS = ("kernel", "degree", "nan_policy", "workers")


class Stream(Stored):
    """Smooths a series a batch at a time, as ``smooth(..., side="past")`` would all of it.

    It holds the samples within a window of the latest, or for the exponential kernel a few dozen
    numbers, and does not drift. It can be pickled. Threads that share one take turns.

    Parameters
    ----------
    bandwidth : float, timedelta, Neighbors or BandwidthChoice
        As in `smooth`, but not a method's name. `Neighbors` takes a count and a compact kernel.
    kernel, degree, nan_policy, workers
        As in `smooth`. An estimate that is undefined is NaN, with no warning.

    Examples
    --------
    >>> import kernsmooth_core as ks
    >>> stream = ks.Stream(1, kernel="uniform", degree=0)
    >>> stream.update([0, 1], [1, 3]), stream.update([2], [5])
    (array([1., 2.]), array([4.]))
    """

    def __init__(
        self,
        bandwidth: Distance | Neighbors | BandwidthChoice,
        *,
        kernel: str | None = None,
        degree: int = 1,
        nan_policy: Literal["raise", "omit"] = "raise",
        workers: int | None = None,
    ) -> None:
        given = bandwidth = single_bandwidth(bandwidth, "a stream")
        self._options = parse_options(
            bandwidth,
            kernel=kernel,
            degree=degree,
            side="past",
            nan_policy=nan_policy,
            workers=workers,
        )
        if isinstance(bandwidth, Neighbors):
            if (
                bandwidth.method
                or bandwidth.is_fraction
                or not TRAITS[self._options.kernel].compact
            ):
                raise ValueError(
                    "A stream's Neighbors need a count and a compact kernel, to bound its window."
                )
            if bandwidth.size > sys.maxsize:
                raise ValueError(
                    f"bandwidth is {bandwidth}, more samples than a stream can hold. Give a count "
                    "that fits in memory, or a length."
                )
        elif selector_of(bandwidth) is not None:
            raise ValueError(f"bandwidth cannot be chosen from a stream, as {bandwidth!r} would.")
        else:
            array = as_array("bandwidth", duration("bandwidth", bandwidth))
            as_distance("bandwidth", array, Unit("m" if array.dtype.kind == "m" else "f"))
            given = array.flat[0]
        self._bandwidth, self._lock, self._count = given, threading.Lock(), 0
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

    def update(self, x: Positions | None, y: ArrayLike, by: Any = None) -> Any:
        """Take a batch, and return the estimates at its x.

        x must not decrease within a group. A batch that is refused changes nothing. A row sees the
        earlier rows at its own x, and no later one.

        Parameters
        ----------
        x : one position, array of shape (n,), or None
            None counts the rows from 0, in each group.
        y : number, or array of shape (n,) or (n, m)
        by : one label, or labels as in `smooth`, optional
            Each group is a series of its own. Either every batch has labels, or none.
        """
        x = time_axis(x, y, self._bandwidth)
        labels, values = labels_of(x, y, by=by), as_reals("y", y)
        with self._turn():
            self._settle()
            if x is None and by is None:
                x = self._count + np.arange(len(values)) if values.ndim else self._count
            positions, unit, shape = self._read_x(x, values)
            columns = values.shape[len(shape) :]
            if values.shape[: len(shape)] != shape or len(columns) > 1 or 0 in columns:
                raise ValueError(f"y has shape {values.shape}, but x has shape {shape}.")
            if self._unit and columns != self._columns:
                raise ValueError(f"y has the columns {columns}, but had {self._columns} before.")
            if self._unit and (by is None) != (self._groups is None):
                raise ValueError("by must be given for every batch of a stream, or for none.")
            names = self._names if not labels or labels.columns is None else list(labels.columns)
            if self._names not in (None, names):
                raise ValueError(f"y must have the columns {self._names}, in that order.")
            out = np.empty((*columns, math.prod(shape))).T
            if out.size:
                pasts = self._pasts or self._new_pasts(unit)
                known = None if by is None else self._groups or {}
                self._append(pasts, positions, values.reshape(out.shape), by, known, out)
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
        result = out if shape else out[0]
        return labels.attach(result) if labels and shape else result

    def _read_x(self, x: Any, y: Floats) -> tuple[Coordinates | None, Unit, tuple[int, ...]]:
        if x is None:
            if self._unit not in (None, Unit()):
                raise TypeError("x is None, which counts the rows, but held other things before.")
            return None, Unit(), y.shape[:1]
        unit = self._unit or read_axis("x", as_axis("x", as_array("x", x).reshape(-1)))[1]
        positions, shape = read_queries(x, unit, "This batch's x" if self._unit else "x")
        return positions, unit, shape

    def _append(
        self,
        pasts: _core.Pasts,
        x: Coordinates | None,
        y: Floats,
        by: Any,
        known: dict[Any, int] | None,
        out: Floats,
    ) -> None:
        """It adds any new labels to those that are `known`."""
        policy, groups, numbers = self._options.nan_policy, None, None
        pasts.begin()
        self._unsettled = True
        if known is not None:
            # For one row, a tuple holds its label in each of several keys.
            parts = by if isinstance(by, tuple) and len(y) == 1 < len(by) else [by]
            single = all(map(is_one_label, parts))
            groups = read_labels("by", [by] if single else by, 1 if single else len(y), policy)
            groups = Groups.of(groups.numbers.repeat(len(y)), groups.keys) if single else groups
            found = [known.setdefault(name, len(known)) for name in groups.names()]
            if len(set(found)) < len(found):  # two threads would then extend one series
                raise ValueError(_core.CHANGED)
            numbers = np.array(found, np.intp)
        if policy == "omit" and x is not None and (absent := np.isnan(x.hi)).any():
            groups = (groups or Groups.whole(len(y))).without(absent)
        if groups and not groups.complete:
            out.fill(np.nan)
        order, starts = (groups.order, groups.starts) if groups else (None, None)
        hi, lo = x or (None, None)
        batch = _core.BoundTable(hi, lo, y, None, order, starts, policy == "omit")
        if isinstance(trouble := pasts.append(batch, numbers, out.reshape(len(y), 1, -1)), str):
            pasts.retract()
            self._refuse(pasts, trouble, x, y, groups, numbers)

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
        options, bandwidth = self._options, self._bandwidth
        width, neighbors = (
            (0.0, int(bandwidth.size))
            if isinstance(bandwidth, Neighbors)
            else (as_distance("bandwidth", bandwidth, unit), 0)
        )
        return _core.Pasts(
            kernel=options.kernel,
            bandwidth=width,
            neighbors=neighbors,
            degree=options.degree,
            workers=options.workers,
        )

    def _refuse(
        self,
        pasts: _core.Pasts,
        trouble: str,
        x: Coordinates | None,
        y: Floats,
        groups: Groups | None,
        numbers: Rows | None,
    ) -> NoReturn:
        policy, largest = self._options.nan_policy, _core.largest_streamed_y
        if x is not None:
            x.check("x", policy)
        missing("y", y, policy)
        refuse("y", np.abs(y) > largest, "huge", f"A stream takes values up to {largest}.")
        if x is not None:
            groups = groups or Groups.whole(len(y))
            rows = np.arange(len(y)) if groups.order is None else groups.order[: groups.starts[-1]]
            steps = np.r_[0, x.take(rows).gaps()]
            for group in np.flatnonzero(np.diff(groups.starts)):
                number, first = 0 if numbers is None else numbers[group], groups.starts[group]
                last = np.frombuffer(pasts.state(number * y[0].size), count=2)
                steps[first] = x.take(rows[[first]]).minus(Coordinates(last[:1], last[1:]))[0]
            backward = np.zeros(len(y), bool)
            backward[rows] = steps < 0
            refuse("x", backward, "backward", "The x of a stream must not decrease.")
        if trouble in ("range", "distance"):
            raise ValueError(
                "x has a step that is too long or too short against the bandwidth for a stream's "
                "sums, which overflow. Rescale the problem."
            )
        raise ValueError(_core.CHANGED)

    def __repr__(self) -> str:
        return (
            f"<Stream after {self._count} samples: {self._options.kernel} kernel, bandwidth "
            f"{format_length(self._bandwidth)}, degree {self._options.degree}>"
        )

    def _state(self) -> dict[str, Any]:
        with self._turn():
            self._settle()
            count = math.prod(self._columns) * (1 if self._groups is None else len(self._groups))
            return stored_bandwidth(self._bandwidth) | {
                "options": {key: getattr(self._options, key) for key in OPTIONS},
                "count": self._count,
                "unit": self._unit and self._unit._asdict(),
                "columns": self._columns,
                "names": self._names,
                "groups": None if self._groups is None else list(self._groups),
                "pasts": [np.frombuffer(self._pasts.state(i)) for i in range(count)]
                if self._pasts
                else [],
            }

    def _restore(self, state: dict[str, Any]) -> None:
        Stream.__init__(self, restored_bandwidth(state), **state["options"])
        if state["format"] == 1:  # each series had rows of hi, lo and y
            pasts = [np.r_[rows[:2, -1], rows.ravel()] for rows in state["series"]]
            state = state | {"groups": None, "pasts": pasts}
        if state["unit"]:
            self._unit = Unit(**state["unit"])
            self._pasts = self._new_pasts(self._unit)
            for number, past in enumerate(state["pasts"]):
                self._pasts.restore(number, np.ascontiguousarray(past, np.float64))
        if state["groups"] is not None:
            self._groups = {}
            for number, name in enumerate(map(as_name, state["groups"])):
                # Format 2 may hold one time as two labels, of different types. The first goes on.
                self._groups[(name, number) if name in self._groups else name] = number
        self._count, self._columns, self._names = state["count"], state["columns"], state["names"]
        self._known = len(self._groups or ())
