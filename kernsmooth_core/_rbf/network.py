"""The public network of radial basis functions."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .._data.arrays import Floats, as_reals, refuse
from .._data.axis import Unit, as_axis, as_distance, read_axis, read_queries
from .._data.columns import read_samples
from .._data.coordinates import Coordinates, check_range
from .._data.pandas import Labels, check_columns, is_duration, labelled, labels_of
from .._spec.options import generator, one_of, switch, whole_number
from .._spec.outputs import as_lengths, as_positions, for_user
from .._spec.stored import Frozen
from . import fitting
from .basis import Basis

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from .._data.axis import Distance, Positions

MOST_CENTERS = 10_000  # that are fitted; the cost is their square for each sample


class RBFNetwork(Frozen):
    """A sum of Gaussian bumps, fitted to y by least squares.

    Its value is ``intercept + sum(coefficients * exp(-|x - centers|**2 / (2 * bandwidths**2)))``.
    It is immutable and can be pickled. It keeps none of the data.

    Parameters
    ----------
    x : array of shape (n,) or (n, d)
    y : array of shape (n,) or (n, m)
    centers : int or array of shape (M,) or (M, d)
        Where the basis functions sit, or how many to place by k-means.
    bandwidth : float, array of shape (M,) or "auto"
        One width, or one for each centre. "auto" chooses one by the corrected AIC.
    normalized : bool
        Divide the functions by their sum, which leaves no holes between or beyond the centres.
        The intercept is then 0.
    optimize : bool
        Fit the centres and widths too, from these and from random starts.
    ridge : float
        The penalty on the squared coefficients. If `normalized`, they are taken from the mean of y.
    rng : seed or Generator, optional
        For k-means and the restarts. By default the seed is fixed.
    weights, nan_policy, workers
        As in `smooth`.

    Examples
    --------
    >>> import numpy as np
    >>> import kernsmooth_core as ks
    >>> x = np.linspace(0, 6, 200)
    >>> ks.RBFNetwork(x, np.sin(x), centers=8)([1.5, 4.5]).round(2)
    array([ 1.  , -0.98])
    """

    _basis: Basis
    _origin: Coordinates
    _unit: Unit
    _coefficients: Floats
    _intercept: Floats
    _nan_policy: str
    _workers: int | None
    _labels: Labels | None = None

    def __init__(
        self,
        x: Positions | None,
        y: ArrayLike,
        centers: int | Positions,
        bandwidth: Distance | ArrayLike | Literal["auto"] = "auto",
        *,
        normalized: bool = False,
        optimize: bool = False,
        ridge: float = 0.0,
        rng: Any = None,
        weights: ArrayLike | None = None,
        nan_policy: Literal["raise", "omit"] = "raise",
        workers: int | None = None,
    ) -> None:
        normalized, optimize = switch("normalized", normalized), switch("optimize", optimize)
        workers = None if workers is None else whole_number("workers", workers, 1)
        if as_reals("ridge", ridge).ndim or not 0 <= ridge < math.inf:
            raise ValueError(f"ridge must be a finite number from 0 up, not {ridge!r}.")
        labels = labels_of(x, y, weights=weights)
        vars(self)["_labels"] = labels and labels._replace(index=None)
        check_columns(labels, "centers", centers)
        samples, unit = read_samples(x, y, weights)
        if (
            nan_policy == "omit"
            and (holes := np.isnan(samples.y)).ndim > 1
            and np.diff(holes).any()
        ):
            raise ValueError("The columns of y miss different rows. Fit a network to each.")
        samples = samples.cleaned(one_of("nan_policy", nan_policy, ("raise", "omit")))
        if isinstance(centers, int | np.integer):
            given, count = None, whole_number("centers", centers, 1, MOST_CENTERS)
        else:
            given = _read_centres(centers, unit)
            count = whole_number("The number of centers", len(given.hi), 1, MOST_CENTERS)
        if isinstance(bandwidth, str) and not is_duration(bandwidth):
            one_of("bandwidth", bandwidth, ("auto",))
            widths = None
        else:
            widths = _read_widths(bandwidth, count, unit)
        if optimize:
            fitting.check_jacobian(samples.y.reshape(len(samples.y), -1).shape, count, unit.axes)
        samples = samples.in_order(workers)
        origin, random = samples.x.take(np.array([len(samples.y) // 2])), generator(rng, 0)
        values = samples.y.reshape(len(samples.y), -1)
        shares = (
            np.ones(len(values))
            if samples.weights is None
            else samples.weights / samples.weights.max()
        )
        mean = (shares / shares.sum()) @ values
        scale = float(np.abs(values - mean).max()) or 1.0
        roots = np.sqrt(shares / shares.mean())
        data = fitting.Data(
            _points(samples.x, origin), (values - mean) / scale, roots, ridge, workers
        )
        distinct = data.x[samples.x.starts_of_ties()]
        if len(distinct) < len(data.x):
            data = data.with_ties_in_order()
        if given is None:
            if count > len(distinct):
                raise ValueError(f"centers is {count}, but x has {len(distinct)} distinct samples.")
            some = data.some(count, random).x
            some = some if len(Coordinates(some).starts_of_ties()) >= count else distinct
            centres = fitting.k_means(some, count, random)
        else:
            centres = _points(given, origin)
        if widths is None:
            widths = fitting.best_width(data.some(count, random), centres, normalized)
        basis = Basis(centres, widths, normalized)
        fit = fitting.optimise(data, basis, random) if optimize else fitting.solve(data, basis)
        terms = (fit.terms * scale).reshape(-1, *samples.y.shape[1:])
        mean = mean.reshape(samples.y.shape[1:])
        terms, level = (
            (terms + mean, np.zeros_like(mean)) if normalized else (terms[:-1], terms[-1] + mean)
        )
        self._set_up(fit.basis, origin, unit, terms, level, nan_policy, workers)

    @classmethod
    def from_coefficients(
        cls,
        centers: Positions,
        bandwidth: Distance | ArrayLike,
        coefficients: ArrayLike,
        intercept: ArrayLike = 0.0,
        *,
        normalized: bool = False,
    ) -> RBFNetwork:
        """The network with these parts, with no fitting."""
        unit = read_axis("centers", as_axis("centers", centers))[1]
        positions, terms = _read_centres(centers, unit), as_reals("coefficients", coefficients)
        if terms.shape[:1] != positions.hi.shape[:1] or terms.ndim > 2 or not terms.size:
            raise ValueError(
                f"coefficients must have a row for each centre, not shape {terms.shape}."
            )
        level = np.broadcast_to(as_reals("intercept", intercept), terms.shape[1:])
        for name, values in (("coefficients", terms), ("intercept", level)):
            refuse(name, ~np.isfinite(values), "missing or infinite")
        origin, widths = positions.take(np.array([0])), _read_widths(bandwidth, len(terms), unit)
        basis = Basis(_points(positions, origin), widths, switch("normalized", normalized))
        network = cls.__new__(cls)
        network._set_up(basis, origin, unit, terms, level, "raise", None)
        return network

    def _set_up(
        self,
        basis: Basis,
        origin: Coordinates,
        unit: Unit,
        coefficients: Floats,
        intercept: Floats,
        nan_policy: str,
        workers: int | None,
    ) -> None:
        vars(self).update(
            _basis=Basis(np.ascontiguousarray(basis.centres), *basis[1:]),
            _origin=origin,
            _unit=unit,
            _coefficients=np.array(coefficients, order="C"),
            _intercept=np.array(intercept),
            _nan_policy=nan_policy,
            _workers=workers,
        )

    @property
    def centers(self) -> Any:
        """A value for each centre, or a row if x has columns."""
        steps = self._basis.centres.reshape(-1, *self._origin.hi.shape[1:])
        return for_user(as_positions(self._origin.plus(steps), self._unit), self._unit)

    @property
    def bandwidths(self) -> Any:
        """One for each centre."""
        return as_lengths(self._basis.widths.copy(), self._unit)

    @property
    def coefficients(self) -> Floats:
        """One for each centre, or a row if y has columns."""
        return self._coefficients.copy()

    @property
    def intercept(self) -> Any:
        return self._intercept.copy()[()]

    def __call__(self, at: Positions) -> Any:
        """The network's values. It takes no memory beyond theirs."""
        queries, shape = read_queries(at, self._unit)
        absent = queries.missing("at", self._nan_policy)
        present, terms = queries.take(np.flatnonzero(~absent)), self._coefficients
        check_range("at", present, present.hi.min(initial=0), present.hi.max(initial=0))
        sums = self._basis.sums(
            _points(present, self._origin), terms.reshape(len(terms), -1), self._workers
        )
        values = np.full((len(absent), *terms.shape[1:]), np.nan)
        values[~absent] = sums.reshape(-1, *terms.shape[1:]) + self._intercept
        return labelled(self._labels, at, values if shape else values[0], shape)

    def __repr__(self) -> str:
        count, axes = self._basis.centres.shape
        kind = "normalized " if self._basis.normalized else ""
        return f"<RBFNetwork of {count} {kind}Gaussians in {axes} dimension{'s' * (axes > 1)}>"

    def _state(self) -> dict[str, Any]:
        return {
            "basis": self._basis._asdict(),
            "origin": self._origin._asdict(),
            "unit": self._unit._asdict(),
            "coefficients": self._coefficients,
            "intercept": self._intercept,
            "nan_policy": self._nan_policy,
            "workers": self._workers,
            "labels": self._labels and self._labels.stored(),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        vars(self)["_labels"] = state["labels"] and Labels.restored(**state["labels"])
        self._set_up(
            Basis(**state["basis"]),
            Coordinates(**state["origin"]),
            Unit(**state["unit"]),
            *(state[key] for key in ("coefficients", "intercept", "nan_policy", "workers")),
        )


def _points(x: Coordinates, origin: Coordinates) -> Floats:
    return x.minus(origin).reshape(len(x.hi), x.axes)


def _read_centres(centers: object, unit: Unit) -> Coordinates:
    positions, shape = read_queries(centers, unit, "centers")
    if not shape or not len(positions.hi):
        raise ValueError("centers must be a count, or an array with a row for each centre.")
    refuse("centers", ~np.isfinite(positions.hi), "missing or infinite")
    return positions


def _read_widths(bandwidth: Any, count: int, unit: Unit) -> Floats:
    if np.ndim(bandwidth) == 0:
        return np.full(count, as_distance("bandwidth", bandwidth, unit))
    if np.shape(bandwidth) != (count,):
        raise ValueError(
            f"bandwidth must be one width, or one for each of {count} centres, not of shape "
            f"{np.shape(bandwidth)}."
        )
    return np.array([as_distance("bandwidth", width, unit) for width in bandwidth])
