"""Tells a progress bar of each bandwidth that a search tries."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def ticking(progress: Any) -> Iterator[Callable[[], object]]:
    """`progress` is None, a bar with `update`, or like `tqdm` a function that wraps an iterable."""
    if progress is None:
        yield lambda: None
    elif hasattr(progress, "update") and not isinstance(progress, type):
        yield lambda: progress.update(1)
    elif callable(progress):
        running = [True]
        steps = iter(progress(iter(lambda: running[0], False)))
        try:
            yield lambda: next(steps)
        finally:
            running[0] = False
            next(steps, None)
    else:
        raise TypeError(f"progress must be tqdm, or one of its bars, not {progress!r}.")
