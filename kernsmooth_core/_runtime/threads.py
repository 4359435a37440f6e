"""How many threads a call uses by default. src/bindings/threads.pxi runs them."""

import math
import os
from contextlib import suppress
from functools import cache

# A container sees its own control group here. Its quota and period are in one file under cgroup v2,
# and in two under v1. joblib reads the same, but takes twenty times as long to import as this
# package.
CGROUP = "/sys/fs/cgroup"
QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])


def default_workers() -> int:
    """The CPUs that the process may use, or else PYTHON_CPU_COUNT; capped by OMP_NUM_THREADS."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cpus = _count_in("PYTHON_CPU_COUNT") or min(cpus, _quota(CGROUP) or cpus)
    return min(cpus, _count_in("OMP_NUM_THREADS") or cpus)


def _count_in(variable: str) -> int:
    """Or 0."""
    count = os.environ.get(variable, "").split(",")[0].strip()
    return int(count) if count.isdecimal() else 0


def _text(path: str) -> str:
    with open(path) as file:  # pathlib would double the time of the package's import
        return file.read()


@cache
def _quota(folder: str) -> int:
    """In whole CPUs, rounded up; or 0. No quota is written as "max" or -1."""
    for names in QUOTA_FILES:
        with suppress(OSError, ValueError):
            quota, period = " ".join(_text(f"{folder}/{name}") for name in names).split()
            return max(math.ceil(int(quota) / int(period)), 0)
    return 0
