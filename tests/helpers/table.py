"""The C interface through ctypes."""

import ctypes as c

import numpy as np
from reference import KERNELS

import kernsmooth_core as ks
from kernsmooth_core.foreign import table as API

OK, UNDEFINED, NO_MEMORY, NULL_POINTER, BAD_SIZE, BAD_OPTION, BAD_BANDWIDTH = (
    0,
    1,
    *range(-1, -6, -1),
)
NOT_FINITE, BAD_WEIGHTS, OVERLAP, RESCALE, BACKWARD, BAD_COUNTS = range(-6, -12, -1)
FAMILIES = ("gaussian", "binomial", "poisson")


class Options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("bandwidth", c.c_double),
        ("neighbors", c.c_int64),
        *((name, c.c_int32) for name in ("kernel", "degree", "past", "extrapolate")),
        ("period", c.c_double),
        *((name, c.c_int32) for name in ("robust", "family")),
        *((name, c.c_int64) for name in ("automatic", "min_samples")),
        *((name, c.c_int32) for name in ("closed", "ddof")),
    )


P, N = c.c_void_p, c.c_int64


def address(array):
    return None if array is None else array.ctypes.data


def options_for(
    bandwidth,
    kernel="gaussian",
    degree=1,
    side="both",
    extrapolate=False,
    period=None,
    robust=0,
    family="gaussian",
    automatic=0,
    min_samples=1,
    closed="both",
    ddof=0,
):
    window = (0, bandwidth.size) if isinstance(bandwidth, ks.Neighbors) else (bandwidth, 0)
    kernel, later = KERNELS.index(kernel), (period or 0, robust, FAMILIES.index(family), automatic)
    later += min_samples, ("both", "right", "left", "neither").index(closed), ddof
    return Options(c.sizeof(Options), *window, kernel, degree, side == "past", extrapolate, *later)


def smooth(x, y, bandwidth, at=None, weights=None, derivative=0, **options):
    out, options = np.full(len(x if at is None else at), -7.0), options_for(bandwidth, **options)
    samples = len(x), address(x), address(y), address(weights)
    return API.smooth(
        c.byref(options), *samples, len(out), address(at), derivative, address(out)
    ), out


class Plan:
    def __init__(self, x, y, bandwidth, weights=None, **options):
        self.handle, options = P(), options_for(bandwidth, **options)
        samples = len(x), address(x), address(y), address(weights)
        self.status = API.plan_create(c.byref(options), *samples, c.byref(self.handle))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        API.plan_free(self.handle)

    def __call__(self, at, derivative=0):
        out = np.full(len(at), -7.0)
        return API.plan_evaluate(self.handle, len(at), address(at), derivative, address(out)), out

    def sums(self, a):
        """The status, then bandwidth, log_weight, mean_u, mean_y, var_u and cov_uy."""
        sums = np.empty(6)
        return API.local_sums(self.handle, a, address(sums)), sums


def solve_line(sums):
    line = np.empty(2)
    return API.solve_line(address(sums), address(line), address(line[1:])), line


def density(x, bandwidth, at, weights=None, logarithm=False, planned=False, **options):
    out, handle, options = np.full(len(at), -7.0), P(), options_for(bandwidth, **options)
    samples = c.byref(options), len(x), address(x), address(weights)
    queries = len(at), address(at), logarithm, address(out)
    if not planned:
        return API.density(*samples, *queries), out
    status = API.density_plan_create(*samples, c.byref(handle))
    status = status or API.density_plan_evaluate(handle, *queries)
    API.plan_free(handle)
    return status, out


def smooth_nd(x, y, bandwidths, at, weights=None, derivative=0, **options):
    near = isinstance(bandwidths, ks.Neighbors)
    out = np.full(at.shape if derivative else len(at), -7.0)
    options, widths = (
        options_for(bandwidths if near else 0, **options),
        None if near else np.array(bandwidths, float),
    )
    samples = *x.shape, address(widths), address(x), address(y), address(weights)
    return API.smooth_nd(
        c.byref(options), *samples, len(at), address(at), derivative, address(out)
    ), out


def smooth_groups(x, y, bandwidth, groups, weights=None, derivative=0, **options):
    out, options = np.full(len(x), -7.0), options_for(bandwidth, **options)
    columns = map(address, (x, y, weights, groups))
    return API.smooth_groups(c.byref(options), len(x), *columns, derivative, address(out)), out


def smooth_groups_at(x, y, bandwidth, groups, count, at, weights=None, derivative=0, **options):
    out, options = np.full((len(at), max(count, 1)), -7.0), options_for(bandwidth, **options)
    groups = None if groups is None else np.asarray(groups, np.int64)
    given = len(x), *map(address, (x, y, weights, groups)), count, len(at), address(at)
    return API.smooth_groups_at(c.byref(options), *given, derivative, address(out)), out


class Stream:
    def __init__(self, bandwidth, **options):
        self.handle, options = P(), options_for(bandwidth, **options)
        self.status = API.stream_create(c.byref(options), c.byref(self.handle))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        API.stream_free(self.handle)

    def update(self, x, y, groups=None):
        out = np.full(len(x), -7.0)
        return API.stream_update(self.handle, len(x), *map(address, (x, y, groups, out))), out


def statistic(x, y, bandwidth, at=None, weights=None, level=None, **options):
    """The quantile at a level, or with none the deviation."""
    out, options = np.full(len(x if at is None else at), -7.0), options_for(bandwidth, **options)
    given = c.byref(options), len(x), *map(address, (x, y, weights)), len(out), address(at)
    if level is None:
        return API.deviation(*given, address(out)), out
    return API.quantile(*given, level, address(out)), out


def any_statistic(name, x, y, z, bandwidth, at=None, weights=None, by=None, at_by=None, **options):
    """Of degree 0, by the names of window_reference.py."""
    kind = ("mean", "median", "sum", "std", "cov", "corr").index(name)
    options = {
        key: value for key, value in options.items() if key not in ("undefined", "nan_policy")
    }
    out, options = (
        np.full(len(x if at is None else at), -7.0),
        options_for(bandwidth, degree=0, **options),
    )
    rows, queries = map(address, (x, y, z, weights, by)), map(address, (at, at_by, out))
    return API.statistic(c.byref(options), kind, 0.5, len(x), *rows, len(out), *queries), out
