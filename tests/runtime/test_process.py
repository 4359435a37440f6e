"""Instruction sets, fork, Ctrl-C, racing writers and memory."""

import threading
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from processes import TESTS, posix, python, script
from reference import KERNELS

import kernsmooth_core as ks
from kernsmooth_core import _core
from kernsmooth_core._runtime import threads

# The files that test the kernels' numbers.
NUMERICAL = [
    "test_cases.py",
    "core",
    "density/test_density.py",
    "rbf",
    "runtime/test_stored.py",
    "regression/test_stream.py",
    "series/test_pieces.py",
]


@pytest.mark.parametrize("isa", [isa for isa in _core.available_isas if isa != _core.isa])
def test_numbers_are_right_on_the_other_instruction_sets(isa):
    options = ["-qx", "-pno:cacheprovider", "-mnot heavy", "-knot (memory or downstream)"]
    options += ["--hypothesis-profile=brief"] * (isa == "baseline")  # it is slow, and seldom used
    done = python("-m", "pytest", *options, *NUMERICAL, KERNSMOOTH_ISA=isa)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("cap", ["baseline", "avx2", "avx512"])
def test_environment_caps_the_instruction_set(cap):
    expected = cap if cap in _core.available_isas else _core.available_isas[-1]
    shown = script("ks.show_config()", KERNSMOOTH_ISA=cap).stdout
    assert f"instruction set  {expected}\n" in shown
    assert ks.__version__ in shown


def test_unknown_instruction_set_is_refused():
    assert "KERNSMOOTH_ISA is 'sse9'" in script("", KERNSMOOTH_ISA="sse9").stderr


def test_import_of_the_source_folder_explains_itself():
    done = python("-S", "-c", "import kernsmooth_core", cwd=TESTS.parent)
    assert "hides the installed package" in done.stderr


def test_omp_num_threads_caps_the_workers(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    cpus = threads.default_workers()
    for value, expected in [("1", 1), ("1,4", 1), ("9999", cpus), ("0", cpus), ("many", cpus)]:
        monkeypatch.setenv("OMP_NUM_THREADS", value)
        assert threads.default_workers() == expected


@posix
def test_child_forked_after_a_threaded_call_finishes_its_own():
    done = script("""
        import os, numpy as np
        y = np.random.default_rng(0).normal(size=10**6)
        before = ks.smooth(None, y, 30, workers=2)
        if os.fork() == 0:
            os._exit(7 if (ks.smooth(None, y, 30, workers=2) == before).all() else 1)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """)
    assert done.stdout == "7\n", done.stderr


@posix
@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_stops_a_call_that_would_take_hours(workers):
    done = script(f"""
        import os, signal, threading, numpy as np
        signal.signal(signal.SIGINT, signal.default_int_handler)
        y = np.random.default_rng(0).normal(size=2 * 10**6)
        timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
        try:
            timer.start()
            ks.smooth(None, y, 1e6, method="direct", workers={workers})
        except KeyboardInterrupt:
            timer.join()
            print(threading.active_count(), ks.smooth(None, [2, 2], 1, at=0))
    """)
    assert done.stdout == "1 2.0\n", done.stderr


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
        for i in range(300):
            options = {"kernel": KERNELS[i % 2 * (i % 7)], "weights": w if i % 3 else None}
            options |= [{}, {}, {"side": "past"}, {"degree": 3}][i // 2 % 4]
            bandwidth = 10.0 ** (i % 5 - 3) if i % 11 else ks.Neighbors(200)
            with suppress(ValueError), np.errstate(all="ignore"):
                ks.smooth(x, clean, bandwidth, at=at, undefined="nan", **options)
                finished += 1
    finally:
        stop.set()
        writer.join()
    assert finished


def test_sorted_float64_input_is_not_copied():
    x = np.arange(1e6)
    y, out = np.sin(x), np.empty_like(x)
    tracemalloc.start()
    ks.smooth(x, y, 30, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(x)
