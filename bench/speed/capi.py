"""The C interface beside the Python call and a binary search, and the cost of the import.

Usage: python bench speed/capi [--size N] [section ...]
"""

import ctypes as c
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
from measure import heading, main, race, row, series

import kernsmooth_core as ks

get_capsule = c.PYFUNCTYPE(c.c_void_p, c.c_char_p, c.c_int)(("PyCapsule_Import", c.pythonapi))
TABLE = c.c_void_p(get_capsule(b"kernsmooth_core._C_API", 0))
GAUSSIAN, EPANECHNIKOV = 0, 1


@cache
def loops() -> c.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("from_c.c"), f"{folder}/from_c.so"
        flags = ["-O2", "-shared", "-fPIC", f"-I{ks.get_include()}"]
        subprocess.run(["cc", *flags, source, "-o", library], check=True)
        compiled = c.CDLL(library)
    compiled.create.restype = c.c_void_p
    return compiled


def calls(n: int) -> None:
    heading("One call, Gaussian, degree 1", "case", "C, ns a point", "Python", "C / Python")
    x, y = series(n)
    shuffled = np.random.default_rng(1).permutation(x)
    for label, positions, bandwidth in (
        ("n = 100", x[:100], 5),
        ("30 per bandwidth", x, 30),
        ("evenly spaced", np.arange(n, dtype=float), 3),
        ("shuffled, 30 per bandwidth", shuffled, 30),
        ("shuffled, h = 1% of the range", shuffled, n / 100),
    ):
        size = len(positions)
        arrays = positions, y[:size], np.empty(size)
        pointers = [c.c_void_p(array.ctypes.data) for array in arrays]
        in_c, in_python = race(
            partial(loops().smooth, TABLE, c.c_double(bandwidth), c.c_int64(size), *pointers),
            partial(ks.smooth, *arrays[:2], bandwidth, out=arrays[2], workers=1),
            rounds=1000 if size < n else 9,
        )
        speeds = (f"{seconds / size * 1e9:.1f}" for seconds in (in_c, in_python))
        row(label, *speeds, f"{in_c / in_python:.2f}")


def points(_: int) -> None:
    columns = ("n", "ns a call", "binary search, ns", "ratio")
    heading("A plan at one random point, h = 1% of the range", "kernel", *columns)
    for name, kernel in (("Gaussian", GAUSSIAN), ("Epanechnikov", EPANECHNIKOV)):
        for n in (10**4, 10**6, 10**7):
            x, y = series(n)
            at, out = np.random.default_rng(1).uniform(x[0], x[-1], 100_000), np.empty(100_000)
            samples, queries = (c.c_int64(n), x.ctypes), (c.c_int64(len(at)), at.ctypes, out.ctypes)
            plan = c.c_void_p(
                loops().create(TABLE, c.c_double(n / 100), kernel, *samples, y.ctypes)
            )
            ours, search = race(
                partial(loops().evaluate_each, TABLE, plan, *queries),
                partial(loops().bisect_each, *samples, *queries),
            )
            loops().destroy(TABLE, plan)
            speeds = (f"{seconds / len(at) * 1e9:.0f}" for seconds in (ours, search))
            row(name, f"{n:,}", *speeds, f"{ours / search:.1f}")


def start_up(_: int) -> None:
    code = (
        "from time import perf_counter as now; a = now(); import numpy; b = now(); "
        "import kernsmooth_core; print(b - a, now() - b)"
    )
    runs = [subprocess.check_output([sys.executable, "-P", "-c", code]).split() for _ in range(20)]
    numpy, ours = np.array(runs, float).min(axis=0)
    heading("Import", "NumPy, ms", "then kernsmooth-core, ms", "share")
    row(f"{numpy * 1e3:.0f}", f"{ours * 1e3:.1f}", f"{ours / numpy:.0%}")


if __name__ == "__main__":
    main(__doc__, 4_000_000, calls, points, start_up)
