"""Makes a fork wait until no other thread is importing a module for this package.

Python holds a lock on a module while it is imported. A child that is forked meanwhile inherits a
half-made module and that lock, and hangs when it needs the module. Much is imported on first use,
here and inside NumPy and SciPy, so the imports are recognised by the threads' stacks.
"""

import _imp
import logging  # noqa: F401  Its own hook takes a lock that imports need, so it must run after ours.
import os
import sys
import threading
import time
from types import FrameType

# Seconds. An import that takes longer is most likely waiting for the thread that forks.
PATIENCE = 30.0
PAUSE = 0.002  # seconds between two looks; short against an import


def _imports_for_us(frame: FrameType | None) -> bool:
    """Whether our code, on this stack, is being imported or has begun an import."""
    importing = False
    while frame is not None:
        module = str(frame.f_globals.get("__name__"))
        importing |= frame.f_code.co_filename == "<frozen importlib._bootstrap>"
        if module.partition(".")[0] == __package__ and (
            importing or frame.f_code.co_name == "<module>"
        ):
            return True
        frame = frame.f_back
    return False


def _await_imports() -> None:
    """It ends with the interpreter's import lock, as a fork does, so that no new import begins."""
    own, deadline = threading.get_ident(), time.monotonic() + PATIENCE
    _imp.acquire_lock()
    while time.monotonic() < deadline and any(
        _imports_for_us(frame) for thread, frame in sys._current_frames().items() if thread != own
    ):
        _imp.release_lock()
        try:
            time.sleep(PAUSE)
        finally:
            _imp.acquire_lock()


if sys.platform != "win32":
    os.register_at_fork(
        before=_await_imports, after_in_parent=_imp.release_lock, after_in_child=_imp.release_lock
    )
