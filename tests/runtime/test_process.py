"""Instruction sets, workers, fork, Ctrl-C and memory."""

import os
import tracemalloc

import numpy as np
import pytest
from processes import TESTS, posix, python, script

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


@pytest.mark.parametrize(
    ("files", "environment", "expected"),
    [
        ({}, {}, 64),
        ({"cpu.max": "250000 100000\n"}, {}, 3),
        ({"cpu.max": "5000 100000\n"}, {}, 1),
        ({"cpu.max": "max 100000\n"}, {}, 64),
        ({"cpu/cpu.cfs_quota_us": "200000\n", "cpu/cpu.cfs_period_us": "100000\n"}, {}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, {}, 64),
        ({"cpu.max": "400000 100000"}, {"PYTHON_CPU_COUNT": "6"}, 6),
        ({"cpu.max": "400000 100000"}, {"PYTHON_CPU_COUNT": "default"}, 4),
        ({}, {"PYTHON_CPU_COUNT": "6", "OMP_NUM_THREADS": "5"}, 5),
    ],
)
def test_workers_keep_to_a_quota(monkeypatch, tmp_path, files, environment, expected):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(threads, "CGROUP", str(tmp_path))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(os, "environ", environment)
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


def test_sorted_float64_input_is_not_copied():
    x = np.arange(1e6)
    y, out = np.sin(x), np.empty_like(x)
    tracemalloc.start()
    ks.smooth(x, y, 30, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(x)
