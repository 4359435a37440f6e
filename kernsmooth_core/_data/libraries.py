"""Which library a value comes from, told without importing any."""

from functools import lru_cache

import numpy as np

TABLES = ("polars", "pyarrow", "modin", "cudf", "narwhals")  # those that narwhals reads
KNOWN = ("pandas", "xarray", "astropy", "pint", "cftime", *TABLES)


@lru_cache
def library_defining(kind: type) -> str:
    """The library that defines this class or a base of it, or "" for none of those known."""
    roots = (str(base.__module__).partition(".")[0] for base in kind.__mro__)
    return next((root for root in roots if root in KNOWN), "")


def library_of(value: object) -> str:
    kind: type = type(value)
    return library_defining(kind)


def is_quantity(value: object) -> bool:
    """Whether it is numbers with a physical unit: of pint, astropy, or a subclass of ndarray."""
    if library_of(value) == "pint":
        return hasattr(value, "magnitude")
    return isinstance(value, np.ndarray) and (
        getattr(value, "unit", None) is not None or hasattr(value, "units")
    )
