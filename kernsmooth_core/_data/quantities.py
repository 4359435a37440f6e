"""Numbers with a physical unit. They are converted to the unit of x, or refused."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .tags import NO_TAG, Tag, tag_of


def split(values: Any, library: str) -> tuple[Any, Tag]:
    """The bare numbers of a quantity, and their unit."""
    if library == "pint":
        numbers, measure = values.magnitude, f"{values.units:D}"
    elif library == "astropy":
        numbers, measure = values.value, values.unit.to_string()
    else:
        numbers, measure = values.view(np.ndarray), str(values.units)
    return numbers, NO_TAG if measure in ("", "dimensionless") else Tag(None, measure, library)


def converted(name: str, array: NDArray[Any], to: Tag, length: bool = False) -> NDArray[Any]:
    """Positions, or a `length`, in another unit. Plain numbers are taken to be in it already."""
    own = tag_of(array.dtype)
    if not own.measure or own == to:
        return array
    if not to.measure:
        raise ValueError(
            f"{name} is in {own.measure}, but x has no unit. Give {name} as plain numbers on the "
            "scale of x."
        )
    try:
        if own.library != to.library:
            raise ValueError(f"one is from {own.library} and the other from {to.library}")
        if length and _convert(np.zeros(()), own, to.measure) != 0:  # as with degrees Celsius
            raise ValueError("the two scales have different zeros")
        return _convert(array, own, to.measure)
    except (AttributeError, TypeError, ValueError) as error:  # what the libraries' errors extend
        raise ValueError(
            f"{name} is in {own.measure}, which cannot be converted to {to.measure}: {error}. "
            f"Give {name} as plain numbers in {to.measure}."
        ) from None


def _convert(array: NDArray[Any], own: Tag, measure: str) -> NDArray[Any]:
    numbers = array.astype(np.float64).view("f8")
    with np.errstate(divide="ignore"):  # a logarithmic scale has no zero
        if own.library == "astropy":
            from astropy.units import Unit

            return np.asarray(Unit(own.measure).to(measure, numbers))
        if own.library == "pint":
            from pint import Quantity

            return np.asarray(Quantity(numbers, own.measure).m_as(measure))
    raise ValueError("only the units of astropy and pint are converted")
