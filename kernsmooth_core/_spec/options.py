"""The options of an estimate, checked."""

import operator
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._data.arrays import Floats, as_reals
from .window import Neighbors, selector_of

INTEGERS, BOOLEANS = (int, np.integer), (bool, np.bool_)
MAX_ROBUST = _core.most_robust_passes
MOST_LEVELS = 10_000


class Options(NamedTuple):
    kernel: str
    degree: int
    derivative: int
    side: str
    robust: int
    nan_policy: str
    undefined: str
    extrapolate: bool
    method: str
    workers: int | None
    family: str = "gaussian"
    monotone: str | None = None
    yields: bool = False  # on several axes, the default plane gives way to a mean, or to nothing

    @property
    def counts(self) -> bool:
        return self.family != "gaussian"

    @property
    def fitted_family(self) -> str:
        """At degree 0, local likelihood is the weighted mean."""
        return self.family if self.degree else "gaussian"

    @property
    def past(self) -> bool:
        return self.side == "past"


def one_of(name: str, value: object, allowed: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}.")
    return str(value)


def whole_number(name: str, value: Any, lowest: int, highest: int | None = None) -> int:
    if type(value) is not int and (isinstance(value, bool) or not isinstance(value, INTEGERS)):
        raise TypeError(f"{name} must be an integer, such as 3, not {value!r}.")
    if value < lowest or (highest is not None and value > highest):
        allowed = f"at least {lowest}" if highest is None else f"from {lowest} to {highest}"
        raise ValueError(f"{name} must be {allowed}, not {value}.")
    return operator.index(value)


def switch(name: str, value: object) -> bool:
    if not isinstance(value, BOOLEANS):
        raise TypeError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def checked_derivative(derivative: object, degree: int) -> int:
    order = whole_number("derivative", derivative, 0)
    if order > degree:
        raise ValueError(
            f"derivative is {order}, but a fit of degree {degree} has none so high. "
            "Pass a higher degree."
        )
    return order


def kernel_for(bandwidth: object, kernel: object) -> str:
    if kernel is None:
        near = isinstance(getattr(bandwidth, "bandwidth", bandwidth), Neighbors)
        return "tricube" if near else "gaussian"
    return one_of("kernel", getattr(kernel, "name", kernel), _core.KERNELS)


def _is_chosen(bandwidth: object) -> bool:
    return selector_of(bandwidth) in ("auto", "adaptive", "fixed") or hasattr(bandwidth, "adaptive")


def parse_options(
    bandwidth: object,
    *,
    kernel: object,
    degree: object,
    workers: object,
    derivative: object = 0,
    side: object = "both",
    robust: object = 0,
    nan_policy: object = "raise",
    undefined: object = "nan",
    extrapolate: object = True,
    method: object = "auto",
    family: object = "gaussian",
    monotone: object = None,
    yields: object = None,
) -> Options:
    """The defaults are those of a call that has no such argument."""
    if yields is None:
        yields = degree is None and (
            selector_of(bandwidth) == "auto" or bool(getattr(bandwidth, "reason", None))
        )
    if degree is None:  # a selector may take the parabola that a second derivative needs
        second = isinstance(derivative, INTEGERS) and derivative == 2
        degree = 2 if second and _is_chosen(bandwidth) else 1
    options = Options(
        kernel_for(bandwidth, kernel),
        order := whole_number("degree", degree, 0, _core.highest_degree),
        checked_derivative(derivative, order),
        one_of("side", side, ("both", "past")),
        whole_number("robust", robust, 0, MAX_ROBUST),
        one_of("nan_policy", nan_policy, ("raise", "omit")),
        one_of("undefined", undefined, ("warn", "raise", "nan")),
        switch("extrapolate", extrapolate),
        one_of("method", method, ("auto", "direct")),
        None if workers is None else whole_number("workers", workers, 1),
        one_of("family", family, _core.FAMILIES),
        None if monotone is None else one_of("monotone", monotone, ("increasing", "decreasing")),
        bool(yields),
    )
    if options.counts and (options.degree > 2 or options.robust):
        raise ValueError(f'family="{family}" takes a degree from 0 to 2, and no robust passes.')
    return options


def refuse_leaks(options: Options, bandwidth: object, period: float | None) -> None:
    if not options.past:
        return
    leaks = {
        "robust": options.robust,
        "monotone": options.monotone,
        "period": period,
        "a fraction of Neighbors": isinstance(bandwidth, Neighbors) and bandwidth.is_fraction,
    }
    for name in filter(leaks.get, leaks):
        raise ValueError(f'side="past" cannot go with {name}, which sees later samples.')


def check_axes(axes: int, options: Options, period: object) -> None:
    """Refuse what is for one dimension, if x has several."""
    if axes == 1:
        return
    uses = {
        "a degree above 1": options.degree > 1,
        'side="past"': options.past,
        "period": period is not None,
        "monotone": options.monotone,
    }
    for name in filter(uses.get, uses):
        raise ValueError(f"x has {axes} columns, but {name} is for one dimension.")


def check_clashes(options: Options, bandwidth: object, period: float | None, axes: int) -> None:
    """Refuse the options of a regression that cannot go together."""
    if options.monotone and (period or options.derivative > 1):
        raise ValueError("A monotone curve has no period, and no derivative above the first.")
    refuse_leaks(options, bandwidth, period)
    check_axes(axes, options, period)


def generator(rng: Any, default: int | None = None) -> "np.random.Generator":
    try:
        return np.random.default_rng(default if rng is None else rng)
    except (TypeError, ValueError):
        raise TypeError(f"rng must be a seed from 0 up, or a Generator, not {rng!r}.") from None


def read_levels(name: str, given: object) -> Floats:
    """Of quantiles: one, or a list."""
    levels = as_reals(name, given)
    if levels.ndim > 1 or not 0 < levels.size <= MOST_LEVELS:
        raise ValueError(
            f"{name} must be a level or up to {MOST_LEVELS} of them, not of shape {levels.shape}."
        )
    if not ((levels > 0) & (levels < 1)).all():
        raise ValueError(f"{name} must be between 0 and 1, as 0.5 is for the median, not {levels}.")
    return levels
