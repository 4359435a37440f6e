"""The C interface through ctypes, which Numba can call without the GIL.

`table` has the functions of ``kernsmooth.h`` by name. Pass an array as its ``.ctypes``, and 0 for
a null pointer.
"""

import ctypes as c
from typing import Literal

import numpy as np

from . import _core
from ._data.arrays import Records
from ._data.axis import Unit, as_distance
from ._spec.options import parse_options, refuse_leaks
from ._spec.rule import read_rule
from ._spec.window import Neighbors, read_period

__all__ = ["options", "table"]

_P, _N, _INT, _REAL = c.c_void_p, c.c_int64, c.c_int, c.c_double
_OPTIONS = np.dtype(
    [("size", np.uintp), ("bandwidth", "f8"), ("neighbors", "i8")]
    + [(name, "i4") for name in ("kernel", "degree", "past", "extrapolate")]
    + [("period", "f8"), ("robust", "i4"), ("family", "i4"), ("automatic", "i8")]
    + [("min_samples", "i8"), ("closed", "i4"), ("ddof", "i4")]
)


class FunctionTable(c.Structure):
    _fields_ = (
        ("abi_version", c.c_uint32),
        ("size", c.c_uint32),
        ("status_name", c.CFUNCTYPE(c.c_char_p, _INT)),
        ("smooth", c.CFUNCTYPE(_INT, _P, _N, _P, _P, _P, _N, _P, _INT, _P)),
        ("plan_create", c.CFUNCTYPE(_INT, _P, _N, _P, _P, _P, _P)),
        ("plan_evaluate", c.CFUNCTYPE(_INT, _P, _N, _P, _INT, _P)),
        ("plan_free", c.CFUNCTYPE(None, _P)),
        ("local_sums", c.CFUNCTYPE(_INT, _P, _REAL, _P)),
        ("solve_line", c.CFUNCTYPE(_INT, _P, _P, _P)),
        ("density", c.CFUNCTYPE(_INT, _P, _N, _P, _P, _N, _P, _INT, _P)),
        ("density_plan_create", c.CFUNCTYPE(_INT, _P, _N, _P, _P, _P)),
        ("density_plan_evaluate", c.CFUNCTYPE(_INT, _P, _N, _P, _INT, _P)),
        ("smooth_nd", c.CFUNCTYPE(_INT, _P, _N, c.c_int32, _P, _P, _P, _P, _N, _P, _INT, _P)),
        ("smooth_groups", c.CFUNCTYPE(_INT, _P, _N, _P, _P, _P, _P, _INT, _P)),
        ("stream_create", c.CFUNCTYPE(_INT, _P, _P)),
        ("stream_update", c.CFUNCTYPE(_INT, _P, _N, _P, _P, _P, _P)),
        ("stream_free", c.CFUNCTYPE(None, _P)),
        ("quantile", c.CFUNCTYPE(_INT, _P, _N, _P, _P, _P, _N, _P, _REAL, _P)),
        ("deviation", c.CFUNCTYPE(_INT, _P, _N, _P, _P, _P, _N, _P, _P)),
        ("smooth_groups_at", c.CFUNCTYPE(_INT, _P, _N, _P, _P, _P, _P, _N, _N, _P, _INT, _P)),
        ("statistic", c.CFUNCTYPE(_INT, _P, _INT, _REAL, _N, _P, _P, _P, _P, _P, _N, _P, _P, _P)),
    )


_capsule = c.PYFUNCTYPE(_P, c.c_char_p, _INT)(("PyCapsule_Import", c.pythonapi))
table = FunctionTable.from_address(_capsule(b"kernsmooth_core._C_API", 0))


def options(
    bandwidth: float | Neighbors | Literal["auto"],
    *,
    kernel: str | None = None,
    degree: int | None = None,
    side: str = "both",
    extrapolate: bool = False,
    period: float | None = None,
    robust: int = 0,
    family: str = "gaussian",
    closed: str = "both",
    min_samples: int = 1,
    ddof: int = 0,
) -> Records:
    """A ``kernsmooth_options``, as an array of one record. The arguments are those of `smooth`
    and `std`."""
    given = parse_options(
        bandwidth,
        kernel=kernel,
        degree=degree,
        side=side,
        extrapolate=extrapolate,
        robust=robust,
        family=family,
        workers=None,
    )
    length = read_period(period, Unit())
    refuse_leaks(given, bandwidth, length)
    if automatic := bandwidth == "auto" and (1 if degree is None else 2):
        window = 0.0, 0
    elif not isinstance(bandwidth, Neighbors):
        window = as_distance("bandwidth", bandwidth, Unit()), 0
    elif bandwidth.method or bandwidth.is_fraction:
        raise ValueError(f"bandwidth must be a whole number of Neighbors in C, not {bandwidth}.")
    else:
        window = 0.0, int(bandwidth.size)
    fields = _core.KERNELS.index(given.kernel), given.degree, given.past, given.extrapolate
    later = length or 0.0, given.robust, _core.FAMILIES.index(given.family), int(automatic)
    rule = read_rule(bandwidth, given, closed, min_samples, ddof)
    last = rule.min_samples, _core.CLOSED.index(rule.closed), rule.ddof
    return np.array([(_OPTIONS.itemsize, *window, *fields, *later, *last)], _OPTIONS)
