"""How far a query looks: a fixed bandwidth, or as far as its k-th nearest sample."""

import math
from typing import Any, NamedTuple, cast

import numpy as np

from .. import _core
from .._data.arrays import Floats, as_array, as_reals
from .._data.axis import Unit, as_distance, as_length
from .._data.pandas import is_duration
from .._data.tags import tag_of
from .._runtime.names import Public

LONGEST_PERIOD = _core.longest_period


class Neighbors(metaclass=Public):
    """A bandwidth that adapts: at each query, the distance to the k-th nearest sample.

    Parameters
    ----------
    size : int, float or str
        An integer is k. A float in (0, 1] is a fraction of the n samples that are present, and
        then ``k = floor(fraction * n + 1e-7)``. For a regression, a method of
        `regression_bandwidth` such as "auto" chooses k.

    Examples
    --------
    >>> import kernsmooth_core as ks
    >>> ks.smooth([0, 1, 5, 6], [1, 3, 10, 20], ks.Neighbors(2), kernel="uniform", degree=0)
    array([ 2.,  2., 15., 15.])
    """

    __slots__ = ("_size",)
    _size: Any

    def __init__(self, size: float | str) -> None:
        if isinstance(size, str) and size.isalpha():
            self._size = size
            return
        if isinstance(size, bool) or not isinstance(size, int | float | np.integer | np.floating):
            raise TypeError(f"Neighbors takes an integer or a fraction, not {size!r}.")
        self._size = int(size) if isinstance(size, int | np.integer) else float(size)
        if not 0 < self._size <= (1 if self.is_fraction else math.inf):
            raise ValueError(
                f"Neighbors takes a positive integer or a fraction in (0, 1], not {size!r}."
            )

    @property
    def size(self) -> float:
        """The count or the fraction that was given."""
        if self.method:
            raise ValueError(f"{self} has no size until a regression chooses it. Give a number.")
        return cast(float, self._size)

    @property
    def method(self) -> str | None:
        """The selector that is to choose k, if one was named."""
        return self._size if isinstance(self._size, str) else None

    @property
    def is_fraction(self) -> bool:
        return isinstance(self._size, float)

    def count(self, samples: int) -> int:
        """k, for this many samples."""
        return math.floor(self.size * samples + 1e-7) if self.is_fraction else int(self.size)

    def within(self, samples: int) -> "Neighbors":
        """One that asks for at least 1 of so many samples, and at most all."""
        count = self.count(samples)
        return self if 1 <= count <= samples else Neighbors(max(min(count, samples), 1))

    def __repr__(self) -> str:
        return f"Neighbors({self._size!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Neighbors) and repr(other) == repr(self)

    def __hash__(self) -> int:
        return hash(repr(self))


class Span(Neighbors):
    """The window of LOWESS. As in R, it holds two samples however small the fraction."""

    def count(self, samples: int) -> int:
        return min(max(super().count(samples), 2), samples)


Bandwidth = float | Floats | Neighbors  # in the unit of x: one, one for each axis, or a covariance


def selector_of(bandwidth: object) -> str | None:
    """The method that it names, if it is not a length or a count."""
    named = bandwidth.method if isinstance(bandwidth, Neighbors) else bandwidth
    return named if isinstance(named, str) and not is_duration(named) else None


def stored_bandwidth(bandwidth: Any) -> dict[str, Any]:
    """For a pickle, which holds only plain values."""
    if isinstance(bandwidth, Neighbors):
        return {"bandwidth": None, "neighbors": bandwidth.size}
    return {"bandwidth": bandwidth, "neighbors": None}


def restored_bandwidth(state: dict[str, Any]) -> Any:
    return Neighbors(state["neighbors"]) if state["neighbors"] else state["bandwidth"]


def read_period(period: object, unit: Unit) -> float | None:
    """In the unit of x."""
    length = None if period is None else as_distance("period", period, unit)
    if length and length > LONGEST_PERIOD:
        raise ValueError(
            f"period is over {LONGEST_PERIOD}, where images overflow: rescale it and x."
        )
    return length


def read_lengths(
    bandwidth: object, period: object, unit: Unit, kernel: str
) -> tuple[Bandwidth, float | None]:
    """The bandwidth and the period, in the unit of x."""
    length = read_period(period, unit)
    if isinstance(bandwidth, Neighbors):
        return bandwidth, length
    if unit.axes == 1:
        return as_distance("bandwidth", bandwidth, unit), length
    given, axes = as_array("bandwidth", bandwidth), unit.axes
    if given.ndim > 1 and tag_of(given.dtype).measure:
        raise ValueError(
            "bandwidth is a matrix with a unit. Give plain numbers, on the scale of x squared."
        )
    given = as_length("bandwidth", given, unit)
    widths = as_reals("bandwidth", given)
    if widths.shape in ((), (axes,)):
        each = np.broadcast_to(given, axes).tolist()
        return np.array([as_distance("bandwidth", h, unit) for h in each]), length
    if widths.shape != (axes, axes):
        raise ValueError(
            f"bandwidth must be one number, one for each of the {axes} columns of x, or a "
            f"covariance matrix, not of shape {widths.shape}."
        )
    if kernel != "gaussian":
        raise ValueError(f'bandwidth can be a matrix for the Gaussian kernel, not for "{kernel}".')
    with np.errstate(all="ignore"):
        roots = np.sqrt(widths.diagonal())
        shape = widths / roots / roots[:, None]
    if not (
        np.allclose(shape, shape.T, 0, 1e-10)
        and np.isfinite(shape).all()
        and np.linalg.eigvalsh(shape)[0] > 1e-14
    ):
        raise ValueError("bandwidth is a matrix, so it must be symmetric and positive definite.")
    return widths.copy(), length


class Window(NamedTuple):
    """A bandwidth in the unit of x, or a number of neighbours. The other is 0."""

    bandwidth: Any = 0.0
    neighbors: int = 0


def check_count(bandwidth: Neighbors, samples: Any, past: bool) -> None:
    """For so many samples, or so many in each column. A short past counts whole, so there a short
    series is no error."""
    for column, size in enumerate(np.atleast_1d(samples).tolist()):
        if size and ((k := bandwidth.count(size)) < 1 or (k > size and not past)):
            which = f"For column {column} of y: " if np.ptp(samples) else ""
            raise ValueError(
                f"{which}bandwidth is {bandwidth}, which asks for {k} neighbours of {size} "
                f"samples. Ask for 1 to {size}, the number that are present; Neighbors(1.0) takes "
                "them all."
            )
