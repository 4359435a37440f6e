"""How many threads a call uses by default. src/bindings/threads.pxi runs them."""

import os


def default_workers() -> int:
    """The CPUs that the process may use, capped by OMP_NUM_THREADS."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cap = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return min(cpus, int(cap)) if cap.isdecimal() and int(cap) > 0 else cpus
