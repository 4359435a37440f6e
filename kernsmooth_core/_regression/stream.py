"""Causal smoothing of batches as they arrive."""

from __future__ import annotations

import os
import sys
import threading
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._data.arrays import Floats, as_array, as_reals, refuse
from .._data.axis import Distance, Unit, as_axis, as_distance, read_axis, read_queries
from .._data.coordinates import Coordinates, check_range, joined
from .._data.pandas import duration, labels_of, time_axis
from .._spec.choice import BandwidthChoice, single_bandwidth
from .._spec.kernel import TRAITS
from .._spec.options import parse_options
from .._spec.outputs import format_length
from .._spec.stored import Stored
from .._spec.window import Neighbors, restored_bandwidth, selector_of, stored_bandwidth

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Stream(Stored):
    """Smooths a series a batch at a time, as ``smooth(..., side="past")`` would all of it.

    It holds only the samples within a window of the latest, and keeps no running sums, so it
    does not drift. It can be pickled. Threads that share one take turns.

    Parameters
    ----------
    bandwidth : float, timedelta, Neighbors or BandwidthChoice
        As in `smooth`, but not a method's name. `Neighbors` takes a count and a compact kernel.
    kernel, degree, workers
        As in `smooth`.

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
        workers: int | None = None,
    ) -> None:
        given = bandwidth = single_bandwidth(bandwidth, "a stream")
        self._options = parse_options(
            bandwidth, kernel=kernel, degree=degree, side="past", workers=workers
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
        self._series: list[_core.Past] = []
        self._unsettled, self._process = False, os.getpid()

    @property
    def bandwidth(self) -> Any:
        return self._bandwidth

    def update(self, x: ArrayLike | None, y: ArrayLike) -> Any:
        """Take a batch, and return the estimates at its x.

        x must not decrease, and nothing may be missing. A batch that is refused changes nothing.
        A row sees the earlier rows at its own x, and no later one.

        Parameters
        ----------
        x : one position, array of shape (n,), or None
            None counts the samples from 0.
        y : number, or array of shape (n,) or (n, m)
        """
        x = time_axis(x, y, self._bandwidth)
        labels, values = labels_of(x, y), as_reals("y", y)
        with self._turn():
            self._settle()
            if x is None:
                x = self._count + np.arange(len(values)) if values.ndim else self._count
            unit = self._unit or read_axis("x", as_axis("x", as_array("x", x).reshape(-1)))[1]
            positions, shape = read_queries(x, unit, "This batch's x" if self._unit else "x")
            columns = values.shape[len(shape) :]
            if values.shape[: len(shape)] != shape or len(columns) > 1 or 0 in columns:
                raise ValueError(f"y has shape {values.shape}, but x has shape {shape}.")
            if self._unit and columns != self._columns:
                raise ValueError(f"y has the columns {columns}, but had {self._columns} before.")
            names = self._names if not labels or labels.columns is None else list(labels.columns)
            if self._names not in (None, names):
                raise ValueError(f"y must have the columns {self._names}, in that order.")
            out = np.empty((*columns, len(positions.hi)))
            if out.size:
                rows = values.reshape(len(positions.hi), -1).T
                self._append(positions, unit, columns, names, rows, out.reshape(rows.shape))
        result = out.T if shape else out.T[0]
        return labels.attach(result) if labels and shape else result

    def _append(
        self,
        x: Coordinates,
        unit: Unit,
        columns: tuple[int, ...],
        names: list[Any] | None,
        y: Floats,
        out: Floats | None,
    ) -> None:
        """y has a row for each series."""
        series = self._series or [self._new_series(unit) for _ in y]
        for past in series:
            past.keep()
        self._unsettled = True
        for i, past in enumerate(series):
            if not past.append(*x, np.ascontiguousarray(y[i]), None if out is None else out[i]):
                self._settle()
                self._refuse(x, y.T if columns else y[0])
        vars(self).update(  # in one step, which Ctrl-C cannot split
            _unit=unit,
            _columns=columns,
            _names=names,
            _series=series,
            _count=self._count + len(x.hi),
            _unsettled=False,
        )

    def _settle(self) -> None:
        """Forget a batch that was not finished. Each use begins so, since Ctrl-C could cut short a
        clean-up that ran only once."""
        if self._unsettled:
            for past in self._series:
                past.retract()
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

    def _new_series(self, unit: Unit) -> _core.Past:
        options, bandwidth = self._options, self._bandwidth
        width, neighbors = (
            (0.0, int(bandwidth.size))
            if isinstance(bandwidth, Neighbors)
            else (as_distance("bandwidth", bandwidth, unit), 0)
        )
        return _core.Past(
            kernel=options.kernel,
            bandwidth=width,
            neighbors=neighbors,
            degree=options.degree,
            workers=options.workers,
        )

    def _refuse(self, x: Coordinates, y: Floats) -> None:
        for name, values in (("x", x.hi), ("y", y)):
            refuse(name, np.isnan(values), "missing", "Leave such rows out of a stream.")
            refuse(name, np.isinf(values), "infinite")
        check_range("x", x, x.hi.min(), x.hi.max())
        largest = _core.largest_streamed_y
        refuse("y", np.abs(y) > largest, "huge", f"A stream takes values up to {largest}.")
        hi, lo, _ = (
            map(np.frombuffer, self._series[-1].recent())
            if self._series
            else (x.hi[:1], None, None)
        )
        steps = joined([Coordinates(hi, lo).take(np.array([-1])), x]).gaps()
        refuse("x", steps < 0, "backward", "The x of a stream must not decrease.")
        raise ValueError("x or y changed while it was being read.")

    def __repr__(self) -> str:
        return (
            f"<Stream after {self._count} samples: {self._options.kernel} kernel, bandwidth "
            f"{format_length(self._bandwidth)}, degree {self._options.degree}>"
        )

    def _state(self) -> dict[str, Any]:
        with self._turn():
            self._settle()
            return stored_bandwidth(self._bandwidth) | {
                "options": {
                    key: getattr(self._options, key) for key in ("kernel", "degree", "workers")
                },
                "count": self._count,
                "unit": self._unit and tuple(self._unit),
                "columns": self._columns,
                "names": self._names,
                "series": np.array(
                    [list(map(np.frombuffer, past.recent())) for past in self._series]
                ),
            }

    def _restore(self, state: dict[str, Any]) -> None:
        Stream.__init__(self, restored_bandwidth(state), **state["options"])
        if state["unit"]:
            hi, lo, _ = state["series"][0]
            x = Coordinates(hi, lo if lo.any() else None)
            self._append(
                x, Unit(*state["unit"]), state["columns"], None, state["series"][:, 2], None
            )
        self._count, self._names = state["count"], state["names"]
