"""Input that changes during a call may spoil the numbers, but not the memory, and nothing hangs.

To try other seeds: python tests/runtime/test_changing_input.py tripped FIRST END, or raced.
"""

import ctypes
import faulthandler
import mmap
import os
import subprocess
import sys
import tempfile
import threading
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from any_call import any_call, pick
from processes import python
from reference import KERNELS

import kernsmooth_core as ks
from kernsmooth_core import _core

PAGE = mmap.PAGESIZE
LAST_MOMENT = 2000  # page faults
PATIENCE = 60  # seconds, for a call that takes milliseconds
# It needs more samples than the calls here have, and finds no index from what it reads.
LARGE_PATHS = {"subcell_moments"}


def spoilt(rng, array):
    flat = array.ravel().copy()
    wild = (
        (np.nan, np.inf, -np.inf, 1e300, -1e300, 1e-300) if flat.dtype.kind == "f" else (-1, 2**62)
    )
    start = rng.integers(len(flat))
    rows = pick(
        rng,
        slice(None),
        slice(start, start + pick(rng, 1, 9, 300, len(flat))),
        rng.random(len(flat)) < pick(rng, 0.002, 0.03, 0.5),
    )
    flat[rows] = pick(
        rng,
        *[pick(rng, 0, flat[start], *wild)] * 3,
        flat[::-1][rows],
        rng.permutation(flat)[rows],
        flat[rows] * pick(rng, -1, 0.01, 0.5, 2, 100),
        flat[rows] + pick(rng, -300, -7, -1, 1, 7, 300),
    )
    return flat.reshape(array.shape)


class Inputs:
    """The arrays of a call in one mapped file, each against a page that must not be read."""

    def __init__(self, library, rng, arrays):
        self.library, self.places, used = library, {}, [False]
        for name, array in arrays.items():
            pages = -(-array.nbytes // PAGE)
            self.places[name] = len(used) * PAGE + pick(rng, 0, pages * PAGE - array.nbytes)
            used += [True] * pages + [False]
        self.used, self.versions = np.array(used), np.zeros((2, len(used) * PAGE), np.uint8)
        with tempfile.TemporaryFile() as file:
            self.maps = [np.memmap(file, mode="w+", shape=len(used) * PAGE) for _ in range(2)]
        self.given, self.held = arrays, self.within(self.maps[0], arrays)

    def within(self, memory, arrays):
        return {
            name: np.ndarray(array.shape, array.dtype, memory, self.places[name])
            for name, array in arrays.items()
        }

    def renew(self, rng):
        """Make them clean, and choose how to spoil one of them or all."""
        victim = pick(rng, None, *self.given, *({"x", "at"} & self.given.keys() and ["x", "at"]))
        for version, memory in enumerate(self.versions):
            for name, array in self.within(memory, self.given).items():
                spoils = version and (name == victim or victim not in self.given)
                array[...] = spoilt(rng, self.given[name]) if spoils else self.given[name]
        blocks = (ctypes.c_void_p(a.ctypes.data) for a in (*self.maps, *self.versions, self.used))
        self.library.lay(*blocks, ctypes.c_long(len(self.used)))


def finishes(call, inputs):
    faulthandler.dump_traceback_later(PATIENCE, exit=True)
    with suppress(ValueError):
        call(**inputs.held)
        return True
    return False


def tripped(library, rng, call, inputs):
    """Returns how many calls went on to their end on inputs that had changed."""
    finished, moments = 0, LAST_MOMENT
    for _ in range(6):
        inputs.renew(rng)
        moment = int(pick(rng, moments * rng.random(), moments ** rng.random())) + 1
        library.arm(ctypes.c_long(moment), ctypes.c_long(pick(rng, 0, 0, 1, 3, 20)))
        done = finishes(call, inputs)
        if (faults := library.disarm()) < moment:
            moments = faults
        finished += done and faults >= moment
    return finished


def raced(library, rng, call, inputs):
    inputs.renew(rng)
    racing, writer = ctypes.c_int.in_dll(library, "racing"), threading.Thread(target=library.race)
    racing.value = 1
    writer.start()
    try:
        return sum(finishes(call, inputs) for _ in range(6))
    finally:
        racing.value = 0
        writer.join()


def sweep(way, seeds):
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        source, built = Path(__file__).with_name("changing_input.c"), Path(folder, "changing.so")
        plain = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
        subprocess.run(
            ["cc", "-O1", "-shared", "-fPIC", source, "-o", built], env=plain, check=True
        )
        library = ctypes.CDLL(str(built))
    with _core.PathRecord() as record:
        finished = 0
        for seed in seeds:
            print(seed, end=" ", file=sys.stderr, flush=True)
            arrays, call = any_call(rng := np.random.default_rng(seed))
            finished += way(library, rng, call, Inputs(library, rng, arrays))
    print(finished, *(path for path, count in record.counts.items() if not count))


@pytest.mark.skipif(sys.platform != "linux", reason="handles its own page faults")
@pytest.mark.parametrize("isa", _core.available_isas)
@pytest.mark.parametrize(("way", "count"), [("tripped", 800), ("raced", 200)])
def test_input_that_changes_during_a_call_spoils_no_memory(way, count, isa):
    first = 1000 * _core.available_isas.index(isa)
    environment = {"KERNSMOOTH_ISA": isa, "PYTHONPATH": os.pathsep.join(sys.path)}
    done = python(__file__, way, str(first), str(first + count), **environment)
    assert done.returncode == 0, done.stderr[-6000:]
    finished, *untaken = done.stdout.split()
    assert int(finished) > count / 2
    assert way == "raced" or set(untaken) <= LARGE_PATHS


def test_writing_to_the_input_during_a_call_does_not_crash():
    rng = np.random.default_rng(0)
    clean = np.sort(rng.uniform(1, 1000, 20_000))
    x, at, w, stop = clean.copy(), clean.copy(), clean.copy(), threading.Event()

    def spoil():
        while not stop.is_set():
            for array in (x, at, w):
                rows = rng.integers(len(x), size=rng.choice([1, 30, 3000]))
                array[rows] = rng.choice([np.nan, np.inf, -np.inf, -1e300, 0, 500])
                np.sin(clean)
                array[:] = clean

    writer = threading.Thread(target=spoil)
    writer.start()
    finished = 0
    try:
        for i in range(600):
            options = {"kernel": KERNELS[i // 3 % len(KERNELS)], "weights": w if i % 3 else None}
            options |= [{}, {}, {"side": "past"}, {"degree": 3}][i // 2 % 4]
            bandwidth = 10.0 ** (i % 5 - 3) if i % 11 else ks.Neighbors(200)
            with suppress(ValueError), np.errstate(all="ignore"):
                ks.smooth(x, clean, bandwidth, at=at, undefined="nan", **options)
                finished += 1
    finally:
        stop.set()
        writer.join()
    assert finished


if __name__ == "__main__":
    faulthandler.enable()
    sweep({"tripped": tripped, "raced": raced}[sys.argv[1]], range(*map(int, sys.argv[2:])))
