"""Makes a fork wait until no other thread holds a process-wide lock for this package.

A child would inherit that lock, and hang when it needs it. There are two such locks. Python holds
one on a module while it is imported, and much is imported on first use, here and inside NumPy and
SciPy. OpenBLAS holds one while it shares a product of matrices among its threads, as in the fit of
a network. Both are recognised by the threads' stacks.
"""

import _imp
import logging  # noqa: F401  Its own hook takes a lock that imports need, so it must run after ours.
import os
import sys
import threading
import time
from types import FrameType

from .names import PACKAGE

# Seconds. An import that takes longer is most likely waiting for the thread that forks.
PATIENCE = 30.0
PAUSE = 0.002  # seconds between two looks; short against an import

_MULTIPLYING = f"{PACKAGE}._rbf.fitting"
_forking: set[int] = set()  # threads


def give_way() -> None:
    """Between two steps of dense algebra, let any fork go first."""
    while _forking:
        time.sleep(PAUSE)


def _may_hold_a_lock(frame: FrameType | None) -> bool:
    """Whether our code, on this stack, is being imported, has begun an import, or multiplies."""
    importing, resting = False, frame is not None and frame.f_code is give_way.__code__
    while frame is not None:
        module = str(frame.f_globals.get("__name__"))
        importing |= frame.f_code.co_filename == "<frozen importlib._bootstrap>"
        if module.partition(".")[0] == PACKAGE and (
            importing
            or frame.f_code.co_name == "<module>"
            or (module == _MULTIPLYING and not resting)
        ):
            return True
        frame = frame.f_back
    return False


def _await_locks() -> None:
    """It ends with the interpreter's import lock, as a fork does, so that no new import begins."""
    own, deadline = threading.get_ident(), time.monotonic() + PATIENCE
    _forking.add(own)
    _imp.acquire_lock()
    while time.monotonic() < deadline and any(
        _may_hold_a_lock(frame) for thread, frame in sys._current_frames().items() if thread != own
    ):
        _imp.release_lock()
        try:
            time.sleep(PAUSE)
        finally:
            _imp.acquire_lock()


if sys.platform != "win32":
    os.register_at_fork(
        before=_await_locks, after_in_parent=_imp.release_lock, after_in_child=_imp.release_lock
    )
    os.register_at_fork(
        after_in_parent=lambda: _forking.discard(threading.get_ident()),
        after_in_child=_forking.clear,
    )
